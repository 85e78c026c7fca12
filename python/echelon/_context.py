"""Contexts, the settings of a call, and Ctrl-C."""

from __future__ import annotations

import ctypes
import itertools
import numbers
import os
import threading
import time
import weakref
from functools import partial
from typing import Any, Mapping

import numpy as np

from ._keywords import ContextOptions, Unpack
from ._library import USAGE, Error, Handle, call, library
from ._precedents import Precedent, Precedents
from ._progress import Progress, is_watched
from ._ranks import Meeting, mpi
from ._signatures import with_context_keywords
from ._turn import Turn
from ._worker import call_beside

_BRIEF_SECONDS = 0.02
_DEVICE_OPTIONS = ("device", "kernels")
VENUE_OPTIONS = ("context", "comm", *_DEVICE_OPTIONS)


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, numbers.Number):
        return str(value)
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, np.ndarray):
        return _as_text(name, value.tolist())
    if isinstance(value, (list, tuple)):
        return ",".join(_as_text(name, item) for item in value)
    return np.dtype(value).name if name == "type" and isinstance(value, (type, np.dtype)) else repr(value)


def _is_real(value: object) -> bool:
    """Whether a double holds it. A seed may be too long for one, and then goes as text."""
    if isinstance(value, numbers.Integral):
        return not isinstance(value, bool) and abs(int(value)) <= 2**53
    return isinstance(value, numbers.Real)


def _set(settings: Handle, name: str, value: Any) -> None:
    if isinstance(value, (bool, str)):  # the usual case
        call("settings_set_text", settings, name, _as_text(name, value))
        return
    value = value.tolist() if isinstance(value, np.ndarray) else value
    reals = value if isinstance(value, (list, tuple)) else [value]
    if reals and all(map(_is_real, reals)):
        call("settings_set_numbers", settings, name, (ctypes.c_double * len(reals))(*map(float, reals)), len(reals))
    elif isinstance(value, numbers.Complex) and not isinstance(value, numbers.Real):
        call("settings_set_complex", settings, name, complex(value).real, complex(value).imag)
    else:
        call("settings_set_text", settings, name, _as_text(name, value))


def make_settings(options: Mapping[str, Any]) -> Handle:
    settings = Handle("settings")
    call("settings_create", settings.place)
    for name, value in options.items():
        if value is not None:
            _set(settings, name, value)
    return settings


class Context:
    """Some ranks, and a device for each. Operations take one as `context=`, and otherwise share a default one.

    The keywords of `ContextOptions` choose the devices, and give the operations their defaults. With `comm`, an
    mpi4py communicator, creating and closing it are collective.

    >>> with echelon.Context(verify="full") as context:
    ...     echelon.inverse([[4.0]], context=context)
    array([[0.25]])
    """

    @with_context_keywords
    def __init__(self, comm: Any = None, **options: Unpack[ContextOptions]) -> None:
        self.comm = comm
        self._is_quiet = bool(options.get("quiet"))
        self._group = group = Group(None) if comm is None else Group.of(comm)
        self._handle = Handle("context", group.turn)
        self._may_use_thread = comm is None or mpi().Query_thread() >= mpi().THREAD_SERIALIZED
        self._precedents = Precedents()
        with group.turn.taken():
            with Meeting(group.comm, "Context"):
                self._devices, settings = _device_choice(options), make_settings(options)
            if comm is None:
                call("context_create", settings, self._handle.place)
            else:
                call("context_create_mpi_f", comm.py2f(), settings, self._handle.place)
            self._number = group.admit(self)
        self._rank: int = 0 if comm is None else comm.Get_rank()
        self._ranks: int = 1 if comm is None else comm.Get_size()
        self._close = weakref.finalize(self, _close, self._handle, group.turn)

    def close(self) -> None:
        """Frees the device, with all factors and results on it. Another thread's call ends first."""
        self._close()
        self._group.contexts.pop(self._number, None)

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        ranks = "" if self._group.comm is None else f", {self._ranks} ranks"
        return f"<echelon.Context device={self._devices['device']!r}{ranks}{'' if self._handle.is_open else ', closed'}>"

    @staticmethod
    def _default() -> Context:
        return _default_alone(_device_choice({}))

    @staticmethod
    def _take_open_default(options: dict[str, Any]) -> Context | None:
        """The one for the devices that it takes out of `options`, if that is open."""
        context = _defaults.get(tuple(_device_choice({name: options.pop(name, None) for name in _DEVICE_OPTIONS}).values()))
        return context if context and context._handle.is_open else None

    def _require_open(self) -> None:
        if not self._handle.is_open:
            raise Error("the context has been closed, and what belonged to it is of no more use", USAGE)

    def _call_like(self, precedent: Precedent, function: str, *arguments: object, quiet: bool | None) -> None:
        """Changing threads would be much of a brief call. One is expected where the last like it was."""
        began = time.monotonic()
        if precedent.was_brief:
            precedent.was_brief = False
            call(function, *arguments)
        else:
            self._call_long(function, *arguments, quiet=quiet)
        precedent.was_brief = time.monotonic() - began < _BRIEF_SECONDS

    def _call_long(self, function: str, *arguments: object, quiet: bool | None = None) -> None:
        """Python handles signals in its main thread, between instructions, so another thread makes the call."""
        if threading.current_thread() is not threading.main_thread() or not self._may_use_thread:
            call(function, *arguments)
            return
        work, interrupt = partial(call, function, *arguments), partial(library.echelon_context_interrupt, self._handle)
        if (self._is_quiet if quiet is None else quiet) or self._rank != 0 or not is_watched():
            call_beside(work, interrupt)
            return
        with Progress(self._handle) as progress:
            call_beside(work, interrupt, progress.show)


