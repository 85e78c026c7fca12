"""Differences of entries that share an offset, which rounding must not take first."""

import shutil

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose, assert_array_equal

from harness import ROOT, epsilon, warnings_of

EPOCH = 1760000000000000000
STEPS = np.array([0, 100, 200, 300])


def centered_gram(x, transposes):
    """Subtracting the first row is exact for entries that share an offset."""
    deviations = x - x[0]
    deviations = deviations - deviations.mean(axis=0)
    deviations = deviations.T if transposes else deviations
    return deviations @ deviations.conj().T, np.abs(deviations) @ np.abs(deviations).T


def outputs(echelon, commands, ranks, options=""):
    """The result of each command, none of which may warn. One that keeps its result has none."""
    lines = [line if "--keep" in line else f"{line} -o {ranks}_{at}.npy" for at, line in enumerate(commands)]
    for line, report in zip(commands, echelon.batch(lines, f"--overwrite {options}", ranks=ranks)):
        assert not warnings_of(report), line
    return {line: np.load(echelon.folder / f"{ranks}_{at}.npy") for at, line in enumerate(commands) if "--keep" not in line}


def on_any_rank_count(echelon, commands, options=""):
    alone, *shared = (outputs(echelon, commands, ranks, options) for ranks in (1, 2, 3))
    for found in shared:
        for line in alone:
            assert_array_equal(found[line], alone[line], line)
    return alone


def write_entries(path, a, repeats=False):
    """Matrix Market coordinates with every digit. With `repeats`, a zero is added to each entry."""
    lines = [f"{i + 1} {j + 1} {value!r}" for (i, j), value in np.ndenumerate(a.astype(object)) if value]
    lines += [line.rsplit(" ", 1)[0] + " 0" for line in lines if repeats]
    path.write_text("\n".join(["%%MatrixMarket matrix coordinate real general", f"{len(a)} {a.shape[1]} {len(lines)}", *lines, ""]))


def test_centring_comes_before_narrowing(echelon):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(150, 40)) + np.resize([0, 3, -1e3, 1e9, 1e14], 40)
    x[::3, 0] = 0
    tall = rng.normal(size=(1500, 40)) + np.resize([1e11, 0], 40)
    noise = rng.normal(size=(20, 20))
    z, symmetric = x + 1j * x[::-1], 1e9 + (noise + noise.T)
    for name, a in {"x": x, "fortran": np.asfortranarray(x), "z": z, "upper": np.triu(symmetric), "tall": tall}.items():
        np.save(echelon.folder / f"{name}.npy", a)
    write_entries(echelon.folder / "x.mtx", x, repeats=True)
    shutil.copy(ROOT / "tests/data/faults/offset.csv", echelon.folder)
    small = "--device-memory 160K"
    inputs = {"x.npy": x, "fortran.npy": x, "x.mtx": x, "kept:x": x, "x.npy --scale -4": -4 * x,
              "upper.npy --triangle upper": symmetric, "z.npy --type complex64": z}
    cases = {f"gram --type float32 {name} --center {turn}": (a, turn) for name, a in inputs.items() for turn in ("", "--transpose")}
    cases |= {f"gram --type float32 {name} --center --transpose {limit}": (tall, True)
              for name, limit in (("tall.npy", ""), ("tall.npy", small), ("kept:tall", small))}
    stamps = "gram offset.csv --center --transpose --type float32"
    found = on_any_rank_count(echelon, ["convert x.npy --keep x", f"convert tall.npy --keep tall {small}", stamps, *cases], "--block 8")
    assert_array_equal(found[stamps], [[0.875, 3.5], [3.5, 14]])
    for line, (a, transposes) in cases.items():
        exact, sizes = centered_gram(a, transposes)
        assert (np.abs(found[line] - exact) <= 30 * epsilon("float32") * sizes).all(), line
    whole, *in_slabs = (found[line] for line in cases if "tall" in line)
    for gram in in_slabs:
        assert_array_equal(gram, whole)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_a_constant_column_centres_to_zeros(echelon, ranks):
    x = np.tile([0.1, 1 / 3, -1e-7, 290.15, 0], (365, 1))
    x[:, 4] = np.sin(np.arange(365))
    np.save(echelon.folder / "x.npy", x)
    np.save(echelon.folder / "single.npy", x.astype("float32"))
    np.save(echelon.folder / "constant.npy", x[:, :4] * (1 + 0.7j))
    lines = [f"gram {name} --center --transpose" for name in ("x.npy", "x.npy --type float32", "single.npy", "x.npy --scale 0.3")]
    *grams, of_rows = outputs(echelon, [*lines, "gram constant.npy --center"], ranks).values()
    for line, gram in zip(lines, grams):
        assert not gram[:4].any() and gram[4, 4] > 0, line
    assert not of_rows.any()
    assert echelon(f"cholesky {ranks}_0.npy", expect=4, ranks=ranks).result["failed_minor"] == 1


