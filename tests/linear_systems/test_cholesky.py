import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from harness import epsilon, warnings_of

SEMIDEFINITE = np.array([[1, 1, 0.5], [1, 1, 0.5], [0.5, 0.5, 1]])


def assert_factors(a, upper, name=None):
    assert upper.dtype == a.dtype and not np.tril(upper, -1).any(), name
    assert (np.diag(upper).real > 0).all() and not np.diag(upper).imag.any(), name
    assert oracle.product_ratio(a, upper.conj().T, upper) < oracle.LIMIT, name


@pytest.mark.parametrize("dtype, ranks, options", oracle.SETTINGS)
def test_acceptance_ratio(echelon, dtype, ranks, options):
    cases = oracle.nonsingular_cases(dtype, kernel_shift=1e-12, definite=True)
    for name, a, report in oracle.run_cases(echelon, "cholesky {}", cases, ranks, options):
        assert_factors(a, echelon.load(f"{name}.out.h5", "U"), name)
        oracle.assert_det_and_rcond(report["result"], a, name, definite=True)
        assert not options or {rank["path"] for rank in report["devices"]} == {"gpu"}


@pytest.mark.parametrize("ranks", [None, 3])
def test_options(echelon, ranks):
    a = oracle.with_condition(45, 10, "complex128", definite=True)
    junk = np.full_like(a, np.nan)
    echelon.save("a.h5", a)
    echelon.save("upper.h5", np.triu(a) + np.tril(junk, -1))
    echelon.save("lower.h5", np.tril(a) + np.triu(junk, 1))
    meanings = {
        "a.h5 --lower": a,
        "upper.h5 --triangle upper": a,
        "lower.h5 --triangle lower": a,
        "lower.h5 --triangle lower --lower --verify full": a,
        "a.h5 --transpose": a.T,
        "a.h5 --scale 3 --shift 0.5": 3 * a + 0.5 * np.eye(45),
        "a.h5 --scale -1 --shift 2 --repeat 2": 2 * np.eye(45) - a,
        "a.h5 --jitter": a,
        "a.h5 --verify off": a,
        "a.h5 --type complex64": a.astype("complex64"),
    }
    reports = echelon.batch([f"cholesky {line} --block 8 -o {at}.h5" for at, line in enumerate(meanings)], ranks=ranks)
    for at, (line, meant) in enumerate(meanings.items()):
        upper = echelon.load(f"{at}.h5", "L").conj().T if "--lower" in line else echelon.load(f"{at}.h5", "U")
        assert_factors(meant, upper, line)
        assert "--jitter" not in line or reports[at]["result"]["shift"] == 0


def test_small_known_factors(echelon):
    echelon.save("lopsided.h5", [[4.0, 100], [2, 10]])
    echelon.save("rounded.h5", [[1, 0.3], [0.30000000000000004, 1]])
    echelon.save("semidefinite.h5", SEMIDEFINITE)
    *_, shifted, jittered = echelon.batch([
        "cholesky lopsided.h5 --triangle lower --lower -o l.h5",
        "cholesky rounded.h5 -o u.h5",
        "cholesky semidefinite.h5 --shift 1e-6",
        "cholesky semidefinite.h5 --jitter -o jittered.h5",
    ])
    assert_allclose(echelon.load("l.h5", "L"), [[2, 0], [1, 3]], rtol=1e-15)
    assert echelon.load("u.h5", "U")[1, 1] == pytest.approx(0.953939201417, abs=1e-12)
    assert shifted["result"]["log_abs_det"] == pytest.approx(-13.41004345, abs=1e-8)
    assert jittered["result"]["shift"] == pytest.approx(1e-12, rel=1e-6, abs=0) and warnings_of(jittered)
    assert_factors(SEMIDEFINITE + 1e-12 * np.eye(3), echelon.load("jittered.h5", "U"))


