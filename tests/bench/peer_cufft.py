"""peer_cufft.py REPEAT CASES: times cuFFT in place, and a copy within the device. The data and the plan are there
before the clock starts, and the clock stops when the device has finished."""

import cupy
from cupy.cuda import cufft
from measure import median_seconds, serve


def time_case(operation, dtype, shape, repeat):
    cupy.get_default_memory_pool().free_all_blocks()
    wait = cupy.cuda.Device().synchronize
    real = cupy.finfo(dtype).dtype
    original = cupy.random.random((shape[0], shape[1] * cupy.dtype(dtype).itemsize // real.itemsize), real).view(dtype)
    data = cupy.empty_like(original)

    def copy():
        data.data.copy_from_device(original.data, original.nbytes)
        wait()

    if operation == "copy":
        return median_seconds(copy, wait, repeat), ""
    plan = cufft.Plan1d(shape[1], cufft.CUFFT_Z2Z if dtype == "complex128" else cufft.CUFFT_C2C, shape[0])

    def transform():
        plan.fft(data, data, cufft.CUFFT_FORWARD)
        wait()

    return median_seconds(transform, copy, repeat), ""


if __name__ == "__main__":
    serve(time_case)
