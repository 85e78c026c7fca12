"""Outputs read back to the same bits, and nothing is lost when writing goes wrong."""

import os
import resource
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest
import scipy.io

import harness
from harness import warnings_of
from support.reading import A, DATA, Refused, check_reads, random_matrix

EARLIER = b"the earlier output\n"


def awkward_matrix(dtype):
    values = random_matrix(11, 7, dtype)
    limits = np.finfo(dtype)
    values[0, :6] = [-0.0, limits.max, limits.tiny, limits.tiny * limits.eps, 0.1, 1e22]
    values[1] = -values[0]
    return values


def read_back(path, order):
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            assert file.attrs["order"] == order and file["A"].chunks is None
            return file["A"][()].T if order == "column" else file["A"][()]
    if path.suffix == ".csv":
        rows = path.read_text().splitlines()
        return np.array([[(complex if "j" in cell else float)(cell) for cell in row.split(",")] for row in rows])
    return np.load(path) if path.suffix == ".npy" else scipy.io.mmread(str(path))


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_format_reads_back_to_the_same_bits(echelon, ranks):
    commands, outputs = [], []
    for dtype in harness.TYPES:
        echelon.save("in.h5", awkward_matrix(dtype), dtype)
        for suffix in ("h5", "npy", "mtx", "csv"):
            for order in ("row", "column"):
                name = f"{dtype}{order}.{suffix}"
                commands += [
                    f"convert in.h5:{dtype} -o {name} --output-order {order}",
                    f"convert {name} --type {dtype} -o {name}.npy",
                ]
                outputs.append((echelon.folder / name, order, dtype))
    echelon.batch(commands, "--block 2", ranks=ranks)
    for path, order, dtype in outputs:
        original = awkward_matrix(dtype)
        assert np.array_equal(read_back(path, order), original), path.name
        assert np.load(f"{path}.npy").tobytes() == original.tobytes(), path.name
    assert np.load(echelon.folder / "float64column.npy").flags.f_contiguous


def test_text_of_several_tiles_and_vectors(echelon):
    echelon.batch([
        *(f"generate integers 750x730 -o a.{suffix}" for suffix in ("npy", "mtx", "csv")),
        *(f"generate ramp 50 -o v.{suffix} --output-order column" for suffix in ("h5", "npy", "mtx", "csv")),
    ], "--block 7", ranks=2)
    whole, ramp = np.load(echelon.folder / "a.npy"), np.arange(1.0, 51)
    assert np.array_equal(np.loadtxt(echelon.folder / "a.csv", delimiter=","), whole)
    assert np.array_equal(np.loadtxt(echelon.folder / "a.mtx", skiprows=2), whole.T.ravel())
    check_reads(echelon, {"a.csv": whole, "a.mtx": whole, "v.h5": ramp, "v.npy": ramp, "v.csv": ramp,
                          "v.mtx": ramp[:, None]})


def contents(path):
    """The names, shapes and types of the datasets, and the kinds of the root attributes."""
    with h5py.File(path) as file:
        found = {name: type(value) for name, value in file.attrs.items()}
        file.visititems(lambda name, item: found.update({name: (getattr(item, "shape", 0), getattr(item, "dtype", 0))}))
        return found


def test_format_1_is_still_read_and_written(echelon):
    """The fixtures hold the factors of this matrix; they are never made again."""
    shutil.copytree(DATA / "format1", echelon.folder, dirs_exist_ok=True)
    matrix, x = np.array([[4, 2j, 0], [-2j, 5, 6], [0, 6, 25]]), np.array([1, 2, 3])
    echelon.save("a.h5", matrix)
    echelon.save("b.h5", matrix @ x)
    echelon.batch([
        "solve cholesky.h5 b.h5 -o x1.h5",
        "solve lu_by_columns.h5 b.h5 -o x2.h5",
        "cholesky a.h5 -o new_cholesky.h5",
        "lu a.h5 --output-order column -o new_lu_by_columns.h5",
    ])
    for name in ("x1.h5", "x2.h5"):
        assert abs(echelon.load(name, "X") - x).max() < 1e-14
    for name in ("cholesky.h5", "lu_by_columns.h5"):
        now = contents(echelon.folder / f"new_{name}")
        assert {key: now.get(key) for key in contents(echelon.folder / name)} == contents(echelon.folder / name)
    with h5py.File(echelon.folder / "x2.h5", "a") as file:
        assert (file.attrs["echelon_format"], file.attrs["operation"]) == (1, "solve")
        file.attrs["echelon_format"] = 2
    upper = [[2, 1j, 0], [0, 2, 3], [0, 0, 4]]
    reports = check_reads(echelon, {"cholesky.h5": upper, "x2.h5": Refused("newer"),
                                    "lu_by_columns.h5": echelon.load("lu_by_columns.h5", "LU").T})
    assert "/permutation" in warnings_of(reports["lu_by_columns.h5"])[0]


