"""QR, least squares and prediction."""

from __future__ import annotations

from typing import Any, Literal, overload

from ._frames import Values
from ._keywords import Operand, Options, Unpack
from ._result import Result
from ._running import main_dataset, run_as
from ._signatures import with_shared_keywords


@overload
def qr(a: Operand, *, mode: Literal["r"], as_lapack: bool = False, pivot: Literal[False] = False,
       **options: Unpack[Options]) -> Values: ...
@overload
def qr(a: Operand, *, mode: Literal["reduced", "complete"] | None = None, as_lapack: bool = False,
       pivot: Literal[False] = False, **options: Unpack[Options]) -> tuple[Values, Values]: ...
@overload
def qr(a: Operand, *, mode: Literal["reduced", "complete", "r", "raw"] | None = None, as_lapack: bool = False,
       pivot: bool = False, **options: Unpack[Options]) -> Any: ...
@with_shared_keywords
def qr(a: Operand, *, mode: Literal["reduced", "complete", "r", "raw"] | None = None, as_lapack: bool = False,
       pivot: bool = False, **options: Unpack[Options]) -> Any:
    """Q and R in A = Q R. Q has orthonormal columns, and R's diagonal is real and not negative.

    mode
        "reduced", the default; "complete", for a square Q; "r", which gives R alone; or "raw", which gives Q, R, and
        LAPACK's reflectors I - τ v vᴴ as the columns V and the vector tau.
    as_lapack
        Gives R's diagonal the signs that LAPACK's geqrf gives it.
    pivot
        Factors A[:, permutation], so that R's diagonal falls, and gives that permutation last. It is far slower.

    >>> q, r = echelon.qr([[3.0], [4.0]])
    >>> q.T.round(6), r.round(6)
    (array([[0.6, 0.8]]), array([[5.]]))
    """
    with run_as(Result, "qr", a, None, dict(options, mode=mode, as_lapack=as_lapack, pivot=pivot)) as result:
        parts = tuple(result[name] for name in ("Q", "R", "V", "tau", "permutation") if name in result)
    return parts if len(parts) > 1 else parts[0]


@with_shared_keywords
def lstsq(a: Operand, b: Operand, *, intercept: bool = False, tolerance: float | None = None,
          **options: Unpack[Options]) -> Values:
    """The X of least norm among those that minimise ‖A X - B‖₂, a vector if B is one.

    `echelon.run("lstsq", a, b)` also has "standard_errors" and "residual_norms", and the rank in its verdict.

    intercept
        Puts a column of ones before A's, labelled "intercept".
    tolerance
        With A's columns scaled alike, singular values up to so many times the largest count as zero.
        Default: min(2 ε max(M, N), √ε).

    >>> echelon.lstsq([0.0, 1.0, 2.0], [1.0, 3.0, 5.0], intercept=True).round(6)
    array([1., 2.])
    """
    return main_dataset("lstsq", a, b, dict(options, intercept=intercept, tolerance=tolerance))


@with_shared_keywords
def predict(k: Operand, y: Operand, *, at: Operand = None, variance: float | Operand = None, trend: Operand = None,
            trend_at: Operand = None, mean: complex | None = None, jitter: bool = False, force: bool = False,
            main: Literal["mean", "variance", "effects", "weights", "coefficients", "standard_errors"] | None = None,
            **options: Unpack[Options]) -> Result:
    """The best linear unbiased prediction from observations y with covariance K: kriging, a Gaussian process or GBLUP.

    K may be a `Kernel` or a Cholesky `Factor`. The mean is unknown, unless it is given. The result has the "weights",
    and the "coefficients" of the mean and the trend with their "standard_errors". Its verdict has "log_likelihood"
    and "restricted_log_likelihood".

    at
        The N x T covariances of the observations with the targets. Adds the datasets "mean" and "effects".
    variance
        A target's own variance: a number, or a vector with one for each. Adds the dataset "variance".
    trend
        Regressors at the observations, as columns.
    trend_at
        The same regressors at the targets.
    mean
        The mean is known to be this.
    jitter
        When Cholesky fails, retries with a growing shift of the diagonal, and warns which was used.
    force
        Gives the result although K is singular to working precision.
    main
        The dataset that comes first, and so is the one in a .csv, .npy or .mtx file. Default: "mean", else "weights".

    >>> places, levels = [0.0, 1.0, 2.0], [10.0, 12.0, 10.0]
    >>> k, c = echelon.kernel("exponential", places), echelon.kernel("exponential", places, [1.0, 0.5])
    >>> p = echelon.predict(k, levels, at=c, variance=1.0)
    >>> p["mean"].round(2), p["variance"].round(2)
    (array([12.  , 10.94]), array([0.  , 0.47]))
    """
    return run_as(Result, "predict", k, y, dict(options, at=at, variance=variance, trend=trend, trend_at=trend_at,
                                                mean=mean, jitter=jitter, force=force, main=main))
