"""qr with LAPACK's signs, reflectors and pivots."""

import numpy as np
import oracle
import pandas
import pytest
import scipy.linalg
from harness import epsilon
from numpy.testing import assert_allclose, assert_array_equal

SHAPES = [(1, 1), (1, 5), (6, 1), (23, 23), (17, 40), (200, 5)]


@pytest.mark.sanitized
@pytest.mark.parametrize("dtype, ranks", [("float64", 1), ("complex128", 3), ("float32", 2)])
def test_reflectors_signs_and_pivots_are_lapacks(echelon, dtype, ranks):
    cases = [(oracle.random_matrix(shape, dtype), pivots) for shape in SHAPES for pivots in (False, True)]
    echelon.batch([f"qr {echelon.save(f'{at}.h5', a)} --mode raw {'--pivot' * pivots} --block 4 -o {at}.out.h5"
                   for at, (a, pivots) in enumerate(cases)], ranks=ranks)
    for at, (a, pivots) in enumerate(cases):
        (packed, tau), r, *order = scipy.linalg.qr(a, mode="raw", pivoting=pivots)
        expected = {"R": r, "tau": tau, "V": np.tril(packed[:, :len(r)], -1) + np.eye(len(a), len(r)),
                    "Q": scipy.linalg.qr(a, mode="economic", pivoting=pivots)[0], **dict(zip(["permutation"], order))}
        for name, values in expected.items():
            found = echelon.load(f"{at}.out.h5", name)
            assert found.shape == values.shape, (at, name)
            assert_allclose(found, values, rtol=0, atol=2000 * epsilon(dtype), err_msg=f"{at} {name}")


def test_pivoting_reveals_the_rank_in_any_units(echelon):
    low_rank = oracle.random_matrix((30, 4), "float64") @ oracle.random_matrix((4, 20), "float64")
    cases = {"low_rank": low_rank, "zero": 0 * low_rank, "ones": np.ones((9, 12)), "hilbert": scipy.linalg.hilbert(11),
             "units": oracle.random_matrix((12, 7), "float64") * 10.0 ** np.array([-300, 5, 300, -100, 0, 200, -200])}
    for ranks in (1, 4):
        echelon.batch([f"qr {echelon.save(f'{name}{ranks}.h5', a)} --pivot --block 2 --verify full -o {name}{ranks}.out.h5"
                       for name, a in cases.items()], ranks=ranks)
    for name, a in cases.items():
        q, r, order = (echelon.load(f"{name}1.out.h5", dataset) for dataset in ("Q", "R", "permutation"))
        assert sorted(order) == list(range(a.shape[1])), name
        assert (np.abs(q @ r - a[:, order]) <= 1e-14 * np.abs(a[:, order]).max(axis=0)).all(), name
        assert (np.diff(np.diag(r)) <= 1e-14 * r[0, 0]).all() and (np.diag(r) >= 0).all(), name
        assert_array_equal(echelon.load(f"{name}4.out.h5", "R"), r)
    assert np.count_nonzero(np.diag(echelon.load("low_rank1.out.h5", "R")) > 1e-13) == 4
    assert echelon.load("units1.out.h5", "permutation").tolist() == [2, 5, 1, 4, 3, 6, 0]


def test_the_labels_follow_the_pivots(echelon):
    (echelon.folder / "a.csv").write_text("small,large\n1,0\n0,5\n")
    echelon("qr a.csv --pivot --labels -o r.csv")
    assert pandas.read_csv(echelon.folder / "r.csv")[-2:].to_dict("list") == {"large": [5, 0], "small": [0, 1]}
