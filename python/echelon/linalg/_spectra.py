"""Eigenvalues, singular values and the polar decomposition."""

from __future__ import annotations

from typing import Any, Literal, Sequence, Union, overload

import numpy as np
from numpy.linalg import LinAlgError

from .._arrays import Array
from .._result import Dataset
from ._calls import compute, run, take, together, warn_as_scipy
from ._factors import factor_hermitian
from ._inputs import (Input, as_arrays, in_narrowest_type, over_batch, real_type, require_finite, require_matrix,
                      require_square, triangle, with_real_diagonal)
from ._systems import substitute

EighDriver = Literal["ev", "evd", "evr", "evx", "gv", "gvd", "gvx"]
Bounds = Union[Sequence[float], Array]
SvdDriver = Literal["gesdd", "gesvd"]


def _check_driver(driver: str | None, has_b: bool, has_subset: bool) -> None:
    """There is one algorithm, but what SciPy refuses is refused."""
    fitting = ("gv", "gvd", "gvx") if has_b else ("ev", "evd", "evr", "evx")
    if driver is not None and driver not in fitting:
        raise ValueError(f"{'with' if has_b else 'without'} b, the driver is one of {', '.join(fitting)}, not {driver!r}")
    if has_subset and driver in ("ev", "evd", "gv", "gvd"):
        raise ValueError(f"the driver {driver!r} computes no subsets of eigenvalues; leave it out")


def _wanted_indices(n: int, by_index: Bounds | None, by_value: Bounds | None) -> range:
    if by_index is not None and by_value is not None:
        raise ValueError("give subset_by_index or subset_by_value, not both")
    if by_value is not None and not (len(by_value) == 2 and by_value[0] < by_value[1]):
        raise ValueError(f"subset_by_value is (low, high) with low < high, not {by_value!r}")
    if by_index is None or n == 0:
        return range(n)
    first, last = map(int, by_index)
    if not 0 <= first <= last < n:
        raise ValueError(f"subset_by_index is (first, last) with 0 <= first <= last <= {n - 1}, not {by_index!r}")
    return range(first, last + 1)


def _pairs(a: Array, b: Array | None, lower: bool, wanted: range, values_only: bool) -> tuple[Array, Array]:
    """The library gives either end of the spectrum, so it is asked for the shorter one that holds those wanted."""
    n = len(a)
    skipped = wanted.start if n - wanted.start < wanted.stop else 0
    end = {"highest": n - skipped} if skipped else {"lowest": wanted.stop} if wanted.stop < n else {}
    with run("eigh", with_real_diagonal(a), None if b is None else with_real_diagonal(b), triangle=triangle(lower),
             values_only=values_only, **end) as result:
        for warning in result.warnings if b is not None else ():  # LAPACK loses those digits in silence
            if "condition" in warning:
                warn_as_scipy(warning)
        part = slice(wanted.start - skipped, wanted.stop - skipped)
        values = take(result, "eigenvalues")[part]
        return values, np.empty((0, len(values)), a.dtype) if values_only else take(result, "eigenvectors")[:, part]


def _pairs_of_product(a: Array, b: Array, lower: bool, wanted: range, values_only: bool, kind: int) -> tuple[Array, Array]:
    """With b = Uᴴ U, both a b and b a have the eigenvalues of U a Uᴴ, and their vectors follow from its."""
    try:
        factor = factor_hermitian(b, lower)
    except LinAlgError as error:
        raise LinAlgError(f"in b, {error}") from None
    upper = factor.conj().T if lower else factor
    with run("multiply", with_real_diagonal(a), upper, triangle=triangle(lower), adjoint_second=True) as half:
        reduced = compute("multiply", upper, half)
    values, vectors = _pairs(reduced, None, lower, wanted, values_only)
    if values_only:
        return values, vectors
    with substitute(upper, vectors, False) if kind == 2 else run("multiply", upper, vectors, adjoint=True) as result:
        return values, take(result)


