"""The suites of eigh. Their times include the check's, which no peer makes.

--operations takes `vectors`, `values`, `generalized` and, without a peer, `lowest` (a hundredth of the pairs)."""

import numpy as np
from dense import WARM_UP_SIZE, best_openblas_kernels, python_peer
from measure import CORES, cases, core_each, harness, on_cores, row_of, run_job
from ranks import time_scalapack

FORMS = ("vectors", "values", "generalized")


def command(form, dtype, size):
    """gen:spd is a random Hermitian matrix with N added to its diagonal."""
    rest = {"vectors": "", "values": "--values-only", "generalized": f"gen:spd:{size}", "lowest": f"--lowest {size // 100 + 1}"}
    return f"eigh gen:spd:{size} {rest[form]} --shift -{size} --type {dtype}"


def rows_of(options, chosen, device, ranks=1, launch=harness.launcher, **popen):
    """Without their peers. A first, smaller run builds the kernels that the check takes."""
    warm_ups = sorted({(form, dtype, min(size, WARM_UP_SIZE)) for form, dtype, size in chosen})
    reports = run_job(options, [command(*case) for case in warm_ups + chosen], device, ranks, launch, **popen)
    rows = [row_of(f"eigh, {form}", dtype, size, report) for (form, dtype, size), report in zip(chosen, reports[len(warm_ups):])]
    for row in rows:
        if row.seconds:
            entries = max(rank["peak_bytes"] for rank in row.report["devices"]) / np.dtype(row.type).itemsize
            row.note = f"{row.report['arithmetic']}, {entries / row.size**2:.2f} N^2 entries"
    return rows


def beside(row, peer, seconds, note):
    row.peer, row.peer_seconds, row.note = peer, seconds, f"{row.note}; {note}"
    return row


def eigh(options):
    """eigh on one GPU against cuSOLVER; --operations takes vectors, values and generalized"""
    chosen = cases(options, FORMS, (8192, 16384, 32768), defaults=("vectors",))
    for row, timing in zip(rows_of(options, chosen, "gpu"), python_peer("peer_eigh_cusolver.py", chosen, options.repeat)):
        yield beside(row, "cuSOLVER", *timing)


def eigh_alone(options):
    """eigh with no peer, on --device and each of --ranks against the first; --operations takes lowest too"""
    chosen, first = cases(options, (*FORMS, "lowest"), (8192,), defaults=("vectors",)), None
    for ranks in options.ranks or (1,):
        rows = rows_of(options, chosen, options.device, ranks)
        for row, base in zip(rows, first or []):
            row.peer, row.peer_seconds = f"{base.ranks} rank", base.seconds
        first = first or rows
        yield from rows


def eigh_openblas(options):
    """eigh on one CPU rank against OpenBLAS on the same --cores"""
    cores = options.cores or len(CORES)
    env = {**best_openblas_kernels(), "OPENBLAS_NUM_THREADS": str(cores)}
    chosen = cases(options, FORMS, (8192,), defaults=("vectors",))
    rows = rows_of(options, chosen, "cpu", **on_cores(cores))
    for row, timing in zip(rows, python_peer("peer_eigh_lapack.py", chosen, options.repeat, env=env, **on_cores(cores))):
        yield beside(row, "OpenBLAS", *timing)


def eigh_scalapack(options):
    """eigh on CPU ranks with a core each against ScaLAPACK's pdsyevd at its best grid and block"""
    chosen = [("vectors", "float64", size) for size in options.sizes or (8192,)]
    for ranks in options.ranks or (8,):
        for row in rows_of(options, chosen, "cpu", ranks, core_each):
            yield beside(row, "ScaLAPACK", *time_scalapack(options, "eigh", row.size, ranks))


SUITES = (eigh, eigh_alone, eigh_openblas, eigh_scalapack)
