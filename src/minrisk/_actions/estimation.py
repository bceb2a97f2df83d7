"""A rule's parameters, chosen for the whole posterior and not for its peak."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.optimize import differential_evolution

from minrisk._actions.decided import Decided
from minrisk._actions.totals import Totals
from minrisk._core.errors import InputError, quoted
from minrisk._core.search import lowest
from minrisk._core.units import unit_of
from minrisk._inputs.beliefs.question import ask
from minrisk._inputs.posteriors import Posterior

_GRID = 257  # points of a single parameter that are tried, before the best is refined


class Rules(NamedTuple):
    """The Bayes rule and the one for a point estimate, each with its loss averaged over the posterior."""

    best: Any
    loss: float
    plug_in: Any
    plug_in_loss: float


def by_loss(posterior: Posterior, **options: Any) -> Rules:
    """A loss on one outcome, averaged over the posterior, is that loss under the predictive distribution."""
    if (belief := posterior.predictive) is None or posterior.plugged is None:
        raise InputError("loss= and costs= need a model= that says how the outcomes follow from the draws.")

    def decide(**given: Any) -> tuple[Decided, float]:
        decided = Totals(ask(**options | given)).decide(None)
        assert decided.expected is not None
        return decided, float(decided.expected[0])

    (best, least), (plug_in, _) = decide(**belief), decide(**posterior.plugged)
    if best.taken.ndim == 1:
        _, priced = decide(**belief, actions=None, bounds=None, predicted=plug_in.actions)
        return Rules(best.actions.tolist()[0], least, plug_in.actions.tolist()[0], priced)
    with np.errstate(divide="ignore"):  # under the log loss, an action is a distribution
        predicted = np.where(best.taken[0] > 0, plug_in.taken[0], 1)
        log_predicted = np.log(predicted)
        cross_entropy = -float(best.taken[0] @ log_predicted)
    first, second = (
        shares[1] if "score" in belief else dict(zip(best.names, shares, strict=True))
        for shares in (best.taken[0].tolist(), plug_in.taken[0].tolist())
    )
    return Rules(first, least, second, cross_entropy)


def by_risk(
    posterior: Posterior,
    risk: Callable[[Any, Any], Any],
    actions: Sequence[Any] | None,
    bounds: ArrayLike | None,
    seed: int,
) -> Rules:
    def mean(parameters: Any, rule: Any) -> float:
        with np.errstate(all="ignore"):
            value = float(np.mean(risk(parameters, rule)))
        return np.inf if np.isnan(value) else value

    plug_in = _least(lambda rule: mean(posterior.point, rule), actions, bounds, seed)
    best = _least(lambda rule: mean(posterior.draws, rule), actions, bounds, seed)
    best = min(best, plug_in, key=lambda rule: mean(posterior.draws, rule))
    if np.isinf(expected := mean(posterior.draws, best)):
        raise InputError("risk= gave no finite loss for any rule that was tried. Check it, and the bounds.")
    return Rules(best, expected, plug_in, mean(posterior.draws, plug_in))


def _least(
    curve: Callable[[Any], float], actions: Sequence[Any] | None, bounds: ArrayLike | None, seed: int
) -> Any:
    """Search the whole range, so that a dip nearby does not hide a deeper one."""
    if (actions is None) == (bounds is None) or (actions is not None and not len(actions)):
        raise InputError("risk= needs the rules to choose from: either actions=, or bounds=(low, high).")
    if actions is not None:
        return min(actions, key=curve)
    try:
        ends = np.array(bounds, np.float64)
    except TypeError, ValueError:
        ends = np.empty(0)
    if (
        ends.ndim > 2
        or ends.shape[-1:] != (2,)
        or not (np.isfinite(ends).all() and (np.diff(ends) > 0).all())
    ):
        raise InputError(f"bounds= must be a finite (low, high), or a list of them, not {quoted(bounds)}.")
    if ends.ndim == 1:
        marks = np.linspace(ends[0], ends[1], _GRID)[:, None]
        return float(lowest(lambda point: np.array([curve(float(point[0]))]), marks, ends[0], ends[1])[0])

    # It stops by the variance of the losses, so they are measured in a unit whose square is a number.
    unit = unit_of(np.array([curve(point) for point in np.linspace(ends[:, 0], ends[:, 1], 5)]))
    return differential_evolution(lambda point: curve(point) / unit, ends, seed=seed, tol=1e-8).x
