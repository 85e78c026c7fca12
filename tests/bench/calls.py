"""The suite of the Python package. Run as a script, with REPEAT and CASES, it times one side of it."""

import functools
import sys

import numpy as np
from dense import python_peer
from measure import Row, cases, harness, median_seconds, serve


def package_call(operation, a, b):
    sys.path.insert(0, str(harness.PROGRAM.parent / "python"))
    import echelon

    if operation == "solve":
        return lambda: echelon.solve(a, b)
    factor = echelon.lu(a) if operation == "lu" else echelon.cholesky(a, triangle="upper")
    return lambda: factor.solve(b)


def cupy_call(operation, a, b):
    import cupy
    from cupyx.scipy import linalg

    if operation == "solve":
        return lambda: cupy.linalg.solve(cupy.asarray(a), cupy.asarray(b)).get()
    if operation == "lu":
        factor = linalg.lu_factor(cupy.asarray(a))
        return lambda: linalg.lu_solve(factor, cupy.asarray(b)).get()
    lower = cupy.asfortranarray(cupy.linalg.cholesky(cupy.asarray(a)))
    return lambda: linalg.solve_triangular(lower, linalg.solve_triangular(lower, cupy.asarray(b), lower=True),
                                           lower=True, trans="C").get()


@functools.lru_cache(1)
def matrix(is_definite, dtype, n):
    if not is_definite:
        return np.random.default_rng(1).random((n, n)).astype(dtype, copy=False)
    a = np.full((n, n), 0.5, dtype)
    np.fill_diagonal(a, n)
    return a


def time_case(side, dtype, n, repeat):
    peer, operation = side.split()
    a, b = matrix(operation == "cholesky", dtype, n), np.random.default_rng(2).random(n).astype(dtype)
    call = (package_call if peer == "echelon" else cupy_call)(operation, a, b)
    seconds = median_seconds(call, lambda: None, repeat)
    x = call()
    assert np.abs(a @ x - b).max() < 16 * n * harness.epsilon(dtype) * (n * np.abs(x).max() + 1), side
    return seconds


def package(options):
    """from NumPy arrays to one, copies included, against CuPy: a solve, and a further one with a kept factor"""
    chosen = cases(options, ("solve", "lu", "cholesky"), (16384,))
    ours, theirs = (python_peer("calls.py", [(f"{peer} {operation}", *rest) for operation, *rest in chosen], options.repeat)
                    for peer in ("echelon", "cupy"))
    for (operation, dtype, size), seconds, peer_seconds in zip(chosen, ours, theirs):
        name = "solve from arrays" if operation == "solve" else f"solve, kept {operation}"
        yield Row(name, dtype, size, 1, seconds, "CuPy", peer_seconds)


SUITES = (package,)

if __name__ == "__main__":
    serve(time_case)
