"""Operands are matched by their labels, and results bear them."""

import re

import h5py
import numpy as np
import pytest

from harness import NATIVE, warnings_of
from support.reading import DATA, random_matrix
from support.tables import read_table, write_table


def assert_tables(echelon, first_steps, cases, ranks):
    """`cases` maps each command to its row labels, column labels and values. None may warn."""
    steps = [f"{command} --labels -o x{at}.csv" for at, command in enumerate(cases)]
    reports = echelon.batch(first_steps + steps, "--block 2", ranks=ranks)
    assert not [warning for report in reports for warning in warnings_of(report)]
    for at, (command, expected) in enumerate(cases.items()):
        found = read_table(echelon.folder / f"x{at}.csv")
        assert found[:2] == expected[:2], command
        np.testing.assert_allclose(found[2], expected[2], rtol=1e-8, err_msg=command)


def write(echelon, **texts):
    for name, text in texts.items():
        (echelon.folder / f"{name}.csv").write_text(text)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.sanitized
def test_right_hand_sides_are_matched(echelon, ranks):
    n, folder = 11, echelon.folder
    rows, columns, b_columns = [f"r{i}" for i in range(n)], [f"c{i}" for i in range(n)], ["p", "q"]
    A, B = random_matrix(n, n), random_matrix(n, 2, seed=1)
    S, order = A @ A.T, np.random.default_rng(0).permutation(n)
    shuffled = [rows[i] for i in order]
    write_table(folder / "A.csv", rows, columns, A)
    write_table(folder / "At.csv", columns, rows, A.T)
    write_table(folder / "S.csv", rows, rows, S)
    write_table(folder / "B.csv", shuffled, b_columns, B[order])
    write_table(folder / "Bt.csv", b_columns, shuffled, B[order].T)
    write_table(folder / "row.csv", ["p"], shuffled, B[order, :1].T)
    X = np.linalg.solve(A, B)
    cases = {
        "A.csv B.csv": (columns, b_columns, X),
        "At.csv B.csv --transpose": (columns, b_columns, X),
        "A.csv Bt.csv --transpose-second": (columns, b_columns, X),
        "At.csv Bt.csv --order column": (columns, b_columns, X),
        "A.csv B.csv:q": (columns, ["q"], X[:, 1:]),
        "A.csv row.csv": (columns, ["p"], X[:, :1]),
        "A.csv B.h5 --verify full": (columns, b_columns, X),
        "lu.h5 B.csv": (columns, b_columns, X),
        "lut.h5 B.csv --transpose": (columns, b_columns, X),
        "cholesky.h5 B.csv": (rows, b_columns, np.linalg.solve(S, B)),
    }
    stored = ["lu A.csv -o lu.h5", "lu At.csv --output-order column -o lut.h5", "cholesky S.csv -o cholesky.h5",
              "convert B.csv --output-order column -o B.h5"]
    assert_tables(echelon, stored, {f"solve {operands}": expected for operands, expected in cases.items()}, ranks)


@pytest.mark.parametrize("ranks", [1, 3])
def test_products_kept_results_and_added_diagonals_are_matched(echelon, ranks):
    n, folder = 7, echelon.folder
    rows, columns, b_columns = [f"r{i}" for i in range(n)], [f"c{i}" for i in range(n)], ["p", "q"]
    A, B = random_matrix(n, n), random_matrix(n, 2, seed=1)
    S, order = A @ A.T, np.random.default_rng(0).permutation(n)
    write_table(folder / "A.csv", rows, columns, A)
    write_table(folder / "S.csv", rows, rows, S)
    write_table(folder / "B.csv", [rows[i] for i in order], b_columns, B[order])
    write_table(folder / "X.csv", [columns[i] for i in order], b_columns, B[order])
    kept = ["convert A.csv --keep A", "convert B.csv --keep B", "convert X.csv --keep X", "lu A.csv --keep lu",
            "cholesky S.csv --keep cholesky"]
    cases = {
        "multiply A.csv X.csv": (rows, b_columns, A @ B),
        "multiply A.csv B.csv --transpose": (columns, b_columns, A.T @ B),
        "multiply kept:A kept:X": (rows, b_columns, A @ B),
        "solve kept:A kept:B": (columns, b_columns, np.linalg.solve(A, B)),
        "solve kept:lu B.csv": (columns, b_columns, np.linalg.solve(A, B)),
        "solve kept:lu kept:X --transpose": (rows, b_columns, np.linalg.solve(A.T, B)),
        "solve kept:cholesky kept:B": (rows, b_columns, np.linalg.solve(S, B)),
        "solve S.csv B.csv --add-diagonal B.csv:q": (rows, b_columns, np.linalg.solve(S + np.diag(B[:, 1]), B)),
        "solve S.csv B.csv --quadratic": (b_columns, ["quadratic"], np.diag(B.T @ np.linalg.solve(S, B))[:, None]),
        "inverse kept:lu": (columns, rows, np.linalg.inv(A)),
        "convert kept:B": ([rows[i] for i in order], b_columns, B[order]),
    }
    assert_tables(echelon, kept, cases, ranks)


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_operand_larger_than_the_devices_is_matched(echelon, ranks):
    n, count, limit = 300, 2500, 3 << 20
    names, order = np.array([f"r{i}" for i in range(n)]), np.random.default_rng(0).permutation(n)
    A, B = random_matrix(n, n), random_matrix(n, count, seed=1)
    write_table(echelon.folder / "A.csv", names, names, A)
    write_table(echelon.folder / "B.csv", names[order], [f"c{j}" for j in range(count)], B[order])
    reports = echelon.batch(["convert B.csv -o B.h5", "multiply A.csv B.h5 -o C.npy", "solve A.csv B.h5 -o X.npy"],
                            f"--device-memory {limit} {NATIVE}", ranks=ranks)
    assert all(report["home"] != "device" and report["devices"][0]["peak_bytes"] <= limit for report in reports[1:])
    np.testing.assert_allclose(np.load(echelon.folder / "C.npy"), A @ B, atol=1e-11)
    np.testing.assert_allclose(A @ np.load(echelon.folder / "X.npy"), B, atol=1e-9)


