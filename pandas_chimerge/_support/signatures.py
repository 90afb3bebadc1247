"""Give a function the signature of a dataclass, so that no entry point lists the options again."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import fields
from typing import Any, ParamSpec, TypeVar

from pandas_chimerge._support.settings import check_names

Parameters = ParamSpec("Parameters")
Arguments = TypeVar("Arguments")
Returned = TypeVar("Returned")


def taking(
    arguments: Callable[Parameters, Arguments],
) -> Callable[[Callable[[Arguments], Returned]], Callable[Parameters, Returned]]:
    """Let callers pass the fields of a dataclass to a function that receives one instance of it.

    `help`, notebooks and type checkers all see those fields as the function's parameters. In its
    docstring, ``{options}`` stands for the help of each option.
    """
    parameters = inspect.signature(arguments)

    def decorate(function: Callable[[Arguments], Returned]) -> Callable[Parameters, Returned]:
        def entry_point(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
            check_names(kwargs, parameters.parameters)
            return function(arguments(*args, **kwargs))

        for attribute in ("__module__", "__name__", "__qualname__"):
            setattr(entry_point, attribute, getattr(function, attribute))
        entry_point.__doc__ = with_options(function.__doc__, arguments)
        returns = inspect.signature(function).return_annotation
        vars(entry_point)["__signature__"] = parameters.replace(return_annotation=returns)
        return entry_point

    return decorate


def with_options(docstring: str | None, options: Any) -> str:
    """Return the docstring with a numpydoc entry for each option in place of ``{options}``."""
    entries = [
        f"{field.name} : default {field.default!r}\n"
        + textwrap.indent(textwrap.fill(field.metadata["meaning"], 88), "    ")
        for field in fields(options)
        if field.metadata
    ]
    return inspect.cleandoc(docstring or "").replace("{options}", "\n".join(entries))
