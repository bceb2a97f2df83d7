"""The problem: checked rows, and the procedure that the options ask for. Every verb that fits builds one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from minrisk._core.errors import InputError, option
from minrisk._core.estimate import Estimate
from minrisk._core.expression import columns_of
from minrisk._core.metrics import can_reject
from minrisk._core.names import glosses
from minrisk._core.rows import Rows
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.drift import action_counts
from minrisk._evidence.promising import amended, promised, with_time
from minrisk._evidence.scorecard import Scorecard
from minrisk._evidence.segments import Breakdown
from minrisk._evidence.splitters import RandomFolds
from minrisk._fitting.all_rows import met_on_all
from minrisk._fitting.conflicts import Unmet
from minrisk._fitting.families.bayes import BayesRules, Calibrator
from minrisk._fitting.families.cuts import Cuts
from minrisk._fitting.family import Family, Solution
from minrisk._fitting.procedure import Procedure
from minrisk._fitting.trial import CrossValidation, Trial
from minrisk._fitting.walk import Walk
from minrisk._inputs.current import rising_cuts
from minrisk._inputs.labelled import Labelled, Wanted
from minrisk._inputs.layouts import class_names, names_columns
from minrisk._inputs.options import Options
from minrisk._inputs.source import source_of
from minrisk._policies.by_segment import BySegment
from minrisk._policies.policy import Policy
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms, decide_rows
from minrisk._tables import Reading
from minrisk._tables.engine import is_lazy


@dataclass(frozen=True, eq=False)
class Optimum:
    """A problem's best rule, before it is made a policy. The fields are as in `Solved`."""

    solution: Solution
    procedure: Procedure
    rows: Rows
    few: Rows  # their stand-in
    walk: Walk | None = None
    half_life: float = math.inf

    @classmethod
    def of(cls, procedure: Procedure, rows: Rows, explain: bool) -> Optimum:
        few = procedure.stand_in(rows)
        return cls(procedure.solve(few, explain), procedure, rows, few)


@dataclass(frozen=True, eq=False)
class Solved:
    """A problem's policy, and the warnings that need no evidence."""

    solution: Solution
    policy: Policy
    warnings: Sequence[str | Diagnostic]
    procedure: Procedure  # with any margins that a walk has added to the bounds
    rows: Rows  # as the policy weighs them
    grouped: Rows  # the same, or an engine's sums by group
    walk: Walk | None = None
    half_life: float = math.inf