def test_the_summary_says_that_labels_were_matched(echelon):
    write(echelon, a="id,a,b\na,2,0\nb,0,4\n", y="id,y\nb,8\na,2\n")
    summary = echelon("solve a.csv y.csv --labels").stdout
    assert "matched by their labels" in " ".join(summary.split())
    assert re.search(r"X =\n +y\n +a +1\n +b +2\n", summary)


def solve_each(echelon, cases, ranks):
    """The report and, if there is one, the solution of each."""
    reports = echelon.batch([f"solve {operands} -o x{at}.npy" for at, operands in enumerate(cases)], keep_going=True, ranks=ranks)
    return [(report, None if report["exit_code"] else np.load(echelon.folder / f"x{at}.npy").tolist()) for at, report in enumerate(reports)]


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_labels_that_position_would_part_are_refused(echelon, ranks):
    write(echelon, a=",a,b\na,2,0\nb,0,4\n", bare="a,b\n2,0\n0,4\n", indexed=",a,b\n0,2,0\n1,0,4\n", umlaut=",ä,b\nä,2,0\nb,0,4\n",
          other=",y\np,8\na,2\n", twice=",y\na,8\na,2\n", capitals=",y\nB,8\nA,2\n", turned=",y\nb,8\na,2\n", big=",y\np,8\nÄ,2\n",
          codes="n,775,31\n775,2,0\n31,0,4\n", coded="n,y\n31,8\n775,2\n", both=",,y\na,b,8\nb,a,2\n",
          ids=",a,b\n7,2,0\n10,0,4\n", padded=",y\n010,8\n007,2\n", days=",a,b\n2020-01-01,2,0\n2020-01-02,0,4\n",
          midnights=",y\n2020-01-02 00:00:00,8\n2020-01-01 00:00:00,2\n")
    (echelon.folder / "latin.csv").write_text(",y\np,8\nä,2\n", encoding="latin-1")
    cases = {"a.csv other.csv": ['"a" is number 1', "but number 2", '"p" is in only one'], "a.csv twice.csv": ['"a" repeats'],
             "a.csv capitals.csv": ['"a"', '"A"', "letter case"], "umlaut.csv big.csv": ['"ä"', '"Ä"'], "umlaut.csv latin.csv": ['"ä"'],
             "ids.csv padded.csv": ['"7"', '"007"'], "days.csv midnights.csv": ['"2020-01-01 00:00:00"'],
             "bare.csv turned.csv": ['"a"', "label both axes"], "indexed.csv turned.csv": ['"a"', "label both axes"],
             "codes.csv coded.csv:y": ['"775"', "--label-columns auto,1"], "a.csv both.csv": ["several columns of labels"]}
    for (operands, phrases), (report, _) in zip(cases.items(), solve_each(echelon, cases, ranks)):
        assert report["exit_code"] == 3 and all(phrase in report["message"] for phrase in [*phrases, "--by-position"]), operands
    for report, x in solve_each(echelon, [f"{operands} --by-position" for operands in [*cases, "a.csv turned.csv"]], ranks):
        assert x == [4, 0.5] and not warnings_of(report)


