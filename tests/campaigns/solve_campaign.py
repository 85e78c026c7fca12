"""Holds `solve` to LAPACK's gesvx, unknown by unknown, on seeded hard systems. Fails on a wrong unknown by any route, or if 1% of the
systems that gesvx solves are refused from the matrix itself."""

import argparse
import collections
import concurrent.futures
import functools
import os
import sys
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from campaigns import solve_problems
from campaigns.solve_problems import KINDS
from harness import TYPES, Echelon, epsilon

ORDERS = (2, 3, 4, 6, 9, 14, 20, 33, 50, 80)
BATCH = len(KINDS) * len(TYPES) * 2
OUTCOMES = ("right", "refused", "unsolved", "wrong")  # unsolved: by gesvx too


@functools.lru_cache(maxsize=BATCH)
def case_of(number, orders, types):
    """(description, problem, exact solution, allowed errors, whether gesvx solves it)"""
    rng = np.random.default_rng(number)
    kind, dtype = KINDS[number % len(KINDS)], types[number // len(KINDS) % len(types)]
    while True:
        problem = solve_problems.make(kind, rng, int(rng.choice(orders)), dtype)
        exact = solve_problems.reference(problem)
        if exact is not None and np.abs(exact).max() < np.finfo(dtype).max * epsilon(dtype):
            return f"{kind.__name__} {dtype} of order {len(exact)}", problem, exact, *solve_problems.allowances(problem, exact, rng)


def commands_of(number, problem):
    """{route: commands}, the last of which writes NUMBER.ROUTE.h5."""
    a, turned, b = (f"{number}.h5:/{name}" for name in ("A", "T", "B"))
    factor = "cholesky" if problem.is_definite else "lu"
    routes = {"matrix": [f"solve {a} {b}"],
              "stored": [f"{factor} {a} -o {number}.factor.h5", f"solve {number}.factor.h5 {b}"],
              "kept": [f"lu {turned} --keep {number}", f"solve kept:{number} {b} --transpose"]}
    if problem.is_definite:
        routes["spd"] = [f"solve {a} {b} --spd"]
    if epsilon(problem.a.dtype) < 1e-10 and number % 3 == 0:
        routes["mixed"] = [f"solve {a} {b} --mixed"]
    return {route: [*lines[:-1], f"{lines[-1]} -o {number}.{route}.h5"] for route, lines in routes.items()}


def run(echelon, numbers, orders=ORDERS, types=TYPES, ranks=None, options="", env=None):
    """[(outcome, route, number, description)]"""
    cases = {number: case_of(number, tuple(orders), tuple(types)) for number in numbers}
    steps = []
    for number, (_, problem, *_) in cases.items():
        if not (echelon.folder / f"{number}.h5").exists():
            for name, array in {"A": problem.a, "T": problem.a.T, "B": problem.b}.items():
                echelon.save(f"{number}.h5", array, name)
        steps += [(number, route, lines) for route, lines in commands_of(number, problem).items()]
    reports = iter(echelon.batch([line for *_, lines in steps for line in lines], options, True, ranks=ranks, env=env))
    outcomes = []
    for number, route, lines in steps:
        name, _, exact, allowed, is_solved = cases[number]
        failures = [report for report in [next(reports) for _ in lines] if report["exit_code"]]
        if failures:
            outcome = "wrong" if failures[0]["exit_code"] not in (4, 6) else "refused" if is_solved else "unsolved"
            remark = failures[0]["message"]
        else:
            excess = (np.abs(echelon.load(f"{number}.{route}.h5", "X").reshape(exact.shape) - exact) / allowed).max()
            outcome, remark = "right" if excess <= 1 else "wrong", f"{float(excess):.3g} of the allowed error"
        outcomes.append((outcome, route, number, f"{name}: {remark}"))
    return outcomes


def run_in_a_folder(numbers, options):
    with tempfile.TemporaryDirectory() as folder:
        return [outcome for prefers in options.prefer_integer
                for outcome in run(Echelon(folder), numbers, options.orders, options.types, options=options.options,
                                   env={"ECHELON_PREFER_INTEGER": 1 if prefers else None})]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the number of the first system, which is its seed")
    parser.add_argument("--count", type=int, default=2240)
    parser.add_argument("--only", type=int, nargs="+", help="just these systems")
    parser.add_argument("--orders", type=int, nargs="+", default=ORDERS)
    parser.add_argument("--types", nargs="+", default=TYPES)
    parser.add_argument("--prefer-integer", type=int, nargs="+", default=(0, 1), help="the values of ECHELON_PREFER_INTEGER to run with")
    parser.add_argument("--options", default="", help="for `echelon run`, such as a --block")
    parser.add_argument("--jobs", type=int, default=1, help="processes side by side")
    parser.add_argument("--verbose", action="store_true", help="list every run")
    options = parser.parse_args()
    numbers = options.only or range(options.first, options.first + options.count)
    batches = [numbers[at:at + BATCH] for at in range(0, len(numbers), BATCH)]
    tally = collections.defaultdict(collections.Counter)
    with concurrent.futures.ProcessPoolExecutor(options.jobs) as pool:
        for outcomes in pool.map(run_in_a_folder, batches, [options] * len(batches)):
            for outcome, route, number, description in outcomes:
                tally[route][outcome] += 1
                if options.verbose or outcome == "wrong" or (outcome == "refused" and route not in ("stored", "kept")):
                    print(f"{outcome} {number}, {route}: {description}", flush=True)
    for route, counts in tally.items():
        print(f"{route:8}", *(f"{counts[outcome]:5} {outcome}" for outcome in OUTCOMES))
    from_matrix = tally["matrix"]
    return int(any(counts["wrong"] for counts in tally.values()) or from_matrix["refused"] >= 0.01 * (from_matrix["right"] + from_matrix["refused"]))


if __name__ == "__main__":
    sys.exit(main())
