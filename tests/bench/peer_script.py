"""peer_script.py INPUT OUTPUT: the inverse from file to file, as a Python user would write it."""

import sys

import cupy
import h5py

if __name__ == "__main__":
    with h5py.File(sys.argv[1], "r") as file:
        matrix = file["A"][()]
    inverse = cupy.linalg.inv(cupy.asarray(matrix)).get()
    with h5py.File(sys.argv[2], "w") as file:
        file["inverse"] = inverse
