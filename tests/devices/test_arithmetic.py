"""--arithmetic: factorizations on the integer product, the native repeat, and the tuned kernels' proof."""

import h5py
import numpy as np
import pytest

import oracle
from harness import INTEGERS_FAIL, TYPES, warnings_of

INTEGER = "--arithmetic integer"


def matern(n, length):
    points = np.random.default_rng(n).random((n, 2))
    r = np.sqrt(3) * np.linalg.norm(points[:, None] - points, axis=2) / length
    return (1 + r) * np.exp(-r) + 1e-6 * np.eye(n)


def contents(path):
    with h5py.File(path, "r") as file:
        return {name: item[()].tobytes() for name, item in file.items() if isinstance(item, h5py.Dataset)}


def definite_cases(dtype):
    n = 150
    grades = np.logspace(-6, 6, n) if oracle.is_double(dtype) else np.logspace(-3, 3, n)
    cases = {"easy": oracle.with_condition(n, 100, dtype, definite=True)}
    cases["graded"] = oracle.hermitian(cases["easy"] * np.outer(grades, grades))
    if dtype == "float64":
        cases |= {"gaussian": oracle.gaussian_kernel(1e-10, dtype), "smooth": matern(n, 0.2), "rough": matern(n, 0.01),
                  "hard": oracle.with_condition(n, 1e13, dtype, definite=True),
                  "tiny": cases["easy"] * 2.0 ** -970, "huge": cases["easy"] * 2.0 ** 970}
    return {name: (matrix.astype(dtype), 64) for name, matrix in cases.items()}


@pytest.mark.parametrize("dtype", TYPES)
def test_acceptance_ratios(echelon, dtype):
    definite = definite_cases(dtype)
    general = {**definite, "random": (oracle.random_matrix((150, 150), dtype), 64)}
    lines, checks = [], []
    for name, (a, block) in general.items():
        b = oracle.random_matrix((len(a), 7), dtype)
        echelon.save(f"{name}.h5", a), echelon.save(f"{name}-b.h5", b)
        ratios = {"lu {}.h5": lambda load, a=a: oracle.product_ratio(a[load("permutation")], *oracle.split_lu(load("LU"))),
                  "inverse {}.h5": lambda load, a=a: oracle.inverse_ratio(a, load("inverse")),
                  "solve {0}.h5 {0}-b.h5": lambda load, a=a, b=b: 2 * oracle.solve_ratio(a, load("X"), b)}
        if name in definite:
            ratios["cholesky {}.h5"] = lambda load, a=a: oracle.product_ratio(a, load("U").conj().T, load("U"))
            ratios["inverse {}.h5 --spd"] = ratios["inverse {}.h5"]
        for line, ratio in ratios.items():
            lines.append(f"{line.format(name)} --block {block} -o {len(lines)}.h5")
            checks.append(ratio)
    for at, report in enumerate(echelon.batch(lines, INTEGER)):
        assert report["arithmetic"] == "integer" and report["check"]["passed"], lines[at]
        assert checks[at](lambda dataset: echelon.load(f"{at}.h5", dataset)) < oracle.LIMIT, lines[at]


def test_the_rank_count_changes_no_bit_and_the_arithmetic_does(echelon):
    lines = ["cholesky gen:spd:400 --block 128", "cholesky gen:spd:270 --block 64 --type complex128",
             "lu gen:random:130x150 --block 27", "inverse gen:random:130 --block 40", "inverse gen:spd:130 --spd --block 40",
             "solve gen:random:130 gen:random:130x9 --block 40", "ref gen:random:90x100 --block 32"]

    def results(name, options, ranks):
        reports = echelon.batch([f"{line} -o {name}{at}.h5" for at, line in enumerate(lines)], options, ranks=ranks)
        return {report["arithmetic"] for report in reports}, [contents(echelon.folder / f"{name}{at}.h5") for at in range(len(lines))]

    arithmetics, alone = results("alone", INTEGER, 1)
    assert arithmetics == {"integer"}
    assert results("shared", INTEGER, 3)[1] == alone
    arithmetics, native = results("auto", "--arithmetic auto", 1)
    assert arithmetics == {"native"} and all(one != other for one, other in zip(alone, native))


