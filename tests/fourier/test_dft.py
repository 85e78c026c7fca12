"""dft against NumPy. Each new length or batch makes VkFFT compile a kernel, so cases share shapes."""

import re

import numpy as np
import pytest

import harness
import oracle
from harness import costly, warnings_of
from support import mocks
from support.faults import run_with_fault

AXES = {"rows": (1,), "columns": (0,), "both": (0, 1)}
OWN_KERNELS = "" if harness.DEVICE == "gpu" else "--kernels gpu"  # for powers of two, which a CPU leaves to VkFFT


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
        assert not [text for text in warnings_of(report) if "failed" in text], name
        results.append((y, report))
    return results


def forget_files(echelon):
    for path in echelon.folder.glob("*.h5"):
        path.unlink()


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
        forget_files(echelon)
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


@pytest.mark.parametrize("dtype, exponents", [("complex128", (6, 7, 8, 9, 12, 13, 15)),
                                              *costly(("complex128", range(10, 24)), ("complex64", range(6, 24)))])
def test_powers_of_two(echelon, dtype, exponents):
    ways = ("", "--inverse", "--norm ortho --repeat 1", "--inverse --norm forward", "--verify full")
    cases = [(signal((3 if exponent < 18 else 1, 2**exponent), dtype), ways[exponent % 5]) for exponent in exponents]
    for (x, options), (y, _) in zip(cases, transform_all(echelon, cases, 1, OWN_KERNELS)):
        if not options and not oracle.is_double(dtype):
            expected = np.fft.fft(oracle.wide(x))
            roundoffs = np.linalg.norm(y - expected) / np.linalg.norm(expected) / 2.0**-24
            assert roundoffs < 0.72 * np.sqrt(np.log2(x.shape[1]))


def test_a_check_that_rides_on_the_transform_takes_any_signal(echelon):
    t = np.arange(8192)
    cases = [(x, "") for x in (np.full((300, 64), 0.1), np.eye(1, 8192, 77)[0], np.exp(2j * np.pi * 5 * t / 8192), t + 1e9)]
    cases += [(signal((2, 128)) * scale, "") for scale in (0, 1e-300, 1e-160, 1e-100, 1e100, 1e153, 1e300)]
    transform_all(echelon, cases, 1, OWN_KERNELS)


@pytest.mark.parametrize("ranks, dtype", [(1, "complex128"), (2, "complex128"), *costly((1, "complex64"), (3, "complex64"))])
def test_only_the_spectrum_must_be_in_range(echelon, ranks, dtype):
    """The sums of the first signal overflow before they are divided. The second would underflow if it were divided first."""
    limits = np.finfo(dtype)
    sizes = np.array([[2.0**(limits.maxexp - 4)], [2.0**(limits.minexp + 4)]])
    x = ((signal((2, 128)) / 2 + 1) * sizes).astype(dtype)
    batches = [(x, "--inverse"), (x, "--norm forward --repeat 1"), (x, "--inverse --norm ortho --verify full"),
               (x, "--inverse --method direct"), (x.T, "--inverse --axis columns")]
    singles = [(x[0], "--inverse --verify full"), (np.tile(x[0, :64], (64, 1)), "--inverse --axis both")]
    results = transform_all(echelon, batches + singles, ranks, OWN_KERNELS)
    for (y, _), (_, options) in zip(results, batches):
        small = oracle.wide(y[:, 1] if "columns" in options else y[1]) * (1 / sizes[1])
        norm = (re.findall(r"--norm (\w+)", options) or ["backward"])[0]
        expected = (np.fft.ifft if "--inverse" in options else np.fft.fft)(oracle.wide(x[1]) * (1 / sizes[1]), norm=norm)
        assert np.linalg.norm(small - expected) <= error_bound([128], dtype) * np.linalg.norm(expected), options


@pytest.mark.parametrize("counts", [(1, 3), *costly((1, 2, 4, 5))])
def test_powers_of_two_have_the_same_bits_on_any_rank_count(echelon, counts):
    x = signal((2, 8192))
    cases = [(x, ""), (x, "--verify full"), (signal((70, 64)), "--inverse --block 9"), (signal((64, 128)), "--axis both"),
             (signal(4096), "")]
    runs = []
    for ranks in counts:
        *results, _ = transform_all(echelon, [*cases, (signal(8192), "")], ranks, OWN_KERNELS)
        runs.append([y.tobytes() for y, _ in results])
        forget_files(echelon)
    assert all(run == runs[0] for run in runs) and runs[0][0] == runs[0][1]


def test_the_strongest_frequencies_are_the_largest_bins(echelon):
    signals = [signal((70, 64)), signal((3, 8192), "float64") + 5, signal((2, 256), "float64") + (-1.0)**np.arange(256),
               np.eye(1, 128).repeat(2, axis=0), signal((3, 2100))]
    job = [f"dft {echelon.save(f'{at}.h5', x)} {'--method direct' * (x.shape[1] == 2100)}" for at, x in enumerate(signals)]
    (echelon.folder / "peaks.job").write_text("\n".join(job))
    stdout = echelon(f"run peaks.job {OWN_KERNELS}", ranks=2).stdout
    expected = []
    for x in signals:
        sizes = np.abs(np.fft.fft(x))[:, 1:x.shape[1] // 2 + 1 if np.isrealobj(x) else None]
        places = np.argsort(-sizes.round(9), axis=None, kind="stable")[:3]
        expected += [(str(row), str(column + 1)) for row, column in zip(*np.unravel_index(places, sizes.shape))]
    assert re.findall(r"row (\d+), bin (\d+)", stdout) == expected


def test_bad_input_is_refused_at_powers_of_two(echelon):
    x = signal((3, 64))
    x[2, 40] = np.inf
    commands = [f"dft {echelon.save('huge.h5', np.full(64, 1e308))} -o y.h5", f"dft {echelon.save('inf.h5', x)} --verify off"]
    overflow, infinity = echelon.batch(commands, OWN_KERNELS, keep_going=True)
    assert overflow["exit_code"] == 4 and "overflows" in overflow["message"] and "y.h5" not in echelon.files()
    assert infinity["exit_code"] == 3 and "row 3, column 41" in infinity["message"]


@pytest.mark.parametrize("shape, ranks", [("9x64", 2), ("1x16384", 1)])
def test_damage_is_seen_by_a_check_that_rides_on_the_transform(echelon, shape, ranks):
    run = run_with_fault(echelon.folder, f"dft gen:random:{shape} {OWN_KERNELS}", f"result:1:{ranks - 1}", ranks)
    assert run.report["exit_code"] == 6


@pytest.mark.costly
def test_kernels_of_powers_of_two_that_do_nothing_are_found_out(echelon):
    def run(skipped, expect=0):
        env = mocks.card(echelon.folder, None, MOCK_SKIPPED=skipped, ECHELON_CACHE_DIR="cache")
        return echelon("dft gen:random:4x64 --device cpu --kernels gpu", env=env, ranks=1, expect=expect).report

    assert "known complex128 Fourier transform came out wrong" in warnings_of(run("search_peaks,"))[0]
    assert not warnings_of(run(""))  # which caches the proof
    run("transform_pass,", expect=6)
