"""Converts many inputs in one process, for the tests of files."""

import numpy as np

from harness import ROOT

DATA = ROOT / "tests" / "data"
A = np.array([[1.0, 2, 3], [4, 5, 6]])
Z = A + 10j * A


class Refused:
    """An expected refusal, with the phrases that its message has."""

    def __init__(self, *phrases, code=3):
        self.phrases, self.code = phrases, code

    def mismatch(self, report):
        if report["exit_code"] != self.code or not all(phrase in report["message"] for phrase in self.phrases):
            return f"exit {report['exit_code']}: {report['message']}; wanted {self.code} with {self.phrases}"
        return None


def mismatch(expected, report, output):
    if isinstance(expected, Refused):
        return expected.mismatch(report)
    if report["exit_code"]:
        return report["message"]
    found = np.load(output)
    is_typed = isinstance(expected, np.ndarray)
    if not np.array_equal(found, expected) or (is_typed and found.dtype != expected.dtype):
        return f"read {found!r}, not {expected!r}"
    return None


def check_reads(echelon, cases, options="", **settings):
    """`cases` maps the arguments of `convert` to the exact array (and type, for an ndarray) or to a Refused.

    Returns the reports, under the same keys."""
    commands = [f"convert {arguments} {options} -o read{at}.npy" for at, arguments in enumerate(cases)]
    reports = dict(zip(cases, echelon.batch(commands, "--overwrite", keep_going=True, **settings)))
    faults = [
        f"{arguments}: {fault}"
        for at, (arguments, expected) in enumerate(cases.items())
        if (fault := mismatch(expected, reports[arguments], echelon.folder / f"read{at}.npy"))
    ]
    assert not faults, "\n".join(faults)
    return reports


def check_texts(echelon, cases, **settings):
    """`cases` holds (content, expected) or (content, what follows the file's name, expected)."""
    named = {}
    for at, (content, *rest, expected) in enumerate(cases):
        (echelon.folder / f"case{at}").write_bytes(content if isinstance(content, bytes) else content.encode())
        named[f"case{at}{''.join(rest)}"] = expected
    try:
        return list(check_reads(echelon, named, **settings).values())
    except AssertionError as error:
        shown = [f"case{at} = {case[0][:200]!r}" for at, case in enumerate(cases) if f"case{at}" in str(error)]
        raise AssertionError("\n".join([str(error), *shown])) from None


def random_matrix(rows, columns, dtype="float64", seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, rows, columns))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)
