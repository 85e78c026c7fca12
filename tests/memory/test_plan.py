"""--plan: what it foretells is what the run then does, and it changes nothing."""

import math
import shutil

import numpy as np
import pytest

from harness import costly

FACTORIZATIONS = ["cholesky gen:spd:600", "lu gen:random:600", "solve gen:random:600 gen:random:600x3"]
OTHERS = ["inverse gen:random:600", "multiply gen:random:600 gen:random:600", "gram gen:random:600", "qr gen:random:600",
          "eigh gen:spd:200", "svd gen:random:200", "lstsq gen:random:3000x20 gen:random:3000x1", "ref gen:random:300",
          "eigen gen:hilbert:600", "dft gen:random:256x40", "predict gen:spd:600 gen:ramp:600", "generate random 600",
          "convert gen:random:600", "kernel matern32 gen:random:600x2", "lu gen:random:600 --block 32 --depth 96"]
SHAPE = ("block", "depth", "arithmetic", "home", "rows", "columns", "type")


def peaks(report):
    return np.array([device["peak_bytes"] for device in report["devices"]])


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_plan_is_what_the_run_does(echelon, ranks):
    limit = f"--device-memory {2400 // ranks}K --block 16 --device cpu"
    commands = FACTORIZATIONS + [f"{command} {limit}" for command in FACTORIZATIONS] + OTHERS * (ranks == 1)
    lines = [f"{command} -o {at}.h5" for at, command in enumerate(commands)]
    plans = echelon.batch(lines, "--plan", ranks=ranks)
    assert not [name for name in echelon.files() if name.endswith(".h5")]
    for command, plan, run in zip(commands, plans, echelon.batch(lines, ranks=ranks)):
        assert (plan["status"], plan["seconds"]["compute"], plan["check"]["kind"]) == ("planned", 0, "off"), command
        assert {key: plan[key] for key in SHAPE} == {key: run[key] for key in SHAPE}, command
        assert (plan["slabs"] > 1) == (plan["plan"]["stored_bytes"] > 0) == (limit in command), command
        assert plan["slabs"] == run["slabs"], command
        assert peaks(plan).max() <= 2 * 600 * 8, command  # observations and points are read first
        if command.split()[0] in ("cholesky", "lu", "solve"):
            np.testing.assert_allclose(plan["plan"]["device_bytes"], peaks(run), rtol=0.25, err_msg=command)


@pytest.mark.parametrize("ranks", [1, *costly(2)])
def test_the_plan_counts_the_slabs_of_every_operation(echelon, ranks):
    echelon("cholesky gen:spd:300 -o f.h5", ranks=1)
    commands = ["lu gen:random:150x500", "inverse gen:random:300", "solve f.h5 gen:random:300x200", "solve f.h5 gen:ramp:300",
                "predict gen:spd:300 gen:ramp:300", "multiply gen:random:300 gen:random:300", "gram gen:random:20x2800",
                "multiply gen:random:5x300 gen:random:300", "multiply gen:random:40x1000 gen:random:1000x40",
                "multiply gen:random:300x10 gen:random:10x300", "qr gen:random:9000x12 --mode r",
                "lstsq gen:random:9000x12 gen:ramp:9000", "eigen gen:hilbert:300", "generate random 30x4000 -o a.h5",
                "convert gen:random:300 --triangle upper", "kernel matern32 gen:random:300x2"]
    options = "--device cpu --device-memory 450K --block 8"
    plans, runs = (echelon.batch(commands, f"{options} {last}", ranks=ranks) for last in ("--plan", ""))
    for command, plan, run in zip(commands, plans, runs):
        assert plan["slabs"] == run["slabs"] and (run["slabs"] > 1 or ranks > 1), command
        assert run["home"] == "device" or (peaks(run) <= plan["plan"]["device_bytes"]).all(), command


@pytest.mark.parametrize("ranks, memory", [(1, "500K"), (2, "1G")])
def test_steps_are_planned_with_the_shapes_of_earlier_results(echelon, ranks, memory):
    """With 500K, a factor stays in slabs, and another kept matrix has to leave the device."""
    commands = ["generate spd 200 -o a.h5", "generate random 200x7 --type float32 -o b.csv", "convert b.csv --keep b",
                "cholesky a.h5 --lower --block 16 --keep f -o f.h5", "solve kept:f b.csv --depth 40 --keep x",
                "solve f.h5 kept:b --quadratic -o q.npy", "convert q.npy", "convert f.h5:L --keep L", "lu a.h5 --keep lu",
                "inverse kept:lu --diagonal --keep d", "convert kept:L", "gram kept:x --transpose -o g.h5",
                "eigh g.h5 --lowest 3 -o e.h5", "convert e.h5", "convert e.h5:/eigenvalues", "qr kept:b --keep q",
                "svd kept:q:Q --count 2 --keep s", "inverse kept:s:Vh --pseudo --keep i", "multiply kept:b kept:i --keep p",
                "kernel matern32 kept:p --shift 1 --keep K", "predict kept:K kept:d --at kept:x -o m.h5", "convert m.h5",
                "lstsq kept:b m.h5:/weights --intercept -o X.mtx", "convert X.mtx"]
    options = f"--device cpu --device-memory {memory}"
    plans = echelon.batch(commands, f"{options} --plan", ranks=ranks)
    assert not echelon.files()
    for command, plan, run in zip(commands, plans, echelon.batch(commands, options, ranks=ranks)):
        assert plan["status"] == "planned", command
        assert [plan[key] for key in SHAPE] == [run[key] for key in SHAPE], command


