"""Kernel matrices, from points."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from harness import epsilon, warnings_of
from oracle import LIMIT, SETTINGS, covariance, random_matrix

KINDS = ("gaussian", "exponential", "matern32", "matern52")


@pytest.mark.parametrize("dtype, ranks, options", SETTINGS)
def test_each_kind_follows_its_formula(echelon, dtype, ranks, options):
    x, y = random_matrix((301, 3), "float64", 1), random_matrix((13, 3), "float64", 2)
    echelon.save("p.h5", x, "x")
    echelon.save("p.h5", y, "y")
    lines = [f"kernel {kind} p.h5:x --length 0.4 -o {kind}.h5" for kind in KINDS] + \
            [f"kernel {kind} p.h5:y p.h5:x --length 0.5,2,30 --variance 7 -o {kind}.cross.h5" for kind in KINDS]
    reports = echelon.batch(lines, f"--type {dtype} --block 16 {options}", ranks=ranks)
    assert all(report["check"]["passed"] for report in reports)
    for kind in KINDS:
        own, cross = echelon.load(f"{kind}.h5", "K"), echelon.load(f"{kind}.cross.h5", "K")
        assert own.dtype == dtype and np.array_equal(own, own.T) and (own.diagonal() == 1).all()
        assert abs(own - covariance(kind, x, x, 0.4)).max() < LIMIT * epsilon(dtype)
        assert abs(cross / 7 - covariance(kind, y, x, [0.5, 2, 30])).max() < LIMIT * epsilon(dtype)


def test_points_in_every_form(echelon):
    near = np.round(random_matrix((40, 2), "float64") * 1024) / 1024
    line, many = np.linspace(0, 3, 11), random_matrix((20, 70000), "float32")
    arrays = {"map": near + [500000, 5400000], "columns": near.T, "line": line, "one": near[:1], "many": many,
              "apart": [-1e308, 0, 1e308]}
    for name, array in arrays.items():
        echelon.save("p.h5", array, name)
    plain = covariance("matern52", near, near, 0.3)
    cases = {
        "p.h5:map": plain,
        "p.h5:map --type float32": plain,
        "p.h5:columns --transpose --verify full": plain,
        "p.h5:one p.h5:columns --transpose-second": plain[:1],
        "p.h5:map --shift 0.5 --add-diagonal gen:ramp:40": plain + np.diag(np.arange(40) + 1.5),
        "p.h5:line gen:ramp:4": covariance("matern52", line[:, None], np.arange(1, 5)[:, None], 0.3),
        "p.h5:apart": np.eye(3),
    }
    lines = [f"kernel matern52 {case} --length 0.3 -o {at}.h5" for at, case in enumerate(cases)]
    *_, single = echelon.batch([*lines, "kernel exponential p.h5:many --length 200 -o many.h5",
                                "kernel gaussian gen:normal:300x400 --length 20 --device-memory 500K -o tight.h5",
                                "generate normal 300x400 -o wide.h5", "kernel gaussian p.h5:one"], "--block 3", ranks=2)
    for at, (case, expected) in enumerate(cases.items()):
        found = echelon.load(f"{at}.h5", "K")
        assert found.shape == expected.shape, case
        assert abs(found - expected).max() < LIMIT * epsilon(found.dtype), case
    np.testing.assert_allclose(echelon.load("many.h5", "K"), np.exp(-cdist(many, many) / 200), rtol=1e-6)
    wide = echelon.load("wide.h5", "A")
    np.testing.assert_allclose(echelon.load("tight.h5", "K"), np.exp(-cdist(wide, wide)**2 / 800), rtol=1e-14)
    assert "add --transpose" in warnings_of(single)[0]


def test_bad_points_get_one_clear_message(echelon):
    echelon.save("nan.h5", [[1, 2], [3, np.nan]])
    refusals = [
        ("gen:fourier:3", "is complex"),
        ("gen:random:5x2 gen:random:5x3", "have 2 coordinates, but those of gen:random:5x3 have 3"),
        ("gen:random:5x2 gen:random:2x3", "add --transpose-second"),
        ("gen:random:5x2 --length 1,2,3", "--length has 3 values"),
        ("nan.h5", "NaN at row 2, column 2"),
        ("gen:ramp:3 --variance 1e40 --type float32", "overflows float32"),
    ]
    reports = echelon.batch([f"kernel gaussian {line}" for line, _ in refusals], keep_going=True, ranks=2)
    for (line, cause), report in zip(refusals, reports):
        assert report["exit_code"] == 3 and cause in report["message"], line


@pytest.mark.parametrize("line, cause", [
    ("matern gen:ramp:3", "choose gaussian, exponential, matern32 or matern52"),
    ("gaussian", "needs KIND X [Y]"),
    ("gaussian gen:ramp:3 gen:ramp:3 k.h5", "follows -o"),
    ("gaussian gen:ramp:3 --variance 0", "a positive number"),
    *((f"gaussian gen:ramp:3 --length={length}", "a positive number") for length in ("0", "1,-2", "1,", "inf")),
])
def test_a_mistaken_command_is_refused(echelon, line, cause):
    run = echelon(f"kernel {line}", expect=2)
    assert run.stderr.count("\n") == 1 and cause in run.stderr
