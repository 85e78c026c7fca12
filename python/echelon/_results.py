"""Running an operation, and what it leaves on the devices."""

from __future__ import annotations

import copy
import ctypes
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Iterator, NoReturn, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import Array, wrap
from ._context import VENUE_OPTIONS, Context, Venue, make_settings
from ._descriptors import Descriptor, describe, matrix_settings
from ._frames import Indexes, Labels, Values, as_pandas, labelled
from ._keywords import Name, Operand, Options, Order, Unpack
from ._library import EVERY_RANK, INPUT, TYPES, USAGE, Error, Handle, call, encode, read_facts, warn
from ._operands import Given, Kept
from ._ranks import Meeting

_Kind = TypeVar("_Kind", bound="Result")

_BRIEF_COPY_ENTRIES = 1 << 20


class Result(Kept):
    """An operation's datasets, which stay on the devices, and its verdict.

    `result["X"]` copies a dataset into an array, and `numpy.asarray(result)` the main one. As an operand it needs
    no copy. `verdict` holds the numbers and texts by their names in the program's report.
    """

    def __init__(self, context: Context, handle: Handle, descriptor: Descriptor,
                 dimensions: tuple[int | None, int | None], indexes: Indexes, gives_pandas: bool) -> None:
        self.context = context
        self._handle = handle
        self._descriptor = descriptor
        self._dimensions = dimensions  # of the two operands; None for a name, which is a vector if it has one column
        self._indexes, self._gives_pandas = indexes, gives_pandas
        self.datasets = self._lines("datasets")
        self.warnings = self._lines("warnings")
        self.verdict = read_facts(partial(call, "result_get_number", handle), partial(call, "result_get_text", handle))
        self.shape, self.dtype, _ = self._describe(self.datasets[0])

    def _lines(self, name: str) -> list[str]:
        text = ctypes.c_char_p()
        call("result_get_text", self._handle, name, ctypes.byref(text))
        return [line for line in (text.value or b"").decode(errors="replace").split("\n") if line]

    def _require_open(self) -> None:
        if not self._handle.is_open:
            raise Error("the result has been closed", USAGE)
        self.context._require_open()

    @contextmanager
    def _meeting(self, action: str) -> Iterator[Meeting]:
        """For the thread that has the turn."""
        with Meeting(self.context._group.comm, action) as meeting:
            meeting.same["the context"] = f"number {self.context._number}"
            self._require_open()
            yield meeting

    def _describe_for(self, venue: Venue, name: str) -> str:
        self._require_open()
        if venue.context is not self.context:
            raise Error(f"{name} belongs to another context", USAGE)
        return "a result"

    def _matrix_on(self, context: Context) -> Handle:
        matrix = Handle("matrix", context._group.turn)
        call("matrix_create_kept", self._handle, None, matrix.place)
        return matrix

    def _describe(self, dataset: str) -> tuple[tuple[int, ...], np.dtype[Any], bool]:
        """Its shape and type as an array, and whether that is a vector which the library holds as a row."""
        kind, rows, columns = ctypes.c_int(), ctypes.c_int64(), ctypes.c_int64()
        call("result_get_shape", self._handle, encode(dataset), *map(ctypes.byref, (kind, rows, columns)))
        form = self._descriptor.datasets.get(dataset.lstrip("/"), "matrix")
        wanted = {"matrix": 2, "vector": 1, "as-first": self._dimensions[0], "as-second": self._dimensions[1]}[form]
        is_vector = (wanted != 2 and columns.value == 1) or (wanted == 1 and rows.value == 1)
        shape = (rows.value * columns.value,) if is_vector else (rows.value, columns.value)
        return shape, np.dtype(TYPES[kind.value]), is_vector and columns.value > 1

    def _array(self, dataset: str) -> Array:
        turn = self.context._group.turn
        with turn.taken():
            with self._meeting("reading a result") as meeting:
                array = np.empty(*self._describe(dataset)[:2])
                meeting.same["the dataset"] = f"{dataset.lstrip('/')} {array.shape}"
            matrix = Handle("matrix", turn)
            if array.size:
                wrap(self.context._handle, array, EVERY_RANK, matrix)
                caller = self.context._call_long if array.size > _BRIEF_COPY_ENTRIES else call
                caller("result_copy", self._handle, dataset, matrix)
        return array

    def __getitem__(self, dataset: str) -> Values:
        """Collective: every rank gets all of it, as an array or, after `labels=True`, as a pandas object."""
        with self.context._group.turn.taken():
            array = self._array(dataset)
            name = dataset.lstrip("/")
            if not self._gives_pandas or name in self._descriptor.unlabelled:
                return array
            rows, columns = ctypes.c_char_p(), ctypes.c_char_p()
            call("result_get_labels", self._handle, dataset, ctypes.byref(rows), ctypes.byref(columns))
            is_row = self._describe(dataset)[2]
            labels = Labels(columns.value, rows.value) if is_row else Labels(rows.value, columns.value)
            order = self._array("permutation") if name == "LU" else None
        table = labelled(array, labels, self._indexes)
        if order is not None:
            table.index = table.index[order]
        return table

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the entries are on the device, so an array of them is a copy")
        return np.asarray(self._array(self.datasets[0]), dtype)

    def save(self, path: Name, *, overwrite: bool | None = None, output_order: Order | None = None,
             labels: bool | None = None) -> None:
        """Writes the file that the program would.

        overwrite
            Replaces a file that lacks echelon's mark. Default: the context's.
        output_order
            How to store the result; "column" suits MATLAB, Julia, R and Fortran. Default: "row".
        labels
            Writes the labels around a .csv. Default: as the operation was asked.
        """
        options = {"overwrite": overwrite, "output_order": output_order,
                   "labels": True if labels is None and self._gives_pandas else labels}
        with self.context._group.turn.taken():
            with self._meeting("saving a result"):
                name, settings = encode(path), make_settings(options)
            self.context._call_long("result_save", self._handle, name, settings)
            warnings = self._lines("save_warnings")
        for warning in warnings:
            warn(warning)

    def close(self) -> None:
        """Frees the device memory now, and not when the object is collected. Another thread's call on it ends first."""
        self._handle.close()

    def __enter__(self: _Kind) -> _Kind:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a result lives on the device; save() it, or take its arrays")

    def __repr__(self) -> str:
        return f"<echelon.Result {self.datasets[0]} {self.shape} {self.dtype}>"


