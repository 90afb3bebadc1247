"""What all plots share: two panels on one x axis, and users' text kept as text."""

from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pandas_chimerge._reports import palette
from pandas_chimerge._reports.chart import Chart
from pandas_chimerge._reports.text import encodable, shorten


def two_panels(ax: Axes | None, lower_share: float, size: tuple[float, float]) -> tuple[Axes, Axes]:
    """Return two panels. A given Axes becomes the upper, and gives up space to the lower."""
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    figure, space = ax.figure, ax.get_subplotspec()
    if space is None:
        left, bottom, width, height = ax.get_position().bounds
        lower = figure.add_axes((left, bottom, width, height * (lower_share - 0.03)), sharex=ax)
        ax.set_position((left, bottom + height * lower_share, width, height * (1 - lower_share)))
    else:
        grid = space.subgridspec(2, 1, height_ratios=[1 - lower_share, lower_share], hspace=0.04)
        ax.set_subplotspec(grid[0])
        lower = figure.add_subplot(grid[1], sharex=ax)
    return join_panels(ax, lower)


def join_panels(upper: Axes, lower: Axes) -> tuple[Axes, Axes]:
    """Style two panels that share an x axis, and return them."""
    upper.tick_params(axis="x", bottom=False, labelbottom=False)
    for panel in (upper, lower):
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize="small")
        panel.set_axisbelow(True)
    return upper, lower


def plain(value: object, most: int = 200) -> str:
    """Return users' text, shortened, and with no dollar sign that could start a formula."""
    return encodable(shorten(str(value), most)).replace("$", r"\$")


def legend(ax: Axes | Figure, entries: Sequence[tuple[Any, str]], **placement: Any) -> None:
    """Add a legend of these artists, each with its name."""
    handles, names = zip(*entries, strict=True)
    # Set afterwards, since matplotlib drops a name that starts with an underscore.
    box = ax.legend(handles, ["-"] * len(names), frameon=False, fontsize="small", **placement)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)


def add_titles(ax: Axes, name: Hashable, remark: str, inches: float) -> None:
    """Put the column's name above a panel of about this width, and a remark at its right."""
    room = max(int(inches * 10 - 0.7 * max(map(len, remark.splitlines()))), 12)
    ax.set_title(plain("" if name is None else name, room), loc="left", size=10, weight="bold")
    ax.set_title(remark, loc="right", size="small")


def scale_means(ax: Axes, chart: Chart) -> None:
    """Make the y axis one of the chart's means, or of its class shares."""
    ax.set_ylim(chart.mean_range if chart.wording.mean else (0, 1))
    ax.set_ylabel(plain(chart.wording.axis, 30), size="small")
    ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if chart.wording.classes:
        ax.yaxis.set_major_formatter(percent)
    else:
        ax.yaxis.set_major_formatter("{x:z,.12g}")
    if chart.wording.mean:
        ax.grid(axis="y", color=palette.APART, alpha=0.2)


def percent(share: float, _position: object) -> str:
    """Return the text of a tick on an axis of shares."""
    return f"{100 * share:g}%"
