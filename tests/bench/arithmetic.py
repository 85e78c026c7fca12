"""The suites of the integer product. Each takes the parsed command line and yields rows."""

import argparse
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

import numpy as np
from dense import FACTORIZATIONS, command, python_peer, reports_of
from measure import Row, cases, row_of, run_job


def arithmetic(options: argparse.Namespace) -> Iterator[Row]:
    """cholesky, lu and inverse on one GPU, by default and with --arithmetic native, against cuSOLVER"""
    chosen = cases(options, FACTORIZATIONS, (32768,), ("float64", "float32"))
    lines = [command(*case) + suffix for case in chosen for suffix in ("", " --arithmetic native")]
    reports = run_job(options, lines, "gpu")
    timings = python_peer("peer_cusolver.py", chosen, options.repeat)
    for at, report in enumerate(reports):
        (operation, dtype, size), (seconds, note) = chosen[at // 2], timings[at // 2]
        yield row_of(f"{operation}, {report['arithmetic']}", dtype, size, report, "cuSOLVER", seconds, note)


def write_boundary_elements(path: str, n: int) -> None:
    """The single-layer potential of Laplace's equation, collocated on a torus of radii 1 and 0.4."""
    around, across = 2 * np.pi * np.arange(n) / n, np.pi * (np.sqrt(5) - 1) * np.arange(n)
    radius = 1 + 0.4 * np.cos(across)
    points = radius * np.cos(around), radius * np.sin(around), 0.4 * np.sin(across)
    areas = 4 * np.pi**2 * 0.4 * radius / n
    matrix = np.lib.format.open_memmap(path, "w+", np.float64, (n, n))

    def write_rows(first: int) -> None:
        rows = np.arange(first, min(first + 8, n))
        squares = sum(np.subtract.outer(x[rows], x) ** 2 for x in points)
        squares[rows - first, rows] = areas[rows] / (4 * np.pi)  # as for a disc of that area
        matrix[first:first + 8] = areas / (4 * np.pi) / np.sqrt(squares)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write_rows, range(0, n, 8)))


def structured(options: argparse.Namespace) -> Iterator[Row]:
    """Matern covariances and a boundary-element matrix against random ones, with their acceptance ratios"""
    chosen = options.operations or FACTORIZATIONS
    for size in options.sizes or (32768,):
        random = {report["operation"]: row_of("", "float64", size, report).seconds
                  for report in reports_of(options, [(name, "float64", size) for name in chosen], options.device)}

        def rows(matrix: str, lines: list[str]) -> Iterator[Row]:
            for report in run_job(options, lines, options.device):
                if report["operation"] in random:
                    note = f"{report['arithmetic']}, acceptance ratio {(report['check'] or {}).get('ratio') or 0:.2g}"
                    yield row_of(f"{report['operation']}, {matrix}", "float64", size, report, "random",
                                 random[report["operation"]], note)

        np.save(options.folder / "points.npy", np.random.default_rng(1).random((size, 2)))
        for length in 0.2, 0.01:
            yield from rows(f"Matern {length}", [f"kernel matern32 points.npy --length {length} --keep K",
                                                 *(f"{name} kept:K --shift 1e-6 --verify full" for name in chosen)])
        write_boundary_elements(options.folder / "torus.npy", size)
        yield from rows("torus", [f"{name} torus.npy --verify full" for name in chosen if name != "cholesky"])


SUITES = (arithmetic, structured)
