"""--depth: groups of narrow blocks give right results, with the same bits on any number of ranks and in slabs."""

import signal
import time

import h5py
import numpy as np
import pytest

import oracle
from harness import NATIVE, ON_CPU, costly, epsilon, finish
from support.faults import run_with_fault

N = 347  # Cholesky's first groups then go in two stages, which cross from the first to the second
SHAPES = ["--block 13 --depth 65", *costly("--block 8 --depth 64", "--block 5 --depth 15", "--block 32 --depth 640")]
LIMIT = 30


def datasets(echelon, name):
    with h5py.File(echelon.folder / name, "r") as file:
        return {key: item[()] for key, item in file.items() if isinstance(item, h5py.Dataset)}


def bits(result):
    return {key: np.asarray(value).tobytes() for key, value in result.items()}


def problems(echelon, dtype):
    """Each command, with its residual in units of the rounding error."""
    A, S = oracle.random_matrix((N, N), dtype), oracle.with_condition(N, 100, dtype, definite=True)
    tall, B = oracle.random_matrix((N, 150), dtype, 1), oracle.random_matrix((N, 9), dtype, 2)
    wide = np.ascontiguousarray(tall.T)
    for name, matrix in dict(A=A, S=S, tall=tall, wide=wide, B=B).items():
        echelon.save(f"{name}.h5", matrix)

    def lu(matrix):
        return lambda r: oracle.product_ratio(matrix[r["permutation"]], *oracle.split_lu(r["LU"]))

    def qr(matrix):
        def ratio(r):
            deviation = oracle.norm1(r["Q"].conj().T @ r["Q"] - np.eye(r["Q"].shape[1])) / (N * epsilon(dtype))
            return max(oracle.product_ratio(matrix, r["Q"], np.triu(r["R"])), deviation)
        return ratio

    return {
        "cholesky S.h5": lambda r: oracle.product_ratio(S, r["U"].conj().T, r["U"]),
        "cholesky S.h5 --lower": lambda r: oracle.product_ratio(S, r["L"], r["L"].conj().T),
        "lu A.h5": lu(A),
        "lu tall.h5": lu(tall),
        "lu wide.h5": lu(wide),
        "solve A.h5 B.h5": lambda r: oracle.solve_ratio(A, r["X"], B),
        "solve S.h5 A.h5 --spd": lambda r: oracle.solve_ratio(S, r["X"], A),
        "inverse A.h5": lambda r: oracle.inverse_ratio(A, r["inverse"]),
        "inverse S.h5 --spd": lambda r: oracle.inverse_ratio(S, r["inverse"]),
        "qr tall.h5 --mode complete": qr(tall),
        "qr wide.h5": qr(wide),
    }


def run(echelon, commands, options, **settings):
    """Without the check, so that no retry or refinement can hide a wrong sweep."""
    reports = echelon.batch([f"{line} -o {at}.h5" for at, line in enumerate(commands)], f"--verify off {options}", **settings)
    return reports, [datasets(echelon, f"{at}.h5") for at in range(len(commands))]


@pytest.mark.parametrize("dtype, options, counts", [
    ("float64", "", (3, *costly(2, 4, 5))), *costly(("complex64", "", (3,)), ("float32", "--kernels gpu", (2,)),
                                                   ("complex128", "", (5,)), ("float64", "--arithmetic integer", (3,)))])
def test_groups_are_right_and_the_same_on_any_number_of_ranks(echelon, dtype, options, counts):
    ratios = problems(echelon, dtype)
    commands = [(line, shape) for shape in SHAPES for line in ratios]
    lines = [" ".join(command) for command in commands]
    reports, alone = run(echelon, lines, options, ranks=1)
    for (line, shape), report, result in zip(commands, reports, alone):
        assert shape == f"--block {report['block']} --depth {report['depth']}"
        assert ratios[line](result) < LIMIT, (line, shape)
    # The last has a second queue on any device.
    for ranks, env in [(count, {}) for count in counts] + [(1, {"ECHELON_STAGED": "1"})] + costly((2, {"ECHELON_STAGED": "1"})):
        _, results = run(echelon, lines, options, ranks=ranks, env=env)
        assert not [line for line, one, many in zip(lines, alone, results) if bits(one) != bits(many)], (ranks, env)


def test_ranks_that_take_turns_on_a_card_give_the_bits_of_one(echelon):
    """The portable GPU kernels make any device count as a card."""
    ratios = problems(echelon, "float64")
    lines, options = ["cholesky S.h5", "solve A.h5 B.h5"], "--kernels gpu --block 40 --depth 80"
    alone, shared = (run(echelon, lines, options, ranks=ranks)[1] for ranks in (1, 3))
    for line, one, many in zip(lines, alone, shared):
        assert ratios[line](many) < LIMIT and bits(one) == bits(many), line


