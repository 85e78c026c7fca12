#!/usr/bin/env python3
"""A cost model of the sweep on P ranks, in float64. It follows every rank through every block step.

It reads the files that `bench.py --json` saved. A device's rates come from the phases of the one-rank runs in them,
and the link's from the suite `messages`, so nothing is fitted. It sets its prediction beside each run on several
ranks, or with --sizes predicts runs that nobody has made."""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

PIECE = 4 << 20  # bytes


@dataclass
class Step:
    """The operations of one block step, and the bytes of its message."""
    panel: float
    update: list[float]  # for each block
    message: float


@dataclass
class Device:
    update: float  # operations a second; the solves and swaps that go with an update are counted into it
    panel: float
    overlaps: bool  # panels and copies run beside the update


def steps_of(operation: str, n: int, b: int) -> list[Step]:
    count = -(-n // b)
    steps = []
    for k in range(count):
        height = n if operation == "inverse" else n - k * b
        if operation == "cholesky":
            update = [2.0 * b * b * (n - j * b) * (j > k) for j in range(count)]
        else:
            update = [2.0 * b * b * height * (j > k or operation == "inverse" and j < k) for j in range(count)]
        steps.append(Step(float(b) * b * height, update, 8.0 * b * height))
    return steps


def device_of(report: dict) -> Device:
    """The rates at which the model takes as long as this one-rank run did."""
    steps = steps_of(report["operation"], report["rows"], report["block"])
    overlaps = report["devices"][0]["path"] == "tensor"
    panel = report["phases"]["panel"]["max"]
    update = report["seconds"]["compute"] - (0 if overlaps else panel)
    return Device(sum(sum(step.update) for step in steps) / update, sum(step.panel for step in steps) / panel, overlaps)


def predict(steps: list[Step], ranks: int, device: Device, link: float, hops: int = 0) -> float:
    """`link` is in bytes a second, and a piece passes `hops` nodes on its way round."""
    free = [0.0] * ranks  # when each rank has its last panel, and has applied all before that
    link_free = 0.0
    last = [0.0] * len(steps)
    for k, step in enumerate(steps):
        owner, panel = k % ranks, step.panel / device.panel
        ready = free[owner] + last[k] / device.update + panel
        flight = (step.message + hops * PIECE) / link if ranks > 1 else 0
        link_free = max(ready, link_free, max(free) if device.overlaps else 0) + flight
        for rank in range(ranks):
            busy = sum(last[rank::ranks]) / device.update
            if not device.overlaps:
                busy += flight + panel * (rank == owner)
            free[rank] = max(free[rank] + busy, link_free)
        last = step.update
    return max(free[rank] + sum(last[rank::ranks]) / device.update for rank in range(ranks))


def measured_link(rows: list[dict]) -> float:
    longest = max((row for row in rows if row["suite"] == "messages"), key=lambda row: (row["size"], -row["ranks"]))
    return longest["size"] / longest["seconds"]


def compare(runs: list[dict], link: float) -> None:
    devices = {(run["operation"], run["rows"]): device_of(run) for run in runs if run["ranks"] == 1}
    print(f"At {link / 1e9:.1f} GB/s.\noperation      N  ranks  measured s  predicted s")
    for run in runs:
        operation, n, ranks = run["operation"], run["rows"], run["ranks"]
        if (operation, n) in devices:
            seconds = predict(steps_of(operation, n, run["block"]), ranks, devices[operation, n], link)
            print(f"{operation:<9} {n:>6} {ranks:>6} {run['seconds']['compute']:>11.2f} {seconds:>12.2f}")


def forecast(runs: list[dict], links: list[float], sizes: list[int], per_node: int) -> None:
    counts = (1, 2, 4, 8, 16, 32, 64)
    largest = {run["operation"]: run for run in sorted(runs, key=lambda run: run["rows"]) if run["ranks"] == 1}
    print("Predicted seconds, not measured.\noperation       N  GB/s" + "".join(f"{count:>7}" for count in counts))
    for size in sizes:
        for link in links:
            for operation, run in largest.items():
                steps = steps_of(operation, size, run["block"])
                times = [predict(steps, count, device_of(run), link, (count - 1) // per_node) for count in counts]
                print(f"{operation:<9} {size:>7} {link / 1e9:>5.0f}" + "".join(f"{time:>7.2f}" for time in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+")
    parser.add_argument("--link", type=float, nargs="+", help="GB/s, in place of the measured rate")
    parser.add_argument("--per-node", type=int, default=4, help="ranks")
    options = parser.parse_args()
    rows = [row for path in options.results for row in json.loads(path.read_text())["rows"] if row["seconds"]]
    runs = [row["report"] for row in rows if row["suite"] in ("scaling", "sharing") and row["type"] == "float64"]
    links = [link * 1e9 for link in options.link] if options.link else [measured_link(rows)]
    if options.sizes:
        forecast(runs, links, options.sizes, options.per_node)
    else:
        compare(runs, links[0])


if __name__ == "__main__":
    main()
