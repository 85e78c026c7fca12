"""The suites of products and of whole jobs. Each takes the parsed command line and yields rows."""

import statistics
import subprocess
import sys
import time

import numpy as np
from dense import python_peer
from measure import HERE, Row, cases, harness, row_of, run_job

TARGETS = 1000
PEER_LIMIT = 65536  # the script holds K and its factor on the card
KRIGING = """kernel matern32 points.csv:x,y --length 0.2 --keep K
kernel matern32 points.csv:x,y targets.csv:x,y --length 0.2 --keep k
predict kept:K points.csv:value --shift 0.01 --at kept:k --variance 1 -o map.h5
"""


def cublas(options):
    """multiply and gram on one GPU against cuBLAS's gemm and syrk"""
    chosen = cases(options, ("multiply", "gram"), (16384,))
    commands = [f"{operation}{f' gen:normal:{size}' * (1 + (operation == 'multiply'))} --type {dtype}"
                for operation, dtype, size in chosen]
    reports = run_job(options, commands, "gpu")
    for case, report, (seconds, _) in zip(chosen, reports, python_peer("peer_cublas.py", chosen, options.repeat)):
        yield row_of(*case, report, "cuBLAS", seconds, report.get("arithmetic", ""))


def field(at):
    return 30 + np.sin(5 * at[:, 0]) * np.cos(3 * at[:, 1])


def whole_process(run, repeat):
    """Seconds from start to exit, after a run that fills the driver's cache of kernels; and the last result."""
    times = []
    for _ in range(repeat + 1):
        began = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:] or times), result


def krige(options, size):
    folder, generator = options.folder, np.random.default_rng(1)
    points, targets = generator.random((size, 2)), generator.random((TARGETS, 2))
    values = field(points) + 0.1 * generator.standard_normal(size)
    np.savetxt(folder / "points.csv", np.c_[points, values], "%.9f", ",", header="x,y,value", comments="")
    np.savetxt(folder / "targets.csv", targets, "%.9f", ",", header="x,y", comments="")
    (folder / "kriging.job").write_text(KRIGING)
    command = f"run kriging.job --overwrite --device {options.device} {options.run_options}"
    echelon = harness.Echelon(folder)
    seconds, run = whole_process(lambda: echelon(command, expect=None, timeout=None), options.repeat)
    if run.code:
        return Row("kriging, whole process", "float64", size, 1, note=f"FAILED: {run.stderr.strip()}")
    means, variances = echelon.load("map.h5", "mean"), echelon.load("map.h5", "variance")
    steps = run.report["steps"]
    times = " ".join(f"{step['seconds']['total']:.2f}" for step in steps)
    note = f"steps {times} s; errors of {np.sqrt(np.mean((means - field(targets))**2 / variances)):.2f} deviations"
    if size > PEER_LIMIT:
        return Row("kriging, whole process", "float64", size, 1, seconds, note=note, report=steps[-1])
    script = [sys.executable, HERE / "peer_kriging.py"]
    peer_seconds, _ = whole_process(lambda: subprocess.run(script, cwd=folder, check=True), options.repeat)
    np.testing.assert_allclose([means, variances], np.load(folder / "peer.npy"), atol=1e-8)
    return Row("kriging, whole process", "float64", size, 1, seconds, "CuPy", peer_seconds, note, steps[-1])


def kriging(options):
    """from a table of points to 1000 means and variances of ordinary kriging, as a whole process, against a CuPy script"""
    for size in options.sizes or (40000, 140000):
        yield krige(options, size)


SUITES = (cublas, kriging)
