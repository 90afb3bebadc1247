"""Figures that compare two distributions over the same bins: WoE, IV, PSI, Gini and KS."""

import numpy as np

from pandas_chimerge._support.arrays import Floats, ratio

Z_95 = 1.959964


def log_ratios(one: Floats, other: Floats) -> Floats:
    """Return the log of each bin's share of `one` over its share of `other`: WoE, for classes.

    A bin that lacks one side gains half a row of the smaller side, and the same share of the
    larger. So a few rows say little, and never the opposite of what they hold. An empty bin
    gives 0, and all are NaN if a side has no rows at all.
    """
    totals = one.sum(), other.sum()
    if not all(totals):
        return np.full(len(one), np.nan)
    extra_share = ((one == 0) | (other == 0)) * (0.5 / min(totals))
    return np.log(ratio(one / totals[0] + extra_share, other / totals[1] + extra_share))


def divergences(one: Floats, other: Floats, log_ratios: Floats) -> Floats:
    """Return each bin's difference of shares times its log ratio: the terms of IV and of PSI."""
    return (ratio(one, one.sum()) - ratio(other, other.sum())) * log_ratios + 0.0


def in_order_of_rates(woe: Floats, events: Floats, others: Floats) -> Floats:
    """Return the WoE of a row of bins, made to rise and fall just where their event rates do.

    Only bins that lack a class can be out of order, as their WoE is drawn towards 0. Each run of
    bins without events takes the lowest WoE in or beside it, and each with only events the highest.
    """
    filled = np.flatnonzero(events + others)
    ordered = woe.copy()
    for lacking, extreme in ((events, np.min), (others, np.max)):
        edges = np.flatnonzero(np.diff(lacking[filled] == 0, prepend=False, append=False))
        for start, end in edges.reshape(-1, 2):
            ordered[filled[start:end]] = extreme(woe[filled[max(start - 1, 0) : end + 1]])
    return ordered


def gini_and_ks(events: Floats, others: Floats, scores: Floats) -> tuple[float, float]:
    """Return 2 x AUC - 1 and the Kolmogorov-Smirnov distance, if each bin's rows get its score."""
    ranks = np.unique(scores, return_inverse=True)[1]  # bins with equal scores are ties
    event_shares, other_shares = (
        ratio(np.bincount(ranks, side), side.sum()) for side in (events, others)
    )
    events_up_to, others_up_to = event_shares.cumsum(), other_shares.cumsum()
    gini = event_shares @ others_up_to - other_shares @ events_up_to
    return float(gini), float(np.abs(events_up_to - others_up_to).max())


def wilson_interval(events: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the 95% confidence limits of each rate."""
    centre = (events + Z_95**2 / 2) / (sizes + Z_95**2)
    spread = np.sqrt(ratio(events * np.maximum(sizes - events, 0), sizes) + Z_95**2 / 4)
    reach = Z_95 * spread / (sizes + Z_95**2)
    return centre - reach, centre + reach
