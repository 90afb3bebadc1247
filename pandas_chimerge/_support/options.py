"""Every option, declared once with its default, its check and its help.

The entry points and the estimator take their signatures and their docstrings from these classes.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

from pandas_chimerge._support import checks
from pandas_chimerge._support.arrays import Array
from pandas_chimerge._support.checks import Check, one_of, whole_number

Output: TypeAlias = Literal["interval", "label", "code", "woe"]
Monotonic: TypeAlias = Literal["increasing", "decreasing", "peak", "valley", "auto"]
Ties: TypeAlias = Literal["first", "all"]
CutAt: TypeAlias = Literal["value", "midpoint"]
Missing: TypeAlias = Literal["separate", "merge"]
RowValues: TypeAlias = "Hashable | pd.Series[Any] | Array | list[Any]"


def option(default: Any, check: Check, meaning: str) -> Any:
    """Declare an option. A caller's None also stands for the default."""
    return field(default=default, metadata={"check": check, "meaning": meaning})


@dataclass(kw_only=True, eq=False, repr=False)
class ColumnOptions:
    """The options that can differ from column to column."""

    max_intervals: int | None = option(None, whole_number(1), "Never more intervals than this.")
    min_intervals: int = option(1, whole_number(1), "Never fewer, if the column has enough values.")
    confidence: float | None = option(
        None, checks.confidence_level, "Merge neighbours whose chi-square is below this quantile."
    )
    threshold: float | None = option(
        None, checks.non_negative, "Merge neighbours whose chi-square is below this value."
    )
    refine: bool | None = option(
        None, checks.boolean, "Choose the cuts that best predict unseen rows."
    )
    min_frequency: float | None = option(
        None, checks.rows_or_share, "The smallest ordinary bin: rows (int) or a share (float)."
    )
    monotonic: Monotonic | None = option(
        None, one_of(Monotonic), "The shape that the event rate or the mean must have."
    )
    special_values: Iterable[Any] | None = option(
        None, checks.special_values, "Codes such as -999, each kept in a bin of its own."
    )
    missing: Missing = option(
        "separate",
        one_of(Missing),
        "Whether missing values have their own bin, or join the one that they differ least from.",
    )
    cuts: Iterable[Any] | None = option(None, checks.values, "Your own edges, kept exactly.")
    groups: Iterable[Iterable[Any]] | None = option(
        None, checks.groups, "Your own lists of categories, kept exactly."
    )
    cut_at: CutAt = option(
        "value",
        one_of(CutAt),
        "Cut at the lowest value of the upper interval, or halfway to the value before it.",
    )
    prebins: int | None = option(
        None,
        whole_number(2),
        "Start from about this many intervals of equal size: faster, but approximate.",
    )
    min_expected: float = option(
        0.0, checks.non_negative, "A floor on expected counts. Kerber used 0.5."
    )
    ties: Ties = option(
        "first", one_of(Ties), "Whether a step merges the leftmost lowest pair, or every lowest."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class FitOptions(ColumnOptions):
    """The options of a whole fit, apart from those that give a value for each row."""

    columns: Hashable | Iterable[Hashable] = option(
        None, checks.later, "The columns to bin, of any dtype. By default, the numeric ones."
    )
    per_column: Mapping[Any, Mapping[str, Any]] | None = option(
        None,
        checks.options_by_column,
        'Options for single columns, as in ``{"age": {"max_intervals": 4}}``.',
    )
    pos_label: Hashable = option(
        None,
        checks.one_class,
        "The event class. By default the last, in sorted or categorical order.",
    )
    n_jobs: int | None = option(None, checks.threads, "Threads. By default, one for each core.")
    progress: bool | Literal["auto"] = option(
        "auto",
        checks.progress,
        "By default a bar appears in a terminal or notebook once the work passes 2 s.",
    )


@dataclass(kw_only=True, eq=False, repr=False)
class FrameOptions(FitOptions):
    """All options. Those added here are given as the label is: by name, Series or array."""

    weights: RowValues = option(None, checks.later, "The weight of each row.")
