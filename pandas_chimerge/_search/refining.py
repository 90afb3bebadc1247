"""The default way to search: choose the cuts that will best predict rows that the fit never saw."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.outcome import Outcome, Stop
from pandas_chimerge._search.slots import best_intervals, candidate_slots
from pandas_chimerge._search.splits import candidate_heads
from pandas_chimerge._support.arrays import Floats

_FEWEST_QUANTILES, _MOST_QUANTILES = 40, 256


def search_by_refining(rows: Intervals, limits: Limits, trusted: Floats | None) -> list[Outcome]:
    """Return an outcome for each shape that can be met.

    Under uneven sampling weights, `trusted` has the table's sums with heavy rows trimmed. Gains
    are then judged on those, and limits still on `rows`, whose starts are positions in that table.
    """
    outcomes = _outcomes(_few_slots(rows, limits), limits, trusted)
    if not outcomes and limits.rules.min_intervals > 1:
        outcomes = _outcomes(candidate_slots(rows, limits), limits, trusted)  # slower, but surer
    return outcomes


def _few_slots(rows: Intervals, limits: Limits) -> Intervals:
    """Return the rows, pooled between some dozens of cuts. The work grows with their square."""
    rules = limits.rules
    n_quantiles = min(max(_FEWEST_QUANTILES, 3 * rules.max_intervals), _MOST_QUANTILES)
    n_quantiles = max(n_quantiles, 2 * rules.min_intervals)
    if rows.size <= n_quantiles + 8:  # about as many as the splits would add
        return rows
    sizes = limits.target.sizes(rows.sums)
    return rows.pooled(candidate_heads(rows.sums, sizes, rules.scoring.kind, n_quantiles))


def _outcomes(slots: Intervals, limits: Limits, trusted: Floats | None) -> list[Outcome]:
    sums = slots.sums if trusted is None else np.add.reduceat(trusted, slots.starts)
    gains = limits.target.gains_on_unseen_rows(sums)
    outcomes = []
    for shape, found in best_intervals(slots, gains, limits, limits.rules.max_intervals).items():
        intervals = merge_quickly(found, limits.rules, None) if limits.rules.threshold else found
        outcomes.append(Outcome(intervals, shape, _why_stopped(intervals, limits)))
    return outcomes


def _why_stopped(intervals: Intervals, limits: Limits) -> Stop:
    if intervals.size == limits.max_intervals:
        return Stop.MAX_INTERVALS
    return Stop.NO_CUT_HELPS if intervals.size == 1 else Stop.REFINED
