"""Place categories on a line, so that the best groups of them are runs along it.

For two classes the rate does that. More classes differ in more ways than one line can show, so
the categories are first clustered, and the line then passes through one cluster after another.
No step looks at which class is which, so their names change nothing.
"""

from typing import NamedTuple

import numpy as np

from pandas_chimerge._statistics.group_gains import COST_OF_A_GROUP
from pandas_chimerge._support.arrays import Floats, Integers, row_totals

_MOST_CLUSTERS = 32
_POWER_STEPS = 6
_REASSIGNMENTS = 8
_TINY = 1e-100


class _Split(NamedTuple):
    members: Integers  # the categories of a cluster, in order along its main direction
    gain: float = 0.0  # in log-likelihood, of its best cut
    n_below: int = 0  # the members before that cut


def positions_of_counts(counts: Floats, most: int) -> Floats:
    """Return a position for each category, such that up to `most` clusters lie 1 apart."""
    sizes = row_totals(counts)
    if counts.shape[1] == 2:
        gaps = counts[:, 0] / sizes - counts[:, 0].sum() / sizes.sum()
        return gaps * np.sign(gaps[_first_highest(sizes * gaps**2)])

    along = _along_main_direction(counts, sizes)
    splits = [_best_split(counts, np.arange(len(counts)), along)]
    while len(splits) < min(most, _MOST_CLUSTERS):
        at = _first_highest(np.array([split.gain for split in splits]))
        members, gain, n_below = splits[at]
        if gain <= COST_OF_A_GROUP:
            break
        splits[at : at + 1] = [
            _best_split(counts, side, _along_main_direction(counts[side], sizes[side]))
            if len(side) > 1 and len(splits) + 1 < most
            else _Split(side)
            for side in (np.sort(members[:n_below]), np.sort(members[n_below:]))
        ]
    clusters = np.empty(len(counts), np.intp)
    for cluster, split in enumerate(splits):
        clusters[split.members] = cluster
    positions: Floats = _reassigned(counts, clusters) + along / (np.ptp(along) * 100 + _TINY)
    return positions


def _along_main_direction(counts: Floats, sizes: Floats) -> Floats:
    """Return roughly the first axis of correspondence analysis, by a few steps of power iteration.

    The exact axis would take time in the square of the number of classes.
    """
    overall = np.einsum("ij->j", counts) / sizes.sum()
    weights = 1 / (overall + _TINY)
    chi_squares = np.einsum("ij,ij,j->i", counts, counts, weights) / sizes - sizes
    along = np.zeros(len(counts))
    along[_first_highest(chi_squares)] = 1
    for _ in range(_POWER_STEPS):
        direction = (along @ counts - (along @ sizes) * overall) * weights
        direction /= np.abs(direction).max() + _TINY
        along = counts @ direction / sizes - overall @ direction
    return along


def _best_split(counts: Floats, members: Integers, along: Floats) -> _Split:
    order = np.argsort(np.round(along, 12), kind="stable")
    members = members[order]
    # Some dozens of cuts are enough to try, as categories are reassigned afterwards.
    steps = np.linspace(along[order[0]], along[order[-1]], 33)[:-1]
    heads = np.unique(np.append(0, along[order].searchsorted(steps[1:] * (1 + 1e-9))))
    heads = heads[heads < len(members)]
    if len(heads) < 2:
        return _Split(members)
    below = np.add.reduceat(counts[members], heads).cumsum(axis=0)
    fits = _log_likelihoods(below)
    gains = fits[:-1] + _log_likelihoods(below[-1] - below[:-1]) - fits[-1]
    at = _first_highest(gains)
    return _Split(members, gains[at], int(heads[at + 1]))


def _reassigned(counts: Floats, clusters: Integers) -> Integers:
    """Move each category to the cluster whose shares fit it best, and repeat, as k-means does."""
    for _ in range(_REASSIGNMENTS):
        is_member = clusters == np.flatnonzero(np.bincount(clusters))[:, None]
        moved = (counts @ _log_shares(is_member @ counts).T).argmax(axis=1)
        if (moved == clusters).all():
            break
        clusters = moved
    return clusters


def _log_likelihoods(counts: Floats) -> Floats:
    return row_totals(counts * _log_shares(counts))


def _log_shares(counts: Floats) -> Floats:
    counts = np.maximum(counts, _TINY)
    logs: Floats = np.log(counts / row_totals(counts)[:, None])
    return logs


def _first_highest(values: Floats) -> int:
    """Like argmax, but values that differ only by float error tie."""
    highest = values.max()
    return int((values >= highest - 1e-6 * abs(highest)).argmax())
