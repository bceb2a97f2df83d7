"""A lazy frame behind narwhals. Each `collect` is one scan, and is counted."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

lazy import narwhals as nw
lazy import polars as pl
lazy from pyspark.ml.functions import vector_to_array

from minrisk._core.arrays import Floats
from minrisk._core.errors import InputError, quoted
from minrisk._tables.columns.derived import Derived, Item, derived, sources_of
from minrisk._tables.columns.memory import DictTable, FrameTable
from minrisk._tables.columns.table import HEAD, Table

_AS_ARRAY = "_array"
_LAZY_TYPES = {
    "polars": "LazyFrame",
    "duckdb": "DuckDBPyRelation",
    "narwhals": "LazyFrame",
    "pyspark.sql": "DataFrame",
}


def is_lazy(source: object) -> bool:
    """Tell a table that stays in its engine, without importing any."""
    kinds = (getattr(sys.modules.get(module), kind, ()) for module, kind in _LAZY_TYPES.items())
    return isinstance(source, (Engine, *kinds)) or type(source).__module__.startswith(
        "pyspark.sql.connect.dataframe"
    )


class Engine:
    """A lazy frame of polars, DuckDB or Spark, and a count of its `scans` and of the rows `collected`.

    In `frame` the columns are named c0, c1..., since engines read dots, stars and quotes in a name.
    """

    def __init__(self, source: Any, name: str = "the table", keep: object = None) -> None:
        self._native = source.to_native() if isinstance(source, nw.LazyFrame) else source
        self._backend = type(self._native).__module__.lstrip("_").partition(".")[0]
        self._keep = keep  # whatever owns the temporary files that the frame reads
        is_polars = self._backend == "polars"
        names = self._native.collect_schema().names() if is_polars else list(self._native.columns)
        if len(set(names)) < len(names):
            raise InputError(f"{name} has two columns of one name. Rename or drop one.")
        self.header = DictTable(dict.fromkeys(names, ()), None)  # finds columns as any table does
        self.header.name = name
        self._inner = {header: f"c{at}" for at, header in enumerate(names)}
        self.frame: nw.LazyFrame[Any] = nw.from_native(
            self._with_arrays(self._renamed(self._native, self._inner))
        )
        self.ranks: Mapping[str, str] = {}  # as in `Wanted`
        self._types = self.frame.collect_schema()
        self.scans = self.collected = 0

    def column(self, name: str) -> nw.Expr:
        return nw.col(self._key(name))

    def _key(self, name: str) -> str:
        inner = self._inner[self.header.find(name)]
        return inner + _AS_ARRAY if inner + _AS_ARRAY in self._types else inner

    def derived(self, name: str) -> Derived | None:
        """Return how to work out a column, or None for one that is stored."""
        name = self.ranks.get(name, name)
        return None if name in self._inner else derived(name)

    def item(self, how: Item) -> nw.Expr:
        """Return one number of each list, or null where a list has another length."""
        lists, kind = self.column(how.column), self.kind_of(how.column)
        if kind == nw.Struct:  # Spark ML's vector, as a file holds it
            lists = lists.struct.field("values")
        elif isinstance(kind, nw.Array):
            lists = lists.cast(nw.List(nw.Float64))
        elif kind != nw.List:
            raise InputError(
                f"column {quoted(how.column)} must hold lists of numbers, not {kind}. Cast it in the "
                "engine first."
            )
        return nw.when(lists.list.len() == how.size).then(lists).list.get(how.place - 1).cast(nw.Float64)

    def head(self, names: Iterable[str]) -> Table:
        """Return the first rows of some columns, to tell their form by. That takes no scan."""
        kinds = {name: self.kind_of(name) for name in map(self.header.find, names)}
        inner = {self._key(name): name for name, kind in kinds.items() if kind not in (nw.Unknown, nw.Object)}
        found = self._first_rows(self.frame.select(*inner), HEAD).rename(inner)
        orders = {name: pl.Enum(kind.categories) for name, kind in kinds.items() if isinstance(kind, nw.Enum)}
        table = FrameTable(
            found.with_columns(found[name].cast(order) for name, order in orders.items()), None
        )
        table.name = self.header.name
        return table

    def kind_of(self, name: str) -> nw.dtypes.DType:
        return self._types[self._key(name)]

    def numbers(self, name: str) -> nw.Expr:
        """Cast first: engines disagree on a float32 beside a double, and on sums of integers and booleans."""
        kind = self.kind_of(name)
        if not (kind.is_numeric() or kind == nw.Boolean):
            raise InputError(
                f"column {quoted(name)} must hold numbers, not {kind}. Cast it in the engine first."
            )
        return self.column(name).cast(nw.Float64)

    def text(self, name: str) -> nw.Expr:
        """Return a column as text. A time with a zone is taken in UTC, as it is in memory, or refused."""
        kind, values = self.kind_of(name), self.column(name)
        if kind.is_nested():
            raise InputError(f"column {quoted(name)} must hold one value in each row, not {kind}.")
        if isinstance(kind, nw.Datetime) and kind.time_zone not in (None, "UTC", "Etc/UTC", "GMT"):
            if self._backend != "polars":
                raise InputError(
                    f"column {quoted(name)} has times in the session's zone, {kind.time_zone}, and a policy "
                    "takes them in UTC. Set the session's time zone to UTC, or cast the column to a date."
                )
            values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return values.cast(nw.String)

    def collect(self, frame: nw.LazyFrame[Any]) -> pl.DataFrame:
        options: Any = {"engine": "streaming"} if self._backend == "polars" else {}
        try:
            found = frame.collect("polars", **options).to_native()
        except Exception as error:  # each engine has errors of its own
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"the engine could not read {self.header.name}: {reason}") from error
        self.scans, self.collected = self.scans + 1, self.collected + len(found)
        return found

    def peek(self, values: nw.Expr, rows: int) -> Floats:
        """Return some numbers from the first rows, which takes no scan."""
        return self._first_rows(self.frame.select(values), rows).to_series().to_numpy()

    def _first_rows(self, frame: nw.LazyFrame[Any], rows: int) -> pl.DataFrame:
        self.scans -= 1  # `collect` will count one, but an engine stops early for these
        return self.collect(frame.head(rows))

    def rows(self, names: Iterable[str], share: float = 1.0, seed: int = 0) -> pl.DataFrame:
        """Bring back some columns: of all the rows, or of about a share of them, drawn at random."""
        stored = (x for name in names for x in ([name] if name in self._inner else sources_of([name])))
        inner = {self._key(header): header for header in map(self.header.find, stored)}
        return self.collect(self.sampled(self.frame.select(*inner), share, seed)).rename(inner)

    def sampled(self, frame: nw.LazyFrame[Any], share: float, seed: int) -> nw.LazyFrame[Any]:
        native = frame.to_native()
        if share >= 1:
            return frame
        if self._backend == "polars":
            drawn = pl.col("drawn").hash(seed) < int(share * 2**64)
            return nw.from_native(native.with_row_index("drawn").filter(drawn).drop("drawn"))
        if self._backend == "duckdb":
            sample = f"FROM minrisk_rows USING SAMPLE {100 * share:.12f} PERCENT (bernoulli, {seed % 2**31})"
            return nw.from_native(native.query("minrisk_rows", sample))
        return nw.from_native(native.sample(share, seed=seed))

    def hashed(self, name: str) -> nw.Expr:
        """Add to `frame` a whole number below 2**31 that is as good as random for each value of a column."""
        native, key = self.frame.drop("hashed", strict=False).to_native(), self._key(name)
        if self._backend == "polars":
            values = pl.col(key) if self.kind_of(name).is_numeric() else pl.col(key).cast(pl.String)
            native = native.with_columns(hashed=(values.hash() % 2**31).cast(pl.Int64))
        elif self._backend == "duckdb":
            native = native.project(f"*, (hash({key}) >> 33)::BIGINT AS hashed")
        else:
            native = native.selectExpr("*", f"pmod(xxhash64({key}), {2**31}) AS hashed")
        self.frame = nw.from_native(native)
        return nw.col("hashed")

    def with_columns(self, values: Mapping[str, nw.Expr], frame: nw.LazyFrame[Any]) -> Any:
        """Return the user's frame, still lazy, with more columns. `frame` is ours, with any they read."""
        new = {f"new{at}": name for at, name in enumerate(values)}
        frame = frame.with_columns(**{inner: values[name] for inner, name in new.items()})
        names = {inner: header for header, inner in self._inner.items()} | new
        return self._renamed(frame.select(*names).to_native(), names)

    def _with_arrays(self, native: Any) -> Any:
        """Put beside each vector of Spark ML its numbers as an array, which narwhals can read."""
        if self._backend != "pyspark":
            return native
        vectors = [name for name, kind in native.dtypes if kind == "vector"]
        if not vectors:
            return native
        return native.withColumns({name + _AS_ARRAY: vector_to_array(native[name]) for name in vectors})

    def _renamed(self, native: Any, names: dict[str, str]) -> Any:
        if self._backend == "polars":
            return native.rename(names)
        if self._backend == "duckdb":
            spelled = ('"' + name.replace('"', '""') + '"' for name in names.values())
            return native.project(", ".join(f"#{at} AS {name}" for at, name in enumerate(spelled, 1)))
        return native.toDF(*names.values())
