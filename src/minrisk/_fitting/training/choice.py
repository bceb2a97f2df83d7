"""The problem of choosing among trained models: each alone, and each cheaper one followed by a dearer one."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.splitters import FEWEST_PERIODS
from minrisk._fitting.families.bayes import BayesRules
from minrisk._fitting.families.union import Union
from minrisk._fitting.family import Family
from minrisk._fitting.problem import Problem, family_of
from minrisk._inputs.labelled import Labelled
from minrisk._inputs.options import Options

type Inputs = Mapping[str, tuple[str, ...]]  # the columns of each model's scores


def problem_of(options: Options, read: Labelled, inputs: Inputs) -> Problem:
    """Return the problem of choosing among the models in `inputs`, which come by rising price."""
    read, warnings = replace(read, inputs=tuple(inputs)).under(options.prior), []
    if read.timeline and len(read.timeline) < FEWEST_PERIODS and not (options.period or options.delay):
        warnings.append(Diagnostic("no_walk", (options.time,), (len(read.timeline),)))
        read = replace(read, timeline=None)
    members: dict[tuple[str, ...], Family] = {
        (name,): _alone(options, read, name, own) for name, own in inputs.items()
    }
    family, *others = members.values()
    if others:
        refused = _why_no_cascades(options, read)
        warnings += refused
        if not refused:
            if options.is_bayes:
                warnings.append(Diagnostic("cascades_by_row", read.terms.costs.columns))
            for pair in combinations(read.inputs, 2):
                members[pair] = family_of(replace(options, then=pair[1]), read.only(*pair))
        terms = read.terms.reviewed(options.reviewer_accuracy)
        family = Union(terms, read.inputs, members, per_segment=bool(options.per_segment))
    problem = Problem.of(options, read, family)
    return replace(problem, warnings=[*problem.warnings, *warnings])


def _alone(options: Options, read: Labelled, name: str, columns: tuple[str, ...]) -> Family:
    family = family_of(options, replace(read.only(name), inputs=columns))
    if not isinstance(family, BayesRules):
        return family
    # A logistic model has little need of isotonic steps, and in SQL each would repeat the whole model.
    names = family.calibrator.names
    calibrator = replace(family.calibrator, names=tuple(x for x in names if x != "isotonic") or names)
    return replace(family, calibrator=calibrator, model=name if len(columns) > 1 else None)


def _why_no_cascades(options: Options, read: Labelled) -> list[Diagnostic]:
    if not read.has_positive:
        return [Diagnostic("no_cascades", ("more than two classes",))]
    if len(read.terms.costs.actions) != 2:
        return [Diagnostic("no_cascades")]
    return [Diagnostic("no_cascades", (asked,)) for asked in options.for_bayes[:1]]
