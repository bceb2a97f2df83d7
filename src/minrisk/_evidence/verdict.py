"""The figures of a comparison, turned so that they speak of better and worse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from minrisk._core.costs import Costs
from minrisk._core.estimate import Estimate, width_of, within
from minrisk._core.names import matched
from minrisk._core.progress import progress
from minrisk._evidence.beliefs import Belief
from minrisk._evidence.bounds import Bounds, bounds
from minrisk._evidence.comparison import Answers, Design, answer, interval
from minrisk._evidence.diagnostics import Diagnostic, of_units
from minrisk._evidence.folded import in_decided
from minrisk._evidence.moments import Moments
from minrisk._evidence.odd_costs import read_too_soon
from minrisk._evidence.paired import Paired
from minrisk._evidence.stakes import Stakes, cost_span
from minrisk._inputs.decided import DecidedRows
from minrisk._inputs.paired import Compared
from minrisk._policies.terms import Terms

_FEW = 20  # units; with fewer, the Bayesian bootstrap is too sure of itself
_TOO_SURE = 1.2  # times: how much wider the stakes may make an interval, before the other answers mislead


@dataclass(frozen=True)
class Side:
    """A column or a policy: its mean result or cost, and the rows on which it did better."""

    name: str
    mean: float
    wins: int


@dataclass(frozen=True)
class Rope:
    """The region of practical equivalence: the probabilities that A leads by over `width`, neither, or B."""

    width: float
    a_better: float
    equivalent: float
    b_better: float


@dataclass(frozen=True)
class SimulationError:
    """The standard errors that resampling leaves. None where nothing was resampled."""

    p_one_sided: float | None
    p_two_sided: float | None
    prob_b_better: float | None


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    """Whether B beats A. `difference` and `posterior` are of B - A, whichever way is better."""

    rows: int
    groups: int | None
    a: Side
    b: Side
    ties: int
    lower_is_better: bool
    difference: Estimate
    test: str
    statistic: str
    p_one_sided: float
    p_two_sided: float
    exact: bool
    resamples: int | None
    model: str
    prob_b_better: float
    posterior: Estimate
    rope: Rope | None
    simulation_error: SimulationError
    bounds: Bounds | None


def verdict(sides: Compared, design: Design, rope: float | None) -> tuple[Verdict, float, list[Diagnostic]]:
    """Return the figures, B's lead on the tested statistic, and the diagnostics."""
    paired = Paired.of(*sides.results)
    design.check(paired)
    with progress("Flipping signs") as update:
        answers = answer(paired, design, update)
    test, lower = answers.significance, sides.lower_is_better
    wins_a, wins_b = (int(np.count_nonzero(paired.difference * sign > 0)) for sign in (-1, 1))
    wins_a, wins_b = (wins_b, wins_a) if lower else (wins_a, wins_b)
    p_one_sided = test.lower if lower else test.higher
    prob_b_better = _rope(answers.belief, 0.0, lower).b_better
    variance = max(prob_b_better * (1 - prob_b_better), 1 / design.resamples)  # not 0, even if all agree
    drawn = answers.model == "bayesian_bootstrap"
    found = Verdict(
        rows=len(paired),
        groups=None if paired.group is None else len(paired.differences.total),
        a=Side(sides.names[0], float(np.average(paired.a, weights=paired.weight)), wins_a),
        b=Side(sides.names[1], float(np.average(paired.b, weights=paired.weight)), wins_b),
        ties=len(paired) - wins_a - wins_b,
        lower_is_better=lower,
        difference=_with_stakes(answers.difference, sides),
        test=answers.test,
        statistic=design.statistic,
        p_one_sided=p_one_sided,
        p_two_sided=test.either,
        exact=test.exact,
        resamples=test.resamples,
        model=answers.model,
        prob_b_better=prob_b_better,
        posterior=interval(answers.belief),
        rope=None if rope is None else _rope(answers.belief, float(rope), lower),
        simulation_error=SimulationError(
            test.error(p_one_sided),
            test.error(test.either),
            (variance / design.resamples) ** 0.5 if drawn else None,
        ),
        bounds=bounds(paired.b - paired.a, sides.results[2], sides.unknown) if sides.unknown else None,
    )
    diagnostics = [*_of_policies(sides), *_diagnostics(paired, answers, sides.is_biased)]
    if not diagnostics and width_of(found.difference) > _TOO_SURE * width_of(answers.difference) > 0:
        diagnostics.append(Diagnostic("unseen_stakes"))
    return found, -test.observed if lower else test.observed, diagnostics


def _with_stakes(difference: Estimate, sides: Compared) -> Estimate:
    """Allow for what two policies' rows could have cost: its tail, and its limits."""
    if not sides.decided or len(sides.decided[0][1].terms.costs.outcomes) < 2:
        return difference
    (first, a), (second, b) = sides.decided
    a, b = map(_keyed, (a, b), matched(a.terms.costs, b.terms.costs), strict=True)
    in_a, in_b = a.terms.costs.to_dict(), b.terms.costs.to_dict()
    cells = {outcome: row | in_b[outcome] for outcome, row in in_a.items()}
    terms = Terms(Costs.from_table(cells), a.terms.labels, {**a.terms.prices, **b.terms.prices})
    least, most = cost_span(terms, a.rows)
    if stakes := Stakes.of(a.rows, terms):
        expected = stakes.expected([first, second], [a.decisions, b.decisions], a.rows)
        found = replace(Moments.of(sides.results[:2], a.rows), expected=expected).mean(1, minus=0)
        difference = replace(found, mean=difference.mean)
    return within(difference, least - most, most - least)


def _keyed(side: DecidedRows, keys: Mapping[str, str]) -> DecidedRows:
    """Call one policy's actions by the keys that it shares with the other."""
    costs = replace(side.terms.costs, actions=tuple(keys.values()))
    decisions = replace(side.decisions, names=tuple(keys.get(name, name) for name in side.decisions.names))
    return replace(side, decisions=decisions, terms=replace(side.terms, costs=costs))


def _rope(belief: Belief, width: float, lower_is_better: bool) -> Rope:
    below, not_above = (min(1.0, max(0.0, belief.below(x))) for x in (-width, width))
    if width and belief.quantile(0.25) == belief.quantile(0.75):  # a sure difference on the edge is within it
        below, not_above = float(below == 1), float(not_above > 0)
    a_better, b_better = (1 - not_above, below) if lower_is_better else (below, 1 - not_above)
    return Rope(width, a_better, max(0.0, not_above - below), b_better)


def _of_policies(sides: Compared) -> Iterator[Diagnostic]:
    for letter, (rule, side) in zip("AB", sides.decided, strict=False):
        yield from (Diagnostic("rival_gives_away", (name, letter)) for name in read_too_soon(rule, side.rows))
    yield from dict.fromkeys(each for side in sides.decided for each in in_decided(*side))
    for _, side in sides.decided[:1]:
        yield from of_units(side.rows, side.terms)


def _diagnostics(paired: Paired, answers: Answers, is_biased: bool) -> Iterator[Diagnostic]:
    units = ("rows" if paired.group is None else "groups",)
    if not (differing := int(np.count_nonzero(paired.differences.total))):
        if not is_biased:  # else they may well differ on the dropped rows
            yield Diagnostic("no_difference", units)
    elif answers.model == "bayesian_bootstrap" and differing < _FEW:
        yield Diagnostic("few_differences", units, (differing,))
    elif answers.model == "correlated_t" and answers.difference.low == answers.difference.high:
        yield Diagnostic("constant_difference")