class Factor(Result):
    """A factorization that stays on the devices, for any number of solves.

    It stands for the matrix that was factored, so it is no array. Its datasets are, as in `f["U"]`.
    """

    def _why_no_array(self) -> str:
        return ("a Factor stands for the matrix that was factored, and is no array; for the factor's own entries, "
                f'take f["{self.datasets[0]}"]')

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NoReturn:
        raise TypeError(self._why_no_array())

    def __iter__(self) -> NoReturn:
        raise TypeError(self._why_no_array())

    def __repr__(self) -> str:
        return f"<echelon.Factor of {self.shape} {self.dtype}, as {self.datasets[0]}>"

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

    def solve(self, b: Operand, *, transpose_second: bool = False, spd: bool = False, jitter: bool = False,
              mixed: bool = False, quadratic: bool = False, force: bool = False, variance: float | None = None,
              **options: Unpack[Options]) -> Values:
        """As `echelon.solve`, with the matrix behind this factor."""
        return main_dataset("solve", self, b, dict(options, transpose_second=transpose_second, spd=spd, jitter=jitter,
                                                   mixed=mixed, quadratic=quadratic, force=force, variance=variance))

    def inverse(self, *, spd: bool = False, jitter: bool = False, force: bool = False, diagonal: bool = False,
                **options: Unpack[Options]) -> Values:
        """As `echelon.inverse`, of the matrix behind this factor."""
        return main_dataset("inverse", self, None, dict(options, spd=spd, jitter=jitter, force=force, diagonal=diagonal))


