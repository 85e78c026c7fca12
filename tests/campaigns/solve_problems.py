"""Seeded linear systems that a normwise check says little about, their solutions in long double, and what gesvx makes of them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_lapack_funcs

from harness import epsilon


@dataclass
class Problem:
    a: np.ndarray
    b: np.ndarray
    is_definite: bool = False


class Draw:
    """Random numbers for one type. `decades` is how far apart its units may lie."""

    def __init__(self, rng, n, dtype):
        self.rng, self.n, self.is_complex = rng, n, np.dtype(dtype).kind == "c"
        self.decades = rng.uniform(2, 40 if epsilon(dtype) < 1e-10 else 12)

    def values(self, *shape):
        values = self.rng.normal(size=shape)
        return values + 1j * self.rng.normal(size=shape) if self.is_complex else values

    def either(self):
        return self.rng.random() < 0.5

    def dense(self):
        return self.values(self.n, self.n)

    def sparse(self):
        """A few entries to a row, with a permutation among them so that it is regular."""
        pattern = self.rng.random((self.n, self.n)) < self.rng.uniform(1, 4) / self.n
        pattern[np.arange(self.n), self.rng.permutation(self.n) if self.either() else np.arange(self.n)] = True
        return self.dense() * pattern

    def banded(self):
        width = self.rng.integers(1, 4)
        return np.triu(np.tril(self.dense(), width), -width) + self.rng.choice([0, 2, 4]) * width * np.eye(self.n)

    def dominant(self):
        """Sparse, with a diagonal that mostly spares elimination its exchanges."""
        a = self.sparse()
        return a + np.diag(self.rng.uniform(0.5, 2) * np.abs(a).sum(axis=self.rng.integers(2)))

    def coupled(self):
        """Dense, but some unknowns hardly feel the others."""
        a, split = self.dense(), self.rng.integers(1, self.n)
        a[:split, split:] *= self.rng.choice([0, 1]) * 10 ** self.rng.uniform(-6, -1)
        return a[self.rng.permutation(self.n)]

    def definite(self):
        root = self.rng.choice([self.dense, self.sparse, self.sparse, self.banded, self.dominant])()
        return root @ root.conj().T + 10 ** self.rng.uniform(-3, 0) * np.eye(self.n)

    def core(self):
        """(matrix, whether it is positive definite)"""
        kind = self.rng.choice([self.dense, self.sparse, self.banded, self.dominant, self.coupled, self.definite])
        return kind(), kind == self.definite

    def rhs(self):
        """Full right-hand sides, or point loads."""
        b = self.values(self.n, self.rng.choice([1, 1, 2, 6]))
        if self.rng.random() < 0.3:
            b *= np.eye(self.n)[:, self.rng.integers(self.n, size=b.shape[1])]
        return b

    def grades(self):
        return np.logspace(0, self.decades * self.rng.choice([-1, 1]), self.n)

    def units(self):
        if self.either():
            return 10 ** self.rng.uniform(-self.decades / 2, self.decades / 2, self.n)
        return self.rng.choice([1, 10 ** (self.decades / 2), 10 ** (-self.decades / 2)], self.n)

    def rescaled(self, rows, columns):
        a, is_definite = self.core()
        columns = rows if is_definite else columns
        return Problem(rows[:, None] * a * columns, self.rhs() * (rows[:, None] if self.rng.random() < 0.8 else 1), is_definite)


def penalised(draw):
    """Some unknowns are held by a huge diagonal entry, as finite-element codes write them."""
    (a, is_definite), b = draw.core(), draw.rhs()
    held = draw.rng.choice(draw.n, draw.rng.integers(1, max(2, draw.n // 4)), replace=False)
    a[held, held] = 10 ** (draw.decades * 0.6 + 6)
    b[held] = a[held, held][:, None] * draw.values(len(held), b.shape[1]) * (draw.rng.random((len(held), 1)) < 0.8)
    return Problem(a, b, is_definite)


def sparse(draw):
    a, b = draw.sparse() * 10 ** draw.rng.uniform(-1, 1, (draw.n, draw.n)), draw.rhs()
    return Problem(a, a @ (b * draw.units()[:, None]) if draw.either() else b)


def graded_solution(draw):
    """Nothing in the matrix hints at the sizes of the unknowns."""
    (a, is_definite), x = draw.core(), draw.rhs()
    sizes = draw.grades() if draw.either() else np.where(draw.rng.random(draw.n) < 0.1, 10 ** (draw.decades / 3), 1)
    return Problem(a, a @ (x * sizes[:, None]), is_definite)


def decaying(draw):
    """Entries fall away from the diagonal, and solutions away from their loads."""
    distance = np.abs(np.subtract.outer(np.arange(draw.n), np.arange(draw.n)))
    falls = 10 ** (-2 * draw.decades * distance / draw.n)
    b = draw.rhs() * (falls[:, :1] if draw.either() else 1)
    if draw.rng.random() < 0.3:
        return Problem(falls ** draw.rng.choice([1, 2]) + 0.01 * np.eye(draw.n), b, True)
    return Problem(draw.dense() * falls + draw.rng.choice([0, 3]) * np.eye(draw.n), b)


def graded_rows(draw):
    return draw.rescaled(draw.grades(), np.ones(draw.n))


def graded_columns(draw):
    return draw.rescaled(np.ones(draw.n), draw.grades())


def graded_both(draw):
    return draw.rescaled(draw.grades(), draw.grades())


def mixed_units(draw):
    return draw.rescaled(draw.units(), draw.units())


KINDS = (penalised, sparse, decaying, graded_rows, graded_columns, graded_both, graded_solution, mixed_units)


def make(kind, rng, n, dtype):
    problem = kind(Draw(rng, n, dtype))
    a = (problem.a + problem.a.conj().T) / 2 if problem.is_definite else problem.a
    return Problem(a.astype(dtype), problem.b.astype(dtype), problem.is_definite)


def eliminate(a, b):
    """Gauss-Jordan with partial pivoting, in the arrays' own precision."""
    both = np.hstack([a, b])
    for k in range(len(a)):
        pivot = k + np.abs(both[k:, k]).argmax()
        both[[k, pivot]] = both[[pivot, k]]
        both[k] /= both[k, k]
        factors = both[:, k].copy()
        factors[k] = 0
        both[:, k:] -= np.outer(factors, both[k, k:])
    return both[:, len(a):]


