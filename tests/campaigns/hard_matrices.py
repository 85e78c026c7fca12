"""The hard kinds of matrix for `eigh` and `svd`, and a runner for their campaigns.

A kind is a function of (rng, shape, dtype). It gives a matrix in double precision, which is real if `dtype` is."""

import argparse
import collections
import concurrent.futures
import functools
import tempfile

import numpy as np

from harness import TYPES, Echelon, epsilon


def gaussian(rng, shape, dtype):
    values = rng.standard_normal(shape)
    return values + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else values


def orthonormal(rng, rows, columns, dtype):
    return np.linalg.qr(gaussian(rng, (rows, columns), dtype))[0]


def signs(rng, count):
    return rng.choice([-1.0, 1.0], count)


def with_values(rng, shape, dtype, values):
    """If it is square, it is Hermitian and has these eigenvalues. Otherwise their moduli are its singular values."""
    left = orthonormal(rng, shape[0], len(values), dtype)
    right = left if shape[0] == shape[1] else orthonormal(rng, shape[1], len(values), dtype)
    return (left * values) @ right.conj().T


def on_diagonal(shape, values, offset=0):
    matrix = np.zeros(shape, np.result_type(values))
    rows = np.arange(max(0, -offset), min(shape[0], shape[1] - offset))
    matrix[rows, rows + offset] = np.resize(values, len(rows))
    return matrix


def offsets(shape):
    return np.subtract.outer(np.arange(shape[0]), np.arange(shape[1]))


def random(rng, shape, dtype):
    return gaussian(rng, shape, dtype) + rng.choice([0, 0, 3])


def zero(rng, shape, dtype):
    """Or all but one entry."""
    matrix = np.zeros(shape)
    matrix[tuple(np.sort(rng.integers(min(shape), size=2)))] = rng.integers(2)
    return matrix


def ones(rng, shape, dtype):
    return np.ones(shape) + rng.choice([0, 0, 1, -min(shape)]) * np.eye(*shape)


def identity(rng, shape, dtype):
    """Or all but rounding errors."""
    return np.eye(*shape) + rng.choice([0, 1, 100]) * epsilon(dtype) * gaussian(rng, shape, dtype)


def diagonal(rng, shape, dtype):
    count = min(shape)
    values = [rng.standard_normal(count), rng.integers(-2, 3, count) * 1.0, 10.0 ** rng.uniform(-30, 0, count)]
    return on_diagonal(shape, values[rng.integers(3)])


def banded(rng, shape, dtype):
    """Narrower and wider than the solver's own band."""
    width = rng.choice([1, 1, 2, 5, 63, 64, 65])
    return np.where(abs(offsets(shape)) <= width, gaussian(rng, shape, dtype), 0)


def toeplitz(rng, shape, dtype):
    """Second differences, or a path's adjacency matrix."""
    return rng.choice([0, 2]) * np.eye(*shape) - (abs(offsets(shape)) == 1)


