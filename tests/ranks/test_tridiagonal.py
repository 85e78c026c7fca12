"""unit/test_tridiagonal.c, on several ranks and with the portable GPU kernels."""

import os
import re
import subprocess

import pytest

from harness import MPI_SETTINGS, PROGRAM, finish, launcher


def digest(start, *words):
    process = subprocess.Popen([*start, str(PROGRAM.parent / "tests" / "test_tridiagonal"), *words], text=True,
                               env={**os.environ, **MPI_SETTINGS}, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = finish(process)
    assert process.returncode == 0, stdout + stderr
    return re.search(r"digest (\w+)", stdout)[1]


@pytest.fixture(scope="module")
def one_rank():
    return digest([])


@pytest.mark.parametrize("ranks", [3, *(pytest.param(ranks, marks=pytest.mark.costly) for ranks in (2, 4, 5))])
def test_the_tridiagonal_solver_gives_the_same_bits_on_any_ranks(ranks, one_rank):
    assert digest(launcher(ranks), "mpi") == one_rank


@pytest.mark.costly
def test_the_tridiagonal_solver_is_right_with_gpu_kernels():
    assert digest([], "gpu")
