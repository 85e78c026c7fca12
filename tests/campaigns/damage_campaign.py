"""Flips one bit at a time in small factor files, and solves with each: it must give the right answer or refuse.

The files are this version's, and those of 0.1.0, which have no checksums. The oracle is NumPy.
"""

import argparse
import sys
import tempfile
from collections import Counter

import numpy as np

from harness import Echelon
from support.reading import DATA

SECTORS = np.array([[4.0, 1, 0], [2, 5, 1], [1, 0, 7]])
HERMITIAN = np.array([[4, 2j, 0], [-2j, 5, 6], [0, 6, 25]])
X = np.array([1.0, 2, 3])
REFUSALS = {3, 4, 5, 6}
# A flip in the last digits of a factor moves the answer no further than the check allows.
TOLERANCE = 1e-12


def factor_files(echelon):
    """Maps a name to the file's bytes, its matrix and the file of its right-hand side."""
    names = ["farm", "mill", "shop"]
    (echelon.folder / "sectors.csv").write_text(
        f",{','.join(names)}\n" + "".join(f"{name},{','.join(map(str, row))}\n" for name, row in zip(names, SECTORS)))
    (echelon.folder / "demand.csv").write_text(",demand\n" + "".join(f"{names[i]},{(SECTORS @ X)[i]}\n" for i in (2, 0, 1)))
    np.save(echelon.folder / "hermitian.npy", HERMITIAN)
    np.save(echelon.folder / "b.npy", HERMITIAN @ X)
    echelon.batch(["lu sectors.csv --output-order column -o lu.h5", "cholesky hermitian.npy -o cholesky.h5"])
    labelled, plain = (SECTORS, "demand.csv"), (HERMITIAN, "b.npy")
    files = {"lu": (echelon.folder / "lu.h5", labelled), "cholesky": (echelon.folder / "cholesky.h5", plain),
             "old-lu": (DATA / "format1/outputs/labelled_lu.h5", labelled),
             "old-lu-by-columns": (DATA / "format1/lu_by_columns.h5", plain),
             "old-cholesky": (DATA / "format1/cholesky.h5", plain)}
    return {name: (path.read_bytes(), *problem) for name, (path, problem) in files.items()}


def bits_in_use(content):
    """Without the long runs of zeros, which are free space."""
    is_near = np.convolve(np.frombuffer(content, np.uint8) != 0, np.ones(17), "same") > 0
    return np.flatnonzero(np.repeat(is_near, 8))


def flipped(content, bit):
    damaged = bytearray(content)
    damaged[bit // 8] ^= 1 << bit % 8
    return damaged


def solve_damaged(echelon, content, matrix, rhs, bits, ranks=None):
    """Returns the faults as texts, and how often each exit code came."""
    for bit in bits:
        (echelon.folder / f"{bit}.h5").write_bytes(flipped(content, bit))
    reports = echelon.batch([f"solve {bit}.h5 {rhs} -o {bit}.npy" for bit in bits], "--quiet --overwrite",
                            keep_going=True, ranks=ranks)
    faults = []
    for bit, report in zip(bits, reports):
        if report["exit_code"] not in {0, *REFUSALS}:
            faults.append(f"bit {bit}: exit {report['exit_code']}, {report['message']}")
        elif report["exit_code"] == 0:
            x, determinant = np.load(echelon.folder / f"{bit}.npy").ravel(), report["result"]["log_abs_det"]
            if not (abs(x - X).max() < TOLERANCE and abs(determinant - np.linalg.slogdet(matrix)[1]) < TOLERANCE):
                faults.append(f"bit {bit}: x = {x}, log_abs_det = {determinant}")
        for suffix in ("h5", "npy"):
            (echelon.folder / f"{bit}.{suffix}").unlink(missing_ok=True)
    return faults, Counter(report["exit_code"] for report in reports)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stride", type=int, default=1, help="flip only every so many bits; choose an odd number")
    arguments = parser.parse_args()
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        echelon = Echelon(folder)
        for name, (content, matrix, rhs) in factor_files(echelon).items():
            bits, faults, codes = bits_in_use(content)[::arguments.stride], [], Counter()
            for first in range(0, len(bits), 250):
                found, counts = solve_damaged(echelon, content, matrix, rhs, bits[first:first + 250])
                faults += found
                codes += counts
            print(f"{name}: {len(bits)} flips, exit codes {dict(sorted(codes.items()))}", *faults, sep="\n    FAULT ",
                  flush=True)
            failed |= bool(faults)
    return failed


if __name__ == "__main__":
    sys.exit(main())
