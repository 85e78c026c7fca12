"""The example jobs, and the manual's commands as they are typed."""

import os
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest

import harness
from harness import MPI_SETTINGS, PROGRAM, ROOT, TIMEOUT
from oracle import random_matrix

PAGES = ["README.md",
         *(f"docs/{topic}.md" for topic in ("tutorial", "operations", "qr", "lstsq", "predict", "dft", "eigen",
                                            "eigh", "svd", "files", "tables", "memory", "reference", "reports", "clusters"))]


@pytest.fixture
def echelon(echelon):
    """In a folder with the inputs and the jobs, the sweep at a sixteenth of its sizes."""
    (echelon.folder / "inputs").symlink_to(ROOT / "inputs")
    (echelon.folder / "jobs").mkdir()
    for path in (ROOT / "jobs").glob("*.job"):
        text = path.read_text()
        if path.name == "sweep.job":
            text = re.sub(r"(?<=:)\d+", lambda size: str(int(size[0]) // 16), text)
        (echelon.folder / "jobs" / path.name).write_text(text)
    return echelon


@pytest.mark.sanitized
def test_the_tour_runs_every_operation_and_can_be_repeated(echelon):
    listed = echelon("--help").stdout.split("Operations:\n")[1].split("\n\n")[0]
    for ranks in (2, 1):
        steps = echelon("run jobs/tour.job", ranks=ranks).report["steps"]
        assert {"run", *(step["operation"] for step in steps)} == set(re.findall(r"^  (\w+)", listed, re.MULTILINE))


def test_the_cantilever_has_the_frequencies_of_beam_theory(echelon):
    steps = echelon("run jobs/modes.job", ranks=2).report["steps"]
    assert not any(harness.warnings_of(step) for step in steps)
    roots = np.array([1.87510407, 4.69409113, 7.85475744, 10.99554073])  # of cos x cosh x = -1
    exact = (roots / 2) ** 2 * np.sqrt(210e9 * 0.02**2 / 12 / 7850)
    np.testing.assert_allclose(np.sqrt(echelon.load("modes.h5", "eigenvalues")), exact, rtol=1e-4)
    tips = echelon.load("modes.h5", "eigenvectors")[-2]
    np.testing.assert_allclose(abs(tips), 2 / np.sqrt(7850 * 0.02**2 * 2), rtol=1e-3)  # of modes of unit mass
    np.testing.assert_allclose(echelon.load("modes-mass.h5", "C"), np.eye(4), atol=1e-12)
    assert (echelon.folder / "modes.html").read_text().count("<circle") == 40


def test_the_circuit_obeys_kirchhoff(echelon):
    echelon("run jobs/circuit.job")
    Y, currents = (echelon.load("inputs/circuit.h5", name) for name in ("Y", "currents"))
    for name, shift in (("voltages", 0), ("tuned", 0.00628j)):
        voltages = echelon.load(f"circuit-{name}.h5", "X")
        np.testing.assert_allclose((Y + shift * np.eye(6)) @ voltages, currents, atol=1e-13)


def test_the_sweep_gives_a_curve_for_each_operation(echelon):
    echelon("run jobs/sweep.job --report sweep.json")
    echelon("report sweep.json -o sweep.html")
    page = (echelon.folder / "sweep.html").read_text()
    assert (page.count("<polyline"), page.count("<circle")) == (3, 12)


def test_the_inputs_are_what_their_script_makes(tmp_path):
    subprocess.run([sys.executable, ROOT / "inputs/make_inputs.py", tmp_path], check=True)
    made = sorted(tmp_path.iterdir())
    assert [path.name for path in made] == sorted(path.name for path in (ROOT / "inputs").iterdir()
                                                  if path.suffix not in ("", ".py"))
    for path in made:
        if path.suffix != ".h5":
            assert path.read_bytes() == (ROOT / "inputs" / path.name).read_bytes()
            continue
        with h5py.File(path) as new, h5py.File(ROOT / "inputs" / path.name) as kept:
            assert list(new) == list(kept)
            for name in new:
                np.testing.assert_allclose(new[name], kept[name], atol=1e-13)


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_commands_work_as_typed(echelon, page):
    script = []
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S):
        if language == "python":
            script.append(f"'{sys.executable}' <<'END'\n{block}END\n")
        elif re.search(r"^(echelon|mpirun) ", block, re.MULTILINE):
            script.append(block)
    assert script
    env = {**MPI_SETTINGS, **os.environ, "OMPI_MCA_rmaps_base_oversubscribe": "1",
           "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe", "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}",
           "PYTHONPATH": str(PROGRAM.parent / "python")}
    (echelon.folder / "page.sh").write_text("".join(script))
    run = subprocess.run(["bash", "-ex", "page.sh"], cwd=echelon.folder, env=env, stdin=subprocess.DEVNULL,
                         capture_output=True, text=True, timeout=TIMEOUT)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_manuals_new_operation_works(echelon, monkeypatch, ranks):
    monkeypatch.setattr(harness, "PROGRAM", PROGRAM.parent / "tests/echelon_with_square")
    a = random_matrix((50, 50), "float64")
    command = f"square {echelon.save('a.h5', a)} --block 8"
    report, = echelon.batch([f"{command} --repeat 2 -o c.h5"], ranks=ranks)
    assert report["check"]["passed"]
    np.testing.assert_allclose(echelon.load("c.h5", "C"), a @ a, atol=1e-12)
    echelon(command, ranks=ranks, env={"ECHELON_INJECT": "result:1:0"}, expect=6)
    echelon("square gen:random:4000 --device-memory 8M", ranks=ranks, expect=5)
