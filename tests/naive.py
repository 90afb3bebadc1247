"""ChiMerge as the paper states it, in exact arithmetic and with no thought for speed."""

from fractions import Fraction
from functools import partial
from itertools import chain, combinations, pairwise
from statistics import pvariance

import numpy as np
from scipy.stats import chi2


def chi_square(lower, upper, min_expected=0):
    total = sum(lower) + sum(upper)
    score = Fraction(0)
    for row in (lower, upper):
        for label, observed in enumerate(row):
            expected = Fraction(sum(row) * (lower[label] + upper[label]), total)
            if expected:
                score += (observed - expected) ** 2 / max(expected, Fraction(min_expected))
    return score


def chimerge(table, min_expected=0, **options):
    freedom = max(np.any(table, axis=0).sum() - 1, 1)
    counts = [[int(count) for count in row] for row in table]
    return merge(counts, partial(chi_square, min_expected=min_expected), freedom, **options)


def merge(
    table,
    score_of,
    freedom,
    max_intervals=None,
    min_intervals=1,
    confidence=None,
    threshold=0,
    ties="first",
):
    """The rows at which intervals start, and (step, row, score) for each merge."""
    rows = [list(map(Fraction, row)) for row in table]
    starts, merges, step = list(range(len(rows))), [], 0
    if confidence is not None:
        threshold = chi2.ppf(confidence, freedom)
    threshold = Fraction(str(threshold))
    while len(rows) > min_intervals:
        scores = [score_of(*pair) for pair in pairwise(rows)]
        lowest = min(scores)
        if not (len(rows) > (max_intervals or len(rows)) or lowest < threshold or lowest == 0):
            break
        step += 1
        tied = [start for start, score in zip(starts[1:], scores, strict=True) if score == lowest]
        for start in tied[: 1 if ties == "first" else len(rows) - min_intervals]:
            at = starts.index(start)
            rows[at - 1 : at + 1] = [[a + b for a, b in zip(rows[at - 1], rows[at], strict=True)]]
            merges.append((step, starts.pop(at), lowest))
    return starts, merges


def has_shape(counts, shape):
    rates = [Fraction(int(row[1]), int(sum(row))) for row in counts]

    def rises(part):
        return list(part) == sorted(part)

    turns = range(len(rates))
    return {
        None: True,
        "increasing": rises(rates),
        "decreasing": rises(rates[::-1]),
        "auto": rises(rates) or rises(rates[::-1]),
        "peak": any(rises(rates[: at + 1]) and rises(rates[at:][::-1]) for at in turns),
        "valley": any(rises(rates[: at + 1][::-1]) and rises(rates[at:]) for at in turns),
    }[shape]


def partitions(n_rows, fewest, most):
    for n_cuts in range(fewest - 1, most):
        for cuts in combinations(range(1, n_rows), n_cuts):
            yield [0, *cuts]


def chi_square_of_means(lower, upper, variance):
    """Each row is a size and a sum."""
    (n1, sum1), (n2, sum2) = lower, upper
    return n1 * n2 / (n1 + n2) * (sum1 / n1 - sum2 / n2) ** 2 / variance if variance else 0


def chi_square_of_rates(lower, upper, min_expected=0):
    """Each row is an exposure and a count."""
    rate = (lower[1] + upper[1]) / (lower[0] + upper[0])
    return sum(
        (count - rate * exposure) ** 2 / max(rate * exposure, Fraction(min_expected))
        for exposure, count in (lower, upper)
        if rate
    )


def chimerge_of_means(labels_by_value, **options):
    groups = [list(map(Fraction, labels)) for labels in labels_by_value]
    score = partial(chi_square_of_means, variance=pvariance(chain(*groups)))
    return merge([[len(group), sum(group)] for group in groups], score, 1, **options)


def chimerge_of_rates(exposures_and_counts, min_expected=0, **options):
    score = partial(chi_square_of_rates, min_expected=min_expected)
    return merge(exposures_and_counts, score, 1, **options)
