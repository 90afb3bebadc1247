"""Frequency tables of bounded size, for `prebins` on data that no one process sees whole.

A first pass finds edges, approximately. A second counts the rows between them, exactly.
"""

from dataclasses import replace
from math import isfinite

import numpy as np

from pandas_chimerge._fitting.lineup import rule_without_cuts
from pandas_chimerge._rules.rule import IntervalRule
from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.prebins import equal_frequency_heads
from pandas_chimerge._support.arrays import row_totals
from pandas_chimerge._support.options import ColumnOptions
from pandas_chimerge._tables.frequency import FrequencyTable


def sketched(table: FrequencyTable, options: ColumnOptions) -> FrequencyTable:
    """Pool the rows of a long table in runs of equal frequency, each under its lowest value."""
    if options.prebins is None or table.scale.kind == "category":
        return table
    most = max(32 * options.prebins, 8_192)
    if len(table.values) <= most:
        return table
    # Special values are left out, so that a common one takes no detail from the others.
    rule = rule_without_cuts(table, options.special_values)
    table = table.take(np.flatnonzero(rule.codes(table.as_column()) == 0))
    heads = equal_frequency_heads(row_totals(table.counts), most)
    counts = Intervals.of_rows(table.counts).pooled(heads).sums
    return replace(table, values=table.values[heads], counts=counts)


def slots_of(sketch: FrequencyTable, options: ColumnOptions) -> IntervalRule | None:
    """A rule with a bin for each row of the sketch."""
    rule = rule_without_cuts(sketch, options.special_values)
    if options.prebins is None or not isinstance(rule, IntervalRule):
        return None
    # A special value splits its slot, and must do so even in partitions that lack it.
    edges = {*sketch.values[1:].tolist(), *(value for value, _ in rule.specials_on(rule.scale))}
    return replace(rule, cuts=tuple(sorted(filter(isfinite, edges))))


def snapped(table: FrequencyTable, slots: IntervalRule | None) -> FrequencyTable:
    """Move each slot's counts to its lowest value. Its highest stays, empty, for midpoints."""
    if slots is None or len(table.values) == 0:
        return table
    heads = np.flatnonzero(np.diff(slots.codes(table.as_column()), prepend=-1))
    kept = np.union1d(heads, np.append(heads[1:], len(table.values)) - 1)
    counts = np.zeros((len(kept), table.counts.shape[1]))
    counts[np.searchsorted(kept, heads)] = Intervals.of_rows(table.counts).pooled(heads).sums
    return replace(table, values=table.values[kept], counts=counts)
