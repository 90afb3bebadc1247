"""Orders that come from the counts alone, so that the classes' names change no result."""

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers, row_totals


def without_class_names(counts: Floats) -> Floats:
    """The classes that occur, in an order that depends only on their counts."""
    columns = [column for column in counts.T if column.any()]
    return np.column_stack(sorted(columns, key=_sorting_key))


def _sorting_key(column: Floats) -> bytes:
    # Rounded first, so that the last bits of sums of weights seldom count.
    return column.astype(">f4").tobytes() + column.astype(">f8").tobytes()


def order_by_profile(counts: Floats, depth: int = 3) -> Integers:
    """Order categories so that those with like class shares are neighbours.

    The order is that of the first axis of correspondence analysis: for two classes, of the rate.
    One axis can shuffle two clusters together, so each side of its best split is ordered anew.
    """
    counts = without_class_names(counts)
    sizes = row_totals(counts)
    shares = counts / sizes[:, None]
    if counts.shape[1] <= 2 or len(counts) == 1:
        return np.argsort(shares[:, 0], kind="stable")

    positions = _first_axis(shares, sizes)
    order = np.lexsort((*shares.T, positions))
    if depth == 1 or not positions.any():
        return order
    moments, below = np.cumsum((positions * sizes)[order])[:-1], np.cumsum(sizes[order])[:-1]
    above = np.cumsum(sizes[order][::-1])[-2::-1]
    sides = []
    for side in np.split(order, [np.argmax(moments**2 / (below * above)) + 1]):
        own = side[order_by_profile(counts[side], depth - 1)]
        sides.append(own if positions[own[0]] <= positions[own[-1]] else own[::-1])
    return np.concatenate(sides)


def _first_axis(shares: Floats, sizes: Floats) -> Floats:
    base = sizes @ shares / sizes.sum()
    deviations = (shares - base) / np.sqrt(base)
    inertias, axes = np.linalg.eigh(deviations.T @ (deviations * sizes[:, None]))
    # An axis has no sign of its own, and several may tie. Take the one nearest a fixed direction.
    best = axes[:, inertias >= inertias[-1] * (1 - 1e-9)]
    axis = best @ (best.T @ np.log(np.arange(len(base)) + np.pi))
    positions: Floats = np.round(deviations @ axis / np.linalg.norm(axis), 10)
    return positions
