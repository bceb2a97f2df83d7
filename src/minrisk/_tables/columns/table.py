"""A table of any origin: its columns found by name and read as numbers or categories."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl

from minrisk._core.arrays import Bools, Floats, Ints
from minrisk._core.errors import InputError, counted, listed, option, quoted, suggestion
from minrisk._core.gaps import gap_advice
from minrisk._core.labels import spelling
from minrisk._core.offered import is_offered
from minrisk._tables.columns import categories
from minrisk._tables.columns.arrays import Column as Column, declared_order
from minrisk._tables.columns.categories import Categories, name_of
from minrisk._tables.columns.decimals import Decimals
from minrisk._tables.columns.derived import Derived, Item, OfClass, Ranked, derived, sources_of
from minrisk._tables.columns.indexes import is_numbering
from minrisk._tables.columns.lists import as_lists, holds_lists
from minrisk._tables.columns.spellings import MISSING, PLAIN_NUMBER, folded
lazy from minrisk._tables.columns.numerals import is_missing

type RowSelection = Ints | Bools | Sequence[int]  # positions, or a mask

HEAD = 1000  # rows from which a column's form is told


class NotNumbers(InputError):
    """A column's type, such as that of dates, cannot hold numbers."""


class TextAmongNumbers(InputError):
    """Some cells of a column of numbers hold other text."""


