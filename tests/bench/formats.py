#!/usr/bin/env python3
"""formats.py [N [WORD]]: times reading an N x N matrix in each format, and one of ten times the entries.
WORD picks the formats whose title has it.

Memory is the growth of the process's peak over that of a 1 x 1 matrix, less the matrix itself: the run is on the
CPU, where the matrix counts as host memory."""

import gzip
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import scipy.io
from measure import HERE, harness


def hdf5(**storage):
    def write(path, matrix):
        with h5py.File(path, "w") as file:
            file.create_dataset("A", data=matrix, **storage)
    return write


def npy(dtype):
    def write(path, matrix):
        with open(path, "wb") as file:
            np.save(file, matrix.astype(dtype))
    return write


def npz(path, matrix):
    with open(path, "wb") as file:
        np.savez_compressed(file, A=matrix)


def matlab_v7(path, matrix):
    with open(path, "wb") as file:
        scipy.io.savemat(file, {"A": matrix}, do_compression=True)


def matlab_sparse(path, matrix):
    n = len(matrix)
    with h5py.File(path, "w") as file:
        group = file.create_group("A")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=n)
        group.update(jc=n * np.arange(n + 1), ir=np.tile(np.arange(n), n), data=matrix.ravel())


def text(header, line_of, opener=open):
    """Every line holds the same values, which keeps the writing short."""
    def write(path, matrix):
        values = [f"{value:.17g}" for value in matrix[0]]
        with opener(path, "wt") as file:
            file.write(header.format(n=len(matrix), count=matrix.size))
            file.writelines(line_of(values, k) for k in range(len(matrix)))
    return write


ARRAY = "%%MatrixMarket matrix array real general\n{n} {n}\n", lambda values, k: "\n".join(values) + "\n"
COORDINATE = (
    "%%MatrixMarket matrix coordinate real general\n{n} {n} {count}\n",
    lambda values, k: "".join(f"{i} {k + 1} {value}\n" for i, value in enumerate(values, 1)),
)
FORMATS = {
    "HDF5": (hdf5(), ""),
    "HDF5, column order": (hdf5(), "--order column"),
    "HDF5, gzip, column order": (hdf5(compression="gzip", compression_opts=1), "--order column"),
    "HDF5, lzf": (hdf5(compression="lzf", shuffle=True), ""),
    "MATLAB sparse": (matlab_sparse, ""),
    ".npy": (npy("<f8"), ""),
    ".npy, big-endian": (npy(">f8"), ""),
    ".npz, compressed": (npz, ""),
    "MATLAB v7, compressed": (matlab_v7, ""),
    "Matrix Market array": (text(*ARRAY), ""),
    "Matrix Market array, gzip": (text(*ARRAY, lambda path, mode: gzip.open(path, mode, 1)), ""),
    "Matrix Market coordinate": (text(*COORDINATE), ""),
    "CSV": (text("", lambda values, k: ",".join(values) + "\n"), ""),
    "CSV, with codes and remarks": (text("", lambda values, k: f"{k}{'CA' * (k % 2)},{','.join(values)},ok\n"), ""),
    "Text, flat": (text("{n}\n", ARRAY[1]), "--layout flat"),
    "Text, triplets": (text("", COORDINATE[1]), "--layout triplets"),
}


def measure(folder, write, options, n):
    """The shortest of five times for reading, and the peak of memory beyond the matrix."""
    matrix, log = np.random.default_rng(0).random((n, n)), folder / "peak"
    write(folder / "input", matrix)
    echelon = harness.Echelon(folder, lambda ranks: [sys.executable, str(HERE / "host_memory.py"), str(log)])
    seconds = min(echelon(f"convert input --device cpu {options}").report["seconds"]["read"] for _ in range(5))
    return seconds, int(log.read_text().split()[-1]) - matrix.nbytes


def main():
    small = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    large = round(small * 10**0.5)
    print(f"| Format | {small}², s | {large}², s | Ratio | Memory at {large}², MiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        _, base = measure(Path(name), hdf5(), "", 1)
        for title, (write, options) in FORMATS.items():
            if len(sys.argv) > 2 and sys.argv[2] not in title:
                continue
            (first, _), (second, memory) = (measure(Path(name), write, options, n) for n in (small, large))
            print(f"| {title} | {first:.3f} | {second:.3f} | {second / first:.1f} | {(memory - base) / 2**20:.0f} |",
                  flush=True)


if __name__ == "__main__":
    main()