def test_labels_that_position_keeps_together_pair_by_position(echelon):
    write(echelon, a=",a,b\na,2,0\nb,0,4\n", twins=",a,b\na,2,0\na,0,4\n", crossed=",b,a\na,2,0\nb,0,4\n", indexed=",0,1\n0,2,0\n1,0,4\n",
          other=",y\np,8\nq,2\n", half=",y\na,8\nq,2\n", twice=",y\na,8\na,2\n", capitals=",y\nA,8\nB,2\n", none="8\n2\n",
          default=",y\n0,8\n1,2\n", from_one='"","y"\n"1",8\n"2",2\n', codes="n,775,31\n775,2,0\n31,0,4\n", coded="n,y\n775,8\n31,2\n")
    cases = {"a.csv other.csv": '"p"', "a.csv half.csv": '"q"', "twins.csv twice.csv": "repeats", "a.csv capitals.csv": '"A"',
             "crossed.csv none.csv": "different orders", "codes.csv coded.csv:y": "--label-columns auto,1",
             "a.csv none.csv": None, "a.csv default.csv": None, "indexed.csv other.csv": None, "indexed.csv from_one.csv": None}
    for (operands, phrase), (report, x) in zip(cases.items(), solve_each(echelon, cases, None)):
        assert x == [4, 0.5] and [phrase in text for text in warnings_of(report)] == [True] * bool(phrase), operands


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_result_in_hdf5_is_matched(echelon, ranks):
    names, markers, y = list("abcde"), random_matrix(5, 9), random_matrix(5, 1, seed=1)
    write_table(echelon.folder / "markers.csv", names, [f"m{j}" for j in range(9)], markers)
    write_table(echelon.folder / "y.csv", names[::-1], ["y"], y[::-1])
    centred = markers - markers.mean(axis=0)
    assert_tables(echelon, ["gram markers.csv --center -o G.h5"],
                  {"solve G.h5 y.csv --shift 1": (names, ["y"], np.linalg.solve(centred @ centred.T + np.eye(5), y))}, ranks)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_result_keeps_every_column_that_may_name_its_rows(echelon, ranks):
    write(echelon, a=",a,b\na,2,0\nb,0,4\n", y="name,y,remark,sector\nbeer,8,dear,b\nair,2,free,a\n",
          m="name,p,q,sector\nbeer,0,4,b\nair,2,0,a\n", z=",y\na,2\nb,8\n")
    stored = ["convert y.csv:y -o y.h5 --keep y", "convert y.csv:y --transpose -o row.h5 --keep row",
              "convert y.csv --transpose --output-order column -o wide.h5", "lu m.csv -o lu.h5", "lu m.csv -o lu.h5"]
    x = np.array([[1.0], [2]])
    assert_tables(echelon, stored, {"solve lu.h5 z.csv": (["p", "q"], ["y"], x),
                                    **{f"solve a.csv {y}": (["a", "b"], ["y"], x) for y in ("y.h5", "kept:y", "row.h5", "wide.h5", "kept:row")}}, ranks)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_diagonal_pairs_each_label_with_itself(echelon, ranks):
    names, order = np.array(list("abcde")), [3, 0, 4, 1, 2]
    G, b = random_matrix(5, 5), random_matrix(5, 1, seed=1)
    S = G @ G.T + np.eye(5)
    write_table(echelon.folder / "G.csv", names, names[order], G[:, order])
    write_table(echelon.folder / "S.csv", names, names[order], S[:, order])
    write_table(echelon.folder / "wide.csv", names[:4], names[order], G[:4, order])
    write_table(echelon.folder / "b.csv", names[::-1], ["b"], b[::-1])
    write_table(echelon.folder / "sorted.csv", names, ["b"], b)
    np.savetxt(echelon.folder / "header.csv", S, delimiter=",", header=",".join(names), comments="")
    np.save(echelon.folder / "b.npy", b)
    cases = {"solve G.csv b.csv --scale -1 --shift 9": np.linalg.solve(9 * np.eye(5) - G, b),
             "solve G.csv b.npy --shift 9": np.linalg.solve(9 * np.eye(5) + G, b),
             "solve G.csv b.csv --transpose --shift 9": np.linalg.solve(9 * np.eye(5) + G.T, b),
             "multiply G.csv b.csv --add-diagonal b.csv": (G + np.diag(b[:, 0])) @ b,
             "solve S.csv b.csv --spd": np.linalg.solve(S, b),
             "solve header.csv b.csv --spd": np.linalg.solve(S, b),
             "inverse G.csv --diagonal": np.diag(np.linalg.inv(G))[:, None],
             "cholesky S.csv": np.linalg.cholesky(S).T,
             "eigen S.csv": abs(np.linalg.eigh(S)[1][:, -1:])}
    refused = ["convert S.csv --triangle upper", "convert wide.csv --shift 1", "inverse lu.h5 --diagonal",
               "multiply G.csv b.npy --shift 1", "kernel gaussian sorted.csv b.csv --shift 1"]
    reports = echelon.batch([f"{command} --labels -o x{at}.csv" for at, command in enumerate(cases)] +
                            ["lu G.csv -o lu.h5", "convert G.csv --shift 1 --by-position -o G.npy", *refused],
                            "--block 2", keep_going=True, ranks=ranks)
    for at, (command, expected) in enumerate(cases.items()):
        rows, _, found = read_table(echelon.folder / f"x{at}.csv")
        found = abs(found) if command.startswith("eigen") else found
        np.testing.assert_allclose(found[np.argsort(rows)], expected, atol=1e-6 if command.startswith("eigen") else 1e-10, err_msg=command)
    assert np.array_equal(np.load(echelon.folder / "G.npy"), G[:, order] + np.eye(5))
    assert all(report["exit_code"] == 3 and "--by-position" in report["message"] for report in reports[-len(refused):])