class Table(ABC):
    """Named columns of equal length. `notes` holds what the user should know of how they were read.

    A `header` is a column's exact name. A `name` is as the user spelled it, and `find` gives its header.
    """

    whole_file: str | None = None  # a file that holds nothing but this table, so that a copy may replace it
    is_typed = True  # whether it has nulls of its own, so that no text need stand for one
    frame: Any = None  # the user's data frame, since a stream of batches can be read only once
    index: Any = None  # that of pandas, if the rows have one
    unlisted: tuple[str, ...] = ()  # the index's levels: found by name and written out, but not in `columns`

    def __init__(self, name: str, columns: Sequence[str], decimals: Decimals) -> None:
        self.name = name
        self.columns = tuple(columns)
        self.decimals = decimals
        self.notes: list[str] = []
        self._lists: dict[str, pl.Series] = {}

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _column(self, header: str) -> Column:
        """Return a column as it is stored."""

    @abstractmethod
    def take(self, rows: RowSelection) -> Any:
        """Return the rows at these positions, in the kind of container that the user gave."""

    @abstractmethod
    def to_polars(self) -> pl.DataFrame:
        """Return the columns as they were: those of a text file are text."""

    def _as_written(self, header: str) -> Column:
        """Return a column that is only passing through, with any type that says how to write it."""
        return self._column(header)

    def joined_columns(self) -> dict[str, pl.Series]:
        """Return those that came from a second table."""
        return {}

    def _head(self, header: str, rows: int) -> Column:
        return self._column(header)[:rows]

    def _given(self, header: str) -> Any:
        """Return a column, or its first rows, in the type that the user gave."""
        return self._head(header, 1)

    def where(self, row: int) -> str:
        """Say where a row is, in the terms of its source."""
        is_labelled = self.index is not None and not is_numbering(self.index)
        return f"row {row}" + (f" (index {self.index[row]})" if is_labelled else "")

    def has(self, name: str) -> bool:
        """Tell whether some column goes by this name."""
        if self._headers_for(name):
            return True
        return bool(derived(name)) and all(map(self._headers_for, sources_of([name])))

    def find(self, name: str) -> str:
        """Return the header that is this name, or else the one that differs only in spaces and case."""
        found = self._headers_for(name)
        if not found and derived(name):
            for source in sources_of([name]):
                self.find(source)
            return name
        if len(found) > 1:
            raise InputError(f"{quoted(name)} may mean {listed(found)} in {self.name}. Spell it exactly.")
        if not found:
            raise InputError(
                f"{self.name} has no column {quoted(name)}. Its columns are {listed(self.columns, 30)}."
                + self._advice(str(name))
            )
        return found[0]

    def match(self, pattern: str) -> dict[str, str]:
        """Return the columns that fit a pattern such as `p_*`, keyed by the text that `*` matched."""
        if pattern.count("*") != 1:
            raise InputError(f'a pattern of columns needs exactly one *, as in "p_*", not {quoted(pattern)}.')
        before, after = map(re.escape, pattern.strip().split("*"))
        exact = f"(?s){before}(.+){after}"
        found: dict[str, str] = {}
        for header in self.columns:
            hit = re.fullmatch(exact, header.strip(), re.IGNORECASE)
            if hit and (hit[1] not in found or re.fullmatch(exact, header)):  # "p_a" wins over "P_a"
                found[hit[1]] = header
        if not found:
            raise InputError(
                f"no column of {self.name} fits {quoted(pattern)}. "
                f"Its columns are {listed(self.columns, 30)}."
            )
        return found

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        """Return a column as float64, with NaN where it is missing. Do not write to the result.

        Text that is no number is an error, or NaN when `lenient`. Text that may be either of two
        numbers is always an error.
        """
        if (how := derived(name)) and not self._headers_for(name):
            return self._derived(how, lenient)
        header = self.find(name)
        values = self._column(header)
        if holds_lists(values):
            return self._derived(self._only_item(header), lenient)
        return self._numbers_of(header, values, lenient)

    def looks_numeric(self, name: str) -> bool:
        """Tell whether the first rows of a column have some number, or nothing at all."""
        header = self.find(name)
        values = self._head(header, HEAD)
        try:
            is_unread = np.isnan(self._numbers_of(header, values, lenient=True)).all()
            return not (is_unread and self._texts_of(header, values).without_gaps().names)
        except NotNumbers:
            return False

    def items(self, name: str) -> list[str]:
        """Return a name for each number of a column that holds a list in each cell. Any other has none."""
        if derived(name):
            return []
        header = self.find(name)
        if not holds_lists(values := self._head(header, HEAD)):
            return []
        sizes = as_lists(values).list.len().drop_nulls()
        size = sizes.mode().max() if len(sizes) else 0
        assert isinstance(size, int)
        return [str(Item(header, place, size)) for place in range(1, size + 1)]

    def ranked(self, name: str) -> str | None:
        """Return a name for the ranks of a column whose type declares an order, if numbers do not give it."""
        if derived(name):
            return None
        header = self.find(name)
        if not (order := declared_order(self._given(header))):
            return None
        names = [name_of(each) or "" for each in order]
        if all(re.fullmatch(PLAIN_NUMBER, each) for each in names) and sorted(names, key=float) == names:
            return None
        return str(Ranked(header, tuple((each, rank) for rank, each in enumerate(names))))

    def _only_item(self, header: str) -> Item:
        if len(items := self.items(header)) != 1:
            as_proba = f"If they are the classes' probabilities, pass them as {option('proba')}. "
            of_array = "[:, -1] of an array, or " if isinstance(self._head(header, 1), np.ndarray) else ""
            raise NotNumbers(
                f"column {quoted(header)} has {len(items):,} numbers in each row, where one is needed.",
                f"{as_proba if is_offered('proba') else ''}To take the last, pass {of_array}"
                f"the column {quoted(Item(header, len(items), len(items)), 200)}.",
                header,
            )
        return Item(header, 1, 1)

    def _derived(self, how: Derived, lenient: bool) -> Floats:
        header = self.find(how.column)
        if isinstance(how, Item):
            return self._item(header, how, lenient)
        if isinstance(how, OfClass):
            return self._of_class(header, how, lenient)
        return self._rank_of(header, dict(how.ranks), lenient)

    def _of_class(self, header: str, how: OfClass, lenient: bool) -> Floats:
        predicted, values = self.categories(how.predicted), self.numbers(header, lenient=lenient)
        is_class = np.array([*(spelling(name) == spelling(how.outcome) for name in predicted.names), False])
        return np.where(predicted.codes < 0, np.nan, np.where(is_class[predicted.codes], values, 1 - values))

    def _rank_of(self, header: str, ranks: dict[str, int], lenient: bool) -> Floats:
        found = self.texts(header).without_gaps(ranks)
        values = np.array([*(ranks.get(name, np.nan) for name in found.names), np.nan])[found.codes]
        if not lenient and len(odd := np.flatnonzero(np.isnan(values) & (found.codes >= 0))):
            row = int(odd[0])
            raise TextAmongNumbers(
                f"column {quoted(header)} has {quoted(found.names[found.codes[row]])} on {self.where(row)}, "
                f"which is not among its ranked categories, {listed(ranks)}.",
                "Mend those cells.",
                header,
                row,
            )
        return values

    def _item(self, header: str, how: Item, lenient: bool) -> Floats:
        if header not in self._lists:
            values = self._column(header)
            if how.size == 1 and not holds_lists(values):
                return self._numbers_of(header, values, lenient)
            if not holds_lists(values) and self._texts_of(header, values).without_gaps().names:
                raise self._wrong_type(header, "one value", f"a list of {how.size} numbers in each row")
            self._lists[header] = as_lists(values)
        lists = self._lists[header]
        is_odd = (lists.list.len().fill_null(0).is_in([0, how.size]).not_()).to_numpy()
        if is_odd.any() and not lenient:
            row = int(is_odd.argmax())
            raise TextAmongNumbers(
                f"column {quoted(header)} must have {counted(how.size, 'number')} in each row, but has "
                f"{len(lists[row]):,} on {self.where(row)}.",
                "Give one for each class.",
                header,
                row,
            )
        item = lists.list.get(how.place - 1, null_on_oob=True)
        if item.dtype.to_python() is str:  # inside a list the decimal mark is a point, whatever the file's is
            item = item.cast(float, strict=False)
        return np.where(is_odd, np.nan, self._numbers_of(header, item, lenient))

    def _numbers_of(self, header: str, values: Column, lenient: bool) -> Floats:
        if isinstance(values, np.ndarray):
            self._check_flat(header, values)
            if values.dtype.kind in "biuf":
                return np.ma.filled(values.astype(np.float64, copy=False), np.nan)
            if values.dtype.kind not in "OUST":
                raise self._wrong_type(header, values.dtype, "numbers")
            return self._numbers_of_objects(header, values.tolist(), lenient)

        if values.dtype.is_decimal():  # by way of text, which rounds correctly
            return values.cast(pl.String).cast(pl.Float64).to_numpy()
        if values.dtype in (pl.String, pl.Categorical, pl.Enum):
            return self._numbers_of_text(header, values.cast(pl.String), lenient)
        if values.dtype == pl.Object:
            return self._numbers_of_objects(header, values.to_list(), lenient)
        if not (values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)):
            raise self._wrong_type(header, values.dtype, "numbers")
        return values.cast(pl.Float64).to_numpy()

    def categories(self, name: str, *, is_text: bool = False) -> Categories:
        """Return a column as codes and names.

        Text such as NA is a gap in a file that has no types. Elsewhere it is one only among numbers or
        yes and no, and not even there if the column `is_text`.
        """
        found = self.texts(name)
        return found if self.is_typed and (is_text or not found.are_answers) else found.without_gaps()

    def labels(self, name: str, known: Collection[str | None], may_drop: bool) -> Categories:
        """Return a column of classes. NA is one if it is `known`, and else a gap if gaps are expected."""
        if may_drop or any(each and each.lower() in MISSING for each in known):
            return self.texts(name).without_gaps(known)
        return self.categories(name)

    def declares_categories(self, name: str) -> bool:
        """Tell a column whose type says that it holds categories, whatever its values look like."""
        values = self._given(self.find(name))
        kind = str(values.dtype if hasattr(values, "dtype") else getattr(values, "type", ""))
        return kind.lower().startswith(("categor", "enum", "dictionary"))

    def texts(self, name: str) -> Categories:
        """Return a column as codes and names, in which only a null or a blank is a gap."""
        if (how := derived(name)) and not self._headers_for(name):
            return categories.of_array(self._derived(how, lenient=True))
        header = self.find(name)
        return self._texts_of(header, self._column(header))

    def _texts_of(self, header: str, values: Column) -> Categories:
        if isinstance(values, np.ndarray):
            self._check_flat(header, values)
            return categories.of_array(values)
        if values.dtype.is_nested() and holds_lists(values) and (as_lists(values).list.len() == 1).all():
            values = as_lists(values).list.first()
        if values.dtype.is_nested():
            raise self._wrong_type(header, values.dtype, "one value in each row")
        if (
            values.dtype.is_object()
            or values.dtype.is_decimal()
            or values.dtype.to_python() in (bytes, object, timedelta)
        ):
            return categories.of_array(np.fromiter(values, object, len(values)))
        return categories.of_series(values)

    def _headers_for(self, name: str) -> list[str]:
        if name in self.columns:
            return [name]
        wanted = folded(str(name))
        found = [header for header in self.columns if folded(header) == wanted]
        return found or [header for header in self.unlisted if folded(header) == wanted]

    def _check_flat(self, header: str, values: NDArray[Any]) -> None:
        if values.ndim > 1:
            raise NotNumbers(
                f"column {quoted(header)} must have one value per row, not the shape {values.shape}.",
                "If it has a column for each class, pass argmax(axis=1) of it." * (values.ndim == 2),
                header,
            )

    def _advice(self, name: str) -> str:
        """Say how to mend a name that is no column's."""
        return suggestion(name, self.columns)

    def _wrong_type(self, header: str, dtype: object, wanted: str) -> InputError:
        return NotNumbers(
            f"column {quoted(header)} must hold {wanted}, not {dtype}. Convert it, or name another column.",
            column=header,
        )

    def _numbers_of_objects(self, header: str, items: list[Any], lenient: bool) -> Floats:
        numeric = {kind for kind in set(map(type, items)) if issubclass(kind, Real | Decimal | np.bool_)}
        try:
            values = np.array([item if type(item) in numeric else None for item in items], np.float64)
        except OverflowError:
            raise InputError(
                f"column {quoted(header)} has a number too large for a float. Scale it."
            ) from None
        text = [None if type(item) in numeric or item is None else as_text(item) for item in items]
        if not any(text):
            return values

        parsed = self._numbers_of_text(header, pl.Series(text, dtype=pl.String), lenient)
        return np.where(np.isnan(values), parsed, values)

    def _numbers_of_text(self, header: str, text: pl.Series, lenient: bool) -> Floats:
        values = self.decimals.read(header, text, self.where)
        if not lenient and values.null_count() > text.null_count():
            unread = pl.DataFrame({"text": text}).with_row_index().filter(values.is_null())
            bad = unread.filter(~is_missing(pl.col("text")))
            if bad.height:
                row, example = bad.row(0)
                what = "that is not a number," if bad.height == 1 else "that are not numbers, first"
                raise TextAmongNumbers(
                    f"column {quoted(header)} has {counted(bad.height, 'value')} {what} "
                    f"on {self.where(row)}: {quoted(example)}.",
                    gap_advice(),
                    header,
                    row,
                )
        return values.to_numpy()


def as_text(item: object) -> str:
    """Return a cell of a column of mixed objects as text."""
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)
