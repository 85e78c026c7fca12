"""What a context remembers of its calls, so that the next one of the same kind is quicker."""

from __future__ import annotations

from typing import Any, Hashable, NamedTuple

import numpy as np

from ._library import Handle

_LIMIT = 256


def likeness(operation: str, forms: tuple[Hashable, ...], stated: dict[str, Any]) -> Hashable:
    """Equal for calls that differ only in their entries; None if an operand's form is unknown.

    `stated` has the options that are not None, without those that choose the context.
    """
    return None if None in forms else (operation, forms, repr(stated))


class Shortcut(NamedTuple):
    """All that came of examining the arguments, for a call that gives its main dataset as an array."""

    settings: Handle
    layouts: list[tuple[int, int, int, int, int] | None]  # of the two operands and the answer, where they are arrays
    dataset: bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Precedent:
    """Of the calls with one likeness."""

    was_brief = False  # the last of them
    shortcut: Shortcut | None = None


class Precedents:
    def __init__(self) -> None:
        self._known: dict[Hashable, Precedent] = {}
        self.find = self._known.get

    def of(self, key: Hashable) -> Precedent:
        """A new one if there is none. That of the likeness None is not kept."""
        if key is None:
            return Precedent()
        if key not in self._known and len(self._known) >= _LIMIT:
            self._known.clear()
        return self._known.setdefault(key, Precedent())
