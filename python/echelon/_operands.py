"""What a caller gives as an operand, on its way to being the library's matrix."""

from __future__ import annotations

import os
from typing import Any

from ._arrays import Array, as_array, type_name, wrap
from ._context import Context, Venue
from ._frames import Indexes, Labels, as_pandas, column_labels, entries, labels_of
from ._library import EVERY_RANK, USAGE, Error, Handle, call, encode


class Kept:
    """An operand that lies on the devices."""

    context: Context
    shape: tuple[int, ...]
    _indexes: Indexes
    _can_move = False  # to another context

    def _describe_for(self, venue: Venue, name: str) -> str:
        """Local. What it is to a call there; refuses one that it cannot serve."""
        raise NotImplementedError

    def _matrix_on(self, context: Context) -> Handle:
        """Collective."""
        raise NotImplementedError


# What an operand is, its dimensions where they are known, and whether it has labels.
Description = tuple[str, "int | None", bool]


class Given:
    """One rank's operand. Creating it is local, and does all that can fail on this rank alone."""

    def __init__(self, operand: object, name: str, venue: Venue) -> None:
        self._name = name
        self._array: Array | None = None
        self._labels = Labels()
        self._operand = operand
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
            self.description = f"an array {array.shape} of {type_name(array)}", array.ndim, any(self._labels)

    def _root(self, descriptions: list[Description | None]) -> int | None:
        """The rank that holds it, if any does. Every rank finds the same."""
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
