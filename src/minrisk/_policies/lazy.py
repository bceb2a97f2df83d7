"""A rule as a native expression of polars, DuckDB or Spark, through narwhals."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

lazy import narwhals as nw

from minrisk._core.expression import Amount, expressed
from minrisk._policies import forms
from minrisk._policies.vocabulary import has_date, has_text
from minrisk._tables.columns.spellings import PLAIN_NUMBER, SPACES
from minrisk._tables.engine import Engine

_EPOCH = 719_163  # the ordinal of 1970-01-01
_FEW = 8  # branches, that may be nested in one another


class Lazy:
    """The algebra of one lazy frame."""

    can_share = True

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._steps: dict[Hashable, dict[str, nw.Expr]] = {}

    def shared(self, step: str, labels: Sequence[str], make: Callable[[], list[nw.Expr]]) -> list[nw.Expr]:
        """Make them columns, since an engine may take minutes to plan their repeats."""
        if (key := (step, *labels)) not in self._steps:
            values = make()  # which may add steps of its own
            self._steps[key] = {f"step{len(self._steps)}_{at}": x for at, x in enumerate(values)}
        return list(map(nw.col, self._steps[key]))

    def prepared(self, frame: nw.LazyFrame[Any]) -> nw.LazyFrame[Any]:
        """Add the shared columns, which the expressions made so far may read."""
        for step in self._steps.values():
            frame = frame.with_columns(**step)
        return frame

    def has(self, name: str) -> bool:
        return self._engine.header.has(name)

    def column(self, name: str) -> nw.Expr:
        if how := self._engine.derived(name):
            return forms.express_derived(how, _Plain(self._engine), self._engine.item)
        return self._engine.numbers(name)

    score = column

    def flushed(self, value: nw.Expr) -> nw.Expr:
        return value

    def readable(self, name: str) -> list[nw.Expr]:
        return []

    def text_in(self, name: str) -> nw.Expr:
        return self.trimmed(self._engine.text(name), SPACES)

    def is_blank(self, name: str) -> nw.Expr:
        """Tell the gaps of a column in which text is text."""
        if self._engine.kind_of(name).is_float():
            return ~has_text(self, name)
        if self._engine.kind_of(name).is_integer():
            return self._engine.column(name).is_null()
        return self.text_in(name).fill_null("") == ""

    def days(self, name: str) -> nw.Expr:
        return self.shared("days", [name], lambda: [self._days(name)])[0]

    def _days(self, name: str) -> nw.Expr:
        """Not every engine has a date's timestamp, so count the years and the leap days before it."""
        text = self.text_in(name)
        is_zoned = self.trimmed(text, "0:+").str.slice(10).str.contains("[-+]").fill_null(False)
        padded = nw.concat_str(text, self.text("-01")).str.slice(0, 10)
        padded = nw.when(has_date(self, name) & ~is_zoned).then(padded)
        (date,) = self.shared("date", [name], lambda: [padded.str.to_date("%Y-%m-%d")])
        years = date.dt.year().cast(nw.Int64) - 1
        days = 365 * years + years // 4 - years // 100 + years // 400 + date.dt.ordinal_day()
        return (days - _EPOCH).cast(nw.Float64)

    def lower(self, value: nw.Expr) -> nw.Expr:
        return value.str.to_lowercase()

    def trimmed(self, value: nw.Expr, characters: str) -> nw.Expr:
        return value.str.strip_chars(characters)

    def parsed(self, value: nw.Expr) -> nw.Expr:
        return nw.when(value.str.contains(f"^{PLAIN_NUMBER}$")).then(value).cast(nw.Float64)

    def is_among(self, value: nw.Expr, texts: Sequence[str]) -> nw.Expr:
        return value.is_in(texts).fill_null(False)

    def is_not_among(self, value: nw.Expr, texts: Sequence[str]) -> nw.Expr:
        return (~value.is_in(texts)).fill_null(False)

    def lookup(self, value: nw.Expr, results: Mapping[Any, nw.Expr], otherwise: nw.Expr) -> nw.Expr:
        if len(results) > _FEW:
            (value,) = self.shared("key", [str(len(self._steps))], lambda: [value])
        return self.cases([(value == nw.lit(key), result) for key, result in results.items()], otherwise)

    def number(self, value: float | None) -> nw.Expr:
        return nw.lit(None if value is None else float(value), nw.Float64)

    def amount(self, amount: Amount) -> nw.Expr:
        return expressed(amount, self)

    def text(self, value: str | None) -> nw.Expr:
        return nw.lit(value, nw.String)

    def is_finite(self, value: nw.Expr) -> nw.Expr:
        return value.is_finite().fill_null(False)

    def if_finite(self, needed: Sequence[nw.Expr], value: nw.Expr) -> nw.Expr:
        return nw.when(*map(self.is_finite, needed)).then(value)

    def divide(self, left: nw.Expr, right: nw.Expr, is_safe: bool = False) -> nw.Expr:
        return left / nw.when(right != 0).then(right)

    def exp(self, value: nw.Expr) -> nw.Expr:
        return value.exp()

    def log(self, value: nw.Expr) -> nw.Expr:
        return value.log()

    def least(self, values: Sequence[nw.Expr]) -> nw.Expr:
        return nw.min_horizontal(*values) if len(values) > 1 else values[0]

    def greatest(self, values: Sequence[nw.Expr]) -> nw.Expr:
        return nw.max_horizontal(*values) if len(values) > 1 else values[0]

    def steps(self, value: nw.Expr, cuts: Sequence[float], levels: Sequence[float]) -> nw.Expr:
        return self.searched(value, cuts, list(map(self.number, levels)))

    def searched(self, value: nw.Expr, cuts: Sequence[float], results: Sequence[nw.Expr]) -> nw.Expr:
        """Do as `steps` for any results, by a binary search: engines limit how deep an expression may be."""
        if not cuts:
            return results[0]
        half = len(cuts) // 2
        above = self.searched(value, cuts[half + 1 :], results[half + 1 :])
        return self.cases(
            [(value >= self.number(cuts[half]), above)], self.searched(value, cuts[:half], results)
        )

    def cases(self, branches: Sequence[tuple[nw.Expr, Any]], otherwise: nw.Expr) -> nw.Expr:
        if len(branches) > _FEW:
            # A flat list keeps it shallow. A value is null here only if those after it are.
            return nw.coalesce(*(nw.when(condition).then(value) for condition, value in branches), otherwise)
        for condition, value in reversed(branches):
            otherwise = nw.when(condition).then(value).otherwise(otherwise)
        return otherwise

    def first_least(self, values: Sequence[nw.Expr], results: Sequence[nw.Expr]) -> nw.Expr:
        least = self.least(values)
        return self.cases([(v == least, r) for v, r in zip(values[:-1], results, strict=False)], results[-1])


class _Plain(Lazy):
    """Shares nothing, for an expression that must stand on the engine's own frame."""

    def shared(self, step: str, labels: Sequence[str], make: Callable[[], list[nw.Expr]]) -> list[nw.Expr]:
        return make()
