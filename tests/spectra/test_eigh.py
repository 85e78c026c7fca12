"""eigh."""

import re
import shutil
import subprocess

import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import oracle
from campaigns import eigh_campaign, hard_matrices
from harness import INTEGERS_FAIL, ON_CPU, PROGRAM, ROOT, TIMEOUT, costly, epsilon, finish, warnings_of
from support.eigenpairs import eigh_ratios, load_pairs
from support.faults import run_with_fault


def random_hermitian(order, dtype):
    return oracle.hermitian(oracle.random_matrix((order, order), dtype))


def random_definite(order, dtype, condition=100):
    return oracle.with_condition(order, condition, dtype, definite=True)


def solve_all(echelon, cases, ranks=None, options=""):
    """`cases` maps a name to (A, B or None, options). Returns {name: (values, vectors, report)} once they pass."""
    commands = [f"eigh {echelon.save(f'{name}.h5', a)} {'' if b is None else echelon.save(f'{name}.b.h5', b)} {own} "
                f"-o {name}.out.h5" for name, (a, b, own) in cases.items()]
    found = {}
    for (name, (a, b, own)), report in zip(cases.items(), echelon.batch(commands, options, ranks=ranks)):
        values, vectors = load_pairs(echelon, f"{name}.out.h5")
        end = re.search(r"--(lowest|highest) (\d+)", own)
        wanted = slice(None) if not end else slice(int(end[2])) if end[1] == "lowest" else slice(-int(end[2]), None)
        assert max(eigh_ratios(a, b, values, vectors, wanted).values()) < oracle.LIMIT, name
        assert (vectors is None) == ("--values-only" in own) and (report["check"]["passed"] or "--verify off" in own), name
        assert (report["result"]["smallest"], report["result"]["largest"]) == (values[0], values[-1]), name
        found[name] = values, vectors, report
    return found


@pytest.mark.parametrize("dtype, ranks, options", [
    ("float32", None, ""), ("float64", None, ""), ("complex64", None, ""), ("complex128", 2, ""),
    ("float64", None, "--kernels gpu"), ("float64", 2, "--arithmetic integer"),
    *costly(*[setting for setting in oracle.SETTINGS if setting[1] or setting[2]], ("complex64", None, "--arithmetic integer"))])
def test_every_form_in_four_types(echelon, dtype, ranks, options):
    a, b = random_hermitian(140, dtype), random_definite(140, dtype)
    cases = {f"order_{n}": (random_hermitian(n, dtype), None, "") for n in (1, 2, 65, 270, *costly(700))}
    cases |= {"lowest": (a, None, "--lowest 3"), "highest": (a, None, "--highest 70 --verify full"),
              "values": (a, None, "--values-only"), "some_values": (a, None, "--values-only --highest 5"),
              "pencil": (a, b, "--verify full"), "pencil_lowest": (a, b, "--lowest 2"),
              "pencil_values": (a, b, "--values-only"), "small_pencil": (a[:3, :3], b[:3, :3], "")}
    found = solve_all(echelon, cases, ranks, options)
    assert not any(warnings_of(report) for _, _, report in found.values())
    assert "integer" not in options or found["order_270"][2]["arithmetic"] == "integer"
    assert 1 / 300 < found["pencil"][2]["result"]["rcond"] < 1 / 10


def test_a_sample_of_the_campaign(echelon):
    numbers = range(0, 4 * hard_matrices.ROUND, 11)
    for _, text, ratios in eigh_campaign.run(echelon, numbers, (3, 33, 70, 131)):
        assert max(ratios.values()) < oracle.LIMIT, (text, ratios)


def test_the_same_bits_on_1_to_5_ranks(echelon):
    ring = np.roll(np.eye(150), 1, axis=0)  # whose vectors' largest entries tie
    echelon.save("ring.h5", 1j * (ring - ring.T))
    cases = {"all": "gen:spd:330", "pencil": f"ring.h5 {echelon.save('b.h5', np.eye(150))} --highest 99",
             "values": "gen:hilbert:140 gen:spd:140 --values-only"}
    cases |= dict(costly(("lowest", "gen:hilbert:700 --lowest 200 --scale 1e-200"), ("dense_pencil", "gen:hilbert:400 gen:spd:400")))
    for ranks in range(1, 6):
        echelon.batch([f"eigh {case} -o {name}_{ranks}.h5" for name, case in cases.items()], ranks=ranks)
        for name in cases:
            for found, first in zip(load_pairs(echelon, f"{name}_{ranks}.h5"), load_pairs(echelon, f"{name}_1.h5")):
                assert np.asarray(found).tobytes() == np.asarray(first).tobytes(), (name, ranks)


