"""svd, and inverse --pseudo."""

import re
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pandas
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from campaigns import hard_matrices, svd_campaign
from harness import INTEGERS_FAIL, PROGRAM, ROOT, TIMEOUT, costly, epsilon, finish, warnings_of
from support.faults import run_with_fault


def with_values(shape, values, dtype="float64"):
    rng = np.random.default_rng(5)
    left, right = (hard_matrices.orthonormal(rng, side, len(values), dtype) for side in shape)
    return (left * values @ right.conj().T).astype(dtype)


def falling(shape, dtype="float64"):
    """It takes several rounds."""
    return with_values(shape, np.geomspace(1, epsilon(dtype) ** 0.8, min(shape)), dtype)


def load(echelon, name):
    with h5py.File(echelon.folder / name) as file:
        return [file[dataset][()] for dataset in ("S", "U", "Vh", "inverse") if dataset in file]


def decompose_all(echelon, cases, ranks=None, options=""):
    """`cases` maps a name to (A, options). Returns {name: ([S, U, Vh], result)} once they pass."""
    commands = [f"svd {echelon.save(f'{name}.h5', a)} {own} -o {name}.out.h5" for name, (a, own) in cases.items()]
    found = {}
    for (name, (a, own)), report in zip(cases.items(), echelon.batch(commands, options, ranks=ranks)):
        datasets, count = load(echelon, f"{name}.out.h5"), re.search(r"--count (\d+)", own)
        assert len(datasets) == (1 if "--values-only" in own else 3), name
        assert len(datasets[0]) == (int(count[1]) if count else min(a.shape)), name
        assert max(svd_campaign.ratios_of(a, *datasets).values()) < oracle.LIMIT, name
        assert report["check"]["passed"] or "--verify off" in own, name
        # On a CPU, eigh takes so small a matrix without any large product.
        has_products = len(a) > 70 or not np.array_equal(a, a.conj().T)
        assert not warnings_of(report), name
        assert report["arithmetic"] == "integer" or not (has_products and "integer" in options), name
        found[name] = datasets, report["result"]
    return found


@pytest.mark.parametrize("dtype, ranks, options", [*oracle.SETTINGS[:4], *costly(
    *oracle.SETTINGS[4:], ("float64", 2, "--arithmetic integer"), ("complex64", None, "--arithmetic integer"))])
def test_every_route_in_four_types(echelon, dtype, ranks, options):
    a, tall, hermitian = falling((70, 50), dtype), falling((300, 11), dtype), oracle.hermitian(falling((70, 70), dtype))
    cases = {"one": (oracle.random_matrix((1, 1), dtype), ""), "row": (a[:1], ""), "column": (a[:, :1], "--block 8"),
             "all": (a, "--block 16 --verify full"), "wide": (a.T, "--block 7"), "most": (a.T, "--count 40"),
             "values": (a, "--values-only --block 17"), "oblong_values": (a[:, :20], "--values-only --block 16"),
             "leading": (a, "--count 12 --block 16 --verify full"), "leading_values": (a.T, "--count 2 --values-only"),
             "tree": (tall, "--block 40"), "wide_tree": (tall.T, "--block 40 --values-only"),
             "leading_tree": (tall, "--block 40 --count 2"), "hermitian": (hermitian, "--block 24"),
             "hermitian_values": (hermitian, "--values-only --count 30")}
    if "integer" in options:
        cases["large_hermitian"] = oracle.hermitian(falling((300, 300), dtype)), ""
    found = decompose_all(echelon, cases, ranks, options)
    assert all(found[name][1]["rounds"] > 1 for name in ("all", "values", "leading", "tree"))
    assert found["hermitian"][1]["rounds"] == found["hermitian_values"][1]["rounds"] == 1


def test_a_sample_of_the_campaign(echelon):
    for _, text, ratios in svd_campaign.run(echelon, range(0, 4 * hard_matrices.ROUND, 17), (2, 9, 33, 66)):
        assert max(ratios.values()) < oracle.LIMIT, (text, ratios)


@pytest.mark.parametrize("dtype, ranks", [("float64", None), ("complex64", None), *costly(("float32", 2), ("complex128", 3))])
def test_outlying_values_take_no_round_of_their_own(echelon, dtype, ranks):
    cases = {"mean": (oracle.random_matrix((210, 200), dtype) + 3, ""),
             "cluster": (with_values((200, 200), [1, 1, 1, 0.01, *np.linspace(1e-4, 2e-4, 196)], dtype), "--values-only")}
    cases |= {f"count_{count}": (cases["cluster"][0], f"--count {count}") for count in (2, 9)}
    assert {result["rounds"] for _, result in decompose_all(echelon, cases, ranks).values()} == {1}


