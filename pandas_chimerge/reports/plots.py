"""Plots of fitted bins: class rates above and counts below."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from pandas_chimerge.arrays import Floats, Integers
from pandas_chimerge.bins.fitted import FittedBins
from pandas_chimerge.reports import palette
from pandas_chimerge.reports.canvas import legend, plain, two_panels
from pandas_chimerge.reports.statistics import (
    codes_to_show,
    figures_of,
    ratio,
    strongest_first,
    wilson_interval,
)
from pandas_chimerge.reports.text import against

_MOST_BARS = 40  # past this, bins are drawn as one outline
_MOST_TICKS = 16


def plot_bins(bins: FittedBins, ax: Axes | None, other: Floats | None) -> Axes:
    upper, lower = two_panels(ax, 0.3, (7.5, 4.6))
    handles, names = _draw(bins, upper, lower, other)
    if bins.label.event is None:
        legend(upper, handles[::-1], names[::-1], loc="upper left", bbox_to_anchor=(1, 1))
    else:
        legend(upper, handles, names, loc="best")
    return upper


def plot_grid(fitted: Sequence[FittedBins], most: int) -> Figure:
    shown = [bins for bins, _ in strongest_first(fitted)[:most]]
    if not shown:
        raise ValueError("columns is empty; name at least one column to plot.")
    across = 2 if len(shown) == 4 else min(len(shown), 3)
    down = ceil(len(shown) / across)
    figure = plt.figure(figsize=(max(4.2 * across, 6), 3.4 * down + 0.6), layout="constrained")
    for at, bins in enumerate(shown, 1):
        panels = two_panels(figure.add_subplot(down, across, at), 0.3, (0, 0))
        handles, names = _draw(bins, *panels, None)
    which = (
        "Columns"
        if len(shown) == len(fitted)
        else f"The {len(shown)} strongest of {len(fitted):,} columns"
    )
    figure.suptitle(plain(f"{which} {against(shown[0].label)}", 100))
    legend(figure, handles, names, loc="outside lower center", ncols=min(len(names), 2 * across))
    return figure


def _draw(
    bins: FittedBins, upper: Axes, lower: Axes, other: Floats | None
) -> tuple[list[Any], list[str]]:
    """Returns the legend's handles and names."""
    codes, n_bins = codes_to_show(bins, bins.counts if other is None else other), bins.rule.n_bins
    # Bins outside the order stand after a gap, and stay wide enough to see among thousands.
    is_apart, stride = codes >= n_bins, max(1, n_bins / (_MOST_TICKS - 2))
    x = np.where(is_apart, n_bins - 0.6 + stride * (np.arange(len(codes)) - n_bins + 1), codes)
    widths = np.where(is_apart, stride, 1) * 0.8
    samples = [bins.counts[codes]] if other is None else [bins.counts[codes], other[codes]]
    if is_apart.any():
        for panel in (upper, lower):
            panel.axvline(n_bins - 0.8 + stride / 2, color=palette.APART, lw=0.8, ls=":")

    draw_rates = _class_shares if bins.label.event is None else _event_rates
    handles, names = draw_rates(upper, bins, x, widths, samples)
    upper.yaxis.set_major_formatter(PercentFormatter(1))
    upper.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _sizes(lower, n_bins, x, widths, samples)
    _label_bins(lower, bins, codes, x, stride)
    lower.set_xlim(-0.5 - 0.1 * stride, x[-1] + 0.6 * stride)

    figures = figures_of(bins)
    strength = f"IV {figures['iv']:.3f}" if "iv" in figures else f"V {figures['cramers_v']:.3f}"
    room = int(_width_in_inches(upper) * 9) - 8
    upper.set_title(
        plain("" if bins.name is None else bins.name, max(room, 12)),
        loc="left",
        size="medium",
        weight="bold",
    )
    upper.set_title(strength, loc="right", size="small")
    return handles, names


def _event_rates(
    ax: Axes, bins: FittedBins, x: Floats, widths: Floats, samples: list[Floats]
) -> tuple[list[Any], list[str]]:
    event, n_bins = bins.label.event or 0, bins.rule.n_bins
    base_rate = bins.counts[:, event].sum() / bins.counts.sum()
    base_line = ax.axhline(base_rate, color=palette.APART, lw=1, ls="--")
    handles: list[Any] = []
    for counts, colour, shift in zip(
        samples, (palette.MAIN, palette.CONTRAST), _shifts(samples), strict=False
    ):
        at, sizes = x + shift * widths / 2, counts.sum(axis=1)
        rates = ratio(counts[:, event], sizes)
        low, high = wilson_interval(counts[:, event], sizes)
        dots = slice(0 if n_bins <= _MOST_BARS else n_bins, None)
        if n_bins > _MOST_BARS:
            ax.fill_between(at[:n_bins], low[:n_bins], high[:n_bins], color=colour, alpha=0.2, lw=0)
        ax.plot(at[:n_bins], rates[:n_bins], color=colour, lw=1.2 if n_bins <= _MOST_BARS else 0.5)
        reach = np.maximum([rates - low, high - rates], 0)[:, dots]
        handles.append(
            ax.errorbar(at[dots], rates[dots], reach, fmt="o", ms=4.5, color=colour, lw=1.2)
        )
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.03))
    ax.grid(axis="y", color=palette.APART, alpha=0.2)
    ax.set_ylabel(f"rate of {plain(bins.label.classes[event], 20)}", size="small")
    names = ["rate, with 95% interval"] if len(samples) == 1 else ["fitted rows", "other rows"]
    return [*handles, base_line], [*names, f"base rate {base_rate:.1%}"]


