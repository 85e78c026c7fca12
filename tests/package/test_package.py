"""The Python package as its users call it. These tests need only it, NumPy and pytest, and run in any folder."""

import collections
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import echelon

pytestmark = pytest.mark.filterwarnings("error", "ignore:core binding")
TYPES = ("float32", "float64", "complex64", "complex128")


def random(*shape, dtype="float64", seed=0):
    generator = np.random.default_rng([seed, *shape])
    values = generator.standard_normal(shape)
    return (values + 1j * generator.standard_normal(shape) if "complex" in dtype else values).astype(dtype)


def regular(n, dtype="float64"):
    return random(n, n, dtype=dtype) + 3 * n**0.5 * np.eye(n, dtype=dtype)[::-1]


def definite(n, dtype="float64"):
    a = random(n, n, dtype=dtype)
    a = a @ a.conj().T / n + np.eye(n, dtype=dtype)
    return (a + a.conj().T) / 2


def assert_close(found, expected):
    assert found.shape == expected.shape and found.dtype == expected.dtype
    assert np.abs(found - expected).max() <= 200 * np.finfo(expected.dtype).eps * np.abs(expected).max()


def failure(code, pattern, function, *operands, **options):
    with pytest.raises(echelon.Error, match=pattern) as caught:
        function(*operands, **options)
    assert caught.value.exit_code == code and "--" not in str(caught.value)
    assert isinstance(caught.value, np.linalg.LinAlgError) == (code == 4)
    return caught.value


@pytest.mark.parametrize("dtype", TYPES)
def test_solve_and_inverse(dtype):
    a = regular(70, dtype)
    for b in (random(70, dtype=dtype), random(70, 1, dtype=dtype), random(70, 9, dtype=dtype)):
        assert_close(echelon.solve(a, b), np.linalg.solve(a, b))
    assert_close(echelon.inverse(a), np.linalg.inv(a))
    assert_close(echelon.inverse(a, diagonal=True), np.linalg.inv(a).diagonal())


def test_arrays_of_any_order_and_stride_are_read_and_never_changed():
    a, b = regular(33), random(33, 4)
    expected = echelon.solve(a, b)

    def layouts(m):
        wide = np.full((2 * m.shape[0], 3 * m.shape[1]), np.nan)
        for view in (wide[::2, :m.shape[1]], wide[::2, ::3], wide.copy(order="F")[:m.shape[0], ::3], wide[::-2, ::-3]):
            view[...] = m
            yield view
        yield np.asfortranarray(m)
        yield m.astype(">f8")
        yield np.frombuffer(b"\0" + m.tobytes(), offset=1).reshape(m.shape)  # read-only and unaligned
        records = np.zeros(m.shape, [("value", "f8"), ("flag", "i1")])
        records["value"] = m
        yield records["value"]
        yield m.tolist()

    for first, second in zip(layouts(a), layouts(b)):
        assert_array_equal(echelon.solve(first, second), expected)
        assert_array_equal(first, a)
        assert_array_equal(second, b)
    assert_close(echelon.solve(a, b[::-1, 2]), np.linalg.solve(a, b[::-1, 2]))
    assert_close(echelon.solve(a, np.broadcast_to(1.0, (33, 2))), np.linalg.solve(a, np.ones((33, 2))))
    assert_array_equal(echelon.solve([[4.0]], [2.0]), [0.5])


