#!/usr/bin/env python3
"""A cost model of cholesky, lu and inverse on several ranks, in float64.

It follows the sweep's schedule. The time of each kind of work is measured by itself, on this machine, and the link's
comes from the suite `messages`, so nothing is fitted to a run. It sets its prediction beside each run in the files that
`bench.py --json` saved, or with --gpus predicts runs that nobody has made."""

import argparse
import itertools
import json
from collections import defaultdict
from pathlib import Path

from dense import output_of
from measure import core_each, harness
from schedule import Cost, Job, Link, predict

LONGEST, WIDEST = 32768, 4096  # of the sides that are measured; times are taken to be linear beyond
FILLED_BYTES = 60e9


def corners_of(job: Job) -> dict[tuple[str, int], list[list[int]]]:
    """For each kind and depth of work, the rows and the columns to measure: a block, and two thirds of the most."""
    most = defaultdict(lambda: [0, 0])

    def note(kind: str, rows: float, columns: float, depth: int) -> float:
        most[kind, depth] = list(map(max, most[kind, depth], (rows, columns)))
        return 0

    def typical(side: float, limit: int) -> int:
        """Cards' are powers of two, so that many rank counts can share them."""
        length = min(int(side * 2 / 3), limit)
        return 1 << length.bit_length() - 1 if job.is_gpu else length // 32 * 32

    predict(job, note, Link(0, 1))
    corners = {}
    for (kind, depth), sides in most.items():
        least = [depth if kind == "solve" else 2 * depth if kind == "swap" else job.block, job.block]
        limits = [LONGEST * (4 if kind == "pivot" else 1) if side == max(sides) else WIDEST for side in sides]
        corners[kind, depth] = [[low] if side <= low else [low, max(typical(side, limit), 2 * low)]
                                for low, side, limit in zip(least, sides, limits)]
    return corners


def weights(corners: list[int], side: float) -> list[float]:
    share = (side - corners[0]) / (corners[-1] - corners[0]) if len(corners) > 1 else 0
    return [1 - share, share][:len(corners)]


