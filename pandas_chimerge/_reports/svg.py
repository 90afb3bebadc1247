"""The small inline pictures in notebook displays."""

import numpy as np

from pandas_chimerge._reports import palette
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._support.arrays import Floats, ratio

_MOST_BARS = 24


def sparkline(bins: FittedBins) -> str:
    """A bar for each bin. Special and missing bins follow after a gap."""
    n_bins, event = bins.rule.n_bins, bins.target.event
    runs = np.unique(np.linspace(0, n_bins, _MOST_BARS, endpoint=False).astype(int))
    apart = bins.counted.sums[n_bins:][bins.counted.sums[n_bins:].any(axis=1)][-4:]
    counts = np.vstack([np.add.reduceat(bins.counted.sums[:n_bins], runs), apart])
    shares = np.nan_to_num(ratio(counts, counts.sum(axis=1, keepdims=True)))
    step, height = min(14.0, 112 / len(counts)), 24
    scale = height if event is None else height / shares[:, event].max()

    shapes = []
    for at, bar in enumerate(shares):
        left, top = at * step + 6 * (at >= len(runs)), float(height)
        colour = palette.MAIN if at < len(runs) else palette.APART
        for share, fill in _stack(bar) if event is None else [(bar[event], colour)]:
            top -= share * scale
            shapes.append(_rectangle(left, top, step * 0.85, share * scale, fill))
    if event is not None:
        base = height - scale * bins.counted.sums[:, event].sum() / bins.counted.sums.sum()
        width = len(counts) * step + 6 * bool(len(apart))
        shapes.append(_rectangle(0, max(base - 0.5, 0), width, 1, "currentColor"))
    return f'<svg width="120" height="{height}">{"".join(shapes)}</svg>'


def share_strip(counts: Floats) -> str:
    shapes, left = [], 0.0
    for share, fill in _stack(np.nan_to_num(ratio(counts, counts.sum()))):
        shapes.append(_rectangle(left, 0, share * 120, 12, fill))
        left += share * 120
    return f'<svg width="120" height="12">{"".join(shapes)}</svg>'


def _stack(shares: Floats) -> list[tuple[float, str]]:
    pairs = zip(palette.by_colour(shares), palette.CLASSES, strict=False)
    return [(share, colour) for share, colour in pairs if share > 0]


def _rectangle(x: float, y: float, width: float, height: float, fill: str) -> str:
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{fill}"/>'
    )
