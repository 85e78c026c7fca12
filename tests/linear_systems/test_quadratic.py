"""solve --quadratic, and the inverse from a stored factor."""

import numpy as np
import pytest
from scipy import stats

from harness import epsilon, warnings_of
from oracle import LIMIT, SETTINGS, gaussian_kernel, inverse_ratio, random_matrix, wide, with_condition


def graded(matrix):
    units = np.geomspace(1e-3, 1e3, len(matrix))
    return (matrix * np.outer(units, units)).astype(matrix.dtype)


@pytest.mark.parametrize("dtype, ranks, options", SETTINGS)
def test_quadratic_forms_and_inverses_from_every_kind_of_factor(echelon, dtype, ranks, options):
    definite = {"graded": graded(with_condition(70, 50, dtype, definite=True)), "kernel": gaussian_kernel(1e-6, dtype)}
    general = graded(with_condition(70, 50, dtype)) * np.linspace(1, 40, 70).astype(dtype)
    commands = [f"lu {echelon.save('general.h5', general)} -o lu.h5 --keep lu"]
    forms, inverses = {}, {"lu.h5": general, "kept:lu --transpose --repeat 1": general.T}
    for name, a in definite.items():
        b = random_matrix((len(a), 5), dtype) * np.array([1, 0, 1e-9, 1e9, 1], dtype)
        echelon.save(f"{name}.h5", a)
        echelon.save(f"{name}.h5", b, "B")
        commands += [f"cholesky {name}.h5:A --keep {name}", f"cholesky {name}.h5:A --lower -o {name}.L.h5"]
        for operand in (f"{name}.h5:A --verify full", f"kept:{name}", f"{name}.L.h5 --transpose"):
            forms[f"{operand} {name}.h5:B"] = (a.T if "transpose" in operand else a), b
        inverses |= {f"{name}.L.h5": a, f"kept:{name} --transpose --repeat 1": a.T}
    commands += [f"solve {line} --quadratic -o q{at}.h5" for at, line in enumerate(forms)]
    commands += [f"inverse {line} -o x{at}.h5" for at, line in enumerate(inverses)]
    reports = echelon.batch([*commands, "inverse lu.h5 --diagonal -o d.h5"], f"--block 16 {options}", ranks=ranks)
    assert all(report["check"]["passed"] for report in reports)

    for at, (line, (a, b)) in enumerate(forms.items()):
        found, x = echelon.load(f"q{at}.h5", "quadratic"), np.linalg.solve(wide(a), wide(b))
        assert found.dtype == a.real.dtype and found.shape == (5,), line
        sensitivity = (np.sqrt(a.diagonal().real) @ abs(x))**2  # to a rounding of A's entries
        assert (abs(found - (b.conj() * x).sum(axis=0).real) <= LIMIT * epsilon(dtype) * sensitivity).all(), line
    for at, (line, a) in enumerate(inverses.items()):
        x = echelon.load(f"x{at}.h5", "inverse")
        assert inverse_ratio(a, x) < LIMIT and ("lu" in line or np.array_equal(x, x.conj().T)), line
        np.testing.assert_allclose(x.diagonal(), np.linalg.inv(wide(a)).diagonal(), rtol=0.01, err_msg=line)
    assert np.array_equal(echelon.load("d.h5", "diagonal"), echelon.load("x0.h5", "inverse").diagonal())


def test_likelihood_variances_and_refusals(echelon):
    a = with_condition(40, 100, "float64", definite=True)
    for name, array in {"A": a, "y": a[3], "columns": a[:, :9], "huge": 1e200 * a[3]}.items():
        echelon.save("in.h5", array, name)
    largest = a.diagonal()[:9].max()
    refusals = [
        ("solve lu.h5 in.h5:y --quadratic", 3, "use `cholesky`"),
        ("solve in.h5:A in.h5:y --quadratic --scale -1", 4, "not positive definite"),
        ("solve in.h5:A in.h5:huge --quadratic", 4, "overflows float64"),
        ("inverse lu.h5 --shift 1", 2, "stored factors"),
        ("inverse singular.h5", 4, "singular"),
    ]
    likely, _, too_small, _, _, *refused = echelon.batch([
        "solve in.h5:A in.h5:y --quadratic -o q.h5",
        f"solve in.h5:A in.h5:columns --quadratic --variance {float(largest)!r} -o v.h5",
        "solve in.h5:A in.h5:columns --quadratic --variance 1e-3", "lu in.h5:A -o lu.h5",
        "lu gen:hilbert:20 -o singular.h5", *(line for line, _, _ in refusals)], "--block 3", keep_going=True, ranks=3)
    assert likely["result"]["log_likelihood"] == pytest.approx(stats.multivariate_normal(cov=a).logpdf(a[3]), rel=1e-12)
    variances = echelon.load("v.h5", "variance")
    assert (variances >= 0).all() and abs(variances - (largest - a.diagonal()[:9])).max() < 1e-14
    assert "negative" in warnings_of(too_small)[0]
    for (line, code, cause), report in zip(refusals, refused):
        assert report["exit_code"] == code and cause in report["message"], line
    echelon("solve in.h5:A in.h5:y --quadratic --block 3 -o alone.h5", ranks=1)
    assert echelon.load("alone.h5", "quadratic") == echelon.load("q.h5", "quadratic")
    for line in ("solve in.h5:A in.h5:columns --quadratic", "inverse lu.h5"):
        echelon(f"{line} --block 3", expect=6, env={"ECHELON_INJECT": "result:1:0"})
