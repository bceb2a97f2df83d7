"""A chain of models, and the running of it: only the models that a question needs are called."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from inspect import isawaitable
from typing import Any

import numpy as np

from minrisk._core.costs import ASK, REJECT
from minrisk._core.errors import InputError, check_choice, listed, quoted
from minrisk._core.expression import Amount, columns_of, values_of
from minrisk._policies.fields import one_number, optional, texts
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stage, Stages

type Models = Mapping[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class Chain(Stages):
    """Stages that are each a model. The action is the one whose answer stands, or the word for `reject`."""

    KIND = "chain"

    def __post_init__(self) -> None:
        super().__post_init__()
        for stage, after in zip(self.stages, [*self.stages[1:], None], strict=True):
            onward = [(ASK + after.name,)] if after else [(), (self.declining,)]
            if stage.actions[:-1] not in onward or stage.actions[-1] != stage.name:
                raise InputError(
                    f"{quoted(stage.name)} must pass a question on below its cut, and else answer."
                )

    @property
    def declining(self) -> str | None:
        """The action that is no model, if the last one may decline."""
        return None if (action := self.stages[-1].actions[0]) in self.stage_names else action

    def describe(self, asked: Mapping[str, str] | None = None) -> str:
        return " ".join(_sentence(stage, at, asked or {}) for at, stage in enumerate(self.stages))


@dataclass(frozen=True, kw_only=True)
class LogForm:
    """How the log that a chain was fitted on is laid out, so that later logs are read the same way.

    The first fields are the options of `route`. `complete` lists the columns of the wide form in which a
    gap dropped a question.
    """

    correct: str | None = None
    confidence: str | None = None
    label: str | None = None
    prediction: str | None = None
    item: str | None = None
    by: str | None = None
    models: tuple[str, ...] = ()
    complete: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {name: list(x) if isinstance(x, tuple) else x for name, x in vars(self).items()}

    @classmethod
    def from_dict(cls, saved: object) -> LogForm:
        options = {name: optional(saved, name, str) for name, x in vars(cls()).items() if x is None}
        return cls(**options, models=texts(saved, "models"), complete=texts(saved, "complete"))


def _sentence(stage: Stage, at: int, asked: Mapping[str, str]) -> str:
    call = f"{'Otherwise call' if at else 'Call'} {quoted(stage.name)}"
    call += f" ({asked[stage.name]})" if stage.name in asked else ""
    if not stage.cuts:
        return f"{call}, and keep its answer."
    below = stage.actions[0]
    if stage.cuts[0] == math.inf and below.startswith(ASK):
        return f"{call}, but never keep its answer."
    if stage.cuts[0] == math.inf:
        return "Decline every question." if below == REJECT else f"Always decide {below}."
    otherwise = "decline" if below == REJECT else f"decide {below}"
    rest = "" if below.startswith(ASK) else f"; below that, {otherwise}"
    return f"{call}, and keep its answer from a confidence of {stage.cuts[0]!r}{rest}."


@dataclass(frozen=True)
class Answer:
    """What came of one question. `Policy.run` describes the fields."""

    answer: Any
    model: str | None
    confidence: float | None
    spent: float | None
    called: tuple[str, ...]
    errors: Mapping[str, Exception]


# Yields each model to call, is sent its reply or the exception that it raised, and returns the answer.
type _Steps = Generator[Callable[[Any], Any], Any, Answer]


def steps(chain: Rule, prices: Mapping[str, Amount], models: Models, on_error: str) -> _Steps:
    """Go through a run without making the calls, so that `run` and `run_async` share it."""
    check_choice("on_error", on_error, ("raise", "next"))
    if chain == Stages.always(chain.actions[0]):  # it declines every question
        return Answer(None, None, None, 0.0, (), {})
    if not isinstance(chain, Chain):
        raise InputError("run is for a policy from route. For one row of scores, use decide_one.")
    if lacking := [stage.name for stage in chain.stages if not callable(models.get(stage.name))]:
        raise InputError(f"models= needs a function for {listed(lacking)}. It has {listed(models)}.")
    spent: dict[str, float] = {}
    errors: dict[str, Exception] = {}

    def ended(answer: Any = None, model: str | None = None, confidence: float | None = None) -> Answer:
        total = math.fsum(spent.values())
        return Answer(answer, model, confidence, None if math.isnan(total) else total, tuple(spent), errors)

    for stage in chain.stages:
        reply = yield models[stage.name]
        price = prices.get(stage.name, 0.0)
        spent[stage.name] = _paid(price, stage.name, {})
        try:
            answer, confidence, usage = _read(reply, stage)
        except Exception as error:
            if on_error == "raise" or not stage.cuts:
                raise
            errors[stage.name] = error
            continue
        spent[stage.name] = _paid(price, stage.name, usage)
        if not stage.cuts or confidence >= stage.cuts[0]:
            return ended(answer, stage.name, None if math.isnan(confidence) else confidence)
    return ended()


def run(run_steps: _Steps, question: Any) -> Answer:
    reply = None
    while not isinstance(model := _next(run_steps, reply), Answer):
        try:
            reply = model(question)
        except Exception as error:
            reply = error
        if isawaitable(reply):
            getattr(reply, "close", lambda: None)()
            raise InputError("a model is an async function. Await policy.run_async instead.")
    return model


async def run_async(run_steps: _Steps, question: Any) -> Answer:
    reply = None
    while not isinstance(model := _next(run_steps, reply), Answer):
        try:
            reply = model(question)
            reply = await reply if isawaitable(reply) else reply
        except Exception as error:
            reply = error
    return model


def _next(run_steps: _Steps, reply: Any) -> Answer | Callable[[Any], Any]:
    try:
        return run_steps.send(reply)
    except StopIteration as stop:
        return stop.value


def _read(reply: Any, stage: Stage) -> tuple[Any, float, Mapping[str, Any]]:
    if isinstance(reply, Exception):
        raise reply
    name = quoted(stage.name)
    if not isinstance(reply, tuple | list) or len(reply) not in (2, 3):
        raise InputError(f"{name} must return (answer, confidence), not {quoted(reply)}.")
    answer, confidence, usage = reply[0], reply[1], reply[2] if len(reply) == 3 else {}
    confidence = one_number(confidence, f"the confidence of {stage.name}")
    if stage.cuts and not math.isfinite(confidence):
        raise InputError(f"{name} returned the confidence {reply[1]}, and the policy needs a finite one.")
    if not isinstance(usage, Mapping):
        raise InputError(f'the third thing that {name} returns must be a dict, such as {{"tokens": 120}}.')
    return answer, confidence, usage


def _paid(price: Amount, model: str, usage: Mapping[str, Any]) -> float:
    """A price's column `tokens`, or `NAME_tokens`, is looked up in what the model reported."""
    found = {c: usage.get(c, usage.get(c.removeprefix(f"{model}_"))) for c in columns_of([price])}
    return float(values_of(price, {name: np.array(one_number(value, name)) for name, value in found.items()}))
