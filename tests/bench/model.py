#!/usr/bin/env python3
"""A cost model of the factorizations on P ranks, in float64.

Without arguments it predicts H100s. Given the JSON of `bench.py scaling`, it takes a core's rates from the
one-rank runs, and sets its prediction beside the measured times of the others."""

import argparse
import json
import math
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Machine:
    update: float  # operations a second, as are the next two
    solve: float
    panel: float
    column: float  # seconds of latency for each column of a panel
    swap: float  # bytes of pivot rows a second, within the device
    overlaps: bool  # the panel runs beside the update


# Rates of one rank at N = 32768; the panel's is that of the first, which has the card to itself.
H100 = Machine(update=52e12, solve=22e12, panel=16e12, column=2e-6, swap=450e9, overlaps=True)


def step_seconds(operation: str, n: int, b: int, m: int, ranks: int, machine: Machine, link: float) -> float:
    """One block step, with m rows and columns left after its own b."""
    remote = 8 * b * (ranks - 1) / ranks / link  # seconds for the others' share of b rows, per column
    own_rows = b * math.ceil((n if operation == "inverse" else m) / b / ranks)  # of the fullest rank
    panel = b * b * (m + b) / machine.panel + b * machine.column * (0.25 if operation == "cholesky" else 1)
    if operation == "cholesky":
        update = m * m * b / machine.update
        chain = 2 * b * b * m / machine.update + panel + (8 * b * m / link if ranks > 1 else 0)
        return max((update + (0 if machine.overlaps and ranks == 1 else panel)) / ranks, chain)

    columns = n if operation == "inverse" else m
    update = 2 * own_rows * columns * b / machine.update
    above = (n - m) / ranks if operation == "inverse" else 0
    everywhere = b * b * (columns + above) / machine.solve + 8 * b * n / machine.swap  # no rank is spared it
    messages = remote * 2 * (n + m)  # pivot rows in and displaced rows out; the panel there and back
    if machine.overlaps:
        return everywhere + max(update + panel / 3, messages + panel)
    return everywhere + panel + update + messages  # the same core computes and copies


def predict(operation: str, n: int, block: int, ranks: int, machine: Machine, link: float) -> float:
    return sum(step_seconds(operation, n, block, m, ranks, machine, link) for m in range(n - block, -1, -block))


def core_of(report: dict) -> Machine:
    """The rates that one rank's phases show."""
    n, b, operation = report["rows"], report["block"], report["operation"]
    seconds = {name: max(phase["max"], 1e-9) for name, phase in report["phases"].items()}
    updated = {"cholesky": n**3 / 3 - b * n * n / 2, "lu": 2 * n**3 / 3 - b * n * n, "inverse": 2 * n**3}[operation]
    solved = b * n * n * (1.5 if operation == "inverse" else 0.5)
    return Machine(updated / seconds["update"], solved / seconds["solve"], b * n * n / 2 / seconds["panel"], 0,
                   8 * n * n / seconds["swap"], overlaps=False)


def compare(path: Path, link: float) -> None:
    rows = [row for row in json.loads(path.read_text())["rows"] if row["suite"] == "scaling" and row["seconds"]]
    cores = {(row["case"], row["size"]): core_of(row["report"]) for row in rows if row["ranks"] == 1}
    print("operation      N  ranks  measured s  predicted s")
    for row in rows:
        core = cores[row["case"], row["size"]]
        seconds = predict(row["case"], row["size"], row["report"]["block"], row["ranks"], core, link)
        print(f"{row['case']:<9} {row['size']:>6} {row['ranks']:>6} {row['seconds']:>11.2f} {seconds:>12.2f}")


def forecast(links: list[float], sizes: list[int]) -> None:
    counts = (1, 2, 4, 8, 16, 32, 64)
    print("Predicted seconds, not measured.\noperation       N  GB/s" + "".join(f"{count:>7}" for count in counts))
    for size in sizes:
        for link in links:
            for operation in ("cholesky", "lu", "inverse"):
                times = [predict(operation, size, 1024, count, H100, link * 1e9) for count in counts]
                print(f"{operation:<9} {size:>7} {link:>5g}" + "".join(f"{time:>7.2f}" for time in times))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scaling", nargs="?", type=Path)
    parser.add_argument("--link", type=float, nargs="+", help="GB/s between ranks (default: 10 and 40; 2 for cores)")
    parser.add_argument("--sizes", type=int, nargs="+", default=[32768, 131072])
    options = parser.parse_args()
    if options.scaling:
        compare(options.scaling, (options.link or [2])[0] * 1e9)
    else:
        forecast(options.link or [10, 40], options.sizes)
