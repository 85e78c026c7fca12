"""The functions of echelon.h, their handles and their failures."""

from __future__ import annotations

import ctypes
import os
import sys
import warnings
import weakref
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np

from ._turn import Turn

USAGE, INPUT, NO_RESULT, RESOURCE, CHECK_FAILED = 2, 3, 4, 5, 6
ROW_MAJOR, COLUMN_MAJOR = 101, 102
EVERY_RANK = -1
TYPES = {1: "float32", 2: "float64", 3: "complex64", 4: "complex128", 5: "int64"}
FLOAT64_PAIR = 6


class Error(Exception):
    """A failure. `exit_code` is the one that the program would end with.

    `facts` holds what the operation had found by then, such as "failed_minor", by the names of `Result.verdict`.
    """

    def __init__(self, message: str, exit_code: int, facts: dict[str, Any] | None = None) -> None:
        super().__init__(message, exit_code)
        self.facts = facts or {}
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


class NoResultError(Error, np.linalg.LinAlgError):
    """The matrix is singular or not positive definite, or an iteration did not converge."""


class NoDatasetError(Error, KeyError):
    """A result has no dataset of that name."""


class EchelonWarning(RuntimeWarning):
    """What the program would print as a warning."""


def _load() -> ctypes.CDLL:
    from ctypes import c_char_p as text, c_double as real, c_int as number, c_int64 as index, c_void_p as pointer

    functions: dict[str, tuple[Any, list[Any]]] = {
        "version": (text, []),
        "message": (text, []),
        "failure_get_number": (number, [text, pointer]),
        "failure_get_text": (number, [text, pointer]),
        "describe": (text, [text]),
        "settings_create": (number, [pointer]),
        "settings_set_text": (number, [pointer, text, text]),
        "settings_set_complex": (number, [pointer, text, real, real]),
        "settings_set_numbers": (number, [pointer, text, pointer, index]),
        "settings_set_matrix": (number, [pointer, text, pointer]),
        "settings_destroy": (None, [pointer]),
        "context_create": (number, [pointer, pointer]),
        "context_create_mpi_f": (number, [number, pointer, pointer]),
        "context_interrupt": (None, [pointer]),
        "context_set_progress": (number, [pointer, pointer, pointer]),
        "context_destroy": (None, [pointer]),
        "matrix_create_whole": (number, [pointer, number, number, index, index, pointer, index, number, pointer]),
        "matrix_create_named": (number, [pointer, text, pointer]),
        "matrix_create_kept": (number, [pointer, text, pointer]),
        "matrix_set_labels": (number, [pointer, text, text]),
        "matrix_destroy": (None, [pointer]),
        "run": (number, [pointer, text, pointer, pointer, pointer, pointer]),
        "result_restore": (number, [pointer, text, text, pointer, pointer, pointer]),
        "result_copy": (number, [pointer, text, pointer]),
        "result_save": (number, [pointer, text, pointer]),
        "result_get_shape": (number, [pointer, text, pointer, pointer, pointer]),
        "result_get_labels": (number, [pointer, text, pointer, pointer]),
        "result_get_number": (number, [pointer, text, pointer]),
        "result_get_text": (number, [pointer, text, pointer]),
        "result_destroy": (None, [pointer]),
    }
    loaded = ctypes.CDLL(str(Path(__file__).with_name("libechelon.so.0")))
    for name, (result, arguments) in functions.items():
        function = getattr(loaded, f"echelon_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


# ctypes releases the interpreter lock for the length of each call.
library = _load()


class Handle:
    """Owns a handle of the kind "settings", "context", "matrix" or "result", and what that points into.

    One that threads share has its context's `turn`, and is of use to a thread that has that and has found it open.
    """

    def __init__(self, kind: str, turn: Turn | None = None, uses: object = None) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        self.place = ctypes.byref(self._as_parameter_)
        self.uses = uses
        destroy = partial(getattr(library, f"echelon_{kind}_destroy"), self.place)
        self.close = weakref.finalize(self, partial(turn.discard, destroy) if turn else destroy)
        self.close.atexit = False  # a daemon thread may be using it, and its context frees the device

    @property
    def is_open(self) -> bool:
        return self.close.alive


def encode(text: object) -> bytes:
    if not isinstance(text, (str, bytes, os.PathLike)):
        raise Error(f"{text!r} is not a name", USAGE)
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise Error(f"{text!r} holds a null character", USAGE)
    return encoded


def read_facts(get_number: Callable[..., object], get_text: Callable[..., object]) -> dict[str, Any]:
    """Those of a result or of a failure, from its two functions. The parts of a pair become a tuple."""

    def text(name: str) -> str:
        value = ctypes.c_char_p()
        get_text(name.encode(), ctypes.byref(value))
        return (value.value or b"").decode(errors="replace")

    facts: dict[str, Any] = {name: text(name) for name in text("texts").split() if not name.endswith("warnings")}
    integers = text("integers").split()
    for name in text("numbers").split():
        number = ctypes.c_double()
        get_number(name.encode(), ctypes.byref(number))
        pair, is_part, _ = name.partition("[")
        value = int(number.value) if name in integers else number.value
        facts[pair] = (*facts.get(pair, ()), value) if is_part else value
    return facts


def _failure_facts() -> dict[str, Any]:
    return read_facts(library.echelon_failure_get_number, library.echelon_failure_get_text)


def call(function: str, *arguments: object) -> None:
    """Calls echelon_<function>, and raises its failure."""
    status = getattr(library, f"echelon_{function}")(*[encode(x) if isinstance(x, str) else x for x in arguments])
    if status:
        message = library.echelon_message().decode(errors="replace")
        raise (NoResultError if status == NO_RESULT else Error)(message, status, _failure_facts())


def warn(message: str, category: type[Warning] = EchelonWarning) -> None:
    """At the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and (frame.f_globals.get("__package__") or "").partition(".")[0] == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
