"""The suites of lstsq."""

import functools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from measure import CORES, Row, cases, harness, median_seconds, row_of, run_job

COLUMNS = 256


@functools.lru_cache(1)
def problem(dtype, rows):
    """Uniform entries, and noise that averages out, so that every coefficient is near 1."""
    a, b = np.empty((rows, COLUMNS), dtype), np.empty(rows, dtype)

    def fill(first):
        rng, part = np.random.default_rng(first), slice(first, first + 2**15)
        a[part] = rng.random(a[part].shape)
        b[part] = a[part].sum(axis=1) + rng.normal(0, 0.01, len(a[part]))

    with ThreadPoolExecutor(len(CORES)) as pool:
        list(pool.map(fill, range(0, rows, 2**15)))
    return a, b


def with_echelon(a, b):
    sys.path.insert(0, str(harness.PROGRAM.parent / "python"))
    import echelon

    return echelon.lstsq(a, b)


def with_cupy(a, b):
    """CuPy's own lstsq fails at this size. With b as a further column, Q is not needed."""
    import cupy
    from cupyx.scipy.linalg import solve_triangular

    r = cupy.linalg.qr(cupy.column_stack([cupy.asarray(a), cupy.asarray(b)]), mode="r")
    return solve_triangular(r[:-1, :-1], r[:-1, -1]).get()


def time_call(solve, dtype, rows, repeat):
    a, b = problem(dtype, rows)
    solutions = [solve(a[:8192 + COLUMNS], b[:8192 + COLUMNS])]
    seconds = median_seconds(lambda: solutions.append(solve(a, b)), lambda: None, repeat)
    assert abs(solutions[-1] - 1).max() < 1e-2, solve.__name__
    return seconds


def lstsq(options):
    """lstsq of 256 columns from NumPy arrays to one, copies and check included, against CuPy's QR and triangular solve"""
    for _, dtype, rows in cases(options, ("lstsq",), (4_000_000,)):
        ours, theirs = (time_call(solve, dtype, rows, options.repeat) for solve in (with_echelon, with_cupy))
        yield Row("lstsq from arrays", dtype, f"{rows}x{COLUMNS}", 1, ours, "CuPy", theirs)


def lstsq_rows(options):
    """lstsq of a formula with 256 columns within --cap, for growing numbers of rows"""
    chosen = cases(options, ("lstsq",), (25_000_000, 50_000_000, 100_000_000))
    commands = [f"lstsq gen:random:{rows}x{COLUMNS} gen:random:{rows}x1 --type {dtype} --device-memory {options.cap}"
                for _, dtype, rows in [(*chosen[0][:2], 20000), *chosen]]
    for (_, dtype, rows), report in zip(chosen, run_job(options, commands, options.device, repeat=False)[1:]):
        row = row_of("lstsq streamed", dtype, f"{rows}x{COLUMNS}", report)
        if row.seconds:
            row.note = f"{row.seconds / rows * 1e9:.1f} ns a row, {report['slabs']} slabs"
        yield row


SUITES = [lstsq, lstsq_rows]
