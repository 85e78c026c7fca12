"""`predict` from C and from Fortran."""

import shutil
import subprocess

import numpy as np
import pytest

from harness import PROGRAM, ROOT, TIMEOUT
from support.prediction import bordered

BUILD = PROGRAM.parent


@pytest.mark.parametrize("compiler, source", [("cc", "predicting.c"), ("gfortran", "predicting.f90")])
def test_a_caller_gets_the_bordered_systems_result(tmp_path, compiler, source):
    cache = BUILD / "CMakeCache.txt"
    if not shutil.which(compiler) or not cache.exists() or "-fsanitize" in cache.read_text():
        pytest.skip(f"needs {compiler}, and a build folder without sanitizers")
    subprocess.run([compiler, ROOT / "tests/library" / source, f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}",
                    "-lechelon", "-lm", "-o", "caller"], cwd=tmp_path, check=True)
    printed = subprocess.run([tmp_path / "caller"], check=True, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT).stdout
    times, wanted = np.arange(1.0, 7), np.array([2.5, 8])
    k, c = (np.exp(-abs(times[:, None] - other)) for other in (times, wanted))
    right = bordered(k, 100 + times**2, c, 0, times, wanted)
    np.testing.assert_allclose(np.array(printed.split(), float),
                               [*right["mean"], *right["variance"] + [1, 3], *right["coefficients"], *right["variance"] + 2,
                                right["restricted_log_likelihood"]], 1e-12)
