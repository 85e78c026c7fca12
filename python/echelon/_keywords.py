"""The types of operands, and the keywords that many calls share."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any, Literal, Protocol, Sequence, TypedDict, Union

from numpy.typing import ArrayLike, DTypeLike

if sys.version_info >= (3, 11):
    from typing import Unpack as Unpack
elif TYPE_CHECKING:
    from typing_extensions import Unpack as Unpack
else:
    Unpack = None  # it stands only in annotations, which are not evaluated

if TYPE_CHECKING:
    from ._context import Context
    from ._kernel import Kernel
    from ._result import Result


class SupportsDLPack(Protocol):
    """An array of another library, such as PyTorch, JAX or CuPy."""

    def __dlpack_device__(self) -> Any: ...


Name = Union[str, "os.PathLike[str]"]
Operand = Union[ArrayLike, SupportsDLPack, Name, "Result", "Kernel", None]
Order = Literal["row", "column"]
Counts = Union[int, str, Sequence[Union[int, str]]]


class ContextOptions(TypedDict, total=False):
    """The keywords of a `Context`, which every operation takes too. `None` leaves the default.

    device
        "auto", "gpu", "cpu", or indices from `echelon devices`, which a node's ranks take in turn.
    kernels
        Forces a kernel family.
    type
        The working type: float32, float64, complex64 or complex128. Default: the operands'; float64 for integers.
    verify
        Checks the result with random vectors ("probe", the default), by its whole residual, or not at all.
    arithmetic
        How large products are formed. "auto" takes the integer tensor cores where they are faster.
    device_memory
        The most device memory that a rank may use, in bytes or as "20G". A larger problem goes in slabs.
    scratch
        A folder that holds what the devices cannot, in place of host memory.
    block
        Rows per block. The default depends on the size and the kind of device.
    depth
        The rows or columns that one update of the rest of the matrix takes at once; a multiple of `block`.
    repeat
        Times the computation so many times after a warm-up, and reports the median.
    overwrite
        Replaces a file that lacks echelon's mark. An input is never replaced.
    quiet
        Shows no progress.
    """

    device: str | int | Sequence[int] | None
    kernels: Literal["auto", "tensor", "gpu", "cpu", "mma"] | None
    type: DTypeLike | None
    verify: Literal["probe", "full", "off"] | None
    arithmetic: Literal["auto", "native", "integer"] | None
    device_memory: float | str | None
    scratch: Name | None
    block: int | None
    depth: int | None
    repeat: int | None
    overwrite: bool | None
    quiet: bool | None


class Options(ContextOptions, total=False):
    """The keywords that operations share, beside those of `ContextOptions`. One that does not apply is refused.

    transpose
        Uses the first operand's transpose, not conjugated.
    adjoint
        Uses its conjugate transpose.
    transpose_second
        Uses the second operand's transpose, not conjugated.
    adjoint_second
        Uses its conjugate transpose.
    scale
        Multiplies the first operand.
    shift
        Is added to the first operand's diagonal, after `scale`.
    add_diagonal
        A vector that is added to that diagonal, with `shift`.
    triangle
        Reads only this triangle of a Hermitian matrix.
    labels
        Gives pandas objects with the operands' labels, and writes those around a .csv.
    by_position
        Pairs rows and columns as they stand, whatever their labels.
    seed
        The seed of generated matrices; a second operand takes the next. Default: 1.
    order
        How a file without a writer's mark is stored. Default: "row".
    header_rows
        So many lines of a text file stand above the numbers: one value for all inputs, or one for each, or "auto".
    label_columns
        So many columns of a text file hold row labels, likewise.
    layout
        How a text file holds the first operand. Default: "table".
    output
        Also writes the result to this file: HDF5, or by its extension .mtx, .npy or .csv.
    output_order
        How that file stores it. Default: "row".
    context
        The ranks and devices to run on. Default: those of an operand that is a result, or else a shared context.
    comm
        An mpi4py communicator, whose ranks all make the call and all get the result.
    """

    transpose: bool | None
    adjoint: bool | None
    transpose_second: bool | None
    adjoint_second: bool | None
    scale: complex | None
    shift: complex | None
    add_diagonal: Operand
    triangle: Literal["upper", "lower"] | None
    labels: bool | None
    by_position: bool | None
    seed: int | None
    order: Order | None
    header_rows: Counts | None
    label_columns: Counts | None
    layout: Literal["table", "triplets", "flat"] | None
    output: Name | None
    output_order: Order | None
    context: Context | None
    comm: Any
