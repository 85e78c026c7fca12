"""Run on three ranks. The last makes another call than the rest; all must get one error, and then work on."""

import os
import sys
import warnings

import numpy as np
import pandas as pd
from mpi4py import MPI
from numpy.testing import assert_allclose

sys.path.insert(0, os.path.dirname(__file__))
import echelon
from echelon._library import Handle, call
from ranks import Part, random, run

A, B = np.diag([1.0, 2, 4]) + np.eye(3, k=1), np.array([1.0, 2, 3])


def refused_alike(comm, text, usual, odd, code=2):
    try:
        (odd if comm.rank == comm.size - 1 else usual)()
        outcome = None
    except echelon.Error as error:
        outcome = error.exit_code, str(error)
    outcomes = comm.allgather(outcome)
    assert len(set(outcomes)) == 1 and outcome and outcome[0] == code and text in outcome[1], (text, outcomes)


def check_calls_of_the_library(context):
    comm = context.comm
    matrix, target = (Part(context, A, "C").on(-1) for _ in range(2))
    result = run(context, "inverse", matrix.handle)
    calls = [lambda: Part(context, A, "C").on(0),
             lambda: call("matrix_create_named", context._handle, "gen:spd:3", Handle("matrix").place),
             lambda: call("matrix_create_kept", result, None, Handle("matrix").place),
             lambda: call("matrix_set_labels", matrix.handle, None, None),
             lambda: run(context, "lu", matrix.handle),
             lambda: call("result_copy", result, None, target.handle),
             lambda: call("result_save", result, "never.h5", None)]
    for usual in calls:
        for odd in calls:
            if odd is not usual:
                refused_alike(comm, "differ in their call", usual, odd)
    refused_alike(comm, "its settings", calls[4], lambda: run(context, "lu", matrix.handle, scratch="."))
    refused_alike(comm, "labels of the matrix's columns", lambda: call("matrix_set_labels", matrix.handle, None, "a\nb\nc"),
                  lambda: call("matrix_set_labels", matrix.handle, "a\nb\nc", "a\nc\nb"))
    call("result_copy", result, None, target.handle)
    assert_allclose(target.values, np.linalg.inv(A))


def check_copies(context):
    """The last rank's lies the other way."""
    comm = context.comm
    is_last = comm.rank == comm.size - 1
    for dtype in ("float32", "float64", "complex64", "complex128"):
        a = random((4, 4), dtype) * (1 - np.eye(4, dtype=dtype))
        for triangle, is_read in [(None, np.ones((4, 4))), ("lower", np.tri(4)), ("upper", np.tri(4).T)]:
            part = Part(context, a, "F" if is_last else "C").on(-1)

            def convert():
                run(context, "convert", part.handle, triangle=triangle)

            convert()
            for place in [(0, 0), (0, 3), (3, 0), (2, 1), (2, 3), (3, 3)]:
                part.values[place] += is_last * (1j if "complex" in dtype and place[0] != place[1] else 1)
                if is_read[place]:
                    refused_alike(comm, "A differs between ranks", convert, convert)
                else:
                    convert()
                part.values[...] = a
    for odd in (A.T, A[::-1], -A):
        refused_alike(comm, "A differs", lambda: echelon.gram(A, context=context), lambda: echelon.gram(odd, context=context))
    for name in ("b", "add_diagonal"):
        refused_alike(comm, "differs", lambda: echelon.solve(A, **{"b": B, name: B}, context=context),
                      lambda: echelon.solve(A, **{"b": B, name: B[::-1]}, context=context))


