"""Running an operation."""

from __future__ import annotations

import numbers
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np

from ._context import Context, Venue, make_settings
from ._descriptors import Descriptor, describe, matrix_settings
from ._frames import Values
from ._keywords import Operand
from ._library import INPUT, USAGE, Error, Handle, call, encode, warn
from ._operands import Given, Kept, match_default_indexes
from ._ranks import Meeting
from ._result import Answer, Origin, Result

_Kind = TypeVar("_Kind", bound=Result)


def _context_of(*operands: object) -> Context | None:
    """A result cannot move to another context, and a kernel can."""
    kept = sorted((operand for operand in operands if isinstance(operand, Kept)), key=lambda operand: operand._can_move)
    return kept[0].context if kept else None


def _take_matrices(descriptor: Descriptor, options: dict[str, Any]) -> dict[str, Any]:
    """The keywords that hold an operand. They are the same on all ranks, whatever each gives."""
    matrices = {keyword: options.pop(keyword, None) for keyword in matrix_settings()}
    for keyword, kind in descriptor.settings.items():
        if kind == "real-or-matrix":
            value = options.get(keyword)
            is_number = isinstance(value, numbers.Number) or (isinstance(value, np.ndarray) and value.ndim == 0)
            matrices[keyword] = None if is_number else options.pop(keyword, None)
    return matrices


def _take_labels(descriptor: Descriptor, options: dict[str, Any]) -> bool:
    """Whether pandas objects are wanted. The library is told only to write them to a file, or to refuse them."""
    is_told = options.get("output") is not None or "labels" not in descriptor.settings
    wanted = options.get("labels") if is_told else options.pop("labels", None)
    if wanted not in (None, False, True):
        raise Error(f"`labels` is True or False, not {wanted!r}", USAGE)
    return bool(wanted)


def run_silently(kind: type[_Kind], operation: str, a: Operand | Kept, b: Operand | Kept, options: dict[str, Any]) -> _Kind:
    """Leaves its warnings in the result."""
    descriptor = describe(operation)
    further = _take_matrices(descriptor, options)
    operands = {**dict(zip(descriptor.operands, (a, b))), **further}
    venue = Venue(options, _context_of(*operands.values()))
    with venue.group.turn.taken(), ExitStack() as closing:
        with Meeting(venue.group.comm, str(operation)) as meeting:
            proposal = venue.propose(meeting)
            if "only-copies" in descriptor.traits and isinstance(a, Result) and a._why_no_array:
                raise Error(a._why_no_array, INPUT)
            meeting.same["`labels`"] = gives_pandas = _take_labels(descriptor, options)
            name, settings = encode(operation), make_settings(options)
            given = [Given(operand, label, venue) for label, operand in operands.items()]
            if not options.get("by_position"):
                match_default_indexes(given)
            meeting.mine = proposal, [operand.description for operand in given]
        context = venue.settle([proposal for proposal, _ in meeting.all])
        matrices = []
        for place, operand in enumerate(given):
            matrices.append(matrix := operand.matrix(context, [said[place] for _, said in meeting.all]))
            if matrix:  # it holds a result's memory, and a traceback would hold it
                closing.callback(matrix.close)
        first, second, *others = matrices
        for keyword, matrix in zip(further, others):
            if matrix:
                call("settings_set_matrix", settings, keyword, matrix)
        handle = Handle("result", venue.group.turn)
        context._call_long("run", context._handle, name, first, second, settings, handle.place,
                           quiet=options.get("quiet"))
        dimensions = given[0].dimensions, given[1].dimensions
        indexes = {text: index for operand in given[::-1] for text, index in operand.indexes.items()}
        result = kind(context, handle, Origin(operation, dimensions, indexes, gives_pandas))
    return result


def run_as(kind: type[_Kind], operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> _Kind:
    result = run_silently(kind, operation, a, b, options)
    for warning in result.warnings:
        warn(warning)
    return result


def main_dataset(operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> Values:
    with run_as(Answer, operation, a, b, options) as result:
        return result[result.datasets[0]]
