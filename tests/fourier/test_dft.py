"""dft against NumPy. Each new length or batch makes VkFFT compile a kernel, so cases share shapes."""

import re

import numpy as np
import pytest

import oracle
from harness import costly
from support.faults import run_with_fault

AXES = {"rows": (1,), "columns": (0,), "both": (0, 1)}


def is_smooth(length):
    for prime in (2, 3, 5, 7, 11, 13):
        while length % prime == 0:
            length //= prime
    return length == 1


def error_bound(lengths, dtype):
    digits = np.log10(np.prod(lengths))
    bound = 5e-15 + 5e-16 * digits if oracle.is_double(dtype) else 2e-6 + 5e-7 * digits
    return bound * (1 if all(map(is_smooth, lengths)) else 2)


def axes_of(x, options):
    if x.size == max(x.shape):
        return (int(np.argmax(x.shape)),)
    return AXES[(re.findall(r"--axis (\w+)", options) or ["rows"])[0]]


def transform_all(echelon, cases, ranks, run_options=""):
    """Runs each (signal, options), compares it with NumPy, and returns the (spectrum, report) of each."""
    commands = [f"dft {echelon.save(f'{at}.h5', x)} -o {at}.out.h5 {options}" for at, (x, options) in enumerate(cases)]
    results = []
    for at, report in enumerate(echelon.batch(commands, run_options, ranks=ranks)):
        x, options = cases[at]
        y, axes, scale = echelon.load(f"{at}.out.h5", "Y"), axes_of(x, options), oracle.unit_scale(x)
        norm = (re.findall(r"--norm (\w+)", options) or ["backward"])[0]
        transform = np.fft.ifftn if "--inverse" in options else np.fft.fftn
        expected = transform(oracle.wide(x) * scale, axes=axes, norm=norm)
        name = f"{x.shape} {x.dtype} {options}"
        assert y.shape == x.shape and y.dtype == np.result_type(x.dtype, np.complex64), name
        bound = error_bound([x.shape[axis] for axis in axes], x.dtype)
        assert np.linalg.norm(oracle.wide(y) * scale - expected) <= bound * np.linalg.norm(expected), name
        assert report["check"]["passed"] and report["check"]["ratio"] < 15, name
        results.append((y, report))
    return results


def signal(shape, dtype="complex128"):
    return oracle.random_matrix(shape, dtype)


def test_vectors_on_one_rank(echelon):
    cases = [(signal(length), "") for length in (1, 2, 17, 143, 1024)]
    cases += [(signal(shape, "float64"), "--axis both") for shape in ((1024, 1), (1, 1024), (1, 1))]
    cases += [(signal(17), f"{sense} --norm {norm} --verify full --repeat 2")
              for sense in ("", "--inverse") for norm in ("backward", "ortho", "forward")]
    cases += [(signal(1024, dtype), "") for dtype in ("float32", "complex64")]
    cases += [(signal(100000, "float32"), "")]  # on a CPU, its work-group needs over 8 MiB of stack
    cases += [(signal(1024) * scale, "--verify full") for scale in (0, 1e-300, 1e300)]
    transform_all(echelon, cases, 1)


@pytest.mark.parametrize("ranks, dtype, options", [*costly((2, "complex128", ""), (3, "float32", "--kernels gpu")),
                                                   (5, "float64", "")])
def test_a_vector_is_split_whatever_its_length(echelon, ranks, dtype, options):
    side = 2 * ranks  # equal shares let all ranks use one plan
    lengths = {"square": side * side, "oblong": 2 * side * side, "prime": {2: 7, 3: 17, 5: 47}[ranks]}
    cases = [(signal(length, dtype), "--block 1") for length in lengths.values()]
    cases += [(signal((1, lengths["prime"]), dtype), "--block 1 --norm ortho --verify full"),
              (signal(lengths["square"], dtype), "--block 1 --inverse --verify full --repeat 2"),
              (signal(1, dtype), "--block 1")]
    transform_all(echelon, cases, ranks, options)


