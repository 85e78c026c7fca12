"""Running an operation, and what it leaves on the devices."""

from __future__ import annotations

import ctypes
import os
from typing import Any, TypeVar, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._arrays import Array, as_array, checksum, wrap
from ._context import Context, make_settings, take_context
from ._library import EVERY_RANK, TYPES, USAGE, Error, Handle, call, respell, warn

Name = Union[str, "os.PathLike[str]"]
Operand = Union[ArrayLike, Name, "Result", "Kernel", None]
_Kind = TypeVar("_Kind", bound="Result")

_BRIEF_COPY_ENTRIES = 1 << 20
_COUNTS = {"rank", "iterations", "refinements", "block", "slabs", "peak_bytes"}
_VECTORS = {
    "permutation", "pivot_columns", "eigenvalue", "eigenvector", "eigenvalues", "diagonal", "quadratic", "variance",
}


class Result:
    """An operation's datasets, which stay on the devices, and its verdict.

    `result["X"]` copies a dataset into an array, and `numpy.asarray(result)` the main one. As an operand it needs
    no copy. `verdict` holds the numbers and texts by their names in the program's report.
    """

    def __init__(self, context: Context, handle: Handle, is_vector: bool | None) -> None:
        self.context = context
        self._handle = handle
        self._is_vector = is_vector  # None: if it has one column
        self.datasets = self._lines("datasets")
        self.warnings = self._lines("warnings")
        self.verdict: dict[str, Any] = {
            name: self._text(name) for name in self._lines("texts") if not name.endswith("warnings")
        }
        for name in self._lines("numbers"):
            number = ctypes.c_double()
            call("result_get_number", handle, name, ctypes.byref(number))
            pair, is_part, _ = name.partition("[")
            value = int(number.value) if name in _COUNTS else number.value
            self.verdict[pair] = (*self.verdict.get(pair, ()), value) if is_part else value
        self.shape, self.dtype = self._describe(self.datasets[0])

    def _text(self, name: str) -> str:
        text = ctypes.c_char_p()
        call("result_get_text", self._handle, name, ctypes.byref(text))
        return respell(text.value or b"")

    def _lines(self, name: str) -> list[str]:
        return self._text(name).splitlines()

    def _require_open(self) -> None:
        if not self._handle.destroy.alive:
            raise Error("the result has been closed", USAGE)
        self.context._require_open()

    def _describe(self, dataset: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
        kind, rows, columns = ctypes.c_int(), ctypes.c_int64(), ctypes.c_int64()
        call("result_get_shape", self._handle, dataset, *map(ctypes.byref, (kind, rows, columns)))
        name = dataset.lstrip("/")
        may_be_vector = name in _VECTORS or (self._is_vector is not False and name == self.datasets[0])
        is_vector = may_be_vector and (columns.value == 1 or (rows.value == 1 and bool(self._is_vector)))
        shape = (rows.value * columns.value,) if is_vector else (rows.value, columns.value)
        return shape, np.dtype(TYPES[kind.value])

    def __getitem__(self, dataset: str) -> Array:
        """Collective: every rank gets all of it."""
        self._require_open()
        array = np.empty(*self._describe(dataset))
        if array.size:
            matrix = wrap(self.context._handle, array, EVERY_RANK)
            caller = self.context._call_long if array.size > _BRIEF_COPY_ENTRIES else call
            caller("result_copy", self._handle, dataset, matrix)
        return array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the entries are on the device, so an array of them is a copy")
        return np.asarray(self[self.datasets[0]], dtype)

    def save(self, path: Name, **options: Any) -> None:
        """Writes the file that the program would. The options are `overwrite` and `output_order`."""
        self._require_open()
        self.context._call_long("result_save", self._handle, os.fspath(path), make_settings(options))
        for warning in self._lines("save_warnings"):
            warn(warning)

    def close(self) -> None:
        """Frees the device memory now, and not when the object is collected."""
        self._handle.destroy()

    def __enter__(self: _Kind) -> _Kind:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a result lives on the device; save() it, or take its arrays")

    def __repr__(self) -> str:
        return f"<echelon.{type(self).__name__} {self.datasets[0]} {self.shape} {self.dtype}>"


class Factor(Result):
    """A factorization that stays on the devices, for any number of solves."""

    def _of_square(self, name: str) -> Any:
        if name not in self.verdict:
            raise Error(f"only a square matrix has {name}", USAGE)
        return self.verdict[name]

    @property
    def rcond(self) -> float:
        """The reciprocal condition number of the balanced matrix, estimated."""
        return float(self._of_square("rcond"))

    @property
    def log_abs_det(self) -> float:
        return float(self._of_square("log_abs_det"))

    @property
    def det_sign(self) -> complex:
        """As in `numpy.linalg.slogdet`: a float for a real matrix."""
        sign = complex(*self._of_square("det_sign"))
        return sign if self.dtype.kind == "c" else sign.real

    def solve(self, b: Operand, **options: Any) -> Array:
        """As `echelon.solve`, with the matrix behind this factor."""
        return main_dataset("solve", self, b, options)

    def inverse(self, **options: Any) -> Array:
        """As `echelon.inverse`, of the matrix behind this factor."""
        return main_dataset("inverse", self, None, options)


class Kernel:
    """A covariance matrix that holds only its points. Its entries are made on the devices that use them."""

    def __init__(self, kind: str, x: Operand, y: Operand, options: dict[str, Any]) -> None:
        self.context = take_context(options, _home(x, y))
        self._points = [_snapshot(points) for points in (x, y)]
        self._options = {name: _snapshot(value) for name, value in {**options, "kind": kind}.items()}
        self._own = self._on(self.context)
        self.shape, self.dtype = self._own.shape, self._own.dtype

    def _on(self, context: Context) -> Result:
        if context is self.context and hasattr(self, "_own"):
            return self._own
        x, y = self._points
        return run_as(Result, "kernel", x, y, {**self._options, "context": context})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self._own.__array__(dtype, copy)

    def __repr__(self) -> str:
        return f"<echelon.Kernel {self._options['kind']} {self.shape} {self.dtype}>"


def _snapshot(value: Any) -> Any:
    return value.copy() if isinstance(value, (np.ndarray, list)) else value


def _home(*operands: Operand) -> Context | None:
    """A result cannot move to another context, and a kernel can."""
    homes = [operand.context for operand in operands if isinstance(operand, Result)]
    homes += [operand.context for operand in operands if isinstance(operand, Kernel)]
    return homes[0] if homes else None


def _survey(context: Context, operand: Operand, name: str) -> tuple[Any, int | None, int | None]:
    """Collective. Gives the operand, the rank that holds it, and its dimensions, where those are known."""
    mine: Any
    if isinstance(operand, (Result, Kernel)):
        mine = ("kept", len(operand.shape))
    elif isinstance(operand, (str, os.PathLike)):
        operand = os.fspath(operand)
        mine = (operand, None)
    elif operand is None:
        mine = None
    else:
        try:
            operand = as_array(operand, name)
            mine = ((operand.shape, operand.dtype.name), operand.ndim)
        except Error as failure:
            mine = failure
    ranks = context.comm.allgather(mine) if context.comm else [mine]
    for said in ranks:
        if isinstance(said, Error):
            raise Error(str(said), said.exit_code)
    holders = [rank for rank, said in enumerate(ranks) if said is not None]
    if not holders:
        return None, None, None
    first = ranks[holders[0]]
    is_everywhere = len(holders) == len(ranks)
    differs = any(ranks[rank] != first for rank in holders) or (isinstance(first[0], str) and not is_everywhere)
    if not differs and len(holders) > 1 and isinstance(first[0], tuple):
        sums = context.comm.allgather(checksum(operand) if isinstance(operand, np.ndarray) else None)
        differs = len({sums[rank] for rank in holders}) > 1
    if differs:
        raise Error(f"{name} differs between the ranks; give all the same, or one an array and the others None", USAGE)
    return operand, EVERY_RANK if is_everywhere else holders[0], first[1]


def _matrix(context: Context, operand: Operand, name: str) -> tuple[Handle | None, int | None]:
    """Collective. The library's matrix, and its dimensions where they are known."""
    settled, root, dimensions = _survey(context, operand, name)
    if root is None:
        return None, None
    if settled is None or isinstance(settled, np.ndarray):
        return wrap(context._handle, settled, root), dimensions
    matrix = Handle("matrix")
    if isinstance(settled, str):
        call("matrix_create_named", context._handle, settled, matrix.place)
    else:
        result = settled._on(context) if isinstance(settled, Kernel) else settled
        result._require_open()
        call("matrix_create_kept", result._handle, None, matrix.place)
    return matrix, dimensions


def run_as(kind: type[_Kind], operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> _Kind:
    context = take_context(options, _home(a, b))
    (first, dimensions), (second, second_dimensions) = _matrix(context, a, "A"), _matrix(context, b, "B")
    if "add_diagonal" in options:
        options["add_diagonal"], _ = _matrix(context, options["add_diagonal"], "add_diagonal")
    handle = Handle("result")
    context._call_long("run", context._handle, operation, first, second, make_settings(options), handle.place)
    if operation in ("solve", "multiply"):
        dimensions = second_dimensions
    elif operation not in ("dft", "convert", "generate"):
        dimensions = 2
    result = kind(context, handle, None if dimensions is None else dimensions == 1)
    for warning in result.warnings:
        warn(warning)
    return result


def main_dataset(operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> Array:
    with run_as(Result, operation, a, b, options) as result:
        return result[result.datasets[0]]
