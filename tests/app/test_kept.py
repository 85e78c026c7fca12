"""Results that the steps of a job keep for each other."""

import os

import numpy as np
import pytest

from harness import NATIVE, costly, warnings_of
from oracle import covariance, random_matrix, with_condition


def job(echelon, text, options="", **settings):
    (echelon.folder / "a.job").write_text(text)
    return echelon(f"run a.job {options}", **settings)


def statuses(run):
    return [step["status"] for step in run.report["steps"]]


def peak(report):
    return max(device["peak_bytes"] for device in report["devices"])


# (step, main dataset): {x} reads x, and each step's result is called by its number.
CHAIN = [
    ("convert in.h5:A", "A"),
    ("convert in.h5:B --block 5", "A"),
    ("cholesky {0} --scale 2", "U"),
    ("cholesky {0} --lower", "L"),
    ("lu {0} --transpose --shift 1i", "LU"),
    ("solve {2} {1}", "X"),
    ("solve {3} {5} --transpose", "X"),
    ("solve {4} {6} --transpose", "X"),
    ("solve {4} {1}", "X"),
    ("multiply {2}:/U {2}:/U --transpose", "C"),
    ("gram {1} --center", "G"),
    ("inverse {0} --diagonal" + "".join(costly(" --kernels gpu")), "diagonal"),
    ("convert {10} --add-diagonal {11} --type complex64", "A"),
    ("dft {11}", "Y"),
    ("rref {1} --transpose", "R"),
    ("solve {0} {0}", "X"),
    ("convert {4}:/permutation", "A"),
]


@pytest.mark.parametrize("ranks", [*costly(1), 3])
def test_a_kept_result_gives_the_bits_that_its_file_gives(echelon, ranks):
    echelon.save("in.h5", with_condition(37, 100, "complex128", definite=True))
    echelon.save("in.h5", random_matrix((37, 3), "complex128"), "B")
    steps = range(len(CHAIN))
    by_file = [line.format(*(f"f{k}.h5" for k in steps)) + f" -o f{at}.h5" for at, (line, _) in enumerate(CHAIN)]
    by_name = [line.format(*(f"kept:{k}" for k in steps)) + f" --keep {at} -o k{at}.h5"
               for at, (line, _) in enumerate(CHAIN)]
    echelon.batch(by_file + by_name, "--block 8", ranks=ranks)
    for at, (line, dataset) in enumerate(CHAIN):
        assert np.array_equal(echelon.load(f"f{at}.h5", dataset), echelon.load(f"k{at}.h5", dataset)), line


@pytest.mark.sanitized
def test_a_last_use_needs_no_second_copy_and_frees_the_memory(echelon):
    order = 1000
    alone, _, factored, solved, _, after = echelon.batch([
        f"cholesky gen:spd:{order}", f"generate spd {order} --keep A", "cholesky kept:A --keep A",
        f"solve kept:A gen:ramp:{order}", f"solve kept:A gen:ramp:{order}", "cholesky gen:spd:4"],
        f"--block 32 {NATIVE}", ranks=1)
    matrix = 8 * order**2
    assert peak(alone) > matrix and max(peak(factored), peak(solved)) < peak(alone) + matrix / 2
    assert peak(after) < matrix / 10


def test_a_kept_kernel_holds_only_its_points(echelon):
    x = random_matrix((90, 2), "float64")
    echelon.save("x.h5", x)
    huge, *_ = echelon.batch([
        "kernel gaussian gen:random:200000x2 --keep huge",
        "kernel matern32 x.h5 gen:identity:2 --length 0.5 --shift 1 --keep K",
        "convert kept:K --transpose -o turned.h5",
        "gram kept:K --kernels gpu -o gram.h5",
    ], "--block 8", ranks=3)
    assert huge["check"]["passed"] and peak(huge) < 200000 * 8 * 100
    K = covariance("matern32", x, np.eye(2), 0.5) + np.eye(90, 2)
    np.testing.assert_allclose(echelon.load("turned.h5", "A"), K.T, atol=1e-14)
    np.testing.assert_allclose(echelon.load("gram.h5", "G"), K @ K.T, atol=1e-14)


@pytest.mark.costly
def test_kept_results_stay_within_a_memory_limit(echelon):
    steps = ["kernel matern32 gen:random:700x2 --keep K", "cholesky kept:K --shift 0.1 --keep f",
             "generate normal 700x100 --keep B", "solve kept:f kept:B --keep X", "gram kept:X --keep G",
             "multiply kept:G kept:B -o {0}C.h5", "solve kept:f kept:K --quadratic -o {0}q.h5",
             "inverse kept:f --diagonal -o {0}d.h5", "rref kept:X --transpose -o {0}R.h5"]
    reports = echelon.batch([step.format("") + " --device-memory 1M" for step in steps] +
                            [step.format("whole_") for step in steps], f"--block 8 {NATIVE}", ranks=2)
    assert max(map(peak, reports[:len(steps)])) <= 1 << 20 and reports[1]["home"] == "host"
    for name, dataset in {"C": "C", "q": "quadratic", "d": "diagonal", "R": "R"}.items():
        found, whole = (echelon.load(f"{prefix}{name}.h5", dataset) for prefix in ("", "whole_"))
        assert abs(found - whole).max() < 1e-12 * abs(whole).max(), name


