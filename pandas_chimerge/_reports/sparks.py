"""The small pictures in notebook displays. They are spans, as an untrusted notebook loses SVG."""

import numpy as np

from pandas_chimerge._reports import palette
from pandas_chimerge._reports.chart import Chart
from pandas_chimerge._reports.formats import for_means
from pandas_chimerge._reports.markup import Markup
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._support.arrays import Floats, Integers, ratio

_WIDTH, _HEIGHT = 112, 24  # pixels
_LEAST_SHARE_APART = 0.005


def sparkline(chart: Chart) -> Markup:
    """Return a bar for each bin's mean, or a stack of its classes. Bins apart follow a gap."""
    (trace,) = chart.traces
    width = min(12, _WIDTH // len(chart.names) - 1)
    drawn = _worth_drawing(trace.shares, chart.n_ordinary)
    heights = None
    if trace.means is not None:
        heights = _heights(trace.means[0, drawn], chart.wording.is_rate)
    bars = []
    for at, bar in enumerate(drawn):
        style = f"margin-left:{7 if at == chart.n_ordinary else 1}px;width:{width}px"
        if trace.class_shares is not None:
            parts = _in_colours(trace.class_shares[:, bar] * _HEIGHT, "display:block;height")
            bars.append(_box(style, "".join(reversed(parts))))
        elif heights is not None:
            colour = palette.MAIN if at < chart.n_ordinary else palette.APART
            bars.append(_box(f"{style};height:{heights[at]:.1f}px;background-color:{colour}"))
    return _unbroken(bars)


def range_of_means(bins: FittedBins) -> str:
    """Return the lowest and the highest mean of the bins, which a sparkline has no axis for."""
    sizes, target = bins.counted.sizes, bins.target
    means = target.means(bins.counted.sums[_worth_drawing(sizes / sizes.sum(), bins.rule.n_bins)])
    ends = map(for_means(means, target.wording).text, (np.nanmin(means), np.nanmax(means)))
    return "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}".join(dict.fromkeys(ends))


def share_strip(by_class: Floats) -> Markup:
    """Return a strip that the classes divide in proportion to these counts."""
    shares = np.nan_to_num(ratio(palette.by_colour(by_class), by_class.sum()))
    return _unbroken(_in_colours(shares * _WIDTH, "display:inline-block;height:12px;width"))


def _worth_drawing(shares: Floats, n_ordinary: int) -> Integers:
    """A handful of missing values must not set the scale, unless there is nothing else."""
    is_large = shares >= min(_LEAST_SHARE_APART, shares.max())
    return np.flatnonzero((np.arange(len(shares)) < n_ordinary) | is_large)


def _heights(means: Floats, from_zero: bool) -> Floats:
    low, high = np.nanmin(means), np.nanmax(means)
    floor = 0 if from_zero else low - (high - low) / 4
    heights = _HEIGHT * (means - floor) / (high - floor) if high > floor else 0 * means + _HEIGHT
    return np.nan_to_num(np.maximum(heights, 1))


def _in_colours(lengths: Floats, side: str) -> list[str]:
    return [
        f'<span style="{side}:{length:.1f}px;background-color:{colour}"></span>'
        for length, colour in zip(lengths, palette.CLASSES, strict=False)
        if length > 0
    ]


def _box(style: str, content: str = "") -> str:
    return f'<span style="display:inline-block;vertical-align:bottom;{style}">{content}</span>'


def _unbroken(parts: list[str]) -> Markup:
    style = "display:inline-block;vertical-align:middle;white-space:nowrap;line-height:0"
    return Markup(f'<span class="spark" style="{style}">{"".join(parts)}</span>')
