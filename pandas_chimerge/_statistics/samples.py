"""Turn the sums of slots into a `Sample`, the one form that refine's models read for any target.

The noise of classes follows from their counts. That of amounts has to be read from the sums of
squares, slot by slot, as real labels are skewed and their spread grows with their mean.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from pandas_chimerge._statistics.ordering import without_class_names
from pandas_chimerge._statistics.scores import (
    BASE,
    BASE_SQUARES,
    MEANS,
    RATES,
    ROWS,
    SHARES,
    SQUARES,
    TOTAL,
)
from pandas_chimerge._support.arrays import Floats, Integers, Mask, row_totals

# A span's rates are drawn to the overall ones as if it had this much more base, at those rates.
_PRIOR_BASES = {SHARES: 3.0, MEANS: 2.0, RATES: 2.0}
_SLOTS_TO_AN_OUTLIER = 16  # among more slots, more can hold a huge value and still be found
_SLOTS_TO_SEE_SCATTER = 16
_LARGE_BY_CHANCE = 2.0  # so many large values in one slot are no evidence
_TINY = 1e-300


class Sample(NamedTuple):
    """What was observed in each slot, and how far it can be trusted.

    A slot's rates are ``totals / bases``: its class shares, its mean, or its count per exposure.
    Both are scaled so that a fully trusted slot has the noise of its likelihood: multinomial,
    normal with a variance of 1 / base, or Poisson.
    """

    kind: int
    rows: Floats
    bases: Floats
    totals: Floats  # a row for each class, or else one row, and a column for each slot
    trust: Floats  # below 1 for a slot that is noisier than most
    # The slot whose true rates each is taken to have: itself, unless an outlier hides its own.
    stand_ins: Integers | slice = slice(None)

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
    if kind == SHARES:
        counts = without_class_names(sums)
        sizes = row_totals(counts)
        sample = Sample(kind, sizes, sizes, np.ascontiguousarray(counts.T), np.ones(len(sizes)))
        return sample if len(sample.totals) > 1 else None
    tamed = _tamed(sums, sums[:, BASE if kind == MEANS else ROWS])
    if not tamed.is_usual.any() or np.ptp(tamed.means) <= 1e-12 * np.abs(tamed.means).max():
        return None
    return _sample_of_means(tamed) if kind == MEANS else _sample_of_counts(tamed, unevenness(sums))


class _TamedSlots(NamedTuple):
    """The slots of a continuous or count label, with outliers tamed."""

    rows: Floats
    bases: Floats
    means: Floats
    overall: float
    spreads: Floats  # sums of squared deviations
    is_usual: Mask  # False where the spread is that of an outlier
    stand_ins: Integers


def _tamed(sums: Floats, rows: Floats) -> _TamedSlots:
    """Find the slots that hold a huge value, and scale it down.

    It is left large enough to deter a small bin, whose mean it would ruin, but hides nothing.
    """
    bases = sums[:, BASE]
    means = sums[:, TOTAL] / bases
    neighbours = _nearest_neighbours(means)
    nearest = means[neighbours]
    # One row shows no spread of its own, so each slot gains a row at its neighbour's mean.
    jumps = bases * (means - nearest) ** 2
    within = np.maximum(sums[:, SQUARES] - sums[:, TOTAL] * means, 0.0)
    spreads = within + jumps / np.maximum(rows, 1.0)

    # One huge value is nearly all of its slot's spread, so the mean is just one standard error
    # from the neighbour's. Many high values put it further out, and are believed.
    widest = 2 * _spread_of_the_rest(spreads, sums)
    is_usual = (spreads <= widest) | (jumps * rows >= 4 * spreads)
    kept = np.sqrt(widest / np.maximum(spreads, widest + _TINY))
    means = np.where(is_usual, means, nearest + kept * (means - nearest))
    stand_ins = np.where(is_usual, np.arange(len(rows)), neighbours)
    return _TamedSlots(
        rows, bases, means, bases @ means / bases.sum(), spreads, is_usual, stand_ins
    )


def _sample_of_means(tamed: _TamedSlots) -> Sample:
    """Scale the label to a mean of 0 and a variance of 1, so that its units change nothing."""
    rows, bases, means, overall, spreads, is_usual, stand_ins = tamed
    between = bases @ (means - overall) ** 2 / rows.sum()
    usual_noise = max(spreads @ is_usual / (rows @ is_usual), 1e-9 * between)
    variance = usual_noise + between
    # A calm slot between two noisy ones is calm by chance.
    own = spreads / rows
    padded = np.concatenate([own[1:2], own, own[-2:-1]])
    noise = np.maximum(np.maximum(own, usual_noise), np.minimum(padded[:-2], padded[2:]))
    noise = np.maximum(np.minimum(noise, _noise_of_a_cluster(tamed)), usual_noise)
    bases, rates = bases * (variance / usual_noise), (means - overall) / np.sqrt(variance)
    return Sample(MEANS, rows, bases, (bases * rates)[None], usual_noise / noise, stand_ins)


def _noise_of_a_cluster(tamed: _TamedSlots) -> Floats:
    """Return the most noise that each slot can have, given how unlikely its large values are.

    Large values spread widely, so their mean is never many standard errors out. But if values that
    large are rare, several in one slot are no accident. By Poisson's law, k of them at `lift` times
    their usual density are as unlikely as a squared z-score of 2 k (log(lift) - 1).
    """
    between = tamed.bases * (tamed.means - tamed.overall) ** 2
    squares = np.maximum((tamed.spreads + between) / tamed.rows, _TINY)
    n_large = between / squares  # sum**2 / sum of squares
    lift = squares * tamed.rows.sum() / (squares @ tamed.rows)
    z_squared = 2 * np.maximum(n_large - _LARGE_BY_CHANCE, 0) * np.maximum(np.log(lift) - 1, 0)
    return np.where(z_squared > 0, between / np.maximum(z_squared, 1e-9), inf)


def _sample_of_counts(tamed: _TamedSlots, uneven: Floats) -> Sample:
    """Divide the counts by their dispersion, variance over mean, which is at least Poisson's 1."""
    rows, bases, means, overall, spreads, is_usual, stand_ins = tamed
    dispersions = np.where(means > 0, spreads / rows / np.maximum(means, 1e-9 * overall), 0.0)
    events, usually_uneven = bases * means * is_usual, max(float(uneven.mean()), 1.0)
    excess = max(dispersions @ events / (events.sum() + _TINY) - 1, 0)
    # An event in a very short exposure inflates the spread far more than it moves a total. So
    # the dispersion is held to a little over what the scatter from each slot to the next shows.
    can_tell = uneven @ bases > (1 + 1e-9) * bases.sum() and len(rows) >= _SLOTS_TO_SEE_SCATTER
    excess_cap = max(1.5 * _scatter(bases, means) - 1, 0) if can_tell else inf
    excess_factor = excess_cap / excess if excess_cap < excess * usually_uneven else usually_uneven
    usual_noise = 1 + excess * excess_factor
    # A slot is not distrusted just for a low rate.
    noise = np.maximum(
        1 + (dispersions * np.minimum(means / overall, 1) - 1) * excess_factor, usual_noise
    )
    noise = np.maximum(noise, 1 + (usual_noise - 1) * uneven / usually_uneven)
    # Exposure is measured in average rows, or in expected events where a row has more than one.
    unit = min(bases.sum() / rows.sum(), 1 / overall)
    bases, rates = bases / (unit * usual_noise), means * unit
    return Sample(RATES, rows, bases, (bases * rates)[None], usual_noise / noise, stand_ins)