def test_the_working_type():
    a = np.array([[2, 1], [0, 4]])
    for stored, working in [("int8", "float64"), ("bool", "float64"), ("float16", "float32"), ("longdouble", "float64")]:
        assert_close(echelon.inverse(a.astype(stored)), np.linalg.inv(a.astype(stored).astype(working)))
    assert_close(echelon.solve(a.astype("float32"), np.array([1j, 2])), np.linalg.solve(a, np.array([1j, 2])))
    assert_close(echelon.inverse(a, type=np.float32), np.linalg.inv(a.astype("float32")))
    assert_close(echelon.inverse(a, shift=1 - 2j, scale=-1), np.linalg.inv((1 - 2j) * np.eye(2) - a))
    failure(3, "row 1, column 2 .* imaginary part", echelon.inverse, [[1, 1j], [0, 1]], type="float64")
    failure(3, "row 2, column 1 .* float32", echelon.inverse, np.asfortranarray([[1, 0], [1e60, 1]]), type="float32")
    failure(3, "float32", echelon.inverse, a * 1e-60, type="float32")
    assert echelon.cholesky([[4, np.nan], [2, 2]], triangle="lower").log_abs_det == pytest.approx(np.log(4))
    assert echelon.cholesky([[4, 1e60], [2, 2]], triangle="lower", type="float32").dtype == "float32"


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_factor_serves_many_solves(dtype, tmp_path):
    k, a = definite(50, dtype), regular(50, dtype)
    cases = [(echelon.cholesky(k, shift=0.1), k + 0.1 * np.eye(50)), (echelon.cholesky(k, lower=True), k),
             (echelon.lu(a), a), (echelon.lu(a * 2.0 ** np.arange(50)[:, None]), a * 2.0 ** np.arange(50)[:, None])]
    for factor, matrix in cases:
        before = factor[factor.datasets[0]]
        for b in (matrix @ random(50, dtype=dtype), matrix @ random(50, 3)):
            assert_close(factor.solve(b), np.linalg.solve(matrix, b))
        assert_array_equal(factor[factor.datasets[0]], before)
        assert_allclose((factor.det_sign, factor.log_abs_det), tuple(np.linalg.slogdet(matrix)), rtol=1e-12)
        factor.save(tmp_path / "factor.h5")
        assert_close(echelon.solve(tmp_path / "factor.h5", b), np.linalg.solve(matrix, b))
        assert_array_equal(echelon.convert(f"{tmp_path}/factor.h5:/{factor.datasets[0]}"), before)
    lu = cases[2][0]
    assert 0.2 < lu.rcond * np.linalg.cond(a, 1).real < 5
    assert_close(lu.solve(b, transpose=True), np.linalg.solve(a.T, b))
    assert_close((np.tril(lu["LU"], -1) + np.eye(50)) @ np.triu(lu["LU"]), a[lu["permutation"]])
    assert_close(cases[1][0]["L"], np.linalg.cholesky(k))
    lu.close()
    failure(2, "closed", lu.solve, b)


def test_a_factor_is_not_taken_for_a_matrix(tmp_path):
    factor = echelon.cholesky(definite(4))
    failure(3, r'name it: A\["U"\]$', echelon.multiply, factor, np.ones(4))
    with pytest.raises(echelon.Error, match=r'as a matrix: A\["U"\]$'):
        factor.solve(np.ones(4), shift=1)
    with pytest.warns(echelon.EchelonWarning, match="plain triangular"):
        factor.save(tmp_path / "U.npy")
    assert_array_equal(np.load(tmp_path / "U.npy"), factor["U"])
    with pytest.warns(echelon.EchelonWarning, match="U.txt is written as plain HDF5") as caught:
        factor.save(tmp_path / "U.txt")
        factor.save(tmp_path / "U.h5")
    assert len(caught) == 1


@pytest.mark.parametrize("make, dataset", [(echelon.cholesky, "U"), (lambda a: echelon.cholesky(a, lower=True), "L"),
                                           (echelon.lu, "LU"), (lambda a: echelon.run("cholesky", a), "U")])
def test_a_factor_stands_for_its_matrix_and_is_no_array(make, dataset):
    s, z = definite(4), random(4)
    factor, advice = make(s), rf'f\["{dataset}"\]'
    assert_close(echelon.solve(factor, z), np.linalg.solve(s, z))
    for use in (np.asarray, np.array, np.diag, lambda f: f @ z, lambda f: z @ f, lambda f: s * f,
                lambda f: np.linalg.solve(f, z)):
        with pytest.raises(TypeError, match=advice):
            use(factor)
    failure(3, advice, echelon.convert, factor)
    failure(3, advice, echelon.inverse, [factor])
    failure(2, "not a name", factor.__getitem__, 0)


