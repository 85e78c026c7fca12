"""Products, transforms, and making matrices."""

from __future__ import annotations

from typing import Literal, Sequence

from ._frames import Values
from ._kernel import Kernel
from ._keywords import Operand, Options, Unpack
from ._running import main_dataset
from ._signatures import with_shared_keywords


@with_shared_keywords
def multiply(a: Operand, b: Operand, **options: Unpack[Options]) -> Values:
    """A B, where a vector is a column.

    >>> echelon.multiply([[1.0, 2.0], [3.0, 4.0]], [1.0, 1.0])
    array([3., 7.])
    """
    return main_dataset("multiply", a, b, dict(options))


@with_shared_keywords
def gram(x: Operand, *, center: bool = False, **options: Unpack[Options]) -> Values:
    """X Xᴴ, exactly Hermitian.

    center
        Subtracts from each column of X its mean, before any `transpose`.

    >>> echelon.gram([[1.0], [2.0], [3.0]], center=True, transpose=True)
    array([[2.]])
    """
    return main_dataset("gram", x, None, dict(options, center=center))


@with_shared_keywords
def kernel(kind: str, x: Operand, y: Operand = None, *, length: float | Sequence[float] | None = None,
           variance: float | None = None, **options: Unpack[Options]) -> Kernel:
    """The covariance of the points in X's rows with those in Y's, or with themselves.

    `kind` is "gaussian", "exponential", "matern32" or "matern52". `numpy.asarray` gives the entries.

    length
        Divides the coordinates by this length, or each by its own. Default: 1.
    variance
        The covariance of a point with itself. Default: 1.

    >>> k = echelon.kernel("gaussian", [0.0, 1.0, 2.0])
    >>> echelon.solve(k, [1.0, 2.0, 1.0], spd=True, shift=0.1).round(3)
    array([-0.181,  2.018, -0.181])
    """
    return Kernel(kind, x, y, dict(options, length=length, variance=variance))


@with_shared_keywords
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

    >>> echelon.dft([1.0, 2.0]).real
    array([ 3., -1.])
    """
    return main_dataset("dft", x, None, dict(options, inverse=inverse, axis=axis, norm=norm, method=method))


@with_shared_keywords
def convert(a: Operand, **options: Unpack[Options]) -> Values:
    """The entries of a matrix, from a file in any of the program's formats.

    >>> np.save("a.npy", [[1, 2], [3, 4]])
    >>> echelon.convert("a.npy", transpose=True)
    array([[1., 3.],
           [2., 4.]])
    """
    return main_dataset("convert", a, None, dict(options))


@with_shared_keywords
def generate(kind: str, size: int | tuple[int, int], **options: Unpack[Options]) -> Values:
    """The test matrix that "gen:KIND:SIZE" names.

    >>> echelon.generate("hilbert", 2).round(3)
    array([[1.   , 0.5  ],
           [0.5  , 0.333]])
    """
    shape = "x".join(map(str, size)) if isinstance(size, tuple) else size
    matrix = main_dataset("generate", None, None, dict(options, kind=kind, size=shape))
    return matrix.reshape(len(matrix), -1) if isinstance(size, tuple) and len(size) == 2 else matrix
