"""eigen --count against NumPy."""

import numpy as np
import pytest

import oracle
from harness import ALL_CASES, DEVICE, epsilon, warnings_of
from support.faults import run_with_fault

LANCZOS = "--max-iterations 10000"  # which keeps eigh from taking over
METHODS = {"lanczos": LANCZOS, "eigh": ""}


def with_values(values, dtype):
    basis = np.linalg.qr(oracle.wide(oracle.random_matrix((len(values),) * 2, dtype)))[0]
    return oracle.hermitian((basis * values) @ basis.conj().T).astype(dtype)


def assert_leading(a, values, vectors, count, name):
    """LAPACK's ratios, the standard form, and each value as often as it occurs."""
    n, eps, scale = len(a), epsilon(a.dtype), oracle.unit_scale(a)
    assert values.shape == (count,) and values.dtype == a.real.dtype, name
    assert vectors.shape == (n, count) and vectors.dtype == a.dtype, name
    tops = vectors[np.abs(vectors).argmax(axis=0), range(count)]
    assert (tops.real > 0).all() and not tops.imag.any(), name
    a, values, vectors = oracle.wide(a) * scale, oracle.wide(values) * scale, oracle.wide(vectors)
    assert oracle.norm1(a @ vectors - vectors * values) <= oracle.LIMIT * n * eps * oracle.norm1(a), name
    assert oracle.norm1(np.eye(count) - vectors.conj().T @ vectors) <= oracle.LIMIT * n * eps, name
    exact = np.linalg.eigvalsh(a)
    expected = sorted(exact, key=lambda value: -abs(value) * (1 + (value > 0) * np.sqrt(eps)))
    assert values == pytest.approx(expected[:count], abs=64 * eps * abs(expected[0])), name


def solve_all(echelon, cases, ranks=None, options=""):
    """By both methods, but on many ranks by Lanczos's alone, whose values it returns."""
    methods = METHODS if (ranks or 1) <= 2 or ALL_CASES else ["lanczos"]
    return [solve_by(method, echelon, cases, ranks, options) for method in methods][0]


def solve_by(method, echelon, cases, ranks, options):
    commands = [f"eigen {echelon.save(f'{name}.{method}.h5', a)} --count {count} {METHODS[method]} --block 7 -o {name}.out.h5"
                for name, (a, count) in cases.items()]
    found = {}
    for (name, (a, count)), report in zip(cases.items(), echelon.batch(commands, options, ranks=ranks)):
        values, vectors = (echelon.load(f"{name}.out.h5", dataset) for dataset in ("eigenvalues", "eigenvectors"))
        assert_leading(a, values, vectors, count, name)
        assert report["check"]["passed"] and report["result"]["eigenvalue"] == [values[0], 0], name
        assert report["result"]["method"] == method and report["result"]["residual"] < 1e3 * epsilon(a.dtype), name
        found[name] = values
    return found