def _class_shares(
    ax: Axes, bins: FittedBins, x: Floats, widths: Floats, samples: list[Floats]
) -> tuple[list[Any], list[str]]:
    for counts, shift, alpha in zip(samples, _shifts(samples), (1, 0.6), strict=False):
        shares = np.nan_to_num(ratio(palette.by_colour(counts), counts.sum(axis=1, keepdims=True)))
        bottoms = shares.cumsum(axis=1) - shares
        for share, bottom, colour in zip(shares.T, bottoms.T, palette.CLASSES, strict=False):
            at, width = x + shift * widths, widths / len(samples)
            _bars(ax, bins.rule.n_bins, at, width, share, bottom, color=colour, alpha=alpha)
    ax.set_ylim(0, 1)
    ax.set_ylabel("class share", size="small")
    names = [plain(name, 24) for name in palette.colour_names(bins.label.classes)]
    handles = [Patch(color=colour) for colour in palette.CLASSES[: len(names)]]
    if len(samples) > 1:
        return [Patch(color=palette.APART, alpha=0.6), *handles], ["pale: other rows", *names]
    return handles, names


def _sizes(ax: Axes, n_bins: int, x: Floats, widths: Floats, samples: list[Floats]) -> None:
    """Counts; or shares, to compare two samples of different sizes."""
    for counts, shift, colour in zip(
        samples, _shifts(samples), (palette.MAIN, palette.CONTRAST), strict=False
    ):
        sizes = counts.sum(axis=1) if len(samples) == 1 else ratio(counts.sum(axis=1), counts.sum())
        alpha = 0.5
        if counts.shape[1] > 2:
            colour, alpha = palette.APART, 0.9 if shift <= 0 else 0.45
        _bars(
            ax,
            n_bins,
            x + shift * widths,
            widths / len(samples),
            sizes,
            0 * x,
            color=colour,
            alpha=alpha,
        )
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(EngFormatter(sep="") if len(samples) == 1 else PercentFormatter(1))
    ax.set_ylabel("count" if len(samples) == 1 else "share", size="small")


def _bars(
    ax: Axes, n_bins: int, x: Floats, widths: Floats, heights: Floats, bottoms: Floats, **style: Any
) -> None:
    joined = n_bins if n_bins > _MOST_BARS else 0
    if joined:
        tops = (bottoms + heights)[:joined]
        ax.fill_between(x[:joined], bottoms[:joined], tops, step="mid", lw=0, **style)
    ax.bar(x[joined:], heights[joined:], widths[joined:], bottoms[joined:], lw=0, **style)


def _label_bins(ax: Axes, bins: FittedBins, codes: Integers, x: Floats, stride: float) -> None:
    rule = bins.rule
    every = 1 if rule.n_bins <= _MOST_TICKS else ceil(stride)
    ticks = np.flatnonzero((codes % every == 0) | (codes >= rule.n_bins))
    # An interval is never shortened: its edges would no longer be the real ones.
    most = 28 if bins.kind == "category" else 100
    names = [
        plain(rule.labels[code], most) + " + missing" * (code == rule.missing_bin)
        for code in codes[ticks]
    ]
    room = _width_in_inches(ax) * 13 / (len(ticks) + 0.5)  # characters for each label
    stacked = [name.replace(", ", ",\n") for name in names]
    if max(map(len, names)) <= room:
        ax.set_xticks(x[ticks], names)
    elif all(name.count("\n") < 4 and max(map(len, name.split("\n"))) <= room for name in stacked):
        ax.set_xticks(x[ticks], stacked)
    else:
        if bins.kind != "category" and len(ticks) <= 8:
            names = [two if len(one) > 24 else one for one, two in zip(names, stacked, strict=True)]
        ax.set_xticks(
            x[ticks], names, rotation=45, ha="right", rotation_mode="anchor", size="x-small"
        )


def _shifts(samples: list[Floats]) -> tuple[float, ...]:
    """Where each sample stands within a bin, as a share of the bin's width."""
    return (0.0,) if len(samples) == 1 else (-0.25, 0.25)


def _width_in_inches(ax: Axes) -> float:
    return float(ax.bbox.width / ax.figure.dpi)
