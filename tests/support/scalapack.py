"""Runs ScaLAPACK programs with libechelon_scalapack.so, among them the testers of Debian's scalapack-mpi-test."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from harness import MPI_SETTINGS, PROGRAM, TIMEOUT, finish, launcher

LIBRARY = PROGRAM.parent / "libechelon_scalapack.so"
TESTERS = next(Path("/usr/lib").glob("*/scalapack/openmpi-tests"), None)
TAKE_ALL = {"LD_PRELOAD": LIBRARY, "ECHELON_SCALAPACK_MIN": 0, "ECHELON_SCALAPACK_LOG": 1}
# The testers make such calls on purpose.
INVALID = {"a workspace query", "nothing to compute", "a bad argument"}


def run(ranks, command, folder, variables, timeout=TIMEOUT):
    """Gives (stdout, stderr). `variables` go to the ranks alone."""
    words = [*launcher(ranks), "env", *(f"{name}={value}" for name, value in variables.items()), *map(str, command)]
    process = subprocess.Popen(words, cwd=folder, env={**MPI_SETTINGS, "OPENBLAS_NUM_THREADS": "1", **os.environ}, text=True,
                               stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    stdout, stderr = finish(process, timeout)
    assert process.returncode == 0, f"exit {process.returncode}: {command}\n{stdout[-3000:]}\n{stderr[-6000:]}"
    return stdout, stderr


def outcomes(log):
    """How often each routine was taken, and how often each other reason was given."""
    taken = re.findall(r"^echelon: (\w+) \d+ x \d+ taken", log, re.M)
    return Counter(taken), Counter(re.findall(r"^echelon: .* passed on: (.*)", log, re.M))


def run_tester(name, folder, variables, timeout=TIMEOUT):
    """On 4 ranks, with Debian's input. Gives the counts of passed and of failed tests, and the log."""
    for path in [*TESTERS.glob("*.dat"), *TESTERS.glob("PBLAS/*.dat")]:
        (folder / path.name).write_text(path.read_text())
    printed, log = run(4, [TESTERS / name], folder, variables, timeout)
    if name.endswith("svd"):
        counts = [len(re.findall(rf"^{word}", printed, re.M | re.I)) for word in ("passed", "failed")]
    elif name.startswith("PBLAS"):
        rows = re.findall(r"^ +\| +P\w+ +\d+ +(\d+) +(\d+)", printed, re.M)
        counts = [sum(int(row[i]) for row in rows) for i in range(2)]
        counts[1] += "*** ERROR ***" in printed + log
    else:
        counts = [int(re.search(rf"(\d+) tests completed and {word}", printed)[1]) for word in ("passed", "failed")]
    return *counts, log
