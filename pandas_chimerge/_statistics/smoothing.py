"""Estimate the true class shares of each slot, with the noise of its own counts taken out.

Two Bayesian models are averaged by their evidence: shares that drift, as most do in real data, and
shares that jump. Either alone is poor where the other is right.
"""

from typing import NamedTuple

import numpy as np

from pandas_chimerge._statistics.spans import span_sums
from pandas_chimerge._support.arrays import Array, Floats, row_totals

_PRIOR_ROWS = np.array([2.0, 12.0, 72.0])  # how firmly a flat stretch is drawn to the base rates
_EXPECTED_JUMPS = 2.0
_N_DRIFT_SPEEDS = 14
_MOST_ROWS = 1e9


class _Estimate(NamedTuple):
    shares: Floats  # slots x classes
    log_evidence: float  # against the model in which all slots have the base rates


def smoothed(counts: Floats) -> Floats:
    """The counts to expect from another sample of the same size."""
    # Past this, there is no noise left to take out, and the log weights would lose their digits.
    shrink = min(1.0, _MOST_ROWS / counts.sum())
    counts = counts * shrink
    sizes = row_totals(counts)
    base = counts.sum(axis=0) / sizes.sum()
    # Distance is measured in rows, not in values, so any increasing rescaling gives the same bins.
    gaps = np.maximum((sizes[:-1] + sizes[1:]) / (2 * sizes.sum()), 1e-6)
    models = [_drifting(counts, sizes, base, gaps), _jumping(counts, sizes, base, gaps)]
    return _average(models).shares * sizes[:, None] / shrink


def _average(models: list[_Estimate]) -> _Estimate:
    evidence = np.array([model.log_evidence for model in models])
    weights = np.exp(evidence - evidence.max())
    shares = np.average([model.shares for model in models], axis=0, weights=weights)
    return _Estimate(shares, float(evidence.max() + np.log(weights.mean())))


def _drifting(counts: Floats, sizes: Floats, base: Floats, gaps: Floats) -> _Estimate:
    """Each class's share is a random walk along the slots, at speeds from unnoticeable to fast."""
    from scipy.linalg import cho_solve_banded, cholesky_banded

    total, excess = sizes.sum(), counts - np.outer(sizes, base)
    models = []
    for speed in np.geomspace(1.5 / max(total, 1), 6, _N_DRIFT_SPEEDS):
        # With normal noise, the posterior's precision matrix is tridiagonal.
        stiffness = 1 / (speed * gaps) * min(total, 1)
        diagonal = sizes + np.append(stiffness, 0) + np.append(0, stiffness)
        factor = cholesky_banded([np.append(0, -stiffness), diagonal])
        drift = cho_solve_banded((factor, False), excess)
        shares = np.maximum(base + drift, base / 1_000)
        shares /= row_totals(shares)[:, None]

        # Laplace's approximation, with the true likelihood so that it compares with the jumps'.
        fit = (counts * np.log(shares / base)).sum()
        roughness = stiffness @ (np.diff(drift, axis=0) ** 2 / base).sum(axis=1)
        freedom = 2 * np.log(factor[1]).sum() - np.log(stiffness).sum() - np.log(total)
        models.append(_Estimate(shares, fit - (roughness + (len(base) - 1) * freedom) / 2))
    return _average(models)


def _jumping(counts: Floats, sizes: Floats, base: Floats, gaps: Floats) -> _Estimate:
    """The mean over all ways to cut the slots into flat stretches, each Dirichlet-multinomial."""
    from scipy.special import gammaln

    size, prior = len(sizes) + 1, _PRIOR_ROWS[:, None]
    starts, ends = np.triu_indices(size, 1)
    span_sizes = span_sums(sizes)[starts, ends]
    odds_of_a_jump = _EXPECTED_JUMPS * gaps
    log_weights = gammaln(prior) - gammaln(prior + span_sizes)
    log_weights += np.log(np.append(1, odds_of_a_jump))[starts]
    for class_counts, rate in zip(counts.T, base, strict=True):
        hits = span_sums(class_counts)[starts, ends]
        log_weights += gammaln(prior * rate + hits) - gammaln(prior * rate) - hits * np.log(rate)

    before = _sum_over_partitions(log_weights, starts, ends, size)
    after = _sum_over_partitions(log_weights, size - 1 - ends, size - 1 - starts, size)[:, ::-1]
    log_total = np.logaddexp.reduce(before[:, -1])
    log_chances = before[:, starts] + log_weights + after[:, ends] - log_total
    pull = np.exp(np.clip(log_chances, -100, 0)) / (prior + span_sizes)

    shares, of_prior, of_counts = np.empty_like(counts), _PRIOR_ROWS @ pull, pull.sum(axis=0)
    for label, rate in enumerate(base):
        spans = of_prior * rate + of_counts * span_sums(counts[:, label])[starts, ends]
        # Each slot gathers the spans that cover it.
        changes = np.bincount(starts, spans, size) - np.bincount(ends, spans, size)
        shares[:, label] = np.cumsum(changes)[:-1]
    return _Estimate(shares, log_total - np.log(len(prior)) - np.log1p(odds_of_a_jump).sum())


def _sum_over_partitions(log_weights: Floats, starts: Array, ends: Array, size: int) -> Floats:
    """For each prior and each n, the log of the total weight of all partitions of n slots."""
    by_end = np.empty((size, size, len(log_weights)))
    by_end[ends, starts] = log_weights.T
    totals = np.zeros((size, len(log_weights)))
    for end in range(1, size):
        totals[end] = np.logaddexp.reduce(totals[:end] + by_end[end, :end])
    return totals.T
