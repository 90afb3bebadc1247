"""Pool intervals until the event rate has a shape. Merging neighbours then keeps that shape."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._support.arrays import Array, Floats, Integers, row_totals
from pandas_chimerge._support.compiler import Kernel

# The direction of the event rate along each stretch of a shape.
SLOPES = {"increasing": (1,), "decreasing": (-1,), "peak": (1, -1), "valley": (-1, 1)}


def has_shape(counts: Floats, event: int, shape: str) -> bool:
    filled = counts[row_totals(counts) > 0]
    steps = np.diff(filled[:, event] / row_totals(filled))
    directions = np.sign(steps[np.abs(steps) > 2.0**-48])
    stretches = tuple(directions[np.diff(directions, prepend=0) != 0])
    return stretches in {(), SLOPES[shape], SLOPES[shape][:1], SLOPES[shape][1:]}


def pool_to_shape(intervals: Intervals, event: int, shape: str) -> Intervals:
    """The least-squares fit of that shape to the event rates, as pooled intervals."""
    counts = intervals.sums
    rising = event if SLOPES[shape][0] > 0 else 1 - event
    heads, fit_before = _rising_blocks(counts, rising)
    if len(SLOPES[shape]) == 1:
        return intervals.pooled(heads)

    backwards = counts[::-1].copy()
    fit = fit_before + _rising_blocks(backwards, rising)[1][::-1]
    turn = int(np.argmax(fit >= fit.max() * (1 - 2.0**-40)))
    heads_before = _rising_blocks(counts[:turn], rising)[0]
    ends_after = len(counts) - _rising_blocks(backwards[: len(counts) - turn], rising)[0]
    return intervals.pooled(np.union1d(heads_before, np.append(ends_after[1:], turn % len(counts))))


def _rising_blocks(counts: Floats, rising: int) -> tuple[Integers, Floats]:
    heads, fits = np.empty(len(counts), np.int32), np.zeros(len(counts) + 1)
    n_blocks = _pool_violators(counts, rising, heads, np.empty_like(counts), fits)
    return heads[:n_blocks], fits


@Kernel
def _pool_violators(counts: Floats, rising: int, heads: Array, blocks: Floats, fits: Floats) -> int:
    """Isotonic regression. Unlike scipy's, it gives the fit of every prefix, to place a turn."""
    n_blocks = 0
    for row in range(len(counts)):
        head, hits, misses = row, counts[row, rising], counts[row, 1 - rising]
        while n_blocks and blocks[n_blocks - 1, 0] * misses >= hits * blocks[n_blocks - 1, 1]:
            n_blocks -= 1
            head = heads[n_blocks]
            hits += blocks[n_blocks, 0]
            misses += blocks[n_blocks, 1]
        heads[n_blocks], blocks[n_blocks, 0], blocks[n_blocks, 1] = head, hits, misses
        n_blocks += 1
        fits[row + 1] = fits[head] + (hits * hits + misses * misses) / (hits + misses)
    return n_blocks
