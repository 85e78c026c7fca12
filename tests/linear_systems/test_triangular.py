"""solve --triangular, and --adjoint and --adjoint-second."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import solve_triangular

import oracle
from harness import costly, warnings_of

TURNS = {"": "N", "--transpose": "T", "--adjoint": "C"}


def packed(n, dtype):
    """Both triangles are well conditioned, with its diagonal or with ones."""
    return (oracle.random_matrix((n, n), dtype) / n + np.diag(2 + oracle.random_matrix(n, dtype))).astype(dtype)


@pytest.mark.parametrize("dtype, ranks", [("complex128", None), ("float64", 3), *costly(("float32", 2), ("complex64", 5))])
def test_triangles(echelon, dtype, ranks):
    n = 37
    a, b = packed(n, dtype), oracle.random_matrix((n, 9), dtype)
    echelon.save("b.h5", b)
    above = np.triu(np.ones((n, n), bool), 1)
    echelon.save("upper.h5", np.where(above.T, np.nan, a))
    echelon.save("lower.h5", np.where(above, np.nan, a))
    cases = [(side, turn, unit) for side in ("upper", "lower") for turn in TURNS for unit in ("", "--unit-diagonal")]
    reports = echelon.batch([f"solve {side}.h5 b.h5 --triangular {side} {turn} {unit} -o {at}.h5 "
                             f"--verify {'full' if at % 3 else 'probe'}" for at, (side, turn, unit) in enumerate(cases)],
                            "--block 8", ranks=ranks)
    for at, (side, turn, unit) in enumerate(cases):
        right = solve_triangular(a, b, TURNS[turn], side == "lower", bool(unit))
        assert_allclose(echelon.load(f"{at}.h5", "X"), right, atol=30 * np.finfo(dtype).eps)
        assert not warnings_of(reports[at])
        assert reports[at]["result"]["log_abs_det"] == pytest.approx(0 if unit else np.log(abs(np.diag(a))).sum(), 1e-5)


def test_triangle_in_slabs_and_in_any_units(echelon):
    n = 400
    rng = np.random.default_rng(1)
    rows, columns = 10.0 ** rng.uniform(-40, 40, (2, n))
    a, x = np.tril(packed(n, "float64")), oracle.random_matrix(n, "float64")
    echelon.save("a.h5", rows[:, None] * a * columns)
    echelon.save("b.h5", rows * (a @ x))
    echelon.save("plain.h5", a + np.triu(a.T, 1))
    echelon.save("x.h5", x)
    turned = "solve plain.h5 x.h5 --triangular lower --transpose --block 16"
    reports = echelon.batch(["solve a.h5 b.h5 --triangular lower -o units.h5", f"{turned} -o whole.h5",
                             f"{turned} --device-memory 1M -o slabs.h5"])
    assert_allclose(echelon.load("units.h5", "X") * columns, x, atol=1e-14)
    assert_allclose(echelon.load("whole.h5", "X"), np.linalg.solve(a.T, x), atol=1e-14)
    assert_array_equal(echelon.load("slabs.h5", "X"), echelon.load("whole.h5", "X"))
    assert reports[2]["slabs"] > 1


def test_triangular_refusals_and_the_wrong_triangle(echelon):
    (echelon.folder / "ragged.csv").write_text("2\n1,4\n")
    (echelon.folder / "b.csv").write_text("2\n9\n")
    echelon.save("lower.h5", [[2.0, 0], [1, 4]])
    echelon.save("singular.h5", [[2.0, 0], [1, 0]])
    echelon.save("hole.h5", [[2.0, 0], [np.nan, 4]])
    ragged, _, wrong, diagonal, singular, hole, _, stored = echelon.batch([
        "solve ragged.csv b.csv --triangular lower -o x.h5", "convert lower.h5 --keep lower",
        "solve kept:lower b.csv --triangular upper -o diagonal.h5",
        "solve gen:identity:2 b.csv --triangular upper", "solve singular.h5 b.csv --triangular lower --force",
        "solve hole.h5 b.csv --triangular lower", "cholesky gen:spd:2 -o factor.h5",
        "solve factor.h5 b.csv --triangular upper"], keep_going=True)
    assert_array_equal(echelon.load("x.h5", "X"), [1, 2])
    assert_array_equal(echelon.load("diagonal.h5", "X"), [1, 2.25])
    assert "holds only a diagonal" in warnings_of(wrong)[0] and not warnings_of(diagonal) + warnings_of(ragged)
    assert singular["exit_code"] == 4
    assert hole["exit_code"] == 3 and "NaN at row 2, column 1" in hole["message"]
    assert stored["exit_code"] == 2 and "factor.h5:/U" in stored["message"]
    for options in "--triangular upper --spd", "--unit-diagonal", "--adjoint --transpose":
        echelon(f"solve lower.h5 b.csv {options}", expect=2)
    echelon("solve lower.h5 b.csv --triangular lower", env={"ECHELON_INJECT": "result:1:0"}, expect=6)


@pytest.mark.parametrize("ranks", [None, *costly(3)])
def test_adjoints(echelon, ranks):
    n = 21
    a, b = oracle.with_condition(n, 10, "complex128"), oracle.random_matrix((n, n), "complex128")
    h, real = oracle.with_condition(n, 10, "complex128", definite=True), oracle.with_condition(n, 10, "float64")
    for name, matrix in {"a": a, "b": b, "h": h, "real": real}.items():
        echelon.save(f"{name}.h5", matrix)
    aH, bH, solve = a.conj().T, b.conj().T, np.linalg.solve
    cases = {
        "solve a.h5 b.h5 --adjoint": solve(aH, b),
        "solve a.h5 b.h5 --adjoint --shift 3+2i --scale 1i": solve(1j * aH + (3 + 2j) * np.eye(n), b),
        "solve a.h5 b.h5 --adjoint-second": solve(a, bH),
        "solve lu.h5 b.h5 --adjoint": solve(aH, b),
        "solve kept:lu b.h5 --adjoint --adjoint-second": solve(aH, bH),
        "solve kept:lu real.h5 --adjoint": solve(aH, real),
        "solve kept:real b.h5 --adjoint": solve(real.T, b),
        "solve kept:cholesky b.h5 --adjoint": solve(h, b),
        "solve kept:cholesky b.h5 --adjoint --quadratic": np.diag(bH @ solve(h, b)).real,
        "inverse lu.h5 --adjoint": np.linalg.inv(aH),
        "inverse kept:cholesky --adjoint": np.linalg.inv(h),
        "multiply a.h5 b.h5 --adjoint --adjoint-second": aH @ bH,
        "gram a.h5 --adjoint": aH @ a,
        "convert a.h5 --adjoint": aH,
    }
    reports = echelon.batch(["lu a.h5 -o lu.h5 --keep lu", "lu real.h5 --keep real", "cholesky h.h5 --keep cholesky",
                             *(f"{command} -o {at}.npy" for at, command in enumerate(cases))], "--block 8", ranks=ranks)
    for at, (command, right) in enumerate(cases.items()):
        assert_allclose(np.load(echelon.folder / f"{at}.npy"), right, atol=1e-11, err_msg=command)
    for report in reports[3], reports[6]:
        assert complex(*report["result"]["det_sign"]) == pytest.approx(np.linalg.slogdet(aH)[0])


def test_an_offset_of_the_adjoint_is_subtracted_before_rounding(echelon):
    a = oracle.random_matrix((3, 3), "complex128")
    echelon.save("a.h5", a + 1e9j * np.eye(3))
    echelon("convert a.h5 --adjoint --shift 1e9i --type complex64 -o b.h5")
    assert_allclose(echelon.load("b.h5", "A"), a.conj().T, atol=1e-6)
