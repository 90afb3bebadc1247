"""Starting intervals of about equal size."""

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers, Mask
from pandas_chimerge._support.compiler import Kernel


def equal_frequency_heads(sizes: Floats, n_intervals: int) -> Integers:
    """Return the first rows of about `n_intervals` runs. A row as large as a run stands alone."""
    if len(sizes) <= n_intervals:
        return np.arange(len(sizes))
    large = float(sizes.sum() / n_intervals)
    dominant = sizes[sizes >= large]
    # The other rows share the remaining runs, so 99% zeros still leave a finely cut tail.
    step = (large * n_intervals - dominant.sum()) / max(n_intervals - len(dominant), 1)
    is_head = np.zeros(len(sizes) + 1, np.bool_)
    _mark_heads(sizes, large, max(step * (1 - 1e-9), large * 1e-15), is_head)
    return np.flatnonzero(is_head[:-1])


@Kernel
def _mark_heads(sizes: Floats, large: float, step: float, is_head: Mask) -> None:
    is_head[0] = True
    passed, next_quantile = 0.0, step
    for row in range(len(sizes)):
        if sizes[row] >= large:
            is_head[row] = is_head[row + 1] = True
            continue
        passed += sizes[row]
        if passed >= next_quantile:
            is_head[row + 1] = True
            next_quantile = (passed // step + 1) * step
