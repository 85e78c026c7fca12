"""The suites of dft and eigen. Each takes the parsed command line and yields rows."""

import numpy as np
from dense import python_peer
from measure import cases, row_of, run_job

BATCH_ENTRIES = 2**26


def cufft(options):
    """dft on one GPU against cuFFT; --sizes are lengths, each in a batch of 2^26 entries"""
    chosen = [(operation, dtype, (max(BATCH_ENTRIES // length, 1), length)) for operation, dtype, length
              in cases(options, ("dft",), (1024, 4096, 2**20, 2**26, 1000003), ("complex128",))]
    commands = [f"dft gen:random:{batch}x{length} --type {dtype}" for _, dtype, (batch, length) in chosen]
    reports = run_job(options, commands, "gpu")
    timings = python_peer("peer_cufft.py", chosen, options.repeat)
    for (_, dtype, (batch, length)), report, (seconds, _) in zip(chosen, reports, timings):
        yield row_of("dft", dtype, f"{length} x {batch}", report, "cuFFT", seconds)


def eigen(options):
    """a round of eigen on one GPU against reading the matrix at the copy bandwidth, and a whole rough solve"""
    chosen = cases(options, ("eigen",), (32768,))
    commands = [f"eigen gen:hilbert:{size} --type {dtype}" for _, dtype, size in chosen]
    *reports, rough = run_job(options, [*commands, "eigen gen:hilbert:8192 --type float32 --tolerance 1e-4"], "gpu")
    copies = python_peer("peer_cufft.py", [("copy", dtype, (size, size)) for _, dtype, size in chosen], options.repeat)
    for (_, dtype, size), report, (copy_seconds, _) in zip(chosen, reports, copies):
        row = row_of("eigen, one round", dtype, size, report, "half a copy", copy_seconds / 2)
        if row.seconds:
            rounds, terabytes = report["result"]["iterations"], size * size * np.dtype(dtype).itemsize / 1e12
            row.seconds /= rounds
            row.note = f"{rounds} rounds; {terabytes / row.seconds:.2f} against {terabytes / row.peer_seconds:.2f} TB/s"
        yield row
    yield row_of("eigen, Hilbert to 1e-4", "float32", 8192, rough, note=f"{rough['result'].get('iterations')} rounds")


SUITES = (cufft, eigen)
