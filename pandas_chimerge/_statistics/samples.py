"""The slots of any target in the one form that refine's models read, with their noise measured.

The noise of classes follows from their counts. That of amounts has to be read from the sums of
squares, slot by slot, as real labels are skewed and their spread grows with their mean.
"""

from typing import NamedTuple

import numpy as np

from pandas_chimerge._statistics.ordering import without_class_names
from pandas_chimerge._statistics.scores import BASE, MEANS, RATES, ROWS, SHARES, SQUARES, TOTAL
from pandas_chimerge._support.arrays import Floats, row_totals

# A span's rates are drawn to the overall ones as if it had this much more base, at those rates.
_PRIOR_BASES = {SHARES: 4.0, MEANS: 2.0, RATES: 1.0}
_SLOTS_TO_AN_OUTLIER = 16  # among more slots, more can hold a huge value and still be found
_TINY = 1e-300


class Sample(NamedTuple):
    """What was observed in each slot, and how far it can be trusted.

    A slot's rates are ``totals / bases``: its class shares, its mean, or its count per exposure.
    Both are scaled so that a slot of weight 1 has the noise of its likelihood: multinomial, normal
    with a variance of 1 / base, or Poisson.
    """

    kind: int
    rows: Floats
    bases: Floats
    totals: Floats  # a row for each class, or else one row, and a column for each slot
    weights: Floats  # below 1 for a slot that is noisier than most

    @property
    def overall(self) -> Floats:
        """The rates of all slots together, as a column."""
        overall: Floats = self.totals.sum(axis=1, keepdims=True) / self.bases.sum()
        return overall

    @property
    def prior_base(self) -> float:
        """How firmly a span is drawn to the overall rates."""
        return _PRIOR_BASES[self.kind]


def sample_of(sums: Floats, kind: int) -> Sample | None:
    """Return the sample that these slots hold, or None if their rates cannot differ."""
    if len(sums) < 2:
        return None
    if kind != SHARES:
        return _sample_of_amounts(sums, kind)
    counts = without_class_names(sums)
    sizes = row_totals(counts)
    sample = Sample(kind, sizes, sizes, np.ascontiguousarray(counts.T), np.ones(len(sizes)))
    return sample if len(sample.totals) > 1 else None


def _sample_of_amounts(sums: Floats, kind: int) -> Sample | None:
    bases, rows = sums[:, BASE], sums[:, ROWS if kind == RATES else BASE]
    means = sums[:, TOTAL] / bases
    within = np.maximum(sums[:, SQUARES] - sums[:, TOTAL] * means, 0.0)
    nearest = _nearest_neighbours(means)
    # One row shows no spread of its own, so each slot gains a row at its neighbour's mean.
    jumps = bases * (means - nearest) ** 2
    spreads = within + jumps / np.maximum(rows, 1.0)

    # One huge value is all of its slot's spread, and puts the mean just one standard error out.
    # It is scaled down to a size at which it still deters a small bin, but hides no other effect.
    widest = 2 * _spread_of_the_rest(spreads, sums)
    is_usual = (spreads <= widest) | (jumps * rows >= 4 * spreads)
    tamed = nearest + (means - nearest) * np.sqrt(widest / np.maximum(spreads, widest + _TINY))
    means = np.where(is_usual, means, tamed)
    if not is_usual.any() or np.ptp(means) <= 1e-12 * np.abs(means).max():
        return None
    overall = bases @ means / bases.sum()

    if kind == MEANS:
        variance = (within @ is_usual + bases @ (means - overall) ** 2) / rows.sum()
        usual_noise = max(spreads @ is_usual / (rows @ is_usual), 1e-9 * variance)
        # A skewed slot's spread rises with its mean, so the full weight would hold high means down.
        weights = np.sqrt(usual_noise / np.maximum(spreads / rows, usual_noise))
        bases, rates = bases * (variance / usual_noise), (means - overall) / np.sqrt(variance)
    else:
        # Dispersion is variance over mean. It is taken to be at least Poisson's, which is 1.
        own = np.where(means > 0, spreads / rows / np.maximum(means, 1e-9 * overall), 0.0)
        events = bases * means * is_usual
        unevenness = _unevenness(bases / rows, rows)
        usual_noise = 1 + max(own @ events / (events.sum() + _TINY) - 1, 0) * unevenness
        weights = usual_noise / np.maximum(1 + (own - 1) * unevenness, usual_noise)
        bases, rates = bases * (overall / usual_noise), means / overall
    return Sample(kind, rows, bases, (bases * rates)[None], weights)


def _nearest_neighbours(means: Floats) -> Floats:
    """Return the nearer of the two means beside each slot, or of the next two at an end."""
    if len(means) == 2:
        return means[::-1]
    padded = np.concatenate([means[2:3], means, means[-3:-2]])
    before, after = padded[:-2], padded[2:]
    return np.where(np.abs(before - means) < np.abs(after - means), before, after)


def _spread_of_the_rest(spreads: Floats, sums: Floats) -> float:
    """Return the sum of squared deviations of all the rows outside the few widest slots."""
    rest = sums[np.argsort(spreads)[: -1 - len(sums) // _SLOTS_TO_AN_OUTLIER]].sum(axis=0)
    return max(float(rest[SQUARES] - rest[TOTAL] ** 2 / rest[BASE]), 0.0)


def _unevenness(exposures: Floats, rows: Floats) -> float:
    """Estimate mean(e**2) / mean(e)**2 of the rows' exposures, from the slots' mean exposures.

    Where rates vary from row to row, the rows of long exposure are the most overdispersed, and
    they also weigh most in a total. That multiplies a total's excess dispersion by this much.
    """
    changes = 2 * (exposures[1:] - exposures[:-1]) / (exposures[1:] + exposures[:-1])
    return min(1 + float(np.mean(changes**2 / (1 / rows[1:] + 1 / rows[:-1]))), 10.0)
