"""Rounding to fewer bits, and arithmetic on pairs of floats that carries twice as many.

A pair stands for the sum of its parts (Dekker 1971). Fractions would do, but do not compile.
"""

from typing import TypeAlias

from pandas_chimerge._support.compiler import inlined, rarely_called

Pair: TypeAlias = tuple[float, float]


@inlined
def round_to(value: float, resolution: float) -> float:
    """Round to a relative resolution, which is a power of two: 2**-40 keeps 40 bits.

    This is round(mantissa / resolution) * resolution, left to the processor: the low bits fall
    off the end of a much larger float (Veltkamp's splitting).
    """
    scaled = value * (resolution * 2.0**53 + 1.0)
    return scaled - (scaled - value)


@rarely_called
def product(x: float, y: float) -> Pair:
    """Return x * y exactly: the rounded product, and what the rounding lost."""
    x_high, y_high = round_to(x, 2.0**-26), round_to(y, 2.0**-26)
    x_low, y_low = x - x_high, y - y_high
    rounded = x * y
    return rounded, x_high * y_high - rounded + x_high * y_low + x_low * y_high + x_low * y_low


@rarely_called
def add(x: Pair, y: Pair) -> Pair:
    """Return x + y."""
    rounded = x[0] + y[0]
    from_y = rounded - x[0]
    rest = (x[0] - (rounded - from_y)) + (y[0] - from_y) + (x[1] + y[1])
    high = rounded + rest
    return high, rest - (high - rounded)


@rarely_called
def multiply(x: Pair, y: Pair) -> Pair:
    """Return x * y."""
    return add(product(x[0], y[0]), (x[0] * y[1] + x[1] * y[0], 0.0))


@rarely_called
def divide(x: Pair, y: Pair) -> Pair:
    """Return x / y, as a first estimate and a correction from its remainder."""
    estimate = x[0] / y[0]
    remainder = add(x, multiply(y, (-estimate, 0.0)))
    return add((estimate, 0.0), (remainder[0] / y[0], 0.0))
