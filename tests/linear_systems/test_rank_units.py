"""The rank that ref and rref find, in any units of the columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from harness import epsilon, warnings_of


def forms(echelon, matrices, operation="rref", options="--block 4"):
    """(form, pivot columns, report) of each matrix, which must not depend on the rank count."""
    for name, a in matrices.items():
        np.save(echelon.folder / f"{name}.npy", a)
    found = []
    for ranks in (1, 2, 3):
        reports = echelon.batch([f"{operation} {name}.npy -o {name}.h5" for name in matrices], options, ranks=ranks)
        found.append({name: (echelon.load(f"{name}.h5", "R"), list(echelon.load(f"{name}.h5", "pivot_columns")), report)
                      for name, report in zip(matrices, reports)})
        for name in matrices:
            assert_array_equal(found[-1][name][0], found[0][name][0], name)
    return found[0]


def test_small_units_hide_no_column(echelon):
    i = np.arange(2000)
    matrices = {"mixed": np.array([[4e18, 1e9], [1e9, 1]]), "first": np.array([[1, 1e9], [1e9, 4e18]]),
                "stamps": np.column_stack([i**0, 1.76e18 + 6e10 * i, i % 2]),
                "prices": np.column_stack([1e6 * (1 + i % 7), i**0]).astype("float32"),
                "design": np.column_stack([i**0, i % 7, 1e-4 * (i % 2)]).astype("float32")}
    for name, (form, _, report) in forms(echelon, matrices, options="--block 1 --verify full").items():
        result = report["result"]
        assert_array_equal(form, np.eye(*form.shape), name)
        assert result["rank"] == form.shape[1] and not warnings_of(report), name
        assert result["smallest_pivot"] > 100 * result["tolerance"], name
    echelon("ref mixed.npy -o upper.h5")
    assert_allclose(echelon.load("upper.h5", "R"), [[4e18, 1e9], [0, 0.75]], rtol=1e-15)
    assert echelon("rref mixed.npy --tolerance 1").result["rank"] == 1


@pytest.mark.parametrize("operation", ["ref", "rref"])
def test_a_form_follows_its_columns_units(echelon, operation):
    rng, pivots = np.random.default_rng(1), [0, 1, 3, 4, 5, 8, 9, 13, 14, 20]
    matrices, units = {}, {}
    for dtype in ("float32", "float64", "complex64", "complex128"):
        reduced = np.triu(np.ones((22, 22)))[pivots] * oracle.random_matrix((10, 22), dtype)
        reduced[:, pivots] = np.eye(10)
        matrices[dtype] = a = (oracle.with_condition(30, 2, dtype)[:, :10] @ reduced).astype(dtype)
        for name, common in {"mixed": 1, "huge": np.finfo(dtype).max ** 0.75}.items():
            unit = 2.0 ** np.round(np.log2(common * (2048 * epsilon(dtype)) ** rng.random(22)))
            matrices[f"{name}_{dtype}"], units[f"{name}_{dtype}"] = (a * unit).astype(dtype), unit
    found = forms(echelon, matrices, operation)
    for name, unit in units.items():
        (form, columns, _), expected = found[name], found[name.split("_")[1]][0] * unit
        if operation == "rref":
            expected[:10] /= unit[pivots, None]
        assert columns == pivots, name
        assert_array_equal(form, expected, name)


def test_rounding_makes_no_pivot(echelon):
    rng = np.random.default_rng(2)
    matrices, pivots = {}, {}
    for dtype in ("float32", "float64", "complex128"):
        u, v, w, x, y = oracle.wide(oracle.random_matrix((5, 40), dtype))
        small, noise = epsilon(dtype) ** 0.5, epsilon(dtype) * rng.normal(size=40)
        cases = {"sum": ([u, small * v, u / 3 + small * v, small * w], [0, 1, 3]),
                 "tiny": ([u, v, small * (0.1 * u - 0.7 * v)], [0, 1]),
                 "difference": ([u, u + small * v, small * v, small * w], [0, 1, 3]),
                 "differences": ([u, u + small * v, *(small * v / k for k in range(1, 9)), w, w + small * x, small * x, small * y], [0, 1, 10, 11, 13]),
                 "noise": ([u, noise, small * v], [0, 2])}
        for name, (columns, expected) in cases.items():
            matrices[f"{name}_{dtype}"], pivots[f"{name}_{dtype}"] = np.column_stack(columns).astype(dtype), expected
    for name, (_, columns, report) in forms(echelon, matrices).items():
        assert columns == pivots[name], name
        assert any("column 2 (counting from 1) was taken for rounding" in line for line in warnings_of(report)) == ("noise" in name), name


def test_a_cancellation_makes_no_pivot(echelon):
    """A chain that seldom enters or leaves its last state gives I - P a small column, with the errors of a large one."""
    def chain(rate):
        return np.array([[0.3 - rate, 0.7, rate], [0.6, 0.4, 0], [0, rate, 1 - rate]])
    for name, (_, columns, _) in forms(echelon, {f"rate{k}": np.eye(3) - chain(10.0**-k) for k in (2, 3, 4)}).items():
        assert columns == [0, 1], name
    for name, (_, columns, _) in forms(echelon, {f"rate{k}": chain(10.0**-k) for k in (3, 7, 11)}, "rref --shift -1").items():
        assert columns == [0, 1], name
