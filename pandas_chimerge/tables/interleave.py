"""Merge sorted runs, one for each class, into the rows of a table."""

from pandas_chimerge.arrays import Array, Floats
from pandas_chimerge.merging.compiler import Kernel


@Kernel
def interleave(
    counts: Floats, values: Array, runs: Array, run_counts: Floats, at: Array, ends: Array
) -> int:
    """Fill `counts` and `values` from class k's runs[at[k]:ends[k]]. Returns the rows filled."""
    if len(runs) == 0:
        return 0
    highest = runs[0]
    for end in ends:
        highest = max(highest, runs[end - 1])

    for row in range(len(values)):
        lowest = highest
        for label in range(len(at)):
            if at[label] < ends[label]:
                lowest = min(lowest, runs[at[label]])
        values[row] = lowest
        for label in range(len(at)):
            if at[label] < ends[label]:
                is_here = int(runs[at[label]] == lowest)  # a branch would be mispredicted
                counts[row, label] = run_counts[at[label]] * is_here
                at[label] += is_here
        if lowest == highest:
            return row + 1
    return len(values)