def test_a_plan_skips_unknown_shapes_and_refuses_misfits(echelon):
    (echelon.folder / "a.job").write_text("rref gen:random:9x4 --keep R\nconvert kept:R:pivot_columns -o p.h5\nconvert p.h5\n"
                                          "solve gen:spd:5 kept:R\n")
    run = echelon("run a.job --plan", expect=3)
    assert [step["status"] for step in run.report["steps"][:3]] == ["planned", "skipped", "skipped"]
    assert all(f"it cannot be planned before line {line} has run" in run.stdout for line in (1, 2))
    assert "kept:R is 9 x 4" in run.stderr


def test_a_run_stays_on_the_devices_with_the_memory_of_its_plan(echelon):
    """Rows of 500 entries are padded."""
    commands = [f"{command} --block 32 --depth {depth} --device cpu" for depth in (32, 96) for command in (
        "cholesky gen:spd:500", "lu gen:random:500", "inverse gen:random:500", "solve gen:spd:500 gen:random:500 --spd",
        "lstsq gen:random:600x400 gen:random:600x30")]
    limits = [math.ceil(max(plan["plan"]["device_bytes"]) / 1024) for plan in echelon.batch(commands, "--plan", ranks=1)]
    runs = echelon.batch([f"{command} --device-memory {limit}K" for command, limit in zip(commands, limits)], ranks=1)
    assert {run["home"] for run in runs} == {"device"}


def test_the_plan_has_the_memory_for_padding_and_for_mirroring_a_triangle(echelon):
    commands = ["gram gen:random:300x20", "multiply gen:spd:300 gen:ramp:300 --triangle upper", "convert gen:spd:300 --triangle upper",
                "convert gen:spd:300 -o a.h5", "kernel gaussian gen:random:300x2 -o k.h5"]
    limits = [math.ceil(max(plan["plan"]["device_bytes"]) / 1024) for plan in echelon.batch(commands, "--device cpu --plan", ranks=3)]
    runs = echelon.batch([f"{command} --device-memory {limit}K" for command, limit in zip(commands, limits)], "--device cpu", ranks=3)
    assert {run["home"] for run in runs} == {"device"}


def test_a_refusal_names_the_option_that_sets_the_workspace(echelon):
    cases = [("--block 256", "--block"), ("--block 8 --depth 256", "--depth"), ("--depth 48", "--depth")]
    cases = [(f"{command} gen:random:500 {shape}", option) for command in ("lu", "qr") for shape, option in cases]
    reports = echelon.batch([command for command, _ in cases], "--device cpu --device-memory 300K", keep_going=True)
    for (command, option), report in zip(cases, reports):
        assert f"a smaller {option}" in report["message"], command


def test_a_large_job_is_planned_or_refused_at_once(echelon):
    run = echelon("cholesky gen:spd:20000 --device cpu --device-memory 500M --plan --quiet", ranks=2)
    for word in "block", "depth", "native arithmetic", "slabs     about", "rank 0:", "rank 1:", "in host memory":
        assert word in run.stdout
    assert "not enough" in echelon("eigh gen:spd:2000000 --plan", expect=5).stderr


def test_an_output_beyond_the_disk_is_refused(echelon):
    order = 2 * math.isqrt(shutil.disk_usage(echelon.folder).total // 8)
    commands = [f"generate random {order} -o a.h5", f"kernel matern32 gen:random:{order}x1 -o k.h5"]
    for plan in echelon.batch(commands, "--plan", keep_going=True):
        assert plan["exit_code"] == 5 and "free" in plan["message"] and ".h5" in plan["message"]


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_scratch_folder_stays_as_it_was(echelon, ranks):
    (echelon.folder / "old").mkdir()
    commands = [f"cholesky gen:spd:600 --device cpu --device-memory 1M --scratch {name}" for name in ("old", "new")]
    assert [plan["home"] for plan in echelon.batch(commands, "--plan", ranks=ranks)] == ["disk", "disk"]
    assert not list((echelon.folder / "old").iterdir()) and not (echelon.folder / "new").exists()


def test_a_jobs_plan_touches_no_file(echelon):
    job = echelon.folder / "a.job"
    job.write_text("generate spd 50 -o a.h5 --report a.json\ncholesky a.h5 --keep f\nsolve kept:f gen:ramp:50 -o x.csv\n"
                   "report a.json -o a.html\n")
    echelon("run a.job")

    def contents():
        return {path.name: path.read_bytes() for path in echelon.folder.iterdir() if not path.name.startswith(".")}

    before = contents()
    run = echelon("run a.job --plan --resume")
    assert [step["status"] for step in run.report["steps"]] == ["planned", "planned", "planned", "skipped"]
    assert contents() == before
    job.write_text("generate spd 60 -o a.h5 --plan\ncholesky a.h5\n")
    assert "give it to `echelon run`" in echelon("run a.job", expect=2).stderr
