"""unit/test_orientations.c, on several ranks and with the GPU's kernels."""

import os
import subprocess

import pytest

from harness import MPI_SETTINGS, PROGRAM, finish, launcher


@pytest.mark.parametrize("ranks, family", [(3, "auto"), (2, "gpu")])
def test_a_matrix_may_be_distributed_and_stored_either_way(ranks, family):
    command = [*launcher(ranks), str(PROGRAM.parent / "tests" / "test_orientations"), family]
    settings = {**MPI_SETTINGS, "POCL_WORK_GROUP_METHOD": "loops"} if family == "gpu" else MPI_SETTINGS
    process = subprocess.Popen(command, env={**os.environ, **settings}, text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = finish(process)
    assert process.returncode == 0, stdout + stderr
