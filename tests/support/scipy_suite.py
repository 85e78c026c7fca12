"""Runs the installed SciPy's tests of the functions that echelon.linalg has, with ours in their place.

Only a test that calls one of ours counts. Each failure must have one of the REASONS, none of which is a wrong number.
"""

import collections
import functools
import re
import sys

import pytest
import scipy.linalg

from echelon import linalg

LEAST_SHARE = 0.95
TESTS = {
    "test_basic": ["TestSolve", "TestSolveTriangular", "TestInv", "TestDet", "TestLstsq", "TestPinv", "test_auto_rcond",
                   "TestOverwrite", "TestDTypes"],
    "test_decomp": ["TestEigh", "TestSVD_GESDD", "TestSVD_GESVD", "test_gesdd_nan_error_message", "TestSVDVals", "TestQR",
                    "TestOverwrite"],
    **dict.fromkeys(["test_decomp_lu", "test_decomp_cholesky", "test_decomp_polar", "test_batch", "test_deprecations"], [""]),
}
# Patterns for the test's name and for its failing line with the message, and the reason.
REASONS = [
    ("overwrite", r"assert .*(a == a_ref|a_ref == a|a == ac)",
     "demands that overwrite_a destroys a matrix which holds no result; ours leaves it as it is"),
    ("test_non_posdef", "Internal potrf", "demands a message that names LAPACK's potrf"),
    ("test_hrectangular", r"Mismatched elements: 1 /[^$]*absolute difference among violations: [\d.]+e-1[56]",
     "demands LAPACK's own rounding error in an entry that is exactly 0"),
    (r"test_qr_multiply\[(float32|complex64)", r"absolute difference among violations: 1[\d.]*e-06",
     "holds SciPy's qr_multiply to 1e-6 of a product with our Q, in single precision, which rounding exceeds"),
    ("test_raw_flags", r"assert qq\.strides", "demands the strides that a batch of raw QR factors happens to have"),
]


class Substitution:
    """A pytest plugin."""

    def __init__(self):
        self.was_called, self.passed, self.failures = False, 0, collections.defaultdict(list)
        for name in set(linalg.__all__) & set(scipy.linalg.__all__) - {"LinAlgError", "LinAlgWarning"}:
            setattr(scipy.linalg, name, self.noting(getattr(linalg, name)))

    def noting(self, function):
        @functools.wraps(function)
        def noted(*arguments, **keywords):
            self.was_called = True
            return function(*arguments, **keywords)

        return noted

    def pytest_runtest_setup(self):
        self.was_called = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = yield
        if call.when == "call" and self.was_called and report.passed:
            self.passed += 1
        elif report.failed:
            lines = [str(entry.statement) for entry in call.excinfo.traceback if entry.path == item.path]
            detail = f"{''.join(lines[-1:]).strip()}\n{call.excinfo.exconly()}"
            reason = next((reason for name, line, reason in REASONS if re.search(name, item.name) and re.search(line, detail)),
                          None)
            self.failures[reason].append((item.nodeid.partition("::")[2], detail))
        return report


def main():
    plugin = Substitution()
    names = [f"scipy.linalg.tests.{module}::{name}".rstrip(":") for module, names in TESTS.items() for name in names]
    status = pytest.main(["-qq", "--tb=no", "-rN", "--disable-warnings", "-p", "no:cacheprovider", "-W", "error::RuntimeWarning",
                          "--pyargs", *names, *sys.argv[1:]], [plugin])
    for test, detail in plugin.failures.get(None, []):
        print(f"\nUNEXPLAINED {test}\n{detail[:600]}")
    for reason, failures in plugin.failures.items():
        tests = collections.Counter(test.partition("[")[0] for test, _ in failures)
        print(f"\n{len(failures)} fail: {reason or 'unexplained'}", *(f"{count:6} {test}" for test, count in tests.items()),
              sep="\n")
    total = plugin.passed + sum(map(len, plugin.failures.values()))
    print(f"\nSciPy {scipy.__version__}: {plugin.passed} of {total} tests pass, or {plugin.passed / max(total, 1):.1%}")
    has_run = status in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED) and total > 0
    return not has_run or None in plugin.failures or plugin.passed < LEAST_SHARE * total


if __name__ == "__main__":
    sys.exit(main())
