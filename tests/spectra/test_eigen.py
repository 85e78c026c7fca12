"""eigen against NumPy and known values."""

import re

import numpy as np
import pytest
import scipy.linalg

import oracle
from campaigns import eigen_campaign
from harness import ROOT, costly, epsilon, warnings_of
from support.faults import run_with_fault

DATA = ROOT / "tests" / "data" / "eigen"
POSITIVE = np.array([[1, 1, 2], [2, 1, 3], [2, 3, 5.0]])


def dominant(a):
    """Of the largest moduli, the largest real part, then the positive imaginary one."""
    values = np.linalg.eigvals(oracle.wide(a))
    margin = np.sqrt(epsilon(a.dtype)) * np.abs(values).max()
    values = values[np.abs(values) >= np.abs(values).max() - margin]
    values = values[values.real >= values.real.max() - margin]
    return values[np.argmax(values.imag)]


def solve_all(echelon, cases, ranks=None, options=""):
    """Checks the form and the residual of each pair, and returns {name: (value, vector, report)}."""
    found = {}
    for name, a, report in oracle.run_cases(echelon, "eigen {}", cases, ranks, options):
        value, v = (echelon.load(f"{name}.out.h5", dataset) for dataset in ("eigenvalue", "eigenvector"))
        eps, scale, top = epsilon(a.dtype), oracle.unit_scale(a), v[np.argmax(np.abs(v))]
        assert value.shape == () and v.shape == (len(a),) and value.dtype == v.dtype, name
        assert complex(*report["result"]["eigenvalue"]) == value, name
        assert abs(np.linalg.norm(oracle.wide(v)) - 1) < 8 * eps and top.real > 0 and top.imag == 0, name
        a = oracle.wide(a) * scale
        assert np.linalg.norm(a @ v - complex(value) * scale * oracle.wide(v)) <= 60 * eps * np.linalg.norm(a), name
        found[name] = value, v, report
    return found


def test_non_negative_matrices_get_a_proved_bracket(echelon):
    cases = {f"times_{scale}": (POSITIVE * scale, 1) for scale in (1, 1e-4, 1e6, 1e-300, 1e300)}
    for (_, (matrix, _)), (value, v, report) in zip(cases.items(), solve_all(echelon, cases, 2).values()):
        expected, result = 7.531128874149275 * matrix[0, 0], report["result"]
        assert result["method"] == "similarity" and value.dtype == np.float64
        assert result["bracket"][0] <= expected <= result["bracket"][1] < result["bracket"][0] * (1 + 1e-14)
        assert value == pytest.approx(expected, rel=2e-15, abs=0)
        assert v == pytest.approx([0.32335216, 0.47496266, 0.81844600], abs=1e-8)


def test_hilbert_matrices(echelon):
    commands = ["eigen gen:hilbert:128", "eigen gen:hilbert:1024 --repeat 2 --verify full",
                "eigen gen:hilbert:1024 --type float32 --tolerance 1e-4"]
    small, large, rough = echelon.batch(commands)
    assert small["result"]["eigenvalue"] == pytest.approx([2.216860766325956, 0], rel=2e-15, abs=0)
    assert large["result"]["eigenvalue"] == pytest.approx([2.445267942109467, 0], rel=2e-15, abs=0)
    assert 0 < large["check"]["max_deviation"] < 1e-14
    low, high = rough["result"]["bracket"]
    assert low < 2.445267942109467 < high <= low * (1 + 1e-4)
    assert rough["result"]["iterations"] < large["result"]["iterations"] / 2


