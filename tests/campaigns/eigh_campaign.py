"""Runs `eigh` on seeded matrices of the hard kinds. Fails on a refusal, or on a ratio of 30 or more."""

import os
import sys

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import oracle
from campaigns import hard_matrices
from harness import epsilon
from support.eigenpairs import eigh_ratios, load_pairs

ORDERS = (1, 2, 3, 5, 9, 17, 33, 64, 65, 66, 100, 129, 130, 200, 321)
FORMS = ("all",) * 6 + ("lowest", "highest", "values", "generalized", "generalized")


def definite_matrix(rng, order, dtype):
    """Of condition up to the root of 1 / epsilon; diagonal, as lumped masses are, or dense."""
    values = np.geomspace(1, epsilon(dtype) ** rng.choice([0.02, 0.25, 0.5]), order) * order
    dense = oracle.hermitian(hard_matrices.with_values(rng, (order, order), dtype, values))
    return (dense if rng.integers(3) else np.diag(rng.permutation(values))).astype(dtype)


def problem_of(number, orders):
    """(description, A, B or None, the wanted slice, options)"""
    rng = np.random.default_rng(number)
    kind, dtype, arithmetic = hard_matrices.setting_of(number)
    order, form = int(rng.choice(orders)), rng.choice(FORMS)
    a, b = hard_matrices.hermitian_matrix(kind, rng, order, dtype), None
    if form == "generalized":
        b, form = definite_matrix(rng, order, dtype), rng.choice(FORMS[3:9])
        if kind in (hard_matrices.huge, hard_matrices.tiny):  # or the eigenvalues would leave the range
            b = b * b.real.dtype.type(2.0 ** (40 if kind is hard_matrices.huge else -20))
    count = int(rng.integers(1, order + 1))
    wanted = {"lowest": slice(count), "highest": slice(order - count, order)}.get(form, slice(order))
    options = {"all": "", "values": "--values-only"}.get(form, f"--{form} {count}") + f" --arithmetic {arithmetic}"
    return f"{kind.__name__} {dtype} of order {order}{'' if b is None else ' with B'} {options}", a, b, wanted, options


def run(echelon, numbers, orders=ORDERS, ranks=None, options=""):
    problems = [problem_of(number, orders) for number in numbers]
    commands = [f"eigh {echelon.save(f'{number}.h5', a)} {'' if b is None else echelon.save(f'{number}.b.h5', b)} {own} "
                f"-o {number}.out.h5" for number, (_, a, b, _, own) in zip(numbers, problems)]
    reports, outcomes = echelon.batch(commands, options, True, ranks=ranks, timeout=None), []
    for number, (text, a, b, wanted, _), report in zip(numbers, problems, reports):
        if report["exit_code"]:
            outcomes.append((number, f"{text}: {report['message']}", {"refused": np.inf}))
        else:
            ratios = eigh_ratios(a, b, *load_pairs(echelon, f"{number}.out.h5"), wanted)
            outcomes.append((number, text, {**ratios, "check": report["check"]["ratio"]}))
    return outcomes


if __name__ == "__main__":
    sys.exit(hard_matrices.campaign(__doc__, run, ORDERS))
