"""--arithmetic auto takes integer products only where they are as good as native ones."""

import h5py
import numpy as np
import pytest

import oracle
from harness import NATIVE, PREFER_INTEGER, TYPES, costly, epsilon, warnings_of

N = 150
AUTO = "--arithmetic auto"


def distances(n, dimension=2):
    points = np.random.default_rng(n).random((n, dimension))
    return np.linalg.norm(points[:, None] - points, axis=2)


def matern(n, length):
    r = np.sqrt(3) * distances(n) / length
    return (1 + r) * np.exp(-r) + 1e-3 * np.eye(n)


def tridiagonal(n, middle):
    return middle * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)


def dominant(n, dtype="float64"):
    return oracle.hermitian(oracle.random_matrix((n, n), dtype)) + 2 * n * np.eye(n)


def penalised(a, held, penalty):
    a = a.copy()
    a[held, held] = penalty
    return a


def definite_kinds(dtype):
    """{name: (matrix, the arithmetic that it gets)}"""
    markers = np.random.default_rng(1).binomial(2, np.linspace(0.05, 0.5, 4000), (N, 4000))
    centred, grades = markers - markers.mean(axis=0), np.logspace(-4, 4, N)
    apart = np.abs(np.subtract.outer(np.arange(N), np.arange(N)))
    alike = {"dominant": dominant(N, dtype), "graded": dominant(N, dtype) * np.outer(grades, grades),
             "genomic": centred @ centred.T / 1500 + np.eye(N), "smooth": matern(N, 0.2),
             "potential": 1 / (distances(N, 3) + np.eye(N) / 300)}
    unlike = {"sparse": tridiagonal(N, 3), "penalised": penalised(dominant(N, dtype), [3, 77], 1e12),
              "rough": matern(N, 0.02), "decaying": 0.7 ** apart, "banded": tridiagonal(N, 3) + 1e-4,
              "blocks": dominant(N, dtype) * np.equal.outer(np.arange(N) < 20, np.arange(N) < 20)}
    return {name: (a.astype(dtype), "integer" if name in alike else "native") for name, a in (alike | unlike).items()}


@pytest.mark.parametrize("dtype, ranks", [("float64", 1), ("complex64", 3), *costly(("float32", 2), ("complex128", 2))])
def test_only_entries_of_like_size_are_factored_in_integers(echelon, dtype, ranks):
    expected = {}
    for name, (a, arithmetic) in definite_kinds(dtype).items():
        echelon.save("in.h5", a, name)
        expected |= {f"{operation} in.h5:{name}": arithmetic for operation in ("cholesky", "lu")}
    del expected["lu in.h5:graded"]  # scaling by rows and then by columns does not undo such grades
    random = oracle.random_matrix((N, N + 30), dtype)
    thin_column = random.copy()
    thin_column[40:, N - 1] = 0
    for name, a, arithmetic in (("random", random, "integer"), ("thin_column", thin_column, "native"),
                                ("thin_row", thin_column.T, "native")):
        echelon.save("in.h5", a, name), echelon.save("in.h5", a[:N, :N], f"square_{name}")
        expected |= {f"lu in.h5:{name}": arithmetic, f"inverse in.h5:square_{name}": arithmetic,
                     f"solve in.h5:square_{name} gen:ramp:{N} --type {dtype}": arithmetic}
    reports = echelon.batch(expected, f"{AUTO} --block 32", ranks=ranks, env=PREFER_INTEGER)
    assert {line: report["arithmetic"] for line, report in zip(expected, reports)} == expected
    assert [text for report in reports for text in warnings_of(report) if "ill-conditioned" not in text] == []


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_held_edges_and_far_entries_keep_their_digits(echelon, ranks):
    side, n = 32, 400
    laplacian = np.kron(tridiagonal(side, 2), np.eye(side)) + np.kron(np.eye(side), tridiagonal(side, 2))
    edges = np.r_[:side, side * side - side:side * side]
    plate, loads = penalised(laplacian, edges, 1e30), np.zeros((side * side, 8))
    loads[edges] = 1e30 * np.random.default_rng(4).uniform(20, 100, (len(edges), 8))
    for name, array in {"plate": plate, "loads": loads, "chain": tridiagonal(n, 3), "units": np.eye(n)[:, :8]}.items():
        echelon.save("in.h5", array, name)
    temperatures = np.linalg.solve(plate / plate.diagonal()[:, None], loads / plate.diagonal()[:, None])
    # The inverse of the chain, from the Fibonacci numbers of even index.
    minors = [1, 3]
    while len(minors) <= n:
        minors.append(3 * minors[-1] - minors[-2])
    inverse = np.array([[minors[min(i, j)] * minors[n - 1 - max(i, j)] / minors[n] for j in range(n)] for i in range(n)])
    expected = {"solve in.h5:plate in.h5:loads --spd": temperatures, "solve kept:plate in.h5:loads": temperatures,
                "inverse in.h5:chain": inverse, "inverse in.h5:chain --spd": inverse, "inverse lu.h5": inverse,
                "inverse u.h5": inverse, "solve in.h5:chain in.h5:units": inverse[:, :8],
                "solve u.h5 in.h5:units": inverse[:, :8]}
    factors = ["cholesky in.h5:plate --keep plate", "lu in.h5:chain -o lu.h5", "cholesky in.h5:chain -o u.h5"]
    reports = echelon.batch(factors + [f"{line} -o {at}.h5" for at, line in enumerate(expected)], AUTO, ranks=ranks,
                            env=PREFER_INTEGER)
    assert [text for report in reports for text in warnings_of(report)] == []
    for at, (line, wanted) in enumerate(expected.items()):
        found = echelon.load(f"{at}.h5", "X" if line.startswith("solve") else "inverse")
        np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=0, err_msg=line)


