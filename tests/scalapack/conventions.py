"""conventions.py CASES SEED, on 5 ranks: each routine, on random grids and layouts, against NumPy and ScaLAPACK itself."""

import sys

import numpy as np
import scipy.linalg

from client import PREFIX, WORLD, Grid, Matrix, assert_small, call, call_real, in_triangle, positive_definite, random_matrix, workspace

SHAPES = ((1, 1), (2, 2), (1, 3), (3, 1), (2, 1), (1, 5), (5, 1), (2, 2))
# One computing rank or several, and their data through shared memory or through messages.
ROUTES = ({}, {"ECHELON_WINDOW": "off"}, {"ECHELON_SCALAPACK_DEVICE": "0,0"},
          {"ECHELON_SCALAPACK_DEVICE": "0,0,0", "ECHELON_WINDOW": "off"}, {})


def norm(a):
    return np.linalg.norm(a, 1)


def wide(a):
    return a.astype(np.result_type(a, np.float64))


def operated(a, trans):
    return {"N": a, "T": a.T, "C": a.conj().T}[trans.upper()]


class Case:
    def __init__(self, rng, grid, dtype):
        self.rng, self.grid, self.dtype = rng, grid, dtype
        self.real = np.finfo(dtype).dtype
        self.is_complex = np.dtype(dtype).kind == "c"
        self.n, self.block = self.size(), self.choice((1, 2, 3, 7, 64))
        self.uplo = self.choice("ULul")

    def choice(self, values):
        return values[self.rng.integers(len(values))]

    def size(self):
        return self.choice((1, 2, 3, 8, 13, 29, 70))

    def random(self, rows, columns):
        return random_matrix(self.rng, rows, columns, self.dtype)

    def pair(self, low, high):
        return tuple(int(value) for value in self.rng.integers(low, high, 2))

    def aligned(self, values):
        return Matrix(self.grid, values, (self.block,) * 2, tuple(self.block * k for k in self.pair(0, 3)), self.pair(0, self.grid.shape))

    def beside(self, A, values):
        """Its rows begin in the same row of the grid as A's, but it has its own offsets, source and width of block."""
        blocks_down, column = self.pair(0, 4)
        first_row = (A.source[0] + A.offset[0] // self.block - blocks_down) % self.grid.shape[0]
        return Matrix(self.grid, values, (self.block, self.choice((1, 4))), (blocks_down * self.block, column),
                      (first_row, self.pair(0, self.grid.shape)[1]))

    def like(self, A, values=None):
        """Laid out as A, and by default with the values that A was made of."""
        return Matrix(self.grid, A.whole[A.part] if values is None else values, A.blocks, A.offset, A.source, A.extent)

    def anywhere(self, values):
        return Matrix(self.grid, values, self.pair(1, 6), self.pair(0, 7), self.pair(-1, self.grid.shape),
                      first_blocks=self.choice((None, self.pair(1, 9))))

    def one_triangle(self, a):
        """NaN in the other one, and imaginary parts on the diagonal, neither of which counts."""
        stored = np.where(in_triangle(a.shape, self.uplo), a, np.nan)
        return (stored + 1j * np.eye(len(a)) if self.is_complex else stored).astype(self.dtype)

    def triangle_of(self, A):
        values, inside = A.collect(), in_triangle((self.n,) * 2, self.uplo)
        assert np.isnan(values[~inside]).all()
        return wide(np.where(inside, values, 0))

    def assert_solves(self, a, B, b):
        x = wide(B.collect())
        assert_small(a @ x - b, norm(a) * norm(x), self.dtype, self.n)

    def assert_lu(self, A, pivots, a):
        lu, swaps, k = wide(A.collect()), A.collect_pivots(pivots), min(a.shape)
        order = np.arange(len(a))
        for i, j in enumerate(swaps):
            order[[i, j]] = order[[j, i]]
        lower = np.tril(lu[:, :k], -1) + np.eye(len(a), k)
        assert_small(lower @ np.triu(lu[:k]) - a[order], norm(a), self.dtype, max(a.shape))
        assert abs(lower).max() <= (np.sqrt(2) if self.is_complex else 1) * 1.0001
        if self.dtype == "float64":
            assert list(swaps) == list(scipy.linalg.lapack.dgetrf(a)[1])

    def assert_cholesky(self, A, a):
        factor = self.triangle_of(A)
        upper = factor if self.uplo in "Uu" else factor.conj().T
        assert (upper.diagonal().real > 0).all() and not upper.diagonal().imag.any()
        assert_small(upper.conj().T @ upper - a, norm(a), self.dtype, self.n)

    def assert_orthonormal(self, columns):
        assert_small(columns.conj().T @ columns - np.eye(columns.shape[1]), 1, self.dtype, max(len(columns), 4))

    def getrf(self):
        """With rows of many sizes, on which scaling would choose other pivots."""
        m = self.size()
        a = (self.random(m, self.n) * 10 ** self.rng.uniform(-3, 3, (m, 1))).astype(self.dtype)
        A = self.aligned(a)
        pivots = A.pivot_array()
        call("getrf", m, self.n, A, pivots)
        self.assert_lu(A, pivots, a)

    def gesv(self):
        """And then ScaLAPACK's getrs, with our factors."""
        a, b = self.random(self.n, self.n), self.random(self.n, self.size())
        A = self.aligned(a)
        B, pivots = self.beside(A, b), A.pivot_array()
        call("gesv", self.n, b.shape[1], A, pivots, B)
        self.assert_lu(A, pivots, a)
        self.assert_solves(a, B, b)
        B = self.like(B)
        assert call_real("getrs", "N", self.n, b.shape[1], A, pivots, B)[0] == 0
        self.assert_solves(a, B, b)

    def after_real_getrf(self):
        a = self.random(self.n, self.n)
        A = self.aligned(a)
        pivots = A.pivot_array()
        assert call_real("getrf", self.n, self.n, A, pivots)[0] == 0
        return a, self.like(A, A.collect()), pivots

    def getrs(self):
        (a, A, pivots), b = self.after_real_getrf(), self.random(self.n, self.size())
        before = pivots.copy()
        for trans in "nTC":
            B = self.beside(A, b)
            call("getrs", trans, self.n, b.shape[1], A, pivots, B)
            self.assert_solves(operated(a, trans), B, b)
        assert A.is_unchanged() and (pivots == before).all()

    def getri(self):
        a, A, pivots = self.after_real_getrf()
        work = workspace("getri", (self.n, A, pivots), (self.dtype, np.intc))
        call("getri", self.n, A, pivots, *work)
        x = wide(A.collect())
        assert_small(x @ a - np.eye(self.n), norm(a) * norm(x), self.dtype, self.n)
        assert [work[0][0], work[2][0]] == work[1::2]

    def potrf(self):
        a = positive_definite(self.rng, self.n, self.dtype)
        A = self.aligned(self.one_triangle(a))
        call("potrf", self.uplo, self.n, A)
        self.assert_cholesky(A, a)

    def posv(self):
        a, b = positive_definite(self.rng, self.n, self.dtype), self.random(self.n, self.size())
        A = self.aligned(self.one_triangle(a))
        B = self.beside(A, b)
        call("posv", self.uplo, self.n, b.shape[1], A, B)
        self.assert_cholesky(A, a)
        self.assert_solves(a, B, b)

    def after_lapacks_potrf(self):
        a = positive_definite(self.rng, self.n, self.dtype)
        factor = scipy.linalg.cholesky(a, lower=self.uplo in "Ll")
        return a, self.aligned(np.where(in_triangle(a.shape, self.uplo), factor, np.nan).astype(self.dtype))

    def potrs(self):
        (a, A), b = self.after_lapacks_potrf(), self.random(self.n, self.size())
        B = self.beside(A, b)
        call("potrs", self.uplo, self.n, b.shape[1], A, B)
        self.assert_solves(a, B, b)
        assert A.is_unchanged()

    def potri(self):
        a, A = self.after_lapacks_potrf()
        call("potri", self.uplo, self.n, A)
        half = self.triangle_of(A)
        assert not half.diagonal().imag.any()
        x = half + half.conj().T - np.diag(half.diagonal())
        assert_small(x @ a - np.eye(self.n), norm(a) * norm(x), self.dtype, self.n)

    def gemm(self):
        for _ in range(4):
            m, n, k = self.size(), self.size(), self.size()
            trans_a, trans_b = self.choice("NTCn"), self.choice("NTCc")
            a, b = self.random(m, k), self.random(k, n)
            alpha, beta = (self.choice((*plain, self.random(1, 1)[0, 0])) for plain in ((1,), (0, 1)))
            c = self.random(m, n)
            A, B = self.anywhere(operated(a, trans_a)), self.anywhere(operated(b, trans_b))
            C = self.anywhere(c if beta else np.full_like(c, np.nan))
            call("gemm", trans_a, trans_b, m, n, k, np.array(alpha, self.dtype), A, B, np.array(beta, self.dtype), C)
            bound = (k + 4) * np.finfo(self.dtype).eps * (abs(alpha) * abs(a) @ abs(b) + abs(beta * c))
            assert (abs(C.collect() - (alpha * (wide(a) @ b) + beta * wide(c))) <= bound).all()
            assert A.is_unchanged() and B.is_unchanged()

    def eigen(self, name, job, work_types):
        a = self.random(self.n, self.n)
        a = a + a.conj().T
        A = self.aligned(self.one_triangle(a))
        Z, values = self.like(A, np.full_like(a, np.nan)), np.full(self.n + 1, 77, self.real)
        arguments = (job, self.uplo, self.n, A, values, Z)
        work = workspace(name, arguments, work_types)
        call(name, *arguments, *work)
        assert [array[0] for array in work[::2]] == work[1::2] and values[-1] == 77
        assert all((other == values).all() for other in self.grid.comm.allgather(values))
        assert_small([values[:-1] - np.linalg.eigvalsh(wide(a))], norm(a), self.dtype, self.n)
        self.triangle_of(A)
        if job == "N":
            assert Z.is_unchanged()
        else:
            z = wide(Z.collect())
            assert_small(a @ z - z * values[:-1], norm(a), self.dtype, self.n)
            self.assert_orthonormal(z)

    def syev(self):
        for job in "NV":
            self.eigen("heev" if self.is_complex else "syev", job, (self.dtype, self.real)[:1 + self.is_complex])

    def syevd(self):
        self.eigen("heevd" if self.is_complex else "syevd", "V", (*(self.dtype, self.real)[:1 + self.is_complex], np.intc))

    def gesvd(self):
        for left, right in ("VV", self.choice(("VN", "NV", "NN"))):
            m, n = self.size(), self.n
            k, a = min(m, n), self.random(m, n)
            A = self.aligned(a)
            U, Vh = (self.like(A, np.full(shape, np.nan, self.dtype)) for shape in ((m, k), (k, n)))
            values, rwork = np.full(k + 1, 77, self.real), [np.zeros(1 + 4 * max(m, n), self.real)] * self.is_complex
            arguments, answer = (left, right, m, n, A, values, U, Vh), np.zeros(4, self.dtype)
            call("gesvd", *arguments, answer, -1, *rwork, outcome="a workspace query")
            call("gesvd", *arguments, np.zeros(int(answer[0].real), self.dtype), int(answer[0].real), *rwork)
            assert values[-1] == 77 and (left == "V" or U.is_unchanged()) and (right == "V" or Vh.is_unchanged())
            s, u, vh = values[:-1], wide(U.collect()), wide(Vh.collect())
            assert_small([s - np.linalg.svd(wide(a), compute_uv=False)], norm(a), self.dtype, max(m, n))
            for job, vectors, matrix in (left, u, wide(a)), (right, vh.conj().T, wide(a).conj().T):
                if job == "V":
                    self.assert_orthonormal(vectors)
                    assert_small(matrix @ matrix.conj().T @ vectors - vectors * wide(s) ** 2, s[0] ** 2, self.dtype, max(m, n))
            if left == right == "V":
                assert_small(u * s @ vh - a, norm(a), self.dtype, max(m, n))


ROUTINES = ("getrf", "gesv", "getrs", "getri", "potrf", "posv", "potrs", "potri", "gemm", "syev", "syevd", "gesvd")


def main(count, seed):
    """48 cases give each routine each type."""
    for number in range(seed, seed + count):
        rng = np.random.default_rng(number)
        shape, routine = SHAPES[rng.integers(len(SHAPES))], ROUTINES[number % len(ROUTINES)]
        dtype = list(PREFIX)[number // len(ROUTINES) % len(PREFIX)]
        with Grid(rng.permutation(WORLD.size)[:np.prod(shape)].reshape(shape), **ROUTES[number % len(ROUTES)]) as grid:
            try:
                if grid.is_inside:
                    getattr(Case(rng, grid, dtype), routine)()
            except Exception as error:
                raise AssertionError(f"case {number}: {routine} in {dtype} on {shape}") from error
    print("passed")


main(*map(int, sys.argv[1:]))
