"""svd on hard matrices: every kind, in four types and both arithmetics, with all triples, the values alone, and a count.

    cd tests && python3 -m campaigns.svd_campaign

It fails on a refusal, on one of LAPACK's ratios of 30 or more, and on a value that is further than 30 sqrt(N) roundings
of the largest from NumPy's."""

import sys

import numpy as np

import oracle
from campaigns import hard_matrices
from harness import epsilon, warnings_of

ORDERS = (1, 2, 3, 5, 9, 17, 24, 33, 40, 64, 65, 100, 130, 200)


def problem(number, orders):
    """(text, matrix, options, count). The shapes are square, nearly so and, under order 100, oblong or long enough for the tree."""
    kind, dtype, arithmetic = hard_matrices.setting_of(number)
    rng = np.random.default_rng([23, number])
    n = int(rng.choice(orders))
    m = [n, n, n + 1, 2 * n + 3, 5 * n, 9 * n + 2][rng.integers(6 if n < 100 else 3)]
    block = rng.choice([0, 0, 16, 50]) if m < 9 * n else 4 * n
    a = hard_matrices.general_matrix(kind, rng, (m, n) if rng.integers(3) else (n, m), dtype)
    if m == n and rng.integers(3):  # else most kinds would be Hermitian, and take no round
        a = a[::-1] if rng.integers(2) else a[rng.permutation(n)]
    count = int(rng.integers(1, max(n // 4, 1) + 1))
    options = f"--arithmetic {arithmetic}{oracle.block_option(block)}"
    return f"{kind.__name__} {a.shape[0]}x{a.shape[1]} {dtype} {options}, count {count}", a, options, count


def ratios_of(a, s, u=None, vh=None):
    """Of some or all of the largest triples. It asserts what has no ratio: the types, the order and the phases."""
    longer, eps = max(a.shape), epsilon(a.dtype)
    assert s.dtype == a.real.dtype and (s >= 0).all() and (np.diff(s) <= 0).all()
    half = 2.0 ** -(int(np.frexp(max(abs(a.real).max(), abs(a.imag).max()))[1]) // 2)
    underflow = float(np.finfo(a.dtype).tiny) * half * half * eps  # in rounding a value that is not normal
    a, s = oracle.wide(a) * half * half, oracle.wide(s) * half * half
    exact = np.linalg.svd(a, compute_uv=False)
    noise = longer**0.5 * eps * (exact[0] or 1) + underflow
    ratios = {"values": abs(s - exact[:len(s)]).max() / noise}
    if u is None:
        return ratios
    assert u.shape == (len(a), len(s)) and vh.shape == (len(s), a.shape[1])
    peaks = vh[np.arange(len(s)), abs(vh).argmax(axis=1)]
    assert (peaks.real > 0).all() and not peaks.imag.any()
    u, v = oracle.wide(u), oracle.wide(vh).conj().T
    ratios["orthogonality"] = max(oracle.norm1(np.eye(len(s)) - q.conj().T @ q) for q in (u, v)) / (longer * eps)
    if len(s) == min(a.shape):
        ratios["residual"] = oracle.norm1(a - u * s @ v.conj().T) / (longer * (eps * (oracle.norm1(a) or 1) + underflow))
    else:
        ratios["pairs"] = max(np.linalg.norm(r, axis=0).max() for r in (a @ v - u * s, a.conj().T @ u - v * s)) / noise
    return ratios


def run(echelon, numbers, orders=ORDERS, ranks=None):
    problems = {number: problem(number, orders) for number in numbers}
    commands = [f"svd {number}.h5 {options} {extra} -o {number}_{at}.h5"
                for number, (_, a, options, count) in problems.items() if echelon.save(f"{number}.h5", a)
                for at, extra in enumerate(["", "--values-only", f"--count {count}"])]
    reports = iter(echelon.batch(commands, keep_going=True, ranks=ranks, timeout=3600))
    outcomes = []
    for number, (text, a, _, _) in problems.items():
        worst = {}
        for at, datasets in enumerate([("S", "U", "Vh"), ("S",), ("S", "U", "Vh")]):
            report = next(reports)
            if report["exit_code"] or warnings_of(report):
                text, ratios = f"{text}; run {at}: {report['message']} {warnings_of(report)}", {"check": np.inf}
            else:
                ratios = ratios_of(a, *(echelon.load(f"{number}_{at}.h5", name) for name in datasets))
                ratios.update(check=report["check"]["ratio"], rounds=report["result"]["rounds"])
            worst.update({name: float(np.maximum(ratio, worst.get(name, 0))) for name, ratio in ratios.items()})
        outcomes.append((number, text, worst))
    return outcomes


if __name__ == "__main__":
    sys.exit(hard_matrices.campaign(__doc__, run, ORDERS))
