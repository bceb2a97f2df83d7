"""Costs: the price of each action under each outcome, looked up by name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.errors import InputError, listed, quoted, suggestion
from minrisk._core.expression import Amount, columns_of, parse_amount, values_of, written

NEGATIVE, REJECT, POSITIVE = "negative", "reject", "positive"
ASK, ERROR = "ask:", "error"
SHORTHAND = {
    "tn": (NEGATIVE, NEGATIVE),
    "fp": (NEGATIVE, POSITIVE),
    "fn": (POSITIVE, NEGATIVE),
    "tp": (POSITIVE, POSITIVE),
}
NAME_THEM = "Give a cost table, which names each outcome and each action."
_EXAMPLE = "Write costs as fp=1,fn=10 (tp, tn and reject are optional) or error=1, or name a cost table."
_PIECE = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`|\w\s*\(|.""", re.DOTALL)
_PAIR_OF_WORDS = re.compile(r"""(?:"[^"]*"|[^,])+""")
_WORDS = re.compile(r"""\s*(?:"([^"]*)"|(.*?))\s*=\s*(?:"([^"]*)"|([^=]*?))\s*""", re.DOTALL)


@dataclass(frozen=True)
class Costs:
    """A table of amounts, with a row for each outcome and a column for each action.

    `errors_alike` marks `error=1`, which stands for `fp=1,fn=1` until `for_classes` is told of others.
    `is_matrix` marks a plain matrix. With over two classes it `is_unnamed` until `for_classes` names them.

    `actions` are the user's words, which every rule, file and message uses. `roles` are what each was called
    before it was `renamed`. Only a role has a meaning: an action may be called "reject" and be `positive`.
    """

    outcomes: tuple[str, ...]
    actions: tuple[str, ...]
    cells: tuple[tuple[Amount, ...], ...]
    errors_alike: bool = field(default=False, compare=False)
    roles: tuple[str, ...] = field(default=(), kw_only=True)
    is_unnamed: bool = field(default=False, compare=False, kw_only=True)
    is_matrix: bool = field(default=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "roles", self.roles or self.actions)

    @classmethod
    def from_shorthand(cls, given: Mapping[str, object]) -> Costs:
        """Read `fp` and `fn` with any `tp` and `tn`, or else `error`; and `reject` if it is there."""
        known = [*SHORTHAND, ERROR, REJECT]
        for key in given:
            if key not in known:
                raise InputError(
                    f"there is no cost named {quoted(key)}.{suggestion(str(key), known)} {_EXAMPLE}"
                )
        cost = {"tn": 0.0, "tp": 0.0} | {k: parse_amount(v, f"the cost {k}") for k, v in given.items()}
        if ERROR in given:
            if others := [key for key in given if key in SHORTHAND]:
                raise InputError(f"the cost error goes only with reject, not with {listed(others)}.")
            cost |= {"fp": cost[ERROR], "fn": cost[ERROR]}
        if absent := [key for key in ("fp", "fn") if key not in cost]:
            raise InputError(f"the costs lack {listed(absent)}. {_EXAMPLE}")
        middle = (cost[REJECT],) if REJECT in cost else ()
        return cls(
            (NEGATIVE, POSITIVE),
            (NEGATIVE, REJECT, POSITIVE) if middle else (NEGATIVE, POSITIVE),
            ((cost["tn"], *middle, cost["fp"]), (cost["fn"], *middle, cost["tp"])),
            ERROR in given,
        )

    @classmethod
    def zero_one(cls, classes: Sequence[str], error: object = 1.0, reject: object = None) -> Costs:
        """Return the costs of naming a class, where every mistake costs the same."""
        wrong = parse_amount(error, "the cost error")
        extra = () if reject is None else (parse_amount(reject, "the cost reject"),)
        cells = tuple(
            (*(0.0 if name == outcome else wrong for name in classes), *extra) for outcome in classes
        )
        return cls._of_classes(classes, cells)

    @classmethod
    def _of_classes(cls, classes: Sequence[str], cells: tuple[tuple[Amount, ...], ...]) -> Costs:
        """Each action names a class, and one more at the end is `reject`."""
        extra = [REJECT] * any(len(row) > len(classes) for row in cells)
        if extra and REJECT in classes:
            raise InputError(f'a class is named "{REJECT}", as the action is. Pass a cost table instead.')
        for name in classes:
            check_action(name)
        return cls(tuple(classes), (*classes, *extra), cells)

    @classmethod
    def from_matrix(cls, given: Sequence[Sequence[object]]) -> Costs:
        """Read a row for each outcome, with a column for each in the same order, and perhaps one to reject.

        Two outcomes are (negative, positive).
        """
        size, width = len(given), len(given[0])
        if size < 2 or width - size not in (0, 1):
            turn = "If its rows are the actions, transpose it. " * (size == width + 1 > 2)
            by_row = "Costs that differ by row go by name, as in fn=amount. " * (size > width + 1)
            raise InputError(
                f"the cost matrix is {size:,} by {width:,}, but it needs a row for each outcome, a column "
                f"for each, and at most one more, for {REJECT}. {turn}{by_row}For other actions, give a cost "
                "table, which names them."
            )
        rows = [
            [parse_amount(x, f"the cost in row {i}, column {j} of the matrix") for j, x in enumerate(row, 1)]
            for i, row in enumerate(given, 1)
        ]
        if width > size:
            spare = _spare_column(rows)
            for row in rows:
                row.insert(1 if size == 2 else size, row.pop(spare))
        cells = tuple(map(tuple, rows))
        if size == 2:
            return cls(
                (NEGATIVE, POSITIVE), (NEGATIVE, *[REJECT] * (width - 2), POSITIVE), cells, is_matrix=True
            )
        return replace(cls._of_classes([f"row {at + 1}" for at in range(size)], cells), is_unnamed=True)

    @classmethod
    def from_table(cls, given: Mapping[Any, Mapping[Any, object]], is_saved: bool = False) -> Costs:
        """Read outcome -> action -> amount. Names are text, and a missing cell is an error."""
        table = {str(o).strip(): {str(a).strip(): v for a, v in row.items()} for o, row in given.items()}
        actions = tuple(dict.fromkeys(action for row in table.values() for action in row))
        if len(table) < len(given) or any(
            len(a) < len(b) for a, b in zip(table.values(), given.values(), strict=True)
        ):
            raise InputError("the cost table names an outcome or an action twice. Keep one of each.")
        if not actions:
            raise InputError("the cost table is empty. Give it a row per outcome and a column per action.")
        for action in actions:
            check_action(action)

        def cell(outcome: str, action: str) -> Amount:
            if table[outcome].get(action) is None:
                raise InputError(
                    f"{cell_name(outcome, action)} is missing. Fill it in; write 0 if it is free."
                )
            return parse_amount(table[outcome][action], cell_name(outcome, action), is_saved)

        return cls(tuple(table), actions, tuple(tuple(cell(o, a) for a in actions) for o in table))

    def for_classes(self, classes: Sequence[str]) -> Costs:
        """Return `error=1` or a plain matrix as the costs of naming one of these classes; others as they are.

        The classes must be in the user's own order, as that of the probabilities. If not, see `for_labels`.
        """
        if self.errors_alike and classes:
            return Costs.zero_one(classes, self.cells[1][0], *self.cells[1][1:-1])
        if not (self.is_unnamed and classes):
            return self
        if len(classes) != len(self.outcomes):
            raise InputError(
                f"the cost matrix has {len(self.outcomes):,} rows, but the classes are {listed(classes)}. "
                "Give it a row and a column for each class."
            )
        return replace(Costs._of_classes(classes, self.cells), is_matrix=True)

    def for_labels(self, seen: Sequence[str]) -> Costs:
        """Do as `for_classes`, for labels that come in no order. Only whole numbers have one of their own."""
        if not self.is_unnamed:
            return self.for_classes(seen)
        if not all(re.fullmatch("-?[0-9]{1,18}", name) for name in seen):
            raise InputError(
                f"nothing says which row of the cost matrix is for which of {listed(sorted(seen))}. "
                f"{NAME_THEM}"
            )
        places = [str(at) for at in range(len(self.outcomes))]
        are_places = {places[0], places[-1]} <= {*seen} <= {*places}  # though some between may be unseen
        return self.for_classes(places if are_places else sorted(seen, key=int))

    def renamed(self, names: Mapping[str, str]) -> Costs:
        """Return the same costs, with other words for some of the roles."""
        return replace(self, actions=tuple(map(names.get, self.roles, self.actions, strict=True)))

    @cached_property
    def _words(self) -> dict[str, str]:
        return dict(zip(self.roles, self.actions, strict=True))

    @cached_property
    def names(self) -> dict[str, str]:
        """Role -> word, for the actions that were renamed."""
        return {role: word for role, word in self._words.items() if word != role}

    def word(self, role: str) -> str | None:
        """Return the action that has a role, if there is one."""
        return self._words.get(role)

    def with_roles(self, *roles: str) -> list[str]:
        """Return the actions that have any of these roles, in that order."""
        return [self._words[role] for role in roles if role in self._words]

    @property
    def own_actions(self) -> list[str]:
        """Each outcome's action, if every outcome has one that was named after it."""
        found = self.with_roles(*self.outcomes)
        return found if len(found) == len(self.outcomes) else []

    def to_dict(self) -> dict[str, dict[str, float | str]]:
        return {
            outcome: dict(zip(self.actions, map(written, row), strict=True))
            for outcome, row in zip(self.outcomes, self.cells, strict=True)
        }

    @cached_property
    def amounts(self) -> tuple[Amount, ...]:
        """What the cells hold, each once."""
        return tuple(dict.fromkeys(chain.from_iterable(self.cells)))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that the cells need. With none, the costs are the same on every row."""
        return columns_of(self.amounts)

    @cached_property
    def matrix(self) -> Floats:
        """The (outcomes, actions) array of costs that need no columns."""
        return np.array(self.cells, dtype=np.float64)

    @property
    def is_shorthand(self) -> bool:
        """Whether the roles are `negative` and `positive`, with or without `reject`."""
        return set(self.roles) - {REJECT} == {NEGATIVE, POSITIVE}

    def named_cells(self) -> Iterator[tuple[str, Amount]]:
        """Yield each cell with the name that an error gives it."""
        short = {pair: f"the cost {ERROR if self.errors_alike else key}" for key, pair in SHORTHAND.items()}
        for outcome, row in zip(self.outcomes, self.cells, strict=True):
            for role, action, cell in zip(self.roles, self.actions, row, strict=True):
                yield short.get((outcome, role), cell_name(outcome, action)), cell

    def arranged(self, outcomes: Sequence[str] | None = None, actions: Sequence[str] | None = None) -> Costs:
        """Return the given outcomes and actions only, in that order."""
        outcomes, actions = tuple(outcomes or self.outcomes), tuple(actions or self.actions)
        at = [self.actions.index(action) for action in actions]
        rows = (self.cells[self.outcomes.index(outcome)] for outcome in outcomes)
        cells = tuple(tuple(map(row.__getitem__, at)) for row in rows)
        return Costs(
            outcomes, actions, cells, roles=tuple(self.roles[a] for a in at), is_matrix=self.is_matrix
        )

    def under(self, outcome: int, columns: Mapping[str, Floats], length: int) -> Floats:
        """Return (actions, rows): what each action would cost on each row, were this its outcome."""
        return np.array([np.broadcast_to(values_of(c, columns), length) for c in self.cells[outcome]])

    def realised(self, outcome: Ints, columns: Mapping[str, Floats]) -> Floats:
        """Return (actions, rows): what each action would have cost on each row, given its true outcome."""
        if not self.columns:
            return self.matrix.T.take(outcome, axis=1)
        return np.array([_picked(cells, outcome, columns) for cells in zip(*self.cells, strict=True)])

    def paid(self, outcome: Ints | int, action: Ints, columns: Mapping[str, Floats]) -> Floats:
        """Return what each row's action costs, given its own outcome or one for all."""
        if isinstance(outcome, int):
            return _picked(self.cells[outcome], action, columns)
        cell = outcome * np.intp(len(self.actions))
        cell += action
        return _picked([*chain(*self.cells)], cell, columns) if self.columns else self.matrix.take(cell)

    def expected(self, probabilities: Floats, columns: Mapping[str, Floats]) -> Floats:
        """Return (actions, rows): each action's expected cost, from (outcomes, rows) probabilities."""
        if not self.columns:
            return self.matrix.T @ probabilities
        values = {amount: values_of(amount, columns) for amount in self.amounts}
        found = np.zeros((len(self.actions), probabilities.shape[1]))
        for probability, row in zip(probabilities, self.cells, strict=True):
            for total, amount in zip(found, row, strict=True):
                total += probability * values[amount]
        return found

    def typical(self, columns: Mapping[str, Floats], weight: Floats | None = None) -> Floats:
        """Return the (outcomes, actions) array of each cell's mean over the rows."""

        def mean(cell: Amount) -> float:
            return cell if isinstance(cell, float) else np.average(values_of(cell, columns), weights=weight)

        if not self.columns:
            return self.matrix.copy()
        means = {amount: mean(amount) for amount in self.amounts}
        return np.array([[means[cell] for cell in row] for row in self.cells])

    def along_score(self, typical: Floats | None = None) -> Costs:
        """Order the actions from the one for the lowest scores to the one for the highest.

        The outcomes must be (negative, positive). An action's expected cost is a line in the probability
        of a positive, and the lowest of several lines passes to ever smaller slopes. The shorthand's
        order is fixed, so that odd costs never flip the score's direction.
        """
        if self.is_shorthand:
            return self.arranged(actions=self.with_roles(NEGATIVE, REJECT, POSITIVE))
        negative, positive = self.matrix if typical is None else typical
        order = sorted(zip(negative - positive, negative, self.roles, self.actions, strict=True))
        return self.arranged(actions=[action for *_, action in order])


