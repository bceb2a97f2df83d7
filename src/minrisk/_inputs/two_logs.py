"""Two logs of the same items, one for each side of a comparison."""

from typing import Any

from minrisk._core.errors import InputError, listed, option
from minrisk._tables import Reading, Table, open_table
from minrisk._tables.columns.views import Renamed
lazy from minrisk._tables.joining.table import Joined


def two_logs(first: Any, second: Any, reading: Reading, a: Any, b: Any) -> tuple[Table, str, str]:
    """Return the logs joined, and the names of A's column and of B's. One name will do for both."""
    if reading.get("on") is None:
        raise InputError(f"two logs need {option('on')}, the column that says which item a row is about.")
    if first is None or reading.get("join") is not None:
        raise InputError(f"give two logs, or one table with {option('join')}, but not both.")
    joined = open_table(first, **reading | {"join": second})
    assert isinstance(joined, Joined)
    if a is None and b is None:
        if len(shared := [header for name, header in joined.added.items() if name != header]) != 1:
            raise InputError(
                f"cannot tell what to compare: beside the key, both logs have {listed(shared)}. Name the "
                f"first's column with {option('a')}, and the second's with {option('b')}."
            )
        a = shared[0]
    if not all(isinstance(each, str) for each in (a, b) if each is not None):
        raise InputError(f"with two logs, {option('a')} and {option('b')} must each name a column.")
    a, b = joined.first.find(a or b), joined.second.find(b or a)
    if (own := next((name for name, header in joined.added.items() if header == b), None)) is None:
        raise InputError(f"{option('b')} names the key. Name a column of results.")
    names = {a: f"{a} in {joined.first.name}", own: f"{b} in {joined.second.name}"} if own != b else {}
    if len({*names.values()}) < len(names):
        raise InputError(f"both logs are {joined.first.name}. Name two.")
    joined.notes[:] = [note for note in joined.notes if note != joined.note_on_shared]
    return Renamed(joined, names), names.get(a, a), names.get(own, own)
