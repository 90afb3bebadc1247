"""Add sorted runs of values, each with its sums, into one table."""

from itertools import accumulate, pairwise

import numpy as np

from pandas_chimerge._support.arrays import Array, Floats
from pandas_chimerge._support.compiler import LightKernel
from pandas_chimerge._support.threads import map_parts, n_spans_for
from pandas_chimerge._tables.cells import refuse_too_many_cells
from pandas_chimerge._tables.runs import Run

# Each run gives a range about this many values, so the range's table stays in the cache.
_PIECE = 2**14


def add_runs(runs: list[Run], width: int) -> tuple[Array, Floats, Floats | None]:
    """Return the distinct values of all the runs, their table, and any counts of their rows.

    This may empty the list, so that the runs' values are freed before the table is made.
    """
    counts_rows = runs[0].rows is not None
    if len(runs) == 1:
        values, sums, rows, _ = runs[0]
        return values, sums, None if rows is None else rows[:, 0]
    ranges = _split_by_value(runs)
    values, edges, all_places = _interleave_ranges([[run.values for run in own] for own in ranges])
    ranges = [[run._replace(values=np.empty(0)) for run in own] for own in ranges]
    runs.clear()
    refuse_too_many_cells(len(values), width)
    sums = np.empty((len(values), width))
    rows = np.zeros((len(values), 1)) if counts_rows else None

    def fill(at: int) -> None:
        own = slice(edges[at], edges[at + 1])
        sums[own] = 0  # here, so that the cores share this too
        for piece, places in zip(ranges[at], all_places[at], strict=True):
            add_rows(piece.sums, places, piece.first_column, sums[own])
            if rows is not None and piece.rows is not None:
                add_rows(piece.rows, places, 0, rows[own])

    map_parts(fill, range(len(ranges)))
    return values, sums, None if rows is None else rows[:, 0]


def _interleave_ranges(ranges: list[list[Array]]) -> tuple[Array, list[int], list[list[Array]]]:
    """Return the distinct values of all ranges, where each range starts, and its runs' places."""
    ends = list(accumulate(sum(map(len, runs)) for runs in ranges))
    values = np.empty(ends[-1], ranges[0][0].dtype)
    rooms = [values[start:end] for start, end in pairwise([0, *ends])]
    merged = map_parts(lambda at: _interleave_into(ranges[at], rooms[at]), range(len(ranges)))
    edges = [0]
    for own, _ in merged:  # close the gaps that repeated values have left
        edges.append(edges[-1] + len(own))
        values[edges[-2] : edges[-1]] = own
    return values[: edges[-1]], edges, [places for _, places in merged]


def _split_by_value(runs: list[Run]) -> list[list[Run]]:
    """Return the pieces of the runs that lie in each of some ranges, at least one for each core."""
    n_values = sum(len(run.values) for run in runs)
    n_ranges = max(n_spans_for(n_values), n_values // (len(runs) * _PIECE))
    if n_ranges == 1:
        return [runs]
    sample = np.sort(np.concatenate([run.values[::1_000] for run in runs]))
    bounds = sample[len(sample) * np.arange(1, n_ranges) // n_ranges]
    ranges: list[list[Run]] = [[] for _ in range(n_ranges)]
    for values, sums, rows, first_column in runs:
        edges = pairwise([0, *values.searchsorted(bounds), len(values)])
        for pieces, (start, end) in zip(ranges, edges, strict=True):
            own_rows = None if rows is None else rows[start:end]
            pieces.append(Run(values[start:end], sums[start:end], own_rows, first_column))
    return ranges


def interleave(runs: list[Array]) -> tuple[Array, list[Array]]:
    """Return the distinct values of sorted runs, and the places of each run's values among them."""
    if len(runs) == 1:
        return runs[0], [np.arange(len(runs[0]), dtype=np.uint32)]
    values, places = _interleave_into(runs, np.empty(sum(map(len, runs)), runs[0].dtype))
    return values.copy() if values.size < sum(map(len, runs)) else values, places


def _interleave_into(runs: list[Array], room: Array) -> tuple[Array, list[Array]]:
    """Interleave two runs or more, by halves."""
    halves = runs[: len(runs) // 2], runs[len(runs) // 2 :]
    (left, within_left), (right, within_right) = (
        (half[0], []) if len(half) == 1 else interleave(half) for half in halves
    )
    of_left, of_right = np.empty(len(left), np.uint32), np.empty(len(right), np.uint32)
    n_values = _zip_runs(room, left, right, of_left, of_right)
    # A half of several runs has said where their values stand within that half.
    from_left = [of_left.take(places) for places in within_left] or [of_left]
    from_right = [of_right.take(places) for places in within_right] or [of_right]
    return room[:n_values], from_left + from_right


@LightKernel
def _zip_runs(values: Array, left: Array, right: Array, of_left: Array, of_right: Array) -> int:
    """Fill `values` from two runs, note the place of each one's values, and return their number."""
    place = at_left = at_right = 0
    while at_left < len(left) and at_right < len(right):
        one, other = left[at_left], right[at_right]
        values[place] = one if one < other else other
        of_left[at_left] = of_right[at_right] = place
        # "if one <= other: at_left += 1", without a branch that would be mispredicted.
        at_left += one <= other
        at_right += other <= one
        place += 1
    for rest in range(at_left, len(left)):
        values[place], of_left[rest] = left[rest], place
        place += 1
    for rest in range(at_right, len(right)):
        values[place], of_right[rest] = right[rest], place
        place += 1
    return place


@LightKernel
def add_rows(sums: Floats, places: Array, first_column: int, table: Floats) -> None:
    """Add each row of `sums` to the row of the table that `places` gives."""
    for row in range(len(sums)):
        for column in range(sums.shape[1]):
            table[places[row], first_column + column] += sums[row, column]
