"""Choose cuts together, from a few hundred candidates, where merging pair by pair will not do."""

from collections.abc import Callable

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.merge.chimerge import merge_alike
from pandas_chimerge._search.partition import Shape, best_partition
from pandas_chimerge._search.prebins import equal_frequency_heads
from pandas_chimerge._search.shapes import SLOPES, pool_to_shape
from pandas_chimerge._statistics.ordering import without_class_names
from pandas_chimerge._statistics.spans import span_sums
from pandas_chimerge._support.arrays import Floats, Integers, row_totals

_CANDIDATES = 128  # of each sort: quantiles, and the boundaries that ChiMerge keeps longest


def search(
    rows: Intervals, limits: Limits, worth: Callable[[Floats], Floats], most: int
) -> dict[str | None, Intervals]:
    """The bins of highest total `worth` within the limits, for each shape that can be met."""
    slots = _candidates(rows, limits)
    sizes = span_sums(row_totals(slots.sums))
    gains = np.where(sizes >= limits.min_size, worth(without_class_names(slots.sums)), -np.inf)
    found = {}
    for name in limits.shapes:
        shape = None
        if name is not None:
            rates = span_sums(slots.sums[:, limits.event]) / np.where(sizes > 0, sizes, 1)
            shape = Shape(rates, SLOPES[name])
        heads = best_partition(gains, limits.rules.min_intervals, most, shape)
        if heads is not None:
            found[name] = slots.pooled(heads)
    return found


def _candidates(rows: Intervals, limits: Limits) -> Intervals:
    if rows.size <= 2 * _CANDIDATES:
        return rows
    sizes = row_totals(rows.sums)
    rules = limits.rules._replace(min_intervals=1, max_intervals=_CANDIDATES, threshold=0.0)
    distinct = merge_alike(rows, rules, None)
    starts = [rows.starts[equal_frequency_heads(sizes, _CANDIDATES)]]
    if (fewest := limits.rules.min_intervals) > 1:
        # The limits may leave little room, so add cuts that are known to meet each of them.
        starts.append(rows.starts[_tightest_heads(sizes, limits.min_size, fewest)])
        to_fewest = rules._replace(min_intervals=fewest, max_intervals=fewest)
        for shape in filter(None, limits.shapes):
            starts.append(
                merge_quickly(pool_to_shape(distinct, limits.event, shape), to_fewest, None).starts
            )
    starts.append(merge_quickly(distinct, rules, None).starts)
    return rows.pooled(np.searchsorted(rows.starts, np.unique(np.concatenate(starts))))


def _tightest_heads(sizes: Floats, min_size: float, n_intervals: int) -> Integers:
    """From the left, intervals that are each just large enough."""
    below = np.append(0.0, np.cumsum(sizes))
    heads = [0]
    while len(heads) < n_intervals and heads[-1] < len(sizes):
        heads.append(max(int(np.searchsorted(below, below[heads[-1]] + min_size)), heads[-1] + 1))
    return np.array([head for head in heads if head < len(sizes)])
