"""Row weights: how they are read, and how much evidence they stand for."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pandas_chimerge._columns.values import Series, factorize, kind_of, read_column
from pandas_chimerge._support.arrays import Floats, is_whole, ratio
from pandas_chimerge._support.errors import naming
from pandas_chimerge._support.options import Weighting
from pandas_chimerge._targets.parts import Part

_WEIGHT_RANGE = (1e-30, 1e30)  # keeps the sixth powers in a score within float64


@dataclass(frozen=True, eq=False)
class Weights:
    """What is known of the weights apart from the rows. Without weights, each row weighs 1.

    A stratum is a set of rows whose weights are judged together: a class, or else all rows.
    """

    name: Hashable
    weighting: Weighting  # as the user gave it
    are_whole: bool
    moments: Floats  # for each stratum: its rows, the sum of their weights, and of their squares

    @classmethod
    def of(cls, name: Hashable, weighting: Weighting, strata: Sequence[Part]) -> Self:
        """Sum up the weights, which are the single row of terms of each stratum."""
        moments, are_whole = np.empty((len(strata), 3)), True
        for moment, (rows, terms) in zip(moments, strata, strict=True):
            moment[:] = len(rows)
            if terms is not None:
                (weights,) = terms
                moment[1:] = weights.sum(), np.einsum("i,i", weights, weights)
                are_whole = are_whole and is_whole(weights[:100]) and is_whole(weights)
        return cls(name, weighting, are_whole, moments)

    @property
    def n_rows(self) -> float:
        """The rows that are really there, whatever they weigh."""
        return float(self.moments[:, 0].sum())

    @property
    def were_given(self) -> bool:
        """Whether any row weighs other than 1."""
        return bool((self.moments != self.moments[:, :1]).any())

    @property
    def is_sampling(self) -> bool:
        """Whether the weights set only shares and rates, rather than count rows."""
        return self.weighting == "sampling" or (self.weighting == "auto" and not self.are_whole)

    @cached_property
    def are_even(self) -> bool:
        """Whether all rows of a stratum weigh the same."""
        rows, sums, squares = self.moments.T
        return np.allclose(sums**2, rows * squares, rtol=1e-11, atol=0)

    @property
    def are_by_stratum(self) -> bool:
        """Whether whole weights that nobody called counts are the same throughout each stratum.

        Those balance classes. Counts of rows that were summed up would vary.
        """
        return self.weighting == "auto" and self.are_whole and self.were_given and self.are_even

    @cached_property
    def rows_per_weight(self) -> Floats:
        """The rows of evidence in a unit of weight, for each stratum.

        Sampling weights are rescaled to add up to Kish's effective size, sum(w)**2 / sum(w**2).
        """
        _, sums, squares = self.moments.T
        if not self.is_sampling:
            return np.ones(len(sums))
        return np.nan_to_num(ratio(sums, squares), nan=1.0)

    def in_rows(self, sizes: Floats) -> Floats:
        """Return sums of weights as rows of evidence, taking all strata together."""
        _, total, squares = self.moments.sum(axis=0)
        return sizes * (total / squares) if self.is_sampling and squares else sizes


def read_weights(series: Series, labels: "Series | None" = None) -> Floats:
    """Return the weights as floats. A row that lacks its label may lack its weight too."""
    with naming("weights" if series.name is None else series.name):
        if series.dtype.kind == "b":
            series = series.astype("Float64")
        if kind_of(series) != "number":
            raise TypeError(
                'weights must be numbers; convert them with pd.to_numeric(..., errors="coerce").'
            )
        _, weights, missing, _ = read_column(series, exact=False)
        if missing.any() and (labels is None or (factorize(labels[missing])[0] >= 0).any()):
            raise ValueError(
                "some weights are missing (NaN); fill them, with 0 to leave a row out."
            )
        lightest, heaviest = _WEIGHT_RANGE
        if weights.min(initial=1) >= lightest and weights.max(initial=1) <= heaviest:
            return weights
        if len(unusual := weights[((weights < lightest) & (weights != 0)) | (weights > heaviest)]):
            raise ValueError(
                f"weights cannot be negative or infinite, and must be 0 or from {lightest} to "
                f"{heaviest}, but one is {unusual[0]}; correct or rescale them."
            )
    return weights
