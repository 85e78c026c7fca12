"""The generated matrices."""

import numpy as np
from scipy import stats

from harness import TYPES

KINDS = ("random", "integers", "spd", "identity", "hilbert", "ramp", "fourier")


def generate(echelon, arguments, **settings):
    echelon.batch([f"generate {line} -o g{at}.h5" for at, line in enumerate(arguments)], **settings)
    return [echelon.load(f"g{at}.h5", "A") for at in range(len(arguments))]


def test_each_kind_follows_its_formula(echelon):
    order = 200
    random, integers, spd, identity, hilbert, ramp, fourier, both, hermitian = generate(
        echelon, [f"{kind} {order}" for kind in KINDS] + [f"{kind} {order} --type complex128" for kind in KINDS[:3:2]]
    )
    i, j = np.indices((order, order))
    for sample in (random, both.real, both.imag):
        assert 0 <= sample.min() and sample.max() < 1 and len(np.unique(sample)) == sample.size
        assert abs(np.histogram(sample, 10, (0, 1))[0] / sample.size - 0.1).max() < 0.01
        assert abs(np.corrcoef(sample.ravel(), both.imag.T.ravel())[0, 1]) < 0.03
    assert np.array_equal(np.unique(integers), np.arange(100))
    assert np.array_equal(spd, (random + random.T) / 2 + order * np.eye(order))
    assert np.array_equal(hermitian, (both + both.conj().T) / 2 + order * np.eye(order))
    assert np.array_equal(identity, np.eye(order))
    assert np.array_equal(hilbert, 1 / (i + j + 1))
    assert np.array_equal(ramp, np.arange(1, order + 1))
    assert fourier.dtype == np.complex128 and abs(fourier - np.fft.fft(np.eye(order))).max() < 2e-15


def test_normal_entries_are_standard_normal_and_independent(echelon):
    real, both, corner = generate(echelon, ["normal 300", "normal 300 --type complex128",
                                            "normal 7x9 --block 2 --type float32"], ranks=2)
    for sample in (real, both.real * 2**0.5, both.imag * 2**0.5):
        assert stats.kstest(sample.ravel(), "norm").pvalue > 0.001
        assert abs(np.linalg.norm(sample, 2) / (2 * 300**0.5) - 1) < 0.05
    assert abs(np.corrcoef(both.real.ravel(), both.imag.ravel())[0, 1]) < 0.015
    assert np.array_equal(corner, real[:7, :9].astype("float32"))


def test_entries_depend_on_seed_row_and_column_alone(echelon):
    lines = [f"{kind} 37" for kind in KINDS] + [f"random 37 --type {dtype}" for dtype in TYPES]
    alone = generate(echelon, lines + ["random 5x50", "random 37 --seed 2"], ranks=1)
    spread = generate(echelon, [f"{line} --block 3 --kernels gpu" for line in lines], ranks=3)
    assert all(np.array_equal(first, second) for first, second in zip(alone, spread))
    random, (single, _, _, both, wide, reseeded) = alone[0], alone[len(KINDS):]
    assert np.array_equal(single, random.astype("float32")) and np.array_equal(both.real, random)
    assert np.array_equal(wide[:, :37], random[:5])
    assert not (reseeded == random).any()
    echelon("convert gen:random:5x50 --transpose -o t.h5")
    assert np.array_equal(echelon.load("t.h5", "A"), wide.T)


def test_impossible_requests(echelon):
    assert "hilbert" in echelon("generate hilbrt 4", expect=2).stderr
    for name in ("gen:spd:3x4", "gen:random:0", "gen:random:3x", "gen:random"):
        echelon(f"convert {name}", expect=2)
    assert "imaginary" in echelon("generate fourier 4 --type float64", expect=3).stderr
    echelon("generate random 99999999999999999999", expect=5)
