"""Running echelon's operations, with SciPy's exceptions and warnings."""

from __future__ import annotations

import functools
import re
import sys
from contextlib import suppress
from typing import Any, Callable, TypeVar, cast

import numpy as np
from numpy.linalg import LinAlgError

from .._arrays import Array
from .._context import Context
from .._keywords import ContextOptions, Unpack
from .._library import CHECK_FAILED, INPUT, NO_RESULT, Error, warn
from .._operands import Kept
from .._ranks import Meeting
from .._result import Result
from .._running import run_silently
from .._signatures import with_context_keywords
from ._inputs import require_finite

_Function = TypeVar("_Function", bound=Callable[..., Any])

# SciPy has its own rules for a matrix's condition and rank, so of the library's warnings only these remain.
_ABOUT_THE_MACHINE = re.compile("share one GPU|core binding|ran out of memory")

_context: Context | None = None


class LinAlgWarning(RuntimeWarning):
    """A result may have no right digit. Where SciPy has been imported, the filters for its class catch it too."""


@with_context_keywords
def configure(comm: Any = None, **options: Unpack[ContextOptions]) -> None:
    """Sets the device, the ranks and the limits for all later calls of this module. With no argument, the defaults return.

    The keywords are those of `echelon.ContextOptions`, such as `device`, `device_memory` and `verify`. With `comm`, an
    mpi4py communicator, all its ranks make this call and each later one, with the same arrays, and all get the results.

    >>> linalg.configure(device="auto", verify="full")
    >>> linalg.inv([[4.0]])
    array([[0.25]])
    >>> linalg.configure()
    """
    global _context
    if options.get("type") is not None:
        raise ValueError("the arrays' own type is the working type here, as in SciPy; convert them instead")
    earlier, _context = _context, Context(comm, **options) if comm is not None or options else None
    if earlier:
        earlier.close()


def together(function: _Function) -> _Function:
    """Makes the ranks meet at the end of a function. One that refuses its arguments alone goes there at once, and so
    brings its failure to the others' next meeting, where they would otherwise wait for it."""

    @functools.wraps(function)
    def on_all_ranks(*arguments: Any, **keywords: Any) -> Any:
        group = _context._group if _context else None
        if group is None or group.comm is None:
            return function(*arguments, **keywords)
        with group.turn.taken():
            ending = Meeting(group.comm, f"the end of {function.__name__}")
            try:
                result = function(*arguments, **keywords)
            except Error:  # all ranks have it
                raise
            except Exception:
                with suppress(Error), ending:
                    raise
                raise
            with ending:
                return result

    return cast(_Function, on_all_ranks)


def _in_scipys_terms(error: Error, operation: str) -> str:
    minor = error.facts.get("failed_minor")
    if minor:
        return (f"{'b' if operation == 'eigh' else 'the matrix'} is singular or not positive definite: "
                f"its leading minor of order {minor} is not positive")
    return str(error).partition(";")[0]  # the advice names keywords that these functions lack


def run(operation: str, a: Array | Kept, b: Array | Kept | None = None, **options: Any) -> Result:
    """Use the result in a `with`, which frees the device at once."""
    try:
        result = run_silently(Result, operation, a, b, dict(options, context=_context))
    except Error as error:
        if error.exit_code in (NO_RESULT, CHECK_FAILED):
            raise LinAlgError(_in_scipys_terms(error, operation)) from None
        if error.exit_code != INPUT:
            raise
        failure = _in_scipys_terms(error, operation)
    else:
        for warning in result.warnings:
            if _ABOUT_THE_MACHINE.search(warning):
                warn(warning)
        return result
    require_finite(*(operand for operand in (a, b) if isinstance(operand, np.ndarray)))
    raise ValueError(failure)


def take(result: Result, dataset: str | None = None, into: Array | None = None) -> Array:
    """A dataset, by default the main one."""
    return result._array(dataset or result.datasets[0], into)


def compute(operation: str, a: Array | Kept, b: Array | Kept | None = None, **options: Any) -> Array:
    with run(operation, a, b, **options) as result:
        return take(result)


@functools.lru_cache(maxsize=1)
def _warning_class(scipys: type[Warning] | None) -> type[Warning]:
    if scipys is None:
        return LinAlgWarning
    return type("LinAlgWarning", (LinAlgWarning, scipys), {
        "__module__": __package__, "__reduce__": lambda self: (LinAlgWarning, self.args)})


def warn_as_scipy(message: str) -> None:
    warn(message, _warning_class(getattr(sys.modules.get("scipy.linalg"), "LinAlgWarning", None)))
