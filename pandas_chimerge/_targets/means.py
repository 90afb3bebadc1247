"""What amounts and counts share: a table of BASE, TOTAL and SQUARES, whose rows have a mean."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from pandas_chimerge._columns.values import Series, kind_of, read_column
from pandas_chimerge._statistics import clustering, gains, group_gains, shrinkage
from pandas_chimerge._statistics.scores import BASE, SQUARES, TOTAL
from pandas_chimerge._support.arrays import Floats, Integers, ratio
from pandas_chimerge._support.options import ColumnOptions
from pandas_chimerge._targets.base import Encodings, Observations, Target
from pandas_chimerge._targets.parts import Part
from pandas_chimerge._targets.weights import Weights

LARGEST = 1e100  # keeps the squares in a score within float64


@dataclass(frozen=True, kw_only=True, eq=False)
class MeanTarget(Target):
    """A label of numbers, which bins describe by their mean."""

    score_kind: ClassVar[int]  # MEANS or RATES

    def for_fitting(self, pos_label: Hashable, options: Sequence[ColumnOptions]) -> Self:
        if pos_label is not None:
            raise ValueError(
                f"pos_label needs classes, but the label is of type {self.target_type!r}; leave "
                "it out, as bins are judged by their mean."
            )
        if any(column.min_per_class for column in options):
            raise ValueError(
                f"min_per_class needs classes, but the label is of type {self.target_type!r}; "
                "use min_frequency."
            )
        return self

    def read_other(self, observations: Observations) -> tuple[Self, list[Part]]:
        return self.read(observations)

    @cached_property
    def base_coefficients(self) -> Floats:
        """The coefficients that pick the BASE column."""
        return self.picking(BASE)

    def picking(self, column: int) -> Floats:
        """Return the coefficients that pick one column of a table."""
        coefficients = np.zeros(len(self.totals))
        coefficients[column] = 1
        return coefficients

    def degrees_of_freedom(self, sums: Floats) -> int:
        return 1

    def gains_on_seen_rows(self, slots: Floats) -> Floats:
        return gains.gains_on_seen_rows(slots, self.score_kind)

    def gains_on_unseen_rows(self, slots: Floats) -> Floats:
        return gains.gains_on_unseen_rows(slots, self.score_kind)

    def category_order(self, sums: Floats) -> Integers:
        return np.argsort(sums[:, TOTAL] / sums[:, BASE], kind="stable")

    def category_positions(self, expected: Floats, most: int) -> Floats:
        return clustering.positions_of_means(expected[:, TOTAL], expected[:, BASE])

    def shrunk(self, sums: Floats) -> shrinkage.Shrunk:
        return shrinkage.shrunk_means(sums, self.score_kind)

    def gains_on_expected_rows(self, observed: Floats, expected: Floats) -> Floats:
        return group_gains.gains_of_means(observed, expected, self.score_kind)

    def encodings(self, sums: Floats, n_shaped: int = 0) -> Encodings:
        return {"mean": self.means_or_overall(sums)}

    def no_such_output(self, output: str) -> str:
        return (
            f"output={output!r} needs two classes, but the label is of type "
            f"{self.target_type!r}; use output='mean'."
        )


def spreads(sums: Floats) -> Floats:
    """Return each row's sum of squared deviations from its own mean."""
    explained = np.nan_to_num(ratio(sums[..., TOTAL], sums[..., BASE])) * sums[..., TOTAL]
    spread: Floats = sums[..., SQUARES] - explained
    return np.where(spread > 1e-15 * explained, spread, 0.0)  # less than that is float error


def read_numbers(series: Series, what: str) -> Floats:
    """Return a label or an exposure as floats, with NaN where it is missing."""
    if series.dtype.kind == "b":
        series = series.astype("Float64")
    if kind_of(series) != "number":
        raise TypeError(
            f"{what} must be numbers, but is {series.dtype}; convert it with "
            'pd.to_numeric(..., errors="coerce"), or .dt.total_seconds() for durations.'
        )
    values = read_column(series).values
    if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > LARGEST:
        raise ValueError(
            f"{what} has values that are infinite, or beyond {LARGEST}; "
            "replace them with NaN to leave those rows out, or rescale."
        )
    return values


def weighted_part(
    terms: Floats, positions: Integers, observations: Observations
) -> tuple[Part, Weights]:
    """Weigh the terms of the labels at these positions, in place, and sum up their weights."""
    rows = positions if observations.rows is None else observations.rows[positions]
    own = None if observations.weights is None else observations.weights.take(rows)[None]
    if own is not None:
        terms *= own
    weights = Weights.of(observations.weights_name, observations.weighting, [Part(rows, own)])
    return Part(rows, terms), weights


def joined_weights(chunks: Sequence[Any]) -> Weights:
    """Return the weights of all chunks, as one stratum."""
    moments = sum(chunk.weights.moments.sum(axis=0, keepdims=True) for chunk in chunks)
    are_whole = all(chunk.weights.are_whole for chunk in chunks)
    weights: Weights = chunks[0].weights
    return replace(weights, are_whole=are_whole, moments=np.asarray(moments))
