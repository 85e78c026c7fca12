"""The suites of dft and eigen. Each takes the parsed command line and yields rows."""

import numpy as np
from dense import python_peer
from measure import cases, row_of, run_job

BATCH_ENTRIES = 2**26
LENGTHS = (*(2**exponent for exponent in (8, 10, 12, 13, 14, 16, 18, 20, 22, 24, 26)), 1000003)
COUNT = 10


def cufft(options):
    """dft on one GPU against cuFFT, which has no check; --sizes are lengths, each in a batch of 2^26 entries"""
    chosen = [(operation, dtype, (max(BATCH_ENTRIES // length, 1), length)) for operation, dtype, length
              in cases(options, ("dft",), LENGTHS, ("complex128",))]
    commands = [f"dft gen:random:{batch}x{length} --type {dtype}" for _, dtype, (batch, length) in chosen]
    reports = run_job(options, commands, "gpu")
    unchecked = run_job(options, [f"{command} --verify off" for command in commands], "gpu")
    timings = python_peer("peer_cufft.py", chosen, options.repeat)
    for (_, dtype, (batch, length)), report, bare, (seconds, _) in zip(chosen, reports, unchecked, timings):
        note = "" if bare["exit_code"] else (f"{seconds / bare['seconds']['compute']:.2f} for compute with --verify off; "
                                             f"planned in {1e3 * report['seconds']['build']:.0f} ms")
        yield row_of("dft", dtype, f"{length} x {batch}", report, "cuFFT", seconds, note)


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
            row.seconds = report["seconds"]["compute"] / rounds
            row.note = f"{rounds} rounds; {terabytes / row.seconds:.2f} against {terabytes / row.peer_seconds:.2f} TB/s"
        yield row
    yield row_of("eigen, Hilbert to 1e-4", "float32", 8192, rough, note=f"{rough['result'].get('iterations')} rounds")


def eigsh(options):
    """eigen --count 10 of a Matern covariance on one GPU against CuPy's eigsh"""
    for _, dtype, size in cases(options, ("eigen",), (32768,)):
        points = options.folder / "points.npy"
        np.save(points, np.random.default_rng(1).random((size, 2)).astype(dtype))
        commands = ["kernel matern32 points.npy --length 0.2 --keep K", f"eigen kept:K --count {COUNT}"]
        report = run_job(options, commands, "gpu")[1]
        [(seconds, (last, first))] = python_peer("peer_eigsh.py", [(str(points), COUNT)], options.repeat)
        result = report["result"]
        row = row_of(f"eigen --count {COUNT}", dtype, size, report, "CuPy's eigsh", seconds)
        if row.seconds:
            np.testing.assert_allclose([result["eigenvalue"][0], result["last_eigenvalue"]], [first, last],
                                       rtol=np.finfo(dtype).eps ** 0.5)
            row.note = f"{result['iterations']} passes"
        yield row


SUITES = (cufft, eigen, eigsh)
