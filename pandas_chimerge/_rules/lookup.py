"""Find the codes of many numbers quickly, given the cuts and the special values."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pandas_chimerge._support.arrays import Array, Integers, Mask
from pandas_chimerge._support.threads import map_spans

FEW_CUTS = 50  # up to this, a pass for each cut beats a binary search, which mispredicts
FEW_SPECIALS = 16  # and a pass for each special value beats hashing
_ROWS_IN_CACHE = 65_536


def look_up_column(
    values: Array, missing: Mask, cuts: Array, specials: dict[Any, Any], code_of_missing: Any
) -> Integers:
    """Return the codes of one column, of the type of `code_of_missing`."""
    codes = np.empty(len(values), code_of_missing.dtype)
    few = list(specials.items()) if len(specials) <= FEW_SPECIALS else []

    def fill(span: slice) -> None:
        for start in range(span.start, span.stop, _ROWS_IN_CACHE):
            rows = slice(start, min(start + _ROWS_IN_CACHE, span.stop))
            codes[rows] = look_up(values[rows], missing[rows], cuts, few, code_of_missing)

    map_spans(fill, len(codes))
    if len(specials) > FEW_SPECIALS:
        found = pd.Index(np.array(list(specials), values.dtype)).get_indexer(pd.Index(values))
        hits = np.flatnonzero((found >= 0) & ~missing)
        codes[hits] = np.array(list(specials.values()))[found[hits]]
    return codes


def look_up(
    values: Array,
    missing: Mask,
    cuts: Array | list[Array],
    specials: Sequence[tuple[Any, Any]],
    code_of_missing: Any,
) -> Integers:
    """Return the number of cuts that each value reaches, or its special or missing code.

    To bin many columns at once, pass a column vector in place of each cut, value and code.
    """
    if len(cuts) > FEW_CUTS:
        codes = np.searchsorted(cuts, values, "right").astype(code_of_missing.dtype)
    else:
        codes = np.zeros(values.shape, code_of_missing.dtype)
        for cut in cuts:
            codes += (values >= cut).view(np.int8)
    matches = [(values == special, code) for special, code in specials]
    for where, code in [*matches, (missing, code_of_missing)]:
        if where.any():
            codes += where.view(np.int8) * (code - codes)  # codes[where] = code, without branches
    return codes
