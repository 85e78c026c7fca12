"""Jobs larger than --device-memory: every operation in slabs, from host memory and from disk."""

import re

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse

from harness import NATIVE, ON_CPU, epsilon, warnings_of
from oracle import random_matrix

N, BLOCK = 401, 8
# One case for each type, which between them have one to three ranks and both backing stores.
CASES = [("float64", 1, "disk"), ("complex64", 1, "host"), ("complex128", 2, "disk"), ("float32", 3, "host")]


def cap_for(command, dtype):
    """Enough for the workspace and a few blocks, which is less where nothing is factored."""
    only_reads = re.match(r"convert|generate|solve \w+\.h5 ", command)
    has_many_rhs = re.match("inverse|solve .*:wide", command)
    rows = 75 if only_reads else 180 if has_many_rhs else 125 if re.match("cholesky|solve .*:S ", command) else 150
    return int(rows * N * {4: 4.5, 8: 8, 16: 18}[np.dtype(dtype).itemsize])


def bits(array):
    return array.shape, array.tobytes()


def positive_definite(order, dtype):
    X = random_matrix((order, order), dtype)
    A = X @ X.conj().T / order + np.eye(order, dtype=dtype)
    return (A + A.conj().T) / 2


def in_slabs(echelon, commands, dtype="float64", ranks=1, store="host", **settings):
    """Runs the commands under the cap, and asserts that each kept to it, in three or more slabs."""
    caps = [cap_for(command, dtype) for command in commands]
    reports = echelon.batch([f"{command} --device-memory {cap}" for command, cap in zip(commands, caps)],
                            f"{ON_CPU} --block {BLOCK}" + " --scratch scratch" * (store == "disk"), ranks=ranks, **settings)
    for command, cap, report in zip(commands, caps, reports):
        assert max(device["peak_bytes"] for device in report["devices"]) <= cap, command
        assert report["exit_code"] or (report["slabs"] >= 3 and report["home"] == store), command
    assert store == "host" or not list((echelon.folder / "scratch").iterdir())
    return reports


def assert_solves(A, X, B):
    norm = np.linalg.norm
    assert norm(A @ X - B, 1) <= 30 * epsilon(X.dtype) * len(A) ** 0.5 * norm(A, 1) * norm(X, 1)


@pytest.mark.parametrize("dtype, ranks, store", CASES)
def test_every_operation_goes_in_slabs(echelon, dtype, ranks, store):
    scales = 2.0 ** np.random.default_rng(1).integers(-6, 6, N)
    A = (random_matrix((N, N), dtype) * scales[:, None]).astype(dtype)
    S = (positive_definite(N, dtype) * np.outer(scales, scales)).astype(dtype)
    B = random_matrix((N, N + 24), dtype)
    for name, array in dict(A=A, S=S, b=B[:, 0], B=B[:, :9], wide=B, tall=B.T).items():
        echelon.save("in.h5", array, name)
    factors = ["cholesky in.h5:S -o {}U.h5", "cholesky in.h5:S --lower -o {}L.h5", "lu in.h5:A -o {}LU.h5",
               "lu in.h5:wide -o {}wide.h5", "lu in.h5:tall -o {}tall.h5"]
    solves = {"in.h5:A in.h5:b": (A, B[:, 0]), "in.h5:A in.h5:B": (A, B[:, :9]), "in.h5:A in.h5:wide": (A, B),
              "in.h5:S in.h5:b --spd": (S, B[:, 0]), "U.h5 in.h5:B": (S, B[:, :9]), "L.h5 in.h5:b": (S, B[:, 0]),
              "LU.h5 in.h5:b": (A, B[:, 0]), "LU.h5 in.h5:B --transpose": (A.T, B[:, :9])}
    whole = echelon.batch([command.format("whole-") for command in factors], f"{ON_CPU} --block {BLOCK}", ranks=1)
    reports = in_slabs(echelon, [
        *(command.format("") for command in factors),
        *(f"solve {operands} -o x{k}.h5" for k, operands in enumerate(solves)),
        "inverse in.h5:A -o inverse.h5", "inverse in.h5:S --spd -o spd.h5",
        "convert in.h5:A --transpose --output-order column -o copy.npy",
        f"generate identity {N} --type {dtype} --shift 2 -o eye.npy"], dtype, ranks, store,
        env={"ECHELON_STAGED": 1 if ranks == 2 else None})

    for name, dataset, report, reference in zip(["U", "L", "LU", "wide", "tall"], ["U", "L", "LU", "LU", "LU"],
                                                reports, whole):
        assert bits(echelon.load(f"{name}.h5", dataset)) == bits(echelon.load(f"whole-{name}.h5", dataset))
        assert (reference["slabs"], reference["home"]) == (1, "device")
        for fact in ("log_abs_det", "rcond"):
            assert report["result"].get(fact) == pytest.approx(reference["result"].get(fact), rel=0.01)
    U = echelon.load("U.h5", "U")
    assert np.allclose(U / scales, scipy.linalg.cholesky(S) / scales, atol=100 * epsilon(dtype))
    for k, (matrix, rhs) in enumerate(solves.values()):
        assert_solves(matrix, echelon.load(f"x{k}.h5", "X"), rhs)
    assert_solves(A.T, echelon.load("inverse.h5", "inverse").T, np.eye(N))
    assert_solves(S.T, echelon.load("spd.h5", "inverse").T, np.eye(N))
    assert all(report["check"]["passed"] for report in reports[:-2])
    assert np.array_equal(np.load(echelon.folder / "copy.npy"), A.T)
    assert np.array_equal(np.load(echelon.folder / "eye.npy"), 3 * np.eye(N))


