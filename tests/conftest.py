import os
import tempfile

# The oracle's matrices are small, and its threads would only compete with the ranks.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

pytest.register_assert_rewrite("harness", "support")

from harness import Echelon


@pytest.fixture(scope="session", autouse=True)
def private_mpi_session():
    """Launchers that start at the same moment race for a shared session folder, so each worker has its own."""
    with tempfile.TemporaryDirectory(prefix="mpi") as folder:
        os.environ["OMPI_MCA_orte_tmpdir_base"] = folder
        yield


@pytest.fixture
def echelon(tmp_path):
    """The program, working in this test's tmp_path."""
    return Echelon(tmp_path)
