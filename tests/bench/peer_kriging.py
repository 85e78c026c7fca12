"""The ordinary kriging of products.py as a CuPy script, with one fused kernel for the covariances."""

import cupy
import numpy as np
from cupyx.scipy.linalg import solve_triangular

matern32 = cupy.ElementwiseKernel(
    "float64 x, float64 y, float64 u, float64 v", "float64 k",
    "double s = sqrt(3 * ((x - u) * (x - u) + (y - v) * (y - v))) / 0.2; k = (1 + s) * exp(-s)", "matern32")


def covariance(a, b):
    return matern32(a[:, 0, None], a[:, 1, None], b[None, :, 0], b[None, :, 1])


points, targets = (cupy.asarray(np.loadtxt(name, delimiter=",", skiprows=1)) for name in ("points.csv", "targets.csv"))
K = covariance(points, points)
K.ravel()[::len(K) + 1] += 0.01
L = cupy.linalg.cholesky(K)
del K
sides = cupy.column_stack([cupy.ones(len(L)), points[:, 2], covariance(points, targets)])
halves = solve_triangular(L, sides, lower=True)
ones, values, crossed = halves[:, 0], halves[:, 1], halves[:, 2:]
weight = ones @ ones
level = ones @ values / weight
means = level + (values - level * ones) @ crossed
variances = 1 - (crossed**2).sum(axis=0) + (1 - ones @ crossed)**2 / weight
np.save("peer.npy", [means.get(), variances.get()])