@pytest.mark.sanitized
def test_options_and_formats_mean_the_same_in_slabs(echelon):
    S = positive_definite(N, "complex128")
    echelon.save("in.h5", np.tril(S) + np.triu(np.full_like(S, np.nan), 1), "lower")
    echelon.save("in.h5", S + 1e-10 * np.tril(S, -1), "nearly")
    echelon.save("in.h5", np.ones((N, N), "complex128"), "ones")
    sparse = scipy.sparse.random(N, N, 0.05, random_state=1) * 1j + scipy.sparse.eye(N)
    scipy.io.mmwrite(echelon.folder / "sparse.mtx", sparse)
    commands = {"cholesky in.h5:lower --triangle lower --scale 2 --shift 1": "U", "cholesky in.h5:nearly": "U",
                "cholesky in.h5:ones --jitter": "U", "lu sparse.mtx --transpose": "LU", "lu a.mtx": "LU"}
    in_slabs(echelon, ["convert in.h5:nearly -o a.mtx",
                       *(f"{command} -o {k}.h5" for k, command in enumerate(commands))], "complex128", ranks=2)
    echelon.batch([f"{command} -o whole{k}.h5" for k, command in enumerate(commands)], f"{ON_CPU} --block {BLOCK}", ranks=1)
    assert np.array_equal(scipy.io.mmread(echelon.folder / "a.mtx"), echelon.load("in.h5", "nearly"))
    for k, dataset in enumerate(commands.values()):
        assert bits(echelon.load(f"{k}.h5", dataset)) == bits(echelon.load(f"whole{k}.h5", dataset))


def test_a_bad_matrix_gets_the_same_message_in_slabs(echelon):
    S = positive_definite(N, "float64")
    for name, (at, value) in dict(nan=((250, 7), np.nan), skew=((20, 280), 0.5), minor=((200, 200), -1)).items():
        damaged = S.copy()
        damaged[at] = value
        echelon.save("in.h5", damaged, name)
    echelon.save("in.h5", np.ones((N, N)), "ones")
    commands = ["lu in.h5:nan --shift 1", "cholesky in.h5:skew", "cholesky in.h5:minor",
                f"solve in.h5:ones gen:ramp:{N}"]
    found = in_slabs(echelon, commands, ranks=2, store="disk", keep_going=True)
    wanted = echelon.batch(commands, f"--block {BLOCK}", keep_going=True)
    assert [report["exit_code"] for report in found] == [3, 3, 4, 4]
    assert [report["message"] for report in found] == [report["message"] for report in wanted]


def test_any_cap_is_kept_or_refused_at_once(echelon):
    commands = [f"{operation} --device-memory {cap}K" for cap in (20, 200, 500, 1300, 1700, 2100, 2500, 4000)
                for operation in (f"cholesky gen:spd:{N}", f"lu gen:random:{N}", f"solve gen:random:{N} gen:ramp:{N}")]
    reports = echelon.batch(commands, ON_CPU, keep_going=True, ranks=1)
    for command, report in zip(commands, reports):
        assert report["devices"][0]["peak_bytes"] <= 1024 * int(command.split()[-1][:-1]), command
        assert report["exit_code"] == 0 or "even in slabs a rank needs" in report["message"], report["message"]
    assert [report["exit_code"] for report in reports[:3] + reports[6:]] == [5] * 3 + [0] * 18
    assert {report["home"] for report in reports[6:]} == {"host", "device"}


def test_half_the_default_block_keeps_a_job_on_the_device(echelon):
    caps = {"cholesky gen:spd:600": 4100, "lu gen:random:600": 5600, "solve gen:random:600 gen:ramp:600": 5600,
            "rref gen:random:600": 5600, "inverse gen:random:600 --verify full": 11500}
    reports = echelon.batch([f"{command} {option}" for command, cap in caps.items()
                             for option in (f"--device-memory {cap}K", "--block 64")], ON_CPU, ranks=1)
    for command, tight, chosen in zip(caps, reports[::2], reports[1::2]):
        assert (tight["home"], tight["block"], tight["check"]) == ("device", 64, chosen["check"]), command


