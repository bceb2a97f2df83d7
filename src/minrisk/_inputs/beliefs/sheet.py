"""The rows that `bayes` decides: a table, arrays or both."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk._core.arrays import BLOCK, Floats, Ints, blocks
from minrisk._core.bayes import softmax
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError
from minrisk._inputs.checker import Checker
from minrisk._inputs.layouts import LONE, class_columns, columns_by_class, names_columns
from minrisk._inputs.probabilities import read_probabilities
from minrisk._policies.bayes import slack
from minrisk._tables import Table, open_table
from minrisk._tables.columns.arrays import settled
from minrisk._tables.columns.beside import Beside
lazy from minrisk._inputs.beliefs.question import Question

At = slice | Ints


class BayesInputs:
    """Gathers the columns and arrays that the options give, so that one checker sees them all."""

    def __init__(self, table: Table | None, missing: str, arrays: Mapping[str, Any]) -> None:
        self.table, self._missing = table, missing
        self._arrays = dict(arrays)
        self.costs: Costs | None = None  # once they are matched with the classes
        self._named: list[str] = []
        self._classes: list[str] = []

    def column(self, option: str, given: Any) -> str | None:
        """Return the name under which the checker will find a column or an array."""
        if isinstance(given, str):
            self.needs_table(option)
            self._named.append(given)
            return given
        return None if given is None else self.add(option, given)

    def add(self, name: str, values: Any) -> str:
        assert "checker" not in vars(self), "every array is added before any is checked"
        while self.table is not None and self.table.has(name):
            name += "="  # so that an array never hides a column
        self._arrays[name] = settled(values)
        return name

    def needs_table(self, option: str) -> Table:
        if self.table is None:
            raise InputError(
                f"{option}= names a column, but there is no table. Pass a table first, or arrays."
            )
        return self.table

    def class_columns(self, question: Question) -> dict[str, str]:
        """Return class -> column. A lone column's class is "" if nothing names it."""
        if names_columns(question.proba):
            taken = [each for each in (question.label, question.predicted) if isinstance(each, str)]
            found = class_columns(self.needs_table("proba"), question.proba, question.classes, taken)
        else:
            arrays = columns_by_class(question.proba, question.classes)
            found = {"" if x == LONE else x: self.add(f"proba[{x}]", values) for x, values in arrays.items()}
        self._classes = list(found.values())
        return found

    def length(self) -> int | None:
        return len(self._whole()) if self._arrays or self.table is not None else None

    @cached_property
    def checker(self) -> Checker:
        checker = Checker(self._whole(), self._missing)
        checker.takes_weights = False
        checker.watch([*self._named, *self._arrays])
        checker.watch_classes(self._classes)
        return checker

    def _whole(self) -> Table:
        if self.table is None:
            # Series are aligned on the first one's index, and the actions must follow the belief's rows.
            prefixes = "score", "proba[", "samples["
            beliefs = {name: values for name, values in self._arrays.items() if name.startswith(prefixes)}
            return open_table(beliefs | self._arrays)
        return Beside(self.table, self._arrays) if self._arrays else self.table

    def probabilities(
        self, question: Question, columns: Sequence[str], order: Sequence[int]
    ) -> Callable[[At], Floats]:
        """Check the probabilities, and return a reader of some rows of them, with the classes in an order.

        A clean array is read where it lies, a block at a time. Anything else goes column by column.
        """
        array, logits = question.proba, question.logits
        if not (is_matrix(array) and array.shape[1] > 1 and _is_clean(array, logits)):
            return read_probabilities(self.checker, [columns[at] for at in order], logits).__getitem__
        picked = slice(None) if list(order) == sorted(order) else list(order)

        def read(at: At) -> Floats:
            block = array[at][:, picked].astype(np.float64, copy=False)
            return softmax(block) if logits else block * (1 / np.einsum("ij->i", block))[:, None]

        return read

    def pieces(self, size: int) -> Iterator[At]:
        """Cover the rows in use, so many at a time."""
        if (kept := self.checker.kept) is None:
            return blocks(len(self.checker.table), size)
        positions = np.flatnonzero(kept)
        return (positions[block] for block in blocks(len(positions), size))

    def gathered(self, compute: Callable[[At], Floats], size: int) -> Floats:
        """Return a figure for every row, worked out a piece at a time."""
        found = self.blank()
        with np.errstate(all="ignore"):
            for at in self.pieces(size):
                found[at] = compute(at)
        return found

    def blank(self, *width: int) -> Floats:
        return np.full((len(self.checker.table), *width), np.nan)


def is_matrix(given: object) -> bool:
    """Tell whether this is a plain two-dimensional array of numbers."""
    return type(given) is np.ndarray and given.ndim == 2 and given.dtype.kind in "iuf"


def rows_at_once(width: int) -> int:
    return max(16, BLOCK // width)


def _is_clean(array: NDArray[Any], logits: bool) -> bool:
    """Tell in one pass, with no copy, that the checks on each column would find nothing."""
    low, high = (-np.finfo(np.float64).max, np.finfo(np.float64).max) if logits else (0, 1)
    for at in blocks(len(array), rows_at_once(array.shape[1])):
        block = array[at]
        if not (block.min() >= low and block.max() <= high):
            return False
        if not logits and np.abs(np.einsum("ij->i", block) - 1).max() > slack(array.shape[1]):
            return False
    return True
