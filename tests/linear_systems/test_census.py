"""One pass over A gives its probes, norms and tests, and the check shares the condition estimate's passes."""

import json
from collections import Counter

import numpy as np
import pytest

import oracle
from harness import ON_CPU, costly, epsilon

N = 290  # more than one tile wide
SLABS = f"{ON_CPU} --device-memory 900K"


def definite(n, dtype):
    return (oracle.hermitian(oracle.random_matrix((n, n), dtype)) + n * np.eye(n)).astype(dtype)


@pytest.mark.parametrize("dtype, ranks, options", [
    ("float64", 1, "--kernels gpu"), ("complex128", 2, SLABS), ("float32", 3, ""),
    *costly(("complex128", 3, "--kernels gpu"), ("complex64", 1, "--kernels gpu"), ("float32", 2, "--kernels gpu"))])
def test_the_probes_and_the_norm_are_those_of_the_scaled_matrix(echelon, dtype, ranks, options):
    general, units = oracle.random_matrix((N, N), dtype), 2.0 ** (np.arange(N) % 9)
    cases = {"general": ("lu", general), "units": ("lu", general * units[:, None]), "turned": ("lu --transpose", general),
             "definite": ("cholesky", definite(N, dtype)), "graded": ("cholesky", definite(N, dtype) * np.outer(units, units))}
    for name, (_, a) in cases.items():
        echelon.save("in.h5", a.astype(dtype), name)
    reports = echelon.batch([f"{command} in.h5:{name} -o {name}.h5" for name, (command, _) in cases.items()],
                            f"--block 16 {options}", ranks=ranks)
    assert options != SLABS or all(report["slabs"] > 1 for report in reports)
    for name, (command, a) in cases.items():
        rows, columns, probes, left, right, summary = (
            echelon.load(f"{name}.h5", f"check/{part}")
            for part in ("row_scales", "column_scales", "probes", "left", "right", "summary"))
        a = (a.T if name == "turned" else a).astype(np.clongdouble) * rows[:, None] * columns
        norm = max(oracle.norm1(a), oracle.norm_inf(a))
        assert max(abs(left - probes @ a).max(), abs(right - probes @ a.T).max()) < 16 * epsilon(dtype) * norm, name
        assert 1 - 1e-5 < summary[0] / norm < (1 + 1e-5 if command != "cholesky" else 2), name


@pytest.mark.parametrize("ranks, options", [(1, ""), (1, f"{ON_CPU} --device-memory 600K")])
def test_one_bad_entry_is_found_wherever_it_lies_in_a_tile(echelon, ranks, options):
    places = [(0, 1), (N - 1, 0), (255, 256), (257, 255), (16, 15), (N - 2, N - 1)]
    for number, place in enumerate(places):
        for kind, change in ("gap", 0.1), ("nan", np.nan):
            a = definite(N, "float64")
            a[place] += change
            echelon.save("in.h5", a, f"{kind}{number}")
    lines = [f"cholesky in.h5:{kind}{number}" for number in range(len(places)) for kind in ("gap", "nan")]
    reports = echelon.batch(lines, f"--block 16 {options}", ranks=ranks, keep_going=True)
    for (i, j), gap, nan in zip(places, reports[::2], reports[1::2]):
        assert "not symmetric" in gap["message"] and f"row {i + 1}, column {j + 1} is" in gap["message"]
        assert f"NaN at row {i + 1}, column {j + 1} " in nan["message"]


def have_like_sizes(a):
    """The rule of the manual's page on arithmetic, from each line's sorted octaves."""
    octaves = np.minimum(np.frexp(abs(a).max())[1] - np.where(a == 0, -99, np.frexp(a)[1]), 31)
    lines = np.sort(np.vstack([octaves, octaves.T]), axis=1)
    quartiles, floors = lines[:, -(-3 * len(a) // 4) - 1], np.where(lines < 31, 0.5 ** (lines + 1), 0)
    means = (floors * (lines <= quartiles[:, None])).mean(axis=1)
    return bool((0.5 ** (quartiles + 1) * 256 > means).all() and quartiles.max() < 31
                and quartiles.max() - lines[:, 1].min() <= 12)


def test_the_census_judges_like_sizes_as_the_histograms_do(echelon):
    n, rng = 200, np.random.default_rng(3)
    even = rng.uniform(0.5, 1, (n, n)) * rng.choice([-1, 1], (n, n))
    matrices = [even + 2.0**power * np.eye(n) for power in (0, 5, 12, 14, 15, 16, 40)]
    for zeros in 49, 50, 51:
        row = even.copy()
        row[7, 10:10 + zeros] = 0
        matrices += [row, row.T]
    matrices += [even + 2.0**power * (np.eye(n) + np.roll(np.eye(n), 1, axis=1) / 2) for power in (10, 12, 14)]
    for number, a in enumerate(matrices):
        echelon.save("in.h5", a, f"a{number}")
    echelon.batch([f"lu in.h5:a{number} -o {number}.h5" for number in range(len(matrices))], "--block 32")
    found = [bool(echelon.load(f"{number}.h5", "check/like_sizes")[0]) for number in range(len(matrices))]
    assert found == [have_like_sizes(a) for a in matrices] and 5 < sum(found) < len(found) - 3


def spans_of_the_check(echelon, command):
    run = echelon(f"{command} --trace trace.json", ranks=1)
    events = json.loads((echelon.folder / "trace.json").read_text())["traceEvents"]
    return run, [event for event in events if event["ph"] == "X" and event["args"]["stage"] == "verify"]


@pytest.mark.parametrize("command", ["lu gen:random:1100", "cholesky gen:spd:1100 -o factor.h5"])
def test_a_matrix_of_even_entries_takes_one_pass(echelon, command):
    launches = Counter(span["name"] for span in spans_of_the_check(echelon, command)[1])
    assert launches["tally_tiles"] == 1
    assert not {"find_nonfinite", "count_moduli", "row_norms", "column_norms"} & set(launches)


def test_levelling_the_balance_changes_rcond_little(echelon):
    a = oracle.random_matrix((1100, 1100), "float64")
    result = echelon(f"inverse {echelon.save('a.h5', a)}").result
    assert result["rcond"] == pytest.approx(oracle.scaled_rcond(a, False), rel=0.02)


@pytest.mark.parametrize("command, triangles", [("cholesky gen:spd:900", 4.4), ("lu gen:random:900", 5.7)])
def test_in_slabs_the_check_and_rcond_share_their_reads_and_keep_what_fits(echelon, command, triangles):
    run, spans = spans_of_the_check(echelon, f"{command} --block 16 {ON_CPU} --device-memory 2400K")
    assert run.report["slabs"] > 1 and any(span["name"] == "tally_tiles" for span in spans)
    read = sum(span["args"]["bytes"] for span in spans if span["name"] == "copy to device")
    assert 1 < read / (900 * 900 * 8 / 2) < triangles
