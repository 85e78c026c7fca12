"""Delimited text, Matrix Market and .npy, and the formats that are only recognised."""

import gzip
import io
import os

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from harness import warnings_of
from support.reading import A, Z, Refused, check_reads, check_texts, random_matrix

HALVES = [[1.5, 2, -3], [4, 5.25, 6e3]]
COMMAS = "1.5,2,-3\n4,5.25,6e3\n"


def saved(write, *arguments, **options):
    stream = io.BytesIO()
    write(stream, *arguments, **options)
    return stream.getvalue()


@pytest.mark.sanitized
def test_text_as_people_save_it(echelon):
    same = [
        *(COMMAS.replace(",", mark) for mark in (",", ", ", ";", "\t", " ", "   ", "|", " \t")),
        *(COMMAS.replace(",", mark).replace(".", ",") for mark in (";", "\t", " ")),
        *(COMMAS.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,\n", " # note\n", "\r\r\n")),
        *(COMMAS.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        *(top + COMMAS for top in ("x,y,z\n", "x1,x2,x3\nm,kg,s\n", "Run 5 of 2024\n\na,b,c\n", "Title,,\n")),
        *(top + COMMAS for top in ("# a,b\n% 1,2,3\n// c\n", "sep=,\n", "Run,5\n", "Results; final, really\n")),
        COMMAS.strip(),
        gzip.compress(COMMAS.encode()),
        "Größe,b,c\n".encode("latin-1") + COMMAS.encode(),
        '"1.5","2","-3"\n"4","5.25","6e3"\n',
        '"1,5",2,-3\n4,"5,25",6e3\n',
        "1,5;2;-3\n4;5,25;6.000,0\n",
        '1.5,2,-3\n4,5.25,"6,000.00"\n',
        "  1.5D+00  2.0d0 -3.0E0\n  +4  .525+001  6Q3\n",
        "1.5,2,−3\n4,\xa05.25\xa0,6e3\n",
        'first row,1.5,2,-3\n"second, last",4,5.25,6e3\n',
        "date,x,y,z\n2024-01-01,1.5,2,-3\n2024-01-02,4,5.25,6e3\n",
        "name,2019,2020,2021\na,1.5,2,-3\nb,4,5.25,6e3\n",
        ",0,1,2\n0,1.5,2,-3\n1,4,5.25,6e3\n",
        ",x,y,z\n10,1.5,2,-3\n20,4,5.25,6e3\n",
        '"","V1","V2","V3"\n"1",1.5,2,-3\n"2",4,5.25,6e3\n',
        '"V1" "V2" "V3"\n"1" 1.5 2 -3\n"2" 4 5.25 6e3\n',
        ",,,\n,1.5,2,-3\n,4,5.25,6e3\n",
        "# name: A\n# type: matrix\n# rows: 2\n# columns: 3\n 1.5 2 -3\n 4 5.25 6000\n",
    ]
    complex_forms = [
        saved(np.savetxt, Z),
        saved(np.savetxt, Z, delimiter=","),
        "1+10i,2+20i,3+30i\n4+40i,5+50i,6+60i\n",
        "  1.0 + 10.0i   2.0 + 20.0i   3.0 + 30.0i\n  4 + 40im  5 + 50i  6 + 60i\n",
        "(1,10) (2,20) (3,30)\n( 4, 40) (5,50) (6,60)\n",
    ]
    others = [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("7", [[7]]),
        ("1\n2\n3\n", [1, 2, 3]),
        ("1 2 3\n", [[1, 2, 3]]),
        ("sun spots\n1\n2\n", [1, 2]),
        ('Title\n""\nx\n1\n2\n', [1, 2]),
        ("My matrix\n4,1\n1,3\n", [[4, 1], [1, 3]]),
        ("NA,1,2\nUS,3,4\n", [[1, 2], [3, 4]]),
        ("sep=;\n1,5\n2,5\n", [1.5, 2.5]),
        ("Site 1,5\nSite 2,7\n", [5, 7]),
        ("2j,(1+-2j),-1e-3-4i,5\n", [[2j, 1 - 2j, -1e-3 - 4j, 5]]),
        ("1,4\n2,5\n3,6\n", " --order column", A),
        ("4\n2 5\n1 3 6\n", " --triangle lower", [[4, 2, 1], [2, 5, 3], [1, 3, 6]]),
        ("4,2\nNA,5\n", " --triangle upper", [[4, 2], [2, 5]]),
    ]
    cases = [(text, HALVES) for text in same] + [(text, Z) for text in complex_forms] + others
    check_texts(echelon, cases, options="--block 1", ranks=2, env={"LC_ALL": "de_DE.UTF-8"})


def test_a_column_by_its_header(echelon):
    table = 'Survey\n"year",place,"sun spots",note\n1700,Rome,5,\n1701,"Bern, CH",11.5,odd\n'
    check_texts(echelon, [
        (table, ":'sun spots'", [5, 11.5]),
        (table, ":year", [1700, 1701]),
        (table, ":place", Refused("line 3", "Rome")),
        (table, ":absent", Refused("sun spots")),
        (table, "", Refused("line 3", "FILE:HEADER")),
        ("# t x\n0 1\n1 4\n", ":x", [1, 4]),
        ("t,x\n(s),(m)\n0,1\n1,4\n", ":x", [1, 4]),
        ("x\n1,5\n2,25\n", ":x", [1.5, 2.25]),
        ("a,b\n1,2\n3,\n", ":b", Refused("row 2", "empty")),
        ("a,b\n1,2\n3,4,5\n", ":b", Refused("line 3")),
        ("name,2019,2020\na,1,2\nb,3,4\n", ":2020", [2, 4]),
        ("a,a\n1,2\n", ":a", Refused("2 columns")),
        ("1,2\n3,4\n", ":2", Refused("no header")),
    ])


@pytest.mark.sanitized
def test_text_that_is_not_guessed_at(echelon):
    reports = check_texts(echelon, [
        ("1,2,3\n4,,6\n", Refused("row 2, column 2", "empty")),
        (",2,3\n4,5,6\n", Refused("row 1, column 1", "empty")),
        ("1,2,\n4,5,6\n", Refused("row 1, column 3", "empty")),
        ("a,b,c\n1,2,\n4,5,\n", Refused("row 1, column 3", "empty")),
        ("a,b,c\n,1,2\n,4,5\n", Refused("row 1, column 1", "empty")),
        ('x\n1\n""\n2\n', Refused("row 2", "empty")),
        ("NA,NA\n1,2\n", Refused("row 1, column 1", "missing")),
        ("NA,1\nNA,2\n", Refused("row 1, column 1", "missing")),
        ("1,2\n#N/A,4\n5,6\n", Refused("row 2, column 1", "missing")),
        ("1,2\n#DIV/0!,4\n5,6\n", Refused("row 2, column 1")),
        ("1,2\n3,nan\n", Refused("NaN", "row 2, column 2")),
        ("1,2\n3,1e999\n", Refused("infinity", "row 2, column 2")),
        ("1,2x,3\n4,5,6\n", Refused("line 1", "2x")),
        ("x,2,3\n4,5,6\n7,8,9\n", Refused("line 1")),
        ("1/2,1\n1/3,2\n", Refused("1/2")),
        ("sea level\n1,5\n2,25\n3,5\n", Refused("ambiguous")),
        ("5%,1\n6%,2\n", Refused("5%")),
        ("(5),1\n(6),2\n", Refused("(5)")),
        ("0x10,1\n2,3\n", Refused("0x10")),
        ("1,2,3\n4,5\n7,8,9\n", Refused("line 2 has 2")),
        ("1,2\n3\n4\n", Refused("line 1 has 2")),
        ("a,1\nb,2,3\nc,4,5\n", Refused("line 1")),
        ("1,2\n3,4\nSource: me\n", Refused("line 3")),
        ("value\n1,5\n2,25\n", Refused("ambiguous", "sep=")),
        ("0,05\n1,25\n", Refused("ambiguous", "sep=")),
        ("1,234\t2\n3\t4\n", Refused("ambiguous", "1,234")),
        ("1,5;2.5\n3;4\n", Refused("ambiguous", "1,5", "2.5")),
        ("   1.0e+03 *\n\n  1.0000  2.0000\n  3.0000  4.0000\n", Refused("scale factor")),
        ("# name: S\n# type: sparse matrix\n1 1 5\n2 2 6\n", Refused("save -hdf5")),
        ("only,words\n", Refused("no line of numbers")),
        ("", Refused("empty")),
        (b"1,2\n3,\x004\n", Refused("not text", "NUL")),
        (COMMAS.encode("utf-16")[:-1], Refused("UTF-16")),
        (gzip.compress(COMMAS.encode())[:-6], Refused("truncated")),
        (gzip.compress(b"1" * (257 << 20), 1), Refused("limit of 256 MiB")),
        ("x\nabout 1.5\n2\n3\n", Refused("line 2", "about 1.5")),
        ("x\n１．５\n2\n", Refused("line 2")),
        ("1\xa0234\n2\xa0345\n", Refused("line 1")),
        ("1.5x\n2\n3\n", [2, 3]),
        ("1,234;2\n3;4\n", [[1.234, 2], [3, 4]]),
        ("0,1\n2.5,3\n", [[0, 1], [2.5, 3]]),
    ])
    assert "1.5x" in warnings_of(reports[-3])[0]
    assert "thousands" in warnings_of(reports[-2])[0]
    assert "header" in warnings_of(reports[-1])[0]


def test_what_was_skipped_is_said(echelon):
    (echelon.folder / "t.csv").write_text("Title\n# note\n,x,y\n\na,1,2\nb,3,4\n")
    assert "skipped 2 title or header lines, 1 comment, 1 blank line, 1 column" in echelon("convert t.csv").stdout


def market(banner, body):
    return f"%%MatrixMarket matrix {banner}\n{body}"


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.sanitized
def test_matrix_market(echelon, ranks):
    whole = np.round(10 * random_matrix(9, 9, "complex128"))
    cases = []
    for field, values in (("real", whole.real / 8), ("integer", whole.real.astype(int)), ("complex", whole / 8)):
        shapes = {"general": values[:7], "symmetric": values + values.T, "skew-symmetric": values - values.T}
        if field == "complex":
            shapes["hermitian"] = values + values.conj().T
        for symmetry, matrix in shapes.items():
            for stored in (matrix, scipy.sparse.coo_matrix(matrix)):
                if stored is matrix and (field, symmetry) == ("complex", "skew-symmetric"):
                    continue  # older SciPy writes the diagonal too, against the format
                text = saved(scipy.io.mmwrite, stored, field=field, symmetry=symmetry)
                cases.append((text, matrix * 1.0))
    plain = market("coordinate real general", "2 2 2\n1 2 5\n2 1 -1D1\n")
    cases += [
        *((text, [[0, 5], [-10, 0]]) for text in (plain, plain.upper(), plain.replace("\n", "\r\n\r\n% c\n"))),
        (gzip.compress(plain.encode()), [[0, 5], [-10, 0]]),
        (plain, " --transpose", [[0, -10], [5, 0]]),
        (market("coordinate pattern symmetric", "2 2 2\n1 2\n2 2\n"), [[0, 1], [1, 1]]),
        (market("coordinate real general", "2 1 0\n"), [[0], [0]]),
        (market("coordinate real general", "2 1 4\n2 1 1e16\n1 1 3\n2 1 1\n2 1 -1e16\n"), [[3], [0]]),
        (market("coordinate real general", "2 1 3\n2 1 1e16\n2 1 -1e16\n2 1 1\n"), [[0], [1]]),
        (market("coordinate real general", "2 2 2\n1 1 5\n"), Refused("truncated", "1 of its 2")),
        (market("coordinate real general", "2 2 1\n1 1 5\n2 2 6\n"), Refused("line 4")),
        (market("coordinate real general", "2 2 1\n0 1 5\n"), Refused("counts from 1")),
        (market("coordinate real general", "2 2 1\n1 3 5\n"), Refused("outside")),
        (market("coordinate real general", "2 2 1\n1 1 5 6\n"), Refused("line 3")),
        (market("coordinate real general", "2 2 1\n1 1 5,5\n"), Refused("line 3")),
        (market("coordinate real general", "2 2 1\n2 1 1e300\n"), " --type float32", Refused("row 2, column 1")),
        (market("coordinate complex general", "2 2 1\n1 1 5\n"), Refused("imaginary")),
        (market("coordinate real symmetric", "2 2 2\n1 2 5\n2 1 5\n"), Refused("triangle")),
        (market("coordinate real symmetric", "2 3 0\n"), Refused("square")),
        (market("coordinate real skew-symmetric", "2 2 1\n1 1 5\n"), Refused("diagonal")),
        (market("array real general", "2 2\n1\n2\n3\n"), Refused("truncated")),
        (market("array real general", "2 2\n1\n2\n3\n4\n5\n"), Refused("line 7")),
        (market("array real general", "2 2\n1 2\n3 4\n"), Refused("line 3")),
        (market("array real general", "0 0\n"), Refused("empty")),
        (market("array real general", "-2 2\n"), Refused("line 2")),
        (market("array quaternion general", "1 1\n1\n"), Refused("banner")),
        (market("array real general", "10000000 10000000\n1\n"), Refused("memory", code=5)),
        (market("coordinate real general", "99999999999999999999999 2 1\n1 1 1\n"), Refused("memory", code=5)),
        (market("array real general", "2 1\n1\n2.5"), [[1], [2.5]]),
    ]
    reports = check_texts(echelon, cases, options="--block 2", ranks=ranks)
    assert "cut short" in warnings_of(reports[-1])[0]


def test_repeated_entries_add_up_in_file_order_across_batches(echelon):
    generator = np.random.default_rng(0)
    rows, columns = generator.integers(0, 20, (2, 140000))
    values = generator.standard_normal(len(rows))
    total = np.zeros((20, 20))
    np.add.at(total, (rows, columns), values)
    lines = "".join(f"{i + 1} {j + 1} {value:.17g}\n" for i, j, value in zip(rows, columns, values))
    text = market("coordinate real general", f"20 20 {len(rows)}\n{lines}")
    check_texts(echelon, [(text, total)], options="--block 3", ranks=3)


def npy_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


@pytest.mark.sanitized
def test_npy(echelon):
    cases = []
    for code in ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "g", "c8", "c16", "G"):
        kind = np.dtype(code).kind
        values = {"b": (A > 2) * 1.0, "i": -A, "u": A + 200, "f": A / -4, "c": Z}[kind]
        expected = values.astype({"f2": "f4", "f4": "f4", "c8": "c8"}.get(code, values.dtype))
        for byte_order, order in ("<C", ">F"):
            cases.append((saved(np.save, np.array(values, byte_order + code, order=order)), expected))
    cases += [
        (saved(np.save, A[0]), A[0]),
        (saved(np.save, 5.0), [[5]]),
        (saved(np.lib.format.write_array, A, version=(3, 0)), A),
        (saved(np.save, A)[:-1], Refused("truncated")),
        (saved(np.save, A)[:30], Refused("truncated")),
        (2 * saved(np.save, A), Refused("several arrays")),
        (saved(np.save, np.ones((2, 2, 2))), Refused("stack of 2")),
        (saved(np.save, np.ones((0, 2))), Refused("empty")),
        *((saved(np.save, np.zeros(2, code)), Refused("not numbers")) for code in ("U1", "O", "M8[s]", "f8,f8")),
        (npy_header((10**7, 10**7)), Refused("memory", code=5)),
        (npy_header((2**62, 2**62)), Refused("memory", code=5)),
    ]
    check_texts(echelon, cases, options="--block 1", ranks=2)


def test_what_is_recognised_but_not_read(echelon):
    folder = echelon.folder
    scipy.io.netcdf_file(folder / "classic.nc", "w").close()
    (folder / "a.npy.gz").write_bytes(gzip.compress(saved(np.save, A)))
    (folder / "bare.mtx").write_text("2 2 2\n1 1 5\n2 2 6\n")
    os.mkfifo(folder / "pipe")
    check_reads(echelon, {
        "classic.nc": Refused("nccopy -k nc4 classic.nc"),
        "a.npy.gz": Refused("gunzip"),
        "bare.mtx": Refused("banner"),
        "pipe": Refused("pipe"),
        ".": Refused("folder"),
    })
