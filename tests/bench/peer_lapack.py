"""peer_lapack.py REPEAT CASES: times SciPy's LAPACK, which must be OpenBLAS, in place on column-major data."""

import numpy as np
from measure import LAPACK_PREFIX, median_seconds, serve
from scipy.linalg import lapack


def time_case(operation, dtype, n, repeat):
    parts = 2 if np.dtype(dtype).kind == "c" else 1
    original = np.random.default_rng(1).random((n, parts * n), dtype=np.finfo(dtype).dtype).view(dtype).T
    if operation == "cholesky":
        original = np.asfortranarray((original + original.conj().T) / 2)
        original[np.diag_indices(n)] += n
    matrix = np.empty_like(original)

    def call(name, *arguments, **keywords):
        *results, info = getattr(lapack, LAPACK_PREFIX[dtype] + name)(*arguments, **keywords)
        assert info == 0, f"{name} failed"
        return results

    def timed(compute):
        return median_seconds(compute, lambda: np.copyto(matrix, original), repeat)

    def potrf(lower):
        return timed(lambda: call("potrf", matrix, lower=lower, clean=False, overwrite_a=True))

    def getrf():
        return call("getrf", matrix, overwrite_a=True)

    if operation == "cholesky":
        return min((potrf(True), "potrf, lower"), (potrf(False), "potrf, upper"))
    if operation == "lu":
        return timed(getrf), "getrf"
    work = int(np.real(call("getri_lwork", n)[0]))
    return timed(lambda: call("getri", *getrf(), lwork=work, overwrite_lu=True)), "getrf + getri"


if __name__ == "__main__":
    with open("/proc/self/maps") as libraries:
        assert "openblas" in libraries.read(), "this SciPy does not use OpenBLAS"
    serve(time_case)
