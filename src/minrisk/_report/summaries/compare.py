"""What a comparison has to say: the verdict, then both answers and what each means."""

from collections.abc import Sequence

from minrisk._core.errors import counted, joined, quoted
from minrisk._core.estimate import number, percent, width_of
from minrisk._evidence.bounds import Bounds
from minrisk._evidence.comparison import Design
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.verdict import Verdict
from minrisk._inputs.paired import Compared
from minrisk._report.charts.compare import CompareView, compare_charts
from minrisk._report.document import Document, Figure, Section
from minrisk._report.summaries.evaluate import bounds_figure
from minrisk._report.summaries.wording import cost_figure

_LEVEL = 0.05
_MODELS = {
    "dirichlet": "paired, flat Dirichlet prior",
    "independent_betas": "unpaired, two flat Beta priors",
    "bayesian_bootstrap": "paired Bayesian bootstrap",
    "correlated_t": "correlated t-test",
}


def compare_document(
    result: Verdict,
    sides: Compared,
    design: Design,
    lead: float,
    diagnostics: Sequence[Diagnostic],
    unit: str,
) -> Document:
    better = "cheaper" if sides.rules else "better"
    per = f"{unit} per {'fold' if result.test == 'corrected_t' else 'row'}".strip()
    whole = ", on the rows without gaps" * sides.is_biased
    p_values = Figure(f"Two-sided p{whole}", _p(result.p_two_sided), f"one-sided: {_p(result.p_one_sided)}")
    figures = [
        cost_figure(f"Difference, B - A{whole}", result.difference, per),
        p_values,
        Figure(f"Probability that B is {better}{whole}", _chance(result.prob_b_better)),
    ]
    if result.bounds:
        figures.insert(0 if sides.is_biased else 1, bounds_figure("B - A", result.bounds, per))
    sections = [_results(result, sides), _frequentist(result, better), _bayesian(result, better)]
    view = CompareView(sides, design, better, result.rope.width if result.rope else 0.0)
    headline = _verdict(result, sides, lead, better)
    headline = "No costs were given, so each mistake counts 1. " * (not sides.is_priced) + headline
    if unfair := dict.fromkeys(each.names[1] for each in diagnostics if each.kind == "rival_gives_away"):
        headline += f" That may not hold in use: the outcome is given away to {joined(unfair)}."
    return Document(f"Is B {better} than A?", headline, figures, sections, compare_charts(view))


def _verdict(result: Verdict, sides: Compared, lead: float, better: str) -> str:
    a, b = (
        letter if name.upper() == letter else f"{letter} ({quoted(name)})"
        for letter, name in zip("AB", sides.names, strict=True)
    )
    claim = f"is {better}" if result.statistic == "mean" else f"is {better} more often"
    if sides.is_biased and result.bounds and sides.unknown:
        return _despite_gaps(result.bounds, a, b, sides.unknown.left_out)
    verdict = _on_the_rows(result, a, b, lead, claim)
    if sides.is_biased:
        return f"The gaps are not at random, so only the rows without them can be judged. {verdict}"
    return verdict


def _on_the_rows(result: Verdict, a: str, b: str, lead: float, claim: str) -> str:
    if lead == 0:
        return f"Neither {a} nor {b} {claim} on these rows."
    first, second = (b, a) if lead > 0 else (a, b)
    if result.p_two_sided > _LEVEL:
        return f"{first} {claim} than {second} on these rows, but the gap is within noise."
    slight = result.rope and result.rope.equivalent >= 1 - _LEVEL
    return f"{first} {claim} than {second}, beyond noise{', but by too little to matter' if slight else ''}."


def _despite_gaps(bounds: Bounds, a: str, b: str, left_out: int) -> str:
    """The rows that are left do not stand for the table, so claim only what holds whatever the gaps hide."""
    rows = f"all but {left_out:,} of these rows" if left_out else "these rows"
    if bounds.low == bounds.high == 0:
        return f"Neither {a} nor {b} is cheaper on {rows}, whatever the unknown outcomes are."
    if bounds.low <= 0 <= bounds.high:
        return (
            f"These rows cannot tell whether {a} or {b} is cheaper: that turns on the "
            f"{counted(bounds.unknown, 'row')} with gaps."
        )
    first, second = (b, a) if bounds.high < 0 else (a, b)
    return f"{first} is cheaper than {second} on {rows}, whatever the unknown outcomes are."


def _results(result: Verdict, sides: Compared) -> Section:
    groups = f" in {counted(result.groups, 'group')}" if result.groups else ""
    direction = (
        "fees included" if sides.rules else f"{'lower' if result.lower_is_better else 'higher'} is better"
    )
    width = width_of(result.difference)
    rows = [
        (
            letter if side.name.upper() == letter else f"{letter}: {side.name}",
            number(side.mean, like=result.difference) if abs(side.mean) >= width else number(side.mean, 2),
            f"{side.wins:,}",
        )
        for letter, side in (("A", result.a), ("B", result.b))
    ]
    return Section(
        f"On {counted(result.rows, 'row')}{groups} ({direction})",
        ("", "mean cost" if sides.rules else "mean", "rows won"),
        [*rows, ("tied", "", f"{result.ties:,}")],
        [
            *(f"{letter}: {rule}" for letter, rule in zip("AB", sides.rules, strict=False)),
            *["These are the rows without gaps. The tests below speak only for rows like them."]
            * sides.is_biased,
        ],
    )


def _frequentist(result: Verdict, better: str) -> Section:
    if result.test == "corrected_t":
        method, null = "corrected t-test for cross-validation", "equally good"
    else:
        statistic = "mean difference" if result.statistic == "mean" else "count of wins"
        how = f"{result.resamples:,} resamples" if result.resamples else "exact"
        method, null = f"paired permutation test of the {statistic}, {how}", "interchangeable"
    text = [
        f"Were A and B {null}, a gap this large either way would arise with probability "
        f"{_p(result.p_two_sided)}, and B would do at least this well with probability "
        f"{_p(result.p_one_sided)}. Neither is the probability that B is {better}."
    ]
    error = result.simulation_error
    if result.resamples:
        text.append(
            f"Resampling leaves standard errors of {number(error.p_two_sided or 0, 2)} and "
            f"{number(error.p_one_sided or 0, 2)} in these, and cannot give less than "
            f"{_p(1 / (result.resamples + 1))}."
        )
    return Section(f"Frequentist: {method}", text=text)


def _bayesian(result: Verdict, better: str) -> Section:
    _, low, high = result.posterior.digits()
    text = [
        f"Given these rows, B is {better} in the long run with probability {_chance(result.prob_b_better)}, "
        f"and B - A lies between {low} and {high} with probability 95%."
    ]
    if rope := result.rope:
        text.append(
            f"Counting a gap of up to {number(rope.width)} as none: A is {better} {_chance(rope.a_better)}, "
            f"practically equivalent {_chance(rope.equivalent)}, B is {better} {_chance(rope.b_better)}."
        )
    return Section(f"Bayesian: {_MODELS[result.model]}", text=text)


def _p(value: float) -> str:
    if value < 1e-300:
        return "under 1e-300"
    return "over 0.9999" if 0.9999 < value < 1 else number(value, 4 if value >= 1e-4 else 2)


def _chance(share: float) -> str:
    """No posterior here is sure enough for 0% or 100%."""
    return percent(min(max(share, 1e-9), 1 - 1e-9))
