"""multiply, gram and --add-diagonal."""

import numpy as np
import pytest

from harness import NATIVE, costly, epsilon, warnings_of
from oracle import LIMIT, SETTINGS, block_option, is_double, norm1, random_matrix, wide

# (M, K, N, block): one entry, vectors on each side, an outer product, ranks without rows, and ragged ends.
SHAPES = [(1, 1, 1, None), (1, 40, 1, 3), (37, 29, 1, 4), (1, 29, 37, 4), (23, 1, 31, 5), (5, 300, 4, 64),
          (131, 77, 150, 17), (290, 270, 300, None)]


def multiply_ratio(a, b, c):
    a, b = wide(a), wide(b).reshape(a.shape[1], -1)
    return norm1(wide(c).reshape(len(a), -1) - a @ b) / (len(b) * epsilon(c.dtype) * norm1(abs(a) @ abs(b)))


def product_cases(dtype):
    """{name: (A, B, block)}"""
    cases = {f"{m}_{k}_{n}": (random_matrix((m, k), dtype, 1), random_matrix((k, n), dtype, 2), block)
             for m, k, n, block in SHAPES}
    a, b, _ = cases["131_77_150"]
    grades, extreme = np.geomspace(1e-20, 1e20, 77), 1e300 if is_double(dtype) else 1e36
    cases["graded"] = (a * grades).astype(dtype), (b / grades[:, None]).astype(dtype), 16
    cases["near_overflow"] = a, (wide(b) * extreme).astype(dtype), 16
    cases["near_underflow"] = a, (wide(b) / extreme).astype(dtype), 16
    cases["constant"] = np.full((3, 5000), 0.1, dtype), np.full((5000, 2), 0.7, dtype), 512
    return cases


@pytest.mark.parametrize("dtype, ranks, options", [*SETTINGS, ("float64", 2, "--arithmetic integer")])
def test_products_meet_the_acceptance_ratio(echelon, dtype, ranks, options):
    cases, commands = product_cases(dtype), []
    for name, (a, b, block) in cases.items():
        echelon.save(f"{name}.h5", a)
        echelon.save(f"{name}.h5", b, "B")
        tail = block_option(block) + (" --verify full" if block in (4, 16) else "")
        commands += [f"multiply {name}.h5:A {name}.h5:B -o {name}.c.h5{tail}"]
        commands += [f"gram {name}.h5:A -o {name}.g.h5{tail}"] * (name[0].isdigit() or name == "constant")
    for report in echelon.batch(commands, options, ranks=ranks):
        assert report["check"]["passed"] and report["type"] == dtype, report["command"]
        assert "integer" not in options or "290_270" not in report["command"] or report["arithmetic"] == "integer"
    for name, (a, b, _) in cases.items():
        c = echelon.load(f"{name}.c.h5", "C")
        assert c.dtype == dtype and c.shape == (a @ (b[:, 0] if b.shape[1] == 1 else b)).shape, name
        assert multiply_ratio(a, b, c) < LIMIT, name
        if (echelon.folder / f"{name}.g.h5").exists():
            g = echelon.load(f"{name}.g.h5", "G")
            assert np.array_equal(g, g.conj().T) and multiply_ratio(a, a.conj().T, g) < LIMIT, name


def test_options_shape_the_operands_and_no_bit_depends_on_the_ranks(echelon):
    a, b, v = random_matrix((23, 17), "complex128"), random_matrix((23, 9), "float64"), np.arange(17.0)
    far = np.round(100 * random_matrix((23, 17), "float64")) + 1e6
    for name, array in {"A": a, "B": b, "Bt": b.T, "v": v, "row": v[None], "far": far.astype("float32")}.items():
        echelon.save("in.h5", array, name)
    centered, spread = a - a.mean(axis=0), far - far.mean(axis=0)
    cases = {
        "multiply in.h5:A in.h5:B --transpose": a.T @ b,
        "multiply in.h5:A in.h5:Bt --transpose --transpose-second": a.T @ b,
        "multiply in.h5:A in.h5:row": a @ v,
        "multiply in.h5:v in.h5:v --transpose": np.array([v @ v]),
        "multiply in.h5:v in.h5:v --transpose-second": np.outer(v, v),
        "multiply in.h5:A in.h5:v --scale 2i --shift 3 --add-diagonal in.h5:v": (2j * a + np.eye(23, 17) * (3 + v)) @ v,
        "gram in.h5:A --transpose": a.T @ a.conj(),
        "gram in.h5:A --center --scale 0.5": centered @ centered.conj().T / 4,
        "gram in.h5:A --center --transpose": centered.T @ centered.conj(),
        "gram in.h5:far --center": spread @ spread.T,
        "gram in.h5:far --center --transpose": spread.T @ spread,
    }
    for ranks in (1, 3):
        echelon.batch([f"{line} -o {ranks}_{at}.h5" for at, line in enumerate(cases)], "--block 4", ranks=ranks)
    for at, (line, expected) in enumerate(cases.items()):
        alone, shared = (echelon.load(f"{ranks}_{at}.h5", "G" if "gram" in line else "C") for ranks in (1, 3))
        assert alone.shape == expected.shape and np.array_equal(alone, shared), line
        assert abs(alone - expected).max() < 20 * epsilon(alone.dtype) * abs(expected).max(), line


def test_a_zero_of_the_product_has_no_sign(echelon):
    echelon("multiply gen:identity:2 gen:identity:2 -o c.csv")
    assert "-" not in (echelon.folder / "c.csv").read_text()


