"""Join the sorted counts of separate classes into one table, two at a time."""

import numpy as np

from pandas_chimerge._support.arrays import Array, Floats
from pandas_chimerge._support.compiler import Kernel

Run = tuple[Array, Floats]  # distinct rising values, and their counts by class


def interleave(runs: list[Run], most_values: int) -> Run:
    """The classes of the runs stand side by side, in their order."""
    if len(runs) == 1:
        return runs[0]
    left, left_counts = interleave(runs[: len(runs) // 2], most_values)
    right, right_counts = interleave(runs[len(runs) // 2 :], most_values)
    room, n_left = min(len(left) + len(right), most_values), left_counts.shape[1]
    values, counts = np.empty(room, left.dtype), np.zeros((room, n_left + right_counts.shape[1]))
    row, at_left, at_right = _zip_runs(counts, values, left, left_counts, right, right_counts)

    # At most one of the two has values left.
    rest = np.concatenate([left[at_left:], right[at_right:]])
    values[row : row + len(rest)] = rest
    counts[row : row + len(left) - at_left, :n_left] = left_counts[at_left:]
    counts[row : row + len(right) - at_right, n_left:] = right_counts[at_right:]
    return values[: row + len(rest)], counts[: row + len(rest)]


@Kernel
def _zip_runs(
    counts: Floats,
    values: Array,
    left: Array,
    left_counts: Floats,
    right: Array,
    right_counts: Floats,
) -> tuple[int, int, int]:
    row = at_left = at_right = 0
    n_left = left_counts.shape[1]
    while at_left < len(left) and at_right < len(right):
        # Arithmetic in place of branches, which would be mispredicted.
        takes_left = int(left[at_left] <= right[at_right])
        takes_right = int(right[at_right] <= left[at_left])
        values[row] = min(left[at_left], right[at_right])
        for label in range(n_left):
            counts[row, label] = left_counts[at_left, label] * takes_left
        for label in range(right_counts.shape[1]):
            counts[row, n_left + label] = right_counts[at_right, label] * takes_right
        row, at_left, at_right = row + 1, at_left + takes_left, at_right + takes_right
    return row, at_left, at_right
