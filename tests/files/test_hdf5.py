"""HDF5 as its many writers make it. The files in data/writers come from the real programs."""

import shutil

import h5py
import numpy as np
import pytest

from harness import warnings_of
from support.reading import A, DATA, Z, Refused, check_reads, random_matrix

SQUARE = [[2, 1, 0], [0, 3, 1], [5, 0, 4]]
A32 = A.astype("float32")


@pytest.fixture
def writers(echelon):
    shutil.copytree(DATA / "writers", echelon.folder, dirs_exist_ok=True)
    return echelon


def create(echelon, name, banner=None):
    """A new file; MATLAB and Julia put a banner in the user block."""
    path = echelon.folder / name
    if banner:
        h5py.File(path, "w", userblock_size=512).close()
        with open(path, "r+b") as file:
            file.write(banner)
    return h5py.File(path, "a")


def as_pairs(values, real, imaginary, part="<f8"):
    pairs = np.empty(values.shape, [(real, part), (imaginary, part)])
    pairs[real], pairs[imaginary] = values.real, values.imag
    return pairs


def matlab(group, name, values, kind="double", **storage):
    dataset = group.create_dataset(name, data=np.transpose(values), **storage)
    dataset.attrs["MATLAB_class"] = np.bytes_(kind)
    return dataset


def matlab_sparse(file, name, matrix, **replaced):
    columns, rows = np.nonzero(matrix.T)
    values = matrix[rows, columns]
    group = file.create_group(name)
    group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=np.uint64(len(matrix)))
    parts = {"jc": np.searchsorted(columns, np.arange(matrix.shape[1] + 1)).astype("u8")}
    if len(values):
        parts.update(ir=rows.astype("u8"), data=as_pairs(values, "real", "imag") if values.dtype.kind == "c" else values)
    group.update({**parts, **replaced})


@pytest.mark.sanitized
def test_files_of_real_writers(writers):
    stored = {name: writers.load("h5py.h5", name) for name in ("gz", "lzf", "half")}
    newer = Refused("newer HDF5", "numpy.save") if h5py.version.hdf5_version_tuple < (1, 12) else None
    cases = {
        **{f"h5py.h5:{name}": A for name in ("A", "A_forder", "BE", "I64", "LD", "/soft")},
        **{f"h5py.h5:{name}": values for name, values in stored.items()},
        "h5py.h5:B": (A > 2) * 1.0,
        "h5py.h5:F16": A32,
        "h5py.h5:Z": Z,
        "h5py.h5:Z64": Z.astype("complex64"),
        "h5py.h5:unwritten": np.zeros((3, 3)),
        "h5py.h5:null": Refused("empty"),
        "h5py.h5": Refused("several matrices", "/A, /A_forder"),
        "fortran.h5": A.T,
        "fortran.h5 --order column": A,
        "armadillo.h5:Z --order column": Z,
        "armadillo.h5:A_trans": A,
        "hdf5_2.h5:Z_default": Z,
        "hdf5_2_latest.h5:A": A,
        "netcdf4.nc:A": A,
        "netcdf4.nc:A --order column": A,
        "netcdf4.nc:packed": Refused("row 1, column 2", "_FillValue"),
        "netcdf4.nc:partial": Refused("row 2, column 1", "fill value"),
        "netcdf4.nc:row": Refused("dimension"),
        "netcdf4.nc": Refused("(/A, /packed, /partial, /square)"),
        **{f"octave.h5:{name}": A for name in ("A", "/A/value", "I32")},
        **{f"octave.h5:{name}": SQUARE for name in ("Sq", "Sp", "st/K", "st.K", "/st/value/K/value")},
        "octave.h5:F": A32,
        "octave.h5:Z": Z,
        "octave.h5:col": [[1], [2], [3]],
        "octave.h5:Rg": [[1, 2, 3, 4]],
        "octave.h5:s": [[7]],
        "octave.h5:E": Refused("empty"),
        "octave.h5:st": Refused("group"),
        **{f"pandas.h5:{name}": A for name in ("fixed", "fixed/block0_values", "mixed", "table")},
        "pandas.h5:mixed/block0_values": A[:, ::2],
        "pandas.h5:fixed/axis0": Refused("characters"),
        "pytables.h5:A": A,
        "pytables.h5:B": (A > 2) * 1.0,
        "pytables.h5:Z": Z,
        "rhdf5.h5:A": A,
        "rhdf5.h5:A_native --order row": A,
        "rhdf5.h5:B": (A > 2) * 1.0,
        "rhdf5.h5:A_NA": Refused("NaN", "row 1, column 2"),
        "rhdf5.h5:I_NA": Refused("NA", "row 1, column 2"),
    }
    if newer:
        cases.update({"hdf5_2_native.h5:Z_native": newer, "hdf5_2_latest.h5:gz": newer})
        cases["hdf5_2_native.h5"] = Refused("several matrices")
    with h5py.File(writers.folder / "pandas.h5") as frames, create(writers, "codes.h5") as file:
        frames.copy("table", file)
        file["table/table"].attrs["values_block_0_meta"] = np.bytes_("category")
    cases["codes.h5:table"] = Refused("not numbers")
    reports = check_reads(writers, cases)
    assert "native=TRUE" in warnings_of(reports["rhdf5.h5:A"])[0]
    assert "whole data frame" in warnings_of(reports["pandas.h5:mixed/block0_values"])[0]
    assert "never written" in warnings_of(reports["h5py.h5:half"])[0]
    assert warnings_of(reports["h5py.h5:gz"]) == []


