"""What a run of categories is worth as one group: how well its observed rates predict new rows.

Categories that were picked for their rates look more extreme than they are. Scoring the observed
rates on the expected sums charges a group for that. Gains are log-likelihoods, in square arrays
where [start, end] is the gain of that span of slots.
"""

import numpy as np

from pandas_chimerge._statistics.scores import BASE, MEANS, TOTAL
from pandas_chimerge._statistics.shrinkage import noise_of_a_row
from pandas_chimerge._statistics.spans import listed_span_sums, span_bounds
from pandas_chimerge._support.arrays import Floats, row_totals

COST_OF_A_GROUP = 1.0

# A model would not take a rate of 0 at its word, so a group gains this much at the overall rates.
_PRIOR_ROWS = 1.0
_PRIOR_EVENTS = 0.5


def gains_of_counts(observed: Floats, expected: Floats) -> Floats:
    """Return the gains of spans of slots that hold counts of classes."""
    sizes, totals = row_totals(observed), observed.sum(axis=0)
    occurs = totals > 0
    # A class's count over its overall share is the size that would give it at that share.
    sizes_by_class = observed.T[occurs] * (sizes.sum() / totals[occurs, None])
    lifts = (listed_span_sums(sizes_by_class) + _PRIOR_ROWS) / (
        listed_span_sums(sizes) + _PRIOR_ROWS
    )
    gains = (listed_span_sums(expected.T[occurs]) * np.log(lifts)).sum(axis=0)
    return _less_cost(gains, len(observed))


def gains_of_means(observed: Floats, expected: Floats, kind: int) -> Floats:
    """Return the gains of spans of slots that hold MEANS or RATES."""
    mean = observed[:, TOTAL].sum() / observed[:, BASE].sum()
    bases = np.maximum(listed_span_sums(observed[:, BASE]), observed[:, BASE].min())
    seen, to_come = (
        listed_span_sums(sums[:, TOTAL] - mean * sums[:, BASE]) for sums in (observed, expected)
    )
    if kind == MEANS:
        gains = seen / bases * (to_come - seen / 2)
    else:
        # Poisson's log-likelihood, less the predicted total, which no grouping changes. Times the
        # mean and over the noise, it is divided by the dispersion.
        usual = mean * bases
        lifts = (np.maximum(usual + seen, 0) + _PRIOR_EVENTS) / (usual + _PRIOR_EVENTS)
        gains = mean * (usual + to_come) * np.log(lifts)
    return _less_cost(gains / noise_of_a_row(observed, kind), len(observed))


def _less_cost(listed: Floats, n_slots: int) -> Floats:
    """Return the square array, rounded so that the last bits of a float settle no tie."""
    step = 2.0 ** np.ceil(np.log2(np.abs(listed).max() + COST_OF_A_GROUP) - 32)
    gains = np.zeros((n_slots + 1, n_slots + 1))
    gains[span_bounds(n_slots)] = np.rint(listed / step) * step - max(COST_OF_A_GROUP, 4 * step)
    return gains
