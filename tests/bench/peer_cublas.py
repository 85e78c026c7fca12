"""peer_cublas.py REPEAT CASES: times cuBLAS's products. The operands and the result's memory are there before the
clock starts, and the clock stops when the device has finished."""

import cupy
from cupy import cublas
from measure import median_seconds, serve


def time_case(operation, dtype, size, repeat):
    cupy.get_default_memory_pool().free_all_blocks()
    wait = cupy.cuda.Device().synchronize
    real = cupy.finfo(dtype).dtype
    shape = (size, size * cupy.dtype(dtype).itemsize // real.itemsize)
    a, b = (cupy.random.standard_normal(shape, real).view(dtype).T for _ in range(2))
    c = cupy.zeros_like(a)

    def compute():
        if operation == "multiply":
            cublas.gemm("N", "N", a, b, c)
        else:  # CuPy wraps no herk; the complex syrk has the same operations
            cublas.syrk("N", a, c)
        wait()

    return median_seconds(compute, wait, repeat), ""


if __name__ == "__main__":
    serve(time_case)
