"""A factorization that stays on the devices."""

from __future__ import annotations

from typing import Any

from ._context import Context
from ._frames import Values
from ._keywords import Operand, Options, Unpack
from ._library import USAGE, Error, Handle
from ._result import Origin, Result
from ._running import main_dataset
from ._signatures import with_shared_keywords


class Factor(Result):
    """A factorization that stays on the devices, for any number of solves.

    It stands for the matrix that was factored, so it is no array. It is a mapping of its datasets, as in `f["U"]`.

    >>> f = echelon.cholesky([[4.0, 2.0], [2.0, 10.0]])
    >>> list(f), f.solve([6.0, 12.0])
    (['U'], array([1., 1.]))
    """

    def __init__(self, context: Context, handle: Handle, origin: Origin) -> None:
        super().__init__(context, handle, origin)
        self._why_no_array = ("a Factor stands for the matrix that was factored, and is no array; for the factor's own "
                              f'entries, take f["{self.datasets[0]}"]')

    def _of_square(self, name: str) -> Any:
        if name not in self.verdict:
            raise Error(f"only a square matrix has {name}", USAGE)
        return self.verdict[name]

    @property
    def rcond(self) -> float:
        """The reciprocal condition number of the balanced matrix, estimated."""
        return float(self._of_square("rcond"))

    @property
    def log_abs_det(self) -> float:
        """The logarithm of the determinant's modulus."""
        return float(self._of_square("log_abs_det"))

    @property
    def det_sign(self) -> complex:
        """As in `numpy.linalg.slogdet`: a float for a real matrix."""
        sign = complex(*self._of_square("det_sign"))
        return sign if self.dtype.kind == "c" else sign.real

    @with_shared_keywords
    def solve(self, b: Operand, *, spd: bool = False, jitter: bool = False, mixed: bool = False, quadratic: bool = False,
              force: bool = False, variance: float | None = None, **options: Unpack[Options]) -> Values:
        """As `echelon.solve`, with the matrix behind this factor.

        >>> echelon.lu([[2.0, 1.0], [0.0, 4.0]]).solve([2.0, 9.0], transpose=True)
        array([1., 2.])
        """
        return main_dataset("solve", self, b, dict(options, spd=spd, jitter=jitter, mixed=mixed, quadratic=quadratic,
                                                   force=force, variance=variance))

    @with_shared_keywords
    def inverse(self, *, spd: bool = False, jitter: bool = False, force: bool = False, diagonal: bool = False,
                **options: Unpack[Options]) -> Values:
        """As `echelon.inverse`, of the matrix behind this factor.

        >>> echelon.cholesky([[4.0, 0.0], [0.0, 16.0]]).inverse(diagonal=True)
        array([0.25  , 0.0625])
        """
        return main_dataset("inverse", self, None, dict(options, spd=spd, jitter=jitter, force=force, diagonal=diagonal))
