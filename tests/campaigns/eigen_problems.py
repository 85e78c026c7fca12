"""Hard eigenvalue problems, each with an answer that is exact, or that NumPy finds on a well-conditioned twin."""

from dataclasses import dataclass, field

import numpy as np
import scipy.linalg


@dataclass
class Problem:
    matrix: np.ndarray        # in the working type
    values: np.ndarray        # of matrix + shift I; at least all that could be dominant
    vector_of: object = None  # gives the vector of values[k], or None where it is not known well
    multiple: object = ()     # the values that are known to have several vectors
    shift: complex = 0
    error: float = 0          # of the values
    options: list = field(default_factory=list)


def is_complex(dtype):
    return np.dtype(dtype).kind == "c"


def is_double(dtype):
    return np.finfo(dtype).bits == 64


def normal(rng, shape, dtype):
    return rng.standard_normal(shape) + (1j * rng.standard_normal(shape) if is_complex(dtype) else 0)


def rounded(matrix, dtype):
    return np.asarray(matrix).astype(dtype).astype(np.result_type(dtype, np.float64))


def with_twin(matrix, dtype, bits=None, shift=0):
    """`matrix` is D T D^-1, for D = 2^bits and a well-conditioned T."""
    matrix = np.asarray(matrix).astype(dtype)
    bits = np.zeros(len(matrix)) if bits is None else bits
    grades = np.exp2(np.longdouble(bits) - bits.max())
    twin = (matrix * (grades / grades[:, None])).astype(np.result_type(dtype, np.float64))
    twin = twin + shift * np.eye(len(matrix))
    values, left, right = scipy.linalg.eig(twin, left=True)
    errors = 4 * 2.0**-53 * np.linalg.norm(twin) / np.maximum(np.abs((left.conj() * right).sum(axis=0)), 1e-300)

    def vector_of(k):
        vector, gap = grades * right[:, k], np.abs(np.delete(values, k) - values[k]).min(initial=np.inf)
        length = np.sqrt((np.abs(vector) ** 2).sum())
        return (vector / length).astype(complex) if errors[k] < 1e-7 * gap * length else None

    multiple = values[(np.abs(values - values[:, None]) < 1e-14 * np.abs(values)).sum(axis=0) > 1]
    return Problem(matrix, values, vector_of, multiple, shift, errors[np.abs(values).argmax()])


def similar(twin, bits, dtype):
    grades = np.exp2(np.longdouble(bits))
    return with_twin(twin * (grades[:, None] / grades), dtype, bits)


def shuffled(rng, problem):
    order, vector_of = rng.permutation(len(problem.matrix)), problem.vector_of
    problem.matrix = problem.matrix[order][:, order]
    if vector_of:
        problem.vector_of = lambda k: None if vector_of(k) is None else vector_of(k)[order]
    return problem


def random_shift(rng, dtype):
    shift = rng.choice([0, 0.5j, 0.25 - 0.75j, 2j, 0.001j, -1 + 1j] if is_complex(dtype) else [0, 0.5, -0.25])
    return complex(np.complex64(shift)) if is_complex(dtype) else shift


def orthogonal(rng, n, dtype):
    """Real as often as not, even in a complex type."""
    rotation = np.linalg.qr(normal(rng, (n, n), dtype if rng.random() < 0.5 else float))[0]
    return with_twin(rotation, dtype, shift=random_shift(rng, dtype))


def permutation(rng, n, dtype):
    matrix = np.roll(np.eye(n), 1, axis=1) if rng.random() < 0.5 else np.eye(n)[rng.permutation(n)]
    signs = rng.choice([-1, 1], n) if rng.random() < 0.3 else 1
    return shuffled(rng, with_twin(matrix * signs, dtype, shift=random_shift(rng, dtype)))


def widest_bits(rng, dtype):
    return rng.uniform(0.1, 1) * (800 if is_double(dtype) else 100)


