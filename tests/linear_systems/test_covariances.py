"""Covariances as they come out of a computation: not quite symmetric, and not quite positive definite."""

import numpy as np
import pytest

from harness import NATIVE, warnings_of


def posterior(kind, dimension, noise, dtype="float64", targets=60, observed=0, reach=1):
    """K** - K*^H inv(K) K*, where the first `observed` targets are observations too."""
    random = np.random.default_rng(0)
    points, at = random.random((100, dimension)), reach * random.random((targets, dimension))
    at[:observed] = points[:observed]

    def covariance(x, y):
        d = np.linalg.norm(x[:, None] - y, axis=-1) / 0.2
        values = {"gaussian": np.exp(-d * d / 2), "matern": (1 + d) * np.exp(-d), "exponential": np.exp(-d)}[kind]
        return (values * np.exp(5j * (x[:, :1] - y[:, 0])) if "complex" in dtype else values).astype(dtype)

    across = covariance(points, at)
    return covariance(at, at) - across.conj().T @ np.linalg.inv(covariance(points, points) + noise * np.eye(100, dtype=dtype)) @ across


POSTERIORS = [(posterior("gaussian", 2, 1e-6), 1e-8), (posterior("gaussian", 1, 1e-4), 1e-8), (posterior("matern", 1, 1e-4), 1e-9),
              (posterior("gaussian", 1, 1e-8, reach=2), 1e-4), (posterior("exponential", 2, 0, observed=40), 1e-11),
              (posterior("matern", 2, 0, targets=8, observed=2), 1e-10), (1e-30 * posterior("gaussian", 2, 1e-6), 1e-38),
              (posterior("matern", 2, 1e-2, "float32", observed=10), 1e-4), (posterior("gaussian", 2, 1e-6, "complex128"), 1e-8)]


def upper_made_hermitian(a):
    return np.triu(a, 1) + np.triu(a, 1).conj().T + np.diag(np.diag(a).real)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_computed_posterior_is_accepted(echelon, ranks):
    for at, (a, _) in enumerate(POSTERIORS):
        np.save(echelon.folder / f"p{at}.npy", a)
    reports = echelon.batch([f"cholesky p{at}.npy --shift {shift} -o u{at}.h5" for at, (_, shift) in enumerate(POSTERIORS)] +
                            ["convert p0.npy --keep p", "solve kept:p gen:ramp:60 --spd --verify full -o x.npy",
                             "cholesky p1.npy --jitter", "eigen p0.npy --count 3 -o e.h5"], "--block 16", ranks=ranks)
    for at, (a, shift) in enumerate(POSTERIORS):
        upper, wanted = echelon.load(f"u{at}.h5", "U"), upper_made_hermitian(a) + shift * np.eye(len(a))
        assert abs(upper.conj().T @ upper - wanted).max() < 30 * np.finfo(a.dtype).eps * abs(wanted).max(), at
        assert any("only to within" in text for text in warnings_of(reports[at])), at
    a, x = upper_made_hermitian(POSTERIORS[0][0]), np.load(echelon.folder / "x.npy")
    assert abs(np.diff(a @ x) - 1).max() < 1e-6
    np.testing.assert_allclose(echelon.load("e.h5", "eigenvalues"), np.linalg.eigvalsh(a)[:-4:-1], atol=1e-8)


def test_a_posterior_larger_than_the_devices_is_accepted(echelon):
    a = posterior("gaussian", 2, 1e-6, targets=500)
    run = echelon(f"cholesky {echelon.save('a.h5', a)} --shift 1e-7 --device-memory 1500K --block 32 {NATIVE} -o u.h5", ranks=2)
    upper = echelon.load("u.h5", "U")
    assert run.report["slabs"] > 1
    assert abs(upper.T @ upper - upper_made_hermitian(a) - 1e-7 * np.eye(500)).max() < 1e-14 * abs(a).max()


def really_asymmetric():
    random = np.random.default_rng(1)
    x = random.standard_normal((40, 60))
    s, noise = x @ x.T / 60, random.standard_normal((40, 40))
    one_entry, computed, units = s.copy(), posterior("gaussian", 2, 1e-6), np.repeat([1e6, 1e-3], 20)
    one_entry[30, 5] += 1e-6
    computed[7, 3] += 1e-5
    small_part = s + 1e-15 * noise
    small_part[25, 30] += 0.1
    drift = 2 * np.eye(40) - 0.999 * np.eye(40, k=1) - 1.001 * np.eye(40, k=-1)
    return [s + 1e-4 * noise, one_entry, computed, units[:, None] * small_part * units, np.triu(s),
            drift + np.diag(np.repeat([1e30, 0], [30, 10])), np.array([[2, 1], [1 + 1e-6, 2]]), (s + 1e-2 * noise).astype("float32")]


@pytest.mark.parametrize("ranks", [1, 3])
def test_real_asymmetry_is_still_refused(echelon, ranks):
    names = [echelon.save(f"a{at}.h5", a) for at, a in enumerate(really_asymmetric())]
    commands = [f"cholesky {name}" for name in names] + [f"cholesky {names[5]} --jitter"] + [f"eigen {names[at]} --count 2" for at in (0, 1, 2, 4)]
    for command, report in zip(commands, echelon.batch(commands, "--block 16", keep_going=True, ranks=ranks)):
        assert report["exit_code"] == 3 and "is not symmetric" in report["message"], command


def test_jitter_is_advised_only_where_it_leaves_a_digit(echelon):
    singular = np.ones((20, 20))
    mixed_units = singular * np.outer(*[np.repeat([2.0**30, 1], [2, 18])] * 2)
    matrices = [singular, singular.astype("float32"), mixed_units, np.ones((1000, 1000)), -singular]
    reports = echelon.batch([f"cholesky {echelon.save(f'a{at}.h5', a)}" for at, a in enumerate(matrices)], keep_going=True)
    assert all(report["exit_code"] == 4 and "changes the problem" in report["message"] for report in reports)
    assert ["--jitter" in report["message"] for report in reports] == [True, False, False, False, False]
    assert "double precision" in reports[1]["message"]
