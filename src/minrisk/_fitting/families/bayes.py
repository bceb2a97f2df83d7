"""The Bayes rule on calibrated probabilities: for many classes, or for costs that differ by row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.bayes import deferrals, tie_order
from minrisk._core.calibration import LOGIT, PROBABILITY, SCORE, Calibration, available
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, joined, option
from minrisk._core.metrics import MOST_OUTCOMES, Metric, meaningful
from minrisk._core.rows import Rows, once_for_rows
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._fitting.families.bayes_search import TIE, BayesSearch
from minrisk._fitting.families.cuts import Cuts
from minrisk._fitting.family import Family, Judged, Rival, Search
from minrisk._fitting.figures import Baseline, CalibrationDetails, Details
from minrisk._inputs.labelled import Labelled
from minrisk._inputs.options import Options
from minrisk._inputs.prior import with_factors
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import pooled
from minrisk._policies.rule import Rule
from minrisk._solvers.calibrators import Faults, Outputs, best_calibration


@dataclass(frozen=True, eq=False)
class Calibrator:
    """Calibrates a model's outputs, once for each set of rows however many rules then use the result."""

    inputs: tuple[str, ...]
    scale: str
    names: tuple[str, ...]  # to choose among
    factors: Floats | None = None  # by outcome: what a prior has multiplied the rows' weights by

    @classmethod
    def of(cls, options: Options, read: Labelled) -> Calibrator:
        """A score that stays within 0 and 1 is taken for a probability."""
        scale = LOGIT if options.logits else PROBABILITY
        least, most = read.span
        is_probability = least >= 0 and most <= 1 and read.inputs[0] not in read.falling
        if options.proba is None and not options.logits and not is_probability:
            scale = SCORE
        classes = len(read.terms.costs.outcomes)
        names = available(scale, classes)
        if options.calibration not in (None, "auto", *names):
            what = {
                SCORE: "a score that is no probability of a positive",
                LOGIT: "logits",
                PROBABILITY: "probabilities",
            }[scale]
            raise InputError(
                f"{option('calibration', options.calibration)} does not suit {what} for {classes} classes. "
                f"Pass {joined(('auto', *names), 'or')}."
            )
        names = tuple(name for name in names if name == options.calibration) or names
        return cls(read.inputs, scale, names, read.factors)

    @property
    def is_forced(self) -> bool:
        """Whether raw outputs are among the names only to be compared with, as logits are."""
        return self.scale == LOGIT and len(self.names) > 1

    def fit(self, rows: Rows) -> tuple[Calibration, dict[str, Faults]]:
        if self.names == ("none",):
            return Calibration("none", self.scale), {}
        factors = None if self.factors is None else tuple(self.factors.tolist())
        return _calibrated(rows, self.inputs, self.scale, self.names, factors)


@once_for_rows
def _calibrated(
    rows: Rows, inputs: tuple[str, ...], scale: str, names: tuple[str, ...], factors: tuple[float, ...] | None
) -> tuple[Calibration, dict[str, Faults]]:
    sampled = rows if factors is None else with_factors(rows, 1 / np.array(factors))
    return best_calibration(Outputs.of(sampled, inputs, scale), names)


