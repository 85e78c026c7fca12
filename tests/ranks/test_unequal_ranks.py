"""Ranks that differ in their shares, their memory or their kernels still take the same steps."""

import numpy as np
import pytest

import harness
from campaigns.memory_sweep import PROBLEMS, Problem, Sweep
from harness import Echelon, costly
from oracle import hermitian, random_matrix

# On 2 ranks, each limit leaves one of them memory for a block more than the other.
WIDE_SOLVE = Problem("solve", 160, 4000, "float64", "--block 32"), 4092 << 10
INTEGER_INVERSE = Problem("inverse", 770, 0, "float32", "--block 8", "integer"), 2300 << 10


@pytest.mark.parametrize("trial, ranks", [(WIDE_SOLVE, 1), (WIDE_SOLVE, 2), (WIDE_SOLVE, 3), (INTEGER_INVERSE, 2),
                                          *costly((INTEGER_INVERSE, 1), (INTEGER_INVERSE, 3))])
def test_slabs_have_one_width_where_the_ranks_workspaces_differ(echelon, trial, ranks):
    sweep = Sweep(echelon, ranks)
    assert sweep.run([trial])[0]["exit_code"] == 0 and not sweep.faults


@pytest.mark.parametrize("ranks, problems", [(2, PROBLEMS[2:4]), (3, PROBLEMS[:2])])
@pytest.mark.sanitized
def test_every_memory_limit_gives_the_result_or_exit_5(echelon, ranks, problems):
    sweep = Sweep(echelon, ranks)
    sweep.spread(problems, 5)
    assert not sweep.faults
    assert all(sweep.endings(problem).keys() >= {"refused", "in slabs"} for problem in problems), sweep.plans


def run_unlike(folder, first, second, expect=0):
    """Starts two ranks, each with its own command."""
    def launch(_):
        return [*harness.launcher(2)[:-1], "1", str(harness.PROGRAM), *first.split(), ":", "-n", "1"]

    return Echelon(folder, launch)(second, report=False, expect=expect, timeout=120)


def test_ranks_with_unlike_kernels_and_memory(echelon):
    A, B = hermitian(random_matrix((300, 300), "float64")), random_matrix((300, 500), "float64")
    np.save(echelon.folder / "A.npy", A)
    np.save(echelon.folder / "B.npy", B)
    (echelon.folder / "unlike.job").write_text(
        "eigen A.npy --count 2 --device-memory 99M -o pairs.h5\n"
        "convert gen:identity:700 --device-memory 99M --keep over_one_limit\n"
        "solve A.npy B.npy -o X.npy\nmultiply A.npy B.npy -o C.npy\nconvert kept:over_one_limit -o I.npy\n")
    job = "run unlike.job --device cpu --block 16"
    run_unlike(echelon.folder, f"{job} --kernels cpu --device-memory 1500K", f"{job} --kernels gpu")
    values = np.linalg.eigvalsh(A)
    assert np.allclose(echelon.load("pairs.h5", "eigenvalues"), values[np.argsort(-abs(values))[:2]], rtol=1e-12)
    assert np.allclose(A @ np.load(echelon.folder / "X.npy"), B, atol=1e-9)
    assert np.allclose(np.load(echelon.folder / "C.npy"), A @ B, atol=1e-12)
    assert np.array_equal(np.load(echelon.folder / "I.npy"), np.eye(700))


def test_ranks_with_unlike_kernels_share_one_reduction(echelon):
    """The reflectors of a nearly singular panel are made of rounding errors, which differ between the two."""
    A = 1 / (1 + np.add.outer(np.arange(300), np.arange(300)))
    command = "eigh gen:hilbert:300 --verify off --device cpu -o pairs.h5 --kernels"
    run_unlike(echelon.folder, f"{command} cpu", f"{command} gpu")
    values, V = echelon.load("pairs.h5", "eigenvalues"), echelon.load("pairs.h5", "eigenvectors")
    assert np.abs(A @ V - V * values).max() < 1e-13 and np.abs(V.T @ V - np.eye(300)).max() < 1e-13


@pytest.mark.parametrize("second, named", [("lu gen:random:64 --block 16", "--block"), ("run a.job", "the operation"),
                                           ("lu gen:random:64 --block 8 --scratch .", "--scratch")])
def test_ranks_with_unlike_commands_are_refused(tmp_path, second, named):
    assert f"differ in {named}" in run_unlike(tmp_path, "lu gen:random:64 --block 8", second, expect=2).stderr
