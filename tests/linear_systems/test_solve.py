import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from harness import costly, warnings_of

SINGULAR = np.array([[3.0, 7, 1], [7, 2, 5], [10, 9, 6]])


def assert_solves(echelon, output, a, b):
    x = echelon.load(output, "X")
    assert x.shape == ((len(a),) if b.size == len(a) else b.shape), output
    assert oracle.solve_ratio(a, x, b) < oracle.SOLVE_LIMIT, output


def solve_cases(echelon, flags, cases, ranks, options=""):
    """Solves each case for three right-hand sides of A's own magnitude. Yields (name, matrix, report)."""
    rhs = {name: a @ oracle.random_matrix((len(a), 3), a.dtype) for name, (a, _) in cases.items()}
    for name, b in rhs.items():
        echelon.save(f"{name}.h5", b, "B")
    for name, a, report in oracle.run_cases(echelon, "solve {0}:/A {0}:/B " + flags, cases, ranks, options):
        assert echelon.load(f"{name}.out.h5", "X").dtype == a.dtype
        assert_solves(echelon, f"{name}.out.h5", a, rhs[name])
        yield name, a, report


@pytest.mark.parametrize("dtype, ranks, options, spd",
                         [(*setting, False) for setting in oracle.SETTINGS] +
                         [(*setting, True) for setting in oracle.SETTINGS if not setting[2]])
def test_acceptance_ratio(echelon, dtype, ranks, options, spd):
    cases = oracle.nonsingular_cases(dtype, kernel_shift=1e-10, definite=spd)
    for name, a, report in solve_cases(echelon, "--spd" if spd else "", cases, ranks, options):
        oracle.assert_det_and_rcond(report["result"], a, name, definite=spd)


@pytest.mark.parametrize("ranks", [None, 3])
def test_right_hand_sides_and_options(echelon, ranks):
    n = 37
    a, spd = oracle.with_condition(n, 10, "complex128"), oracle.with_condition(n, 10, "complex128", definite=True)
    real = oracle.with_condition(n, 10, "float64")
    shapes = {"vector": n, "column": (n, 1), "row": (1, n), "wide": (n, 300)}
    rhs = {name: oracle.random_matrix(shape, "complex128") for name, shape in shapes.items()}
    rhs["real_rhs"] = oracle.random_matrix((n, 2), "float64")
    for name, matrix in {"a": a, "spd": spd, "real": real, "half": np.tril(spd), "zero": np.zeros(n), **rhs}.items():
        echelon.save(f"{name}.h5", matrix)
    systems = [("a.h5", a, b_name) for b_name in rhs] + [
        ("real.h5", real, "vector"),
        ("a.h5 --transpose", a.T, "wide"),
        ("a.h5 --verify full --repeat 2", a, "wide"),
        ("a.h5 --verify off", a, "vector"),
        ("a.h5 --scale -1 --shift 2", 2 * np.eye(n) - a, "vector"),
        ("spd.h5 --spd --transpose --verify full", spd.T, "wide"),
        ("half.h5 --spd --triangle lower --shift 1 --repeat 1", spd + np.eye(n), "column"),
    ]
    commands = [f"solve {line} {b_name}.h5 --block 8 -o {at}.h5" for at, (line, _, b_name) in enumerate(systems)]
    echelon.batch([*commands, "solve a.h5 zero.h5 -o nothing.h5"], ranks=ranks)
    for at, (_, meant, b_name) in enumerate(systems):
        assert echelon.load(f"{at}.h5", "X").dtype == "complex128"
        assert_solves(echelon, f"{at}.h5", meant, rhs[b_name])
    assert_array_equal(echelon.load("nothing.h5", "X"), np.zeros(n))


@pytest.mark.parametrize("dtype, factoring_ranks, solving_ranks",
                         [("float64", None, 3), ("complex128", 3, None), ("float32", 2, 5), ("complex64", None, None)])
