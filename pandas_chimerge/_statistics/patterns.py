"""Find patterns that many categories share across many classes, and undo their shrinkage.

A Dirichlet prior doubts every direction in which shares can differ equally. Real categories often
differ in just a few, as when the classes are grades. What was taken out as noise then lines up
along those directions, and shows as eigenvalues that random matrices do not reach.
"""

import numpy as np

from pandas_chimerge._support.arrays import Floats, row_totals

_MARGIN = 1.2  # over the highest eigenvalue to expect of noise, which a small table can exceed
_BLOCK_ROWS = 2_048  # at a time, so that no whole table is copied


def restore_patterns(counts: Floats, expected: Floats, credibility: Floats) -> None:
    """Add to `expected` the part of `counts - expected` that is a shared pattern, in place."""
    sizes, totals = row_totals(counts), np.einsum("ij->j", counts)
    n_free = np.count_nonzero(totals) - 1
    if not 2 <= n_free < len(counts):
        return
    # Scaled so, the removed part of a category has the variance `weights` in every direction.
    scales = np.sqrt(np.maximum(totals / sizes.sum(), 1e-300))
    weights = sizes * (1 - credibility)
    blocks = [slice(start, start + _BLOCK_ROWS) for start in range(0, len(counts), _BLOCK_ROWS)]

    def removed(block: slice) -> Floats:
        scaled: Floats = (counts[block] - expected[block]) / scales
        return scaled

    products = sum(part.T @ part for part in map(removed, blocks))
    variances, directions = np.linalg.eigh(products / weights.sum())

    # Noise reaches (1 + sqrt(ratio))**2, where ratio is directions / categories (Marchenko-Pastur).
    usual_weight = weights @ weights / weights.sum()
    ratio = n_free * usual_weight / weights.sum()
    is_pattern = variances > _MARGIN * (1 + np.sqrt(ratio)) ** 2
    if not is_pattern.any():
        return
    variances, directions = variances[is_pattern], directions[:, is_pattern]

    # A true variance `signal` shows as (1 + signal) (1 + ratio / signal), and along a direction
    # that is partly noise too. `real` is how much of it lies along the direction that was found.
    half = (variances - 1 - ratio) / 2
    signal = half + np.sqrt(half**2 - ratio)
    real = (signal**2 - ratio) / (signal + ratio)
    relative = weights[:, None] / usual_weight
    believed = real * relative / (1 + (variances - 1) * relative)
    for block in blocks:
        restored = (removed(block) @ directions * believed[block]) @ (directions.T * scales)
        least = np.outer(sizes[block], scales**2 / 1_000)
        expected[block] = np.maximum(expected[block] + restored, least)
    expected *= (sizes / row_totals(expected))[:, None]
