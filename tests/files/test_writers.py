"""Tables are read by what their writers state. The texts are as R 4.2, readr, pandas 1.5 and PLINK write them."""

import csv

import numpy as np
import pytest

from harness import warnings_of
from support.reading import Refused, check_texts

MARKERS = [[0, 1, 2], [1, 1, 0], [0, 0, 1], [2, 2, 0]]
ANIMALS, LOCI = ["775", "2166", "2465", "9001"], ["m1", "m2", "m3"]
ROWS = "775,0,1,2\n2166,1,1,0\n2465,0,0,1\n9001,2,2,0\n"
RAW = "FID IID PAT MAT SEX PHENOTYPE m1 m2 m3\n" + "".join(
    f"f{i // 2} {animal} 0 0 {1 + i % 2} -9 {a} {b} {c}\n" for i, (animal, (a, b, c)) in enumerate(zip(ANIMALS, MARKERS)))
GENOTYPES = [
    *((f"m1,m2,m3\n{ROWS}".replace(",", mark)) for mark in " \t,"),
    *(f"{corner},m1,m2,m3\n{ROWS}" for corner in ("id", "ID", "animal_id", "animalID", "...1", "Unnamed: 0", "rn", "#IID")),
    "m1,m2,m3,id\n0,1,2,775\n1,1,0,2166\n0,0,1,2465\n2,2,0,9001\n",
    "m1,id,m2,m3\n0,775,1,2\n1,2166,1,0\n0,2465,0,1\n2,9001,2,0\n",
    RAW, RAW.replace(" ", "\xa0", 8), RAW.replace(" ", "\t").replace("\nf", "\n1"),
    "#FID\tIID\tm1\tm2\tm3\n" + "".join(f"1\t{line}\n" for line in ROWS.replace(",", "\t").splitlines()),
]
LEVELS = ["EU / 1", "EU / 2", "US / 1", "US / 2"]
FRAME = "EU,1,0.0,1.0,2.0,3.0\nEU,2,4.0,5.0,6.0,7.0\nUS,1,8.0,9.0,10.0,11.0\nUS,2,12.0,13.0,14.0,15.0\n"
NAMED_LEVELS, INDEX_NAMES = "region,,EU,EU,US,US\nsector,,1,2,1,2\n", "region,sector,,,,\n"
SIXTEEN = np.arange(16).reshape(4, 4).tolist()
WELLS = "well,east,north\nW1,10,5\nW2,20,7\nW3,35,2\n"
POINTS = [[10, 5], [20, 7], [35, 2]]
PAIRS, LOWER = " --layout triplets", " --layout triplets --triangle lower"
STIFF = [[4, 2], [2, 10]]


