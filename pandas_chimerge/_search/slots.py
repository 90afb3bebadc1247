"""Choose cuts together, from a few hundred candidates. A slot is a run of rows between two."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.merge.chimerge import merge_zero_scores
from pandas_chimerge._search.partition import Shape, best_partition
from pandas_chimerge._search.prebins import equal_frequency_heads
from pandas_chimerge._search.shapes import SLOPES, pool_to_shape
from pandas_chimerge._statistics.spans import span_sums
from pandas_chimerge._support.arrays import Floats, Integers
from pandas_chimerge._targets.base import dot

_CANDIDATES = 128  # of each sort: quantiles, and the boundaries that ChiMerge keeps longest


def best_intervals(
    slots: Intervals, gains: Floats, limits: Limits, most: int
) -> dict[str | None, Intervals]:
    """Return the intervals whose gains have the highest sum, for each shape that can be met."""
    if limits.has_floors:
        gains = np.where(limits.are_large_enough(slots.sums), gains, -np.inf)
    found, terms, means = {}, limits.target.mean_terms, None
    if any(limits.shapes) and terms is not None:
        bases = span_sums(dot(slots.sums, terms.base_coefficients))
        means = span_sums(slots.sums[:, terms.total_column]) / np.where(bases > 0, bases, 1)
    for name in limits.shapes:
        shape = None if name is None or means is None else Shape(means, SLOPES[name])
        heads = best_partition(gains, limits.criteria.min_intervals, most, shape)
        if heads is not None:
            found[name] = slots.pooled(heads)
    return found


def candidate_slots(rows: Intervals, limits: Limits) -> Intervals:
    """Return the rows, pooled between the cuts that are worth trying."""
    if rows.size <= 2 * _CANDIDATES:
        return rows
    criteria = limits.criteria._replace(min_intervals=1, max_intervals=_CANDIDATES, threshold=0.0)
    distinct = merge_zero_scores(rows, criteria, None)
    starts = [rows.starts[equal_frequency_heads(limits.target.sizes(rows.sums), _CANDIDATES)]]
    if (fewest := limits.criteria.min_intervals) > 1:
        # The limits may leave little room, so add cuts that are known to meet each of them.
        starts.append(rows.starts[_tightest_heads(rows.sums, limits)])
        to_fewest = criteria._replace(min_intervals=fewest, max_intervals=fewest)
        for shape in filter(None, limits.shapes):
            assert limits.target.mean_terms is not None
            shaped = pool_to_shape(distinct, limits.target.mean_terms, shape)
            starts.append(merge_quickly(shaped, to_fewest, None).starts)
    starts.append(merge_quickly(distinct, criteria, None).starts)
    return rows.pooled(np.searchsorted(rows.starts, np.unique(np.concatenate(starts))))


def _tightest_heads(sums: Floats, limits: Limits) -> Integers:
    """Return the first rows of `min_intervals` intervals that are each just large enough."""
    floors = limits.criteria.floors
    needs = [(dot(sums, floors.size_coefficients), floors.min_size)]
    needs += [(column, floors.min_per_class) for column in sums.T if floors.min_per_class]
    running = [(np.append(0.0, np.cumsum(amounts)), least) for amounts, least in needs]
    heads = [0]
    while len(heads) < limits.criteria.min_intervals and heads[-1] < len(sums):
        ends = (int(np.searchsorted(below, below[heads[-1]] + least)) for below, least in running)
        heads.append(max(*ends, heads[-1] + 1))
    return np.array([head for head in heads if head < len(sums)])