def test_matrices_that_defeat_the_power_method(echelon):
    weights = np.linspace(1, 2, 30)
    known = {  # the matrix, its eigenvalue, and the direction of its vector
        "periodic": ([[0, 4], [1, 0]], 2, [2, 1]),
        "blind_to_ones": ([[2, -1], [-1, 2]], 3, None),
        "reducible": ([[1, 0], [0, 2]], 2, [0, 1]),
        "zero_row": ([[0, 0], [1, 3]], 3, [0, 1]),
        "negative": ([[-5, 1], [0, 2]], -5, [1, 0]),
        "tie_of_signs": (np.diag([-3, 1, 3]), 3, [0, 0, 1]),
        "rotation": ([[1, -2], [2, 1]], 1 + 2j, None),
        "tie_on_a_circle": ([[0, -1, 0], [1, 0, 0], [0, 0, -1]], 1j, None),
        "cycle": (np.roll(np.diag(weights), 1, axis=0), np.exp(np.log(weights).mean()), None),
        "repeated": (-np.eye(70), -1, None),
        "one_entry": ([[-7]], -7, [1]),
        "zero": (np.zeros((3, 3)), 0, None),
    }
    cases = {name: (np.array(matrix, float), 1) for name, (matrix, _, _) in known.items()}
    for name, (value, v, report) in solve_all(echelon, cases, 3).items():
        _, expected, direction = known[name]
        assert value == pytest.approx(expected, abs=2e-14), name
        assert np.iscomplexobj(v) == isinstance(expected, complex), name
        assert ["not unique" in text for text in warnings_of(report)] == [True] * (name in ("repeated", "zero")), name
        assert name != "zero" or report["result"]["bracket"] == [0, 0]
        if direction:
            assert v == pytest.approx(direction / np.linalg.norm(direction), abs=1e-14), name


@pytest.mark.parametrize("dtype, ranks, options", [
    ("float32", 2, ""), ("float64", 5, ""), ("complex128", None, ""),
    ("float64", None, "--kernels gpu"), *costly(("complex64", None, "--kernels gpu"), ("float64", 2, "--kernels gpu")),
])
def test_general_matrices(echelon, dtype, ranks, options):
    n = 90
    close = np.diag(np.append(np.linspace(-0.9, 0.9, n - 2), [-0.999, -1]))
    basis = oracle.with_condition(n, 3, dtype)
    matrices = {
        "random": oracle.random_matrix((n, n), dtype),
        "hermitian": oracle.hermitian(oracle.random_matrix((n, n), dtype)),
        "close_second": (basis @ close @ np.linalg.inv(basis)).astype(dtype),
        "positive": np.abs(oracle.random_matrix((1100, 1100), dtype)).astype(dtype) / 1100,
    }
    cases = {name: (matrix, 7) for name, matrix in matrices.items()}
    for name, (value, v, report) in solve_all(echelon, cases, ranks, options).items():
        if name == "positive":  # a positive vector with no residual is Perron's
            assert report["result"]["method"] == "similarity" and not np.iscomplexobj(v) and v.min() > 0
        else:
            assert report["result"]["method"] == "arnoldi" and "bracket" not in report["result"], name
            assert abs(value - dominant(matrices[name])) < 300 * epsilon(dtype) * abs(value), name


def test_the_same_bits_on_any_rank_count(echelon):
    echelon.save("a.h5", oracle.random_matrix((60, 60), "float64"))
    echelon.save("graded.h5", np.load(DATA / "graded33.npy"))
    for ranks in (1, 3):
        echelon.batch([f"eigen a.h5 --block 7 -o general{ranks}.h5", f"eigen graded.h5 --block 2 -o graded{ranks}.h5",
                       f"eigen gen:random:99 --block 5 -o positive{ranks}.h5"], ranks=ranks)
    for name in ("general", "graded", "positive"):
        for dataset in ("eigenvalue", "eigenvector"):
            assert np.array_equal(echelon.load(f"{name}1.h5", dataset), echelon.load(f"{name}3.h5", dataset))


def test_the_left_vector_of_a_markov_chain(echelon):
    echelon.save("p.h5", np.array([[0.9, 0.1], [0.3, 0.7]]))
    assert echelon("eigen p.h5 --transpose -o v.h5").result["eigenvalue"] == pytest.approx([1, 0], abs=1e-15)
    assert echelon.load("v.h5", "eigenvector") == pytest.approx(np.array([3, 1]) / np.sqrt(10), abs=1e-14)


