"""Any library's array as one of numpy or polars, through that library's own conversion."""

from collections.abc import Iterator, KeysView, Mapping, Sequence, ValuesView
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa

from minrisk._core.errors import InputError, quoted

# One value for each row. In an array of two dimensions, that value is a list.
type Column = NDArray[Any] | pl.Series

_SCALARS = (str, bytes, int, float, np.generic, type(None))
_PROTOCOLS = ("__array__", "__array_interface__", "__dlpack__", "__arrow_c_array__", "__arrow_c_stream__")


def library_of(values: object) -> str:
    """Name the library that a type comes from, or that its base does."""
    modules = (kind.__module__.partition(".")[0] for kind in type(values).__mro__)
    return next((name for name in modules if name in ("pandas", "polars", "pyarrow", "narwhals")), "")


def as_column(header: str, values: Any, keeps_shape: bool = False) -> Column:
    """Return a numpy array or a polars series, with no copy where possible. An n by 1 array is made flat."""
    try:
        found = _converted(values)
    except Exception as error:  # each library has errors of its own
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"column {quoted(header)} is a {type(values).__name__} that cannot be read as an array: {reason}",
            "Convert it to a numpy array first.",
            header,
        ) from error
    if not isinstance(found, np.ndarray):
        return found
    if found.ndim == 0:
        raise InputError(
            f"column {quoted(header)} must be a list or array of one value per row, not a "
            f"{type(values).__name__}.",
            column=header,
        )
    if keeps_shape:
        return found
    return found.reshape(len(found), *(size for size in found.shape[1:] if size != 1))


def as_array(header: str, values: Any, keeps_shape: bool = False) -> NDArray[Any]:
    """Do as `as_column` does, and return numpy's own array."""
    found = as_column(header, values, keeps_shape)
    if not isinstance(found, np.ndarray):
        return _of_items(found.to_list())
    return _of_items(found.tolist()) if found.dtype == object and found.ndim == 1 else found


def as_floats(header: str, values: Any) -> NDArray[np.float64]:
    """Return a number or an array of any shape as floats, or raise a TypeError or a ValueError."""
    array = as_array(header, values, keeps_shape=True) if is_array(values) else np.asarray(values)
    if array.dtype.kind in "cmM":
        raise TypeError(f"{array.dtype} is no real number")
    return np.ma.filled(array.astype(np.float64), np.nan)


def settled(values: Any) -> Any:
    """Return values that can be read twice, as an iterator's cannot."""
    return list(values) if isinstance(values, Iterator) else values


def as_stored(values: pl.Series) -> pl.Series:
    """Return the values beneath an extension type, such as JSON's text."""
    return values.ext.storage() if values.dtype.is_extension() else values


def is_array(values: object) -> bool:
    """Tell several values from one, from text, and from a dict."""
    if isinstance(values, (*_SCALARS, Mapping)):
        return False
    if hasattr(values, "shape"):
        return len(values.shape) > 0
    if isinstance(values, Sequence | Iterator | KeysView | ValuesView):
        return True
    return any(hasattr(values, protocol) for protocol in _PROTOCOLS)


def declared_order(values: Any) -> list[Any] | None:
    """Return the categories of a column whose type puts them in an order, from the lowest."""
    if library_of(values) == "narwhals":
        return declared_order(values.to_native())
    kind = getattr(values, "dtype", None)
    if library_of(values) == "polars":
        return list(kind.categories) if isinstance(kind, pl.Enum) else None
    if hasattr(kind, "pyarrow_dtype"):
        return declared_order(pa.array(values))
    if library_of(values) == "pyarrow" and getattr(getattr(values, "type", None), "ordered", False):
        whole = values.combine_chunks() if hasattr(values, "chunks") else values
        return whole.dictionary.to_pylist()
    return list(kind.categories) if kind is not None and getattr(kind, "ordered", False) else None


def _converted(values: Any) -> Column:
    if type(values) is np.ndarray and values.dtype.kind != "V":
        return values
    library = library_of(values)
    if library == "narwhals":
        return _converted(values.to_native())
    if library == "pandas":
        return _of_pandas(values)
    is_arrow = hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__")
    if is_arrow and (library or not hasattr(values, "__array__")):
        return _of_arrow(values)
    if isinstance(values, list | tuple | Iterator | KeysView | ValuesView):
        return _of_items(list(values))
    if hasattr(values, "detach"):  # a tensor may need gradients, lie on a device, or have a type numpy lacks
        values = values.detach().cpu()
        values = values.to_dense() if getattr(values, "is_sparse", False) else values
        values = (values.double() if "float" in str(values.dtype) else values).numpy()
    elif hasattr(values, "toarray"):
        values = values.toarray()
    elif hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
        values = np.from_dlpack(values)
    array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    return array.astype(np.float64) if array.dtype.kind == "V" else array  # such as JAX's bfloat16


def _of_pandas(values: Any) -> NDArray[Any]:
    if values.ndim == 2:
        columns = [_of_pandas(column) for _, column in values.items()]
        return columns[0] if len(columns) == 1 else values.to_numpy()
    if isinstance(values.dtype, np.dtype):
        return np.asarray(values)
    if values.dtype.kind in "biuf" and hasattr(values.dtype, "numpy_dtype"):
        filled = values.to_numpy(values.dtype.numpy_dtype, na_value=values.dtype.numpy_dtype.type(0))
        absent = np.asarray(values.isna())
        return np.ma.masked_array(filled, absent) if absent.any() else filled
    return pd.Series(values).astype(object).to_numpy(object, na_value=None)


def _of_arrow(values: Any) -> Column:
    if isinstance(values, pl.Series):
        return as_stored(values)
    if not hasattr(values, "columns"):
        return as_stored(pl.Series(values))
    frame = pl.DataFrame(values)
    return frame.to_series() if frame.width == 1 else frame.to_numpy()


def _of_items(items: list[Any]) -> NDArray[Any]:
    """Left to itself, numpy turns [1, "a"] into text, and rounds a long integer beside a float."""
    kinds = set(map(type, items))
    if not all(issubclass(kind, _SCALARS) for kind in kinds):
        items = [np.asarray(_converted(item)).tolist() if hasattr(item, "detach") else item for item in items]
        if all(map(is_array, items)):
            rows = [list(item) if isinstance(item, list | tuple) else as_array("", item) for item in items]
            if len({len(row) for row in rows}) == 1:
                return _of_items([cell for row in rows for cell in row]).reshape(len(rows), -1)
        items = [item.item() if getattr(item, "shape", None) == () else item for item in items]
        kinds = set(map(type, items))
    if len(kinds) == 1 and issubclass(type(items[0]), int | float | np.number | np.bool_):
        array = np.array(items)
        if kinds != {int} or array.dtype.kind != "f":  # integers beyond int64 may have become floats
            return array
    return np.fromiter(items, object, len(items))
