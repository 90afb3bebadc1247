"""Pool intervals until their means have a shape. Merging neighbours then keeps that shape."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._support.arrays import Array, Floats, Integers
from pandas_chimerge._support.compiler import Kernel
from pandas_chimerge._targets.base import MeanTerms, dot

# The direction of the mean along each stretch of a shape.
SLOPES = {"increasing": (1,), "decreasing": (-1,), "peak": (1, -1), "valley": (-1, 1)}

# The values of `monotonic` that leave a choice of shapes.
CHOICES: dict[str | None, tuple[str | None, ...]] = {
    "auto": ("increasing", "decreasing"),
    "unimodal": tuple(SLOPES),
}


def has_shape(sums: Floats, terms: MeanTerms, shape: str) -> bool:
    """Return whether the means of the rows have a shape. A peak or a valley may lie at an end."""
    bases = dot(sums, terms.base_weights)
    means = sums[bases > 0, terms.total_column] / bases[bases > 0]
    steps, error = np.diff(means), 2.0**-48 * (np.abs(means[:-1]) + np.abs(means[1:]))
    directions = np.sign(steps[np.abs(steps) > error])
    stretches = tuple(directions[np.diff(directions, prepend=0) != 0])
    return stretches in {(), SLOPES[shape], SLOPES[shape][:1], SLOPES[shape][1:]}


def pool_to_shape(intervals: Intervals, terms: MeanTerms, shape: str) -> Intervals:
    """Return the least-squares fit of a shape to the means, as pooled intervals."""
    size, bases = intervals.size, dot(intervals.sums, terms.base_weights)
    # A falling mean is a rising one of the negated totals.
    totals = intervals.sums[:, terms.total_column] * float(SLOPES[shape][0])
    heads, fit = _rising_blocks(totals, bases)
    if len(SLOPES[shape]) == 1:
        return intervals.pooled(heads)

    # After the turn the mean falls, so it rises when read backwards.
    fit += _rising_blocks(totals[::-1], bases[::-1])[1][::-1]
    turn = int(np.argmax(fit >= fit.max() * (1 - 2.0**-40)))
    del fit
    heads_before = _rising_blocks(totals[:turn], bases[:turn])[0]
    ends_after = size - _rising_blocks(totals[turn:][::-1], bases[turn:][::-1])[0]
    return intervals.pooled(np.union1d(heads_before, np.append(ends_after[1:], turn % size)))


def _rising_blocks(totals: Floats, bases: Floats) -> tuple[Integers, Floats]:
    """Return the first rows of the blocks of the rising fit, and how well each prefix is fitted."""
    heads, fits = np.empty(len(totals), np.int32), np.zeros(len(totals) + 1)
    n_blocks = _pool_violators(totals.copy(), bases.copy(), heads, fits)
    return heads[:n_blocks], fits


@Kernel
def _pool_violators(totals: Floats, bases: Floats, heads: Array, fits: Floats) -> int:
    """Isotonic regression. Unlike scipy's, it gives the fit of every prefix, to place a turn.

    The sums of the blocks so far overwrite the first entries of `totals` and `bases`.
    """
    n_blocks = 0
    for row in range(len(totals)):
        head, total, base = row, totals[row], bases[row]
        # While the last block's mean is no lower than this one's:
        while n_blocks and totals[n_blocks - 1] * base >= total * bases[n_blocks - 1]:
            n_blocks -= 1
            head = heads[n_blocks]
            total += totals[n_blocks]
            base += bases[n_blocks]
        heads[n_blocks], totals[n_blocks], bases[n_blocks] = head, total, base
        n_blocks += 1
        fits[row + 1] = fits[head] + total * total / base
    return n_blocks
