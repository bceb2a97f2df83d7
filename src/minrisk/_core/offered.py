"""The options that advice may name: those that the caller's verb has, and that go with those given."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps

# Once the first is given, the others are no mend.
_RULES_OUT = {
    "calibration": ("rule",),
    "folds": ("group", "weight"),
    "guarantee": ("prior", "weight"),
    "independent": ("group", "weight"),
    "proba": ("lower_is_positive", "rule"),
    "segment": ("segment",),
}
_OFFERED: ContextVar[frozenset[str] | None] = ContextVar("offered", default=None)


def is_offered(keyword: str) -> bool:
    """Tell whether the caller could pass an option. Advice that verbs share asks before it names one."""
    return keyword in (_OFFERED.get() or ())


@contextmanager
def offering(keywords: Iterable[str], arguments: Mapping[str, object]) -> Iterator[None]:
    """Within, offer only these options. A verb that another one calls offers those that both have."""
    ruled_out = {
        other for name, others in _RULES_OUT.items() if _is_given(arguments.get(name)) for other in others
    }
    own, outer = frozenset(keywords) - ruled_out, _OFFERED.get()
    token = _OFFERED.set(own if outer is None else own & outer)
    try:
        yield
    finally:
        _OFFERED.reset(token)


def offering_its_own[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Offer a function's keywords for the length of each call."""
    keywords = tuple(inspect.signature(function).parameters)

    @wraps(function)
    def call(*arguments: P.args, **given: P.kwargs) -> R:
        named: Mapping[str, object] = given
        with offering([*keywords, *named], named):
            return function(*arguments, **given)

    return call


def _is_given(value: object) -> bool:
    return value is not None and value is not False
