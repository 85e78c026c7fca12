"""Signals, progress, and the route between nodes."""

import json
import os
import pty
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from harness import ENDLESS, finish

STOPPING = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2]


@pytest.fixture
def start_endless_job(echelon):
    started = []

    def start(ranks):
        """Returns once the second step is under way."""
        (echelon.folder / "a.job").write_text(f"cholesky gen:spd:64 --block 8 -o first.h5\n{ENDLESS} -o second.h5\n")
        started.append(echelon.start("run a.job --report r.json", ranks=ranks))
        next(line for line in started[0].stdout if line.startswith("[2/2]"))
        time.sleep(0.3)
        return started[0]

    yield start
    for process in started:
        process.terminate()


def assert_stopped_cleanly(echelon, process):
    _, stderr = finish(process)
    assert process.returncode == 75, stderr
    assert stderr.count("echelon: a.job:2: ") == 1
    report = json.loads((echelon.folder / "r.json").read_text())
    assert (report["status"], report["exit_code"]) == ("interrupted", 75)
    assert [step["status"] for step in report["steps"]] == ["ok", "interrupted"]
    assert echelon.files() == ["a.job", "first.h5", "r.json"]


@pytest.mark.parametrize("number", STOPPING)
def test_a_signal_stops_the_job_and_keeps_finished_steps(echelon, start_endless_job, number):
    process = start_endless_job(1)
    process.send_signal(number)
    assert_stopped_cleanly(echelon, process)


def children_of(process):
    def parent(path):
        try:
            return int(path.read_text().rsplit(")", 1)[1].split()[1])
        except OSError:
            return None

    return sorted(int(path.parent.name) for path in Path("/proc").glob("[0-9]*/stat") if parent(path) == process.pid)


def test_a_signal_to_one_rank_stops_them_all(echelon, start_endless_job):
    process = start_endless_job(3)
    os.kill(children_of(process)[-1], signal.SIGTERM)
    assert_stopped_cleanly(echelon, process)


def test_mpirun_passes_a_warning_on(echelon, start_endless_job):
    process = start_endless_job(2)
    process.send_signal(signal.SIGUSR2)
    assert_stopped_cleanly(echelon, process)


def test_a_signal_during_start_up_is_not_lost(echelon):
    def arrive_pending():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)

    run = echelon(f"{ENDLESS} -o a.h5", ranks=1, expect=75, preexec_fn=arrive_pending)
    assert run.report["status"] == "interrupted" and echelon.files() == []


def test_a_limit_that_stops_even_the_kernel_compiler_is_exit_5(echelon):
    echelon("generate spd 200 -o a.h5", ranks=1, expect=5, report=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)))
    assert echelon.files() == []


def test_progress_in_a_log_is_plain_lines(echelon):
    run = echelon("cholesky gen:spd:200 --block 8", ranks=2, env={"ECHELON_PROGRESS_AFTER": 0})
    assert re.search(r"^\w+: \d+% done, [\d.]+ \w+/s, about [\d.]+ \w+ left$", run.stderr, re.MULTILINE)
    assert "\r" not in run.stderr and "\x1b" not in run.stderr


def test_progress_on_a_terminal_is_a_bar_that_is_cleared(echelon):
    screen, terminal = pty.openpty()
    echelon("cholesky gen:spd:200 --block 8", ranks=1, stderr=terminal,
            env={"ECHELON_PROGRESS_AFTER": 0, "TERM": "xterm"})
    os.write(terminal, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert re.search(rb"\[[# ]{20}\] +\d+% .*/s .* left\r\x1b\[K", shown)


def test_four_ranks_over_tcp_give_the_same_bits(echelon):
    tcp = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    steps = {"cholesky gen:spd:600": "U", "solve gen:random:600 gen:random:600x3": "X"}
    for route, settings in {"tcp": {"ranks": 4, "env": tcp}, "alone": {"ranks": 1}}.items():
        echelon.batch([f"{step} --block 64 -o {route}-{name}.h5" for step, name in steps.items()], **settings)
    for name in steps.values():
        assert (echelon.load(f"tcp-{name}.h5", name) == echelon.load(f"alone-{name}.h5", name)).all()


def test_a_mismatched_launcher_is_explained_once(echelon):
    first, second = (echelon("generate spd 4 -o a.h5", ranks=1, expect=2, env={"PMI_SIZE": 2, "PMI_RANK": rank})
                     for rank in (0, 1))
    assert "launcher" in first.stderr and first.report["status"] == "usage"
    assert second.stderr == "" and second.report is None and echelon.files() == []
