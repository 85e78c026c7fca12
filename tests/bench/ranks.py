"""The suites of several ranks. Each takes the parsed command line and yields rows."""

import argparse
import itertools

from dense import FACTORIZATIONS, best_openblas_kernels, command, output_of, reports_of
from measure import CORES, HERE, Row, cases, core_each, harness, row_of, run_job

# Eight filled H100s have about so many groups, and at 26 GB/s this N x link rate / device rate.
GROUPS, LINK_PROPORTION = 64, 74
BLOCKS_IN_GROUP = 3  # 64 columns, which are two of the CPU kernel's tiles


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


def pairs(options):
    """two CPU ranks on a core each against one: the pair of runs with the median ratio, of five"""
    chosen, once = cases(options, FACTORIZATIONS, (6144,)), argparse.Namespace(**{**vars(options), "repeat": 0})
    rounds = [list(against_first_count(once, chosen, "cpu", (1, 2), core_each))[len(chosen):] for _ in range(5)]
    for rows in zip(*rounds):
        rows = sorted(rows, key=lambda row: row.ratio or 0)
        if rows[0].ratio:
            rows[2].note = "ratios " + ", ".join(f"{row.ratio:.2f}" for row in rows)
        yield rows[2] if rows[0].ratio else rows[0]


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
        copies, *lines = output_of([*launch(ranks), harness.PROGRAM.parent / "tests" / "messages", options.device]).splitlines()
        to_host, to_device, both = map(float, copies.split())
        for line in lines:
            size, seconds = int(line.split()[0]), float(line.split()[1])
            row = Row("broadcast", "bytes", size, ranks, seconds, note=f"{seconds * 1e6:.0f} us, {size / seconds / 1e9:.1f} GB/s")
            if line is lines[-1]:
                row.peer, row.peer_seconds = "plain copy", min(to_host, to_device)
                row.note += (f"; a copy moves {size / to_host / 1e9:.1f} to the host, {size / to_device / 1e9:.1f} back, "
                             f"and {size / both / 1e9:.1f} each way at once")
            yield row


def core_rate(options, size, depth, ranks):
    """The operations a second of each rank's updates, in a Cholesky with a free link."""
    lines = [f"{command('cholesky', 'float64', order)} --block {depth} --verify off" for order in (size // 8, size)]
    report = run_job(options, lines, "cpu", ranks, core_each, repeat=False, env={"ECHELON_LINK_RATE": None})[-1]
    return size**3 / 3 / ranks / report["phases"]["update"]["max"]


def scale_model(options):
    """narrow blocks against a block equal to the depth, on 8 CPU ranks whose link is held in the proportions of 8 filled H100s"""
    for size, ranks in itertools.product(options.sizes or (12288,), options.ranks or (8,)):
        block = max(size // GROUPS // BLOCKS_IN_GROUP, 1)
        depth = block * BLOCKS_IN_GROUP
        rate = core_rate(options, size, depth, ranks)
        link = round(LINK_PROPORTION * rate / size)
        shapes = f"--block {depth}", f"--block {block} --depth {depth}"
        for case in cases(options, ("cholesky", "lu"), (size,)):
            if case[1:] != ("float64", size):
                continue
            orders = [size] if options.repeat else [size // 8, size]
            lines = [f"{command(case[0], 'float64', order)} {shape}" for order in orders for shape in shapes]
            reports = run_job(options, lines, "cpu", ranks, core_each, env={"ECHELON_LINK_RATE": link})
            wide, narrow = ({**report, "link_rate": link} for report in reports[-2:])
            base = row_of(*case, wide, note=f"{shapes[0]}; {link / 1e6:.0f} MB/s for cores of {rate / 1e9:.1f} GFLOP/s")
            yield base
            row = row_of(*case, narrow, "wide blocks", base.seconds, shapes[1])
            if row.ratio:
                row.note += f"; {wide['seconds']['compute'] / narrow['seconds']['compute']:.2f} without the checks"
            yield row


SUITES = (scaling, pairs, sharing, scalapack, messages, scale_model)
