"""Runs `eigen` on seeded hard problems. Fails on a wrong answer without a warning, or if 2% are refused."""

import argparse
import collections
import concurrent.futures
import os
import re
import sys
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from campaigns.eigen_problems import KINDS
from harness import TYPES, Echelon, epsilon, warnings_of

ORDERS = (2, 3, 5, 8, 12, 20, 33, 50, 64, 100, 150, 240)
BATCH = len(KINDS) * len(TYPES)


def problem_of(number, orders=ORDERS):
    rng = np.random.default_rng(number)
    kind, dtype = KINDS[number % len(KINDS)], TYPES[number // len(KINDS) % len(TYPES)]
    problem = kind(rng, int(rng.choice(orders)), dtype)
    problem.options = ["--seed", rng.integers(1, 1000)]
    if problem.shift:
        problem.options += ["--shift", f"{problem.shift.real!s}{problem.shift.imag:+}i".removesuffix("+0.0i")]
    tolerance = 0 if rng.random() < 0.85 else 1e-6 if epsilon(dtype) < 1e-10 else 1e-3
    problem.options += ["--tolerance", tolerance] * (tolerance > 0)
    return f"{kind.__name__} {dtype} of order {len(problem.matrix)}", problem, tolerance


def fault_of(problem, tolerance, value, vector, warnings):
    """What is wrong with an answer, or None."""
    eps, largest = epsilon(problem.matrix.dtype), np.abs(problem.values).max()
    doubt = re.search(r"eigenvalue is sensitive.* as much as ([^;\s]+)", warnings)
    allowed = max(2 * eps ** (2 / 3) * largest, tolerance * largest, 1.5 * float(doubt[1]) if doubt else 0) + problem.error
    nearest = np.abs(problem.values - value).argmin()
    ties = problem.values[np.abs(problem.values) >= largest * (1 - eps**0.5 / 2)]
    if abs(problem.values[nearest] - value) > allowed or abs(value) < largest * (1 - 2 * eps**0.5) - allowed:
        return f"{value} is not the dominant value, {ties[ties.real.argmax()]}"
    if value.real < ties.real.max() - 2 * eps**0.5 * largest - allowed:
        return f"{value} ties with {ties[ties.real.argmax()]}, which has the larger real part"
    matrix = problem.matrix.astype(np.clongdouble) + problem.shift * np.eye(len(vector))
    residual = np.sqrt((np.abs(matrix @ vector - value * vector.astype(np.clongdouble)) ** 2).sum())
    if residual > 60 * eps * np.sqrt((np.abs(matrix) ** 2).sum()) + 3 * tolerance * largest:
        return f"the residual is {residual}"
    if (matrix == np.abs(matrix)).all() and (np.iscomplexobj(vector) or vector.min() < 0):
        return "the vector of a non-negative matrix is not so"
    if re.search("not unique|undetermined", warnings):
        return None
    if problem.values[nearest] in problem.multiple:
        return "no warning that the vector is not unique"
    expected = problem.vector_of(nearest) if problem.vector_of else None
    error = 0 if expected is None else np.linalg.norm(vector - np.vdot(expected, vector) * expected)
    return f"the vector is off by {error}" if error > max(32 * eps**0.5, 2 * tolerance**0.5) else None


def run(echelon, numbers, orders=ORDERS, ranks=None, options=""):
    """[(outcome, number, description, iterations)], with the outcomes right, warned, refused and wrong."""
    cases = [problem_of(number, orders) for number in numbers]
    commands = [["eigen", echelon.save(f"{number}.h5", problem.matrix), *problem.options, "-o", f"{number}.out.h5"]
                for number, (_, problem, _) in zip(numbers, cases)]
    outcomes = []
    for number, (name, problem, tolerance), report in zip(numbers, cases, echelon.batch(commands, options, True, ranks=ranks)):
        if report["exit_code"]:
            outcome, remark = "refused" if report["exit_code"] == 4 else "wrong", report["message"]
        else:
            value, vector = (echelon.load(f"{number}.out.h5", dataset) for dataset in ("eigenvalue", "eigenvector"))
            warnings = " ".join(warnings_of(report))
            fault = fault_of(problem, tolerance, complex(value), vector, warnings)
            outcome, remark = "wrong" if fault else "warned" if warnings else "right", f"{fault or ''} {warnings}"
        outcomes.append((outcome, number, f"{name}, tolerance {tolerance}: {remark}", report["result"].get("iterations", 0)))
    return outcomes


def run_in_a_folder(numbers, orders):
    with tempfile.TemporaryDirectory() as folder:
        return run(Echelon(folder), numbers, orders)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the number of the first problem, which is its seed")
    parser.add_argument("--count", type=int, default=3600)
    parser.add_argument("--only", type=int, nargs="+", help="just these problems")
    parser.add_argument("--orders", type=int, nargs="+", default=ORDERS)
    parser.add_argument("--jobs", type=int, default=1, help="processes side by side")
    parser.add_argument("--verbose", action="store_true", help="list every problem")
    options = parser.parse_args()
    numbers = options.only or range(options.first, options.first + options.count)
    batches = [numbers[at:at + BATCH] for at in range(0, len(numbers), BATCH)]
    tally = collections.defaultdict(collections.Counter)
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        for outcomes in pool.map(run_in_a_folder, batches, [options.orders] * len(batches)):
            for outcome, number, description, iterations in outcomes:
                for kind in (description.split()[0], "total"):
                    tally[kind][outcome] += 1
                if options.verbose or outcome in ("wrong", "refused"):
                    print(f"{outcome} {number}, {iterations} iterations: {description}", flush=True)
    total = tally["total"] = tally.pop("total")
    for kind, counts in tally.items():
        print(f"{kind:12}", *(f"{counts[outcome]:5} {outcome}" for outcome in ("right", "warned", "refused", "wrong")))
    return int(total["wrong"] > 0 or total["refused"] >= 0.02 * len(numbers))


if __name__ == "__main__":
    sys.exit(main())
