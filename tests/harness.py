"""Runs the program under test as a user would, on any number of ranks.

ECHELON               the program (default: build/echelon)
ECHELON_TEST_RANKS    the rank count where a test names none (default 1)
ECHELON_TEST_DEVICE   the --device where a test names none (default: the program's choice)
ECHELON_TEST_KERNELS  likewise the --kernels, and ECHELON_TEST_ARITHMETIC the --arithmetic
ECHELON_TEST_ALL      adds the cases that cost a CPU too much for every run
ECHELON_TEST_TIMEOUT  the seconds that one process may take (default 240)
ECHELON_TEST_WRAPPER  a command to put before the program on each rank, such as a checker
ECHELON_MPIRUN        Open MPI's launcher (default mpirun)
"""

import json
import os
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("ECHELON", ROOT / "build" / "echelon")).resolve()
RANKS = int(os.environ.get("ECHELON_TEST_RANKS", "1"))
DEVICE = os.environ.get("ECHELON_TEST_DEVICE")
ALL_CASES = bool(os.environ.get("ECHELON_TEST_ALL"))
TIMEOUT = float(os.environ.get("ECHELON_TEST_TIMEOUT", "240"))
WRAPPER = shlex.split(os.environ.get("ECHELON_TEST_WRAPPER", ""))
MPIRUN = os.environ.get("ECHELON_MPIRUN", "mpirun")

TYPES = ("float32", "float64", "complex64", "complex128")
COMPUTING = {"cholesky", "lu", "solve", "inverse", "ref", "rref", "qr", "dft", "eigen", "multiply", "gram", "kernel",
             "eigh", "svd", "lstsq", "predict", "generate", "convert", "run"}
ENDLESS = "cholesky gen:spd:64 --block 8 --repeat 1000000"  # for a test to interrupt
# For a test of what integer products do not give: exact cancellation, digits in tiny entries, a small workspace.
NATIVE = "--arithmetic native"
ON_CPU = "--device cpu"  # for a test whose memory limits are those of its workspace
PREFER_INTEGER = {"ECHELON_PREFER_INTEGER": "1"}
INTEGERS_FAIL = {**PREFER_INTEGER, "ECHELON_INJECT": "result:1:0"}  # so that `auto` repeats the work natively
# Open MPI 5 cannot be told to keep quiet about a non-zero exit.
LAUNCHER_BANNER = re.compile(r"^-{70,}\n.*?^-{70,}\n", re.MULTILINE | re.DOTALL)

MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",  # containers forbid the others
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_orte_execute_quiet": "1",
    "HWLOC_COMPONENTS": "-opencl",
}


def costly(*cases):
    """Cases that take a CPU long, mostly to compile kernels for another type."""
    return list(cases) if ALL_CASES else []


def launcher(ranks):
    """What goes before the program to run it on `ranks` ranks."""
    return [MPIRUN, "--oversubscribe", "--bind-to", "none", "-n", str(ranks)] if ranks > 1 else []


def words(command):
    """A command is a string with shell-like quotes, or a list of words."""
    return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]


def epsilon(dtype):
    """The unit roundoff."""
    return float(np.finfo(dtype).eps) / 2


def warnings_of(report):
    """Without those about the machine, which depend on where the tests run."""
    return [text for text in report["warnings"] if not re.search("share one GPU|--bind-to", text)]


def wait_until(condition, timeout=TIMEOUT):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {timeout:g} s"
        time.sleep(0.05)


def finish(process, timeout=TIMEOUT):
    """Waits for a started process and returns (stdout, stderr). One that hangs is ended, and fails the test."""
    try:
        stdout, stderr = process.communicate(timeout=timeout)
        return stdout, stderr and LAUNCHER_BANNER.sub("", stderr)
    except subprocess.TimeoutExpired:
        process.terminate()  # mpirun takes its ranks with it
        try:
            process.communicate(timeout=5)
        except subprocess.TimeoutExpired:
            process.kill()
        raise AssertionError(f"no end after {timeout:g} s: {shlex.join(process.args)}") from None


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    report: dict  # None if none was written

    @property
    def result(self):
        return self.report["result"]


class Echelon:
    """The program, working in one folder."""

    def __init__(self, folder, launch=launcher):
        self.folder = Path(folder)
        self.launch = launch

    def start(self, command, ranks=None, env=None, **popen):
        """Starts a command and returns its Popen, for a test that signals it. A None in `env` unsets."""
        arguments = words(command)
        if DEVICE and arguments and arguments[0] in COMPUTING and "--device" not in arguments:
            arguments[1:1] = ["--device", DEVICE]
        for option, takers in ("kernels", COMPUTING), ("arithmetic", COMPUTING - {"generate", "convert"}):
            value = os.environ.get(f"ECHELON_TEST_{option.upper()}")
            if value and arguments and arguments[0] in takers and not {f"--{option}", "cpu"} & set(arguments):
                arguments[1:1] = [f"--{option}", value]
        variables = {**MPI_SETTINGS, **os.environ, **(env or {})}
        if ("--kernels", "gpu") in zip(arguments, arguments[1:]):
            # PoCL 6 miscompiles the complex64 factor_triangle when it vectorises across work-items.
            variables.setdefault("POCL_WORK_GROUP_METHOD", "loops")
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*self.launch(ranks or RANKS), *WRAPPER, str(PROGRAM), *arguments],
            cwd=self.folder,
            env={name: str(value) for name, value in variables.items() if value is not None},
            encoding="utf-8",
            errors="replace",
            **{**pipes, **popen},
        )

    def __call__(self, command, ranks=None, expect=0, env=None, timeout=TIMEOUT, report=True, **popen):
        """Runs one command, and asserts that its exit code is `expect` (None: any).

        A computing operation is given a --report, unless it has one or `report` is false."""
        arguments = words(command)
        path = self.folder / ".harness-report.json"
        if report and arguments and arguments[0] in COMPUTING and "--report" not in arguments:
            arguments[1:1] = ["--report", path.name]
        process = self.start(arguments, ranks, env, **popen)
        stdout, stderr = finish(process, timeout)
        run = Run(process.returncode, stdout, stderr, json.loads(path.read_text()) if path.exists() else None)
        path.unlink(missing_ok=True)
        assert expect in (None, run.code), f"exit {run.code}, not {expect}: {shlex.join(process.args)}\n{stderr}"
        return run

    def batch(self, commands, options="", keep_going=False, **settings):
        """Runs the commands as one job, and returns a report for each. `options` go to `echelon run`.

        Every step must succeed, unless `keep_going`."""
        lines = [shlex.join(words(command)) for command in commands]
        job = self.folder / ".harness.job"
        job.write_text("\n".join(lines) + "\n")
        run = self(["run", job.name, *words(options), *["--keep-going"] * keep_going], expect=None, **settings)
        job.unlink()
        reports = (run.report or {}).get("steps", [])
        failed = [line for line, report in zip(lines, reports) if report["exit_code"]]
        assert len(reports) == len(lines) and (keep_going or not failed), f"exit {run.code} {failed}\n{run.stderr}"
        assert (run.code != 0) == bool(failed), run.stderr
        return reports

    def save(self, name, array, dataset="A"):
        """Writes an HDF5 input, and returns its name."""
        with h5py.File(self.folder / name, "a") as file:
            file[dataset] = array
        return name

    def load(self, name, dataset):
        with h5py.File(self.folder / name, "r") as file:
            return file[dataset][()]

    def files(self):
        """The names in the folder, to show that nothing stray was left."""
        return sorted(path.name for path in self.folder.iterdir())
