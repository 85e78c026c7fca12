"""The suites of several ranks. Each takes the parsed command line and yields rows."""

from dense import FACTORIZATIONS, best_openblas_kernels, output_of, reports_of
from measure import CORES, HERE, Row, cases, core_each, harness, row_of


def against_first_count(options, chosen, device, counts, launch):
    first = {}
    for ranks in counts:
        for case, report in zip(chosen, reports_of(options, chosen, device, ranks, launch)):
            base = first.get(case)
            row = row_of(*case, report, f"{base.ranks} rank", base.seconds) if base else row_of(*case, report)
            if row.seconds:
                share = max(rank["peak_bytes"] for rank in report["devices"]) / (8 * case[2] ** 2)
                row.note = f"verify {report['seconds']['verify'] / row.seconds:.0%}, memory {share:.3f} x 8 N^2"
            first.setdefault(case, row)
            yield row


def scaling(options):
    """each of --ranks CPU ranks on a core each (1, 2, 4 and 8 where there are cores) against the first"""
    counts = options.ranks or [ranks for ranks in (1, 2, 4, 8) if ranks <= len(CORES)]
    return against_first_count(options, cases(options, FACTORIZATIONS, (6144,)), "cpu", counts, core_each)


def sharing(options):
    """each of --ranks on the one GPU against the first: the same arithmetic, so the rest is messages"""
    chosen = cases(options, FACTORIZATIONS, (65536,), defaults=("cholesky", "lu"))
    return against_first_count(options, chosen, "0", options.ranks or (1, 2, 4), harness.launcher)


def time_scalapack(options, operation, size, ranks):
    """(seconds, note)"""
    peer = options.folder / "peer_scalapack"
    if not peer.exists():
        output_of(["mpicc", "-O2", HERE / "peer_scalapack.c", "-o", peer, "-lscalapack-openmpi"])
    env = {**best_openblas_kernels(), "OPENBLAS_NUM_THREADS": "1"}
    arguments = [peer, operation, size, options.peer_trial or size, max(options.repeat, 1), *options.peer_blocks]
    seconds, note = output_of([*core_each(ranks), *arguments], env).strip().split(" ", 1)
    return float(seconds), note


def scalapack(options):
    """CPU ranks on a core each against ScaLAPACK at its best grid and block, in float64"""
    chosen = [case for case in cases(options, FACTORIZATIONS, (6144,)) if case[1] == "float64"]
    for ranks in options.ranks or (2,):
        for case, report in zip(chosen, reports_of(options, chosen, "cpu", ranks, core_each)):
            yield row_of(*case, report, "ScaLAPACK", *time_scalapack(options, case[0], case[2], ranks))


def messages(options):
    """one broadcast between the devices of each of --ranks, by its bytes; ECHELON_WINDOW=off gives plain MPI's"""
    launch = core_each if options.device == "cpu" else harness.launcher
    for ranks in options.ranks or (2,):
        for line in output_of([*launch(ranks), harness.PROGRAM.parent / "tests" / "messages", options.device]).splitlines():
            size, seconds = int(line.split()[0]), float(line.split()[1])
            yield Row("broadcast", "bytes", size, ranks, seconds, note=f"{seconds * 1e6:.0f} us, {size / seconds / 1e9:.1f} GB/s")


SUITES = (scaling, sharing, scalapack, messages)