def test_an_outlier_that_the_search_cannot_see(echelon):
    """The second largest value's right vector is orthogonal to all the vectors that the search starts from."""
    mask = 2**64 - 1

    def signs(row):
        bits = (0x5bd + row * 0x9e3779b97f4a7c15) & mask
        for shift, factor in (30, 0xbf58476d1ce4e5b9), (27, 0x94d049bb133111eb), (31, 1):
            bits = (bits ^ bits >> shift) * factor & mask
        return [bits >> j & 1 for j in range(12)]

    rows = [signs(row) for row in range(200)]
    first, second = next((i, j) for i in range(200) for j in range(i) if rows[i] == rows[j])
    rest = np.setdiff1d(np.arange(200), [first, second])
    a = np.zeros((200, 200))
    a[2:, rest] = oracle.random_matrix((198, 198), "float64") + 1000
    a[0, [first, second]] = 45, -45
    decompose_all(echelon, {"hidden": (a, ""), "two": (a, "--count 2")})


def test_equal_rows_whose_rounding_errors_add_up(echelon):
    """On a CPU with AVX2 the first attempt's ratio is 30.4."""
    a = np.full((255, 36), 0.396, complex)
    found = decompose_all(echelon, {"a": (a, ""), "full": (a, "--verify full --repeat 1")})
    assert [result["rank"] for _, result in found.values()] == [1, 1]


def test_small_values_are_not_passed_over_by_a_count(echelon):
    """In the Gram matrix they lie under the first block's rounding errors, and yet leave no residual."""
    a = scipy.linalg.block_diag(np.full((31, 30), 0.1), np.diag(np.linspace(1e-10, 2e-10, 10)))
    values = decompose_all(echelon, {"a": (a, "--count 4")})["a"][0][0]
    assert_allclose(values[1:], np.linspace(1e-10, 2e-10, 10)[:-4:-1], rtol=1e-4)


def test_the_same_bits_on_1_to_5_ranks(echelon):
    square, tall = echelon.save("square.h5", falling((75, 70))), echelon.save("tall.h5", falling((9, 500)))
    cases = [f"svd {square} --block 8", f"svd {square} --block 8 --values-only", f"svd {square} --block 8 --count 17",
             f"svd {tall} --block 36 --center", f"svd {tall} --block 36 --count 2", "svd gen:hilbert:140 --scale 1e-200",
             "svd gen:random:200 --block 32", f"inverse {square} --pseudo --block 8"]
    for ranks in (1, 5, *costly(2, 3, 4)):
        echelon.batch([f"{case} -o {at}_{ranks}.h5" for at, case in enumerate(cases)], ranks=ranks)
        for at, case in enumerate(cases):
            found, first = (b"".join(part.tobytes() for part in load(echelon, f"{at}_{count}.h5")) for count in (ranks, 1))
            assert found == first, (case, ranks)


def test_a_repeated_value_above_rows_of_zeros(echelon):
    a = np.vstack([np.eye(40) + 1, np.zeros((20, 40))])
    (values, u, vh), result = decompose_all(echelon, {"a": (a, "")}, 2)["a"]
    assert_allclose(values, [41] + [1] * 39, rtol=0, atol=41 * 20 * epsilon("float64"))
    assert_allclose([u.T @ u, vh @ vh.T], [np.eye(40)] * 2, atol=1e-14)
    assert result["rank"] == 40 and result["rcond"] == pytest.approx(1 / 41)


def test_the_rank_follows_the_tolerance(echelon):
    a = with_values((40, 30), [1, 1e-3, 1e-9, 1e-13])
    many_rows = (oracle.random_matrix((20000, 2), "float64") * [1, 1e-3]).astype("float32")
    found = decompose_all(echelon, {
        "default": (a, ""), "coarse": (a, "--tolerance 1e-6 --values-only"), "two": (a, "--count 2"), "zero": (0 * a, ""),
        "many_rows": (many_rows, "")})
    assert [result["rank"] for _, result in found.values()] == [4, 2, 2, 0, 2]
    assert found["default"][1]["rcond"] < 1e-16 and found["zero"][1]["rcond"] == 0
    assert found["two"][1]["rcond"] == pytest.approx(1e-3) and found["two"][1]["explained"] == pytest.approx(1)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_entries_at_both_ends_of_the_range(echelon, dtype):
    info, a = np.finfo(dtype), np.array([[3, 0], [4, 0], [0, 2]], dtype)
    least, most = info.tiny * info.eps, info.max
    for name, matrix in {"least": a * least, "most": a * (most / 8), "too_much": np.full((2, 3), most, dtype)}.items():
        echelon.save(f"{name}.h5", matrix)
    small, large, too_large, inverted, overflowed = echelon.batch([
        "svd least.h5 -o small.h5", "svd most.h5 --values-only -o large.h5", "svd too_much.h5",
        "inverse too_much.h5 --pseudo -o x.h5", "inverse least.h5 --pseudo"], keep_going=True)
    assert_array_equal(echelon.load("small.h5", "S"), [5 * least, 2 * least])
    assert_allclose(echelon.load("large.h5", "S"), [most / 8 * 5, most / 4], rtol=8 * epsilon(dtype))
    assert_allclose(oracle.wide(echelon.load("x.h5", "inverse")) * float(most), np.full((3, 2), 1 / 6), rtol=100 * epsilon(dtype))
    assert "too small" in warnings_of(small)[0] and "too small" in warnings_of(inverted)[0] and not warnings_of(large)
    assert all(report["exit_code"] == 4 and "overflows" in report["message"] for report in (too_large, overflowed))


