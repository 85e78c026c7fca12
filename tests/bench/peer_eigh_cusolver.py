"""peer_eigh_cusolver.py REPEAT CASES: times cuSOLVER's Xsyevd and sygvd on the lower triangle, as peer_cusolver.py does
the others."""

import ctypes

import cupy
from measure import LAPACK_PREFIX, median_seconds, serve
from peer_cusolver import DATA_TYPES, LOWER, call, random_matrix

FIRST_FORM = 1  # cusolverEigType_t: A x = w B x


def version():
    number = ctypes.c_int()
    call("cusolverGetVersion", ctypes.byref(number))
    return f"{number.value // 1000}.{number.value // 100 % 10}.{number.value % 100}"


def time_case(form, dtype, n, repeat):
    handle, wait = cupy.cuda.device.get_cusolver_handle(), cupy.cuda.Device().synchronize
    cupy.get_default_memory_pool().free_all_blocks()
    originals = [random_matrix(dtype, n, True) for _ in range(1 + (form == "generalized"))]
    originals[0].reshape(-1)[::n + 1] -= n
    matrices = [cupy.empty_like(original) for original in originals]
    values, info = cupy.empty(n, cupy.finfo(dtype).dtype), cupy.zeros(1, cupy.int32)
    cupy.get_default_memory_pool().free_all_blocks()
    a, w, has_vectors = matrices[0].data.ptr, values.data.ptr, int(form != "values")

    if form == "generalized":
        name = LAPACK_PREFIX[dtype].upper() + ("hegvd" if cupy.dtype(dtype).kind == "c" else "sygvd")
        problem, entries = (handle, FIRST_FORM, has_vectors, LOWER, n, a, n, matrices[1].data.ptr, n, w), ctypes.c_int()
        call(f"cusolverDn{name}_bufferSize", *problem, ctypes.byref(entries))
        work = cupy.empty(entries.value, dtype)
        workspace = (work.data.ptr, entries)
    else:
        name, parameters, on_device, on_host = "Xsyevd", ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_size_t()
        call("cusolverDnCreateParams", ctypes.byref(parameters))
        problem = (handle, parameters, has_vectors, LOWER, n, DATA_TYPES[dtype], a, n, DATA_TYPES[values.dtype.name], w,
                   DATA_TYPES[dtype])
        call(f"cusolverDn{name}_bufferSize", *problem, ctypes.byref(on_device), ctypes.byref(on_host))
        work = cupy.empty(on_device.value, cupy.uint8)
        workspace = (work.data.ptr, on_device, ctypes.create_string_buffer(on_host.value + 1), on_host)

    def prepare():
        for matrix, original in zip(matrices, originals):
            cupy.copyto(matrix, original)
        wait()

    def compute():
        call(f"cusolverDn{name}", *problem, *workspace, info.data.ptr)
        wait()

    seconds = median_seconds(compute, prepare, repeat)
    assert not info.get().any(), f"cuSOLVER failed on {form} {dtype} {n}"
    return seconds, f"{name} {version()}"


if __name__ == "__main__":
    serve(time_case)
