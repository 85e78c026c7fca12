"""The suites of the Python package. Run as a script, with REPEAT and CASES, it times one side of one."""

import functools
import sys

import numpy as np
from dense import best_openblas_kernels, python_peer
from measure import Row, cases, harness, median_seconds, on_cores, serve


def package_call(operation, a, b, **options):
    sys.path.insert(0, str(harness.PROGRAM.parent / "python"))
    import echelon

    if operation == "solve":
        return lambda: echelon.solve(a, b, **options)
    factor = echelon.cholesky(a, triangle="upper", **options) if operation == "cholesky" else echelon.lu(a, **options)
    return lambda: factor.solve(b)


def cupy_call(operation, a, b):
    import cupy
    from cupyx.scipy import linalg

    if operation == "solve":
        return lambda: cupy.linalg.solve(cupy.asarray(a), cupy.asarray(b)).get()
    if operation != "cholesky":
        factor = linalg.lu_factor(cupy.asarray(a))
        return lambda: linalg.lu_solve(factor, cupy.asarray(b)).get()
    lower = cupy.asfortranarray(cupy.linalg.cholesky(cupy.asarray(a)))
    return lambda: linalg.solve_triangular(lower, linalg.solve_triangular(lower, cupy.asarray(b), lower=True),
                                           lower=True, trans="C").get()


def scipy_call(operation, a, b):
    """A kept factor is neither copied nor searched for NaN again, and `cho_solve` would be slower."""
    from scipy import linalg

    if operation == "solve":
        return lambda: linalg.solve(a, b)
    if operation != "cholesky":
        factors, pivots = linalg.lu_factor(a)
        factor = np.asfortranarray(factors), pivots
        return lambda: linalg.lu_solve(factor, b, check_finite=False)
    upper = np.asfortranarray(linalg.cholesky(a))
    trsv = linalg.get_blas_funcs("trsv", (upper,))
    return lambda: trsv(upper, trsv(upper, b, trans=2))


CALLS = {"echelon": package_call, "echelon_cpu": functools.partial(package_call, device="cpu"), "CuPy": cupy_call,
         "SciPy": scipy_call}
# `refined` is `lu` of a matrix with entries of unlike sizes, whose solutions echelon also refines against it.
NAMES = {"solve": "solve from arrays", "lu": "solve, kept lu", "cholesky": "solve, kept cholesky",
         "refined": "solve, kept lu, refined"}


@functools.lru_cache(1)
def matrix(kind, dtype, n):
    if kind == "cholesky":
        a = np.full((n, n), 0.5, dtype)
        np.fill_diagonal(a, n)
        return a
    a = np.random.default_rng(1).random((n, n)).astype(dtype, copy=False)
    return np.power(a, 8, out=a) if kind == "refined" else a


def time_case(side, dtype, n, repeat):
    peer, operation = side.split()
    a, b = matrix("lu" if operation == "solve" else operation, dtype, n), np.random.default_rng(2).random(n).astype(dtype)
    call = CALLS[peer](operation, a, b)
    seconds = median_seconds(call, lambda: None, repeat)
    x = call()
    assert np.abs(a @ x - b).max() < 16 * n * harness.epsilon(dtype) * (n * np.abs(x).max() + 1), side
    return seconds


def rows_against(options, ours, peer, solve_sizes, kept_sizes, **settings):
    chosen = [*cases(options, ("solve",), solve_sizes),
              *cases(options, ("lu", "cholesky", "refined"), kept_sizes, defaults=("lu", "cholesky"))]
    timings = (python_peer("calls.py", [(f"{side} {operation}", *rest) for operation, *rest in chosen], options.repeat,
                           **settings) for side in (ours, peer))
    for (operation, dtype, size), seconds, peer_seconds in zip(chosen, *timings):
        yield Row(NAMES[operation], dtype, size, 1, seconds, peer, peer_seconds)


def package(options):
    """from NumPy arrays to one, copies included, against CuPy: a solve, and a further one with a kept factor"""
    yield from rows_against(options, "echelon", "CuPy", (1024, 16384), (4096, 16384))


def package_scipy(options):
    """the same on two cores, or on --cores, against SciPy"""
    cores = options.cores or 2
    env = {**best_openblas_kernels(), "OPENBLAS_NUM_THREADS": str(cores)}
    yield from rows_against(options, "echelon_cpu", "SciPy", (16, 1024), (1024, 4096), env=env, **on_cores(cores))


SUITES = (package, package_scipy)

if __name__ == "__main__":
    serve(time_case)
