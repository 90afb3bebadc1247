"""What a search returns: the intervals that it found, and why it stopped."""

from enum import StrEnum
from typing import NamedTuple

from pandas_chimerge._search.intervals import Intervals
from pandas_chimerge._search.merge.chimerge import Merges


class Method(StrEnum):
    """How a column's bins were chosen. Saved files hold the names, and displays the values."""

    CHIMERGE = "textbook ChiMerge"
    REFINE = "refine"
    GROUPING = "noise-safe grouping"
    GIVEN = "given bins"
    UNKNOWN = "not recorded"  # in format 1


class Stop(StrEnum):
    """Why there are no more bins, and no fewer. Saved files hold the names."""

    MAX_INTERVALS = "reached max_intervals"
    MIN_INTERVALS = "reached min_intervals"
    THRESHOLD = "neighbours reach the threshold"
    NO_CUT = "no cut survived the threshold"
    LIMITS_HOLD = "all limits hold"
    REFINED = "refine chose the cuts"
    NO_CUT_HELPS = "no cut helps"
    GROUPED = "no further split helps"
    NO_SPLIT_HELPS = "no split helps"
    TOO_FEW_OF_A_CLASS = "too few rows for min_per_class"
    GIVEN = "the bins were given"
    CONSTANT = "constant"
    ALL_MISSING = "all missing"
    ONLY_SPECIAL = "only special values"
    ONLY_RARE = "only values that occur once"


class Outcome(NamedTuple):
    """The intervals that a search found for one shape."""

    intervals: Intervals
    shape: str | None
    stop: Stop
    history: list[Merges] | None = None  # if it was asked for, and merging found the intervals
