"""Plots of fitted bins: each bin's mean, or its classes, above its size."""

from collections.abc import Sequence
from math import ceil
from typing import Any, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from pandas_chimerge._reports import canvas, palette
from pandas_chimerge._reports.canvas import legend, plain
from pandas_chimerge._reports.chart import Chart
from pandas_chimerge._reports.figures import column_figures, strongest_first
from pandas_chimerge._reports.formats import SCORE
from pandas_chimerge._reports.samples import Sample
from pandas_chimerge._reports.text import against
from pandas_chimerge._rules.counting import BinSums
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._support.arrays import Floats

Key: TypeAlias = list[tuple[Any, str]]  # the entries of a legend


def plot_bins(bins: FittedBins, ax: Axes | None, other: BinSums | None) -> Axes:
    """Draw one column, with other rows beside those of the fit, and return the upper panel."""
    upper, lower = canvas.two_panels(ax, 0.3, (7.5, 4.6))
    inches = upper.bbox.width / upper.figure.dpi
    if bins.target.wording.mean is None:
        key = _draw(bins, upper, lower, other, 0.8 * inches)
        legend(upper, key[::-1], loc="upper left", bbox_to_anchor=(1, 1))
        return upper
    key = _draw(bins, upper, lower, other, 1.1 * inches)
    # Room above the highest mean keeps the legend off the data.
    low, high = upper.get_ylim()
    upper.set_yticks([tick for tick in upper.get_yticks() if low <= tick <= high])
    upper.set_ylim(low, high + (high - low) * (0.12 if inches > 4 else 0.35))
    legend(upper, key, loc="upper left", ncols=3 if inches > 4 else 1, borderaxespad=0.1)
    return upper


def plot_grid(fitted: Sequence[FittedBins], most: int) -> Figure:
    """Draw this many of the strongest columns in a new figure, and return it."""
    if not fitted:
        raise ValueError("columns is empty; name at least one column to plot.")
    shown = [bins for bins, _ in strongest_first(fitted)[:most]]
    across = 2 if len(shown) == 4 else min(len(shown), 3)
    down, width = ceil(len(shown) / across), max(4.2 * across, 6)
    figure = plt.figure(figsize=(width, 3.5 * down + 0.6), layout="constrained")
    grid = figure.add_gridspec(2 * down, across, height_ratios=[0.7, 0.3] * down)
    for at, bins in enumerate(shown):
        row, column = divmod(at, across)
        upper = figure.add_subplot(grid[2 * row, column])
        lower = figure.add_subplot(grid[2 * row + 1, column], sharex=upper)
        key = _draw(bins, *canvas.join_panels(upper, lower), None, width / across - 0.7)
    which = "Bins"
    if len(shown) < len(fitted):
        which = f"The {len(shown)} strongest of {len(fitted):,} columns"
    figure.suptitle(plain(f"{which} {against(shown[0].target)}", 100))
    legend(figure, key, loc="outside lower center", ncols=min(len(key), 2 * across))
    return figure


def _draw(bins: FittedBins, upper: Axes, lower: Axes, other: BinSums | None, inches: float) -> Key:
    """`inches` is about how wide the panels will be."""
    named = {"fitted rows": bins.counted, "other rows": other}
    chart = Chart.of(bins, [Sample.of(name, own) for name, own in named.items() if own is not None])
    bars = np.arange(len(chart.names))
    x = bars + (bars >= chart.n_ordinary) * (0.4 + chart.n_ordinary / 15)
    width = 0.8 / len(chart.traces)
    by_trace = x + (np.arange(len(chart.traces))[:, None] + 0.5) * width - 0.4

    if chart.wording.mean is None:
        key = _class_shares(upper, chart, by_trace, width)
    else:
        key = _means(upper, chart, x + (by_trace - x) / 2)
    canvas.scale_means(upper, chart)
    _sizes(lower, chart, by_trace, width)
    _name_bars(lower, chart, x, inches)
    if chart.n_ordinary < len(x):
        gap = x[chart.n_ordinary - 1 : chart.n_ordinary + 1].mean()
        for panel in (upper, lower):
            panel.axvline(gap, color=palette.APART, lw=0.8, ls=":")
    lower.set_xlabel(chart.note, size="small")
    between = " · " if inches > 5.5 else "\n"
    canvas.add_titles(upper, bins.name, f"{bins.method}{between}{_strength(bins, other)}", inches)
    return key


