"""The merges of one column, as a frame."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pandas_chimerge._fitting.lineup import Lineup
from pandas_chimerge._rules.edges import cuts_below
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.chimerge import Merges
from pandas_chimerge._search.plan import find_intervals
from pandas_chimerge._support.settings import has_own_bins


def merge_history(lineup: Lineup) -> pd.DataFrame:
    """A row for each merge, under the position of its cut among the values."""
    table, limits = lineup.table, lineup.limits
    _require_merging(limits)
    log = [Merges(np.empty(0, np.intp), np.empty(0), np.empty(0, np.bool_), n_before=0)]
    if lineup.n_values:
        history = find_intervals(table.counts, limits, keep_history=True).history
        if history is None:
            raise ValueError(
                "with these limits the cuts come from a search, not from merges; "
                "lower min_intervals to trace them."
            )
        log += history

    starts = np.concatenate([merges.starts for merges in log])
    if table.scale.kind == "category":
        cuts = table.values[starts]
    else:
        cuts = cuts_below(table.values, starts, limits.options.cut_at)
    columns = {
        "step": np.cumsum(np.concatenate([merges.opens_step for merges in log]), dtype=np.int64),
        "cut": table.scale.decode(cuts),
        "chi2": np.concatenate([merges.scores for merges in log]),
        "n_intervals": np.concatenate(
            [merges.n_before - 1 - np.arange(len(merges.starts)) for merges in log]
        ),
    }
    return pd.DataFrame(columns, index=starts)


def history_to_the_end(lineup: Lineup) -> tuple[pd.DataFrame, int]:
    """The merges down to one interval, and the number of intervals at which the options stop."""
    limits, n_kept = lineup.limits, 1
    _require_merging(limits)
    if lineup.n_values:
        fit = find_intervals(lineup.table.counts, limits)
        rules = limits.rules._replace(min_intervals=1, max_intervals=1)
        # At one interval no direction is the better, so keep that of the real fit.
        limits, n_kept = replace(limits, rules=rules, shapes=(fit.shape,)), fit.intervals.size
    return merge_history(replace(lineup, limits=limits)), n_kept


def _require_merging(limits: Limits) -> None:
    if has_own_bins(limits.options) or limits.options.refine:
        raise ValueError("cuts, groups and refine make no merges to trace; leave them out.")
