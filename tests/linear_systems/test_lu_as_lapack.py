"""lu with LAPACK's pivots, and the scale_ratio of a scaled matrix."""

import numpy as np
import oracle
import pytest
import scipy.linalg
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize("dtype, ranks", [("float64", 1), ("complex128", 3)])
def test_rows_of_unlike_sizes_get_lapacks_pivots(echelon, dtype, ranks):
    cases = [oracle.random_matrix((m, n), dtype) * 1.5 ** np.arange(m)[:, None] * 3.0 ** np.arange(n)
             for m, n in [(40, 40), (40, 9), (9, 40)]]
    cases.append(np.diag([1e300, 1e-300]).astype(dtype))
    echelon.batch([f"lu {echelon.save(f'{at}.h5', a)} --as-lapack --block 8 -o {at}.out.h5" for at, a in enumerate(cases)]
                  + ["lu 0.h5 -o scaled.h5"], ranks=ranks)
    for at, a in enumerate(cases):
        assert_array_equal(echelon.load(f"{at}.out.h5", "permutation"), scipy.linalg.lu(a)[0].argmax(axis=0))
        assert_allclose(echelon.load(f"{at}.out.h5", "LU"), scipy.linalg.lu_factor(a)[0], rtol=1e-9)
    assert (echelon.load("scaled.h5", "permutation") != echelon.load("0.out.h5", "permutation")).any()


def test_the_scale_ratio_says_what_rcond_leaves_out(echelon):
    graded = echelon.save("graded.h5", np.diag([1, 2.0**-80]))
    plain, *scaled = (report["result"] for report in
                      echelon.batch(["lu gen:spd:4", f"lu {graded}", f"cholesky {graded}", f"inverse {graded}"]))
    assert "scale_ratio" not in plain
    for result in scaled:
        assert result["rcond"] == 1 and result["scale_ratio"] == 2.0**-80
