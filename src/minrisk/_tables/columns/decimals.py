"""Which decimal mark a column of text uses, and so which numbers it holds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

lazy import polars as pl

from minrisk._core.errors import InputError, option, quoted
lazy from minrisk._tables.columns.numerals import both_readings, is_missing, marks_shown

SAMPLE_ROWS = 1000

# An alias is evaluated lazily, whereas `dataclass` evaluates a field's annotation and would import polars.
type _SampleReader = Callable[[], pl.DataFrame]


@dataclass(eq=False)
class Decimals:
    """What is known of one file's decimal marks. Its pieces share this, so that they agree.

    Most values read one way only. For those like `1,234` and `1.234`, the mark is the one given,
    else the one that the column's other values need, else the one that the other columns need.
    """

    given: str | None = None
    sep: str | None = None
    sample: _SampleReader | None = None
    # By column: the marks that some of its values need, and the one that unclear values were read under.
    _shown: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    _relied_on: dict[str, str] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        """Pickle what the sample shows, in place of the function that reads it."""
        return vars(self) | {"in_file": self.in_file, "sample": None}

    @cached_property
    def in_file(self) -> set[str]:
        """The marks needed by those columns of the sample that hold nothing but numbers."""
        if self.sample is None or not (text := self.sample().select(pl.col(pl.String))).width:
            return set()
        cells = text.rename({name: str(at) for at, name in enumerate(text.columns)}).unpivot()
        cells = cells.filter(~is_missing(pl.col("value")))
        is_number = pl.col(".").is_not_null() | pl.col(",").is_not_null()
        readings = both_readings(cells["value"]).with_columns(cells["variable"])
        return marks_shown(readings.filter(is_number.all().over("variable")))

    @property
    def for_writing(self) -> str:
        """The mark for new numbers beside this file's own."""
        return self.given or ("," if self.in_file == {","} else ".")

    def read(self, column: str, text: pl.Series, where: Callable[[int], str]) -> pl.Series:
        """Return a column's numbers, with null for a value that is missing or no number."""
        cast = text.to_frame().lazy().cast(pl.Float64, strict=False)
        values = cast.collect(engine="streaming").to_series()  # which, unlike a series, uses every core
        is_plain = values.null_count() == text.null_count()
        if self.given == "." and is_plain:
            return values
        shown = self._shown[column]
        if self.given is None and not shown:
            shown |= marks_shown(both_readings(text.head(SAMPLE_ROWS)))
        if self.given is None and is_plain and self._is_plain_enough(column, text):
            if shown == {"."}:
                self._relied_on[column] = "."
            return values

        readings = both_readings(text)
        return readings[self.given] if self.given else self._chosen(column, text, readings, where)

    def _chosen(
        self, column: str, text: pl.Series, readings: pl.DataFrame, where: Callable[[int], str]
    ) -> pl.Series:
        """Choose between a column's readings under each mark, or refuse one that is in doubt."""
        shown = self._shown[column]
        shown |= marks_shown(readings)
        unclear = (readings["."] != readings[","]).arg_true()
        if len(unclear):
            example = text[unclear[0]]
            mark = self._mark(shown, example)
            if mark is None or self._relied_on.setdefault(column, mark) != mark:
                point, comma = readings.row(unclear[0])
                raise InputError(
                    f"column {quoted(column)} has {quoted(example)} on {where(unclear[0])}, which may mean "
                    f"{point:.15g} or {comma:.15g}.\n"
                    f"Pass {option('decimal', '.')} for the first or {option('decimal', ',')} for the second."
                )
        mark = self._relied_on.get(column, ".")
        other = "," if mark == "." else "."
        if column in self._relied_on and other in shown:
            row = (readings[other].is_not_null() & readings[mark].is_null()).arg_max() or 0
            raise InputError(
                f"column {quoted(column)} has {quoted(text[row])} on {where(row)}, but earlier rows were "
                f"read with {quoted(mark)} as the decimal mark.\n"
                f"Pass {option('decimal', '.')} or {option('decimal', ',')} to say which it is."
            )
        return readings[mark].fill_null(readings[other])

    def _is_plain_enough(self, column: str, text: pl.Series) -> bool:
        """Tell whether text that parses as plain floats can be taken so without a closer look."""
        if self._shown[column] == {"."} and self._relied_on.get(column, ".") == ".":
            return True
        return not text.str.contains(".", literal=True).any()

    def _mark(self, shown: set[str], example: str) -> str | None:
        """Return the mark under which to read an unclear value, or None if nothing settles it."""
        marks = shown or self.in_file
        if not marks:
            return "." if "." in example and self.sep != ";" else None
        if self.sep is None and shown == {","} and "." in example:
            return None  # in a workbook or JSON, 1.234 may be a true number that stands among text
        if not shown and marks == {","} and self.sep == "," and "." in example:
            return None  # a quoted "1,2" in a comma-separated file is too weak a reason to read 1.234 as 1234
        return next(iter(marks)) if len(marks) == 1 else None
