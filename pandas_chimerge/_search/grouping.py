"""The way to search for unordered categories: group them to best predict unseen rows."""

from typing import NamedTuple

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.outcome import Stop
from pandas_chimerge._search.slots import best_intervals, candidate_slots
from pandas_chimerge._support.arrays import Floats, Integers


class Grouping(NamedTuple):
    """The group of each category, numbered from 0, and why there are no more groups."""

    groups: Integers
    stop: Stop


def group_categories(sums: Floats, limits: Limits, trusted: Floats | None) -> Grouping | None:
    """Return the best groups within the limits, which have no shape; None if there are none.

    Under uneven sampling weights, `trusted` has the sums with heavy rows trimmed. Gains are then
    judged on those, and limits still on `sums`.
    """
    target, observed = limits.target, sums if trusted is None else trusted
    expected = target.shrunk(observed)
    order = target.category_order(expected)
    slots = candidate_slots(Intervals.of_rows(sums[order]), limits)
    gains = target.gains_on_expected_rows(
        *(np.add.reduceat(table[order], slots.starts) for table in (observed, expected))
    )
    found = best_intervals(slots, gains, limits, limits.rules.max_intervals)
    if not found:
        return None
    starts = merge_quickly(found[None], limits.rules, None).starts  # for a given threshold
    groups = np.searchsorted(starts, np.argsort(order), "right") - 1
    if len(starts) == limits.max_intervals:
        return Grouping(groups, Stop.MAX_INTERVALS)
    return Grouping(groups, Stop.NO_SPLIT_HELPS if len(starts) == 1 else Stop.GROUPED)