def test_an_input_is_never_replaced(echelon):
    folder = echelon.folder
    echelon("generate spd 3 -o a.h5")
    (folder / "sub").mkdir()
    (folder / "soft.h5").symlink_to("a.h5")
    os.link(folder / "a.h5", folder / "hard.h5")
    with h5py.File(folder / "outer.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("a.h5", "/A")
        layout = h5py.VirtualLayout((3, 3), "f8")
        layout[:] = h5py.VirtualSource("a.h5", "A", (3, 3))
        file.create_virtual_dataset("virtual", layout)
    before = (folder / "a.h5").read_bytes()
    for command in [
        *(f"convert a.h5:/A -o {name}" for name in ("a.h5", "sub/../a.h5", folder / "a.h5", "soft.h5", "hard.h5")),
        *(f"convert {name} -o a.h5" for name in ("soft.h5", "outer.h5:linked", "outer.h5:virtual")),
        "solve gen:spd:3 a.h5 -o a.h5",
    ]:
        assert "never replaced" in echelon(f"{command} --overwrite", expect=2).stderr, command
    assert (folder / "a.h5").read_bytes() == before


def test_only_echelons_files_are_replaced_unasked(echelon):
    folder = echelon.folder
    echelon.save("foreign.h5", A)
    (folder / "notes.csv").write_bytes(EARLIER)
    (folder / "empty.h5").touch(0o600)
    (folder / "link.h5").symlink_to("empty.h5")
    for name in ("foreign.h5", "notes.csv"):
        assert "--overwrite" in echelon(f"generate spd 3 -o {name}", expect=2).stderr
    assert np.array_equal(echelon.load("foreign.h5", "A"), A) and (folder / "notes.csv").read_bytes() == EARLIER
    echelon("generate spd 3 -o empty.h5")
    echelon("generate identity 2 -o link.h5")
    assert (folder / "link.h5").is_symlink() and (folder / "empty.h5").stat().st_mode & 0o777 == 0o600
    assert np.array_equal(echelon.load("empty.h5", "A"), np.eye(2))
    echelon("generate identity 2 -o notes.csv --overwrite")
    assert (folder / "notes.csv").read_text() == "1,0\n0,1\n"


def test_an_unwritable_output_is_found_before_the_computation(echelon):
    """The matrix is not positive definite, which would be exit 4."""
    (echelon.folder / "folder").mkdir()
    os.mkfifo(echelon.folder / "pipe")
    for name in ("absent/u.h5", "folder", "pipe", "x" * 300):
        assert name in echelon(f"cholesky gen:identity:3 --scale -1 -o {name}", expect=5).stderr
    assert "HDF5" in echelon("lu gen:identity:3 -o lu.npy", expect=2).stderr
    assert echelon.files() == ["folder", "pipe"]


# In a mount namespace of its own, so that nothing outlives the test.
SMALL_DISK = 'mount -t tmpfs -o size=256k none disk && cp earlier "disk/$0" && "$@"; code=$?; cp -a disk after; exit $code'


@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
def test_a_full_disk_on_four_ranks(tmp_path, name):
    (tmp_path / "disk").mkdir()
    (tmp_path / "earlier").write_bytes(EARLIER)
    isolate = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*isolate, "mount", "-t", "tmpfs", "none", "disk"], cwd=tmp_path,
                                                     capture_output=True).returncode:
        pytest.skip("this system lets no process mount a small disk of its own")
    echelon = harness.Echelon(tmp_path, lambda ranks: [*isolate, "sh", "-c", SMALL_DISK, name, *harness.launcher(ranks)])
    run = echelon(f"generate random 300 --block 16 --overwrite -o disk/{name}", ranks=4, expect=5)
    assert run.stderr.count("No space left") == 1
    assert {path.name: path.read_bytes() for path in (tmp_path / "after").iterdir()} == {name: EARLIER}


def test_a_file_size_limit(echelon):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8 << 20, 8 << 20))

    echelon("generate random 3")  # so that the limit does not meet the device's cache of kernels
    overflows = "--scale 1e308 --shift 1e308"  # never reached where the size is known beforehand
    for name, options in {"out.h5": overflows, "out.npy": overflows, "out.mtx": ""}.items():
        (echelon.folder / name).write_bytes(EARLIER)
        run = echelon(f"generate random 1100 {options} --overwrite -o {name}", ranks=1, expect=5, preexec_fn=limit)
        assert "ulimit -f" in run.stderr
    assert {(echelon.folder / name).read_bytes() for name in echelon.files()} == {EARLIER}


@pytest.mark.parametrize("fault", ["write:2:0", "write:3:0", "write:4:0", "write:2:3", "write:3:1", "read:2:3"])
def test_a_failure_at_any_point_keeps_the_earlier_output(echelon, fault):
    echelon.save("a.h5", random_matrix(32, 5))
    (echelon.folder / "out.h5").write_bytes(EARLIER)
    code = 5 if fault.startswith("write") else 3
    echelon("convert a.h5 --block 4 --overwrite -o out.h5", ranks=4, expect=code, env={"ECHELON_INJECT": fault})
    assert echelon.files() == ["a.h5", "out.h5"] and (echelon.folder / "out.h5").read_bytes() == EARLIER


@pytest.mark.parametrize("stop, code", [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 75)])
def test_a_signal_during_the_write(echelon, stop, code):
    def is_writing():
        try:
            return any(path.stat().st_size > 1000 for path in echelon.folder.glob(".out.csv.*.part"))
        except FileNotFoundError:  # the trial file
            return False

    (echelon.folder / "out.csv").write_bytes(EARLIER)
    process = echelon.start("generate random 3000 --overwrite -o out.csv", ranks=1)
    harness.wait_until(is_writing)
    process.send_signal(stop)
    harness.finish(process)
    assert process.returncode == code and (echelon.folder / "out.csv").read_bytes() == EARLIER
    if stop == signal.SIGKILL:
        echelon("generate random 3 --overwrite -o out.csv")
    assert echelon.files() == ["out.csv"]
