"""How numbers are written, so that they read the same in a notebook, a page and a workbook."""

from math import floor, isnan, log10
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pandas_chimerge._targets.base import Wording

_MOST_DECIMALS = 8  # past that, a power of ten is easier to read


class NumberFormat(NamedTuple):
    """A way to write numbers: fixed, as a percentage, or with a power of ten."""

    decimals: int
    style: Literal["f", "%", "e"] = "f"

    def text(self, value: float) -> str:
        """Return the number as text. NaN is blank, and a small share is never shown as none."""
        if isnan(value):
            return ""
        step = 10.0 ** -(self.decimals + 2)
        if self.style == "%" and 0 < value < step / 2:
            return f"<{self.text(step)}"
        return f"{value:z,.{self.decimals}{self.style}}"

    @property
    def excel(self) -> str:
        """The same format as Excel spells it."""
        digits = f"0.{'0' * self.decimals}".rstrip(".")
        return {"f": f"#,##{digits}", "%": f"{digits}%", "e": f"{digits}E+00"}[self.style]


WHOLE, SHARE, SCORE = NumberFormat(0), NumberFormat(1, "%"), NumberFormat(3)


def for_sizes(sizes: ArrayLike) -> NumberFormat:
    """Return the format for counts of rows, which weights can make fractional."""
    return for_amounts(sizes) if (np.asarray(sizes) % 1 > 0).any() else WHOLE


def for_amounts(amounts: ArrayLike) -> NumberFormat:
    """Return a format with four digits of the largest amount, or more if the amounts are close."""
    values = np.asarray(amounts, np.float64)
    values = values[np.isfinite(values)]
    if not (largest := np.abs(values).max(initial=0)):
        return WHOLE
    spread = np.ptp(values)
    scale = min(largest, 100 * spread) if spread > 1e-13 * largest else largest
    decimals = 3 - floor(log10(scale))
    if decimals > _MOST_DECIMALS or largest >= 1e15:
        return NumberFormat(3, "e")
    return NumberFormat(max(decimals, 0))


def for_means(means: ArrayLike, wording: Wording) -> NumberFormat:
    """Return the format for a target's means. Event rates are percentages, finer if low."""
    if not wording.classes:
        return for_amounts(means)
    rates = np.asarray(means, np.float64)
    typical = np.median(rates[rates > 0]) if (rates > 0).any() else 1
    return NumberFormat(max(-1 - floor(log10(typical)), 1), "%")
