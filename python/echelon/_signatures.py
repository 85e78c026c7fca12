"""Showing the shared keywords to help(), and to editors that look at a running program."""

from __future__ import annotations

import inspect
from typing import Any, Callable, Container, TypeVar

from ._descriptors import describe
from ._keywords import ContextOptions, Options

_Function = TypeVar("_Function", bound=Callable[..., Any])


def with_shared_keywords(function: _Function) -> _Function:
    """In the signature of an operation's function, replaces **options by those of `Options` that it takes."""
    return _naming(function, {*describe(function.__name__).settings, "context", "comm"})


def with_context_keywords(function: _Function) -> _Function:
    return _naming(function, ContextOptions.__annotations__)


def _naming(function: _Function, taken: Container[str]) -> _Function:
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    shared = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None,
                                annotation=getattr(hint, "__forward_arg__", hint))
              for name, hint in Options.__annotations__.items() if name in taken and name not in signature.parameters]
    setattr(function, "__signature__", signature.replace(parameters=own + shared))
    return function
