"""From the frequency table of one column to its fitted bins."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd

from pandas_chimerge.arrays import Array, Floats
from pandas_chimerge.bins.edges import cuts_below, ends_around, given_cuts, given_specials
from pandas_chimerge.bins.fitted import FittedBins, Label
from pandas_chimerge.bins.groups import (
    applicable_specials,
    by_name,
    check_given_groups,
    in_merging_order,
)
from pandas_chimerge.bins.rule import GroupRule, IntervalRule, Rule
from pandas_chimerge.merging.intervals import Intervals, row_totals
from pandas_chimerge.merging.limits import Limits
from pandas_chimerge.merging.plan import Stop, find_intervals, why_stopped
from pandas_chimerge.merging.score import Scoring, neighbour_scores
from pandas_chimerge.options import ColumnOptions
from pandas_chimerge.tables.frequency import FrequencyTable


def fit_bins(
    name: Hashable, table: FrequencyTable, label: Label, options: ColumnOptions, whole_counts: bool
) -> FittedBins:
    lineup = _Lineup.of(table, label, options, whole_counts)
    if options.has_own_bins:
        rule, counts, stop = *_given_bins(lineup, options), Stop.GIVEN
    elif len(lineup.table.values):
        intervals = find_intervals(lineup.table.counts, lineup.limits).intervals
        rule, counts = _found_bins(lineup, intervals, label, options)
        stop = why_stopped(len(lineup.table.values), intervals.size, lineup.limits)
    else:
        rule, counts = lineup.rule, np.zeros((1, len(label.classes)))
        stop = Stop.ONLY_SPECIAL if lineup.special_counts.any() else Stop.ALL_MISSING

    if isinstance(rule, IntervalRule):
        extremes = [*table.values[:1].tolist(), *table.values[-1:].tolist(), *rule.cuts]
        rule = replace(rule, ends=ends_around(extremes, rule.scale))
    if options.missing == "merge" and table.missing.any() and counts.any():
        rule = replace(rule, missing_bin=_most_alike_bin(table.missing, counts, lineup, options))

    by_code = np.zeros((rule.n_codes, len(label.classes)))
    by_code[: rule.missing_code] = np.vstack([counts, lineup.special_counts])
    by_code[rule.code_of_missing] += table.missing
    by_code.flags.writeable = False
    n_missing = float(table.missing.sum())
    return FittedBins(name, rule, by_code, n_missing, label, stop, options.min_expected)


def merge_history(
    table: FrequencyTable, label: Label, options: ColumnOptions, whole_counts: bool
) -> tuple[pd.DataFrame, float]:
    """A row for each merge, under the position of its cut in the table; and the threshold."""
    if options.has_own_bins or options.refine:
        raise ValueError("cuts, groups and refine make no merges to trace; leave them out.")
    lineup = _Lineup.of(table, label, options, whole_counts)
    starts, scores, opens_step = np.empty(0, np.intp), np.empty(0), np.empty(0, np.bool_)
    n_left = 1
    if len(lineup.table.values):
        intervals, history = find_intervals(lineup.table.counts, lineup.limits, keep_history=True)
        if history is None:
            raise ValueError("merging alone cannot meet these limits; lower min_intervals.")
        starts, scores, opens_step = map(np.concatenate, zip(*history, strict=True))
        n_left = intervals.size

    values, scale = lineup.table.values, table.scale
    if scale.kind == "category":
        cuts = values[starts]
    else:
        cuts = np.array(cuts_below(values, starts, options.cut_at), values.dtype)
    merges = {
        "step": np.cumsum(opens_step, dtype=np.int64),
        "cut": scale.decode(cuts),
        "chi2": scores,
        "n_intervals": np.arange(n_left, n_left + len(starts))[::-1],
    }
    return pd.DataFrame(merges, index=starts), lineup.limits.rules.threshold


def rule_without_cuts(table: FrequencyTable, special_values: tuple[Any, ...]) -> Rule:
    """One ordinary bin, beside the special values that this column could hold."""
    if table.scale.kind == "category":
        specials = applicable_specials(special_values, table.values.tolist())
        return GroupRule(groups=((),), specials=specials)
    placed = given_specials(special_values, table.scale)
    return IntervalRule(scale=table.scale, specials=tuple(dict.fromkeys(placed.values())))


@dataclass(frozen=True)
class _Lineup:
    """The ordinary values of a column, in the order in which they are neighbours."""

    table: FrequencyTable
    rule: Rule  # without cuts
    special_counts: Floats
    limits: Limits

    @classmethod
    def of(cls, table: FrequencyTable, label: Label, options: ColumnOptions, whole: bool) -> Self:
        rule = rule_without_cuts(table, options.special_values)
        special_counts = np.zeros((len(rule.specials), len(label.classes)))
        if rule.specials:
            codes = rule.codes(table.as_column())
            is_special = (codes >= 1) & (codes < rule.missing_code)
            np.add.at(special_counts, codes[is_special] - 1, table.counts[is_special])
            table = table.take(np.flatnonzero(~is_special))

        if table.scale.kind == "category":
            table = in_merging_order(table)
            if not table.scale.orders and not options.has_own_bins:
                options = replace(options, monotonic=None)  # the order is that of the event rate
        elif len(table.values) > 1 and table.values[-1] == inf:
            # No cut is infinite, so +inf can only share the last bin.
            counts = table.counts[:-1].copy()
            counts[-1] += table.counts[-1]
            table = replace(table, values=table.values[:-1], counts=counts)
        scoring = Scoring.of(options.min_expected, whole_counts=whole)
        limits = Limits.of(table.counts, options, scoring, label.event or 0)
        return cls(table, rule, special_counts, limits)


def _found_bins(
    lineup: _Lineup, intervals: Intervals, label: Label, options: ColumnOptions
) -> tuple[Rule, Floats]:
    values, (starts, counts) = lineup.table.values, intervals
    if isinstance(lineup.rule, IntervalRule):
        return replace(lineup.rule, cuts=cuts_below(values, starts[1:], options.cut_at)), counts

    groups = [tuple(group) for group in np.split(values, starts[1:])]
    if not lineup.table.scale.orders:
        groups = [by_name(group) for group in groups]
        if label.event is not None:
            rates = counts[:, label.event] / row_totals(counts)
            if (rates[0] > rates[-1]) != (options.monotonic == "decreasing"):
                groups, counts = groups[::-1], counts[::-1]
    return GroupRule(groups=tuple(groups), specials=lineup.rule.specials), counts


def _given_bins(lineup: _Lineup, options: ColumnOptions) -> tuple[Rule, Floats]:
    table, specials = lineup.table, lineup.rule.specials
    rule: Rule
    if isinstance(lineup.rule, IntervalRule) and options.cuts is not None:
        rule = replace(lineup.rule, cuts=given_cuts(options.cuts, table.scale))
    elif options.groups is not None and (table.scale.kind == "category" or not len(table.values)):
        check_given_groups(options.groups, specials, table.values.tolist())
        rule = GroupRule(groups=options.groups, specials=specials)
    elif options.groups is not None:
        raise TypeError("groups is for categories; give it cuts, or use .astype('category').")
    else:
        raise TypeError("it holds categories, which have no cuts; give it groups, in per_column.")

    codes = rule.codes(table.as_column())
    counts: Array = np.column_stack(
        [np.bincount(codes, part, rule.n_bins) for part in table.counts.T]
    )
    if broken := lineup.limits.broken_by(counts):
        raise ValueError(
            f"the given {'groups' if options.cuts is None else 'cuts'} break "
            f"{broken}={getattr(options, broken)!r}; change them, or leave that option out."
        )
    return rule, counts


def _most_alike_bin(
    missing: Floats, counts: Floats, lineup: _Lineup, options: ColumnOptions
) -> int:
    """The bin with the lowest chi-square against the missing rows, of those that keep the shape."""
    limits = lineup.limits
    if options.monotonic and limits.shapes == (None,):
        shape = "decreasing" if options.monotonic == "decreasing" else "increasing"
        limits = replace(limits, shapes=(shape,))
    beside_missing = np.insert(counts, np.arange(1, len(counts) + 1), missing, axis=0)
    scores = neighbour_scores(beside_missing, limits.rules.scoring)[::2]
    return next(
        int(at)
        for at in np.argsort(scores, kind="stable")
        if counts[at].any()
        and limits.shape_holds(counts + np.outer(np.arange(len(counts)) == at, missing))
    )