def test_each_result_bears_the_labels_that_belong_to_it(echelon):
    write(echelon, a=",x,y\np,2,1\nq,1,3\n", plain="2,1\n1,3\n")
    rows, columns = ["p", "q"], ["x", "y"]
    cases = {
        "convert a.csv": (rows, columns),
        "convert a.csv --transpose": (columns, rows),
        "inverse a.csv": (columns, rows),
        "inverse a.csv --diagonal": (columns, None),
        "rref a.csv": (None, columns),
        "eigen a.csv": (columns, None),
        "dft a.csv": (rows, None),
        "dft a.csv --axis columns": (None, columns),
        "dft a.csv:x": (None, ["x"]),
        **{f"convert {DATA}/writers/pandas.h5:/{name}": (["0", "1"], ["x", "y", "z"]) for name in ("fixed", "mixed", "table")},
    }
    extra = ["inverse a.csv -o unasked.h5", "inverse a.csv --labels -o x.npy", "inverse plain.csv --labels"]
    reports = echelon.batch([f"{command} --labels -o r{at}.h5" for at, command in enumerate(cases)] + extra)
    for name, expected in [*((f"r{at}.h5", labels) for at, labels in enumerate(cases.values())), ("unasked.h5", (columns, rows))]:
        with h5py.File(echelon.folder / name) as file:
            found = tuple(list(file[axis].asstr()) if axis in file else None for axis in ("row_labels", "column_labels"))
        assert found == expected, name
    assert all("--labels" in warnings_of(report)[0] for report in reports[-2:])


def test_the_indexes_of_pandas(echelon):
    """As to_hdf stores a series with dates, and one with two levels."""
    with h5py.File(echelon.folder / "s.h5", "w") as file:
        for name in ("dates", "levels"):
            file[f"{name}/values"] = [5.0, 6.0]
            file[name].attrs["pandas_type"] = np.bytes_("series")
        file["dates/index"] = np.array(["2024-01-02", "2024-01-02T06:30"], "M8[ns]").view("i8")
        file["dates/index"].attrs["kind"] = np.bytes_("datetime64")
        file["levels"].attrs["index_nlevels"] = 2
        file["levels/index_level0"], file["levels/index_label0"] = np.array([b"EU", b"US"]), np.int8([1, 0])
        file["levels/index_level1"], file["levels/index_label1"] = [2.0], np.int8([0, 0])
    echelon.batch([f"convert s.h5:/{name} --labels -o {name}.csv" for name in ("dates", "levels")])
    assert read_table(echelon.folder / "dates.csv")[:2] == (["2024-01-02 00:00:00", "2024-01-02 06:30:00"], ["A"])
    assert read_table(echelon.folder / "levels.csv")[0] == ["US / 2.0", "EU / 2.0"]


def test_labels_stay_text_and_read_back(echelon):
    labels = ["=1+1", "+SUM(A1)", "-x", "@cmd", 'say "hi", twice', "Größe", "007", "a;b"]
    values = random_matrix(len(labels), len(labels))
    write_table(echelon.folder / "in.csv", labels, labels, values)
    echelon.batch(["convert in.csv --labels -o out.csv", "convert out.csv --labels -o back.h5"], "--block 3", ranks=2)
    guarded = ["'" + label for label in labels[:4]] + labels[4:]
    assert read_table(echelon.folder / "out.csv")[:2] == (guarded, guarded)
    with h5py.File(echelon.folder / "back.h5") as file:
        assert list(file["row_labels"].asstr()) == list(file["column_labels"].asstr()) == labels
        assert np.array_equal(file["A"], values)