def test_a_false_switch_overrides_the_contexts_true(tmp_path):
    path = tmp_path / "mine.npy"
    path.write_bytes(b"mine")
    with echelon.Context(overwrite=True) as context:
        result = echelon.run("inverse", [[2.0]], context=context)
        failure(2, "`overwrite`", result.save, path, overwrite=False)
        failure(2, "`overwrite`", echelon.inverse, [[2.0]], output=path, overwrite=False, context=context)
        assert path.read_bytes() == b"mine"
        result.save(path, overwrite=None)
        assert np.load(path) == 0.5


def test_whole_numbers_past_a_doubles_digits_keep_their_differences():
    steps = np.arange(0, 400, 100)
    times = 1760000000000000000 + steps
    for x in (times, -times, times.astype("uint64") + 2**63, times.astype("longdouble"), times.tolist(),
              [[time, 0.5] for time in times.tolist()]):
        assert_allclose(np.asarray(echelon.kernel("exponential", x, length=100))[0], np.exp(-steps / 100), rtol=1e-14)
        assert echelon.gram(x, center=True, transpose=True)[0, 0] == 50000
        assert_array_equal(echelon.convert(x, type="float64"), np.asarray(x, float))


def test_masked_entries_are_never_used():
    a = np.ma.masked_equal([[2.0, 1], [0, 4]], 1)
    variable, row = (type("Variable", (), {"__array__": lambda *_, part=part, **__: part})() for part in (a, a[0]))
    for operand in (a, list(a), tuple(a), collections.deque(a), [a[0], [0, 4]], [2, np.ma.masked], variable, [row, row]):
        failure(3, "masked", echelon.gram, operand)
    assert_array_equal(echelon.convert(list(np.ma.masked_equal(a.data, 7))), a.data)


@pytest.mark.parametrize("name", ["a --shift 2.csv", "b (--output-order row).csv", "c `max-iterations`.csv", "--spd",
                                  "it's --type float32.csv", "d --force/e.csv"])
