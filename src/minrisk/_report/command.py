"""The command line that repeats a call of a verb, at its own amounts or at others."""

import csv
import inspect
import io
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minrisk._core.errors import flag, shell_word
from minrisk._core.estimate import in_full
from minrisk._core.expression import Amount, Expression
from minrisk._fitting.what_if.amounts import Amounts
from minrisk._inputs.current import is_policy
from minrisk._inputs.layouts import class_names
from minrisk._inputs.options import Options
from minrisk._policies.by_hand import read_cuts
from minrisk._tables.columns.categories import name_of

COST_FILE = "what-if-costs.csv"
# The words that stand for what no command line can name.
PLACEHOLDERS = {
    "table": "FILE",
    "join": "SECOND_FILE",
    "test": "TEST_FILE",
    "current": "CURRENT_POLICY.json",
    "costs": "COST_TABLE.csv",
}
_AMOUNTS = ("costs", "prices", "require")
_COLUMNS = ("label", "score", "then", "weight", "group", "segment", "time")
_MAY_HOLD_A_SECRET = re.compile(r"://.*[@?#]")  # an address, on a page that will be passed around


@dataclass(frozen=True)
class Command:
    """All the `words` but the amounts. It writes no file, so running it loses none."""

    words: tuple[str, ...]
    costs: str | None  # as they were typed, if they were text or a path

    @classmethod
    def of(
        cls, verb: Callable[..., Any], given: Mapping[str, Any], options: Options, inputs: Sequence[str] = ()
    ) -> Command:
        """Spell a verb's arguments. `inputs` are the names that any arrays of scores were read under."""
        defaults = {name: each.default for name, each in inspect.signature(verb).parameters.items()}
        given = {**{name: given[name] for name in defaults}, **given["reading"]}
        table = PLACEHOLDERS["table"] if options.by_row.arrays else _file("table", given["table"])
        words = ["minrisk", verb.__name__, f"./{table}" if table.startswith("-") and table != "-" else table]
        for name, value in (given | _restated(given, options, inputs)).items():
            if name in ("table", "out", "reading", *_AMOUNTS) or value is None:
                continue
            if isinstance(defaults.get(name), bool) and name != "lower_is_positive":
                words += [flag(name)] * bool(value)
            elif not (np.isscalar(value) and name != "positive" and value == defaults.get(name)):
                words += [word for each in _values(name, value) for word in (flag(name), each)]
        costs = given["costs"]
        return cls(tuple(words), _file("costs", costs) if isinstance(costs, str | os.PathLike) else None)

    def amounts(self, typed: Amounts, moved: Amounts, is_priced: bool) -> tuple[list[str], str]:
        """Return the words for some amounts, and the text of `COST_FILE` if they name it."""
        costs, table = (self.costs if moved.costs == typed.costs else None), ""
        if costs is None and (is_priced or moved.costs != typed.costs):
            costs = ",".join(f"{key}={_amount(moved.cost(cells))}" for key, cells in moved.shorthand.items())
            if not costs:
                costs, table = (PLACEHOLDERS["costs"], "") if moved.is_vast else (COST_FILE, _table(moved))
        pairs = [("costs", costs)] if costs else []
        pairs += [("prices", f"{name}={_amount(price)}") for name, price in moved.prices.items()]
        pairs += [("require", str(one)) for one in moved.goal.requirements]
        return [word for name, value in pairs for word in (flag(name), value)], table


def as_line(words: Iterable[str]) -> str:
    return " ".join(map(shell_word, words))


def _restated(given: Mapping[str, Any], options: Options, inputs: Sequence[str]) -> dict[str, Any]:
    """Put the arguments whose Python form has no spelling as the command line takes them."""
    found: dict[str, Any] = {"names": options.names or None}
    if given["table"] is None:  # each array is a column, named as its keyword is
        found |= {name: name for name in _COLUMNS if given.get(name) is not None}
        found |= {"proba": inputs, "classes": None} if given.get("proba") is not None else {}
    elif isinstance(proba := given.get("proba"), Mapping):
        found |= {"proba": list(proba.values()), "classes": list(proba)}
    if isinstance(falling := given.get("lower_is_positive"), bool | np.bool_):
        found["lower_is_positive"] = inputs if falling else None
    return found


def _values(name: str, value: Any) -> list[str]:
    """Return an option's value, once for each time that its flag is given."""
    if name == "current" and not is_policy(value):
        return [",".join(map(_amount, read_cuts(value, name)))]
    if name in PLACEHOLDERS:
        return [_file(name, value)]
    if name == "positive":
        return [str(name_of(value))]
    if isinstance(value, str):
        return ["tab" if (name, value) == ("sep", "\t") else value]
    if not isinstance(value, Iterable):
        return [_amount(value) if isinstance(value, float) else str(value)]
    if name in ("proba", "classes"):
        return [",".join(map(_item, class_names(value) if name == "classes" else value))]
    if name in ("names", "prior") and isinstance(value, Mapping):
        return [",".join(f"{_item(name_of(key) or key)}={_item(each)}" for key, each in value.items())]
    if name == "model" and isinstance(value, Mapping):
        return [f"{model}={x if isinstance(x, str) else ','.join(map(str, x))}" for model, x in value.items()]
    return [",".join(value)] if name == "on" else list(map(str, value))


def _file(name: str, given: object) -> str:
    path = os.fsdecode(given) if isinstance(given, str | os.PathLike) else None
    return PLACEHOLDERS[name] if path is None or _MAY_HOLD_A_SECRET.search(path) else path


def _item(value: object) -> str:
    return f'"{value}"' if {",", "="} & {*str(value)} else str(value)


def _amount(amount: Amount) -> str:
    return amount.text if isinstance(amount, Expression) else in_full(amount)


def _table(amounts: Amounts) -> str:
    costs, text = amounts.costs, io.StringIO()
    rows = [(outcome, *map(_amount, row)) for outcome, row in zip(costs.outcomes, costs.cells, strict=True)]
    csv.writer(text, lineterminator="\n").writerows([("outcome", *costs.roles), *rows])
    return text.getvalue()
