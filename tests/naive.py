"""ChiMerge as the paper states it, in exact arithmetic and with no thought for speed."""

from fractions import Fraction
from itertools import combinations, pairwise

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


def chimerge(
    table,
    max_intervals=None,
    min_intervals=1,
    confidence=None,
    threshold=0,
    min_expected=0,
    ties="first",
):
    """The rows at which intervals start, and (step, row, score) for each merge."""
    rows = [[int(count) for count in row] for row in table]
    starts, merges, step = list(range(len(rows))), [], 0
    if confidence is not None:
        threshold = chi2.ppf(confidence, max(np.any(table, axis=0).sum() - 1, 1))
    threshold = Fraction(str(threshold))
    while len(rows) > min_intervals:
        scores = [chi_square(*pair, min_expected) for pair in pairwise(rows)]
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
