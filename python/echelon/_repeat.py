"""Making a call again on other entries. In an inner loop, examining the arguments would be half of each call."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from ._arrays import Array, is_taken_as_it_lies, layout_of
from ._context import Context, make_settings
from ._descriptors import matrix_settings
from ._library import EVERY_RANK, call, encode, library, warn
from ._operands import Kept, plain_form
from ._precedents import Shortcut, likeness
from ._result import BRIEF_COPY_ENTRIES, Result

_PLAIN = frozenset({bool, int, float, complex, str})
_WITH_A_SAY = frozenset({"comm", "device", "kernels", "labels", "output"})


class Call:
    """One that gives its main dataset as an array, on a context without other ranks."""

    def __init__(self, operation: str, operands: tuple[Any, Any], options: dict[str, Any], context: Context) -> None:
        self._operation, self._operands, self._options, self._context = operation, operands, options, context
        self._key = likeness(operation, (plain_form(operands[0]), plain_form(operands[1])), options)

    @classmethod
    def of(cls, operation: str, a: object, b: object, options: dict[str, Any]) -> Call | None:
        """None for a call that may be anything else."""
        stated = {name: value for name, value in options.items() if value is not None}
        context = stated.pop("context", None)
        if context is None:
            context = a.context if isinstance(a, Result) else Context._take_open_default(stated)
        has_plain_options = (_WITH_A_SAY.isdisjoint(stated) and stated.keys().isdisjoint(matrix_settings())
                             and _PLAIN.issuperset(map(type, stated.values())))
        is_foreign = (isinstance(a, Kept) and a.context is not context) or (isinstance(b, Kept) and b.context is not context)
        if is_foreign or not has_plain_options:
            return None
        is_alone = isinstance(context, Context) and context._group.comm is None
        return cls(operation, (a, b), stated, context) if is_alone else None

    def remember(self, result: Result, answer: object) -> None:
        """After it has succeeded in the usual way."""
        arrays = [operand for operand in self._operands if isinstance(operand, np.ndarray)]
        precedent = self._context._precedents.find(self._key)
        if (precedent is None or result.context is not self._context or not isinstance(answer, np.ndarray)
                or not 0 < answer.size <= BRIEF_COPY_ENTRIES or not all(map(is_taken_as_it_lies, arrays))):
            return
        layouts = [layout_of(array) if isinstance(array, np.ndarray) else None for array in (*self._operands, answer)]
        precedent.shortcut = Shortcut(make_settings(self._options), layouts, encode(result.datasets[0]), answer.shape, answer.dtype)

    def repeat(self) -> Array | None:
        """None if no call like it is remembered."""
        context = self._context
        precedent = context._precedents.find(self._key)
        if precedent is None or precedent.shortcut is None:
            return None
        settings, layouts, dataset, shape, dtype = precedent.shortcut
        answer, result, warnings = np.empty(shape, dtype), ctypes.c_void_p(), ctypes.c_char_p()
        matrices = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        with context._group.turn.taken():
            context._require_open()
            try:
                for operand, layout, matrix in zip((*self._operands, answer), layouts, matrices):
                    if layout:
                        call("matrix_create_whole", context._handle, *layout[:4], operand.ctypes.data, layout[4], EVERY_RANK,
                             ctypes.byref(matrix))
                    elif operand is not None:
                        operand._require_open()
                        call("matrix_create_kept", operand._handle, None, ctypes.byref(matrix))
                context._call_like(precedent, "run", context._handle, self._operation, *matrices[:2], settings,
                                   ctypes.byref(result), quiet=self._options.get("quiet"))
                call("result_copy", result, dataset, matrices[2])
                call("result_get_text", result, b"warnings", ctypes.byref(warnings))
                lines = (warnings.value or b"").decode(errors="replace").split("\n")
            finally:
                library.echelon_result_destroy(ctypes.byref(result))
                for matrix in matrices:
                    library.echelon_matrix_destroy(ctypes.byref(matrix))
        for line in filter(None, lines):
            warn(line)
        return answer
