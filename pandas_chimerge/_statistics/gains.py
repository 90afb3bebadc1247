"""What each span of slots is worth as one bin: on the rows at hand, or on rows to come.

Each function returns a square array, in which [start, end] is the gain of that span. Only
gains from one call can be compared.
"""

import numpy as np

from pandas_chimerge._statistics.samples import Sample, sample_of
from pandas_chimerge._statistics.scores import BASE, MEANS, SHARES, TOTAL
from pandas_chimerge._statistics.smoothing import smoothed
from pandas_chimerge._statistics.spans import listed_span_sums, span_bounds, span_sums
from pandas_chimerge._support.arrays import Floats, row_totals

# In log-likelihood. Where rates jump, a bin that gains little only hedges on the place of a jump.
_COST_OF_A_BIN, _EXTRA_COST_AMONG_JUMPS = 0.01, 0.3
_COST_OF_ONE_ROW = 10.0  # keeps out slivers: a bin of n rows pays 1 / n**2 of it
_LEAST_LOG_EVIDENCE = -0.4  # pure noise reaches this in at most about one column of 20


def gains_on_seen_rows(sums: Floats, kind: int = SHARES) -> Floats:
    """Return how well each span's own rates fit its rows."""
    if kind == SHARES:
        return _fits_of_shares(sums)
    bases = sums[:, BASE]
    excess = span_sums(sums[:, TOTAL] - bases * (sums[:, TOTAL].sum() / bases.sum()))
    gains = excess**2 / np.maximum(span_sums(bases), 1e-300)
    return _in_whole_steps(gains, gains.max())


def gains_on_unseen_rows(sums: Floats, kind: int = SHARES) -> Floats:
    """Return how well each span's observed rates will predict new rows, less the cost of a bin."""
    gains = np.zeros((len(sums) + 1, len(sums) + 1))
    sample = sample_of(sums, kind)
    if sample is None:
        return gains
    estimate = smoothed(sample)
    is_signal = estimate.log_evidence >= _LEAST_LOG_EVIDENCE
    if is_signal and kind == MEANS and sample.trust.min() < 0.5:
        # A skewed label spreads most where its mean is high, so distrust holds those means down.
        estimate = smoothed(sample._replace(trust=np.sqrt(sample.trust)))
    listed = _expected_log_likelihoods(sample, estimate.rates[:, sample.stand_ins])
    listed -= _COST_OF_ONE_ROW / np.maximum(listed_span_sums(sample.rows), 1.0) ** 2

    largest = np.abs(listed).max()
    cost = _COST_OF_A_BIN + _EXTRA_COST_AMONG_JUMPS * estimate.chance_of_jumps
    # A cut has to gain more than float error. In noise, it costs more than any cut could gain.
    cost += largest * (1e-8 if is_signal else 3.0)
    gains[span_bounds(len(sums))] = _in_whole_steps(listed - cost, largest + cost)
    return gains


def _expected_log_likelihoods(sample: Sample, true_rates: Floats) -> Floats:
    """A model will use each bin's observed rates, so score those on the totals to expect."""
    overall, bases = sample.overall, listed_span_sums(sample.bases)
    expected = listed_span_sums(true_rates * sample.bases)
    totals = listed_span_sums(sample.totals) + overall * sample.prior_base
    rates = totals / (bases + sample.prior_base)
    if sample.kind == MEANS:
        gains = rates * (expected - bases * rates / 2)
    else:  # Poisson's, whose second term adds up to 0 over the shares of classes
        gains = expected * np.log(rates / overall) - bases * (rates - overall)
    summed: Floats = gains.sum(axis=0)
    return summed


def _in_whole_steps(gains: Floats, largest: float) -> Floats:
    """Round gains so that their sums are exact, and the last bits of a float settle no tie."""
    steps: Floats = np.rint(gains / (largest * 2.0**-32 or 1.0))
    return steps


def _fits_of_shares(counts: Floats) -> Floats:
    sizes, shrinkage = row_totals(counts), 1e-12 * counts.sum()  # just enough to avoid log(0)
    shrunk_sizes = span_sums(sizes) + shrinkage
    gains: Floats = np.zeros_like(shrunk_sizes)
    for column in counts.T:
        seen, overall = span_sums(column), column.sum() / sizes.sum()
        gains += seen * np.log((seen / overall + shrinkage) / shrunk_sizes)
    return gains
