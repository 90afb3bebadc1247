"""The best way to cut a few hundred slots into bins, by dynamic programming.

A bin is a span [start, end) of slots, and what is known of spans is held in square arrays.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers


class Shape(NamedTuple):
    rates: Floats  # of each span
    slopes: tuple[int, ...]


def best_partition(gains: Floats, fewest: int, most: int, shape: Shape | None) -> Integers | None:
    """The first slots of the `fewest` to `most` bins whose gains have the highest sum.

    A gain of -inf forbids a span. Returns None if no partition is allowed.
    """
    size = len(gains)
    gains = np.where(np.triu(np.ones((size, size), np.bool_), 1), gains, -np.inf)
    followers = [_follower(shape.rates * slope) for slope in shape.slopes] if shape else [_any]

    # layers[n][stretch][start, end]: the best sum of n + 1 bins, of which that span is the last.
    opening = np.where(np.arange(size)[:, None] == 0, gains, -np.inf)
    layers = [np.array([opening] * len(followers))]
    best_so_far = np.full_like(layers[0], -np.inf)
    while len(layers) < min(most, size - 1):
        if len(layers) >= fewest:
            if (layers[-1] <= best_so_far).all():
                break  # one more bin helped nowhere, so no more can
            np.maximum(best_so_far, layers[-1], out=best_so_far)
        pairs = zip(followers, layers[-1], strict=True)
        layer = np.array([gains + follow(best) for follow, best in pairs])
        layer[-1] = np.maximum(layer[0], layer[-1])  # a shape may turn after any bin
        layers.append(layer)

    totals = [layer[-1, :, -1].max() for layer in layers[fewest - 1 :]]
    if max(totals, default=-np.inf) == -np.inf:
        return None
    return _trace_back(layers[: fewest + int(np.argmax(totals))], shape)


def _any(best: Floats) -> Floats:
    return np.asarray(best.max(axis=0)[:, None])


def _follower(rates: Floats) -> Callable[[Floats], Floats]:
    """A function giving, for each span, the best sum that ends at its start with no higher rate."""
    size = len(rates)
    order = np.argsort(rates.T, axis=1)
    ranked = np.take_along_axis(rates.T, order, axis=1)
    n_allowed = np.array([np.searchsorted(ranked[at], rates[at], "right") for at in range(size)])
    rows = np.arange(size)[:, None]
    by_rate, allowed = order * size + rows, rows * (size + 1) + n_allowed

    def follow(best: Floats) -> Floats:
        running = np.full((size, size + 1), -np.inf)
        np.maximum.accumulate(best.take(by_rate), axis=1, out=running[:, 1:])
        return np.asarray(running.take(allowed))

    return follow


def _trace_back(layers: list[Floats], shape: Shape | None) -> Integers:
    end = len(layers[0][0]) - 1
    start, stretch = int(np.argmax(layers[-1][-1][:, end])), -1
    heads = [start]
    for earlier, later in zip(layers[-2::-1], layers[:0:-1], strict=True):
        if later[0][start, end] >= later[stretch][start, end]:
            stretch = 0
        sums = earlier[stretch][:, start]
        if shape:
            steps = (shape.rates[start, end] - shape.rates[:, start]) * shape.slopes[stretch]
            sums = np.where(steps >= 0, sums, -np.inf)
        start, end = int(np.argmax(sums)), start
        heads.append(start)
    return np.array(heads[::-1])
