"""Starting intervals of about equal size."""

import numpy as np

from pandas_chimerge.arrays import Floats, Integers


def equal_frequency_heads(sizes: Floats, n_intervals: int) -> Integers:
    """The first rows of about `n_intervals` runs. A row as large as a run stands alone."""
    if len(sizes) <= n_intervals:
        return np.arange(len(sizes))
    dominant = np.flatnonzero(sizes >= sizes.sum() / n_intervals)
    # The other rows share the remaining runs, so 99% zeros still leave a finely cut tail.
    others = sizes.copy()
    others[dominant] = 0
    np.cumsum(others, out=others)
    n_runs = max(n_intervals - len(dominant), 1)
    quantiles = others[-1] * np.arange(1, n_runs) / n_runs * (1 - 1e-12)
    heads = np.concatenate([[0], np.searchsorted(others, quantiles) + 1, dominant, dominant + 1])
    return np.unique(heads[heads < len(sizes)])