@pytest.mark.parametrize("dtype, order, ranks", [("complex128", 547, 3), *costly(("float32", 1061, 5), ("complex64", 4131, 2))])
def test_orders_past_a_cpus_slices_and_windows(echelon, dtype, order, ranks):
    """Every strip, slab and group is ragged. The last order takes the chase's steps in two launches."""
    a = random_hermitian(order, dtype)
    echelon.save("a.h5", a)
    for count in (1, ranks):
        echelon.batch([f"eigh a.h5 --lowest 37 -o {count}.h5"], ranks=count)
    values, vectors = load_pairs(echelon, "1.h5")
    assert [values.tobytes(), vectors.tobytes()] == [part.tobytes() for part in load_pairs(echelon, f"{ranks}.h5")]
    bound = order * np.finfo(dtype).eps
    assert np.abs(a @ vectors - vectors * values).max() < bound * np.abs(values).max()
    assert np.abs(vectors.conj().T @ vectors - np.eye(37)).max() < bound


def test_equal_entries_pass_the_check_with_a_margin(echelon):
    """Their rounding errors add up, where others cancel."""
    ones = np.full((321, 321), 0.1)
    laplacian = ones - 32.1 * np.eye(321)
    cases = {"ones": (ones, None, ""), "laplacian": (laplacian, None, "--lowest 320")}
    for _, _, report in solve_all(echelon, cases).values():
        assert report["check"]["ratio"] < 15


def test_joined_wilkinson_matrices_have_orthonormal_vectors(echelon):
    a = hard_matrices.joined_wilkinson((45, 45), 15, 2.0**-27)
    values, vectors, _ = solve_all(echelon, {"joined": (a, None, "")})["joined"]
    assert values[-1] - values[-6] < 5e-8 and np.abs(vectors.T @ vectors - np.eye(45)).max() < 1e-14


def test_the_smallest_values_of_a_matrix_whose_largest_modulus_is_negative(echelon):
    values = np.linspace(-5, 2, 60)
    a = oracle.hermitian(hard_matrices.with_values(np.random.default_rng(1), (60, 60), "float64", values))
    assert_allclose(solve_all(echelon, {"a": (a, None, "--lowest 3")})["a"][0], values[:3], rtol=1e-14)


def test_the_condition_of_b_is_named_where_it_costs_digits(echelon):
    a, units = np.array([[2.0, -1, 0], [-1, 2, -1], [0, -1, 1]]), np.array([2.0**500, 1, 2.0**-500])
    inputs = {"a": a, "light": np.diag([1, 2.0**-50, 1]), "indefinite": np.array([[1.0, 2, 0], [2, 1, 0], [0, 0, 1]]),
              "massless": np.diag([1.0, 1, 0]), "in_units": a * np.outer(units, units), "units": np.diag(units**2),
              "flat": np.ones((3, 3)) + 1e-10 * np.eye(3), "singular": np.ones((3, 3)) + 2.0**-52 * np.eye(3)}
    for name, matrix in inputs.items():
        echelon.save(f"{name}.h5", matrix)
    light, exchanged, in_units, flat, *refused = echelon.batch([
        "eigh a.h5 light.h5 -o light.out.h5", "eigh light.h5 a.h5 --highest 2 -o exchanged.h5",
        "eigh in_units.h5 units.h5 -o units.out.h5", "eigh a.h5 flat.h5",
        "eigh a.h5 indefinite.h5", "eigh a.h5 massless.h5", "eigh a.h5 singular.h5"], keep_going=True)
    exact = np.array([0.292893218813452, 1.70710678118655, 2.25179981368525e15])
    doubt = re.fullmatch(r"light.h5 is ill-conditioned.* off by (\S+)\. If a.h5 .* exchange .*", *warnings_of(light))
    assert_allclose(load_pairs(echelon, "light.out.h5")[0], exact, atol=4 * float(doubt[1]), rtol=1e-14)
    assert_allclose(1 / load_pairs(echelon, "exchanged.h5")[0][::-1], exact[:2], rtol=1e-14)
    assert_allclose(load_pairs(echelon, "units.out.h5")[0], np.linalg.eigvalsh(a), rtol=1e-14)
    assert not warnings_of(exchanged) and not warnings_of(in_units)
    assert "flat.h5 is ill-conditioned (rcond 3.3e-11)" in warnings_of(flat)[0]
    assert [(report["exit_code"], report["result"].get("failed_minor")) for report in refused] == [(4, 2), (4, 3), (4, None)]
    assert "singular to working precision" in refused[2]["message"]


