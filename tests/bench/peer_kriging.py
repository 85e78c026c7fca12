"""The kriging job of products.py as a CuPy script, with one fused kernel for the covariances."""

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
halves = solve_triangular(L, cupy.column_stack([points[:, 2], covariance(points, targets)]), lower=True)
np.save("peer.npy", [(halves[:, 0] @ halves[:, 1:]).get(), (1 - (halves[:, 1:]**2).sum(axis=0)).get()])
