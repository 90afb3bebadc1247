"""Runs of neighbouring rows of a frequency table."""

from typing import NamedTuple, Self

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers, Mask
from pandas_chimerge._support.compiler import Kernel


class Intervals(NamedTuple):
    starts: Integers  # the first row of the table in each interval
    sums: Floats  # a row for each interval, with the columns of the table

    @classmethod
    def of_rows(cls, counts: Floats) -> Self:
        return cls(
            np.arange(len(counts), dtype=np.int32), np.require(counts, np.float64, ["C", "W"])
        )

    @property
    def size(self) -> int:
        return len(self.starts)

    def pooled(self, heads: Integers) -> "Intervals":
        """Keep the boundaries below the intervals `heads` (sorted, from 0) and drop the rest."""
        if len(heads) < self.size // 20:  # numpy is quicker over long runs, and slower over short
            return Intervals(self.starts.take(heads), np.add.reduceat(self.sums, heads))
        is_head = np.zeros(self.size, np.bool_)
        is_head[heads] = True
        counts = np.zeros((len(heads), self.sums.shape[1]))
        _sum_runs(self.sums, is_head, counts)
        return Intervals(self.starts.take(heads), counts)


@Kernel
def _sum_runs(counts: Floats, is_head: Mask, sums: Floats) -> None:
    run = -1
    for row in range(len(counts)):
        run += int(is_head[row])
        for label in range(counts.shape[1]):
            sums[run, label] += counts[row, label]