@pytest.mark.parametrize("dtype, ranks, options", [
    ("float32", 2, ""), ("float64", 5, ""), ("complex64", 4, ""), ("complex128", 3, ""), ("float64", None, "--kernels gpu"),
])
def test_four_types_on_any_rank_count(echelon, dtype, ranks, options):
    tail = np.linspace(-0.2, 0.2, 170)
    found = solve_all(echelon, {
        "one_entry": (np.array([[-3]], dtype), 1),
        "all": (oracle.hermitian(oracle.random_matrix((9, 9), dtype)), 9),
        "repeated": (with_values([5, 5, 5, -4, -4, 3, *tail], dtype), 6),
    }, ranks, options)
    assert found["repeated"] == pytest.approx([5, 5, 5, -4, -4, 3], rel=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_hard_spectra(echelon, dtype):
    n, huge = 150, 2.0 ** (np.finfo(dtype).maxexp - 10)
    random = oracle.hermitian(oracle.random_matrix((n, n), dtype))
    ring = np.roll(np.eye(40), 1, axis=0)
    found = solve_all(echelon, {
        "random": (random, 3),
        "many": (random, 70),
        "huge": (random[:30, :30] * huge, 2),
        "tiny": (random[:30, :30] / huge, 2),
        "zero": (np.zeros((n, n), dtype), 4),
        "identity": (np.eye(n, dtype=dtype), 5),
        "rank_one": (np.ones((n, n), dtype), 5),
        "diagonal": (np.diag(np.arange(n) % 7).astype(dtype), 30),
        "kernel": (oracle.gaussian_kernel(0, dtype), 40),
        "ring": ((ring + ring.T).astype(dtype), 6),
        "hidden_end": (with_values([1, *np.linspace(-1.001, 0.2, n)], dtype), 1),
    })
    near = 2 * np.cos(np.pi / 20)
    assert found["ring"] == pytest.approx([2, -2, near, near, -near, -near], rel=1e-5)
    assert found["hidden_end"] == pytest.approx([-1.001], rel=1e-5)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_tie_goes_to_the_positive_value_as_without_count(echelon, ranks):
    ring = np.roll(np.eye(200), 1, axis=0)
    echelon.save("ring.h5", ring + ring.T)
    tail = np.linspace(-0.5, 0.5, 198)
    echelon.save("tied.h5", with_values([1, -1 - 1e-9, *tail], "float64"))
    echelon.save("apart.h5", with_values([1, -1 - 1e-7, *tail], "float64"))
    cases = {f"ring.h5 --count 1 --seed {seed}": 2 for seed in ([1, 2, 3, 4], [5], [6])[ranks - 1]}
    cases |= {"tied.h5 --count 1": 1, "apart.h5 --count 1": -1 - 1e-7}
    cases = {f"{line} {option}": value for line, value in cases.items() for option in [LANCZOS, ""][:1 + (ranks == 1)]}
    cases |= {"tied.h5": 1, "apart.h5": -1 - 1e-7}
    for (line, value), report in zip(cases.items(), echelon.batch([f"eigen {line}" for line in cases], ranks=ranks)):
        assert report["result"]["eigenvalue"] == pytest.approx([value, 0], abs=1e-13), line


def test_a_flat_or_repeated_top_converges(echelon):
    points = np.random.default_rng(1).random((200, 2))
    covariance = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / (2 * 0.2**2))
    repeated = [*np.ones(150), *np.linspace(0, 0.9, 150)]
    cases = {"flat": (oracle.hermitian(np.linalg.inv(covariance + 0.01 * np.eye(200))), 3),
             "repeated": (with_values(repeated, "float64"), 3),
             "negative": (with_values([-2, *-np.array(repeated)], "complex128"), 3)}
    alone, *shared = (solve_by("lanczos", echelon, {f"{name}_{ranks}": case for name, case in cases.items()}, ranks, "")
                      for ranks in (1, 2, 3))
    for found in shared:
        assert np.array_equal(list(found.values()), list(alone.values()))


def test_eigh_takes_over_where_lanczos_stalls(echelon):
    """The top of a path's spectrum is as crowded as its bottom, and both are wanted."""
    n = 2100 if DEVICE == "gpu" else 1030
    echelon.save("path.h5", np.eye(n, k=1) + np.eye(n, k=-1))
    stalled, quick = echelon.batch(["eigen path.h5 --count 3 -o path.out.h5", f"eigen gen:hilbert:{n} --count 3"])
    assert (stalled["result"]["method"], quick["result"]["method"]) == ("eigh", "lanczos")
    assert stalled["result"]["iterations"] >= 64 and not warnings_of(stalled)
    first, second = 2 * np.cos(np.array([1, 2]) * np.pi / (n + 1))
    assert echelon.load("path.out.h5", "eigenvalues") == pytest.approx([first, -first, second], abs=1e-13)