def _eigh(function: str, a: Input, b: Input | None, lower: bool, values_only: bool, kind: int, check_finite: bool,
          by_index: Bounds | None, by_value: Bounds | None, driver: str | None) -> Any:
    _check_driver(driver, b is not None, by_index is not None or by_value is not None)
    matrices = in_narrowest_type(*as_arrays(function, *([a] if b is None else [a, b])))
    for name, matrix in zip("ab", matrices):
        require_square(matrix, name)
    if matrices[0].shape[-1] != matrices[-1].shape[-1]:
        raise ValueError(f"a and b differ in their order: {matrices[0].shape} and {matrices[-1].shape}")
    if b is not None and kind not in (1, 2, 3):
        raise ValueError(f"type is 1, 2 or 3, not {kind!r}")
    wanted = _wanted_indices(matrices[0].shape[-1], by_index, by_value)
    if check_finite:
        require_finite(*matrices)

    def one(a: Array, b: Array | None = None) -> Any:
        if a.size == 0:
            values, vectors = np.empty(0, real_type(a)), np.empty_like(a)
        elif b is None or kind == 1:
            values, vectors = _pairs(a, b, lower, wanted, values_only)
        else:
            values, vectors = _pairs_of_product(a, b, lower, wanted, values_only, kind)
        if by_value is not None:
            is_inside = (by_value[0] < values) & (values <= by_value[1])
            values, vectors = values[is_inside], vectors[:, is_inside]
        return values if values_only else (values, vectors)

    return over_batch(one, *((matrix, 2) for matrix in matrices))


@overload
def eigh(a: Input, b: Input | None = None, *, lower: bool = True, eigvals_only: Literal[False] = False,
         overwrite_a: bool = False, overwrite_b: bool = False, type: int = 1, check_finite: bool = True,
         subset_by_index: Bounds | None = None, subset_by_value: Bounds | None = None,
         driver: EighDriver | None = None) -> tuple[Array, Array]: ...
@overload
def eigh(a: Input, b: Input | None = None, *, lower: bool = True, eigvals_only: Literal[True],
         overwrite_a: bool = False, overwrite_b: bool = False, type: int = 1, check_finite: bool = True,
         subset_by_index: Bounds | None = None, subset_by_value: Bounds | None = None,
         driver: EighDriver | None = None) -> Array: ...
@overload
def eigh(a: Input, b: Input | None = None, *, lower: bool = True, eigvals_only: bool,
         overwrite_a: bool = False, overwrite_b: bool = False, type: int = 1, check_finite: bool = True,
         subset_by_index: Bounds | None = None, subset_by_value: Bounds | None = None,
         driver: EighDriver | None = None) -> Any: ...
@together
def eigh(a: Input, b: Input | None = None, *, lower: bool = True, eigvals_only: bool = False,
         overwrite_a: bool = False, overwrite_b: bool = False, type: int = 1, check_finite: bool = True,
         subset_by_index: Bounds | None = None, subset_by_value: Bounds | None = None,
         driver: EighDriver | None = None) -> Any:
    """(w, v): the ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.

    The lower triangles are read, or with `lower=False` the upper ones. With a positive definite `b`, `type` 1 solves
    a v = w b v, 2 solves a b v = w v, and 3 solves b a v = w v. `subset_by_index` is (first, last), counted from 0, and
    `subset_by_value` is (low, high], which takes as long as all pairs do. Every `driver` is the same algorithm.

    >>> w, v = linalg.eigh([[2, 1], [1, 2]], subset_by_index=[1, 1])
    >>> w.round(6), v.T.round(3)
    (array([3.]), array([[0.707, 0.707]]))
    """
    return _eigh("eigh", a, b, lower, bool(eigvals_only), type, check_finite, subset_by_index, subset_by_value, driver)


@together
def eigvalsh(a: Input, b: Input | None = None, *, lower: bool = True, overwrite_a: bool = False,
             overwrite_b: bool = False, type: int = 1, check_finite: bool = True,
             subset_by_index: Bounds | None = None, subset_by_value: Bounds | None = None,
             driver: EighDriver | None = None) -> Array:
    """The eigenvalues of `eigh`, without the vectors.

    >>> linalg.eigvalsh([[2, 1], [1, 2]]).round(6)
    array([1., 3.])
    """
    return np.asarray(_eigh("eigvalsh", a, b, lower, True, type, check_finite, subset_by_index, subset_by_value, driver))


def singular_values(a: Array) -> Array:
    return compute("svd", a, values_only=True) if a.size else np.empty(0, real_type(a))


