"""What an operation leaves on the devices."""

from __future__ import annotations

import ctypes
from contextlib import contextmanager
from functools import partial
from typing import Any, Hashable, Iterator, Mapping, NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import Array, wrap
from ._context import Context, Venue, make_settings
from ._descriptors import describe
from ._frames import Indexes, Labels, Values, labelled
from ._keywords import Name, Order
from ._library import EVERY_RANK, TYPES, USAGE, Error, Handle, NoDatasetError, call, encode, read_facts, warn
from ._operands import Kept
from ._ranks import Meeting

_Kind = TypeVar("_Kind", bound="Result")

BRIEF_COPY_ENTRIES = 1 << 20


class Origin(NamedTuple):
    """What a result remembers of its call."""

    operation: str
    dimensions: tuple[int | None, int | None]  # of the operands; None for a name, a vector if it has one column
    indexes: Indexes
    gives_pandas: bool


class Result(Kept, Mapping[str, Values]):
    """An operation's datasets, which stay on the devices, and its verdict.

    It is a mapping: `result["X"]` copies a dataset into an array, and `numpy.asarray(result)` the main one. As an
    operand it needs no copy. `verdict` holds the numbers and texts by their names in the program's report.

    >>> result = echelon.run("qr", [[3.0], [4.0]])
    >>> list(result), "Q" in result
    (['R', 'Q'], True)
    >>> result["R"].round(6)
    array([[5.]])
    """

    _why_no_array = ""

    def __init__(self, context: Context, handle: Handle, origin: Origin) -> None:
        self.context = context
        self._handle = handle
        self._origin, self._indexes = origin, origin.indexes
        self._descriptor = describe(origin.operation)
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

    def _plain_form(self) -> Hashable:
        return None if self._indexes else (type(self), self._origin[:2], self.shape, self.dtype)

    def _describe_for(self, venue: Venue, name: str) -> str:
        self._require_open()
        if venue.context is not self.context:
            raise Error(f"{name} belongs to another context", USAGE)
        return "a result"

    def _matrix_on(self, context: Context, dataset: str | None = None) -> Handle:
        matrix = Handle("matrix", context._group.turn)
        call("matrix_create_kept", self._handle, dataset, matrix.place)
        return matrix

    def _stored_shape(self, dataset: str) -> tuple[int, int, np.dtype[Any]]:
        kind, rows, columns = ctypes.c_int(), ctypes.c_int64(), ctypes.c_int64()
        call("result_get_shape", self._handle, encode(dataset), *map(ctypes.byref, (kind, rows, columns)))
        return rows.value, columns.value, np.dtype(TYPES[kind.value])

    def _describe(self, dataset: str) -> tuple[tuple[int, ...], np.dtype[Any], bool]:
        """Its shape and type as an array, and whether that is a vector which the library holds as a row."""
        rows, columns, dtype = self._stored_shape(dataset)
        form = self._descriptor.datasets.get(dataset.lstrip("/"), "matrix")
        first, second = self._origin.dimensions
        wanted = {"matrix": 2, "vector": 1, "as-first": first, "as-second": second}[form]
        is_vector = (wanted != 2 and columns == 1) or (wanted == 1 and rows == 1)
        return (rows * columns,) if is_vector else (rows, columns), dtype, is_vector and columns > 1

    def _array(self, dataset: str, into: Array | None = None) -> Array:
        """`into` has the dataset's shape and type, and lies by rows or by columns."""
        turn = self.context._group.turn
        with turn.taken():
            with self._meeting("reading a result") as meeting:
                self._require_dataset(dataset)
                array = np.empty(*self._describe(dataset)[:2]) if into is None else into
                meeting.same["the dataset"] = f"{dataset.lstrip('/')} {array.shape}"
            matrix = Handle("matrix", turn)
            if array.size:
                wrap(self.context._handle, array, EVERY_RANK, matrix)
            if array.size > BRIEF_COPY_ENTRIES:
                self.context._call_long("result_copy", self._handle, dataset, matrix)
            elif array.size:
                call("result_copy", self._handle, dataset, matrix)
        return array

    def _labels(self, dataset: str) -> Labels:
        rows, columns = ctypes.c_char_p(), ctypes.c_char_p()
        call("result_get_labels", self._handle, dataset, ctypes.byref(rows), ctypes.byref(columns))
        return Labels(rows.value, columns.value)

    def _require_dataset(self, dataset: object) -> None:
        if not isinstance(dataset, str):
            raise NoDatasetError(f"{dataset!r} is not a name; take a dataset first, and then its entries, as in "
                                 f'f["{self.datasets[0]}"][...]', USAGE)
        if dataset.removeprefix("/") not in self.datasets:
            raise NoDatasetError(f"the result of {self._origin.operation} has no dataset {dataset!r}; "
                                 f"it has {', '.join(map(repr, self))}", USAGE)

    def __getitem__(self, dataset: str) -> Values:
        """Collective: every rank gets all of it, as an array or, after `labels=True`, as a pandas object."""
        with self.context._group.turn.taken():
            array = self._array(dataset)
            name = dataset.lstrip("/")
            if not self._origin.gives_pandas or name in self._descriptor.unlabelled:
                return array
            labels = self._labels(dataset)
            labels = Labels(*labels[::-1]) if self._describe(dataset)[2] else labels
            order = self._array("permutation") if name == "LU" else None
        table = labelled(array, labels, self._indexes)
        if order is not None:
            table.index = table.index[order]
        return table

    def __iter__(self) -> Iterator[str]:
        """Those under check/ serve only later checks, and are left out."""
        return (name for name in self.datasets if not name.startswith("check/"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, dataset: object) -> bool:
        return isinstance(dataset, str) and dataset.removeprefix("/") in list(self)

    # A mapping's own would copy every dataset, and then fail on comparing arrays.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if self._why_no_array:
            raise TypeError(self._why_no_array)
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

        >>> echelon.lu([[2.0, 1.0], [0.0, 4.0]]).save("factor.h5")
        >>> echelon.solve("factor.h5", [4.0, 8.0])
        array([1., 2.])
        """
        options = {"overwrite": overwrite, "output_order": output_order,
                   "labels": True if labels is None and self._origin.gives_pandas else labels}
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

    def __reduce__(self) -> tuple[Any, ...]:
        """Collective. It pickles as its arrays, and comes back on the default context."""
        with self.context._group.turn.taken():
            copies = {name: (self._array(name).reshape(self._stored_shape(name)[:2]), tuple(self._labels(name)))
                      for name in self.datasets}
        return _restore, (type(self), tuple(self._origin), copies, self.verdict, self.warnings)

    def __copy__(self: _Kind) -> _Kind:
        """Collective. A copy has datasets of its own, on the same context."""
        _, (kind, origin, copies, verdict, warnings) = self.__reduce__()
        result: _Kind = _restore(kind, origin, copies, dict(verdict), list(warnings), self.context)
        return result

    def __deepcopy__(self: _Kind, memo: object) -> _Kind:
        return self.__copy__()

    def __repr__(self) -> str:
        heading = f"echelon.{type(self).__name__} of {self._origin.operation}"
        with self.context._group.turn.taken():
            if not (self._handle.is_open and self.context._handle.is_open):
                return f"<{heading}, closed>"
            datasets = ", ".join("{} {} {}".format(name, *self._describe(name)) for name in self)
        facts = "".join(f"; {name} {self.verdict[name]:.3g}" for name in ("rcond", "log_likelihood") if name in self.verdict)
        return f"<{heading}: {datasets}{facts}>"


def _restore(kind: type[_Kind], origin: tuple[Any, ...], copies: dict[str, tuple[Array, tuple[bytes | None, ...]]],
             verdict: dict[str, Any], warnings: list[str], context: Context | None = None) -> _Kind:
    """Pickles name this function, so its name and its arguments stay."""
    context = context or Context._default()
    turn = context._group.turn
    with turn.taken():
        context._require_open()
        matrices = [Handle("matrix", turn) for _ in copies]
        for matrix, (array, labels) in zip(matrices, copies.values()):
            if array.size:
                wrap(context._handle, np.require(array, requirements=["C", "A"]), EVERY_RANK, matrix)
            if array.size and any(labels):
                call("matrix_set_labels", matrix, *labels)
        handles = (ctypes.c_void_p * len(matrices))(*(matrix._as_parameter_ for matrix in matrices))
        handle = Handle("result", turn)
        context._call_long("result_restore", context._handle, origin[0], "\n".join(copies), handles,
                           make_settings({"block": verdict["block"] or None}), handle.place)
        result = kind(context, handle, Origin(*origin))
    result.verdict, result.warnings = verdict, warnings
    return result


class Dataset(Kept):
    """One dataset of a result as an operand, where it lies."""

    def __init__(self, result: Result, name: str) -> None:
        self._result, self._name = result, name
        self.context, self._indexes = result.context, result._indexes
        with self.context._group.turn.taken():
            result._require_open()
            self.shape = result._describe(name)[0]

    def _describe_for(self, venue: Venue, name: str) -> str:
        return f"{self._result._describe_for(venue, name)}'s {self._name}"

    def _matrix_on(self, context: Context) -> Handle:
        return self._result._matrix_on(context, self._name)
