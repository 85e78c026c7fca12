"""peer_qr_cusolver.py REPEAT CASES: times cuSOLVER's geqrf, and orgqr after it, as peer_cusolver.py does the others."""

import cupy
from cupy_backends.cuda.libs import cusolver
from measure import LAPACK_PREFIX, median_seconds, serve


def time_case(mode, dtype, shape, repeat):
    cupy.get_default_memory_pool().free_all_blocks()
    handle, wait = cupy.cuda.device.get_cusolver_handle(), cupy.cuda.Device().synchronize
    (m, n), is_complex = shape, cupy.dtype(dtype).kind == "c"
    original = cupy.random.random((n, m * (1 + is_complex)), dtype=cupy.finfo(dtype).dtype).view(dtype)
    matrix, tau, info = cupy.empty_like(original), cupy.empty(n, dtype), cupy.zeros(1, cupy.int32)
    a = matrix.data.ptr
    problems = {"geqrf": (m, n, a, m, tau.data.ptr)}
    if mode != "r":
        problems["ungqr" if is_complex else "orgqr"] = (m, n, n, a, m, tau.data.ptr)

    def routine(name):
        return getattr(cusolver, LAPACK_PREFIX[dtype] + name)

    size = max(routine(name + "_bufferSize")(handle, *(problem[:-1] if name == "geqrf" else problem))
               for name, problem in problems.items())
    work = cupy.empty(size, dtype)

    def prepare():
        cupy.copyto(matrix, original)
        wait()

    def compute():
        for name, problem in problems.items():
            routine(name)(handle, *problem, work.data.ptr, size, info.data.ptr)
        wait()

    seconds = median_seconds(compute, prepare, repeat)
    assert not info.get().any(), f"cuSOLVER failed on {mode} {dtype} {shape}"
    return seconds, " + ".join(problems)


if __name__ == "__main__":
    serve(time_case)
