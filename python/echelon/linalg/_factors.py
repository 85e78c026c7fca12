"""LU and Cholesky factors as LAPACK stores them, so that they pass between these functions and SciPy's."""

from __future__ import annotations

from typing import Any, Literal, overload

import numpy as np

from .._arrays import Array, on_host
from ._calls import run, take, together, warn_as_scipy
from ._inputs import (Input, as_arrays, in_narrowest_type, over_batch, place, real_type, require_finite, require_matrix,
                      require_rows, require_square, triangle, with_real_diagonal)
from ._systems import Transposition, substitute, transposition


def _exchanges_for(order: Array, count: int) -> Array:
    """LAPACK's pivots, by which the first `count` rows come to be those of `order`."""
    rows, places = list(range(len(order))), list(range(len(order)))
    pivots = []
    for i, wanted in enumerate(order[:count].tolist()):
        pivots.append(at := places[wanted])
        rows[at], places[rows[i]] = rows[i], at
    return np.array(pivots, np.int32)


def _order_after(pivots: Array, rows: int) -> Array:
    order = list(range(rows))
    for i, at in enumerate(pivots.tolist()):
        order[i], order[at] = order[at], order[i]
    return np.array(order, np.intp)


def _lu(a: Array, into: Array | None = None) -> tuple[Array, Array]:
    """The packed factors of a[order], and that order."""
    if a.size == 0:
        return np.empty_like(a), np.arange(len(a))
    with run("lu", a, as_lapack=True) as result:
        return take(result, "LU", into), take(result, "permutation")


@together
def lu_factor(a: Input, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Array]:
    """(lu, piv) for `lu_solve`: L and U in one array, and LAPACK's pivots. Row i was exchanged with row piv[i].

    A singular matrix has them too, with a `LinAlgWarning`.

    >>> linalg.lu_factor([[1, 2], [2, 2]])
    (array([[2. , 2. ],
           [0.5, 1. ]]), array([1, 1], dtype=int32))
    """
    matrix, = in_narrowest_type(*as_arrays("lu_factor", a))
    require_matrix(matrix)
    into = place(matrix, overwrite_a)

    def one(a: Array) -> tuple[Array, Array]:
        packed, order = _lu(a, into)
        for zero in np.flatnonzero(packed.diagonal() == 0)[:1]:
            warn_as_scipy(f"Singular matrix: diagonal number {zero + 1} of U is exactly zero")
        return packed, _exchanges_for(order, min(a.shape))

    packed, pivots = over_batch(one, (matrix, 2))
    return packed, pivots


@together
def lu_solve(lu_and_piv: tuple[Input, Input], b: Input, trans: Transposition = 0, overwrite_b: bool = False,
             check_finite: bool = True) -> Array:
    """x in a @ x = b, from what this module's `lu_factor` or SciPy's gave. `trans` is as for `solve_triangular`.

    Each call sends the factors to the device. `echelon.lu` keeps them there.

    >>> linalg.lu_solve(linalg.lu_factor([[1, 2], [2, 2]]), [3, 4])
    array([1., 1.])
    """
    factors, exchanges = lu_and_piv
    packed, rhs = in_narrowest_type(*as_arrays("lu_solve", factors, b))
    require_square(packed, "lu")
    require_rows(packed, rhs)
    pivots, n = np.asarray(on_host(exchanges)), packed.shape[-1]
    if pivots.shape[-1:] != (n,) or not np.isin(pivots, np.arange(n)).all():
        raise ValueError(f"piv must hold {n} row numbers, counted from 0, as lu_factor gives them")
    options, into = transposition(trans), place(rhs, overwrite_b, packed, pivots[..., np.newaxis])

    def one(lu: Array, piv: Array, b: Array) -> Array:
        x = np.empty_like(b) if into is None else into
        if b.size == 0:
            return x
        order = _order_after(piv, n)
        if not options:
            with substitute(lu, b[order], True, unit_diagonal=True) as half, substitute(lu, half, False) as whole:
                return take(whole, into=into)
        with substitute(lu, b, False, **options) as half, substitute(lu, half, True, unit_diagonal=True, **options) as whole:
            x[order] = take(whole)
        return x

    return np.asarray(over_batch(one, (packed, 2), (pivots.astype(np.intp), 1), (rhs, 2)))


@overload
def lu(a: Input, permute_l: Literal[False] = False, overwrite_a: bool = False, check_finite: bool = True,
       p_indices: bool = False) -> tuple[Array, Array, Array]: ...
