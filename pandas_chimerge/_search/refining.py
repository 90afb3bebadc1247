"""The default way to search: choose the cuts that will best predict rows that the fit never saw."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.outcome import Outcome, Stop
from pandas_chimerge._search.slots import best_intervals, candidate_slots
from pandas_chimerge._search.splits import few_slots
from pandas_chimerge._statistics.scores import BASE, SHARES, TOTAL
from pandas_chimerge._support.arrays import Floats

_FEWEST_QUANTILES, _MOST_QUANTILES = 40, 256  # the work grows with their square


def search_by_refining(rows: Intervals, limits: Limits, trusted: Floats | None) -> list[Outcome]:
    """Return an outcome for each shape that can be met.

    Under uneven sampling weights, `trusted` has the table's sums with heavy rows trimmed. Gains
    are then judged on those, and limits still on `rows`, whose starts are positions in that table.
    """
    criteria = limits.criteria
    n_quantiles = min(max(_FEWEST_QUANTILES, 3 * criteria.max_intervals), _MOST_QUANTILES)
    n_quantiles = max(n_quantiles, 2 * criteria.min_intervals)
    slots = few_slots(rows, limits.target, criteria.scoring.kind, n_quantiles)
    outcomes = _outcomes(slots, limits, trusted)
    if not outcomes and criteria.min_intervals > 1:
        outcomes = _outcomes(candidate_slots(rows, limits), limits, trusted)  # slower, but surer
    return outcomes


def _outcomes(slots: Intervals, limits: Limits, trusted: Floats | None) -> list[Outcome]:
    sums = slots.sums if trusted is None else np.add.reduceat(trusted, slots.starts)
    gains = limits.target.gains_on_unseen_rows(sums)
    outcomes = []
    for shape, found in best_intervals(slots, gains, limits, limits.criteria.max_intervals).items():
        if limits.criteria.threshold:
            intervals = merge_quickly(found, limits.criteria, None)
        else:
            intervals = _without_idle_cuts(found, limits)
        outcomes.append(Outcome(intervals, shape, _why_stopped(intervals, limits)))
    return outcomes


def _without_idle_cuts(intervals: Intervals, limits: Limits) -> Intervals:
    """Join neighbours with the very same rates, which differ only in how far they are trusted."""
    sums = intervals.sums
    if limits.criteria.scoring.kind == SHARES:
        rates = sums / sums.sum(axis=1, keepdims=True)
    else:
        rates = sums[:, [TOTAL]] / sums[:, [BASE]]
    differ = (np.abs(rates[1:] - rates[:-1]) > 1e-12 * np.abs(rates[1:])).any(axis=1)
    if differ.all() or differ.sum() + 1 < limits.criteria.min_intervals:
        return intervals
    return intervals.pooled(np.flatnonzero(np.append(True, differ)))


def _why_stopped(intervals: Intervals, limits: Limits) -> Stop:
    if intervals.size == limits.max_intervals:
        return Stop.MAX_INTERVALS
    return Stop.NO_CUT_HELPS if intervals.size == 1 else Stop.REFINED