def test_factors_remember_whether_their_matrix_had_like_sizes(echelon):
    a, grades = dominant(N), np.logspace(-8, 8, N)
    b = oracle.random_matrix((N, 6), "float64") * np.logspace(-100, 100, 6)
    b[5] *= 1e12
    for name, array in {"A": a, "B": b, "graded": a * np.outer(grades, grades), "graded_B": b * grades[:, None]}.items():
        echelon.save("in.h5", array, name)
    echelon.batch(["cholesky in.h5:A -o u.h5", "lu in.h5:A -o lu.h5", "lu in.h5:A -o old.h5"], AUTO, env=PREFER_INTEGER)
    with h5py.File(echelon.folder / "old.h5", "a") as file:
        del file["check/like_sizes"], file.attrs["echelon_contents"]
    expected = {"solve u.h5 in.h5:B": "integer", "solve lu.h5 in.h5:B": "integer", "solve kept:u in.h5:B": "integer",
                "solve old.h5 in.h5:B": "native", "solve in.h5:graded in.h5:graded_B --spd": "integer",
                "solve kept:graded in.h5:graded_B": "native"}
    reports = echelon.batch(["cholesky in.h5:A --keep u", "cholesky in.h5:graded --keep graded",
                             *(f"{line} -o {at}.h5" for at, line in enumerate(expected))], f"{AUTO} --block 32",
                            ranks=2, env=PREFER_INTEGER)
    wanted = np.linalg.solve(a, b)
    allowance = N * epsilon("float64") * abs(np.linalg.inv(a)) @ (abs(a) @ abs(wanted))
    for at, ((line, arithmetic), report) in enumerate(zip(expected.items(), reports[2:])):
        x = echelon.load(f"{at}.h5", "X") * (grades[:, None] if "graded" in line else 1)
        assert report["arithmetic"] == arithmetic and not warnings_of(report), line
        assert (abs(x - wanted) < allowance).all(), line


def test_a_native_cholesky_file_has_the_answer_too(echelon):
    echelon.save("in.h5", dominant(N), "dense"), echelon.save("in.h5", tridiagonal(N, 3), "band")
    echelon.batch([f"cholesky in.h5:{name} -o {name}.h5" for name in ("dense", "band")], NATIVE)
    assert [echelon.load(f"{name}.h5", "check/like_sizes")[0] for name in ("dense", "band")] == [1, 0]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_dominant_diagonal_costs_the_inverse_no_digits(echelon, ranks):
    a = np.random.default_rng(2).uniform(1, 2, (N, N))
    a = a + a.T + 200 * N * np.eye(N)
    echelon.save("a.h5", a)
    inverse = np.linalg.inv(a).astype(np.longdouble)
    inverse += inverse @ (np.eye(N) - a @ inverse)
    for at, report in enumerate(echelon.batch(["inverse a.h5 -o 0.h5", "inverse a.h5 --spd -o 1.h5"], f"{AUTO} --block 32",
                                              ranks=ranks, env=PREFER_INTEGER)):
        assert report["arithmetic"] == "integer"
        assert abs(echelon.load(f"{at}.h5", "inverse") / inverse - 1).max() < 50 * epsilon("float64")


