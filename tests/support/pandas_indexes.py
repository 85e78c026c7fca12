"""Has pandas store a frame for each kind of index, in each of its HDF5 layouts, and notes the labels that `to_csv` writes.

    PYTHONPATH=tests python3 -m support.pandas_indexes

It needs PyTables, and writes data/indexes/pandasN.h5.xz and .json, where N is pandas's major version.
"""

import csv
import datetime as dt
import io
import json
import lzma
import tempfile
import warnings
from pathlib import Path

import dateutil.tz
import numpy as np
import pandas as pd

FIXTURES = Path(__file__).resolve().parent.parent / "data" / "indexes"
DAYS = pd.DatetimeIndex(["2020-01-30", "2020-07-01", "1969-12-31"])
TIMES = DAYS + pd.to_timedelta(["0s", "06:30:00", "23:59:59"])
YEAR, HOUR = ("Y", "h") if pd.__version__ >= "2.2" else ("A", "H")
FREQUENCIES = [YEAR, f"{YEAR}-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "B", "D", HOUR, "min", "s", "ms", "us", "ns"]


def later(index, step):
    return index + pd.to_timedelta(["0s", step, "0s"])


def indexes():
    yield from {f"period_{name}": later(TIMES, "123456789ns").to_period(name) for name in FREQUENCIES}.items()
    yield from {f"times_{step}": later(TIMES, step) for step in ("0s", "250ms", "25us", "7ns")}.items()
    yield from {f"span_{step}": pd.to_timedelta(["-2D", step, "400D"]) for step in ("1D", "-1s", "250ms")}.items()
    zones = {"utc": "UTC", "paris": "Europe/Paris", "st_johns": "America/St_Johns", "dateutil": dateutil.tz.gettz("Asia/Tokyo"),
             "fixed": dt.timezone(dt.timedelta(hours=-3, minutes=-30)), "east": dt.timezone(dt.timedelta(hours=9))}
    yield from {f"zone_{name}": DAYS.tz_localize(zone) for name, zone in zones.items()}.items()
    yield from {
        "days": DAYS,
        "nanoseconds": pd.to_timedelta([-7, 7, 10**15 + 1]),
        "regular_days": pd.date_range("2020-01-30", periods=3, name="Europe/Paris"),
        "missing_day": DAYS.insert(1, pd.NaT)[:3],
        "missing_month": DAYS.insert(1, pd.NaT)[:3].to_period("M"),
        "dates": pd.Index([dt.date(2020, 1, 1), dt.date(1066, 10, 14), dt.date(2400, 2, 29)]),
        "zone_fractions": later(TIMES, "250ms").tz_localize("Europe/Paris"),
        "zone_parsed": pd.to_datetime([f"2020-01-0{day} 10:00+05:30" for day in (1, 2, 3)]),
        "zone_future": pd.DatetimeIndex(["2036-07-01", "2037-01-01", "1950-07-01"]).tz_localize("America/New_York"),
        "zone_autumn": pd.date_range("2020-10-25 00:00", periods=3, freq="30min", tz="UTC").tz_convert("Europe/Paris"),
        "words": pd.Index([" farm", "Mühle 北", "a\nb\\c "]),
        "whole": pd.Index([7, -2, 2**62]),
        "unsigned": pd.Index(np.array([7, 2, 2**63 + 1], "u8")),
        "fractions": pd.Index([0.1 + 0.7, 1e15, 2.0]),
        "extremes": pd.Index([1e-5, 1e16, np.nan]),
        "singles": pd.Index(np.array([0.1, 2, 1e-7], "f4")),
        "logicals": pd.Index([True, False, True]),
        "mixed": pd.Index(["a", 2, 0.5]),
        "categories": pd.CategoricalIndex(["b", "c", "a"]),
        "pairs": pd.MultiIndex.from_product([["EU"], [2.5, 1, 3]]),
        "levels": pd.MultiIndex.from_arrays([DAYS, ["x", None, "y"], TIMES]),
        "levels_of_dates": pd.MultiIndex.from_arrays([DAYS.date, [1, 2, 1]]),
    }.items()
    if hasattr(DAYS, "as_unit"):
        yield from {f"unit_{unit}": TIMES.as_unit(unit) for unit in ("s", "ms", "ns")}.items()
        yield "span_unit_s", pd.to_timedelta(["1s", "2D", "3min"]).as_unit("s")
        yield "zone_far", pd.DatetimeIndex(["2040-07-01", "2041-01-01", "2100-07-01"]).tz_localize("Australia/Sydney")


def spelled(index):
    rows = csv.reader(io.StringIO(pd.DataFrame(index=index).to_csv(header=False, quoting=csv.QUOTE_ALL), newline=""))
    return [" / ".join(filter(None, (level.replace("\n", " ").strip() for level in row))) for row in rows]


def main():
    warnings.simplefilter("ignore")
    labels = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "all.h5")
        for name, index in indexes():
            frame = pd.DataFrame(np.arange(9.0).reshape(3, 3), index, index)
            for layout, table in (("fixed", frame), ("table", frame.set_axis(list("xyz"), axis=1)), ("across", frame.set_axis(list("xyz"))),
                                  ("series", frame.iloc[:, 0].rename("y"))):
                options = {"key": f"{layout}_{name}".replace("-", "_"), "format": "table" if layout in ("table", "across") else "fixed", "index": False}
                try:
                    table.to_hdf(Path(folder, "trial.h5"), mode="w", **options)
                except (TypeError, ValueError, NotImplementedError, AssertionError):
                    continue
                table.to_hdf(path, **options)
                labels[options["key"]] = [spelled(axis) for axis in pd.DataFrame(table).axes]
        stem = f"pandas{pd.__version__.split('.')[0]}"
        (FIXTURES / f"{stem}.h5.xz").write_bytes(lzma.compress(path.read_bytes()))
        (FIXTURES / f"{stem}.json").write_text("{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(value)}" for key, value in labels.items()) + "\n}\n")


if __name__ == "__main__":
    main()
