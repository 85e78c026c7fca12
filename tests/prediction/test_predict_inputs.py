"""The labels of `predict`, and what it refuses."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import ON_CPU, warnings_of
from support.prediction import assert_agrees, bordered, problem, save

WELLS, SITES = [f"W{i}" for i in range(1, 10)], ["north", "mid", "south", "east"]
INPUTS = problem(9, 4, 2, "float64") | {"variance": np.array([1.0, 2, 3, 4])}
AXES = {"k": (WELLS, WELLS), "y": (WELLS, ["level"]), "c": (WELLS, SITES), "trend": (WELLS, ["depth", "clay"]),
        "trend_at": (SITES, ["depth", "clay"]), "variance": (SITES, ["v"])}


def table(name):
    rows, columns = AXES[name]
    values = INPUTS[name].reshape(len(rows), -1).tolist()
    return [["", *columns], *([label, *row] for label, row in zip(rows, values))]


def command(echelon, prefix, **changed):
    for name in AXES:
        with open(echelon.folder / f"{prefix}_{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows(changed.get(name) or table(name))
    return ("predict {0}_k.csv {0}_y.csv --at {0}_c.csv --trend {0}_trend.csv --trend-at {0}_trend_at.csv "
            "--variance {0}_variance.csv").format(prefix)


def reversed_rows(rows):
    return [rows[0], *rows[:0:-1]]


def with_cell(rows, row, column, text):
    rows[row][column] = text
    return rows


def test_labels_are_matched_and_kept(echelon):
    shuffled = {name: reversed_rows(table(name)) for name in ("y", "c", "trend", "trend_at", "variance")}
    shuffled["trend_at"] = [[label, second, first] for label, first, second in shuffled["trend_at"]]
    line = command(echelon, "a", **shuffled)
    names = "mean", "variance", "weights", "coefficients"
    reports = echelon.batch([f"{line} -o out.h5", *(f"{line} --labels --main {name} -o {name}.csv" for name in names)])
    right = bordered(**INPUTS)
    assert_agrees(echelon, "out.h5", reports[0], right, 1e-11)
    assert not warnings_of(reports[0])
    for name, labels in zip(names, (SITES, SITES, WELLS, ["intercept", "depth", "clay"])):
        rows = list(csv.reader((echelon.folder / f"{name}.csv").read_text().splitlines()))[-len(labels):]
        assert [row[0] for row in rows] == labels
        assert_allclose([float(row[1]) for row in rows], right[name], atol=1e-11)


def test_errors_name_the_row(echelon):
    cases = [
        ({"y": with_cell(reversed_rows(table("y")), 2, 1, "nan")}, 3, ["row 2", "W8"]),
        ({"y": with_cell(table("y"), 3, 1, "NA")}, 3, ["W3"]),
        ({"trend": with_cell(table("trend"), 4, 2, "")}, 3, ["W4"]),
        ({"c": with_cell(table("c"), 5, 3, "inf")}, 3, ["row 5, column 3", "W5", "south"]),
        ({"y": with_cell(table("y"), 6, 0, "W66")}, 3, ["W6", "W66"]),
        ({"y": reversed_rows(with_cell(table("y"), 6, 0, "W66"))}, 3, ["W6"]),
        ({"y": table("y")[:7] + table("y")[8:]}, 3, ['"W7" is missing']),
        ({"trend_at": with_cell(table("trend_at"), 2, 0, "middle")}, 3, ["mid", "middle"]),
        ({"trend_at": table("trend_at")[:-1]}, 3, ['"east" is missing']),
        ({"trend_at": [row[:2] for row in table("trend_at")]}, 3, ['"clay" is missing']),
        ({"variance": with_cell(table("variance"), 3, 1, "-1")}, 3, ["negative", "south"]),
        ({"variance": with_cell(table("variance"), 2, 1, "0.001")}, 4, ['target "mid"', "negative beyond rounding"]),
        ({"trend": [table("trend")[0], *([*row[:2], 0.1] for row in table("trend")[1:])]}, 4, ['"clay"', "constant"]),
        ({"trend": [table("trend")[0], *([*row[:2], 7 - 3 * row[1]] for row in table("trend")[1:])]}, 4,
         ['"clay"', "combination"]),
        ({"k": INPUTS["k"].tolist(), "trend": reversed_rows(table("trend"))}, 3, ["W1", "lacks these labels"]),
        ({"c": INPUTS["c"].tolist(), "variance": reversed_rows(table("variance"))}, 3, ["north", "lack these labels"]),
        ({"y": table("trend")}, 3, ["one vector"]),
    ]
    reports = echelon.batch([f"{command(echelon, at, **changed)} -o out{at}.h5" for at, (changed, _, _) in enumerate(cases)],
                            keep_going=True)
    assert [(at, report["exit_code"], report.get("message")) for at, ((_, code, words), report) in enumerate(zip(cases, reports))
            if report["exit_code"] != code or not all(word in report["message"] for word in words)] == []
    assert not list(echelon.folder.glob("out*"))
    echelon(command(echelon, "odd", y=with_cell(table("y"), 6, 0, "W66")) + " --by-position")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_dependent_regressors(echelon, dtype):
    """A dummy for every herd adds up to the column of ones."""
    inputs = problem(300, 1, 0, dtype, noise=0.01)
    herds = np.eye(7, dtype=dtype)[np.random.default_rng(3).integers(7, size=300)]
    near = herds.copy()
    near[0, 6] += np.finfo(dtype).eps ** 0.55
    save(echelon, "in", inputs | {"all": herds, "fewer": herds[:, 1:], "near": near})
    refused, fine, warned = echelon.batch([f"predict in.h5:/k in.h5:/y --trend in.h5:/{name}" for name in ("all", "fewer", "near")],
                                          keep_going=True)
    assert refused["exit_code"] == 4 and "column 7 " in refused["message"]
    assert fine["exit_code"] == 0 and not [text for text in warnings_of(fine) if "depends" in text]
    assert "column 7 " in (warned.get("message") or warnings_of(warned)[-1])
    assert dtype == "float32" or warned["exit_code"] == 0


def test_misfits(echelon):
    reports = echelon.batch(["lu gen:spd:4 -o lu.h5", "cholesky gen:spd:4 -o factor.h5", "predict lu.h5 gen:ramp:4",
                             "predict factor.h5 gen:ramp:4 --shift 1", "predict gen:spd:4 gen:ramp:4 --mean 1i",
                             "predict gen:spd:4 gen:ramp:4 --trend gen:random:4x4",
                             "predict gen:spd:4 gen:ramp:4 --at gen:random:3x4", "predict gen:random:4 gen:ramp:4",
                             "predict gen:spd:4 gen:ramp:4 --at factor.h5"], keep_going=True)
    expected = [(3, "use `cholesky`"), (2, "--shift cannot"), (3, "--type complex128"), (3, "fewer regressors"),
                (3, "--transpose"), (3, "not symmetric"), (3, "holds a factorization")]
    for report, (code, words) in zip(reports[2:], expected):
        assert report["exit_code"] == code and words in report["message"]
    for options, words in [("--variance 1", "add --at"), ("--at c.h5 --variance -1", "not negative"),
                           ("--at c.h5 --trend f.h5", "add --trend-at"), ("--mean 0 --trend f.h5", "leave one out"),
                           ("--main effects", "add --at")]:
        assert words in echelon(f"predict k.h5 y.h5 {options}", expect=2).stderr


def test_a_further_input_is_never_replaced_and_is_watched(echelon):
    line = command(echelon, "a")
    assert "a_variance.csv" in echelon(f"{line} -o a_variance.csv --overwrite", expect=2).stderr
    (echelon.folder / "a.job").write_text(f"{line} -o out.h5\n")
    echelon("run a.job")
    with open(echelon.folder / "a_variance.csv", "w", newline="") as file:
        csv.writer(file).writerows(with_cell(table("variance"), 1, 1, "11"))
    echelon("run a.job --resume")
    assert echelon.load("out.h5", "variance")[0] == pytest.approx(bordered(**INPUTS)["variance"][0] + 10)


def test_inputs_that_K_cannot_order(echelon):
    def renamed(rows):
        return [[f"x{label}" for label in rows[0]], *([f"x{label}", *cells] for label, *cells in rows[1:])]

    targets = [renamed(table("c"))[0], *table("c")[1:]]
    bare = [row[1:] for row in table("y")[1:]]
    lines = [command(echelon, "a", k=renamed(table("k")), trend=reversed_rows(table("trend"))),
             command(echelon, "b", c=targets, variance=reversed_rows(table("variance"))),
             command(echelon, "c", y=bare, trend=reversed_rows(table("trend"))), command(echelon, "d", y=bare)]
    observations, targets, warned, quiet = echelon.batch(lines, keep_going=True)
    assert observations["exit_code"] == 3 and "a_trend.csv" in observations["message"]
    assert targets["exit_code"] == 3 and "b_variance.csv" in targets["message"]
    assert warned["exit_code"] == 0 and "c_y.csv have none" in warnings_of(warned)[0]
    assert quiet["exit_code"] == 0 and not warnings_of(quiet)


@pytest.mark.parametrize("ranks, triangle, memory", [(1, "upper", ""), (3, "lower", "--block 16 --device-memory 200K")])
def test_options_for_K_are_not_taken_for_the_targets_in_silence(echelon, ranks, triangle, memory):
    inputs = problem(150, 1, 0, "float64")
    half = (np.triu if triangle == "upper" else np.tril)(inputs["k"])
    nearly_half = half.copy()
    nearly_half[148, 149] = nearly_half[149, 148] = 1
    save(echelon, "in", inputs | {"half": half, "copy": half, "nearly": nearly_half, "diagonal": np.eye(150)})
    line = f"predict in.h5:/half in.h5:/y --triangle {triangle} {memory} --at in.h5:"
    refused, *fine, scaled = echelon.batch(
        [f"{line}/copy", f"{line}/nearly", f"{line}/diagonal", f"{line}/k -o out.h5",
         "predict in.h5:/k in.h5:/y --scale 0.3 --shift 0.7 --at in.h5:/k"], ON_CPU * bool(memory), keep_going=True, ranks=ranks)
    assert refused["exit_code"] == 3 and "only one triangle" in refused["message"]
    assert not any(report["exit_code"] or warnings_of(report) for report in fine)
    assert_allclose(echelon.load("out.h5", "mean"), inputs["y"], atol=1e-10)
    assert "--scale counts for in.h5:/k as K, but not as --at" in warnings_of(scaled)[0]


def test_covariances_in_single_precision_keep_its_allowance(echelon):
    """float32(0.3) exceeds 0.3, and float32(0.7) falls short of 0.7. y makes the working type double."""
    k = np.exp(-abs(np.arange(9.0)[:, None] - np.arange(9)))
    save(echelon, "in", {"y": INPUTS["y"], "narrow": np.float32(0.3 * k), "wide": 0.7 * k, "v": np.full(9, 0.7, "float32")})
    line = "predict in.h5:/{0} in.h5:/y --at in.h5:/{0} --variance {1}".format
    reports = echelon.batch([line("narrow", "0.3 -o a.h5"), line("wide", "in.h5:/v -o b.h5"), line("narrow", 0.299),
                             line("wide", 0.69999999)], keep_going=True)
    assert [report["exit_code"] for report in reports] == [0, 0, 4, 4]
    assert not echelon.load("a.h5", "variance").any() and not echelon.load("b.h5", "variance").any()
