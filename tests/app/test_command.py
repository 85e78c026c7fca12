"""The command line: help, mistakes, values, and what is printed."""

import json
import re

import numpy as np
import pytest

from harness import ROOT

OPERATIONS = "cholesky lu solve inverse ref rref dft eigen generate convert run inspect devices report".split()


def test_help_covers_every_operation_and_ends_with_examples(echelon):
    general = echelon("--help").stdout
    for operation in OPERATIONS:
        assert re.search(rf"^  {operation} ", general, re.MULTILINE)
        examples = echelon([operation, "--help"]).stdout.split("\nExamples:\n")[1].splitlines()
        assert examples and all(f"echelon {operation}" in line for line in examples)
    assert "--lower" in echelon("cholesky --help").stdout
    assert "--lower" not in echelon("help lu").stdout


def test_the_reference_lists_the_options_that_exist(echelon):
    in_help = re.findall(r"^  (?:-\w, )?(--[a-z-]+)", echelon("--help").stdout, re.MULTILINE)
    reference = (ROOT / "docs/reference.md").read_text().split("\n## Options\n")[1].split("\n## ")[0]
    assert re.findall(r"^\| `(?:-\w`, `)?(--[a-z-]+)", reference, re.MULTILINE) == in_help


def test_the_version_is_printed_once(echelon):
    assert re.fullmatch(r"echelon \d+\.\d+\.\d+\n", echelon("--version", ranks=2).stdout)


MISTAKES = [
    ("", "name an operation"),
    ("choleski gen:spd:4", "did you mean cholesky?"),
    ("cholesky", "needs A"),
    ("cholesky gen:spd:4 out.h5", "follows -o"),
    ("cholesky gen:spd:4 --low", "did you mean --lower?"),
    ("cholesky gen:spd:4 --lower=yes", "takes no value"),
    ("cholesky gen:spd:4 --block", "needs a value"),
    ("cholesky gen:spd:4 -o --lower", "needs a value"),
    ("cholesky gen:spd:4 --block 0", "whole number"),
    ("cholesky gen:spd:4 --block 8x", "whole number"),
    ("cholesky gen:spd:4 --seed -1", "whole number"),
    ("cholesky gen:spd:4 --type float", "float32|float64"),
    ("cholesky gen:spd:4 --shift nan", "finite number"),
    ("cholesky gen:spd:4 --shift 1+2", "finite number"),
    ("cholesky gen:spd:4 --shift 1,5", "finite number"),
    ("cholesky gen:spd:4 --device 0,", "indices"),
    ("rref gen:spd:4 --tolerance -1", "not negative"),
    ("lu gen:spd:4 --spd", "it is for solve and inverse"),
    ("inverse gen:spd:4 --jitter", "add --spd"),
    ("report r.json", "add -o"),
]


def test_a_mistake_is_one_message_with_its_remedy(echelon):
    for command, remedy in MISTAKES:
        run = echelon(command, expect=2, report=False)
        assert run.stdout == "" and run.stderr.count("\n") == 1 and remedy in run.stderr, command
    assert echelon.files() == []


def test_a_mistake_is_reported_by_one_rank(echelon):
    run = echelon("cholesky --bogus gen:spd:4 --report r.json", ranks=3, expect=2)
    report = json.loads((echelon.folder / "r.json").read_text())
    assert (report["status"], report["exit_code"], report["ranks"]) == ("usage", 2, 3)
    assert run.stderr == f"echelon: {report['message']}\n"


def test_scale_and_shift_may_be_negative_or_complex(echelon):
    values = {"-1": -1, "-2.5e-1": -0.25, "3i": 3j, "-j": -1j, "1e+1-2e-1i": 10 - 0.2j, "-1+i": -1 + 1j}
    A = np.array([[1.0, 2.0], [3.0, 4.0]])
    echelon.save("a.h5", A)
    echelon.batch([f"convert a.h5 --scale {text} --shift={text} -o {at}.h5" for at, text in enumerate(values)])
    for at, value in enumerate(values.values()):
        np.testing.assert_allclose(echelon.load(f"{at}.h5", "A"), value * (A + np.eye(2)), rtol=1e-15)


def test_the_summary_shows_the_devices_the_timings_and_a_small_result(echelon):
    echelon.save("a.h5", [[4.0, 2.0], [2.0, 10.0]])
    out = echelon("cholesky a.h5", ranks=2).stdout
    assert out.startswith("cholesky: 2 x 2 float64, 2 ranks")
    for part in ("rank 0 on", "rank 1 on", "log_abs_det = 3.5835189384", "passed", "compute", "FLOP/s",
                 "imbalance", "waiting"):
        assert out.count(part) == 1, part
    assert np.loadtxt(out.split("U =\n")[1].splitlines()).tolist() == [[2, 1], [0, 3]]


def test_quiet_prints_nothing(echelon):
    run = echelon("cholesky gen:spd:4 --quiet", env={"ECHELON_PROGRESS_AFTER": 0})
    assert run.stdout == run.stderr == ""


def test_control_characters_in_a_name_do_not_reach_the_terminal(echelon):
    assert "\\x1b[2J" in echelon(["inspect", "\x1b[2J.h5"], expect=3).stderr


@pytest.mark.parametrize("value", ["device", "disk:1:0", "read:0:0", "read:1:"])
def test_a_malformed_injection_is_refused(echelon, value):
    assert "SITE:COUNT:RANK" in echelon("devices", expect=2, env={"ECHELON_INJECT": value}).stderr