def _strength(bins: FittedBins, other: BinSums | None) -> str:
    wording = bins.target.wording
    fitted = f"{wording.strength_title} {SCORE.text(column_figures(bins)[wording.strength])}"
    if other is None:
        return fitted
    return f"{fitted}, other rows {SCORE.text(column_figures(bins, other)[wording.strength])}"


def _means(ax: Axes, chart: Chart, by_trace: Floats) -> Key:
    key: Key = []
    for at, (x, (means, low, high)) in enumerate(zip(by_trace, chart.means, strict=True)):
        colour, reach = palette.sample_colour(at), np.maximum([means - low, high - means], 0)
        ax.plot(x[: chart.n_ordinary], means[: chart.n_ordinary], color=colour, lw=1.2)
        points = ax.errorbar(x, means, reach, fmt="o", ms=4.5, color=colour, lw=1.2)
        points[0].set_clip_on(False)
        name = chart.traces[at].name if len(by_trace) > 1 else chart.wording.mean
        key.append((points, f"{name}, with 95% interval" if at == 0 else f"{name}"))
    overall = ax.axhline(chart.overall, color=palette.APART, lw=1, ls="--")
    return [*key, (overall, f"overall {chart.mean_format.text(chart.overall)}")]


def _class_shares(ax: Axes, chart: Chart, by_trace: Floats, width: float) -> Key:
    classes = palette.class_colours(chart.wording.classes)
    for at, (x, trace) in enumerate(zip(by_trace, chart.traces, strict=True)):
        shares = trace.class_shares
        assert shares is not None
        bottoms = shares.cumsum(axis=0) - shares
        for share, bottom, (_, colour) in zip(shares, bottoms, classes, strict=True):
            ax.bar(x, share, width, bottom, color=colour, alpha=0.6**at)
    key: Key = [(Patch(color=colour), plain(name, 24)) for name, colour in classes]
    if len(chart.traces) > 1:
        key.insert(0, (Patch(color=palette.APART, alpha=0.45), "pale: other rows"))
    return key


def _sizes(ax: Axes, chart: Chart, by_trace: Floats, width: float) -> None:
    """Counts; or shares, to compare two samples of different sizes."""
    is_alone = len(chart.traces) == 1
    for at, (x, trace) in enumerate(zip(by_trace, chart.traces, strict=True)):
        colour = palette.sample_colour(at, beside_classes=chart.wording.mean is None)
        ax.bar(x, trace.sizes if is_alone else trace.shares, width, color=colour, alpha=0.55)
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(EngFormatter(sep="") if is_alone else canvas.percent)
    ax.set_ylabel("count" if is_alone else "share", size="small")


def _name_bars(ax: Axes, chart: Chart, x: Floats, inches: float) -> None:
    """On one line if there is room, else on several, else slanted."""
    longest = max(map(len, chart.names))
    every = ceil(chart.n_ordinary / max(inches * (1.9 if longest > 24 else 4), 2))
    ticks = [*range(0, chart.n_ordinary, every), *range(chart.n_ordinary, len(x))]
    names = [plain(chart.names[at]) for at in ticks]
    stacked = [name.replace(", ", ",\n").replace(" + ", "\n+ ") for name in names]
    room = 13 * inches / (x[-1] + 1.2)  # characters
    if longest <= room:
        ax.set_xticks(x[ticks], names)
    elif all(name.count("\n") < 4 and max(map(len, name.split("\n"))) <= room for name in stacked):
        ax.set_xticks(x[ticks], stacked)
    else:
        names = [name if len(name) <= 24 else name.replace(", ", ",\n", 1) for name in names]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(x[ticks], names, size="x-small", **slant)
    ax.set_xlim(-0.6, x[-1] + 0.6)
