"""The cost model's schedule counts the operations and the bytes that the textbook does."""

import pytest
from bench.schedule import Job, Link, predict

N, FREE = 12288, Link(0, float("inf"))
OPERATIONS = {"cholesky": N**3 / 3, "lu": 2 * N**3 / 3, "inverse": 2 * N**3}


def products_alone(kind, rows, columns, depth):
    return 2 * rows * columns * depth if kind in ("product", "again") else 0


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("block, ranks, is_integer", [(192, 1, False), (64, 1, False), (64, 2, False), (48, 3, True)])
def test_the_ranks_share_the_operations(operation, block, ranks, is_integer):
    job = Job(operation, N, block, 192, ranks, False, is_integer)
    assert predict(job, products_alone, FREE) == pytest.approx(OPERATIONS[operation] / ranks, rel=0.08)


@pytest.mark.parametrize("operation", ["cholesky", "lu"])
@pytest.mark.parametrize("block, is_gpu", [(192, False), (64, False), (64, True)])
def test_a_slow_link_carries_half_the_matrix(operation, block, is_gpu):
    job = Job(operation, N, block, 192, 8, is_gpu, False)
    assert predict(job, lambda *piece: 0, Link(0, float("inf"), held=1e6)) == pytest.approx(4 * N**2 / 1e6, rel=0.05)
