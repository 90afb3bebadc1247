"""From the lined-up table of one column to its fitted bins."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from pandas_chimerge._fitting.lineup import Lineup
from pandas_chimerge._rules.edges import cuts_below, ends_around, given_cuts
from pandas_chimerge._rules.fitted import FittedBins, Label
from pandas_chimerge._rules.groups import by_name, check_given_groups
from pandas_chimerge._rules.rule import GroupRule, IntervalRule, Rule
from pandas_chimerge._search.plan import Stop, find_intervals, why_stopped
from pandas_chimerge._statistics.scores import neighbour_scores
from pandas_chimerge._support.arrays import Floats
from pandas_chimerge._support.settings import has_own_bins


def fit_bins(name: Hashable, lineup: Lineup, label: Label) -> FittedBins:
    options, table = lineup.limits.options, lineup.table
    if has_own_bins(options):
        rule, counts, stop = *_given_bins(lineup), Stop.GIVEN
    elif lineup.n_values:
        rule, counts = _found_bins(lineup)
        stop = why_stopped(lineup.n_values, len(counts), lineup.limits)
    else:
        rule, counts = lineup.rule, np.zeros((1, len(label.classes)))
        stop = Stop.ONLY_SPECIAL if lineup.special_counts.any() else Stop.ALL_MISSING

    if options.missing == "merge" and table.missing.any() and counts.any():
        rule = replace(rule, missing_bin=_most_alike_bin(counts, lineup))
    by_code = np.zeros((rule.n_codes, len(label.classes)))
    by_code[: rule.missing_code] = np.vstack([counts, lineup.special_counts])
    by_code[rule.code_of_missing] += table.missing

    if isinstance(rule, IntervalRule):
        extremes = [*table.values[:1].tolist(), *table.values[-1:].tolist(), *rule.cuts]
        rule = replace(rule, ends=ends_around(extremes, rule.scale))
    elif isinstance(rule, GroupRule) and lineup.is_by_profile and label.event is not None:
        # Only now does the event class matter, so it cannot have settled any tie.
        first, last = by_code[0], by_code[rule.n_bins - 1]
        is_falling = first[label.event] * last.sum() > last[label.event] * first.sum()
        if is_falling != (options.monotonic == "decreasing"):
            rule = rule.reversed()
            by_code[: rule.n_bins] = by_code[: rule.n_bins][::-1]
    by_code.flags.writeable = False
    n_missing = float(table.missing.sum())
    return FittedBins(name, rule, by_code, n_missing, label, stop, options.min_expected)


def _found_bins(lineup: Lineup) -> tuple[Rule, Floats]:
    starts, counts = find_intervals(lineup.table.counts, lineup.limits).intervals
    if isinstance(lineup.rule, IntervalRule):
        cuts = cuts_below(lineup.table.values, starts[1:], lineup.limits.options.cut_at)
        return replace(lineup.rule, cuts=tuple(cuts.tolist())), counts
    runs = [run.tolist() for run in np.split(lineup.table.values, starts[1:])]
    groups = tuple(by_name(run) if lineup.is_by_profile else tuple(run) for run in runs)
    return GroupRule(groups=groups, specials=lineup.rule.specials), counts


def _given_bins(lineup: Lineup) -> tuple[Rule, Floats]:
    table, specials, options = lineup.table, lineup.rule.specials, lineup.limits.options
    rule: Rule
    if isinstance(lineup.rule, IntervalRule) and options.cuts is not None:
        rule = replace(lineup.rule, cuts=given_cuts(options.cuts, table.scale))
    elif options.groups is not None and (table.scale.kind == "category" or not lineup.n_values):
        check_given_groups(options.groups, specials, table.values.tolist())
        rule = GroupRule(groups=options.groups, specials=specials)
    elif options.groups is not None:
        raise TypeError("groups is for categories; give it cuts, or use .astype('category').")
    else:
        raise TypeError("it holds categories, which have no cuts; give it groups, in per_column.")

    counts = np.zeros((rule.n_bins, table.counts.shape[1]))
    if lineup.n_values:
        codes = rule.codes(table.as_column())
        counts.T[:] = [np.bincount(codes, part, rule.n_bins) for part in table.counts.T]
    if broken := lineup.limits.broken_by(counts):
        raise ValueError(
            f"the given {'groups' if options.cuts is None else 'cuts'} break "
            f"{broken}={getattr(options, broken)!r}; change them, or leave that option out."
        )
    return rule, counts


def _most_alike_bin(counts: Floats, lineup: Lineup) -> int:
    """The bin with the lowest chi-square against the missing rows, of those that keep the shape."""
    limits, missing, bins = lineup.limits, lineup.table.missing, np.arange(len(counts))
    if lineup.is_by_profile and limits.options.monotonic:
        limits = replace(limits, shapes=("increasing", "decreasing"))
    scores = neighbour_scores(np.insert(counts, bins + 1, missing, axis=0), limits.rules.scoring)
    return next(
        int(at)
        for at in np.argsort(scores[::2], kind="stable")
        if counts[at].any() and limits.shape_holds(counts + np.outer(bins == at, missing))
    )
