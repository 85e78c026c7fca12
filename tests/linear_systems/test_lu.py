import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from harness import costly, warnings_of

RECTANGLES = [((1, 9), 4), ((9, 1), 4), ((40, 150), 16), ((150, 40), 16), ((35, 37), 32), ((700, 130), 200)]


def assert_factors(echelon, output, a):
    packed, permutation = echelon.load(output, "LU"), echelon.load(output, "permutation")
    assert packed.dtype == a.dtype and packed.shape == a.shape, output
    assert permutation.dtype == np.int64 and sorted(permutation) == list(range(len(a))), output
    assert oracle.product_ratio(a[permutation], *oracle.split_lu(packed)) < oracle.LIMIT, output


def lapack_row_order(a):
    return scipy.linalg.lu(a)[0].argmax(axis=0)


@pytest.mark.parametrize("dtype, ranks, options", oracle.SETTINGS)
def test_acceptance_ratio(echelon, dtype, ranks, options):
    cases = oracle.nonsingular_cases(dtype, kernel_shift=1e-10)
    cases.update({f"zero_{column}": (oracle.with_zero_column(50, column, dtype), 16) for column in (0, 24, 49)})
    cases.update({f"rectangle_{at}": (oracle.random_matrix(shape, dtype), block)
                  for at, (shape, block) in enumerate(RECTANGLES)})
    for name, a, report in oracle.run_cases(echelon, "lu {}", cases, ranks, options):
        assert_factors(echelon, f"{name}.out.h5", a)
        if name.startswith("zero"):
            assert "singular" in " ".join(warnings_of(report))
            assert report["result"]["rcond"] == 0 and report["result"]["log_abs_det"] is None
        elif name.startswith("rectangle"):
            assert report["result"].get("log_abs_det") is None
        else:
            oracle.assert_det_and_rcond(report["result"], a, name)


@pytest.mark.parametrize("ranks, options", [(None, ""), (3, ""), (2, "--kernels gpu")])
def test_pivots_are_those_of_lapack(echelon, ranks, options):
    cases = {f"random_{at}": (oracle.random_matrix(shape, "float64"), block) for at, (shape, block) in enumerate(
        [((60, 60), 1), ((300, 300), 24), ((500, 500), None), ((400, 90), 64), ((90, 400), 64), ((1100, 70), 48)])}
    cases["ties"] = scipy.linalg.hadamard(64).astype("float64"), 5  # exact arithmetic; the lowest row wins
    for name, a, _ in oracle.run_cases(echelon, "lu {}", cases, ranks, options):
        assert_array_equal(echelon.load(f"{name}.out.h5", "permutation"), lapack_row_order(a), name)


def test_the_permutation_is_a_row_order(echelon):
    run = echelon(f"lu {echelon.save('a.h5', [[1.0, 4, 1], [2, 1, 5], [4, 2, 2]])} -o lu.h5")
    assert_array_equal(echelon.load("lu.h5", "permutation"), [2, 0, 1])
    assert_allclose(np.triu(echelon.load("lu.h5", "LU")), [[4, 2, 2], [0, 3.5, 0.5], [0, 0, 4]], rtol=1e-15)
    assert run.result["det_sign"] == [1, 0] and run.result["log_abs_det"] == pytest.approx(np.log(56))


@pytest.mark.parametrize("ranks", [None, 3])
def test_options_and_scaling(echelon, ranks):
    a, tall = oracle.random_matrix((45, 45), "complex128"), oracle.random_matrix((45, 20), "float64")
    row_units, column_units = 10 ** (30 * oracle.random_matrix((2, 45), "float64"))
    mixed_units = row_units[:, None] * a * column_units
    for name, matrix in {"a": a, "tall": tall, "units": mixed_units, "zero": 0 * tall[:20]}.items():
        echelon.save(f"{name}.h5", matrix)
    meanings = {
        "a.h5 --transpose --verify full": a.T,
        "tall.h5 --transpose --verify full": tall.T,
        "tall.h5 --type complex64 --verify full": tall.astype("complex64"),
        "a.h5 --scale -2 --shift 1 --repeat 2": np.eye(45) - 2 * a,
        "a.h5 --verify off": a,
        "units.h5 --repeat 1": mixed_units,
    }
    commands = [f"lu {line} --block 8 -o {at}.h5" for at, line in enumerate(meanings)]
    *_, scaled, zero = echelon.batch([*commands, "lu zero.h5 --block 8 -o zero.out.h5"], ranks=ranks)
    for at, meant in enumerate(meanings.values()):
        assert_factors(echelon, f"{at}.h5", meant)
    assert warnings_of(zero) and not echelon.load("zero.out.h5", "LU").any()

    # A norm would hide the small rows and columns, so compare entry by entry.
    lower, upper = oracle.split_lu(echelon.load("5.h5", "LU"))
    residual = lower @ upper - mixed_units[echelon.load("5.h5", "permutation")]
    assert (np.abs(residual) <= 1e-13 * (np.abs(lower) @ np.abs(upper))).all()
    oracle.assert_det_and_rcond(scaled["result"], mixed_units, "mixed units")