def block_diagonal(rng, shape, dtype):
    """Of different blocks, or of copies of one."""
    size = rng.integers(1, max(2, min(shape) // 2 + 1))
    rows, columns = np.arange(shape[0])[:, None], np.arange(shape[1])
    entries = gaussian(rng, shape, dtype)
    return np.where(rows // size == columns // size, entries[rows % size, columns % size] if rng.integers(2) else entries, 0)


def low_rank(rng, shape, dtype):
    rank = rng.integers(1, max(2, min(shape) // rng.choice([2, 16])))
    return with_values(rng, shape, dtype, rng.standard_normal(rank))


def hilbert(rng, shape, dtype):
    return 1 / np.add.outer(np.arange(shape[0]), np.arange(1.0, shape[1] + 1))


def kernel(rng, shape, dtype):
    points = rng.random((max(shape), rng.integers(1, 4)))
    r = np.linalg.norm(points[:shape[0], None] - points[None, :shape[1]], axis=2) / rng.choice([0.02, 0.2, 2])
    return np.exp(-r**2 / 2) if rng.integers(3) else np.exp(-r)


def kahan(rng, shape, dtype):
    angle = rng.choice([1.2, 1.5])
    return np.sin(angle) ** np.arange(shape[0])[:, None] * (np.eye(*shape) - np.cos(angle) * (offsets(shape) < 0))


def graded(rng, shape, dtype):
    """Downwards or upwards, and by less or far more than the precision."""
    least, way = epsilon(dtype) ** rng.choice([0.25, 0.5, 1, 2.5]), rng.choice([-1, 1])
    rows, columns = (np.geomspace(1, least, count)[::way] for count in shape)
    return rows[:, None] * gaussian(rng, shape, dtype) * columns


def falling(rng, shape, dtype):
    count = min(shape)
    values = np.geomspace(1, epsilon(dtype) ** rng.choice([0.5, 1, 2]), count)
    return with_values(rng, shape, dtype, values * signs(rng, count) ** rng.integers(2))


def clustered(rng, shape, dtype):
    count, centres = min(shape), rng.standard_normal(rng.integers(1, 6))
    width = epsilon(dtype) ** rng.choice([0.5, 0.75, 0.9, 1])
    return with_values(rng, shape, dtype, rng.choice(centres, count) + width * rng.standard_normal(count))


def repeated(rng, shape, dtype):
    return with_values(rng, shape, dtype, rng.choice([-1.0, 0, 1, 2][:rng.integers(2, 5)], min(shape)))


def joined_wilkinson(shape, order, joint):
    """Copies of Wilkinson's W+ of an odd order along the diagonal."""
    beside = np.append(np.ones(order - 1), joint)
    return on_diagonal(shape, abs(np.arange(order) - order // 2)) + on_diagonal(shape, beside, 1) + on_diagonal(shape, beside, -1)


def wilkinson(rng, shape, dtype):
    return joined_wilkinson(shape, rng.choice([5, 15, 21, 101]), epsilon(dtype) ** rng.choice([0.25, 0.5, 0.9]))


def tiny(rng, shape, dtype):
    """Its largest entry is a little over the least normal number, so others are under it."""
    matrix = rng.choice([random, banded, falling])(rng, shape, dtype)
    return matrix / abs(matrix).max() * float(np.finfo(dtype).tiny) * 2.0 ** rng.integers(1, 40)


def huge(rng, shape, dtype):
    """Its norm nearly overflows."""
    matrix = rng.choice([random, banded, falling, ones])(rng, shape, dtype)
    bound = max(abs(matrix).sum(axis=0).max() + abs(matrix).sum(axis=1).max(), 1)
    return matrix / bound * float(np.finfo(dtype).max) / 2.0 ** rng.integers(1, 10)


KINDS = (random, zero, ones, identity, diagonal, banded, toeplitz, block_diagonal, low_rank, hilbert, kernel, kahan, graded,
         falling, clustered, repeated, wilkinson, tiny, huge)
ARITHMETICS = ("native", "integer")
ROUND = len(KINDS) * len(TYPES) * len(ARITHMETICS)


def setting_of(number):
    """(kind, type, arithmetic). Every ROUND numbers have each combination once."""
    rest, kind = divmod(number, len(KINDS))
    return KINDS[kind], TYPES[rest % len(TYPES)], ARITHMETICS[rest // len(TYPES) % len(ARITHMETICS)]


def general_matrix(kind, rng, shape, dtype):
    return kind(rng, shape, dtype).astype(dtype)


def hermitian_matrix(kind, rng, order, dtype):
    """The kind's upper triangle, and its mirror image."""
    matrix = general_matrix(kind, rng, (order, order), dtype)
    above = np.triu(matrix, 1)
    return above + above.conj().T + np.diag(matrix.diagonal().real)


def run_in_a_folder(run, orders, ranks, numbers):
    with tempfile.TemporaryDirectory() as folder:
        return run(Echelon(folder), numbers, orders, ranks)


def campaign(description, run, orders, limit=30):
    """The main program of a campaign. `run(echelon, numbers, orders, ranks)` gives (number, text, ratios) for each
    problem, where `text` starts with the kind, and `ratios` maps names to numbers. A refusal's is infinite."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--first", type=int, default=0, help="the number of the first problem, which is its seed")
    parser.add_argument("--count", type=int, default=20 * ROUND)
    parser.add_argument("--only", type=int, nargs="+", help="just these problems")
    parser.add_argument("--orders", type=int, nargs="+", default=orders)
    parser.add_argument("--ranks", type=int)
    parser.add_argument("--jobs", type=int, default=1, help="processes side by side")
    parser.add_argument("--verbose", action="store_true", help="list every problem")
    options = parser.parse_args()
    numbers = options.only or range(options.first, options.first + options.count)
    batches = [numbers[at:at + ROUND] for at in range(0, len(numbers), ROUND)]
    worst, failures = collections.defaultdict(dict), 0
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        for outcomes in pool.map(functools.partial(run_in_a_folder, run, options.orders, options.ranks), batches):
            for number, text, ratios in outcomes:
                has_failed = not all(ratio < limit for ratio in ratios.values())
                failures += has_failed
                for name, ratio in ratios.items():
                    for row in worst[text.split()[0]], worst["all"]:
                        row[name] = max(row.get(name, 0), ratio)
                if has_failed or options.verbose:
                    print("FAILED" if has_failed else "passed", number, text, ratios, flush=True)
    worst["all"] = worst.pop("all")
    for kind, ratios in worst.items():
        print(f"{kind:15}", *(f"{name} {ratio:<7.3g}" for name, ratio in sorted(ratios.items())))
    print(f"{failures} of {len(numbers)} failed")
    return int(failures > 0)
