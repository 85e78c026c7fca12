"""Results as Python objects: mappings, repr and pickles. Also arrays of other libraries, progress, and the examples."""

import copy
import doctest
import inspect
import os
import pickle
import pty
import subprocess
import sys
import typing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import echelon

pytestmark = pytest.mark.filterwarnings("error", "ignore:core binding")
RANDOM = np.random.default_rng(0)
A, B = RANDOM.standard_normal((30, 30)), RANDOM.standard_normal(30)
K = A @ A.T + np.eye(30)


def public_things():
    things = [getattr(module, name) for module in (echelon, echelon.linalg) for name in module.__all__]
    return [*filter(inspect.isfunction, things), echelon.Context, echelon.Result, echelon.Factor, echelon.Kernel,
            echelon.Result.save, echelon.Factor.solve, echelon.Factor.inverse]


@pytest.mark.parametrize("thing", public_things(), ids=lambda thing: f"{thing.__module__}.{thing.__qualname__}")
def test_each_docstring_has_an_example_that_works(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"np": np, "echelon": echelon, "linalg": echelon.linalg}
    failed, tried = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(thing.__doc__, names, "", None, None))
    assert tried > 0 and failed == 0
    assert not inspect.isfunction(thing) or all(
        parameter.annotation != parameter.empty for name, parameter in inspect.signature(thing).parameters.items()
        if name != "self")


def test_a_context_names_its_keywords():
    for thing in (echelon.Context, echelon.linalg.configure):
        assert list(inspect.signature(thing).parameters) == ["comm", *echelon.ContextOptions.__annotations__]


def test_a_result_is_a_mapping_of_its_datasets():
    f = echelon.lu(A)
    assert isinstance(f, typing.Mapping) and list(f) == ["LU", "permutation"] and len(f) == 2
    assert "LU" in f and "/LU" in f and not any(key in f for key in ("U", 0, (0, 0), None, [], "check/left"))
    assert f.get("U") is None and f.get(0, 7) == 7
    assert_array_equal(dict(f)["LU"], f.get("LU"))
    assert f == f and f != echelon.lu(A) and len({f, f}) == 1
    with pytest.raises(KeyError, match="no dataset 'U'; it has 'LU', 'permutation'"):
        f["U"]
    for key in (0, (0, 0), slice(2), np.arange(2)):
        with pytest.raises(echelon.Error, match=r'f\["LU"\]\['):
            f[key]
    assert_array_equal(np.asarray(echelon.run("convert", A)), A)


def test_each_object_says_what_it_holds():
    with echelon.Context(device="auto") as context:
        f, result = echelon.cholesky(4 * np.eye(3)), echelon.run("qr", np.float32(A[:, :2]), context=context)
        assert repr(f) == "<echelon.Factor of cholesky: U (3, 3) float64; rcond 1>"
        assert repr(result) == "<echelon.Result of qr: R (2, 2) float32, Q (30, 2) float32>"
        assert repr(context) == "<echelon.Context device='auto'>"
    f.close()
    assert [repr(thing)[-9:] for thing in (f, result, context)] == [", closed>"] * 3


@pytest.mark.parametrize("make, a", [
    (echelon.lu, A), (echelon.lu, A * 2.0 ** np.arange(30)[:, None] * 1j), (echelon.lu, np.triu(A, -1) + 9 * np.eye(30)),
    (echelon.lu, A[:1, :1]), (echelon.cholesky, K), (lambda a: echelon.cholesky(a, lower=True, block=8), np.float32(K))])
def test_an_unpickled_factor_solves_and_saves(make, a, tmp_path):
    b = (a @ B[:len(a)]).astype(a.dtype)
    with make(a) as first:
        expected, pickled, verdict = first.solve(b), pickle.dumps(first), first.verdict
    f = pickle.loads(pickled)
    assert type(f) is echelon.Factor and f.verdict == verdict and f.rcond == verdict["rcond"]
    f.save(tmp_path / "f.h5")
    for x in (f.solve(b), copy.deepcopy(f).solve(b), echelon.solve(tmp_path / "f.h5", b)):
        assert_allclose(x, expected, rtol=0, atol=1000 * np.finfo(a.dtype).eps)


