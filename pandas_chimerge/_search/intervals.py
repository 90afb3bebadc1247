"""Runs of neighbouring rows of a frequency table."""

from typing import NamedTuple, Self

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers, Mask
from pandas_chimerge._support.compiler import Kernel
from pandas_chimerge._support.threads import map_spans


class Intervals(NamedTuple):
    """The intervals into which the rows of a table are divided, from left to right."""

    starts: Integers  # the first row of the table in each interval
    sums: Floats  # a row for each interval, with the columns of the table

    @classmethod
    def of_rows(cls, sums: Floats) -> Self:
        """Return an interval for each row of a table."""
        return cls(np.arange(len(sums), dtype=np.int32), np.require(sums, np.float64, ["C", "W"]))

    @property
    def size(self) -> int:
        """The number of intervals."""
        return len(self.starts)

    def pooled(self, heads: Integers) -> "Intervals":
        """Return fewer intervals, which begin where those at `heads` (rising, from 0) do."""
        if 0 < len(heads) < max(self.size // 20, 256):  # numpy is slow only over many short runs
            return Intervals(self.starts.take(heads), np.add.reduceat(self.sums, heads))
        pooled = Intervals(
            np.empty(len(heads), self.starts.dtype), np.zeros((len(heads), self.sums.shape[1]))
        )

        def pool(span: slice) -> None:
            rows = slice(heads[span.start], heads[span.stop] if span.stop < len(heads) else None)
            is_head = np.zeros(self.size, np.bool_)
            is_head[heads[span]] = True
            pooled.starts[span] = self.starts.take(heads[span])
            _sum_runs(self.sums[rows], is_head[rows], pooled.sums[span])

        if len(heads):
            map_spans(pool, len(heads))
        return pooled


@Kernel
def _sum_runs(sums: Floats, is_head: Mask, pooled: Floats) -> None:
    run = -1
    for row in range(len(sums)):
        run += is_head[row]  # one more at each head, without a branch that would be mispredicted
        for column in range(sums.shape[1]):
            pooled[run, column] += sums[row, column]