@pytest.mark.parametrize("method", METHODS)
def test_options_and_refusals(echelon, method):
    a = oracle.hermitian(oracle.random_matrix((200, 200), "float64"))
    skewed, rounded = a.copy(), a * (1 + 1e-12 * oracle.random_matrix(a.shape, "float64"))
    skewed[3, 150] += 1e-3
    for name, matrix in {"a": a, "skewed": skewed, "rounded": rounded, "lower": np.tril(a)}.items():
        echelon.save(f"{name}.h5", matrix)
    exact, lower, nearly, *refused = echelon.batch([f"{line} {METHODS[method]}" for line in (
        "eigen a.h5 --count 2 --verify full --repeat 1",
        "eigen lower.h5 --count 2 --triangle lower", "eigen rounded.h5 --count 2",
        "eigen a.h5 --count 201", "eigen skewed.h5 --count 2", "eigen a.h5 --count 2 --shift 1i")] +
        ["eigen a.h5 --count 2 --max-iterations 3 -o v.h5"], keep_going=True)
    for report, error in ((exact, 1e-14), (lower, 1e-14), (nearly, 1e-11)):
        assert abs(report["result"]["eigenvalue"][0]) == pytest.approx(np.linalg.norm(a, 2), rel=error)
    assert 0 < exact["check"]["max_deviation"] < 1e-13
    expected = [(3, "only 200 eigenvalues"), (3, "row 4, column 151"), (3, "not real"), (4, "--max-iterations")]
    for report, (code, words) in zip(refused, expected):
        assert report["exit_code"] == code and words in report["message"]
    assert "v.h5" not in echelon.files()


def test_a_looser_tolerance_ends_the_search_sooner(echelon):
    """The order is far above any device's basis, which would otherwise span the whole space before the tolerance counts."""
    a = with_values([1.2, -1.1, *np.linspace(-1, 1, 998)], "float64")
    echelon.save("a.h5", a)
    tolerances = {1e-2: "--tolerance 1e-2", 1e-7: "--tolerance 1e-7", 0: ""}
    reports = echelon.batch([f"eigen a.h5 --count 2 {option} {LANCZOS} -o {tolerance}.h5"
                             for tolerance, option in tolerances.items()])
    for tolerance in tolerances:
        values, vectors = (echelon.load(f"{tolerance}.h5", name) for name in ("eigenvalues", "eigenvectors"))
        assert values == pytest.approx([1.2, -1.1], rel=max(tolerance, 1e-14))
        assert (np.linalg.norm(a @ vectors - vectors * values, axis=0) < max(tolerance, 1e-13) * np.abs(values)).all()
    rough, fine, exact = (report["result"]["iterations"] for report in reports)
    assert rough < fine < exact


@pytest.mark.parametrize("dtype, ranks, scratch", [("float64", 1, ""), ("complex64", 2, "--scratch scratch")])
def test_both_forms_in_slabs(echelon, dtype, ranks, scratch):
    n = 600
    cap = n * n * np.dtype(dtype).itemsize * 2 // 3 // ranks
    hermitian = with_values([5, 5, -4, *np.linspace(-1e-3, 1e-3, n - 3)], dtype)
    grades, blocks = np.exp2(np.arange(n) % 40), oracle.random_matrix((n, n), dtype) / n + 1 / n
    blocks[n // 3:, :n // 3] = 0
    echelon.save("general.h5", (-blocks * grades / grades[:, None]).astype(dtype))
    commands = [f"eigen {echelon.save('hermitian.h5', hermitian)} --count 3 -o count.h5", "eigen general.h5 -o one.h5",
                f"eigen gen:hilbert:{n} --type {dtype} --tolerance 1e-4"]
    reports = echelon.batch(commands, f"--device-memory {cap} {scratch}", ranks=ranks)
    for report in reports:
        assert report["slabs"] >= 3 and report["home"] == ("disk" if scratch else "host") and not warnings_of(report)
        assert max(device["peak_bytes"] for device in report["devices"]) <= cap
    assert_leading(hermitian, echelon.load("count.h5", "eigenvalues"), echelon.load("count.h5", "eigenvectors"), 3, "")
    value, v = echelon.load("one.h5", "eigenvalue"), echelon.load("one.h5", "eigenvector") * grades
    assert value == pytest.approx(-2 / 3, abs=0.01)
    assert np.linalg.norm(blocks @ v + value * v) < 100 * epsilon(dtype) * np.linalg.norm(v)
    low, high = reports[2]["result"]["bracket"]
    assert low < np.linalg.eigvalsh(1 / np.add.outer(np.arange(n), np.arange(n) + 1))[-1] < high


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault, code", [("result:1:1", 6), ("device:150:1", 5)])
def test_damage_and_faults_end_all_ranks(echelon, fault, code, method):
    run = run_with_fault(echelon.folder, f"eigen gen:spd:100 --count 3 --block 16 {METHODS[method]}", fault, ranks=2)
    assert run.report["exit_code"] == code
