"""Files that several nodes write, or that something else writes while they are read."""

import time
from collections import defaultdict, namedtuple

import h5py
import numpy as np
import scipy.io

import oracle
from harness import finish
from support import mocks

Call = namedtuple("Call", "process name offset count")
PAGE = 4096


def calls_by_output(log):
    """The calls on each output that was published, without those of the trial before the computation."""
    pending, published = defaultdict(list), {}
    for line in log.read_text().splitlines():
        process, name, offset, count, path = line.split()
        call = Call(int(process), name, int(offset), int(count))
        is_trial = (name, call.offset, call.count) == ("write", 0, 1)
        pending[path] += [] if is_trial else [call]
        if name == "rename":
            published[path[1:].split(".echelon-")[0]] = pending.pop(path)
    return published


def assert_safe_on_nfs(calls, size):
    """With each rank on a node of its own. A client widens a write to the whole page if it has cached that page,
    can read it, or believes that it lies past the end of the file; and it sends nothing before a sync."""
    owner = calls[-1].process
    writers = {call.process for call in calls if call.name in ("write", "update")}
    for writer in writers:
        assert [call.name for call in calls[:-1] if call.process == writer][-1] == "sync"
    if writers == {owner}:
        return
    forget = max(at for at, call in enumerate(calls) if call.name == "forget")
    layout, values = calls[:forget + 1], calls[forget + 1:-1]
    assert {call.process for call in layout} == {owner} and layout[-2].name == "sync"
    assert [call.offset for call in layout if call.name == "resize"][-1] == size
    assert {call.name for call in values} == {"write", "sync"}
    spans = sorted((call.offset, call.offset + call.count) for call in values if call.name == "write")
    assert all(end <= begin for (_, end), (begin, _) in zip(spans, [*spans[1:], (size, size)]))


def test_the_calls_come_in_the_order_that_nfs_needs(echelon):
    a = oracle.random_matrix((50, 50), "float64")
    echelon.save("a.h5", a)
    echelon.save("v.h5", a.ravel())
    steps = {f"{name}-{order}.{extension}": f"convert {name}.h5 --output-order {order}"
             for name in "av" for order in ("row", "column") for extension in ("h5", "npy", "csv", "mtx")}
    steps["lu.h5"] = "lu a.h5"
    log = echelon.folder / "calls"
    echelon.batch([f"{step} --block 7 -o {name}" for name, step in steps.items()], ranks=3, env=mocks.file_calls(log))
    outputs = calls_by_output(log)
    for name in steps:
        assert_safe_on_nfs(outputs[name], (echelon.folder / name).stat().st_size)
    for name in ("a-row.h5", "a-row.npy", "v-row.h5", "v-column.npy", "lu.h5"):
        assert len({call.process for call in outputs[name] if call.name == "write"}) == 3
    assert (np.load(echelon.folder / "a-row.npy") == a).all() and (echelon.load("v-row.h5", "A") == a.ravel()).all()


def test_an_input_that_is_rewritten_during_the_read_is_refused(echelon):
    a, folder = np.full((120, 120), 1234567.0), echelon.folder
    np.save(folder / "changing.npy", a)
    np.savetxt(folder / "changing.csv", a, fmt="%d", delimiter=",")
    scipy.io.mmwrite(folder / "changing.mtx", a, symmetry="general")
    for name in ("changing.h5", "changing-linked.h5", "changing-source.h5", "steady.h5"):
        echelon.save(name, a)
    with h5py.File(folder / "link.h5", "w") as file:
        file["A"] = h5py.ExternalLink("changing-linked.h5", "A")
    with h5py.File(folder / "virtual.h5", "w") as file:
        layout = h5py.VirtualLayout(a.shape, a.dtype)
        layout[:] = h5py.VirtualSource("changing-source.h5", "A", a.shape)
        file.create_virtual_dataset("A", layout)
    names = ["changing.npy", "changing.csv", "changing.mtx", "changing.h5", "link.h5:A", "virtual.h5", "steady.h5"]
    *refused, steady = echelon.batch([f"convert {name} --block 16 -o out{at}.h5" for at, name in enumerate(names)],
                                     keep_going=True, ranks=2, env=mocks.file_calls())
    for name, report in zip(names, refused):
        assert report["exit_code"] == 3 and "changed while it was read" in report["message"], name
    assert "changing-source.h5 changed" in refused[-1]["message"]
    assert steady["exit_code"] == 0 and [name for name in echelon.files() if "out" in name] == ["out6.h5"]


def test_an_input_that_changes_between_two_reads_is_refused(echelon):
    np.save(echelon.folder / "a.npy", np.eye(8))
    (echelon.folder / "a.job").write_text("cholesky a.npy\ncholesky a.npy --repeat 1000000\n")
    process = echelon.start("run a.job")
    next(line for line in process.stdout if line.startswith("[2/2]"))
    deadline = time.monotonic() + 30
    while process.poll() is None and time.monotonic() < deadline:
        time.sleep(0.3)
        with open(echelon.folder / "a.npy", "r+b") as file:
            file.seek(-8, 2)
            file.write(np.float64(2).tobytes())
    _, stderr = finish(process, 5)
    assert process.returncode == 3 and "changed while it was read" in stderr


def test_a_cholesky_factor_leaves_its_zeros_unwritten(echelon):
    n, log = 3072, echelon.folder / "calls"
    echelon(f"cholesky gen:identity:{n} --scale 4 -o u.npy", ranks=2, env=mocks.file_calls(log))
    calls = calls_by_output(log)["u.npy"]
    assert_safe_on_nfs(calls, (echelon.folder / "u.npy").stat().st_size)
    assert sum(call.count for call in calls if call.name == "write") < 8 * n * n / 2
    assert (np.load(echelon.folder / "u.npy") == 2 * np.eye(n)).all()
