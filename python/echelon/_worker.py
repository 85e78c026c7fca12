"""The thread that makes the main thread's long calls, so that Python can handle signals meanwhile."""

from __future__ import annotations

import os
import threading
from functools import lru_cache
from queue import SimpleQueue
from typing import Callable

_POLL_SECONDS = 0.05

Action = Callable[[], object]


class _Call:
    def __init__(self, work: Action) -> None:
        self.work: Action | None = work
        self.failures: list[Exception] = []
        self.is_over = False
        self.end = threading.Lock()
        self.end.acquire()
        # Whoever takes this decides: the worker to make the call, or the main thread to drop it.
        self.claim = threading.Lock()

    def make(self) -> None:
        try:
            if self.work and self.claim.acquire(blocking=False):
                self.work()
        except Exception as failure:
            self.failures.append(failure)
        finally:
            self.work = None  # its arguments hold device memory
            self.is_over = True
            self.end.release()


@lru_cache(maxsize=1)
def _calls_of(process: int) -> SimpleQueue[_Call]:
    """One thread serves them all, since starting one takes as long as a small call. A fork does not inherit it."""
    calls: SimpleQueue[_Call] = SimpleQueue()

    def serve() -> None:
        while True:
            calls.get().make()

    threading.Thread(target=serve, name="echelon", daemon=True).start()
    return calls


def call_beside(work: Action, interrupt: Action, meanwhile: Action | None = None) -> None:
    """Raises what `work` does. If a signal's handler raises, calls `interrupt` until the work has ended."""
    call = _Call(work)
    try:
        _calls_of(os.getpid()).put(call)
        while not call.end.acquire(timeout=_POLL_SECONDS):
            if meanwhile:
                meanwhile()
    except BaseException:
        if not call.claim.acquire(blocking=False):
            while not call.is_over and not call.end.acquire(timeout=_POLL_SECONDS):
                interrupt()
        raise
    if call.failures:
        raise call.failures.pop()
