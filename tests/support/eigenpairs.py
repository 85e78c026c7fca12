"""The oracle for `eigh`."""

import h5py
import numpy as np

from harness import epsilon
from oracle import norm1, wide


def load_pairs(echelon, name):
    """(values, vectors or None)"""
    with h5py.File(echelon.folder / name) as file:
        return file["eigenvalues"][()], file["eigenvectors"][()] if "eigenvectors" in file else None


def exponent_of(matrix):
    return int(np.frexp(max(np.abs(matrix.real).max(), np.abs(matrix.imag).max()))[1])


def times_power(array, exponent):
    return wide(array) * 2.0 ** (exponent // 2) * 2.0 ** (exponent - exponent // 2)


def ratio(error, allowance):
    return float(error / allowance) if error else 0.0


def eigh_ratios(a, b, values, vectors, wanted=slice(None)):
    """LAPACK's ratios, and the values' distance from NumPy's over N eps |A| |B^-1|. Asserts the standard form. A subset
    is measured by the norm of the whole spectrum."""
    n, unit = len(a), len(a) * epsilon(a.dtype)
    assert values.dtype == a.real.dtype and values.shape == np.arange(n)[wanted].shape and (np.diff(values) >= 0).all()
    assert vectors is None or (vectors.dtype, vectors.shape) == (a.dtype, (n, len(values)))
    b = np.eye(n) if b is None else b
    of_a, of_b = exponent_of(a), exponent_of(b) // 2
    a, b, values = times_power(a, -of_a), times_power(b, -2 * of_b), times_power(values, 2 * of_b - of_a)
    half = np.linalg.inv(np.linalg.cholesky(b))
    exact, inverse_norm = np.linalg.eigvalsh(half @ a @ half.conj().T), norm1(half.conj().T @ half)
    largest, condition = np.abs(exact).max(), norm1(b) * inverse_norm
    ratios = {"values": ratio(np.abs(values - exact[wanted]).max(), unit * max(norm1(a) * inverse_norm, condition * largest))}
    if vectors is None:
        return ratios
    peaks = vectors[np.abs(wide(vectors)).argmax(axis=0), range(len(values))]
    assert (peaks.real > 0).all() and not peaks.imag.any()
    v = times_power(vectors, of_b)
    return {**ratios,
            "residual": ratio(norm1(a @ v - b @ v * values), unit * norm1(v) * (norm1(a) + norm1(b) * largest)),
            "orthogonality": ratio(norm1(np.eye(len(values)) - v.conj().T @ b @ v), unit * condition)}
