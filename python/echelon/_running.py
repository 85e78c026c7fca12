"""Running an operation."""

from __future__ import annotations

import numbers
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np

from ._context import Context, Venue, make_settings
from ._descriptors import Descriptor, describe, matrix_settings
from ._frames import Values
from ._keywords import ContextOptions, Operand
from ._library import INPUT, USAGE, Error, Handle, call, encode, warn
from ._operands import Given, Kept, match_default_indexes
from ._precedents import likeness
from ._ranks import Meeting
from ._repeat import Call
from ._result import Origin, Result

_Kind = TypeVar("_Kind", bound=Result)


def _context_of(*operands: object) -> Context | None:
    """A result cannot move to another context, and a kernel can."""
    kept = sorted((operand for operand in operands if isinstance(operand, Kept)), key=lambda operand: operand._can_move)
    return kept[0].context if kept else None


def _take_matrices(descriptor: Descriptor, options: dict[str, Any]) -> dict[str, Any]:
    """The keywords that hold an operand. They are the same on all ranks, whatever each gives."""
    matrices = {keyword: options.pop(keyword, None) for keyword in matrix_settings()}
    for keyword in descriptor.reals_or_matrices:
        value = options.get(keyword)
        is_number = isinstance(value, numbers.Number) or (isinstance(value, np.ndarray) and value.ndim == 0)
        matrices[keyword] = None if is_number else options.pop(keyword, None)
    return matrices


def _without_idle_switches(descriptor: Descriptor, options: dict[str, Any]) -> dict[str, Any]:
    """Those are off, and have no context's default to undo."""
    return {name: value for name, value in options.items()
            if not (value is False and descriptor.settings.get(name) == "switch" and name not in ContextOptions.__annotations__)}


def _is_foreseeable(descriptor: Descriptor, options: dict[str, Any]) -> bool:
    """Whether it takes as long as the last call like it: not if a file has a say, or the entries, as in an iteration."""
    return "output" not in options and "max_iterations" not in descriptor.settings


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
    venue = Venue(options, _context_of(a, b, *further.values()))
    if venue.group.comm is None:  # no other rank may give what this one does not
        further = {keyword: value for keyword, value in further.items() if value is not None}
    operands = {**dict(zip(descriptor.operands, (a, b))), **further}
    with venue.group.turn.taken(), ExitStack() as closing:
        with Meeting(venue.group.comm, str(operation)) as meeting:
            proposal = venue.propose(meeting)
            if "only-copies" in descriptor.traits and isinstance(a, Result) and a._why_no_array:
                raise Error(a._why_no_array, INPUT)
            meeting.same["`labels`"] = gives_pandas = _take_labels(descriptor, options)
            options = {name: value for name, value in options.items() if value is not None}
            name, settings = encode(operation), make_settings(_without_idle_switches(descriptor, options))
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
        has_like = venue.group.comm is None and _is_foreseeable(descriptor, options)
        key = likeness(operation, tuple(operand.form for operand in given), options) if has_like else None
        context._call_like(context._precedents.of(key), "run", context._handle, name, first, second, settings, handle.place,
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
    simple = Call.of(operation, a, b, options)
    repeated = simple.repeat() if simple else None
    if repeated is not None:
        return repeated
    with run_as(Result, operation, a, b, options) as result:
        answer = result[result.datasets[0]]
    if simple:
        simple.remember(result, answer)
    return answer
