"""Labels and other layouts in delimited text, and the advice that comes with them."""

import re

import numpy as np
import pytest

from harness import warnings_of
from support.reading import Refused, check_texts

SMALL = [[2, 1], [1, 3]]
STIFF = [[4, 2], [2, 10]]
BINS = "E,0 - 0.5,0.5 - 1,1 - 2\n0 - 0.5,3,1,1\n0.5 - 1,1,4,1\n1 - 2,1,1,5\n"
SECTORS = ",111CA,211,22\nFarms,0.1,0.2,0.1\nOil,0.2,0.1,0.1\nPower,0.1,0.1,0.3\n"
REMARKS = "today,sun,cloud,Remarks\nsun,2,1,checked twice\ncloud,1,3,\n"
SERIES = "0\n5.0\n6.0\n7.0\n9.0\n"
CODES = "0101,0102,0201\n4,1,0\n1,5,2\n5,6,2\n"
TRIPLETS = "1 1 4\n2 1 2\n2 2 10\n"

LABELLED = [
    # R: write.csv, write.table, and write.table without quotes
    ('"","775","2166"\n"775",2,1\n"2166",1,3\n', SMALL),
    ('"","7","9"\n"3",2,1\n"5",1,3\n', SMALL),
    ('"775" "2166"\n"775" 2 1\n"2166" 1 3\n', SMALL),
    ("775 2166\n775 2 1\n2166 1 3\n", SMALL),
    ('"a" "b" "note"\n"1" 2 1 "x"\n"2" 1 3 "y"\n', SMALL),
    # pandas: frames, and series
    (",775,2166\n775,2,1\n2166,1,3\n", SMALL),
    (",775,2166\n0,2,1\n1,1,3\n", SMALL),
    (",0,1\n775,2,1\n2166,1,3\n", SMALL),
    (",0\n0,5.0\n1,6.0\n", [5, 6]),
    (",0\n775,5.0\n31,6.0\n", [5, 6]),
    (",Top 10 % by income,Rest\nTop 10 % by income,2,1\nRest,1,3\n", SMALL),
    ('"Plot 1 # dry" "b"\n"Plot 1 # dry" 2 1\n"b" 1 3\n', SMALL),
    (",0\na,5.0\nb,6.0\n", [5, 6]),
    (',"(0, 5]","(5, 9]"\n"(0, 5]",2,1\n"(5, 9]",1,3\n', SMALL),
    (",,EU,US\n,,steel,steel\nEU,steel,2,1\nUS,steel,1,3\n", SMALL),
    (BINS, [[3, 1, 1], [1, 4, 1], [1, 1, 5]]),
    (SECTORS, [[0.1, 0.2, 0.1], [0.2, 0.1, 0.1], [0.1, 0.1, 0.3]]),
    ("code,111CA,211\n111CA,2,1\n211,1,3\n", SMALL),
    ("111CA,2,1\n211,1,3\n", SMALL),
    ("111CA,211\n0.5,1.0\n1.0,3.0\n", [[0.5, 1], [1, 3]]),
    ("code,y\n211,5\n111CA,6\n22,7\n", [5, 6, 7]),
    ("B73,2,1,0\n4226,1,2,1\nA188,0,1,2\n", [[2, 1, 0], [1, 2, 1], [0, 1, 2]]),
    ("3\nAlpha 0 1 2\nBeta 1 0 3\nGamma 2 3 0\n", [[0, 1, 2], [1, 0, 3], [2, 3, 0]]),
    (REMARKS, SMALL),
    ("0.3 7.9 DV\n0.5 13.6 DM\n", [[0.3, 7.9], [0.5, 13.6]]),
]


def variants(text):
    yield from (text, text.replace("\n", "\r\n"), text.replace("\n", "\n\n"), "Flows between the sectors\n\n" + text)
    yield text.upper()
    if "(" not in text:
        yield from (text.replace(",", mark) for mark in ";\t" if "," in text)


@pytest.mark.sanitized
def test_labelled_tables_and_their_variants(echelon):
    cases = [(variant, values) for text, values in LABELLED for variant in variants(text)]
    reports = check_texts(echelon, cases, options="--block 1", ranks=2)
    assert not [warning for report in reports for warning in warnings_of(report)]


