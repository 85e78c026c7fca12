"""qr."""

import re

import numpy as np
import oracle
import pandas
import pytest
import scipy.linalg
from harness import costly, epsilon
from numpy.testing import assert_allclose, assert_array_equal
from support import mocks

# (rows, columns, block). From 8 columns' worth of rows on, a block makes a tree: these have one to four levels,
# and end in a whole chunk, a short one, and one that is shorter than it is wide.
SHAPES = [(1, 1, None), (1, 9, 2), (7, 1, 2), (5, 5, 64), (33, 32, 32), (50, 50, 3), (40, 131, 17), (131, 40, 17),
          (200, 200, None), (610, 330, 300), (9, 1, 2), (96, 6, 8), (1001, 5, 8), (1150, 70, 280), (8300, 35, None)]


def hard_kinds(m, n, dtype):
    random = oracle.wide(oracle.random_matrix((m, n), dtype))
    i, j = np.indices((m, n))
    info = np.finfo(dtype)
    grades = np.geomspace(1, float(info.tiny) ** 0.75, m)
    left, _, right = np.linalg.svd(random, full_matrices=False)
    k = min(m, n)
    wilkinson = np.where(i == j, abs(i % 15 - 7), 0) + np.where(abs(i - j) == 1, np.where(np.maximum(i, j) % 15, 1, 2.0**-27), 0)
    kinds = {
        "zero": 0 * random,
        "ones": np.ones((m, n)),
        "identity": np.eye(m, n),
        "diagonal": np.where(i == j, random, 0),
        "banded": np.where(abs(i - j) < 3, random, 0),
        "block_diagonal": np.where(i * 4 // m == j * 4 // n, random, 0),
        "low_rank": random[:, :3] @ random[:3],
        "hilbert": 1 / (i + j + 1),
        "kernel": np.exp(-(i / m - j / n) ** 2 / 0.02),
        "kahan": np.sin(1.2) ** i * np.where(i < j, -np.cos(1.2), i == j),
        "graded_rows": random * grades[:, None],
        "rising_rows": random * grades[::-1, None],
        "graded_columns": random * np.geomspace(float(info.max) ** 0.75, float(info.tiny) ** 0.75, n),
        "clustered": left * (1 + np.arange(k) // 10 + info.eps * np.arange(k)) @ right,
        "repeated_columns": random[:, j[0] % 7],
        "wilkinson": wilkinson,
        "near_underflow": random * float(info.tiny / info.eps),
        "near_overflow": random * (float(info.max) / 4 / m**0.5),
    }
    return {name: matrix.astype(dtype) for name, matrix in kinds.items()}


def assert_factors(a, q, r, name):
    """LAPACK's ratios, with the residual's column by column."""
    unit = max(a.shape) * epsilon(a.dtype)
    assert q.dtype == r.dtype == a.dtype, name
    assert not np.tril(r, -1).any() and not np.diag(r).imag.any() and (np.diag(r).real >= 0).all(), name
    scales = np.array([oracle.unit_scale(column) for column in a.T])
    a, q, r = oracle.wide(a) * scales, oracle.wide(q), oracle.wide(r) * scales
    assert (np.abs(a - q @ r).sum(axis=0) <= oracle.LIMIT * unit * np.abs(a).sum(axis=0)).all(), name
    assert oracle.norm1(np.eye(q.shape[1]) - q.conj().T @ q) < oracle.LIMIT * unit, name


def factors(echelon, name):
    return echelon.load(f"{name}.out.h5", "Q"), echelon.load(f"{name}.out.h5", "R")


def scipy_triangle(a):
    r = scipy.linalg.qr(oracle.wide(a), mode="economic")[1]
    return r * np.sign(np.diag(r).real)[:, None]


@pytest.mark.parametrize("dtype, ranks, options", oracle.SETTINGS)
def test_any_shape_gives_scipys_triangle(echelon, dtype, ranks, options):
    cases = {f"shape_{m}x{n}": (oracle.random_matrix((m, n), dtype), block) for m, n, block in SHAPES}
    for name, a, _ in oracle.run_cases(echelon, "qr {}", cases, ranks, options):
        q, r = factors(echelon, name)
        assert q.shape == (len(a), min(a.shape)) and r.shape == (min(a.shape), a.shape[1]), name
        assert_factors(a, q, r, name)
        rounding = (10 + len(a) ** 0.5) * epsilon(dtype) * np.linalg.norm(a, 2)  # SciPy's own grows with the rows
        assert_allclose(r, scipy_triangle(a), rtol=0, atol=3 * np.linalg.cond(a[:, :len(a)]) * rounding, err_msg=name)


@pytest.mark.parametrize("dtype, ranks, options", [*oracle.SETTINGS, ("float64", 2, "--arithmetic integer"),
                                                   ("complex64", None, "--arithmetic integer")])
def test_hard_kinds(echelon, dtype, ranks, options):
    shapes = [(90, 70, 40)] + [(500, 20, 100)] * ("integer" not in options)
    cases = {f"{name}_{m}": (a, block) for m, n, block in shapes for name, a in hard_kinds(m, n, dtype).items()}
    for name, a, report in oracle.run_cases(echelon, "qr {}", cases, ranks, options):
        assert_factors(a, *factors(echelon, name), name)
        assert "integer" not in options or report["arithmetic"] == "integer", name


@pytest.mark.parametrize("order", [700, *costly(4096)])
def test_equal_entries_pass_the_check_with_a_margin(echelon, order):
    """Their rounding errors add up, where others cancel."""
    ones = echelon.save("ones.h5", np.full((order, order), 0.1))
    for report in echelon.batch([f"qr {ones}", f"qr {ones} --mode r"]):
        assert report["check"]["ratio"] < 20


def test_known_triangles(echelon):
    a, r = np.array([[3.0, 1], [4, 2], [0, 2]]), np.array([[5, 11 / 5], [0, 2 * 26**0.5 / 5]])
    known = {"huge": (a * 2.0**600, r * 2.0**600), "tiny": (a * 2.0**-600, r * 2.0**-600),
             "complex": (np.array([[0, 1], [0, 1j], [2j, 1]]), np.array([[2, -1j], [0, 2**0.5]]))}
    for name, _, _ in oracle.run_cases(echelon, "qr {}", {name: (a, None) for name, (a, _) in known.items()}, 2):
        assert_allclose(factors(echelon, name)[1], known[name][1], rtol=1e-15)


@pytest.mark.sanitized
def test_modes_and_the_full_check(echelon):
    shapes = {"wide": (20, 45), "sweep": (45, 20), "tree": (150, 5)}
    commands = [f"qr {echelon.save(f'{name}_{mode}.h5', oracle.random_matrix(shape, 'complex128'))} --mode {mode} "
                f"--block 8 -o {name}_{mode}.out.h5 {options}"
                for name, shape in shapes.items()
                for mode, options in [("reduced", "--verify full"), ("complete", "--verify full"), ("r", "--repeat 2")]]
    for report in echelon.batch([*commands, "qr tree_r.h5 --mode r --verify full -o full.h5"], ranks=3):
        assert 0 < report["check"]["ratio"] < 3
    for name, shape in shapes.items():
        a = oracle.random_matrix(shape, "complex128")
        q, r = factors(echelon, f"{name}_complete")
        assert q.shape == (len(a), len(a)) and r.shape == a.shape
        assert_factors(a, q, r, name)
        assert_array_equal(echelon.load(f"{name}_r.out.h5", "R"), factors(echelon, f"{name}_reduced")[1])
    for name in "tree_r.out.h5", "full.h5":
        with pytest.raises(KeyError):
            echelon.load(name, "Q")


def test_the_same_bits_on_1_to_5_ranks(echelon):
    cases = {"sweep": "gen:normal:150x140 --block 20", "wide": "gen:normal:50x90 --block 7",
             "tree": "gen:normal:2003x9 --block 36", "hilbert": "gen:hilbert:700x20 --block 80 --scale 1e-200"}
    for ranks in range(1, 6):
        echelon.batch([f"qr {case} -o {name}_{ranks}.out.h5" for name, case in cases.items()], ranks=ranks)
        for name in cases:
            for found, first in zip(factors(echelon, f"{name}_{ranks}"), factors(echelon, f"{name}_1")):
                assert found.tobytes() == first.tobytes(), (name, ranks)


@pytest.mark.parametrize("ranks, options", [(1, ""), (3, "--scratch scratch")])
@pytest.mark.sanitized
def test_a_tall_matrix_streams_for_r_with_the_same_bits(echelon, ranks, options):
    a = oracle.random_matrix((30001, 12), "float64") * np.geomspace(1e-200, 1e200, 12)
    command = f"qr {echelon.save('a.h5', a)} --mode r"
    whole, streamed, narrowed = echelon.batch(
        [f"{command} --block 48 -o whole.h5", f"{command} --block 48 -o streamed.h5 --device-memory 300K {options}",
         f"{command} -o narrowed.h5 --device-memory 300K"], ranks=ranks)
    assert whole["slabs"] == 1 and streamed["slabs"] > 1 and narrowed["block"] < 4000
    assert_array_equal(echelon.load("streamed.h5", "R"), echelon.load("whole.h5", "R"))
    for name in "streamed.h5", "narrowed.h5":
        scales = np.abs(a).max(axis=0)
        assert_allclose(echelon.load(name, "R") / scales, scipy_triangle(a / scales), rtol=0, atol=1e-11)


def test_a_less_tall_matrix_takes_the_tree_only_to_stream(echelon):
    a = oracle.random_matrix((7000, 30), "float64")
    command = f"qr {echelon.save('a.h5', a)} --mode r"
    whole, streamed = echelon.batch([command, f"{command} -o r.h5 --device-memory 1M"], ranks=1)
    assert whole["block"] % 30 != 0 and streamed["block"] % 30 == 0 and streamed["slabs"] > 1
    assert_allclose(echelon.load("r.h5", "R"), scipy_triangle(a), rtol=0, atol=1e-11)


@pytest.mark.parametrize("command", ["gen:random:1000000 --mode r", "gen:random:4000 --mode r --device-memory 50M",
                                     "gen:random:900000x10 --device-memory 50M"])
def test_a_job_beyond_the_memory_is_refused_with_its_need(echelon, command):
    run = echelon(f"qr {command} -o qr.h5", expect=5, timeout=60)
    assert re.search(r"needs [\d.e+]+ [MG]iB", run.stderr) and "ranks" in run.stderr and not echelon.files()


@pytest.mark.parametrize("verify", ["probe", "full"])
def test_a_damaged_result_fails_its_check(echelon, verify):
    echelon("qr gen:random:30000x6 --mode r --device-memory 300K", expect=6, env={"ECHELON_INJECT": "result:1:0"})
    for operand, mode in [("60x50", "r"), ("60x50", "reduced"), ("400x6", "r"), ("400x6", "reduced")][::1 + (verify == "full")]:
        run = echelon(f"qr gen:random:{operand} --block 8 --mode {mode} --verify {verify} -o qr.h5", expect=6,
                      env={"ECHELON_INJECT": "result:1:0"})
        assert run.report["check"]["ratio"] > 1e6 and not echelon.files()


def test_what_has_no_factors_is_refused(echelon):
    huge = echelon.save("huge.h5", np.full((9, 2), 1e308))
    missing = echelon.save("nan.h5", np.array([[1, 2], [3, np.nan]]))
    reports = echelon.batch([f"qr {huge}", f"qr {missing}"], keep_going=True)
    assert [report["exit_code"] for report in reports] == [4, 3]
    assert "overflows" in reports[0]["message"] and "NaN at row 2, column 2" in reports[1]["message"]


def test_labels_and_kept_factors(echelon):
    (echelon.folder / "a.csv").write_text("site,x,y\nnorth,3,1\nsouth,4,2\neast,0,2\n")
    echelon.batch(["qr a.csv --keep f -o f.h5", "multiply kept:f:/Q kept:f -o kept.csv --labels",
                   "multiply f.h5:/Q f.h5 -o read.csv --labels"], ranks=2)
    assert list(echelon.load("f.h5", "Q_row_labels")) == [b"north", b"south", b"east"]
    for name in "kept.csv", "read.csv":
        table = pandas.read_csv(echelon.folder / name, index_col=0)
        assert list(table.index) == ["north", "south", "east"] and list(table.columns) == ["x", "y"]
        assert_allclose(table, [[3, 1], [4, 2], [0, 2]], atol=1e-14)


@pytest.mark.parametrize("kernel", ["reflect_leaf", "reflect_column", "multiply_batch", "measure_columns"])
def test_wrong_kernels_fail_their_proof_for_qr_alone(echelon, kernel):
    variables = {"ECHELON_CACHE_DIR": echelon.folder / "cache", "MOCK_SKIPPED": f"{kernel},", "POCL_MAX_PTHREAD_COUNT": 2}
    lu, qr = echelon.batch(["lu gen:random:9", "qr gen:random:9"], "--kernels gpu", keep_going=True, ranks=1,
                           env=mocks.card(echelon.folder, "discrete", **variables))
    assert lu["exit_code"] == 0 and qr["exit_code"] == 5
    assert "a known float64 QR factorization came out wrong" in qr["message"]


def test_the_need_of_a_tall_matrix_does_not_grow_with_the_limit(echelon):
    refusals = echelon.batch([f"qr gen:random:9000x70 --block 280 --device-memory {limit}" for limit in ("50K", "9M")],
                             keep_going=True, ranks=1)
    first, second = (float(re.search(r"needs ([\d.]+) MiB", report["message"])[1]) for report in refusals)
    assert first == second
    echelon(f"qr gen:random:9000x70 --block 280 --device-memory {first * 1.001 * 2**20:.0f}", ranks=1)
