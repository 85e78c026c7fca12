"""The functions of echelon.h, their handles and their failures."""

from __future__ import annotations

import ctypes
import os
import re
import sys
import warnings
import weakref
from pathlib import Path
from typing import Any

import numpy as np

USAGE, INPUT, NO_RESULT = 2, 3, 4
ROW_MAJOR, COLUMN_MAJOR = 101, 102
EVERY_RANK = -1
TYPES = {1: "float32", 2: "float64", 3: "complex64", 4: "complex128", 5: "int64"}


class Error(Exception):
    """A failure. `exit_code` is the one that the program would end with."""

    def __init__(self, message: str, exit_code: int) -> None:
        super().__init__(message, exit_code)
        self.exit_code = exit_code

    def __str__(self) -> str:
        return str(self.args[0])


class NoResultError(Error, np.linalg.LinAlgError):
    """The matrix is singular or not positive definite, or an iteration did not converge."""


class EchelonWarning(RuntimeWarning):
    """What the program would print as a warning."""


def _load() -> ctypes.CDLL:
    from ctypes import c_char_p as text, c_int as number, c_int64 as index, c_void_p as pointer

    functions: dict[str, tuple[Any, list[Any]]] = {
        "version": (text, []),
        "message": (text, []),
        "settings_create": (number, [pointer]),
        "settings_set_text": (number, [pointer, text, text]),
        "settings_set_matrix": (number, [pointer, text, pointer]),
        "settings_destroy": (None, [pointer]),
        "context_create": (number, [pointer, pointer]),
        "context_create_mpi_f": (number, [number, pointer, pointer]),
        "context_interrupt": (None, [pointer]),
        "context_destroy": (None, [pointer]),
        "matrix_create_whole": (number, [pointer, number, number, index, index, pointer, index, number, pointer]),
        "matrix_create_named": (number, [pointer, text, pointer]),
        "matrix_create_kept": (number, [pointer, text, pointer]),
        "matrix_destroy": (None, [pointer]),
        "run": (number, [pointer, text, pointer, pointer, pointer, pointer]),
        "result_copy": (number, [pointer, text, pointer]),
        "result_save": (number, [pointer, text, pointer]),
        "result_get_shape": (number, [pointer, text, pointer, pointer, pointer]),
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
    """Owns a handle of the kind "settings", "context", "matrix" or "result", and what that points into."""

    def __init__(self, kind: str, uses: object = None) -> None:
        self._as_parameter_ = ctypes.c_void_p()
        self.place = ctypes.byref(self._as_parameter_)
        self.uses = uses
        self.destroy = weakref.finalize(self, getattr(library, f"echelon_{kind}_destroy"), self.place)


def _as_keyword(setting: re.Match[str]) -> str:
    name, value = setting[1].replace("-", "_"), setting[2]
    if value is None:
        return f"`{name}`"
    return f"`{name}={value}`" if re.fullmatch(r"[-+.\de]+", value) else f'`{name}="{value}"`'


def respell(message: bytes) -> str:
    """With the library's settings written as keywords, and an operand's datasets as its items."""
    text = re.sub(r" ([AB]):/(LU|L|U)$", r' \1["\2"]', message.decode(errors="replace"))
    return re.sub(r"`([a-z][a-z-]*)(?:=([^`]+))?`", _as_keyword, text)


def _encode(argument: object) -> object:
    if not isinstance(argument, str):
        return argument
    if "\0" in argument:
        raise Error(f"{argument!r} holds a null character", USAGE)
    return os.fsencode(argument)


def call(function: str, *arguments: object) -> None:
    """Calls echelon_<function>, and raises its failure."""
    status = getattr(library, f"echelon_{function}")(*map(_encode, arguments))
    if status:
        raise (NoResultError if status == NO_RESULT else Error)(respell(library.echelon_message()), status)


def warn(message: str) -> None:
    """At the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EchelonWarning, stacklevel=level)
