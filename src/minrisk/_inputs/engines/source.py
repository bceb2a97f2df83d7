"""A source whose rows stay in an engine. A small table is simply fetched."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._core.ledger import Ledger
from minrisk._core.periods import Timing
from minrisk._core.rows import Rows
from minrisk._inputs.decided import DecidedRows, relabelled
from minrisk._inputs.engines.actions import action_keys, decided_cells, decisions_of, only_decided, unseen_in
from minrisk._inputs.engines.bins import EngineBins, binned_sums
from minrisk._inputs.engines.faults import rows_in
from minrisk._inputs.engines.grid import by_scores, middles
from minrisk._inputs.engines.means import terms_on_means
from minrisk._inputs.engines.periods import watched_in
from minrisk._inputs.engines.savings import multiplier
from minrisk._inputs.engines.summed import Summed
from minrisk._inputs.engines.sums import FEW_ROWS, MOST_ROWS, Sums, rising
from minrisk._inputs.labelled import ByModel, Labelled, Wanted
from minrisk._inputs.memory import InMemory
from minrisk._inputs.sampled import Sampled
from minrisk._inputs.unknown import Unknown
from minrisk._inputs.watched import Watched
from minrisk._policies.lazy import Lazy
from minrisk._policies.policy import Policy
from minrisk._policies.rule import Decisions
from minrisk._policies.terms import Terms
from minrisk._tables import Table, open_table
from minrisk._tables.engine import Engine

_SAMPLE = 250_000  # rows on which a Bayes rule is calibrated, or a backtest is run
_MOST_SEGMENTS_WITH_GROUPS = 8  # since the cells that may come back are shared among segments and bundles
_MOST_CLASSES = 10  # beyond which an engine takes long to plan a rule, so the sample judges it too


@dataclass(frozen=True)
class InEngine:
    """The `Source` for an engine. Its methods are documented there."""

    engine: Engine
    wanted: Wanted

    @classmethod
    def of(cls, engine: Engine, wanted: Wanted) -> InEngine:
        """Settle what the models' columns hold. Plain scores need no look at any row."""
        ordered = [x for x in wanted.scores if not engine.derived(x) and engine.kind_of(x) == nw.Enum]
        if ordered or not (wanted.proba is None or wanted.is_laid_out):
            wanted = wanted.laid_out(engine.head(ordered or engine.header.columns))
        engine.ranks = wanted.ranks
        return cls(engine, wanted)

    @property
    def header(self) -> Table:
        return self.engine.header

    def rows(self, seed: int) -> Labelled:
        first = next(iter(self.wanted.inputs(self.engine.header).values()))
        sums = Sums(self.engine, self.wanted, ranges={"input": rising(Lazy(self.engine), self.wanted, first)})
        if sums.total <= MOST_ROWS:
            return self._fetched(sums).rows()
        sample = self.engine.rows([*self._texts, *sums.columns], _SAMPLE / sums.size, seed)
        read = InMemory(open_table(sample), replace(self.wanted, missing="drop")).rows()
        some = f"a random {len(read.rows):,} of the {sums.size:,} rows"
        if read.timeline or len(read.terms.costs.outcomes) > _MOST_CLASSES:
            done = "fitted" if read.timeline else "calibrated"
            note = f"The rule was {done} and judged on {some}. Run evaluate for its cost on them all."
            return replace(read, notes=(*sums.notes(), *(read.notes if read.timeline else ()), note))
        note = f"The rule was calibrated on {some}, which also give its savings. Its cost is from them all."
        read = replace(read, notes=(*sums.notes(), note))
        ends = sums.first.select(pl.min("low_input"), pl.max("high_input")).row(0)
        return Sampled(
            **vars(read),
            multiplier=partial(multiplier, sums, read.terms),
            decided=self._decided_by,
            ends=ends,
        )

    def _decided_by(self, policy: Policy) -> DecidedRows:
        """Read the table again as a policy that was fitted on it does."""
        kept = {key: getattr(self.wanted, key) for key in ("label", "weight", "group", "segment", "missing")}
        return InEngine(self.engine, Wanted(**kept, costs=policy._terms.costs)).by_action(policy)

    def by_score(self, needs_rows: Callable[[Terms], str | None], seed: int) -> Labelled:
        engine, scores = self.engine, self.wanted.scores
        is_on_grid = len(scores) > 1 or self.wanted.segment is not None
        sums = Sums(engine, self.wanted) if is_on_grid else binned_sums(engine, self.wanted)
        terms, grid = self._terms(sums), None
        needs = needs_rows(terms)
        most_segments = 1 if len(scores) > 1 else _MOST_SEGMENTS_WITH_GROUPS
        if self.wanted.group is not None and sums.segment_count > most_segments:  # too few bins would be left
            needs = f"{option('group')} with more than {counted(most_segments, 'segment')}"
        if needs or self._is_small(sums):
            return self._fetched(sums, needs).rows()
        if is_on_grid:
            most = MOST_ROWS - engine.collected
            grid = by_scores(sums, scores, most if self.wanted.group is None else most * 2 // 3, seed)
            rows = sums.rows(grid, {score: middles(grid, at) for at, score in enumerate(scores)}, terms)
        else:
            rows = EngineBins(sums, scores[0], terms).rows()
        notes, uneven = tuple(sums.notes()), sums.uneven if sums.gap_notes else None
        return Summed(
            rows,
            terms,
            scores,
            notes,
            ranks=self.wanted.ranks,
            uneven=uneven,
            falling=self.wanted.falling,
            sums=sums,
            grid=grid,
        ).in_score_order()

    def by_model(self, seed: int) -> ByModel:
        """A bin's rows count as tied at its lowest score, so every threshold on the curves is a real one.

        A tied pair of a negative and a positive counts a half in the AUC, and is truly 0 or 1. So the AUC is
        off by at most half the share of such pairs.
        """
        sums, models = Sums(self.engine, self.wanted), self.wanted.scores
        if self.wanted.group is not None or sums.total <= FEW_ROWS:
            return self._fetched(sums, option("group")).by_model(seed)
        terms, notes = self._terms(sums), sums.notes()
        rows, auc_errors = {}, {}
        for done, model in enumerate(models):
            allowance = (MOST_ROWS - self.engine.collected) // (len(models) - done)
            cells = by_scores(sums, [model], allowance, seed)
            rows[model] = sums.rows(cells, {model: cells["low0"].to_numpy()}, terms)
            ledger = Ledger.exact(rows[model], model, terms.costs)
            is_wide = np.isin(ledger.low, cells.filter(cells["low0"] < cells["high0"])["low0"].to_numpy())
            pairs = ledger.weight.sum(axis=1).prod()
            tied = ledger.weight[:, is_wide].prod(axis=0).sum()
            auc_errors[model] = float(tied / (2 * pairs)) if pairs else 0.0
            if is_wide.any():
                notes.append(
                    f"{quoted(model)} has too many distinct scores to bring back, so its curves are on "
                    f"{len(ledger):,} bins. Its AUC is within {auc_errors[model]:.1e} of the exact one."
                )
        if len(models) > 1:
            notes.append("DeLong's paired test needs the rows themselves, so an engine does not give it.")
        return ByModel(rows, terms, auc_errors, notes)

    def by_action(self, policy: Policy) -> DecidedRows:
        wanted, has = self.wanted, self.engine.header.has
        complete = tuple(filter(has, policy._complete)) if wanted.missing == "drop" else ()
        sums = Sums(self.engine, replace(wanted, others=(*wanted.others, *complete)), policy=policy)
        if self._is_small(sums):
            return self._fetched(sums, None, filter(has, policy._rule.columns)).by_action(policy)
        terms = relabelled(policy._terms, sums.seen, wanted.positive)
        bundle = sums.bundle_key
        sums.usable, keys = action_keys(self.engine, sums.usable, policy)
        every, is_known = sums.with_unlabelled(keys | bundle), pl.col("name").is_not_null()
        name, rule = self.engine.header.name, policy._rule
        cells, dropped = only_decided(every, is_known, rule, name, wanted.missing, lambda: sums.uneven)
        known, unknown = cells.filter(is_known), cells.filter(~is_known)
        notes = [*sums.notes(dropped), *unseen_in(known, rule)]
        if sums.gap_notes and wanted.label is None:
            notes.append(
                "An engine's sums give no best and worst case over unknown grades. Bring the rows into "
                "memory for those."
            )
        uneven = sums.uneven if sums.gap_notes or dropped else None
        found = replace(
            decided_cells(known, sums.rows(known, {}, terms), policy, terms), notes=notes, uneven=uneven
        )
        is_unpriced = sums.lacks_labels and sums.rows_with_gaps and terms.columns
        if (unknown.is_empty() and not is_unpriced) or (uneven and uneven.is_undone):
            return found
        left_out = sums.rows_with_gaps + rows_in(every) - rows_in(cells)
        return found.with_unknown(_unknown(sums, unknown, decisions_of(unknown, rule), terms, left_out))

    def by_period(self, policy: Policy, timing: Timing) -> Watched:
        if self.wanted.group is None:
            return watched_in(self.engine, self.wanted, policy, timing)
        named = self.wanted.label, self.wanted.group, self.wanted.segment, self.wanted.weight, timing.column
        columns = filter(
            self.engine.header.has, (*filter(None, named), *policy._rule.columns, *policy._terms.columns)
        )
        total = self.engine.collect(self.engine.frame.select(nw.len())).item()
        return self._fetched_columns(columns, total, option("group")).by_period(policy, timing)

    def _terms(self, sums: Sums) -> Terms:
        return self.wanted.outcomes(sums.seen, self.wanted.inputs(self.engine.header))[0]

    def _is_small(self, sums: Sums) -> bool:
        """Groups are hashed only where the rows cannot come back."""
        return sums.total <= (FEW_ROWS if self.wanted.group is None else MOST_ROWS)

    @property
    def _texts(self) -> Iterable[str]:
        return filter(None, (self.wanted.label, self.wanted.group, self.wanted.segment, self.wanted.time))

    def _fetched(self, sums: Sums, needs: str | None = None, more: Iterable[str] = ()) -> InMemory:
        """Fetch the columns that `sums` has checked."""
        return self._fetched_columns([*self._texts, *sums.columns, *more], sums.total, needs)

    def _fetched_columns(self, columns: Iterable[str], total: int, needs: str | None) -> InMemory:
        """Bring back whole columns, of a small table or for an option that `needs` the rows themselves."""
        if total > MOST_ROWS:
            raise InputError(
                f"{needs} needs the rows themselves, and at most {MOST_ROWS:,} come back from an engine or a "
                f"streamed file; {self.engine.header.name} has {total:,}.\n"
                "Leave the option out, or take a sample. For a file, raising MINRISK_MEMORY keeps it "
                "in memory."
            )
        table = open_table(self.engine.rows(columns))
        table.name, table.notes = self.engine.header.name, list(self.engine.header.notes)
        return InMemory(table, self.wanted)


def _unknown(sums: Sums, cells: pl.DataFrame, decisions: Decisions, terms: Terms, left_out: int) -> Unknown:
    """Price the cells that have no label: under each outcome, or with costs by row, at their two extremes."""
    weight, action = cells["weight"].to_numpy(), terms.actions_taken(decisions)
    if terms.costs.columns:
        ends = [[cells[f"{end}{a}"][at] for at, a in enumerate(action)] for end in ("least", "most")]
        paid = np.array(ends) / weight
    else:
        paid = terms.costs.matrix[:, action]
    fees = terms_on_means(terms).fees(decisions, Rows(sums.means(cells), action))
    return Unknown(paid + fees, weight, rows_in(cells), not terms.columns, left_out)
