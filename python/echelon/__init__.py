"""Dense linear algebra on any OpenCL device, across MPI ranks. Every result has passed a check.

An operand is an array, a pandas frame or series, a matrix name such as "data.h5:/K", a factor, a kernel or a result
of `run`; none is ever changed. Operands are matched by their labels. Results are arrays, or with `labels=True` pandas
objects. Keywords are the program's options, with _ for -. Each function names its own, and `Options` those that all
share, such as `transpose`, `shift`, `type`, `context` and `comm`.
"""

from __future__ import annotations

from typing import Any, Literal, Sequence, overload

from ._context import Context
from ._descriptors import describe as _describe
from ._frames import Values
from ._keywords import ContextOptions, Operand, Options, Unpack
from ._library import EchelonWarning, Error, NoResultError, library as _library
from ._results import Factor, Kernel, Result, main_dataset as _main_dataset, run_as as _run_as

__all__ = [
    "Context", "ContextOptions", "EchelonWarning", "Error", "Factor", "Kernel", "NoResultError", "Options", "Result",
    "cholesky", "convert", "dft", "eigen", "generate", "gram", "inverse", "kernel", "lu", "multiply", "qr", "ref",
    "rref", "run", "solve",
]
__version__: str = _library.echelon_version().decode()


def solve(a: Operand, b: Operand, *, transpose_second: bool = False, spd: bool = False, jitter: bool = False,
          mixed: bool = False, quadratic: bool = False, force: bool = False, variance: float | None = None,
          **options: Unpack[Options]) -> Values:
    """X in A X = B, a vector if B is one. A may be a `Factor`.

    transpose_second
        Uses B's transpose, not conjugated.
    spd
        A is Hermitian positive definite: goes through Cholesky, in half the work.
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
    """
    return _main_dataset("solve", a, b, dict(options, transpose_second=transpose_second, spd=spd, jitter=jitter,
                                             mixed=mixed, quadratic=quadratic, force=force, variance=variance))


def cholesky(a: Operand, *, lower: bool = False, jitter: bool = False, **options: Unpack[Options]) -> Factor:
    """A = Uᴴ U for a positive definite A. The dataset is "U".

    lower
        The dataset is "L", where A = L Lᴴ.
    jitter
        When it fails, retries with a growing shift of the diagonal, and warns which was used.
    """
    return _run_as(Factor, "cholesky", a, None, dict(options, lower=lower, jitter=jitter))


def lu(a: Operand, **options: Unpack[Options]) -> Factor:
    """A[permutation] = L U. The datasets are "LU", where L's unit diagonal is implied, and "permutation"."""
    return _run_as(Factor, "lu", a, None, dict(options))


def inverse(a: Operand, *, spd: bool = False, jitter: bool = False, force: bool = False, diagonal: bool = False,
            **options: Unpack[Options]) -> Values:
    """A⁻¹. A may be a `Factor`.

    spd
        A is Hermitian positive definite: goes through Cholesky, in half the work.
    jitter
        When Cholesky fails, retries with a growing shift of the diagonal, and warns which was used.
    force
        Gives the result although A is singular to working precision.
    diagonal
        Gives only the inverse's diagonal.
    """
    return _main_dataset("inverse", a, None, dict(options, spd=spd, jitter=jitter, force=force, diagonal=diagonal))


def ref(a: Operand, *, tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values]:
    """A row echelon form, and its pivot columns, counted from 0.

    tolerance
        The size up to which a pivot counts as zero.
    """
    with _run_as(Result, "ref", a, None, dict(options, tolerance=tolerance)) as result:
        return result["R"], result["pivot_columns"]


def rref(a: Operand, *, tolerance: float | None = None, **options: Unpack[Options]) -> tuple[Values, Values]:
    """The reduced row echelon form, and its pivot columns, counted from 0.

    tolerance
        The size up to which a pivot counts as zero.
    """
    with _run_as(Result, "rref", a, None, dict(options, tolerance=tolerance)) as result:
        return result["R"], result["pivot_columns"]


@overload
def qr(a: Operand, *, mode: Literal["r"], **options: Unpack[Options]) -> Values: ...
@overload
def qr(a: Operand, *, mode: Literal["reduced", "complete"] | None = None,
       **options: Unpack[Options]) -> tuple[Values, Values]: ...