def test_summary_says_the_order_and_why(writers):
    assert "column order (by Octave's mark)" in writers("convert octave.h5:A").stdout
    assert "row order (assumed" in writers("convert fortran.h5").stdout


def test_inspect_lists_shapes_as_they_are_read(writers):
    listing = [line.split() for line in writers("inspect octave.h5").stdout.splitlines()]
    assert "/A 2 x 3 float64 Octave column".split() in listing
    assert "/st/K 3 x 3 float64 Octave column".split() in listing
    assert "characters" in writers("inspect pandas.h5:fixed/axis0", expect=3).stderr
    assert "cannot open" in writers("inspect absent.h5", expect=3).stderr


def test_every_numeric_type(echelon):
    cases = {}
    with create(echelon, "t.h5") as file:
        for order in "<>":
            for code in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"):
                name = f"{code}{'big' if order == '>' else ''}"
                values = {"i": -A, "u": A, "f": A / 4, "c": Z}[code[0]]
                file[name] = values.astype(order + code)
                cases[f"t.h5:{name}"] = values.astype({"f2": "f4", "f4": "f4", "c8": "c8"}.get(code, values.dtype))
        for real, imaginary in (("r", "i"), ("real", "imag"), ("re", "im"), ("re_", "im_")):
            file[real] = as_pairs(Z, real, imaginary)
            cases[f"t.h5:{real}"] = Z
        file["backwards"] = as_pairs(Z.imag + 1j * Z.real, "imag", "real")
        file["whole"] = as_pairs(Z, "real", "imag", "<i2")
        file["records"] = as_pairs(Z, "x", "y")
        file["words"] = ["1", "2"]
        file["categories"] = np.array([[0, 1]], h5py.enum_dtype({"red": 0, "green": 1}))
        file["references"] = np.array([file["r"].ref], h5py.ref_dtype)
        file["huge"] = A * 1e38
        file["real_in_fact"] = A + 0j
    cases.update({"t.h5:backwards": Z, "t.h5:whole": Z, "t.h5:real_in_fact --type float32": A32})
    cases.update({f"t.h5:{name}": Refused(name) for name in ("records", "categories", "references")})
    cases["t.h5:words"] = Refused("characters")
    cases["t.h5:f4 --type complex128"] = A / 4 + 0j
    cases["t.h5:huge --type float32"] = Refused("row 2, column 1", "overflows")
    cases["t.h5:r --type float64"] = Refused("row 1, column 1", "imaginary")
    check_reads(echelon, cases)