@pytest.mark.parametrize("dtype, deficit, shift", [("float64", 3e-8, 1e-7), ("float32", 3e-5, 1e-4)])
def test_jitter_grows_tenfold_from_the_mean_diagonal(echelon, dtype, deficit, shift):
    a = (1000 * (np.ones((20, 20)) - deficit * np.eye(20))).astype(dtype)
    run = echelon(f"cholesky {echelon.save('a.h5', a)} --jitter --block 4 -o u.h5", ranks=2)
    assert run.result["shift"] == pytest.approx(1000 * shift, rel=1e-3)
    assert_factors((a + run.result["shift"] * np.eye(20)).astype(dtype), echelon.load("u.h5", "U"))


@pytest.mark.parametrize("matrix, options, minor", [
    ([[4.0, 2, 2], [2, 2, 3], [2, 3, 1]], "", 3),
    ([[4.0, 2, 2], [2, 2, 3], [2, 3, 1]], "--jitter", 3),
    (SEMIDEFINITE, "", 2),
])
def test_names_the_minor_that_is_not_positive(echelon, matrix, options, minor):
    run = echelon(f"cholesky {echelon.save('a.h5', matrix)} {options} -o u.h5", expect=4)
    assert run.result["failed_minor"] == minor and run.report["status"] == "no_result"
    assert "positive definite" in run.stderr
    assert echelon.files() == ["a.h5"]


@pytest.mark.parametrize("dtype, zero, ranks", [("float32", 0, None), ("complex128", 77, 3), ("float64", 149, 2)])
def test_a_zero_row_and_column_fails_on_whichever_rank_holds_it(echelon, dtype, zero, ranks):
    a = oracle.with_condition(150, 2, dtype, definite=True)
    a[zero, :] = a[:, zero] = 0
    run = echelon(f"cholesky {echelon.save('a.h5', a)} --block 40", ranks=ranks, expect=4)
    assert run.result["failed_minor"] == zero + 1


def nudged(row, column, amount):
    a = np.diag(np.geomspace(1e-6, 1e6, 40)).astype("complex128")
    a[row, column] += amount * np.sqrt(epsilon("float64") * a[row, row] * a[column, column])
    return a


@pytest.mark.parametrize("matrix, ranks, entries", [
    ([[4.0, 100], [2, 10]], None, ["row 1, column 2", "row 2, column 1"]),
    ([[4, 2, 0], [2, 5, 1], [0, 1, np.nan]], None, ["row 3, column 3"]),
    ([[4, 2, 0], [2, 5, 1], [np.inf, 1, 3]], 3, ["row 3, column 1"]),
    ([[2, 1j], [1j, 2]], None, ["row 1, column 2", "row 2, column 1"]),
    ([[2, 0], [0, 2 + 1j]], None, ["row 2, column 2"]),
    (nudged(6, 2, 3), 3, ["row 3, column 7", "row 7, column 3"]),
])
def test_refusal_names_the_entry(echelon, matrix, ranks, entries):
    run = echelon(f"cholesky {echelon.save('a.h5', matrix)} --block 1 -o u.h5", ranks=ranks, expect=3)
    assert any(entry in run.stderr for entry in entries), run.stderr
    assert echelon.files() == ["a.h5"]


def test_rounding_level_asymmetry_is_accepted_and_the_upper_triangle_counts(echelon):
    a = nudged(30, 2, 0.3)
    run = echelon(f"cholesky {echelon.save('a.h5', a)} --block 7 -o u.h5", ranks=2)
    upper = echelon.load("u.h5", "U")
    assert_array_equal(upper, np.diag(np.diag(upper)))
    assert run.result["rcond"] == pytest.approx(1)  # mixed units are not ill condition


def test_full_check_of_single_precision(echelon):
    _, report = echelon.batch(["generate spd 1024 --type float32 -o a.h5",
                               "cholesky gen:spd:1024 --type float32 --verify full -o u.h5"])
    a, upper = echelon.load("a.h5", "A"), oracle.wide(echelon.load("u.h5", "U"))
    assert np.abs(upper.T @ upper - a).max() < 4.6e-3
    assert report["check"]["kind"] == "full" and report["check"]["limit"] == 30
    assert 0 < report["check"]["max_deviation"] < 4.6e-3
    assert report["gflops"] == pytest.approx(1024**3 / 3 / report["seconds"]["compute"] / 1e9, rel=1e-2)
