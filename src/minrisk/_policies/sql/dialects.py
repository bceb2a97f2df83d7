"""How each database writes a name, a text and a number. Each oddity is named where it is worked round."""

import math
import sys
import textwrap
from dataclasses import dataclass
from decimal import Decimal

lazy from sqlglot import exp

from minrisk._core.errors import InputError, quoted
from minrisk._core.estimate import in_full
from minrisk._policies.sql.fragment import BREAK, Sql
from minrisk._tables.columns.spellings import PLAIN_NUMBER


@dataclass(frozen=True)
class Dialect:
    """In each template, `{}` stands for a value.

    Attributes:
        days: From text such as 2024-01-31, and no other layout, where a cast might guess at 01/02/2024.
        parsed: From text to its number, or else NULL.
        lists: The length of a list, and its item at #1 counted from 1, or at #0 counted from 0.
        guard: The condition that a value is a number, if a cast would take other text for 0.
        operand: From a column to its number, if a cast would refuse a boolean.
        is_lax: Whether text that is no number can give NULL, and not an error.
        fold: What becomes of a name without quotes, if it then differs from the name in quotes.
        without: The word that leaves columns out of `*`.
        fence: Ends a step that must be worked out once, and not copied into each use of its values.
        most: The most characters to write: BigQuery's limit, or else MariaDB's by default.
    """

    name: str
    title: str
    double: str
    text: str
    days: str
    parsed: str
    lists: tuple[str, str]
    guard: str | None = None
    operand: str | None = None
    is_lax: bool = False
    fold: str | None = None
    without: str | None = None
    fence: str | None = None
    most: int = 16_000_000

    def identifier(self, name: str) -> str:
        _check(name)
        if self.name == "spark" and "${" in name:
            raise InputError(f"Spark would expand the ${{...}} in the name {quoted(name)}. Rename it.")
        if self.name == "sqlite":  # where a name in double quotes that is no column's becomes a string
            return "`" + name.replace("`", "``") + "`"
        if self.name == "bigquery":  # whose quoted names take the escapes of a string
            escaped = name.replace("\\", "\\\\").replace("`", "\\`")
            return "`" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "`"
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def folded(self, name: str) -> str:
        """Return the name that a column gets when it is made without quotes. Only ASCII letters change."""
        change = str.lower if self.fold == "lower" else str.upper if self.fold else str
        return "".join(change(letter) if letter.isascii() else letter for letter in name)

    def string(self, value: str) -> Sql:
        _check(value)
        literal = exp.Literal.string(value).sql(self.name)
        if self.name == "mysql" and not value.isascii():  # whatever the connection's character set is
            return Sql(f"_utf8mb4{literal}")
        return Sql(literal.replace("${", r"\u0024{") if self.name == "spark" else literal)

    def number(self, value: float) -> Sql:
        """Write this very double. A bare literal is a decimal, which some engines round twice."""
        if value < 0:
            negated = self.number(-value)
            return Sql(f"-{negated.text}", negated=negated, bare=negated.bare and f"-{negated.bare}")
        if value == math.inf:  # or else the largest double, where there is no literal for it
            endless = {"sqlite": "9e999", "postgres": "'Infinity'::float8"}.get(self.name)
            return Sql(endless) if endless else self.number(sys.float_info.max)
        digits = in_full(value)
        bare = None
        if self.name == "sqlite":
            text = _exact_in_sqlite(value + 0.0)
        elif self.name == "postgres":  # which goes from a decimal to a double by way of its text
            text, bare = f"{digits}::float8", digits
        elif self.name == "snowflake":  # where even a literal with an exponent is a decimal
            text = f"'{digits}'::DOUBLE"
        else:
            text = digits if "e" in digits else f"{digits}e0"
        return Sql(text, constant=value if value in (0, 1) else None, bare=bare)

    def trimmed(self, value: str, characters: str) -> str:
        """Return the template for text without these characters at either end. Unseen ones go by number."""
        codes, is_plain = list(map(ord, characters)), characters.isascii() and characters.isprintable()
        if self.name == "mysql":  # whose TRIM removes a whole string, and not a set of characters
            pattern = f"^[{characters}]+|[{characters}]+$"  # in hex, since a mode may turn off backslashes
            pattern = f"'{pattern}'" if is_plain else f"_utf8mb4 X'{pattern.encode().hex()}'"
            return f"REGEXP_REPLACE({value}, {pattern}, '')"
        if is_plain:
            listed = f"'{characters}'"
        elif self.name == "sqlite":
            listed = f"CHAR({', '.join(map(str, codes))})"
        elif self.name == "duckdb":
            listed = f"DECODE(UNHEX('{characters.encode().hex()}'))"
        else:
            listed = "E" * (self.name == "postgres") + "'" + "".join(rf"\u{x:04x}" for x in codes) + "'"
        return f"{'BTRIM' if self.name in ('postgres', 'spark') else 'TRIM'}({value}, {listed})"


