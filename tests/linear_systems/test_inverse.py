import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from harness import NATIVE, warnings_of


@pytest.mark.parametrize("dtype, ranks, options, spd",
                         [(*setting, False) for setting in oracle.SETTINGS] +
                         [(*setting, True) for setting in oracle.SETTINGS if not setting[2]])
def test_acceptance_ratio(echelon, dtype, ranks, options, spd):
    cases = oracle.nonsingular_cases(dtype, kernel_shift=1e-10, definite=spd)
    for name, a, report in oracle.run_cases(echelon, "inverse {} --spd" if spd else "inverse {}", cases, ranks, options):
        inverse = echelon.load(f"{name}.out.h5", "inverse")
        assert inverse.dtype == a.dtype and oracle.inverse_ratio(a, inverse) < oracle.LIMIT, name
        assert not spd or np.array_equal(inverse, inverse.conj().T), name
        oracle.assert_det_and_rcond(report["result"], a, name, definite=spd)


@pytest.mark.parametrize("ranks, block", [(None, None), (4, 1)])
def test_small_known_inverses(echelon, ranks, block):
    pairs = {
        "badly_scaled": ([[2e-20, 1], [1, 2e20]], np.array([[2e20, -1], [-1, 2e-20]]) / 3),
        "exchange": ([[0.0, 1], [1, 0]], [[0, 1], [1, 0]]),
        "zero_pivot_midway": ([[1.0, 1, 0], [1, 1, 1], [0, 1, 1]], [[0, 1, -1], [1, -1, 1], [-1, 1, 0]]),
    }
    cases = {name: (np.array(a), block) for name, (a, _) in pairs.items()}
    for name, a, report in oracle.run_cases(echelon, "inverse {}", cases, ranks, NATIVE):
        assert_allclose(echelon.load(f"{name}.out.h5", "inverse"), pairs[name][1], rtol=1e-14)
        oracle.assert_det_and_rcond(report["result"], a, name)


@pytest.mark.parametrize("ranks", [None, 3])
def test_options_and_scaling(echelon, ranks):
    a, spd = oracle.with_condition(45, 10, "complex128"), oracle.with_condition(45, 10, "complex128", definite=True)
    rows, columns = np.geomspace(1e-30, 1e30, 45), np.geomspace(100, 0.01, 45)
    for name, matrix in {"a": a, "spd": spd, "half": np.tril(spd), "units": rows[:, None] * a * columns}.items():
        echelon.save(f"{name}.h5", matrix)
    inv = np.linalg.inv
    expected = {
        "a.h5 --transpose --verify full": inv(a.T),
        "a.h5 --scale -1 --shift 2 --repeat 2": inv(2 * np.eye(45) - a),
        "a.h5 --verify off": inv(a),
        "a.h5 --diagonal": np.diag(inv(a)),
        "spd.h5 --spd --diagonal": np.diag(inv(spd)),
        "half.h5 --spd --triangle lower --verify full --repeat 1": inv(spd),
        "units.h5": inv(a) / columns[:, None] / rows,
        "units.h5 --diagonal --verify full": np.diag(inv(a)) / columns / rows,
    }
    echelon.batch([f"inverse {line} --block 8 -o {at}.h5" for at, line in enumerate(expected)], ranks=ranks)
    for at, (line, values) in enumerate(expected.items()):
        with h5py.File(echelon.folder / f"{at}.h5", "r") as file:
            name = "diagonal" if "--diagonal" in line else "inverse"
            assert list(file) == [name]
            assert_allclose(file[name][()], values, rtol=1e-9, err_msg=line)


@pytest.mark.parametrize("a, ranks", [
    (np.array([[3.0, 7, 1], [7, 2, 5], [10, 9, 6]]), None),
    (np.zeros((1, 1)), None),
    (oracle.with_zero_column(50, 0, "float32"), None),
    (oracle.with_zero_column(50, 24, "complex128"), 3),
    (oracle.with_zero_column(50, 49, "float64"), 2),
    (oracle.with_condition(50, 1e10, "complex64"), None),
])
def test_a_singular_matrix_gives_no_output(echelon, a, ranks):
    run = echelon(f"inverse {echelon.save('a.h5', a)} --block 16 -o inverse.h5", ranks=ranks, expect=4)
    assert "singular" in run.stderr and run.report["status"] == "no_result"
    assert echelon.files() == ["a.h5"]


def test_force_and_jitter(echelon):
    a = np.array([[1, 1], [1, 1 + 2.0**-52]])
    echelon.save("nearly.h5", a)
    echelon.save("ones.h5", np.ones((2, 2)))
    forced, jittered = echelon.batch(["inverse nearly.h5 --force -o forced.h5", "inverse ones.h5 --spd --jitter -o j.h5"])
    assert warnings_of(forced) and forced["result"]["rcond"] < 2.0**-53
    assert_array_equal(echelon.load("forced.h5", "inverse"), 2.0**52 * np.array([[a[1, 1], -1], [-1, 1]]))
    assert warnings_of(jittered)
    shifted = np.ones((2, 2)) + jittered["result"]["shift"] * np.eye(2)
    assert oracle.inverse_ratio(shifted, echelon.load("j.h5", "inverse")) < oracle.LIMIT


def test_full_check_of_a_large_integer_matrix(echelon):
    check = echelon("inverse gen:integers:2560 --verify full").report["check"]
    assert check["kind"] == "full" and check["passed"] and 0 < check["ratio"] < oracle.LIMIT
    assert 0 < check["max_deviation"] < 1e-7
