"""`solve` is right unknown by unknown, where a normwise check would pass a wrong answer."""

import collections
import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from campaigns import solve_campaign
from campaigns import solve_problems
from harness import PREFER_INTEGER, ROOT, warnings_of

FAULTS = ROOT / "tests" / "data" / "faults"


def falling_solutions(n, count, dtype="float64"):
    """A band that needs exchanges, and solutions over many decades, each of which its own equations fix well."""
    rng = np.random.default_rng(n)
    a = np.diag(rng.uniform(1, 2, n)) + np.diag(rng.uniform(2, 3, n - 1) * (np.arange(n - 1) % 4 == 0), -1) * 3
    a += np.diag(rng.uniform(-2, 2, n - 4), -4) + np.diag(rng.uniform(-0.1, 0.1, n - 1) * (np.arange(n - 1) % 4 == 0), 1)
    x = oracle.random_matrix((n, count), dtype) * np.logspace(-30 if oracle.is_double(dtype) else -10, 0, n)[:, None]
    shuffled = rng.permutation(n)
    return a[shuffled].astype(dtype), (a @ x)[shuffled].astype(dtype)


def backward_error(a, x, b):
    """Entry by entry, in units of the type's rounding."""
    eps, wide = oracle.epsilon(x.dtype), np.result_type(x, np.longdouble)
    a, x, b = a.astype(wide), x.astype(wide).reshape(len(a), -1), b.astype(wide).reshape(len(a), -1)
    return (np.abs(b - a @ x) / np.maximum(np.abs(a) @ np.abs(x) + np.abs(b), np.finfo(wide).tiny)).max() / eps


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_an_unknown_held_by_a_huge_diagonal_entry(echelon, ranks):
    shutil.copytree(FAULTS, echelon.folder, dirs_exist_ok=True)
    echelon.save("turned.h5", np.loadtxt(FAULTS / "penalty.csv", delimiter=",").T)
    factors = ["lu penalty.csv -o lu.h5", "lu penalty.csv --output-order column -o by_columns.h5", "lu penalty.csv --keep lu",
               "lu turned.h5 -o turned_lu.h5", "lu turned.h5 --keep turned", "inverse penalty.csv -o inverse.h5"]
    routes = ["penalty.csv", "penalty.csv --verify full", "penalty.csv --verify off", "penalty.csv --mixed", "penalty.csv --repeat 2",
              "turned.h5 --transpose", "lu.h5", "by_columns.h5", "kept:lu", "kept:lu", "turned_lu.h5 --transpose",
              "kept:turned --transpose"]
    solves = [f"solve {route} penalty_b.csv -o {at}.h5" for at, route in enumerate(routes)]
    reports = echelon.batch(factors + solves, "--block 1", ranks=ranks)
    assert not any(warnings_of(report) for report in reports)
    right = [1, -826.8, -61, -3319.2]
    for at, route in enumerate(routes):
        assert_allclose(echelon.load(f"{at}.h5", "X"), right, rtol=1e-12, err_msg=route)
    assert_allclose(echelon.load("inverse.h5", "inverse") @ [1e30, 2, 6, 2], right, rtol=1e-12)


def test_an_earlier_factor_refuses_only_what_its_scaling_hides(echelon):
    """Version 0.1.0 wrote the fixture, of this matrix. It cannot be refined, as it lacks A."""
    shutil.copy(FAULTS / "lu_without_matrix.h5", echelon.folder)
    a = np.array([[-4, -3, 5, 9], [-7, 1e30, -6, -2], [1, 5, -1, 2], [5, -1, 7, 2]])
    echelon.save("held.h5", np.array([3, 1e30, 8, 1]))
    echelon.save("free.h5", a @ [1, 0, 2, 3])
    held, free = echelon.batch([f"solve lu_without_matrix.h5 {name}.h5 -o {name}.x.h5" for name in ("held", "free")], keep_going=True)
    assert held["exit_code"] == 6 and "solve A B" in held["message"] and "held.x.h5" not in echelon.files()
    assert_allclose(echelon.load("free.x.h5", "X"), [1, 0, 2, 3], atol=1e-13)


@pytest.mark.parametrize("ranks, first, env", [(1, 0, {}), (2, 64, PREFER_INTEGER), (3, 96, {})])
def test_a_slice_of_the_campaign(echelon, ranks, first, env):
    numbers = range(first, first + (64 if ranks == 1 else 32))
    outcomes = solve_campaign.run(echelon, numbers, orders=(3, 6, 14, 33), ranks=ranks, options="--block 8", env=env)
    assert [outcome for outcome in outcomes if outcome[0] in ("wrong", "refused")] == []
    assert collections.Counter(outcome[0] for outcome in outcomes)["right"] > 0.85 * len(outcomes)


