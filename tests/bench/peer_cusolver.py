"""peer_cusolver.py REPEAT CASES: times cuSOLVER's own routines. The data and the workspace are on the device before
the clock starts, and the clock stops when the device has finished."""

import cupy
from cupy_backends.cuda.libs import cusolver
from measure import LAPACK_PREFIX, median_seconds, serve

LOWER, UPPER = 0, 1  # cublasFillMode_t
NO_TRANSPOSE = 0  # cublasOperation_t


def random_matrix(dtype, n, is_spd):
    """Distributed as echelon's gen:random and gen:spd."""
    real = cupy.finfo(dtype).dtype
    parts = 2 if cupy.dtype(dtype).kind == "c" else 1
    matrix = cupy.random.random((n, parts * n), dtype=real).view(dtype)
    if is_spd:
        matrix = cupy.ascontiguousarray(matrix + matrix.conj().T)
        matrix *= 0.5
        diagonal = cupy.arange(n)
        matrix[diagonal, diagonal] += n
    return matrix


def time_case(operation, dtype, n, repeat):
    cupy.get_default_memory_pool().free_all_blocks()
    handle, wait = cupy.cuda.device.get_cusolver_handle(), cupy.cuda.Device().synchronize
    original = random_matrix(dtype, n, operation == "cholesky")
    matrix = cupy.empty_like(original)
    identity = cupy.empty_like(original) if operation == "inverse" else None
    pivots, info = cupy.empty(n, cupy.int32), cupy.zeros(2, cupy.int32)
    a = matrix.data.ptr

    def routine(name):
        return getattr(cusolver, LAPACK_PREFIX[dtype] + name)

    def prepare():
        cupy.copyto(matrix, original)
        if identity is not None:
            identity.fill(0)
            cupy.fill_diagonal(identity, 1)
        wait()

    def timed(*calls):
        def compute():
            for name, *arguments in calls:
                routine(name)(handle, *arguments)
            wait()
        seconds = median_seconds(compute, prepare, repeat)
        assert not info.get().any(), f"cuSOLVER failed on {operation} {dtype} {n}"
        return seconds

    def potrf(fill):
        size = routine("potrf_bufferSize")(handle, fill, n, a, n)
        work = cupy.empty(size, dtype)
        return timed(("potrf", fill, n, a, n, work.data.ptr, size, info.data.ptr))

    if operation == "cholesky":
        return min((potrf(LOWER), "potrf, lower"), (potrf(UPPER), "potrf, upper"))
    work = cupy.empty(routine("getrf_bufferSize")(handle, n, n, a, n), dtype)
    getrf = ("getrf", n, n, a, n, work.data.ptr, pivots.data.ptr, info.data.ptr)
    if operation == "lu":
        return timed(getrf), "getrf"
    getrs = ("getrs", NO_TRANSPOSE, n, n, a, n, pivots.data.ptr, identity.data.ptr, n, info[1:].data.ptr)
    return timed(getrf, getrs), "getrf + getrs"


if __name__ == "__main__":
    serve(time_case)