@pytest.mark.parametrize("ranks", [1, 3])
def test_matlab_and_julia(echelon, ranks):
    sparse = random_matrix(150, 130) * (random_matrix(150, 130, seed=1) > 0.5)
    sparse[:, [0, 7, 8, 129]] = 0
    stack = np.stack([A, 2 * A], axis=2)
    with create(echelon, "m.mat", b"MATLAB 7.3 MAT-file") as file:
        matlab(file, "A", A)
        matlab(file, "packed", sparse, chunks=(16, 150), compression="gzip")
        matlab(file, "Z", as_pairs(Z, "real", "imag"))
        matlab(file, "stack", stack)
        matlab(file, "text", np.uint16([[104, 105]]), "char")
        matlab(file, "nothing", np.uint64([0, 3])).attrs["MATLAB_empty"] = np.uint8(1)
        matlab(file, "date", np.uint32([[3707764736, 2, 1]]), "datetime")
        file.create_group("s").attrs["MATLAB_class"] = np.bytes_("struct")
        matlab(file["s"], "K", A)
        matlab_sparse(file, "S", sparse)
        matlab_sparse(file, "SZ", Z)
        matlab_sparse(file, "zeros", 0 * A)
        matlab_sparse(file, "outside", A, ir=np.uint64([0, 1, 0, 2, 0, 1]))
        matlab_sparse(file, "unsorted", A, jc=np.uint64([0, 4, 2, 6]))
    with create(echelon, "one.mat", b"MATLAB 7.3 MAT-file") as file:
        matlab(file, "A", A)
        matlab(file, "n", [[3.0]])
        matlab(file.create_group("#refs#"), "a", A)
    for name, banner in (("a.jld2", b"HDF5-based Julia Data Format"), ("a.jld", b"Julia data file (HDF5)")):
        with create(echelon, name, banner) as file:
            file["Z"] = as_pairs(Z.T, "re", "im")
    cases = {
        **{name: A for name in ("m.mat:A", "m.mat:A --order row", "m.mat:s/K", "m.mat:s.K", "one.mat")},
        **{name: Z for name in ("m.mat:Z", "m.mat:SZ", "a.jld2", "a.jld")},
        "m.mat:A --transpose": A.T,
        "m.mat:packed": sparse,
        "m.mat:S": sparse,
        "m.mat:S --transpose": sparse.T,
        "m.mat:zeros": 0 * A,
        "m.mat:stack[1]": 2 * A,
        "m.mat:text": Refused("characters"),
        "m.mat:nothing": Refused("empty"),
        "m.mat:date": Refused("datetime"),
        "m.mat:outside": Refused("damaged"),
        "m.mat:unsorted": Refused("damaged"),
    }
    check_reads(echelon, cases, "--block 1", ranks=ranks)


def test_names_links_and_slices(echelon):
    echelon.save("far.h5", 3 * A)
    echelon.save("odd:name.h5", 4 * A)
    echelon.save("far.h5:A", 5 * A)
    with create(echelon, "n.h5") as file:
        file.update({"g/K": A, "stack": np.stack([A, 2 * A]), "stack[0]": 7 * A, "four": np.ones((2, 2, 2, 2))})
        file.create_dataset("chunked", data=np.stack([A, 2 * A, 3 * A]), chunks=(2, 1, 2))
        file["far"], file["gone"] = h5py.ExternalLink("far.h5", "/A"), h5py.ExternalLink("gone.h5", "/A")
        for name, source in (("virtual", "far.h5"), ("hollow", "gone.h5")):
            layout = h5py.VirtualLayout((2, 3), "f8")
            layout[:] = h5py.VirtualSource(source, "A", (2, 3))
            file.create_virtual_dataset(name, layout)
    with create(echelon, "only.h5") as file:
        file.update({"g/K": A, "alias": h5py.SoftLink("/g/K"), "broken": h5py.SoftLink("/no"), "n": 2, "note": "x"})
        file["g/circle"] = file["/"]
    deep = "/g" * 70 + "/K"
    echelon.save("deep.h5", A, deep)
    create(echelon, "bare.h5").close()
    cases = {
        **{name: A for name in ("n.h5:/g/K", "n.h5:g/K", "only.h5", f"deep.h5:{deep}")},
        **{name: 2 * A for name in ("n.h5:/stack[1]", "n.h5:chunked[1]")},
        **{name: 3 * A for name in ("n.h5:far", "n.h5:virtual", "far.h5:/A")},
        **{name: 4 * A for name in ("odd:name.h5", "odd:name.h5:A")},
        "far.h5:A": 5 * A,
        "n.h5:stack[0]": 7 * A,
        "n.h5:stack": Refused("[0] to [1]"),
        "n.h5:stack[2]": Refused("[0] to [1]"),
        "n.h5:g/K[0]": Refused("3-D"),
        "n.h5:four": Refused("4 dimensions"),
        "n.h5:gone": Refused("link"),
        "n.h5:hollow": Refused("gone.h5"),
        "n.h5:absent": Refused("no such", "/g/K"),
        "deep.h5": Refused("limit of 64"),
        "bare.h5": Refused("no matrix"),
    }
    check_reads(echelon, cases)


