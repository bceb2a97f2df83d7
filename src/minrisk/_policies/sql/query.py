"""Laying out a rule's SQL: as one expression, or as a SELECT that a reviewer can follow."""

import json
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from minrisk._core.errors import InputError, check_choice, listed, option, quoted
from minrisk._policies.rule import FIGURES, Rule, added_name
from minrisk._policies.sql.algebra import InSql
from minrisk._policies.sql.dialects import DIALECTS, Dialect, comment
from minrisk._policies.sql.fragment import BREAK, Sql, indented, on_one_line
from minrisk._policies.sql.steps import PREFIX, QueryStep, Steps
from minrisk._policies.trained import effects_of
from minrisk._tables.columns.derived import sources_of
from minrisk._tables.columns.spellings import folded

_SHORT = 20_000  # characters, below which the repeats of a value cost too little to matter
# Characters, below which MySQL's repeats are kept, since MariaDB cannot name a value in an expression.
_PORTABLE = 1_000_000
_SQLITE_COLUMNS = 2000  # the most in a table or a result
_ROW, _HELD = f"{PREFIX}row", f"{PREFIX}steps"
_QUALIFIERS = {"duckdb": f"{_HELD}.", "spark": PREFIX + "{}."}
_PURPOSES = {
    "inputs": "The columns that the rule reads, as numbers or as trimmed text.",
    "dates": "Dates, as days from 1970.",
    "segments": "Each row's segment by number. The last is for any other, and a gap has none.",
    "scores": "Log-odds: an intercept, plus what each column adds.",
    "calibrated": "Each outcome's calibrated logit.",
    "highest": "The highest logit, which is taken from each so that none overflows.",
    "odds": "Numbers in proportion to the outcomes' probabilities.",
    "total": "Their sum.",
    "probabilities": "The probabilities that the rule uses.",
    "base": "What most actions cost. Each action's cost is then written as a difference from it.",
    "expected_costs": "Each action's expected cost.",
    "compared": "The same with any surcharge, and a tiny margin so that rounding never breaks a tie.",
    "lowest": "The least of those.",
    "checks": "Whether the row has what the rule needs.",
    "chosen": "The cheapest action, by number.",
    "others": "What the other actions would cost.",
    "second": "The next cheapest action, by number.",
}