def _close(handle: Handle, turn: Turn) -> None:
    """Waits, so that no call outlives MPI or the interpreter."""
    handle.close()
    with turn.taken():
        pass


class Group:
    """The contexts of one communicator. They take turns, since their meetings go over it, and end when it is freed."""

    _lock = threading.RLock()
    _key: int | None = None

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self.turn = Turn()
        # The ranks would not collect them at the same moment, so they stay until they are closed or Python exits.
        self.contexts: dict[int, Context] = {}
        self.defaults: dict[object, int] = {}
        self._numbers = itertools.count(1)

    @classmethod
    def of(cls, comm: Any) -> Group:
        if not hasattr(comm, "py2f") or not hasattr(comm, "allgather") or not comm:
            raise Error(f"`comm` takes an mpi4py communicator that this rank belongs to, not {comm!r}", USAGE)
        if mpi().Is_finalized():
            raise Error("MPI has been finalized", USAGE)
        with cls._lock:
            if cls._key is None:
                cls._key = comm.Create_keyval(delete_fn=lambda comm, key, group: group._end())
            if comm.Get_attr(cls._key) is None:
                comm.Set_attr(cls._key, cls(comm))
            group: Group = comm.Get_attr(cls._key)
        return group

    def admit(self, context: Context) -> int:
        """Gives it the number that it has on all ranks."""
        number = next(self._numbers)
        if self.comm is not None:
            self.contexts[number] = context
        return number

    def _end(self) -> None:
        for context in list(self.contexts.values()):
            context.close()
        self.comm = None


_defaults: dict[object, Context] = {}
_defaults_lock = threading.RLock()


def _device_choice(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: "auto" if options.get(name) is None else _as_text(name, options[name]) for name in _DEVICE_OPTIONS}


def _default_alone(choice: dict[str, Any]) -> Context:
    """One that was closed is opened again, but not by a daemon thread while Python exits."""
    key = tuple(choice.values())
    is_left_behind = threading.current_thread().daemon and not threading.main_thread().is_alive()
    with _defaults_lock:
        if key not in _defaults or not (_defaults[key]._handle.is_open or is_left_behind):
            _defaults[key] = Context(**choice)
        return _defaults[key]


class Venue:
    """Where a call runs. It takes the choice of ranks and devices out of `options`; `usual` is for when they make none.

    The ranks are known at once. The context may be a default one that they have yet to open, so it is known only
    once they have met: each says what `propose` gives, and `settle` takes what all said.
    """

    def __init__(self, options: dict[str, Any], usual: Context | None) -> None:
        self._stated, comm = options.pop("context", None), options.pop("comm", None)
        self._devices = {name: options.pop(name, None) for name in _DEVICE_OPTIONS}
        known = self._stated if isinstance(self._stated, Context) else usual
        if comm is not None:
            self.group = Group.of(comm)
        elif known and (known._group.comm is not None or self._stated is not None or self._has_devices_of(known)):
            self.group = known._group
        else:
            self._refuse_other_context(known)
            known = _default_alone(_device_choice(self._devices))
            self.group = known._group
        self._known = known

    def _has_devices_of(self, context: Context) -> bool:
        choice = _device_choice(self._devices)
        return all(choice[name] == context._devices[name] for name in choice if self._devices[name] is not None)

    def _refuse_other_context(self, context: Context | None) -> None:
        if self._stated is None or self._stated is context:
            return
        if isinstance(self._stated, Context):
            raise Error("`comm`, `device` and `kernels` cannot differ from those of `context`", USAGE)
        raise Error(f"`context` takes an echelon.Context, not {self._stated!r}", USAGE)

    @property
    def context(self) -> Context | None:
        """After `propose`; None for a default one."""
        return self._known

    def propose(self, meeting: Meeting) -> tuple[tuple[str, ...], list[int]]:
        """This rank's devices, and the contexts that it has open."""
        if self._known and not (self._known._group is self.group and self._has_devices_of(self._known)):
            self._known = None
        self._refuse_other_context(self._known)
        if self._known:
            self._known._require_open()
        meeting.same["the context"] = f"number {self._known._number}" if self._known else "the default"
        return tuple(_device_choice(self._devices).values()), list(self.group.contexts)

    def settle(self, proposals: list[tuple[tuple[str, ...], list[int]]]) -> Context:
        """Collective."""
        if self._known:
            return self._known
        group, key = self.group, tuple(devices for devices, _ in proposals)
        number = group.defaults.get(key, 0)
        context = group.contexts.get(number)
        if context and all(number in open_ones for _, open_ones in proposals):
            return context
        if context:
            context.close()
        context = Context(group.comm, **_device_choice(self._devices))
        group.defaults[key] = context._number
        return context
