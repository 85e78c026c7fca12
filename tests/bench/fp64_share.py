#!/usr/bin/env python3
"""fp64_share.py [N [BLOCK]]: counts the FP64 arithmetic that the mma family leaves to a card with slow double
precision, as a share of the textbook operations, and predicts its share of the time."""

import sys

LEAF = 64  # triangles and panels this narrow are native, as are all products shallower than it
SLOTS = 6  # operations that could have run in the three FP64 instructions that pack an entry, or finish one
MODULI = 14
FP32_PER_FP64 = 64
INT8_PER_FP32 = 8  # an RTX 4090's or a 3090's peaks
INTEGER_EFFICIENCY = 0.25  # of that peak; assumed, and below what the kernel reaches on an H100
LEAF_EFFICIENCY = 0.5  # assumed


def product(rows: float, columns: float, depth: float) -> float:
    return SLOTS * (rows * columns + depth * (rows + columns))


def triangle(order: int, columns: float) -> float:
    """A solve, or the factoring of a panel so wide and so long."""
    if order <= LEAF:
        return order * order * columns
    return 2 * triangle(order // 2, columns) + product(order / 2, columns, order / 2)


def step(operation: str, n: int, block: int, left: int) -> float:
    below = left - block
    if operation == "cholesky":
        return triangle(block, left) + product(below, below / 2, block)
    if operation == "lu":
        return triangle(block, left) + triangle(block, below) + product(below, below, block)
    return triangle(block, left) + triangle(block, n - below) + triangle(block, n) + product(n, n, block)


def main() -> None:
    n, block = (*map(int, sys.argv[1:]), *(32768, 2048)[len(sys.argv) - 1:])
    for operation, cubes in ("cholesky", 1 / 3), ("lu", 2 / 3), ("inverse", 2):
        share = sum(step(operation, n, block, left) for left in range(n, 0, -block)) / (cubes * n**3)
        slow, integer = share * FP32_PER_FP64 / LEAF_EFFICIENCY, MODULI / INT8_PER_FP32 / INTEGER_EFFICIENCY
        print(f"{operation}: {share:.2%} of the operations, {slow / (slow + integer):.0%} of the arithmetic's time, "
              f"which is {FP32_PER_FP64 / (slow + integer):.1f} times as fast as the FP64 peak")


if __name__ == "__main__":
    main()
