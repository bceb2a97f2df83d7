"""Our errors and warnings, and the phrases that their messages share."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
lazy import difflib

_IS_COMMAND = ContextVar("is_command", default=False)


class MinriskError(Exception):
    """The base of every error that minrisk raises."""


class InputError(MinriskError, ValueError):
    """Bad input. The message says what is wrong, where, and how to mend it.

    Attributes
    ----------
    problem, mend : str
        The parts of the message. `mend` is empty if `problem` says it all.
    column : str or None
        The column at fault, if there is one.
    row : int or None
        The position of the first row at fault among those being read, from 0, if there is one.
    """

    def __init__(
        self, problem: str, mend: str = "", column: str | None = None, row: int | None = None
    ) -> None:
        super().__init__(f"{problem}\n{mend}" if mend else problem)
        self.problem, self.mend, self.column, self.row = problem, mend, column, row


class MinriskWarning(UserWarning):
    """A caution from a call that has no result to carry it, such as `solve`."""


@contextmanager
def on_the_command_line() -> Iterator[None]:
    """Within, messages spell options as flags."""
    token = _IS_COMMAND.set(True)
    try:
        yield
    finally:
        _IS_COMMAND.reset(token)


def flag(keyword: str) -> str:
    return "--" + {"costs": "cost", "prices": "price"}.get(keyword, keyword).replace("_", "-")


def option(keyword: str, value: object = None) -> str:
    """Spell an option as the caller would: `--missing drop` in a command, `missing="drop"` in Python."""
    if not _IS_COMMAND.get():
        shown = "" if value is None else "True" if value is True else json.dumps(value, ensure_ascii=False)
        return f"{keyword}={shown}"
    if isinstance(value, dict):
        return " ".join(f"{flag(keyword)} {shell_word(f'{name}={item}')}" for name, item in value.items())
    return flag(keyword) if value is None or value is True else f"{flag(keyword)} {shell_word(str(value))}"


def shell_word(text: str) -> str:
    """Quote an argument so that sh, PowerShell and cmd.exe all take it. The last knows no single quotes."""
    if re.fullmatch(r"[\w+=:./-]+(,[\w+=:./-]+)*", text):
        return text
    if not re.search(r'["$`!\\]', text):
        return f'"{text}"'
    return '"' + text.replace('"', '""') + '"' if os.name == "nt" else shlex.quote(text)


def quoted(text: object, limit: int = 60) -> str:
    """Quote a user's text on one line, with control characters escaped.

    A long one loses its middle, since names often differ only at the end.

    >>> quoted("boosted_trees_depth_6", limit=12)
    '"boosted_...th_6"'
    """
    text, tail = str(text), limit // 3
    short = text if len(text) <= limit + 3 else f"{text[: limit - tail]}...{text[-tail:]}"
    return json.dumps(short, ensure_ascii=False)


def listed(names: Iterable[object], limit: int = 12) -> str:
    """Quote names for a sentence: `"a", "b" and 3 more`."""
    names = list(names)
    shown = [quoted(name) for name in names[:limit]]
    if len(names) > limit:
        shown.append(f"{len(names) - limit:,} more")
    return joined(shown) or "none"


def joined(parts: Iterable[str], word: str = "and") -> str:
    """Join phrases as in a sentence: `a, b and c`."""
    *first, last = list(parts) or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def counted(count: int, noun: str) -> str:
    """Return `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return ` Did you mean "x"?` when one of the known names is close, and else nothing."""
    by_lower = {other.lower(): other for other in known}
    close = difflib.get_close_matches(name.lower(), by_lower, n=1)
    return f" Did you mean {quoted(by_lower[close[0]])}?" if close else ""


def check_choice(option: str, value: object, choices: Iterable[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{option} must be {joined(map(quoted, choices), 'or')}, not {quoted(value)}.")