@pytest.mark.sanitized
def test_options_and_kept_results(echelon):
    a = oracle.random_matrix((20, 45), "complex128") + 1e3
    decompose_all(echelon, {"a": (a, "--repeat 2 --block 8"), "off": (a, "--verify off --count 3 --repeat 1"),
                            "blind": (a, "--verify off --values-only --repeat 1"), "full": (a, "--values-only --verify full")}, 2)
    centred = a - a.mean(axis=0)
    changed = {"--center": centred, "--center --transpose --count 5": centred.T, "--adjoint --verify full": a.conj().T,
               "--scale 2i --shift 5": 2j * a + 5 * np.eye(20, 45)}
    echelon.batch([*(f"svd a.h5 {options} -o {at}.h5" for at, options in enumerate(changed)),
                   "convert a.h5 --transpose --keep a", "svd kept:a --repeat 1 --count 9 --keep f -o f.h5",
                   "multiply kept:f:/U kept:f:/Vh -o product.h5", "convert kept:f -o s.npy"], "--block 8", ranks=3)
    for at, matrix in enumerate(changed.values()):
        ratios = svd_campaign.ratios_of(matrix, *load(echelon, f"{at}.h5"))
        assert max(ratios.values()) < oracle.LIMIT * np.linalg.norm(a) / np.linalg.norm(matrix), at  # NumPy's centring errs
    s, u, vh = load(echelon, "f.h5")
    assert max(svd_campaign.ratios_of(a.T, s, u, vh).values()) < oracle.LIMIT
    assert_allclose(echelon.load("product.h5", "C"), u @ vh, atol=1e-14)
    assert_array_equal(np.load(echelon.folder / "s.npy"), s)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_centring_entries_whose_sum_overflows(echelon, dtype):
    most = float(np.finfo(dtype).max)
    echelon.save("a.h5", (most * np.array([[0.5, 0], [0.75, 0], [1, 0]])).astype(dtype))
    echelon.save("far.h5", (most * np.array([[-1.0], [1], [1]])).astype(dtype))
    reports = echelon.batch(["svd a.h5 --center -o 0.h5", "svd a.h5 --center --transpose -o 1.h5", "svd far.h5 --center"],
                            keep_going=True)
    for name in "0.h5", "1.h5":
        assert_allclose(echelon.load(name, "S"), [most / 8**0.5, 0], rtol=8 * epsilon(dtype))
    assert reports[2]["exit_code"] == 4 and "column's mean overflows" in reports[2]["message"]


def test_centring_comes_before_rounding_to_single_precision(echelon):
    table = oracle.random_matrix((6, 30), "float64")
    echelon.save("a.h5", table + 1e7)
    echelon("svd a.h5 --center --type float32 --values-only -o s.h5")
    assert_allclose(echelon.load("s.h5", "S"), scipy.linalg.svdvals(table - table.mean(axis=0)), atol=1e-5)


