#!/usr/bin/env python3
"""Says how much of each rank's message time in a --trace file ran beside its kernels, and draws part of it."""

import argparse
import json
from pathlib import Path

from chart import INK, text

COLOURS = {"update": "#2166ac", "solve": "#92c5de", "swap": "#999999", "panel": "#1b7837", "message": "#d6604d"}
WIDTH, LEFT, PITCH = 900, 110, 18

Span = tuple[float, float, str]


def last_computation(path: Path) -> dict[int, list[Span]]:
    """Each rank's kernels and messages, in ms from the start of the last timed run."""
    events = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    runs = [event for event in events if event["name"] == "compute" and event["pid"] == 0]
    longest = max(run["dur"] for run in runs)
    run = [run for run in runs if run["dur"] > longest / 4][-1]
    ranks: dict[int, list[Span]] = {}
    for event in events:
        begin = event["ts"] - run["ts"]
        if event["cat"] in COLOURS and 0 <= begin <= run["dur"]:
            ranks.setdefault(event["pid"], []).append((begin / 1e3, (begin + event["dur"]) / 1e3, event["cat"]))
    return ranks


def hidden_share(spans: list[Span]) -> float:
    messages = [span for span in spans if span[2] == "message"]
    kernels = [span for span in spans if span[2] in ("update", "solve")]
    hidden = sum(max(0, min(message[1], kernel[1]) - max(message[0], kernel[0]))
                 for message in messages for kernel in kernels)
    return hidden / sum(end - begin for begin, end, _ in messages)


def draw(ranks: dict[int, list[Span]], begin: float, end: float) -> str:
    def x_of(time: float) -> float:
        return LEFT + (WIDTH - LEFT - 10) * (min(max(time, begin), end) - begin) / (end - begin)

    parts = [text(WIDTH - 10, 18, f"{begin:g} to {end:g} ms", "end")]
    for at, (phase, colour) in enumerate(COLOURS.items()):
        parts += [f'<rect x="{LEFT + 90 * at}" y="8" width="12" height="12" fill="{colour}"/>',
                  text(LEFT + 90 * at + 16, 18, phase)]
    for rank, spans in sorted(ranks.items()):
        top = 30 + rank * (2 * PITCH + 8)
        parts += [text(LEFT - 6, top + 12, f"rank {rank} device", "end"), text(LEFT - 6, top + PITCH + 12, "messages", "end")]
        for phase, colour in COLOURS.items():
            y = top + PITCH * (phase == "message")
            bars = "".join(f"M{x_of(first):.1f} {y}H{x_of(last):.1f}v{PITCH - 3}H{x_of(first):.1f}z"
                           for first, last, kind in spans if kind == phase and x_of(last) - x_of(first) > 0.1)
            parts.append(f'<path d="{bars}" fill="{colour}"/>')
    height = 30 + len(ranks) * (2 * PITCH + 8)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">', "<title>Kernels and messages by rank</title>",
        '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="an SVG file")
    parser.add_argument("--window", type=float, nargs=2, default=(0, 200), metavar="MS")
    options = parser.parse_args()
    traced = last_computation(options.trace)
    for number in sorted(traced):
        print(f"rank {number}: {hidden_share(traced[number]):.0%} of the message time is beside updates and solves")
    if options.output:
        options.output.write_text(draw(traced, *options.window))
