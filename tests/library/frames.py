"""pandas frames and series as the package's operands and results. test_library.py runs this with pytest."""

import itertools
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_index_equal, assert_series_equal

import echelon

pytestmark = pytest.mark.filterwarnings("error", "ignore:core binding")
SECTORS = ["farm", "mill"]
A = pd.DataFrame([[2, 1], [0, 4]], SECTORS, SECTORS, float)
B = pd.Series({"mill": 8.0, "farm": 4.0})

DAYS = pd.date_range("2020-01-30", periods=4)
INDEXES = {
    "words": pd.Index(["farm", "Mühle", "a, \"b\"", "two words"]),
    "padded": pd.Index([" farm", "mill ", "=mine", "port\tside"]),
    "whole numbers": pd.Index([1007, 1002, 1003, 1001], name="id"),
    "numbers from 0": pd.RangeIndex(4, name="id"),
    "dates": DAYS,
    "times": pd.DatetimeIndex(["2020-01-01", "2020-01-01 06:30", "2020-01-02 00:00:00.25", "2020-01-03"], dtype="M8[ns]"),
    "zones": DAYS.tz_localize("Europe/Paris"),
    "months": pd.period_range("2020-01", periods=4, freq="M"),
    "categories": pd.CategoricalIndex(list("wxyz"), list("zyxw")),
    "intervals": pd.interval_range(0, 4),
    "levels": pd.MultiIndex.from_product([["EU", "US"], [1, 2]], names=["region", "sector"]),
    "levels with dates": pd.MultiIndex.from_product([DAYS[:2], ["x", "y"]]),
}


def refused(code, pattern, function, *operands, **options):
    with pytest.raises(echelon.Error, match=pattern) as caught:
        function(*operands, **options)
    assert caught.value.exit_code == code


def test_the_same_labels_in_another_order_are_matched():
    for found, expected in [(echelon.solve(A, B), [1, 2]), (echelon.multiply(A, B), [16, 32]),
                            (echelon.lu(A).solve(B), [1, 2]), (echelon.solve(A, B.to_frame()), [[1], [2]]),
                            (echelon.convert(A, add_diagonal=B), [[6, 1], [0, 12]]),
                            (echelon.convert([B[SECTORS], B]), [[4, 8], [4, 8]])]:
        assert type(found) is np.ndarray
        assert_array_equal(found, expected)
    refused(3, "different indexes", echelon.convert, [B[SECTORS], B, [1, 2]])


def test_fits_and_spectra_carry_their_labels_also_through_a_pickle():
    rows, random = pd.Index(list("abcdef"), name="plot"), np.random.default_rng(0)
    x, y = pd.DataFrame(random.random((6, 2)), rows, ["rain", "sun"]), pd.Series(random.random(6), rows, name="crop")
    expected = np.linalg.lstsq(np.c_[np.ones(6), x], y, None)[0]
    line = echelon.lstsq(x, y[::-1], intercept=True, labels=True)
    assert_series_equal(line, pd.Series(expected, line.index, name="crop"))
    assert list(line.index) == ["intercept", "rain", "sun"]
    u, s, vh = echelon.svd(x, labels=True)
    assert_frame_equal(u * s @ vh, x)
    assert_frame_equal(echelon.inverse(x, pseudo=True, labels=True), pd.DataFrame(np.linalg.pinv(x), x.columns, rows))
    k = x @ x.T + np.eye(6)
    values, vectors = echelon.eigh(k, lowest=2, labels=True)
    assert_frame_equal(k @ vectors, vectors * values)
    p = echelon.predict(k, y[::-1], at=k[["e", "b"]], variance=pd.Series({"b": 9.0, "e": 7.0}), trend=x, trend_at=x.loc[["b", "e"]],
                        labels=True)
    for result in (p, pickle.loads(pickle.dumps(p))):
        assert_series_equal(result["mean"], y[["e", "b"]], check_names=False)
        assert_allclose(result["variance"][["b", "e"]], [9 - k.b.b, 7 - k.e.e])
        assert list(result["coefficients"].index) == list(line.index)
    f = pickle.loads(pickle.dumps(echelon.lu(A.iloc[::-1, ::-1], labels=True)))
    assert f.solve(B, labels=True).to_dict() == {"farm": 1, "mill": 2} and list(f["LU"].index) == SECTORS[::-1]


