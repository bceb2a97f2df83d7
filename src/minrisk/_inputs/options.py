"""The options that shape a policy, which every verb that fits shares, and which of them go together."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, get_args

from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, check_choice, option
from minrisk._core.names import read_names
from minrisk._core.periods import Timing
from minrisk._core.requirements import Goal
from minrisk._core.types import CalibrationName, Method, RuleKind
from minrisk._inputs.arguments import check_seed, named
from minrisk._inputs.by_row import ByRow
from minrisk._inputs.labelled import Wanted
from minrisk._inputs.layouts import LONE, columns_by_class, names_columns
from minrisk._policies.by_hand import read_falling, read_stage
from minrisk._tables import Reading
from minrisk._tables.costs import read_costs


@dataclass(frozen=True, kw_only=True)
class Options:
    """As `fit` documents them. A verb that lacks one has its default."""

    label: Any = None
    score: Any = None
    proba: Any = None
    classes: Any = None
    logits: bool = False
    costs: Costs
    is_priced: bool = True  # whether the user gave them
    names: Mapping[str, str] = field(default_factory=dict)
    positive: object = None
    lower_is_positive: Any = None
    weight: Any = None
    group: Any = None
    segment: Any = None
    per_segment: bool = False
    time: Any = None
    period: str | float | None = None
    delay: int | None = None
    then: Any = None
    prices: Any = None
    method: str | None = None
    rule: str | None = None
    calibration: str | None = None
    prior: Any = None
    reviewer_accuracy: float | None = None
    goal: Goal
    missing: str = "error"
    seed: int = 0
    by_row: ByRow = field(default_factory=lambda: ByRow(None))

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        """Pick the options out of a verb's arguments. Those who aim at a metric need no costs."""
        goal, costs = goal_of(arguments), arguments["costs"]
        if goal.aim and costs is None:
            costs = (
                "fp=1,fn=1" if arguments.get("proba") is None else "error=1"
            ) + ",reject=1" * goal.aim.needs_band
        costs = read_costs((by_row := ByRow(arguments.get("table"))).amounts(costs))
        given = {each.name: arguments[each.name] for each in fields(cls) if each.name in arguments}
        given.update({key: by_row.prices(given[key]) for key in ("prices", "then") if key in given})
        given.update(by_row=by_row, goal=goal, costs=costs, names=read_names(arguments.get("names")))
        given.setdefault("is_priced", arguments["costs"] is not None)
        return cls(**given)

    def __post_init__(self) -> None:
        check_seed(self.seed)
        for name, choices in (("method", Method), ("rule", RuleKind), ("calibration", CalibrationName)):
            if getattr(self, name) is not None:
                check_choice(option(name), getattr(self, name), get_args(choices.__value__))
        if (bayes := self.for_bayes) and (cuts := self.for_cuts):
            raise InputError(
                f"{bayes[0]} and {cuts[0]} cannot be combined: the first makes a rule on calibrated "
                "probabilities, and the second cuts on a score. Leave one out."
            )
        for asked in (*self.goal.across, *[option("per_segment", True)] * bool(self.per_segment)):
            if self.segment is None:
                mend = f" {option('group')} is for rows that are related, and is no stand-in." * (
                    self.group is not None
                )
                raise InputError(f"{asked} needs {option('segment')}, the column of segments.{mend}")
        if self.logits and not self.is_bayes:
            raise InputError(
                f"{option('logits', True)} is for {option('proba')} or {option('rule', 'bayes')}. Cuts take "
                "any score as it is."
            )

    @property
    def for_bayes(self) -> list[str]:
        """The options given that only a Bayes rule has."""
        return self._spelled("bayes", proba=self.proba, calibration=self.calibration)

    @property
    def for_cuts(self) -> list[str]:
        """The options given that only cuts have; and an aim, which they reach exactly."""
        aim = {self.goal.aim.keyword: True} if self.goal.aim and not self.for_bayes else {}
        return self._spelled("cuts", then=self.then, **aim, method=self.method)

    def _spelled(self, rule: str, **given: object) -> list[str]:
        named = [option(name) for name, value in given.items() if value is not None]
        return [option("rule", rule), *named] if self.rule == rule else named

    @property
    def is_bayes(self) -> bool:
        """True if an option needs a Bayes rule, or if costs differ by row and no option needs cuts."""
        return bool(self.for_bayes or (self.costs.columns and not self.for_cuts))

    def wanted(self, columns: Mapping[str, Any], **inputs: Any) -> Wanted:
        """Say what to read, given the names of the columns of labels, weights, groups and times."""
        shared = {name: getattr(self, name) for name in ("costs", "names", "logits", "positive", "missing")}
        shared["timing"] = Timing.of(columns.get("time"), self.period, self.delay)
        shared["falling"] = read_falling(self.lower_is_positive, inputs.get("scores", ()))
        return Wanted(
            **shared, **{name: columns[name] for name in ("label", "weight", "group", "segment")}, **inputs
        )

    def of_test(self, table: Any) -> dict[str, Any]:
        """Say how a test table is read. After a fit on arrays, its columns are named as their options are."""
        given = {"weight": self.weight, "group": self.group, "segment": self.segment}
        names = {key: key if table is None and value is not None else value for key, value in given.items()}
        return names | {"missing": self.missing}

    def columns(self, table: Any, reading: Reading) -> tuple[Any, Wanted]:
        """Return the table for `fit` or `solve`, made from the arrays if there is none, and what to read."""
        table, wanted = self._columns(table)
        return self.by_row.beside(table, reading), wanted

    def _columns(self, table: Any) -> tuple[Any, Wanted]:
        if self.label is None or (self.score is None) == (self.proba is None):
            raise InputError(
                f"a fit needs {option('label')}, and either {option('score')} or {option('proba')} but not "
                "both."
            )
        if self.classes is not None and self.proba is None:
            raise InputError(f"{option('classes')} names the classes of {option('proba')}. Leave it out.")
        others = {
            "label": self.label,
            "weight": self.weight,
            "group": self.group,
            "segment": self.segment,
            "time": self.time,
        }
        if self.proba is not None:
            if self.prices:
                raise InputError(
                    f"{option('proba')} has no one score for {option('prices')} to name. Leave the price out."
                )
            if self.lower_is_positive:
                raise InputError(
                    f"{option('lower_is_positive')} is for {option('score')}. With {option('proba')}, "
                    f"name the class with {option('positive')}."
                )
            if table is not None:
                table, names = named(table, **others, proba=None if names_columns(self.proba) else self.proba)
                return table, self.wanted(names, proba=self.proba, proba_classes=self.classes)
            table, names = named(None, arrays := columns_by_class(self.proba, self.classes), **others)
            return table, self.wanted(names, proba={"" if x == LONE else x: x for x in arrays})
        then = self.then if table is None and not isinstance(self.then, str | Mapping) else None
        table, names = named(table, score=self.score, then=then, **others)
        paid, prices = read_stage(names["score"], names["then"] or self.then, self.prices, self.costs)
        return table, self.wanted(names, scores=(names["score"], *filter(None, [paid])), prices=prices)


def goal_of(arguments: Mapping[str, Any]) -> Goal:
    return Goal.parse(*(arguments[name] for name in ("require", "maximize", "minimize", "guarantee")))
