"""unit/test_pblas.c, on several ranks."""

import os
import subprocess

import pytest

from harness import MPI_SETTINGS, PROGRAM, finish, launcher


@pytest.mark.parametrize("ranks", [2, 3])
def test_distributed_products_and_collectives_match_plain_loops(ranks):
    command = [*launcher(ranks), str(PROGRAM.parent / "tests" / "test_pblas"), "mpi"]
    process = subprocess.Popen(command, env={**os.environ, **MPI_SETTINGS}, text=True,
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = finish(process)
    assert process.returncode == 0, stdout + stderr
