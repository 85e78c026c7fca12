"""SciPy's rules for arrays: their types, their batch dimensions, and when a result may take their place."""

from __future__ import annotations

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, Sequence, Union

import numpy as np
from numpy.typing import ArrayLike

from .._arrays import Array, on_host
from .._keywords import SupportsDLPack
from .._library import warn

Input = Union[ArrayLike, SupportsDLPack]

_SCAN_ENTRIES = 1 << 20


def as_arrays(function: str, *values: object) -> list[Array]:
    """In their own types, and without copies where that can be."""
    sparse = sys.modules.get("scipy.sparse")
    if sparse and any(map(sparse.issparse, values)):
        raise ValueError(f"{function} takes no sparse matrix; give its .toarray()")
    if any(isinstance(value, np.ma.MaskedArray) for value in values):
        raise ValueError(f"{function} takes no masked array; fill it in")
    arrays = [np.asarray(on_host(value)) for value in values]
    takes_objects = function in ("lu", "lu_factor", "lu_solve", "cho_solve", "qr")
    odd = [array.dtype for array in arrays
           if array.dtype.kind not in ("iuV" if takes_objects else "iuVO") and array.dtype.char not in "fdFD"]
    if odd:
        warn(f"{function} converts {odd[0]} to a type that it computes in. SciPy has deprecated that, so convert it to "
             "float32, float64, complex64 or complex128 yourself", DeprecationWarning)
    return [array.astype(float) if takes_objects and array.dtype == object else array for array in arrays]


def _converted(arrays: Sequence[Array], is_single: bool, is_complex: bool) -> list[Array]:
    if any(array.dtype.kind in "OV" for array in arrays):
        raise ValueError("object arrays and records are not supported; give an array of numbers")
    dtype = np.dtype(("dD", "fF")[is_single][is_complex])
    return [array.astype(dtype, copy=False) for array in arrays]


def in_narrowest_type(*arrays: Array) -> list[Array]:
    """That of LAPACK's four which holds them all, so float32 for short integers. Most of SciPy's functions go by it."""
    return _converted(arrays, all(array.dtype.char in "?bBhHefF" for array in arrays),
                      any(array.dtype.kind == "c" for array in arrays))


def in_promoted_type(*arrays: Array) -> list[Array]:
    """The type that NumPy promotes them to, with float64 for all integers. `solve` and `lstsq` go by it."""
    common = np.result_type(*(array.dtype for array in arrays))
    return _converted(arrays, common.char in "efF", common.kind == "c")


def real_type(array: Array) -> np.dtype[Any]:
    return np.dtype(array.dtype.char.lower())


def epsilon(array: Array) -> float:
    return float(np.finfo(array.dtype).eps)


def _is_finite(array: Array) -> bool:
    """One thread would take longer over a large matrix than a GPU takes to factor it."""
    if array.size <= _SCAN_ENTRIES:
        return bool(np.isfinite(array).all())
    outer = int(np.argmax([abs(step) * (extent > 1) for step, extent in zip(array.strides, array.shape)]))
    parts = np.array_split(array, min(array.shape[outer], array.size // _SCAN_ENTRIES), outer)
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 16)) as pool:
        return all(pool.map(lambda part: np.isfinite(part).all(), parts))


def require_finite(*arrays: Array) -> None:
    """The library refuses what it reads, so this is needed only for the entries that it is not given, or passes over."""
    if not all(map(_is_finite, arrays)):
        raise ValueError("array must not contain infs or NaNs")


def require_matrix(a: Array, name: str = "a") -> None:
    if a.ndim < 2:
        raise ValueError(f"Input array {name} must be at least two-dimensional, but its shape is {a.shape}")


def require_square(a: Array, name: str = "a") -> None:
    require_matrix(a, name)
    if a.shape[-2] != a.shape[-1]:
        raise ValueError(f"Expected a square matrix or batch of them. Last 2 dimensions of {name} differ: {a.shape}")


def require_rows(a: Array, b: Array) -> None:
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != a.shape[-2]:
        raise ValueError(f"Shape mismatch: a has {a.shape[-2]} rows, so {a.shape} and {b.shape} are incompatible shapes")


def with_real_diagonal(a: Array) -> Array:
    """LAPACK does not read the imaginary parts on a Hermitian matrix's diagonal, and the library would refuse them."""
    if a.dtype.kind != "c" or not a.diagonal().imag.any():
        return a
    a = a.copy()
    np.fill_diagonal(a, a.diagonal().real)
    return a


def triangle(lower: object) -> str:
    return "lower" if lower else "upper"


def place(array: Array, is_allowed: object, *others: Array, orders: str = "F") -> Array | None:
    """The array, if SciPy would put a result there: it may be overwritten, lies in one of those orders, and there is no
    batch."""
    flags = array.flags
    lies_so = flags.f_contiguous or ("C" in orders and flags.c_contiguous)
    is_single = all(operand.ndim <= 2 for operand in (array, *others))
    return array if is_allowed and lies_so and is_single and flags.writeable and flags.aligned else None


def _stand_in(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    return np.eye(shape[0], shape[1], dtype=dtype) if len(shape) == 2 else np.zeros(shape, dtype)


def over_batch(function: Callable[..., Any], *operands: tuple[Array, int]) -> Any:
    """Applies a function along the broadcast leading dimensions. Each array comes with the number of dimensions that the
    function takes of it at most. The function gives an array or a number, or a tuple of them."""
    leading = [array.shape[:max(array.ndim - core, 0)] for array, core in operands]
    batch = np.broadcast_shapes(*leading)
    if not batch:
        return function(*(array for array, _ in operands))
    arrays = [np.broadcast_to(array, batch + array.shape[len(own):]) for (array, _), own in zip(operands, leading)]
    stacks: list[Array] = []
    for index in [*np.ndindex(*batch)] or [()]:  # an empty batch has the shapes that a member would have
        found = function(*(_stand_in(array.shape[len(batch):], array.dtype) if not index else array[index]
                           for array in arrays))
        parts = list(map(np.asarray, found)) if isinstance(found, tuple) else [np.asarray(found)]
        stacks = stacks or [np.empty(batch + part.shape, part.dtype) for part in parts]
        for stack, part in zip(stacks, parts):
            if stack.shape[len(batch):] != part.shape:
                raise ValueError("the matrices of the batch give results of different shapes")
            if index:
                stack[index] = part
    return tuple(stacks) if isinstance(found, tuple) else stacks[0]