def qr(a: Operand, *, mode: Literal["reduced", "complete", "r"] | None = None,
       **options: Unpack[Options]) -> tuple[Values, Values] | Values:
    """Q and R in A = Q R. Q has orthonormal columns, and R's diagonal is real and not negative.

    mode
        As for `numpy.linalg.qr`: "reduced", the default; "complete", for a square Q; or "r", which gives R alone.
    """
    with _run_as(Result, "qr", a, None, dict(options, mode=mode)) as result:
        return result["R"] if mode == "r" else (result["Q"], result["R"])


def eigen(a: Operand, *, tolerance: float | None = None, max_iterations: int | None = None, count: int | None = None,
          **options: Unpack[Options]) -> tuple[Any, Values]:
    """The eigenvalue of largest modulus, and its vector.

    tolerance
        The relative accuracy.
    max_iterations
        Raises `NoResultError` after so many iterations.
    count
        For a Hermitian A: gives so many eigenvalues, the largest modulus first, and their vectors as columns.
    """
    settings = dict(options, tolerance=tolerance, max_iterations=max_iterations, count=count)
    with _run_as(Result, "eigen", a, None, settings) as result:
        if "eigenvalues" in result.datasets:
            return result["eigenvalues"], result["eigenvectors"]
        return result["eigenvalue"][0], result["eigenvector"]


def dft(x: Operand, *, inverse: bool = False, axis: Literal["rows", "columns", "both"] | None = None,
        norm: Literal["backward", "ortho", "forward"] | None = None, method: Literal["fft", "direct"] | None = None,
        **options: Unpack[Options]) -> Values:
    """The discrete Fourier transform, as `numpy.fft.fft` defines it.

    inverse
        The inverse transform.
    axis
        Transforms each row (the default), each column, or in two dimensions. A vector is one signal.
    norm
        Which direction is divided by the length, as in NumPy. Default: "backward".
    method
        The fast transform (the default), or the product with the DFT matrix.
    """
    return _main_dataset("dft", x, None, dict(options, inverse=inverse, axis=axis, norm=norm, method=method))


def multiply(a: Operand, b: Operand, *, transpose_second: bool = False, **options: Unpack[Options]) -> Values:
    """A B, where a vector is a column.

    transpose_second
        Uses B's transpose, not conjugated.
    """
    return _main_dataset("multiply", a, b, dict(options, transpose_second=transpose_second))


def gram(x: Operand, *, center: bool = False, **options: Unpack[Options]) -> Values:
    """X Xᴴ, exactly Hermitian.

    center
        Subtracts from each column of X its mean, before any `transpose`.
    """
    return _main_dataset("gram", x, None, dict(options, center=center))


def kernel(kind: str, x: Operand, y: Operand = None, *, transpose_second: bool = False,
           length: float | Sequence[float] | None = None, variance: float | None = None,
           **options: Unpack[Options]) -> Kernel:
    """The covariance of the points in X's rows with those in Y's, or with themselves.

    `kind` is "gaussian", "exponential", "matern32" or "matern52". `numpy.asarray` gives the entries.

    transpose_second
        The points of Y are its columns.
    length
        Divides the coordinates by this length, or each by its own. Default: 1.
    variance
        The covariance of a point with itself. Default: 1.
    """
    return Kernel(kind, x, y, dict(options, transpose_second=transpose_second, length=length, variance=variance))


def convert(a: Operand, **options: Unpack[Options]) -> Values:
    """The entries of a matrix, from a file in any of the program's formats."""
    return _main_dataset("convert", a, None, dict(options))


def generate(kind: str, size: int | tuple[int, int], **options: Unpack[Options]) -> Values:
    """The test matrix that "gen:KIND:SIZE" names."""
    shape = "x".join(map(str, size)) if isinstance(size, tuple) else size
    matrix = _main_dataset("generate", None, None, dict(options, kind=kind, size=shape))
    return matrix.reshape(len(matrix), -1) if isinstance(size, tuple) and len(size) == 2 else matrix


def run(operation: str, a: Operand = None, b: Operand = None, **options: object) -> Result:
    """Any operation, with its function's keywords: for its verdict, or to leave its result on the devices."""
    return _run_as(Factor if "gives-factor" in _describe(operation).traits else Result, operation, a, b, options)