def graded(rng, n, dtype):
    """Rows and columns that shrink geometrically, each at a rate of its own."""
    rows, columns = (np.linspace(0, -widest_bits(rng, dtype) / 2 * rng.choice([0, 1, 1]), n) for _ in range(2))
    core = normal(rng, (n, n), dtype) if rng.random() < 0.7 else rng.random((n, n))
    return shuffled(rng, with_twin(core * np.exp2(rows[:, None] + columns), dtype, (rows - columns) / 2))


def scaled(rng, n, dtype):
    """Similar, by a scaling, to a dense or a banded matrix."""
    twin = normal(rng, (n, n), dtype) if rng.random() < 0.7 else rng.random((n, n))
    if rng.random() < 0.4:
        twin = np.triu(np.tril(twin + twin.conj().T, 2), -2)
    return similar(twin, rng.random(n) * widest_bits(rng, dtype), dtype)


def oscillator(rng, n, dtype):
    """A chain of masses and springs, with positions and velocities in physical units."""
    n = max(n // 2, 1) if rng.random() < 0.7 else 1
    springs, masses = rng.uniform(1, 2, n + 1), rng.uniform(1, 2, (n, 1))
    stiffness = (np.diag(springs[:-1] + springs[1:]) - np.diag(springs[1:-1], 1) - np.diag(springs[1:-1], -1)) / masses
    frequency, damping = 10 ** rng.uniform(-9, 12), rng.choice([0, 1e-4, 0.01, 0.3])
    matrix = np.block([[np.zeros((n, n)), np.eye(n)], [-frequency**2 * stiffness, -frequency * damping * stiffness]])
    return with_twin(matrix, dtype, np.repeat([0, np.log2(frequency)], n))


def connected_graph(rng, n):
    ring = np.roll(np.eye(n), 1, axis=1)
    return [ring, np.minimum(ring + ring.T, 1), np.maximum(ring, rng.random((n, n)) < 3 / n),
            (ring + (rng.random((n, n)) < 0.3)) * rng.uniform(0.5, 1, (n, n))][rng.integers(4)]


def reducible(rng, n, dtype):
    """Connected parts, some of them alike, that are apart or refer to each other one way."""
    parts = []
    while sum(map(len, parts)) < n:
        size = rng.choice([1, 2, 3, max(n // 3, 1)])
        part = connected_graph(rng, size) * (rng.random() if size == 1 else 1)
        parts.append(parts[rng.integers(len(parts))] if parts and rng.random() < 0.3 else rounded(part, dtype).real)
    matrix = scipy.linalg.block_diag(*parts)
    owner = np.repeat(range(len(parts)), list(map(len, parts)))
    density = rng.choice([0, 1 / n, 0.5])
    matrix += (owner[:, None] < owner) * (rng.random(matrix.shape) < density)
    sign = rng.choice([1, 1, -1, 1j if is_complex(dtype) else 1])
    radii = np.array([np.abs(np.linalg.eigvals(part)).max() for part in parts])
    problem = Problem((matrix * sign).astype(dtype), sign * np.concatenate(list(map(np.linalg.eigvals, parts))))
    if density == 0 and sign == 1 and (radii > radii.max() * (1 - 1e-14)).sum() > 1:
        problem.multiple = problem.values
    if sign == 1 and (radii > radii.max() * (1 - 1e-3)).sum() == 1:
        problem.vector_of = lambda _: perron_vector(matrix, owner, radii.argmax(), radii.max())
    return shuffled(rng, problem)


def perron_vector(matrix, owner, holder, value):
    vector, own = np.zeros(len(matrix)), owner == holder
    values, vectors = np.linalg.eig(matrix[np.ix_(own, own)])
    vector[own] = np.abs(vectors[:, values.real.argmax()])
    for part in reversed(range(holder)):
        own = owner == part
        vector[own] = np.linalg.solve(value * np.eye(own.sum()) - matrix[np.ix_(own, own)], matrix[own] @ vector)
        vector /= np.linalg.norm(vector)
    return vector


def periodic(rng, n, dtype):
    """Groups of rows, each of which refers only to the next; with one row in each, a weighted cycle."""
    period = rng.choice([2, min(3, n), min(7, n), n])
    group = np.arange(n) % period
    matrix = (group == (group[:, None] + 1) % period) * rng.uniform(0.5, 1, (n, n))
    steps = np.log2(matrix.sum(axis=1)) if period == n else np.zeros(n)
    bits = np.cumsum(np.append(0, steps.mean() - steps[:-1]))
    return shuffled(rng, with_twin(matrix, dtype, bits, random_shift(rng, dtype) if rng.random() < 0.3 else 0))


def stationary(chain):
    """By the elimination of Grassmann, Taksar and Heyman, which never subtracts."""
    chain = np.longdouble(chain)
    for k in reversed(range(1, len(chain))):
        chain[:k, k] /= chain[k, :k].sum()
        chain[:k, :k] += np.outer(chain[:k, k], chain[k, :k])
    vector = np.ones(len(chain), np.longdouble)
    for k in range(1, len(chain)):
        vector[k] = vector[:k] @ chain[:k, k]
    return (vector / np.sqrt(vector @ vector)).astype(float)


def decoupled(rng, n, dtype):
    """A Markov chain of groups with weak links, or a walk between two wells."""
    if rng.random() < 0.5:
        group = rng.integers(rng.integers(2, 5), size=n)
        weak = 10 ** -rng.uniform(1, 18 if is_double(dtype) else 9)
        chain = rng.uniform(0.1, 1, (n, n)) * np.where(group[:, None] == group, 1, weak) / n
    else:
        uphill, ridge = 2.0 ** -rng.uniform(1.1, 14), rng.integers(n)
        up = np.where(np.arange(n - 1) < ridge, uphill, 0.5)
        chain = np.diag(up, 1) + np.diag(np.where(np.arange(n - 1) < ridge, 0.5, uphill), -1)
    chain -= np.diag(chain.sum(axis=1) - 1)
    is_left = rng.random() < 0.75
    vector = stationary(chain) if is_left else np.full(n, n**-0.5)
    return Problem((chain.T if is_left else chain).astype(dtype), np.ones(1), lambda _: vector)


def toeplitz(rng, n, dtype):
    """Banded, and far from normal."""
    shape = rng.choice(["tridiagonal", "tridiagonal", "banded", "triangular", "grcar"])
    below, above = rng.uniform(0.05, 1, 2), rng.uniform(0.05, 1, 3)
    if rng.random() < 0.5:
        below, above = below * np.sign(normal(rng, 2, float)), normal(rng, 3, dtype)
    if shape == "grcar":
        n, below, above = min(n, 60 if is_double(dtype) else 20), [-1, 0], [1, 1, 1]
    offsets = {"tridiagonal": [-1, 0, 1], "triangular": [0, 1, 2]}.get(shape, [-2, -1, 0, 1, 2, 3])
    entries = dict(zip([-1, -2, 0, 1, 2, 3], [*below, rng.choice([1, 0.25, -2]), *above]))
    matrix = rounded(sum(entries[k] * np.eye(n, k=k) for k in offsets), dtype)
    if shape == "triangular":
        return Problem(matrix.astype(dtype), matrix.diagonal(), lambda _: np.eye(n)[0])
    slopes = np.linspace(-6, 6, 1201)
    slope = slopes[sum(abs(entries[k]) ** 2 * 4 ** (k * slopes) for k in offsets).argmin()]
    problem = with_twin(matrix, dtype, slope * np.arange(n))
    return shuffled(rng, problem) if rng.random() < 0.3 else problem


KINDS = (orthogonal, permutation, graded, scaled, oscillator, reducible, periodic, decoupled, toeplitz)