def test_what_cannot_go_in_slabs_says_so(echelon):
    commands = [f"rref gen:random:{N}", f"dft gen:random:{N}", f"lu gen:random:{N} --verify full",
                f"solve gen:spd:{N} gen:ramp:{N} --mixed"]
    *refused, mixed = in_slabs(echelon, commands, keep_going=True)
    assert all(report["exit_code"] == 5 and "cannot go in slabs" in report["message"] for report in refused)
    assert mixed["result"]["fell_back"] and "--mixed" in warnings_of(mixed)[0]


def test_the_hosts_memory_is_budgeted(echelon):
    command = f"lu gen:random:12000 --device-memory 200M {NATIVE}"
    run = echelon(command, env={"SLURM_MEM_PER_NODE": 1000}, expect=5, ranks=2)
    assert "host memory" in run.stderr and "--scratch" in run.stderr and run.report["seconds"]["compute"] == 0
    run = echelon("lu gen:random:3000000 --scratch scratch --block 8", expect=5)
    assert "not enough scratch space" in run.stderr


def test_the_limit_on_one_buffer_refuses_nothing(echelon):
    run = echelon("generate ramp 40000000 --device cpu", env={"POCL_MEMORY_LIMIT": 1}, ranks=1)
    assert run.report["slabs"] >= 2 and "slabs" in run.stdout


@pytest.mark.parametrize("size", ["G", "-1G", "0", "20Q", "inf"])
def test_a_size_is_a_number_and_a_unit(echelon, size):
    assert "500M or 20G" in echelon(["lu", "gen:random:4", "--device-memory", size], expect=2, ranks=1).stderr


@pytest.mark.parametrize("ranks, scratch", [(1, ""), (2, "--scratch scratch")])
def test_an_out_of_core_result_can_be_kept(echelon, ranks, scratch):
    S, b = positive_definite(N, "float64"), np.arange(1.0, N + 1)
    echelon.save("S.h5", S)
    cap = f"--device-memory {cap_for('lu', 'float64')}"
    reports = echelon.batch([
        f"convert S.h5 --keep S --device-memory {cap_for('convert', 'float64')}",
        f"cholesky kept:S --keep U {cap}", f"lu kept:S --keep LU {cap}", f"solve kept:U gen:ramp:{N} -o x.h5 {cap}",
        f"solve kept:LU gen:ramp:{N} -o y.h5", "convert kept:U:/U --type float32 --block 5 -o U.h5"],
        f"{ON_CPU} --block {BLOCK} {scratch}", ranks=ranks)
    assert [report["home"] for report in reports] == ["disk" if scratch else "host"] * 5 + ["device"]
    assert_solves(S, echelon.load("x.h5", "X"), b)
    assert_solves(S, echelon.load("y.h5", "X"), b)
    assert np.allclose(echelon.load("U.h5", "A"), scipy.linalg.cholesky(S), atol=1e-6)
    assert not list(echelon.folder.glob("scratch/*"))


@pytest.mark.costly
def test_integer_products_give_the_same_factors_in_slabs(echelon):
    commands = [f"{operation} gen:spd:700 --arithmetic integer --block 16 -o {operation}{cap}.h5 --device-memory {cap}"
                for operation in ("cholesky", "lu") for cap in ("1G", "6M")]
    reports = echelon.batch(commands, ON_CPU, ranks=1)
    assert [report["slabs"] > 1 for report in reports] == [False, True] * 2
    for operation, dataset in ("cholesky", "U"), ("lu", "LU"):
        assert bits(echelon.load(f"{operation}1G.h5", dataset)) == bits(echelon.load(f"{operation}6M.h5", dataset))


def test_a_wide_matrix_is_cut_into_columns(echelon):
    A = random_matrix((3, 30000), "float64")
    in_slabs(echelon, [f"convert {echelon.save('a.h5', A)} --scale 2 -o b.h5"], ranks=2)
    assert np.array_equal(echelon.load("b.h5", "A"), 2 * A)


@pytest.mark.parametrize("fault, code", [("result:1:1", 6), ("device:900:1", 5), ("allocation:25:0", 5),
                                         ("read:8:1", 3), ("write:20:1", 5)])
@pytest.mark.sanitized
def test_a_fault_on_one_rank_ends_all(echelon, fault, code):
    name = echelon.save("a.h5", random_matrix((N, N), "float64"))
    echelon(f"lu {name} {ON_CPU} --block {BLOCK} --device-memory {cap_for('lu', 'float64')} --scratch . -o out.h5",
            ranks=2, env={"ECHELON_INJECT": fault}, expect=code)
    assert "out.h5" not in echelon.files()


@pytest.mark.costly
def test_no_bit_of_a_solution_depends_on_where_its_slabs_end(echelon):
    caps = 2900, 3100  # under the first, the last column has a slab to itself
    echelon.batch([f"solve gen:random:201 gen:random:201x1201 --device-memory {cap}K -o {cap}.h5" for cap in caps],
                  f"{ON_CPU} --block {BLOCK} --arithmetic integer", ranks=1)
    assert len({bits(echelon.load(f"{cap}.h5", "X")) for cap in caps}) == 1