def _picked(amounts: Sequence[Amount], which: Ints, columns: Mapping[str, Floats]) -> Floats:
    """Return for each row the value of one of the amounts."""
    found = np.array([x if isinstance(x, float) else 0.0 for x in amounts]).take(which)
    for amount in {x for x in amounts if not isinstance(x, float)}:
        at = np.flatnonzero(np.array([x == amount for x in amounts]).take(which))
        found[at] = values_of(amount, {name: columns[name].take(at) for name in amount.columns})
    return found


def _spare_column(rows: Sequence[Sequence[Amount]]) -> int:
    """Find the column of `reject`, which may be last or between the others. It is no outcome's cheapest."""
    if not columns_of(cell for row in rows for cell in row):
        matrix = np.array(rows)
        _, cheapest = np.nonzero(matrix == matrix.min(axis=1, keepdims=True))
        for spare in range(1, len(rows) + 1):
            if cheapest.tolist() == [at for at in range(len(rows) + 1) if at != spare]:
                return spare
    raise InputError(
        f"the cost matrix has one column more than it has rows, and its amounts do not show which is for "
        f"{REJECT}. {NAME_THEM}"
    )


def cell_name(outcome: str, action: str) -> str:
    return f"the cost of {quoted(action)} when the outcome is {quoted(outcome)}"


