"""A chain of models, each of which answers if it is sure enough, and else passes the question on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.costs import REJECT, Costs
from minrisk._core.errors import InputError, joined, quoted
from minrisk._core.estimate import Estimate, number, within
from minrisk._core.metrics import ACCURACY, METRICS, REJECT_RATE, SPEND, Metric
from minrisk._core.requirements import Aim, Goal, Requirement
from minrisk._core.rows import Rows
from minrisk._evidence.diagnostics import Diagnostic, of_answers
from minrisk._evidence.frontier import Point, cheapest_mix, random_mix
from minrisk._evidence.guarantee import Hypothesis
from minrisk._evidence.moments import Moments
from minrisk._evidence.odd_costs import leaking
from minrisk._evidence.stakes import cost_span
from minrisk._fitting.families.chain_search import ChainSearch
from minrisk._fitting.family import Family, Judged, Rival, Search, fixed
from minrisk._fitting.figures import Baseline, Details
from minrisk._inputs.log import Model
from minrisk._policies.chain import Chain
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stage, Stages
from minrisk._policies.terms import Terms, chain_terms, decide_rows

_BUDGETS = 10  # on the frontier


@dataclass(frozen=True)
class ModelChains(Family):
    """The `models` come by rising price, and the `costs` are `error` and any `reject`."""

    models: tuple[Model, ...]
    costs: Costs
    believes: bool = True

    @classmethod
    def of(cls, models: tuple[Model, ...], costs: Costs, believes: bool) -> ModelChains:
        grades, prices = {m.name: m.correct for m in models}, {m.name: m.price for m in models}
        confidences = tuple(m.confidence for m in models if m.confidence)
        return cls(chain_terms(grades, costs, prices), confidences, models, costs, believes)

    def search(self, rows: Rows, quick: bool = False) -> Search:
        return ChainSearch(self, rows, models=self.models, costs=self.costs, believes=self.believes)

    def lacks(self, metric: Metric) -> str | None:
        others = [name for name, each in METRICS.items() if each.needs in ("answers", "fees")]
        return (
            None if metric.name in others else f"a chain of models has no {metric}. It has {joined(others)}."
        )

    def terms_for(self, rule: Rule, terms: Terms) -> Terms:
        used = [model for model in self.models if model.name in rule.stage_names] or self.models[:1]
        return chain_terms({model.name: model.correct for model in used}, self.costs, terms.prices)

    def hypothesis(self, requirement: Requirement, rule: Rule | None) -> Hypothesis:
        if requirement.metric.needs == "fees":
            return super().hypothesis(requirement, rule)
        return Hypothesis(requirement, two_valued=requirement.metric is REJECT_RATE)  # answers may be graded

    @property
    def constants(self) -> tuple[str, ...]:
        return ()

    def naive(self, rows: Rows) -> dict[str, Rival]:
        found = {f"alone:{m.name}": Rival(f"{quoted(m.name)} alone", fixed(_alone(m))) for m in self.models}
        if word := self.costs.word(REJECT):
            description = "declining every question" if word == REJECT else f"always {quoted(word)}"
            found["best_constant"] = Rival(description, fixed(Stages.always(word)))
        return found

    def diagnostics(self, rows: Rows) -> Iterable[Diagnostic]:
        confidences = {m.name: rows.columns[m.confidence] for m in self.models if m.confidence}
        yield from of_answers({m.name: rows.columns[m.correct] for m in self.models}, confidences)
        for model in self.models:
            graded = replace(rows, outcome=(rows.columns[model.correct] >= 0.5).astype(np.int8))
            yield from (Diagnostic("price_gives_away", (name,)) for name in leaking(graded, [model.price]))

    def check_budget(self, rows: Rows, goal: Goal) -> None:
        """Refuse by name a budget that not even the cheapest model keeps to."""
        spend = self.value(_alone(self.models[0]), rows, SPEND)
        if REJECT in self.costs.roles:  # declining every question keeps to any budget
            return
        for one in goal.requirements:
            if one.metric is SPEND and one.across != "gap" and not one.is_floor and not one.is_met_by(spend):
                raise InputError(
                    f"the budget {one} is below the cheapest model: {quoted(self.models[0].name)} costs "
                    f"{number(spend, 6)} a call.\nRaise the budget, or add a cheaper model."
                )

    def point(self, rule: Rule, rows: Rows) -> Point:
        spend, accuracy = (sample.rate for sample in self.samples(rule, rows, [SPEND, ACCURACY]))
        return Point(rule.stage_names if isinstance(rule, Chain) else (), spend, accuracy)

    def details(self, judged: Judged) -> tuple[Details, dict[str, Baseline]]:
        """Give the frontier, and the held-out accuracy and spend against random routing."""
        rows, steps = judged.rows, len(self.terms.costs.actions)
        alone = [self.point(_alone(model), rows) for model in self.models]
        details: Details = {
            "frontier": [point.among(alone) for point in self._frontier(rows, alone)],
            "alone": {point.chain[0]: point.among(alone) for point in alone},
            "proven_best": steps <= (2 if judged.goal.requirements else 3) and not judged.goal.across,
        }
        if not judged.refits.by_fold:
            return details, {}
        metrics = [ACCURACY, SPEND, *[METRICS["decided_accuracy"]] * (REJECT in self.costs.roles)]
        gain, random = self._against_random(judged, [self.point(_alone(m), judged.held) for m in self.models])
        details["held_out"] = {
            m.name: self.held_out(m, [judged.refits], judged.held).value() for m in metrics
        }
        details["held_out"]["gain_over_random"] = gain
        return details, {"random": random}

    def _against_random(self, judged: Judged, alone: list[Point]) -> tuple[Estimate, Baseline]:
        """Return the accuracy gained over random routing at equal spend, and that routing as a baseline.

        Where errors are free, equal spend is equal cost, so the baseline is the one at equal accuracy.
        """
        rows, rules = judged.held, list[Rule](map(_alone, self.models))

        def figures(rule: Rule, part: Rows) -> Floats:
            seen = (above for above, _ in map(self.marked(rule, part).parts, [ACCURACY, SPEND]))
            return np.array([*seen, self.terms.charge(decide_rows(rule, part), part)])

        def mixed(shares: Mapping[int, float]) -> Floats:
            return np.sum([x * figures(rules[at], rows) for at, x in shares.items()], axis=0)

        held = np.empty((3, len(rows)))
        for fold, rule in judged.refits.by_fold.items():
            held[:, rows.fold == fold] = figures(rule, rows.take(np.asarray(rows.fold == fold)))
        own_right, _, own_cost = held
        accuracy, spend, _ = np.average(held, axis=1, weights=rows.weight).tolist()
        if (word := self.costs.word(REJECT)) and spend < min(point.spend for point in alone):
            alone, rules = [*alone, Point((), 0.0, 0.0)], [*rules, Stages.always(word)]
        right, _, cost = mixed(random_mix(alone, spend))
        gain, saving, equal = own_right - right, cost - own_cost, "spend"
        if self.errors_are_free:
            shares, price = cheapest_mix(alone, accuracy)
            right, _, cost = mixed(shares)  # the accuracy to match is noisy too, and has that price
            saving, equal = cost - own_cost + price * (own_right - right), "accuracy"
        moments, (least, most) = Moments.of([gain, cost, saving], rows), cost_span(self.terms, rows)
        cost_of_mix = within(moments.cost(1), least, most)
        saved = within(moments.mean(2), least - most, most - least)
        baseline = Baseline(f"random routing at equal {equal}", cost_of_mix, saved)
        return within(moments.mean(0), -1, 1), baseline

    @property
    def errors_are_free(self) -> bool:
        return self.costs.cells[1][0] == 0

    def _frontier(self, rows: Rows, alone: list[Point]) -> list[Point]:
        """Return the most accurate chain found at each of some budgets."""
        search = replace(self, costs=Costs.from_shorthand({"error": 1}), believes=False).search(rows)
        found = [search.best((), Aim(ACCURACY))]
        most = self.point(found[0].rule if found[0] else _alone(self.models[-1]), rows).spend
        least = min(point.spend for point in alone)
        budgets = least + (most - least) * np.linspace(0, 1, _BUDGETS, endpoint=False) ** 2
        found += [
            search.best([Requirement(SPEND, False, budget)], Aim(ACCURACY)) for budget in budgets.tolist()
        ]
        points = sorted({self.point(s.rule, rows) for s in found if s}, key=lambda p: (p.spend, -p.accuracy))
        return [p for at, p in enumerate(points) if all(p.accuracy > other.accuracy for other in points[:at])]


def _alone(model: Model) -> Chain:
    return Chain((Stage(model.name, None, (), (model.name,)),))
