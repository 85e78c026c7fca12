"""Solutions, inverses and determinants."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Union

import numpy as np
from numpy.linalg import LinAlgError

from .._arrays import Array, on_host
from .._result import Result
from ._calls import run, take, together, warn_as_scipy
from ._inputs import (Input, as_arrays, epsilon, in_narrowest_type, in_promoted_type, over_batch, place, real_type,
                      require_finite, require_rows, require_square, triangle, with_real_diagonal)

Structure = Literal["general", "gen", "diagonal", "tridiagonal", "banded", "upper triangular", "lower triangular",
                    "positive definite", "pos", "symmetric", "sym", "hermitian", "her"]
Transposition = Union[int, Literal["N", "T", "C"]]

_STRUCTURES = {None: "gen", "gen": "gen", "general": "gen", "banded": "gen", "pos": "pos", "positive definite": "pos",
               "sym": "sym", "symmetric": "sym", "her": "her", "hermitian": "her", "diagonal": "diagonal",
               "tridiagonal": "tridiagonal", "upper triangular": "upper", "lower triangular": "lower"}
# Up to this order a determinant is the product of the pivots. Above it, the logarithm's rounding is far under theirs.
_PRODUCT_ORDER = 256


def transposition(trans: object) -> dict[str, bool]:
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"trans is 0, 1 or 2, or 'N', 'T' or 'C', not {trans!r}")
    return {} if trans in (0, "N") else {"transpose" if trans in (1, "T") else "adjoint": True}


def _as_assumed(a: Array, structure: str, lower: bool) -> tuple[Array, dict[str, Any]]:
    """The operand and the options by which the library reads what SciPy reads."""
    if structure in ("upper", "lower"):
        return a, {"triangular": structure}
    if structure == "diagonal":
        return np.diag(a.diagonal()), {"triangular": "upper"}
    if structure == "tridiagonal":
        return np.triu(np.tril(a, 1), -1), {}
    if structure == "sym" and a.dtype.kind == "c":
        upper = a.T if lower else a
        return np.where(np.tri(len(a), dtype=bool), upper.T, upper), {}
    if structure == "gen":
        return a, {}
    return with_real_diagonal(a), {"triangle": triangle(lower), "spd": structure == "pos"}


def _detected(a: Array, structure: str) -> str:
    """A triangle is solved entry by entry, to far more digits than its condition promises. Its edges rule most others out."""
    if structure == "gen" and len(a) > 1:
        for name, upper in (("upper", a), ("lower", a.T)):
            if not (upper[1:, 0].any() or upper[-1, :-1].any() or np.tril(upper, -1).any()):
                return name
    return structure


def _has_zero_pivot(operand: Array, options: dict[str, Any]) -> bool:
    """Equal rows cancel exactly when rows are exchanged, and equal columns when columns are. Elsewhere, fused products
    leave their rounding."""
    for transpose in (False, True):
        with suppress(LinAlgError), run("lu", operand, as_lapack=True, transpose=transpose,
                                        triangle=options.get("triangle")) as factors:
            if not any(factors.verdict["det_sign"]):
                return True
    return False


def _judge_condition(result: Result, a: Array, structure: str, lower: bool) -> None:
    """The library's rcond is that of the balanced matrix. SciPy's also counts rows and columns of unlike sizes."""
    is_eliminated = structure not in ("upper", "lower", "diagonal", "pos")
    if is_eliminated and result.verdict["rcond"] < epsilon(a) and _has_zero_pivot(*_as_assumed(a, structure, lower)):
        raise LinAlgError("the matrix is singular: a pivot is exactly zero")
    rcond = min(result.verdict["rcond"], result.verdict.get("scale_ratio", 1))
    if structure in ("upper", "lower", "diagonal"):
        sizes = np.abs(a.diagonal())
        rcond = min(rcond, float(sizes.min()) / float(sizes.max()))
    if rcond < epsilon(a):
        warn_as_scipy(f"An ill-conditioned matrix (rcond about {rcond:.2g}): the result may not be accurate")


def _solve(a: Array, b: Array, structure: str, lower: bool, transposed: bool, into: Array | None) -> Array:
    if b.size == 0:
        return np.empty_like(b)
    structure = _detected(a, structure)
    operand, options = _as_assumed(a, structure, lower)
    with run("solve", operand, b, force=True, transpose=transposed, **options) as result:
        _judge_condition(result, a, structure, lower)
        return take(result, into=into)


@together
def solve(a: Input, b: Input, lower: bool = False, overwrite_a: bool = False, overwrite_b: bool = False,
          check_finite: bool = True, assume_a: Structure | None = None, transposed: bool = False) -> Array:
    """x in a @ x = b, or with `transposed` in a.T @ x = b.

    `assume_a` says which entries of `a` are read. For "pos", "sym" and "her" they are the upper triangle, or with `lower`
    the lower one. Raises `LinAlgError` for a singular matrix, and gives a `LinAlgWarning` for a nearly singular one.

    >>> linalg.solve([[2, 1], [0, 4]], [4, 8])
    array([1., 2.])
    """
    if assume_a not in _STRUCTURES:
        raise ValueError(f"assume_a={assume_a!r} is not a recognized matrix structure")
    structure = _STRUCTURES[assume_a]
    matrix, rhs = in_promoted_type(*as_arrays("solve", a, b))
    matrix, rhs = np.atleast_2d(matrix), np.atleast_1d(rhs)
    require_square(matrix)
    if transposed and matrix.dtype.kind == "c":
        raise NotImplementedError("scipy.linalg.solve can currently not transpose a complex matrix, and so neither "
                                  "does this; give a.T or a.conj().T")
    if check_finite and (structure != "gen" or rhs.size == 0):
        require_finite(matrix)
    if matrix.size == 1 and rhs.shape[-min(rhs.ndim, 2)] != 1:  # a number divides a b of any shape
        x = _solve(matrix.reshape(1, 1), rhs.reshape(1, rhs.size), "gen", False, False, None)
        return x.reshape(rhs.shape if rhs.ndim == 1 else np.broadcast_shapes(matrix.shape, rhs.shape))
    require_rows(matrix, rhs)
    into = place(rhs, overwrite_b, matrix)
    x = over_batch(lambda a, b: _solve(a, b, structure, lower, bool(transposed), into), (matrix, 2), (rhs, 2))
    return np.asarray(x)


def substitute(a: Array, b: Array | Result, lower: object, **options: bool) -> Result:
    """Like LAPACK's trtrs, it refuses only a zero on the diagonal."""
    zeros = [] if options.get("unit_diagonal") else np.flatnonzero(a.diagonal() == 0).tolist()
    if zeros:
        raise LinAlgError(f"singular matrix: entry {zeros[0]} of the triangle's diagonal is zero")
    return run("solve", a, b, triangular=triangle(lower), force=True, **options)