def product_kinds(dtype):
    """{name: (A, B, the arithmetic of their product)}"""
    a, b = (np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j if "complex" in dtype else 0]
            for seed, shape in enumerate([(70, 300), (300, 50)]))
    large = 1e20 if oracle.is_double(dtype) else 1e7
    outlier, hollow, grades = b.copy(), a.copy(), np.geomspace(1 / large, large, 300)
    outlier[17, 3], hollow[::3] = large, 0
    kinds = {"normal": (a, b, "integer"), "zero_rows": (hollow, b, "integer"),
             "units": (a * grades[:280:4, None], b * grades[::6], "integer"),
             "outlier": (a, outlier, "native"), "left_outlier": (outlier.T, a.T, "native"),
             "opposed": (a * grades, b / grades[:, None], "native"), "triangles": (np.tril(a), np.triu(b), "native"),
             "subnormal": (a * large, b * np.finfo(dtype).tiny, "native"),
             "short": (np.ones((2, 2)), np.array([[large, 1], [1, 1]]), "native")}
    return {name: (left.astype(dtype), right.astype(dtype), arithmetic) for name, (left, right, arithmetic) in kinds.items()}


def entry_ratio(a, b, c):
    """The largest error of an entry, over its native bound."""
    a, b = a.astype(np.clongdouble), b.astype(np.clongdouble)
    return (abs(c - a @ b) / (len(b) * epsilon(c.dtype) * (abs(a) @ abs(b)) + np.finfo(c.dtype).tiny)).max()


@pytest.mark.parametrize("dtype, ranks, arithmetic", [(dtype, 1 + at % 3, ("integer", "auto")[at // 2])
                                                      for at, dtype in enumerate(TYPES)])
def test_every_entry_of_a_product_meets_the_native_bound(echelon, dtype, ranks, arithmetic):
    kinds, grams = product_kinds(dtype), {"normal": "integer", "outlier": "native", "triangles": "native"}
    for name, (a, b, _) in kinds.items():
        echelon.save(f"{name}.h5", a), echelon.save(f"{name}.h5", b, "B")
    reports = echelon.batch([f"multiply {name}.h5:A {name}.h5:B -o {name}.c.h5" for name in kinds] +
                            [f"gram {name}.h5:B --transpose -o {name}.g.h5" for name in grams],
                            f"--arithmetic {arithmetic} --block 32", ranks=ranks, env=PREFER_INTEGER)
    assert [report["arithmetic"] for report in reports] == [kind[2] for kind in kinds.values()] + list(grams.values())
    assert [text for report in reports for text in warnings_of(report)] == []
    for name, (a, b, _) in kinds.items():
        assert entry_ratio(a, b, echelon.load(f"{name}.c.h5", "C")) <= 1, name
        assert name not in grams or entry_ratio(b.T, b.conj(), echelon.load(f"{name}.g.h5", "G")) <= 1, name


@pytest.mark.parametrize("ranks", [1, 2])
def test_slabs_come_to_the_same_choice(echelon, ranks):
    n = 900
    a = oracle.random_matrix((n, n), "float64")
    last_outlier, last_column = a.copy(), a.copy()
    last_outlier[-1, -1], last_column[:-100, -1] = 1e20, 0
    for name, array in {"A": a, "outlier": last_outlier, "column": last_column, "few": a[:, :5]}.items():
        echelon.save("in.h5", array, name)
    factors = {"lu in.h5:A": 1, "lu in.h5:outlier": 0, "lu in.h5:column": 0, "lu in.h5:column --transpose": 0}
    products = {"multiply in.h5:A in.h5:few": "integer", "multiply in.h5:outlier in.h5:few": "native",
                "multiply in.h5:few in.h5:A --transpose": "integer", "multiply in.h5:few in.h5:outlier --transpose": "native"}
    cap = 3000 << 10
    lines = [f"{line} {NATIVE} -o {at}.h5" for at, line in enumerate(factors)] + [f"{line} {AUTO}" for line in products]
    reports = echelon.batch(lines, f"--block 16 --device cpu --device-memory {cap}", ranks=ranks, env=PREFER_INTEGER)
    assert [echelon.load(f"{at}.h5", "check/like_sizes")[0] for at in range(len(factors))] == list(factors.values())
    assert [report["arithmetic"] for report in reports[len(factors):]] == list(products.values())
    for line, report in zip(lines, reports):
        assert report["slabs"] > 1 and max(device["peak_bytes"] for device in report["devices"]) <= cap, line
