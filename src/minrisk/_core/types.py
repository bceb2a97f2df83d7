"""The types of the public functions' arguments."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol

from numpy.typing import ArrayLike


class Frame(Protocol):
    """A data frame of pandas, polars or Arrow; or a lazy one of polars, DuckDB or Spark."""

    @property
    def columns(self) -> Any: ...


class FrozenDistribution(Protocol):
    """A SciPy distribution with its parameters, of the classic or the newer kind."""

    def cdf(self, x: Any, /) -> Any: ...


type PathLike = str | os.PathLike[str]
type TableLike = PathLike | Mapping[str, Any] | Frame
type ColumnLike = str | ArrayLike  # a name in the table, or with no table, one value for each row
# A pattern, or several columns by name.
type ColumnsLike = ColumnLike | Sequence[str] | Mapping[Any, ColumnLike] | Frame
type LabelValue = str | int | float | bool
type Classes = str | Sequence[LabelValue] | ArrayLike
type Prices = Mapping[str, float | str | ArrayLike]
type CostsLike = Prices | Mapping[Any, Mapping[Any, float | str | ArrayLike]] | PathLike | Frame | ArrayLike
type Prior = float | str | Mapping[Any, float]
type Names = str | Sequence[str]
type ActionNames = str | Mapping[Any, str]
type LossLike = str | Callable[[Any, Any], Any]

type LearnerName = Literal["additive", "linear"]
type Method = Literal["posterior", "empirical"]
type RuleKind = Literal["cuts", "bayes"]
type CalibrationName = Literal["auto", "none", "logistic", "beta", "isotonic", "temperature"]
type MetricName = Literal[
    "recall", "sensitivity", "specificity", "precision", "ppv", "npv", "fnr", "fpr", "fdr",
    "lr_positive", "lr_negative", "accuracy", "decided_accuracy", "balanced_accuracy", "youden", "f1", "mcc",
    "positive_rate", "negative_rate", "reject_rate", "ask_rate", "spend",
]  # fmt: skip
type PeriodLike = Literal["day", "week", "month", "quarter"] | float
type Missing = Literal["error", "drop"]
type SqlDialect = Literal["duckdb", "postgres", "sqlite", "spark", "bigquery", "snowflake", "mysql"]