@together
def solve_triangular(a: Input, b: Input, trans: Transposition = 0, lower: bool = False, unit_diagonal: bool = False,
                     overwrite_b: bool = False, check_finite: bool = True) -> Array:
    """x in a @ x = b, for the upper triangle of `a`, or with `lower` the lower one.

    `trans` is 1 or "T" for its transpose, and 2 or "C" for its conjugate transpose. With `unit_diagonal` the diagonal is
    taken for ones.

    >>> linalg.solve_triangular([[2, 0], [1, 4]], [2, 9], lower=True)
    array([1., 2.])
    """
    matrix, rhs = in_narrowest_type(*as_arrays("solve_triangular", a, b))
    require_square(matrix)
    require_rows(matrix, rhs)
    if check_finite:
        require_finite(matrix)
    options, into = transposition(trans), place(rhs, overwrite_b, matrix)

    def one(a: Array, b: Array) -> Array:
        if b.size == 0:
            return np.empty_like(b)
        with substitute(a, b, lower, unit_diagonal=bool(unit_diagonal), **options) as result:
            return take(result, into=into)

    return np.asarray(over_batch(one, (matrix, 2), (rhs, 2)))


@together
def inv(a: Input, overwrite_a: bool = False, check_finite: bool = True, *, assume_a: Structure | None = None,
        lower: bool = False) -> Array:
    """The inverse. `assume_a`, `lower`, the exception and the warning are as for `solve`.

    >>> linalg.inv([[2, 1], [2, 3]])
    array([[ 0.75, -0.25],
           [-0.5 ,  0.5 ]])
    """
    matrix, = in_narrowest_type(*as_arrays("inv", a))
    require_square(matrix)
    structure, into = _STRUCTURES[assume_a], place(matrix, overwrite_a)
    if check_finite and structure != "gen":
        require_finite(matrix)

    def one(a: Array) -> Array:
        if a.size == 0 or _detected(a, structure) in ("upper", "lower", "diagonal"):
            return _solve(a, np.eye(len(a), dtype=a.dtype), structure, lower, False, into)
        operand, options = _as_assumed(a, structure, lower)
        with run("inverse", operand, force=True, **options) as result:
            _judge_condition(result, a, structure, lower)
            return take(result, into=into)

    return np.asarray(over_batch(one, (matrix, 2)))


