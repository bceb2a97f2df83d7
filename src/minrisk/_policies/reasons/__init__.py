"""Why a row got its action: the figures behind it, and a sentence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cache, partial
from typing import Any

from minrisk._policies.fields import one_number
from minrisk._policies.promise import Promise
from minrisk._policies.rule import UNDECIDED, Ask, Rule
from minrisk._policies.terms import Terms
from minrisk._tables import open_table
from minrisk._tables.columns.derived import sources_of
from minrisk._tables.columns.spellings import folded
from minrisk._tables.columns.views import Forgiving
lazy from minrisk._policies.reasons.explaining import Explaining


@dataclass(frozen=True)
class Explanation:
    """One row's action, and why. `str` gives the sentence, and ``explanation["margin"]`` a field.

    Attributes
    ----------
    action : str or None
    probability : float or None
        That of the positive outcome, or among more classes that of the likeliest. Plain cuts have none.
    expected_cost : float or None
        Of the action, with no surcharge and no fee. Only a Bayes rule has one.
    runner_up : str or None
        The next best action; for cuts, the one across the nearest cut.
    margin : float or None
        How far behind the runner-up is: in expected cost with any surcharges, or for cuts, in the score.
    reason : str
    """

    action: str | None
    probability: float | None
    expected_cost: float | None
    runner_up: str | None
    margin: float | None
    reason: str

    def to_dict(self) -> dict[str, Any]:
        """Return the fields by name."""
        return asdict(self)

    def keys(self) -> Iterator[str]:
        """Return the fields' names, so that `dict` takes it."""
        return iter(vars(self))

    __iter__ = keys

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __str__(self) -> str:
        return self.reason


def explain_one(
    rule: Rule,
    terms: Terms,
    promise: Promise | None,
    row: Mapping[str, Any],
    ask: Ask | None,
    on_missing: str | None,
) -> Explanation:
    """Explain one row as a table of one would be. It is refused where `decide_one` refuses it."""
    answers = {name: cache(partial(function, row)) for name, function in (ask or {}).items()}

    def alone(name: str) -> Callable[[Any], Any]:
        return lambda _: answers[name]()

    def in_a_table(name: str) -> Callable[[Any], Any]:
        return lambda _: [one_number(answers[name](), name)]

    rule.decide_one(row, {name: alone(name) for name in answers})
    read = set(map(folded, sources_of(rule.columns)))
    cells = {name: [value] for name, value in row.items() if _is_cell(value) or folded(str(name)) in read}
    table = Forgiving(open_table(cells or {"": [0]}))
    explaining = Explaining(rule, terms, promise, on_missing, table)
    decisions = explaining.decide({name: in_a_table(name) for name in answers})
    action = on_missing if decisions.codes[0] == UNDECIDED else decisions.names[decisions.codes[0]]
    return Explanation(action, *explaining.columns(decisions).row(0))


def _is_cell(value: object) -> bool:
    """Tell a value from a list or a record, which a row may carry for its paid model."""
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")