def test_choleskys_stages_wait_for_their_parts_and_cross_only_at_one_cut(echelon):
    """At this order the cut moves twice. In such small pieces a right half comes long after the left one."""
    S = oracle.with_condition(700, 100, "float64", definite=True)
    lines = [f"cholesky {echelon.save('S.h5', S)} --block 16 --depth 32"]
    (alone,), (many,) = (run(echelon, lines, "", ranks=ranks, env={"ECHELON_PIECE_BYTES": 1024})[1] for ranks in (1, 3))
    assert oracle.product_ratio(S, many["U"].conj().T, many["U"]) < LIMIT and bits(alone) == bits(many)


@pytest.mark.parametrize("ranks", [2, *costly(1, 3)])
def test_slabs_may_cut_a_group(echelon, ranks):
    problems(echelon, "float64")
    lines = ["cholesky S.h5", "lu A.h5", "solve A.h5 B.h5", "solve S.h5 B.h5 --spd"]
    options = f"{ON_CPU} {NATIVE} --block 4 --depth 20"
    _, whole = run(echelon, lines, options, ranks=1)
    reports, results = run(echelon, lines, f"{options} --device-memory {540 if ranks > 1 else 600}K", ranks=ranks)
    assert all(report["slabs"] >= 2 for report in reports)
    for line, one, other, name in zip(lines, whole, results, ("U", "LU", "X", "X")):
        assert one[name].tobytes() == other[name].tobytes(), line


def test_the_depth_and_the_block_settle_each_other(echelon):
    options = ["--block 24", "--depth 200", "--depth 4099", "--block 10 --depth 30"]
    reports = echelon.batch([f"lu gen:random:90 {option}" for option in options] + ["ref gen:random:90 --block 8 --depth 32"], ON_CPU)
    assert [(report["block"], report["depth"]) for report in reports] == [(24, 24), (50, 200), (4099, 4099), (10, 30), (8, 8)]
    assert "--depth 20 is not a multiple of --block 8" in echelon("lu gen:random:90 --block 8 --depth 20", expect=2).stderr


def test_least_squares_takes_the_depth_or_reports_none(echelon):
    fit = "lstsq gen:random:{0}x{1} gen:ramp:{0}".format
    lines = [fit(130, 50), f"{fit(130, 50)} --depth 20", f"{fit(9000, 3)} --depth 20", "qr gen:random:9000x3 --depth 20"]
    lines += [f"{line} --block 10 --depth 20" for line in (fit(130, 5), "qr gen:random:130x5")]
    assert [report["depth"] for report in echelon.batch(lines, ON_CPU)] == [None, 20, None, None, 20, 20]
    assert "--depth has no effect" in echelon(f"{lines[2]} --plan").stdout


def test_a_tall_matrix_is_streamed_where_its_depth_does_not_fit(echelon):
    lines = ["lstsq gen:random:3000x200 gen:ramp:3000", "qr gen:random:3000x200 --mode r"]
    plans = echelon.batch(lines, f"{ON_CPU} --depth 16 --plan", ranks=1)
    limits = [f"--device-memory {plan['plan']['device_bytes'][0] * 5 // 4096}K" for plan in plans]
    plans = echelon.batch([f"{line} {limit} --depth {depth}" for depth in (16, 200) for line, limit in zip(lines, limits)],
                          f"{ON_CPU} --plan", ranks=1)
    assert [plan["depth"] for plan in plans] == [16, 16, None, None]


def test_the_depth_changes_the_order_of_the_sums(echelon):
    problems(echelon, "float64")
    lines = ["cholesky S.h5", "lu A.h5", "inverse A.h5", "qr tall.h5", "solve S.h5 B.h5 --triangular upper"]
    shallow, deep = (run(echelon, lines, f"--block 8 --depth {depth}")[1] for depth in (8, 32))
    assert not [line for line, one, other in zip(lines, shallow, deep) if bits(one) == bits(other)]


@pytest.mark.parametrize("command, fault", [
    ("cholesky gen:spd:400", "device:70:1"), ("lu gen:random:400", "device:150:2"),
    *costly(*((command, f"device:{count}:{count % 3}") for count in (41, 60, 97) for command in (
        "cholesky gen:spd:400", "inverse gen:random:400", "qr gen:random:400", "solve gen:random:400 gen:random:400")))])
def test_a_fault_inside_a_group_ends_every_rank(echelon, command, fault):
    assert run_with_fault(echelon.folder, f"{command} --block 8 --depth 40", fault, ranks=3).report["exit_code"] == 5


@pytest.mark.parametrize("ranks", [2, *costly(1)])
def test_a_signal_ends_a_grouped_sweep(echelon, ranks):
    (echelon.folder / "a.job").write_text("cholesky gen:spd:400\ncholesky gen:spd:400 --repeat 1000000\n")
    process = echelon.start("run a.job --block 8 --depth 40", ranks=ranks)
    next(line for line in process.stdout if line.startswith("[2/2]"))
    time.sleep(0.2)
    process.send_signal(signal.SIGUSR1)
    _, stderr = finish(process, timeout=30)
    assert process.returncode == 75, stderr
