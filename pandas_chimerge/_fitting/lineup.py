"""Ready a frequency table for merging: special values out, and the rest in order."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

import numpy as np

from pandas_chimerge._rules.edges import given_specials
from pandas_chimerge._rules.fitted import Label
from pandas_chimerge._rules.groups import applicable_specials, in_merging_order
from pandas_chimerge._rules.rule import GroupRule, IntervalRule, Rule
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._statistics.scores import SHARES, Scoring
from pandas_chimerge._support.arrays import Floats
from pandas_chimerge._support.options import ColumnOptions
from pandas_chimerge._support.settings import has_own_bins
from pandas_chimerge._tables.frequency import FrequencyTable


@dataclass(frozen=True)
class Lineup:
    table: FrequencyTable  # the ordinary values, in the order in which they are neighbours
    n_values: int
    is_by_profile: bool  # whether that order comes from the counts, as for unordered categories
    rule: Rule  # without cuts
    special_counts: Floats
    limits: Limits

    @classmethod
    def of(cls, table: FrequencyTable, label: Label, options: ColumnOptions, whole: bool) -> Self:
        rule = rule_without_cuts(table, options.special_values)
        special_counts = np.zeros((len(rule.specials), len(label.classes)))
        if rule.specials:
            codes = rule.codes(table.as_column())
            is_special = (codes >= rule.n_bins) & (codes < rule.missing_code)
            np.add.at(special_counts, codes[is_special] - rule.n_bins, table.counts[is_special])
            table = table.take(np.flatnonzero(~is_special))

        n_values, is_merged = len(table.values), not has_own_bins(options)
        is_by_profile = is_merged and table.scale.kind == "category" and not table.scale.orders
        if is_merged and table.scale.kind == "category":
            table = in_merging_order(table)
        elif is_merged and n_values > 1 and table.values[-1] == inf:
            # No cut is infinite, so +inf can only share the last bin.
            counts = table.counts[:-1].copy()
            counts[-1] += table.counts[-1]
            table = replace(table, values=table.values[:-1], counts=counts)

        scoring = Scoring.of(SHARES, min_expected=options.min_expected, is_exact=whole)
        limits = Limits.of(table.counts, options, scoring, label.event or 0)
        if is_by_profile:
            limits = replace(limits, shapes=(None,))  # that order is monotonic already
        return cls(table, n_values, is_by_profile, rule, special_counts, limits)


def rule_without_cuts(table: FrequencyTable, special_values: Any) -> Rule:
    """One ordinary bin, beside the special values that this column could hold."""
    special_values = special_values or ()
    if table.scale.kind == "category":
        specials = applicable_specials(special_values, table.values.tolist())
        return GroupRule(groups=((),), specials=specials)
    placed = given_specials(special_values, table.scale)
    return IntervalRule(scale=table.scale, specials=tuple(dict.fromkeys(placed.values())))
