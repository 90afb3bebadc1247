"""Where the edges of intervals lie: cuts that merging found, cuts that were given, and the ends."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, inf, isfinite
from typing import Any

import pandas as pd

from pandas_chimerge._columns.scales import LAST_TICK, Scale
from pandas_chimerge._columns.values import on_scale
from pandas_chimerge._support.arrays import Array, Integers
from pandas_chimerge._support.options import CutAt

# Round figures that every unit and time zone can hold, in nanoseconds.
_TIME_ENDS = {
    "datetime": (pd.Timestamp("1678-01-01").value, pd.Timestamp("2262-01-01").value),
    "timedelta": (pd.Timedelta(days=-100_000).value, pd.Timedelta(days=100_000).value),
}


def cuts_below(values: Array, rows: Integers, cut_at: CutAt) -> Array:
    """A cut between each of these rows and the one before it."""
    cuts: Array = values[rows] + 0  # adding 0 turns -0.0 into 0.0
    if cut_at == "midpoint":
        cuts[:] = list(map(_midpoint, values[rows - 1].tolist(), cuts.tolist()))
    return cuts


def _midpoint(lower: float, upper: float) -> float:
    if isinstance(lower, int):
        return upper - (upper - lower) // 2
    middle = lower / 2 + upper / 2 + 0.0
    # 4.85 rather than 4.8500000000000005, where the values leave room for that.
    return next(cut for cut in (float(f"{middle:.15g}"), middle, upper) if lower < cut <= upper)


def given_cuts(cuts: Sequence[Any], scale: Scale) -> tuple[Any, ...]:
    placed = []
    for cut in cuts:
        value = on_scale(cut, scale)
        if value is None:
            raise TypeError(f"it holds {scale.holds}, so cuts must too, but one is {cut!r}.")
        if not isfinite(value):
            raise ValueError("cuts must be finite; leave out the ends, which are always open.")
        if abs(value) >= LAST_TICK if scale.is_time else isinstance(cut, int) and cut != value:
            raise ValueError(f"the cut {cut!r} cannot be held exactly in {scale.unit}; change it.")
        placed.append(ceil(value) if scale.is_time else value)
    if any(lower >= upper for lower, upper in pairwise(placed)):
        raise ValueError("cuts must be sorted and distinct; give them in rising order.")
    return tuple(placed)


def given_specials(specials: Sequence[Any], scale: Scale) -> dict[Any, Any]:
    """Those that the column could hold, each with its value on the scale."""
    placed = {special: on_scale(special, scale) for special in specials}
    return {
        special: int(value) if scale.is_time else value
        for special, value in placed.items()
        if value is not None and (not scale.is_time or (value % 1 == 0 and abs(value) <= LAST_TICK))
    }


def ends_around(values: Sequence[Any], scale: Scale) -> tuple[Any, Any]:
    if not scale.is_time:
        return -inf, inf
    first, last = (int(scale.ticks_of(end, "ns")) for end in _TIME_ENDS[scale.kind])
    return min([first, *values]), min(max([last, *(value + 1 for value in values)]), LAST_TICK)