def check_tables(echelon, cases, ranks=None):
    """Each case is a text, what follows its name, its row labels, its column labels and its values. None may warn."""
    for at, (text, *_) in enumerate(cases):
        (echelon.folder / f"in{at}").write_bytes(text.encode())
    reports = echelon.batch([f"convert in{at}{case[1]} --labels -o out{at}.csv" for at, case in enumerate(cases)],
                            "--block 1", ranks=ranks)
    for at, (text, _, rows, columns, values) in enumerate(cases):
        with open(echelon.folder / f"out{at}.csv", newline="", encoding="utf-8") as file:
            header, *lines = csv.reader(file)
        found = [line[0] for line in lines], header[1:], [list(map(float, line[1:])) for line in lines]
        assert found == (rows, columns, values) and not warnings_of(reports[at]), text


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_what_writers_state_is_heeded(echelon, ranks):
    wrapped = ',"Farm\nproducts",Mills\n"Farm\nproducts",2,1\nMills,0,4\n'
    sectors = ["Farm products", "Mills"]
    check_tables(echelon, [
        *((text, "", ANIMALS, LOCI, MARKERS) for text in GENOTYPES),
        *((text, ":m3", ANIMALS, ["m3"], [[2], [0], [1], [0]]) for text in GENOTYPES),
        (RAW, ":SEX", ANIMALS, ["SEX"], [[1], [2], [1], [2]]),
        ("FID IID x\nf 1 5\ng 1 6\n", "", ["f / 1", "g / 1"], ["x"], [[5], [6]]),
        ("CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\t1_7\t1_8\n1\ts1\t0\t100\tT\tA\t0\t1\n1\ts2\t0\t200\tG\tC\t2\t1\n", "",
         ["s1", "s2"], ["1_7", "1_8"], [[0, 1], [2, 1]]),
        ("Sepal.Length Species\n1 5.1 setosa\n2 4.9 setosa\n3 4.7 setosa\n", "", ["1", "2", "3"], ["Sepal.Length"],
         [[5.1], [4.9], [4.7]]),
        ("id,sector,demand\n1,c,100\n2,a,1\n", "", ["c", "a"], ["demand"], [[100], [1]]),
        ("id,1,2\na,2,1\nb,0,4\n", "", ["a", "b"], ["1", "2"], [[2, 1], [0, 4]]),
        ("...1,a,b\n1,2.5,1\n2,0,4\n3,1,1\n", "", ["1", "2", "3"], ["a", "b"], [[2.5, 1], [0, 4], [1, 1]]),
        *((top + names + FRAME, "", LEVELS, LEVELS, SIXTEEN)
          for top in (NAMED_LEVELS, ",,EU,EU,US,US\n,,1,2,1,2\n") for names in (INDEX_NAMES, "")),
        (NAMED_LEVELS + INDEX_NAMES + FRAME, " --header-rows 3", LEVELS, LEVELS, SIXTEEN),
        ("region,EU,EU\nsector,1,2\nkey,,\na,2,1\nb,0,4\n", "", ["a", "b"], LEVELS[:2], [[2, 1], [0, 4]]),
        ("s,False,True\nFalse,1,0\nTrue,1,2\n", "", ["False", "True"], ["False", "True"], [[1, 0], [1, 2]]),
        *((text, "", sectors, sectors, [[2, 1], [0, 4]]) for text in (
            wrapped, wrapped.replace("\n", "\r\n"), wrapped.replace("\n", "\r\n").replace("Farm\r", "Farm"),
            '"Farm\nproducts" "Mills"\n"Farm\nproducts" 2 1\n"Mills" 0 4\n')),
        ('well,"level\n(m)","depth\n\n#2"\nW1,2,1\nW2,0,4\n', "", ["W1", "W2"], ["level (m)", "depth  #2"], [[2, 1], [0, 4]]),
        ("from,to,value\na,a,4\nb,a,2\nb,b,10\n", LOWER, ["a", "b"], ["a", "b"], STIFF),
        ("b,b,4\nb,a,2\na,a,10\na,b,2\n", LOWER, ["b", "a"], ["b", "a"], STIFF),
        ("a,b,2\nb,b,10\n", PAIRS, ["a", "b"], ["a", "b"], [[0, 2], [0, 10]]),
        ('"","Var1","Var2","Freq"\n"1","u","x",2\n"2","v","y",3\n"3","u","z",1\n', PAIRS, ["u", "v"], ["x", "y", "z"],
         [[2, 0, 1], [0, 3, 0]]),
        ("w,to,note,from\n2,b,,a\n7,a,odd,a\n", ":from,to,w" + PAIRS, ["a", "b"], ["a", "b"], [[7, 2], [0, 0]]),
        ("7,7,4\n3,7,2\n3,3,10\n", LOWER + " --label-columns 2", ["7", "3"], ["7", "3"], STIFF),
    ], ranks)

    dummies = "x,d1,d2\n1.5,True,False\n3.5,False,True\n2,True,True\n"
    reports = check_texts(echelon, [
        (WELLS + "Total,65,14\n", POINTS),
        (WELLS + "Total,65,14\n", ":north", [5, 7, 2]),
        (",0.5,0.25\n0.5,2,0.75\n0.25,0.75,3\n", Refused("row 1, column 1", "missing", "--header-rows 1")),
        (",-1,0\n-1,2,-1\n0,-1,2\n", Refused("row 1, column 1", "missing")),
        *((text, [[1.5, 1, 0], [3.5, 0, 1], [2, 1, 1]]) for text in (dummies, dummies.upper(), dummies.lower())),
        ("d,x\nTRUE,1\nFALSE,2\nTRUE,3\n", [[1, 1], [0, 2], [1, 3]]),
        (dummies.replace("False,True", "False,NA"), Refused("line 3", "missing")),
        (GENOTYPES[3], ":id", [775, 2166, 2465, 9001]),
        ("a,b,1\nb,a,2\n", LOWER, Refused("lines 1 and 2", '"a"', '"b"', "--triangle")),
        ("a,b,1\nc,c,0\na,b,2\n", PAIRS, Refused("lines 1 and 3")),
        ("a,b,1+2i\nb,a,1-2i\n", LOWER, [[0, 1 + 2j], [1 - 2j, 0]]),
    ], options="--block 1", ranks=ranks)
    assert all('line 5, "Total"' in warnings_of(report)[0] for report in reports[:2])


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_identifiers_stay_out_of_a_relationship_matrix(echelon, ranks):
    texts = GENOTYPES[0], GENOTYPES[3], RAW
    for at, text in enumerate(texts):
        (echelon.folder / f"{at}.txt").write_text(text)
    echelon.batch([f"gram {at}.txt --center -o {at}.npy" for at in range(len(texts))], "--block 2", ranks=ranks)
    centred = MARKERS - np.mean(MARKERS, axis=0)
    for at in range(len(texts)):
        np.testing.assert_allclose(np.load(echelon.folder / f"{at}.npy"), centred @ centred.T, atol=1e-14)


