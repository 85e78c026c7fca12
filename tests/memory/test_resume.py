"""Checkpoints under --scratch: a run that was stopped, killed or short of disk goes on where it was."""

import resource
import signal
import struct
import time
from contextlib import suppress

import h5py
import numpy as np
import pytest

from harness import INTEGERS_FAIL, PREFER_INTEGER, TIMEOUT, costly, finish, warnings_of

N = 1000
OPTIONS = "--device cpu --block 16 --device-memory 2200K --scratch scratch"
LU = f"lu gen:random:{N} -o out.h5 {OPTIONS}"


def scratch_files(echelon, files="*"):
    return sorted((echelon.folder / "scratch").glob(files))


def finished_rows(echelon, files="*"):
    """Over all ranks and matrices, by the files' headers."""
    headers = []
    for path in scratch_files(echelon, files):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            headers.append(file.read(32))
    return sum(struct.unpack("4q", header)[3] for header in headers if len(header) == 32)


def stop_after(echelon, command, rows, how=signal.SIGKILL, ranks=1, env=None, files="*"):
    process = echelon.start(command, ranks, env)
    deadline = time.monotonic() + TIMEOUT
    while finished_rows(echelon, files) < rows * ranks:
        assert process.poll() is None and time.monotonic() < deadline, finish(process)
        time.sleep(0.001)
    process.send_signal(how)
    finish(process)
    assert process.returncode == (-how if how == signal.SIGKILL else 75)


def resumed_rows(run):
    return int(run.stdout.split("resumed after ")[1].split()[0]) if "resumed after" in run.stdout else 0


@pytest.mark.parametrize("operation, dataset, moments", [
    (f"cholesky gen:spd:{N}", "U", (1, 300, 600)), (f"lu gen:random:{N}", "LU", (1, 300, 600)),
    (f"lu gen:random:{N} --depth 32", "LU", (70, 300)), (f"inverse gen:random:{N}", "inverse", (500, N + 200))])
def test_a_killed_run_goes_on_to_the_same_bits(echelon, operation, dataset, moments):
    command = f"{operation} -o out.h5 {OPTIONS} --resume"
    assert not warnings_of(echelon(command, ranks=1).report)
    wanted = echelon.load("out.h5", dataset)
    (echelon.folder / "out.h5").unlink()
    for rows in moments:
        stop_after(echelon, command, rows)
    echelon(f"{command} --plan", ranks=1)  # it leaves the checkpoint
    run = echelon(command, ranks=1)
    assert resumed_rows(run) >= moments[-1] - 16 and run.report["check"]["passed"] and not warnings_of(run.report)
    assert echelon.load("out.h5", dataset).tobytes() == wanted.tobytes()
    assert not scratch_files(echelon)


def test_a_jobs_step_resumes_on_several_ranks_with_another_cap(echelon):
    (echelon.folder / "a.job").write_text(f"generate random {N} -o a.h5\nsolve a.h5 gen:ramp:{N} -o x.h5\n")
    stop_after(echelon, f"run a.job {OPTIONS}", 200, signal.SIGUSR1, ranks=2)
    run = echelon(f"run a.job {OPTIONS.replace('2200K', '3M')} --resume", ranks=2)
    assert [step["status"] for step in run.report["steps"]] == ["skipped", "ok"] and resumed_rows(run) >= 200
    assert np.allclose(echelon.load("a.h5", "A") @ echelon.load("x.h5", "X"), np.arange(1, N + 1))
    assert not scratch_files(echelon)


