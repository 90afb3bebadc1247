"""A continuous label, such as a price. Its tables hold the size, the sum and the sum of squares.

Both sums are taken about a centre among the label's values, so a label such as 1e9 plus small
changes loses no precision.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pandas_chimerge._statistics.scores import BASE, MEANS, SQUARES, TOTAL, Scoring
from pandas_chimerge._statistics.woe import Z_95
from pandas_chimerge._support.arrays import Floats, as_counted, is_whole, ratio
from pandas_chimerge._support.errors import require
from pandas_chimerge._support.options import ColumnOptions
from pandas_chimerge._targets.base import Encodings, MeanTerms, Observations, Target, Wording
from pandas_chimerge._targets.classes import Classes
from pandas_chimerge._targets.means import (
    LARGEST,
    MeanTarget,
    joined_weights,
    read_numbers,
    spreads,
    weighted_part,
)
from pandas_chimerge._targets.parts import Part


@dataclass(frozen=True, kw_only=True, eq=False)
class Continuous(MeanTarget):
    """An amount. BASE is a row's size, and TOTAL and SQUARES sum its distances from the centre."""

    target_type = "continuous"
    score_kind = MEANS

    centre: float
    is_whole: bool = False  # whether every value is a whole number, and so might be a class

    @classmethod
    def read(cls, observations: Observations) -> tuple[Self, list[Part]]:
        values = read_numbers(observations.labels, "a continuous label")
        positions = np.flatnonzero(~np.isnan(values))
        values = values.take(positions)
        centre = middle_of(values)
        part, weights = weighted_part(powers_of(values - centre), positions, observations)
        target = cls(
            name=observations.labels.name,
            weights=weights,
            totals=part.totals(),
            centre=centre,
            is_whole=is_whole(values[:100]) and is_whole(values),
        )
        return target, [part]

    @classmethod
    def joined(cls, chunks: Sequence[Any]) -> Self:
        """A chunk with few distinct numbers was read as classes, which loses nothing."""
        largest = max(chunks, key=lambda chunk: chunk.weights.n_rows)
        centre = middle_of(_numbers(largest)) if isinstance(largest, Classes) else largest.centre
        return cls(
            name=largest.name,
            weights=joined_weights(chunks),
            totals=np.sum([chunk.totals @ _moved_to(centre, chunk) for chunk in chunks], axis=0),
            centre=centre,
            is_whole=all(
                is_whole(_numbers(chunk)) if isinstance(chunk, Classes) else chunk.is_whole
                for chunk in chunks
            ),
        )

    def converted(self, sums: Floats, source: Target) -> Floats:
        if isinstance(source, Continuous) and source.centre == self.centre:
            return sums
        converted: Floats = np.einsum("ij,jk->ik", sums, _moved_to(self.centre, source))
        return converted

    def for_fitting(self, pos_label: Hashable, options: Sequence[ColumnOptions]) -> Self:
        if self.totals[SQUARES] <= self.totals[BASE] / LARGEST**2:
            raise ValueError(
                f"the label is constant, or within {1 / LARGEST} of {self.centre}; "
                "fit on rows in which it varies."
            )
        return super().for_fitting(pos_label, options)

    def as_frame(self, sums: Floats, index: "pd.Index[Any]") -> pd.DataFrame:
        sizes = sums[:, BASE]
        columns = {"size": as_counted(sizes), "sum": sums[:, TOTAL] + self.centre * sizes}
        return pd.DataFrame(columns | {"spread": spreads(sums)}, index)

    @property
    def size_coefficients(self) -> Floats:
        return self.base_coefficients

    @property
    def mean_terms(self) -> MeanTerms:
        return MeanTerms(TOTAL, self.base_coefficients, self.centre)

    def scoring(self, sums: Floats, min_expected: float) -> Scoring:
        return Scoring.of(
            MEANS, variance=_variance(sums) or 1.0, magnitude=0 if self.is_whole else self.centre
        )

    def chi_square(self, sums: Floats) -> float:
        filled = sums[sums[:, BASE] > 0]
        overall = ratio(filled[:, TOTAL].sum(), filled[:, BASE].sum())
        between = filled[:, BASE] @ (filled[:, TOTAL] / filled[:, BASE] - overall) ** 2
        return float(between / (_variance(sums) or 1.0))

    def bin_figures(self, sums: Floats, encodings: Encodings) -> dict[Any, Any]:
        return {"mean": self.means(sums), "std": np.sqrt(self._variances_within(sums))}

    def column_figures(self, sums: Floats, fitted: Encodings) -> dict[str, Any]:
        misses = np.nan_to_num(
            ratio(sums[:, TOTAL], sums[:, BASE]) - (fitted["mean"] - self.centre)
        )
        errors = spreads(sums).sum() + sums[:, BASE] @ misses**2
        return {
            "chi2": self.chi_square(self.evidence(sums)),
            "variance_explained": float(1 - ratio(errors, spreads(sums.sum(axis=0)))),
        }

    def mean_limits(self, sums: Floats) -> tuple[Floats, Floats]:
        reach = Z_95 * np.sqrt(ratio(self._variances_within(sums), self.evidence(sums)[:, BASE]))
        return self.means(sums) - reach, self.means(sums) + reach

    @cached_property
    def wording(self) -> Wording:
        strength = "variance_explained", "variance explained"
        axis = "mean" if self.name is None else f"mean of {self.name!r}"
        return Wording("continuous", "mean", *strength, "mean", axis=axis, is_rate=False)

    def saved(self) -> dict[str, Any]:
        return {"centre": self.centre}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], **common: Any) -> Self:
        centre = saved["centre"]
        require(type(centre) in (int, float) and abs(centre) <= LARGEST, "the centre is no number")
        shapes = (len(common["totals"]), len(common["weights"].moments))
        require(shapes == (3, 1), "totals needs three numbers, and moments one row")
        return cls(centre=float(centre), **common)

    def check_saved(self, sums: Floats) -> None:
        require((sums[:, [BASE, SQUARES]] >= 0).all(), "a size or a sum of squares is negative")

    def _variances_within(self, sums: Floats) -> Floats:
        """Return the sample variance of the label in each row; NaN if it has under two rows."""
        evidence = self.evidence(sums)
        return ratio(spreads(evidence), evidence[:, BASE] - 1)


def middle_of(values: Floats) -> float:
    """Return one of the values, near their median."""
    sample = np.sort(values[:: len(values) // 1_000 + 1])
    return float(sample[len(sample) // 2]) if len(sample) else 0.0


def powers_of(distances: Floats) -> Floats:
    """Return the terms that rows at these distances from the centre add to a table."""
    terms = np.empty((3, len(distances)))
    terms[BASE], terms[TOTAL] = 1.0, distances
    np.square(distances, out=terms[SQUARES])
    return terms


def _variance(sums: Floats) -> float:
    totals = np.einsum("ij->j", sums)
    return float(np.nan_to_num(ratio(spreads(totals), totals[BASE])))


def _numbers(chunk: Classes) -> Floats:
    what = "a label that is continuous in other chunks"
    return read_numbers(pd.Series(chunk.classes), what) if chunk.values else np.empty(0)


def _moved_to(centre: float, source: Any) -> Floats:
    """Return the matrix that takes a row of the source's sums to sums about this centre."""
    if isinstance(source, Classes):
        return powers_of(_numbers(source) - centre).T
    shift = source.centre - centre
    return np.array([[1, shift, shift**2], [0, 1, 2 * shift], [0, 0, 1]])
