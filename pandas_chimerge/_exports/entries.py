"""Take the lists and the numbers out of a saved entry, refusing any of the wrong form."""

from typing import Any

import numpy as np

from pandas_chimerge._support.arrays import Floats
from pandas_chimerge._support.errors import require


def list_in(entry: dict[str, Any], key: str) -> list[Any]:
    """Return the list under a key."""
    require(isinstance(entry[key], list), f"{key} is not a list")
    return list(entry[key])


def numbers_in(entry: dict[str, Any], key: str, shape: tuple[int | None, ...]) -> Floats:
    """Return the finite numbers under a key, as a read-only array. None allows any length."""
    cells = np.array(list_in(entry, key), object)
    has_shape = cells.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, cells.shape, strict=True)
    )
    needed = " x ".join("some" if length is None else str(length) for length in shape)
    require(has_shape, f"{key} needs {needed} numbers" + ", a row for each bin" * (key == "sums"))
    require(set(map(type, cells.flat)) <= {int, float}, f"{key} holds something that is no number")
    numbers = cells.astype(np.float64)
    require((np.abs(numbers) < 1e250).all(), f"{key} holds a number that is too large")
    numbers.flags.writeable = False
    return numbers
