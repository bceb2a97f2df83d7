"""A rule from cuts that the user gives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, listed, option, quoted
from minrisk._core.expression import Amount
from minrisk._core.labels import two_outcomes
from minrisk._core.names import in_words, read_names
from minrisk._core.types import CostsLike, LabelValue, Names, Prices
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms, read_prices
from minrisk._tables.columns.arrays import as_floats
from minrisk._tables.columns.categories import name_of
from minrisk._tables.costs import read_costs


def build(
    cuts: float | Sequence[float],
    costs: CostsLike,
    score: str,
    then: str | Prices | None,
    then_cut: float | None,
    prices: Prices | None,
    label: str | None,
    positive: LabelValue | None,
    lower_is_positive: Names | bool,
    names: str | Mapping[str, str] | None,
) -> tuple[Stages, Terms]:
    table, labels = two_outcomes(read_costs(costs), (), name_of(positive), label)
    table = in_words(table, read_names(names))
    if table.is_shorthand or not table.columns:  # with no rows to average over, keep the order given
        table = table.along_score()
    paid, fees = read_stage(score, then, prices, table)
    falling = read_falling(lower_is_positive, [score, *filter(None, [paid])])
    given = turned(read_cuts(cuts, "the cuts"), score in falling)
    if (paid is None) != (then_cut is None):
        raise InputError(
            f"a cascade needs both {option('then')} and {option('then_cut')}. Pass both, or neither."
        )
    if paid is None:
        return Stages.on(score, given, table.actions).flipped(falling), Terms(table, labels, fees)
    if len(given) != 2:
        raise InputError(
            f"a cascade needs the two cuts between which {quoted(paid)} is asked, not {len(given)}."
        )
    last = turned(read_cuts(then_cut, option("then_cut")), paid in falling)
    cascade = Stages.cascade(score, paid, (*given, *last), table.actions)
    return cascade.flipped(falling), Terms(table, labels, fees)


def read_cuts(given: Any, what: str) -> tuple[float, ...]:
    """Read one cut or several: numbers, or text such as `0.2,0.8`."""
    try:
        cuts = as_floats(what, given.split(",") if isinstance(given, str) else given).ravel()
    except TypeError, ValueError:
        cuts = np.array([np.nan])
    if np.isnan(cuts).any():
        raise InputError(f"{what} must be a number or several, not {quoted(given)}.")
    return tuple(cuts.tolist())


def turned(cuts: Sequence[float], is_falling: bool) -> tuple[float, ...]:
    """Return cuts on a falling score, given in either order, as rising ones on minus that score."""
    return tuple(sorted(0.0 - cut for cut in cuts)) if is_falling else tuple(cuts)


def read_falling(given: Any, scores: Sequence[str]) -> tuple[str, ...]:
    """Return the scores on which lower is positive: those that are named, or for True, all."""
    if given is None or isinstance(given, bool | np.bool_):
        return tuple(scores) if given else ()
    names = list(given) if isinstance(given, list | tuple | set) else [given]
    if unknown := [name for name in names if name not in scores]:
        raise InputError(
            f"{option('lower_is_positive')} names {listed(unknown)}, but the scores are {listed(scores)}."
        )
    return tuple(name for name in scores if name in names)


def read_stage(score: str, then: Any, prices: Any, costs: Costs) -> tuple[str | None, dict[str, Amount]]:
    """Return the paid score's name, if there is one, and the prices. `then` may carry its own price."""
    if then is None:
        return None, read_prices(prices, [score], [])
    names = [then] if isinstance(then, str) else list(then)
    if len(names) != 1:
        raise InputError(f"a cascade has one paid score, not {listed(names)}. For longer chains, see route.")
    if names[0] == score:
        raise InputError(
            f"{option('then')} names {quoted(score)}, which is already {option('score')}. Name the paid "
            "model's column."
        )
    if len(costs.actions) != 2:
        raise InputError(
            f"a cascade ends in one of two actions, but the costs have {listed(costs.actions)}. "
            f"Leave out {option('then')}, or the actions in between."
        )
    if isinstance(then, Mapping):
        if names[0] in (prices or {}):
            raise InputError(f"{quoted(names[0])} has a price in both then= and prices=. Keep one.")
        prices = {**(prices or {}), **then}
    return names[0], read_prices(prices, [score, *names], names)