def test_a_shuffled_default_index_finds_its_rows():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((20, 2)), columns=["u", "y"])
    k = pd.DataFrame(np.exp(-abs(table.u.to_numpy() - table.u.to_numpy()[:, None])))
    slope, x = echelon.lstsq(table.u, table.y), echelon.solve(k, table.y)
    for y in (table.y.sort_values(), table.y.sample(frac=1, random_state=1), table.y.iloc[::-1]):
        assert_allclose(echelon.lstsq(table.u, y), slope)
        assert_allclose(echelon.lstsq(table.u[y.index], table.y), slope)
        assert_series_equal(echelon.solve(k, y, labels=True), pd.Series(x, name="y"))
        assert_allclose(echelon.multiply(k, y), k @ y)
        assert_allclose(echelon.predict(k, y)["weights"], echelon.predict(k, table.y)["weights"])
        assert_allclose(echelon.convert(k, add_diagonal=y), k + np.diag(table.y))
        with pytest.warns(echelon.EchelonWarning, match="each keeps its own order"):
            assert_allclose(echelon.multiply(k.iloc[::-1], y), k.iloc[::-1] @ y)
        for b in (y, table.y):
            assert_allclose(echelon.lu(k.loc[y.index]).solve(b), x)
        assert_array_equal(echelon.lstsq(table.u, y, by_position=True), echelon.lstsq(table.u.to_numpy(), y))
        for kept in (echelon.cholesky(k), echelon.kernel("exponential", table.u)):
            refused(3, "sort_index.*`by_position`", echelon.solve, kept, y)
            assert_allclose(echelon.solve(kept, y.sort_index()), x)
            assert_allclose(echelon.solve(kept, y, by_position=True), np.linalg.solve(k, y))


def test_a_kernel_matches_coordinates_by_name_and_keeps_its_points():
    x = pd.DataFrame({"east": [0.0, 3], "north": [0.0, 4]}, ["p", "q"])
    y = pd.DataFrame({"north": [4.0], "east": [3.0]}, ["t"])
    k = echelon.kernel("exponential", x, y)
    x.iloc[:] = 7
    with echelon.Context() as other:
        for context in (None, other):
            assert_frame_equal(echelon.convert(k, labels=True, context=context),
                               pd.DataFrame({"t": [np.exp(-5), 1]}, ["p", "q"]))


def test_pairing_by_position():
    for a, b in [(A.to_numpy(), B), (A, B.to_numpy()), (A, B.reset_index(drop=True)), (pd.DataFrame(A.to_numpy()), B),
                 (pd.DataFrame(A.to_numpy()), pd.Series([8.0, 4], [2, 1]))]:
        assert_array_equal(echelon.solve(a, b), [3.5, 1])
    assert_array_equal(echelon.solve(A, B, by_position=True), [3.5, 1])
    with pytest.warns(echelon.EchelonWarning, match="by position"):
        assert_array_equal(echelon.solve(A, B.set_axis(["x", "y"])), [3.5, 1])
    for labels in (["mill", "mine"], ["Mill", "Farm"]):
        refused(3, '(?i)"(mill|farm)".*`by_position`', echelon.solve, A, B.set_axis(labels))
        assert_array_equal(echelon.solve(A, B.set_axis(labels), by_position=True), [3.5, 1])
    refused(3, '"1".*"1.0"', echelon.solve, A.set_axis([1, 2]), B.set_axis([2.0, 1.0]))
    refused(3, '"a --shift 2"', echelon.solve, A.set_axis(["a --shift 2", "b"]), B.set_axis(["c", "a --shift 2"]))