def test_what_only_resembles_a_statement_stays_as_it_is(echelon):
    square = [[4, 1, 0], [1, 5, 2], [0, 2, 6]]
    body = "4 1 0\n1 5 2\n0 2 6\n"
    reports = check_texts(echelon, [
        *((f"{title}\n{body}", square) for title in ("Matrix A", "Spring constants", "K =", "K (N/m)", "N 3", "a b\n")),
        *((f"{title}\n{body}", square) for title in ("STIFFNESS K11", "Hessian H2O", "spring constants")),
        ("STIFFNESS K11\n4.5 1 0\n3 5 2\n", [[4.5, 1, 0], [3, 5, 2]]),
        *((f"{title}\n2 1 5\n1 3 10\n", Refused("line 1", "--label-columns 0"))
          for title in ("LINEAR SYSTEM", "linear system", "A b")),
        *((f"{title}\n1 2.5\n2 3.5\n3 4.5\n", Refused("line 1", "--label-columns 0")) for title in ("data", "run_3")),
        ("TEST CASE\n1 1 0\n2 5 2\n3 2 6\n", Refused("line 1", "--label-columns 0")),
        ("x\n1 2.5\n2 3.5\n3 4.5\n", [2.5, 3.5, 4.5]),
        *((f"Run 3\n{header}\nB73 4 2\nMo17 2 10\n", STIFF) for header in ("B73 Mo17", "line B73 Mo17")),
        ("id,iq\n0,1\n0.5,2\n", [[0, 1], [0.5, 2]]),
        ("id,x\n" + "0,1\n" * 1500 + "0.5,2\n", [[0, 1]] * 1500 + [[0.5, 2]]),
        ("id,x\n7,1\n9,2\n", " --label-columns 0", [[7, 1], [9, 2]]),
        ("x,state_CA,state_ID\n5,0,1\n6,1,0\n", [[5, 0, 1], [6, 1, 0]]),
        (",id,x\nid,4,2\nx,2,10\n", STIFF),
        ("row_id,column_id,value\n1,1,4\n2,1,2\n2,2,10\n", LOWER, STIFF),
        ("FID IID PAT MAT SEX PHENOTYPE m a n\nf a 0 0 1 -9 4 2\nf b 0 0 2 -9 2 10\n", STIFF),
        ("FID IID SEX\nf a 1\nf b 2\n", [1, 2]),
        ('1,2,"\n3,4,"\n', [[1, 2], [3, 4]]),
        ('"A title\n"x","y"\n1,2\n3,4\n', [[1, 2], [3, 4]]),
        ("line,y\n" + "".join(f"{i},1\n" for i in range(1200)) + "Mo17,1\nOh43,1\n", [1] * 1202),
        ("x,y\n0.5,2,3\n1.5,4,5\n", Refused("line 1", "--label-columns 1", "--label-columns 0")),
        ("x,y,z\n,kg,m\n0.5,2,3\n", [[0.5, 2, 3]]),
        ("well,x,y\nW1,,\nW2,2,3\n", Refused("line 2", "missing")),
        ("well,x,y\nW1,,1\nW2,,3\n", Refused("line 2", "missing")),
        ("well,from,to\nW1,2019,2020\nW2,2001,2005\n", Refused("line 2", "--header-rows 1")),
        ("region,EU,EU,US,US\nsector,1,2,1,2\na,0.0,1.0,2.0,3.0\n", Refused("line 2", "--header-rows 2")),
        ('"a\nb",1,2\nc,3,x\nd,5,6\n', Refused("line 3", '"x"')),
        ("i,j,v\n1,1,4\n2x,1,2\n2,2,3\n", ":i,j,v" + PAIRS, Refused("text among them")),
        ("mass,y\n2.5 kg,1\n3 kg,2\n", Refused("line 2", "2.5 kg")),
        ("mass_kg,y\n25 kg,1\n30 kg,2\n", Refused("line 2", "25 kg")),
        (",(Intercept),x\n1,4,2\n2,2,10\n", STIFF),
        ('y\n""\n2\n3\n', Refused("line 2", "missing")),
        ("well,y\nW1,oops\nW2,4\n", Refused("line 2", "oops")),
        ("1,2\n2X5,4\n5,6\n", Refused("line 2", "2X5", "--label-columns 1")),
        ("band,y\n400nm,1\n410nm,2\n", [1, 2]),
        (",US,NA\nUS,4,2\nNA,2,10\n", STIFF),
        ("year,index\n2001,100\n2002,104\n", [[2001, 100], [2002, 104]]),
        ("code,y\n1,2\n1,3\n", [[1, 2], [1, 3]]),
        ("a,b,sum\n1,2,3\n4,5,9\n", [[1, 2, 3], [4, 5, 9]]),
        (",0.5,1.5\n0.5,4,2\n1.5,2,10\n", " --label-columns 1", STIFF),
        ("a,b,1\nTotal,,1\n", PAIRS, Refused("line 2", "name")),
    ])
    assert not any(warnings_of(report) for report in reports)