def test_no_convergence_gives_the_best_estimate_and_no_file(echelon):
    a = oracle.hermitian(oracle.random_matrix((200, 200), "float64"))
    commands = ["eigen gen:hilbert:128 --max-iterations 5 -o v.h5",
                f"eigen {echelon.save('a.h5', a)} --max-iterations 30 -o v.h5"]
    for report, expected in zip(echelon.batch(commands, keep_going=True), (2.216860766325956, dominant(a))):
        assert report["exit_code"] == 4 and "--max-iterations" in report["message"]
        estimate = float(re.search(r"estimate is (-?[\d.]+)", report["message"])[1])
        assert abs(estimate) == pytest.approx(abs(expected), rel=0.02)
    assert echelon.files() == ["a.h5"]


def test_badly_scaled_triangular_and_orthogonal_matrices(echelon):
    plain, units = oracle.random_matrix((20, 20), "float64"), np.geomspace(1e-6, 1e6, 20)
    blocks = np.triu(np.abs(oracle.random_matrix((60, 60), "float64")))
    blocks[-2:, -2:] = 0.01
    known = {
        "mixed_units": (plain * units[:, None] / units, dominant(plain)),
        "periodic": (np.array([[0, 1e20], [1e-20, 0]]), 1),
        "blocks": (blocks, blocks.diagonal().max()),
    }
    triangle, shuffle = np.triu(np.random.default_rng(1).random((300, 300))), np.random.default_rng(2).permutation(300)
    for name, matrix in {"shuffled": triangle[shuffle][:, shuffle], "single": triangle[:60, :60].T.astype("float32"),
                         "jordan": np.eye(9) * 2j + np.eye(9, k=1), "acyclic": np.triu(triangle[:30, :30], 1)}.items():
        known[name] = matrix, matrix.diagonal().max()
    rotation = np.linalg.qr(oracle.random_matrix((130, 130), "float64"))[0]
    known["orthogonal"] = rotation, dominant(rotation)
    cases = {name: (matrix, 8) for name, (matrix, _) in known.items()}
    for name, (value, _, report) in solve_all(echelon, cases, 2).items():
        assert value == pytest.approx(known[name][1], rel=1e-10) and not warnings_of(report), name


def test_a_rotation_that_is_too_large_to_span(echelon):
    angles = np.append(0.3, np.linspace(1, 3, 259))
    turns = scipy.linalg.block_diag(*([[np.cos(t), -np.sin(t)], [np.sin(t), np.cos(t)]] for t in angles))
    basis = np.linalg.qr(oracle.random_matrix((520, 520), "float64"))[0]
    run = echelon(f"eigen {echelon.save('a.h5', basis @ turns @ basis.T)} --tolerance 1e-6")
    assert complex(*run.result["eigenvalue"]) == pytest.approx(np.exp(0.3j), abs=1e-6)


def test_a_sensitive_eigenvalue_comes_with_a_true_warning_or_not_at_all(echelon):
    rotation = np.linalg.qr(oracle.random_matrix((4, 4), "float64"))[0]
    turn = np.linalg.qr(oracle.random_matrix((12, 12), "float64"))[0]
    long_chain = (turn @ (np.eye(12) + np.eye(12, k=1)) @ turn.T).astype("float32")
    defective = [(rotation @ (np.eye(4) + np.eye(4, k=1)) @ rotation.T, 1), ([[3, 1], [-1, 1.0]], 2),
                 ([[2, 2, -2], [5, 1, -3], [1, 5, -3.0]], 0)]
    matrices = [np.array(matrix) for matrix, _ in defective] + [long_chain]
    *warned, refused = echelon.batch([f"eigen {echelon.save(f'{i}.h5', a)}" for i, a in enumerate(matrices)],
                                     keep_going=True)
    for report, (_, expected) in zip(warned, defective):
        doubt = float(re.search(r"sensitive.* as much as ([^;\s]+)", " ".join(report["warnings"]))[1])
        assert abs(complex(*report["result"]["eigenvalue"]) - expected) <= doubt < 1e-2
    assert refused["exit_code"] == 4 and "sensitive" in refused["message"] and "--type float64" in refused["message"]