@dataclass(frozen=True)
class BayesRules(Family):
    """Calibrate, then let each row take its cheapest action. A requirement becomes a surcharge."""

    calibrator: Calibrator
    has_positive: bool
    model: str | None = None  # as in `BayesRule`

    def search(self, rows: Rows, quick: bool = False) -> Search:
        return BayesSearch(self, rows, quick, calibrated=self._free_rule)

    def _free_rule(self, rows: Rows) -> BayesRule:
        return self._rule(self.calibrator.fit(rows)[0], self.terms.costs, rows)

    def lacks(self, metric: Metric) -> str | None:
        if metric.needs == "fees":
            return f"{metric} is for a cascade, and this policy has no paid stage. Leave it out."
        if metric.needs == "positive" and not self.has_positive:
            return (
                f"{metric} needs two classes, one of them named with {option('positive')}. "
                f"Otherwise there are {joined(map(str, meaningful(self.terms.costs, False, False)))}."
            )
        if metric.needs == "outcomes" and len(self.terms.costs.outcomes) > MOST_OUTCOMES:
            return f"{metric} is for at most {MOST_OUTCOMES} classes. Use accuracy."
        return None

    def _rule(self, calibration: Calibration, costs: Costs, rows: Rows) -> BayesRule:
        costs, factors = tie_order(costs), self.calibrator.factors
        sizes = np.abs(costs.typical(rows.columns))
        typical = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
        return BayesRule(
            self.inputs,
            calibration,
            (1.0,) * len(costs.outcomes) if factors is None else tuple(factors.tolist()),
            costs,
            ((0.0,) * len(costs.actions),) * len(costs.outcomes),
            float(f"{TIE * typical:.0e}"),
            model=self.model,
        )

    @property
    def _cuts(self) -> Cuts | None:
        return Cuts(self.terms, self.inputs) if len(self.inputs) == 1 else None

    def simpler(self) -> dict[str, Rival]:
        costs, calibrator, found = self.terms.costs, self.calibrator, {}
        if self._cuts and len(costs.actions) > 1:
            found["best_threshold"] = self._cuts.single_threshold
        if calibrator.scale != SCORE and calibrator.names != ("none",):
            raw = replace(self, calibrator=replace(calibrator, names=("none",)))
            found["uncalibrated"] = Rival("the same rule, uncalibrated", raw, if_held="")
        if (deferring := deferrals(costs)) and len(deferring) < len(costs.actions):
            kept = costs.arranged(actions=[action for action in costs.actions if action not in deferring])
            plain = replace(self, terms=replace(self.terms, costs=kept))
            found["without_deferring"] = Rival(
                f"the same rule without {joined(deferring, 'or')}", plain, if_held=""
            )
        return found

    def naive(self, rows: Rows) -> dict[str, Rival]:
        if self._cuts:
            return self._cuts.naive(rows)
        if not self.terms.costs.own_actions:
            return {}
        return {"most_probable": Rival("the most probable class", self._most_probable)}

    def _most_probable(self, rows: Rows) -> Rule:
        as_given = Calibration("none", self.calibrator.scale)
        costs = Costs.zero_one(self.terms.costs.outcomes).renamed(self.terms.costs.names)
        return replace(self._rule(as_given, costs, rows), factors=(1.0,) * len(costs.outcomes))

    def from_cuts(self, cuts: Sequence[float]) -> Rule:
        return self._cuts.from_cuts(cuts) if self._cuts else super().from_cuts(cuts)

    def believed(self, rule: Rule, rows: Rows) -> Floats:
        """Believe the calibration that the rows favour, even if the user asked for another."""
        rule = pooled(rule)
        assert isinstance(rule, BayesRule)
        if (names := available(self.calibrator.scale, len(rule.costs.outcomes))) != self.calibrator.names:
            rule = replace(rule, calibration=replace(self.calibrator, names=names).fit(rows)[0])
        return rule.probabilities(rows.columns) * rows.weights

    def diagnostics(self, rows: Rows) -> Iterable[Diagnostic]:
        if self._cuts:
            return self._cuts.diagnostics(rows)
        outcomes = self.terms.costs.outcomes
        counts = np.bincount(rows.outcome, minlength=len(outcomes))
        absent = tuple(outcome for outcome, count in zip(outcomes, counts, strict=True) if not count)
        return [Diagnostic("absent_outcomes", absent)] if absent else []

    def details(self, judged: Judged) -> tuple[Details, dict[str, Baseline]]:
        rule = pooled(judged.solution.rule)
        assert isinstance(rule, BayesRule)
        raw, faults = judged.baselines.get("uncalibrated"), self.calibrator.fit(judged.rows)[1]
        found: CalibrationDetails = {
            "name": rule.calibration.name,
            "log_loss": {name: each.log_loss for name, each in faults.items()},
            "brier": {name: each.brier for name, each in faults.items()},
            "ece": {name: each.ece for name, each in faults.items()},
            "saving": raw.saving if raw else None,
        }
        return {"calibration": found}, {}
