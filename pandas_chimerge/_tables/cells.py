"""The limit on the size of a frequency table."""

import numpy as np

from pandas_chimerge._support.arrays import Floats

MOST_CELLS = 500_000_000


def empty_table(n_values: int, width: int) -> Floats:
    """Return a table of zeros, unless it would be too large."""
    refuse_too_many_cells(n_values, width)
    return np.zeros((n_values, width))


def refuse_too_many_cells(n_values: int, width: int) -> None:
    """Refuse a table past the stated limit, before its memory is taken."""
    if n_values * width > MOST_CELLS:
        raise ValueError(
            f"{n_values:,} distinct values by {width:,} classes or sums is past the limit of "
            f"{MOST_CELLS:,} cells; round the values, or use fewer classes."
        )
