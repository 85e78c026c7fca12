"""Run on five ranks: the library's layouts and the package's `comm=`, on the world and on parts of it."""

import ctypes
import itertools
import warnings

import numpy as np
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal

import echelon
from echelon._library import COLUMN_MAJOR, ROW_MAJOR, TYPES, Handle, call, library

NUMBER_OF = {name: number for number, name in TYPES.items()}
POINTER, INT, INDEX = ctypes.c_void_p, ctypes.c_int, ctypes.c_int64
library.echelon_matrix_create_rows.argtypes = [POINTER, INT, INT, INDEX, INDEX, POINTER, INDEX, INDEX, INDEX, POINTER]
library.echelon_matrix_create_block_cyclic.argtypes = [POINTER, INT, INT, POINTER, POINTER, POINTER, POINTER]
PADDING = 99


def random(shape, dtype="float64"):
    values = np.random.default_rng(shape).standard_normal((*shape, 2)).astype("float32")
    return (values[..., 0] + 1j * values[..., 1] if "complex" in dtype else values[..., 0]).astype(dtype)


def refused(code, text, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except echelon.Error as error:
        assert error.exit_code == code and text in str(error), (text, error)
    else:
        raise AssertionError(f"not refused: {text}")


class Part:
    """This rank's part of a matrix, with padding that must stay as it is. Each method makes a layout's handle."""

    def __init__(self, context, whole, order):
        self.context, self.comm, self.whole, self.order = context._handle, context.comm, whole, order
        self.handle = Handle("matrix")

    def hold(self, rows, columns):
        self.picks = np.ix_(np.asarray(rows, int), np.asarray(columns, int))
        self.memory = np.full((len(rows) + 2, len(columns) + 3), PADDING, self.whole.dtype, order=self.order)
        self.values = self.memory[:-2, :-3]
        self.values[...] = self.whole[self.picks]
        self.kind = NUMBER_OF[self.whole.dtype.name], ROW_MAJOR if self.order == "C" else COLUMN_MAJOR
        return self.memory.ctypes.data, max(self.memory.strides) // self.memory.itemsize

    def on(self, root):
        m, n = self.whole.shape
        values, leading = self.hold(range(m if root in (-1, self.comm.rank) else 0), range(n))
        call("matrix_create_whole", self.context, *self.kind, m, n, values, leading, root, self.handle.place)
        return self

    def by_rows(self, first=None, count=None):
        """By default uneven, in the reverse order of the ranks, and with none on the last of several."""
        (m, n), place = self.whole.shape, self.comm.size - 1 - self.comm.rank
        if first is None:
            cuts = [0] + [m * k * k // max(self.comm.size - 1, 1)**2 for k in range(self.comm.size - 1)] + [m]
            first, count = cuts[place], cuts[place + 1] - cuts[place]
        values, leading = self.hold(range(m)[first:first + count], range(n))
        call("matrix_create_rows", self.context, *self.kind, m, n, values, leading, first, count, self.handle.place)
        return self

    def cyclic(self, grid, blocks, source=(0, 0), leading=None):
        is_inside = self.comm.rank < grid[0] * grid[1]
        place = (self.comm.rank % grid[0], self.comm.rank // grid[0]) if is_inside else (-1, -1)
        held = [np.flatnonzero((np.arange(size) // block + first) % count == mine)
                for size, block, first, count, mine in zip(self.whole.shape, blocks, source, grid, place)]
        values, distance = self.hold(*held)
        descriptor = np.intc([1, 0, *self.whole.shape, *blocks, *source, leading or distance]) * is_inside
        info = np.intc([*grid, *place])
        call("matrix_create_block_cyclic", self.context, *self.kind, descriptor.ctypes.data, info.ctypes.data, values,
             self.handle.place)
        return self

    def check(self, expected):
        assert_array_equal(self.values, expected[self.picks])
        assert (self.memory[-2:] == PADDING).all() and (self.memory[:, -3:] == PADDING).all()


def layouts(size):
    grid = {1: (1, 1), 2: (2, 1), 3: (1, 3), 4: (2, 2), 5: (2, 2)}[size]
    return [lambda part: part.on(size - 1), lambda part: part.on(-1), Part.by_rows,
            lambda part: part.cyclic(grid, (3, 5), (grid[0] - 1, grid[1] // 2)),
            lambda part: part.cyclic((size, 1), (1, 64))]


def run(context, operation, first, second=None, **options):
    result = Handle("result")
    call("run", context._handle, operation, first, second, echelon._context.make_settings(options), result.place)
    return result


def pass_through(context, a, into, out_of, orders, dtype, **options):
    source = into(Part(context, a, orders[0]))
    expected = a.T if options.get("transpose") else a
    target = out_of(Part(context, np.zeros(expected.shape, dtype), orders[1]))
    call("result_copy", run(context, "convert", source.handle, **options), None, target.handle)
    source.check(a)
    target.check(expected)


def check_every_layout_reaches_every_other(context):
    kinds = layouts(context.comm.size)
    orders = itertools.cycle(["CC", "CF", "FC", "FF", "CF"[context.comm.rank % 2] * 2, "CC", "FF"])
    shapes = itertools.cycle([(23, 17), (1, 9), (19, 40), (9, 1), (1, 1), (31, 2)])
    types = itertools.cycle([("float64",) * 2, ("float32", "complex128"), ("complex128", "complex64"), ("float64",) * 2])
    for number, (into, out_of) in enumerate(itertools.product(kinds, kinds)):
        given, taken = next(types)
        pass_through(context, random(next(shapes), given), into, out_of, next(orders), taken, block=4,
                     transpose=number % 3 == 1)


def check_several_tiles(context):
    kinds = layouts(context.comm.size)
    for shape, orders in [((600_000, 2), "CF"), ((2, 300_000), "FC")]:
        pass_through(context, random(shape), kinds[3], kinds[2], orders, "float64")


def check_kernels_and_slabs(context):
    """An out-of-core result reaches any layout too."""
    points, noise = np.linspace(0, 9, 700), np.linspace(1, 2, 700)
    expected = np.exp(-abs(points - points[:, None])) + np.diag(noise)
    k = echelon.kernel("exponential", points if context.comm.rank == 0 else None, context=context)
    factor = echelon.cholesky(k, add_diagonal=noise, lower=True, block=16, device_memory="1200K")
    assert factor.verdict["slabs"] > 1
    assert_allclose(factor["L"], np.linalg.cholesky(expected), atol=1e-13)
    target = layouts(context.comm.size)[3](Part(context, np.zeros((700, 700)), "F"))
    call("result_copy", factor._handle, "L", target.handle)
    target.check(factor["L"])


def check_wrong_arguments_fail_everywhere(context):
    comm, a = context.comm, random((8, 8))
    is_last = comm.rank == comm.size - 1
    grid = (comm.size, 1)
    refused(2, "leading dimension is 3 on rank", Part(context, a, "C").cyclic, grid, (1, 1), leading=3 * is_last)
    refused(2, "the same entries", Part(context, a, "C").by_rows, 0, 8)
    refused(2, "the ranks hold", Part(context, a, "C").by_rows, comm.rank, 1)
    refused(2, "but the matrix has 8", Part(context, a, "C").by_rows, 7, 2 * is_last)
    refused(2, "differ in the matrix's type", Part(context, a, "C").cyclic, grid, (1 + is_last, 1))
    refused(2, "differ in the matrix's root", Part(context, a, "C").on, comm.rank)
    first, second = (Part(context, a, "C").by_rows().handle for _ in range(2))
    refused(2, "differ in the operation", run, context, "lu", first if is_last else second)
    refused(2, "differ in the operation", run, context, "lu", first, shift=comm.rank)
    refused(2, "takes a first matrix", run, context, "lu", None if is_last else first)
    refused(2, "8 x 8", call, "result_copy", run(context, "lu", first), None, Part(context, a[1:], "C").on(0).handle)
    refused(3, "A is not an array", echelon.inverse, [["x"]] if is_last else a, context=context)
    refused(3, "row 8, column 1", echelon.inverse, a + 1e60 * np.eye(8, k=-7) if is_last else None, type="float32",
            context=context)


def check_the_package(comm):
    a, b = random((37, 37)) + 20 * np.eye(37)[::-1], random((37, 3))
    alone = echelon.solve(a, b, block=4)
    assert_allclose(alone, np.linalg.solve(a, b), atol=1e-13)
    message = comm.irecv()  # the caller's own, which none of ours may match
    assert_array_equal(echelon.solve(a, b, comm=comm, block=4), alone)
    factor = echelon.lu(a if comm.rank == comm.size - 1 else None, comm=comm, block=4)
    assert_allclose(factor.solve(b[:, 0] if comm.rank == 0 else None), alone[:, 0], atol=1e-13)
    assert len(set(comm.allgather((factor.rcond, factor.log_abs_det, tuple(factor.warnings))))) == 1
    refused(4, "singular", echelon.solve, np.ones((37, 37)), b, comm=comm)
    assert not message.test()[0]
    comm.send("mine", comm.rank)
    assert message.wait() == "mine"
    path = f"factor-of-{comm.size}.h5"
    factor.save(path)
    assert_allclose(echelon.solve(path, b), alone, atol=1e-13)
    return factor


def check_one_rank_interrupts_all(comm):
    import signal

    def interrupt(*_):
        raise KeyboardInterrupt

    echelon.lu("gen:random:32", block=8, comm=comm)  # opens the devices, so that the alarm falls inside the call
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.5 * (comm.rank == 1))
    try:
        refused(75, "interrupted", echelon.lu, "gen:random:32", block=8, repeat=1000000, comm=comm)
        assert comm.rank != 1
    except KeyboardInterrupt:
        assert comm.rank == 1


def main():
    warnings.filterwarnings("ignore", ".*(core binding|share one GPU)")
    world = MPI.COMM_WORLD
    for cut in (0, 2, 4):  # 5 ranks; 2 beside 3; 4 beside 1
        comm = world.Split(world.rank < cut, -world.rank)
        with echelon.Context(comm) as context:
            check_every_layout_reaches_every_other(context)
            if cut == 2:
                check_several_tiles(context)
                check_kernels_and_slabs(context)
                check_wrong_arguments_fail_everywhere(context)
        factor = check_the_package(comm)
        comm.Free()
        refused(2, "closed", factor.solve, [1.0])
    check_one_rank_interrupts_all(world)
    factor = check_the_package(world)
    refused(2, "mpi4py communicator", echelon.inverse, [[1.0]], comm=MPI.COMM_NULL)
    MPI.Finalize()
    refused(2, "", factor.__getitem__, "LU")
    print("passed")


if __name__ == "__main__":
    main()
