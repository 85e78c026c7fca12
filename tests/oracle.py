"""Test matrices, and LAPACK's acceptance ratios computed with NumPy."""

import numpy as np
from harness import TYPES, costly, epsilon

LIMIT, SOLVE_LIMIT = 30, 16

# (type, ranks, options of `echelon run`): each type on the device's own kernels, the portable GPU kernels,
# and several rank counts. None is the default rank count.
SETTINGS = [(dtype, ranks, "") for dtype, ranks in zip(TYPES, (2, None, 5 if costly(5) else None, 3))] + \
           [("float64", None, "--kernels gpu")] + \
           costly(*[(dtype, ranks, "--kernels gpu") for dtype, ranks in zip(TYPES, (None, 4, None, None))])

# (order, block): one entry, a single short block, ranks without rows, ragged ends, and blocks that need recursion.
SHAPES = [(1, None), (2, 1), (7, 1), (5, 64), (33, 32), (50, 3), (131, 17), (200, None), (390, 128), (610, 300)]


def is_double(dtype):
    return np.finfo(dtype).bits == 64


def block_option(block):
    return f" --block {block}" if block else ""


def wide(array):
    return array.astype(np.result_type(array, np.float64))


def norm1(matrix):
    return np.abs(matrix).sum(axis=0).max()


def norm_inf(matrix):
    return norm1(matrix.T)


def random_matrix(shape, dtype, seed=0):
    rng = np.random.default_rng([seed, *np.atleast_1d(shape)])
    values = rng.uniform(-1, 1, shape)
    return (values + 1j * rng.uniform(-1, 1, shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def hermitian(matrix):
    return (matrix + matrix.conj().T) / 2


def with_condition(n, condition, dtype, definite=False):
    """Norm 1, and singular values that fall geometrically."""
    left = np.linalg.qr(wide(random_matrix((n, n), dtype, 1)))[0]
    right = left if definite else np.linalg.qr(wide(random_matrix((n, n), dtype, 2)))[0]
    matrix = (left * np.geomspace(1, 1 / condition, n)) @ right.conj().T
    return (hermitian(matrix) if definite else matrix).astype(dtype)


def gaussian_kernel(shift, dtype):
    """Its fast-falling spectrum exposes shortcuts, such as inverted diagonal blocks, that random matrices forgive."""
    t = np.linspace(0, 1, 256)
    kernel = np.exp(-np.subtract.outer(t, t) ** 2 / 0.02)
    return (kernel + (shift if is_double(dtype) else 1e-2) * np.eye(256)).astype(dtype)


def covariance(kind, x, y, lengths):
    r = np.linalg.norm((x[:, None] - y[None, :]) / lengths, axis=2)
    return {
        "gaussian": np.exp(-r**2 / 2),
        "exponential": np.exp(-r),
        "matern32": (1 + 3**0.5 * r) * np.exp(-3**0.5 * r),
        "matern52": (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-5**0.5 * r),
    }[kind]


def nonsingular_cases(dtype, kernel_shift, definite=False, n=70):
    """{name: (matrix, block)}: the kinds of matrix in LAPACK's tests, the Gaussian kernel, and SHAPES."""
    easy = with_condition(n, 2, dtype, definite)
    small = 2.0 ** (np.finfo(dtype).minexp + np.finfo(dtype).nmant - 1)
    kinds = {
        "diagonal": np.diag(np.linspace(1, 2, n)).astype(dtype),
        "near_underflow": (wide(easy) * small).astype(dtype),
        "near_overflow": (wide(easy) / small).astype(dtype),
    }
    if not definite:
        kinds["upper"] = np.linalg.qr(easy)[1]
        kinds["lower"] = kinds["upper"].T
    for condition in (2, 1e7, 1e13) if is_double(dtype) else (2, 1e2, 1e4):
        kinds[f"condition_{condition:.0e}"] = with_condition(n, condition, dtype, definite)
    cases = {name: (matrix, 16) for name, matrix in kinds.items()}
    for block in (32, None):
        cases[f"kernel_{block}"] = gaussian_kernel(kernel_shift, dtype), block
    for order, block in SHAPES:
        cases[f"order_{order}"] = with_condition(order, 50, dtype, definite), block
    return cases


def with_zero_column(n, column, dtype):
    matrix = with_condition(n, 2, dtype)
    matrix[:, column] = 0
    return matrix


def run_cases(echelon, operation, cases, ranks=None, options=""):
    """Runs `operation`, in which {} stands for a case's input, on each case. Yields (name, matrix, report); the
    result is in NAME.out.h5. The program's own check must have passed."""
    commands = [f"{operation.format(echelon.save(name + '.h5', matrix))} -o {name}.out.h5{block_option(block)}"
                for name, (matrix, block) in cases.items()]
    for (name, (matrix, _)), report in zip(cases.items(), echelon.batch(commands, options, ranks=ranks)):
        assert report["check"]["passed"] and report["check"]["ratio"] < report["check"]["limit"], name
        assert report["type"] == matrix.dtype.name, name
        yield name, matrix, report


def unit_scale(matrix):
    """A power of two that keeps the oracle's own arithmetic far from overflow and underflow."""
    return 2.0 ** -int(np.frexp(np.abs(matrix).max())[1])


def product_ratio(a, left, right):
    scale = unit_scale(a)
    residual = wide(left) @ (wide(right) * scale) - wide(a) * scale
    return norm1(residual) / (a.shape[1] * norm1(wide(a) * scale) * epsilon(a.dtype))


def split_lu(packed):
    rows, columns = packed.shape
    k = min(rows, columns)
    return np.tril(packed[:, :k], -1) + np.eye(rows, k, dtype=packed.dtype), np.triu(packed[:k])


def inverse_ratio(a, inverse):
    n, eps, a, inverse = len(a), epsilon(a.dtype), wide(a), wide(inverse)
    return norm1(np.eye(n) - inverse @ a) / (n * (norm1(a) * norm1(inverse)) * eps)


def solve_ratio(a, x, b):
    """HPL's, for the worst right-hand side."""
    n, eps = len(a), epsilon(x.dtype)
    a, x, b = wide(a), wide(x).reshape(n, -1), wide(b).reshape(n, -1)
    residuals = np.abs(a @ x - b).max(axis=0)
    return (residuals / (norm_inf(a) * np.abs(x).max(axis=0) + np.abs(b).max(axis=0))).max() / (n * eps)


def scaled_rcond(a, definite):
    a = wide(a) * unit_scale(a)
    if definite:
        roots = np.sqrt(np.diag(a).real)
        a = a / np.outer(roots, roots)
    else:
        a = a / np.abs(a).max(axis=1, keepdims=True)
        a = a / np.abs(a).max(axis=0)
    return 1 / (norm1(a) * norm1(np.linalg.inv(a)))


def assert_det_and_rcond(result, a, name, definite=False, working_type=None):
    """The determinant is as accurate as the condition allows, and rcond is of the right order."""
    rcond, scale = scaled_rcond(a, definite), unit_scale(a)
    sign, logarithm = np.linalg.slogdet(wide(a) * scale)
    logarithm -= len(a) * np.log(scale)
    error = epsilon(working_type or a.dtype) * (8 * len(a) / rcond + 64 * abs(logarithm))
    assert abs(result["log_abs_det"] - logarithm) <= error, name
    if not definite:
        assert abs(complex(*result["det_sign"]) - sign) <= min(error, 1), name
    assert rcond / 10 < result["rcond"] < rcond * 10, name
