"""Where a command's results go: files first, then warnings to stderr and the result to stdout."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

import click

from minrisk._core.errors import InputError
from minrisk._core.guard import will_write
lazy from minrisk._api.result import Result
lazy from minrisk._policies.policy import Policy
lazy from minrisk._report.document import Document
lazy from minrisk._report.pictures import picture_format, picture_size
lazy from minrisk._report.summaries.legend import legend
lazy from minrisk._report.terminal import show, warn
lazy from minrisk._tables import check_writable


@dataclass(frozen=True)
class Output:
    """The options that say where a result goes."""

    as_json: bool = False
    report: str | None = None
    charts: Mapping[str, str] | None = None
    out: str | None = None
    chart_size: str | None = None

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Output:
        """Remove these options from a command's, and check their paths before any long work."""
        output = cls(
            **{field.name: options.pop(field.name) for field in fields(cls) if field.name in options}
        )
        if output.chart_size is not None:
            if not output.charts:
                raise InputError("--chart-size is the size of a saved chart.", "Add --chart NAME=FILE.")
            picture_size(output.chart_size)
        for path in filter(None, [output.out, output.report, *(output.charts or {}).values()]):
            _reserve(path)
        return output

    def emit(self, result: Result, save: Callable[[Any], None] | None = None) -> None:
        """Write the files, then print. `save` writes what `--out` asks for, before anything is drawn."""
        # Check the charts' names and formats first, so that a mistyped one leaves every file as it was.
        for name, path in (self.charts or {}).items():
            result._chart(name)
            picture_format(path)
        if self.out and save:
            save(self.out)
        for name, path in (self.charts or {}).items():
            result.chart(name, path, self.chart_size)
        if self.report:
            result.report(self.report)
        document = result._document
        for text in document.warnings:
            warn(text)
        if self.as_json:
            print_json(result.to_dict())
        else:
            show(document)

    def emit_policy(self, policy: Policy) -> None:
        if self.out:
            policy.save(self.out)
        if self.as_json:
            print_json({"policy": policy.to_dict()})
        else:
            show(Document("The policy", str(policy), legend=legend(policy)))


def _reserve(path: str) -> None:
    """Refuse an output that cannot be written, and have the guard keep it apart from every other file."""
    if path == "-":
        raise InputError("this output needs a file name, not -. For the result on stdout, pass --json.")
    check_writable(path)
    will_write(path)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, allow_nan=False))


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    warn(str(message))
