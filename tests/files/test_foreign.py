"""Formats that are not read are named, with a command that converts them. foreign_formats.py wrote the files."""

import gzip
import os
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

from support.archives import mat, skip_if_built_without
from support.foreign_formats import AWKWARD, FIXTURES, FORMATS, advised_command, follow_advice
from support.reading import DATA, Refused, check_reads, check_texts

NEED_NO_FURTHER_PROGRAM = {"m.npz", "m.arma", "text.arma", "sizes.dat", "one.dat", "columns.dat", "m.npy.gz", "m.packed"}


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))


@pytest.mark.parametrize("ranks", [1, 3])
def test_each_format_is_named(echelon, ranks):
    for name, *_ in FORMATS:
        shutil.copy(FIXTURES / name, echelon.folder)
    (echelon.folder / "m.rua.gz").write_bytes(gzip.compress((FIXTURES / "m.rua").read_bytes()))
    (echelon.folder / "m.psa").write_bytes((FIXTURES / "m.rua").read_bytes().replace(b"RUA", b"PSA"))
    cases = {name: Refused(phrase) for name, phrase, *_ in FORMATS}
    check_reads(echelon, {**cases, "m.rua.gz": Refused("Harwell-Boeing"), "m.psa": Refused("Harwell-Boeing", "PSA")}, ranks=ranks)


@pytest.mark.parametrize("name, phrase, change, expected", [entry[:4] for entry in FORMATS if entry[0] in NEED_NO_FURTHER_PROGRAM])
def test_the_command_converts_a_file_of_any_name(echelon, name, phrase, change, expected):
    shutil.copy(FIXTURES / name, echelon.folder / (AWKWARD + name))
    follow_advice(echelon, AWKWARD + name, phrase, change, expected)


def test_a_header_like_a_signature_is_still_a_header(echelon):
    check_texts(echelon, [(f"{name},y\n1,2\n3,4\n", [[1, 2], [3, 4]]) for name in ("PAR1", "ARROW1", "ARMA_11", "BZh9", "RDX2", "SIMPLE")])


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_sparse_variables_that_matio_misreads(echelon, ranks):
    skip_if_built_without(echelon, mat({"A": np.eye(2)}))
    mixed = (DATA / "faults" / "sp_mixed.mat").read_bytes()
    packed = zlib.compress(mixed[128:])
    alike = mixed[:132] + struct.pack("<I", 128) + mixed[136:248] + mixed[232:248]
    empty = {"A": np.eye(2), "S": scipy.sparse.csc_matrix((2, 5), dtype=complex)}
    reports = check_texts(echelon, [
        (mixed, Refused("different types")),
        (mixed[:128] + struct.pack("<II", 15, len(packed)) + packed, Refused("different types")),
        (alike, np.array([[1, 0], [200, 3]]) * (1 + 1j)),
        ((DATA / "faults" / "v4zero.mat").read_bytes(), np.zeros((3, 4))),
        (struct.pack(">5I2s3d", 1002, 1, 3, 0, 2, b"S", 3, 4, 0), np.zeros((3, 4))),
        (mat(empty, format="4"), ":S", [[0] * 5] * 2),
    ], ranks=ranks)
    subprocess.run(advised_command(reports[0]["message"]), shell=True, cwd=echelon.folder, check=True)
    check_reads(echelon, {"case0.mat": np.array([[1 + 0.5j, 0], [200 - 1.25j, 3 + 300.75j]])})
