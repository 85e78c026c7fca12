"""Gives `lstsq` the hard kinds of matrix in all shapes, and dependent columns in very different units.

    PYTHONPATH=tests python3 -m campaigns.lstsq_campaign --jobs 4"""

import sys
from fractions import Fraction

import numpy as np
import oracle
from campaigns import hard_matrices
from harness import epsilon, warnings_of

ORDERS = (1, 2, 3, 7, 16, 33, 70, 150)


def default_tolerance(shape, dtype):
    return min(2 * epsilon(dtype) * max(shape), epsilon(dtype) ** 0.5)


def times_powers(values, exponents):
    values = oracle.wide(values)
    return np.ldexp(values.real, exponents) + 1j * np.ldexp(values.imag, exponents)


def norm_exponents(a):
    """Of the powers of two that bring the columns' norms to between 1/2 and 1."""
    coarse = -np.frexp(np.abs(oracle.wide(a)).max(axis=0))[1]
    return coarse - np.frexp(np.linalg.norm(times_powers(a, coarse), axis=0))[1]


def ratios_of(a, b, x, residual_norms, rank):
    """Each must stay under 30. They are taken with the columns scaled alike, so that no unit hides a column."""
    unit, tolerance = max(a.shape) * epsilon(a.dtype), default_tolerance(a.shape, a.dtype)
    of_a, of_b = norm_exponents(a), norm_exponents(b)
    a, b, x = times_powers(a, of_a), times_powers(b, of_b), times_powers(x, of_b - of_a[:, None])
    values = np.append(np.linalg.svd(a, compute_uv=False), 0)
    residuals = b - a @ x
    lengths, tiny = np.linalg.norm(residuals, axis=0), np.finfo(float).tiny
    allowances = unit * (values[0] * np.linalg.norm(x, axis=0) + np.linalg.norm(b, axis=0)) + tiny
    normal = np.linalg.norm(a.conj().T @ residuals, axis=0) - values[rank] * lengths
    # A norm at a power of two may be scaled either way, and small singular values carry rounding errors.
    noise = 4 * epsilon(x.dtype if unit < 1e-10 else np.float32) * values[0]
    fewest, most = ((values[:-1] > edge).sum() for edge in (4 * tolerance * values[0] + noise, tolerance * values[0] / 4 - noise))
    return {"normal": max((normal / (values[0] * allowances + tiny)).max(), 0),
            "residual": (abs(np.ldexp(oracle.wide(residual_norms), of_b) - lengths) / allowances).max(),
            "rank": 0 if fewest <= rank <= most else np.inf}


def solve_exactly(a, b):
    """For a nonsingular matrix of fractions."""
    rows = np.column_stack([a, b])
    for k in range(len(a)):
        pivot = next(i for i in range(k, len(a)) if rows[i, k])
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] = rows[k] / rows[k, k]
        for i in set(range(len(a))) - {k}:
            rows[i] = rows[i] - rows[i, k] * rows[k]
    return rows[:, len(a):]


def in_units(rng, rows, dtype):
    """(A, B, rank, the X of least norm). A = F G exactly, in whole numbers times a power of two for each column."""
    rank = min(int(rng.integers(1, 7)), rows)
    extra, span = int(rng.integers(1, 5)), rng.choice([3, 20, 40, 200] if oracle.is_double(dtype) else [3, 10, 30])
    while True:
        f = rng.integers(-4, 5, (rows, rank))
        g = np.column_stack([np.eye(rank, dtype=int), rng.integers(-2, 3, (rank, extra)) * (rng.random((rank, extra)) < 0.5)])
        if np.linalg.matrix_rank(f) == rank and np.linalg.cond(f) < 6:
            break
    units = rng.choice(rng.integers(-span, span + 1, rng.integers(2, 6)), rank + extra)
    g, b = np.ldexp(g[:, rng.permutation(rank + extra)].astype(float), units), rng.integers(-9, 10, (rows, 2))
    exact_f, exact_g, exact_b = (np.vectorize(lambda value: Fraction(float(value)), otypes=[object])(part) for part in (f, g, b))
    x = exact_g.T @ solve_exactly(exact_g @ exact_g.T, solve_exactly(exact_f.T @ exact_f, exact_f.T @ exact_b))
    phases = 1j ** rng.integers(4, size=rank + extra) if np.dtype(dtype).kind == "c" else np.ones(rank + extra)
    return (f @ g * phases).astype(dtype), b.astype(dtype), rank, x.astype(float) / phases[:, None]


def forward_ratio(a, b, x, exact):
    """The error in the scaled unknowns, for a condition of about ten."""
    sizes = np.linalg.norm(oracle.wide(a), axis=0)[:, None]
    allowance = 30 * epsilon(a.dtype) * (np.linalg.norm(exact * sizes, axis=0) + np.linalg.norm(b, axis=0))
    return (np.linalg.norm((x - exact) * sizes, axis=0) / (allowance + np.finfo(float).tiny)).max()


def problem_of(number, orders):
    """(text, A, B, options, the exact rank and X or None). Every other problem is one of `in_units`."""
    rng = np.random.default_rng([24, number])
    kind, dtype, arithmetic = hard_matrices.setting_of(number // 2)
    rows, columns = (int(order) for order in rng.choice(orders, 2))
    rows *= int(rng.choice([1, 1, 12]))
    options = f"--arithmetic {arithmetic}" + oracle.block_option(rng.choice([0, 5, 16, 64]))
    options += " --verify full" * (rng.random() < 0.3)
    if number % 2:
        a, b, *exact = in_units(rng, rows, dtype)
        return f"in_units {dtype} {a.shape} {options}", a, b, options, exact
    a = hard_matrices.general_matrix(kind, rng, (rows, columns), dtype)
    # B is in units in which X fits the type.
    middle = -int(np.median(norm_exponents(a)[np.abs(a).any(axis=0)])) if a.any() else 0
    b = hard_matrices.gaussian(rng, (rows, int(rng.choice([1, 2, 9]))), dtype) * 2.0 ** (middle * 3 // 4)
    return f"{kind.__name__} {dtype} {a.shape} {options}", a, b.astype(dtype), options, None


def run(echelon, numbers, orders=ORDERS, ranks=None):
    problems = [problem_of(number, orders) for number in numbers]
    commands = [f"lstsq {echelon.save(f'a{number}.h5', a)} {echelon.save(f'b{number}.h5', b)} -o x{number}.h5 {options}"
                for number, (_, a, b, options, _) in zip(numbers, problems)]
    outcomes = []
    for number, (text, a, b, _, exact), report in zip(numbers, problems, echelon.batch(commands, keep_going=True, ranks=ranks)):
        if report["exit_code"]:
            outcomes.append((number, f"{text}: {report['message']}", {"check": np.inf}))
            continue
        x, rank = echelon.load(f"x{number}.h5", "X").reshape(a.shape[1], -1), report["result"]["rank"]
        ratios = {"check": report["check"]["ratio"], **ratios_of(a, b, x, echelon.load(f"x{number}.h5", "residual_norms"), rank)}
        if exact and any("may not be the one of least norm" in warning for warning in warnings_of(report)):
            ratios["doubted"] = 1
        elif exact:
            ratios["forward"] = forward_ratio(a, b, x, exact[1]) if rank == exact[0] else np.inf
        outcomes.append((number, text, ratios))
    return outcomes


if __name__ == "__main__":
    sys.exit(hard_matrices.campaign(__doc__, run, ORDERS))