def test_stored_factors(echelon, dtype, factoring_ranks, solving_ranks):
    a, spd = oracle.with_condition(75, 100, dtype), oracle.with_condition(75, 100, dtype, definite=True)
    uneven = a * np.geomspace(1e-4, 1e4, 75).astype(dtype)[:, None]
    b = oracle.random_matrix((75, 4), dtype)
    for name, matrix in {"a": a, "spd": spd, "uneven": uneven, "b": b}.items():
        echelon.save(f"{name}.h5", matrix)
    factors = {
        "lu a.h5": a,
        "lu uneven.h5": uneven,
        "lu a.h5 --transpose --verify off --output-order column": a.T,
        "cholesky spd.h5": spd,
        "cholesky spd.h5 --lower --shift 0.5": spd + np.eye(75, dtype=dtype) / 2,
        "cholesky spd.h5 --lower --verify full --output-order column": spd,
    }
    factored = echelon.batch([f"{line} --block 16 -o {at}.h5" for at, line in enumerate(factors)], ranks=factoring_ranks)
    for name in ("a", "spd", "uneven"):
        (echelon.folder / f"{name}.h5").unlink()
    solved = echelon.batch([f"solve {at}.h5 b.h5 {flags} -o {kind}{at}.h5" for at in range(len(factors))
                            for kind, flags in (("plain", "--block 7"), ("transposed", "--transpose"))],
                           ranks=solving_ranks)
    for at, meant in enumerate(factors.values()):
        assert_solves(echelon, f"plain{at}.h5", meant, b)
        assert_solves(echelon, f"transposed{at}.h5", meant.T, b)
        assert solved[2 * at]["check"]["passed"] and solved[2 * at + 1]["check"]["passed"]
        assert solved[2 * at]["result"]["log_abs_det"] == pytest.approx(factored[at]["result"]["log_abs_det"], rel=1e-5)


@pytest.mark.parametrize("line, dataset", [("lu gen:random:60", "LU"), ("cholesky gen:spd:60", "U")])
def test_a_damaged_factor_file_fails_the_check(echelon, line, dataset):
    echelon(f"{line} -o factor.h5")
    with h5py.File(echelon.folder / "factor.h5", "r+") as file:
        file[dataset][10, 40] += 1e-3
        del file["check/checksums"], file.attrs["echelon_contents"]  # as in 0.1.0, so that only the probes can tell
    echelon("solve factor.h5 gen:random:60x1 -o x.h5", expect=6)
    assert echelon.files() == ["factor.h5"]


def test_what_a_factor_file_cannot_do(echelon):
    echelon.save("singular.h5", SINGULAR)
    _, singular, _, converted = echelon.batch(["cholesky gen:spd:3 -o factor.h5", "lu singular.h5 -o lu.h5",
                                               "inverse factor.h5:/U", "convert factor.h5 -o plain.h5"])
    assert "not for a factor" in " ".join(warnings_of(converted))
    assert "singular" in " ".join(warnings_of(singular))
    assert "singular" in echelon("solve lu.h5 gen:ramp:3", expect=4).stderr
    for line in ("rref factor.h5", "solve factor.h5 gen:ramp:3 --shift 1"):
        run = echelon(line, expect=None)
        assert run.code in (2, 3) and "factor.h5:/U" in run.stderr


def test_small_known_solutions(echelon):
    echelon.save("by_columns.h5", np.array([[2.0, 1, 0], [0, 3, 1], [5, 0, 4]]).T)
    echelon.save("b.h5", [4.0, 9, 17])
    echelon.save("uneven.h5", [[2, 2e20], [1, 1]])
    echelon.save("c.h5", [2e20, 2])
    echelon.batch(["solve by_columns.h5 b.h5 --order column -o x.h5", "solve uneven.h5 c.h5 -o direct.h5",
                   "lu uneven.h5 -o lu.h5", "solve lu.h5 c.h5 -o stored.h5", "solve uneven.h5 c.h5 --mixed -o mixed.h5"])
    assert_allclose(echelon.load("x.h5", "X"), [1, 2, 3], rtol=1e-14)
    for name in ("direct.h5", "stored.h5", "mixed.h5"):
        assert_allclose(echelon.load(name, "X"), [1, 1], rtol=1e-14)


