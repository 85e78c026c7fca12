#!/usr/bin/env python3
"""Times echelon beside its peers in the same run.

A time is the median of --repeat runs after a warm-up, with the data on the device. echelon's is seconds.compute plus
seconds.verify, and counts only if the result passed its check. No peer has a check. The ratio is the peer's time over
echelon's: above 1, echelon is faster. The program is build/echelon, or the environment variable ECHELON."""

import argparse
import dataclasses
import json
import shlex
import sys
import tempfile
from pathlib import Path

import arithmetic
import calls
import dense
import drop_in
import fitting
import hermitian
import orthogonal
import products
import ranks
import relinked
import singular
import slabs
import spectral
from measure import harness

MODULES = (arithmetic, calls, dense, drop_in, fitting, hermitian, orthogonal, products, ranks,
           relinked, singular, slabs, spectral)
SUITES = {suite.__name__: suite for module in MODULES for suite in module.SUITES}
EXAMPLES = """
examples:
  bench.py cusolver --json h100.json
  bench.py cusolver --operations lu --sizes 16384 --types float32,complex128 --phases
  bench.py openblas scalapack scaling mixed --device cpu"""
LINE = "{:<22} {:<10} {:>14} {:>5} {:>11} {:>9} {:>8}  {:<12} {:>10} {:>6}  {}"


def parse():
    def list_of(convert):
        return lambda text: [convert(item) for item in text.split(",")]

    suites = "\n".join(f"  {name:<15} {suite.__doc__}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"suites:\n{suites}\n{EXAMPLES}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("suites", nargs="+", choices=SUITES, metavar="SUITE")
    add("--operations", type=list_of(str), help="a list with commas, as are the next three; each suite has defaults")
    add("--types", type=list_of(str))
    add("--sizes", type=list_of(int))
    add("--ranks", type=list_of(int))
    add("--repeat", type=int, default=3, help="0 times one run, after a warm-up on a small matrix")
    add("--device", default="auto", help="for the suites that run on any")
    add("--kernels", default="auto")
    add("--cores", type=int, help="for openblas (default: all)")
    add("--peer-blocks", type=list_of(int), default=[64, 128, 192, 256], help="those that ScaLAPACK tries")
    add("--peer-trial", type=int, help="a smaller order, on which ScaLAPACK tries its grids and blocks")
    add("--step-options", default="", help="added to each command, as in --step-options='--block 256'")
    add("--run-options", default="", help="added to `echelon run`")
    add("--cap", default="20G", help="the --device-memory of the suites slabs and disk")
    add("--phases", action="store_true", help="also print where echelon's time went")
    add("--scratch", help="the folder for temporary files")
    add("--json", type=Path, help="save the rows, with echelon's reports, for chart.py")
    return parser.parse_args()


def shown(value, form, factor=1):
    return "-" if value is None else format(value * factor, form)


def print_row(row, with_phases):
    report = row.report or {}
    print(LINE.format(row.case, row.type, row.size, row.ranks, shown(row.seconds, ".2f", 1e3),
                      shown(report.get("seconds", {}).get("verify"), ".2f", 1e3),
                      shown(report.get("gflops") or None, ".0f"), row.peer, shown(row.peer_seconds, ".2f", 1e3),
                      shown(row.ratio, ".2f"), row.note), flush=True)
    if with_phases and row.seconds and report:
        times = {name: phase["max"] for name, phase in report["phases"].items()}
        parts = ", ".join(f"{name} {seconds * 1e3:.2f}" for name, seconds in times.items() if seconds)
        print(f"    block {report['block']}, check {report['check']['ratio']:.2g}; ms: {parts}", flush=True)


def main():
    options, saved = parse(), []
    for name in ("OMPI_MCA_mpi_yield_when_idle", "OMPI_MCA_btl_vader_single_copy_mechanism"):
        del harness.MPI_SETTINGS[name]  # they suit crowded test machines, but cost speed
    print(LINE.format("case", "type", "size", "ranks", "echelon ms", "verify ms", "GFLOP/s", "peer", "peer ms", "ratio", ""))
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        options.folder = Path(folder).resolve()
        for name in options.suites:
            for row in SUITES[name](options):
                print_row(row, options.phases)
                saved.append({"suite": name, **dataclasses.asdict(row), "ratio": row.ratio})
                if options.json:
                    options.json.write_text(json.dumps({"command": shlex.join(sys.argv), "rows": saved}, indent=1))
    return 0 if all(row["seconds"] for row in saved) else 1


if __name__ == "__main__":
    sys.exit(main())
