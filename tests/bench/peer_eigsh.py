"""peer_eigsh.py REPEAT CASES: times CuPy's eigsh, with its defaults, on the Matern covariance of some points. The
matrix is there before the clock starts."""

import cupy
from cupyx.scipy.sparse.linalg import eigsh
from measure import median_seconds, serve

matern32 = cupy.ElementwiseKernel(
    "T x, T y, T u, T v", "T k", "T s = sqrt(3 * ((x - u) * (x - u) + (y - v) * (y - v))) / 0.2; k = (1 + s) * exp(-s)")


def time_case(path, count, repeat):
    x, y = cupy.load(path).T
    covariance, found = matern32(x[:, None], y[:, None], x, y), []

    def solve():
        found[:] = sorted(eigsh(covariance, count)[0].tolist())

    return median_seconds(solve, cupy.cuda.Device().synchronize, repeat), (found[0], found[-1])


if __name__ == "__main__":
    serve(time_case)
