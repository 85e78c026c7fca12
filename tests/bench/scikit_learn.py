#!/usr/bin/env python3
"""scikit-learn's GaussianProcessRegressor and its PCA with the full solver, on SciPy and then with echelon.linalg patched in.

It prints each one's time after a small warm-up, and fails if the results differ. It needs scikit-learn and echelon."""

import argparse
import contextlib
import sys
import time
from unittest import mock

import numpy as np
import sklearn
from sklearn.decomposition import PCA, _pca
from sklearn.gaussian_process import GaussianProcessRegressor, _gpr
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

from echelon import linalg


def regression(n, optimizer=None):
    random = np.random.default_rng(1)
    x, targets = random.random((n, 2)), random.random((500, 2))
    y = 30 + np.sin(6 * x[:, 0]) * x[:, 1] + 0.1 * random.standard_normal(n)
    model = GaussianProcessRegressor(RBF(0.3) + WhiteKernel(0.1), normalize_y=True, optimizer=optimizer).fit(x, y)
    return [*model.predict(targets, return_std=True), model.log_marginal_likelihood_value_, model.kernel_.theta]


def tuned_regression(n):
    return regression(n // 4, "fmin_l_bfgs_b")


def components(n):
    x = np.random.default_rng(2).standard_normal((n, n // 2)) * np.geomspace(100, 1, n // 2) + 50
    model = PCA(20, svd_solver="full")
    return [model.fit_transform(x), model.components_, model.explained_variance_, model.noise_variance_]


@contextlib.contextmanager
def patched():
    names = {name: getattr(linalg, name) for name in ("cholesky", "cho_solve", "solve_triangular")}
    with mock.patch.multiple(_gpr, **names), mock.patch.object(_pca, "linalg", linalg):
        yield


def timed(trial, n):
    trial(400)
    began = time.perf_counter()
    results = trial(n)
    return results, time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4000, help="the observations; a quarter of them where it tunes")
    parser.add_argument("--device", default="cpu")
    options, worst = parser.parse_args(), 0
    linalg.configure(device=options.device)
    print(f"scikit-learn {sklearn.__version__}, size {options.size}")
    for trial in (regression, tuned_regression, components):
        expected, their_seconds = timed(trial, options.size)
        with patched():
            found, seconds = timed(trial, options.size)
        difference = max(np.abs(ours - theirs).max() / np.abs(theirs).max() for ours, theirs in zip(found, expected))
        print(f"{trial.__name__:18} SciPy {their_seconds:6.2f} s, echelon {seconds:6.2f} s, relative difference {difference:.1e}")
        worst = max(worst, difference)
    return not worst < 1e-8


if __name__ == "__main__":
    sys.exit(main())
