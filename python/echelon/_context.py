"""Contexts, the settings of a call, and Ctrl-C."""

from __future__ import annotations

import numbers
import os
import sys
import threading
from typing import Any, Mapping

import numpy as np

from ._library import USAGE, Error, Handle, call, library

_POLL_SECONDS = 0.05
_DEVICE_OPTIONS = ("device", "kernels")


def _as_text(name: str, value: Any) -> str:
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, numbers.Complex):
        return f"{complex(value).real!r}{complex(value).imag:+}j"
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, np.ndarray):
        return _as_text(name, value.tolist())
    if isinstance(value, (list, tuple)):
        return ",".join(_as_text(name, item) for item in value)
    return np.dtype(value).name if name == "type" and isinstance(value, (type, np.dtype)) else repr(value)


def make_settings(options: Mapping[str, Any]) -> Handle:
    settings = Handle("settings", uses=options)
    call("settings_create", settings.place)
    for name, value in options.items():
        if isinstance(value, Handle):
            call("settings_set_matrix", settings, name, value)
        elif value is not None:
            call("settings_set_text", settings, name, _as_text(name, value))
    return settings


def _require_communicator(comm: Any) -> None:
    if not hasattr(comm, "py2f") or not hasattr(comm, "allgather") or not comm:
        raise Error(f"`comm` takes an mpi4py communicator that this rank belongs to, not {comm!r}", USAGE)


class Context:
    """Some ranks, and a device for each. Operations take one as `context=`, and otherwise share a default one.

    `options` choose the devices, and give the operations their defaults. With `comm`, creating and closing it
    are collective.
    """

    def __init__(self, comm: Any = None, **options: Any) -> None:
        self.comm = comm
        self._devices = _device_choice(options)
        self._handle = Handle("context")
        self._may_use_thread = True
        if comm is None:
            call("context_create", make_settings(options), self._handle.place)
            return
        _require_communicator(comm)
        call("context_create_mpi_f", comm.py2f(), make_settings(options), self._handle.place)
        mpi = sys.modules["mpi4py.MPI"]
        self._may_use_thread = mpi.Query_thread() >= mpi.THREAD_SERIALIZED
        _collective.add(self)

    def close(self) -> None:
        """Frees the device, with all factors and results on it."""
        self._handle.destroy()
        _collective.discard(self)

    def __enter__(self) -> Context:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if not self._handle.destroy.alive:
            raise Error("the context has been closed, and what belonged to it is of no more use", USAGE)

    def _call_long(self, function: str, *arguments: object) -> None:
        """Python handles signals in its main thread, between instructions, so another thread makes the call."""
        if threading.current_thread() is not threading.main_thread() or not self._may_use_thread:
            call(function, *arguments)
            return
        done = threading.Event()
        failures: list[Exception] = []

        def work() -> None:
            try:
                call(function, *arguments)
            except Exception as failure:
                failures.append(failure)
            finally:
                done.set()

        worker = threading.Thread(target=work, name="echelon", daemon=True)
        try:
            worker.start()
            while not done.wait(_POLL_SECONDS):
                pass
        except BaseException:
            while not done.wait(_POLL_SECONDS) and worker.ident:
                library.echelon_context_interrupt(self._handle)
            raise
        if failures:
            raise failures.pop()


# The ranks would not collect these at the same moment, so they stay until they are closed or Python exits.
_collective: set[Context] = set()

_Defaults = dict[tuple[str, ...], Context]
_defaults: _Defaults = {}
_defaults_lock = threading.RLock()
_keys: list[int] = []


def _device_choice(options: Mapping[str, Any]) -> dict[str, str]:
    return {name: "auto" if options.get(name) is None else _as_text(name, options[name]) for name in _DEVICE_OPTIONS}


def _close_defaults(comm: object, key: int, defaults: _Defaults) -> None:
    for context in defaults.values():
        context.close()


def _defaults_of(comm: Any) -> _Defaults:
    """A communicator carries its own, so that they end when it is freed."""
    _require_communicator(comm)
    with _defaults_lock:
        if not _keys:
            _keys.append(comm.Create_keyval(delete_fn=_close_defaults))
    if comm.Get_attr(_keys[0]) is None:
        comm.Set_attr(_keys[0], {})
    defaults: _Defaults = comm.Get_attr(_keys[0])
    return defaults


def _default_among(defaults: _Defaults, comm: Any, choice: dict[str, str]) -> Context:
    key = tuple(choice.values())
    if key not in defaults or not defaults[key]._handle.destroy.alive:
        defaults[key] = Context(comm, **choice)
    return defaults[key]


def take_context(options: dict[str, Any], usual: Context | None) -> Context:
    """Takes the choice of ranks and devices out of `options`. Where they make none, it is `usual`."""
    context, comm = options.pop("context", None), options.pop("comm", None)
    choice = _device_choice(options)
    stated = [name for name in _DEVICE_OPTIONS if options.pop(name, None) is not None]
    if context is not None and not isinstance(context, Context):
        raise Error(f"`context` takes an echelon.Context, not {context!r}", USAGE)
    known = context or usual
    if known and (comm is None or comm == known.comm) and all(choice[name] == known._devices[name] for name in stated):
        known._require_open()
        return known
    if context:
        raise Error("`comm`, `device` and `kernels` cannot differ from those of `context`", USAGE)
    if comm is not None:
        return _default_among(_defaults_of(comm), comm, choice)
    with _defaults_lock:
        return _default_among(_defaults, None, choice)
