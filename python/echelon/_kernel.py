"""Covariance matrices that hold only their points."""

from __future__ import annotations

import copy
import os
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import Array, on_host
from ._context import VENUE_OPTIONS, Context, Venue
from ._frames import as_pandas, column_labels
from ._keywords import Operand
from ._library import USAGE, Error, Handle
from ._operands import Kept
from ._result import Result
from ._running import run_as, run_silently


class Kernel(Kept):
    """A covariance matrix that holds only its points. Its entries are made on the devices that use them.

    `echelon.kernel` makes one. It is an operand of any operation, and pickles as its points.

    >>> k = echelon.kernel("exponential", [0.0, 1.0, 2.0], length=2)
    >>> k
    <echelon.Kernel exponential (3, 3) float64, length=2>
    >>> np.asarray(k)[0].round(3)
    array([1.   , 0.607, 0.368])
    """

    _can_move = True

    def __init__(self, kind: str, x: Operand, y: Operand, options: dict[str, Any]) -> None:
        self._own = run_as(Result, "kernel", x, y, {**options, "kind": kind})
        self.context, self.shape, self.dtype = self._own.context, self._own.shape, self._own.dtype
        self._indexes = self._own._indexes
        self._points = [_snapshot(points) for points in (x, y)]
        self._options = {name: _snapshot(value) for name, value in {**options, "kind": kind}.items()
                         if name not in VENUE_OPTIONS}

    def _require_open(self) -> None:
        if not self._own._handle.is_open:
            raise Error("the kernel has been closed", USAGE)

    def _describe_for(self, venue: Venue, name: str) -> str:
        self._require_open()
        return f"a kernel of context {self.context._number}" if venue.group is self.context._group else "a kernel"

    def _matrix_on(self, context: Context) -> Handle:
        if context is self.context:
            return self._own._matrix_on(context)
        x, y = self._points
        return run_silently(Result, "kernel", x, y, {**self._options, "context": context})._matrix_on(context)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self._own.__array__(dtype, copy)

    def close(self) -> None:
        """Frees its points on the devices now, and not when the object is collected."""
        self._own.close()

    def __enter__(self) -> Kernel:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        self._require_open()
        for name in (*self._points, self._options.get("add_diagonal")):
            if isinstance(name, (str, os.PathLike)) and not os.fspath(name).startswith("gen:"):
                raise TypeError(f"this kernel's points are in {name}, which may change; to pickle it, make it from "
                                "an array or a frame, such as `echelon.convert` gives")
        options = {**self._options, "type": self.dtype.name, "output": None}
        return Kernel, (self._options["kind"], *self._points, options)

    def __repr__(self) -> str:
        stated = "".join(f", {name}={self._options[name]}" for name in ("length", "variance")
                         if self._options.get(name) is not None)
        state = "" if self._own._handle.is_open else ", closed"
        return f"<echelon.Kernel {self._options['kind']} {self.shape} {self.dtype}{stated}{state}>"


def _snapshot(value: Any) -> Any:
    if isinstance(value, (np.ndarray, list, tuple)) or as_pandas(value) is not None:
        return copy.deepcopy(value)
    if isinstance(value, (Kept, np.generic, type)) or not (hasattr(value, "__array__") or hasattr(value, "__dlpack__")):
        return value
    array = np.array(on_host(value))
    return copy.deepcopy(value) if any(column_labels(value, array)) else array
