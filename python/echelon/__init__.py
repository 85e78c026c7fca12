"""Dense linear algebra on any OpenCL device, across MPI ranks. Every result has passed a check.

An operand is an array, a pandas frame or series, a matrix name such as "data.h5:/K", a factor, a kernel or a result
of `run`; none is ever changed. Operands are matched by their labels. Results are arrays, or with `labels=True` pandas
objects. Keywords are the program's options, with _ for -. Each function names its own, and `Options` those that all
share, such as `transpose`, `shift`, `type`, `context` and `comm`.

`echelon.linalg` has the same mathematics under the names and conventions of `scipy.linalg`.
"""

from __future__ import annotations

from . import linalg
from ._context import Context
from ._descriptors import describe as _describe
from ._factor import Factor
from ._kernel import Kernel
from ._keywords import ContextOptions, Operand, Options
from ._least_squares import lstsq, predict, qr
from ._library import EchelonWarning, Error, NoResultError, library as _library
from ._linear_systems import cholesky, inverse, lu, ref, rref, solve
from ._matrices import convert, dft, generate, gram, kernel, multiply
from ._result import Result
from ._running import run_as as _run_as
from ._spectra import eigen, eigh, svd

__all__ = [
    "Context", "ContextOptions", "EchelonWarning", "Error", "Factor", "Kernel", "NoResultError", "Operand", "Options",
    "Result", "cholesky", "convert", "dft", "eigen", "eigh", "generate", "gram", "inverse", "kernel", "linalg", "lstsq",
    "lu", "multiply", "predict", "qr", "ref", "rref", "run", "solve", "svd",
]
__version__: str = _library.echelon_version().decode()


def run(operation: str, a: Operand = None, b: Operand = None, **options: object) -> Result:
    """Any operation, with its function's keywords: for its verdict, or to leave its result on the devices.

    >>> result = echelon.run("solve", [[2.0, 0.0], [0.0, 4.0]], [2.0, 8.0])
    >>> result["X"], result.verdict["rcond"]
    (array([1., 2.]), 1.0)
    """
    return _run_as(Factor if "gives-factor" in _describe(operation).traits else Result, operation, a, b, options)
