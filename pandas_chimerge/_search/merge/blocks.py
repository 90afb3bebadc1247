"""Make the cheap merges of a long table block by block, in the processor's cache, and exactly.

Merges on one side of a boundary cannot affect those on the other while it stands. So if every
boundary between blocks can be shown to score at least some level throughout, then merging each
block up to that level gives just what merging the whole table would.
"""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.merge import chimerge
from pandas_chimerge._search.merge.chimerge import MergeRules, Merges
from pandas_chimerge._statistics.scores import neighbour_scores
from pandas_chimerge._support.arrays import Floats

# These were tuned by timing, and affect nothing else.
_BLOCK = 16_384  # intervals
_WORTH_BLOCKS = 450_000  # intervals; a shorter table is mostly in cache anyway
_LEAST_GAIN = 0.25  # the share of the intervals that a round must merge to earn another
_MOST_REDONE = 0.25  # the share of the work that broken borders may waste
_LEVEL_TO_BORDERS = 0.35  # a level this far below the borders' scores seldom breaks one
_MOST_PAIRS_CHECKED = 20_000


def merge_quickly(intervals: Intervals, rules: MergeRules, log: list[Merges] | None) -> Intervals:
    """`chimerge.merge`, only faster. A log needs the merges in their true order."""
    while log is None and intervals.size > _WORTH_BLOCKS:
        shorter = _merge_in_blocks(intervals, rules)
        if shorter is None:
            break
        intervals, was = shorter, intervals.size
        if intervals.size > (1 - _LEAST_GAIN) * was:
            break
    return chimerge.merge(intervals, rules, log)


def _merge_in_blocks(intervals: Intervals, rules: MergeRules) -> Intervals | None:
    """None if it would not pay, or if the rules would have stopped the merging sooner."""
    borders, level = _borders_and_level(intervals, rules)
    if level == 0:
        return None
    to_level = rules._replace(min_intervals=1, max_intervals=intervals.size, threshold=level)
    done: list[Intervals] = []  # with starts that are positions in `intervals`
    start, n_redone = 0, 0
    for end in [*borders, intervals.size]:
        while True:
            block = Intervals(
                np.arange(start, end, dtype=np.int32), intervals.sums[start:end].copy()
            )
            block = chimerge.merge(block, to_level, None)
            first_end = block.starts[1] if block.size > 1 else end
            if not done or _border_held(
                intervals.sums[done[-1].starts[-1] : start],
                intervals.sums[start:first_end],
                to_level,
            ):
                break
            start = done.pop().starts[0]
            n_redone += end - start
            if n_redone > _MOST_REDONE * (end + 20 * _BLOCK):
                return None
        done.append(block)
        start = end

    positions, counts = map(np.concatenate, zip(*done, strict=True))
    if len(counts) < (rules.min_intervals if level <= rules.threshold else rules.max_intervals):
        return None
    return Intervals(intervals.starts.take(positions), counts)


def _borders_and_level(intervals: Intervals, rules: MergeRules) -> tuple[list[int], float]:
    """Guesses, which affect only speed. The level is 0 if too few pairs score below it."""
    borders, strengths = [], []
    for at in range(_BLOCK, intervals.size - _BLOCK // 2, _BLOCK):
        scores = neighbour_scores(intervals.sums[at : at + _BLOCK // 8], rules.scoring)
        borders.append(at + int(scores.argmax()) + 1)
        strengths.append(scores.max())

    # Aim to leave a quarter, as a trial in the middle shows, but stay well below the borders.
    middle = intervals.sums[intervals.size // 2 :][: _BLOCK // 4]
    to_a_quarter = MergeRules(rules.scoring, 1, len(middle) // 4, 0.0, False, rules.floors)
    log: list[Merges] = []
    chimerge.merge(Intervals.of_rows(middle.copy()), to_a_quarter, log)
    scores = np.concatenate([merges.scores for merges in log])
    level = float(min(scores.max(), _LEVEL_TO_BORDERS * np.median(strengths)))
    if rules.max_intervals > intervals.size // 100:  # near enough to overshoot
        level = min(level, rules.threshold)
    return borders, level if np.mean(np.maximum.accumulate(scores) < level) > _LEAST_GAIN else 0.0


def _border_held(below: Floats, above: Floats, rules: MergeRules) -> bool:
    """The intervals at a border grew from it to take in these rows. Try every stage of each."""
    if len(below) * len(above) > _MOST_PAIRS_CHECKED:
        return False
    pairs = np.empty((len(below), len(above), 2, below.shape[1]))
    pairs[:, :, 0], pairs[:, :, 1] = below[::-1].cumsum(axis=0)[:, None], above.cumsum(axis=0)
    scores = neighbour_scores(pairs.reshape(-1, below.shape[1]), rules.scoring)[::2]
    return bool(scores.min() > rules.threshold * (1 + 1e-6))
