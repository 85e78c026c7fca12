"""The example jobs that predict, on their own inputs and on the same with large offsets."""

import csv
import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import ROOT
from oracle import covariance
from support.prediction import assert_agrees, bordered


@pytest.fixture
def echelon(echelon):
    for folder in "inputs", "jobs":
        shutil.copytree(ROOT / folder, echelon.folder / folder)
    return echelon


def table(echelon, name, columns):
    return np.loadtxt(echelon.folder / "inputs" / name, delimiter=",", skiprows=1, usecols=columns)


def add_to_columns(echelon, name, columns, offset):
    path = echelon.folder / "inputs" / name
    header, *rows = csv.reader(path.read_text().splitlines())
    rows = [[f"{float(cell) + offset:.3f}" if at in columns else cell for at, cell in enumerate(row)] for row in rows]
    path.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))


def labelled_vector(echelon, name):
    rows = [row for row in csv.reader((echelon.folder / name).read_text().splitlines()) if row[0]]
    return [label for label, _ in rows], np.array([float(value) for _, value in rows])


@pytest.mark.parametrize("offset", [0, 1e6])
def test_kriging_recovers_the_field(echelon, offset):
    K, y, k, truth = (echelon.load("inputs/survey.h5", name) for name in ("K", "y", "k_targets", "truth"))
    with h5py.File(echelon.folder / "inputs/survey.h5", "r+") as file:
        file["y"][...] = y + offset
    steps = echelon("run jobs/kriging.job").report["steps"]
    right = bordered(K + 1e-4 * np.eye(len(K)), y, k, 1)
    right.update(mean=right["mean"] + offset, coefficients=right["coefficients"] + offset)
    assert_agrees(echelon, "kriging-estimates.h5", steps[1], right, 1e-7)
    assert_allclose(echelon.load("kriging-estimates.h5", "mean") - offset, truth, atol=0.05)


@pytest.mark.sanitized
@pytest.mark.parametrize("offset, ranks", [(0, None), (100, 3)])
def test_the_gaussian_process_agrees_with_numpy(echelon, offset, ranks):
    wells, sites = (table(echelon, f"{name}.csv", (1, 2, 3)) for name in ("wells", "sites"))
    add_to_columns(echelon, "wells.csv", [3], offset)
    steps = echelon("run jobs/gaussian_process.job", ranks=ranks).report["steps"]
    K, k = (0.25 * covariance("matern32", wells[:, :2], other[:, :2], 300) for other in (wells, sites))
    right = bordered(K + 1e-4 * np.eye(len(K)), wells[:, 2], k, 0.25)
    (labels, means), (same, variances) = (labelled_vector(echelon, f"process-{name}.csv") for name in ("means", "variances"))
    assert labels == same == ["S1", "S2", "S3", "S4", "S5"]
    assert_allclose(means - offset, right["mean"], atol=1e-10)
    assert_allclose(means - offset, sites[:, 2], atol=0.1)
    assert_allclose(variances, right["variance"], rtol=1e-9)
    assert steps[2]["result"]["log_likelihood"] == pytest.approx(right["log_likelihood"], 1e-10)


@pytest.mark.sanitized
@pytest.mark.parametrize("offset, of_markers, ranks", [(0, 0, None), (30, 1e9, 2)])
def test_the_genomic_prediction_agrees_with_numpy(echelon, offset, of_markers, ranks):
    markers = table(echelon, "markers.csv", range(1, 201))
    yields, noise, truth = table(echelon, "yields.csv", (1, 2, 3)).T
    add_to_columns(echelon, "yields.csv", [1], offset)
    add_to_columns(echelon, "markers.csv", range(1, 201), of_markers)
    echelon("run jobs/genomic_prediction.job --block 8", ranks=ranks)
    Z = markers - markers.mean(axis=0)
    design = np.c_[np.ones(len(Z)), Z]  # Henderson's equations for the markers, with no penalty on the mean
    effects = np.linalg.solve(design.T @ (design / noise[:, None]) + np.diag([0] + [1] * 200), design.T @ (yields / noise))
    labels, values = labelled_vector(echelon, "herd-breeding-values.csv")
    assert labels == [f"cow{number}" for number in range(1, 61)]
    assert_allclose(values, Z @ effects[1:], atol=1e-11)
    assert np.corrcoef(values, truth)[0, 1] > 0.84
    left, singular, _ = np.linalg.svd(Z)
    assert_allclose(echelon.load("herd-components.h5", "eigenvalues"), singular[:2]**2)
    assert_allclose(abs(echelon.load("herd-components.h5", "eigenvectors")), abs(left[:, :2]), atol=1e-9)


def test_the_manuals_scatter_matrix_ignores_the_origin(echelon):
    places = table(echelon, "wells.csv", (1, 2))
    add_to_columns(echelon, "wells.csv", (1, 2), 1e9)
    echelon("gram inputs/wells.csv:east,north --center --transpose -o scatter.h5")
    assert_allclose(echelon.load("scatter.h5", "G"), (len(places) - 1) * np.cov(places.T), atol=1e-2)


def test_the_manuals_other_examples_ignore_offsets(echelon):
    def results():
        reports = echelon.batch(["svd inputs/markers.csv --center --count 2 -o svd.h5",
                                 "lstsq inputs/wells.csv:east,north inputs/wells.csv:level --intercept -o fit.h5",
                                 "dft inputs/tide.csv:level -o tide.h5"])
        assert all(report["check"]["passed"] for report in reports)
        return (echelon.load("svd.h5", "S"), echelon.load("svd.h5", "U"), echelon.load("fit.h5", "X")[1:],
                echelon.load("fit.h5", "standard_errors")[1:], echelon.load("tide.h5", "Y")[1:])

    plain = results()
    add_to_columns(echelon, "markers.csv", range(1, 201), 1e9)
    add_to_columns(echelon, "wells.csv", [3], 1e6)
    add_to_columns(echelon, "tide.csv", [1], 1e6)
    for found, right in zip(results(), plain):
        assert_allclose(found, right, atol=1e-8 * abs(right).max())
