"""Six SQL engines behind one interface: load a frame as a table, and run a query as it is written."""

import contextlib
import datetime as dt
import decimal
import math
import sqlite3

import duckdb
import polars as pl
import pytest
lazy from zetasql.types import LanguageOptions, ProductMode
lazy from zetasql.wasi._pb2.zetasql.local_service import local_service_pb2 as messages

_KINDS = (pl.Float64, pl.Float32, pl.Int64, pl.Boolean, pl.String, pl.Date, pl.Datetime, pl.Decimal)
_TYPES = {
    "sqlite": "REAL REAL INTEGER BOOLEAN TEXT DATE DATETIME DECIMAL({},{})",
    "postgres": "FLOAT8 REAL BIGINT BOOLEAN TEXT DATE TIMESTAMP DECIMAL({},{})",
    "mysql": "DOUBLE FLOAT BIGINT BOOLEAN TEXT DATE DATETIME(6) DECIMAL({},{})",
    "spark": "DOUBLE FLOAT BIGINT BOOLEAN STRING DATE TIMESTAMP_NTZ DECIMAL({},{})",
    "bigquery": "DOUBLE DOUBLE INT64 BOOL STRING DATE DATETIME NUMERIC",
}
_EPOCH = dt.date(1970, 1, 1)
_SCALES = {"NUMERIC": 9, "BIGNUMERIC": 38}
_EXACT = decimal.Context(prec=80)
_CLOCK_BITS = (26, 22, 17, 12, 6, 0)  # where ZetaSQL packs a year, month, day, hour, minute and second


class Database:
    """`load(rows, name)` replaces a table. `query(sql)` returns the column names and a list of row tuples."""

    quote = '"'

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, rows, name="scores"):
        columns = ", ".join(self._columns(rows))
        self.query(f"DROP TABLE IF EXISTS {self._quoted(name)}")
        self.query(f"CREATE TABLE {self._quoted(name)} ({columns})")
        self._insert(self._quoted(name), rows)

    def query(self, sql):
        with contextlib.closing(self.connection.cursor()) as cursor:
            cursor.execute(sql)
            if not cursor.description:
                return [], []
            return [column[0] for column in cursor.description], list(cursor.fetchall())

    def _quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def _type(self, kind):
        name = dict(zip(_KINDS, _TYPES[self.dialect].split(), strict=True))[kind.base_type()]
        return name.format(kind.precision, kind.scale) if kind == pl.Decimal else name

    def _columns(self, rows):
        return [f"{self._quoted(name)} {self._type(kind)}" for name, kind in rows.schema.items()]


class DuckDB(Database):
    def load(self, rows, name="scores"):
        self.query(f"DROP TABLE IF EXISTS {self._quoted(name)}")
        self.connection.register("incoming rows", rows.to_arrow())
        self.connection.execute(f'CREATE TABLE {self._quoted(name)} AS FROM "incoming rows"')


class SQLite(Database):
    """Holds dates and times as text, and NaN as NULL."""

    def _insert(self, table, rows):
        cells = [
            [str(x) if isinstance(x, dt.date | decimal.Decimal) else x for x in row] for row in rows.rows()
        ]
        self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * rows.width)})", cells)


class Postgres(Database):
    def _insert(self, table, rows):
        with self.connection.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows.rows():
                copy.write_row(row)


class MySQL(Database):
    """Holds NaN and the infinities as NULL."""

    quote = "`"

    def _insert(self, table, rows):
        cells = [
            [None if isinstance(x, float) and not math.isfinite(x) else x for x in row] for row in rows.rows()
        ]
        marks = ", ".join(["%s"] * rows.width)
        with self.connection.cursor() as cursor:
            values = ", ".join(cursor.mogrify(f"({marks})", row) for row in cells)
        if values:
            self.query(f"INSERT INTO {table} VALUES {values}")