def test_structural_zeros_stay_zero(echelon):
    n = 120
    distance = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    banded = oracle.hermitian(oracle.random_matrix((n, n), "float64")) * (distance <= 40) + n * np.eye(n)
    is_coupled = distance % 3 == 0
    echelon.save("banded.h5", banded), echelon.save("woven.h5", banded * is_coupled)
    echelon.batch(["cholesky banded.h5 -o u.h5", "lu banded.h5 -o lu.h5", "inverse woven.h5 -o x.h5"], f"{INTEGER} --block 16")
    assert np.array_equal(echelon.load("u.h5", "U") != 0, np.triu(distance <= 40))
    assert np.array_equal(echelon.load("lu.h5", "LU") != 0, distance <= 40)
    assert np.array_equal(echelon.load("x.h5", "inverse") != 0, is_coupled)


def test_mixed_refines_the_single_precision_product(echelon):
    a, b = oracle.with_condition(150, 1e3, "float64"), oracle.random_matrix((150, 2), "float64")
    run = echelon(f"solve {echelon.save('a.h5', a)} {echelon.save('b.h5', b)} --mixed {INTEGER} --block 32 -o x.h5")
    assert run.report["arithmetic"] == "integer" and not run.result["fell_back"]
    assert oracle.solve_ratio(a, echelon.load("x.h5", "X"), b) < 1


@pytest.mark.parametrize("command, ranks", [("cholesky gen:spd:70", 1), ("inverse gen:random:70", 2)])
def test_auto_repeats_natively_after_a_failed_check(echelon, command, ranks):
    repeated = echelon(f"{command} --block 16 --arithmetic auto -o repeated.h5", ranks=ranks, env=INTEGERS_FAIL).report
    echelon(f"{command} --block 16 --arithmetic native -o native.h5", ranks=1)
    assert repeated["arithmetic"] == "native" and repeated["check"]["passed"] and len(repeated["inputs"]) == 1
    assert any("repeated in native arithmetic" in warning for warning in repeated["warnings"])
    assert contents(echelon.folder / "repeated.h5") == contents(echelon.folder / "native.h5")


def test_a_chosen_arithmetic_is_not_replaced(echelon):
    run = echelon(f"cholesky gen:spd:70 --block 16 {INTEGER}", env={"ECHELON_INJECT": "result:1:0"}, expect=6)
    assert run.report["arithmetic"] == "integer" and "--arithmetic native" in run.report["message"]


@pytest.fixture
def tuned(echelon):
    if echelon("generate identity 1").report["devices"][0]["path"] not in ("tensor", "mma"):
        pytest.skip("needs an NVIDIA GPU of compute capability 8.0 or more")


@pytest.mark.tensor_cores
def test_short_memory_cuts_products_into_pieces_and_then_turns_native(echelon, tuned):
    def run(options):
        report = echelon(f"lu gen:random:17000 {options}", ranks=1).report
        return report, report["devices"][0]["peak_bytes"] // 2**20 + 256  # a GPU's cap covers pinned memory too

    (ample, ample_peak), (_, native_peak) = run("--arithmetic auto"), run("--arithmetic native")
    frugal, tight = (run(f"--arithmetic auto --device-memory {cap}M")[0] for cap in (ample_peak - 20, native_peak + 40))
    assert ample["arithmetic"] == frugal["arithmetic"] == "integer" and frugal["check"] == ample["check"]
    assert frugal["slabs"] == tight["slabs"] == 1 and tight["check"]["passed"]


@pytest.mark.tensor_cores
def test_tuned_kernels_that_fail_their_proof_are_all_that_is_lost(echelon, tuned):
    """The first option breaks a name of the tuned integer kernels. The second makes every tuned product skip tiles."""
    command = f"lu gen:random:300 {INTEGER} --block 64"
    family = echelon(command).report["devices"][0]["path"]
    for options, cause, left in (("-Dsubtract_tile=42", "do not build", family),
                                 ("-Datomic_inc(at)=atomic_add(at,2)", "came out wrong", "mma")):
        report = echelon(command, env={"ECHELON_KERNEL_OPTIONS": options}).report
        assert report["check"]["passed"] and report["devices"][0]["path"] == left
        assert [cause in warning for warning in warnings_of(report)] == [True] * (1 + (left != family))
        assert f"{left} family's integer kernels failed" in warnings_of(report)[-1]
