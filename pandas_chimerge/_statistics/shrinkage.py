"""Estimate what each category would hold in another sample, with the noise of its rows taken out.

This file says how noisy class shares and means are. `credibility` does the rest, alike for both.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pandas_chimerge._statistics.credibility import log_odds_of_levels, posterior
from pandas_chimerge._statistics.patterns import restore_patterns
from pandas_chimerge._statistics.samples import unevenness
from pandas_chimerge._statistics.scores import BASE, RATES, ROWS, SQUARES, TOTAL
from pandas_chimerge._support.arrays import Floats, Integers, row_totals

_MOST_ROWS = 1e9  # past this no noise is left to take out, and likelihoods would lose their digits
_HUGE = 5.0  # standard deviations: one value counts for no more
_MOST_FOR_A_ROW = 4.0  # the most that one row adds to a squared z-score, however far out it lies
_LONG_EXPOSURE = 2.5  # in mean exposures
_TINY = 1e-300


class Shrunk(NamedTuple):
    """The sums to expect, and the log-odds that the categories of each group share one rate."""

    sums: Floats
    log_odds_of_levels: Callable[[Integers], float]


def shrunk_counts(counts: Floats) -> Shrunk:
    """Return the counts of each class to expect from as many new rows of each category."""
    model = _Shares(counts)
    expected, credibility, log_evidence = posterior(model, model.bases)
    restore_patterns(counts, expected, credibility)
    return Shrunk(expected, partial(log_odds_of_levels, model, log_evidence))


def shrunk_means(sums: Floats, kind: int) -> Shrunk:
    """Return a table of MEANS or RATES with the TOTAL to expect from as much new BASE."""
    bases, rows, within, gaps = _moments(sums, kind)
    between = bases * gaps**2
    squares = within.sum() + between.sum()
    if squares < _TINY:
        return Shrunk(sums, lambda _: 0.0)
    variance, noise = squares / rows.sum(), noise_of_a_row(sums, kind)

    # The table keeps no single values, but a huge one shows as a spread that noise cannot explain.
    # It adds about `excess` to the category's `between`, and that is taken off.
    spread = np.where(rows > 1, within / np.maximum(rows - 1, 1), between)
    excess = np.maximum(spread - noise * (1 + _HUGE**2 / rows), 0)
    # It adds more if its row's exposure is above the category's mean, which the table hides.
    has_exposure = kind == RATES and not np.array_equal(bases, sums[:, ROWS])
    kept = np.maximum(between - excess * (_LONG_EXPOSURE if has_exposure else 1), 0)

    # The square of a sum is the rows' own squares plus their products in pairs. Only the pairs
    # show that rows agree. With heavy tails the squares would drown them, so each category is
    # credited with the usual squares in place of its own.
    own_squares = (within + between) / rows
    surplus = np.minimum(own_squares - excess - variance, kept)
    # Two or three large values meet by chance far more often than normal noise allows. So the
    # evidence is held to the number of rows that carry it, which is sum**2 / sum of squares.
    n_agreeing = between / np.maximum(own_squares, _TINY)
    surplus = np.maximum(surplus, kept - _MOST_FOR_A_ROW * variance * n_agreeing)

    noises = _noise_of_totals(sums, noise) if kind == RATES else np.full(len(bases), noise)
    unit = np.sqrt(squares / bases.sum())
    tamed_gaps = np.sign(gaps) * np.sqrt(kept / bases) / unit
    model = _Means(tamed_gaps, bases * (unit**2 / noises), surplus / noises)
    expected_gaps, _, log_evidence = posterior(model, rows)
    expected = sums.copy()
    expected[:, TOTAL] += bases * (unit * expected_gaps[:, 0] - gaps)
    return Shrunk(expected, partial(log_odds_of_levels, model, log_evidence))


def noise_of_a_row(sums: Floats, kind: int) -> float:
    """Return the variance within categories, for a unit of BASE. For counts, Poisson's at least."""
    bases, rows, within, gaps = _moments(sums, kind)
    variance = (within.sum() + bases @ gaps**2) / rows.sum()
    # Where few rows share a category, one more row at the label's whole variance steadies it.
    freedom = rows.sum() - len(rows)
    extra = np.exp(-min(freedom / 10, 100))
    noise = (within.sum() + extra * variance) / (freedom + extra)
    poisson = sums[:, TOTAL].sum() / bases.sum() if kind == RATES else 0.0
    return float(max(noise, poisson, variance / _MOST_ROWS, _TINY))