@dataclass(frozen=True)
class Query:
    rule: Rule
    dialect: Dialect
    absent: Collection[str]
    is_folded: bool

    @classmethod
    def of(cls, rule: Rule, dialect: str, absent: Collection[str], identifiers: str) -> Query:
        check_choice(option("dialect"), dialect, tuple(DIALECTS))
        check_choice(option("identifiers"), identifiers, ("quoted", "folded"))
        if unknown := [name for name in absent if name not in sources_of(rule.columns)]:
            raise InputError(
                f"{option('absent')} names {listed(unknown)}, but the policy reads "
                f"{listed(sources_of(rule.columns))}."
            )
        return cls(rule, DIALECTS[dialect], absent, identifiers == "folded")

    def notes(self, table: str | None = None) -> list[str]:
        """Say what the table must be like."""
        found = [self._folding_note(table)]
        if dates := [each.column for each in effects_of(self.rule) if getattr(each, "dates", None)]:
            found.append(
                f"Dates ({listed(dict.fromkeys(dates))}) must be of a date type, or text such as 2024-01-31, "
                "and the session's time zone must be UTC. Other text gets no action."
            )
        return list(filter(None, found))

    def _folding_note(self, table: str | None = None) -> str | None:
        """Say how to run it where the names were not made as the policy spells them."""
        names = [
            *(name for name in sources_of(self.rule.columns) if name not in self.absent),
            *filter(None, [table]),
        ]
        changed = [name for name in names if self.dialect.folded(name) != name]
        if self.is_folded or not changed:
            return None
        return (
            "Names are in quotes, so their case counts. If the table was made without quotes, "
            f"{self.dialect.title} has {quoted(self.dialect.folded(changed[0]))} for {quoted(changed[0])}: "
            f"write the SQL again with {option('identifiers', 'folded')}."
        )

    def expression(self) -> str:
        """Write each value where it is used, unless the repeats would be long; then name them."""
        name, trial = self.dialect.name, self._algebra(Steps())
        trial.can_share = False  # so it gives the size of the plain form, which may be too long to write
        size = self.rule.express(trial).size
        steps = Steps(_QUALIFIERS.get(name, ""))
        action = self.rule.express(self._algebra(steps))
        longest = {"mysql": _PORTABLE, "snowflake": self.dialect.most}.get(name, self._longest(steps, action))
        if size <= min(longest, self.dialect.most) or not steps.all:
            return self._checked(on_one_line(self.rule.express(self._algebra(None)).text))
        if name == "snowflake":
            raise InputError(
                f"as one expression this policy needs more than {self.dialect.most:,} characters. "
                f"Pass {option('table', 'NAME')} for a whole query, which is far shorter."
            )
        return self._checked(on_one_line(self._with_names(steps.all, action.text)))

    def select(self, table: str, action_column: str, explain: bool, heading: Sequence[str]) -> str:
        """Return the table's columns, then the action and any figures."""
        if not isinstance(table, str) or not all(parts := [part.strip() for part in table.split(".")]):
            raise InputError(
                f"{option('table')} must be a name, such as loans or risk.loans, not {quoted(table)}."
            )
        steps = Steps(table=parts[0], mark=self._mark(table))
        outputs = self._outputs(self._algebra(steps), action_column, explain)
        source, first, kept = ".".join(map(self._identifier, parts)), "*", "*"
        notes = [
            *heading,
            f"A row that cannot be decided gets NULL. If the table has its own column "
            f"{quoted(action_column)}, write the SQL again with {option('action_column')}.",
        ]
        if (
            self.dialect.name == "sqlite"
            and len([*sources_of(self.rule.columns), *steps.names, *outputs]) > _SQLITE_COLUMNS
        ):
            return self._by_rowid(source, action_column, explain, notes)
        if self.dialect.without:
            kept = f"* {self.dialect.without} ({_wrapped(steps.names)})"
        elif self.dialect.name == "postgres":  # which carries the whole row as one value
            first, kept, source = f"*, {_ROW}", f"({_ROW}).*", f"{source} AS {_ROW}"
        elif steps.all:
            notes.append(f"The result keeps the steps' columns, whose names begin with {PREFIX}.")
        if self.dialect.name == "postgres" and any(x.kind == "probabilities" for x in steps.all):
            notes.append(
                "Adding and taking away 1e-60 makes a tinier number 0, so that no product underflows."
            )
        notes += self.notes(table)
        is_fenced = any(value.size > self._longest(steps, value) for value in outputs.values())
        if not steps.all:
            return self._statement(notes, [_select("*", outputs, source)])
        defined = f",{BREAK}".join(self._steps(steps.all, first, source, is_fenced))
        return self._statement(notes, [f"WITH {defined}", _select(kept, outputs, steps.all[-1].name)])

    def _mark(self, table: str) -> str:
        """Where a result keeps the steps' columns, tell them from those of a query that is run on it."""
        if self.dialect.name not in ("sqlite", "mysql"):
            return ""
        checksum = zlib.crc32(json.dumps([table, self.rule.to_dict()]).encode())
        return f"{checksum >> 16:04x}_"

    def _by_rowid(self, source: str, action_column: str, explain: bool, notes: list[str]) -> str:
        """The steps run for one row at a time, since there is no room for them beside the table's columns."""
        steps = Steps()
        outputs = self._outputs(self._algebra(steps), action_column, explain)
        inside = {name: Sql(self._with_names(steps.all, value.text)) for name, value in outputs.items()}
        note = f"SQLite gives at most {_SQLITE_COLUMNS:,} columns, so rowid stands for the table's own."
        return self._statement([*notes, note], [_select("rowid", inside, source)])

    def _outputs(self, ops: InSql, action_column: str, explain: bool) -> dict[str, Sql]:
        taken = {folded(name) for name in sources_of(self.rule.columns)}
        if not action_column or folded(action_column) in taken:
            raise InputError(
                f"the action's column cannot be named {quoted(action_column)}: the name is empty, or the "
                f"policy reads such a column. Choose another with {option('action_column')}."
            )
        found = {action_column: self.rule.express(ops)}
        taken.add(folded(action_column))
        for name, value in self.rule.express_figures(ops).items() if explain else ():
            value = Sql(f"CAST(NULL AS {self.dialect.text})") if value.text == "NULL" else value
            found[added_name(name, action_column, lambda name: folded(name) in taken)] = value
        plain = {"action", *FIGURES}
        return {name if name in plain else self._identifier(name): value for name, value in found.items()}

    def _steps(self, steps: list[QueryStep], first: str, source: str, is_fenced: bool) -> Iterator[str]:
        has_comments = bool(source)  # an expression is one line, which a comment would swallow
        for step in steps:
            body = _select(first, step.values, source)
            body += f"{BREAK}{self.dialect.fence}" if is_fenced and self.dialect.fence else ""
            said = f"-- {_PURPOSES[step.kind]}{BREAK}" if has_comments else ""
            yield f"{step.name} AS ({indented(BREAK + said + body)}{BREAK})"
            first, source = "*", step.name

    def _with_names(self, steps: list[QueryStep], text: str) -> str:
        """Return one expression that names its values, by whatever means the dialect has."""
        name = self.dialect.name
        if name == "bigquery":  # whose WITH cannot see the row
            source = ""
            for step in steps:
                source = f"({_select('*' if source else '', step.values, source)})"
            return f"(SELECT {text} FROM {source})"
        if name == "duckdb":  # functions of a list of one, since it would reorder the rows for a subquery
            first, *later = (", ".join(f"{k} := {x.text}" for k, x in step.values.items()) for step in steps)
            held = f"[STRUCT_PACK({first})]"
            for body in [*(f"STRUCT_INSERT({_HELD}, {fields})" for fields in later), text]:
                held = f"LIST_TRANSFORM({held}, LAMBDA {_HELD}: {body})"
            return f"{held}[1]"
        if name == "spark":
            for step in reversed(steps):
                fields = ", ".join(f"'{key}', {value.text}" for key, value in step.values.items())
                text = f"TRANSFORM(ARRAY(NAMED_STRUCT({fields})), {PREFIX}{step.name} -> {text})[0]"
            return text
        defined = f",{BREAK}".join(self._steps(steps, "", "", is_fenced=True))
        return f"({indented(f'{BREAK}WITH {defined}{BREAK}SELECT {text} FROM {steps[-1].name}')}{BREAK})"

    def _algebra(self, steps: Steps | None) -> InSql:
        return InSql(self.dialect, self.absent, self.is_folded, steps)

    def _identifier(self, name: str) -> str:
        return self.dialect.identifier(self.dialect.folded(name) if self.is_folded else name)

    @staticmethod
    def _longest(steps: Steps, value: Sql) -> float:
        """Return the size beyond which writing each named value in its place is mostly repeats."""
        return max(_SHORT, 1.5 * (steps.length + len(value.text)))

    def _statement(self, notes: list[str], parts: list[str]) -> str:
        lines = [line for note in notes for line in comment(note)]
        return self._checked(BREAK.join([*lines, *parts]).replace(BREAK, "\n"))

    def _checked(self, text: str) -> str:
        if len(text) > self.dialect.most:
            raise InputError(
                f"this policy needs {len(text):,} characters of SQL, and the limit for {self.dialect.title} "
                f"is {self.dialect.most:,}. Fit one with fewer classes or columns, or use apply."
            )
        return text


def _select(kept: str, values: Mapping[str, Sql], source: str) -> str:
    items = [*filter(None, [kept]), *(f"{value.text} AS {name}" for name, value in values.items())]
    return f"SELECT{indented(BREAK + f',{BREAK}'.join(items))}" + (f"{BREAK}FROM {source}" if source else "")


def _wrapped(names: list[str]) -> str:
    rows = [", ".join(names[at : at + 4]) for at in range(0, len(names), 4)]
    return indented(BREAK + f",{BREAK}".join(rows)) + BREAK if len(rows) > 1 else "".join(rows)
