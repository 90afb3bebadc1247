"""The passes that take a table to its intervals, in an order that keeps every limit."""

from collections.abc import Iterator
from enum import StrEnum
from math import inf
from typing import NamedTuple

import numpy as np

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.limits import Limits
from pandas_chimerge._search.merge.blocks import merge_quickly
from pandas_chimerge._search.merge.chimerge import Merges, merge_alike
from pandas_chimerge._search.prebins import equal_frequency_heads
from pandas_chimerge._search.shapes import pool_to_shape
from pandas_chimerge._search.slots import search
from pandas_chimerge._statistics.gains import gains_on_seen_rows, gains_on_unseen_rows
from pandas_chimerge._statistics.precision import round_to
from pandas_chimerge._statistics.scores import table_chi_square
from pandas_chimerge._support.arrays import Floats, row_totals


class Stop(StrEnum):
    """Why merging stopped. Saved files hold the names."""

    MAX_INTERVALS = "reached max_intervals"
    MIN_INTERVALS = "reached min_intervals"
    THRESHOLD = "neighbours reach the threshold"
    NO_CUT = "no cut survived the threshold"
    LIMITS_HOLD = "all limits hold"
    REFINED = "refine chose the cuts"
    GIVEN = "the bins were given"
    CONSTANT = "constant"
    ALL_MISSING = "all missing"
    ONLY_SPECIAL = "only special values"


class Outcome(NamedTuple):
    intervals: Intervals
    shape: str | None
    history: list[Merges] | None = None  # if it was asked for, and merging found the intervals


def find_intervals(counts: Floats, limits: Limits, *, keep_history: bool = False) -> Outcome:
    """Merge the rows of a table. Only with `prebins` may any of them be empty."""
    for rows in _starting_points(counts, limits.options.prebins):
        if limits.options.refine:
            outcomes = _refine(rows, limits)
        else:
            outcomes = _merge(rows, limits, keep_history)
        if outcomes:
            return outcomes[0] if len(outcomes) == 1 else max(outcomes, key=_strength)
    raise ValueError(_conflict(limits, counts.sum()))


def why_stopped(n_rows: int, n_intervals: int, limits: Limits) -> Stop:
    if n_rows == 1:
        return Stop.CONSTANT
    if n_intervals == limits.options.max_intervals:
        return Stop.MAX_INTERVALS
    if limits.options.refine:
        return Stop.REFINED
    has_other_limits = limits.min_size or any(limits.shapes)
    if n_intervals == 1 and limits.rules.threshold and not has_other_limits:
        return Stop.NO_CUT
    if n_intervals == limits.rules.min_intervals:
        return Stop.MIN_INTERVALS
    return Stop.THRESHOLD if limits.rules.threshold else Stop.LIMITS_HOLD


def _starting_points(counts: Floats, prebins: int | None) -> Iterator[Intervals]:
    """The prebins; and, should they be too coarse to meet the limits, every row."""
    rows = Intervals.of_rows(counts)
    if prebins:
        sizes = row_totals(counts)
        if not sizes.all():
            rows, sizes = rows.pooled(np.flatnonzero(sizes)), sizes[sizes > 0]
        yield rows.pooled(equal_frequency_heads(sizes, prebins))
    yield rows


def _merge(rows: Intervals, limits: Limits, keep_history: bool) -> list[Outcome]:
    """An outcome for each shape that can be met. No pass undoes the work of an earlier one."""
    rules, opening = limits.rules, list[Merges]() if keep_history else None
    distinct = merge_alike(rows, rules, opening)
    outcomes = {}
    for shape in limits.shapes:
        history = None if opening is None else opening.copy()
        intervals = distinct if shape is None else pool_to_shape(distinct, limits.event, shape)
        if limits.min_size:
            undersized_only = rules._replace(
                max_intervals=rows.size,
                threshold=inf,
                floors=rules.floors._replace(min_size=float(limits.min_size)),
                only_undersized=True,
            )
            intervals = merge_quickly(intervals, undersized_only, history)
        intervals = merge_quickly(intervals, rules, history)
        if not limits.broken_by(intervals.sums):
            outcomes[shape] = Outcome(intervals, shape, history)

    if len(outcomes) < len(limits.shapes):
        # Merging met min_intervals too soon, but other cuts may satisfy every limit.
        searched = search(rows, limits, gains_on_seen_rows, most=rules.min_intervals)
        outcomes = {shape: Outcome(found, shape) for shape, found in searched.items()} | outcomes
    return list(outcomes.values())


def _refine(rows: Intervals, limits: Limits) -> list[Outcome]:
    searched = search(rows, limits, gains_on_unseen_rows, most=limits.rules.max_intervals)
    return [
        Outcome(merge_quickly(found, limits.rules, None), shape)
        for shape, found in searched.items()
    ]


def _strength(outcome: Outcome) -> tuple[float, list[int], int]:
    # The direction cannot settle a tie, as it depends on which class is the event.
    starts, counts = outcome.intervals
    n_merges = sum(len(merges.starts) for merges in outcome.history or [])
    return round_to(table_chi_square(counts), 2.0**-32), starts.tolist(), n_merges


def _conflict(limits: Limits, total: float) -> str:
    options = limits.options
    if total < limits.min_size:
        return (
            f"min_frequency={options.min_frequency} cannot hold, even with min_intervals=1: the "
            f"ordinary bins have {total:,.10g} rows in all. Lower it, or give it as a share."
        )
    given = {"min_frequency": options.min_frequency, "monotonic": options.monotonic}
    named = " and ".join(f"{name}={value!r}" for name, value in given.items() if value)
    return (
        f"no cuts were found that meet min_intervals={options.min_intervals} together with "
        f"{named}. Lower min_intervals, or relax the other limit."
    )
