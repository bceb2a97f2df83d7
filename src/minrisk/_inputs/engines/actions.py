"""An engine's rows as a policy decides them: cells that share an action, stages and a band of score."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import polars as pl

from minrisk._core.arrays import Floats
from minrisk._core.costs import ASK
from minrisk._core.errors import InputError, counted, listed
from minrisk._core.gaps import Uneven, gap_advice, infinities, lost_outcomes
from minrisk._core.rows import Rows
from minrisk._inputs.decided import DecidedRows
from minrisk._inputs.engines.faults import by_label, is_infinite, rows_in
from minrisk._inputs.engines.means import spread_out, terms_on_means
from minrisk._policies.by_segment import BySegment, unseen_note
from minrisk._policies.lazy import Lazy
from minrisk._policies.policy import Policy
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms
from minrisk._tables.engine import Engine

_ABOVE_A_HALF = (0.5, 0.6, 0.7, 0.8, 0.9, 1.001)


def _edges(policy: Policy) -> list[float]:
    """Return the policy's bands, split further so that a predicted class's probability can be told."""
    return sorted({*policy._bands, *_ABOVE_A_HALF})


def action_keys(
    engine: Engine, frame: nw.LazyFrame[Any], policy: Policy
) -> tuple[nw.LazyFrame[Any], dict[str, nw.Expr]]:
    """Return the frame with the first score as a column for the bands to read, and the keys to sum by."""
    ops, rule = Lazy(engine), policy._rule
    keys = {"action": rule.express(ops)}
    for at, name in list(enumerate(rule.stage_names))[1:]:
        assert isinstance(rule, Stages | BySegment)
        keys[f"stage{at}"] = rule.express(ops, until=name) == ops.text(ASK + name)
    if isinstance(rule, BySegment):
        keys["seen"] = rule.express_is_seen(ops)
    stored = [name for name in rule.columns if engine.header.has(name) and not engine.derived(name)]
    if floats := [name for name in stored if engine.kind_of(name).is_float()]:
        keys["infinite"] = reduce(or_, (is_infinite(ops, column) for column in floats))
    score = rule.express_first_score(ops)
    frame, first = ops.prepared(frame).with_columns(first=score), nw.col("first")
    passed = ((first >= ops.number(edge)).cast(nw.Int32) for edge in _edges(policy))
    lowest_band = (~first.is_null()).cast(nw.Int32) - 1  # 0, or -1 for a row with no score
    return frame, keys | {"band": sum(passed, lowest_band)}


def only_decided(
    cells: pl.DataFrame,
    is_needed: pl.Expr,
    rule: Rule,
    table: str,
    missing: str,
    uneven: Callable[[], Uneven | None],
) -> tuple[pl.DataFrame, list[str]]:
    """Return the cells that have a final action, in a fixed order, and notes on those that were dropped.

    An undecided cell is a gap where `is_needed` holds. Any other is left out with no note.
    """
    is_final, notes = pl.col("action").is_in(rule.actions).fill_null(False), []
    lacking = cells.filter(~is_final, is_needed)
    if count := rows_in(lacking):
        fault = f"{counted(count, 'row')} with a missing or impossible value in {listed(rule.columns, 5)}"
        has_infinities = "infinite" in cells.columns and lacking["infinite"].any()
        causes = [infinities(rule.columns[:5])] if has_infinities else []
        if (left := cells.filter(is_final, is_needed)).is_empty():
            mend = "Fill in those columns, and check that they hold what the policy was fitted on."
            raise InputError(f"{table} has {fault}, and no others.", causes[0] if causes else mend)
        labels = by_label(lacking, left)
        causes += lost_outcomes(labels, uneven)
        if missing != "drop":
            raise InputError(
                f"{table} has {fault}.", causes[0] if causes else gap_advice(uneven(), labels=labels)
            )
        notes += [f"Dropped {fault}.", *causes]
    keys = "^(action|stage.*|band|name|time|segment|seen|infinite|bundle)$"
    return cells.filter(is_final).sort(keys), notes


def unseen_in(cells: pl.DataFrame, rule: Rule) -> list[str]:
    if isinstance(rule, BySegment) and (rows := cells.filter(seen=False)["count"].sum()):
        return [unseen_note(rule.column, round(rows))]
    return []


def decisions_of(cells: pl.DataFrame, rule: Rule) -> Decisions:
    reached = {
        name: cells[f"stage{at}"].to_numpy() if at else np.ones(len(cells), bool)
        for at, name in enumerate(rule.stage_names)
    }
    codes = cells["action"].replace_strict(rule.actions, range(len(rule.actions)), return_dtype=pl.Int32)
    return Decisions(rule.actions, codes.to_numpy(), reached)


def decided_cells(cells: pl.DataFrame, rows: Rows, policy: Policy, terms: Terms) -> DecidedRows:
    """Join cells with their condensed rows, spread out so that their costs vary as the real ones did."""
    rows = spread_out(rows)
    at = np.arange(len(cells)).repeat(len(rows) // len(cells))
    starts: Floats = np.array([-np.inf, *_edges(policy)])
    score = starts.take(cells["band"].to_numpy()[at])
    return DecidedRows(rows, decisions_of(cells, policy._rule).take(at), terms_on_means(terms), score)