def check_action(name: str) -> None:
    """Refuse a name that an action column could not tell apart from a gap or a request."""
    if not name or name.startswith(ASK):
        raise InputError(
            f'an action cannot be named {quoted(name)}: a name is not empty, and "{ASK}" is reserved.'
        )


def split_amounts(text: str) -> list[str]:
    """Split text at the commas that are outside quotes, and outside the parentheses of a function."""
    parts, depth = [""], 0
    for piece in _PIECE.findall(text):
        if piece == "," and not depth:
            parts.append("")
            continue
        parts[-1] += piece
        if depth or piece != "(":
            depth = max(0, depth + piece.endswith("(") - (piece == ")"))
    return parts


def parse_pairs(
    text: str, what: str = "costs", example: str = _EXAMPLE, are_words: bool = False
) -> dict[str, str]:
    """Split `a=1,b=2` into names and values. A comma inside quotes or `min(...)` does not split.

    Among words, an apostrophe is no quote, double quotes are taken off, and a name may be like `<=50K`.
    """
    pairs: dict[str, str] = {}
    for part in filter(str.strip, _PAIR_OF_WORDS.findall(text) if are_words else split_amounts(text)):
        name, equals, value = (piece.strip() for piece in part.partition("="))
        if are_words and (found := _WORDS.fullmatch(part)):
            name, value = found[1] or found[2], found[3] or found[4]
        if not (name and equals and value):
            raise InputError(
                f"cannot read {quoted(part.strip())} in the {what}: it must be NAME=VALUE. {example}"
            )
        if name in pairs:
            raise InputError(f"{quoted(name)} is given twice in the {what}. Keep one.")
        pairs[name] = value
    return pairs


ZERO_ONE = Costs.zero_one("01")  # two outcomes, and every mistake costs 1
