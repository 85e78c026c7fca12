"""Sharing a context's handles between threads."""

from __future__ import annotations

import os
import threading
from collections import deque
from contextlib import contextmanager
from typing import Callable, Iterator


class Turn:
    """One thread at a time uses the handles, and none is destroyed while it does.

    A close may come from any thread, from the garbage collector or from a signal handler, also in the thread that has
    the turn. So it never waits: whoever ends the turn does the destroying.
    """

    def __init__(self) -> None:
        self._discarded: deque[Callable[[], None]] = deque()
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._depth = 0

    @contextmanager
    def taken(self) -> Iterator[None]:
        if self._process != os.getpid():  # the thread that had it was not forked
            self._start()
        try:
            with self._lock:
                depth = self._depth
                try:
                    self._depth = depth + 1
                    yield
                finally:
                    self._depth = depth
                    self._destroy_discarded()
        finally:
            self._tidy()

    def discard(self, destroy: Callable[[], None]) -> None:
        self._discarded.append(destroy)
        self._tidy()

    def _tidy(self) -> None:
        while self._discarded and not self._depth and self._lock.acquire(blocking=False):
            try:
                self._destroy_discarded()
            finally:
                self._lock.release()

    def _destroy_discarded(self) -> None:
        while self._discarded and not self._depth:
            try:
                destroy = self._discarded.popleft()
            except IndexError:  # the collector came in between
                return
            destroy()
