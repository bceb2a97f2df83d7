"""Hard caps on actions, within one batch or within each group of its rows."""

import math
from collections.abc import Mapping, Sized
from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.costs import ASK
from minrisk._core.errors import InputError, counted, listed, option, quoted
from minrisk._policies.capping.groups import read_groups
from minrisk._policies.capping.seats import NO_ACTION, places, seated
from minrisk._policies.capping.spare import Grounds, opened
from minrisk._policies.rule import UNDECIDED, Decisions
from minrisk._tables import Table

__all__ = ["Capped", "Caps", "Grounds", "decide_at_most"]

_LARGEST = 1e150  # of a cost, so that sums of them stay finite


@dataclass(frozen=True)
class Caps:
    """The options `at_most`, `per` and `fill`."""

    at_most: Mapping[str, object]
    per: str | None
    fill: bool

    @classmethod
    def of(cls, at_most: object, per: object, fill: bool) -> Caps | None:
        if at_most is None or (isinstance(at_most, Sized) and len(at_most) == 0):
            for name in (name for name, is_given in (("per", per is not None), ("fill", fill)) if is_given):
                example = option("at_most", {"ACTION": 40})
                raise InputError(f"{option(name)} needs a cap to work on. Add one, as in {example}.")
            return None
        if not isinstance(at_most, Mapping):
            raise InputError(
                f'at_most must be given by name, as in {{"reject": 20}}, not as {quoted(at_most)}.'
            )
        if not isinstance(per, str | None):
            raise InputError(f'{option("per")} must name one column, such as "day", not {quoted(per)}.')
        return cls(at_most, per, bool(fill))


@dataclass(frozen=True, eq=False)
class Capped:
    """Decisions within the caps.

    Attributes:
        own: What the policy chose first for each row, as a code of the `decisions`.
        displaced, filled: The rows that lost their own choice to a cap, and those that took a spare seat.
        tied: The displaced rows whose own choice has seats left, too few for the rows that tie for them.
        rank: Each row's place in the queue of its capped action and group, from 1; otherwise 0.
    """

    decisions: Decisions
    own: Ints
    displaced: Bools
    filled: Bools
    tied: Bools
    rank: Ints


def decide_at_most(policy: Grounds, table: Table, caps: Caps) -> Capped:
    """Decide the rows at the least expected cost that leaves no action over its cap in any group."""
    rule = policy.rule
    decisions = rule.decide(table)
    with np.errstate(over="ignore", invalid="ignore"):
        names, cost = rule.preferences(table, policy.costs)
    cost = cost.clip(-_LARGEST, _LARGEST)
    if unknown := [name for name in caps.at_most if name not in names]:
        raise InputError(f"{option('at_most')} names {listed(unknown)}, but it can cap only {listed(names)}.")
    if len(rule.stage_names) > 1 and set(caps.at_most) & set(rule.actions):
        asks = [name for name in names if name not in rule.actions]
        raise InputError(f"in a cascade, {option('at_most')} can cap only the paid calls: {listed(asks)}.")
    group = read_groups(table, caps.per)
    sizes = np.bincount(group, minlength=1)
    seats = {names.index(name): _seats(name, cap, sizes) for name, cap in caps.at_most.items()}

    chosen = _first_choices(decisions, names)
    offered, why_unfilled = opened(policy, table, names, cost, chosen, [*seats]) if caps.fill else (cost, "")
    rows = np.flatnonzero(chosen != UNDECIDED)
    final = chosen.copy()
    final[rows] = seated(offered[:, rows], chosen[rows], group[rows], seats, splits_ties=caps.fill)
    if (final[rows] == NO_ACTION).any():
        raise InputError(
            f"the caps of {option('at_most')} leave some rows with no action. Raise one, or leave it out"
            + ("." if caps.fill else f"; or pass {option('fill')}, which splits rows that tie.")
        )
    if why_unfilled and (empty := _empty_seats(final, group, seats)):
        table.notes.append(f"{option('fill')} left {counted(empty, 'seat')} empty: {why_unfilled}")

    moved, filled = final != chosen, np.zeros(len(table), bool)
    at = np.flatnonzero(moved)
    filled[at] = caps.fill & (offered[final[at], at] < offered[chosen[at], at]) & np.isin(final[at], [*seats])
    spare = np.full((len(names), len(sizes)), len(table))
    for action, cap in seats.items():
        spare[action] = cap - np.bincount(group[final == action], minlength=len(cap))
    is_capped, has_room = np.isin(chosen, [*seats]), spare[chosen, group] > 0
    filled &= has_room
    tied = moved & is_capped & has_room & (not caps.fill)
    if tied.any():
        empty = int(spare.ravel()[np.unique(chosen[tied] * len(sizes) + group[tied])].sum())
        table.notes.append(
            f"{counted(empty, 'seat')} stayed empty, because rows that tie move together. Pass "
            f"{option('fill')} to split them."
        )
    code_of = np.array([*map(decisions.names.index, names), UNDECIDED])
    later = rule.stage_names[1:]
    reached = {name: mask & ~moved if name in later else mask for name, mask in decisions.reached.items()}
    within = Decisions(decisions.names, np.where(moved, code_of.take(final), decisions.codes), reached)
    return Capped(
        within, code_of.take(chosen), moved & ~filled, filled, tied, _ranks(cost, final, group, seats, spare)
    )


def _first_choices(decisions: Decisions, names: tuple[str, ...]) -> Ints:
    """Return each row's choice among the `names`. A row that was sent on chose that, whatever came of it."""
    place = np.array([*(names.index(name) if name in names else -1 for name in decisions.names), UNDECIDED])
    chosen = place.take(decisions.codes)
    for at, name in reversed(list(enumerate(names))):
        if name.startswith(ASK):
            chosen[decisions.reached[name.removeprefix(ASK)]] = at
    return chosen


def _ranks(cost: Floats, final: Ints, group: Ints, seats: Mapping[int, Ints], spare: Ints) -> Ints:
    """Order each queue by what its action saves against the row's next choice that has room, if any has."""
    rank = np.zeros(len(final), np.int64)
    for action in seats:
        rows = np.flatnonzero(final == action)
        others = np.delete(cost[:, rows], action, axis=0)
        is_open = np.delete(spare[:, group[rows]], action, axis=0) > 0
        others = np.where(is_open | ~is_open.any(axis=0), others, np.inf)
        rank[rows] = 1 + places(others.min(axis=0, initial=np.inf) - cost[action, rows], group[rows])
    return rank


def _empty_seats(final: Ints, group: Ints, seats: Mapping[int, Ints]) -> int:
    """Count those for which there was a row."""
    free = sum(cap - np.bincount(group[final == a], minlength=len(cap)) for a, cap in seats.items())
    standing = np.bincount(group, (final != UNDECIDED) & ~np.isin(final, [*seats]), 1)
    return int(np.minimum(free, standing).sum())


def _seats(name: str, given: object, sizes: Ints) -> Ints:
    """Return the cap in each group."""
    text = str(given).strip()
    try:
        cap = float(text.removesuffix("%"))
    except ValueError:
        cap = math.nan
    if text.endswith("%") and 0 <= cap <= 100:
        return np.floor(cap * sizes / 100 + 1e-9).astype(np.int64)
    if text.endswith("%") or not (cap >= 0 and cap.is_integer()):
        raise InputError(
            f"the cap on {quoted(name)} must be a number of rows, as 20, or a share, as 10%, "
            f"not {quoted(given)}."
        )
    return np.minimum(cap, sizes).astype(np.int64)
