"""peer_svd_cusolver.py REPEAT CASES: times cuSOLVER's Xgesvdp with both sets of vectors, as peer_cusolver.py does the
others."""

import ctypes

import cupy
from measure import median_seconds, serve
from peer_cusolver import DATA_TYPES, call, random_matrix
from peer_eigh_cusolver import version

WITH_VECTORS, REDUCED = 1, 1


def matrix_of(kind, dtype, n):
    """Distributed as singular.py's."""
    if kind == "random":
        return random_matrix(dtype, n, False)
    real, parts = cupy.finfo(dtype).dtype, 1 + (cupy.dtype(dtype).kind == "c")

    def normal():
        return cupy.random.standard_normal((n, parts * n), dtype=real).view(dtype)

    if kind == "normal":
        return normal()
    values = cupy.logspace(0, -8, n).astype(real)
    return cupy.ascontiguousarray((cupy.linalg.qr(normal())[0] * values) @ cupy.linalg.qr(normal())[0])


def time_case(kind, dtype, n, repeat):
    handle, wait = cupy.cuda.device.get_cusolver_handle(), cupy.cuda.Device().synchronize
    original = matrix_of(kind, dtype, n)
    cupy.get_default_memory_pool().free_all_blocks()
    a, u, v = (cupy.empty_like(original) for _ in range(3))
    values, info = cupy.empty(n, cupy.finfo(dtype).dtype), cupy.zeros(1, cupy.int32)
    parameters, on_device, on_host, shift = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t(), ctypes.c_double()
    call("cusolverDnCreateParams", ctypes.byref(parameters))
    entries = DATA_TYPES[dtype]
    problem = (handle, parameters, WITH_VECTORS, REDUCED, n, n, entries, a.data.ptr, n, DATA_TYPES[values.dtype.name],
               values.data.ptr, entries, u.data.ptr, n, entries, v.data.ptr, n, entries)
    call("cusolverDnXgesvdp_bufferSize", *problem, ctypes.byref(on_device), ctypes.byref(on_host))
    work, host_work = cupy.empty(on_device.value, cupy.uint8), ctypes.create_string_buffer(on_host.value + 1)

    def prepare():
        cupy.copyto(a, original)
        wait()

    def compute():
        call("cusolverDnXgesvdp", *problem, work.data.ptr, on_device, host_work, on_host, info.data.ptr, ctypes.byref(shift))
        wait()

    seconds = median_seconds(compute, prepare, repeat)
    assert not info.get().any(), f"cuSOLVER failed on {kind} {dtype} {n}"
    return seconds, f"Xgesvdp {version()}, which perturbed the values by {shift.value:.1g}"


if __name__ == "__main__":
    serve(time_case)
