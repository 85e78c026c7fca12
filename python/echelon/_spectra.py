"""Eigenvalues and singular values."""

from __future__ import annotations

from typing import Any, Literal, overload

from ._frames import Values
from ._keywords import Operand, Options, Unpack
from ._result import Result
from ._running import run_as
from ._signatures import with_shared_keywords


@with_shared_keywords
def eigen(a: Operand, *, tolerance: float | None = None, max_iterations: int | None = None, count: int | None = None,
          **options: Unpack[Options]) -> tuple[Any, Values]:
    """The eigenvalue of largest modulus, and its vector.

    tolerance
        The relative accuracy.
    max_iterations
        Raises `NoResultError` after so many iterations.
    count
        For a Hermitian A: gives so many eigenvalues, the largest modulus first, and their vectors as columns.

    >>> value, vector = echelon.eigen([[2.0, 1.0], [1.0, 2.0]])
    >>> print(round(value, 6), vector.round(3))
    3.0 [0.707 0.707]
    """
    settings = dict(options, tolerance=tolerance, max_iterations=max_iterations, count=count)
    with run_as(Result, "eigen", a, None, settings) as result:
        if "eigenvalues" in result.datasets:
            return result["eigenvalues"], result["eigenvectors"]
        return result["eigenvalue"][0], result["eigenvector"]


@overload
def eigh(a: Operand, b: Operand = None, *, values_only: Literal[True], lowest: int | None = None,
         highest: int | None = None, **options: Unpack[Options]) -> Values: ...
@overload
def eigh(a: Operand, b: Operand = None, *, values_only: Literal[False] = False, lowest: int | None = None,
         highest: int | None = None, **options: Unpack[Options]) -> tuple[Values, Values]: ...
@overload
def eigh(a: Operand, b: Operand = None, *, values_only: bool, lowest: int | None = None,
         highest: int | None = None, **options: Unpack[Options]) -> tuple[Values, Values] | Values: ...
@with_shared_keywords
def eigh(a: Operand, b: Operand = None, *, values_only: bool = False, lowest: int | None = None,
         highest: int | None = None, **options: Unpack[Options]) -> tuple[Values, Values] | Values:
    """The ascending eigenvalues of a Hermitian A, and its orthonormal eigenvectors as columns.

    With a positive definite B, they are those of A v = w B v, and Vᴴ B V = I.

    values_only
        Gives the eigenvalues alone, in far less time and memory.
    lowest
        Gives only so many of the lowest pairs.
    highest
        Gives only so many of the highest pairs, still ascending.

    >>> values, vectors = echelon.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> values.round(6), vectors[:, 1].round(3)
    (array([1., 3.]), array([0.707, 0.707]))
    """
    with run_as(Result, "eigh", a, b, dict(options, values_only=values_only, lowest=lowest, highest=highest)) as result:
        return (result["eigenvalues"], result["eigenvectors"]) if "eigenvectors" in result else result["eigenvalues"]


@overload
def svd(a: Operand, *, values_only: Literal[True], count: int | None = None, center: bool = False,
        tolerance: float | None = None, **options: Unpack[Options]) -> Values: ...
@overload
def svd(a: Operand, *, values_only: Literal[False] = False, count: int | None = None, center: bool = False,
        tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values, Values]: ...
@overload
def svd(a: Operand, *, values_only: bool, count: int | None = None, center: bool = False,
        tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values, Values] | Values: ...
@with_shared_keywords
def svd(a: Operand, *, values_only: bool = False, count: int | None = None, center: bool = False,
        tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values, Values] | Values:
    """U, S and Vh in A = U diag(S) Vh. S descends, and has min(M, N) values.

    values_only
        Gives S alone.
    count
        Gives only so many of the largest values, and their vectors.
    center
        Subtracts from each column its mean, before any `transpose`: Vh's rows are then the principal components.
    tolerance
        For the rank in `run`'s verdict, values up to so many times the largest count as zero.
        Default: min(2 ε max(M, N), √ε).

    >>> u, s, vh = echelon.svd([[3.0, 0.0], [4.0, 0.0], [0.0, 2.0]])
    >>> u.shape, s.round(6), vh.shape
    ((3, 2), array([5., 2.]), (2, 2))
    """
    settings = dict(options, values_only=values_only, count=count, center=center, tolerance=tolerance)
    with run_as(Result, "svd", a, None, settings) as result:
        return (result["U"], result["S"], result["Vh"]) if "U" in result else result["S"]