def test_a_damaged_pickle_gives_no_solution():
    f = echelon.cholesky(K)
    damaged = pickle.loads(pickle.dumps(f).replace(f["U"][0, 1].tobytes(), np.float64(1).tobytes()))
    assert damaged["U"][0, 1] == 1
    with pytest.raises(echelon.Error):
        damaged.solve(B)


def test_results_and_kernels_pickle_into_another_process():
    k = echelon.kernel("matern32", A[:, :2], length=[1, 2], variance=3)
    results = [echelon.run("rref", np.zeros((2, 3))), echelon.run("dft", A[0]), echelon.run("dft", A[:1]),
               echelon.run("solve", A, B), echelon.run("eigh", K), echelon.predict(k, B, mean=0.0, shift=0.1)]
    script = """if True:
        import pickle, sys, numpy as np, echelon
        k, results = pickle.load(sys.stdin.buffer)
        product = echelon.multiply(results[4], results[4], transpose=True)
        pickle.dump((np.asarray(k), product, [(dict(result), result.verdict) for result in results]), sys.stdout.buffer)
    """
    output = subprocess.run([sys.executable, "-c", script], input=pickle.dumps((k, results)), stdout=subprocess.PIPE,
                            check=True, timeout=240).stdout
    entries, product, copies = pickle.loads(output)
    assert_array_equal(entries, np.asarray(k))
    assert_allclose(product, np.eye(30), atol=1e-13)
    assert len(pickle.dumps(k)) < entries.nbytes / 4
    for result, (datasets, verdict) in zip(results, copies):
        assert verdict == result.verdict and list(datasets) == list(result)
        for name, array in datasets.items():
            assert (array.shape, array.dtype, array.tobytes()) == (result[name].shape, result[name].dtype, result[name].tobytes())
    k.close()
    results[0].close()
    for closed in (k, results[0]):
        with pytest.raises(echelon.Error, match="closed"):
            pickle.dumps(closed)


def test_a_kernel_pickles_as_the_points_that_it_was_made_from(tmp_path):
    points = A[:, :2].copy()
    np.save(tmp_path / "points.npy", points)
    k = echelon.kernel("gaussian", Wrapper(points))
    points *= 3
    assert_array_equal(np.asarray(pickle.loads(pickle.dumps(k))), np.asarray(k))
    with pytest.raises(TypeError, match="may change"):
        pickle.dumps(echelon.kernel("gaussian", tmp_path / "points.npy"))


def test_a_copy_stays_on_its_context():
    with echelon.Context() as context:
        with echelon.lu(A, context=context) as f:
            twin = copy.copy(f)
        assert_allclose(A @ twin.solve(B, context=context), B, atol=1e-11)


class Tensor:
    """Offers only DLPack."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **request):
        return self.array.__dlpack__(**request)


class DeviceTensor(Tensor):
    """As CuPy's arrays, it leaves its device only when it is asked to."""

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, dl_device=None, **request):
        assert dl_device == (1, 0)
        return self.array.__dlpack__(**request)

    def __array__(self, *_, **__):
        raise TypeError("no implicit copy")


class Wrapper:
    def __init__(self, array):
        self.__array__ = array.__array__


@pytest.mark.parametrize("kind", [Tensor, DeviceTensor, Wrapper])
def test_arrays_of_other_libraries_are_operands(kind):
    for solve in (echelon.solve, echelon.linalg.solve):
        assert_array_equal(solve(kind(A.T), kind(B)), solve(A.T, B))
    assert_array_equal(echelon.convert(A, add_diagonal=kind(B)), A + np.diag(B))