def _completed(columns: Array) -> Array:
    """A unitary matrix that begins with these orthonormal columns."""
    rows, count = columns.shape
    if count == rows:
        return columns
    if count == 0:
        return np.eye(rows, dtype=columns.dtype)
    with run("qr", columns, mode="complete") as result:
        unitary = take(result, "Q")
    unitary[:, :count] = columns
    return unitary


def _svd(a: Array, full_matrices: bool) -> tuple[Array, Array, Array]:
    if a.size == 0:
        u, s, vh = np.empty((len(a), 0), a.dtype), singular_values(a), np.empty((0, a.shape[1]), a.dtype)
    else:
        with run("svd", a) as result:
            u, s, vh = (take(result, name) for name in ("U", "S", "Vh"))
    return (_completed(u), s, _completed(vh.T).T) if full_matrices else (u, s, vh)


@overload
def svd(a: Input, full_matrices: bool = True, compute_uv: Literal[True] = True, overwrite_a: bool = False,
        check_finite: bool = True, lapack_driver: SvdDriver = "gesdd") -> tuple[Array, Array, Array]: ...
@overload
def svd(a: Input, full_matrices: bool = True, *, compute_uv: Literal[False], overwrite_a: bool = False,
        check_finite: bool = True, lapack_driver: SvdDriver = "gesdd") -> Array: ...
@overload
def svd(a: Input, full_matrices: bool = True, compute_uv: bool = True, overwrite_a: bool = False,
        check_finite: bool = True, lapack_driver: SvdDriver = "gesdd") -> Any: ...
@together
def svd(a: Input, full_matrices: bool = True, compute_uv: bool = True, overwrite_a: bool = False,
        check_finite: bool = True, lapack_driver: SvdDriver = "gesdd") -> Any:
    """(U, s, Vh) with a = U @ diag(s) @ Vh, where s descends; or with `compute_uv=False`, s alone.

    U and Vh are square, or with `full_matrices=False` have min(M, N) vectors. Both drivers are the same algorithm.

    >>> u, s, vh = linalg.svd([[3, 0], [4, 0], [0, 2]])
    >>> u.shape, s.round(6), vh.shape
    ((3, 3), array([5., 2.]), (2, 2))
    """
    if lapack_driver not in ("gesdd", "gesvd"):
        failure = ValueError if isinstance(lapack_driver, str) else TypeError
        raise failure(f"lapack_driver is 'gesdd' or 'gesvd', not {lapack_driver!r}")
    matrix, = in_narrowest_type(*as_arrays("svd", a))
    require_matrix(matrix)
    return over_batch(lambda a: _svd(a, full_matrices) if compute_uv else singular_values(a), (matrix, 2))


@together
def svdvals(a: Input, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The singular values, descending.

    >>> linalg.svdvals([[3, 0], [4, 0], [0, 2]]).round(6)
    array([5., 2.])
    """
    matrix, = in_narrowest_type(*as_arrays("svdvals", a))
    require_matrix(matrix)
    return np.asarray(over_batch(singular_values, (matrix, 2)))


@together
def polar(a: Input, side: Literal["right", "left"] = "right") -> tuple[Array, Array]:
    """(u, p) with a = u @ p, or for the "left" side a = p @ u.

    u has orthonormal columns or rows, and p is Hermitian and positive semidefinite.

    >>> u, p = linalg.polar([[0, -2], [3, 0]])
    >>> p.diagonal().round(6), np.allclose(u, [[0, -1], [1, 0]])
    (array([3., 2.]), True)
    """
    if side not in ("right", "left"):
        raise ValueError(f"side is 'right' or 'left', not {side!r}")
    matrix, = in_narrowest_type(*as_arrays("polar", a))
    require_matrix(matrix)

    def one(a: Array) -> tuple[Array, Array]:
        if a.size == 0:
            return np.empty_like(a), np.zeros((a.shape[side == "right"],) * 2, a.dtype)
        with run("svd", a) as result:
            unitary = compute("multiply", Dataset(result, "U"), Dataset(result, "Vh"))
            roots = np.sqrt(take(result, "S"))
            vectors = take(result, "Vh").conj().T if side == "right" else take(result, "U")
        vectors *= roots
        return unitary, compute("gram", vectors)

    u, p = over_batch(one, (matrix, 2))
    return u, p
