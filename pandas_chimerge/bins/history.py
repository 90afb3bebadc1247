"""The merges of one column, as a frame."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pandas_chimerge.bins.edges import cuts_below
from pandas_chimerge.bins.lineup import Lineup
from pandas_chimerge.merging.chimerge import Merges
from pandas_chimerge.merging.plan import find_intervals


def merge_history(lineup: Lineup, *, to_the_end: bool = False) -> pd.DataFrame:
    """A row for each merge, under the position of its cut among the values."""
    table, limits = lineup.table, lineup.limits
    if limits.options.has_own_bins or limits.options.refine:
        raise ValueError("cuts, groups and refine make no merges to trace; leave them out.")
    log = [Merges(np.empty(0, np.intp), np.empty(0), np.empty(0, np.bool_), n_before=0)]
    if lineup.n_values:
        if to_the_end:
            # At one interval no direction is the better, so keep that of the real fit.
            shape = find_intervals(table.counts, limits).shape
            rules = limits.rules._replace(min_intervals=1, max_intervals=1)
            limits = replace(limits, rules=rules, shapes=(shape,))
        history = find_intervals(table.counts, limits, keep_history=True).history
        if history is None:
            raise ValueError(
                "with these limits the cuts come from a search, not from merges; "
                "lower min_intervals to trace them."
            )
        log += history

    starts = np.concatenate([merges.starts for merges in log])
    cuts = table.values[starts]
    if table.scale.kind != "category":
        cuts[:] = cuts_below(table.values, starts, limits.options.cut_at)
    columns = {
        "step": np.cumsum(np.concatenate([merges.opens_step for merges in log]), dtype=np.int64),
        "cut": table.scale.decode(cuts),
        "chi2": np.concatenate([merges.scores for merges in log]),
        "n_intervals": np.concatenate(
            [merges.n_before - 1 - np.arange(len(merges.starts)) for merges in log]
        ),
    }
    return pd.DataFrame(columns, index=starts)
