"""Rules that work out their own scores from raw columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial, reduce
from operator import and_, or_
from typing import Any

import numpy as np

from minrisk._core.algebra import Algebra, chained
from minrisk._core.arrays import Floats, Ints
from minrisk._core.errors import InputError, listed
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment, pooled
from minrisk._policies.effects import Effect, has_value, warn_of_spellings
from minrisk._policies.fields import field
from minrisk._policies.logistic import MOST_LOGIT, Logistic, highest_probability, probabilities
from minrisk._policies.rule import UNDECIDED, Ask, Rule
from minrisk._policies.stages import Stage, Stages
from minrisk._policies.weighing import ModelOutputs, as_logits
from minrisk._tables import Table, open_table
from minrisk._tables.columns.views import Some


@dataclass(frozen=True)
class Trained(Stages):
    """Gaps are filled in. But a row that has none of the columns that only a paid model reads must ask it."""

    KIND = "trained"
    models: Mapping[str, Logistic]

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(stage.score != stage.name for stage in self.stages) or {*self.models} != {*self.stage_names}:
            raise InputError(f"each stage must be named after one of the models, {listed(self.models)}.")
        if any(len(model.logits) > 1 for model in self.models.values()):
            raise InputError('cuts need models with one score, and no "classes".')

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(c for stage in self.stages for c in self.models[stage.name].columns))

    def score(self, stage: Stage, table: Table, rows: Ints | None = None) -> Floats:
        paid = self._paid_columns(stage)
        table = table if rows is None else Some(table, rows)
        if paid and not any(map(table.has, paid)):
            return np.full(len(table), np.nan)
        (probability,), present = self.models[stage.name].read(table)
        return np.where(reduce(or_, (present[c] for c in paid)), probability, np.nan) if paid else probability

    def _one_score(self, stage: Stage, row: Mapping[str, Any]) -> float:
        table = _table_of(row)
        (score,) = self.score(stage, table)
        warn_of_spellings(table)
        return float(score)

    def _expressed(self, stage: Stage, ops: Algebra) -> tuple[Any, Any] | None:
        paid = self._paid_columns(stage)
        if paid and not any(map(ops.has, paid)):
            return None
        model = self.models[stage.name]
        known = model.readable(ops)
        if paid:
            known.append(
                chained(or_, [has_value(each, ops) for each in model.effects if each.column in paid])
            )
        (score,) = _scores(model.express(ops, [stage.name]), [stage.name], ops)
        if not known:
            return score, None
        return score, ops.shared("checks", [f"has {stage.name}"], lambda: [chained(and_, known)])[0]

    def _as_probability(self, score: Any, ops: Algebra) -> Any:
        return score

    def _paid_columns(self, stage: Stage) -> list[str]:
        """Return the columns that a later stage reads and no earlier one does."""
        earlier = [self.models[other.name] for other in self.stages[: self.stages.index(stage)]]
        known = {column for model in earlier for column in model.columns}
        return [column for column in self.models[stage.name].columns if earlier and column not in known]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"models": {name: model.to_dict() for name, model in self.models.items()}}

    @classmethod
    def from_dict(cls, saved: object) -> Trained:
        return cls(Stages.from_dict(saved).stages, _models(saved))


@dataclass(frozen=True)
class TrainedBayes(BayesRule):
    """A Bayes rule whose inputs are a model's probabilities. Gaps are filled in, except in the costs."""

    KIND = "trained_bayes"
    models: Mapping[str, Logistic]

    def __post_init__(self) -> None:
        if (
            tuple(self.models) != self.stage_names
            or not self.models
            or len(self._model.logits) != len(self.inputs)
        ):
            raise InputError(f'"inputs" must name the one model, or its classes, not {listed(self.inputs)}.')

    @property
    def _model(self) -> Logistic:
        return self.models[self.stage_names[0]]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self._model.columns, *self.costs.columns)))

    def scores(self, table: Table) -> dict[str, Floats]:
        return dict(zip(self.inputs, self._model.read(table)[0], strict=True))

    def read(self, table: Table) -> dict[str, Floats]:
        return {name: table.numbers(name) for name in self.costs.columns} | self.scores(table)

    def decide_one(self, row: Mapping[str, Any], ask: Ask | None = None) -> str | None:
        table = _table_of(row)
        (code,) = self.decide(table, ask).codes
        warn_of_spellings(table)
        return None if code == UNDECIDED else self.actions[code]

    def express_first_score(self, ops: Algebra) -> Any:
        return highest_probability(self._model.express(ops, self.inputs), ops)

    def _outputs(self, ops: Algebra) -> ModelOutputs:
        """Write each logit once, if the calibration is linear in them."""
        logits, conditions = self._model.express(ops, self.inputs), self._model.readable(ops)
        if calibration := as_logits(self.calibration):
            return ModelOutputs(logits, calibration, conditions, MOST_LOGIT)
        return ModelOutputs(_scores(logits, self.inputs, ops), self.calibration, conditions, MOST_LOGIT)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"models": {name: model.to_dict() for name, model in self.models.items()}}

    @classmethod
    def from_dict(cls, saved: object) -> TrainedBayes:
        rule, models = BayesRule.from_dict(saved), _models(saved)
        if len(rule.inputs) > 1:
            rule = replace(rule, model=next(iter(models), None))
        return cls(**_fields(rule), models=models)


def trained(rule: Rule, models: Mapping[str, Logistic]) -> Rule:
    """Return a rule on the models' scores as one that reads raw rows."""
    if isinstance(rule, BySegment):
        return rule.each(partial(trained, models=models))
    used = {name: models[name] for name in rule.stage_names}
    return (Trained if isinstance(rule, Stages) else TrainedBayes)(**_fields(rule), models=used)


def effects_of(rule: Rule) -> list[Effect]:
    """Return how the rule's models read each raw column, if it has any."""
    rule = pooled(rule)
    models = rule.models.values() if isinstance(rule, Trained | TrainedBayes) else ()
    return [effect for model in models for effect in model.effects]


def _table_of(row: Mapping[str, Any]) -> Table:
    return open_table({name: [value] for name, value in row.items()})


def _scores(logits: list[Any], names: Sequence[str], ops: Algebra) -> list[Any]:
    return ops.shared(
        "probabilities", [f"score {name}" for name in names], lambda: probabilities(logits, ops)
    )


def _fields(rule: Any) -> dict[str, Any]:
    return {each.name: getattr(rule, each.name) for each in fields(rule)}


def _models(saved: object) -> dict[str, Logistic]:
    return {name: Logistic.from_dict(model) for name, model in field(saved, "models", dict).items()}