def test_a_penalty_that_swamps_the_low_values_gets_a_warning(echelon):
    chain = 2 * np.eye(9) - np.eye(9, k=1) - np.eye(9, k=-1)
    echelon.save("held.h5", chain + np.diag(1e30 * (np.arange(9) == 4)))
    low, pencil, high, singular = echelon.batch(["eigh held.h5 --lowest 2", "eigh held.h5 gen:spd:9", "eigh held.h5 --highest 1",
                                                 "eigh gen:hilbert:30"])
    assert "may be off by 1e+14" in warnings_of(low)[0] and "rows of held.h5 differ in size" in warnings_of(pencil)[0]
    assert not warnings_of(high) and not warnings_of(singular)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_entries_at_both_ends_of_the_range(echelon, dtype):
    info, a = np.finfo(dtype), np.array([[3, 4], [4, -3]], dtype)
    least, most = info.tiny * info.eps, info.max
    for name, matrix in {"least": a * least, "most": a * (most / 8), "too_much": np.full((2, 2), most, dtype)}.items():
        echelon.save(f"{name}.h5", matrix)
    small, large, too_large = echelon.batch(["eigh least.h5", "eigh most.h5", "eigh too_much.h5"], keep_going=True)
    assert small["result"] == {"smallest": -5 * float(least), "largest": 5 * float(least)}
    assert "too small" in warnings_of(small)[0] and not warnings_of(large)
    assert large["result"]["largest"] == pytest.approx(float(most) / 8 * 5, rel=8 * epsilon(dtype))
    assert too_large["exit_code"] == 4 and "too large" in too_large["message"]


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype, power", [("float32", 84), ("float64", 700)])
def test_values_that_underflow_against_b_keep_their_vectors_and_get_a_warning(echelon, dtype, power):
    echelon.save("a.h5", np.ldexp(np.array([[3, 4], [4, -3]], dtype), -power))
    echelon.save("b.h5", np.ldexp(np.eye(2, dtype=dtype), power))
    report, = echelon.batch(["eigh a.h5 b.h5 --verify full -o pairs.h5"])
    values, vectors = load_pairs(echelon, "pairs.h5")
    assert not values.any() and "too small" in warnings_of(report)[0]
    assert_allclose(np.ldexp(vectors, power // 2), np.array([[-1, 2], [2, 1]]) / np.sqrt(5), rtol=16 * epsilon(dtype))


def test_options_and_stored_factors(echelon):
    a, b = random_hermitian(70, "complex128"), random_definite(70, "complex128")
    rubbish = np.triu(np.full(a.shape, np.nan), 1)
    solve_all(echelon, {"a": (a, b, "--repeat 2 --block 3"), "off": (a, b, "--verify off --lowest 9"),
                        "full": (a, None, "--values-only --verify full"), "blind": (a, None, "--values-only --verify off")}, 2)
    lower = [echelon.save(f"lower_{name}.h5", np.tril(matrix) + rubbish) for name, matrix in (("a", a), ("b", b))]
    echelon.batch([f"eigh {lower[0]} {lower[1]} --triangle lower -o triangles.h5", "cholesky a.b.h5 --lower -o l.h5",
                   "cholesky a.b.h5 --keep u", "eigh a.h5 l.h5 --verify full -o stored.h5", "eigh a.h5 kept:u -o kept.h5",
                   "convert a.h5 --keep a", "eigh kept:a a.b.h5 --repeat 1 --keep pairs", "convert kept:pairs -o v.h5",
                   "eigh a.h5 a.b.h5 --scale -2 --shift 1 -o changed.h5"], ranks=2)
    values, vectors = load_pairs(echelon, "a.out.h5")
    assert_array_equal(load_pairs(echelon, "triangles.h5")[1], vectors)
    assert_array_equal(echelon.load("v.h5", "A"), vectors)
    for name, matrix in ("stored.h5", a), ("kept.h5", a), ("changed.h5", np.eye(70) - 2 * a):
        assert max(eigh_ratios(matrix, b, *load_pairs(echelon, name)).values()) < oracle.LIMIT, name


@pytest.mark.sanitized
def test_bad_input_is_refused(echelon):
    a = random_hermitian(70, "float64") * (1 - np.eye(70))
    skewed, missing = a.copy(), a.copy()
    skewed[3, 68] += 1e-3
    missing[2, 1] = np.inf
    for name, matrix in {"a": a, "skewed": skewed, "missing": missing, "upper": np.triu(a) * 1e307,
                         "rounded": a * (1 + 1e-12 * oracle.random_matrix(a.shape, "float64"))}.items():
        echelon.save(f"{name}.h5", matrix)
    refusals = {"skewed.h5": "skewed.h5 is not symmetric: row 4, column 69", "a.h5 skewed.h5": "skewed.h5 is not symmetric",
                "upper.h5": "--triangle", "a.h5 --shift 1i": "not real", "missing.h5": "an infinity at row 3, column 2",
                "a.h5 missing.h5": "missing.h5 has an infinity", "gen:random:3x4": "square", "a.h5 gen:spd:69": "of order 70",
                "a.h5 --highest 71": "only 70 eigenvalues", "a.h5 kept:lu": "holds an LU"}
    _, rounded, *reports = echelon.batch(["lu a.h5 --keep lu", "eigh rounded.h5", *(f"eigh {line}" for line in refusals)],
                                         keep_going=True, ranks=2)
    assert rounded["exit_code"] == 0 and not warnings_of(rounded)
    for words, report in zip(refusals.values(), reports):
        assert report["exit_code"] == 3 and words in report["message"]
    assert "not both" in echelon("eigh a.h5 --lowest 1 --highest 1", expect=2).stderr


@pytest.mark.parametrize("command", ["gen:spd:1000000", "gen:spd:4000 --values-only --device-memory 100M"])
def test_a_job_beyond_the_memory_is_refused_with_its_need(echelon, command):
    run = echelon(f"eigh {command} -o pairs.h5", expect=5, timeout=60)
    assert re.search(r"needs [\d.e+]+ [MG]iB", run.stderr) and "ranks" in run.stderr and not echelon.files()


@pytest.mark.parametrize("ranks", [1, *costly(3)])
def test_the_memory_that_a_refusal_names_is_enough(echelon, ranks):
    lines = [f"eigh gen:spd:300 {rest}" for rest in ("", "--lowest 5", "--values-only", "gen:spd:300", "gen:spd:300 --lowest 5",
                                                     "gen:spd:300 --verify full")]
    refusals = echelon.batch(lines, "--device-memory 50K", keep_going=True, ranks=ranks)
    needs = [float(re.search(r"needs ([\d.]+) MiB", report["message"])[1]) * 2**20 * 1.001 for report in refusals]
    reports = echelon.batch([f"{line} --device-memory {need:.0f}" for line, need in zip(lines, needs)], ranks=ranks)
    for need, report in zip(needs, reports):
        assert need / 1.5 < max(device["peak_bytes"] for device in report["devices"]) <= need


# The kinds of src/ops/spectra/eigh_damage.h, each with the forms whose checks see it in different ways.
DAMAGES = [(1, ""), (1, "--values-only"), (1, "gen:spd:70"), (2, ""), (2, "--values-only"), (3, ""), (4, "--lowest 3"),
           (5, "gen:spd:70 --values-only"), (6, "gen:spd:70"),
           *costly((1, "--verify full"), (2, "--lowest 3"), (3, "--values-only"), (4, "gen:spd:70 --highest 3"))]


@pytest.mark.parametrize("kind, form", DAMAGES)
def test_a_damaged_result_fails_its_check(echelon, kind, form):
    run = echelon(f"eigh gen:spd:70 {form} --shift -70 -o pairs.h5", expect=6, env={"ECHELON_INJECT": f"result:{kind}:0"})
    assert not run.report["check"]["passed"] and (run.report["check"]["ratio"] or np.inf) > 1e6 and not echelon.files()


def test_the_full_check_fails_by_itself(echelon):
    run = echelon("eigh gen:spd:70 --shift -70 --verify full -o pairs.h5", expect=6, env={"ECHELON_INJECT": "result:7:0"})
    assert run.report["check"]["max_deviation"] > 1e-3 and not echelon.files()


def test_integer_products_that_fail_give_way_to_native_ones(echelon):
    report = echelon("eigh gen:spd:270", env=INTEGERS_FAIL).report
    assert report["arithmetic"] == "native" and "repeated in native" in warnings_of(report)[0]


@pytest.mark.parametrize("fault, options", [("device:200:1", ""), ("allocation:60:0", ""),
                                            *costly(("device:480:1", ON_CPU), ("allocation:150:1", ""))])
def test_a_fault_ends_all_ranks(echelon, fault, options):
    """The run makes under 300 calls to a card, and about twice as many to a CPU."""
    assert run_with_fault(echelon.folder, f"eigh gen:spd:140 gen:spd:140 {options}", fault, ranks=2).report["exit_code"] == 5


def test_a_long_run_shows_its_progress_and_stops_soon(echelon):
    process = echelon.start("eigh gen:spd:4000 -o pairs.h5", ranks=1, env={"ECHELON_PROGRESS_AFTER": 0})
    next(line for line in process.stderr if "% done" in line)
    process.terminate()
    _, stderr = finish(process, timeout=15)
    assert process.returncode == 75 and "interrupted" in stderr and not echelon.files()


def test_labels_are_matched_and_carried(echelon):
    names, order = ["roof", "floor", "base"], [2, 0, 1]
    k = pandas.DataFrame([[1, -1, 0], [-1, 3, -2], [0, -2, 5]], names, names)
    m = pandas.DataFrame([[1, 0.5, 0], [0.5, 2, 0], [0, 0, 3]], names, names)
    k.to_csv(echelon.folder / "k.csv")
    m.iloc[order, order].to_csv(echelon.folder / "m.csv")
    m.iloc[order, order].to_csv(echelon.folder / "columns_only.csv", index=False)
    *done, half, triangle = echelon.batch([
        "eigh k.csv m.csv -o v.csv --labels", "eigh k.csv m.csv --values-only -o w.csv", "eigh gen:hilbert:3 m.csv -o b.h5",
        "eigh k.csv columns_only.csv", "eigh k.csv m.csv --triangle upper"], keep_going=True)
    vectors = pandas.read_csv(echelon.folder / "v.csv", index_col=0)
    assert list(vectors.index) == names and not any(report["exit_code"] for report in done)
    ratios = eigh_ratios(k.values * 1.0, m.values, np.loadtxt(echelon.folder / "w.csv"), vectors.values)
    assert max(ratios.values()) < oracle.LIMIT
    assert list(echelon.load("b.h5", "row_labels")) == [b"base", b"roof", b"floor"]
    assert half["exit_code"] == triangle["exit_code"] == 3 and "sort both alike" in triangle["message"]


def test_the_report_has_the_spectrum_and_the_page_its_plot(echelon):
    long, short, _ = echelon.batch(["eigh gen:spd:200 --highest 150 --values-only -o w.h5 --report long.json",
                                    "eigh gen:hilbert:6 --report short.json", "report long.json short.json -o page.html"])
    numbers = np.array(long["spectrum"]["numbers"])
    assert len(numbers) == 128 and (np.diff(numbers) > 0).all() and (numbers[0], numbers[-1]) == (51, 200)
    assert_array_equal(long["spectrum"]["values"], echelon.load("w.h5", "eigenvalues")[numbers - 51])
    plots = (echelon.folder / "page.html").read_text().split("<h2>Spectra")[1].split("<h2>")[0].split("<figure>")[1:]
    for plot, report, scale in zip(plots, (long, short), (np.array, np.log)):
        heights = [-float(y) for y in re.findall(r'<circle cx="\S+" cy="(\S+)"', plot)]
        assert np.corrcoef(heights, scale(report["spectrum"]["values"]))[0, 1] > 0.999


@pytest.mark.skipif(not shutil.which("gfortran") or not (PROGRAM.parent / "libechelon.so").exists(),
                    reason="needs gfortran and the library")
def test_a_call_from_fortran(tmp_path):
    build = PROGRAM.parent
    subprocess.run(["gfortran", f"-I{ROOT}/include", ROOT / "tests/spectra/modes.f90", f"-L{build}", f"-Wl,-rpath,{build}",
                    "-lechelon", "-o", "modes"], cwd=tmp_path, check=True)
    subprocess.run(["./modes"], cwd=tmp_path, check=True, timeout=TIMEOUT)