def _nearest_neighbours(means: Floats) -> Integers:
    """Return the slot beside each whose mean is nearer. An end has the next two to choose from."""
    before, after = np.arange(-1, len(means) - 1), np.arange(1, len(means) + 1)
    before[0], after[-1] = min(2, len(means) - 1), max(len(means) - 3, 0)
    return np.where(np.abs(means[before] - means) < np.abs(means[after] - means), before, after)


def _spread_of_the_rest(spreads: Floats, sums: Floats) -> float:
    """Return the sum of squared deviations of all the rows outside the few widest slots."""
    rest = sums[np.argsort(spreads)[: -1 - len(sums) // _SLOTS_TO_AN_OUTLIER]].sum(axis=0)
    return max(float(rest[SQUARES] - rest[TOTAL] ** 2 / rest[BASE]), 0.0)


def unevenness(sums: Floats) -> Floats:
    """Return how far each total of a table of RATES is more overdispersed than an average row.

    Where rates vary from row to row, the rows of long exposure are the most overdispersed, and
    they also weigh most in a total. With equal exposures this is 1.
    """
    mean_exposure = sums[:, BASE].sum() / sums[:, ROWS].sum()
    factors: Floats = sums[:, BASE_SQUARES] / sums[:, BASE] / mean_exposure
    return factors


def _scatter(exposures: Floats, rates: Floats) -> float:
    """Return the mean chi-square of neighbours, which is about 1 for Poisson counts of one rate."""
    totals = exposures * rates
    pooled = (totals[1:] + totals[:-1]) / (exposures[1:] + exposures[:-1])
    variances = pooled * (1 / exposures[1:] + 1 / exposures[:-1])
    return float(np.mean((rates[1:] - rates[:-1]) ** 2 / (variances + _TINY)))