@pytest.mark.parametrize("kind", INDEXES)
def test_a_frame_matches_its_own_csv_and_gets_its_index_back(kind, tmp_path):
    index = INDEXES[kind]
    a = pd.DataFrame(np.diag([1.5, 2.5, 4.5, 8.5]) + np.eye(4, k=1), index, list("pqrs"))
    b = pd.Series([3.5, 1.5, 4.5, 1.25], index, name="demand")
    expected = pd.Series(np.linalg.solve(a, b), a.columns, name="demand")
    shuffled = b.iloc[[2, 0, 3, 1]]
    shuffled.to_csv(tmp_path / "b.csv")
    stated = {"header_rows": 1, "label_columns": index.nlevels}
    assert_series_equal(echelon.solve(a, tmp_path / "b.csv", labels=True, **stated), expected)
    assert_series_equal(echelon.solve(a, shuffled, labels=True), expected)
    assert_frame_equal(echelon.run("convert", echelon.run("convert", a.T), labels=True, transpose=True)["A"], a)
    square = a.set_axis(index, axis="columns")
    with pytest.warns(echelon.EchelonWarning, match="columns were put in the order of the rows"):
        shifted = echelon.convert(square.iloc[::-1], shift=1, labels=True)
    assert_frame_equal(shifted, (square + np.eye(4)).iloc[::-1, ::-1], check_freq=False)


def test_results_are_pandas_objects_on_request():
    a = A.set_axis(["corn", "flour"], axis="columns")
    assert_series_equal(echelon.solve(a, B.rename(2024), labels=True), pd.Series([1.0, 2], a.columns, name=2024))
    assert_frame_equal(echelon.inverse(a, labels=True), pd.DataFrame(np.linalg.inv(a), a.columns, a.index))
    assert_frame_equal(echelon.gram(a, labels=True), a @ a.T)
    assert_frame_equal(echelon.dft(a, labels=True), pd.DataFrame(np.fft.fft(a), a.index))
    assert_series_equal(echelon.inverse(A, diagonal=True, labels=True), pd.Series([0.5, 0.25], SECTORS))
    assert_series_equal(echelon.solve(A.to_numpy(), [4, 8], labels=True), pd.Series([1.0, 2]))
    form, pivots = echelon.rref(a, labels=True)
    assert_frame_equal(form, pd.DataFrame(np.eye(2), columns=a.columns))
    value, vector = echelon.eigen(A, labels=True)
    assert_series_equal(vector, pd.Series([1, 2], SECTORS) / 5**0.5)
    assert value == pytest.approx(4) and type(pivots) is np.ndarray
    factor = echelon.lu(a.iloc[::-1], labels=True)
    assert_frame_equal(factor["LU"], a)
    assert type(factor.solve(B)) is type(np.asarray(echelon.run("inverse", a, labels=True))) is np.ndarray
    assert_index_equal(factor.solve(B, labels=True).index, a.columns)
    refused(2, "True or False", echelon.inverse, a, labels="no")


def test_files_take_a_frames_labels(tmp_path):
    echelon.lu(A).save(tmp_path / "factor.h5")
    assert_array_equal(echelon.solve(tmp_path / "factor.h5", B), [1, 2])
    echelon.convert(A, labels=True, output=tmp_path / "output.csv")
    echelon.run("convert", A).save(tmp_path / "asked.csv", labels=True)
    result = echelon.run("convert", A, labels=True)
    result.save(tmp_path / "default.csv")
    for name in ("output", "asked", "default"):
        assert_frame_equal(pd.read_csv(tmp_path / f"{name}.csv", index_col=0), A, check_dtype=False)
    result.save(tmp_path / "bare.csv", labels=False)
    assert_array_equal(np.loadtxt(tmp_path / "bare.csv", delimiter=","), A)


