"""Sums over every span [start, end) of neighbouring slots, held in square arrays."""

import numpy as np

from pandas_chimerge._support.arrays import Floats


def span_sums(values: Floats) -> Floats:
    """Element [start, end] is values[start:end].sum(), or 0 where that span is empty."""
    size = len(values) + 1
    return np.cumsum(np.triu(np.broadcast_to(np.append(0.0, values), (size, size)), 1), axis=1)
