"""MATLAB before v7.3, .npz, stacks in .npy, and netCDF's complex axis."""

import io
import struct
import zipfile
import zlib

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import warnings_of
from support.archives import mat, npz, skip_if_built_without
from support.reading import A, DATA, Z, Refused, check_reads, check_texts

STACK = np.arange(24.0).reshape(2, 3, 4)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


def test_matlab_before_v73(echelon):
    listing = skip_if_built_without(echelon, mat({"A": A, "s": {"K": Z}, "t": "hi"}), "-v7.3", "loadmat")
    assert "s.K" in listing and "2 x 3" in listing and "characters" in listing
    cases = []
    for options in ({"format": "4"}, {}, {"do_compression": True}):
        cases += [(mat({"A": stored}, **options), values) for values in (A, Z) for stored in (values, scipy.sparse.csc_matrix(values))]
        cases.append((mat({"n": 5, "A": A, "t": "text"}, **options), A))
        cases.append((mat({"A": A, "B": 2 * A}, **options), ":B --transpose", 2 * A.T))
        cases.append((mat({"A": A, "B": A}, **options)[:-3], Refused("truncated")))
    for options in ({}, {"do_compression": True}):
        many = mat({"K": A, "s": {"n": 1, "inner": {"K": Z}}, "stack": STACK, "t": "text", "e": np.ones((0, 2))}, **options)
        cases += [
            (many, Refused("K, s.inner.K, stack")),
            (many, ":s.inner.K", Z),
            (many, ":stack[3]", STACK[:, :, 3]),
            (many, ":stack", Refused("[3]")),
            (many, ":K[0]", Refused("3-D")),
            (many, ":t", Refused("characters")),
            (many, ":e", Refused("empty")),
            (many, ":absent", Refused("no such variable")),
            *((mat({"A": A.astype(code)}, **options), A) for code in ("i1", "u2", "i4", "u8")),
            (mat({"A": A.astype("f4")}, **options), A.astype("f4")),
            (mat({"A": A > 2}, **options), (A > 2) * 1.0),
            (mat({"A": scipy.sparse.csc_matrix((2, 2))}, **options), np.zeros((2, 2))),
        ]
    plain = mat({"A": A})
    for shape, refusal in (((2**31 - 1, 2**31 - 1), Refused("memory", code=5)), ((300, 300), Refused("damaged")), ((2, 4), Refused("damaged"))):
        element = plain[128:].replace(struct.pack("<ii", 2, 3), struct.pack("<ii", *shape))
        packed = zlib.compress(element)
        cases += [(plain[:128] + element, refusal), (plain[:128] + struct.pack("<II", 15, len(packed)) + packed, refusal)]
    cases.append((flipped(mat({"A": A}, do_compression=True), -1), Refused("damaged")))
    check_texts(echelon, cases, options="--block 1", ranks=2)


def npz_of_header(shape):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("A.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return stream.getvalue()


@pytest.mark.sanitized
def test_npz(echelon):
    assert "2 x 3" in skip_if_built_without(echelon, npz(A=A), "unzip")
    cases = []
    for save in (np.savez, np.savez_compressed):
        many = npz(save, K=A, Z=np.asfortranarray(Z), stack=STACK, names=np.array(["a", "b"]))
        cases += [
            (npz(save, K=A, n=5, names=np.array(["a", "b"])), A),
            (many, Refused("K, Z, stack")),
            (many, ":Z", Z),
            (many, ":K --transpose", A.T),
            (many, ":stack[0]", STACK[0]),
            (many, ":names", Refused("not numbers")),
            (many[:-30], Refused("truncated")),
        ]
    stored, sparse, sheet = npz(stack=STACK), io.BytesIO(), io.BytesIO()
    scipy.sparse.save_npz(sparse, scipy.sparse.csr_matrix(A))
    with zipfile.ZipFile(sheet, "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    cases += [
        (flipped(stored, stored.index(struct.pack("<d", 23))), "[0]", Refused("damaged")),
        (npz_of_header((10**7, 10**7)), Refused(code=5)),
        (npz_of_header((2**62, 2**62)), Refused("memory", code=5)),
        (npz_of_header((30, 30)), Refused("truncated")),
        (sparse.getvalue(), Refused("load_npz")),
        (sheet.getvalue(), Refused("saved as CSV")),
    ]
    check_texts(echelon, cases, options="--block 1", ranks=2)


def test_slices_of_npy(echelon):
    for name, array in {"c": STACK, "f": np.asfortranarray(STACK * 1j), "i": STACK.astype(">i2"), "flat": A}.items():
        np.save(echelon.folder / f"{name}.npy", array)
    check_reads(echelon, {
        "c.npy[1]": STACK[1],
        "f.npy[1]": STACK[1] * 1j,
        "i.npy[1] --transpose": STACK[1].T,
        "c.npy": Refused("[0] to [1]"),
        "c.npy[2]": Refused("no such slice"),
        "flat.npy[0]": Refused("3-D"),
    }, options="--block 1", ranks=2)


def test_the_complex_axis_of_netcdf(echelon):
    variables = {"last": (Z, 2), "vector": (Z[0], 0), "stack": (np.array([Z, 2 * Z]), 0)}
    with h5py.File(echelon.folder / "c.nc", "w") as file:
        file["complex"] = np.array([b"im", b"re"])
        file["complex"].make_scale("complex")
        for name, (values, axis) in variables.items():
            file.create_dataset(name, data=np.stack([values.imag, values.real], axis), compression="gzip")
            file[name].dims[axis].attach_scale(file["complex"])
    written = DATA / "writers" / "complex_axis.nc"
    reports = check_reads(echelon, {
        f"{written}": [[2 + 1j, 1], [-1j, 3 + 2j]],
        f"{written}:K[0]": [[2, 1], [0, 3]],
        "c.nc:last": Z,
        "c.nc:vector": Z[0],
        "c.nc:stack[1]": 2 * Z,
    }, options="--block 1", ranks=2)
    assert "complex" in warnings_of(reports[f"{written}:K[0]"])[0]