def test_writes_only_hdf5(echelon):
    assert "HDF5" in echelon("lu gen:random:4 -o lu.npy", expect=2).stderr
    assert echelon.files() == []


@pytest.mark.parametrize("ranks", [None, 2])
def test_growth_fails_the_check_only_where_it_costs_accuracy(echelon, ranks):
    exact = np.eye(40) - np.tril(np.ones((40, 40)), -1)  # Wilkinson's: the last column doubles at each step
    rounded = exact.copy()
    exact[:, -1], rounded[:, -1] = 1, oracle.random_matrix(40, "float64")
    right, wrong = echelon.batch([f"lu {echelon.save('exact.h5', exact)} --block 16 -o lu.h5",
                                  f"lu {echelon.save('rounded.h5', rounded)} --block 16"], keep_going=True, ranks=ranks)
    assert (right["exit_code"], wrong["exit_code"]) == (0, 6)
    assert echelon.load("lu.h5", "LU")[-1, -1] == 2.0**39
    assert_factors(echelon, "lu.h5", exact)


@pytest.mark.parametrize("ranks, shape", [(1, (380, 420)), *costly((2, (401, 401)), (3, (420, 380)))])
def test_growth_gets_the_same_outcome_under_any_cap(echelon, ranks, shape):
    exact = np.eye(*shape)
    at = slice(330, 370)
    exact[at, at] -= np.tril(np.ones((40, 40)), -1)
    rounded = exact.copy()
    exact[at, 369], rounded[at, 369] = 1, oracle.random_matrix(40, "float64")
    order = np.r_[np.random.default_rng(0).permutation(330), 330:shape[0]]
    names = echelon.save("exact.h5", exact[order]), echelon.save("rounded.h5", rounded[order])
    caps = "1G", f"{2000 // ranks}K", "500K"  # the second holds the matrix, but no copy of it
    reports = echelon.batch([f"lu {name} --device-memory {cap}" for name in names for cap in caps],
                            "--device cpu --block 8", keep_going=True, ranks=ranks)
    assert [report["exit_code"] for report in reports] == [0, 0, 0, 6, 6, 6]
    assert [report["home"] for report in reports] == ["device", "device", "host"] * 2
    assert [report["check"] for report in reports] == [reports[0]["check"]] * 3 + [reports[3]["check"]] * 3


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_det_rcond_and_the_full_check_do_not_depend_on_the_scale(echelon, dtype):
    a = oracle.hermitian(oracle.random_matrix((60, 60), dtype)) / 16 + np.diag(np.linspace(0.5, 1, 60)).astype(dtype)
    top = np.finfo(dtype).maxexp - 1  # the entries fit, but their sums do not
    for exponent in (0, -top // 4 + 16, top):
        echelon.save(f"at{exponent}.h5", np.ldexp(a, exponent))
        echelon.save(f"at{exponent}.h5", np.ldexp(a[0] + a[1], exponent), "B")
    lines = ["lu at{0}.h5:/A", "ref at{0}.h5:/A", "solve at{0}.h5:/A at{0}.h5:/B"]
    reports = echelon.batch([line.format(exponent) + " --verify full" for line in lines
                             for exponent in (0, -top // 4 + 16, top)])
    for plain, *scaled in zip(reports[::3], reports[1::3], reports[2::3]):
        for report in scaled:
            assert report["check"]["ratio"] == pytest.approx(plain["check"]["ratio"], rel=0.01)
            assert report["result"].get("rcond") == plain["result"].get("rcond")
