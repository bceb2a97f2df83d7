"""Reading a posterior over a model's parameters: from draws, or from data and a prior."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.stats import norm

from minrisk._core.arrays import Floats, summed
from minrisk._core.conjugate import Dirichlet, Normal
from minrisk._core.errors import InputError, check_choice, listed, quoted
from minrisk._core.labels import Labels
from minrisk._inputs.checker import Checker
from minrisk._tables import is_table, open_table
from minrisk._tables.columns.arrays import as_floats
from minrisk._tables.columns.categories import name_of
from minrisk._tables.columns.indexes import is_unnamed

MODELS = ("bernoulli", "categorical", "normal")
_MODE, _MEAN = "most probable parameters", "mean parameters"
_PREDICTIVE_POINTS, _FEWEST_QUANTILES = 2**18, 64  # of a mixture of normals: in all, and for each draw


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws of the parameters, and a point estimate in the same form.

    The two beliefs about the next outcome are held as keyword arguments for `bayes`.
    """

    draws: Any
    point: Any
    point_name: str
    predictive: dict[str, Any] | None = None  # the posterior predictive
    plugged: dict[str, Any] | None = None  # the plug-in, which takes the point estimate for the truth


def read_posterior(data: Any, model: str | None, prior: Any, draws: Any, seed: int) -> Posterior:
    if model is not None:
        check_choice("model", model, MODELS)
    if draws is not None:
        if data is not None or prior is not None:
            raise InputError("draws= is already a posterior. Leave out the data and the prior.")
        return _of_draws(draws, model)
    if data is None or model is None:
        raise InputError(f"give a posterior: draws=, or the data with a model= among {listed(MODELS)}.")
    return _normal(data, prior, seed) if model == "normal" else _dirichlet(data, model, prior, seed)


def _dirichlet(data: Any, model: str, prior: Any, seed: int) -> Posterior:
    seen: dict[str, float] = {}
    if len(table := open_table({"data": data})):
        checker = Checker(table, "error")
        found = checker.categories("data")
        if model == "bernoulli":
            outcome = checker.outcomes("data", found, Labels(None, ("0", "1")))
            seen = dict(zip("01", summed(outcome, None, 2), strict=True))
        else:
            seen = dict(sorted(zip(found.names, summed(found.codes, None), strict=True)))
    if model == "bernoulli":
        prior_counts = dict(zip("01", _counts((1, 1) if prior is None else prior, 2)[::-1], strict=True))
    elif isinstance(prior, Mapping):
        counts = _counts(list(prior.values()), len(prior))
        prior_counts = {name_of(name) or "": count for name, count in zip(prior, counts, strict=True)}
        if unknown := seen.keys() - prior_counts.keys():
            raise InputError(
                f"the prior lacks {listed(sorted(unknown))}, which the data has. Give each a count."
            )
    else:
        prior_counts = dict.fromkeys(seen, _counts([1 if prior is None else prior], 1)[0])
    if len(prior_counts) < 2:
        raise InputError("a categorical model needs two or more classes. Name them all in prior=.")
    belief = Dirichlet(np.array([count + seen.get(name, 0) for name, count in prior_counts.items()]))
    mode = belief.mode()
    point = belief.mean() if mode is None else mode

    def form(shares: Floats) -> Any:
        return shares[:, 1] if model == "bernoulli" else dict(zip(prior_counts, shares.T, strict=True))

    keyword = "score" if model == "bernoulli" else "proba"
    return Posterior(
        form(belief.draws(seed)),
        form(point[None]),
        _MEAN if mode is None else _MODE,
        {keyword: form(belief.mean()[None])},
        {keyword: form(point[None])},
    )


def _normal(data: Any, prior: Any, seed: int) -> Posterior:
    values = np.concatenate(
        [_finite(name, x).ravel() for name, x in (("data", data), ("prior", prior)) if x is not None]
    )
    if len(values) < 4 or not np.ptp(values):
        raise InputError(
            "a normal model needs at least 4 values, and not all the same. Add data, or a prior."
        )
    belief = Normal.of(values)
    point = {"mean": np.array([belief.mean]), "sd": np.array([belief.sd])}
    plugged = norm(belief.mean, belief.sd)
    return Posterior(
        belief.draws(seed), point, _MODE, {"distribution": belief.predictive()}, {"distribution": plugged}
    )


def _of_draws(given: Any, model: str | None) -> Posterior:
    def each(function: Callable[[Any], Floats], held: Any) -> Any:
        return (
            {name: function(x) for name, x in held.items()} if isinstance(held, Mapping) else function(held)
        )

    if is_table(given) and not isinstance(given, str | Mapping) and not is_unnamed(given):
        table = open_table(given)
        given = {name: table.numbers(name) for name in table.columns}
    draws = each(lambda values: _finite("draws", values), given)
    if isinstance(draws, dict) and len({len(values) for values in draws.values()}) != 1:
        raise InputError("each parameter in draws= must have equally many draws.")
    point = each(lambda values: values.mean(axis=0, keepdims=True), draws)
    if model is None:
        return Posterior(draws, point, _MEAN)
    if model != "normal":
        belief = {"score" if model == "bernoulli" else "proba": point}
        return Posterior(draws, point, _MEAN, belief, belief)
    if not isinstance(draws, dict) or draws.keys() != {"mean", "sd"} or draws["sd"].min() <= 0:
        raise InputError('a normal model\'s draws= are {"mean": ..., "sd": ...}, with each sd above 0.')

    size = max(_FEWEST_QUANTILES, _PREDICTIVE_POINTS // len(draws["sd"]))
    scores = norm.ppf((np.arange(size) + 0.5) / size)  # evenly spaced quantiles stand for each draw's normal
    outcomes = (draws["mean"][:, None] + draws["sd"][:, None] * scores).reshape(1, -1)
    return Posterior(
        draws, point, _MEAN, {"samples": outcomes}, {"distribution": norm(point["mean"], point["sd"])}
    )


def _finite(name: str, given: Any) -> Floats:
    try:
        values = as_floats(name, given)
    except TypeError, ValueError:
        raise InputError(f"{name} must be an array of numbers, not {quoted(given)}.") from None
    if not values.ndim or not values.size:
        raise InputError(f"{name} must be an array with at least one value, not {quoted(given)}.")
    if len(bad := np.argwhere(~np.isfinite(values))):
        raise InputError(f"{name} has a missing or non-finite value, first on row {bad[0, 0]}. Leave it out.")
    return values


def _counts(given: Any, size: int) -> list[float]:
    counts = _finite("the prior", given)
    if counts.shape != (size,) or counts.min() <= 0:
        raise InputError(f"the prior must give a count above 0 for each outcome, not {quoted(given)}.")
    return counts.tolist()
