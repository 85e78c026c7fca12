"""A damaged factor file gives the right answer or a refusal, and a whole one opens whatever its owner has added."""

import shutil

import h5py
import numpy as np
import pytest

from campaigns.damage_campaign import SECTORS, X, bits_in_use, factor_files, flipped, solve_damaged
from support.reading import DATA


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_factors_are_never_taken_for_a_matrix(echelon, ranks):
    """One bit has turned the operation lu into mu."""
    for name in ("flipped_factor.h5", "flipped_factor_b.npy"):
        shutil.copy(DATA / "faults" / name, echelon.folder)
    reports = echelon.batch(["solve flipped_factor.h5 flipped_factor_b.npy", "inverse flipped_factor.h5",
                             "gram flipped_factor.h5", "gram flipped_factor.h5:/LU"], keep_going=True, ranks=ranks)
    assert [report["exit_code"] for report in reports] == [3, 3, 3, 0]
    assert "factor the matrix again" in reports[0]["message"]


def bits_after(content, text, offsets, bit):
    return [8 * (content.index(text) + offset) + bit for offset in offsets] if text in content else []


def test_flipped_bits(echelon):
    """A sample of all, and the places where the HDF5 library would crash or loop, or a flip would go unseen."""
    rng = np.random.default_rng(0)
    for name, (content, matrix, rhs) in factor_files(echelon).items():
        determinant = np.float64(np.linalg.slogdet(matrix)[1]).tobytes()[3:]
        bits = {*rng.choice(bits_in_use(content), 40),
                *bits_after(content, b"GCOL", range(8, 56, 4), 4), *bits_after(content, b"main_dataset", range(-6, 54, 3), 6),
                *bits_after(content, b"order", [0], 0), *bits_after(content, b"column\0", [0], 0),
                *bits_after(content, b"row_labels\0", [3, 10], 1), 8 * content.rindex(determinant) + 20}
        faults, codes = solve_damaged(echelon, content, matrix, rhs, sorted(bits))
        assert not faults and codes[0] and codes[3], name


def bits_of_label_layout(content, find):
    """The low bits of the width, in the type of four bytes of UTF-8, and of the address."""
    places = find(b"\x13\x11\0\0\4\0\0\0") + 4, find(find(b"farmmill").to_bytes(8, "little"))
    return [8 * at + bit for at in places for bit in range(14)]


def test_labels_of_another_width_or_address_are_refused(echelon):
    """Version 0.1.0 has no checksum on either, and any bytes pass for texts."""
    content, matrix, rhs = factor_files(echelon)["old-lu"]
    faults, codes = solve_damaged(echelon, content, matrix, rhs, bits_of_label_layout(content, content.index))
    assert not faults and codes == {3: 28}

    content = (DATA / "format1/outputs/inverse.h5").read_bytes()
    bits = bits_of_label_layout(content, content.rindex)
    bits += [8 * content.index(name) + 8 for name in (b"column_labels", b"echelon_format", b"main_dataset", b"/inverse")]
    for bit in bits:
        (echelon.folder / f"{bit}.h5").write_bytes(flipped(content, bit))
    reports = echelon.batch([f"multiply {bit}.h5 {rhs}" for bit in bits], keep_going=True)
    assert [report["exit_code"] for report in reports] == [3] * len(bits)


def test_an_output_has_all_its_labels_or_none(echelon):
    factor_files(echelon)
    echelon("inverse sectors.csv -o new.h5")
    names = np.array(["farm", "mill", "shop"], "S9")
    edits = [({"column_labels": None}, "are missing"), ({"column_labels": names[:2]}, "are too few"),
             ({"column_labels": names.repeat(2)}, "cannot be read"), ({"row_aliases": names[:2]}, "are too few"),
             ({"row_labels": None, "column_labels": None}, None), ({"row_labels": names, "column_labels": names.astype(object)}, None)]
    cases = [(path, *edit) for path in (echelon.folder / "new.h5", DATA / "format1/outputs/inverse.h5") for edit in edits]
    del cases[len(edits)]  # a file of 0.1.0 does not list what it had
    for at, (path, edit, _) in enumerate(cases):
        with h5py.File(shutil.copy(path, echelon.folder / f"{at}.h5"), "r+") as file:
            for name, labels in edit.items():
                file.pop(name, None)
                if labels is not None:
                    file[name] = labels
    reports = echelon.batch([f"multiply {at}.h5 demand.csv -o {at}.npy" for at in range(len(cases))], keep_going=True)
    for at, ((_, edit, refusal), report) in enumerate(zip(cases, reports)):
        if refusal:
            assert report["exit_code"] == 3 and f"/{next(iter(edit))} {refusal}" in report["message"]
        else:
            demand = (SECTORS @ X)[[2, 0, 1] if edit["row_labels"] is None else [0, 1, 2]]
            assert np.allclose(np.load(echelon.folder / f"{at}.npy").ravel(), np.linalg.solve(SECTORS, demand))


