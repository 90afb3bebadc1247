"""Run a loop as plain Python while that is cheap, and compiled by numba from then on."""

import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from pandas_chimerge._support.arrays import Floats

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Function = TypeVar("Function", bound=Callable[..., Any])

# Loading numba takes far longer than a small fit, so a process interprets this many cells first.
_cells_left_to_interpret = 6_000
_unregistered_helpers: list[tuple[Callable[..., Any], bool]] = []
_lock = threading.Lock()

# No kernel allocates, so numba need not count references to arrays (_nrt).
_FLAGS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def inlined(function: Function) -> Function:
    """Mark a function that kernels call in their inner loops."""
    _unregistered_helpers.append((function, True))
    return function


def rarely_called(function: Function) -> Function:
    """Mark a function that kernels call too seldom to be worth inlining."""
    _unregistered_helpers.append((function, False))
    return function


class Kernel(Generic[Arguments, Returned]):
    """A loop over a table of counts, which is its first argument."""

    def __init__(self, function: Callable[Concatenate[Floats, Arguments], Returned]) -> None:
        self._interpreted = function
        self._compiled: Callable[Concatenate[Floats, Arguments], Returned] | None = None

    def __call__(
        self, counts: Floats, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Returned:
        global _cells_left_to_interpret
        with _lock:
            _cells_left_to_interpret -= counts.size
            if _cells_left_to_interpret >= 0:
                function = self._interpreted
            else:
                function = self._compiled = self._compiled or _compile(self._interpreted)
        return function(counts, *args, **kwargs)


def _compile(function: Any) -> Any:
    import numba
    from numba.extending import register_jitable

    while _unregistered_helpers:
        helper, inline = _unregistered_helpers.pop()
        register_jitable(forceinline=inline, **_FLAGS)(helper)

    # numba names its cache after the function and watches that function's file alone. With a
    # checksum of the package in the name, a changed helper cannot leave stale machine code.
    sources = b"".join(
        path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))
    )
    renamed = FunctionType(function.__code__, function.__globals__)
    renamed.__qualname__ += f"_{zlib.crc32(sources):08x}"
    try:
        return numba.njit(nogil=True, cache=True, **_FLAGS)(renamed)
    except RuntimeError:  # no folder is writable
        return numba.njit(nogil=True, **_FLAGS)(renamed)