def test_values_that_scaling_or_symmetry_hides(echelon):
    known = {
        f"{DATA}/cycle12.csv --shift 0.5i": (1.5j, 1e-14),
        echelon.save("pair.h5", np.array([[8, -3e17], [3e-17, 9]])): (8.5 + 35**0.5 / 2 * 1j, 1e-14),
        echelon.save("spring.h5", np.array([[0, 1], [-1e14, -1e5]])) + " --tolerance 1e-6": (-50000 + 9999874.999j, 1e-6),
        f"{DATA}/graded33.npy --transpose": (-2.17837967 - 8.81790956j, 1e-9),
        f"{DATA}/drift_100.csv -o drift.h5": (1 + 0.6 * np.cos(np.pi / 101), 1e-14),
    }
    reports = echelon.batch([f"eigen {operand} --block 8" for operand in known], ranks=2)
    for (operand, (expected, error)), report in zip(known.items(), reports):
        assert complex(*report["result"]["eigenvalue"]) == pytest.approx(expected, rel=error), operand
        assert not warnings_of(report), operand
    wave = np.sin(np.arange(1, 101) * np.pi / 101) / 3.0 ** np.arange(100)
    assert echelon.load("drift.h5", "eigenvector") == pytest.approx(wave / np.linalg.norm(wave), abs=1e-13)


def test_a_non_negative_vector_that_is_not_the_only_one(echelon):
    cases = [(name, seed) for name in ("two_rings", "two_triangles", "absorbing", "two_wells_10") for seed in (1, 2, 3)]
    commands = [f"eigen {DATA}/{name}.csv --transpose --seed {seed} --block 2 -o {name}{seed}.h5" for name, seed in cases]
    for (name, seed), report in zip(cases, echelon.batch(commands, ranks=3)):
        a = np.loadtxt(DATA / f"{name}.csv", delimiter=",").T
        value, v = (echelon.load(f"{name}{seed}.h5", dataset) for dataset in ("eigenvalue", "eigenvector"))
        assert value == pytest.approx(1 if name in ("absorbing", "two_wells_10") else 2, abs=1e-14), name
        assert v.dtype == np.float64 and v.min() >= 0 and a @ v == pytest.approx(value * v, abs=1e-14), name
        assert ("undetermined" if name == "two_wells_10" else "not unique") in warnings_of(report)[0], name


def test_long_cycles_that_share_their_value(echelon):
    outcomes = eigen_campaign.run(echelon, [1900, 2422])
    assert all(outcome == "warned" and "not unique" in text for outcome, _, text, _ in outcomes), outcomes


@pytest.mark.parametrize("first, ranks, options", [(0, None, ""), (36, None, ""), (72, 2, ""), (81, None, "--kernels gpu")])
def test_a_part_of_the_campaign(echelon, first, ranks, options):
    numbers = range(first, first + (9 if ranks or options else 36))
    outcomes = eigen_campaign.run(echelon, numbers, (2, 3, 5, 12, 33, 70), ranks, options)
    assert not [outcome for outcome in outcomes if outcome[0] in ("wrong", "refused")]


@pytest.mark.parametrize("operand, fault, code", [
    ("gen:random:400 --type float32", "result:1:1", 6),
    ("gen:random:100 --scale -1 --verify full", "result:1:1", 6),
    ("gen:hilbert:100", "device:30:0", 5),
    ("gen:hilbert:100 --scale -1", "device:60:1", 5),
])
def test_damage_and_faults_end_all_ranks(echelon, operand, fault, code):
    assert run_with_fault(echelon.folder, f"eigen {operand} --block 16", fault, ranks=2).report["exit_code"] == code
