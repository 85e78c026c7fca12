"""An output is replaced unasked only while it holds nothing but what echelon wrote."""

import shutil

import h5py
import numpy as np
import pytest

from support.reading import DATA

ADDITIONS = {
    "/notes": lambda file: file.create_dataset("notes", data=[1, 2]),
    "/runs": lambda file: file.create_group("runs"),
    "/check/mine": lambda file: file.create_dataset("check/mine", data=1),
    "/alias": lambda file: file.update(alias=h5py.SoftLink("/U")),
    "/twin": lambda file: file.update(twin=file["U"]),
    "/raw": lambda file: file.update(raw=h5py.ExternalLink("absent.h5", "/A")),
    "/permutation": lambda file: file.create_dataset("permutation", data=[0, 1, 2]),
    "attribute method of /,": lambda file: file.attrs.create("method", "by hand"),
    "attribute units of /U": lambda file: file["U"].attrs.create("units", "m"),
    "attribute rcond of /check": lambda file: file["check"].attrs.create("rcond", 1),
}


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_an_output_with_additions_needs_overwrite(echelon, ranks):
    echelon("cholesky gen:spd:3 -o new.h5", ranks=1)
    named = {}
    for original in (echelon.folder / "new.h5", DATA / "format1/cholesky.h5"):
        for phrase, add in ADDITIONS.items():
            path = echelon.folder / f"{len(named)}.h5"
            shutil.copyfile(original, path)
            with h5py.File(path, "r+") as file:
                add(file)
            named[path] = phrase, path.read_bytes()
    reports = echelon.batch([*(f"cholesky gen:spd:4 -o {path.name}" for path in named), "cholesky gen:spd:4 -o new.h5"],
                            keep_going=True, ranks=ranks)
    assert reports[-1]["exit_code"] == 0
    for (path, (phrase, content)), report in zip(named.items(), reports):
        assert report["exit_code"] == 2 and phrase in report["message"] and "--overwrite" in report["message"]
        assert path.read_bytes() == content
    echelon("generate identity 2 -o 0.h5 --overwrite", ranks=ranks)
    assert np.array_equal(echelon.load("0.h5", "A"), np.eye(2))


def test_untouched_outputs_of_every_version_are_replaced(echelon):
    for path in (DATA / "format1").rglob("*.h5"):
        shutil.copyfile(path, echelon.folder / path.name)
    names = echelon.files()
    (echelon.folder / "a.csv").write_text(",x,y\nx,2,1\ny,1,3\n")
    echelon.batch([f"{command} -o {name}" for command in ("lu a.csv", "eigen a.csv", "generate identity 2") for name in names])
    assert len(names) > 10 and all(np.array_equal(echelon.load(name, "A"), np.eye(2)) for name in names)


def test_resume_skips_an_annotated_output_and_does_not_replace_it(echelon):
    np.save(echelon.folder / "a.npy", np.eye(2))
    (echelon.folder / "a.job").write_text("inverse a.npy -o x.h5\n")
    echelon("run a.job")
    echelon.save("x.h5", [7], "notes")
    assert "up to date" in echelon("run a.job --resume").stdout
    np.save(echelon.folder / "a.npy", 2 * np.eye(2))
    assert "/notes" in echelon("run a.job --resume", expect=2).stderr
    assert echelon.load("x.h5", "notes") == [7]
