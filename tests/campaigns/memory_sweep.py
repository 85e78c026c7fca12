"""Sweeps --device-memory on several ranks: every limit must give the right result, or exit 5.

No rank count divides the orders evenly, so the ranks hold unequal shares and have unequal free memory. They would
diverge just where a plan changes, so the sweep closes in on such limits. The oracle is NumPy.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness import Echelon, epsilon
from oracle import random_matrix, wide

OUT_OF_MEMORY = 5
LAPACK_LIMIT = 30
PLENTY = 1 << 29


@dataclass(frozen=True)
class Problem:
    operation: str
    order: int
    columns: int  # of the second operand; 0 for none
    dtype: str
    options: str = ""
    arithmetic: str = "native"
    is_sparse: bool = False  # with shuffled rows, so that its solutions need refinement
    is_stored: bool = False  # as a factor file

    @cached_property
    def operands(self):
        A = random_matrix((self.order, self.order), self.dtype)
        if "--spd" in self.options:
            A = A @ A.conj().T / self.order + np.eye(self.order, dtype=self.dtype)
            A = (A + A.conj().T) / 2
        if self.is_sparse:
            rng = np.random.default_rng(0)
            A = rng.permutation(A * (rng.random(A.shape) < 4 / self.order) + 4 * np.eye(self.order, dtype=self.dtype))
        return [A, random_matrix((self.order, self.columns), self.dtype)] if self.columns else [A]

    def ratio(self, result):
        """LAPACK's, from a residual in double precision."""
        A, X = wide(self.operands[0]), wide(result).reshape(self.order, -1)
        unit = self.order * epsilon(self.dtype)
        if self.operation == "multiply":
            return np.max(abs(X - A @ self.operands[1]) / (abs(A) @ abs(self.operands[1]))) / unit
        residual = X @ A - np.eye(self.order) if self.operation == "inverse" else A @ X - self.operands[1]
        return np.linalg.norm(residual, 1) / (np.linalg.norm(A, 1) * np.linalg.norm(X, 1) * unit)


PROBLEMS = [
    Problem("solve", 104, 2500, "float64", "--block 16"),
    Problem("inverse", 410, 0, "float64", "--block 8"),
    Problem("multiply", 410, 330, "float64", "--block 16"),
    Problem("solve", 520, 40, "float64", "--block 16", is_sparse=True),
    Problem("solve", 104, 2500, "float64", "--block 16", is_sparse=True, is_stored=True),
    Problem("inverse", 280, 0, "complex128", "--spd --block 8"),
    Problem("solve", 300, 400, "float64"),
    Problem("solve", 160, 4000, "float32", "--block 32", "integer"),
    Problem("multiply", 1100, 100, "float32", "--block 64", "integer"),
]


def peak_bytes(report):
    return max(device["peak_bytes"] for device in report["devices"])


def plan_of(report):
    if report["exit_code"]:
        return "refused",
    return "whole" if report["home"] == "device" else "in slabs", report["block"], report["slabs"]


