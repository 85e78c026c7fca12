"""What the ranks of a communicator settle before they call the library."""

from __future__ import annotations

import sys
from typing import Any

from ._library import RESOURCE, USAGE, Error


def mpi() -> Any:
    """mpi4py's module, which whoever has a communicator has imported."""
    return sys.modules["mpi4py.MPI"]


def _as_error(failure: Exception) -> Error:
    if isinstance(failure, Error):
        return Error(str(failure), failure.exit_code, failure.facts)
    return Error(f"{type(failure).__name__}: {failure}", RESOURCE if isinstance(failure, MemoryError) else USAGE)


class Meeting:
    """Begins each collective call. Its `with` block does all that can fail on one rank alone.

    At the block's end, every rank raises the first rank's failure, or else refuses calls that differ in `action` or
    in an entry of `same`. `all` then holds each rank's `mine`. With no communicator, nothing is sent.
    """

    def __init__(self, comm: Any, action: str) -> None:
        self._comm = comm
        self.same: dict[str, object] = {"their call": action}
        self.mine: Any = None
        self.all: list[Any] = []

    def __enter__(self) -> Meeting:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        if self._comm is None or mpi().Is_finalized() or not isinstance(failure, (Exception, type(None))):
            self.all = [self.mine]
            return
        errors, sames, mines = zip(*self._comm.allgather((failure and _as_error(failure), self.same, self.mine)))
        if any(errors):
            raise next(error for error in errors if error) from failure
        for what, first in sames[0].items():
            for rank, same in enumerate(sames):
                if same.get(what) != first:
                    raise Error(f"ranks 0 and {rank} differ in {what} ({first}; {same.get(what)}); "
                                "a collective call needs the same on all", USAGE)
        self.all = list(mines)