def test_a_message_repeats_the_callers_names_as_they_are(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in (lambda: echelon.convert(name), lambda: echelon.solve([[1]], f"{name}:y"),
                 lambda: echelon.inverse([[1]], add_diagonal=name), lambda: echelon.inverse([[1]], verify=name)):
        with pytest.raises(echelon.Error) as caught:
            call()
        assert name in str(caught.value)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("1,2\n3,4\n")
    with pytest.raises(echelon.Error) as caught:
        echelon.cholesky(name)
    assert name in str(caught.value) and '`triangle="upper"`' in str(caught.value)
    with pytest.raises(echelon.Error) as caught:
        echelon.run("inverse", [[1]]).save(name)
    assert name in str(caught.value) and "`overwrite`" in str(caught.value)


def test_a_message_repeats_a_label_as_it_is(tmp_path):
    (tmp_path / "a.csv").write_text("no --shift 2,y\n1,2\n3,4\n")
    with pytest.raises(echelon.Error, match="no --shift 2"):
        echelon.convert(f"{tmp_path}/a.csv:x")


def test_a_message_repeats_a_cell_as_it_is(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n3,4\n5,x --shift 2\n6,7\n")
    with pytest.raises(echelon.Error, match="x --shift 2"):
        echelon.convert(tmp_path / "a.csv")


def test_echelon_forms():
    a = np.array([[1, 2, 3, 4], [2, 4, 7, 9], [3, 6, 10, 13]])
    r, pivot_columns = echelon.rref(a)
    assert_allclose(r, [[1, 2, 0, 1], [0, 0, 1, 1], [0, 0, 0, 0]], atol=1e-13)
    assert pivot_columns.tolist() == [0, 2] and pivot_columns.dtype == np.int64
    r, pivot_columns = echelon.ref(a)
    assert r[0].tolist() == a[2].tolist() and pivot_columns.tolist() == [0, 2]
    r, pivot_columns = echelon.rref(np.zeros((2, 1)))
    assert r.shape == (2, 1) and pivot_columns.shape == (0,)


def test_qr():
    for a in (random(9, 4), random(4, 9), random(6, 1)):
        for mode in ("reduced", "complete"):
            q, r = echelon.qr(a, mode=mode)
            assert (q.shape, r.shape) == tuple(factor.shape for factor in np.linalg.qr(a, mode))
            assert_close(q @ r, a)
            assert_close(q.conj().T @ q, np.eye(q.shape[1]))
        assert_close(abs(echelon.qr(a, mode="r")), abs(np.linalg.qr(a, "r")))


def test_dft():
    for x in (random(12), random(1, 12), random(5, 12)):
        assert_close(echelon.dft(x), np.fft.fft(x))
    assert_close(echelon.dft(x, axis="columns", inverse=True, norm="ortho"), np.fft.ifft(x, axis=0, norm="ortho"))


def test_eigen():
    k = definite(40)
    values, vectors = np.linalg.eigh(k)
    value, vector = echelon.eigen(k)
    assert np.ndim(value) == 0 and value == pytest.approx(values[-1], rel=1e-10)
    assert vector.shape == (40,) and abs(vector @ vectors[:, -1]) == pytest.approx(1, rel=1e-10)


def test_several_eigenpairs():
    k = definite(40)
    for count in (1, 3):
        values, vectors = echelon.eigen(k, count=count)
        assert_allclose(values, np.linalg.eigvalsh(k)[::-1][:count], rtol=1e-10)
        assert vectors.shape == (40, count)
        assert_allclose(k @ vectors, vectors * values, atol=1e-7)


def test_products():
    a, b = random(20, 30, dtype="complex128"), random(30, 4)
    assert_close(echelon.multiply(a, b), a @ b)
    assert_close(echelon.multiply(a, b[:, 0]), a @ b[:, 0])
    assert_close(echelon.multiply(a, a, transpose_second=True), a @ a.T)
    assert_close(echelon.gram(a), a @ a.conj().T)
    assert_close(echelon.gram(b, center=True, transpose=True), np.cov(b.T) * 29)


def test_a_gaussian_process_from_its_points():
    def matern32(x, y):
        r = 3**0.5 * np.linalg.norm((x[:, None] - y) / [0.5, 2], axis=2)
        return 3 * (1 + r) * np.exp(-r)

    points, targets, y, noise = random(60, 2), random(7, 2), random(60), np.linspace(1, 2, 60)
    expected, cross = matern32(points, points) + np.diag(noise), matern32(points, targets)
    k = echelon.kernel("matern32", points, length=(0.5, 2), variance=3)
    k_targets = echelon.kernel("matern32", points, targets, length=np.array([0.5, 2]), variance=3)
    points[:] = 0
    assert k.shape == (60, 60) and k_targets.shape == (60, 7)
    assert_close(np.asarray(k_targets), cross)
    factor = echelon.cholesky(k, add_diagonal=noise)
    alpha = factor.solve(y)
    assert_close(alpha, np.linalg.solve(expected, y))
    assert_close(echelon.multiply(k_targets, alpha, transpose=True), cross.T @ alpha)
    forms = np.einsum("ij,ij->j", cross, np.linalg.solve(expected, cross))
    assert_close(factor.solve(k_targets, quadratic=True), forms)
    assert_close(factor.solve(k_targets, quadratic=True, variance=3), 3 - forms)
    assert_close(factor.inverse(diagonal=True), np.linalg.inv(expected).diagonal())
    with echelon.Context() as other:
        assert_close(echelon.solve(k, y, add_diagonal=list(noise), context=other), alpha)
    line = np.arange(5.0)
    assert_close(np.asarray(echelon.kernel("exponential", line)), np.exp(-abs(line - line[:, None])))
    failure(2, "gaussian", echelon.kernel, "bessel", line)
    failure(2, "`length`", echelon.kernel, "gaussian", line, length=-1)
    failure(3, "60", echelon.cholesky, k, add_diagonal=noise[1:])


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_matrix_beyond_device_memory(on_disk, tmp_path):
    a, b = regular(700), random(700)
    with echelon.Context(device_memory="3M", block=32, scratch=tmp_path if on_disk else None) as context:
        factor = echelon.lu(a, context=context)
        assert factor.verdict["slabs"] > 1 and factor.verdict["home"] == ("disk" if on_disk else "host")
        assert factor.verdict["peak_bytes"] <= 3 * 2**20
        for x in (factor.solve(b), echelon.solve(a, b, context=context), echelon.inverse(a, context=context) @ b):
            assert_close(x, np.linalg.solve(a, b))
        assert_array_equal(factor["LU"], echelon.lu(a, block=32)["LU"])
    assert not any(tmp_path.iterdir())


def test_names_are_operands(tmp_path):
    hilbert = 1 / (np.arange(4) + np.arange(4)[:, None] + 1)
    assert_close(echelon.generate("hilbert", 4), hilbert)
    assert echelon.generate("random", (3, 2), seed=2**64 - 1).shape == (3, 2)
    assert echelon.generate("random", (3, 1)).shape == (3, 1)
    a = regular(4)
    np.save(tmp_path / "a.npy", a)
    assert_close(echelon.solve(tmp_path / "a.npy", "gen:ramp:4"), np.linalg.solve(a, [1.0, 2, 3, 4]))
    echelon.inverse(a, output=tmp_path / "inverse.npy")
    assert_close(np.load(tmp_path / "inverse.npy"), np.linalg.inv(a))
    failure(3, "missing.h5", echelon.inverse, tmp_path / "missing.h5")


def test_a_result_has_its_verdict_and_is_an_operand():
    a = regular(30)
    result = echelon.run("inverse", a, verify="full")
    assert result.verdict["rcond"] == pytest.approx(1 / np.linalg.cond(a, 1), rel=0.5)
    assert 0 < result.verdict["check.ratio"] < result.verdict["check.limit"]
    assert 0 < result.verdict["seconds.compute"] < result.verdict["seconds.total"]
    assert_close(echelon.inverse(result, transpose=True), a.T)
    assert_close(echelon.inverse(result, type="float32"), a.astype("float32"))
    assert_close(result["inverse"], np.linalg.inv(a))
    assert (result.verdict["arithmetic"], result.verdict["home"]) == ("native", "device")
    assert echelon.run("lu", a, block=8, arithmetic="integer").verdict["arithmetic"] == "integer"


def test_failures_name_their_cause_and_print_nothing(capfd, tmp_path):
    a, b = regular(4), random(4)
    error = failure(4, "singular", echelon.solve, np.ones((4, 4)), b)
    assert pickle.loads(pickle.dumps(error)).exit_code == 4
    failure(4, "positive definite", echelon.cholesky, -np.eye(3))
    failure(3, 'triangle="upper"', echelon.cholesky, a)
    failure(3, "B has NaN at row 2", echelon.solve, a, [1, np.nan, 1, 1])
    failure(3, "4 rows", echelon.solve, a, b[:3])
    failure(3, "masked", echelon.solve, a, np.ma.masked_less(b, b.max()))
    for operand in (np.zeros((0, 0)), np.zeros((2, 2, 2)), 3.0, [["a"]], [[1], [1, 2]], {}):
        failure(3, "^A ", echelon.inverse, operand)
    failure(2, "two matrices", echelon.solve, a, None)
    failure(2, "did you mean `max_iterations`", echelon.eigen, a, max_iteration=3)
    failure(2, "`lower` does not apply to lu", echelon.lu, a, lower=True)
    failure(2, "true or false", echelon.solve, a, b, spd="no")
    failure(2, "`shift` takes", echelon.solve, a, b, shift=float("nan"))
    failure(2, "program alone", echelon.solve, a, b, report="r.json")
    failure(2, "mpi4py", echelon.solve, a, b, comm=3)
    failure(2, "unknown operation", echelon.run, "inspect", a)
    failure(5, "no device 99", echelon.solve, a, b, device=99)
    (tmp_path / "cut.h5").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(40))
    failure(3, "cut.h5", echelon.inverse, tmp_path / "cut.h5")
    failure(2, "`overwrite`", echelon.lu(a).save, tmp_path / "cut.h5")
    assert_close(echelon.solve(a, b, spd=False, shift=None), np.linalg.solve(a, b))
    assert capfd.readouterr() == ("", "")


def test_a_warning_points_at_the_caller():
    with pytest.warns(echelon.EchelonWarning, match="digits") as caught:
        echelon.solve("gen:hilbert:10", np.ones(10))
    assert caught[0].filename == __file__


def test_contexts_live_side_by_side():
    a, b = regular(40), random(40)
    with echelon.Context(block=8) as first, echelon.Context(verify="off") as second:
        factors = [echelon.lu(a, context=context) for context in (first, second)]
        assert factors[0].verdict["block"] == 8 and "check.ratio" not in factors[1].verdict
        with ThreadPoolExecutor(4) as pool:
            for x in pool.map(lambda factor: factor.solve(b), factors * 10):
                assert_close(x, np.linalg.solve(a, b))
        failure(2, "another context", factors[0].solve, b, context=second)
        first.close()
        failure(2, "closed", factors[0].solve, b)
        assert_close(factors[1].solve(b), np.linalg.solve(a, b))


def test_a_thousand_calls_leak_nothing():
    import ctypes

    class Mallinfo(ctypes.Structure):
        _fields_ = [(name, ctypes.c_size_t) for name in "arena a b c mapped d e used f g".split()]

    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Mallinfo
    a, b = regular(8), random(8)

    def usage_after(rounds):
        for _ in range(rounds):
            factor = echelon.lu(a)
            factor.solve(b)
            echelon.solve(a, b)
            with pytest.raises(echelon.Error):
                echelon.inverse(a, scale=0)
        del factor
        gc.collect()
        heap = mallinfo()
        return np.array([heap.used + heap.mapped, len(os.listdir("/proc/self/fd")),
                         echelon.lu(a).verdict["peak_bytes"]])

    before = usage_after(20)
    host_bytes, descriptors, device_bytes = usage_after(250) - before
    assert host_bytes < 32 * 1000 and descriptors == 0 and device_bytes == 0


def test_ctrl_c_ends_a_call_while_other_threads_run():
    k = definite(64)
    echelon.cholesky(k, block=8)
    interrupter = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    began = time.monotonic()
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        echelon.cholesky(k, block=8, repeat=1000000)
    signal.signal(signal.SIGINT, earlier)
    assert time.monotonic() - began < 30
    assert_close(echelon.cholesky(k, lower=True)["L"], np.linalg.cholesky(k))


def test_only_a_call_whose_time_is_foreseen_is_out_of_reach_of_ctrl_c(monkeypatch):
    beside, call_beside = [], echelon._context.call_beside
    monkeypatch.setattr(echelon._context, "_BRIEF_SECONDS", np.inf)
    monkeypatch.setattr(echelon._context, "call_beside", lambda *actions: beside.append(call_beside(*actions)))
    k = definite(8)
    with echelon.Context() as context:
        for operation, matrix, is_beside in [(echelon.cholesky, k, True), (echelon.cholesky, 2 * k, False),
                                             (echelon.cholesky, k[:7, :7], True), (echelon.eigen, k, True),
                                             (echelon.eigen, k, True), (echelon.inverse, k, True),
                                             (echelon.inverse, 2 * k, False)]:
            beside.clear()
            operation(matrix, context=context)
            assert bool(beside) == is_beside


def test_a_forked_child_gets_an_error_and_mpi_stays_unused():
    script = """if True:
        import os, sys, echelon
        factor = echelon.lu([[2.0]])
        assert "mpi4py" not in sys.modules
        if os.fork() == 0:
            try:
                factor.solve([1.0])
            except echelon.Error as error:
                sys.exit(7 if "fork" in str(error) else 1)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7 and factor.solve([1.0]) == 0.5
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_it_is_typed():
    assert Path(echelon.__file__).with_name("py.typed").exists()
