"""pandas frames and series. pandas is optional: a caller who gives one has imported it."""

from __future__ import annotations

import csv
import importlib
import io
import re
import sys
from typing import Any, Iterable, NamedTuple, Union

import numpy as np

from ._arrays import Array, is_past_whole_doubles
from ._library import INPUT, USAGE, Error

# An array, or after `labels=True` a pandas object.
Values = Union[Array, Any]
# pandas indexes by their labels, so that a result gets dates and levels back as they were given. A default index, which
# has no labels, stands under `default_key`.
Indexes = dict[bytes, Any]

_CONTROL = re.compile(r"\r\n|[\x00-\x1f\x7f]")


class Labels(NamedTuple):
    """As the library takes and gives them: one in a line, or None."""

    rows: bytes | None = None
    columns: bytes | None = None


def require_pandas() -> Any:
    try:
        return importlib.import_module("pandas")
    except ImportError:
        raise Error("`labels=True` gives pandas objects, but pandas is not installed", USAGE) from None


def as_pandas(value: object) -> Any:
    """A frame or a series, or else None. A list of series is a frame's rows, whose labels must line up too."""
    pandas, xarray = sys.modules.get("pandas"), sys.modules.get("xarray")
    if xarray and isinstance(value, xarray.DataArray) and value.ndim in (1, 2):
        table = value.to_pandas()
        for axis, dimension in enumerate(value.dims):
            if dimension not in value.indexes:
                table = table.rename_axis(None, axis=axis)
        return table
    if pandas and isinstance(value, (list, tuple)):
        series = [row for row in value if isinstance(row, pandas.Series)]
        if series and len(series) == len(value):
            return pandas.DataFrame(series).reset_index(drop=True)
        if not all(row.index.equals(series[0].index) for row in series):
            raise Error("a list holds series with different indexes beside rows that have none; make all series", INPUT)
    return value if pandas and isinstance(value, (pandas.DataFrame, pandas.Series)) else None


def _stored_type(dtype: Any) -> np.dtype[Any]:
    """Behind a nullable, sparse or categorical type."""
    if hasattr(dtype, "categories"):
        return _stored_type(dtype.categories.dtype)
    stored = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return stored if isinstance(stored, np.dtype) and dtype.name[:8] != "interval" else np.dtype(object)


def entries(table: Any, name: str) -> Array:
    """In the type that holds all its columns. A missing value becomes NaN, which is refused if it is read."""
    frame = table.to_frame() if table.ndim == 1 else table
    if np.dtype(object) in set(frame.dtypes):
        frame = frame.infer_objects()
    stored = {dtype: _stored_type(dtype) for dtype in set(frame.dtypes)}
    for column, dtype in frame.dtypes.items():
        if stored[dtype].kind not in "biufc":
            where = f"its column {column!r} holds" if table.ndim == 2 else "it holds"
            raise Error(f"{name} is not an array of numbers: {where} {dtype}; labels belong in the index", INPUT)
    common = np.result_type(*stored.values()) if stored else np.dtype(float)
    array = _in_type(frame, common)
    has_whole_numbers = any(dtype.kind in "iu" for dtype in stored.values())
    if has_whole_numbers and array.dtype == np.float64 and is_past_whole_doubles(array):
        array = _in_type(frame, np.dtype(np.longdouble))
    return array[:, 0] if table.ndim == 1 else array


def _in_type(frame: Any, dtype: np.dtype[Any]) -> Array:
    if all(isinstance(own, np.dtype) for own in set(frame.dtypes)):
        return np.asarray(frame.to_numpy(dtype))
    return np.stack([_filled(column, dtype) for _, column in frame.items()]).T


def _filled(column: Any, dtype: np.dtype[Any]) -> Array:
    if not column.hasnans:
        return np.asarray(column.to_numpy(dtype))
    is_there = column.notna().to_numpy(bool)
    values = np.full(len(column), np.nan, np.result_type(dtype, np.float32))
    values[is_there] = column[is_there].to_numpy(values.dtype)
    return values


def _spell(index: Any) -> bytes | None:
    """As the library reads the index from what `to_csv` writes. The default index is no label."""
    pandas = sys.modules["pandas"]
    if isinstance(index, pandas.RangeIndex) and index.name is None and index.equals(pandas.RangeIndex(len(index))):
        return None
    text = pandas.DataFrame(index=index).to_csv(header=False, chunksize=len(index), quoting=csv.QUOTE_ALL)
    rows = csv.reader(io.StringIO(text.replace("\0", " "), newline=""))
    return _as_lines(rows)


def _as_lines(rows: Iterable[Iterable[str]]) -> bytes:
    labels = (" / ".join(filter(None, (_CONTROL.sub(" ", level).strip(" ") for level in row))) for row in rows)
    return "".join(f"{label}\n" for label in labels).encode(errors="surrogateescape")


def column_labels(table: object, array: Array) -> Labels:
    """Of a table without an index, such as Arrow's or Polars's."""
    names = getattr(table, "column_names", None) or getattr(table, "columns", None)
    is_named = isinstance(names, list) and array.shape[1:] == (len(names),) and all(isinstance(name, str) for name in names)
    return Labels(None, _as_lines([name] for name in names or ())) if is_named else Labels()


def labels_of(table: Any) -> tuple[Labels, Indexes]:
    """A series is a column, whose label is its name."""
    is_unnamed = table.ndim == 1 and table.name is None
    axes = table.index, None if is_unnamed else table.to_frame().columns if table.ndim == 1 else table.columns
    labels = Labels(*(None if index is None else _spell(index) for index in axes))
    return labels, {text or default_key(len(index)): index for text, index in zip(labels[::-1], axes[::-1]) if index is not None}


def default_key(length: int) -> bytes:
    return b"default %d" % length


def shuffled_lengths(indexes: Indexes) -> set[int]:
    """Of those that are a default index in another order, as sorting or sampling a frame leaves it."""
    whole = (np.asarray(index) for index in indexes.values()
             if index.dtype.kind in "iu" and not index.is_monotonic_increasing and not index.hasnans)
    return {len(numbers) for numbers in whole if np.array_equal(np.sort(numbers), np.arange(len(numbers)))}


def numbered(length: int) -> bytes:
    """A default index as labels."""
    return "".join(f"{number}\n" for number in range(length)).encode()


def _index(text: bytes | None, indexes: Indexes) -> Any:
    if text is None or text in indexes:
        return text and indexes[text]
    labels = text.split(b"\n")[:-1]
    for known, index in indexes.items():
        places = {label: place for place, label in enumerate(known.split(b"\n")[:-1])}
        if len(places) == len(index) and places.keys() == set(labels):
            return index[[places[label] for label in labels]]
    return require_pandas().Index([label.decode(errors="surrogateescape") for label in labels], dtype=object)


def labelled(array: Array, labels: Labels, indexes: Indexes) -> Any:
    """A frame, or for a vector a series that is named after its column."""
    pandas = require_pandas()
    rows, columns = (_index(text, indexes) for text in labels)
    if array.ndim == 2:
        return pandas.DataFrame(array, rows, columns, copy=False)
    return pandas.Series(array, rows, name=None if columns is None else columns[0], copy=False)