class Kernel(Kept):
    """A covariance matrix that holds only its points. Its entries are made on the devices that use them."""

    def __init__(self, kind: str, x: Operand, y: Operand, options: dict[str, Any]) -> None:
        self._own = run_as(Result, "kernel", x, y, {**options, "kind": kind})
        self.context, self.shape, self.dtype = self._own.context, self._own.shape, self._own.dtype
        self._indexes = self._own._indexes
        self._points = [_snapshot(points) for points in (x, y)]
        self._options = {name: _snapshot(value) for name, value in {**options, "kind": kind}.items()
                         if name not in VENUE_OPTIONS}

    def _describe_for(self, venue: Venue, name: str) -> str:
        if not self._own._handle.is_open:
            raise Error("the kernel has been closed", USAGE)
        return f"a kernel of context {self.context._number}" if venue.group is self.context._group else "a kernel"

    def _matrix_on(self, context: Context) -> Handle:
        if context is self.context:
            return self._own._matrix_on(context)
        x, y = self._points
        return _run(Result, "kernel", x, y, {**self._options, "context": context})._matrix_on(context)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return self._own.__array__(dtype, copy)

    def close(self) -> None:
        """Frees its points on the devices now, and not when the object is collected."""
        self._own.close()

    def __enter__(self) -> Kernel:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<echelon.Kernel {self._options['kind']} {self.shape} {self.dtype}>"


def _snapshot(value: Any) -> Any:
    return copy.deepcopy(value) if isinstance(value, (np.ndarray, list, tuple)) or as_pandas(value) is not None else value


def _context_of(*operands: object) -> Context | None:
    """A result cannot move to another context, and a kernel can."""
    contexts = [operand.context for operand in operands if isinstance(operand, Result)]
    contexts += [operand.context for operand in operands if isinstance(operand, Kernel)]
    return contexts[0] if contexts else None


def _take_labels(descriptor: Descriptor, options: dict[str, Any]) -> bool:
    """Whether pandas objects are wanted. The library is told only to write them to a file, or to refuse them."""
    is_told = options.get("output") is not None or "labels" not in descriptor.settings
    wanted = options.get("labels") if is_told else options.pop("labels", None)
    if wanted not in (None, False, True):
        raise Error(f"`labels` is True or False, not {wanted!r}", USAGE)
    return bool(wanted)


def _run(kind: type[_Kind], operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> _Kind:
    descriptor = describe(operation)
    operands = {"A": a, "B": b, **{keyword: options.pop(keyword, None) for keyword in matrix_settings()}}
    venue = Venue(options, _context_of(*operands.values()))
    with venue.group.turn.taken(), ExitStack() as closing:
        with Meeting(venue.group.comm, str(operation)) as meeting:
            proposal = venue.propose(meeting)
            if "only-copies" in descriptor.traits and isinstance(a, Factor):
                raise Error(a._why_no_array(), INPUT)
            meeting.same["`labels`"] = gives_pandas = _take_labels(descriptor, options)
            name, settings = encode(operation), make_settings(options)
            given = [Given(operand, label, venue) for label, operand in operands.items()]
            meeting.mine = proposal, [operand.description for operand in given]
        context = venue.settle([proposal for proposal, _ in meeting.all])
        matrices = []
        for place, operand in enumerate(given):
            matrices.append(matrix := operand.matrix(context, [said[place] for _, said in meeting.all]))
            if matrix:  # it holds a result's memory, and a traceback would hold it
                closing.callback(matrix.close)
        first, second, *others = matrices
        for keyword, matrix in zip(matrix_settings(), others):
            if matrix:
                call("settings_set_matrix", settings, keyword, matrix)
        handle = Handle("result", venue.group.turn)
        context._call_long("run", context._handle, name, first, second, settings, handle.place)
        dimensions = given[0].dimensions, given[1].dimensions
        indexes = {text: index for operand in given[::-1] for text, index in operand.indexes.items()}
        result = kind(context, handle, descriptor, dimensions, indexes, gives_pandas)
    return result


def run_as(kind: type[_Kind], operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> _Kind:
    result = _run(kind, operation, a, b, options)
    for warning in result.warnings:
        warn(warning)
    return result


def main_dataset(operation: str, a: Operand, b: Operand, options: dict[str, Any]) -> Values:
    with run_as(Result, operation, a, b, options) as result:
        return result[result.datasets[0]]