@dataclass(frozen=True, eq=False)
class Problem:
    options: Options
    read: Labelled
    family: Family
    warnings: Sequence[str | Diagnostic] = ()
    is_lazy: bool = False  # whether the table is an engine's, so that `read` may be only a sample of it

    @classmethod
    def of(cls, options: Options, read: Labelled, family: Family | None = None) -> Problem:
        """Build the problem on rows that are weighted for any prior. Its family follows from the options."""
        warnings: list[str | Diagnostic] = [*read.notes]
        if read.terms.costs.columns and not options.is_bayes and options.rule is None:
            warnings.append(Diagnostic("cuts_by_row", (options.for_cuts[0], *read.terms.costs.columns)))
        return cls(options, read, family or family_of(options, read), warnings)

    @property
    def procedure(self) -> Procedure:
        return Procedure(self.family, self.options.goal, self.options.seed)

    def trial(self, solved: Solved) -> tuple[Trial, Rows]:
        """Return the way to hold rows out, and the stand-in for those that the policy was fitted on."""
        if solved.walk:
            return solved.walk, solved.procedure.stand_in(solved.rows, with_baselines=True)
        trial = CrossValidation(self.procedure, *RandomFolds(self.options.seed).split(solved.grouped))
        return trial, trial.few

    def solved(self) -> Solved:
        self._check_aim()
        try:
            best = self.best()
        except Unmet as error:
            said = glosses(self.options.goal.metrics, self.family.terms.costs)
            raise Unmet(error.problem, " ".join([error.mend, *said])) from None
        return self._solved(best)

    def best(self, explain: bool = True) -> Optimum:
        """Solve on all the rows; or in time, under the best memory that can meet the goal."""
        if self.read.timeline is None:
            return Optimum.of(self.procedure, self.read.rows, explain)
        walk = Walk.of(self.procedure, self.read.rows, self.read.timeline)
        for memory in walk.memories:
            try:
                found = Optimum.of(
                    walk.with_bounds(memory), walk.remembered(self.read.rows, memory.half_life), explain
                )
            except Unmet as error:
                unmet = error
            else:
                return replace(found, walk=walk, half_life=memory.half_life)
        raise unmet

    def deployed(self, policy: Policy) -> Policy:
        is_bare = self.options.classes is not None and not names_columns(self.options.proba)
        places = tuple(class_names(self.options.classes)) if is_bare and len(self.read.inputs) > 1 else ()
        return replace(policy, _rule=self.for_own_table(policy._rule), _places=places)

    def for_own_table(self, rule: Rule) -> Rule:
        """Return a rule for the user's own table, in which no score has been negated or ranked."""
        rule = rule.flipped(self.read.falling)
        return rule.reading(self.read.ranks) if self.read.ranks else rule

    def _check_aim(self) -> None:
        aim = self.options.goal.aim
        if aim and aim.needs_band and not can_reject(self.family.terms.costs):
            does = "puts a row off for review" if self.family.terms.costs.names else "rejects"
            raise InputError(
                f"{option(aim.keyword, str(aim))} needs an action that {does}, and the costs have none.",
                f"Add one, as in reject=0.3, or leave out {option('costs')}."
                if not self.family.paid_stage
                else "A cascade ends in one of two actions. Aim at ask_rate.",
            )

    def _solved(self, best: Optimum) -> Solved:
        """Make the best rule a policy, which promises what it did on the fitted rows."""
        read, goal = self.read, self.options.goal
        solution, of_sample = met_on_all(best.solution, best.procedure, read, self.options.prior)
        rule = read.snapped(solution.rule)
        is_faded = best.rows is not read.rows  # older rows weigh less
        grouped = best.rows if is_faded else read.by_group(rule, self.options.seed)
        warnings = [*self.warnings, *of_sample, *self.procedure.diagnostics(rule, best.few)]
        metrics, of_limits = self._fitted_metrics(rule, best.few if grouped.group is None else grouped)
        warnings += of_limits
        if isinstance(rule, BySegment) and (spellings := rule.spelled_variously):
            warnings.append(Diagnostic("segment_spelling", (rule.column, *spellings)))

        terms, is_weighted = self.family.terms, self.options.weight is not None
        policy = self._policy(rule, best.few, is_faded)
        policy = promised(policy, grouped, best.few, terms, goal, metrics, read.rows.size, is_weighted)
        if policy._promise and rule.columns and rule.columns[0] in read.falling:
            policy = amended(policy, score=replace(policy._promise.score, falling=True))
        if best.walk:
            policy = with_time(policy, read.rows, terms, best.walk.timeline, best.half_life)
        solution = replace(solution, rule=rule)
        return Solved(
            solution, policy, warnings, best.procedure, best.rows, grouped, best.walk, best.half_life
        )

    def _policy(self, rule: Rule, rows: Rows, is_faded: bool) -> Policy:
        """Join a rule with its terms, and with how often it took each action."""
        read, family, aim = self.read, self.family, self.options.goal.aim
        counts = action_counts(
            decide_rows(rule, rows), rows, family.terms, read.factors, read.uneven, is_faded
        )
        return Policy(
            rule,
            family.terms_for(rule, read.terms.reviewed(self.options.reviewer_accuracy)),
            {action: count for action, count in counts.items() if action in rule.actions},
            _aim=aim.metric if aim and not self.options.is_priced else None,
        )

    def _fitted_metrics(self, rule: Rule, rows: Rows) -> tuple[dict[str, Estimate], list[Diagnostic]]:
        """Return the goal's metrics on the fitted rows, and the diagnostics of its limits across segments."""
        if not (goal := self.options.goal):
            return {}, []
        rows = self.read.varied(rows)
        card = Scorecard([self.family.marked(rule, rows)])
        if not goal.across:
            return card.estimates(goal.metrics), []
        metrics = card.estimates(goal.metrics) | Breakdown.of(card, goal.limited).of_goal(goal)
        return metrics, list(self.procedure.of_limits(card.condensed(goal.limited), rows))


