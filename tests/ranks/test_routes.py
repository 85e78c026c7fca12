"""Every route that messages can take gives one rank's results, and carries a fault and a signal to all ranks."""

import json
import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import harness
import oracle
from harness import costly
from support.faults import run_with_fault


@dataclass
class Route:
    ranks: int
    settings: dict
    sharers: list  # how many ranks map each shared window

    @property
    def env(self):
        """With pieces so small, a message goes round the slots many times."""
        return {"ECHELON_PIECE_BYTES": "1024", **self.settings}


ROUTES = {
    "window": Route(3, {}, [3]),
    "plain": Route(3, {"ECHELON_WINDOW": "off"}, []),
    "staged": Route(3, {"ECHELON_STAGED": "1"}, [3]),
    "ring": Route(5, {"ECHELON_NODES": "2,1,2"}, [2, 2]),
}
N = 150
LINES = ["cholesky spd.h5", "solve a.h5 b.h5", "inverse a.h5", "rref deficient.h5", "eigh spd.h5"]
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)


def save_inputs(echelon):
    a = oracle.random_matrix((N, N), "float64")
    echelon.save("a.h5", a)
    echelon.save("b.h5", oracle.random_matrix((N, 3), "float64"))
    echelon.save("spd.h5", oracle.with_condition(N, 100, "float64", definite=True))
    echelon.save("deficient.h5", a[:, :70] @ oracle.random_matrix((70, N + 20), "float64"))


def results_of(echelon, **settings):
    save_inputs(echelon)
    reports = echelon.batch([f"{line} --block 16 -o {at}.npy" for at, line in enumerate(LINES)] +
                            ["lu a.h5 --block 16 -o lu.h5"], **settings)
    arrays = [np.load(path) for path in sorted(echelon.folder.glob("*.npy"))] + [echelon.load("lu.h5", "LU")]
    return reports, [array.tobytes() for array in arrays]


@pytest.fixture(scope="module")
def results_alone(tmp_path_factory):
    echelon = harness.Echelon(tmp_path_factory.mktemp("alone"))
    _, results = results_of(echelon, ranks=1)
    a, b, x = echelon.load("a.h5", "A"), echelon.load("b.h5", "A"), np.load(echelon.folder / "1.npy")
    assert oracle.solve_ratio(a, x, b) < oracle.SOLVE_LIMIT
    return results


@every_route
def test_the_stream_alone(route):
    program = harness.PROGRAM.parent / "tests" / "test_stream"
    process = subprocess.Popen([*harness.launcher(route.ranks), str(program)], text=True,
                               env={**harness.MPI_SETTINGS, **os.environ, **route.env},
                               stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output, _ = harness.finish(process)
    assert process.returncode == 0 and output.count("PASSED") == route.ranks, output


@every_route
def test_results_are_those_of_one_rank(echelon, results_alone, route):
    reports, results = results_of(echelon, ranks=route.ranks, env=route.env)
    assert results == results_alone
    assert all(report["phases"]["message"]["max"] > 0 and "/dev/shm" not in str(report["warnings"]) for report in reports)


def test_a_held_link_takes_its_time_and_changes_no_bit(echelon):
    line, n, block, rate = "cholesky gen:spd:256 --block 16 -o {}.npy", 256, 16, 1e6
    echelon(line.format("free"), ranks=1)
    report = echelon(line.format("held"), ranks=2, env={"ECHELON_LINK_RATE": "1M"}).report
    assert report["seconds"]["compute"] >= 4 * n * (n - block) / rate  # the blocks above the diagonal
    assert (echelon.folder / "held.npy").read_bytes() == (echelon.folder / "free.npy").read_bytes()


@pytest.mark.parametrize("rate, ranks", [("fast", 2), ("0", 1), ("-250M", 1), ("250M/s", 1)])
def test_a_bad_link_rate_is_refused(echelon, rate, ranks):
    process = echelon.start("lu gen:random:8", ranks=ranks, env={"ECHELON_LINK_RATE": rate})
    _, stderr = harness.finish(process)
    assert process.returncode == 2 and stderr.count(f"ECHELON_LINK_RATE is '{rate}'; give bytes a second") == 1, stderr


def test_too_little_shared_memory_on_one_node_costs_only_speed(echelon, results_alone):
    def launch(ranks):  # rank 2 would make the second node's window, which is a file of 16 MiB
        limit = '[ "$OMPI_COMM_WORLD_RANK" != 2 ] || ulimit -f 12288; exec "$@"'
        return [*harness.launcher(ranks), "bash", "-c", limit, "bash"]

    cramped = harness.Echelon(echelon.folder, launch)
    reports, results = results_of(cramped, ranks=4, env={"ECHELON_NODES": "2,2"})
    assert results == results_alone
    assert any("/dev/shm" in warning for warning in reports[0]["warnings"])


@every_route
@pytest.mark.parametrize("line, count, victim", [("lu a.h5", 120, 0), ("inverse a.h5", 200, -1)])
def test_a_fault_in_the_sweep_ends_all(echelon, monkeypatch, route, line, count, victim):
    save_inputs(echelon)
    for name, value in route.env.items():
        monkeypatch.setenv(name, value)
    run = run_with_fault(echelon.folder, f"{line} --block 4", f"device:{count}:{victim % route.ranks}", route.ranks)
    assert run.report["exit_code"] == 5 and "injected" in run.report["message"], run.stderr
    assert run.report["seconds"]["compute"] > 0


def windows_of(process_id):
    return set(re.findall(r"/dev/shm/echelon-.*", Path(f"/proc/{process_id}/maps").read_text()))


@every_route
def test_a_signal_to_one_rank_ends_all(echelon, route):
    process = echelon.start("lu gen:random:600 --block 4 --repeat 1000000 --report r.json -o out.h5",
                            ranks=route.ranks, env={**route.env, "ECHELON_PROGRESS_AFTER": 0})
    try:
        next(line for line in process.stderr if line.startswith("elimination:"))
        ranks = [int(word) for path in Path(f"/proc/{process.pid}/task").glob("*/children")
                 for word in path.read_text().split()]
        mapped = [window for rank in ranks for window in windows_of(rank)]
        os.kill(ranks[-1], signal.SIGTERM)
        _, stderr = harness.finish(process)
    finally:
        process.terminate()
    assert process.returncode == 75 and stderr.count("interrupted by SIGTERM") == 1, stderr
    assert json.loads((echelon.folder / "r.json").read_text())["status"] == "interrupted"
    assert echelon.files() == ["r.json"]
    assert [mapped.count(window) for window in set(mapped)] == route.sharers
    assert all(window.endswith("(deleted)") for window in mapped)


@pytest.mark.parametrize("family", ["own", *costly("gpu")])
def test_the_kernels_alone_beside_a_fast_queue(family):
    env = {"ECHELON_STAGED": "1", **({"POCL_WORK_GROUP_METHOD": "loops"} if family == "gpu" else {})}
    run = subprocess.run([harness.PROGRAM.parent / "tests" / "test_kernels", family], env={**os.environ, **env},
                         capture_output=True, text=True, timeout=harness.TIMEOUT)
    assert run.returncode == 0, run.stdout + run.stderr