def test_mistyped_values_are_not_taken_for_labels(echelon):
    options = ("--header-rows", "--label-columns")
    check_texts(echelon, [
        *((f"1,2\n{cell},4\n5,6\n", Refused("line 2", cell, *options)) for cell in ("n.d.", "2x", "2X", "1O", "oops")),
        *((f"1,{cell},3\n4,5,6\n7,8,9\n", Refused("line 1", cell, *options)) for cell in ("n.d.", "2x", "5kg")),
        (",1,2x\na,4,5\nb,7,8\n", Refused("line 1", *options)),
        ("111CA,211\n2,1\n1,3\n", Refused("line 1", *options)),
        ("Flows of goods\n111CA;211\n2;1\n1;3\n", Refused("line 2", *options)),
        *((f"{corner},1,2\n1,5,3\n2,3,6\n", Refused("line 1", corner)) for corner in ("n.d.", "NA", "4x")),
        ("4,1,NA\n1,5,3\nNA,3,6\n", Refused("line 1", "missing")),
        ("site one,2,1 # dry, cold\nsite two,1,3\n", SMALL),
        ("Range\t0 - 0.5\na\tb\n2\t1\n1\t3\n", SMALL),
        (",7,9\n3,2,1\n5,1,3\n", Refused("line 1", *options)),
        ('"1.5",2\n"n.d.",3\n"2",4\n', Refused("line 2", "n.d.")),
        ("1,2,n.d.\n3,4,n.d.\n", Refused("line 1", "missing")),
        ("1,2,x\n3,4,5\n6,7,8\n", Refused("line 1")),
        ("1,2\n3,4,oops\n5,6\n", Refused("line 2")),
        ("n.d.\n1\n2\n", Refused("line 1", "missing")),
        ("********\n   1.000\n   2.000\n", Refused("line 1", "overflowed")),
        ("x\n********\n   1.000\n", Refused("line 2", "overflowed")),
        ("****** 1.0\n****** 2.0\n", Refused("line 1", "overflowed")),
        ("*********\n Results\n*********\n1\n2\n", [1, 2]),
        (BINS.replace("3", "n/a"), Refused("line 2", "n/a")),
        (SECTORS.replace("Farms,0.1", "Farms,#DIV/0!"), Refused("line 2", "#DIV/0!")),
        ('"","775","2166"\n"775",,1\n"2166",1,3\n', Refused("line 2", "empty")),
        ("B73,NA,1\n4226,1,2\nA188,0,1\n", Refused("column 1", "missing")),
        (BINS.replace("4", "4x"), Refused("line 3", "4x")),
        (REMARKS.replace("3", "NA"), Refused("line 3", "missing")),
        ("3\nAlpha 0 1 2\nBeta 1 0 3\nGamma 2 x 0\n", Refused("line 4")),
    ])


def test_a_code_that_may_be_a_mistyped_value_is_named(echelon):
    doubtful = []
    for rows, columns in (4, 4), (3, 5), (5, 3), (1, 4), (4, 1):
        for cell in ("2X5", "X25", "2XX5", "25KG")[:4 if rows == columns else 2]:
            for row, column in np.ndindex(rows, columns):
                values = np.add.outer(np.arange(rows), np.arange(columns)).astype(str)
                values[row, column] = cell
                if row * column == 0 and (columns, row, cell) != (1, 0, "X25"):  # that one is a plain header
                    doubtful.append(("".join(",".join(line) + "\n" for line in values), row + 1, cell))
    doubtful += [("x,y,z\n1,2X5,3\n4.5,5,6\n7,8,9\n", 2, "2X5"), ("a,1,2\nb,2X5,4\nc,5,6\n", 2, "2X5"),
                 ("a,1,2X5\nb,4,5\nc,7,8\n", 1, "2X5"), ("x y\n1 2\n2X5 4\n3Y1 6\n7 8\n", 3, "2X5")]
    for at, (text, _, _) in enumerate(doubtful):
        (echelon.folder / f"{at}.csv").write_text(text)
    reports = echelon.batch([f"convert {at}.csv" for at in range(len(doubtful))], keep_going=True)
    said = [" ".join([report["message"] or "", *report["warnings"]]) for report in reports]
    assert not [(text, words) for (text, line, cell), words in zip(doubtful, said)
                if f"line {line}" not in words or cell not in words]

    reports = check_texts(echelon, [
        ("1,2\n2X5,4\n5,6\n", " --label-columns 1", [2, 4, 6]), (",y\n1,2\n2X5,4\n5,6\n", [2, 4, 6]),
        ("1,2X5\n2,1\n1,3\n", " --header-rows 1", SMALL), (",1,2X5\na,2,1\nb,1,3\n", SMALL),
        ("id,B73,4226\nB73,2,1\n4226,1,3\n", SMALL), ("X1,2,1\nX2,1,3\n", SMALL)])
    assert not any(warnings_of(report) for report in reports)


