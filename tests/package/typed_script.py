"""A user's script, which `mypy --strict` must accept. It also must refuse each line that is marked."""

from __future__ import annotations

import pickle

import numpy as np
from numpy.typing import NDArray

import echelon
from echelon import linalg


def fit(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    linalg.configure(device="auto", device_memory="2G")
    x = linalg.cho_solve(linalg.cho_factor(a, lower=True), b) + linalg.lu_solve(linalg.lu_factor(a), b, trans="T")
    w, v = linalg.eigh(a, subset_by_index=[0, 1])
    u, s, vh = linalg.svd(a, full_matrices=False)
    q, r = linalg.qr(a, mode="economic")
    p, lower, upper = linalg.lu(a)
    sizes = [linalg.eigh(a, eigvals_only=True).size, linalg.svd(a, compute_uv=False).size, linalg.pinv(a).size]
    return float(x.sum() + w[0] + (u @ vh @ v).sum() + s[0] + (q @ r + p @ lower @ upper).sum() + sum(sizes)
                 + linalg.slogdet(a).logabsdet + linalg.lstsq(a, b)[0].sum())


def krige(points: NDArray[np.float64], y: NDArray[np.float64]) -> dict[str, float]:
    with echelon.Context(verify="full") as context:
        k = echelon.kernel("matern32", points, length=[1.0, 2.0], context=context)
        f: echelon.Factor = pickle.loads(pickle.dumps(echelon.cholesky(k, shift=0.1)))
        values, vectors = echelon.eigh(k, lowest=2)
        p = echelon.predict(k, y, shift=0.1, at=k, variance=1.0)
        return {"rcond": f.rcond, "least": float(values[0]), "largest": float(echelon.svd(vectors, values_only=True)[0]),
                **{name: float(dataset.sum()) for name, dataset in p.items()}}


def mistakes(a: NDArray[np.float64]) -> None:
    echelon.solve(a, a, verify="fully")  # type: ignore[arg-type]
    echelon.lstsq(a, a, intercep=True)  # type: ignore[call-arg]
    linalg.solve(a, a, assume_a="positive")  # type: ignore[arg-type]
    linalg.expm(a)  # type: ignore[attr-defined]


if __name__ == "__main__":
    print(fit(np.eye(3) + 1, np.ones(3)), krige(np.eye(3)[:, :2], np.arange(3.0)))
