"""A count over an exposure, such as claims over years insured. A bin's mean is their ratio."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite
from typing import Any, Self

import numpy as np
import pandas as pd

from pandas_chimerge._statistics.scores import BASE, BASE_SQUARES, RATES, ROWS, TOTAL, Scoring
from pandas_chimerge._statistics.woe import Z_95
from pandas_chimerge._support.arrays import Floats, as_counted, ratio
from pandas_chimerge._support.errors import require
from pandas_chimerge._support.options import ColumnOptions
from pandas_chimerge._targets.base import Encodings, MeanTerms, Observations, Target, Wording
from pandas_chimerge._targets.means import (
    MeanTarget,
    joined_weights,
    read_numbers,
    spreads,
    weighted_part,
)
from pandas_chimerge._targets.parts import Part


@dataclass(frozen=True, kw_only=True, eq=False)
class Counts(MeanTarget):
    """BASE is a row's exposure, TOTAL its count, and SQUARES sums count**2 / exposure."""

    target_type = "count"
    score_kind = RATES

    has_exposure: bool  # without one, each row's is 1
    exposure_name: Hashable = None
    best_fit: float  # the sum of count x log(count / exposure), from which deviances are measured
    extremes: tuple[float, float] = (0, inf)  # the lowest and the highest count, if they are known

    @classmethod
    def read(cls, observations: Observations) -> tuple[Self, list[Part]]:
        counts, given = read_numbers(observations.labels, "a count"), observations.exposure
        exposure = np.ones(len(counts)) if given is None else read_numbers(given, _called(given))
        is_labelled = ~np.isnan(counts)
        check_counts(counts[is_labelled], exposure[is_labelled], _called(given))
        # A row with no exposure has no events either, and says nothing.
        positions = np.flatnonzero(is_labelled & (exposure > 0))
        counts, exposure = counts.take(positions), exposure.take(positions)
        terms = np.array(
            [exposure, counts, counts**2 / exposure, np.ones(len(counts)), exposure**2]
        )
        part, weights = weighted_part(terms, positions, observations)
        target = cls(
            name=observations.labels.name,
            weights=weights,
            totals=part.totals(),
            has_exposure=given is not None,
            exposure_name=None if given is None else given.name,
            best_fit=log_likelihood(terms[TOTAL], counts / exposure),
            extremes=(counts.min(initial=inf), counts.max(initial=0)),
        )
        return target, [part]

    @classmethod
    def joined(cls, chunks: Sequence[Any]) -> Self:
        lowest, highest = zip(*(chunk.extremes for chunk in chunks), strict=True)
        return cls(
            name=chunks[0].name,
            weights=joined_weights(chunks),
            totals=np.sum([chunk.totals for chunk in chunks], axis=0),
            has_exposure=chunks[0].has_exposure,
            exposure_name=chunks[0].exposure_name,
            best_fit=sum(chunk.best_fit for chunk in chunks),
            extremes=(min(lowest), max(highest)),
        )

    def converted(self, sums: Floats, source: Target) -> Floats:
        return sums

    def for_fitting(self, pos_label: Hashable, options: Sequence[ColumnOptions]) -> Self:
        lowest, highest = self.extremes
        if lowest == highest or not self.totals[TOTAL]:
            raise ValueError(
                f"the label is constant, at {lowest:g}; fit on rows in which it varies."
            )
        return super().for_fitting(pos_label, options)

    def default_exposure(self) -> Hashable:
        if self.has_exposure and self.exposure_name is None:
            raise ValueError(
                "The exposure of the fit was not a column; pass that of these rows as exposure=."
            )
        return self.exposure_name

    def as_frame(self, sums: Floats, index: "pd.Index[Any]") -> pd.DataFrame:
        columns = {"rows": as_counted(sums[:, ROWS])} | self._exposure_and_total(sums)
        return pd.DataFrame(
            columns | {"spread": spreads(sums), "exposure_squares": sums[:, BASE_SQUARES].copy()},
            index,
        )

    @cached_property
    def size_coefficients(self) -> Floats:
        return self.picking(ROWS)

    @property
    def mean_terms(self) -> MeanTerms:
        return MeanTerms(TOTAL, self.base_coefficients)

    def scoring(self, sums: Floats, min_expected: float) -> Scoring:
        return Scoring.of(RATES, min_expected=min_expected)

    def chi_square(self, sums: Floats) -> float:
        expected = sums[:, BASE] * ratio(sums[:, TOTAL].sum(), sums[:, BASE].sum())
        return float(np.nansum(ratio((sums[:, TOTAL] - expected) ** 2, expected)))

    def bin_figures(self, sums: Floats, encodings: Encodings) -> dict[Any, Any]:
        return self._exposure_and_total(sums) | {"mean": self.means(sums)}

    def column_figures(self, sums: Floats, fitted: Encodings) -> dict[str, Any]:
        exposures, totals = sums[:, BASE], sums[:, TOTAL]
        # Events in a bin that had none would give an infinite deviance, so expect half of one.
        rates = np.where(
            (fitted["mean"] == 0) & (totals > 0), ratio(0.5, exposures), fitted["mean"]
        )
        overall = np.full(len(sums), ratio(totals.sum(), exposures.sum()))
        left, at_first = (
            self.best_fit - log_likelihood(totals, guess) + exposures @ guess - totals.sum()
            for guess in (rates, overall)
        )
        return {
            "chi2": self.chi_square(self.evidence(sums)),
            "deviance_explained": float(1 - ratio(left, at_first)),
        }

    def mean_limits(self, sums: Floats) -> tuple[Floats, Floats]:
        """These are Poisson's score limits, widened as far as a bin's rows are overdispersed."""
        evidence = self.evidence(sums)
        freedom = (evidence[:, ROWS] - 1) * self.means(sums)
        z2 = Z_95**2 * np.fmax(ratio(spreads(evidence), freedom), 1)
        centre, reach = evidence[:, TOTAL] + z2 / 2, np.sqrt(z2 * (evidence[:, TOTAL] + z2 / 4))
        return ratio(centre - reach, evidence[:, BASE]), ratio(centre + reach, evidence[:, BASE])

    @cached_property
    def wording(self) -> Wording:
        unit = "row"
        if self.has_exposure:
            unit = "unit of exposure" if self.exposure_name is None else repr(self.exposure_name)
        detail, strength = f"count per {unit}", ("deviance_explained", "deviance explained")
        return Wording(detail, "mean", *strength, "mean", axis=detail)

    def saved(self) -> dict[str, Any]:
        exposure = {"has_exposure": self.has_exposure, "exposure": self.exposure_name}
        return exposure | {"best_fit": self.best_fit}

    @classmethod
    def restored(cls, saved: Mapping[str, Any], **common: Any) -> Self:
        has_exposure, name, best_fit = saved["has_exposure"], saved["exposure"], saved["best_fit"]
        require(isinstance(has_exposure, bool), "has_exposure is neither true nor false")
        require(isinstance(name, Hashable), "the exposure is no name")
        require(isfinite(best_fit), "best_fit is no number")
        shapes = (len(common["totals"]), len(common["weights"].moments))
        require(shapes == (5, 1), "totals needs five numbers, and moments one row")
        return cls(has_exposure=has_exposure, exposure_name=name, best_fit=best_fit, **common)

    def check_saved(self, sums: Floats) -> None:
        require((sums >= 0).all(), "a sum is negative")

    def check_saved_encodings(self, encodings: Encodings) -> None:
        require((encodings["mean"] >= 0).all(), "a mean is negative")

    @staticmethod
    def _exposure_and_total(sums: Floats) -> dict[str, Any]:
        return {"exposure": sums[:, BASE].copy(), "total": as_counted(sums[:, TOTAL])}


def check_counts(counts: Floats, exposure: Floats, called: str) -> None:
    """Refuse counts and exposures that no process of events could give."""
    if (counts < 0).any():
        raise ValueError(
            f"a count cannot be negative, but one is {counts.min():g}; correct it, or use "
            "target_type='continuous'."
        )
    if not (exposure >= 0).all():
        raise ValueError(
            f"{called} is negative or missing in {np.count_nonzero(~(exposure >= 0)):,} row(s); "
            "correct it, or leave those rows out."
        )
    if n_rows := np.count_nonzero((counts > 0) & (exposure == 0)):
        raise ValueError(
            f"{n_rows:,} row(s) have events although {called} is 0; correct it, or leave those "
            "rows out."
        )


def log_likelihood(counts: Floats, rates: Floats) -> float:
    """Return the sum of count x log(rate), the part of Poisson's likelihood that is not linear."""
    some = counts > 0
    return float(np.einsum("i,i", counts[some], np.log(rates[some])))


def _called(exposure: Any) -> str:
    name = getattr(exposure, "name", None)
    return "the exposure" if name is None else f"the exposure {name!r}"
