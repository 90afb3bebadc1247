"""The default way to search: choose the cuts that will best predict rows that the fit never saw."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.outcome import Outcome, Stop
from pandas_chimerge._search.slots import best_intervals, candidate_slots
from pandas_chimerge._support.arrays import Floats


def search_by_refining(rows: Intervals, limits: Limits, trusted: Floats | None) -> list[Outcome]:
    """Return an outcome for each shape that can be met.

    Under uneven sampling weights, `trusted` has the table's sums with heavy rows trimmed. Gains
    are then judged on those, and limits still on `rows`, whose starts are positions in that table.
    """
    slots = candidate_slots(rows, limits)
    sums = slots.sums if trusted is None else np.add.reduceat(trusted, slots.starts)
    gains = limits.target.gains_on_unseen_rows(sums)
    outcomes = []
    for shape, found in best_intervals(slots, gains, limits, limits.rules.max_intervals).items():
        intervals = merge_quickly(found, limits.rules, None)  # for a threshold that was given
        outcomes.append(Outcome(intervals, shape, _why_stopped(intervals, limits)))
    return outcomes


def _why_stopped(intervals: Intervals, limits: Limits) -> Stop:
    if intervals.size == limits.max_intervals:
        return Stop.MAX_INTERVALS
    return Stop.NO_CUT_HELPS if intervals.size == 1 else Stop.REFINED
