"""The labels of pandas's HDF5 files are those that its `to_csv` writes. pandas_indexes.py wrote the files."""

import json
import lzma
import zoneinfo
from datetime import datetime

import h5py
import numpy as np
import pytest

from harness import warnings_of
from support.reading import DATA
from support.tables import write_table

VALUES = np.arange(9.0).reshape(3, 3)
# The table format pickles its columns' names. The others are objects, which are not read.
PLAIN_NAMES = ("words", "whole", "unsigned", "fractions", "extremes", "logicals", "mixed", "categories", "pairs")


def unpack(echelon, stem):
    (echelon.folder / "all.h5").write_bytes(lzma.decompress((DATA / "indexes" / f"{stem}.h5.xz").read_bytes()))
    return json.loads((DATA / "indexes" / f"{stem}.json").read_text())


def stored_labels(path):
    with h5py.File(path) as file:
        return [list(file[axis].asstr()) if axis in file else None for axis in ("row_labels", "column_labels")]


@pytest.mark.parametrize("stem", ["pandas1", "pandas3"])
def test_every_kind_of_index_in_every_layout(echelon, stem):
    cases = unpack(echelon, stem)
    reports = echelon.batch([f"convert all.h5:/{key} -o {key}.h5" for key in cases], keep_going=True)
    found, expected = {}, {}
    for (key, (rows, columns)), report in zip(cases.items(), reports):
        layout, kind = key.split("_", 1)
        if layout == "table" and kind in ("pairs", "levels"):
            assert report["exit_code"] == 3 and "to_csv" in report["message"]
            continue
        assert report["exit_code"] == 0, report["message"]
        if key == "across_singles":  # pickled as doubles
            columns = [str(float(np.float32(name))) for name in columns]
        elif layout == "across" and kind not in PLAIN_NAMES:
            columns = None
        elif layout != "across" and kind == "mixed":
            rows, columns = None, columns if layout == "series" else None
        found[key] = stored_labels(echelon.folder / f"{key}.h5"), any("not read" in text for text in warnings_of(report))
        expected[key] = [rows, columns], None in (rows, columns)
    assert found == expected


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_times_are_matched_with_a_csv_and_unread_labels_with_nothing(echelon, ranks):
    labels = unpack(echelon, "pandas3")
    keys = [f"{layout}_{kind}" for layout in ("fixed", "table") for kind in ("period_M", "dates", "zone_paris", "categories")]
    b, order = np.array([[1.0], [10], [100]]), [2, 0, 1]
    for key in [*keys, "fixed_mixed"]:
        write_table(echelon.folder / f"{key}.csv", [labels[key][0][i] for i in order], ["b"], b[order])
    np.save(echelon.folder / "b.npy", b[:, 0])
    pairs = [*(f"all.h5:/{key} {key}.csv" for key in keys), "all.h5:/fixed_mixed b.npy", "all.h5:/across_dates across.csv"]
    write_table(echelon.folder / "across.csv", "zxy", ["b"], b[order])
    refused = ["all.h5:/fixed_mixed fixed_mixed.csv", "fixed_mixed.csv all.h5:/series_mixed", "all.h5:/fixed_mixed all.h5:/series_mixed"]
    reports = echelon.batch([f"multiply {pair} --transpose -o x{at}.npy" for at, pair in enumerate(pairs + refused)] +
                            [f"multiply {refused[0]} --transpose --by-position -o asked.npy"], keep_going=True, ranks=ranks)
    for at, pair in enumerate(pairs):
        assert np.array_equal(np.load(echelon.folder / f"x{at}.npy"), VALUES.T @ b[:, 0]), pair
    assert all(report["exit_code"] == 3 and "--by-position" in report["message"] for report in reports[len(pairs):-1])
    assert np.array_equal(np.load(echelon.folder / "asked.npy"), VALUES.T @ b[order, 0])


def write_series(file, name, seconds, **attributes):
    file[f"{name}/values"], file[f"{name}/index"] = np.ones(len(seconds)), np.int64(seconds)
    file[name].attrs["pandas_type"] = np.bytes_("series")
    for attribute, text in {"kind": "datetime64[s]", **attributes}.items():
        file[f"{name}/index"].attrs[attribute] = np.bytes_(text)


def times_to_try(zone):
    """Any, and those around each change of the clocks in 2045, which only a zone's closing rule gives."""
    days = [day for day in range(2366841600, 2398377600, 86400)
            if datetime.fromtimestamp(day, zone).utcoffset() != datetime.fromtimestamp(day + 86400, zone).utcoffset()]
    return [*np.random.default_rng(0).integers(-3 * 10**9, 4 * 10**9, 200).tolist(),
            *(day + time - before for day in days for time in range(0, 86401, 1800) for before in (0, 1))]


def test_zones_agree_with_zoneinfo(echelon):
    names = ["Europe/Dublin", "America/Nuuk", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Santiago", "Asia/Jerusalem", "UTC"]
    times = {zone: times_to_try(zone) for zone in map(zoneinfo.ZoneInfo, names)}
    with h5py.File(echelon.folder / "zones.h5", "w") as file:
        for at, (zone, seconds) in enumerate(times.items()):
            write_series(file, f"z{at}", seconds, tz=zone.key)
    echelon.batch([f"convert zones.h5:/z{at} -o z{at}.h5" for at in range(len(names))])
    for at, (zone, seconds) in enumerate(times.items()):
        assert stored_labels(echelon.folder / f"z{at}.h5")[0] == [str(datetime.fromtimestamp(time, zone)) for time in seconds], zone


def test_what_says_nothing_known_gives_no_labels(echelon):
    week = "cpandas._libs.tslibs.offsets\nWeek\np0\n(I1\nI00\nI6\ntp1\nRp2\n."
    cases = [{"tz": zone} for zone in ("Mars/Olympus", "Europe", "zone.tab", "(l.", "g7\n.", "ta.")]
    cases += [{"kind": "integer", "freq": week[:length] + "."} for length in range(len(week) - 5)]
    with h5py.File(echelon.folder / "odd.h5", "w") as file:
        for at, attributes in enumerate(cases):
            write_series(file, f"s{at}", [0, 1], **attributes)
        write_series(file, f"s{len(cases)}", [0, 2**62])
    reports = echelon.batch([f"convert odd.h5:/s{at}" for at in range(len(cases) + 1)])
    assert all("not read" in "".join(warnings_of(report)) for report in reports)