def test_the_diagonal_changes_before_narrowing(echelon):
    rates = np.array([[-3, 1, 2], [4, -5, 1], [0, 2, -2]]) * 1e-11
    chain = np.eye(3) + rates
    sparse = np.array([[0, 1e-9, 0], [0, 1 + 1e-9, 0], [0, 0, 1]])
    v = np.array([-0.1, 1e5 / 3, 7e-3])
    near = rates - np.diag(v)
    arrays = {"chain": chain, "near": near, "v": v, "tiny": rates * 1e-40, "ones": np.eye(3, dtype="float32"),
              "hermitian": np.eye(3) + 1j * (rates - rates.T) + rates + rates.T,
              "whole": np.diag(EPOCH + STEPS[1:]), "minus": -(EPOCH + STEPS[:3] + 1)}
    for name, a in arrays.items():
        np.save(echelon.folder / f"{name}.npy", a)
    write_entries(echelon.folder / "sparse.mtx", sparse, repeats=True)
    cases = {"chain.npy --scale -1 --shift 1 --type float32": np.eye(3) - chain,
             "kept:chain --scale -1 --shift 1 --transpose --type float32": np.eye(3) - chain.T,
             "chain.npy --scale 4i --shift=-4i --type complex64": 4j * (chain - np.eye(3)),
             "hermitian.npy --triangle lower --shift -1 --type complex64": arrays["hermitian"] - np.eye(3),
             "sparse.mtx --shift -1 --type float32": sparse - np.eye(3),
             "near.npy --add-diagonal v.npy --type float32": near + np.diag(v),
             "tiny.npy --scale 1e51 --type float32": rates * 1e11,
             "tiny.npy --scale 1e51 --shift 1 --type float32": rates * 1e11 + np.eye(3),
             "ones.npy --shift -0.999999999": np.eye(3) * (1 - 0.999999999),
             f"whole.npy --shift -{EPOCH}": np.diag(STEPS[1:]),
             "whole.npy --add-diagonal minus.npy": 99 * np.eye(3)}
    found = on_any_rank_count(echelon, ["convert chain.npy --keep chain", *(f"convert {line}" for line in cases)], "--block 1")
    for (line, exact), converted in zip(cases.items(), found.values()):
        assert_allclose(converted, exact, rtol=3e-7, err_msg=line)


def test_the_diagonal_is_that_of_the_labels(echelon):
    (echelon.folder / "crossed.csv").write_text(",b,a\na,0.1,0.2\nb,0.3,0.4\n")
    echelon("convert crossed.csv --shift 1 --type float32 -o shifted.npy")
    assert_allclose(np.load(echelon.folder / "shifted.npy"), [[1.2, 0.1], [0.4, 1.3]], rtol=3e-7)


