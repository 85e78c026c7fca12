#!/usr/bin/env python3
"""nist.py FOLDER: fits NIST's reference sets for linear regression, and counts the digits that agree with the certified values.

FOLDER holds Longley.dat, Pontius.dat, Wampler1.dat and Filip.dat, from NIST's Statistical Reference Datasets."""

import re
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from harness import Echelon

DIGITS = {"Longley": 10, "Pontius": 11.5, "Wampler1": 8.5, "Filip": 6.5}
ERROR_DIGITS = 6


def read(path: Path) -> tuple:
    """(regressors, responses, certified coefficients, their standard errors). A single regressor stands for its powers."""
    text = path.read_text()
    certified = np.array(re.findall(r"^\s*B\d+\s+(\S+)\s+(\S+)\s*$", text, re.M), float)
    table = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:])
    regressors = table[:, 1:] if table.shape[1] > 2 else table[:, 1:] ** np.arange(1, len(certified))
    return regressors, table[:, 0], *certified.T


def digits(found: np.ndarray, certified: np.ndarray) -> float:
    """Of the worst entry; where zero is certified, the decimals."""
    return -np.log10(max((abs(found - certified) / np.where(certified == 0, 1, abs(certified))).max(), 1e-15))


def main(folder: Path) -> bool:
    passed = True
    for name, wanted in DIGITS.items():
        a, b, coefficients, errors = read(folder / f"{name}.dat")
        with tempfile.TemporaryDirectory() as scratch:
            echelon = Echelon(scratch)
            rank = echelon(f"lstsq {echelon.save('a.h5', a)} {echelon.save('b.h5', b)} --intercept -o x.h5").result["rank"]
            found = digits(echelon.load("x.h5", "X"), coefficients), digits(echelon.load("x.h5", "standard_errors"), errors)
        print(f"{name:9} rank {rank:2}, coefficients {found[0]:4.1f} digits (wanted {wanted}), standard errors {found[1]:4.1f}")
        passed &= rank == len(coefficients) and found[0] >= wanted and found[1] >= ERROR_DIGITS
    return passed


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) != 2 else not main(Path(sys.argv[1])))