def family_of(options: Options, read: Labelled) -> Family:
    terms = read.priced(read.terms.reviewed(options.reviewer_accuracy))
    if options.is_bayes:
        return BayesRules(
            terms,
            read.inputs,
            Calibrator.of(options, read),
            read.has_positive,
            per_segment=bool(options.per_segment),
        )
    return Cuts(terms, read.inputs, options.method != "empirical", per_segment=bool(options.per_segment))


def build_problem(
    options: Options, table: Any, reading: Reading, current: Policy | Sequence[float] | None = None
) -> Problem:
    """Read a table for `fit` or `solve`. `current` is None only if there will be no baselines."""
    table, wanted = options.columns(table, reading)
    cuts: Sequence[float] | None
    if isinstance(current, Policy):
        wanted = replace(wanted, others=(*current._rule.columns, *columns_of(current._terms.prices.values())))
        cuts = sum(replace(current, _rule=current._rule.flipped(wanted.falling)).cuts.values(), ())
    else:
        cuts = rising_cuts(current, wanted.scores, wanted.falling) if current else current

    def needs_rows(terms: Terms) -> str | None:
        """Name the option for which sums by score are not enough, if there is one."""
        if isinstance(current, Policy) and not _cuts_the_score(current, wanted):
            return "a current policy that is not cuts on this one score"
        is_limited = options.reviewer_accuracy is not None or (options.goal and not wanted.scores[1:])
        if terms.costs.columns and is_limited:
            return "a rule of cuts with costs by row, under a requirement or a reviewer's accuracy,"
        if options.goal.aim and not options.goal.aim.metric.is_ratio:
            return option(options.goal.aim.keyword, str(options.goal.aim))
        ordered = terms if terms.costs.columns else replace(terms, costs=terms.costs.along_score())
        guarantee = Procedure(
            Cuts(ordered, wanted.scores, per_segment=options.per_segment), options.goal
        ).guarantee
        if guarantee and wanted.group is not None:
            return f"a guarantee with {option('group')}"
        if guarantee and not guarantee.is_ordered:
            return "a guarantee for a rate that does not move one way with a single cut"
        return None

    source = source_of(table, reading, wanted)
    is_summed = not (options.is_bayes or wanted.timing)
    read = source.by_score(needs_rows, options.seed) if is_summed else source.rows(options.seed)
    problem = Problem.of(options, read := read.under(options.prior))
    interests = problem.procedure.interests(with_baselines=current is not None)
    read = read.refined(
        read.terms.reviewed(options.reviewer_accuracy), interests, [] if cuts is None else [0.5, *cuts]
    )
    gap = read.scans.get("gap")
    binned = [Diagnostic("binned", values=() if options.goal else (gap,))] if gap else []
    return replace(problem, read=read, warnings=[*problem.warnings, *binned], is_lazy=is_lazy(table))


def _cuts_the_score(policy: Policy, wanted: Wanted) -> bool:
    """Whether a policy only cuts the one score that is being fitted, and reads it in the same direction."""
    rule = policy._rule.flipped(wanted.falling)
    if isinstance(rule, Stages) and any(stage.falling for stage in rule.stages):
        return False
    return bool(policy.cuts) and len(rule.columns) <= 1 and {*rule.columns, *policy.cuts} == {*wanted.scores}