def test_labels_that_their_owner_has_replaced_are_not_taken_for_damaged(echelon):
    """The old row labels stay in a file of 0.1.0, and begin one bit of the address before the columns'."""
    path = echelon.folder / "old.h5"
    letters = np.array([b"a", b"b", b"c", b"d"], h5py.string_dtype("utf-8", 1))
    with h5py.File(path, "w") as file, h5py.File(DATA / "format1/outputs/inverse.h5") as model:
        file.attrs.update(model.attrs)
        file["inverse"] = np.diag([1.0, 2, 3, 4])
        rows, columns = (file.create_dataset(f"{axis}_labels", data=letters).id for axis in ("row", "column"))
        assert rows.get_offset() ^ columns.get_offset() == 4
    replacements = [np.arange(5, 9), np.array([b"w\tx", b"x", b"y", b"z"], h5py.string_dtype("utf-8", 3)),
                    h5py.ExternalLink("old.h5", "/row_labels")]
    for at, labels in enumerate(replacements):
        with h5py.File(shutil.copy(path, echelon.folder / f"{at}.h5"), "r+") as file:
            del file["row_labels"]
            file["row_labels"] = labels
    (echelon.folder / "b.csv").write_text("id,b\nd,1000\nc,100\nb,10\na,1\n")
    echelon.batch([f"multiply {at}.h5 b.csv -o {at}.npy" for at in range(len(replacements))])
    for at in range(len(replacements)):
        assert np.load(echelon.folder / f"{at}.npy").ravel().tolist() == [1, 20, 300, 4000]


def save_penalised(echelon):
    """Its rows are out of order, so its factor file holds the matrix too."""
    np.save(echelon.folder / "a.npy", np.loadtxt(DATA / "faults/penalty.csv", delimiter=",")[::-1])
    np.save(echelon.folder / "b.npy", np.loadtxt(DATA / "faults/penalty_b.csv")[::-1])


@pytest.mark.parametrize("ranks, options", [(1, ""), (2, "--output-order column"), (3, "--type complex128")])
def test_damage_to_any_entry_is_seen(echelon, ranks, options):
    """No probe notices the tiny entries of a penalised matrix, yet its solution hangs on them."""
    save_penalised(echelon)
    echelon(f"lu a.npy {options} --block 1 -o lu.h5", ranks=ranks)
    for at in range(32):
        shutil.copy(echelon.folder / "lu.h5", echelon.folder / f"{at}.h5")
        with h5py.File(echelon.folder / f"{at}.h5", "r+") as file:
            dataset, place = file["LU" if at < 16 else "check/matrix"], divmod(at % 16, 4)
            dataset[place] = 1.5 * dataset[place] or 1e-300
    *damaged, whole = echelon.batch([*(f"solve {at}.h5 b.npy" for at in range(32)), "inverse 0.h5",
                                     "solve lu.h5 b.npy -o x.npy"], keep_going=True, ranks=4 - ranks)
    assert all(report["exit_code"] == 3 and "checksum" in report["message"] for report in damaged)
    assert np.allclose(np.load(echelon.folder / "x.npy").ravel(), [1, -826.8, -61, -3319.2], rtol=1e-12), whole


def test_no_part_of_the_check_may_be_missing(echelon):
    save_penalised(echelon)
    echelon("lu a.npy -o lu.h5")
    with h5py.File(echelon.folder / "lu.h5") as file:
        names = list(file["check"])
    for name in names:
        shutil.copy(echelon.folder / "lu.h5", echelon.folder / f"{name}.h5")
        with h5py.File(echelon.folder / f"{name}.h5", "r+") as file:
            file.move(f"check/{name}", f"check/{name}2")
    reports = echelon.batch([f"solve {name}.h5 gen:ramp:4" for name in names], keep_going=True)
    assert "matrix" in names and {report["exit_code"] for report in reports} == {3}


def test_new_files_have_checksums_on_their_metadata(echelon):
    echelon("lu gen:random:3 -o lu.h5")
    content = bytearray((echelon.folder / "lu.h5").read_bytes())
    content[content.index(b"rcond")] ^= 1
    (echelon.folder / "lu.h5").write_bytes(content)
    with pytest.raises(Exception, match="checksum"), h5py.File(echelon.folder / "lu.h5") as file:
        dict(file.attrs)


def test_what_the_owner_adds_and_removes_is_no_damage(echelon):
    files = factor_files(echelon)
    values = [True, "text", "", b"bytes", ["a", "bc"], np.float16(2), 1j, np.zeros((2, 3)), h5py.Empty("f"),
              np.zeros(2, "i1,f4")]
    commands = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        content, _, rhs = list(files.values())[seed % len(files)]
        (echelon.folder / f"{seed}.h5").write_bytes(content)
        for _ in range(3):
            with h5py.File(echelon.folder / f"{seed}.h5", "r+", libver="latest" if seed > 8 else None) as file:
                file.attrs["command"] = file.attrs["command"] * 3
                for _ in range(5 * seed):
                    place = rng.choice(["/", "/check", file.attrs["main_dataset"]])
                    holder = file[place].attrs if place not in ("/", "/check") or rng.random() < 0.3 else file[place]
                    holder["".join(rng.choice(list("Aamz"), rng.integers(1, 20))) + f"_{rng.integers(1 << 30)}"] = \
                        values[rng.integers(len(values))]
                    own = [name for name in holder if name[-1].isdigit()]
                    if rng.random() < 0.4:
                        del holder[rng.choice(own)]
        commands.append(f"solve {seed}.h5 {rhs} -o {seed}.npy")
    echelon.batch(commands)
    for seed in range(12):
        assert np.allclose(np.load(echelon.folder / f"{seed}.npy").ravel(), X, rtol=1e-14)


def test_a_cholesky_factor_with_a_damaged_row_scale_is_refused(echelon):
    echelon("cholesky gen:spd:5 -o factor.h5")
    with h5py.File(echelon.folder / "factor.h5", "r+") as file:
        file["check/row_scales"][0] *= 2
    assert "damaged" in echelon("solve factor.h5 gen:ramp:5", expect=3).stderr
