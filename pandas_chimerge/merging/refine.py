"""What each possible bin is worth: on the rows at hand, or on rows to come."""

import numpy as np

from pandas_chimerge.arrays import Floats
from pandas_chimerge.merging.intervals import row_totals
from pandas_chimerge.merging.partition import span_sums

_PRIOR_STRENGTHS = np.array([2.0, 8.0, 32.0, 128.0])
_COST_OF_A_BIN = 0.5


def log_likelihoods(counts: Floats) -> Floats:
    """Of each span, if it is one bin."""
    gains = -_x_log_x(span_sums(row_totals(counts)))
    for class_counts in counts.T:
        gains += _x_log_x(span_sums(class_counts))
    return gains


def gains_on_unseen_rows(counts: Floats) -> Floats:
    return log_likelihoods(smooth(counts)) - _COST_OF_A_BIN


def smooth(counts: Floats) -> Floats:
    from scipy.special import gammaln

    sizes = row_totals(counts)
    base = counts.sum(axis=0) / sizes.sum()
    m = len(counts) + 1
    n = span_sums(sizes)
    valid = np.triu(np.ones((m, m), bool), 1)
    a = _PRIOR_STRENGTHS[:, None, None]
    L = gammaln(a) - gammaln(a + n)
    for c, p in zip(counts.T, base):
        L += gammaln(a * p + span_sums(c)) - gammaln(a * p)
    L = np.where(valid, L + np.log(4 / m), -np.inf)
    f = np.zeros((len(a), m))
    b = np.zeros((len(a), m))
    for j in range(1, m):
        f[:, j] = np.logaddexp.reduce(f[:, :j] + L[:, :j, j], axis=1)
        i = m - 1 - j
        b[:, i] = np.logaddexp.reduce(b[:, i + 1 :] + L[:, i, i + 1 :], axis=1)
    P = np.exp(f[:, :, None] + L + b[:, None, :] - np.logaddexp.reduce(f[:, -1])) / (a + n)
    out = np.empty_like(counts)
    for k, p in enumerate(base):
        w = (P * (a * p + span_sums(counts[:, k]))).sum(0)
        out[:, k] = np.maximum(np.cumsum(w.sum(1) - w.sum(0))[:-1], 0) * sizes
    return out


def _x_log_x(values: Floats) -> Floats:
    return values * np.log(np.maximum(values, 1e-300))