class Rates:
    """The measured pieces of work. A file keeps them, so that the model can be run again, and elsewhere."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.times = json.loads(path.read_text()) if path and path.exists() else {}

    @staticmethod
    def bench_of(job: Job) -> tuple[str, str, int]:
        """Cores slow each other, and cards do not."""
        return "gpu" if job.is_gpu else "cpu", "auto" if job.is_integer else "native", 1 if job.is_gpu else job.ranks

    @staticmethod
    def pieces_of(job: Job) -> dict[tuple[str, int], tuple[list[list[int]], list[str]]]:
        own = job.order if job.operation == "cholesky" else job.order // job.ranks
        stride = min(own, LONGEST if job.operation == "cholesky" or not job.is_gpu else WIDEST)
        return {(kind, depth): (corners, [f"{kind},{rows},{columns},{depth},{max(stride, columns) + 16}"
                                          for rows, columns in itertools.product(*corners)])
                for (kind, depth), corners in corners_of(job).items()}

    def measure(self, jobs: list[Job]) -> None:
        wanted = defaultdict(set)
        for job in jobs:
            wanted[self.bench_of(job)].update(*(names for _, names in self.pieces_of(job).values()))
        for (device, arithmetic, ranks), names in wanted.items():
            times = self.times.setdefault(f"{device} {arithmetic} {ranks}", {})
            missing = sorted(names - set(times))
            if missing:
                launch = harness.launcher(1) if device == "gpu" else core_each(ranks)
                lines = output_of([*launch, harness.PROGRAM.parent / "tests" / "rates", device, arithmetic, *missing])
                times.update(zip(missing, map(float, lines.split()), strict=True))
        if self.path:
            self.path.write_text(json.dumps(self.times))

    def cost_of(self, job: Job) -> Cost:
        """Linear in the rows and in the columns. Its four terms are latency, the packing of each operand, and arithmetic."""
        times, pieces = self.times["{} {} {}".format(*self.bench_of(job))], self.pieces_of(job)

        def cost(kind: str, rows: float, columns: float, depth: int) -> float:
            corners, names = pieces[kind, depth]
            shares = itertools.product(weights(corners[0], rows), weights(corners[1], columns))
            return max(sum(down * across * times[name] for (down, across), name in zip(shares, names)), 0)
        return cost


def measured_link(rows: list[dict], ranks: int) -> Link:
    """From the broadcasts on the nearest number of ranks."""
    timed = [row for row in rows if row["suite"] == "messages"]
    if not timed:
        raise SystemExit("model.py: the results have no broadcasts; add the suite `messages` to bench.py's")
    nearest = min({row["ranks"] for row in timed}, key=lambda count: abs(count - ranks))
    shortest, *_, longest = sorted((row["size"], row["seconds"]) for row in timed if row["ranks"] == nearest)
    return Link(shortest[1], longest[0] / longest[1])


def compare(rows: list[dict], rates: Rates) -> None:
    runs = [row["report"] for row in rows if row["suite"] in ("scaling", "scalapack", "scale_model") and row["type"] == "float64"]
    jobs = [Job(run["operation"], run["rows"], run["block"], run["depth"], run["ranks"], False, False) for run in runs]
    rates.measure(jobs)
    print("operation      N  block  depth  ranks  held MB/s  measured s  model s  error")
    for run, job in zip(runs, jobs):
        link = measured_link(rows, job.ranks)
        link.held = run.get("link_rate", link.held)
        seconds, measured = predict(job, rates.cost_of(job), link), run["seconds"]["compute"]
        print(f"{job.operation:<9} {job.order:>6} {job.block:>6} {job.depth:>6} {job.ranks:>6} {link.held / 1e6:>10.0f} "
              f"{measured:>11.3f} {seconds:>8.3f} {seconds / measured - 1:>+6.0%}")


def forecast(rows: list[dict], rates: Rates, options: argparse.Namespace) -> None:
    def order_on(count: int) -> int:
        return options.size or int((count * FILLED_BYTES / 8) ** 0.5) // options.depth * options.depth

    cases = list(itertools.product(("cholesky", "lu"), options.blocks))
    jobs = {(operation, block): [Job(operation, order_on(count), block, options.depth, count, True, True) for count in options.gpus]
            for operation, block in cases}
    rates.measure([job for series in jobs.values() for job in series])
    print("Predicted, not measured: seconds, and TFLOP/s for each GPU.")
    print("operation  block   GB/s" + "".join(f"{f'{count}: {order_on(count)}':>14}" for count in options.gpus))
    measured = measured_link(rows, 2)
    for rate, (operation, block) in itertools.product(options.link or [measured.rate / 1e9], cases):
        line = f"{operation:<9} {block:>6} {rate:>6.0f}"
        for job in jobs[operation, block]:
            seconds = predict(job, rates.cost_of(job), Link(measured.latency, rate * 1e9, hops=(job.ranks - 1) // options.per_node))
            line += f"{seconds:>9.2f} {job.order**3 * (1 + (operation == 'lu')) / 3e12 / seconds / job.ranks:>4.0f}"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("results", nargs="+", type=Path)
    add("--rates", type=Path, help="a file that keeps the measured pieces of work")
    add("--gpus", type=int, nargs="+", help="predict for so many of this machine's GPU, with integer products")
    add("--size", type=int, help="N (default: 60 GB on each GPU)")
    add("--blocks", type=int, nargs="+", default=[1024])
    add("--depth", type=int, default=4096)
    add("--link", type=float, nargs="+", help="GB/s, in place of the measured rate")
    add("--per-node", type=int, default=4, help="GPUs")
    options = parser.parse_args()
    rows = [row for path in options.results for row in json.loads(path.read_text())["rows"] if row["seconds"]]
    if options.gpus:
        forecast(rows, Rates(options.rates), options)
    else:
        compare(rows, Rates(options.rates))


if __name__ == "__main__":
    main()