def write_whole_numbers(folder):
    """Files of the steps above an offset that leaves a double no digits for them."""
    signed, unsigned = (EPOCH + STEPS)[:, None], np.uint64(2**64 - 1000) + STEPS.astype("uint64")[:, None]
    texts = {"epoch.csv": [EPOCH + int(step) for step in STEPS], "negative.csv": [f"-{EPOCH + int(step)}.0" for step in STEPS],
             "longer.csv": [10**25 - 150 + int(step) for step in STEPS]}
    for name, numbers in texts.items():
        (folder / name).write_text("".join(f"{number}\n" for number in numbers))
    for name, a in {"signed": signed, "unsigned": unsigned, "swapped": (-signed).astype(">i8"), "extended": signed.astype(np.longdouble)}.items():
        np.save(folder / f"{name}.npy", a)
    np.savez_compressed(folder / "archive.npz", t=signed)
    with h5py.File(folder / "t.h5", "w") as file:
        file["signed"] = signed
        file.create_dataset("unsigned", data=unsigned, compression="gzip")
    scipy.io.savemat(folder / "t.mat", {"signed": signed, "unsigned": unsigned})
    scipy.io.mmwrite(folder / "array.mtx", signed)
    write_entries(folder / "entries.mtx", signed)
    return [*texts, "signed.npy", "unsigned.npy", "swapped.npy", "extended.npy", "archive.npz", "t.h5:signed",
            "t.h5:unsigned", "t.mat:signed", "t.mat:unsigned", "array.mtx", "entries.mtx"]


def test_whole_numbers_beyond_a_double_are_subtracted_exactly(echelon):
    names = write_whole_numbers(echelon.folder)
    if "built without matio" in echelon("inspect t.mat", expect=None).stderr:
        names = [name for name in names if not name.startswith("t.mat")]
    (echelon.folder / "seconds.csv").write_text("".join(f"1760000000.{step:09}\n" for step in STEPS))
    (echelon.folder / "years.csv").write_text("".join(f"{start + step},{step}\n" for start in (0, EPOCH) for step in STEPS))
    kernels = [f"kernel exponential {name} --length 100" for name in names]
    kernels += ["kernel exponential seconds.csv --length 1e-7", "kernel exponential signed.npy epoch.csv --length 100"]
    grams = [f"gram {name} --center --transpose" for name in [*names, "epoch.csv --type float32"]]
    others = ["kernel exponential years.csv --length 100,1e30", "gram seconds.csv --center --transpose"]
    found = on_any_rank_count(echelon, [*kernels, *grams, *others], "--block 1")
    exact = np.exp(-np.abs(np.subtract.outer(STEPS, STEPS)) / 100)
    for line in kernels:
        assert_allclose(found[line], exact, rtol=1e-14, err_msg=line)
    for line in grams:
        assert_array_equal(found[line], [[50000]], line)
    assert_allclose(found[others[0]], np.kron(np.eye(2), exact), rtol=1e-14)
    assert_allclose(found[others[1]], [[5e-14]], rtol=1e-14)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_whole_numbers_are_refused_only_where_their_differences_are_lost(echelon, ranks):
    spread = np.array([[EPOCH + 1, 3], [2 * EPOCH + 1, 2**60 + 1]])
    for name, a in {"stamps": EPOCH + STEPS, "row": (EPOCH + STEPS)[None], "spread": spread, "exact": EPOCH + 256 * STEPS}.items():
        np.save(echelon.folder / f"{name}.npy", a)
    refused = ["convert stamps.npy", "convert row.npy", "dft stamps.npy", "dft row.npy"]
    for line, report in zip(refused, echelon.batch(refused, "--block 1", keep_going=True, ranks=ranks)):
        assert report["exit_code"] == 3 and "subtract an offset" in report["message"], line
    stamps = (EPOCH + STEPS).astype(float)
    accepted = {"convert stamps.npy --type float64": stamps, "convert spread.npy": spread.astype(float),
                "convert exact.npy": EPOCH + 256.0 * STEPS, "dft spread.npy": np.fft.fft(spread),
                "gram row.npy": [[float(sum((EPOCH + int(step)) ** 2 for step in STEPS))]],
                "solve gen:identity:4 stamps.npy": stamps}
    for (line, exact), found in zip(accepted.items(), outputs(echelon, accepted, ranks).values()):
        assert_allclose(found, exact, rtol=1e-15, err_msg=line)
