"""The suites of the factorizations. Each takes the parsed command line and yields rows."""

import argparse
import functools
import json
import os
import re
import statistics
import subprocess
import sys
import time

import numpy as np
from measure import CORES, HERE, Row, cases, harness, on_cores, row_of, run_job

FACTORIZATIONS = ("cholesky", "lu", "inverse")
WARM_UP_SIZE = 2048


def command(operation, dtype, size):
    operands = {
        "cholesky": f"gen:spd:{size}",
        "rref": f"gen:random:{size}x{size + 1}",
        "solve": f"gen:random:{size} gen:random:{size}x1",
        "inverse": f"gen:random:{size} --force",  # a large random matrix is singular to single precision
    }
    return f"{operation} {operands.get(operation, f'gen:random:{size}')} --type {dtype}"


def output_of(arguments, env=None, **popen):
    variables = {**harness.MPI_SETTINGS, **os.environ, **(env or {})}
    return subprocess.run(harness.words(arguments), env=variables, check=True, stdout=subprocess.PIPE, text=True,
                          **popen).stdout


def reports_of(options, chosen, device, ranks=1, launch=harness.launcher, **popen):
    """A report for each case. With --repeat 0 a smaller matrix is the warm-up."""
    warm_ups = [] if options.repeat else sorted({(*case[:2], min(case[2], WARM_UP_SIZE)) for case in chosen})
    return run_job(options, [command(*case) for case in warm_ups + chosen], device, ranks, launch, **popen)[len(warm_ups):]


def python_peer(script, chosen, repeat, **settings):
    """(seconds, note) for each case. A peer has a process of its own, so it is gone when echelon runs."""
    return json.loads(output_of([sys.executable, HERE / script, repeat, json.dumps(chosen)], **settings))


def cusolver(options):
    """cholesky, lu and inverse on one GPU against cuSOLVER"""
    chosen = cases(options, FACTORIZATIONS, (2560, 16384, 32768))
    reports = reports_of(options, chosen, "gpu")
    timings = python_peer("peer_cusolver.py", chosen, options.repeat)
    for case, report, (seconds, note) in zip(chosen, reports, timings):
        yield row_of(*case, report, "cuSOLVER", seconds, note)


def alone(options):
    """echelon with no peer, on --device and each of --ranks"""
    chosen = cases(options, (*FACTORIZATIONS, "solve", "ref", "rref"), (4096,))
    for ranks in options.ranks or (1,):
        reports = reports_of(options, chosen, options.device, ranks)
        for case, report in zip(chosen, reports):
            yield row_of(*case, report)


def portable(options):
    """the rate of the portable family's product on one GPU, packing included: the updates of an inverse"""
    chosen = cases(options, ("inverse",), (16384,))
    portable_options = argparse.Namespace(**{**vars(options), "kernels": "gpu"})
    for case, report in zip(chosen, run_job(portable_options, [command(*case) for case in chosen], "gpu")):
        row = row_of("inverse, gpu family", *case[1:], report)
        if row.seconds:
            operations = report["gflops"] * report["seconds"]["compute"] / 1e3
            row.note = f"product at {operations / report['phases']['update']['max']:.1f} TFLOP/s"
        yield row


def against_itself(options, case, peer, commands, sizes, device):
    """Rows that compare the two commands that commands(type, size) gives."""
    chosen = [(dtype, size) for dtype in options.types or ("float64",) for size in options.sizes or sizes]
    reports = run_job(options, [line for pair in chosen for line in commands(*pair)], device)
    for pair, ours, theirs in zip(chosen, reports[::2], reports[1::2]):
        refinements = (ours.get("result") or {}).get("refinements")
        note = "" if refinements is None else f"{refinements} refinements"
        yield row_of(case, *pair, ours, peer, row_of(peer, *pair, theirs).seconds, note)


def rref(options):
    """rref of N x (N + 1) against lu of N x N, on --device"""
    def commands(dtype, size):
        return command("rref", dtype, size), command("lu", dtype, size)
    return against_itself(options, "rref", "lu", commands, (32768,), options.device)


