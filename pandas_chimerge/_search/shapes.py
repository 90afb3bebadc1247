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
    bases = dot(sums, terms.base_coefficients)
    means = sums[bases > 0, terms.total_column] / bases[bases > 0]
    steps, error = np.diff(means), 2.0**-48 * (np.abs(means[:-1]) + np.abs(means[1:]))
    directions = np.sign(steps[np.abs(steps) > error])
    stretches = tuple(directions[np.diff(directions, prepend=0) != 0])
    return stretches in {(), SLOPES[shape], SLOPES[shape][:1], SLOPES[shape][1:]}


def pool_to_shape(intervals: Intervals, terms: MeanTerms, shape: str) -> Intervals:
    """Return the least-squares fit of a shape to the means, as pooled intervals."""
    size, sums, slope = intervals.size, intervals.sums, SLOPES[shape][0]
    if len(SLOPES[shape]) == 1:
        return intervals.pooled(_monotonic_blocks(sums, terms, slope)[0])

    # After the turn the mean goes the other way, which is the same way when read backwards.
    fit = _monotonic_blocks(sums, terms, slope)[1]
    fit += _monotonic_blocks(sums[::-1], terms, slope)[1][::-1]
    turn = int(np.argmax(fit >= fit.max() * (1 - 2.0**-40)))
    del fit
    heads_before = _monotonic_blocks(sums[:turn], terms, slope)[0]
    ends_after = size - _monotonic_blocks(sums[turn:][::-1], terms, slope)[0]
    return intervals.pooled(np.union1d(heads_before, np.append(ends_after[1:], turn % size)))


def _monotonic_blocks(sums: Floats, terms: MeanTerms, slope: int) -> tuple[Integers, Floats]:
    """Return the first rows of the blocks of the fit, and how well each prefix is fitted."""
    # A falling mean is a rising one of the negated totals.
    totals = np.ascontiguousarray(sums[:, terms.total_column] * float(slope))
    bases = np.ascontiguousarray(dot(sums, terms.base_coefficients))
    heads, fits = np.empty(len(sums), np.int32), np.zeros(len(sums) + 1)
    n_blocks = _pool_violators(totals, bases, heads, fits)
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
