"""What `predict` must give, from the bordered system of universal kriging."""

import numpy as np

import oracle

DATASETS = ("mean", "variance", "effects", "weights", "coefficients", "standard_errors")


def bordered(k, y, c, variance, trend=None, trend_at=None, mean=None):
    """The datasets and both likelihoods, in double precision."""
    k, y, c = (oracle.wide(np.asarray(each)) for each in (k, y, c))
    n, targets = c.shape
    f, f_at = np.ones((n, 1)), np.ones((targets, 1))
    if trend is not None:
        f, f_at = np.c_[f, trend], np.c_[f_at, trend_at]
    if mean is not None:
        f, f_at, y = f[:, :0], f_at[:, :0], y - mean
    p = f.shape[1]
    system = np.block([[k, f], [f.conj().T, np.zeros((p, p))]])
    weights, coefficients = np.split(np.linalg.solve(system, np.r_[y, np.zeros(p)]), [n])
    sides = np.r_[c, f_at.conj().T]
    spread = -np.linalg.inv(system)[n:, n:]
    half, constant = (1, np.log(np.pi)) if np.iscomplexobj(system) or np.iscomplexobj(y) else (0.5, np.log(2 * np.pi))
    likelihood = -half * (n * constant + np.linalg.slogdet(k)[1] + np.vdot(y - f @ coefficients, weights).real)
    return {"weights": weights, "coefficients": coefficients, "standard_errors": np.sqrt(np.diag(spread).real),
            "effects": c.conj().T @ weights, "mean": (mean or 0) + f_at @ coefficients + c.conj().T @ weights,
            "variance": variance - (sides.conj() * np.linalg.solve(system, sides)).sum(axis=0).real,
            "log_likelihood": likelihood,
            "restricted_log_likelihood": likelihood + half * (p * constant + np.linalg.slogdet(spread)[1])}


def problem(n, targets, regressors, dtype, seed=0, noise=0.1):
    """Points of the unit square with Matérn's covariance; a complex field has a phase that turns across it."""
    rng = np.random.default_rng([seed, n, targets])
    points = rng.random((n + targets, 2))
    joint = oracle.covariance("matern32", points, points, 0.3)
    if np.dtype(dtype).kind == "c":
        phases = np.exp(3j * points[:, 0])
        joint = oracle.hermitian(phases[:, None] * joint * phases.conj())
    trend = oracle.random_matrix((n + targets, regressors), dtype, seed)
    y = 3 + trend[:n].sum(axis=1) + np.sin(5 * points[:n, 0]) + 0.3 * oracle.random_matrix(n, dtype, seed + 1)
    inputs = {"k": joint[:n, :n] + noise * np.eye(n), "y": y, "c": joint[:n, n:]}
    if regressors:
        inputs.update(trend=trend[:n], trend_at=trend[n:])
    return {name: np.ascontiguousarray(values, dtype) for name, values in inputs.items()}


def save(echelon, name, inputs):
    """Writes NAME.h5, and gives the words of `predict` that follow K."""
    for dataset, values in inputs.items():
        echelon.save(f"{name}.h5", values, dataset)
    options = {"c": "--at", "trend": "--trend", "trend_at": "--trend-at", "variance": "--variance"}
    return " ".join([f"{name}.h5:/y", *(f"{options[key]} {name}.h5:/{key}" for key in options if key in inputs)])


def load(echelon, output):
    return {name: echelon.load(output, name) for name in DATASETS}


def assert_agrees(echelon, output, report, right, tolerance):
    """Each dataset to a share of its largest entry, or of 1."""
    for name, values in load(echelon, output).items():
        scale = np.abs(right[name]).max(initial=1)
        assert values.shape == right[name].shape, (output, name)
        np.testing.assert_allclose(values, right[name], 0, tolerance * scale, err_msg=f"{output} {name}")
    for name in "log_likelihood", "restricted_log_likelihood":
        np.testing.assert_allclose(report["result"][name], right[name], tolerance, tolerance, err_msg=f"{output} {name}")
