"""echelon.linalg against NumPy, and against SciPy where that is installed. checkers/scipy runs SciPy's own tests."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import echelon
from echelon import linalg

pytestmark = pytest.mark.filterwarnings("error", "ignore:core binding")
each_type = pytest.mark.parametrize("dtype", ["float32", "complex128"])


def random(*shape, dtype="float64"):
    real, imaginary = np.random.default_rng(shape).standard_normal((2, *shape))
    return (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def definite(n, dtype="float64"):
    a = random(n, n, dtype=dtype)
    return a @ adjoint(a) / n + np.eye(n, dtype=dtype)


def spoilt(a, lower):
    """With NaN wherever the other triangle is."""
    is_read = np.tri(len(a), dtype=bool)
    return np.where(is_read if lower else is_read.T, a, a.dtype.type(np.nan))


def assert_close(found, expected):
    assert found.shape == np.shape(expected) and found.dtype == expected.dtype
    assert_allclose(found, expected, rtol=0, atol=2000 * np.finfo(found.dtype).eps * np.abs(expected).max())


@each_type
def test_only_the_assumed_entries_are_read(dtype):
    a, k, b = random(7, 7, dtype=dtype) + 4 * np.eye(7, dtype=dtype), definite(7, dtype), random(7, 2, dtype=dtype)
    cases = [(None, a, a), ("diagonal", a, np.diag(np.diag(a))), ("tridiagonal", a, np.triu(np.tril(a, 1), -1)),
             ("upper triangular", spoilt(a, False), np.triu(a)), ("lower triangular", spoilt(a, True), np.tril(a))]
    for lower in (False, True):
        symmetric = [("pos", spoilt(k, lower), k), ("her", spoilt(-k, lower), -k), ("sym", spoilt(a + a.T, lower), a + a.T)]
        for assume_a, given, meant in symmetric + cases * lower:
            options = {"assume_a": assume_a, "lower": lower, "check_finite": False}
            assert_close(linalg.solve(given, b, **options), np.linalg.solve(meant, b))
            assert_close(linalg.inv(given, **options), np.linalg.inv(meant))
        factor = linalg.cholesky(spoilt(k, lower), lower, check_finite=False)
        assert_close(factor if lower else adjoint(factor), np.linalg.cholesky(k))
        assert_close(linalg.cho_solve((spoilt(factor, lower), lower), b, check_finite=False), np.linalg.solve(k, b))
        for trans, turn in (("N", np.array), ("T", np.transpose), ("C", adjoint)):
            part = np.tril(a, -1) if lower else np.triu(a, 1)
            assert_close(linalg.solve_triangular(a, b, trans, lower, True), np.linalg.solve(turn(part) + np.eye(7, dtype=dtype), b))
    k = k + 5j * np.eye(7, dtype=dtype) if "complex" in dtype else k
    assert_close(linalg.eigvalsh(spoilt(k, True), check_finite=False), np.linalg.eigvalsh(k))


@each_type
def test_factors_are_scipys_and_pass_both_ways(dtype):
    theirs = pytest.importorskip("scipy.linalg")
    a, k, b = random(9, 9, dtype=dtype) * 2 ** np.arange(9, dtype=dtype)[:, None], definite(9, dtype), random(9, dtype=dtype)
    for matrix in (a, a[:, :4], a[:4]):
        for found, expected in zip(linalg.lu(matrix) + linalg.qr(matrix), theirs.lu(matrix) + theirs.qr(matrix)):
            assert_close(found, expected.real if found.dtype.kind == "f" else expected)
        assert_array_equal(linalg.lu_factor(matrix)[1], theirs.lu_factor(matrix)[1])
        assert_close(linalg.lu_factor(matrix)[0], theirs.lu_factor(matrix)[0])
        (packed, tau), r, order = linalg.qr(matrix, mode="raw", pivoting=True)
        (their_packed, their_tau), their_r, their_order = theirs.qr(matrix, mode="raw", pivoting=True)
        for found, expected in ((packed, their_packed), (tau, their_tau), (r, their_r)):
            assert_close(found, expected)
        assert_array_equal(order, their_order)
    for one, other in ((linalg, theirs), (theirs, linalg)):
        for trans, meant in enumerate((a, a.T, adjoint(a))):
            assert_close(one.lu_solve(other.lu_factor(a), b, trans), np.linalg.solve(meant, b))
        for lower in (False, True):
            assert_close(one.cho_solve(other.cho_factor(k, lower), b), np.linalg.solve(k, b))


def test_a_singular_matrix_has_a_determinant_and_an_lu_but_no_solution():
    for a in (np.zeros((3, 3)), np.ones((3, 3)), np.diag([1.0, 0, 2])):
        assert linalg.det(a) == 0 and linalg.slogdet(a) == (0, -np.inf)
        p, lower, upper = linalg.lu(a)
        assert_array_equal(p @ lower @ upper, a)
        with pytest.warns(linalg.LinAlgWarning, match="exactly zero"):
            factors = linalg.lu_factor(a)
        for call in (lambda: linalg.solve(a, np.ones(3)), lambda: linalg.inv(a), lambda: linalg.cholesky(a),
                     lambda: linalg.lu_solve(factors, np.ones(3)), lambda: linalg.eigh(np.eye(3), a),
                     lambda: linalg.eigh(np.eye(3), a, type=2)):
            with pytest.raises(np.linalg.LinAlgError, match="singular"):
                call()


def test_repeated_rows_or_columns_are_singular():
    cases = [[[3, 1], [3, 1]], [[3, 6], [1, 2]], [[1, 2, 3], [2, 4, 6], [7, 1, 1]], np.arange(1, 10).reshape(3, 3)]
    for n in (3, 6):
        a = random(n, n)[[0, *range(n - 1)]]
        cases += [a, a.T]
    for a in cases:
        for call in (linalg.inv, lambda a: linalg.solve(a, np.arange(len(a)))):
            with pytest.raises(linalg.LinAlgError, match="singular"):
                call(a)


def test_a_triangle_is_solved_as_one():
    upper, b = np.triu(random(100, 100)), np.ones(100)
    expected = np.linalg.solve(upper, b)
    with pytest.warns(linalg.LinAlgWarning) as caught:
        for x in (linalg.solve(upper, b), linalg.solve(upper.T, b, transposed=True), linalg.inv(upper) @ b):
            assert_allclose(x, expected, rtol=1e-9)
    assert isinstance(pickle.loads(pickle.dumps(caught[0].message)), linalg.LinAlgWarning)


def test_determinants_keep_their_range():
    assert linalg.det([[1, 2], [2, 2]]) == -2 and linalg.det(np.diag([2.0**1000, 2.0**1000, 2.0**-999, 2.0**-1000])) == 2
    assert linalg.det(-1e200 * np.eye(3)) == -np.inf and linalg.det(1e200j * np.eye(3)) == complex(0, -np.inf)
    assert linalg.det(np.float32(2**100 * np.eye(2))) == 2.0**200
    growing = np.eye(70) - np.tri(70, k=-1) + random(70, 1) * (np.arange(70) == 69)
    assert_allclose(linalg.det(growing), np.linalg.det(growing.T), rtol=1e-10)
    for a in (random(300, 300) / 10, random(2, 5, 5, dtype="complex128")):
        assert_allclose(linalg.det(a), np.linalg.det(a), rtol=1e-10)
        for found, expected in zip(linalg.slogdet(a), np.linalg.slogdet(a)):
            assert_allclose(found, expected, rtol=1e-10)
            assert found.dtype == expected.dtype


def test_only_a_nearly_singular_matrix_warns_and_at_the_callers_line():
    linalg.inv(echelon.generate("hilbert", 10))
    for a in (echelon.generate("hilbert", 14), np.diag([1, 1e-20])):
        for call in (linalg.inv, lambda a: linalg.solve(a, np.ones(len(a)))):
            with pytest.warns(linalg.LinAlgWarning, match="ill-conditioned") as caught:
                call(a)
            assert [warning.filename for warning in caught] == [__file__]
    theirs = pytest.importorskip("scipy.linalg")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", theirs.LinAlgWarning)
        linalg.inv(a)


@each_type
def test_eigenpairs_of_every_type_and_subset(dtype):
    a, b = random(8, 8, dtype=dtype), definite(8, dtype)
    a = a + adjoint(a)
    values = np.linalg.eigvalsh(a)
    for first, last in ((0, 7), (0, 0), (1, 2), (5, 6), (7, 7)):
        w, v = linalg.eigh(a, subset_by_index=[first, last])
        assert_close(w, values[first:last + 1])
        assert_close(a @ v, v * w)
    assert_close(linalg.eigh(a, subset_by_value=(values[2] + 0.01, values[4] + 0.01))[0], values[3:5])
    assert linalg.eigh(a, subset_by_value=(100, np.inf))[1].shape == (8, 0)
    for kind, product, metric in ((1, np.linalg.solve(b, a), b), (2, a @ b, b), (3, b @ a, np.linalg.inv(b))):
        for lower in (False, True):
            w, v = linalg.eigh(spoilt(a, lower), spoilt(b, lower), lower=lower, type=kind, check_finite=False)
            assert_close(product @ v, v * w)
            assert_close(adjoint(v) @ metric @ v, np.eye(8, dtype=dtype))


@each_type
@pytest.mark.parametrize("shape", [(7, 4), (4, 7), (5, 1)])
def test_singular_values_and_what_follows_from_them(shape, dtype):
    a, k = random(*shape, dtype=dtype), min(shape)
    u, s, vh = linalg.svd(a)
    assert_close(u[:, :k] * s @ vh[:k], a)
    for unitary, order in ((u, shape[0]), (vh, shape[1])):
        assert_close(unitary @ adjoint(unitary), np.eye(order, dtype=dtype))
    assert_close(linalg.svdvals(a), np.linalg.svd(a, compute_uv=False))
    assert_close(linalg.pinv(a), np.linalg.pinv(a))
    assert linalg.pinv(a, atol=0.99 * s[0], return_rank=True)[1] == 1 and not linalg.pinv(a, atol=2 * s[0]).any()
    for side in ("right", "left"):
        unitary, p = linalg.polar(a, side)
        assert_close(unitary @ p if side == "right" else p @ unitary, a)
        assert_close(unitary, u[:, :k] @ vh[:k])
        assert_array_equal(p, adjoint(p))
    for b in (random(shape[0], dtype=dtype), random(shape[0], 3, dtype=dtype)):
        for cond in (None, 0.9):
            x, residues, rank, values = linalg.lstsq(a, b, cond)
            expected = np.linalg.lstsq(a, b, cond)
            assert_close(x, expected[0])
            assert_close(values, expected[3])
            assert rank == expected[2] and np.shape(residues) == (b.shape[1:] if shape[0] > shape[1] else (0,))
            assert_allclose(np.ravel(residues), expected[1] if rank == k else np.full(np.size(residues), np.nan), rtol=1e-4)


def test_least_squares_of_deficient_rank():
    x, residues, rank, _ = linalg.lstsq([[1, 1, 0], [1, 1, 0], [1, 0, 1], [1, 0, 1]], [1, 3, 4, 8])
    assert_allclose(x, np.array([8, -2, 10]) / 3)
    assert rank == 2 and np.isnan(residues)
    for n in (3, 12, 70):
        assert_allclose(linalg.lstsq(np.ones((n, n)), np.arange(n))[0], np.full(n, (n - 1) / 2 / n))
    near = random(5000, 4, dtype="float32")
    near[:, 3] = near[:, 0] + 5e-5 * near[:, 3]
    assert_allclose(linalg.lstsq(near, near[:, 3])[0], [0, 0, 0, 1], atol=0.02)
    assert [linalg.lstsq(np.diag([1, 0.1, 1e-20]), np.ones(3), cond)[2] for cond in (0, 1e-30, 0.5, 1)] == [2, 3, 1, 2]
    small_units = random(70, 2) * [1, 1e-15]
    assert_allclose(linalg.lstsq(small_units, small_units @ [1, 1e15])[0], [1, 1e15])
    for m, n, rank in ((40, 30, 5), (30, 40, 29), (200, 12, 11)):
        a, b = random(m, rank) @ random(rank, n), random(m)
        assert linalg.lstsq(a, b)[2] == linalg.pinv(a, return_rank=True)[1] == rank
        assert_allclose(linalg.lstsq(a, b)[0], np.linalg.pinv(a, 1e-12) @ b, atol=1e-9)


def test_batches_broadcast_and_empty_and_integer_arrays_work():
    a, b = random(2, 1, 3, 3), random(2, 3, 2)
    assert_close(linalg.solve(a, b), np.linalg.solve(a, np.broadcast_to(b, (2, 2, 3, 2))))
    assert_close(linalg.lu_solve(linalg.lu_factor(a), b), linalg.solve(a, b))
    k = a @ adjoint(a)
    assert_close(linalg.cho_solve(linalg.cho_factor(k, True), b[0, :, 0]), np.linalg.inv(k) @ b[0, :, 0])
    assert [part.shape for part in linalg.eigh(k, subset_by_index=[0, 1])] == [(2, 1, 2), (2, 1, 3, 2)]
    assert [part.shape for part in linalg.svd(np.empty((0, 3, 2)))] == [(0, 3, 3), (0, 2), (0, 2, 2)]
    empty = np.empty((0, 0))
    assert linalg.det(empty) == 1 and linalg.slogdet(empty) == (1, 0) and linalg.solve(np.eye(2), np.empty((2, 0))).shape == (2, 0)
    for function in (linalg.inv, linalg.pinv, linalg.cholesky, linalg.eigvalsh, linalg.svdvals):
        assert function(empty).size == 0
        assert [function(np.eye(2, dtype=kind)).dtype for kind in ("int16", "int32", ">f8")] == ["float32", "float64", "float64"]
    with pytest.warns(DeprecationWarning, match="object"):
        assert linalg.lu_factor(np.array([[2.0, True], [0, 1]], object))[0].tolist() == [[2, 1], [0, 1]]
    with pytest.warns(DeprecationWarning, match="float16"):
        assert linalg.inv(np.eye(2, dtype="float16")).dtype == "float32"


def test_arrays_change_only_where_that_is_allowed():
    a, b = np.asfortranarray(definite(4)), random(4)
    originals = a.copy(), b.copy()
    x, factor = linalg.solve(a, b), linalg.cholesky(a)
    assert_array_equal(a, originals[0])
    assert_array_equal(b, originals[1])
    assert linalg.solve(a, b, overwrite_b=True) is b and linalg.cholesky(a, overwrite_a=True) is a
    assert_array_equal(b, x)
    assert_array_equal(a, factor)
    a.flags.writeable = False
    assert not np.shares_memory(linalg.inv(a, overwrite_a=True), a)


def test_bad_arguments_raise_what_scipy_raises():
    a, b = np.eye(2), np.ones(2)
    large = np.eye(1100)
    large[-1, 0] = np.inf
    for call in (lambda: linalg.solve(a, [1, np.nan]), lambda: linalg.inv(spoilt(a, True), check_finite=False),
                 lambda: linalg.cholesky(large), lambda: linalg.cholesky(spoilt(a, False)), lambda: linalg.svd([[np.inf]]),
                 lambda: linalg.lstsq(0 * a, [1, np.nan]), lambda: linalg.qr([[np.nan]]), lambda: linalg.det([[np.nan]])):
        with pytest.raises(ValueError, match="infs or NaNs"):
            call()
    for call in (lambda: linalg.solve(a, np.ones(3)), lambda: linalg.inv(b), lambda: linalg.inv("gen:spd:2"),
                 lambda: linalg.inv(np.ma.array(a)), lambda: linalg.lu_solve((a, [0, 2]), b), lambda: linalg.qr(a, mode="q"),
                 lambda: linalg.solve_triangular(a, b, trans=3), lambda: linalg.eigh(a, subset_by_index=[1, 2]),
                 lambda: linalg.lstsq(a, b, np.nan), lambda: linalg.pinv(a, rtol=-1), lambda: linalg.configure(type="float32")):
        with warnings.catch_warnings(), pytest.raises(ValueError) as caught:
            warnings.simplefilter("ignore", DeprecationWarning)
            call()
        assert type(caught.value) is ValueError
    with pytest.raises(NotImplementedError):
        linalg.solve(1j * a, b, transposed=True)
    with pytest.raises(AttributeError, match="scipy.linalg"):
        linalg.expm


def test_labels_are_ignored():
    pandas = pytest.importorskip("pandas")
    a = pandas.DataFrame([[2, 1], [0, 4]], ["farm", "mill"], ["farm", "mill"])
    assert linalg.solve(a, pandas.Series({"mill": 8, "farm": 4})).tolist() == [3.5, 1]


def test_one_call_sets_the_device_and_its_limits():
    try:
        linalg.configure(device_memory="1M")
        with pytest.raises(echelon.Error) as caught:
            linalg.qr(np.ones((600, 600)))
        assert caught.value.exit_code == 5
        with pytest.raises(echelon.Error, match="no device 99"):
            linalg.configure(device=99)
    finally:
        linalg.configure()
    assert linalg.det([[2]]) == 2


def test_the_arithmetic_is_echelons_and_is_checked():
    script = """if True:
        import sys, numpy as np
        from echelon import linalg
        for name in set(dir(np.linalg)) - set(dir(sys)):
            setattr(np.linalg, name, None)
        a, b = np.eye(3) + 1, np.ones(3)
        for name in "inv det slogdet lu cholesky qr pinv eigh svd polar".split():
            getattr(linalg, name)(a)
        linalg.solve(a, b), linalg.lstsq(a, b), linalg.cho_solve((a, True), b), linalg.lu_solve((a, [0, 1, 2]), b)
        assert "scipy" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=240)
    with pytest.raises(linalg.LinAlgError, match="underflow"):
        linalg.solve(1e300 * definite(3), 1e-20 * random(3))
