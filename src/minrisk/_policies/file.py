"""The policy file: strict JSON that holds numbers and names, and never code."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from minrisk._core.costs import REJECT
from minrisk._core.errors import InputError, listed, quoted
from minrisk._core.expression import parse_amount, written
from minrisk._core.guard import will_read
from minrisk._core.labels import Labels
from minrisk._core.metrics import Metric
from minrisk._core.requirements import metric_named
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment, pooled
from minrisk._policies.chain import Chain, LogForm
from minrisk._policies.fields import field, optional, read_cost_table, texts, written_names
from minrisk._policies.promise import Promise
from minrisk._policies.rule import Rule
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms
from minrisk._policies.trained import Trained, TrainedBayes

FORMAT = 2  # The format that is written. Format 1 is a subset of it, so one reader handles both.
MAX_BYTES = 64 << 20
MAX_DEPTH = 32

_KINDS: dict[str, Callable[[object], Rule]] = {
    kind.KIND: kind.from_dict for kind in (Stages, BayesRule, Chain, Trained, TrainedBayes)
}

type Contents = tuple[
    Rule, Terms, Mapping[str, int] | None, LogForm | None, Metric | None, Promise | None, tuple[str, ...]
]


def to_dict(
    rule: Rule,
    terms: Terms,
    fitted: Mapping[str, int] | None,
    log: LogForm | None,
    aim: Metric | None,
    promise: Promise | None,
    places: tuple[str, ...],
) -> dict[str, Any]:
    costs = terms.costs
    return {
        "format": FORMAT,
        "rule": rule.to_dict(),
        "columns": list(rule.columns),
        "outcomes": list(costs.outcomes),
        "actions": list(costs.actions),
        **written_names(costs),
        "costs": costs.to_dict(),
        "prices": {name: written(price) for name, price in terms.prices.items()},
        "labels": {
            "column": terms.labels.column,
            "values": dict(zip(costs.outcomes, terms.labels.values, strict=True)),
        },
        "fitted": None if fitted is None else dict(fitted),
        **({"classes": list(places)} if places else {}),
        **({} if log is None else {"log": log.to_dict()}),
        **({} if aim is None else {"aim": aim.name}),
        **({} if promise is None else {"promise": promise.to_dict()}),
    }


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, allow_nan=False, ensure_ascii=False) + "\n"


def read(path: str | os.PathLike[str] | Mapping[str, Any]) -> Contents:
    """Read a policy file, or the object that one holds."""
    if isinstance(path, Mapping):
        return _checked(json.dumps(dict(path), default=repr).encode(), "the policy")
    if not isinstance(path, str | os.PathLike):
        hint = " Pass its .policy." if hasattr(path, "policy") else ""
        raise InputError(f"a policy must be a Policy, a path or a dict, not a {type(path).__name__}.{hint}")
    name = f"the policy file {quoted(os.fspath(path), 200)}"
    will_read(["/dev/stdin" if path == "-" else path])
    try:
        if path == "-":
            content = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with open(path, "rb") as file:
                content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. Check the path.") from None
    return _checked(content, name)


def _checked(content: bytes, name: str) -> Contents:
    try:
        saved = _parse(content)
        version = field(saved, "format", object)
        if type(version) is not int or version < 1:
            raise InputError(f'"format" must be a whole number from 1, not {quoted(version)}.')
        if version <= FORMAT:
            return _from_dict(saved)
    except InputError as error:
        raise InputError(f"{name} is damaged: {error}\nRestore it, or fit the policy again.") from None
    raise InputError(f"{name} has format {version}, and this minrisk reads up to {FORMAT}. Upgrade minrisk.")


def _parse(content: bytes) -> object:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON number")

    def once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a key is repeated")
        return found

    too_deep = InputError(f"it is nested more than {MAX_DEPTH} deep.")
    if len(content) > MAX_BYTES:
        raise InputError(f"it is larger than {MAX_BYTES >> 20} MB.")
    try:
        saved = json.loads(content, parse_constant=refuse, object_pairs_hook=once_each)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"it is not strict JSON ({error}).") from None
    level = [saved]
    for _ in range(MAX_DEPTH):
        holders = (x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list))
        level = [item for holder in holders for item in holder]
    if level:
        raise too_deep
    return saved


def _rule(saved: object) -> Rule:
    if (kind := field(saved, "kind", str)) == BySegment.KIND:
        return BySegment.from_dict(saved, _rule)
    if kind not in _KINDS:
        known = listed([*_KINDS, BySegment.KIND])
        raise InputError(f"the rule's kind is {quoted(kind)}, and this minrisk knows {known}.")
    return _KINDS[kind](saved)


def _from_dict(saved: Any) -> Contents:
    rule = _rule(field(saved, "rule", dict))
    if texts(saved, "columns") != rule.columns:
        raise InputError(f'"columns" must list those that the rule reads: {listed(rule.columns)}.')

    costs = read_cost_table(saved)
    if lacking := [action for action in rule.actions if action not in costs.actions]:
        raise InputError(f"the costs lack the rule's actions {listed(lacking)}.")
    if isinstance(own := pooled(rule), BayesRule) and own.costs.names != costs.names:
        raise InputError('the rule must have the same "names" as the costs.')
    if isinstance(rule, Chain) and rule.declining not in (None, costs.word(REJECT)):
        raise InputError(f"{quoted(rule.stage_names[-1])} must decline below its cut, and else answer.")
    labels = field(saved, "labels", dict)
    values = tuple(optional(field(labels, "values", dict), outcome, str) for outcome in costs.outcomes)
    prices = {
        k: parse_amount(v, f"the price of {quoted(k)}", is_saved=True)
        for k, v in field(saved, "prices", dict).items()
    }

    fitted = optional(saved, "fitted", dict)
    if fitted and not all(type(count) is int and 0 <= count < 2**63 for count in fitted.values()):
        raise InputError('"fitted" must hold a count of rows for each action.')
    log = LogForm.from_dict(saved["log"]) if "log" in saved else None
    aim = metric_named(field(saved, "aim", str)) if "aim" in saved else None
    promise = Promise.from_dict(field(saved, "promise", dict)) if "promise" in saved else None
    terms = Terms(costs, Labels(optional(labels, "column", str), values), prices)
    places = texts(saved, "classes") if "classes" in saved else ()
    if len({*places} & {*rule.columns}) < len(places):
        raise InputError('"classes" must list columns that the rule reads, each once.')
    return rule, terms, fitted, log, aim, promise, places
