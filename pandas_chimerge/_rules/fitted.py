"""Everything that a fit leaves for one column: its rule, and the counts in its bins."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pandas_chimerge._rules.rule import IntervalRule, Rule
from pandas_chimerge._search.plan import Stop
from pandas_chimerge._support.arrays import Array, Floats, is_whole


@dataclass(frozen=True)
class Label:
    """What the bins were fitted against."""

    name: Hashable
    classes: tuple[Any, ...]
    event: int | None  # the position of the event class, if there are two classes
    weights_name: Hashable = None


@dataclass(frozen=True, eq=False)
class FittedBins:
    name: Hashable
    rule: Rule
    counts: Floats  # the rule's codes x classes
    n_missing: float  # whether in a bin of their own or merged
    label: Label
    stop: Stop
    min_expected: float

    @property
    def kind(self) -> str:
        return self.rule.scale.kind if isinstance(self.rule, IntervalRule) else "category"

    @property
    def ordinary(self) -> Floats:
        return self.counts[: self.rule.n_bins]

    @property
    def sizes(self) -> Floats:
        """Of the ordinary bins, as `min_frequency` sees them: without merged missing values."""
        sizes: Floats = self.ordinary.sum(axis=1)
        if self.rule.missing_bin is not None:
            sizes[self.rule.missing_bin] -= self.n_missing
        return sizes

    @cached_property
    def woe(self) -> Floats:
        """By code."""
        event = self.label.event
        if event is None:
            raise ValueError(
                f"WoE needs two classes, but the label has {len(self.label.classes)}; "
                "use another output, or fit one class against the rest."
            )
        return compare_shares(self.counts[:, event], self.counts[:, 1 - event])[0]


def as_counted(counts: Floats) -> Array:
    """A copy, as integers unless weights make the counts fractional."""
    return counts.astype(np.int64 if is_whole(counts) and counts.sum() < 2.0**63 else np.float64)


def compare_shares(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """Each bin's log ratio of shares, and that times their difference.

    For events against non-events these are WoE and IV; for new rows against old, the terms of PSI.
    A bin that lacks one side gains 0.5 on both, and an empty bin gives 0.
    """
    if not (one.any() and other.any()):
        return np.full(len(one), np.nan), np.full(len(one), np.nan)
    extra = 0.5 * ((one == 0) | (other == 0))
    shares, other_shares = (one + extra) / one.sum(), (other + extra) / other.sum()
    log_ratio = np.where(one + other > 0, np.log(shares / other_shares), 0.0)
    return log_ratio, (shares - other_shares) * log_ratio + 0.0
