"""Where a verb's rows are: in memory, or in an engine, as a lazy frame or a file too big for memory is."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

from minrisk._core.expression import columns_of
from minrisk._core.periods import Timing
from minrisk._inputs.checker import Checker
from minrisk._inputs.decided import DecidedRows
from minrisk._inputs.labelled import ByModel, Labelled, Wanted
from minrisk._inputs.memory import InMemory
from minrisk._inputs.watched import Watched
from minrisk._policies.policy import Policy
from minrisk._policies.terms import Terms
from minrisk._tables import Reading, Table, open_table
from minrisk._tables.columns.table import NotNumbers, TextAmongNumbers
from minrisk._tables.engine import Engine, is_lazy
from minrisk._tables.formats.reading import checked
from minrisk._tables.opening import refuse_join_in_engine
from minrisk._tables.streaming import streamed
lazy from minrisk._inputs.engines.source import InEngine


class Source(Protocol):
    """Checked rows. An engine gives sums in their place, as rows that each stand for many."""

    def rows(self, seed: int) -> Labelled:
        """Return the rows themselves, or a sample if too many would come back."""

    def by_score(self, needs_rows: Callable[[Terms], str | None], seed: int) -> Labelled:
        """Return what cuts are fitted on. `needs_rows` names any option for which sums are not enough."""

    def by_model(self, seed: int) -> ByModel:
        """Return what each score is ranked on."""

    def by_action(self, policy: Policy) -> DecidedRows:
        """Return what a policy is judged on."""

    def by_period(self, policy: Policy, timing: Timing) -> Watched:
        """Return what a policy is watched on."""

    @property
    def header(self) -> Table:
        """The table, or one that only finds its columns."""


def source_of(table: Any, reading: Reading, wanted: Wanted, policy: Policy | None = None) -> Source:
    """Open a table where it fits. A policy's own column of segments is read if no other is wanted."""
    refuse_join_in_engine(table, checked(reading))
    segment = policy._segment if policy and wanted.segment is None else wanted.segment

    def used(piece: Table) -> dict[str, Any]:
        nonlocal wanted
        wanted = wanted.laid_out(piece)  # the first piece settles it for the rest
        return _used(replace(wanted, segment=segment), policy, piece)

    engine = Engine(table) if is_lazy(table) else streamed(table, reading, used)
    header = engine.header if engine else open_table(table, **reading)
    if segment is not None and header.has(segment):  # a policy's own column need not be there
        wanted = replace(wanted, segment=segment)
    if engine is None:
        return InMemory(header, wanted)
    return InEngine.of(engine, wanted)


def _used(wanted: Wanted, policy: Policy | None, piece: Table) -> dict[str, Any]:
    """Return the columns to keep of a piece of a file. Those of a policy may be absent, or have gaps."""
    checker, found = Checker(piece, wanted.missing), dict[str, Any]()
    checker.watch([*wanted.inputs(piece).values(), *(policy._rule.columns if policy else ())])
    if policy and wanted.timing:  # it is being watched, so whatever comes with a label may be lacking
        wanted, checker = _with_optional_labels(wanted, piece), Checker(piece, "drop")
    known = [*wanted.classes(piece), *(policy._terms.labels.values if policy else ())]
    for name in filter(None, (wanted.label, wanted.group, *wanted.ranks)):
        found[piece.find(name)] = checker.categories(name, known).to_polars()
    if wanted.segment is not None and piece.has(wanted.segment):  # its faults are found in the sums
        found[piece.find(wanted.segment)] = piece.categories(wanted.segment, is_text=True).to_polars()
    numbers = *wanted.inputs(piece).values(), *wanted.others, *filter(None, [wanted.weight])
    for name in (*numbers, *wanted.costs.columns, *columns_of(wanted.prices.values())):
        found.setdefault(piece.find(name), None if name in wanted.ranks else checker.numbers(name))
    # Dates stay text, since one piece may not show which of two layouts they have.
    if wanted.time is not None:
        try:
            found.setdefault(piece.find(wanted.time), piece.numbers(wanted.time))
        except NotNumbers, TextAmongNumbers:
            found.setdefault(piece.find(wanted.time), piece.categories(wanted.time).to_polars())
    texts = policy._text_columns if policy else ()
    for name in filter(piece.has, (*policy._rule.columns, *policy._complete) if policy else ()):
        values = piece.texts(name).to_polars() if name in texts else checker.table.numbers(name)
        found.setdefault(piece.find(name), values)
    return found


def _with_optional_labels(wanted: Wanted, piece: Table) -> Wanted:
    """Want the label and the columns of costs and prices only if the table has them."""
    others = tuple(filter(piece.has, (*wanted.costs.columns, *columns_of(wanted.prices.values()))))
    label = wanted.label if wanted.label and piece.has(wanted.label) else None
    return replace(wanted, label=label, others=others, costs=replace(wanted.costs, cells=()), prices={})
