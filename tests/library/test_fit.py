"""lstsq from C and Fortran."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from harness import MPI_SETTINGS, PROGRAM, ROOT, TIMEOUT, launcher
from numpy.testing import assert_allclose

BUILD = PROGRAM.parent
CACHE = BUILD / "CMakeCache.txt"


@pytest.mark.skipif(not CACHE.exists() or "-fsanitize" in CACHE.read_text(), reason="needs a plain build folder")
@pytest.mark.parametrize("compiler, source, ranks", [("mpicc", "fit.c", 2), ("gfortran", "fit.f90", 1)])
def test_a_regression_from_a_callers_arrays(tmp_path, compiler, source, ranks):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    subprocess.run([compiler, ROOT / "tests/library" / source, f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}",
                    "-lechelon", "-o", "fit"], cwd=tmp_path, check=True)
    run = subprocess.run([*launcher(ranks), "./fit"], cwd=tmp_path, env={**MPI_SETTINGS, **os.environ}, capture_output=True,
                         text=True, timeout=TIMEOUT)
    assert run.returncode == 0, run.stdout + run.stderr
    i = np.arange(6000)
    a = np.column_stack([np.ones(6000), i % 7, i % 11])
    x, squares, *_ = np.linalg.lstsq(a, a @ [5, 2, -3] + i % 2 - 0.5, rcond=None)
    errors = np.sqrt(np.diag(np.linalg.inv(a.T @ a)) * squares / 5997)
    assert_allclose(np.loadtxt(run.stdout.splitlines(), ndmin=2), [[3, *x, *errors]] * ranks, rtol=1e-12)