def reference_column(a, b):
    """Elimination is stable entry by entry once each row is scaled by its |a| |x| + |b| (Skeel), so it repeats with the latest x."""
    weights = np.abs(a).max(axis=1)
    for _ in range(12):
        inverse = eliminate(a / weights[:, None], np.eye(len(a), dtype=a.dtype)) / weights
        x = inverse @ b
        for _ in range(3):
            x += inverse @ (b - a @ x)
        sizes = np.abs(a) @ np.abs(x) + np.abs(b)
        if (np.abs(b - a @ x) <= 8 * np.finfo(np.longdouble).eps * sizes).all():
            return x
        weights = np.maximum(sizes, np.abs(a).max(axis=1) * np.abs(x).max() * np.longdouble("1e-1000"))
    return None


def reference(problem):
    """The solution in long double, vouched for by its backward error entry by entry; None for a singular matrix."""
    wide = np.result_type(problem.a, np.longdouble)
    with np.errstate(all="ignore"):
        columns = [reference_column(problem.a.astype(wide), b) for b in problem.b.astype(wide).T]
    return None if any(column is None for column in columns) else np.column_stack(columns)


def allowances(problem, exact, rng):
    """(the error allowed in each unknown, whether gesvx calls the system solved). Where gesvx misses half the digits, any."""
    a, b, eps = problem.a, problem.b, epsilon(problem.a.dtype)
    gesvx = get_lapack_funcs("gesvx", (a, b))
    errors, infos = [], []
    for number in range(5):
        rows, columns = (rng.permutation(len(a)) if number else np.arange(len(a)) for _ in range(2))
        *_, x, _, _, _, info = gesvx(a[rows][:, columns], b[rows], fact="E")
        errors.append(np.abs(x[np.argsort(columns)] - exact) if info in (0, len(a) + 1) else np.full(b.shape, np.inf))
        infos.append(info)
    size = np.abs(exact)
    counts = (errors[0] <= eps**0.5 * size) & (size > np.finfo(a.dtype).tiny / eps)
    return np.where(counts, 100 * np.maximum(eps * size, np.fmax.reduce(errors)), np.inf), infos[0] == 0