def test_refined_bits_do_not_depend_on_ranks_or_on_memory(echelon):
    """The limits send A, and then the right-hand sides too, through the devices in slabs."""
    n = 200
    for count in 1, 600:
        a, b = falling_solutions(n, count)
        echelon.save(f"b{count}.h5", b)
    echelon.save("a.h5", a)
    for ranks, limit in (1, "420K"), (2, "560K"), (3, "560K"):
        limits = {"whole": "", "slabs": f"--device-memory {limit}"}
        commands = [f"solve a.h5 b{count}.h5 {limit} -o {count}.{name}.{ranks}.h5" for count in (1, 600) for name, limit in limits.items()]
        commands += [f"lu a.h5 {limits['slabs']} --keep lu -o lu.h5", f"solve kept:lu b600.h5 {limits['slabs']} -o kept.h5",
                     f"solve lu.h5 b1.h5 {limits['slabs']} -o stored.h5"]
        reports = echelon.batch(commands, "--block 12 --device cpu", ranks=ranks)
        assert ranks > 1 or reports[3]["home"] == "host"
        assert all(report["result"]["refinements"] > 0 for report in reports if report["operation"] == "solve")
        for name, count in [("kept", 600), ("stored", 1)] + [(f"{count}.{name}.{ranks}", count) for count in (1, 600) for name in limits]:
            assert backward_error(a, echelon.load(f"{name}.h5", "X"), echelon.load(f"b{count}.h5", "A")) < 4 + 2 * n**0.5, name
        for count in 1, 600:
            assert_array_equal(echelon.load(f"{count}.whole.{ranks}.h5", "X"), echelon.load(f"{count}.whole.1.h5", "X"))


def test_zeros_in_a_solution_come_out_exact_and_soon(echelon):
    a, _ = falling_solutions(60, 1)
    echelon.save("a.h5", a)
    echelon.save("b.h5", np.eye(60))
    report = echelon("solve a.h5 b.h5 -o x.h5").report
    exact = solve_problems.reference(solve_problems.Problem(a, np.eye(60)))
    assert (exact == 0).sum() > 1000 and report["result"]["refinements"] <= 4
    assert_allclose(echelon.load("x.h5", "X"), exact.astype(float), rtol=1e-9, atol=0)


def test_ordinary_systems_pay_nothing(echelon):
    """Neither a second reading of A, nor a copy of it beside the factors."""
    n = 120
    band = 4 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    matrices = {"random": oracle.random_matrix((n, n), "float64"), "dominant": band + np.eye(n, k=5), "definite": band,
                "in_units": oracle.random_matrix((n, n), "float64") * np.logspace(-9, 9, n)}
    commands = []
    for name, a in matrices.items():
        echelon.save(f"{name}.h5", a)
        factor, option = ("cholesky", "--spd") if name == "definite" else ("lu", "")
        commands += [f"solve {name}.h5 gen:ramp:{n} {option}", f"{factor} {name}.h5 -o {name}.f.h5", f"solve {name}.f.h5 gen:ramp:{n}"]
    assert not any("refinements" in report["result"] for report in echelon.batch(commands))
    for name in matrices:
        with h5py.File(echelon.folder / f"{name}.f.h5") as file:
            assert "matrix" not in file["check"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_refinement_that_stalls_writes_nothing(echelon, ranks):
    """Against three times the matrix that was factored, each step doubles the error."""
    a, b = falling_solutions(40, 1)
    echelon.save("a.h5", a)
    echelon.save("b.h5", b)
    echelon("lu a.h5 -o lu.h5")
    with h5py.File(echelon.folder / "lu.h5", "a") as file:
        file["check/matrix"][...] *= 3
        del file["check/checksums"], file.attrs["echelon_contents"]
    run = echelon("solve lu.h5 b.h5 --block 8 -o x.h5", ranks=ranks, expect=6)
    assert "refining it does not help" in run.stderr and "solve A B" in run.stderr and "x.h5" not in echelon.files()


def test_a_sparse_system_is_held_to_a_few_roundings(echelon):
    """One of the campaign. A backward error of 12 eps, which a dense one of its order may have, costs it too much."""
    assert {verdict[0] for verdict in solve_campaign.run(echelon, [2187])} == {"right"}


def test_entries_that_are_merely_of_like_size_are_refined_too(echelon):
    """Two systems of the campaign, in which a few unknowns dwarf the others. Unrefined, they lose 8 bits."""
    verdicts = solve_campaign.run(echelon, [959, 996])
    assert {verdict[0] for verdict in verdicts} == {"right"}
    assert all(echelon.load(f"{number}.factor.h5", "check/like_sizes")[0] == 1 for number in (959, 996))
