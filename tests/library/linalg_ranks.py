"""Run on three ranks: echelon.linalg on a communicator."""

import warnings

import numpy as np
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal

import echelon
from echelon import linalg

warnings.simplefilter("ignore", echelon.EchelonWarning)
comm = MPI.COMM_WORLD
a, b = np.random.default_rng(0).standard_normal((20, 20)), np.arange(20.0)
k = a @ a.T + np.eye(20)


def results():
    return [linalg.solve(a, b), linalg.lu_solve(linalg.lu_factor(a), b, 1), linalg.cho_solve(linalg.cho_factor(k), b),
            linalg.det(a), *linalg.qr(a, pivoting=True), *linalg.eigh(k), *linalg.polar(a[:9]), linalg.lstsq(a[:, :5], b)[0],
            linalg.inv(np.empty((0, 0)))]


def failure(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
    raise AssertionError("not refused")


linalg.configure(block=4)
alone = results()
linalg.configure(comm, block=4)
for found, expected in zip(results(), alone):
    assert_array_equal(found, expected)

assert type(failure(linalg.inv, np.ones((3, 3)))) is linalg.LinAlgError
assert type(failure(linalg.inv, np.full((3, 3), np.nan))) is ValueError
for own in (a[:3], np.full((20, 20), np.nan)):  # one rank's mistake must leave none waiting
    error = failure(linalg.cholesky, own if comm.rank == 1 else k)
    assert type(error) is (ValueError if comm.rank == 1 else echelon.Error), error
assert "differ" in str(failure(linalg.inv, a if comm.rank else np.empty((0, 0))))
assert "differ" in str(failure(linalg.inv, a + comm.rank))
assert_allclose(a @ linalg.solve(a, b), b, atol=1e-11)

noise = np.full(3, 2.0) if comm.rank == 0 else None
assert (echelon.predict(k, b, at=k[:, :3] / 99, variance=noise, comm=comm)["variance"] > 1).all()
linalg.configure()
print("passed")
