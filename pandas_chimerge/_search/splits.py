"""The few dozen candidate cuts that refine chooses from: quantiles, and where the label breaks."""

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.prebins import equal_frequency_heads
from pandas_chimerge._statistics.scores import BASE, RATES, ROWS, SHARES, SQUARES, TOTAL
from pandas_chimerge._support.arrays import Array, Floats, Integers
from pandas_chimerge._support.compiler import Kernel, inlined
from pandas_chimerge._targets.base import Target

_BLOCKS_TO_A_QUANTILE = 50
_TREE_DEPTH = 3
_DEPTH_IN_A_SLOT = 2  # enough to cut out a narrow spike
_LEAST_IN_A_SLOT = 12.0  # a chi-square that noise seldom reaches
_PADDING = 3.0  # rows added to each side of a split, or one odd row at an end would always win


def few_slots(rows: Intervals, target: Target, kind: int, n_quantiles: int) -> Intervals:
    """Return the rows, pooled between the candidate cuts."""
    if rows.size <= n_quantiles + 2**_TREE_DEPTH:
        return rows
    sizes = target.sizes(rows.sums)
    if rows.size > 10 * _BLOCKS_TO_A_QUANTILE * n_quantiles:
        rows = _coarse_but_for_breaks(rows, sizes, kind, n_quantiles)
        sizes = target.sizes(rows.sums)
    quantiles = equal_frequency_heads(sizes, n_quantiles)
    splits = _splits(rows.sums, kind, quantiles)
    return _pooled_at(rows, [quantiles, splits])


def _coarse_but_for_breaks(
    rows: Intervals, sizes: Floats, kind: int, n_quantiles: int
) -> Intervals:
    """Pool a long table into blocks, except beside a split, where the exact row matters."""
    heads = equal_frequency_heads(sizes, _BLOCKS_TO_A_QUANTILE * n_quantiles)
    quantiles = np.arange(0, len(heads), _BLOCKS_TO_A_QUANTILE)
    splits = _splits(rows.pooled(heads).sums, kind, quantiles)
    bounds = np.append(heads, rows.size)
    beside = [np.arange(bounds[split - 1], bounds[split + 1]) for split in splits]
    return _pooled_at(rows, [heads, *beside])


def _pooled_at(rows: Intervals, heads: list[Integers]) -> Intervals:
    is_head = np.zeros(rows.size, np.bool_)
    is_head[np.concatenate(heads)] = True
    return rows.pooled(np.flatnonzero(is_head))


def _splits(sums: Floats, kind: int, quantiles: Integers) -> Integers:
    """Return the rows at which the label breaks.

    A small tree finds each large step. Then any run between those and the quantiles that still has
    a clear break inside it is split there.
    """
    rounds, room = np.zeros(len(sums) + 1, np.int8), np.empty((3, sums.shape[1]))
    rounds[0] = rounds[-1] = 1
    _split_runs(sums, kind, rounds, _TREE_DEPTH, 1e-9, room)
    steps = np.flatnonzero(rounds > 1)
    rounds[steps] = rounds[quantiles] = 1
    _split_runs(sums, kind, rounds, _DEPTH_IN_A_SLOT, _LEAST_IN_A_SLOT, room)
    return np.append(steps, np.flatnonzero(rounds > 1))


@Kernel
def _split_runs(
    sums: Floats, kind: int, rounds: Array, depth: int, least: float, room: Floats
) -> None:
    """Split each run of rows in two where that scores above `least`, and so on to this depth.

    `rounds` marks each boundary with the first round that sees it, and has 0 where there is none.
    """
    for now in range(1, depth + 1):
        start = 0
        for end in range(1, len(rounds)):
            if rounds[end]:
                if rounds[start] == now or rounds[end] == now:
                    split = _best_split(sums, kind, start, end, least, room)
                    if split:
                        rounds[split] = now + 1
                start = end


@inlined
def _best_split(sums: Floats, kind: int, start: int, end: int, least: float, room: Floats) -> int:
    """Return the first row above the split with the highest chi-square, or 0 if there is none."""
    n_columns = sums.shape[1]
    means, precisions, excess = room[0], room[1], room[2]
    base = 0.0
    for column in range(n_columns):
        total = 0.0
        for row in range(start, end):
            total += sums[row, column]
        means[column], precisions[column], excess[column] = total, 0.0, 0.0
        if kind == SHARES or column == BASE:
            base += total
    for column in range(n_columns):
        means[column] /= base
        if kind == SHARES and means[column] > 0:
            precisions[column] = 1 / means[column]

    padding = _PADDING
    if kind != SHARES:
        variance = means[SQUARES] - means[TOTAL] * means[TOTAL]
        if kind == RATES:
            padding /= means[ROWS]
            variance = max(variance / means[ROWS], means[TOTAL])
        if variance > 1e-12 * means[SQUARES]:
            precisions[TOTAL] = 1 / variance

    split, below = 0, 0.0
    for row in range(start, end - 1):
        size = sums[row, BASE]
        if kind == SHARES:
            for column in range(1, n_columns):
                size += sums[row, column]
        below += size
        squares = 0.0
        for column in range(n_columns):
            excess[column] += sums[row, column] - size * means[column]
            squares += excess[column] * excess[column] * precisions[column]
        score = squares * (base + 2 * padding) / ((below + padding) * (abs(base - below) + padding))
        if score > least:
            split, least = row + 1, score * (1 + 1e-9)  # float error must not settle a tie
    return split
