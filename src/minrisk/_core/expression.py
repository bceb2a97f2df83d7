"""Arithmetic over columns, for costs and prices that differ from row to row.

    sum     = product (("+" | "-") product)*
    product = factor (("*" | "/") factor)*
    factor  = ("+" | "-") factor | number | name | "(" sum ")" | ("min" | "max") "(" sum ("," sum)+ ")"

A name is bare (letters, digits and `_`) or quoted with `"`, `'` or a backtick, doubled to escape it.
"""

import math
import numbers
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from minrisk._core.algebra import NUMPY, Algebra, Arithmetic
from minrisk._core.arrays import Floats
from minrisk._core.errors import InputError, quoted

MAX_LENGTH = 500
MAX_DEPTH = 20

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""\s*(?: (?P<number>{_NUMBER})
             | (?P<function>[^\W\d]\w*)\s*\(
             | (?P<bare>[^\W\d]\w*)
             | (?P<quoted>"(?:[^"]|"")+"|'(?:[^']|'')+'|`(?:[^`]|``)+`)
             | (?P<sign>\S) )""",
    re.VERBOSE,
)
_NOT_NUMBERS = {"nan", "inf", "infinity"}
_FUNCTIONS = ("min", "max")
_END = rf"[$€£]?(-?{_NUMBER})(?<!\.)\s*(%?)"
_RANGE = re.compile(rf"{_END}\s*([-\u2010-\u2015\u2212~…]|\.{{2,3}}|to)\s*{_END}", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<![\w.])[0-9]{1,3},[0-9]{3}(?![0-9])")

# A number, a column's name, or an operator or a function with its arguments.
type _Node = float | str | tuple[str, tuple[_Node, ...]]


@dataclass(frozen=True)
class Expression:
    """A parsed expression that names at least one column."""

    text: str
    columns: tuple[str, ...]
    tree: _Node

    @cached_property
    def compared(self) -> tuple[_Node, ...]:
        """The arguments of its `min` and `max`, other than plain numbers."""
        return tuple(dict.fromkeys(_compared(self.tree)))

    def fold(self, ops: Arithmetic, column: Callable[[str], Any]) -> Any:
        """Work the expression out in any algebra.

        Some engines' least and greatest pass over a gap, so their arguments are checked: once, for the whole
        expression, since a check at each call would double its length with each level of nesting.
        """
        operators = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": ops.divide}

        def value(node: _Node) -> Any:
            if not isinstance(node, tuple):
                return column(node) if isinstance(node, str) else ops.number(node)
            name, arguments = node[0], list(map(value, node[1]))
            if name in operators:
                return operators[name](*arguments)
            return ops.least(arguments) if name == "min" else ops.greatest(arguments)

        whole = value(self.tree)
        return ops.if_finite(list(map(value, self.compared)), whole) if self.compared else whole


def _compared(node: _Node) -> Iterator[_Node]:
    if isinstance(node, tuple):
        for argument in node[1]:
            yield from _compared(argument)
            if node[0] in _FUNCTIONS and not isinstance(argument, float):
                yield argument


type Amount = float | Expression


def of_column(name: str) -> Expression:
    """Return the expression that is one column."""
    mark = "" if name.isidentifier() else next((each for each in "`\"'" if each not in name), "`")
    return Expression(f"{mark}{name}{mark}", (name,), name)


def parse_amount(given: object, what: str, is_saved: bool = False) -> Amount:
    """Read a cost or a price: a finite number, or arithmetic over columns. `what` names it in errors.

    In a saved policy, `5-10` is a subtraction, as it always was.
    """
    if isinstance(given, Expression):
        return given
    if getattr(given, "shape", None) == () and hasattr(given, "item"):
        given = given.item()
    if isinstance(given, str):
        if not is_saved:
            _refuse_range(given.strip(), what)
        expression = _Parser(given.strip(), what).parse()
        if expression.columns:
            return expression
        value = float(values_of(expression, {}))
    elif isinstance(given, numbers.Real) and not isinstance(given, bool):
        value = float(str(given)) if isinstance(given, int) else float(given)  # a huge int overflows float()
    elif isinstance(given, Decimal):
        value = float(given) if given.is_finite() else math.nan
    elif isinstance(given, Sized) and not isinstance(given, Mapping):
        raise InputError(f"{what} cannot be an array here. Add it to the table, and give the column's name.")
    else:
        raise InputError(f"{what} must be a number or an expression over columns, not {quoted(given)}.")
    if not math.isfinite(value):
        raise InputError(f"{what} must be a finite number, not {quoted(given)}.")
    return value + 0.0


def _refuse_range(text: str, what: str) -> None:
    """A hyphen makes a range only from a smaller number to a larger one, so `1-0.25` is arithmetic."""
    if len(text) > MAX_LENGTH or not (found := _RANGE.fullmatch(text)):
        return
    low, high, is_minus = float(found[1]), float(found[4]), found[3] == "-"
    if is_minus and not 0 <= low < high:
        return
    unit = 100 if found[2] or found[5] else 1
    gain = f" If you did mean a subtraction, write {(low - high) / unit:g}." * is_minus
    raise InputError(
        f"{what} is {quoted(text)}, but a range is not arithmetic. Give the one amount that you expect on "
        f"average, such as {(low + high) / 2 / unit:g}, or try each end in turn.{gain}"
    )


def values_of(amount: Amount, columns: Mapping[str, Floats]) -> Any:
    """Return the amount for each row, or the one number. Division by zero gives NaN."""
    if not isinstance(amount, Expression):
        return amount
    with np.errstate(all="ignore"):
        return amount.fold(NUMPY, columns.__getitem__)


def expressed(amount: Amount, ops: Algebra) -> Any:
    """Return the amount over a table that is not in memory."""
    return amount.fold(ops, ops.column) if isinstance(amount, Expression) else ops.number(amount)


def combined(terms: Iterable[tuple[float, Amount]]) -> Amount:
    """Return the sum of the amounts, each times its factor."""
    terms = [(factor, amount) for factor, amount in terms if factor]
    constant = math.fsum(factor * amount for factor, amount in terms if isinstance(amount, float))
    parts = [
        amount.text if factor == 1 else f"{factor:.15g}*({amount.text})"
        for factor, amount in terms
        if isinstance(amount, Expression)
    ]
    parts += [f"{constant:.15g}"] if constant or not parts else []
    return parse_amount(" + ".join(parts), "a cost")


def renamed(amount: Amount, prefix: str) -> Amount:
    """Return the amount over columns whose names have a prefix."""

    def token(found: re.Match[str]) -> str:
        kind = found.lastgroup
        return quote_column(prefix + _name(kind, found[kind])) if kind in ("bare", "quoted") else found[0]

    return (
        parse_amount(_TOKEN.sub(token, amount.text), "a price") if isinstance(amount, Expression) else amount
    )


def columns_of(amounts: Iterable[Amount]) -> tuple[str, ...]:
    """Return the columns that the amounts need, each once."""
    return tuple(dict.fromkeys(c for a in amounts if isinstance(a, Expression) for c in a.columns))


def written(amount: Amount) -> float | str:
    """Return the amount as JSON holds it."""
    return amount.text if isinstance(amount, Expression) else amount


def quote_column(name: str) -> str:
    """Spell any column's name for use in an expression."""
    return '"' + name.replace('"', '""') + '"'


