"""The suites of echelon.linalg. Run as a script, with REPEAT and CASES, it times one side of them."""

import functools
import sys

import numpy as np
from dense import python_peer
from measure import Row, cases, harness, median_seconds, serve

OPERATIONS = ("solve", "inv", "eigh", "cholesky", "qr", "svd", "lstsq")


@functools.lru_cache(1)
def matrix(is_definite, dtype, n):
    """Where a Hermitian one is wanted, the lower triangle stands for it."""
    a = np.random.default_rng(1).random((n, n)).astype(dtype, copy=False)
    a[np.diag_indices(n)] += is_definite * n**0.5
    return a


def like_scipy(linalg, operation, a, b):
    return {"solve": lambda: linalg.solve(a, b), "inv": lambda: linalg.inv(a), "eigh": lambda: linalg.eigh(a, driver="evd"),
            "cholesky": lambda: linalg.cholesky(a, lower=True), "qr": lambda: linalg.qr(a), "svd": lambda: linalg.svd(a),
            "lstsq": lambda: linalg.lstsq(a, b)[0]}[operation]


def with_cupy(operation, a, b):
    import cupy

    def call():
        found = getattr(cupy.linalg, operation)(*map(cupy.asarray, (a, b) if operation in ("solve", "lstsq") else (a,)))
        found = found[0] if operation == "lstsq" else found
        return [part.get() for part in found] if isinstance(found, tuple) else found.get()

    return call


def error_of(operation, a, b, found):
    """On a few rows."""
    rows = np.arange(0, len(a), len(a) // 4)
    hermitian = np.where(np.arange(len(a)) <= rows[:, None], a[rows], a[:, rows].T)
    if operation in ("solve", "lstsq"):
        return a[rows] @ found - b[rows]
    if operation == "inv":
        return found[rows] @ a - (np.arange(len(a)) == rows[:, None])
    if operation == "eigh":
        return hermitian @ found[1] - found[1][rows] * found[0]
    if operation == "cholesky":
        return found[rows] @ found.conj().T - hermitian
    return (found[0][rows] * found[1] if operation == "svd" else found[0][rows]) @ found[-1] - a[rows]


def time_case(side, dtype, n, repeat):
    peer, operation = side.split()
    a, b = matrix(operation == "cholesky", dtype, n), np.random.default_rng(2).random(n).astype(dtype)
    if peer == "CuPy":
        call = with_cupy(operation, a, b)
    elif peer == "SciPy":
        import scipy.linalg
        call = like_scipy(scipy.linalg, operation, a, b)
    else:
        sys.path.insert(0, str(harness.PROGRAM.parent / "python"))
        from echelon import linalg
        configure_once(linalg, peer.partition(":")[2])
        call = like_scipy(linalg, operation, a, b)
    last = []  # freeing it is not timed
    seconds = median_seconds(lambda: last.append(call()), last.clear, repeat)
    size = max(np.abs(last[0][:8]).max(), 1) if operation in ("solve", "inv", "lstsq") else 1
    assert np.abs(error_of(operation, a, b, last[0])).max() < 30 * n**1.5 * harness.epsilon(dtype) * size, side
    return seconds


@functools.lru_cache(1)
def configure_once(linalg, device):
    linalg.configure(device=device)


def beside(options, peer, chosen):
    ours, theirs = (python_peer("drop_in.py", [(f"{side} {operation}", *rest) for operation, *rest in chosen], options.repeat)
                    for side in (f"echelon:{options.device}", peer))
    for (operation, dtype, size), seconds, peer_seconds in zip(chosen, ours, theirs):
        yield Row(f"linalg.{operation}", dtype, size, 1, seconds, peer, peer_seconds)


def linalg_cupy(options):
    """echelon.linalg against CuPy, from NumPy arrays to NumPy arrays, with the copies and echelon's checks"""
    return beside(options, "CuPy", cases(options, OPERATIONS, (16384,), defaults=OPERATIONS[:3]))


def linalg_scipy(options):
    """the same against SciPy on all cores, to find the order from which echelon is the faster"""
    return beside(options, "SciPy", cases(options, OPERATIONS, (256, 512, 1024, 2048, 4096)))


SUITES = (linalg_cupy, linalg_scipy)

if __name__ == "__main__":
    serve(time_case)
