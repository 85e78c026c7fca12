import os
import tempfile

# The oracle's matrices are small, and its threads would only compete with the ranks.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

pytest.register_assert_rewrite("harness", "support")

from harness import ALL_CASES, DEVICE, Echelon


def pytest_collection_modifyitems(config, items):
    """Leaves out the tests that belong to a checker."""
    wanted = {"costly": ALL_CASES, "tensor_cores": DEVICE == "gpu"}
    left_out = [item for item in items if not all(wanted.get(mark.name, True) for mark in item.iter_markers())]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("ECHELON_TEST_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"ECHELON_TEST_NO_SKIPS is set. {report.longrepr[-1]}"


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
