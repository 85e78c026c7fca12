"""peer_eigh_lapack.py REPEAT CASES: times OpenBLAS's divide and conquer through SciPy, in place on column-major data."""

import numpy as np
import scipy.linalg
from measure import median_seconds, serve


def random_hermitian(dtype, n, seed):
    parts = 2 if np.dtype(dtype).kind == "c" else 1
    entries = np.random.default_rng(seed).random((n, parts * n), dtype=np.finfo(dtype).dtype).view(dtype)
    return np.asfortranarray((entries + entries.conj().T) / 2)


def time_case(form, dtype, n, repeat):
    originals = [random_hermitian(dtype, n, seed) for seed in range(1 + (form == "generalized"))]
    for original in originals[1:]:
        original[np.diag_indices(n)] += n
    matrices, driver = [np.empty_like(original) for original in originals], "gvd" if form == "generalized" else "evd"

    def prepare():
        for matrix, original in zip(matrices, originals):
            np.copyto(matrix, original)

    def compute():
        scipy.linalg.eigh(*matrices, eigvals_only=form == "values", driver=driver, overwrite_a=True, overwrite_b=True,
                          check_finite=False)

    return median_seconds(compute, prepare, repeat), ("he" if np.dtype(dtype).kind == "c" else "sy") + driver


if __name__ == "__main__":
    with open("/proc/self/maps") as libraries:
        assert "openblas" in libraries.read(), "this SciPy does not use OpenBLAS"
    serve(time_case)
