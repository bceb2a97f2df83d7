"""What is public is kept for good. Additions go into surface.txt; nothing there may change or go."""

import dataclasses
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import minrisk
import minrisk.sklearn
from minrisk._cli.main import cli


def signature(function):
    found = inspect.signature(function)
    plain = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(found.replace(parameters=plain, return_annotation=found.empty))


def members(name, kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    own = {key for base in kind.__mro__ if base.__module__.startswith("minrisk") for key in vars(base)}
    for key in sorted(key for key in {*fields, *own} if key[0] != "_" and not key.startswith("set_")):
        value = getattr(kind, key, None)
        yield f"{name}.{key}{signature(value) if inspect.isroutine(value) and callable(value) else ''}"


def surface():
    for module in (minrisk, minrisk.sklearn):
        for name in sorted(module.__all__):
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            is_made_by_users = not inspect.isclass(value) or module is minrisk.sklearn
            result = inspect.signature(value).return_annotation if inspect.isfunction(value) else None
            returned = f" -> {result.__name__}" if hasattr(result, "report") else ""
            yield name + (signature(value) if is_made_by_users else "") + returned
            if inspect.isclass(value):
                yield from members(name, value)
    for name, command in sorted(cli.commands.items()):
        yield f"$ minrisk {name} " + " ".join(sorted(option.opts[0] for option in command.params))


def test_the_public_names_and_signatures_are_those_on_record():
    assert list(surface()) == (Path(__file__).parents[1] / "surface.txt").read_text().splitlines()


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import minrisk._cli.main", "numpy"),
        ("from minrisk import *", "scipy polars narwhals rich jinja2"),
        (
            "import minrisk; minrisk.Policy.from_cuts(0.5, costs='fp=1,fn=1').decide_one(0.3)",
            "scipy polars narwhals",
        ),
        (
            "import minrisk; minrisk.fit(label=[0, 1, 0, 1], score=[1, 2, 3, 4], costs='fp=1,fn=1')",
            "scipy.stats polars",
        ),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(loaded.split()) & {*unwanted.split(), "sklearn", "altair", "pandas", "sqlglot", "duckdb"}
