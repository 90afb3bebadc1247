"""The chi-square of two intervals, rounded so that equal scores are equal floats."""

from math import log1p
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from pandas_chimerge._statistics.precision import add, divide, multiply, product, round_to
from pandas_chimerge._support.arrays import Floats, Mask
from pandas_chimerge._support.compiler import Kernel, inlined, rarely_called

_EXACT_UP_TO = 2.0**53


class Scoring(NamedTuple):
    """How one table is scored."""

    min_expected: float
    resolution: float  # scores that agree to this relative precision are ties
    noise: float  # class shares that agree to this relative precision are equal
    is_exact: bool  # whether each score must round just as its exact value does

    @classmethod
    def of(cls, min_expected: float, *, whole_counts: bool) -> Self:
        # Sums of fractional weights are themselves rounded, so they get more slack.
        if whole_counts:
            return cls(float(min_expected), 2.0**-40, 0.0, is_exact=True)
        return cls(float(min_expected), 2.0**-32, 2.0**-40, is_exact=False)

    @classmethod
    def unrounded(cls, min_expected: float) -> Self:
        """For reports, in which nothing is compared."""
        return cls(float(min_expected), 2.0**-52, 0.0, is_exact=False)


@inlined
def size_of(counts: Floats, interval: int) -> float:
    size = 0.0
    for label in range(counts.shape[1]):
        size += counts[interval, label]
    return size


@inlined
def chi_square(counts: Floats, lower: int, upper: int, scoring: Scoring) -> float:
    """Sum (O - E)**2 / max(E, min_expected) over the cells of two rows of `counts`.

    Both cells of a class have |O - E| = |gap| / total, and `gap` is a whole number.
    """
    lower_size, upper_size = size_of(counts, lower), size_of(counts, upper)
    total = lower_size + upper_size
    floor = max(scoring.min_expected * total, 1e-100)  # never 0: an absent class adds 0 / floor
    score = 0.0
    for label in range(counts.shape[1]):
        below, above = counts[lower, label], counts[upper, label]
        gap = _gap(below * upper_size, above * lower_size, scoring)
        lower_expected = max(lower_size * (below + above), floor)
        upper_expected = max(upper_size * (below + above), floor)
        score += gap * gap * (lower_expected + upper_expected) / (lower_expected * upper_expected)
    score /= max(total, 1e-100)

    # Float error must not decide which way a score rounds, or two equal scores could part.
    error = score * (counts.shape[1] + 12) * 2.0**-53
    rounded = round_to(score + error, scoring.resolution)
    if scoring.is_exact and (
        rounded != round_to(score - error, scoring.resolution)
        or lower_size * upper_size > _EXACT_UP_TO
    ):
        return round_to(_precise_chi_square(counts, lower, upper, floor), scoring.resolution)
    return rounded


@inlined
def _gap(one: float, other: float, scoring: Scoring) -> float:
    return (one - other) * (abs(one - other) > scoring.noise * one)


@Kernel
def mark_unlike_previous(counts: Floats, scoring: Scoring, is_unlike: Mask) -> None:
    """Which rows score above 0 against the row before, without the cost of the score."""
    for upper in range(1, len(counts)):
        lower_size, upper_size = size_of(counts, upper - 1), size_of(counts, upper)
        gaps = 0.0
        for label in range(counts.shape[1]):
            below, above = counts[upper - 1, label], counts[upper, label]
            gaps += abs(_gap(below * upper_size, above * lower_size, scoring))
        if scoring.is_exact and lower_size * upper_size > _EXACT_UP_TO:
            gaps = _precise_chi_square(counts, upper - 1, upper, 1e-100)
        is_unlike[upper] = gaps > 0


@rarely_called
def _precise_chi_square(counts: Floats, lower: int, upper: int, floor: float) -> float:
    """The same sum, correct to the last bit. About one score in 300 needs it."""
    lower_size, upper_size = size_of(counts, lower), size_of(counts, upper)
    score = (0.0, 0.0)
    for label in range(counts.shape[1]):
        below, above = counts[lower, label], counts[upper, label]
        gap = add(product(below, upper_size), product(-above, lower_size))
        for size in (lower_size, upper_size):
            expected = product(size, below + above)
            floored = expected if expected[0] > floor else (floor, 0.0)
            score = add(score, divide(multiply(gap, gap), floored))
    return divide(score, (lower_size + upper_size, 0.0))[0]


@Kernel
def _score_neighbours(counts: Floats, scoring: Scoring, scores: Floats) -> None:
    for upper in range(1, len(counts)):
        scores[upper - 1] = chi_square(counts, upper - 1, upper, scoring)


def neighbour_scores(counts: Floats, scoring: Scoring) -> Floats:
    """Score each row of `counts` against the next. An empty row scores 0."""
    scores = np.empty(max(len(counts) - 1, 0))
    _score_neighbours(np.require(counts, np.float64, ["C", "W"]), scoring, scores)
    return scores


def table_chi_square(counts: Floats) -> float:
    """Pearson's statistic for a whole table, without its empty rows and classes."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / (counts.sum() or 1.0)
    filled = expected > 0
    return float(((counts - expected)[filled] ** 2 / expected[filled]).sum())


def threshold_at(confidence: float, n_classes: int) -> float:
    """The quantile of chi-square. scipy takes longer to import than a small fit takes to run."""
    if n_classes <= 2:
        return NormalDist().inv_cdf((1 - confidence) / 2) ** 2
    if n_classes == 3:
        return -2 * log1p(-confidence)
    from scipy.special import chdtri

    return float(chdtri(n_classes - 1, 1 - confidence))
