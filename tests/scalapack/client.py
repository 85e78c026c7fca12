"""A ScaLAPACK program in Python, for the scripts beside it. LD_PRELOAD puts libechelon_scalapack.so before ScaLAPACK.

Every rank makes the same whole matrices from the same seed, and holds its part of each."""

import contextlib
import ctypes
import os
import re
import tempfile
from pathlib import Path

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
OURS = ctypes.CDLL(None)
REAL = ctypes.CDLL(os.environ["SCALAPACK_LIBRARY"])
PREFIX = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
LINE = re.compile(r"echelon: (p\w+) (-?\d+) x (-?\d+) (taken, \d+\.\d\d s|passed on: .+)")
LARGE = 5000  # above every default threshold
GAP = 3  # rows of a local array that belong to no matrix


def pointer(value):
    if isinstance(value, str):
        return ctypes.c_char_p(value.encode())
    if isinstance(value, (np.ndarray, np.inexact)):
        return np.asarray(value).ctypes.data_as(ctypes.c_void_p)
    return ctypes.byref(ctypes.c_int(value))


class Grid:
    """Of the world's ranks in `members`, a table. `variables` hold while it lasts."""

    def __init__(self, members, **variables):
        members = np.asfortranarray(members, np.intc)
        self.shape = members.shape
        self.before = dict(os.environ)
        os.environ.update({name: str(value) for name, value in variables.items()})
        context = ctypes.c_int()
        REAL.Cblacs_get(-1, 0, ctypes.byref(context))
        REAL.Cblacs_gridmap(ctypes.byref(context), pointer(members), self.shape[0], *self.shape)
        self.context = context.value
        found = np.argwhere(members == WORLD.rank)
        self.is_inside = len(found) > 0
        self.place = tuple(found[0]) if self.is_inside else None
        self.comm = WORLD.Split(0 if self.is_inside else MPI.UNDEFINED, np.ravel_multi_index(self.place or (0, 0), self.shape))

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if self.is_inside and not kind:
            REAL.Cblacs_gridexit(self.context)
            self.comm.Free()
        for name in set(os.environ) - set(self.before):
            del os.environ[name]
        os.environ.update(self.before)


