"""The bar of a long call, for someone who is looking."""

from __future__ import annotations

import ctypes
import os
import sys
import time
from contextlib import suppress

from ._library import Handle, library

_Listener = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_double, ctypes.c_double)

_FIRST_SECONDS, _INTERVAL = 1.0, 0.2
_BAR_WIDTH = 20


def is_watched() -> bool:
    """Whether standard error is a terminal or a notebook."""
    if any(kind.__module__.startswith("ipykernel.") for kind in type(sys.stderr).__mro__):
        return True
    with suppress(AttributeError, ValueError):  # there is none, or it is closed
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return False


def _first_delay() -> float:
    with suppress(KeyError, ValueError):
        return float(os.environ["ECHELON_PROGRESS_AFTER"])
    return _FIRST_SECONDS


class Progress:
    """The library's thread only notes each step. The waiting thread draws, so a notebook has it in the right cell."""

    def __init__(self, context: Handle) -> None:
        self._context = context
        self._listener = _Listener(self._note)
        self._began = time.monotonic()
        self._due = self._began + _first_delay()
        self._task, self._share = "", 0.0
        self._task_began = (self._began, 0.0)  # when, and at which share
        self._width = 0

    def __enter__(self) -> Progress:
        library.echelon_context_set_progress(self._context, self._listener, None)
        return self

    def __exit__(self, *failure: object) -> None:
        library.echelon_context_set_progress(self._context, None, None)
        if self._width:
            self._draw("", end="\r")

    def _note(self, data: object, name: bytes, done: float, total: float) -> None:
        task, share = name.decode(errors="replace"), min(max(done / total, 0.0), 1.0) if total > 0 else 1.0
        if task != self._task or share < self._share:
            self._task_began = time.monotonic(), share
        self._task, self._share = task, share

    def _draw(self, line: str, end: str = "") -> None:
        with suppress(OSError, ValueError):  # a terminal that has gone must not end the call
            sys.stderr.write(f"\r{line.ljust(self._width)}{end}")
            sys.stderr.flush()
        self._width = len(line)

    def show(self) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        self._due = now + _INTERVAL
        task, share, (since, first_share) = self._task, self._share, self._task_began
        if not task or share == 1:
            self._draw(f"echelon: working, {now - self._began:.0f} s so far")
            return
        left = f"  {(now - since) * (1 - share) / (share - first_share):.0f} s left" if share > first_share else ""
        self._draw(f"echelon: {task[:24]} [{'#' * int(share * _BAR_WIDTH):{_BAR_WIDTH}}] {int(100 * share):3}%{left}")