def test_advice_on_the_second_operand_and_on_factors(echelon):
    A, B = np.array([[4.0, 1, 0], [2, 5, 2], [0, 3, 6]]), np.array([[1.0, 2, 3], [4, 5, 7]])
    np.savetxt(echelon.folder / "A.csv", A, delimiter=",")
    np.savetxt(echelon.folder / "B.csv", B, delimiter=",")
    write(echelon, series="0\n1\n2\n3\n")
    reports = echelon.batch([
        "solve A.csv B.csv", "solve A.csv B.csv --transpose-second -o X.npy",
        "solve A.csv series.csv", "solve A.csv series.csv --header-rows auto,1 -o x.npy",
        "solve A.csv series.csv --header-rows 0,1 -o y.npy", "cholesky gen:spd:3 -o U.npy",
    ], keep_going=True)
    assert [report["exit_code"] for report in reports] == [3, 0, 3, 0, 0, 0]
    assert "--transpose-second" in reports[0]["message"] and "--order" not in reports[0]["message"]
    assert "--header-rows auto,1" in reports[2]["message"]
    np.testing.assert_allclose(np.load(echelon.folder / "X.npy"), np.linalg.solve(A, B.T), rtol=1e-13)
    for name in ("x.npy", "y.npy"):
        np.testing.assert_allclose(np.load(echelon.folder / name), np.linalg.solve(A, B[0]), rtol=1e-13)
    assert "only HDF5 makes a factor" in warnings_of(reports[-1])[0]


@pytest.mark.parametrize("ranks", [1, 3])
def test_offsets_precede_the_rounding_where_labels_move_the_columns(echelon, ranks):
    small = np.arange(1, 10).reshape(3, 3) * 2.0**-40
    names, order, added = "abc", [1, 2, 0], np.array([1, 2, 4])

    def write(name, matrix, columns):
        rows = [",".join([label, *map(str, row[columns].tolist())]) for label, row in zip(names, matrix)]
        (echelon.folder / name).write_text("\n".join(["," + ",".join(names[j] for j in columns), *rows]))

    write("near.csv", np.diag(added) + small, order)
    write("far.csv", added * 2.0**30 + small * 2.0**40, order)
    np.save(echelon.folder / "added.npy", -added)
    np.save(echelon.folder / "turned_added.npy", -added[order])
    subtract = "--add-diagonal added.npy --type float32"
    echelon.batch([f"convert near.csv {subtract} -o file.npy", "convert near.csv --keep near",
                   "convert kept:near --add-diagonal turned_added.npy --type float32 --transpose -o turned.npy",
                   f"convert kept:near {subtract} -o kept.npy",
                   "gram far.csv --shift 1 --center --type float32 -o gram.npy"], "--block 1", ranks=ranks)
    centred = small * 2.0**40 + np.eye(3)
    centred -= centred.mean(axis=0)
    for name in "file", "kept":
        np.testing.assert_array_equal(np.load(echelon.folder / f"{name}.npy"), small)
    np.testing.assert_allclose(np.load(echelon.folder / "gram.npy"), centred @ centred.T, rtol=1e-5, atol=1e-5)
    np.testing.assert_array_equal(np.load(echelon.folder / "turned.npy"), small[order][:, order].T)


def test_position_parts_no_numbered_labels_in_a_column_that_is_not_picked(echelon):
    (echelon.folder / "A.csv").write_text(",10,20,30\n10,1,0,0\n20,0,2,0\n30,0,0,4\n")
    tables = ["y,animal\n4,30\n1,10\n2,20\n", "herd,animal,y\nx,30,4\nx,10,1\nz,20,2\n",
              "id,animal,y\n1,30,4\n2,10,1\n3,20,2\n", "age,animal,y\n5,30,4\n5,10,1\n6,20,2\n"]
    texts = [*tables, *(text.replace("animal", "animal_id") for text in tables), "y,age\n1,30\n2,10\n4,21\n"]
    for at, text in enumerate(texts):
        (echelon.folder / f"{at}.csv").write_text(text)
    reports = echelon.batch([f"solve A.csv {at}.csv:y -o {at}.npy" for at in range(len(texts))], keep_going=True)
    assert all(report["exit_code"] == 3 and "_id" in report["message"] for report in reports[:len(tables)])
    for at in range(len(tables), len(texts)):
        assert np.load(echelon.folder / f"{at}.npy").tolist() == [1, 1, 1] and not warnings_of(reports[at]), texts[at]