def test_columns_of_any_numeric_type():
    numbers = np.array([[1.5, 1, 0], [3.5, 0, 1], [2, 1, 1]])
    frame = pd.DataFrame(numbers, columns=list("xyz"))
    for types in ["Float64", {"y": bool, "z": bool}, {"x": "Float32", "y": "Int8", "z": "boolean"}, {"y": "category"},
                  {"y": pd.SparseDtype(float, 0)}, {"y": object}, {"y": "UInt64", "z": complex}]:
        assert_array_equal(echelon.convert(frame.astype(types)), numbers)
    assert echelon.convert(frame.astype({"x": "Float32", "y": bool, "z": "float32"})).dtype == "float32"
    assert_array_equal(echelon.convert(frame["y"].astype("Int64")), numbers[:, 1])
    for kind in ("Float64", "Int64", "boolean", "category"):
        holed = frame.astype({"z": kind})
        holed.loc[1, "z"] = None
        refused(3, "NaN at row 2, column 3", echelon.gram, holed)
        assert_array_equal(echelon.convert(holed, triangle="lower"), np.tril(numbers) + np.tril(numbers, -1).T)
    for column in (["1", "2", "3"], DAYS[:3], pd.Categorical(list("abc")), pd.interval_range(0, 3), DAYS[:3] - DAYS[0]):
        refused(3, "column 'id'.*labels belong in the index", echelon.gram, frame.assign(id=column))
    refused(3, "not empty", echelon.gram, frame[[]])
    refused(3, "not empty", echelon.gram, frame[:0].astype("Float64"))


def test_whole_numbers_keep_their_digits_beside_fractions():
    frame = pd.DataFrame({"ns": 1760000000000000000 + np.arange(0, 400, 100), "level": [0.5, 0.5, 1.5, 1.5]})
    for kind in ("int64", "Int64", "category", object):
        assert_array_equal(echelon.gram(frame.astype({"ns": kind}), center=True, transpose=True), [[50000, 200], [200, 1]])


def test_the_coordinates_of_xarray_are_labels():
    xarray = pytest.importorskip("xarray")
    a, b = xarray.DataArray(A), xarray.DataArray(B)
    assert_series_equal(echelon.solve(a, b, labels=True), pd.Series([1.0, 2], SECTORS), check_names=False)
    assert_array_equal(echelon.multiply(A, b), [16, 32])
    assert_array_equal(echelon.solve(xarray.DataArray(A.to_numpy()), pd.Series([8.0, 4], [2, 1])), [3.5, 1])
    assert a.dims == ("dim_0", "dim_1") and A.index.name is None


@pytest.mark.parametrize("attribute", ["columns", "column_names"])
def test_a_table_without_an_index_names_its_columns(attribute):
    """As those of Polars and of Arrow do."""
    table = type("Table", (), {attribute: ["north", "east"], "__array__": lambda *_, **__: np.array([[4.0, 3]])})()
    assert np.asarray(echelon.kernel("exponential", pd.DataFrame({"east": [3.0], "north": [4.0]}), table)) == 1