def test_progress_shows_in_a_terminal_or_a_notebook_and_nowhere_else():
    script = """if True:
        import io, sys, time, echelon
        def shown(stream, **options):
            repeat, sys.stderr = 2, stream
            while True:
                began = time.monotonic()
                echelon.lu("gen:random:200", block=8, repeat=repeat, **options)
                if time.monotonic() - began > 0.5:
                    return stream.getvalue() if hasattr(stream, "getvalue") else None
                repeat *= 4
        terminal, Notebook = sys.stderr, type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})
        assert shown(io.StringIO()) == "" and shown(Notebook(), quiet=True) == ""
        assert "echelon: " in shown(Notebook())
        shown(terminal)
    """
    reader, writer = pty.openpty()
    status = subprocess.run([sys.executable, "-c", script], stderr=writer, timeout=240,
                            env={**os.environ, "ECHELON_PROGRESS_AFTER": "0", "TERM": "xterm"}).returncode
    os.set_blocking(reader, False)
    text = os.read(reader, 1 << 16).decode()
    os.close(reader)
    os.close(writer)
    assert status == 0 and "\rechelon: " in text and "\n" not in text, text
    assert text.endswith(" \r") and not text.split("\r")[-2].strip()


def test_a_listener_hears_the_steps_of_a_call():
    from echelon._progress import Progress

    with echelon.Context(quiet=True) as context:
        heard = []
        with type("Recorder", (Progress,), {"_note": lambda self, *step: heard.append(step[1:])})(context._handle):
            echelon.cholesky(K, block=4, context=context)
        count = len(heard)
        echelon.cholesky(K, context=context)
    steps = [done / total for task, done, total in heard if task == b"cholesky"]
    assert len(heard) == count and len(steps) > 3 and steps == sorted(steps) and 0.9 < steps[-1] <= 1


def test_a_factor_is_restored_out_of_core_and_wrong_datasets_are_refused(monkeypatch):
    a = RANDOM.standard_normal((600, 600))
    restore, (kind, origin, copies, *rest) = echelon.lu(a, block=32).__reduce__()
    with echelon.Context(device_memory="2M") as context:
        monkeypatch.setattr(echelon.Context, "_default", lambda: context)
        f = restore(kind, origin, copies, *rest)
        assert_allclose(f.solve(a[:, 0]), np.eye(600)[0], atol=1e-10)
        for wrong in ({"U": copies["LU"]}, {"LU": copies["permutation"]}, {}, {"LU": copies["LU"], "x" * 99: copies["LU"]}):
            with pytest.raises(echelon.Error, match="dataset|integers"):
                restore(kind, origin, wrong, *rest)
        for incomplete in ({"LU": copies["LU"]}, {**copies, "permutation": (copies["permutation"][0][:5], ())}):
            with pytest.raises(echelon.Error):
                restore(kind, origin, incomplete, *rest).solve(a[:, 0])
        for name in ("check/left", "check/probes"):
            with pytest.raises(echelon.Error, match="does not fit"):
                restore(kind, origin, {**copies, name: (copies[name][0][:, :2], ())}, *rest)


def test_a_call_made_again_takes_its_own_entries_options_and_failures(monkeypatch):
    with echelon.Context() as context:
        factor = echelon.lu(A, context=context)
        for turn in range(3):
            a, b = A + turn, RANDOM.standard_normal((30, 2))
            for given in a, np.asfortranarray(a), a.astype(np.float32).astype(">f8"), a[::-1], (10 * a).astype(int):
                assert_allclose(given @ echelon.solve(given, b, context=context), b, atol=1e-9)
                assert_allclose(given.T @ echelon.solve(given, b[:, 0], transpose=True, context=context), b[:, 0], atol=1e-9)
            assert_allclose(A @ factor.solve(b), b, atol=1e-9)
        monkeypatch.setattr(echelon._running, "run_as", None)  # all that follows takes the short way
        with pytest.raises(echelon.NoResultError):
            echelon.solve(np.ones((30, 30)), b, context=context)
        with pytest.warns(echelon.EchelonWarning, match="ill-conditioned"):
            echelon.solve(np.ones((30, 30)) + 1e-10 * np.eye(30), b, context=context)
        factor.close()
        with pytest.raises(echelon.Error, match="closed"):
            factor.solve(b)
    with pytest.raises(echelon.Error, match="closed"):
        echelon.solve(A, b, context=context)