def mixed(options):
    """solve --mixed against the plain solve, on --device"""
    def commands(dtype, size):
        return command("solve", dtype, size) + " --mixed", command("solve", dtype, size)
    return against_itself(options, "solve --mixed", "solve", commands, (6144,), options.device)


def files(options):
    """the whole process, HDF5 to HDF5, of the inverse on one GPU against a script with h5py and CuPy"""
    echelon = harness.Echelon(options.folder)
    source, result = options.folder / "a.h5", options.folder / "inverse.h5"

    def whole_process(start):
        result.unlink(missing_ok=True)
        began = time.perf_counter()
        outcome = start()
        return time.perf_counter() - began, outcome

    for _, dtype, size in cases(options, ("inverse",), (16384,)):
        echelon(f"generate random {size} --type {dtype} --device gpu -o {source.name}", ranks=1)
        line = f"inverse {source.name} --force --device gpu -o {result.name} {options.step_options}"
        script = [sys.executable, HERE / "peer_script.py", source, result]
        ours, theirs = [], []
        for _ in range(options.repeat + 1):
            seconds, run = whole_process(lambda: echelon(line, ranks=1))
            ours.append(seconds)
            theirs.append(whole_process(lambda: output_of(script))[0])
        stages = ", ".join(f"{name} {value:.2f}" for name, value in run.report["seconds"].items() if value >= 0.005)
        yield Row("inverse, file to file", dtype, size, 1, statistics.median(ours[1:]), "h5py + CuPy",
                  statistics.median(theirs[1:]), stages, run.report)


def memory(options):
    """the device and host memory of the hungriest rank, on --device and each of --ranks"""
    chosen = cases(options, (*FACTORIZATIONS, "solve", "rref"), (32768,))
    log = options.folder / "host-memory.txt"

    def launch(ranks):
        return [*harness.launcher(ranks), sys.executable, str(HERE / "host_memory.py"), str(log)]

    for ranks in options.ranks or (1, 2):
        log.unlink(missing_ok=True)
        reports = run_job(options, [command(*case) for case in chosen], options.device, ranks, launch, repeat=False)
        host = max(map(int, log.read_text().split())) / 2**30
        for (operation, dtype, size), report in zip(chosen, reports):
            share = max(rank["peak_bytes"] for rank in report["devices"]) / (size * size * np.dtype(dtype).itemsize)
            note = f"device {share:.3f} of the matrix (1/P + 0.2 = {1 / ranks + 0.2:.3f}), host {host:.2f} GiB"
            yield row_of(operation, dtype, size, report, note=note)


@functools.lru_cache(maxsize=None)
def best_openblas_kernels():
    """OpenBLAS falls back to old kernels on a processor newer than itself, so try those that this one can run."""
    with open("/proc/cpuinfo") as cpus:
        flags = set(re.findall(r"\w+", cpus.read()))
    named = [name for name, flag in (("Haswell", "avx2"), ("SkylakeX", "avx512vl")) if flag in flags]
    candidates = [{}, *({"OPENBLAS_CORETYPE": name} for name in named)]

    def seconds(env):
        return python_peer("peer_lapack.py", [("lu", "float64", 1024)], 5, env={**env, "OPENBLAS_NUM_THREADS": "1"})[0][0]
    return min(candidates, key=seconds)


def openblas(options):
    """one CPU rank against OpenBLAS on the same --cores"""
    cores = options.cores or len(CORES)
    env = {**best_openblas_kernels(), "OPENBLAS_NUM_THREADS": str(cores)}
    chosen = cases(options, FACTORIZATIONS, (6144,))
    reports = reports_of(options, chosen, "cpu", **on_cores(cores))
    timings = python_peer("peer_lapack.py", chosen, options.repeat, env=env, **on_cores(cores))
    for case, report, (seconds, note) in zip(chosen, reports, timings):
        kernels = env.get("OPENBLAS_CORETYPE", "its own choice of")
        yield row_of(*case, report, "OpenBLAS", seconds, f"{cores} cores; {note}; {kernels} kernels")


SUITES = (cusolver, portable, rref, files, memory, openblas, mixed, alone)