def _lu_for_determinant(a: Array) -> Result:
    """Where the pivots grow so much that the factors fail their check, those of the transpose seldom do."""
    try:
        return run("lu", a)
    except LinAlgError:
        return run("lu", a, transpose=True)


def _sign_and_logarithm(factors: Result) -> tuple[Any, float]:
    sign = complex(*factors.verdict["det_sign"])
    return sign if factors.dtype.kind == "c" else sign.real, factors.verdict["log_abs_det"]


def _product_of_moduli(pivots: Array) -> float:
    """Exponents add apart, so that only the whole product can overflow."""
    fractions, exponents = np.frexp(np.abs(pivots.astype(complex)))
    return float(np.ldexp(np.prod(fractions), exponents.sum()))


def _determinant(a: Array) -> Any:
    kind = np.complex128 if a.dtype.kind == "c" else np.float64
    if a.size == 0:
        return kind(1)
    with _lu_for_determinant(a) as factors, np.errstate(over="ignore", under="ignore"):
        sign, logarithm = _sign_and_logarithm(factors)
        size = _product_of_moduli(take(factors).diagonal()) if len(a) <= _PRODUCT_ORDER else float(np.exp(logarithm))
    parts = [part * size if part else 0.0 for part in (sign.real, sign.imag)]  # no NaN from 0 times infinity
    return np.complex128(complex(*parts)) if kind is np.complex128 else np.float64(parts[0])


@together
def det(a: Input, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The determinant, in double precision. That of a large matrix easily overflows or underflows: see `slogdet`.

    >>> print(linalg.det([[1, 2], [2, 2]]), linalg.det([[1, 2], [2, 4]]))
    -2.0 0.0
    """
    matrix, = as_arrays("det", a)
    require_square(matrix)
    if not np.can_cast(matrix.dtype, complex):
        raise TypeError(f"{matrix.dtype} cannot be cast to float(32, 64) or complex(64, 128) without loss")
    return over_batch(_determinant, (in_narrowest_type(matrix)[0], 2))


class SlogdetResult(NamedTuple):
    """The determinant is sign * exp(logabsdet)."""

    sign: Any
    logabsdet: Any


def _slogdet(a: Array) -> tuple[Any, Any]:
    sign, logarithm = 1, 0.0
    if a.size:
        with _lu_for_determinant(a) as factors:
            sign, logarithm = _sign_and_logarithm(factors)
    return a.dtype.type(sign), real_type(a).type(logarithm if sign else -math.inf)


@together
def slogdet(a: Input) -> SlogdetResult:
    """The determinant's sign and the logarithm of its modulus, as `numpy.linalg.slogdet` gives them: 0 and -inf if it is 0.

    >>> sign, logarithm = linalg.slogdet(-1e200 * np.eye(3))
    >>> print(sign, round(logarithm, 2))
    -1.0 1381.55
    """
    if isinstance(a, np.ma.MaskedArray):
        raise ValueError("slogdet takes no masked array; fill it in")
    matrix = np.asarray(on_host(a))
    if matrix.ndim < 2 or matrix.shape[-2] != matrix.shape[-1]:
        raise LinAlgError(f"slogdet takes a square matrix or a batch of them, not the shape {matrix.shape}")
    if matrix.dtype.kind not in "biu" and matrix.dtype.char not in "fdFD":
        raise TypeError(f"slogdet does not compute in {matrix.dtype}")
    return SlogdetResult(*over_batch(_slogdet, (in_promoted_type(matrix)[0], 2)))