def check_calls_of_the_package(comm):
    def solve(a=A, b=B, **options):
        return lambda: echelon.solve(a, b, comm=comm, **options)

    factor, other = echelon.lu(A, comm=comm), echelon.lu(2 * A, comm=comm)
    kernel, private = echelon.kernel("gaussian", B, comm=comm), echelon.kernel("gaussian", B)
    series = pd.Series(B, list("abc"))
    for text, usual, odd in [
        ("add_diagonal differs", solve(), solve(add_diagonal="gen:ramp:3")),
        ("its settings", solve(), solve(shift=1)),
        ("its settings", solve(shift=0.3), solve(shift=0.1 + 0.2)),
        ("its settings", solve(), solve(kernels="gpu")),
        ("unknown setting", solve(), solve(shfit=1)),
        ("null character", solve(), solve(verify="\0")),
        ("null character", solve(b="b.csv"), solve(b="b\0")),
        ("takes an echelon.Context", solve(), solve(context=5)),
        ("`labels`", solve(), solve(labels=True)),
        ("with labels", solve(), solve(b=series)),
        ("labels of the matrix's rows", solve(b=series), solve(b=series.set_axis(list("acb")))),
        ("their call", solve(), lambda: echelon.multiply(A, B, comm=comm)),
        ("their call", solve(), lambda: echelon.Context(comm)),
        ("their call", solve(), lambda: factor["LU"]),
        ("their call", lambda: factor["LU"], lambda: factor.save("never.h5")),
        ("the dataset", lambda: factor["LU"], lambda: factor["permutation"]),
        ("no dataset", lambda: factor["LU"], lambda: factor["U"]),
        ("the path", lambda: factor.save("never.h5"), lambda: factor.save("nor.h5")),
        ("the result", solve(factor), solve(other)),
        ("differ", solve(factor), solve()),
        ("differ", solve(factor), solve(kernel)),
        ("differ", solve(kernel), solve(private)),
        ("A differs", solve(), solve("gen:spd:3")),
        ("B differs", solve(), solve(b=B[:, None])),
    ]:
        refused_alike(comm, text, usual, odd)
        refused_alike(comm, text, odd, usual)
    refused_alike(comm, "masked", solve(), solve(b=np.ma.masked_less(B, 2)), code=3)
    if comm.size > 2:
        refused_alike(comm, "add_diagonal differs", solve(add_diagonal=B), solve())
    assert not os.path.exists("never.h5")
    try:
        echelon.cholesky(np.diag([1.0, 1, -1]), block=1, comm=comm)
        raise AssertionError("it was not refused")
    except echelon.NoResultError as error:
        assert error.facts["failed_minor"] == 3

    is_last = comm.rank == comm.size - 1
    assert_allclose(solve(add_diagonal=B if is_last else None)(), np.linalg.solve(A + np.diag(B), B))
    assert_allclose(solve(private)(), np.linalg.solve(np.asarray(private), B))
    for closed, use in [(factor, solve(factor)), (factor, lambda: factor["LU"]), (factor, lambda: factor.save("never.h5")),
                        (kernel, solve(kernel)), (other.context, solve(other))]:
        if is_last:
            closed.close()
        refused_alike(comm, "has been closed", use, use)
    assert_allclose(solve()(), np.linalg.solve(A, B))


def check_labels_from_one_rank(comm):
    days = pd.date_range("2024-01-01", periods=3)
    a, b = pd.DataFrame(A, days, days), pd.Series(B, days)[::-1]
    x = echelon.solve(a if comm.rank == 0 else None, b if comm.rank == comm.size - 1 else None, comm=comm, labels=True)
    assert x.index.equals(days)
    assert_allclose(x, np.linalg.solve(A, B))


def check_a_rank_that_leaves(comm, leave):
    context = echelon.Context(comm)
    matrix = Part(context, A, "C").on(0)
    if comm.rank == comm.size - 1:
        leave(context)
        return
    for _ in range(2):
        try:
            run(context, "lu", matrix.handle)
        except echelon.Error as error:
            assert "another rank has destroyed the context or finalized MPI" in str(error)
        else:
            raise AssertionError("not refused")


def main():
    warnings.filterwarnings("ignore", ".*(core binding|share one GPU)")
    world = MPI.COMM_WORLD
    pair = world.Split(world.rank == 0)
    for comm in [pair] * (pair.size == 2) + [world]:
        with echelon.Context(comm) as context:
            check_calls_of_the_library(context)
            check_copies(context)
        check_calls_of_the_package(comm)
        check_labels_from_one_rank(comm)
        check_a_rank_that_leaves(comm, echelon.Context.close)
        comm.Barrier()
    check_a_rank_that_leaves(world, lambda context: MPI.Finalize())
    print("passed")


main()
