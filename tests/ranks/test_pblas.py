"""unit/test_pblas.c and unit/test_trsv.c, on several ranks."""

import os
import subprocess

import pytest

from harness import MPI_SETTINGS, PROGRAM, finish, launcher


def run_unit_test(name, ranks, *words):
    command = [*launcher(ranks), str(PROGRAM.parent / "tests" / name), *words, "mpi"]
    process = subprocess.Popen(command, env={**os.environ, **MPI_SETTINGS}, text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = finish(process)
    assert process.returncode == 0, stdout + stderr


@pytest.mark.parametrize("ranks", [2, 3])
def test_distributed_products_and_collectives_match_plain_loops(ranks):
    run_unit_test("test_pblas", ranks)


@pytest.mark.parametrize("ranks, dtype", [(2, "complex64"), (3, "float64"), pytest.param(4, "complex128", marks=pytest.mark.costly),
                                          pytest.param(5, "float32", marks=pytest.mark.costly)])
def test_thin_solves_give_the_bits_of_one_device(ranks, dtype):
    run_unit_test("test_trsv", ranks, dtype)
