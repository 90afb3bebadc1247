"""Plots of fitted bins: class rates above and counts below."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple, Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from pandas_chimerge._reports import palette
from pandas_chimerge._reports.canvas import join_panels, legend, plain, two_panels
from pandas_chimerge._reports.figures import codes_to_show, column_figures, strongest_first
from pandas_chimerge._reports.text import against
from pandas_chimerge._rules.counting import BinSums
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._rules.interval_rule import IntervalRule
from pandas_chimerge._rules.names import interval_names
from pandas_chimerge._statistics.woe import wilson_interval
from pandas_chimerge._support.arrays import Floats, ratio

_MOST_BARS = 40
_SAMPLE_COLOURS = (palette.MAIN, palette.CONTRAST)
Key = list[tuple[Any, str]]  # the entries of a legend


class _Bars(NamedTuple):
    """What stands along the x axis."""

    x: Floats
    names: list[str]
    n_ordinary: int  # the rest stand apart
    samples: list[Floats]  # the counts of the fit, and maybe of other rows

    @classmethod
    def of(cls, bins: FittedBins, other: BinSums | None) -> Self:
        """Too many bins to tell apart are pooled, in runs of equal length."""
        rule, samples = bins.rule, [bins.counted] if other is None else [bins.counted, other]
        run = ceil(rule.n_bins / _MOST_BARS)
        apart = codes_to_show(bins, samples[-1])[rule.n_bins :]
        heads = np.arange(0, rule.n_bins, run)
        if isinstance(rule, IntervalRule):
            # Never shortened, or the edges would not be the real ones.
            names = interval_names(rule.decode(rule.cuts[run - 1 :: run]))
        else:
            names = [plain(rule.names[code], 28) + " …" * (run > 1) for code in heads]
        for code, destination in rule.placed.items():
            names[destination // run] += f" + {plain(rule.names[code], 20)}"
        names += [plain(rule.names[code], 40) for code in apart]
        x = np.arange(len(names)) + (np.arange(len(names)) >= len(heads)) * (0.4 + len(heads) / 15)
        pooled = [
            np.vstack([np.add.reduceat(counts[: rule.n_bins], heads), counts[apart]])
            for counts in (sample.sums for sample in samples)
        ]
        return cls(x, names, len(heads), pooled)

    @property
    def width(self) -> float:
        return 0.8 / len(self.samples)

    def x_of(self, sample: int) -> Floats:
        return self.x + (sample - (len(self.samples) - 1) / 2) * self.width


def plot_bins(bins: FittedBins, ax: Axes | None, other: BinSums | None) -> Axes:
    upper, lower = two_panels(ax, 0.3, (7.5, 4.6))
    inches = upper.bbox.width / upper.figure.dpi
    if bins.target.event is None:
        key = _draw(bins, upper, lower, other, 0.8 * inches)
        legend(upper, key[::-1], loc="upper left", bbox_to_anchor=(1, 1))
    else:
        key = _draw(bins, upper, lower, other, 1.1 * inches)
        # Room above the highest rate keeps the legend off the data.
        upper.set_yticks([tick for tick in upper.get_yticks() if tick <= upper.get_ylim()[1]])
        upper.set_ylim(0, upper.get_ylim()[1] * (1.12 if inches > 4 else 1.35))
        legend(upper, key, loc="upper left", ncols=3 if inches > 4 else 1, borderaxespad=0.1)
    return upper


def plot_grid(fitted: Sequence[FittedBins], most: int) -> Figure:
    shown = [bins for bins, _ in strongest_first(fitted)[:most]]
    if not shown:
        raise ValueError("columns is empty; name at least one column to plot.")
    across = 2 if len(shown) == 4 else min(len(shown), 3)
    down, width = ceil(len(shown) / across), max(4.2 * across, 6)
    figure = plt.figure(figsize=(width, 3.4 * down + 0.6), layout="constrained")
    grid = figure.add_gridspec(2 * down, across, height_ratios=[0.7, 0.3] * down)
    for at, bins in enumerate(shown):
        row, column = divmod(at, across)
        upper = figure.add_subplot(grid[2 * row, column])
        lower = figure.add_subplot(grid[2 * row + 1, column], sharex=upper)
        key = _draw(bins, *join_panels(upper, lower), None, width / across - 0.7)
    which = "Bins"
    if len(shown) < len(fitted):
        which = f"The {len(shown)} strongest of {len(fitted):,} columns"
    figure.suptitle(plain(f"{which} {against(shown[0].target)}", 100))
    legend(figure, key, loc="outside lower center", ncols=min(len(key), 2 * across))
    return figure


def _draw(bins: FittedBins, upper: Axes, lower: Axes, other: BinSums | None, inches: float) -> Key:
    """`inches` is about how wide the panels will be."""
    bars = _Bars.of(bins, other)
    key = (_class_shares if bins.target.event is None else _event_rates)(upper, bins, bars)
    upper.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    upper.yaxis.set_major_formatter(_percent)
    _sizes(lower, bars)
    _name_bars(lower, bars, inches)
    if bars.n_ordinary < len(bars.x):
        gap = bars.x[bars.n_ordinary - 1 : bars.n_ordinary + 1].mean()
        for panel in (upper, lower):
            panel.axvline(gap, color=palette.APART, lw=0.8, ls=":")
    if bars.n_ordinary < bins.rule.n_bins:
        lower.set_xlabel(f"{bins.rule.n_bins:,} bins, pooled into {bars.n_ordinary}", size="small")

    figures = column_figures(bins)
    strength = f"IV {figures['iv']:.3f}" if "iv" in figures else f"V {figures['cramers_v']:.3f}"
    title = plain("" if bins.name is None else bins.name, max(int(inches * 10) - 9, 12))
    upper.set_title(title, loc="left", size="medium", weight="bold")
    upper.set_title(strength, loc="right", size="small")
    return key


def _event_rates(ax: Axes, bins: FittedBins, bars: _Bars) -> Key:
    event, key = bins.target.event or 0, Key()
    names = ["rate, with 95% interval"] if len(bars.samples) == 1 else ["fitted rows", "other rows"]
    for sample, counts in enumerate(bars.samples):
        x, sizes, colour = bars.x_of(sample), counts.sum(axis=1), _SAMPLE_COLOURS[sample]
        rates = ratio(counts[:, event], sizes)
        low, high = wilson_interval(counts[:, event], sizes)
        reach = np.maximum([rates - low, high - rates], 0)
        ax.plot(x[: bars.n_ordinary], rates[: bars.n_ordinary], color=colour, lw=1.2)
        points = ax.errorbar(x, rates, reach, fmt="o", ms=4.5, color=colour, lw=1.2)
        points[0].set_clip_on(False)
        key.append((points, names[sample]))
    base_rate = bins.counted.sums[:, event].sum() / bins.counted.sums.sum()
    base_line = ax.axhline(base_rate, color=palette.APART, lw=1, ls="--")
    ax.set_ylim(0, min(ax.get_ylim()[1] * 1.05, 1.02))
    ax.grid(axis="y", color=palette.APART, alpha=0.2)
    ax.set_ylabel(f"rate of {plain(repr(bins.target.values[event]), 20)}", size="small")
    return [*key, (base_line, f"base rate {base_rate:.1%}")]


def _class_shares(ax: Axes, bins: FittedBins, bars: _Bars) -> Key:
    for sample, counts in enumerate(bars.samples):
        shares = np.nan_to_num(ratio(palette.by_colour(counts), counts.sum(axis=1, keepdims=True)))
        bottoms = shares.cumsum(axis=1) - shares
        for share, bottom, colour in zip(shares.T, bottoms.T, palette.CLASSES, strict=False):
            ax.bar(bars.x_of(sample), share, bars.width, bottom, color=colour, alpha=0.6**sample)
    ax.set_ylim(0, 1)
    ax.set_ylabel("class share", size="small")
    named = zip(palette.CLASSES, palette.colour_names(bins.target.values), strict=False)
    key: Key = [(Patch(color=colour), plain(name, 24)) for colour, name in named]
    if len(bars.samples) > 1:
        key.insert(0, (Patch(color=palette.APART, alpha=0.45), "pale: other rows"))
    return key


def _sizes(ax: Axes, bars: _Bars) -> None:
    """Counts; or shares, to compare two samples of different sizes."""
    is_alone = len(bars.samples) == 1
    for sample, counts in enumerate(bars.samples):
        sizes = counts.sum(axis=1) if is_alone else ratio(counts.sum(axis=1), counts.sum())
        colour, alpha = _SAMPLE_COLOURS[sample], 0.5
        if counts.shape[1] > 2:  # the colours stand for classes
            colour, alpha = palette.APART, 0.75 * 0.6**sample
        ax.bar(bars.x_of(sample), sizes, bars.width, color=colour, alpha=alpha)
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(EngFormatter(sep="") if is_alone else _percent)
    ax.set_ylabel("count" if is_alone else "share", size="small")


def _name_bars(ax: Axes, bars: _Bars, inches: float) -> None:
    """On one line if there is room, else on several, else slanted."""
    longest = max(map(len, bars.names))
    every = ceil(bars.n_ordinary / max(inches * (1.9 if longest > 24 else 4), 2))
    ticks = [*range(0, bars.n_ordinary, every), *range(bars.n_ordinary, len(bars.x))]
    x, names = bars.x[ticks], [bars.names[at] for at in ticks]
    stacked = [name.replace(", ", ",\n").replace(" + ", "\n+ ") for name in names]
    room = 13 * inches / (bars.x[-1] + 1.2)  # characters
    if longest <= room:
        ax.set_xticks(x, names)
    elif all(name.count("\n") < 4 and max(map(len, name.split("\n"))) <= room for name in stacked):
        ax.set_xticks(x, stacked)
    else:
        names = [name if len(name) <= 24 else name.replace(", ", ",\n", 1) for name in names]
        ax.set_xticks(x, names, rotation=45, ha="right", rotation_mode="anchor", size="x-small")
    ax.set_xlim(-0.6, bars.x[-1] + 0.6)


def _percent(share: float, _position: object) -> str:
    return f"{100 * share:g}%"
