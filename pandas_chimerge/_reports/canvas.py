"""What all plots share: two panels on one x axis, and users' text kept as text."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pandas_chimerge._reports.text import shorten


def two_panels(ax: Axes | None, lower_share: float, size: tuple[float, float]) -> tuple[Axes, Axes]:
    """The given Axes becomes the upper panel, and gives part of its space to the lower."""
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
    upper.tick_params(axis="x", bottom=False, labelbottom=False)
    for panel in (upper, lower):
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize="small")
        panel.set_axisbelow(True)
    return upper, lower


def plain(value: object, most: int) -> str:
    """Escape the dollar signs, between which matplotlib would set a formula."""
    return shorten(str(value), most).replace("$", r"\$")


def legend(ax: Axes | Figure, entries: Sequence[tuple[Any, str]], **placement: Any) -> None:
    handles, names = zip(*entries, strict=True)
    # Set afterwards, since matplotlib drops a name that starts with an underscore.
    box = ax.legend(handles, ["-"] * len(names), frameon=False, fontsize="small", **placement)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)
