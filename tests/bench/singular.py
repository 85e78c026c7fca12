"""The suites of svd. Their times include the check's, which no peer makes.

--operations takes the kinds of matrix `random` (uniform in [0, 1)), `normal` and `falling` (singular values from 1 down
to 1e-8, geometrically, between random orthogonal factors). Without a peer it also takes `values` and `count` (a
hundredth of the triples) of the first."""

import numpy as np
from dense import WARM_UP_SIZE, python_peer
from hermitian import beside
from measure import cases, row_of, run_job

KINDS = ("random", "normal", "falling")


def commands_of(options, kind, dtype, size):
    """The last is the one to time."""
    rest = {"values": "--values-only", "count": f"--count {size // 100 + 1}"}.get(kind, "")
    repeat = f"--repeat {options.repeat}" if options.repeat else ""
    if kind != "falling":
        return [f"svd gen:{'normal' if kind == 'normal' else 'random'}:{size} {rest} --type {dtype} {repeat}"]
    np.save(options.folder / f"falling_{size}.npy", np.geomspace(1, 1e-8, size))
    return [f"qr gen:normal:{size} --type {dtype} --keep left",
            f"qr gen:normal:{size} --type {dtype} --seed 2 --keep right",
            f"multiply gen:normal:{size} kept:right:/Q --type {dtype} --scale 0 --add-diagonal falling_{size}.npy --keep scaled",
            "multiply kept:left:/Q kept:scaled --keep falling",
            f"svd kept:falling {repeat}"]


def rows_of(options, chosen, device, ranks=1):
    """Without their peers. A first, smaller run builds the kernels."""
    warm_ups = sorted({(kind, dtype, min(size, WARM_UP_SIZE)) for kind, dtype, size in chosen})
    commands = [command for case in warm_ups + chosen for command in commands_of(options, *case)]
    reports = run_job(options, commands, device, ranks, repeat=False)
    timed = [report for command, report in zip(commands, reports) if command.startswith("svd")][len(warm_ups):]
    rows = [row_of(f"svd, {kind}", dtype, size, report) for (kind, dtype, size), report in zip(chosen, timed)]
    for row in rows:
        if row.seconds:
            row.note = f"{row.report['arithmetic']}, rounds: {row.report['result']['rounds']}"
    return rows


def svd(options):
    """svd on one GPU against cuSOLVER's gesvdp; --operations takes random, normal and falling"""
    chosen = cases(options, KINDS, (16384,), defaults=("random", "falling"))
    for row, timing in zip(rows_of(options, chosen, "gpu"), python_peer("peer_svd_cusolver.py", chosen, options.repeat)):
        yield beside(row, "cuSOLVER", *timing)


def svd_alone(options):
    """svd with no peer, on --device and each of --ranks; --operations takes values and count too"""
    chosen = cases(options, (*KINDS, "values", "count"), (4096,), defaults=("random", "falling"))
    for ranks in options.ranks or (1,):
        yield from rows_of(options, chosen, options.device, ranks)


SUITES = (svd, svd_alone)
