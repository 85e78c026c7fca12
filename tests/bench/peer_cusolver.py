"""peer_cusolver.py REPEAT CASES: times cuSOLVER's own routines. The data and the workspace are on the device before
the clock starts, and the clock stops when the device has finished."""

import ctypes
import functools
import re
from pathlib import Path

import cupy
from cupy_backends.cuda.libs import cusolver
from measure import LAPACK_PREFIX, median_seconds, serve

LOWER, UPPER = 0, 1  # cublasFillMode_t
NO_TRANSPOSE = 0  # cublasOperation_t
DATA_TYPES = {"float32": 0, "float64": 1, "complex64": 4, "complex128": 5}  # cudaDataType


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


@functools.lru_cache(maxsize=None)
def library():
    cupy.cuda.device.get_cusolver_handle()  # which loads it
    return ctypes.CDLL(re.search(r"/\S*/libcusolver\.so\S*", Path("/proc/self/maps").read_text())[0])


def call(name, *arguments):
    """For what CuPy lacks. Pointers and numbers are both given as integers."""
    words = [ctypes.c_int64(word) if isinstance(word, int) else word for word in arguments]
    assert getattr(library(), name)(*words) == 0, f"{name} failed"


def time_large(operation, dtype, n, repeat):
    """Past 2^31 entries: the 64-bit interface, which CuPy lacks, on a matrix that fits only once."""
    handle, wait = cupy.cuda.device.get_cusolver_handle(), cupy.cuda.Device().synchronize
    matrix, pivots, info = cupy.empty((n, n), dtype), cupy.empty(n, cupy.int64), cupy.zeros(1, cupy.int32)

    def prepare():
        for rows in cupy.array_split(matrix.view(cupy.finfo(dtype).dtype), 64):
            rows[:] = cupy.random.random(rows.shape, dtype=rows.dtype)
        if operation == "cholesky":  # it reads one triangle
            matrix.reshape(-1)[::n + 1] = n
        wait()

    parameters, on_device, on_host = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
    call("cusolverDnCreateParams", ctypes.byref(parameters))

    def timed(name, first, *outputs):
        problem = (handle, parameters, first, n, DATA_TYPES[dtype], matrix.data.ptr, n)
        call(f"cusolverDn{name}_bufferSize", *problem, DATA_TYPES[dtype], ctypes.byref(on_device), ctypes.byref(on_host))
        work, host_work = cupy.empty(on_device.value, cupy.uint8), ctypes.create_string_buffer(on_host.value + 1)

        def compute():
            call(f"cusolverDn{name}", *problem, *outputs, DATA_TYPES[dtype], work.data.ptr, on_device, host_work, on_host,
                 info.data.ptr)
            wait()

        seconds = median_seconds(compute, prepare, repeat)
        assert not info.get().any(), f"cuSOLVER failed on {operation} {dtype} {n}"
        return seconds

    if operation == "cholesky":
        return min((timed("Xpotrf", LOWER), "Xpotrf, lower"), (timed("Xpotrf", UPPER), "Xpotrf, upper"))
    return timed("Xgetrf", n, pivots.data.ptr), "Xgetrf"


def time_case(operation, dtype, n, repeat):
    cupy.get_default_memory_pool().free_all_blocks()
    if operation != "inverse" and n * n >= 2**31:
        return time_large(operation, dtype, n, repeat)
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