@pytest.mark.parametrize("a, flags, code, cause", [
    (SINGULAR, "", 4, "singular"),
    (SINGULAR, "--mixed", 4, "singular"),
    (np.array([[1.0, 0, 2], [3, 0, 4], [5, 0, 7]]), "--force", 4, "singular"),
    (np.diag([1.0, -1, 1]), "--spd", 4, "positive definite"),
    (SINGULAR, "--spd", 3, "row"),
    (np.ones((3, 4)), "", 3, "square"),
    (np.eye(4), "", 3, "4"),
])
def test_refusals(echelon, a, flags, code, cause):
    assert cause in echelon(f"solve {echelon.save('a.h5', a)} gen:ramp:3 {flags} -o x.h5", expect=code).stderr
    assert echelon.files() == ["a.h5"]


def test_a_nan_on_the_right_is_refused(echelon):
    echelon.save("b.h5", [[1, 2], [3, 4], [5, np.nan]])
    run = echelon("solve gen:spd:3 b.h5 --block 1", ranks=2, expect=3)
    assert "row 3, column 2" in run.stderr and "b.h5" in run.stderr


def test_ill_condition_warns_and_force_overrides(echelon):
    easy, hard, forced = echelon.batch(["solve gen:spd:20 gen:ramp:20", "solve gen:hilbert:10 gen:ramp:10",
                                        "solve gen:hilbert:14 gen:ramp:14 --force -o x.h5"])
    assert "digits" in " ".join(warnings_of(hard)) and "digits" not in " ".join(warnings_of(easy))
    assert forced["result"]["rcond"] < 2.0**-53 and warnings_of(forced)
    index = np.arange(14)
    assert_solves(echelon, "x.h5", 1 / (index + index[:, None] + 1), index + 1.0)


@pytest.mark.parametrize("dtype, ranks, spd", [("float64", None, False), ("complex128", 3, False), ("float64", 2, True)])
def test_mixed_precision_keeps_the_bound_and_falls_back_by_itself(echelon, dtype, ranks, spd):
    cases = oracle.nonsingular_cases(dtype, kernel_shift=1e-10, definite=spd)
    for name, a, report in solve_cases(echelon, "--mixed --spd" if spd else "--mixed", cases, ranks):
        result = report["result"]
        if name.startswith("order") and len(a) > 1:
            assert not result["fell_back"] and 1 <= result["refinements"] <= 6, name
        if name.startswith("kernel") or name == "condition_1e+13":
            assert result["fell_back"], name
        oracle.assert_det_and_rcond(result, a, name, spd, working_type=a.dtype if result["fell_back"] else "float32")


@pytest.mark.parametrize("dtype, ranks, options", [("float64", None, ""), *costly(("complex128", 3, "--kernels gpu"))])
def test_rcond_of_a_nearly_singular_kernel_does_not_depend_on_the_block(echelon, dtype, ranks, options):
    points = np.geomspace(1e-3, 100, 200)
    phases = np.exp(1j * points) if dtype == "complex128" else np.ones(200)
    a = (np.exp(-np.subtract.outer(points, points) ** 2) + 1e-11 * np.eye(200)) * np.outer(phases, phases.conj())
    echelon.save("a.h5", a)
    commands = [f"solve a.h5 gen:ramp:200 --block {block} {flags}" for block in (24, 48, 256) for flags in ("", "--spd")]
    for report in echelon.batch(commands, options, ranks=ranks):
        assert report["result"]["rcond"] == pytest.approx(oracle.scaled_rcond(a, True), rel=0.1, abs=0)