def _noise_of_totals(sums: Floats, noise: float) -> Floats:
    """Return the variance of each count, for a unit of exposure, given that of an average row."""
    uneven, mean_exposure = unevenness(sums), sums[:, BASE].sum() / sums[:, ROWS].sum()
    beyond_poisson = noise - sums[:, TOTAL].sum() / sums[:, BASE].sum()
    # A row that holds most of a category's exposure sets its mean, so shows too little spread.
    shown = sums[:, BASE].sum() / mean_exposure - uneven.sum()
    hidden = max((sums[:, ROWS].sum() - len(sums)) / max(shown, 1), 1)
    noises: Floats = noise + beyond_poisson * np.maximum(hidden * uneven - 1, 0)
    return noises


def _moments(sums: Floats, kind: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each category's base, rows, squares about its mean, and gap to the overall mean."""
    bases, totals = sums[:, BASE], sums[:, TOTAL]
    rows = np.maximum(sums[:, ROWS if kind == RATES else BASE], 1)
    means = totals / bases
    within = np.maximum(sums[:, SQUARES] - totals * means, 0)
    return bases, rows, within, means - totals.sum() / bases.sum()


class _Shares:
    """Class shares, which have a Dirichlet prior and multinomial noise."""

    lowest_strength = 0.25

    def __init__(self, counts: Floats) -> None:
        self.totals, self.bases = counts, row_totals(counts)
        self.scale = min(1.0, _MOST_ROWS / float(self.bases.sum()))
        self.sizes = self.bases * self.scale
        self.overall: Floats = np.einsum("ij->j", counts) / self.bases.sum()
        self.variances = np.maximum(self.overall, _TINY)  # as in Pearson's chi-square

    def possible(self, centres: Floats) -> Floats:
        centres = np.maximum(centres, self.overall / 10)
        return centres / row_totals(centres)[:, None]

    def log_likelihoods(self, block: slice, centres: Floats, strengths: Floats) -> Floats:
        # An empty cell adds nothing, and with many classes most are empty.
        table, sizes = self.totals[block], self.sizes[block]
        categories, classes = np.nonzero(table)
        counts = table[categories, classes] * self.scale
        if len(centres) == 1:  # then the prior's terms are worked out once for each class
            shares = centres[0, classes]
            of_prior = _log_gamma(strengths * np.maximum(centres, _TINY)).take(classes, axis=1)
        else:
            shares = centres[categories, classes]
            of_prior = _log_gamma(strengths * shares)
        terms = np.empty((len(strengths) + 1, len(counts)))
        terms[:-1] = _log_gamma(strengths * shares + counts) - of_prior
        terms[-1] = counts * np.log(shares)
        logs = np.add.reduceat(terms, categories.searchsorted(np.arange(len(sizes))), axis=1)
        logs[:-1] -= _log_gamma(strengths + sizes) - _log_gamma(strengths)
        return logs

    def log_likelihoods_at(self, block: slice, values: Floats) -> Floats:
        logs: Floats = np.log(np.maximum(values, _TINY)) * self.scale @ self.totals[block].T
        return logs


class _Means:
    """Means in standard deviations from the overall mean, with a normal prior and normal noise."""

    lowest_strength = 0.01

    def __init__(self, means: Floats, sizes: Floats, surplus: Floats) -> None:
        self.totals, self.bases, self.sizes = means[:, None], np.ones(len(means)), sizes
        self.overall, self.variances = np.zeros(1), np.ones(1)
        self.surplus = surplus  # the part of each squared z-score that is no evidence
        self.share_left = np.clip(1 - surplus / np.maximum(sizes * means**2, 1e-100), 0, 1)

    def possible(self, centres: Floats) -> Floats:
        return centres

    def log_likelihoods(self, block: slice, centres: Floats, strengths: Floats) -> Floats:
        sizes = self.sizes[block]
        z_squared = self._z_squared(block, (self.totals[block] - centres)[:, 0])
        share_of_noise = np.vstack([strengths / (sizes + strengths), np.ones_like(sizes)])
        logs: Floats = (np.log(share_of_noise) - share_of_noise * z_squared) / 2
        return logs

    def log_likelihoods_at(self, block: slice, values: Floats) -> Floats:
        return -self._z_squared(block, self.totals[block].T - values) / 2

    def _z_squared(self, block: slice, gaps: Floats) -> Floats:
        """A centre nearer than the overall mean has less than the whole surplus taken off."""
        whole = self.sizes[block] * gaps**2
        return np.maximum(whole - self.surplus[block], whole * self.share_left[block])


def _log_gamma(x: Floats) -> Floats:
    """Return lgamma(x) less a constant, to 1e-7. scipy takes longer to import than a fit takes."""
    # Stirling's series is poor near 0, so use gamma(x) = gamma(x + 4) / (x (x+1) (x+2) (x+3)).
    z = x + 4
    squared = z * z
    tail = (1 / 12 - (1 / 360 - 1 / 1260 / squared) / squared) / z
    logs: Floats = (z - 0.5) * np.log(z) - z + tail - np.log(x * (x + 1) * (x + 2) * (x + 3))
    return logs
