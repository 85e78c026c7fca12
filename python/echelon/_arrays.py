"""NumPy arrays as the library's matrices."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Sequence

import numpy as np
from numpy.typing import NDArray

from ._library import COLUMN_MAJOR, FLOAT64_PAIR, INPUT, ROW_MAJOR, TYPES, Error, Handle, call

Array = NDArray[Any]

_PAIR = np.dtype([("nearest", float), ("remainder", float)], align=True)
_TYPE_NUMBERS = {_PAIR: FLOAT64_PAIR, **{np.dtype(name): number for number, name in TYPES.items()}}
_DLPACK_HOST = (1, 0)
_DLPACK_READABLE = (1, 3, 11)  # the CPU's memory, and CUDA's and ROCm's pinned memory


def _working_type(stored: np.dtype[Any]) -> str:
    if stored.kind == "c":
        return "complex64" if stored.itemsize == 8 else "complex128"
    return "float32" if stored.kind == "f" and stored.itemsize <= 4 else "float64"


def is_past_whole_doubles(array: Array) -> bool:
    """Whether a real array reaches where doubles skip whole numbers."""
    return array.size > 0 and bool(np.fmax.reduce(array, None) >= 2**53 or np.fmin.reduce(array, None) <= -2**53)


def _with_remainders(value: object, given: Array, nearest: Array) -> Array:
    """Pairs, if the doubles lost digits: nanosecond times, once centred, consist of those."""
    may_be_whole = given.dtype.kind in "iu" or isinstance(value, (list, tuple))
    if given.dtype != np.longdouble and not (may_be_whole and is_past_whole_doubles(nearest)):
        return nearest
    pairs = np.zeros(nearest.shape, _PAIR)
    pairs["nearest"] = nearest
    np.subtract(np.asarray(value, np.longdouble), nearest, out=pairs["remainder"], where=np.isfinite(nearest))
    return pairs if pairs["remainder"].any() else nearest


def _has_masked(value: object) -> bool:
    """`numpy.asarray` takes what lies under a mask, also from the rows in a list."""
    parts = value if isinstance(value, Sequence) and not isinstance(value, memoryview) else [value]
    rows = (np.asanyarray(part) for part in parts if hasattr(part, "__array__") and not isinstance(part, np.generic))
    return any(np.any(getattr(row, "mask", False)) for row in rows)


class _OnHost:
    """Asks an array on another device for a copy in host memory, as DLPack allows."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_HOST

    def __dlpack__(self, **request: Any) -> Any:
        return self._array.__dlpack__(**{**request, "dl_device": _DLPACK_HOST})


def on_host(value: Any) -> Any:
    """An array for what offers DLPack. Anything else stays as it is."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack_device__"):
        return value
    if hasattr(value, "__array__"):  # it serves more of Arrow's arrays, but one on a GPU refuses it
        with suppress(TypeError):
            return np.asanyarray(value)
    return np.from_dlpack(value if value.__dlpack_device__()[0] in _DLPACK_READABLE else _OnHost(value))


def as_array(value: object, name: str) -> Array:
    """A vector or a matrix in a type of the library. It is copied only for its type, or if it lies in neither order."""
    try:
        given = on_host(value)
        given = np.asanyarray(given) if hasattr(given, "__array__") else given  # netCDF4's variables give masks
        if type(given) is not np.ndarray and _has_masked(given):
            raise Error(f"{name} has masked entries; fill them in", INPUT)
        array = np.asarray(given)
    except (TypeError, ValueError, BufferError, np.ma.MaskError) as cause:
        raise Error(f"{name} is not an array of numbers: {cause}", INPUT) from None
    if array.dtype.kind not in "biufc":
        remedy = "; give its .toarray()" if hasattr(value, "toarray") else ""
        raise Error(f"{name} is not an array of numbers, but {type(value).__name__} of {array.dtype}{remedy}", INPUT)
    if array.ndim not in (1, 2) or array.size == 0:
        raise Error(f"{name} has the shape {array.shape}; give a vector or a matrix that is not empty", INPUT)
    nearest = array.astype(_working_type(array.dtype), copy=False)
    array = _with_remainders(given, array, nearest) if nearest.dtype == np.float64 else nearest
    matrix = _as_matrix(array)
    return array if _leading_dimension(matrix) or _leading_dimension(matrix.T) else array.copy()


def type_name(array: Array) -> str:
    return TYPES.get(_TYPE_NUMBERS[array.dtype], "float64 pairs")


def _as_matrix(array: Array) -> Array:
    return array[:, np.newaxis] if array.ndim == 1 else array


def _leading_dimension(matrix: Array) -> int:
    """Of the rows; 0 if they are not contiguous, or do not follow each other."""
    (rows, columns), (row_step, column_step) = matrix.shape, matrix.strides
    if not matrix.flags.aligned or (columns > 1 and column_step != matrix.itemsize):
        return 0
    if rows == 1:
        return int(columns)
    leading, rest = divmod(row_step, matrix.itemsize)
    return int(leading) if rest == 0 and leading >= columns else 0


def is_taken_as_it_lies(array: Array) -> bool:
    """Whether `as_array` neither converts nor copies it."""
    matrix = _as_matrix(array)
    return array.dtype == _working_type(array.dtype) and bool(_leading_dimension(matrix) or _leading_dimension(matrix.T))


def layout_of(array: Array) -> tuple[int, int, int, int, int]:
    """The library's type and order, the rows, the columns and the leading dimension."""
    matrix = _as_matrix(array)
    by_rows = _leading_dimension(matrix)
    return (_TYPE_NUMBERS[matrix.dtype], ROW_MAJOR if by_rows else COLUMN_MAJOR, matrix.shape[0], matrix.shape[1],
            by_rows or _leading_dimension(matrix.T))


def wrap(context: Handle, array: Array | None, root: int, handle: Handle) -> None:
    """Collective. Fills the handle. The array lies as `as_array` gives it, or is None on a rank that holds nothing."""
    if array is None:
        call("matrix_create_whole", context, 0, 0, 0, 0, None, 0, root, handle.place)
        return
    handle.uses = array
    *form, leading = layout_of(array)
    call("matrix_create_whole", context, *form, array.ctypes.data, leading, root, handle.place)
