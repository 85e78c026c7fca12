"""The dense functions of `scipy.linalg`, computed and checked by echelon.

    from echelon import linalg        # in place of: from scipy import linalg

The signatures, conventions, exceptions and leading batch dimensions are SciPy's, and labels are ignored. `slogdet` is
NumPy's. `configure` chooses the device or the ranks. SciPy itself is not needed, and never called.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.linalg import LinAlgError

from ._calls import LinAlgWarning, configure
from ._factors import cho_factor, cho_solve, cholesky, lu, lu_factor, lu_solve
from ._least_squares import lstsq, pinv, qr
from ._spectra import eigh, eigvalsh, polar, svd, svdvals
from ._systems import SlogdetResult, det, inv, slogdet, solve, solve_triangular

__all__ = [
    "LinAlgError", "LinAlgWarning", "SlogdetResult", "cho_factor", "cho_solve", "cholesky", "configure", "det", "eigh",
    "eigvalsh", "inv", "lstsq", "lu", "lu_factor", "lu_solve", "pinv", "polar", "qr", "slogdet", "solve",
    "solve_triangular", "svd", "svdvals",
]

if not TYPE_CHECKING:  # a type checker would take every name for one of ours

    def __getattr__(name: str) -> object:
        raise AttributeError(f"echelon.linalg has no {name!r}; if SciPy has it, import it from scipy.linalg")
