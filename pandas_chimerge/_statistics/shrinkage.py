"""Estimate the true shares or means of unordered categories, with their own noise taken out.

The true values have a prior at the overall one. Its strength is unknown, so the estimates under
many strengths, and under no differences at all, are averaged by their evidence.
"""

import numpy as np

from pandas_chimerge._statistics.scores import BASE, SQUARES, TOTAL
from pandas_chimerge._statistics.spans import span_sums
from pandas_chimerge._support.arrays import Floats, row_totals

_PRIOR_ROWS = np.geomspace(0.5, 1e5, 24)
_COST_OF_A_GROUP = 0.5  # in log-likelihood


def shrunk_counts(counts: Floats) -> Floats:
    """Return the counts by class to expect of each category, under a Dirichlet prior."""
    from scipy.special import gammaln

    sizes, base = row_totals(counts), counts.sum(axis=0) / counts.sum()
    seen, rates = counts[:, base > 0], base[base > 0]
    evidence = [
        (gammaln(rows) - gammaln(rows + sizes)).sum()
        + (gammaln(rows * rates + seen) - gammaln(rows * rates) - seen * np.log(rates)).sum()
        for rows in _PRIOR_ROWS
    ]
    trust = _trust(np.array(evidence), sizes)[:, None]
    return trust * counts + (1 - trust) * np.outer(sizes, base)


def shrunk_means(sums: Floats) -> Floats:
    """Return the sums to expect of each category, under a normal prior."""
    bases, (mean, variance) = sums[:, BASE], _mean_and_variance(sums)
    squared_z = (sums[:, TOTAL] - mean * bases) ** 2 / (bases * variance)
    trusts = (bases / (bases + rows) for rows in _PRIOR_ROWS)
    trust = _trust(
        np.array([(np.log1p(-own) + own * squared_z).sum() / 2 for own in trusts]), bases
    )
    expected = sums.copy()
    expected[:, TOTAL] = trust * sums[:, TOTAL] + (1 - trust) * mean * bases
    return expected


def gains_of_counts(observed: Floats, expected: Floats) -> Floats:
    """Return the log-likelihood that each span's observed shares gain on its expected counts."""
    sizes = span_sums(row_totals(observed)) + 2
    gains = np.full_like(sizes, -_COST_OF_A_GROUP)
    for seen, to_come in zip(observed.T, expected.T, strict=True):
        if seen.any():
            lift = (span_sums(seen) * observed.sum() / seen.sum() + 2) / sizes
            gains += span_sums(to_come) * np.log(lift)
    return gains


def gains_of_means(observed: Floats, expected: Floats) -> Floats:
    """Return the log-likelihood that each span's observed mean gains on its expected sums."""
    mean, variance = _mean_and_variance(observed)
    bases = span_sums(observed[:, BASE])
    seen, to_come = (span_sums(sums[:, TOTAL]) - mean * bases for sums in (observed, expected))
    return seen * (2 * to_come - seen) / np.maximum(2 * bases * variance, 1e-300) - _COST_OF_A_GROUP


def _trust(log_evidence: Floats, sizes: Floats) -> Floats:
    """Return how far each category's own figures are believed, from 0 to 1."""
    log_weights = np.append(log_evidence - np.log(len(_PRIOR_ROWS)), 0)
    weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
    pairs = zip(weights, _PRIOR_ROWS, strict=False)
    return np.sum([weight * sizes / (sizes + rows) for weight, rows in pairs], axis=0)


def _mean_and_variance(sums: Floats) -> tuple[float, float]:
    base, total, squares = (sums[:, column].sum() for column in (BASE, TOTAL, SQUARES))
    return total / base, max(squares / base - (total / base) ** 2, 1e-300)
