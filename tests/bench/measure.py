"""What the suites share: the cases to run, timing echelon and a peer alike, and the rows of the table."""

import itertools
import json
import os
import shlex
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))

import harness

CORES = sorted(os.sched_getaffinity(0))
LAPACK_PREFIX = dict(zip(harness.TYPES, "sdcz"))


@dataclass
class Row:
    case: str
    type: str
    size: object
    ranks: int
    seconds: float = None  # None if echelon failed
    peer: str = ""
    peer_seconds: float = None
    note: str = ""
    report: dict = field(default=None, repr=False)

    @property
    def ratio(self):
        """The peer's time over echelon's: above 1, echelon is faster."""
        return self.peer_seconds / self.seconds if self.seconds and self.peer_seconds else None


def checked_seconds(report):
    return report["seconds"]["compute"] + report["seconds"]["verify"]


def row_of(case, dtype, size, report, peer="", peer_seconds=None, note=""):
    """A time counts only if the result passed its check."""
    passed = report["status"] == "ok" and report["check"]["passed"]
    seconds = checked_seconds(report) if passed else None
    note = note if passed else f"FAILED: {report['message']}"
    return Row(case, dtype, size, report["ranks"], seconds, peer, peer_seconds, note, report)


def cases(options, operations, sizes, types=("float64",), defaults=None):
    """(operation, type, size) for each case: the suite's defaults, unless the command line chooses."""
    chosen = [name for name in options.operations or defaults or operations if name in operations]
    return list(itertools.product(chosen, options.types or types, options.sizes or sizes))


def median_seconds(compute, prepare, repeat):
    """As echelon's --repeat: the median of `repeat` runs after a warm-up, or with 0 the one run. Only `compute` is timed."""
    times = []
    for _ in range(repeat + 1):
        prepare()
        began = time.perf_counter()
        compute()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:] or times)


def serve(time_case):
    """The main function of a peer: its arguments are the repeat count and the cases, its output their timings."""
    repeat, chosen = int(sys.argv[1]), json.loads(sys.argv[2])
    for operation, dtype, size in [] if repeat else chosen:
        time_case(operation, dtype, [min(side, 2048) for side in size] if isinstance(size, list) else min(size, 2048), 0)
    print(json.dumps([time_case(*case, repeat) for case in chosen]))


def on_cores(count):
    """Keywords that confine a new process to the first `count` cores."""
    return {"preexec_fn": lambda: os.sched_setaffinity(0, CORES[:count])}


def core_each(ranks):
    """A launcher that gives each rank a core of its own."""
    return [harness.MPIRUN, "--bind-to", "core", "-n", str(ranks)]


def median_report(reports):
    """A failure, if there is one."""
    failures = [report for report in reports if report["exit_code"]]
    return failures[0] if failures else sorted(reports, key=checked_seconds)[len(reports) // 2]


def run_job(options, commands, device, ranks=1, launch=harness.launcher, repeat=True, **popen):
    """Runs the commands in one process, and returns a report for each, failed or not.

    echelon's own --repeat times the check only once. So each run is a step, whose `--repeat 1` has the workspace ready,
    as the peers' is."""
    runs = options.repeat if repeat else 0
    lines = [f"{command}{suffix} {options.step_options}" for command in commands for suffix in ["", *[" --repeat 1"] * runs]]
    run_options = ["--device", device, "--kernels", options.kernels, *shlex.split(options.run_options)]
    echelon = harness.Echelon(options.folder, launch)
    reports = echelon.batch(lines, run_options, keep_going=True, ranks=ranks, timeout=None, **popen)
    return [median_report(reports[at + (runs > 0):at + runs + 1]) for at in range(0, len(reports), runs + 1)]