def _name(kind: str, text: str) -> str:
    return text if kind == "bare" else text[1:-1].replace(text[0] * 2, text[0])


class _Parser:
    def __init__(self, text: str, what: str) -> None:
        self.text, self.what, self.at = text, what, 0
        self.columns: dict[str, None] = {}
        if len(text) > MAX_LENGTH:
            self.refuse(f"it is longer than {MAX_LENGTH} characters")
        self.tokens = [(str(m.lastgroup), m.group(str(m.lastgroup))) for m in _TOKEN.finditer(text)]
        self.tokens.append(("end", ""))

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(
            f"cannot read {self.what}, {quoted(self.text)}: {reason}. "
            "Write a number, or arithmetic (+ - * /, parentheses, min and max) over numbers and column names."
        )

    def take(self, *signs: str) -> str | None:
        kind, text = self.tokens[self.at]
        if kind != "sign" or text not in signs:
            return None
        self.at += 1
        return text

    def parse(self) -> Expression:
        tree = self.sum(0)
        if self.tokens[self.at][0] != "end":
            self.refuse(f"{quoted(self.tokens[self.at][1])} is out of place")
        return Expression(self.text, tuple(self.columns), tree)

    def sum(self, depth: int) -> _Node:
        node = self.product(depth)
        while sign := self.take("+", "-"):
            node = (sign, (node, self.product(depth)))
        return node

    def product(self, depth: int) -> _Node:
        node = self.factor(depth)
        while sign := self.take("*", "/"):
            node = (sign, (node, self.factor(depth)))
        return node

    def factor(self, depth: int) -> _Node:
        if depth > MAX_DEPTH:
            self.refuse(f"it is nested more than {MAX_DEPTH} deep")
        if sign := self.take("+", "-"):
            return (sign, (0.0, self.factor(depth + 1)))
        if self.take("("):
            node = self.sum(depth + 1)
            self.close()
            return node
        kind, text = self.tokens[self.at]
        if kind in ("end", "sign"):
            self.refuse(f"{quoted(text)} is out of place" if text else "a number or a name is missing")
        self.at += 1
        if kind == "function":
            return self.call(text, depth + 1)
        if text.lower() in _NOT_NUMBERS or (kind == "number" and math.isinf(float(text))):
            self.refuse(f"{quoted(text)} is not a finite number")
        if kind == "number":
            return float(text)
        name = _name(kind, text)
        self.columns[name] = None
        return name

    def call(self, name: str, depth: int) -> _Node:
        if name.lower() not in _FUNCTIONS:
            self.refuse(f"there is no function {quoted(name)}")
        arguments = [self.sum(depth)]
        while self.take(","):
            arguments.append(self.sum(depth))
        self.close()
        if len(arguments) == 1:
            self.refuse(f"{name} compares two or more values within a row, as in {name}(amount, 500)")
        if len(arguments) > 2 and (found := _THOUSANDS.search(self.text)):
            self.refuse(f"{found[0]} may be one number or two; take its comma out, or put a space after it")
        return (name.lower(), tuple(arguments))

    def close(self) -> None:
        if not self.take(")"):
            kind, text = self.tokens[self.at]
            self.refuse("a parenthesis is not closed" if kind == "end" else f"{quoted(text)} is out of place")
