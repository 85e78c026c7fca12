"""On 4 ranks: the calls that go to the real routine, and what the host program must find unchanged."""

import ctypes
import os
import signal
import time

import numpy as np

from client import (LARGE, OURS, REAL, WORLD, Grid, Matrix, call, call_real, invoke, large_zero_matrix, positive_definite, printed,
                    random_matrix, segments, workspace)

SQUARE, N, BLOCKS = [[0, 1], [2, 3]], 12, (2, 2)
rng = np.random.default_rng(0)
a, b, spd = random_matrix(rng, N, N, "float64"), random_matrix(rng, N, 2, "float64"), positive_definite(rng, N, "float64")


def as_scalapack(outcome, name, make_arguments, **variables):
    """ScaLAPACK's own INFO, complaints and bits, which it gives only if the data reached it unchanged."""
    with Grid(SQUARE, ECHELON_SCALAPACK_MIN=10 ** 6) as grid:
        expected = make_arguments(grid)
        info, complaints = call_real(name, *expected)
    with Grid(SQUARE, **variables) as grid:
        given = make_arguments(grid)
        assert call(name, *given, outcome=outcome, info=info)[1] == complaints
    for ours, theirs in zip(given, expected):
        assert not isinstance(ours, Matrix) or ours.local.tobytes() == theirs.local.tobytes(), name
    return info


def system(grid, matrix=a, order=None, blocks=BLOCKS, offset=(0, 0), **of_b):
    A = Matrix(grid, matrix, blocks, offset)
    return order or len(matrix), 2, A, A.pivot_array(), Matrix(grid, np.resize(b, (len(matrix), 2)), blocks, **of_b)


def eigenproblem(grid, job="V", short_on=None, **of_z):
    work = 1 if short_on == WORLD.rank else 2000
    return (job, "L", N, Matrix(grid, spd, BLOCKS), np.zeros(N), Matrix(grid, a, BLOCKS, **of_z), np.zeros(2000), work,
            np.zeros(200, np.intc), 200)


def process_state():
    libc = ctypes.CDLL(None)
    environ = ctypes.POINTER(ctypes.c_char_p).in_dll(libc, "environ")
    variables = sorted(environ[i] for i in range(next(i for i in range(10 ** 6) if not environ[i])))
    handlers = []
    for number in range(1, 32):
        action = (ctypes.c_void_p * 32)()
        libc.sigaction(number, None, action)
        handlers.append(action[0])
    return variables, handlers, signal.pthread_sigmask(signal.SIG_BLOCK, []), os.sched_getaffinity(0)


def the_host_program_finds_all_as_it_was():
    """First, since it needs the drivers to start. The ranks that lend their data start none, and sleep."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[WORLD.rank % len(cores)]])
    with Grid(SQUARE) as grid:
        before, threads, mapped = process_state(), len(os.listdir("/proc/self/task")), segments()
        call("gesv", *system(grid))
        assert process_state() == before and segments() == mapped + 1
        assert WORLD.rank == 0 or len(os.listdir("/proc/self/task")) == threads
        A = Matrix(grid, np.eye(800, dtype="complex128"), (64, 64))
        grid.comm.Barrier()
        began = time.process_time()
        call("potri", "L", 800, A)
        worked = grid.comm.allgather(time.process_time() - began)
        assert max(worked[1:]) < worked[0] / 5, worked
    assert segments() == mapped
    os.sched_setaffinity(0, cores)


def bad_arguments_get_scalapacks_own_complaint():
    def short_leading_dimension(grid):
        arguments = system(grid)
        arguments[2].descriptor[8] = 1 if WORLD.rank == 2 else arguments[2].descriptor[8]
        return arguments

    for name, make_arguments in (
        ("gesv", lambda grid: system(grid, offset=(1, 1))),
        ("gesv", lambda grid: system(grid, blocks=(2, 3))),
        ("gesv", lambda grid: system(grid, source=(1, 0))),
        ("gesv", lambda grid: system(grid, order=N + 3)),
        ("gesv", lambda grid: system(grid, order=-1)),
        ("gesv", short_leading_dimension),
        ("getrs", lambda grid: ("X", *system(grid))),
        ("potrf", lambda grid: ("X", N, Matrix(grid, spd, BLOCKS))),
        ("syevd", lambda grid: eigenproblem(grid, job="N")),
        ("syevd", lambda grid: eigenproblem(grid, source=(1, 0))),
    ):
        assert as_scalapack("a bad argument", name, make_arguments) < 0
    assert as_scalapack("ranks differ", "gesv", lambda grid: system(grid, order=N - (WORLD.rank == 3))) == -1
    assert as_scalapack("too little workspace", "syevd", lambda grid: eigenproblem(grid, short_on=1)) == -14


def matrices_without_a_result_get_scalapacks_own_info():
    indefinite, singular, spoilt = spd.copy(), a.copy(), a.copy()
    indefinite[6, 6], singular[:, 4], spoilt[3, 5] = -1, 0, np.nan
    assert as_scalapack("not positive definite", "potrf", lambda grid: ("U", N, Matrix(grid, indefinite, BLOCKS))) == 7
    assert as_scalapack("singular", "gesv", lambda grid: system(grid, singular)) == 5
    as_scalapack("NaN", "gesv", lambda grid: system(grid, spoilt))
    with Grid(SQUARE, ECHELON_SCALAPACK_DEVICE="0,0,0") as grid:
        A = Matrix(grid, singular[:, :8], BLOCKS, (2, 4))
        call("getrf", N, 8, A, A.pivot_array(), info=5)
        A = Matrix(grid, singular, BLOCKS, (2, 4))
        pivots = A.pivot_array()
        call("getrf", N, N, A, pivots, outcome="singular", info=5)
        work = workspace("getri", (N, A, pivots), ("float64", np.intc))
        call("getri", N, A, pivots, *work, outcome="passed on", info=5)


def a_repeated_row_gets_scalapacks_own_info():
    """Our last pivot may be rounding noise where ScaLAPACK's is zero, or negative."""
    for seed in range(4):
        own, order = np.random.default_rng(seed), [*range(150), 3, *range(151, 200)]
        general, hermitian = random_matrix(own, 200, 200, "float64")[order], positive_definite(own, 200, "float64")[order][:, order]
        as_scalapack("singular", "gesv", lambda grid: system(grid, general, blocks=(32, 32)))
        as_scalapack("passed on: A is", "potrf", lambda grid: ("L", 200, Matrix(grid, hermitian, (32, 32))))


