"""What each row of a frame adds to a frequency table, and the sums of that by code."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers, Mask


class Part(NamedTuple):
    """Some rows of a frame, which add up to some neighbouring columns of a table.

    Each class is a part with one column. A label of amounts is a single part with several.
    """

    rows: Integers  # positions in the frame
    terms: Floats | None  # columns x rows; None stands for one column, to which each row adds 1

    @property
    def width(self) -> int:
        """The number of columns of the table that this part fills."""
        return 1 if self.terms is None else len(self.terms)

    def where(self, is_kept: Mask) -> "Part":
        """Return the part with only some of its rows."""
        kept = np.flatnonzero(is_kept)
        return Part(self.rows.take(kept), None if self.terms is None else self.terms.take(kept, 1))

    def totals(self) -> Floats:
        """Return the sums over all of its rows."""
        return np.array([float(len(self.rows))]) if self.terms is None else self.terms.sum(axis=1)


def sum_by_code(codes: Integers, n_codes: int, parts: Sequence[Part]) -> Floats:
    """Return a table with a row for each code, given the code of each row of the frame."""
    sums = np.empty((n_codes, sum(part.width for part in parts)))
    columns = iter(sums.T)
    for rows, terms in parts:
        own_codes = codes.take(rows).astype(np.intp, copy=False)
        for weights in [None] if terms is None else terms:
            next(columns)[:] = np.bincount(own_codes, weights, n_codes)
    return sums
