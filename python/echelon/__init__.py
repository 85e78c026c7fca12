"""Dense linear algebra on any OpenCL device, across MPI ranks. Every result has passed a check.

An operand is an array, a pandas frame or series, a matrix name such as "data.h5:/K", a factor, a kernel or a result
of `run`; none is ever changed. Operands are matched by their labels. Results are arrays, or with `labels=True` pandas
objects. Keywords are the program's options, with _ for -. `comm=` takes an mpi4py communicator, whose ranks then all
make the call and all get the result; `context=` takes a `Context`.
"""

from __future__ import annotations

from typing import Any

from ._context import Context
from ._frames import Values
from ._library import EchelonWarning, Error, NoResultError, library as _library
from ._results import Factor, Kernel, Operand, Result, main_dataset as _main_dataset, run_as as _run_as

__all__ = [
    "Context", "EchelonWarning", "Error", "Factor", "Kernel", "NoResultError", "Result", "cholesky", "convert", "dft",
    "eigen", "generate", "gram", "inverse", "kernel", "lu", "multiply", "ref", "rref", "run", "solve",
]
__version__: str = _library.echelon_version().decode()


def solve(a: Operand, b: Operand, **options: Any) -> Values:
    """X in A X = B, a vector if B is one; with `quadratic=True`, the vector of bᴴ A⁻¹ b for B's columns."""
    return _main_dataset("solve", a, b, options)


def cholesky(a: Operand, **options: Any) -> Factor:
    """A = Uᴴ U for a positive definite A. The dataset is "U", or with `lower=True` "L"."""
    return _run_as(Factor, "cholesky", a, None, options)


def lu(a: Operand, **options: Any) -> Factor:
    """A[permutation] = L U. The datasets are "LU", where L's unit diagonal is implied, and "permutation"."""
    return _run_as(Factor, "lu", a, None, options)


def inverse(a: Operand, **options: Any) -> Values:
    """A⁻¹, or with `diagonal=True` its diagonal."""
    return _main_dataset("inverse", a, None, options)


def _echelon_form(operation: str, a: Operand, options: dict[str, Any]) -> tuple[Values, Values]:
    with _run_as(Result, operation, a, None, options) as result:
        return result["R"], result["pivot_columns"]


def ref(a: Operand, **options: Any) -> tuple[Values, Values]:
    """A row echelon form, and its pivot columns, counted from 0."""
    return _echelon_form("ref", a, options)


def rref(a: Operand, **options: Any) -> tuple[Values, Values]:
    """The reduced row echelon form, and its pivot columns, counted from 0."""
    return _echelon_form("rref", a, options)


def eigen(a: Operand, **options: Any) -> tuple[Any, Values]:
    """The eigenvalue of largest modulus and its vector; with `count=k`, k of them, and the vectors as columns."""
    with _run_as(Result, "eigen", a, None, options) as result:
        if "eigenvalues" in result.datasets:
            return result["eigenvalues"], result["eigenvectors"]
        return result["eigenvalue"][0], result["eigenvector"]


def dft(x: Operand, **options: Any) -> Values:
    """The discrete Fourier transform of a vector or of each row, as `numpy.fft.fft` defines it."""
    return _main_dataset("dft", x, None, options)


def multiply(a: Operand, b: Operand, **options: Any) -> Values:
    """A B, where a vector is a column."""
    return _main_dataset("multiply", a, b, options)


def gram(x: Operand, **options: Any) -> Values:
    """X Xᴴ, exactly Hermitian."""
    return _main_dataset("gram", x, None, options)


def kernel(kind: str, x: Operand, y: Operand = None, **options: Any) -> Kernel:
    """The covariance of the points in X's rows with those in Y's, or with themselves.

    `kind` is "gaussian", "exponential", "matern32" or "matern52". `numpy.asarray` gives the entries.
    """
    return Kernel(kind, x, y, options)


def convert(a: Operand, **options: Any) -> Values:
    """The entries of a matrix, from a file in any of the program's formats."""
    return _main_dataset("convert", a, None, options)


def generate(kind: str, size: int | tuple[int, int], **options: Any) -> Values:
    """The test matrix that "gen:KIND:SIZE" names."""
    shape = "x".join(map(str, size)) if isinstance(size, tuple) else size
    matrix = _main_dataset("generate", None, None, {**options, "kind": kind, "size": shape})
    return matrix.reshape(len(matrix), -1) if isinstance(size, tuple) and len(size) == 2 else matrix


def run(operation: str, a: Operand = None, b: Operand = None, **options: Any) -> Result:
    """Any operation, for its verdict, or to leave its result on the devices for the next."""
    return _run_as(Factor if operation in ("cholesky", "lu") else Result, operation, a, b, options)
