"""What a caller gives as an operand, on its way to being the library's matrix."""

from __future__ import annotations

import os
from typing import Any, Hashable

import numpy as np

from ._arrays import Array, as_array, type_name, wrap
from ._context import Context, Venue
from ._frames import Indexes, Labels, as_pandas, column_labels, default_key, entries, labels_of, numbered, shuffled_lengths
from ._library import EVERY_RANK, INPUT, USAGE, Error, Handle, call, encode


class Kept:
    """An operand that lies on the devices."""

    context: Context
    shape: tuple[int, ...]
    _indexes: Indexes
    _can_move = False  # to another context

    def _plain_form(self) -> Hashable:
        return None

    def _describe_for(self, venue: Venue, name: str) -> str:
        """Local. What it is to a call there; refuses one that it cannot serve."""
        raise NotImplementedError

    def _matrix_on(self, context: Context) -> Handle:
        """Collective."""
        raise NotImplementedError


def plain_form(operand: object) -> Hashable:
    """All that the package asks of it, if that is known without a look at the entries; otherwise None."""
    if type(operand) is np.ndarray:
        return operand.shape, operand.strides, operand.dtype, operand.flags.aligned
    if isinstance(operand, Kept):
        return operand._plain_form()
    return () if operand is None else None


# What an operand is, its dimensions where they are known, and whether it has labels.
Description = tuple[str, "int | None", bool]


class Given:
    """One rank's operand. Creating it is local, and does all that can fail on this rank alone."""

    def __init__(self, operand: object, name: str, venue: Venue) -> None:
        self._name = name
        self._array: Array | None = None
        self._labels = Labels()
        self._operand = operand
        self._default_axes: list[int] = []
        self.indexes: Indexes = {}
        self.dimensions: int | None = None
        self.description: Description | None = None
        if isinstance(operand, Kept):
            self.indexes = operand._indexes
            self.description = operand._describe_for(venue, name), len(operand.shape), False
        elif isinstance(operand, (str, os.PathLike)):
            self._operand = os.fsdecode(encode(operand))
            self.description = f"the name {self._operand!r}", None, False
        elif operand is not None:
            table = as_pandas(operand)
            self._array = array = as_array(operand if table is None else entries(table, name), name)
            self._labels, self.indexes = (column_labels(operand, array), {}) if table is None else labels_of(table)
            self._default_axes = [] if table is None else [axis for axis in range(array.ndim) if not self._labels[axis]]
            self._describe_array(array)

    def _describe_array(self, array: Array) -> None:
        self.description = f"an array {array.shape} of {type_name(array)}", array.ndim, any(self._labels)

    @property
    def form(self) -> Hashable:
        """Its kind and size at least; None if only the library knows them."""
        plain = plain_form(self._operand)
        if plain is not None:
            return plain
        if isinstance(self._operand, Kept):
            return self.description, self._operand.shape
        return None if isinstance(self._operand, str) else (self.description,)

    def meet_shuffled(self, length: int, other: str) -> None:
        """Local. Another operand has a default index of this length in another order, so this one's counts as labels."""
        key = default_key(length)
        if key not in self.indexes:
            return
        if self._array is not None:
            text = numbered(length)
            axes = [axis for axis in self._default_axes if self._array.shape[axis] == length]
            self._labels = Labels(*(text if axis in axes else own for axis, own in enumerate(self._labels)))
            self.indexes = {**self.indexes, text: self.indexes[key]}
            del self.indexes[key]
            self._describe_array(self._array)
        elif not any(len(index) == length for text, index in self.indexes.items() if text != key):
            raise Error(f"{other} has pandas' default index in another order, and {self._name} was made from a frame in its "
                        f"first order; give {other} after .sort_index(), or pair them as they stand with `by_position`", INPUT)

    def _root(self, descriptions: list[Description | None]) -> int | None:
        """The rank that holds it, if any does. Every rank finds the same."""
        if len(descriptions) == 1:
            return EVERY_RANK if descriptions[0] else None
        held = {rank: description for rank, description in enumerate(descriptions) if description}
        if not held:
            return None
        root, first = next(iter(held.items()))
        if len(held) == len(descriptions) and len(set(held.values())) == 1:
            return EVERY_RANK
        if len(held) == 1 and first[0].startswith("an array"):
            return root
        other = next(rank for rank, description in enumerate(descriptions) if description != first)
        said = [f"rank {rank} gives {held[rank][0] + ' with labels' * held[rank][2] if rank in held else None}"
                for rank in (root, other)]
        raise Error(f"{self._name} differs between the ranks ({'; '.join(said)}); give all the same, "
                    "or one an array and the others None", USAGE)

    def matrix(self, context: Context, descriptions: list[Description | None]) -> Handle | None:
        """Collective, with each rank's description. Sets `dimensions` and `indexes` on all."""
        root = self._root(descriptions)
        if root is None:
            return None
        _, self.dimensions, has_labels = next(filter(None, descriptions))
        if isinstance(self._operand, Kept):
            return self._operand._matrix_on(context)
        matrix = Handle("matrix", context._group.turn)
        if isinstance(self._operand, str):
            call("matrix_create_named", context._handle, self._operand, matrix.place)
            return matrix
        wrap(context._handle, self._array, root, matrix)
        if has_labels:
            call("matrix_set_labels", matrix, *self._labels)
        if has_labels and root != EVERY_RANK:
            comm: Any = context._group.comm
            self.indexes = comm.bcast(self.indexes, root)
        return matrix


def match_default_indexes(operands: list[Given]) -> None:
    """Local. The default index is no label, but a sorted or sampled column of a frame must still find its rows."""
    shuffled = [(operand, length) for operand in operands for length in shuffled_lengths(operand.indexes)]
    for other, length in shuffled:
        for operand in operands:
            if operand is not other:
                operand.meet_shuffled(length, other._name)