def test_pandas_is_optional():
    script = """if True:
        import sys
        sys.modules["pandas"] = None
        import echelon, pytest
        assert echelon.solve([[2.0]], [1.0]) == 0.5
        with pytest.raises(echelon.Error, match="pandas is not installed"):
            echelon.solve([[2.0]], [1.0], labels=True)
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


class Routes:
    """The ways of giving a labelled table. Each first puts its rows and its columns in a random order."""

    NAMES = ("pandas", "csv", "hdf5", "kept")

    def __init__(self, folder, seed):
        self.paths, self.generator = (folder / str(number) for number in itertools.count()), np.random.default_rng(seed)

    def table(self, rows, columns):
        return pd.DataFrame(self.generator.standard_normal((len(rows), len(columns))), rows, columns)

    def shuffled(self, table):
        for axis in range(table.ndim):
            table = table.take(self.generator.permutation(table.shape[axis]), axis=axis)
        return table

    def pandas(self, table):
        return self.shuffled(table)

    def csv(self, table):
        self.shuffled(table).to_csv(path := next(self.paths).with_suffix(".csv"))
        return path

    def hdf5(self, table):
        self.kept(table).save(path := next(self.paths).with_suffix(".h5"))
        return path

    def kept(self, table):
        return echelon.run("convert", self.shuffled(table))


def problems(routes):
    """Functions of two operands; the tables to give them; and the answer, by NumPy on the tables as they are."""
    rows, inner, b_columns = ([f"{letter}{k}x" for k in range(count)] for letter, count in zip("ris", (5, 5, 3)))
    a, b, c = routes.table(rows, inner) + 4 * np.eye(5), routes.table(rows, b_columns), routes.table(inner, b_columns)
    s, v = a @ a.T, b["s0x"].abs()
    x = pd.DataFrame(np.linalg.solve(a, b), inner, b_columns)
    from_s = pd.DataFrame(np.linalg.solve(s, b), rows, b_columns)
    covariance = pd.DataFrame(np.exp(-np.linalg.norm(b.to_numpy()[:, None] - c.to_numpy(), axis=2)), rows, inner)
    own = np.exp(-np.linalg.norm(b.to_numpy()[:, None] - b.to_numpy(), axis=2))

    def of(function, **options):
        return lambda first, second: function(first, second, labels=True, **options)

    def kernel(points, *more, **options):
        return echelon.kernel("exponential", points, *more, **options)

    return {
        "solve": (of(echelon.solve), a, b, x),
        "solve a series": (of(echelon.solve), a, b["s1x"], x["s1x"]),
        "solve transposed": (of(echelon.solve, transpose=True, transpose_second=True), a.T, b.T, x),
        "solve spd": (of(echelon.solve, spd=True), s, b, from_s),
        "solve quadratic": (of(echelon.solve, quadratic=True), s, b, (b * from_s).sum()),
        "lu": (lambda first, second: echelon.lu(first).solve(second, labels=True), a, b, x),
        "lu transposed": (lambda first, second: echelon.lu(first).solve(second, labels=True, transpose=True), a.T, b, x),
        "cholesky": (lambda first, second: echelon.cholesky(first).solve(second, labels=True), s, b, from_s),
        "multiply": (of(echelon.multiply), a, c, a @ c),
        "multiply a series": (of(echelon.multiply), a, c["s1x"], a @ c["s1x"]),
        "multiply transposed": (of(echelon.multiply, transpose=True, transpose_second=True), a.T, c.T, a @ c),
        "kernel": (lambda first, second: echelon.convert(kernel(first, second), labels=True), b, c, covariance),
        "solve a kernel": (lambda first, second: echelon.solve(kernel(first), second, labels=True), b, v,
                           pd.Series(np.linalg.solve(own, v), rows)),
        "add_diagonal": (lambda first, second: echelon.inverse(first, add_diagonal=second, labels=True), s, v,
                         pd.DataFrame(np.linalg.inv(s + np.diag(v)), rows, rows)),
        "add_diagonal to a kernel": (lambda first, second: echelon.convert(kernel(first, add_diagonal=second), labels=True),
                                     b, v, pd.DataFrame(own + np.diag(v), rows, rows)),
    }


@pytest.mark.parametrize("seed, first_route", list(enumerate(Routes.NAMES)))
def test_the_order_of_labelled_rows_and_columns_changes_no_answer(seed, first_route, tmp_path):
    warnings.filterwarnings("ignore", ".*same labels in different orders", echelon.EchelonWarning)
    routes = Routes(tmp_path, seed)
    for second_route in Routes.NAMES:
        for name, (function, first, second, expected) in problems(routes).items():
            found = function(getattr(routes, first_route)(first), getattr(routes, second_route)(second))
            assert found.shape == expected.shape
            assert_allclose(found.reindex_like(expected), expected, atol=1e-10, err_msg=f"{name}, {second_route}")
