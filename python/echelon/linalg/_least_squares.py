"""QR, least squares and the pseudo-inverse."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np

from .._arrays import Array
from .._library import warn
from .._result import Dataset
from ._calls import compute, run, take, together
from ._inputs import (Input, as_arrays, epsilon, in_narrowest_type, in_promoted_type, over_batch, place, real_type,
                      require_finite, require_matrix, require_rows)
from ._spectra import singular_values

_MODES = {"full": "complete", "qr": "complete", "economic": "reduced", "r": "r", "raw": "raw"}
_NOT_GIVEN: Any = object()


def _qr_of_empty(a: Array, mode: str) -> list[Array]:
    m, n = a.shape
    if mode in ("complete", "r"):
        return [np.eye(m, dtype=a.dtype), np.empty_like(a)][mode == "r":]
    r = np.empty((0, n), a.dtype)
    return [np.empty_like(a), np.empty(0, a.dtype), r] if mode == "raw" else [np.empty((m, 0), a.dtype), r]


def _qr(a: Array, mode: str, pivoting: bool, into: Array | None) -> tuple[Array, ...]:
    k = min(a.shape)
    if k == 0:
        return (*_qr_of_empty(a, mode), *[np.arange(a.shape[1], dtype=np.int32)] * pivoting)
    with run("qr", a, mode=mode, as_lapack=True, pivot=pivoting) as result:
        order = [take(result, "permutation").astype(np.int32)] if pivoting else []
        if mode == "complete":
            return (take(result, "Q"), take(result, "R", into), *order)
        if mode == "reduced":
            return (take(result, "Q", None if into is None else into[:, :k]), take(result, "R"), *order)
        r = take(result, "R")
        whole = np.empty(a.shape, a.dtype, "F") if into is None else into
        whole[:k], whole[k:] = r, 0
        if mode == "r":
            return (whole, *order)
        whole[:, :k] += np.tril(take(result, "V"), -1)
        return (whole, take(result, "tau"), r, *order)


@overload
def qr(a: Input, overwrite_a: bool = False, lwork: int | None = ..., mode: Literal["full", "economic"] = "full",
       pivoting: Literal[False] = False, check_finite: bool = True) -> tuple[Array, Array]: ...
@overload
def qr(a: Input, overwrite_a: bool = False, lwork: int | None = ..., mode: Literal["full", "economic", "r", "raw"] = "full",
       pivoting: bool = False, check_finite: bool = True) -> tuple[Any, ...]: ...
@together
def qr(a: Input, overwrite_a: bool = False, lwork: int | None = _NOT_GIVEN,
       mode: Literal["full", "economic", "r", "raw"] = "full", pivoting: bool = False,
       check_finite: bool = True) -> tuple[Any, ...]:
    """(Q, R) with a = Q @ R, where R's diagonal has LAPACK's signs.

    Q is square, or in the mode "economic" has min(M, N) columns. The mode "r" gives (R,), and "raw" gives
    ((reflectors, tau), R) as LAPACK's geqrf stores them. With `pivoting` a permutation P comes last, a[:, P] = Q @ R, and
    R's diagonal falls in modulus. That takes many times as long.

    >>> q, r = linalg.qr([[3], [4]], mode="economic")
    >>> q.T.round(6), r.round(6)
    (array([[-0.6, -0.8]]), array([[-5.]]))
    """
    if mode not in _MODES:
        raise ValueError(f"mode is 'full', 'economic', 'r' or 'raw', not {mode!r}")
    matrix, = in_narrowest_type(*as_arrays("qr", a))
    require_matrix(matrix)
    if lwork is not _NOT_GIVEN:
        if lwork is not None and lwork != -1 and lwork <= matrix.shape[-2]:
            raise ValueError(f"lwork is None, -1 or more than the number of rows, not {lwork}")
        warn("lwork has no effect, and SciPy has deprecated it", DeprecationWarning)
    into = place(matrix, overwrite_a)
    parts = over_batch(lambda a: _qr(a, _MODES[mode], bool(pivoting), into), (matrix, 2))
    return (parts[:2], *parts[2:]) if mode == "raw" else tuple(parts)


def _truncated_solution(a: Array, b: Array, rank: int) -> Array:
    if rank == 0:
        return np.zeros((a.shape[1], *b.shape[1:]), a.dtype)
    with run("svd", a, count=rank) as svd:
        coordinates = compute("multiply", Dataset(svd, "U"), b, adjoint=True)
        coordinates = (coordinates.T / take(svd, "S")).T
        return compute("multiply", Dataset(svd, "Vh"), coordinates, adjoint=True)


def _rank(a: Array, s: Array, cond: float | None) -> int:
    """SciPy's is that of the columns in their own units, which the library's lstsq would scale.

    Its default, ε, is within the rounding of an SVD, and a zero that is missed swamps the solution. So a value that may be
    rounding counts only if the columns' units explain it."""
    rank = int(np.count_nonzero(s > (epsilon(a) if cond is None else cond) * s[:1]))
    rounding = 4 * min(a.shape) ** 0.5 * epsilon(a)
    certain = int(np.count_nonzero(s > rounding * s[:1]))
    if cond is not None or certain == rank:
        return rank
    with run("lstsq", a, a[:, 0], tolerance=rounding) as scaled:
        return max(certain, min(rank, int(scaled.verdict["rank"])))