def flip_byte(path, at):
    with open(path, "r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))


@pytest.mark.parametrize("change, reason", [
    ("input", "an input has changed"), ("ranks", "number of ranks"),
    ("entry", "damage"), ("header", "damage"), ("cut", "damage")])
def test_a_run_starts_afresh_and_says_why(echelon, change, reason):
    A = np.random.default_rng(0).random((N, N))
    np.save(echelon.folder / "a.npy", A)
    command = f"solve a.npy gen:ramp:{N} -o x.h5 {OPTIONS} --resume"
    stop_after(echelon, command, 100)
    path, = scratch_files(echelon)
    if change == "input":
        A[5, 5] += 1
        np.save(echelon.folder / "a.npy", A)
    elif change == "cut":
        path.write_bytes(path.read_bytes()[:100000])
    elif reason == "damage":
        flip_byte(path, 24 if change == "header" else 50000)
    run = echelon(command, ranks=1 + (change == "ranks"))
    warning, = warnings_of(run.report)
    assert "starting afresh" in warning and reason in warning and resumed_rows(run) == 0
    assert np.allclose(A @ echelon.load("x.h5", "X"), np.arange(1, N + 1))
    assert not scratch_files(echelon)


def test_a_retry_does_not_hide_that_the_run_started_afresh(echelon):
    A = np.eye(N) + 1 / N
    np.save(echelon.folder / "a.npy", A)
    command = f"cholesky a.npy --jitter -o u.h5 {OPTIONS} --resume"
    stop_after(echelon, command, 100)
    A[-1, :] = A[:, -1] = 0
    np.save(echelon.folder / "a.npy", A)
    warnings = " ".join(warnings_of(echelon(command, ranks=1).report))
    assert "starting afresh" in warnings and "--jitter" in warnings


def test_a_file_behind_a_link_is_an_input_too(echelon):
    A = np.random.default_rng(0).random((N, N))
    echelon.save("data.h5", A, "A")
    with h5py.File(echelon.folder / "link.h5", "w") as file:
        file["A"] = h5py.ExternalLink("data.h5", "A")
    command = f"eigen link.h5:A -o v.h5 {OPTIONS} --resume"
    echelon(command, ranks=1, expect=5, env={"ECHELON_INJECT": "write:45:0"})
    assert finished_rows(echelon) > 0
    A[:10] *= 0.5
    with h5py.File(echelon.folder / "data.h5", "r+") as file:
        file["A"][...] = A
    run = echelon(command, ranks=1)
    v = echelon.load("v.h5", "eigenvector").ravel()
    assert np.allclose(A @ v, echelon.load("v.h5", "eigenvalue") * v)
    assert "starting afresh" in warnings_of(run.report)[0] and not scratch_files(echelon)


def cut_short(echelon, command):
    echelon(command, ranks=1, expect=5, env={"ECHELON_INJECT": "write:45:0"})
    assert finished_rows(echelon) > 0


def test_so_is_one_behind_a_kept_operand(echelon):
    A = np.random.default_rng(0).random((N, N))
    echelon.save("data.h5", A[:, :8], "A")
    with h5py.File(echelon.folder / "link.h5", "w") as file:
        file["A"] = h5py.ExternalLink("data.h5", "A")
    (echelon.folder / "a.job").write_text("convert link.h5:A --keep A\nconvert kept:A --keep B\ngram kept:B -o g.h5\n")
    command = f"run a.job {OPTIONS} --resume"
    cut_short(echelon, command)
    assert resumed_rows(echelon(command, ranks=1)) > 0
    (echelon.folder / "g.h5").unlink()
    cut_short(echelon, command)
    with h5py.File(echelon.folder / "data.h5", "r+") as file:
        file["A"][...] = X = A[:, 8:16]
    run = echelon(command, ranks=1)
    assert "an input has changed" in warnings_of(run.report["steps"][2])[0] and not scratch_files(echelon)
    assert np.allclose(echelon.load("g.h5", "G"), X @ X.T)


def test_a_step_that_runs_only_to_keep_its_result_finds_its_checkpoint(echelon):
    (echelon.folder / "a.job").write_text(f"cholesky gen:spd:{N} -o u.h5 --keep U\ngram gen:random:{N}x8\n"
                                          f"solve kept:U gen:ramp:{N}\n")
    command = f"run a.job {OPTIONS} --resume"
    stop_after(echelon, command, N + 1)
    assert resumed_rows(echelon(command, ranks=1)) >= N - 16 and not scratch_files(echelon)


@pytest.mark.parametrize("job", [f"cholesky gen:spd:{N} --shift {{}}",
                                 *costly(f"generate spd {N} --seed {{}} --keep A\ncholesky kept:A")])
def test_other_options_have_a_checkpoint_of_their_own(echelon, job):
    def command(value):
        (echelon.folder / "a.job").write_text(job.format(value) + "\n")
        return f"run a.job {OPTIONS} --resume"

    stop_after(echelon, command(1), 100 + N * ("keep" in job))
    run = echelon(command(2), ranks=1)
    assert "other options made the checkpoint" in run.stderr and resumed_rows(run) == 0
    assert resumed_rows(echelon(command(1), ranks=1)) >= 100 and not scratch_files(echelon)


@pytest.mark.parametrize("operation, dataset", [("gram gen:random:1100x96", "G"), *costly(("cholesky gen:spd:1100", "U"))])
def test_a_resumed_run_keeps_to_one_arithmetic(echelon, operation, dataset):
    command = f"{operation} -o out.h5 --device cpu --block 32 --device-memory 8800K --scratch scratch --resume"

    def finished(env):
        run = echelon(command, ranks=1, env=env)
        assert run.report["arithmetic"] == "native" and not scratch_files(echelon)
        return run, echelon.load("out.h5", dataset).tobytes()

    _, wanted = finished(None)
    stop_after(echelon, command, 1, env=INTEGERS_FAIL)
    run, bits = finished(None)
    assert bits == wanted and resumed_rows(run) == 0 and "the arithmetic has changed" in run.stderr

    stop_after(echelon, command, 1, env=INTEGERS_FAIL, files="*-repeat-*")
    run, bits = finished(PREFER_INTEGER)
    assert bits == wanted and resumed_rows(run) > 0 and "repeated in native arithmetic" in run.stderr


def test_a_full_disk_is_exit_5_and_loses_no_finished_slab(echelon):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))

    run = echelon(f"lu gen:random:{N} {OPTIONS}", ranks=1, expect=5, preexec_fn=limit_files)
    assert "scratch file" in run.stderr and not scratch_files(echelon)
    run = echelon(LU, ranks=1, expect=5, env={"ECHELON_INJECT": "write:70:0"})
    assert "No space left" in run.stderr and "--scratch" in run.stderr
    assert resumed_rows(echelon(f"{LU} --resume", ranks=1)) > 0


def test_jobs_share_a_folder(echelon):
    stop_after(echelon, LU, 100)
    other = f"lu gen:random:{N} {OPTIONS} --resume"
    for process in [echelon.start(other, ranks=1), echelon.start(other, ranks=1)]:
        stdout, stderr = finish(process)
        assert process.returncode == 0 and "passed" in stdout, stderr
    assert resumed_rows(echelon(f"{LU} --resume", ranks=1)) >= 100
    assert not scratch_files(echelon)


def test_resume_needs_a_scratch_folder(echelon):
    assert "--scratch" in echelon("lu gen:random:4 --resume", expect=2).stderr
