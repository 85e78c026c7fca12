"""peer_qr_lapack.py REPEAT CASES: times OpenBLAS's QR through SciPy, in place on column-major data. R alone counts the
faster of geqrf and geqrt, whose panels are recursive."""

import numpy as np
from measure import LAPACK_PREFIX, median_seconds, serve
from scipy.linalg import lapack

GEQRT_BLOCK = 256


def time_case(mode, dtype, shape, repeat):
    (m, n), is_complex = shape, np.dtype(dtype).kind == "c"
    original = np.random.default_rng(1).random((n, m * (1 + is_complex)), dtype=np.finfo(dtype).dtype).view(dtype).T
    matrix, work = np.empty_like(original), 256 * n

    def call(name, *arguments, **keywords):
        *results, info = getattr(lapack, LAPACK_PREFIX[dtype] + name)(*arguments, overwrite_a=True, **keywords)
        assert info == 0, f"{name} failed"
        return results

    def timed(compute):
        return median_seconds(compute, lambda: np.copyto(matrix, original), repeat)

    def geqrf():
        return call("geqrf", matrix, lwork=work)[:2]

    if mode == "r":
        plain, recursive = timed(geqrf), timed(lambda: call("geqrt", min(GEQRT_BLOCK, n), matrix))
        return min(plain, recursive), f"geqrf {plain:.2f} s, geqrt {recursive:.2f} s"
    name = "ungqr" if is_complex else "orgqr"
    return timed(lambda: call(name, *geqrf(), lwork=work)), f"geqrf + {name}"


if __name__ == "__main__":
    with open("/proc/self/maps") as libraries:
        assert "openblas" in libraries.read(), "this SciPy does not use OpenBLAS"
    serve(time_case)
