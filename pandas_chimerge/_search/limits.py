"""The options of one column, resolved against its table."""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from pandas_chimerge._search.merge.chimerge import Floors, MergeRules
from pandas_chimerge._search.shapes import has_shape
from pandas_chimerge._statistics.precision import round_to
from pandas_chimerge._statistics.scores import Scoring, threshold_at
from pandas_chimerge._support.arrays import Floats, row_totals
from pandas_chimerge._support.options import ColumnOptions


@dataclass(frozen=True)
class Limits:
    options: ColumnOptions
    rules: MergeRules
    min_size: float  # the least that an interval may hold
    shapes: tuple[str | None, ...]  # the event rate must take one of these
    event: int

    @classmethod
    def of(cls, counts: Floats, options: ColumnOptions, scoring: Scoring, event: int) -> Self:
        threshold = options.threshold or 0.0
        if options.confidence is not None:
            n_classes = sum(bool(column.max(initial=0) > 0) for column in counts.T)
            threshold = threshold_at(options.confidence, n_classes)
        rules = MergeRules(
            scoring,
            min_intervals=min(options.min_intervals, len(counts)),
            max_intervals=min(options.max_intervals or len(counts), len(counts)),
            threshold=round_to(min(threshold, 1e200), scoring.resolution),
            all_ties=options.ties == "all",
            floors=Floors(np.ones(counts.shape[1]), 0.0, 0.0),
        )
        min_size = options.min_frequency or 0
        if isinstance(min_size, float):
            min_size *= float(np.sum(counts))
        shape = options.monotonic
        shapes = ("increasing", "decreasing") if shape == "auto" else (shape,)
        # The margin is for rounding: 0.07 * 100 is a little over 7, and sums of weights drift.
        return cls(
            options, rules, min_size * (1 - (1e-14 if scoring.is_exact else 1e-9)), shapes, event
        )

    def broken_by(self, counts: Floats) -> str | None:
        """The name of an option that bins with these counts do not meet."""
        if len(counts) > (self.options.max_intervals or inf):
            return "max_intervals"
        if len(counts) < self.rules.min_intervals:
            return "min_intervals"
        if self.min_size and row_totals(counts).min() < self.min_size:
            return "min_frequency"
        return None if self.shape_holds(counts) else "monotonic"

    def shape_holds(self, counts: Floats) -> bool:
        return any(shape is None or has_shape(counts, self.event, shape) for shape in self.shapes)
