"""Job files, and resuming them."""

import json
import os

import numpy as np
import pytest


def job(echelon, text, options="", **settings):
    (echelon.folder / "a.job").write_bytes(text.encode())
    return echelon(f"run a.job {options}", **settings)


def statuses(run):
    return [step["status"] for step in run.report["steps"]]


def test_words_are_split_as_in_a_shell_but_nothing_is_expanded(echelon):
    names = {"'a b'": "a b", '"c \\"d\\" \\e"': 'c "d" \\e', "f\\ g#h": "f g#h", "'$HOME;`x`*'": "$HOME;`x`*",
             "$PWD": "$PWD", "i'j'\"k\"\\\nl": "ijkl", "\\\r\n m": "m"}
    lines = [f"\tgenerate ramp 2 -o {written} # it's a comment \\" for written in names]
    job(echelon, "\ufeff# first\r\n\r\n" + "\r\n".join(lines))
    assert echelon.files() == sorted(["a.job", *names.values()])


@pytest.mark.parametrize("line, code, cause", [
    ("cholesky gen:spd:4 \\\n --bogus", 2, "unknown option"),
    ("solve gen:spd:4", 2, "needs A B"),
    ("convert 'a.h5\ndevices", 2, "quote"),
    ("echelon devices", 2, "leave out"),
    ("run a.job", 2, "cannot run another"),
    ("generate spd 4 -o a.job --overwrite", 2, "is an input"),
    ("solve gen:spd:4 gen:rmap:4", 2, "rmap"),
    ("lu gen:spd:4 -o f.csv", 2, "HDF5"),
    ("generate spd 4 -o nowhere/a.h5", 5, "nowhere"),
    ("generate spd 4 --trace nowhere/t.json", 5, "nowhere"),
])
def test_a_mistake_is_found_before_anything_runs(echelon, line, code, cause):
    run = job(echelon, f"generate spd \\\n 4 -o first.h5\n\n{line}\n", expect=code)
    assert run.stderr.startswith("echelon: a.job:4: ") and run.stderr.count("\n") == 1 and cause in run.stderr
    assert run.report["steps"] == [] and echelon.files() == ["a.job"]


def test_a_missing_or_empty_job_file_is_refused(echelon):
    echelon("run a.job", ranks=2, expect=3)
    job(echelon, "# nothing\n", expect=2)
    job(echelon, "devices\0", expect=2)


def test_the_jobs_report_never_replaces_a_steps_input(echelon):
    (echelon.folder / "a.csv").write_text("1\n")
    for text in ("convert a.csv\n", "oops\nconvert a.csv\n"):
        job(echelon, text, "--report a.csv --overwrite", expect=2)
        assert (echelon.folder / "a.csv").read_text() == "1\n"


def test_steps_inherit_options_and_are_measured_apart(echelon):
    text = "cholesky gen:spd:1000\ngenerate spd 20 --block 4 --kernels gpu --report own.json\ndevices\n"
    report = job(echelon, text + "cholesky gen:spd:20\n", "--block 16 --verify full", ranks=2).report
    large, own, _, small = report["steps"]
    assert [step["block"] for step in (large, own, small)] == [16, 4, 16] and small["check"]["kind"] == "full"
    assert own["devices"][0]["path"] == "gpu" and small["devices"][0]["path"] == large["devices"][0]["path"]
    assert json.loads((echelon.folder / "own.json").read_text()) == own
    assert small["devices"][0]["peak_bytes"] < large["devices"][0]["peak_bytes"]
    in_steps = sum(step["devices"][0]["seconds"]["compute"] for step in report["steps"])
    assert report["devices"][0]["seconds"]["compute"] == pytest.approx(in_steps)


def test_a_failure_ends_the_job_unless_it_is_to_keep_going(echelon):
    text = "generate spd 4 -o a.h5\ncholesky a.h5 --scale -1 -o f.h5\nsolve f.h5 gen:ramp:4\nconvert a.h5\n"
    run = job(echelon, text, "--quiet", ranks=2, expect=4)
    assert statuses(run) == ["ok", "no_result"] and run.report["status"] == "no_result"
    assert run.stderr.startswith("echelon: a.job:2: ") and run.stderr.count("\n") == 1
    echelon("cholesky a.h5 -o f.h5")  # an older file of that name must not be solved from
    assert statuses(job(echelon, text, "--keep-going", expect=4)) == ["ok", "no_result", "input", "ok"]


CHAIN = """cholesky k.h5 -o f.h5 {}
solve f.h5 b.csv -o x.npy
convert x.npy -o x.csv
generate hilbert 3 -o h.mtx
cholesky gen:spd:5 --report timing.json
generate ramp 2
"""


def test_resume_redoes_only_what_is_unfinished_or_out_of_date(echelon):
    def redone(options="", **settings):
        run = job(echelon, CHAIN.format(options), "--resume", **settings)
        assert set(statuses(run)) <= {"ok", "skipped"}
        return [at + 1 for at, status in enumerate(statuses(run)) if status == "ok"]

    echelon.save("k.h5", 2 * np.eye(2))
    b = echelon.folder / "b.csv"
    assert statuses(job(echelon, CHAIN.format(""), expect=3)) == ["ok", "input"]
    b.write_text("2\n4\n")
    assert redone(ranks=3) == [2, 3, 4, 5, 6]
    timing = (echelon.folder / "timing.json").read_text()
    assert redone("--quiet", ranks=2) == [6]
    assert (echelon.folder / "timing.json").read_text() == timing

    before = b.stat()
    b.write_text("6\n8\n")
    os.utime(b, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone() == [2, 3, 6]
    np.testing.assert_allclose(np.loadtxt(echelon.folder / "x.csv"), [3, 4])

    (echelon.folder / "h.mtx").unlink()
    os.truncate(echelon.folder / "f.h5", (echelon.folder / "f.h5").stat().st_size // 2)
    assert redone("--shift 2") == [1, 2, 3, 4, 6]
    np.testing.assert_allclose(np.loadtxt(echelon.folder / "x.csv"), [1.5, 2])


def test_resume_neither_trusts_nor_replaces_an_edited_output(echelon):
    job(echelon, "generate ramp 2 -o a.csv\n")
    (echelon.folder / "a.csv").write_text("edited by hand\n")
    assert "--overwrite" in echelon("run a.job --resume", expect=2).stderr
    assert (echelon.folder / "a.csv").read_text() == "edited by hand\n"