def test_missing_and_packed_values(echelon):
    lower = np.array([[4, -999], [2, 5]])
    with create(echelon, "c.nc") as file:
        file.attrs["_NCProperties"] = "version=2"
        for name, values, attributes in (
            ("packed", np.int16(2 * (A - 100)), {"scale_factor": 0.5, "add_offset": 100.0, "_FillValue": -999}),
            ("unsigned", np.int8([[-1, 1]]), {"_Unsigned": "true"}),
            ("short", np.int16([[1, -32767]]), {}),
            ("single", np.float32([[1, 9.969209968386869e36]]), {}),
            ("listed", np.float32([[1, -99.9]]), {"missing_value": [7.0, -99.9]}),
            ("ranged", np.float64([[1, 50]]), {"valid_range": [0.0, 10.0]}),
            ("lower", lower, {"_FillValue": -999}),
        ):
            file.create_dataset(name, data=values).attrs.update(attributes)
    with create(echelon, "f.h5") as file:
        file.create_dataset("half", (4, 2), "f8", chunks=(2, 2), fillvalue=-1)[:2] = 5
        file.create_dataset("noted", data=A).attrs["scale_factor"] = 2.0
        file.create_dataset("plug", (2, 2), "f8", chunks=(2, 2), compression=32123, allow_unknown_filter=True)
        file.create_dataset("vast", (10**7, 10**7), "f8", chunks=(100, 100))
        file.create_dataset("absurd", (2**41, 2), "f8", chunks=(100, 2))
    cases = {
        "c.nc:packed": A,
        "c.nc:unsigned": [[255, 1]],
        **{f"c.nc:{name}": Refused("row 1, column 2", "missing") for name in ("short", "single", "listed", "ranged")},
        "c.nc:lower --triangle lower": [[4, 2], [2, 5]],
        "c.nc:lower --triangle upper": Refused("row 1, column 2"),
        "f.h5:noted": A,
        "f.h5:half": Refused("row 3, column 1", "fill value"),
        "f.h5:plug": Refused("32123", "h5repack"),
        "f.h5:vast": Refused("memory", code=5),
        "f.h5:absurd": Refused("2^40", code=5),
    }
    check_reads(echelon, cases)


@pytest.mark.parametrize("ranks", [1, 3])
def test_matrices_larger_than_a_staging_buffer(echelon, ranks):
    """Read as complex128, these 2.4 million entries take two tiles."""
    values = (np.arange(1500 * 1600).reshape(1500, 1600) % 9973).astype("float32")
    with create(echelon, "big.h5") as file:
        file["plain"] = values
        file.create_dataset("squares", data=values, chunks=(170, 90), compression="lzf", shuffle=True)
        file.create_dataset("columns", data=values, chunks=(1500, 3), compression="lzf")
        file.create_dataset("whole", data=values, chunks=values.shape, compression="gzip", compression_opts=1)
        file["row"] = values.reshape(1, -1)
    cases = {f"big.h5:{name}": values for name in ("plain", "squares", "columns", "whole")}
    cases.update({f"big.h5:{name} --order column --output-order column": values.T for name in ("plain", "columns")})
    cases.update({"big.h5:row": values.reshape(1, -1), "big.h5:row --transpose": values.reshape(-1, 1)})
    check_reads(echelon, {name: matrix.astype(complex) for name, matrix in cases.items()}, "--type complex128", ranks=ranks)
    for path in echelon.folder.glob("*.npy"):
        path.unlink()


@pytest.mark.sanitized
def test_truncated_and_damaged_files(echelon):
    with create(echelon, "whole.h5") as file:
        dataset = file.create_dataset("A", data=random_matrix(60, 60), compression="gzip", fletcher32=True)
        chunk = dataset.id.get_chunk_info(0).byte_offset
    content = (echelon.folder / "whole.h5").read_bytes()
    cases = {}
    for length in (8, 100, 2000, len(content) - 1):
        (echelon.folder / f"cut{length}.h5").write_bytes(content[:length])
        cases[f"cut{length}.h5"] = Refused("truncated")
    (echelon.folder / "flipped.h5").write_bytes(content[: chunk + 50] + b"\x55\xaa" + content[chunk + 52 :])
    check_reads(echelon, {**cases, "flipped.h5": Refused("damaged")}, "--block 4", ranks=2)
