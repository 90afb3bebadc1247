"""A column's chart as SVG, for the page. Bins run down it, so that long names have room."""

from collections.abc import Iterator
from html import escape
from math import ceil, floor, isfinite
from typing import NamedTuple
from unicodedata import east_asian_width

import numpy as np

from pandas_chimerge._reports import palette
from pandas_chimerge._reports.chart import Chart, round_step
from pandas_chimerge._reports.text import encodable, shorten
from pandas_chimerge._support.arrays import Floats

# All lengths are in pixels.
_LETTER, _TOP, _LANE, _GAP = 7.5, 44, 10, 10
_SHARES_WIDTH, _MEANS_WIDTH, _MARGIN = 170, 420, 44


class _Axis(NamedTuple):
    """A panel's horizontal scale."""

    left: float
    width: float
    low: float
    high: float

    def x(self, value: float) -> float:
        """Return where a value stands. One beyond an end stands at that end."""
        along = (value - self.low) / (self.high - self.low)
        return self.left + self.width * min(max(along, 0), 1)


def chart_svg(chart: Chart) -> str:
    """Return each bin's share beside its mean, or its classes, with a lane for each sample."""
    bars, step = np.arange(len(chart.names)), max(len(chart.traces) * _LANE + _GAP, 24)
    middles = _TOP + (bars + 0.5) * step + (bars >= chart.n_ordinary) * _GAP
    lanes = middles + (np.arange(len(chart.traces))[:, None] - (len(chart.traces) - 1) / 2) * _LANE
    bottom, left = middles[-1] + step / 2, max(map(_text_width, chart.names)) + 20
    largest = max(trace.shares.max() for trace in chart.traces) or 1
    shares = _Axis(left, _SHARES_WIDTH, 0, min(1.05 * largest, 1))
    ends = chart.mean_range if chart.wording.mean else (0, 1)
    means = _Axis(left + _SHARES_WIDTH + _MARGIN, _MEANS_WIDTH, *ends)
    right, title = means.left + means.width, shorten(chart.wording.axis, 40)
    if chart.wording.mean:
        title += ", with 95% interval"

    shapes = [
        *_grid(shares, "share of rows", bottom, is_percent=True),
        *_grid(means, title, bottom, is_percent=bool(chart.wording.classes)),
        *(
            _text(left - 10, y + 4, name, "end")
            for y, name in zip(middles, chart.names, strict=True)
        ),
    ]
    if chart.n_ordinary < len(bars):
        y = middles[chart.n_ordinary - 1 : chart.n_ordinary + 1].mean()
        shapes.append(_line(0, y, right, y, palette.APART, "1 3"))
    if chart.wording.mean:
        x = means.x(chart.overall)
        shapes.append(_line(x, _TOP, x, bottom, palette.APART, "5 3"))
        overall = f"overall {chart.mean_format.text(chart.overall)}"
        shapes.append(_text(x, bottom + 14, overall, "middle"))
    for at, (trace, ys) in enumerate(zip(chart.traces, lanes, strict=True)):
        colour = palette.sample_colour(at, beside_classes=chart.wording.mean is None)
        shapes += [_bar(shares, y, 0, end, colour) for y, end in zip(ys, trace.shares, strict=True)]
        if trace.means is not None:
            shapes += _points(means, ys, trace.means, chart.n_ordinary, colour)
        if trace.class_shares is not None:
            shapes += _stacks(means, ys, trace.class_shares)
    width, height = ceil(right + _MARGIN), ceil(bottom + 20)
    return (
        f'<svg role="img" aria-label="Chart of the tables below" width="{width}" '
        f'viewBox="0 0 {width} {height}">{"".join(shapes)}</svg>'
    )


def _text_width(text: str) -> float:
    """This is an estimate, as the reader's browser chooses the font."""
    return _LETTER * sum(2 if east_asian_width(letter) in ("W", "F") else 1 for letter in text)


def _grid(axis: _Axis, title: str, bottom: float, *, is_percent: bool) -> Iterator[str]:
    yield _text(axis.left, 14, title, "start")
    if is_percent:
        ticks = {tick: f"{100 * tick:g}%" for tick in _ticks(axis, axis.width / 45)}
    else:
        digits = len(f"{max(abs(axis.low), abs(axis.high)):,.0f}"[:16]) + 6
        ticks = {tick: f"{tick:z,.14g}" for tick in _ticks(axis, axis.width / digits / _LETTER)}
    for tick, name in ticks.items():
        yield _line(axis.x(tick), _TOP - 4, axis.x(tick), bottom, "#8883")
        yield _text(axis.x(tick), _TOP - 9, name, "middle")


def _ticks(axis: _Axis, most: float) -> list[float]:
    step = round_step(axis.high - axis.low, most)
    return [at * step for at in range(ceil(axis.low / step), floor(axis.high / step + 1e-9) + 1)]


def _points(axis: _Axis, ys: Floats, means: Floats, n_ordinary: int, colour: str) -> Iterator[str]:
    path = []
    for at, (y, mean, low, high) in enumerate(zip(ys.tolist(), *means.tolist(), strict=True)):
        if isfinite(low) and isfinite(high):
            yield _line(axis.x(low), y, axis.x(high), y, colour)
        if isfinite(mean):
            yield f'<circle cx="{axis.x(mean):.1f}" cy="{y:.1f}" r="3.5" fill="{colour}"/>'
            path += [f"{axis.x(mean):.1f},{y:.1f}"] * (at < n_ordinary)
    yield f'<polyline points="{" ".join(path)}" fill="none" stroke="{colour}" opacity=".5"/>'


def _stacks(axis: _Axis, ys: Floats, class_shares: Floats) -> Iterator[str]:
    ends = class_shares.cumsum(axis=0)
    for shares, own_ends, colour in zip(class_shares, ends, palette.CLASSES, strict=False):
        for y, share, end in zip(ys, shares, own_ends, strict=True):
            if share > 0:
                yield _bar(axis, y, end - share, end, colour)


def _bar(axis: _Axis, y: float, start: float, end: float, colour: str) -> str:
    left, width = axis.x(start), axis.x(end) - axis.x(start)
    return (
        f'<rect x="{left:.1f}" y="{y - _LANE / 2:.1f}" width="{width:.1f}" height="{_LANE - 1}" '
        f'fill="{colour}"/>'
    )


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, dashes: str = "none") -> str:
    path = f"M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"
    return f'<path d="{path}" stroke="{colour}" stroke-dasharray="{dashes}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(encodable(text))}</text>'
