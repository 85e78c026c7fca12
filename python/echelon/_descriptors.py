"""What the library says of each operation."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from ._library import encode, library


class Descriptor(NamedTuple):
    settings: dict[str, str]  # by keyword, the kind of value: "switch", "matrix", "row|column" and so on
    reals_or_matrices: tuple[str, ...]  # the keywords of that kind
    datasets: dict[str, str]  # by name, the shape: "matrix", "vector", "as-first" or "as-second"
    unlabelled: frozenset[str]
    traits: frozenset[str]
    operands: tuple[str, ...]  # as messages call the two


def _lines(operation: bytes | None, heading: str) -> list[list[str]]:
    lines = map(str.split, library.echelon_describe(operation).decode().splitlines())
    return [words[1:] for words in lines if words[0] == heading]


def operations() -> list[str]:
    return [name for name, in _lines(None, "operation")]


@lru_cache(maxsize=64)
def _describe(operation: bytes) -> Descriptor:
    operands: list[str] = next(iter(_lines(operation, "operands")), [])
    is_pair = len(operands) == 2 and all(word.isalpha() and len(word) == 1 for word in operands)
    settings = {name.replace("-", "_"): kind for name, kind in _lines(operation, "setting")}
    return Descriptor(settings, tuple(name for name, kind in settings.items() if kind == "real-or-matrix"),
                      {name: shape for name, shape in _lines(operation, "dataset")},
                      frozenset(name for name, in _lines(operation, "unlabelled")),
                      frozenset(name for name, in _lines(operation, "trait")),
                      tuple(operands) if is_pair else ("A", "B"))


def describe(operation: object) -> Descriptor:
    """Empty for anything but an operation's name. Running that is refused, on all ranks together."""
    return _describe(encode(operation) if isinstance(operation, str) and operation.isidentifier() else b"")


@lru_cache(maxsize=1)
def matrix_settings() -> list[str]:
    """The keywords that take an operand, in any operation."""
    return sorted({name for operation in operations() for name, kind in describe(operation).settings.items()
                   if kind == "matrix"})
