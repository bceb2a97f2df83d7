"""Checked reading of a policy file's fields, and of one row's values."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, listed, quoted
from minrisk._tables import open_table
from minrisk._tables.columns.arrays import is_array
from minrisk._tables.columns.derived import derived, sources_of
from minrisk._tables.columns.spellings import PLAIN_NUMBER, folded
from minrisk._tables.columns.table import TextAmongNumbers

_PLAIN = re.compile(PLAIN_NUMBER)
_KINDS: dict[type, str] = {dict: "an object", list: "a list", str: "text", bool: "true or false"}


def field[T](holder: object, key: str, kind: type[T]) -> T:
    """Return a field that must be there, and of this JSON type."""
    if not isinstance(holder, dict) or key not in holder:
        raise InputError(f"{quoted(key)} is missing.")
    if not isinstance(holder[key], kind):
        raise InputError(f"{quoted(key)} must be {_KINDS[kind]}, not {quoted(holder[key])}.")
    return holder[key]


def optional[T](holder: object, key: str, kind: type[T]) -> T | None:
    """Return a field that must be there, but may be null."""
    return None if field(holder, key, object) is None else field(holder, key, kind)


def if_present[T](holder: object, key: str, kind: type[T]) -> T | None:
    """Return a field that only some files have."""
    return optional(holder, key, kind) if isinstance(holder, dict) and key in holder else None


def texts(holder: object, key: str) -> tuple[str, ...]:
    values = field(holder, key, list)
    if not all(isinstance(value, str) for value in values):
        raise InputError(f"{quoted(key)} must be a list of names.")
    return tuple(values)


def finite(value: object, key: str) -> float:
    if type(value) not in (int, float) or not math.isfinite(found := float(str(value))):
        raise InputError(f"{quoted(key)} must hold finite numbers, not {quoted(value)}.")
    return found


def number(holder: object, key: str) -> float:
    return finite(field(holder, key, object), key)


def numbers(holder: object, key: str) -> tuple[float, ...]:
    return tuple(finite(value, key) for value in field(holder, key, list))


def read_cost_table(saved: object) -> Costs:
    """Order comes from the lists, since tools that rewrite JSON may reorder an object's keys."""
    table = field(saved, "costs", dict)
    costs = Costs.from_table({outcome: field(table, outcome, dict) for outcome in table}, is_saved=True)
    outcomes, actions = texts(saved, "outcomes"), texts(saved, "actions")
    if (sorted(outcomes), sorted(actions)) != (sorted(costs.outcomes), sorted(costs.actions)):
        raise InputError('"outcomes" and "actions" must list those of "costs", each once.')
    names = if_present(saved, "names", dict) or {}
    roles = {field(names, role, str): role for role in names}
    costs = replace(costs.arranged(outcomes, actions), roles=tuple(roles.get(word, word) for word in actions))
    if len(roles) < len(names) or roles.keys() - {*actions} or len({*costs.roles}) < len(actions):
        raise InputError('"names" must give some of the "actions" their roles, one each.')
    return costs


def written_names(costs: Costs) -> dict[str, Any]:
    """Return the field from which `read_cost_table` tells the actions' roles, if any was renamed."""
    return {"names": dict(costs.names)} if costs.names else {}


def value_in(row: Mapping[str, Any], name: str, *, is_needed: bool = True) -> Any:
    """Find one row's value as a table finds a column."""
    if name in row:
        return row[name]
    if derived(name):
        cells = {source: [value_in(row, source, is_needed=is_needed)] for source in sources_of([name])}
        return float(open_table(cells).numbers(name)[0])
    if len(found := [key for key in row if folded(str(key)) == folded(name)]) > 1:
        raise InputError(f"{quoted(name)} may mean {listed(found)} in the row. Spell it exactly.")
    if is_needed and not found:
        raise InputError(f"the row has no {quoted(name)}; it has {listed(row)}.")
    return row[found[0]] if found else None


def one_number(value: Any, column: str) -> float:
    """Read one row's value as a table would, with NaN for a gap."""
    if isinstance(value, float):
        return value
    if value is None:
        return math.nan
    is_plain = _PLAIN.fullmatch(value) if isinstance(value, str) else hasattr(value, "__float__")
    if is_plain and not isinstance(value, np.datetime64 | np.timedelta64):
        with suppress(TypeError, ValueError, OverflowError):
            return float(value)
    try:
        cells = [value] if is_array(value) else np.array([None, value], object)[1:]
        return float(open_table({column: cells}).numbers(column)[0])
    except TextAmongNumbers, ValueError:
        raise TextAmongNumbers(
            f"{quoted(column)} must be a number, not {quoted(value)}.", "Pass None for a gap.", column
        ) from None
