"""Gives `predict` seeded problems, and compares with the same formulas in long double."""

import argparse
import sys
import tempfile

import numpy as np

import oracle
from harness import TYPES, Echelon, epsilon
from support.prediction import load, save

KINDS = ("gaussian", "exponential", "matern32", "matern52")


def draw(number):
    """Smooth or rough, with noise that is tiny or differs widely, in mixed units, and with offsets."""
    rng = np.random.default_rng(number)
    dtype = np.dtype(TYPES[number % 4])
    digits = np.finfo(dtype).precision
    n, targets = int(rng.choice([1, 2, 3, 5, 12, 40, 90])), int(rng.integers(1, 20))
    regressors = int(rng.integers(0, min((n + 1) // 2, 6)))
    points = rng.random((n + targets, 2))
    points[-1] = points[0]
    joint = oracle.covariance(rng.choice(KINDS), points, points, 10 ** rng.uniform(-2.5, 0.5))
    units = 10 ** (rng.choice([0, 0, 1, digits / 2]) * rng.uniform(-1, 1, n + targets) + rng.uniform(-digits / 2, digits / 2))
    noise = 10 ** rng.uniform(4 - digits, 0) * 10 ** (rng.choice([0, digits]) * rng.random(n))
    if dtype.kind == "c":
        units = units * np.exp(3j * points[:, 0])
    joint = oracle.hermitian(units[:, None] * (joint + np.diag(np.r_[noise, np.zeros(targets)])) * units.conj())
    trend = oracle.random_matrix((n + targets, regressors), dtype, number) * 10 ** rng.uniform(-3, 3, regressors)
    y = abs(units[:n]) * (oracle.random_matrix(n, dtype, number) + rng.choice([0, 100]))
    inputs = {"k": joint[:n, :n], "y": y, "c": joint[:n, n:]}
    if regressors:
        inputs.update(trend=trend[:n], trend_at=trend[n:])
    inputs = {name: np.ascontiguousarray(values, dtype) for name, values in inputs.items()}
    return inputs | {"variance": np.diag(joint)[n:].real.astype(np.finfo(dtype).dtype)}, int(rng.choice([3, 16, 64]))


def exact(inputs):
    """The means and variances, and the sizes of the terms that cancel in them."""
    k, y, c = (inputs[name].astype(np.clongdouble) for name in ("k", "y", "c"))
    n = len(k)
    f, f_at = (np.c_[np.ones(rows, k.dtype), inputs.get(name, np.zeros((rows, 0)))]
               for name, rows in zip(("trend", "trend_at"), c.shape))
    p = f.shape[1]
    rows = np.c_[k, f, y, c]
    for i in range(n):  # leaves L^-1 beside L^H
        rows[i] /= np.sqrt(rows[i, i].real)
        rows[i + 1:] -= np.outer(rows[i, i + 1:n].conj(), rows[i])
    whitened, crossed = rows[:, n:n + p + 1].copy(), rows[:, n + p + 1:]
    u = np.c_[f_at, np.zeros(len(f_at))] - crossed.conj().T @ whitened
    length = np.linalg.norm(whitened[:, p])
    for j in [*range(p)] * 2:  # Gram and Schmidt's, twice
        size = np.linalg.norm(whitened[:, j])
        whitened[:, j] /= size
        u[:, j] /= size
        products = whitened[:, j].conj() @ whitened[:, j + 1:]
        whitened[:, j + 1:] -= np.outer(whitened[:, j], products)
        u[:, j + 1:] -= np.outer(u[:, j], products)
    explained, uncertain = (abs(crossed) ** 2).sum(axis=0), (abs(u[:, :p]) ** 2).sum(axis=1)
    scale = inputs["variance"] + uncertain
    return -u[:, p], np.sqrt(scale) * length + abs(y).max(), scale - explained, scale


def failures(echelon, numbers, ranks=None):
    """Yields a line for each problem that is refused without cause, or has more error than its condition explains."""
    problems = {number: draw(number) for number in numbers}
    reports = echelon.batch([f"predict {number}.h5:/k {save(echelon, number, inputs)} --block {block} -o {number}.out.h5"
                             for number, (inputs, block) in problems.items()], keep_going=True, ranks=ranks)
    for (number, (inputs, _)), report in zip(problems.items(), reports):
        if report["exit_code"]:
            if not is_nearly_dependent(inputs) or "combination" not in report["message"]:
                yield f"{number}: {report['message']}"
            continue
        found, (means, mean_scale, variances, variance_scale) = load(echelon, f"{number}.out.h5"), exact(inputs)
        allowed = 30 * epsilon(inputs["k"].dtype) * (1 / report["result"]["rcond"] + trend_condition(inputs))
        ratio = max((abs(found["mean"] - means) / mean_scale).max(),
                    (abs(found["variance"] - variances) / variance_scale).max()) / allowed
        if not ratio < 1:
            yield f"{number}: the error is {ratio:.3g} times what is allowed"


def trend_condition(inputs):
    if "trend" not in inputs:
        return 1
    k, trend = oracle.wide(inputs["k"]), oracle.wide(inputs["trend"])
    roots = np.sqrt(np.diag(k).real)[:, None]
    design = np.c_[np.ones(len(k)), trend - np.median(trend.real, axis=0)] / roots
    whitened = np.linalg.solve(np.linalg.cholesky(k / roots / roots.T), design)
    return np.linalg.cond(whitened / np.linalg.norm(whitened, axis=0))


def is_nearly_dependent(inputs):
    return trend_condition(inputs) * epsilon(inputs["k"].dtype) > 1e-3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--ranks", type=int)
    options = parser.parse_args()
    count = 0
    for first in range(options.first, options.first + options.count, 200):
        with tempfile.TemporaryDirectory() as folder:
            for line in failures(Echelon(folder), range(first, min(first + 200, options.first + options.count)), options.ranks):
                print(line, flush=True)
                count += 1
    print(f"{count} of {options.count} failed")
    return count > 0


if __name__ == "__main__":
    sys.exit(main())
