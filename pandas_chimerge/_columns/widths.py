"""Compare numbers at the width of a narrow float, as float32 holds 0.7 only as 0.699999988..."""

import numpy as np

from pandas_chimerge._columns.scales import FLOAT_WIDTHS
from pandas_chimerge._support.arrays import Floats


def narrowest(*widths: str) -> str:
    """Return the float width with the fewest bits."""
    return min(widths, key=FLOAT_WIDTHS.index)


def stored(values: Floats, width: str) -> Floats:
    """Return the doubles that these values become in a float of this width.

    One that would overflow, or vanish to 0, is left as it is.
    """
    with np.errstate(over="ignore", under="ignore"):
        rounded = values.astype(width).astype(np.float64)
    return np.where(np.isfinite(rounded) & (rounded != 0), rounded, values)


def as_written(values: Floats, width: str) -> Floats:
    """Return the shortest decimals that a float of this width stores as these values."""
    if width == "float64":
        return values
    shortest = values.astype(width).astype(str).astype(np.float64)
    return np.where(stored(shortest, width) == values, shortest, values)


def lowest_reaching(cuts: Floats, width: str) -> Floats:
    """Return, for each cut, the lowest double that reaches it when both are rounded to the width.

    Comparing doubles with these is the same as comparing at that width.
    """
    at = stored(cuts, width)
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = at.astype(width)
        halfway = (at + np.nextafter(narrow, narrow.dtype.type(-np.inf))) / 2
        lowest = np.where(halfway.astype(width) >= narrow, halfway, np.nextafter(halfway, np.inf))
    # Cuts that the width cannot hold stay as they are, and none may then fall below those.
    return np.maximum.accumulate(np.where((narrow == at) & np.isfinite(halfway), lowest, cuts))
