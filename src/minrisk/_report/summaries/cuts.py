"""What cuts and cascades add to a summary: how firm the cuts are, and whether a band or a fee pays."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from minrisk._core.errors import quoted
from minrisk._evidence.threshold_interval import NEAR
from minrisk._fitting.findings import Findings
from minrisk._policies.stages import Stages
from minrisk._report.charts.cuts.view import FitView
from minrisk._report.document import Chart, Document, Section
from minrisk._report.summaries.segments import rules_sections
from minrisk._report.summaries.wording import Wording, unused
lazy from minrisk._report.charts.cuts import band, cost, heat_map, roc, scores

_INTERVAL, _NEAR = "95% interval", f"within {NEAR:.0%} of the best cost"


def part(found: Findings, wording: Wording) -> Document:
    rule = found.solution.rule
    if not isinstance(rule, Stages):  # these charts show one rule's cuts
        return Document(sections=rules_sections(found.policy))
    spans: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    table = []
    for cut in found.details.get("firmness", ()):
        spans[cut.stage][f"a cut's {_INTERVAL}"].append(cut.flipped(found.falling).interval)
        spans[cut.stage][_NEAR].append(cut.flipped(found.falling).near_best)
        table.append((f"{cut.cut!r} on {quoted(cut.stage)}", _range(*cut.interval), _range(*cut.near_best)))
    terms, cuts = found.family.terms, len(rule.stages[0].cuts)
    view = FitView(
        rule,
        terms.costs,
        terms.prices,
        found.rows,
        found.goal,
        spans,
        falling=found.falling,
        unit=wording.unit,
    )
    suits = {"cost": cuts > 0, "scores": True, "heat_map": cuts == 2, "band": cuts > 1}
    suits["roc"] = bool(found.tally.confusion.any(axis=1).all())  # it needs rows of both outcomes
    return Document(
        sections=[Section("How firm the cuts are", ("cut", _INTERVAL, _NEAR), table)] * bool(table),
        charts={name: partial(_draw, name, view) for name in suits if suits[name]},
        warnings=list(_not_worth_using(rule, found, wording)) if found.solution.is_free else [],
        off_page={"roc"} if found.is_priced else suits.keys() - {"scores"},
    )


def _draw(name: str, view: FitView) -> Chart:
    modules = {"cost": cost, "scores": scores, "heat_map": heat_map, "band": band, "roc": roc}
    return modules[name].chart(view)


def _not_worth_using(rule: Stages, found: Findings, wording: Wording) -> Iterator[str]:
    """These speak of the cheapest policy of all, so not of one that a requirement has moved."""

    def doubt(subject: str, simpler: str, baseline: str) -> Iterator[str]:
        saving = found.baselines[baseline].saving if baseline in found.baselines else None
        if saving and saving.mean is not None and saving.low is not None and saving.low <= 0:
            verdict = "is not worth using" if saving.mean <= 0 else "may not be worth using"
            yield (
                f"{subject} {verdict}: on held-out rows its saving against {simpler} is "
                f"{saving.scaled(wording.volume)} {wording.per(wording.volume)}. "
                f"{'Use that' if saving.mean <= 0 else 'More labelled rows would settle it'}."
            )

    first, paid = rule.stages[0], found.family.paid_stage
    used = [action for action, _, _ in first.spans()]
    if paid is None:
        idle = [action for action in first.actions[1:-1] if action not in used]
        yield from unused(idle)
        if len(idle) < len(first.actions) - 2:
            yield from doubt("The band", "the best single threshold", "best_threshold")
    elif first.actions[1] not in used:
        yield f"{quoted(paid)} is not worth its price: the cheapest policy never asks it. Do without it."
    elif len(used) == 1:
        yield f"The cascade is not worth using: every row asks {quoted(paid)}, so use that alone."
    elif alone := [name for name in rule.stage_names if f"alone:{name}" in found.baselines]:
        name = min(alone, key=lambda name: found.baselines[f"alone:{name}"].saving.mean or 0)
        yield from doubt("The cascade", f"{quoted(name)} alone", f"alone:{name}")


def _range(low: float, high: float) -> str:
    if math.isinf(low):
        return "anywhere" if math.isinf(high) else f"up to {high!r}"
    return f"from {low!r} up" if math.isinf(high) else f"{low!r} to {high!r}"
