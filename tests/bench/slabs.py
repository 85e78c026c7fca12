"""Matrices larger than the device's memory, or than a cap on it."""

import argparse
from collections.abc import Iterator

from measure import Row, cases, row_of, run_job

KINDS = {"cholesky": "spd", "lu": "random"}
NATIVE = "--arithmetic native"


def timed(options: argparse.Namespace, operation: str, dtype: str, size: int, variants: list[str]) -> list[dict]:
    """One run of each variant, after a small one that builds the kernels."""
    commands = [f"{operation} gen:{KINDS[operation]}:{order} --type {dtype} {NATIVE} {variant}"
                for order, variant in [(min(size, 4096), ""), *((size, variant) for variant in variants)]]
    return run_job(options, commands, options.device, repeat=False)[1:]


def slab_row(case: str, dtype: str, size: int, report: dict, whole: dict | None = None) -> Row:
    peak = max(device["peak_bytes"] for device in report["devices"]) / 2**30
    note = f"{report['slabs']} slabs, {report['home']}, peak {peak:.1f} GiB"
    in_memory = row_of(case, dtype, size, whole).seconds if whole else None
    return row_of(case, dtype, size, report, "in memory" if whole else "", in_memory, note)


def slabs(options: argparse.Namespace) -> Iterator[Row]:
    """under --cap, from host memory, beside the same job in the device's memory"""
    for operation, dtype, size in cases(options, KINDS, [90000]):
        whole, capped = timed(options, operation, dtype, size, ["", f"--device-memory {options.cap}"])
        yield slab_row(operation, dtype, size, capped, whole)


def disk(options: argparse.Namespace) -> Iterator[Row]:
    """the same from a scratch folder"""
    for operation, dtype, size in cases(options, KINDS, [90000]):
        whole, capped = timed(options, operation, dtype, size, ["", f"--device-memory {options.cap} --scratch ."])
        yield slab_row(operation, dtype, size, capped, whole)


def beyond(options: argparse.Namespace) -> Iterator[Row]:
    """a Cholesky factorization of twice an H100's memory"""
    for operation, dtype, size in cases(options, KINDS, [140000], defaults=["cholesky"]):
        yield slab_row(operation, dtype, size, *timed(options, operation, dtype, size, [""]))


SUITES = (slabs, disk, beyond)
