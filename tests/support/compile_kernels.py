"""Runs each operation once in each type, so that the driver's cache holds the kernels before the tests start.

PoCL compiles a kernel at its first launch. With a cold cache, every rank of every running test would do that for itself.
"""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

from harness import TYPES, Echelon

FACTORIZATIONS = [
    "cholesky gen:spd:70 --lower --verify full",
    "lu gen:random:70 --verify full",
    "solve gen:random:70 gen:random:70x9 --verify full",
    "solve gen:hilbert:70 gen:ramp:70 --shift 1 --spd",
    "inverse gen:random:70 --verify full",
    "rref gen:random:70x80 --verify full",
]
OTHERS = [
    "inverse gen:spd:70 --spd --diagonal",
    "solve gen:spd:70 gen:random:70x9 --quadratic",
    "multiply gen:random:70 gen:random:70 --transpose --scale 2",
    "gram gen:random:70 --center",
    "qr gen:random:70 --verify full",
    "qr gen:random:300x9 --mode r",
    "lstsq gen:random:300x9 gen:ramp:300 --verify full",
    "lstsq gen:hilbert:20x40 gen:ramp:20",
    "predict gen:spd:70 gen:ramp:70 --at gen:random:70x9 --variance 9",
    "eigen gen:normal:70",
    "eigen gen:spd:70 --count 2 --max-iterations 1000",
    "eigh gen:spd:140 gen:spd:140 --lowest 99 --verify full",
    "eigh gen:spd:140 --values-only",
    "svd gen:random:200 --verify full",
    "svd gen:hilbert:300x9 --count 2",
]
JOBS = [*((FACTORIZATIONS + OTHERS, f"--type {dtype}") for dtype in TYPES),
        (FACTORIZATIONS, "--type float64 --kernels gpu"),
        *((FACTORIZATIONS[:2], f"--type {dtype} --arithmetic integer") for dtype in TYPES)]


def run(commands, options):
    with tempfile.TemporaryDirectory() as folder:
        Echelon(folder).batch(commands, f"--block 16 {options}", ranks=1)


if __name__ == "__main__":
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), len(TYPES))) as pool:
        list(pool.map(run, *zip(*JOBS)))