def test_kept_results_move_to_the_host_for_a_step_that_needs_the_memory(echelon):
    _, reduced, _, _, small = echelon.batch([
        "generate random 330 --keep A --device-memory 1200K", "rref gen:random:250 --device-memory 1200K",
        "convert kept:A -o A.h5", "generate random 330 --keep A -o again.h5",
        "convert kept:A --device-memory 400K -o small.h5"], f"--block 8 {NATIVE}", ranks=1)
    assert peak(reduced) <= 1200 << 10 and peak(small) <= 400 << 10
    for name in ("A", "small"):
        assert np.array_equal(echelon.load(f"{name}.h5", "A"), echelon.load("again.h5", "A"))


@pytest.mark.sanitized
def test_retries_load_a_kept_matrix_again(echelon):
    kernel = "kernel gaussian gen:ramp:60 --length 30"
    reports = echelon.batch([
        f"{kernel} --keep K -o K.h5", "cholesky K.h5 --jitter -o file.h5", "cholesky kept:K --jitter -o points.h5",
        "convert kept:K --keep K", "cholesky kept:K --jitter --verify full --repeat 2 -o entries.h5",
        "generate hilbert 9 --keep H", "solve kept:H gen:ramp:9 --mixed -o mixed.h5",
        "solve gen:hilbert:9 gen:ramp:9 -o plain.h5"], "--block 8", ranks=2)
    assert reports[4]["result"]["shift"] == reports[1]["result"]["shift"] > 0 and warnings_of(reports[4])
    for name in ("points", "entries"):
        assert np.array_equal(echelon.load(f"{name}.h5", "U"), echelon.load("file.h5", "U"))
    assert reports[6]["result"]["fell_back"]
    np.testing.assert_allclose(echelon.load("mixed.h5", "X"), echelon.load("plain.h5", "X"), rtol=1e-4)


@pytest.mark.parametrize("lines, cause", [
    ("cholesky kept:b", "no earlier step keeps kept:b"),
    ("cholesky kept:a --add-diagonal kept:v", "no earlier step keeps kept:v"),
    ("cholesky kept:b\ngenerate spd 4 --keep b", "not kept until line 4"),
    ("cholesky kept:a --keep kept:f", "without a colon"),
    ("inspect kept:a", "inspect reads files, not kept:a"),
])
def test_a_name_that_nothing_keeps_is_found_before_anything_runs(echelon, lines, cause):
    run = job(echelon, f"generate spd 4 --keep a -o first.h5\n\n{lines}\n", "--keep-going", expect=2)
    assert run.stderr.startswith("echelon: a.job:3: ") and run.stderr.count("\n") == 1 and cause in run.stderr
    assert echelon.files() == ["a.job"]


def test_only_a_job_keeps_and_a_file_may_be_called_kept(echelon):
    assert "job file" in echelon("generate spd 4 --keep a", expect=2).stderr
    assert "job file" in echelon("cholesky kept:a", expect=2).stderr
    job(echelon, "generate ramp 3 -o kept\nconvert kept:A -o copy.h5\n")
    assert echelon.load("copy.h5", "A").tolist() == [1, 2, 3]


def test_keep_going_passes_over_what_depends_on_a_failure(echelon):
    run = job(echelon, """generate spd 4 --keep A
        cholesky kept:A --keep f
        cholesky kept:A --scale -1 --keep f
        solve kept:f gen:ramp:4 --keep x
        convert kept:x
        generate ramp 4 -o nowhere/x.h5
        multiply kept:A gen:ramp:4 -o kept.h5
        multiply gen:spd:4 gen:ramp:4 -o made.h5""", "--keep-going", ranks=2, expect=4)
    assert statuses(run) == ["ok", "ok", "no_result", "input", "input", "resource", "ok", "ok"]
    assert "line 3, which failed" in run.report["steps"][3]["message"]
    assert np.array_equal(echelon.load("kept.h5", "C"), echelon.load("made.h5", "C"))


RESUMED = """convert points.csv -o points.h5
kernel {} points.h5 --keep K
cholesky kept:K --add-diagonal noise.csv --keep f -o f.h5
solve kept:f y.csv -o x.h5
solve f.h5 gen:ramp:3 -o other.h5
gram kept:K -o g.h5
"""


def test_resume_reruns_a_keeping_step_only_for_a_step_that_must_run(echelon):
    def redone(kind="gaussian", **settings):
        run = job(echelon, RESUMED.format(kind), "--resume", **settings)
        return [at + 1 for at, status in enumerate(statuses(run)) if status != "skipped"]

    for name in ("points", "noise", "y"):
        (echelon.folder / f"{name}.csv").write_text("1\n2\n4\n")
    assert redone() == [1, 2, 3, 4, 5, 6]
    assert redone(ranks=2) == []
    (echelon.folder / "g.h5").unlink()
    assert redone() == [2, 6]
    (echelon.folder / "y.csv").write_text("1\n0\n0\n")
    assert redone(ranks=2) == [2, 3, 4]
    os.utime(echelon.folder / "noise.csv")
    assert redone() == [2, 3, 4, 5]
    assert redone("exponential") == [2, 3, 4, 5, 6]
    (echelon.folder / "points.csv").write_text("1\n2\n3\n")
    assert redone("exponential") == [1, 2, 3, 4, 5, 6]
    points = np.arange(1, 4)[:, None]
    K = covariance("exponential", points, points, 1) + np.diag([1, 2, 4])
    np.testing.assert_allclose(echelon.load("x.h5", "X"), np.linalg.inv(K)[0])
