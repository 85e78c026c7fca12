"""The suites of qr. Their times include the check's, which no peer makes."""

from dense import python_peer
from measure import cases, row_of, run_job

MODES = ("r", "reduced")


def rows_against(options, chosen, device, peer, script):
    """Each size is an order, or rows and columns. A first, untimed run builds the kernels that the check takes."""
    chosen = [(mode, dtype, size if isinstance(size, tuple) else (size, size)) for mode, dtype, size in chosen]
    commands = [f"qr gen:random:{m}x{n} --mode {mode} --type {dtype}" for mode, dtype, (m, n) in chosen]
    warm_ups = sorted({f"qr gen:random:2048 --mode {mode} --type {dtype}" for mode, dtype, _ in chosen})
    reports = run_job(options, warm_ups + commands, device)[len(warm_ups):]
    for (mode, dtype, (m, n)), report, (seconds, note) in zip(chosen, reports, python_peer(script, chosen, options.repeat)):
        yield row_of(f"qr --mode {mode}", dtype, f"{m}x{n}", report, peer, seconds, note)


def qr(options):
    """qr on one GPU against cuSOLVER; --operations takes the modes r and reduced"""
    chosen = cases(options, MODES, (16384, 32768, (4_000_000, 256)))
    yield from rows_against(options, chosen, "gpu", "cuSOLVER", "peer_qr_cusolver.py")


def qr_openblas(options):
    """qr on all cores against OpenBLAS, likewise"""
    yield from rows_against(options, cases(options, MODES, (8192,)), "cpu", "OpenBLAS", "peer_qr_lapack.py")


SUITES = [qr, qr_openblas]
