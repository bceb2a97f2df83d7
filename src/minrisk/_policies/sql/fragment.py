"""SQL text that knows its precedence, and where it may be broken into lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

OR, AND, COMPARE, SUM, PRODUCT, ATOM = range(6)
BREAK = "\0"  # a line's end. No user's text holds it, so laying out the lines cannot alter that text.
_WIDTH = 88


@dataclass(frozen=True, eq=False)
class Sql:
    """An expression.

    Attributes:
        binding: How tightly its outermost operator binds.
        after: How many steps must come before it, since it reads their values.
        hidden: The characters that it would gain, were each such value written out in its place.
        constant: Its value, if it is a literal 0 or 1.
        negated: Minus it, if it is a literal below 0.
        bare: A literal's shorter text, for where the value beside it makes it a double.
        guards: What must hold for the columns in it to be numbers, where a cast takes other text for 0.
    """

    text: str
    binding: int = ATOM
    after: int = 0
    hidden: int = 0
    constant: float | None = None
    negated: Sql | None = None
    bare: str | None = None
    guards: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        """Its length with no named values."""
        return len(self.text) + self.hidden

    def join(self, sign: str, other: Sql, binding: int) -> Sql:
        """The right side keeps its brackets, since floating-point sums are not associative."""
        left = self.text if self.binding >= binding else f"({self.text})"
        right = other.text if other.binding > binding else f"({indented(other.text)})"
        left, right = (left, other.bare) if other.bare else (self.bare or left, right)
        is_long = binding in (OR, AND, SUM) and len(left) - left.rfind(BREAK) + len(right) > _WIDTH
        return made_of(f"{left}{BREAK if is_long else ' '}{sign} {right}", [self, other], binding)

    def __add__(self, other: Sql) -> Sql:
        if 0 in (self.constant, other.constant):
            return other if self.constant == 0 else self
        return self.join("-", other.negated, SUM) if other.negated else self.join("+", other, SUM)

    def __sub__(self, other: Sql) -> Sql:
        if other.constant == 0:
            return self
        if self.constant == 0:
            is_plain = other.binding == ATOM and not other.negated
            return replace(
                made_of(f"-{other.text}" if is_plain else f"-({other.text})", [other]), binding=SUM
            )
        return self.join("+", other.negated, SUM) if other.negated else self.join("-", other, SUM)

    def __mul__(self, other: Sql) -> Sql:
        if 1 in (self.constant, other.constant):
            return other if self.constant == 1 else self
        return self.join("*", other, PRODUCT)

    def __ge__(self, other: Sql) -> Sql:
        return self.join(">=", other, COMPARE)

    def __le__(self, other: Sql) -> Sql:
        return self.join("<=", other, COMPARE)

    def __and__(self, other: Sql) -> Sql:
        return self.join("AND", other, AND)

    def __or__(self, other: Sql) -> Sql:
        return self.join("OR", other, OR)


NULL = Sql("NULL")


def made_of(text: str, parts: Sequence[Sql], binding: int = ATOM) -> Sql:
    after, hidden = max((part.after for part in parts), default=0), sum(part.hidden for part in parts)
    guards = tuple(dict.fromkeys(guard for part in parts for guard in part.guards))
    return Sql(text, binding, after, hidden, guards=guards)


def filled(template: str, value: Sql, binding: int = ATOM) -> Sql:
    """Put a value in each `{}` of a template."""
    return made_of(template.replace("{}", value.text), [value] * template.count("{}"), binding)


def indented(text: str) -> str:
    return text.replace(BREAK, BREAK + "  ")


def on_one_line(text: str) -> str:
    return re.sub(f"{BREAK} *", " ", re.sub(rf"(?<=\(){BREAK} *|{BREAK} *(?=\))", "", text))


def call(function: str, arguments: Sequence[Sql]) -> Sql:
    texts = [argument.text for argument in arguments]
    if len(texts) == 1 or sum(map(len, texts)) <= _WIDTH:
        return made_of(f"{function}({indented(', '.join(texts))})", arguments)
    return made_of(f"{function}({indented(BREAK + f',{BREAK}'.join(texts))}{BREAK})", arguments)


def case(branches: Sequence[tuple[Sql, Sql]], otherwise: Sql, subject: Sql | None = None) -> Sql:
    lines = [f"WHEN {indented(when.text)} THEN {then.text}" for when, then in branches]
    lines += [f"ELSE {otherwise.text}"] * (otherwise is not NULL)
    head = f"CASE {indented(subject.text)}" if subject else "CASE"
    parts = [*(part for branch in branches for part in branch), otherwise, *filter(None, [subject])]
    is_short = len(head) + sum(map(len, lines)) <= _WIDTH - 20
    text = (
        " ".join([head, *lines, "END"])
        if is_short
        else f"{head}{indented(BREAK + BREAK.join(lines))}{BREAK}END"
    )
    return replace(made_of(text, parts), guards=())  # its conditions have seen to them