def _lstsq(a: Array, b: Array, cond: float | None, gives_residues: bool) -> tuple[Array, Array, int, Array]:
    (m, n), s = a.shape, singular_values(a)
    rank = _rank(a, s, cond)
    squares = np.full(b.shape[1:], np.nan, real_type(a))
    if b.size == 0 or n == 0:
        require_finite(b)
        x = np.zeros((n, *b.shape[1:]), a.dtype)
        squares[...] = np.sum(np.abs(b) ** 2, axis=0)
    elif rank < min(m, n):
        x = _truncated_solution(a, b, rank)
    else:
        with run("lstsq", a, b, tolerance=0) as result:
            x = take(result)
            squares[...] = take(result, "residual_norms").reshape(squares.shape) ** 2
    return x, squares[()] if m > n and gives_residues else np.empty(0, squares.dtype), rank, s


@together
def lstsq(a: Input, b: Input, cond: float | None = None, overwrite_a: bool = False, overwrite_b: bool = False,
          check_finite: bool = True,
          lapack_driver: Literal["gelsd", "gelsy", "gelss"] | None = None) -> tuple[Array, Any, Any, Any]:
    """(x, residues, rank, s), where x has the least norm among those that minimise ‖a @ x - b‖₂.

    s holds the singular values, and those up to `cond` times the largest count as zero; by default, those that are
    rounding. The residues are the squared norms: NaN if the rank is deficient, and empty unless `a` is tall. The drivers
    are the same algorithm, but "gelsy" gives no residues, and None for s. `echelon.lstsq` is faster, since it needs no s.

    >>> x, residues, rank, s = linalg.lstsq([[1, 0], [1, 1], [1, 2]], [1, 3, 2])
    >>> print(x.round(6), residues.round(6), rank)
    [1.5 0.5] 1.5 2
    """
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise ValueError(f"the LAPACK driver is 'gelsd', 'gelsy' or 'gelss', not {lapack_driver!r}")
    matrix, rhs = in_promoted_type(*as_arrays("lstsq", a, b))
    rhs = np.atleast_1d(rhs)
    require_matrix(matrix)
    require_rows(matrix, rhs)
    if check_finite:
        require_finite(rhs)
    if cond is not None and not cond >= 0:
        raise ValueError(f"cond must not be negative, but is {cond}")
    means_default = lapack_driver in (None, "gelsd") and cond is not None and not 0 < cond < 1  # to LAPACK's gelsd
    cutoff = None if cond is None or means_default else float(cond)
    is_gelsy = lapack_driver == "gelsy"
    x, residues, rank, s = over_batch(lambda a, b: _lstsq(a, b, cutoff, not is_gelsy), (matrix, 2), (rhs, 2))
    if place(rhs, overwrite_b, matrix) is not None and len(x) <= len(rhs):
        rhs[:len(x)] = x
        x = rhs[:len(x)]
    return x, residues, rank, None if is_gelsy and matrix.size else s


@overload
def pinv(a: Input, *, atol: float | None = None, rtol: float | None = None, return_rank: Literal[False] = False,
         check_finite: bool = True) -> Array: ...
@overload
def pinv(a: Input, *, atol: float | None = None, rtol: float | None = None, return_rank: Literal[True],
         check_finite: bool = True) -> tuple[Array, Any]: ...
@overload
def pinv(a: Input, *, atol: float | None = None, rtol: float | None = None, return_rank: bool,
         check_finite: bool = True) -> Any: ...
@together
def pinv(a: Input, *, atol: float | None = None, rtol: float | None = None, return_rank: bool = False,
         check_finite: bool = True) -> Any:
    """The pseudo-inverse, and with `return_rank` the rank too.

    Singular values up to `atol` plus `rtol` times the largest count as zero. The defaults are 0 and max(M, N) ε.

    >>> linalg.pinv([[1, 1], [1, 1]]).round(6)
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """
    matrix, = in_narrowest_type(*as_arrays("pinv", a))
    require_matrix(matrix)
    absolute = float(atol or 0)
    relative = max(matrix.shape[-2:]) * epsilon(matrix) if rtol is None else float(rtol)
    if not (absolute >= 0 and relative >= 0):
        raise ValueError(f"atol and rtol must not be negative, but are {atol} and {rtol}")

    def one(a: Array) -> tuple[Array, int]:
        tolerance = relative
        if absolute and a.size:
            largest = float(singular_values(a)[0])
            tolerance += absolute / largest if largest else 1
        if a.size == 0 or tolerance >= 1:
            require_finite(a)
            return np.zeros(a.shape[::-1], a.dtype), 0
        with run("inverse", a, pseudo=True, tolerance=tolerance) as result:
            return take(result), result.verdict["rank"]

    inverse, rank = over_batch(one, (matrix, 2))
    return (inverse, rank) if return_rank else inverse
