"""`solve` and `inverse` try every order of scaling and pivoting, and name the cause where none helps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, hilbert

import oracle
from harness import NATIVE, epsilon, warnings_of


def in_units(n):
    """A well-conditioned matrix whose unknowns are in units from 1 to 1e-(n-1), and its solution for A (1, 10, ...)."""
    x = 10.0 ** np.arange(n)
    return (4 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)) / x, x


def wilkinson(n):
    """Its last column doubles at each step of an elimination that exchanges rows."""
    a = np.eye(n) - np.tri(n, k=-1)
    a[:, -1] = 1
    return a


def inexact_wilkinson(n):
    """The same with entries that round, so that the growth costs digits."""
    return wilkinson(n) * np.where(np.eye(n), 1, 0.95 + 0.04 * oracle.random_matrix((n, n), "float64"))


@pytest.mark.parametrize("ranks", [None, 3])
@pytest.mark.sanitized
def test_solve_finds_the_strategy_that_works(echelon, ranks):
    units, powers = in_units(40)
    cases = {"units": (units, powers, "", 1e-12), "units_stored_turned": (units, powers, "--transpose", 1e-12),
             "units_mixed": (units, powers, "--mixed", 1e-12)}
    for n in (24, 120):
        for side, a in (("rows", wilkinson(n)), ("columns", wilkinson(n).T)):
            for verify in ("probe", "off", "full"):
                cases[f"growth_{n}_{side}_{verify}"] = a, 1 / np.arange(1, n + 1), f"--verify {verify}", 1e-10
    for name, (a, x, options, _) in cases.items():
        echelon.save(f"{name}.h5", a.T if "--transpose" in options else a)
        echelon.save(f"{name}.h5", a @ x, "B")
    reports = echelon.batch([f"solve {name}.h5:/A {name}.h5:/B {options} --block 16 -o {name}.out.h5"
                             for name, (_, _, options, _) in cases.items()], ranks=ranks)
    for (name, (a, x, _, tolerance)), report in zip(cases.items(), reports):
        assert_allclose(echelon.load(f"{name}.out.h5", "X"), x, rtol=tolerance, err_msg=name)
        assert report["result"]["log_abs_det"] == pytest.approx(np.linalg.slogdet(a)[1], rel=1e-10), name
        assert not warnings_of(report), name


@pytest.mark.parametrize("ranks", [None, 2])
def test_inverse_finds_the_strategy_that_works(echelon, ranks):
    units, powers = in_units(40)
    grows = inexact_wilkinson(60)
    for name, a in {"units": units, "grows": grows, "turned": grows.T}.items():
        echelon.save(f"{name}.h5", a)
    lines = [f"units.h5 {NATIVE}", "turned.h5", "grows.h5", "grows.h5 --verify off", "grows.h5 --verify full"]
    reports = echelon.batch([f"inverse {line} --block 16 -o {at}.h5" for at, line in enumerate(lines)], ranks=ranks)
    assert_allclose(echelon.load("0.h5", "inverse") / powers[:, None], np.linalg.inv(units * powers), rtol=1e-10)
    assert oracle.inverse_ratio(grows.T, echelon.load("1.h5", "inverse")) < oracle.LIMIT
    assert not warnings_of(reports[0]) and not warnings_of(reports[1])
    for at in (2, 3, 4):
        assert oracle.inverse_ratio(grows.T, echelon.load(f"{at}.h5", "inverse").T) < oracle.LIMIT
        assert "I - A X" in " ".join(warnings_of(reports[at]))


@pytest.mark.parametrize("ranks", [None, 2])
def test_units_cost_no_digits_where_either_scaling_would_pass(echelon, ranks):
    """With its rows scaled first, each of these is far from singular to working precision, and yet loses digits."""
    n = 24
    band = np.triu(np.tril(oracle.random_matrix((n, n), "float64"), 2), -2) + 5 * np.eye(n)
    y = 1 + oracle.random_matrix((n, 1), "float64")[:, 0] / 4
    cases = {"falling": (1, 5.0 ** -np.arange(n)), "rising": (1, 5.0 ** np.arange(n)), "of_rows": (5.0 ** np.arange(n), 1)}
    commands = []
    for name, (rows, columns) in cases.items():
        echelon.save(f"{name}.h5", (band.T * rows).T * columns)
        echelon.save(f"{name}.b.h5", band @ y * rows)
        commands += [f"solve {name}.h5 {name}.b.h5 -o {name}.x.h5", f"solve {name}.h5 {name}.b.h5 --mixed -o {name}.mixed.h5",
                     f"lu {name}.h5 -o {name}.lu.h5", f"solve {name}.lu.h5 {name}.b.h5 -o {name}.stored.h5",
                     f"inverse {name}.h5 -o {name}.inverse.h5"]
    for report in echelon.batch(commands, "--block 8", ranks=ranks):
        assert report["result"]["rcond"] > 0.01 and not warnings_of(report) and not report["result"].get("fell_back")
    for name, (rows, columns) in cases.items():
        for route in ("x", "mixed", "stored"):
            assert_allclose(echelon.load(f"{name}.{route}.h5", "X") * columns, y, rtol=1e-14, err_msg=f"{name} {route}")
        inverse = (echelon.load(f"{name}.inverse.h5", "inverse").T * columns).T * rows
        assert_allclose(inverse, np.linalg.inv(band), rtol=0, atol=1e-14, err_msg=name)


def test_force_is_the_last_resort(echelon):
    units, powers = in_units(40)
    singular = hilbert(14) * powers[:14]
    for name, a in {"units": units, "singular": singular, "b": singular.sum(axis=1), "near": np.array([[1, 1], [1, 1 + 2.0**-52]])}.items():
        echelon.save(f"{name}.h5", a)
    helped, forced, jittered = echelon.batch([f"inverse units.h5 --force {NATIVE} -o 0.h5",
                                              "solve singular.h5 b.h5 --force -o 1.h5",
                                              "inverse near.h5 --spd --jitter --force"])
    assert_allclose(echelon.load("0.h5", "inverse") / powers[:, None], np.linalg.inv(units * powers), rtol=1e-10)
    assert not warnings_of(helped) and jittered["result"]["shift"] > 0
    assert oracle.solve_ratio(singular, echelon.load("1.h5", "X"), singular.sum(axis=1)) < oracle.SOLVE_LIMIT
    assert forced["check"]["passed"] and ["singular to working precision" in text for text in warnings_of(forced)] == [True]


def grows_either_way(n):
    grows = inexact_wilkinson(n)
    return block_diag(grows, grows.T)


def test_refinement_repairs_a_moderate_growth(echelon):
    a, x = grows_either_way(45), 1 / np.arange(1, 91)
    echelon.save("a.h5", a)
    echelon.save("b.h5", a @ x)
    assert echelon("solve a.h5 b.h5 -o x.h5").result["refinements"] > 0
    assert_allclose(echelon.load("x.h5", "X"), x, rtol=1e-11)


def test_the_message_names_growth_or_the_number_range(echelon):
    both = grows_either_way(150)
    easy = oracle.with_condition(20, 5, "float64")
    for name, a in {"both": both, "b": both @ (1 / np.arange(1, 301)), "mild": grows_either_way(45),
                    "huge": easy * 1e200, "tiny": easy[:, 0] * 1e-120 + 1e-121}.items():
        echelon.save(f"{name}.h5", a)
    *failures, unchecked = echelon.batch(["solve both.h5 b.h5 -o 0.h5", "inverse mild.h5 -o 1.h5", "solve huge.h5 tiny.h5 -o 2.h5",
                                          "inverse mild.h5 --verify off -o 3.h5"], keep_going=True)
    for report, code, cause in zip(failures, (4, 6, 6), ("pivot growth", "pivot growth", "number range")):
        assert report["exit_code"] == code and cause in report["message"] and "device" not in report["message"]
    assert unchecked["exit_code"] == 0 and "pivot growth" in " ".join(warnings_of(unchecked))
    assert [name for name in echelon.files() if name[0].isdigit()] == ["3.h5"]


@pytest.mark.parametrize("dtype, large, middle", [("float64", 1000, 100), ("float32", 120, 40)])
def test_a_right_hand_side_that_the_scales_make_underflow_is_not_taken_for_zero(echelon, dtype, large, middle):
    echelon.save("a.h5", (np.array([[1, 1], [1, -1]]) * 2.0 ** np.array([large, middle])).astype(dtype))
    factors = np.array([1, 0, 3, 5, 7])
    for count in 2, 5:
        echelon.save("b.h5", (np.outer([1, -1], factors[:count]) * 2.0**-middle).astype(dtype), f"b{count}")
    echelon.batch(["lu a.h5 -o lu.h5", "solve a.h5 b.h5:b2 -o 0.h5", "solve a.h5 b.h5:b5 -o 1.h5", "solve lu.h5 b.h5:b5 -o 2.h5"])
    for number, count in enumerate((2, 5, 5)):
        assert_allclose(echelon.load(f"{number}.h5", "X"), np.outer([0, 1], factors[:count]) * 4.0**-middle)


@pytest.mark.sanitized
def test_jitter_goes_on_until_the_factor_is_usable(echelon):
    a = np.array([[1, 1], [1, 1 + 2 * epsilon("float64")]])
    echelon.save("a.h5", a)
    echelon.save("b.h5", np.ones(2))
    reports = echelon.batch(["inverse a.h5 --spd --jitter -o inverse.h5", "solve a.h5 b.h5 --spd --jitter -o x.h5",
                             "cholesky a.h5 --jitter -o factor.h5", "solve factor.h5 b.h5 -o y.h5"])
    for report in reports[:3]:
        assert report["result"]["shift"] == pytest.approx(1e-12) and "--jitter" in " ".join(warnings_of(report))
    shifted = a + reports[0]["result"]["shift"] * np.eye(2)
    assert oracle.inverse_ratio(shifted, echelon.load("inverse.h5", "inverse")) < oracle.LIMIT
    for name in ("x.h5", "y.h5"):
        assert oracle.solve_ratio(shifted, echelon.load(name, "X"), np.ones(2)) < oracle.SOLVE_LIMIT