@pytest.mark.costly
@pytest.mark.parametrize("ranks", [1, 3])
def test_an_impulse_of_prime_length(echelon, ranks):
    n = 65537
    [(y, report)] = transform_all(echelon, [(np.eye(1, n, 1)[0], "")], ranks)
    assert np.abs(y - np.exp(-2j * np.pi * np.arange(n) / n)).max() < 1e-14
    shares = [rank["peak_bytes"] for rank in report["devices"]]
    assert max(shares) < 1.2 * min(shares)


def test_long_direct_sums_are_carried_from_step_to_step(echelon):
    transform_all(echelon, [(oracle.random_matrix((9000,), "complex128"), "--method direct")], 2)


def test_the_ramp_by_both_methods(echelon):
    n = 1024
    k = np.arange(1, n // 2 + 1)
    half = -512 + 512j / np.tan(np.pi * k / n)
    expected = np.concatenate([[524800], half, half[-2::-1].conj()])
    echelon.batch([f"dft gen:ramp:{n} --method {method} -o {method}.h5" for method in ("fft", "direct")])
    for method in ("fft", "direct"):
        assert np.linalg.norm(echelon.load(f"{method}.h5", "Y") - expected) < 2e-15 * np.linalg.norm(expected)


def test_matrices_have_the_same_bits_on_any_rank_count(echelon):
    cases = [(signal((10, 6)), f"--axis {axis} --method {method} {more}") for axis in AXES
             for method, more in (("fft", "--block 3"), ("direct", "--inverse --verify full"))]
    runs = []
    for ranks in (1, 4):
        runs.append(transform_all(echelon, cases, ranks))
        for path in echelon.folder.glob("*.h5"):
            path.unlink()
    for (alone, _), (spread, _) in zip(*runs):
        assert np.array_equal(alone, spread)


@pytest.mark.parametrize("ranks, dtype, options", [(3, "complex64", ""), (2, "float64", "--kernels gpu")])
def test_the_direct_method_stays_accurate(echelon, ranks, dtype, options):
    cases = [(signal(length, dtype) + 1, "--method direct") for length in (1, 2, 3, 97, 360, 8191)]
    cases += [(signal((70, 33), dtype), f"--method direct --axis {axis} --norm forward") for axis in AXES]
    transform_all(echelon, cases, ranks, options)


def test_a_generated_real_matrix_stays_real(echelon):
    echelon.batch(["generate random 10x6 -o x.h5", "dft gen:random:10x6 --transpose --scale 2 --method direct -o y.h5"])
    assert np.allclose(echelon.load("y.h5", "Y"), np.fft.fft(2 * echelon.load("x.h5", "A").T), rtol=0, atol=1e-13)


def test_the_summary_names_the_strongest_frequencies(echelon):
    t = np.arange(360)
    echelon.save("x.h5", 9 + np.cos(2 * np.pi * t / 12) + 2 * np.sin(2 * np.pi * t / 90))
    stdout = echelon("dft x.h5 --method direct", ranks=2).stdout
    peaks = re.findall(r"bin (\d+) .*period (\d+)\).* magnitude (\d+)", stdout)
    assert peaks == [("4", "90", "360"), ("30", "12", "180")]


def test_bad_input_is_refused(echelon):
    echelon.save("huge.h5", np.full(8, 1e308))
    echelon.save("nan.h5", np.array([[1, 2, np.nan, 4]]))
    commands = ["dft huge.h5 --method direct --verify off -o y.h5", "dft nan.h5 --method direct",
                "dft gen:ramp:900000000000"]
    overflow, nan, large = echelon.batch(commands, keep_going=True)
    assert overflow["exit_code"] == 4 and "overflows" in overflow["message"] and "y.h5" not in echelon.files()
    assert nan["exit_code"] == 3 and "row 1, column 3" in nan["message"]
    assert large["exit_code"] == 5 and "ranks" in large["message"]


@pytest.mark.parametrize("operand, fault, code", [
    ("gen:ramp:4000 --type float32 --method direct", "result:1:1", 6),
    ("gen:random:64x50 --method direct --axis both --verify full", "result:1:1", 6),
    ("gen:random:7x1 --block 1", "device:40:1", 5),
    ("gen:random:7x1 --block 1", "allocation:20:0", 5),
])
def test_damage_and_faults_end_all_ranks(echelon, operand, fault, code):
    assert run_with_fault(echelon.folder, f"dft {operand}", fault, ranks=2).report["exit_code"] == code