_IN_SQLITE = "{} = CAST({} AS NUMERIC)"  # only a number's text equals one
_IN_MYSQL = f"CAST({{}} AS CHAR) REGEXP '^ *{PLAIN_NUMBER} *$'"
# By way of text, which every type has. A real is read back as one, to be widened as it is everywhere else.
_IN_POSTGRES = """CASE pg_typeof({})::text
  WHEN 'boolean' THEN {}::text::boolean::int
  WHEN 'real' THEN {}::text::real
  ELSE {}::text::float8
END""".replace("\n", BREAK)
_IN_BIGQUERY = """CASE CAST({} AS STRING)
  WHEN 'true' THEN 1
  WHEN 'false' THEN 0
  ELSE CAST(CAST({} AS STRING) AS FLOAT64)
END""".replace("\n", BREAK)
_ALL = (
    Dialect(
        *("duckdb", "DuckDB", "DOUBLE", "TEXT"),
        lists=("LEN(CAST({} AS DOUBLE[]))", "CAST({} AS DOUBLE[])[#1]"),
        days="CAST({} AS DATE) - DATE '1970-01-01'",
        parsed=f"CASE WHEN REGEXP_FULL_MATCH({{}}, '{PLAIN_NUMBER}') THEN TRY_CAST({{}} AS DOUBLE) END",
        without="EXCLUDE",
    ),
    Dialect(
        *("postgres", "PostgreSQL", "DOUBLE PRECISION", "TEXT"),
        lists=("CARDINALITY({})", "{}[#1]"),
        days="TO_DATE({}, 'YYYY-MM-DD') - DATE '1970-01-01'",
        # A cast fails beyond the range of a double, where no category lies.
        parsed=f"CASE WHEN {{}} ~ '^{PLAIN_NUMBER.replace('1,3', '1,2')}$' THEN {{}}::float8 END",
        operand=_IN_POSTGRES,
        fold="lower",
        fence="OFFSET 0",
    ),
    Dialect(
        *("sqlite", "SQLite", "REAL", "TEXT"),
        lists=("JSON_ARRAY_LENGTH(NULLIF({}, ''))", "JSON_EXTRACT({}, '$[#0]')"),
        days="JULIANDAY({}) - 2440587.5",
        parsed=f"CASE WHEN {_IN_SQLITE} THEN CAST({{}} AS REAL) END",
        guard=_IN_SQLITE,
        is_lax=True,
        fence="LIMIT -1 OFFSET 0",
    ),
    Dialect(
        *("spark", "Spark", "DOUBLE", "STRING"),
        lists=("SIZE({})", "TRY_ELEMENT_AT({}, #1)"),
        days="UNIX_DATE(CAST({} AS DATE))",
        parsed=f"CASE WHEN {{}} RLIKE '^{PLAIN_NUMBER}$' THEN CAST({{}} AS DOUBLE) END",
        is_lax=True,
        without="EXCEPT",
    ),
    Dialect(
        *("bigquery", "BigQuery", "FLOAT64", "STRING"),
        lists=("ARRAY_LENGTH({})", "{}[SAFE_ORDINAL(#1)]"),
        days="UNIX_DATE(CAST({} AS DATE))",
        parsed="SAFE_CAST({} AS FLOAT64)",
        operand=_IN_BIGQUERY,
        without="EXCEPT",
        most=1_000_000,
    ),
    Dialect(
        *("snowflake", "Snowflake", "DOUBLE", "STRING"),
        lists=("ARRAY_SIZE({})", "GET({}, #0)"),
        days="DATEDIFF(DAY, CAST('1970-01-01' AS DATE), TO_DATE({}, 'YYYY-MM-DD'))",
        parsed="TRY_TO_DOUBLE({})",
        operand="TO_DOUBLE(TO_VARIANT({}))",
        fold="upper",
        without="EXCLUDE",
    ),
    Dialect(
        *("mysql", "MySQL", "DOUBLE", "CHAR CHARACTER SET utf8mb4"),
        lists=("JSON_LENGTH({})", "NULLIF(JSON_UNQUOTE(JSON_EXTRACT({}, '$[#0]')), 'null')"),
        days="DATEDIFF(STR_TO_DATE({}, '%Y-%m-%d'), '1970-01-01')",
        parsed=f"CASE WHEN {_IN_MYSQL} THEN CAST({{}} AS DOUBLE) END",
        guard=_IN_MYSQL,
        is_lax=True,
        fence="LIMIT 18446744073709551615",
    ),
)
DIALECTS = {dialect.name: dialect for dialect in _ALL}


def comment(text: str) -> list[str]:
    """Return lines of comment in which nothing can end the comment, or be expanded by a client."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    for active, inert in (("\\", "/"), (";", ","), ("{", "("), ("}", ")")):
        text = text.replace(active, inert)
    return [f"-- {line}" for line in textwrap.wrap(text, 100, break_on_hyphens=False)]


def _exact_in_sqlite(value: float) -> str:
    """SQLite may misread the last digit of a decimal. A quotient of two exact numbers is rounded rightly."""
    if value.is_integer() and value < 2**53:
        return repr(value)
    _, digits, power = Decimal(repr(value)).as_tuple()
    if -18 <= int(power) < 0 and (whole := int("".join(map(str, digits)))) < 2**53:
        return f"({whole}.0 / {10 ** -int(power)})"
    fraction, exponent = math.frexp(value)
    whole, exponent = int(fraction * 2**53), exponent - 53
    spare = (whole & -whole).bit_length() - 1
    whole, exponent = whole >> spare, exponent + spare
    steps, rest = divmod(abs(exponent), 62)
    sign = " / " if exponent < 0 else " * "
    return f"({whole}.0{''.join(sign + str(2**n) for n in [62] * steps + [rest])})"


def _check(text: str) -> None:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quoted(text)}. Rename it.")
