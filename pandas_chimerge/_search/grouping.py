"""The way to search for unordered categories: group them to best predict unseen rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.outcome import Stop
from pandas_chimerge._search.prebins import equal_frequency_heads
from pandas_chimerge._search.slots import best_intervals, candidate_slots
from pandas_chimerge._support.arrays import Floats, Integers, sums_of_runs

_CANDIDATES = 24  # cuts of each sort, unless max_intervals calls for more
_MOST_CANDIDATES = 128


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
    positions = target.category_positions(expected, limits.rules.max_intervals)
    order = np.argsort(positions, kind="stable")

    found = {}
    for heads in _candidate_heads(sums, order, positions[order], limits):
        slots = Intervals(heads, sums_of_runs(sums, order, heads))
        seen = slots.sums if trusted is None else sums_of_runs(trusted, order, heads)
        gains = target.gains_on_expected_rows(seen, sums_of_runs(expected, order, heads))
        if found := best_intervals(slots, gains, limits, limits.rules.max_intervals):
            break
    if not found:
        return None
    starts = found[None].starts
    if limits.rules.threshold:
        starts = merge_quickly(found[None], limits.rules, None).starts
    groups = np.empty(len(order), np.intp)
    groups[order] = starts.searchsorted(np.arange(len(order)), "right") - 1
    if len(starts) == limits.max_intervals:
        return Grouping(groups, Stop.MAX_INTERVALS)
    return Grouping(groups, Stop.NO_SPLIT_HELPS if len(starts) == 1 else Stop.GROUPED)


def _candidate_heads(
    sums: Floats, order: Integers, positions: Floats, limits: Limits
) -> Iterator[Integers]:
    """Yield the places in the order at which a group may start; then more, should those fail."""
    # Categories at one position have the same evidence. Only their names could tell them apart.
    is_apart = np.diff(positions) > 1e-9 * (positions[-1] - positions[0])
    heads = np.flatnonzero(np.append(True, is_apart))
    n_steps = min(max(_CANDIDATES, 2 * limits.rules.max_intervals), _MOST_CANDIDATES)
    if len(heads) > 2 * n_steps:
        # Even steps in size cut the crowd finely, and even steps in position find those far off.
        sizes = np.add.reduceat(limits.target.sizes(sums)[order], heads)
        steps = np.linspace(positions[0], positions[-1], n_steps, endpoint=False)
        by_position = positions[heads].searchsorted(steps)
        heads = heads[np.union1d(equal_frequency_heads(sizes, n_steps), by_position)]
    if len(heads) >= limits.rules.min_intervals:
        yield heads
    yield candidate_slots(Intervals.of_rows(sums[order]), limits).starts