class Matrix:
    """`values`, at `offset` in a larger matrix whose other entries are NaN. A source of -1 replicates that axis.
    With `first_blocks` the descriptor is the PBLAS's longer one."""

    def __init__(self, grid, values, blocks, offset=(0, 0), source=(0, 0), extent=None, first_blocks=None):
        self.grid, self.offset, self.blocks, self.source = grid, offset, blocks, source
        self.extent = extent or tuple(start + size + 2 for start, size in zip(offset, values.shape))
        self.part = tuple(slice(start, start + size) for start, size in zip(offset, values.shape))
        self.whole = np.full(self.extent, np.nan, values.dtype)
        self.whole[self.part] = values
        self.held = []
        for axis in range(2):
            indices, first = np.arange(self.extent[axis]), (first_blocks or blocks)[axis]
            owners = (source[axis] + np.where(indices < first, 0, 1 + (indices - first) // blocks[axis])) % grid.shape[axis]
            self.held.append(indices if source[axis] < 0 else indices[owners == grid.place[axis]])
        rows, columns = map(len, self.held)
        self.local = np.full((rows + GAP, columns + 1), 77, values.dtype, order="F")
        self.local[:rows, :columns] = self.whole[np.ix_(*self.held)]
        self.descriptor = np.array([2 if first_blocks else 1, grid.context, *self.extent, *(first_blocks or ()), *blocks, *source,
                                    rows + GAP], np.intc)
        self.initial = self.local.copy()

    def arguments(self):
        return self.local, self.offset[0] + 1, self.offset[1] + 1, self.descriptor

    def collect(self):
        """The sub-matrix. Its copies must agree, and all else must be as it was."""
        rows, columns = map(len, self.held)
        assert (self.local[rows:] == 77).all() and (self.local[:, columns:] == 77).all()
        whole, pieces = self.whole.copy(), self.grid.comm.allgather((self.held, self.local[:rows, :columns]))
        for held, local in pieces:
            whole[np.ix_(*held)] = local
        assert all(np.array_equal(whole[np.ix_(*held)], local, equal_nan=True) for held, local in pieces)
        values = whole[self.part].copy()
        whole[self.part] = np.nan
        assert np.isnan(whole).all()
        return values

    def is_unchanged(self):
        return self.local.tobytes() == self.initial.tobytes()

    def pivot_array(self):
        return np.full(len(self.held[0]) + self.blocks[0], -77, np.intc)

    def collect_pivots(self, pivots):
        """Counting from 0 in the sub-matrix. Every column of the grid must have them, and the rest must be as it was."""
        rows, count = self.held[0] - self.offset[0], min(part.stop - part.start for part in self.part)
        has_one = np.flatnonzero((rows >= 0) & (rows < count))
        assert (np.delete(pivots, has_one) == -77).all()
        pairs = sorted(set(sum(self.grid.comm.allgather(list(zip(rows[has_one], pivots[has_one]))), [])))
        assert [row for row, _ in pairs] == list(range(count))
        return np.array([pivot - 1 - self.offset[0] for _, pivot in pairs])


@contextlib.contextmanager
def printed():
    """Gives a list that will hold the lines of standard output and standard error."""
    lines, kept = [], [os.dup(1), os.dup(2)]
    with tempfile.TemporaryFile("w+") as file:
        for number in 1, 2:
            os.dup2(file.fileno(), number)
        try:
            yield lines
        finally:
            for number, descriptor in zip((1, 2), kept):
                os.dup2(descriptor, number)
                os.close(descriptor)
        file.seek(0)
        lines += file.read().splitlines()


def invoke(library, name, *arguments):
    """Gives INFO, which the PBLAS leave alone."""
    flat = [word for argument in arguments for word in (argument.arguments() if isinstance(argument, Matrix) else [argument])]
    info = np.array([-77], np.intc)
    last = [] if name.endswith("gemm") else [info]
    getattr(library, f"{name}_")(*map(pointer, flat + last), ctypes.c_size_t(1), ctypes.c_size_t(1))
    return int(info[0]) if last else 0


def call(name, *arguments, outcome="taken", info=0):
    """Through the library, with the routine's prefix left out. Rank 0 alone must log one line, with that outcome."""
    first = next(argument for argument in arguments if isinstance(argument, Matrix))
    name = f"p{PREFIX[first.local.dtype.name]}{name}"
    with printed() as lines:
        given = invoke(OURS, name, *arguments)
    logged = [LINE.fullmatch(line) for line in lines if line.startswith("echelon")]
    assert len(logged) == (first.grid.comm.rank == 0 and outcome is not None), (name, lines)
    assert all(line and line[1] == name and outcome in line[4] for line in logged), (name, outcome, lines)
    assert info in (None, given), (name, given, lines)
    return given, [line for line in lines if not line.startswith("echelon")]


def call_real(name, *arguments):
    """ScaLAPACK's own routine. What that calls may still be taken."""
    first = next(argument for argument in arguments if isinstance(argument, Matrix))
    with printed() as lines:
        info = invoke(REAL, f"p{PREFIX[first.local.dtype.name]}{name}", *arguments)
    return info, [line for line in lines if not line.startswith("echelon")]


def workspace(name, arguments, dtypes, outcome="a workspace query"):
    """The work arrays and their lengths, in turn, as a query asks for them."""
    answers = [np.zeros(4, dtype) for dtype in dtypes]
    call(name, *arguments, *(word for answer in answers for word in (answer, -1)), outcome=outcome)
    return [word for answer in answers for word in (np.zeros(int(answer[0].real) + 1, answer.dtype), int(answer[0].real))]


def random_matrix(rng, rows, columns, dtype):
    values = rng.standard_normal((rows, columns, 2)) @ ([1, 1j] if np.dtype(dtype).kind == "c" else [1, 0])
    return values.astype(dtype)


def positive_definite(rng, n, dtype):
    x = random_matrix(rng, n, n + 3, dtype)
    a = x @ x.conj().T
    return (a + a.conj().T) / 2


def in_triangle(shape, uplo):
    return (np.triu if uplo in "Uu" else np.tril)(np.ones(shape, bool))


def assert_small(residual, size, dtype, order):
    """LAPACK's test ratio, which its own testers hold under 30."""
    ratio = np.linalg.norm(residual, 1) / (size * order * np.finfo(dtype).eps / 2)
    assert ratio < 30, ratio


def large_zero_matrix(grid):
    """In one block. A Cholesky factorization ends at its first entry, so its pages are never filled."""
    A = Matrix(grid, np.zeros((1, 1)), (LARGE, LARGE))
    A.descriptor[[2, 3, 8]] = LARGE
    A.local = np.zeros(LARGE * LARGE)
    return A


def segments():
    """This process has mapped one for each computing rank of its node."""
    return Path("/proc/self/maps").read_text().count("/SYSV")