@pytest.mark.parametrize("dtype, ranks, options", [*oracle.SETTINGS[1:3], *costly(oracle.SETTINGS[0], oracle.SETTINGS[3])])
def test_the_pseudo_inverse_is_numpys(echelon, dtype, ranks, options):
    values = np.geomspace(1, 0.01, 9)
    cases = {"tall": (with_values((40, 23), values, dtype), 8), "wide": (with_values((23, 40), values, dtype), 8),
             "tree": (with_values((12, 200), values, dtype), 48), "regular": (with_values((9, 9), values, dtype), None),
             "zero": (np.zeros((3, 5), dtype), None), "centring": ((np.eye(64) - 1 / 64).astype(dtype), None)}
    verify = "--verify full" if oracle.is_double(dtype) else "--repeat 1"
    for name, a, report in oracle.run_cases(echelon, f"inverse {{}} --pseudo {verify}", cases, ranks, options):
        exact = a if name == "centring" else np.linalg.pinv(oracle.wide(a), 1e-4)
        assert_allclose(echelon.load(f"{name}.out.h5", "inverse"), exact, rtol=0, err_msg=name,
                        atol=max(a.shape) * epsilon(dtype) * np.linalg.norm(exact, 2) ** 2)
        assert report["result"]["rank"] == {"zero": 0, "centring": 63}.get(name, 9) and not warnings_of(report), name


def test_the_tolerance_of_a_pseudo_inverse(echelon):
    echelon.save("a.h5", np.diag([1, 1e-3, 1e-30, 0])[::-1])
    coarse, default, none = echelon.batch([f"inverse a.h5 --pseudo {option} -o {at}.h5"
                                           for at, option in enumerate(["--tolerance 0.01", "", "--tolerance 0"])])
    for at, diagonal in enumerate([[1, 0, 0, 0], [1, 1e3, 0, 0], [1, 1e3, 1e30, 0]]):
        assert_allclose(echelon.load(f"{at}.h5", "inverse"), np.diag(diagonal)[:, ::-1], rtol=1e-14)
    assert not warnings_of(coarse) + warnings_of(default) and "may be all rounding" in warnings_of(none)[0]


@pytest.mark.sanitized
def test_bad_input_is_refused(echelon):
    echelon.save("nan.h5", np.array([[1, 2, 3], [4, 5, np.nan]]))
    refusals = {"svd nan.h5": "NaN at row 2, column 3", "inverse nan.h5 --pseudo --transpose": "NaN at row 2, column 3",
                "svd gen:random:3x9 --count 4": "only 3 singular values", "svd kept:lu": "holds a factorization",
                "inverse kept:lu --pseudo": "holds a factorization", "inverse gen:random:3x4": "--pseudo"}
    reports = echelon.batch(["lu gen:random:3 --keep lu", *refusals], keep_going=True, ranks=2)[1:]
    for words, report in zip(refusals.values(), reports):
        assert report["exit_code"] == 3 and words in report["message"]
    assert "add --pseudo" in echelon("inverse nan.h5 --tolerance 0.1", expect=2).stderr
    assert "does not go with" in echelon("inverse nan.h5 --pseudo --diagonal", expect=2).stderr


@pytest.mark.parametrize("command", ["svd gen:random:1000000", "inverse gen:random:10x900000 --pseudo --device-memory 50M"])
def test_a_job_beyond_the_memory_is_refused_with_its_need(echelon, command):
    run = echelon(f"{command} -o out.h5", expect=5, timeout=60)
    assert re.search(r"needs [\d.e+]+ [MG]iB", run.stderr) and "ranks" in run.stderr and not echelon.files()


@pytest.mark.parametrize("ranks", [1, *costly(3)])
def test_the_memory_that_a_refusal_names_is_enough(echelon, ranks):
    echelon.save("a.h5", falling((260, 200)))
    lines = [*(f"svd a.h5 {rest}" for rest in ("--verify full", "--values-only", "--count 50 --verify full")),
             "svd gen:random:900x70", "svd gen:random:900x70 --values-only", "svd gen:hilbert:30x9000 --verify full",
             "svd gen:hilbert:9000x70 --count 5", "inverse gen:random:9000x30 --pseudo"]
    lines = [f"{line} --block {240 if '9000' in line else 64}" for line in lines]
    refusals = echelon.batch(lines, "--device-memory 50K", keep_going=True, ranks=ranks)
    sizes = [re.search(r"needs ([\d.]+) ([KM])iB", report["message"]) for report in refusals]
    needs = [float(size[1]) * (2**20 if size[2] == "M" else 2**10) * 1.001 for size in sizes]
    reports = echelon.batch([f"{line} --device-memory {need:.0f}" for line, need in zip(lines, needs)], ranks=ranks)
    for line, need, report in zip(lines, needs, reports):
        assert need / 2 < max(device["peak_bytes"] for device in report["devices"]) <= need, line


# The kinds of src/ops/spectra/eigh_damage.h: a damaged block, a doubled triple, a missing one, and one for the full check.
DAMAGES = [(1, "svd"), (1, "svd --values-only"), (1, "svd --count 3"), (1, "inverse --pseudo"), (3, "svd"),
           (3, "svd --values-only"), (3, "svd --count 3"), (4, "svd"), (4, "svd --count 3"), (7, "svd --verify full"),
           (7, "svd --count 3 --verify full"),
           *costly((3, "inverse --pseudo"), (4, "svd --values-only"), (7, "inverse --pseudo --verify full"))]