def test_what_is_left_out_of_the_matrix_is_named(echelon):
    cases = [
        ('"","a","b","Sum"\n"1",0,1,1\n"2",2,3,5\n"Sum",2,4,6\n', [[0, 1], [2, 3]], 'column 4, "Sum"'),
        ("id,x\n7,0.33\n8,0.33\n9,0.33\nTOTAL,1.00\n", [0.33] * 3, "left out"),
        (WELLS.replace("W1", "Total,65,14\nW1"), POINTS, "line 2"),
        ("x,well\n10,W1\n20,W2\n30,Total\n", [10, 20], "line 4"),
        (WELLS + "Total,66,14\n", POINTS + [[66, 14]], "was kept"),
        ("wait,y\n5 min,1\n10 min,2\n", [1, 2], '"5 min"'),
        ("line,y\n4226,1\nB73,2\n", [1, 2], '"B73"'),
        ("height weight\n1 10 5\n2 20 7\n3 35 2\n", POINTS, "--label-columns 0"),
        ("a,b,1\na,b,1\n", PAIRS, [[1]], "line 2 repeats"),
        ("2 1 5\n1 3 7\n", LOWER, [[0, 5, 0], [5, 0, 0], [0, 0, 0]], "leaves out 1"),
    ]
    reports = check_texts(echelon, [case[:-1] for case in cases] + [("2 1 5\n1 2 5\n", LOWER, [[0, 5], [5, 0]])])
    assert all(case[-1] in warnings_of(report)[0] for case, report in zip(cases, reports))
    assert not warnings_of(reports[-1])


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_any_column_of_text_can_match_the_rows(echelon, ranks):
    (echelon.folder / "sectors.csv").write_text(",a,b,c\na,.1,.2,0\nb,0,.3,.1\nc,.2,0,.1\n")
    (echelon.folder / "demand.csv").write_text("id,sector,demand\n1,c,100\n2,a,1\n3,b,10\n")
    (echelon.folder / "A.csv").write_text(",a,b\na,2,0\nb,0,4\n")
    rhs = {"id,sector,y\n1,b,8\n2,a,2\n": ":y", "y,note,sector\n8,x,b\n2,z,a\n": ":y", "well,y,sector\nW1,8,b\nW2,2,a\n": "",
             "FID IID y\nb i 8\na j 2\n": ""}
    for at, text in enumerate(rhs):
        (echelon.folder / f"{at}.csv").write_text(text)
    echelon.batch([*(f"solve A.csv {at}.csv{part} -o {at}.npy" for at, part in enumerate(rhs.values())),
                   "solve sectors.csv demand.csv:demand --scale -1 --shift 1 -o output.npy"], "--block 1", ranks=ranks)
    leontief = np.eye(3) - [[.1, .2, 0], [0, .3, .1], [.2, 0, .1]]
    np.testing.assert_allclose(np.load(echelon.folder / "output.npy"), np.linalg.solve(leontief, [1, 10, 100]), rtol=1e-14)
    assert all(np.load(echelon.folder / f"{at}.npy").tolist() == [1, 2] for at in range(len(rhs)))
