"""On 4 ranks of one node, with mocks/card.c: how many of them compute."""

import numpy as np

from client import LARGE, WORLD, Grid, Matrix, call, large_zero_matrix, positive_definite, segments

SQUARE = [[0, 1], [2, 3]]
a = positive_definite(np.random.default_rng(0), 20, "float64")

# Slurm shows each rank its own cards. The mock has no UUID, so what is shown tells them apart.
for shown, device, expected in ("0000", "auto", 1), ("0011", "auto", 2), ("0123", "auto", 4), ("0000", "0,0,0", 3):
    with Grid(SQUARE, CUDA_VISIBLE_DEVICES=shown[WORLD.rank], ECHELON_SCALAPACK_DEVICE=device) as grid:
        before, A = segments(), Matrix(grid, a, (3, 3))
        call("potrf", "L", 20, A)
        assert segments() - before == expected
        assert np.allclose(np.tril(A.collect()), np.linalg.cholesky(a))

# Two names for one card.
with Grid(SQUARE, ECHELON_SCALAPACK_DEVICE=("0", "gpu")[WORLD.rank % 2]) as grid:
    before = segments()
    call("potrf", "L", 20, Matrix(grid, a, (3, 3)))
    assert segments() - before == 1

# With a card, a large call gets past the default threshold, and as far as the library's first look at it.
with Grid(SQUARE, ECHELON_SCALAPACK_MIN="", ECHELON_SCALAPACK_DEVICE="gpu") as grid:
    call("potrf", "L", 20, Matrix(grid, a, (3, 3)), outcome="under the threshold")
with Grid([[3]], ECHELON_SCALAPACK_MIN="", ECHELON_SCALAPACK_DEVICE="gpu", ECHELON_SCALAPACK_DEVICE_MEMORY="1K") as grid:
    if grid.is_inside:
        call("potrf", "L", LARGE, large_zero_matrix(grid), outcome="device memory", info=1)
print("passed")