def test_counts_of_labels_are_obeyed(echelon):
    check_texts(echelon, [
        (",7,9\n3,2,1\n5,1,3\n", " --header-rows 1 --label-columns 1", SMALL),
        ("0,7,9\n3,2,1\n5,1,3\n", " --header-rows 1 --label-columns 1", SMALL),
        ("7 9\n3 2 1\n5 1 3\n", " --header-rows 1 --label-columns 1", SMALL),
        ("sep=;\nTitle\n# note\n\n7;9\n2;1\n1;3\n", " --header-rows 2", SMALL),
        ("1,4,2,1\n2,5,1,3\n", " --label-columns 2", SMALL),
        ("a,b\n2,1\n", " --header-rows 0", Refused("line 1")),
        ("a,2,1\nb,1,3\n", " --label-columns 0", Refused("line 1")),
        (",x,y\n0,2,1\n", " --label-columns 0", [[0, 2, 1]]),
        ("1,2\n3,4\n", " --header-rows 2", Refused("--header-rows", "no numbers")),
        ("1,2\n3,4\n", " --label-columns 2", Refused("--label-columns", "no numbers")),
        ("7,9\n2,1\n1,3\n", ":9 --header-rows 1", [1, 3]),
    ])


def test_numbers_that_may_be_a_header_are_read_and_warned_of(echelon):
    doubtful = [
        (SERIES, [0, 5, 6, 7, 9]),
        (CODES, [[101, 102, 201], [4, 1, 0], [1, 5, 2], [5, 6, 2]]),
        ("775,2166\n2,1\n1,3\n", [[775, 2166], *SMALL]),
        ("A long title\n" + SERIES, " --header-rows 1", [0, 5, 6, 7, 9]),
    ]
    plain = [
        (SERIES, " --header-rows 1", [5, 6, 7, 9]),
        (SERIES, " --header-rows 0", [0, 5, 6, 7, 9]),
        (CODES, " --header-rows 1", [[4, 1, 0], [1, 5, 2], [5, 6, 2]]),
        ("1\n0.5\n0.25\n", [1, 0.5, 0.25]),
        ("8\n2\n", [8, 2]),
        ("t,y\n2020Q1,5\n2020Q2,6\n", [5, 6]),
        ("2020Q1,2020Q2\n2,1\n1,3\n", SMALL),
        ('"775","2166"\n2,1\n1,3\n', SMALL),
        ("0 1 1\n1 0 1\n1 1 0\n", 1 - np.eye(3)),
    ]
    warnings = [warnings_of(report) for report in check_texts(echelon, doubtful + plain)]
    assert all("--header-rows" in found[0] and "--label-columns" in found[0] for found in warnings[:len(doubtful)])
    assert not any(warnings[len(doubtful):])


