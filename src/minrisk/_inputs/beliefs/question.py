"""The options of `bayes`, read and checked against each other before any row is."""

import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minrisk._core.allowed import Allowed
from minrisk._core.costs import ERROR, REJECT, Costs, parse_pairs
from minrisk._core.errors import InputError, joined, listed, option, quoted, suggestion
from minrisk._core.expression import Amount, parse_amount
from minrisk._core.names import read_names
from minrisk._inputs.by_row import ByRow
from minrisk._tables.columns.arrays import as_array
from minrisk._tables.costs import read_costs

# Each loss's (required, optional) settings.
LOSSES: Mapping[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "zero_one": ((), (REJECT, "tolerance")),
    "fp_fn": (("fp", "fn"), ("tp", "tn", REJECT)),
    "log": ((), ()),
    "l1": ((), ()),
    "l2": ((), ()),
    "linear": (("over", "under"), ()),
}
BELIEFS = ("score", "proba", "samples", "distribution")
_EXAMPLE = "Write a loss as l2, zero_one:reject=0.1 or linear:over=1,under=3."
_MOST_ACTIONS = 100_000


@dataclass(frozen=True)
class Spec:
    """A loss or a distribution as it is written: a name, and settings that may be columns."""

    name: str
    settings: Mapping[str, Amount] = field(default_factory=dict)
    function: Callable[[Any, Any], Any] | None = None

    @classmethod
    def parse(cls, text: str, what: str, example: str) -> Spec:
        name, _, rest = text.partition(":")
        pairs = parse_pairs(rest, what, example)
        settings = {key: parse_amount(value, f"the {what}'s {key}") for key, value in pairs.items()}
        return cls(name.strip().lower().replace("-", "_"), settings)


@dataclass(frozen=True, kw_only=True)
class Question:
    """The options, as `bayes` documents them."""

    score: Any = None
    proba: Any = None
    classes: Any = None
    logits: bool = False
    samples: Any = None
    sample_weights: Any = None
    distribution: Any = None
    costs: Costs | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    loss: Spec | None = None
    allowed: Allowed = field(default_factory=Allowed)
    fdr: float | None = None
    threshold: float | None = None
    predicted: Any = None
    label: Any = None
    positive: object = None
    missing: str = "error"
    by_row: Mapping[str, Any] = field(default_factory=dict)  # the costs that are arrays, by column
    is_unpriced: bool = False  # no costs were given, so only false discoveries are counted

    @property
    def is_numeric(self) -> bool:
        """Whether the action is a number, and not a class's or a cost table's."""
        return self.loss is not None and self.loss.name != "log"

    def role(self, action: str) -> str:
        """Return what an action was called before it was renamed."""
        return next((role for role, word in self.names.items() if word == action), action)

    @property
    def has_belief(self) -> bool:
        return any(getattr(self, name) is not None for name in BELIEFS)


def ask(
    table: Any = None,
    *,
    costs: Any = None,
    loss: Any = None,
    actions: Any = None,
    bounds: Any = None,
    **rest: Any,
) -> Question:
    """Read the options, and refuse those that contradict each other or would be ignored."""
    options = {"costs": costs, "loss": loss, "actions": actions, "bounds": bounds, **rest}
    given = {name for name, value in options.items() if value is not None and value is not False}
    _check_together(given)
    spec = None if loss is None else read_loss(loss)
    if spec and spec.name == "zero_one" and "tolerance" not in spec.settings:
        costs, spec = {ERROR: 1, **spec.settings}, None
    elif spec and spec.name == "fp_fn":
        costs, spec = spec.settings, None
    elif not given & {"costs", "loss"}:
        costs = "fp=1,fn=0"  # the expected cost is the probability of a false discovery
        rest["is_unpriced"] = True
    rest["names"] = read_names(rest.get("names"))
    by_row = ByRow(table)
    question = Question(
        costs=None if costs is None else read_costs(by_row.amounts(costs)),
        by_row=by_row.arrays,
        loss=spec,
        allowed=read_allowed(actions, bounds),
        **rest,
    )
    for name in given & {"fdr", "threshold"}:
        if not isinstance(rest[name], numbers.Real) or not 0 <= rest[name] <= 1:
            raise InputError(
                f"{option(name)} must be between 0 and 1, such as 0.05, not {quoted(rest[name])}."
            )
    _check_kind(question, given)
    return question


