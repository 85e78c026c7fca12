"""unit/test_pblas.c and unit/test_trsv.c, on several ranks."""

import os
import subprocess

import pytest

from harness import MPI_SETTINGS, PROGRAM, finish, launcher

# A short message then waits for its receiver, and is read from the sender's memory late, as a long one is.
UNBUFFERED = {"OMPI_MCA_btl_vader_eager_limit": "128", "OMPI_MCA_btl_vader_rndv_eager_limit": "128"}
AS_ON_GPUS = {"ECHELON_TEST_KERNELS": "gpu", "ECHELON_STAGED": "1", "POCL_WORK_GROUP_METHOD": "loops"}


def run_unit_test(name, ranks, *words, **settings):
    command = [*launcher(ranks), str(PROGRAM.parent / "tests" / name), *words, "mpi"]
    process = subprocess.Popen(command, env={**os.environ, **MPI_SETTINGS, **settings}, text=True,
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


@pytest.mark.parametrize("ranks, device", [(2, AS_ON_GPUS), pytest.param(5, {}, marks=pytest.mark.costly)], ids=["gpu", "own"])
def test_thin_solves_need_no_buffering_by_mpi(ranks, device):
    run_unit_test("test_trsv", ranks, "float64", **UNBUFFERED, **device)
