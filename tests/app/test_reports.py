"""The JSON report, the trace and the HTML page."""

import json
import os
import re
import shutil
from html.parser import HTMLParser

import pytest

from harness import ROOT

FORMAT_1 = ROOT / "tests/data/report_format_1.json"


def read(echelon, name):
    return json.loads((echelon.folder / name).read_text())


def assert_covers(new, old, where="report"):
    """Every field of `old` is in `new`, with the same kind of value."""
    if isinstance(old, dict):
        for key in old:
            assert key in new, f"{where} lost {key}"
            assert_covers(new[key], old[key], f"{where}.{key}")
    elif isinstance(old, list) and old:
        assert_covers(new[0], old[0], f"{where}[0]")
    else:
        assert old is None or type(new) is type(old), where


def test_a_report_keeps_the_fields_of_format_1(echelon):
    old = json.loads(FORMAT_1.read_text())
    report = echelon("lu gen:random:96 --block 16 --verify full", ranks=2, env={"SLURM_JOB_ID": "41"}).report
    assert_covers(report, old)
    for key in ("format", "operation", "status", "exit_code", "message", "rows", "type", "ranks", "block"):
        assert report[key] == old[key]
    assert report["slurm_job_id"] == "41" and report["hosts"] == [os.uname().nodename[:63]]

    seconds = dict(report["seconds"])
    assert seconds.pop("total") == pytest.approx(sum(seconds.values()))
    assert seconds["compute"] == max(device["seconds"]["compute"] for device in report["devices"])
    assert report["gflops"] == pytest.approx(2 * 96**3 / 3 / seconds["compute"] / 1e9)
    for name, phase in report["phases"].items():
        times = [device["phases"][name] for device in report["devices"]]
        assert [phase["min"], phase["mean"], phase["max"]] == pytest.approx([min(times), sum(times) / 2, max(times)])


def test_standard_output_holds_the_report_alone(echelon):
    assert json.loads(echelon("cholesky gen:spd:4 --report -", ranks=2).stdout)["status"] == "ok"
    (echelon.folder / "a.job").write_text("devices\ngenerate spd 4\ninspect missing.h5\n")
    report = json.loads(echelon("run a.job --report -", expect=3).stdout)
    assert [step["status"] for step in report["steps"]] == ["ok", "ok", "input"]


def test_any_file_name_gives_valid_json(echelon):
    report = echelon(["convert", os.fsdecode(b'caf\xe9 "\xc3\xa9\\.csv')], expect=3).report
    assert 'caf\ufffd "\xe9\\.csv' in report["message"]


def test_documents_replace_only_their_own_kind(echelon):
    echelon.save("a.h5", [[1.0]])
    notes, matrix = echelon.folder / "notes", (echelon.folder / "a.h5").read_bytes()
    (echelon.folder / "link").symlink_to("a.h5")
    shutil.copy(FORMAT_1, echelon.folder / "old.json")
    for command in ("convert a.h5 --report", "convert a.h5 --trace", "report old.json -o"):
        notes.write_text("mine")
        assert "--overwrite" in echelon(f"{command} notes", expect=2).stderr
        assert notes.read_text() == "mine"
        echelon(f"{command} notes --overwrite")
        echelon(f"{command} notes")
    for command in ("convert a.h5:/A --report link", "convert link --trace a.h5", "convert a.h5 --oops --report a.h5",
                    "convert --block a.h5 --report a.h5", "report old.json -o ./old.json",
                    "convert a.h5 -o b.h5 --report ./b.h5"):
        echelon(f"{command} --overwrite", expect=2)
    assert (echelon.folder / "a.h5").read_bytes() == matrix
    assert echelon.files() == ["a.h5", "link", "notes", "old.json"]


def test_an_unwritable_report_is_found_before_the_work(echelon):
    echelon("generate spd 4 -o a.h5 --report nowhere/r.json", expect=5)
    assert echelon.files() == []
    echelon("devices --report /dev/null")
    assert "No space" in echelon("devices --report /dev/full", expect=5).stderr


