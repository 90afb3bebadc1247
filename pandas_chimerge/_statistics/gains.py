"""What each span of slots is worth as one bin: on the rows at hand, or on rows to come."""

import numpy as np

from pandas_chimerge._statistics.smoothing import smoothed
from pandas_chimerge._statistics.spans import span_sums
from pandas_chimerge._support.arrays import Floats, row_totals

_COST_OF_A_BIN = 0.2  # in log-likelihood: keeps out cuts that gain next to nothing
_SHRINKAGE = 8.0  # rows at the base rates, added to each bin's own


def gains_on_seen_rows(counts: Floats) -> Floats:
    return _log_likelihoods(counts, counts, 1e-12 * counts.sum())  # just enough to avoid log(0)


def gains_on_unseen_rows(counts: Floats) -> Floats:
    """A model will use each bin's observed rates, so score those on the counts to expect."""
    return _log_likelihoods(counts, smoothed(counts), _SHRINKAGE) - _COST_OF_A_BIN


def _log_likelihoods(observed: Floats, scored: Floats, shrinkage: float) -> Floats:
    sizes = row_totals(observed)
    shrunk_sizes = span_sums(sizes) + shrinkage
    gains = np.zeros_like(shrunk_sizes)
    for seen, expected in zip(observed.T, scored.T, strict=True):
        base_rate = seen.sum() / sizes.sum()
        lift = (span_sums(seen) / base_rate + shrinkage) / shrunk_sizes
        gains += span_sums(expected) * np.log(lift)
    return gains
