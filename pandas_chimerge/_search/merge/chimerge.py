"""Kerber's algorithm: merge the two most alike neighbours until a stopping rule holds."""

from math import inf
from typing import NamedTuple

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.merge.tournament import (
    Tournament,
    lowest_entry,
    lowest_score,
    play_all,
    replay,
    set_score,
)
from pandas_chimerge._statistics.scores import Scoring, chi_square, mark_unlike_previous
from pandas_chimerge._support.arrays import Array, Floats, Integers
from pandas_chimerge._support.compiler import Kernel, inlined

_MERGED = -2  # in `previous`: this interval has joined the one before it
_FITS_IN_CACHE = 4_096  # intervals


class Floors(NamedTuple):
    """The least that an interval may hold."""

    size_weights: Floats  # an interval's size is its sums times these
    min_size: float
    min_sum: float  # of every column of the table


class MergeRules(NamedTuple):
    """How neighbours are scored, and when merging stops."""

    scoring: Scoring
    min_intervals: int
    max_intervals: int
    threshold: float
    all_ties: bool
    floors: Floors
    only_undersized: bool = False  # if set, a pair may merge only if one is below the floors


class Merges(NamedTuple):
    """A stretch of history, an element a merge."""

    starts: Integers  # the row of the table at which the upper interval began
    scores: Floats
    opens_step: Array  # False where a merge shares its step with the one before
    n_before: int  # the intervals before the first of these merges


def merge_alike(intervals: Intervals, rules: MergeRules, log: list[Merges] | None) -> Intervals:
    """Make every merge that scores 0 at once.

    They come first, left to right, and change no interval's class shares, so this is exact.
    """
    is_head = np.ones(intervals.size, np.bool_)
    mark_unlike_previous(intervals.sums, rules.scoring, is_head)
    lacking = rules.min_intervals - np.count_nonzero(is_head)
    if lacking > 0:
        is_head[np.flatnonzero(~is_head)[-lacking:]] = True
    if log is not None:
        starts = intervals.starts[~is_head]
        opens_step = (np.arange(len(starts)) == 0) | (not rules.all_ties)
        log.append(Merges(starts, np.zeros(len(starts)), opens_step, intervals.size))
    return intervals.pooled(np.flatnonzero(is_head))


def merge(intervals: Intervals, rules: MergeRules, log: list[Merges] | None) -> Intervals:
    """Merge until the rules say stop. Takes over `intervals.sums` as working space."""
    while intervals.size > rules.min_intervals:
        # Packing the survivors together now and then keeps the work in the processor's cache.
        pause_at = intervals.size // 3 if intervals.size > _FITS_IN_CACHE else 0
        intervals = _merge_until(pause_at, intervals, rules, log)
        if intervals.size > pause_at:
            break
    return intervals


def _merge_until(
    pause_at: int, intervals: Intervals, rules: MergeRules, log: list[Merges] | None
) -> Intervals:
    size, logged = intervals.size, 0 if log is None else intervals.size
    previous = np.arange(-1, size, dtype=np.int32)
    merges = Merges(np.empty(size, np.int32), np.empty(logged), np.zeros(logged, np.bool_), size)
    done = _merge_lowest_pairs(
        intervals.sums, previous, previous + 2, Tournament.empty(size), rules, pause_at, merges
    )
    if log is not None:
        starts = intervals.starts[merges.starts[:done]]
        log.append(Merges(starts, merges.scores[:done], merges.opens_step[:done], size))
    survivors = np.flatnonzero(previous[:size] != _MERGED)
    return Intervals(intervals.starts.take(survivors), intervals.sums.take(survivors, axis=0))


@Kernel
def _merge_lowest_pairs(
    counts: Floats,
    previous: Array,
    following: Array,
    tree: Tournament,
    rules: MergeRules,
    pause_at: int,
    merges: Merges,
) -> int:
    """Return the number of merges made.

    The intervals form a linked list. In the tree, each holds its score against the one before.
    """
    size = len(counts)
    for upper in range(size):
        set_score(tree, upper, _pair_score(counts, upper - 1, upper, rules))
    play_all(tree)

    done = 0
    while size - done > max(rules.min_intervals, pause_at):
        lowest = lowest_score(tree)
        if not (size - done > rules.max_intervals or lowest < rules.threshold or lowest == 0):
            break

        step_start = done
        while True:
            upper = lowest_entry(tree)
            lower, after = previous[upper], following[upper]
            for label in range(counts.shape[1]):
                counts[lower, label] += counts[upper, label]
            following[lower], previous[after] = after, lower
            set_score(tree, upper, inf)
            merges.starts[done] = upper
            if len(merges.scores):
                merges.scores[done], merges.opens_step[done] = lowest, done == step_start
            done += 1
            if not rules.all_ties or size - done == rules.min_intervals:
                break
            replay(tree, upper, upper, upper)
            if lowest_score(tree) != lowest:
                break

        # Rescoring waits for the end of the step, so that ties="all" sees the old scores.
        for merged in range(step_start, done):
            upper = merges.starts[merged]
            lower = previous[upper]
            previous[upper] = _MERGED
            after = following[lower]
            set_score(tree, lower, _pair_score(counts, previous[lower], lower, rules))
            if after < size:
                set_score(tree, after, _pair_score(counts, lower, after, rules))
            replay(tree, lower, upper, after if after < size else upper)
    return done


@inlined
def _pair_score(counts: Floats, lower: int, upper: int, rules: MergeRules) -> float:
    if lower < 0:
        return inf
    if (
        rules.only_undersized
        and _is_large_enough(counts, lower, rules.floors)
        and _is_large_enough(counts, upper, rules.floors)
    ):
        return inf
    return chi_square(counts, lower, upper, rules.scoring)


@inlined
def _is_large_enough(counts: Floats, interval: int, floors: Floors) -> bool:
    size, least = 0.0, inf
    for column in range(counts.shape[1]):
        size += counts[interval, column] * floors.size_weights[column]
        least = min(least, counts[interval, column])
    return size >= floors.min_size and (floors.min_sum == 0 or least >= floors.min_sum)