@pytest.mark.sanitized
def test_a_trace_has_every_ranks_kernels_and_messages(echelon):
    echelon("cholesky gen:spd:200 --block 8 --trace t.json --report r.json", ranks=3)
    spans = [event for event in read(echelon, "t.json")["traceEvents"] if event["ph"] == "X"]
    assert all(span["ts"] >= 0 and span["dur"] >= 0 for span in spans)
    for device in read(echelon, "r.json")["devices"]:
        own = [span for span in spans if span["pid"] == device["rank"] and span["args"]["stage"] == "compute"]
        assert {"update", "message"} <= {span["cat"] for span in own}
        update = sum(span["dur"] for span in own if span["cat"] == "update")
        assert update / 1e6 == pytest.approx(device["phases"]["update"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.rows, self.cell = [], [], [], None
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        assert not [name for name, _ in attributes if name in ("src", "href") or name.startswith("on")]
        if tag == "tr":
            self.rows.append([])
        if tag == "td":
            self.cell = []

    def handle_endtag(self, tag):
        if tag == "td":
            self.rows[-1].append(self.cell)
            self.cell = None

    def handle_data(self, data):
        self.texts.append(data)
        if self.cell is not None and data.strip():
            self.cell.append(data.strip())


def variant(echelon, name, rows, ranks, seconds, device="card"):
    report = json.loads(FORMAT_1.read_text())
    report.update(rows=rows, columns=rows, ranks=ranks, gflops=rows**3 / seconds / 1e9)
    report["seconds"]["compute"] = seconds
    report["devices"][0].update(name=device, host=device)
    report["result"][device], report["warnings"], report["check"]["kind"] = device, [device], device
    report["phases"][device] = report["phases"]["update"]
    report["devices"][0]["phases"][device] = 1.0
    (echelon.folder / name).write_text(json.dumps(report))
    return name


def test_a_page_of_one_report_has_its_phases_by_rank(echelon):
    echelon(["report", FORMAT_1, "-o", "p.html"])
    page = Page(echelon.folder / "p.html")
    assert page.tags.count("svg") == 2 and {"rank 0", "rank 1", "update", "compute"} <= set(page.texts)


def test_a_page_of_a_sweep_draws_the_rates_and_speed_ups(echelon):
    runs = [(2000, 4, 0.5), (1000, 1, 0.5), (2000, 1, 1.5), (2000, 2, 1.0), (2000, 2, 4.0)]
    echelon(["report", *(variant(echelon, f"{at}.json", *run) for at, run in enumerate(runs)), "-o", "p.html"])
    page = Page(echelon.folder / "p.html")
    assert {"Rate against size", "Speed-up against ranks"} <= set(page.texts)
    points = [text for text in page.texts if re.match(r"\d+: ", text)]
    assert points == ["1000: 2", "2000: 5.333", "1: 1", "2: 1.5", "4: 3"]


def test_a_page_has_each_steps_check_result_and_warnings(echelon):
    echelon.save("singular.h5", [[1.0, 2], [2, 4]])
    (echelon.folder / "a.job").write_text(
        "lu gen:random:9 --verify full\nsolve gen:hilbert:10 gen:ramp:10\neigen gen:spd:9\nrref singular.h5\n"
        "lu gen:random:9 --verify off\ncholesky singular.h5 --scale -1\n")
    echelon("run a.job --report job.json", expect=4)
    echelon("lu gen:random:9 --report damaged.json", expect=6, env={"ECHELON_INJECT": "result:1:0"})
    echelon("report job.json damaged.json -o p.html")
    steps = [*read(echelon, "job.json")["steps"], read(echelon, "damaged.json")]
    rows = [row for row in Page(echelon.folder / "p.html").rows if row]
    assert len(rows) == 2 * len(steps) and steps[1]["status"] == "ok" and steps[1]["warnings"]
    for step, (*_, [status]), (_, _, check, result) in zip(steps, rows, rows[len(steps):]):
        count = len(step["warnings"])
        assert status.rstrip("s") == (f"{step['status']}, with {count} warning" if count else step["status"])
        assert check[0].split()[0] == {True: "passed", False: "failed", None: "none"}[step["check"]["passed"]]
        numbers = {name: value for name, value in step["check"].items() if isinstance(value, float)}
        assert dict(zip(check[1::2], map(float, check[2::2]))) == pytest.approx(numbers, rel=0.01, abs=0)
        shown, remarks = result[:2 * len(step["result"])], result[2 * len(step["result"]):]
        assert shown[::2] == list(step["result"]) and remarks == [*filter(None, [step["message"]]), *step["warnings"]]
        for text, value in zip(shown[1::2], step["result"].values()):
            assert text == (value or "not known") if isinstance(value, (str, type(None))) else (
                json.loads(text) == pytest.approx(value, rel=1e-11, abs=0))
    assert {row[2][0] for row in rows[len(steps):]} == {"passed (full)", "passed (probe)", "none ran", "failed (probe)"}


def test_names_in_a_page_stay_text(echelon):
    markup = "\"'><img src=x onerror=alert(1)>&amp;"
    names = [variant(echelon, f"{markup}{rows}", rows, 1, 1.0, f"</svg><script>{markup}") for rows in (10, 20)]
    echelon(["report", *names, "-o", "p.html"])
    page = Page(echelon.folder / "p.html")
    assert not {"img", "script"} & set(page.tags)
    assert set(names) <= set(page.texts) and f"</svg><script>{markup}" in page.texts


@pytest.mark.sanitized
def test_a_page_refuses_what_is_no_report_and_survives_odd_ones(echelon):
    for text, code in [("{", 3), ("[1]", 3), ('{"format": 2, "operation": "lu"}', 3),
                       ('{"format": 1, "operation": 5, "devices": [3], "seconds": [], "phases": {"a": 1}}', 0),
                       ('{"format": 1, "operation": "lu", "warnings": [1, null], "check": [], "result": {"a": {}}}', 0)]:
        (echelon.folder / "r.json").write_text(text)
        echelon("report r.json -o p.html", expect=code)
        assert (echelon.folder / "p.html").exists() == (code == 0)