@overload
def lu(a: Input, permute_l: Literal[True], overwrite_a: bool = False, check_finite: bool = True,
       p_indices: bool = False) -> tuple[Array, Array]: ...
@overload
def lu(a: Input, permute_l: bool, overwrite_a: bool = False, check_finite: bool = True,
       p_indices: bool = False) -> tuple[Array, ...]: ...
@together
def lu(a: Input, permute_l: bool = False, overwrite_a: bool = False, check_finite: bool = True,
       p_indices: bool = False) -> tuple[Array, ...]:
    """(P, L, U) with a = P @ L @ U, for any shape and rank.

    With `p_indices`, P is a vector, and a = L[P] @ U. With `permute_l`, the result is (P @ L, U).

    >>> p, l, u = linalg.lu([[1, 2], [2, 2]])
    >>> p @ l @ u
    array([[1., 2.],
           [2., 2.]])
    """
    matrix, = in_narrowest_type(*as_arrays("lu", a))
    require_matrix(matrix)

    def one(a: Array) -> tuple[Array, ...]:
        (packed, order), k = _lu(a), min(a.shape)
        lower, upper = np.tril(packed[:, :k], -1), np.triu(packed[:k])
        np.fill_diagonal(lower, 1)
        rows = np.argsort(order).astype(np.int32)
        if permute_l:
            return lower[rows], upper
        rows = rows if k else rows[:0]
        if p_indices:
            return rows, lower, upper
        permutation = np.zeros((len(rows), len(rows)), real_type(a))
        permutation[np.arange(len(rows)), rows] = 1
        return permutation, lower, upper

    return tuple(over_batch(one, (matrix, 2)))


def factor_hermitian(a: Array, lower: object, into: Array | None = None) -> Array:
    if a.size == 0:
        return np.empty_like(a)
    with run("cholesky", with_real_diagonal(a), triangle=triangle(lower), lower=bool(lower)) as result:
        return take(result, into=into)


def _cholesky(given: Array, lower: bool, overwrite_a: bool, check_finite: bool) -> Array:
    matrix = np.atleast_2d(in_narrowest_type(given)[0])
    require_square(matrix)
    if check_finite:
        require_finite(matrix)
    into = place(matrix, overwrite_a, orders="CF")
    return np.asarray(over_batch(lambda a: factor_hermitian(a, lower, into), (matrix, 2)))


@together
def cholesky(a: Input, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """U with a = Uᴴ U, or with `lower` L with a = L Lᴴ. Only that triangle of `a` is read.

    Raises `LinAlgError` unless `a` is positive definite.

    >>> linalg.cholesky([[4, 2], [2, 10]], lower=True)
    array([[2., 0.],
           [1., 3.]])
    """
    return _cholesky(as_arrays("cholesky", a)[0], lower, overwrite_a, check_finite)


@together
def cho_factor(a: Input, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> tuple[Array, Any]:
    """(c, lower) for `cho_solve`, where c is as `cholesky` gives it.

    >>> linalg.cho_factor([[4, 2], [2, 10]])
    (array([[2., 1.],
           [0., 3.]]), False)
    """
    c = _cholesky(as_arrays("cho_factor", a)[0], lower, overwrite_a, check_finite)
    return c, np.full(c.shape[:-2], lower) if c.ndim > 2 else lower


@together
def cho_solve(c_and_lower: tuple[Input, Any], b: Input, overwrite_b: bool = False, check_finite: bool = True) -> Array:
    """x in a @ x = b, from what this module's `cho_factor` or SciPy's gave. Only the factor's triangle is read.

    Each call sends the factor to the device. `echelon.cholesky` keeps it there.

    >>> linalg.cho_solve(linalg.cho_factor([[4, 2], [2, 10]]), [6, 12])
    array([1., 1.])
    """
    factor, is_lower = c_and_lower
    matrix, rhs = in_narrowest_type(*as_arrays("cho_solve", factor, b))
    require_square(matrix, "c")
    require_rows(matrix, rhs)
    if check_finite:
        require_finite(matrix)
    flags = np.asarray(is_lower, bool)
    into = place(rhs, overwrite_b and flags.ndim == 0, matrix)

    def one(c: Array, lower: Array, b: Array) -> Array:
        if b.size == 0:
            return np.empty_like(b)
        with substitute(c, b, lower, adjoint=not lower) as half, substitute(c, half, lower, adjoint=bool(lower)) as whole:
            return take(whole, into=into)

    return np.asarray(over_batch(one, (matrix, 2), (flags, 0), (rhs, 2)))
