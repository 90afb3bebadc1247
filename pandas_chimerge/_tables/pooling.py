"""Sum runs of neighbouring rows of a table."""

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers, Mask, for_kernels
from pandas_chimerge._support.compiler import LightKernel
from pandas_chimerge._support.threads import map_spans


def pooled_sums(sums: Floats, heads: Integers) -> Floats:
    """Return ``np.add.reduceat(sums, heads)``, for heads that rise from 0."""
    if len(heads) < max(len(sums) // 20, 256) and sums.size < 100_000:
        return np.add.reduceat(sums, heads)  # which is quicker only for long runs in the cache
    sums, pooled = for_kernels(sums), np.empty((len(heads), sums.shape[1]))

    def pool_runs_that_start_in(span: slice) -> None:
        first, end = heads.searchsorted([span.start, span.stop])
        if first == end:
            return
        start, stop = heads[first], heads[end] if end < len(heads) else len(sums)
        is_head = np.zeros(stop, np.bool_)
        is_head[heads[first:end]] = True
        pooled[first:end] = 0
        _sum_runs(sums[start:stop], is_head[start:], pooled[first:end])

    map_spans(pool_runs_that_start_in, len(sums))
    return pooled


@LightKernel
def _sum_runs(sums: Floats, is_head: Mask, pooled: Floats) -> None:
    run = -1
    for row in range(len(sums)):
        run += is_head[row]  # one more at each head, without a branch that would be mispredicted
        for column in range(sums.shape[1]):
            pooled[run, column] += sums[row, column]