class Spark(Database):
    quote = "`"

    def load(self, rows, name="scores"):
        frame = self.connection.createDataFrame(rows.to_arrow(), ", ".join(self._columns(rows)))
        frame.createOrReplaceTempView(self._quoted(name))

    def query(self, sql):
        frame = self.connection.sql(sql)
        return frame.columns, [tuple(row) for row in frame.collect()]


class BigQuery(Database):
    """ZetaSQL's reference evaluator, in the mode of Google's public products. It runs queries only."""

    def __init__(self, dialect, connection):
        super().__init__(dialect, connection)
        self._tables = {}

    def load(self, rows, name="scores"):
        kinds = {column: self._type(kind) for column, kind in rows.schema.items()}
        cells = [
            {"cell": [_packed(x, kind) for x, kind in zip(row, kinds.values(), strict=True)]}
            for row in rows.rows()
        ]
        columns = [{"name": column, "type": {"type_kind": f"TYPE_{kind}"}} for column, kind in kinds.items()]
        self._tables[name] = {"name": name, "column": columns}, {"table_data": {"row": cells}}

    def query(self, sql):
        language = LanguageOptions.maximum_features()
        language.product_mode = ProductMode.PRODUCT_EXTERNAL
        request = messages.EvaluateQueryRequest(
            sql=sql,
            options={"language_options": language.to_proto()},
            simple_catalog={
                "table": [table for table, _ in self._tables.values()],
                "builtin_function_options": {"language_options": language.to_proto()},
            },
            table_content={name: content for name, (_, content) in self._tables.items()},
        )
        found = self.connection.call_grpc_func(
            "ZetaSqlLocalService_EvaluateQuery", request, messages.EvaluateQueryResponse
        )
        rows = [tuple(map(_unpacked, row.cell)) for row in found.content.table_data.row]
        return [column.name for column in found.prepared.columns], rows

    def _type(self, kind):
        is_big = kind == pl.Decimal and (kind.scale > 9 or kind.precision - kind.scale > 29)
        return "BIGNUMERIC" if is_big else super()._type(kind)


def _packed(value, kind):
    """Return the fields of ZetaSQL's message for a value."""
    if value is None:
        return {}
    if kind == "DATE":
        value = (value - _EPOCH).days
    elif kind == "DATETIME":
        seconds = sum(part << bit for part, bit in zip(value.timetuple(), _CLOCK_BITS, strict=False))
        value = {"bit_field_datetime_seconds": seconds, "nanos": value.microsecond * 1000}
    elif kind in _SCALES:
        whole = int(value.scaleb(_SCALES[kind], _EXACT))
        value = whole.to_bytes(whole.bit_length() // 8 + 1, "little", signed=True)
    return {f"{kind.lower()}_value": value}


def _unpacked(cell):
    if not (field := cell.WhichOneof("value")):
        return None
    kind, value = field.removesuffix("_value").upper(), getattr(cell, field)
    if kind == "DATE":
        return _EPOCH + dt.timedelta(value)
    if kind == "DATETIME":
        rest, parts = value.bit_field_datetime_seconds, []
        for bit in _CLOCK_BITS:
            part, rest = divmod(rest, 1 << bit)
            parts.append(part)
        return dt.datetime(*parts, value.nanos // 1000)
    if kind in _SCALES:
        return decimal.Decimal(int.from_bytes(value, "little", signed=True)).scaleb(-_SCALES[kind], _EXACT)
    return value


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark", "mysql", "bigquery"])
def database(request):
    """Each engine in turn. Choose some with `parametrize("database", [...], indirect=True)`."""
    dialect = request.param
    if dialect == "duckdb":
        with duckdb.connect() as connection:
            yield DuckDB(dialect, connection)
    elif dialect == "sqlite":
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            yield SQLite(dialect, connection)
    else:
        engine = {"postgres": Postgres, "spark": Spark, "mysql": MySQL, "bigquery": BigQuery}[dialect]
        yield engine(dialect, request.getfixturevalue(dialect))
