"""The best way to cut some dozens of slots into bins, by dynamic programming.

A bin is a span [start, end) of slots, and what is known of spans is held in square arrays.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from pandas_chimerge._support.arrays import Floats, Integers
from pandas_chimerge._support.compiler import LightKernel


class Shape(NamedTuple):
    """What the rates of neighbouring bins have to do."""

    rates: Floats  # of each span
    slopes: tuple[int, ...]  # 1 for each stretch that rises, and -1 for one that falls


def best_partition(gains: Floats, fewest: int, most: int, shape: Shape | None) -> Integers | None:
    """Return the first slots of the `fewest` to `most` bins whose gains have the highest sum.

    A gain of -inf forbids a span. Returns None if no partition is allowed. Of equal sums, the one
    with the fewest bins wins, and then the one whose last cuts are lowest.
    """
    size, orders = len(gains), _orders(len(gains), shape)
    # best[n, start, stretch, end] is the best sum of n + 1 bins, of which that span is the last
    # and lies on that stretch of the shape. Its link is the start and stretch of the bin before.
    best = np.empty((min(most, size - 1), size, len(orders), size))
    links = np.empty(best.shape, np.int32)
    best[0] = -inf
    best[0, 0] = gains[0]
    n_layers = _add_bins(best, links, np.ascontiguousarray(gains, np.float64), orders, fewest)

    complete = best[fewest - 1 : n_layers, :-1, :, -1]
    if complete.max(initial=-inf) == -inf:
        return None
    n_extra, link = divmod(int(complete.argmax()), complete[0].size)
    heads = [size - 1]
    for layer in range(fewest - 1 + n_extra, -1, -1):
        start, stretch = divmod(link, len(orders))
        link = int(links[layer, start, stretch, heads[-1]])
        heads.append(start)
    return np.array(heads[:0:-1])


def _orders(size: int, shape: Shape | None) -> Integers:
    """For each stretch and boundary, return the far ends of the spans that meet there, in order.

    A span that starts at the boundary may follow just those before it in this order that end there.
    """
    bounds = np.arange(size)
    if shape is None:
        return np.repeat(bounds[None, None], size, axis=1)
    rates = np.where(bounds[:, None] < bounds, shape.rates, shape.rates.T)
    return np.argsort([rates * slope for slope in shape.slopes], kind="stable")


@LightKernel
def _add_bins(best: Floats, links: Integers, gains: Floats, orders: Integers, fewest: int) -> int:
    """Fill in each layer from the one before, and return how many were worth filling."""
    size, n_stretches = len(gains), len(orders)
    for layer in range(1, len(best)):
        has_helped = layer < fewest
        for stretch in range(n_stretches):
            for at in range(size - 1):
                top, link = -inf, 0
                for rank in range(size):
                    other = orders[stretch, at, rank]
                    if other > at:
                        total = top + gains[at, other]
                        best[layer, at, stretch, other] = total
                        links[layer, at, stretch, other] = link
                        has_helped |= total > best[layer - 1, at, stretch, other]
                    elif other < at:
                        for earlier in range(stretch + 1):  # a shape may turn after any bin
                            total = best[layer - 1, other, earlier, at]
                            source = other * n_stretches + earlier
                            if total > top or (total == top and source < link):
                                top, link = total, source
        if not has_helped:
            return layer  # one more bin helped nowhere, so no more can
    return len(best)