def test_a_vector_is_added_to_the_diagonal_in_every_operation(echelon):
    a, v, b = random_matrix((30, 30), "float64"), np.linspace(20, 50, 30), np.arange(1, 31)
    a += a.T
    for name, array in {"A": a, "lower": np.tril(a), "v": v, "row": v[None], "complex": v * (1 + 1j)}.items():
        echelon.save("in.h5", array, name)
    whole = -a + np.diag(v + 2)
    lines = ["convert in.h5:A", "cholesky in.h5:lower --triangle lower", "solve in.h5:A gen:ramp:30",
             "solve in.h5:A gen:ramp:30 --spd", "inverse in.h5:A --verify full", "eigen in.h5:A"]
    echelon.batch([f"{line} --scale -1 --shift 2 --add-diagonal in.h5:v -o {at}.h5" for at, line in enumerate(lines)] +
                  ["convert in.h5:A --add-diagonal in.h5:row -o row.h5",
                   "convert in.h5:A --add-diagonal in.h5:complex -o complex.h5"], "--block 4", ranks=3)
    expected = [("A", whole), ("U", np.linalg.cholesky(whole).T), ("X", np.linalg.solve(whole, b)),
                ("X", np.linalg.solve(whole, b)), ("inverse", np.linalg.inv(whole)),
                ("eigenvalue", np.linalg.eigvalsh(whole)[-1])]
    for at, (dataset, value) in enumerate(expected):
        np.testing.assert_allclose(echelon.load(f"{at}.h5", dataset), value, atol=1e-10, err_msg=lines[at])
    assert np.array_equal(echelon.load("row.h5", "A"), a + np.diag(v))
    assert np.array_equal(echelon.load("complex.h5", "A"), a + np.diag(v * (1 + 1j)))


def test_bad_input_gets_one_clear_message(echelon):
    echelon.save("in.h5", [1, np.nan, 3], "nan")
    echelon.save("in.h5", np.full((2, 2), 1e200), "huge")
    refusals = [
        ("multiply gen:random:3x4 gen:random:5x2", 3, "needs 4 rows"),
        ("multiply gen:random:3x4 gen:random:2x4", 3, "add --transpose-second"),
        ("multiply gen:random:3x4 gen:random:3x2", 3, "add --transpose"),
        ("multiply gen:spd:3 in.h5:nan", 3, "NaN at row 2"),
        ("multiply in.h5:huge in.h5:huge", 4, "overflows float64"),
        ("gram in.h5:huge", 4, "overflows float64"),
        ("multiply f.h5 gen:ramp:3", 3, "holds a factorization"),
        ("cholesky gen:spd:3 --add-diagonal gen:ramp:4", 3, "a vector of 3 values"),
        ("cholesky gen:spd:4 --add-diagonal gen:spd:2", 3, "a vector of 4 values"),
        ("cholesky gen:spd:3 --add-diagonal in.h5:nan", 3, "NaN at row 2"),
        ("solve f.h5 gen:ramp:3 --add-diagonal gen:ramp:3", 2, "stored factors"),
        ("convert gen:spd:3 --add-diagonal f.h5:/check/row_scales -o f.h5", 2, "never replaced"),
    ]
    _, shifted, *reports = echelon.batch(["cholesky gen:spd:3 -o f.h5", "gram gen:spd:3 --shift 1",
                                          *(line for line, _, _ in refusals)], keep_going=True, ranks=2)
    assert "not of its Gram matrix" in warnings_of(shifted)[0]
    for (line, code, cause), report in zip(refusals, reports):
        assert report["exit_code"] == code and cause in report["message"], line


def test_the_checks_refuse_a_damaged_result(echelon):
    lines = ["multiply gen:normal:300x200 gen:normal:200x250 --type float32", "gram gen:normal:300x200 --type float32",
             "kernel matern32 gen:random:300x2"]
    for line in lines:
        echelon(f"{line} --block 16 -o out.h5", ranks=2, expect=6, env={"ECHELON_INJECT": "result:1:1"})
    assert echelon.files() == []


@pytest.mark.parametrize("ranks, store", [(1, "host"), *costly((2, "disk"))])
def test_a_memory_limit_changes_no_bit(echelon, ranks, store):
    cap = 1200 << 10
    lines = {
        "multiply gen:normal:700x500 gen:normal:500x600 --shift 2 --add-diagonal gen:ramp:500": "C",
        "multiply gen:normal:900x800 gen:ramp:900 --transpose": "C",
        "multiply gen:normal:900x3 gen:normal:3x900": "C",
        "gram gen:random:900x400 --center": "G",
        "gram gen:random:500x400 --center --transpose --type complex128": "G",
        "kernel matern52 gen:random:900x2 --add-diagonal gen:ramp:900": "K",
        "solve gen:spd:700 gen:normal:700x500 --quadratic": "quadratic",
    }
    if store == "disk":  # one of each operation is enough for the slower store
        lines = dict(list(lines.items())[::3])
    limit = f"--device-memory {cap >> 10}K" + " --scratch ." * (store == "disk")
    reports = echelon.batch([f"{line} {limit} -o {at}.h5" for at, line in enumerate(lines)] +
                            [f"{line} -o whole{at}.h5" for at, line in enumerate(lines)],
                            f"--block 8 {NATIVE}", ranks=ranks)
    for at, ((line, dataset), report) in enumerate(zip(lines.items(), reports)):
        assert report["slabs"] >= 3 and max(device["peak_bytes"] for device in report["devices"]) <= cap, line
        assert report["check"]["passed"], line
        np.testing.assert_array_equal(echelon.load(f"{at}.h5", dataset), echelon.load(f"whole{at}.h5", dataset), line)
    assert reports[0]["home"] == store