class Sweep:
    """`faults` are texts, and `plans` says how each problem went under each limit."""

    def __init__(self, echelon, ranks):
        self.echelon, self.ranks = echelon, ranks
        self.faults, self.plans, self.inputs, self.bits = [], defaultdict(dict), {}, {}

    def inputs_of(self, problem):
        if problem not in self.inputs:
            names = self.inputs[problem] = [f"{len(self.inputs)}-{place}.npy" for place in range(len(problem.operands))]
            for name, operand in zip(names, problem.operands):
                np.save(self.echelon.folder / name, operand)
            if problem.is_stored:
                self.echelon(f"lu {names[0]} --device cpu -o {names[0]}.h5", ranks=self.ranks)
                names[0] += ".h5"
        return self.inputs[problem]

    def judge(self, problem, limit, report, output):
        """Yields the faults of one run."""
        if report["exit_code"]:
            if report["exit_code"] != OUT_OF_MEMORY:
                yield f"exit {report['exit_code']}, {report['message']}"
            return
        result = np.load(output)
        ratio = problem.ratio(result)
        if not ratio < LAPACK_LIMIT:
            yield f"a ratio of {ratio:.3g}"
        if peak_bytes(report) > limit:
            yield "a rank passed the limit"
        if problem.is_sparse and "refinements" not in report["result"]:
            yield "it was not refined"
        # An inverse in slabs comes from another algorithm.
        method = problem, report["block"], problem.operation == "inverse" and report["home"]
        if self.bits.setdefault(method, result.tobytes()) != result.tobytes():
            yield "the limit changed a bit"

    def run(self, trials):
        """Runs pairs of a problem and a limit as one job, and returns their reports."""
        commands = [[problem.operation, *self.inputs_of(problem), *problem.options.split(), "--arithmetic",
                     problem.arithmetic, "--device-memory", limit, "-o", f"x{at}.npy"]
                    for at, (problem, limit) in enumerate(trials)]
        reports = self.echelon.batch(commands, "--device cpu --overwrite --quiet", keep_going=True, ranks=self.ranks)
        for at, ((problem, limit), report) in enumerate(zip(trials, reports)):
            self.plans[problem][limit] = plan_of(report)
            self.faults += [f"{report['command']}: {fault}"
                            for fault in self.judge(problem, limit, report, self.echelon.folder / f"x{at}.npy")]
        return reports

    def spread(self, problems, steps):
        """From just under the least that a refusal asks for to just over what is taken with plenty."""
        reports = self.run([(problem, limit) for problem in problems for limit in (1, PLENTY)])
        trials = []
        for problem, refusal, ample in zip(problems, reports[::2], reports[1::2]):
            least = float(re.search(r"a rank needs (\S+) MiB", refusal["message"])[1]) * 2**20
            trials += [(problem, int(limit)) for limit in np.geomspace(0.98 * least, 1.1 * peak_bytes(ample), steps)]
            del self.plans[problem][1], self.plans[problem][PLENTY]
        self.run(trials)

    def bisect(self, rounds):
        """Closes in on the lowest, a middle and the highest limit at which each problem's plan changes."""
        edges = []
        for problem, plans in self.plans.items():
            limits = sorted(plans)
            changes = [(low, high) for low, high in zip(limits, limits[1:]) if plans[low] != plans[high]]
            chosen = {0, len(changes) // 2, len(changes) - 1}
            edges += [(problem, *change) for at, change in enumerate(changes) if at in chosen]
        for _ in range(rounds):
            trials = [(problem, (low + high) // 2) for problem, low, high in edges]
            self.run(trials)
            edges = [(problem, middle, high) if self.plans[problem][middle] == self.plans[problem][low]
                     else (problem, low, middle) for (problem, low, high), (_, middle) in zip(edges, trials)]

    def endings(self, problem):
        return Counter(plan[0] for plan in self.plans[problem].values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=5, help="evenly spread limits for each problem")
    parser.add_argument("--rounds", type=int, default=7, help="of bisection")
    parser.add_argument("--ranks", type=int, nargs="+", default=[2, 3])
    parser.add_argument("--only", type=int, nargs="+", help="the problems with these numbers, from 0")
    arguments = parser.parse_args()
    problems = [PROBLEMS[at] for at in arguments.only] if arguments.only else PROBLEMS
    failed = False
    for ranks in arguments.ranks:
        with tempfile.TemporaryDirectory() as folder:
            sweep = Sweep(Echelon(folder), ranks)
            sweep.spread(problems, arguments.steps)
            sweep.bisect(arguments.rounds)
        for problem in problems:
            print(f"{ranks} ranks, {problem}: {dict(sweep.endings(problem))}")
            if not sweep.endings(problem)["in slabs"]:
                sweep.faults.append(f"{problem}: no limit led to slabs")
        print(f"{ranks} ranks: {len(sweep.faults)} faults", *sweep.faults, sep="\n    ", flush=True)
        failed |= bool(sweep.faults)
    return failed


if __name__ == "__main__":
    sys.exit(main())