@pytest.mark.parametrize("kind, command", DAMAGES)
def test_a_damaged_result_fails_its_check(echelon, kind, command):
    run = echelon(f"{command} gen:normal:40x30 -o out.h5", expect=6, env={"ECHELON_INJECT": f"result:{kind}:0"})
    assert run.report["check"]["ratio"] > 1e6 and not echelon.files()


def test_damaged_values_of_a_hermitian_matrix_fail_too(echelon):
    assert not echelon("svd gen:spd:40 --values-only", expect=6, env={"ECHELON_INJECT": "result:3:0"}).report["check"]["passed"]


def test_integer_products_that_fail_give_way_to_native_ones(echelon):
    report = echelon("svd gen:normal:140", env=INTEGERS_FAIL).report
    assert report["arithmetic"] == "native" and "repeated in native" in warnings_of(report)[0]


@pytest.mark.parametrize("fault", ["device:300:1", "allocation:90:0", *costly("device:900:1", "allocation:400:1")])
def test_a_fault_ends_all_ranks(echelon, fault):
    assert run_with_fault(echelon.folder, "svd gen:hilbert:210x200", fault, ranks=2).report["exit_code"] == 5


def test_it_shows_progress_and_stops_when_asked(echelon):
    process = echelon.start("svd gen:normal:3000 -o out.h5", ranks=1, env={"ECHELON_PROGRESS_AFTER": "0"})
    assert any(line.startswith("svd: ") and "% done" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    finish(process)
    assert process.returncode == 75 and not echelon.files()


def test_labels(echelon):
    (echelon.folder / "a.csv").write_text("site,x,y,z\nnorth,0,6,8\nsouth,-2,0,0\n")
    echelon.batch(["svd a.csv -o f.h5", "multiply f.h5:/U f.h5:/Vh -o polar.csv --labels",
                   "inverse a.csv --pseudo -o x.csv --labels"], ranks=2)
    polar, x = (pandas.read_csv(echelon.folder / name, index_col=0) for name in ("polar.csv", "x.csv"))
    assert list(polar.index) == list(x.columns) == ["north", "south"] and list(polar.columns) == list(x.index) == list("xyz")
    assert_allclose([polar, x.T], [[[0, 0.6, 0.8], [-1, 0, 0]], [[0, 0.06, 0.08], [-0.5, 0, 0]]], atol=1e-15)


def test_the_example_job_tells_the_breeds_apart(echelon):
    (echelon.folder / "inputs").symlink_to(ROOT / "inputs")
    steps = echelon(["run", ROOT / "jobs/principal_components.job"], ranks=2).report["steps"]
    assert not any(warnings_of(step) for step in steps)
    markers = pandas.read_csv(ROOT / "inputs/markers.csv", index_col=0)
    centred = (markers - markers.mean()).values
    _, values, loadings = np.linalg.svd(centred)
    scores, found = (pandas.read_csv(echelon.folder / f"components-{name}.csv", index_col=0) for name in ("scores", "loadings"))
    assert list(scores.index) == list(markers.index) and list(found.index) == list(markers.columns)
    assert_allclose(abs(found.values), abs(loadings[:2].T), atol=1e-12)
    assert_allclose(scores.values * values[:2], centred @ found.values, atol=1e-12)
    assert steps[0]["result"]["explained"] == pytest.approx((values[:2] ** 2).sum() / (values**2).sum())
    breeds = scores.values.reshape(20, 3, 2)
    nearest = np.linalg.norm(breeds[:, :, None] - breeds.mean(axis=0), axis=3).argmin(axis=2)
    assert (nearest == np.arange(3)).all() and (echelon.folder / "components.html").read_text().count("<circle") >= 59


@pytest.mark.parametrize("compiler, source", [("cc", "library/components.c"), ("gfortran", "spectra/components.f90")])
def test_calls_from_c_and_fortran(tmp_path, compiler, source):
    build = PROGRAM.parent
    if not shutil.which(compiler) or not (build / "libechelon.so").exists():
        pytest.skip(f"needs {compiler} and the library")
    subprocess.run([compiler, f"-I{ROOT}/include", ROOT / "tests" / source, f"-L{build}", f"-Wl,-rpath,{build}", "-lechelon",
                    "-o", "caller"], cwd=tmp_path, check=True)
    subprocess.run(["./caller"], cwd=tmp_path, check=True, timeout=TIMEOUT)
