"""The example jobs, and the manual's commands as they are typed."""

import csv
import os
import re
import subprocess
import sys

import h5py
import numpy as np
import pytest
from scipy import stats

import harness
from harness import MPI_SETTINGS, PROGRAM, ROOT, TIMEOUT
from oracle import covariance, random_matrix

PAGES = ["README.md",
         *(f"docs/{topic}.md" for topic in ("tutorial", "operations", "qr", "dft", "eigen", "eigh", "files",
                                            "tables", "memory", "reference", "reports", "clusters"))]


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


def test_kriging_recovers_the_field(echelon):
    echelon("run jobs/kriging.job")
    K, y, k, truth = (echelon.load("inputs/survey.h5", name) for name in ("K", "y", "k_targets", "truth"))
    inverse = np.linalg.inv(K + 1e-4 * np.eye(len(K)))
    alpha = echelon.load("kriging-alpha.h5", "X")
    np.testing.assert_allclose(alpha, inverse @ y, atol=1e-7)
    np.testing.assert_allclose(k.T @ alpha, truth, atol=0.05)
    np.testing.assert_allclose(echelon.load("kriging-weights.h5", "X"), inverse @ k, atol=1e-9)
    np.testing.assert_allclose(echelon.load("kriging-precision.h5", "diagonal"), np.diag(inverse), rtol=1e-9)


def table(echelon, name, columns):
    return np.loadtxt(echelon.folder / name, delimiter=",", skiprows=1, usecols=columns)


def labelled_vector(echelon, name):
    _, *rows = csv.reader((echelon.folder / name).read_text().splitlines())
    return {label: float(value) for label, value in rows}


@pytest.mark.sanitized
def test_the_gaussian_process_agrees_with_numpy(echelon):
    steps = echelon("run jobs/gaussian_process.job", ranks=3).report["steps"]
    wells, sites = (table(echelon, f"inputs/{name}.csv", (1, 2, 3)) for name in ("wells", "sites"))
    K, k = (0.25 * covariance("matern32", wells[:, :2], other[:, :2], 300) for other in (wells, sites))
    K += 1e-4 * np.eye(len(K))
    means, variances = (labelled_vector(echelon, f"process-{name}.csv") for name in ("means", "variances"))
    assert list(means) == list(variances) == ["S1", "S2", "S3", "S4", "S5"]
    np.testing.assert_allclose(list(means.values()), k.T @ np.linalg.solve(K, wells[:, 2]), rtol=1e-9)
    np.testing.assert_allclose(list(means.values()), sites[:, 2], atol=0.1)
    np.testing.assert_allclose(list(variances.values()), 0.25 - (k * np.linalg.solve(K, k)).sum(axis=0), rtol=1e-9)
    assert steps[2]["result"]["log_likelihood"] == pytest.approx(stats.multivariate_normal(cov=K).logpdf(wells[:, 2]))


@pytest.mark.sanitized
def test_the_genomic_prediction_agrees_with_numpy(echelon):
    echelon("run jobs/genomic_prediction.job --block 8", ranks=2)
    markers = table(echelon, "inputs/markers.csv", range(1, 201))
    yields, noise, truth = table(echelon, "inputs/yields.csv", (1, 2, 3)).T
    Z = markers - markers.mean(axis=0)
    effects = np.linalg.solve(Z.T @ (Z / noise[:, None]) + np.eye(200), Z.T @ (yields / noise))  # the marker model
    values = labelled_vector(echelon, "herd-breeding-values.csv")
    assert list(values) == [f"cow{number}" for number in range(1, 61)]
    np.testing.assert_allclose(list(values.values()), Z @ effects, atol=1e-11)
    assert np.linalg.norm(list(values.values()) - truth) < np.linalg.norm(yields - truth)
    left, singular, _ = np.linalg.svd(Z)
    np.testing.assert_allclose(echelon.load("herd-components.h5", "eigenvalues"), singular[:2]**2)
    np.testing.assert_allclose(abs(echelon.load("herd-components.h5", "eigenvectors")), abs(left[:, :2]), atol=1e-9)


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
