"""An input is all the files that its values lie in or are found through."""

import h5py
import numpy as np
import pytest
import scipy.sparse

from support.reading import Refused, check_reads

OLD = np.array([[1.0, 2], [3, 4]])
NEW = OLD + 10


def write(path, **items):
    with h5py.File(path, "w") as file:
        file.update(items)


def write_virtual(path, source, dataset="A"):
    layout = h5py.VirtualLayout((2, 2), "f8")
    layout[:] = h5py.VirtualSource(source, dataset, (2, 2))
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset("A", layout)


def write_numbered(path, pattern):
    """Each source holds one row."""
    unlimited = h5py.h5s.UNLIMITED
    space = h5py.h5s.create_simple((0, 2), (unlimited, 2))
    space.select_hyperslab((0, 0), (unlimited, 1), (1, 1), (1, 2))
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_virtual(space, pattern, b"A", h5py.h5s.create_simple((2,)))
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"A", h5py.h5t.NATIVE_DOUBLE, space, dcpl=creation)


def write_external(path, raw):
    with h5py.File(path, "w") as file:
        file.create_dataset("A", (2, 2), "f8", external=[(raw, 0, 32)])


def write_fronts(folder):
    """Returns the files that a job names. None of them holds a value."""
    (folder / "far").mkdir()
    write(folder / "link.h5", A=h5py.ExternalLink("data.h5", "A"))
    write(folder / "chain.h5", A=h5py.ExternalLink("switch.h5", "A"))
    write(folder / "fixed.h5", old=OLD, new=NEW)
    write(folder / "group.h5", root=h5py.ExternalLink("data.h5", "/"), A=h5py.SoftLink("/root/A"))
    write_virtual(folder / "virtual.h5", "data.h5")
    write_virtual(folder / "nested.h5", "virtual.h5")
    write_virtual(folder / "virtual_link.h5", "link.h5")
    write(folder / "own.h5", B=h5py.ExternalLink("data.h5", "A"))
    write_virtual(folder / "own.h5", ".", "B")
    write_virtual(folder / "prefixed.h5", "far_data.h5")
    write_numbered(folder / "numbered.h5", b"row%b.h5")
    write_external(folder / "external.h5", str(folder / "far" / "values.bin"))
    write_external(folder / "prefixed_external.h5", "values.bin")
    write_virtual(folder / "virtual_external.h5", "external.h5")
    with h5py.File(folder / "sparse.h5", "w") as file:
        pattern, group = scipy.sparse.csc_matrix(OLD), file.create_group("A")
        group.attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=2)
        group.update(jc=pattern.indptr, ir=pattern.indices, data=h5py.ExternalLink("data.h5", "by_columns"))
    return [path.name for path in sorted(folder.glob("*.h5")) if path.name != "fixed.h5"]


def write_values(folder, values):
    write(folder / "data.h5", A=values, by_columns=values.T.ravel())
    write(folder / "far" / "far_data.h5", A=values)
    write(folder / "switch.h5", A=h5py.ExternalLink("fixed.h5", "new" if values is NEW else "old"))
    for number, row in enumerate(values):
        write(folder / f"row{number}.h5", A=row)
    values.tofile(folder / "far" / "values.bin")


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_resume_sees_the_data_behind_links(echelon, ranks):
    def resume():
        reports = echelon.batch(commands, "--resume", ranks=ranks,
                                env={"HDF5_VDS_PREFIX": "nowhere:far", "HDF5_EXTFILE_PREFIX": "${ORIGIN}/far"})
        return {report["status"] for report in reports}

    fronts = write_fronts(echelon.folder)
    commands = [*(f"convert {name}:A -o {name}.npy" for name in fronts),
                "convert link.h5:A --keep A", "convert kept:A -o kept.npy"]
    for values in OLD, NEW:
        write_values(echelon.folder, values)
        assert resume() == {"ok"}
        assert not [name for name in [*fronts, "kept"] if not np.array_equal(np.load(echelon.folder / f"{name}.npy"), values)]
    assert resume() == {"skipped"}


def test_a_step_follows_the_one_that_writes_behind_its_link(echelon):
    write(echelon.folder / "link.h5", A=h5py.ExternalLink("data.h5", "inverse"))
    commands = ["inverse a.npy -o data.h5", "convert link.h5:A --keep A", "convert kept:A -o x.npy"]
    for values in OLD, NEW:
        np.save(echelon.folder / "a.npy", values)
        echelon.batch(commands, "--resume")
        assert np.allclose(np.load(echelon.folder / "x.npy") @ values, np.eye(2))
    np.save(echelon.folder / "a.npy", np.ones((2, 2)))
    assert [report["exit_code"] for report in echelon.batch(commands, "--resume", keep_going=True)] == [4, 3, 3]


def test_files_behind_other_links_are_needed_and_never_replaced(echelon):
    write_fronts(echelon.folder)
    write_virtual(echelon.folder / "loop.h5", "loop.h5")
    check_reads(echelon, {"nested.h5:A": Refused("data.h5"), "loop.h5:A": Refused("levels deep")})
    write_values(echelon.folder, OLD)
    reports = echelon.batch(["convert nested.h5:A -o data.h5", "convert chain.h5:A -o switch.h5",
                             "convert numbered.h5:A -o row1.h5"], "--overwrite", keep_going=True)
    assert all("never replaced" in report["message"] for report in reports)