def read_loss(given: object) -> Spec:
    if callable(given):
        return Spec("function", function=given)
    if not isinstance(given, str):
        raise InputError(f"a loss is a name or a function, not a {type(given).__name__}. {_EXAMPLE}")
    spec = Spec.parse(given, "loss", _EXAMPLE)
    if spec.name not in LOSSES:
        raise InputError(
            f"there is no loss named {quoted(spec.name)}.{suggestion(spec.name, LOSSES)} "
            f"The losses are {listed(LOSSES)}. {_EXAMPLE}"
        )
    required, optional = LOSSES[spec.name]
    if unknown := [key for key in spec.settings if key not in required + optional]:
        takes = f"the settings {listed(required + optional)}" if required + optional else "no settings"
        raise InputError(f"the loss {spec.name} takes {takes}, not {listed(unknown)}. {_EXAMPLE}")
    if absent := [key for key in required if key not in spec.settings]:
        raise InputError(f"the loss {spec.name} needs {listed(absent)}. {_EXAMPLE}")
    if spec.settings.keys() >= {REJECT, "tolerance"}:
        raise InputError("zero_one takes reject for classes or tolerance for numbers. Keep one.")
    return spec


def read_allowed(actions: Any, bounds: Any) -> Allowed:
    if actions is not None:
        values = _numbers(actions)
        if not (0 < len(values) <= _MOST_ACTIONS and np.isfinite(values).all()):
            raise InputError(
                f"{option('actions')} must be 1 to {_MOST_ACTIONS:,} finite numbers, such as 0,12,24, "
                f"not {quoted(actions)}."
            )
        return Allowed(values=tuple(sorted(set(values))))
    if bounds is None:
        return Allowed()
    ends = _numbers(bounds)
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError(
            f"{option('bounds')} must be a low and a high end, such as 0,100 or 0,inf, not {quoted(bounds)}."
        )
    return Allowed(ends[0], ends[1])


def _numbers(given: Any) -> list[float]:
    """Read `1,2,3` or an array. Return [] for anything else, so that the caller words the error."""
    try:
        return [float(item) for item in (given.split(",") if isinstance(given, str) else as_array("", given))]
    except TypeError, ValueError:
        return []


def _options(names: Iterable[str], word: str = "and") -> str:
    return joined(map(option, names), word)


def _check_together(given: set[str]) -> None:
    exclusive = [BELIEFS, ("costs", "loss", "fdr"), ("fdr", "threshold", "predicted"), ("actions", "bounds")]
    for names in exclusive:
        if len(both := [name for name in names if name in given]) > 1:
            raise InputError(f"{_options(both)} do not go together. Keep one.")
    if not given & set(BELIEFS) and not given >= {"predicted", "label"}:
        raise InputError(
            f"say what is believed of each row's outcome, with {_options(BELIEFS, 'or')}; "
            f"or score predictions, with {option('predicted')} and {option('label')}."
        )
    if not given & {"costs", "loss", "fdr", "threshold"}:
        raise InputError(
            f"say what matters, with {option('costs', 'fp=1,fn=10')}, {option('loss', 'l2')} or "
            f"{option('fdr', 0.05)}."
        )
    needs = {"logits": ("score", "proba"), "classes": ("proba",), "sample_weights": ("samples",)}
    for name, others in needs.items():
        if name in given and not given & set(others):
            raise InputError(f"{_options([name])} goes with {_options(others, 'or')}. Leave it out.")


def _check_kind(question: Question, given: set[str]) -> None:
    if question.names and question.loss:
        raise InputError(
            f"under this loss an action is {'a number' if question.is_numeric else 'the probabilities'}, so "
            f"{option('names')} has nothing to rename. Leave it out."
        )
    if question.is_numeric and (odd := sorted(given & {"score", "threshold", "positive"})):
        raise InputError(
            f"this loss is for numbers, and {_options(odd)} for two classes. Give {option('samples')} or "
            f"{option('distribution')}, or take a loss for classes: zero_one, log or {option('costs')}."
        )
    if not question.is_numeric and (odd := sorted(given & {"samples", "distribution", "actions", "bounds"})):
        raise InputError(
            f"with {_options(odd)}, the loss must be one for numbers: "
            f"{option('loss', 'l1')}, l2, linear:over=1,under=3 or zero_one:tolerance=0.5."
        )
    if question.loss and question.loss.name == "log" and given & {"predicted", "threshold"}:
        raise InputError(
            f"the log loss scores probabilities. Pass them as {option('score')} or {option('proba')}, with "
            f"{option('label')}."
        )
