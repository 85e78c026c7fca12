#!/usr/bin/env python3
"""Draws the ratios in the files that `bench.py --json` saved as one SVG bar chart."""

import argparse
import json
import math
from html import escape
from pathlib import Path

WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 280, 60, 58, 20
FASTER, SLOWER, INK, GRID = "#2166ac", "#d6804a", "#222", "#ddd"


def text(x, y, words, anchor="start", weight="normal"):
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-weight="{weight}">{escape(words)}</text>'


def groups_of(paths):
    """The rows that have a ratio, by peer. Of two rows for one case, the later file's counts."""
    groups = {}
    for path in paths:
        for row in json.loads(path.read_text())["rows"]:
            if row["ratio"]:
                ranks = f", {row['ranks']} ranks" if row["ranks"] > 1 else ""
                label = f"{row['case']}, {row['type']}, {row['size']}{ranks}"
                groups.setdefault(row["peer"], {})[label] = row["ratio"]
    return groups


def draw(groups, title):
    largest = max(1, *(ratio for group in groups.values() for ratio in group.values()))
    step = 0.5 * math.ceil(largest / 4)
    ticks = math.ceil(largest / step)
    bottom = TOP + PITCH * sum(len(group) + 1 for group in groups.values())

    def x_of(ratio):
        return LEFT + (WIDTH - LEFT - RIGHT) * ratio / (ticks * step)

    def rule(ratio, colour):
        return f'<path d="M{x_of(ratio):.1f} {TOP}V{bottom}" stroke="{colour}"/>'

    parts = [text(12, 24, title, weight="bold"), text(12, 42, "The peer's time over echelon's: past 1, echelon is faster.")]
    for tick in range(ticks + 1):
        parts += [rule(tick * step, GRID), text(x_of(tick * step), bottom + 16, f"{tick * step:g}", "middle")]
    parts.append(rule(1, INK))
    y = TOP
    for peer, group in groups.items():
        parts.append(text(12, y + 14, f"against {peer}", weight="bold"))
        for label, ratio in group.items():
            y += PITCH
            colour = FASTER if ratio >= 1 else SLOWER
            parts += [text(LEFT - 8, y + 14, label, "end"), text(x_of(max(ratio, 1)) + 6, y + 14, f"{ratio:.2f}"),
                      f'<rect x="{LEFT}" y="{y + 3}" width="{x_of(ratio) - LEFT:.1f}" height="14" fill="{colour}"/>']
        y += PITCH
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}" role="img" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">', f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--title", default="echelon beside its peers")
    options = parser.parse_args()
    options.output.write_text(draw(groups_of(options.results), options.title))
