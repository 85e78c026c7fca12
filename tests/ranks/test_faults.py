"""A fault on one rank of several ends them all with one exit code and one message, and leaves no file."""

import re

import pytest

import harness
import oracle
from support.faults import run_with_fault

COMMANDS = {
    "cholesky": "cholesky spd.h5",
    "lu": "lu a.h5",
    "solve": "solve a.h5 b.h5",
    "solve_spd": "solve spd.h5 b.h5 --spd",
    "solve_mixed": "solve a.h5 b.h5 --mixed",
    "inverse": "inverse a.h5",
    "inverse_spd": "inverse spd.h5 --spd",
    "ref": "ref wide.h5",
    "rref": "rref wide.h5",
}


def save_inputs(echelon, n, dtype):
    echelon.save("a.h5", oracle.random_matrix((n, n), dtype))
    echelon.save("wide.h5", oracle.random_matrix((n, n + 40), dtype))
    echelon.save("b.h5", oracle.random_matrix((n, 2), dtype))
    echelon.save("spd.h5", oracle.with_condition(n, 10, dtype, definite=True))


@pytest.mark.parametrize("name, fault, code", [
    ("cholesky", "device:1:1", 5),
    ("cholesky", "device:60:0", 5),
    ("cholesky", "device:150:2", 5),
    ("lu", "device:100:1", 5),
    ("lu", "device:200:0", 5),
    ("solve", "device:250:2", 5),
    ("solve_mixed", "device:400:1", 5),
    ("inverse", "device:170:1", 5),
    ("inverse_spd", "device:220:0", 5),
    ("rref", "device:130:2", 5),
    ("cholesky", "allocation:1:2", 5),
    ("lu", "allocation:8:1", 5),
    ("solve", "allocation:14:0", 5),
    ("inverse", "allocation:11:2", 5),
    ("cholesky", "read:1:1", 3),
    ("solve", "read:2:2", 3),
    ("cholesky", "write:1:0", 5),
    ("lu", "write:1:2", 5),
])
def test_a_fault_on_one_rank_ends_all(echelon, name, fault, code):
    save_inputs(echelon, 100, "float64")
    run = run_with_fault(echelon.folder, f"{COMMANDS[name]} --block 8", fault, ranks=3)
    assert run.report["exit_code"] == code, run.stderr


@pytest.mark.parametrize("name, dtype, verify", [
    *((name, "float64" if name == "solve_mixed" else "float32", "probe") for name in COMMANDS),
    *((name, "complex128", "full") for name in ("cholesky", "lu", "solve", "inverse", "rref")),
])
def test_the_check_catches_one_damaged_block(echelon, name, dtype, verify):
    save_inputs(echelon, 300, dtype)
    run = run_with_fault(echelon.folder, f"{COMMANDS[name]} --block 16 --verify {verify}", "result:1:1", ranks=2)
    check = run.report["check"]
    assert run.report["exit_code"] == 6 and run.report["status"] == "check_failed"
    assert check["kind"] == verify and not check["passed"]
    assert check["ratio"] is None or check["ratio"] >= check["limit"]


@pytest.mark.parametrize("command, ranks", [("cholesky gen:spd:1000000", None), ("inverse gen:random:1000000", 2)])
def test_too_little_memory_is_refused_before_any_work(echelon, command, ranks):
    run = echelon(f"{command} {harness.NATIVE} -o out.h5", ranks=ranks, expect=5)
    assert "memory" in run.stderr and re.search(r"\d+ ranks", run.stderr), run.stderr
    assert all(rank["peak_bytes"] < 2**28 for rank in run.report["devices"])
    assert echelon.files() == []


def test_the_matrix_stays_distributed(echelon):
    n, ranks = 1536, 3
    lines = [f"cholesky gen:spd:{n}", f"lu gen:random:{n}", f"inverse gen:random:{n}", f"rref gen:random:{n}"]
    for report in echelon.batch([f"{line} --block 16" for line in lines], harness.NATIVE, ranks=ranks):
        shares = [rank["peak_bytes"] / (8 * n * n) for rank in report["devices"]]
        assert len(shares) == ranks and 1 / ranks <= min(shares) and max(shares) <= 1 / ranks + 0.2, report["operation"]
