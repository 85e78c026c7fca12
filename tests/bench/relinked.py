"""An unchanged ScaLAPACK program, with and without libechelon_scalapack.so before ScaLAPACK."""

import os
import statistics
import subprocess

from dense import best_openblas_kernels
from measure import HERE, Row, cases, core_each, harness

ROUTINES = ("pdgesv", "pdpotrf", "pdgetri", "pdpotri", "pdgetrs", "pdgemm", "pdsyevd", "pdgesvd")
WARM_UP_ORDER = 1024


class Caller:
    def __init__(self, options, ranks):
        self.program, self.ranks = options.folder / "scalapack_caller", ranks
        subprocess.run(["mpicc", "-O2", HERE / "scalapack_caller.c", "-o", self.program, "-lscalapack-openmpi", "-lm"], check=True)
        self.env = {**harness.MPI_SETTINGS, "OMPI_MCA_mpi_yield_when_idle": "0", **best_openblas_kernels(),
                    "OPENBLAS_NUM_THREADS": "1", **os.environ}

    def __call__(self, runs, chosen, variables=None):
        """The times of each (routine, order, block), and the log. `variables` go to the ranks."""
        given = [word for name, value in (variables or {}).items() for word in ("-x", f"{name}={value}")]
        words = [*core_each(self.ranks), *given, self.program, str(runs), *(":".join(map(str, case)) for case in chosen)]
        run = subprocess.run(words, env=self.env, text=True, capture_output=True)
        assert run.returncode == 0, run.stderr
        return [[float(word) for word in line.split()] for line in run.stdout.splitlines()], run.stderr


def best_block(options, caller, routine, size):
    if len(options.peer_blocks) == 1:
        return options.peer_blocks[0]
    times, _ = caller(1, [(routine, options.peer_trial or size, block) for block in options.peer_blocks])
    return min(zip(times, options.peer_blocks))[1]


def compare(options, variables, defaults, sizes):
    library = {"LD_PRELOAD": harness.PROGRAM.parent / "libechelon_scalapack.so", "ECHELON_SCALAPACK_DEVICE": options.device}
    for ranks in options.ranks or (2,):
        caller = Caller(options, ranks)
        chosen = [(routine, size, best_block(options, caller, routine, size))
                  for routine, _, size in cases(options, ROUTINES, sizes, defaults=defaults)]
        warm_ups = list({(routine, min(size, WARM_UP_ORDER), block): None for routine, size, block in chosen})
        ours, log = caller(options.repeat + 1, warm_ups + chosen, {**library, **variables})
        assert all("workspace query" in line for line in log.splitlines() if "passed on" in line), log
        theirs, _ = caller(max(options.repeat, 1), warm_ups + chosen)
        for (routine, size, block), own, peer in zip(chosen, ours[len(warm_ups):], theirs[len(warm_ups):]):
            yield Row(routine, "float64", size, ranks, statistics.median(own[1:] or own), "ScaLAPACK", statistics.median(peer),
                      f"block {block}; the first call of this size {own[0] * 1e3:.0f} ms")


def relink(options):
    """a ScaLAPACK program's whole calls on --ranks with a core each, all taken by libechelon_scalapack.so, against ScaLAPACK"""
    return compare(options, {"ECHELON_SCALAPACK_MIN": 0, "ECHELON_SCALAPACK_LOG": 1}, ("pdgesv", "pdsyevd"), (4096,))


def relink_default(options):
    """the same with the default thresholds, under which no call should be slower"""
    return compare(options, {}, ROUTINES, (64, 512, 2048))


SUITES = (relink, relink_default)