def test_several_columns_by_name(echelon):
    table = 'place,x,note,y,"x,y"\nRome,1,,2,7\nBern,3,odd,4,8\n'
    check_texts(echelon, [
        (table, ":y,x", [[2, 1], [4, 3]]),
        (table, ":'y, x, y'", [[2, 1, 2], [4, 3, 4]]),
        (table, ":x,y", [7, 8]),
        (table, ":x,z", Refused('"z"', "place,x")),
        (table, ":x,note", Refused("line 2", "empty")),
        ('"a" "b"\n"r" 1 2\n"s" 3 4\n', ":b,a", [[2, 1], [4, 3]]),
        ("# t x\n0 1\n1 4\n", ":x,t", [[1, 0], [4, 1]]),
    ], options="--block 1", ranks=2)


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.sanitized
def test_triplets_and_flat_lists(echelon, ranks):
    triplets, flat = " --layout triplets", " --layout flat"
    reports = check_texts(echelon, [
        (TRIPLETS, [[1, 1, 4], [2, 1, 2], [2, 2, 10]]),
        (TRIPLETS, " --layout table", [[1, 1, 4], [2, 1, 2], [2, 2, 10]]),
        (TRIPLETS, triplets + " --triangle lower", STIFF),
        (TRIPLETS, triplets, [[4, 0], [2, 10]]),
        (TRIPLETS, triplets + " --triangle upper", Refused("--triangle lower")),
        ("i;j;v\r\n0;2;1,5\r\n1;0;2\r\n0;2;1\r\n", triplets, [[0, 0, 2.5], [2, 0, 0]]),
        ("v,n,i,j\n5i,x,1,2\n", ":i,j,v" + triplets, [[0, 5j]]),
        ("2 1 7\n", triplets + " --triangle lower", [[0, 7], [7, 0]]),
        ("2 2 2\n1 1 4\n2 2 5\n", triplets, Refused("--header-rows 0", "--header-rows 1")),
        ("2 2 2\n1 1 4\n2 2 5\n", triplets + " --header-rows 1", [[4, 0], [0, 5]]),
        ("1 1 4\n1.5 1 2\n", triplets, Refused("line 2", "1.5")),
        ("1 1 4\n-1 1 2\n", triplets, Refused("line 2")),
        ("1 1\n2 1\n", triplets, Refused("three columns")),
        ("1e18 1 4\n", triplets, Refused("memory", code=5)),
        *((text, flat, STIFF) for text in ("2\n4\n2\n2\n10\n", "4 2 2 10", "Hessian\n2\n4 2 2\n\n10\n", "2\n4,2,\n2,10,\n")),
        ("1 2 3\n4\n", flat + " --order column", [[1, 3], [2, 4]]),
        ("3\n4\n2\n2\n10\n", flat, Refused("has 5")),
        ("2\n4,5\n2,5\n2,5\n1,5\n", flat, Refused("has 9")),
        ("4,,2,10\n", flat, Refused("line 1", "empty")),
        ("4\n2\t10\n", " --triangle lower", STIFF),
    ], options="--block 1", ranks=ranks)
    assert "--layout triplets" in warnings_of(reports[0])[0] and not warnings_of(reports[1])


def test_the_option_that_a_refusal_names_leads_to_the_matrix(echelon):
    pending = {
        "corner": (",7,9\n3,2,1\n5,1,3\n", "--header-rows", SMALL),
        "index": ("key,a,b\n7,2,1\n9,1,3\n", "--label-columns", SMALL),
        "header": ("Title\n775;2166\n2;1\n1;3\n", "--header-rows", SMALL),
        "numbered": ("0,1,2\n2.0,0.0,0.0\n0.0,1.0,0.0\n0.0,0.0,4.0\n", "--header-rows", np.diag([2, 1, 4])),
        "short": ("Height Weight\n775 2 1\n31 1 3\n", "--label-columns", SMALL),
        "groups": ("smoker,a,b\nFalse,2,1\nTrue,1,3\n", "--label-columns", SMALL),
        "level": ("well,a,b\n,7,9\nW1,2,1\nW2,1,3\n", "--header-rows", SMALL),
        "pairs": ("a,a,4\nb,a,2\na,b,2\nb,b,10\n", "--layout", STIFF),
        "one_word": ("7,2,1\nx,1,3\n", "--label-columns", SMALL),
        "size": ("2\n4\n2\n2\n10\n", "--layout", STIFF),
        "rows": ("2\n4 2\n2 10\n", "--layout", STIFF),
        "lower": ("4\n2\t10\n", "--triangle", STIFF),
        "blanks": ("4,2\n,10\n", "--triangle", STIFF),
        "entries": ("1 1 4\n2 1 2\n1 2 2\n2 2 10\n", "--layout", STIFF),
    }
    for name, (text, _, _) in pending.items():
        (echelon.folder / name).write_text(text)
    refusals = echelon.batch([f"inverse {name}" for name in pending], keep_going=True)
    remedies = [re.search(rf"give ({option} \w+)", report["message"])[1]
                for (_, option, _), report in zip(pending.values(), refusals)]
    echelon.batch([f"inverse {name} {remedy} -o {name}.npy" for name, remedy in zip(pending, remedies)])
    for name, (_, _, matrix) in pending.items():
        np.testing.assert_allclose(np.load(echelon.folder / f"{name}.npy"), np.linalg.inv(matrix), rtol=1e-14)


def test_a_determinant_is_found_under_lu(echelon):
    assert "`lu`" in echelon("det a.csv", expect=2).stderr
