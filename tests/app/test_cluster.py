"""Signals, progress, and the route between nodes."""

import gzip
import json
import os
import pty
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from harness import ENDLESS, Echelon, finish, launcher, wait_until
from support import mocks

STOPPING = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2]


@pytest.fixture
def start_endless_job(echelon):
    started = []

    def start(ranks, hangup=signal.SIG_DFL):
        """Returns once the second step is under way."""
        (echelon.folder / "a.job").write_text(f"cholesky gen:spd:64 --block 8 -o first.h5\n{ENDLESS} -o second.h5\n")
        started.append(echelon.start("run a.job --report r.json", ranks=ranks,
                                     env={"OPENBLAS_NUM_THREADS": 2},  # a thread that starts before main()
                                     preexec_fn=lambda: signal.signal(signal.SIGHUP, hangup)))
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


def test_an_ignored_hangup_stays_ignored(echelon, start_endless_job):
    process = start_endless_job(1, hangup=signal.SIG_IGN)
    process.send_signal(signal.SIGHUP)
    time.sleep(0.3)
    process.terminate()
    assert_stopped_cleanly(echelon, process)
    assert "SIGTERM" in (echelon.folder / "r.json").read_text()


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


def test_a_rank_whose_peer_is_frozen_ends_by_itself(echelon, start_endless_job):
    process = start_endless_job(2)
    survivor, frozen = children_of(process)
    os.kill(frozen, signal.SIGSTOP)
    os.kill(survivor, signal.SIGTERM)
    _, stderr = finish(process, timeout=30)
    assert process.returncode == 75 and "another rank is unreachable" in stderr


def test_mpirun_passes_a_warning_on(echelon, start_endless_job):
    process = start_endless_job(2)
    process.send_signal(signal.SIGUSR1)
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


def test_the_shell_of_an_interactive_srun_is_no_launcher(echelon):
    shell = {"SLURM_STEP_NUM_TASKS": 4, "SLURM_PROCID": 0, "SLURM_PTY_PORT": 40000}
    assert echelon("generate spd 4", ranks=1, env=shell).report["ranks"] == 1


def test_ranks_of_another_program_work_alone(tmp_path):
    def launch(count):
        return [*launcher(count), "sh", "-c", '"$@" --seed $OMPI_COMM_WORLD_RANK -o $OMPI_COMM_WORLD_RANK.h5', "sh"]

    echelon = Echelon(tmp_path, launch)
    echelon("generate random 4 --alone", ranks=2, report=False)
    assert (echelon.load("0.h5", "A") != echelon.load("1.h5", "A")).all()


def test_runs_side_by_side_need_nothing_from_mpi(echelon):
    broken = {"OMPI_MCA_orte_tmpdir_base": "/dev/null/none", "OMPI_MCA_pml": "none"}
    processes = [echelon.start(f"generate spd 4 -q -o {at}.h5", ranks=1, env=broken) for at in range(8)]
    assert [(finish(process)[1], process.returncode) for process in processes] == [("", 0)] * 8


def test_a_result_that_cannot_be_printed_is_an_error(echelon):
    with open("/dev/full", "w") as full:
        run = echelon("inverse gen:hilbert:4", ranks=1, stdout=full, expect=5)
        assert "standard output" in run.stderr and run.report["status"] == "resource"
        for command in ("devices", "--help"):
            echelon(command, ranks=1, stdout=full, expect=5)
        run = echelon("inverse gen:hilbert:4 -o x.h5", ranks=1, stdout=full)
        assert "warning: cannot write standard output" in run.stderr and echelon.files() == ["x.h5"]
    echelon("inspect x.h5", ranks=1, expect=5, preexec_fn=lambda: os.close(1))


@pytest.mark.parametrize("options, code", [("--verify off --quiet", 0), ("", 6)])
def test_an_injected_fault_always_draws_a_warning(echelon, options, code):
    run = echelon(f"cholesky gen:spd:20 {options}", env={"ECHELON_INJECT": "result:1:0"}, expect=code)
    assert run.stderr.count("warning: ECHELON_INJECT") == 1
    assert any("ECHELON_INJECT" in text for text in run.report["warnings"])


def start_after_a_first_step(echelon, command, **settings):
    (echelon.folder / "a.job").write_text(f"generate spd 2\n{command}\n")
    process = echelon.start("run a.job", **settings)
    next(line for line in process.stdout if line.startswith("[2/2]"))
    return process


def assert_stops_soon(process):
    """The limit is far above two seconds, for a busy machine, and far below the time that the work would take."""
    process.terminate()
    _, stderr = finish(process, timeout=15)
    assert process.returncode == 75 and "interrupted" in stderr


def test_long_direct_sums_notice_a_signal(echelon):
    process = start_after_a_first_step(echelon, "dft gen:ramp:4000000 --method direct", ranks=1,
                                       env={"ECHELON_PROGRESS_AFTER": 0})
    next(line for line in process.stderr if line.startswith("dft:"))
    assert_stops_soon(process)


@pytest.mark.parametrize("call, command, ranks", [
    ("compile", "dft gen:random:64x16 --block 8", 2), ("launch", "dft gen:random:32x16", 1),
    ("lapack", "eigen gen:spd:520 --count 480 --max-iterations 1000", 2)])
def test_a_signal_does_not_wait_for_a_call_that_cannot_be_interrupted(echelon, call, command, ranks):
    """The call never returns, and only the last rank gets the signal."""
    hold, held = echelon.folder / f"hold-{call}", echelon.folder / "held"
    hold.touch()
    (echelon.folder / "a.job").write_text(f"generate spd 2 -o first.h5\n{command} -o second.h5\n")
    process = echelon.start("run a.job --report r.json", ranks=ranks, env=mocks.long_calls())
    wait_until(lambda: held.exists() or process.poll() is not None)
    os.kill(children_of(process)[-1] if ranks > 1 else process.pid, signal.SIGTERM)
    wait_until(lambda: process.poll() is not None)
    hold.unlink()
    held.unlink()
    assert_stopped_cleanly(echelon, process)


def test_reading_a_long_text_notices_a_signal(echelon):
    member = gzip.compress(b"# a remark\n" * 2**20)
    (echelon.folder / "a.csv.gz").write_bytes(member * 2000 + gzip.compress(b"1,2\n3,4\n"))
    process = start_after_a_first_step(echelon, "convert a.csv.gz", ranks=1)
    time.sleep(0.3)
    assert_stops_soon(process)