def a_failed_check_is_told_without_a_log():
    """The last column grows 2^79-fold, which no check lets pass."""
    growing = np.eye(80) - np.tril(np.ones((80, 80)), -1)
    growing[:, -1] = rng.uniform(0.5, 1, 80)
    as_scalapack("passed on: its check failed", "gesv", lambda grid: system(grid, growing), ECHELON_SCALAPACK_LOG=0)


def empty_work_is_passed_on():
    def product(grid, k, alpha):
        return "N", "N", N, N, k, np.float64(alpha), *(Matrix(grid, a, BLOCKS) for _ in "AB"), np.float64(2), Matrix(grid, a, BLOCKS)

    as_scalapack("nothing to compute", "gemm", lambda grid: product(grid, 0, 1))
    as_scalapack("nothing to compute", "gemm", lambda grid: product(grid, N, 0))
    as_scalapack("nothing to compute", "potrf", lambda grid: ("U", 0, Matrix(grid, spd, BLOCKS)))


def rank_0_sets_the_threshold():
    as_scalapack("under the threshold", "gesv", system, ECHELON_SCALAPACK_MIN=N + 1 if WORLD.rank == 0 else 0)
    as_scalapack("under the threshold", "gesv", system, ECHELON_SCALAPACK_MIN="")
    as_scalapack(None, "gesv", system, ECHELON_SCALAPACK_MIN="", ECHELON_SCALAPACK_LOG="")
    with Grid(SQUARE, ECHELON_SCALAPACK_MIN=N if WORLD.rank == 0 else "") as grid:
        call("gesv", *system(grid))
    with Grid(SQUARE, ECHELON_SCALAPACK_MIN="many") as grid, printed() as lines:
        assert invoke(OURS, "pdgesv", *system(grid)) == 0
    assert WORLD.rank > 0 or 'ECHELON_SCALAPACK_MIN is "many"' in lines[0] and "under the threshold" in lines[1]


def without_a_gpu_nothing_is_taken_by_default():
    with Grid(SQUARE, ECHELON_SCALAPACK_MIN="", ECHELON_SCALAPACK_DEVICE="cpu") as grid:
        A = large_zero_matrix(grid)
        for _ in range(2):
            call("potrf", "L", LARGE, A, outcome="no GPU", info=1)


def a_missing_device_or_too_little_memory_loses_nothing():
    as_scalapack("there is no device 63", "gesv", system, ECHELON_SCALAPACK_DEVICE=63)
    with Grid([[3, 2], [1, 0]], ECHELON_SCALAPACK_DEVICE_MEMORY="1K") as grid:  # rank 3 has opened no device yet
        A = Matrix(grid, spd, BLOCKS)
        call("potrf", "L", N, A, outcome="memory")
        assert np.allclose(np.tril(A.collect()), np.linalg.cholesky(spd))
    as_scalapack("host memory is short", "gesv", system, SLURM_MEM_PER_NODE=1)
    with Grid(SQUARE, ECHELON_WINDOW="off") as grid:  # the stage is kept, but the lenders' buffers have no room
        call("gesv", *system(grid))
        os.environ["SLURM_MEM_PER_NODE"] = "1"
        call("gesv", *system(grid), outcome="host memory is short")


def a_process_outside_the_grid_hears_from_scalapack():
    with Grid([[1, 2]]) as grid:
        if grid.is_inside:
            call("gesv", *system(grid))
            return
        arguments = "pdpotrf", "L", N, np.zeros(1), 1, 1, np.array([1, -1, N, N, 2, 2, 0, 0, 1], np.intc)
        with printed():
            infos = invoke(OURS, *arguments), invoke(REAL, *arguments)
        assert infos == (-602, -602)


the_host_program_finds_all_as_it_was()
bad_arguments_get_scalapacks_own_complaint()
matrices_without_a_result_get_scalapacks_own_info()
a_repeated_row_gets_scalapacks_own_info()
a_failed_check_is_told_without_a_log()
empty_work_is_passed_on()
rank_0_sets_the_threshold()
without_a_gpu_nothing_is_taken_by_default()
a_missing_device_or_too_little_memory_loses_nothing()
a_process_outside_the_grid_hears_from_scalapack()
print("passed")
