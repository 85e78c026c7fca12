"""Linear systems, their factorizations, and echelon forms."""

from __future__ import annotations

from typing import Literal

from ._factor import Factor
from ._frames import Values
from ._keywords import Operand, Options, Unpack
from ._result import Result
from ._running import main_dataset, run_as
from ._signatures import with_shared_keywords


@with_shared_keywords
def solve(a: Operand, b: Operand, *, spd: bool = False, triangular: Literal["upper", "lower"] | None = None,
          unit_diagonal: bool = False, jitter: bool = False, mixed: bool = False, quadratic: bool = False,
          force: bool = False, variance: float | None = None, **options: Unpack[Options]) -> Values:
    """X in A X = B, a vector if B is one. A may be a `Factor`.

    spd
        A is Hermitian positive definite: goes through Cholesky, in half the work.
    triangular
        A is this triangle, before any `transpose`, and is not factored. The other triangle may hold anything.
    unit_diagonal
        With `triangular`, takes the diagonal for ones.
    jitter
        When Cholesky fails, retries with a growing shift of the diagonal, and warns which was used.
    mixed
        Factors in single precision and refines to double; falls back by itself when that fails.
    quadratic
        Gives the vector of bᴴ A⁻¹ b for B's columns, where A is positive definite.
    force
        Gives the result although A is singular to working precision.
    variance
        With `quadratic`, gives this minus each bᴴ A⁻¹ b.

    >>> echelon.solve([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0])
    array([1., 2.])
    """
    return main_dataset("solve", a, b, dict(options, spd=spd, triangular=triangular, unit_diagonal=unit_diagonal,
                                            jitter=jitter, mixed=mixed, quadratic=quadratic, force=force,
                                            variance=variance))


@with_shared_keywords
def cholesky(a: Operand, *, lower: bool = False, jitter: bool = False, **options: Unpack[Options]) -> Factor:
    """A = Uᴴ U for a positive definite A. The dataset is "U".

    lower
        The dataset is "L", where A = L Lᴴ.
    jitter
        When it fails, retries with a growing shift of the diagonal, and warns which was used.

    >>> echelon.cholesky([[4.0, 2.0], [2.0, 10.0]], lower=True)["L"]
    array([[2., 0.],
           [1., 3.]])
    """
    return run_as(Factor, "cholesky", a, None, dict(options, lower=lower, jitter=jitter))


@with_shared_keywords
def lu(a: Operand, *, as_lapack: bool = False, **options: Unpack[Options]) -> Factor:
    """A[permutation] = L U. The datasets are "LU", where L's unit diagonal is implied, and "permutation".

    as_lapack
        Takes the pivots that LAPACK's getrf takes, by not bringing the rows to one size first.

    >>> f = echelon.lu([[1.0, 2.0], [2.0, 2.0]])
    >>> f["permutation"], f.solve([3.0, 4.0])
    (array([1, 0]), array([1., 1.]))
    """
    return run_as(Factor, "lu", a, None, dict(options, as_lapack=as_lapack))


@with_shared_keywords
def inverse(a: Operand, *, spd: bool = False, jitter: bool = False, force: bool = False, diagonal: bool = False,
            pseudo: bool = False, tolerance: float | None = None, **options: Unpack[Options]) -> Values:
    """A⁻¹. A may be a `Factor`.

    spd
        A is Hermitian positive definite: goes through Cholesky, in half the work.
    jitter
        When Cholesky fails, retries with a growing shift of the diagonal, and warns which was used.
    force
        Gives the result although A is singular to working precision.
    diagonal
        Gives only the inverse's diagonal.
    pseudo
        Gives the pseudo-inverse of a matrix of any shape and rank.
    tolerance
        With `pseudo`, singular values up to so many times the largest count as zero. Default: as for `svd`.

    >>> echelon.inverse([[2.0, 1.0], [2.0, 3.0]])
    array([[ 0.75, -0.25],
           [-0.5 ,  0.5 ]])
    """
    return main_dataset("inverse", a, None, dict(options, spd=spd, jitter=jitter, force=force, diagonal=diagonal,
                                                 pseudo=pseudo, tolerance=tolerance))


@with_shared_keywords
def ref(a: Operand, *, tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values]:
    """A row echelon form, and its pivot columns, counted from 0.

    tolerance
        The size up to which a pivot counts as zero.

    >>> form, pivot_columns = echelon.ref([[1.0, 2.0, 3.0], [2.0, 4.0, 8.0]])
    >>> pivot_columns
    array([0, 2])
    """
    with run_as(Result, "ref", a, None, dict(options, tolerance=tolerance)) as result:
        return result["R"], result["pivot_columns"]


@with_shared_keywords
def rref(a: Operand, *, tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values]:
    """The reduced row echelon form, and its pivot columns, counted from 0.

    tolerance
        The size up to which a pivot counts as zero.

    >>> form, pivot_columns = echelon.rref([[2.0, 4.0], [1.0, 2.0]])
    >>> form[0], pivot_columns
    (array([1., 2.]), array([0]))
    """
    with run_as(Result, "rref", a, None, dict(options, tolerance=tolerance)) as result:
        return result["R"], result["pivot_columns"]
