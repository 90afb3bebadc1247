"""The last merges of a column: what each cost, and how long each cut survived."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, StrMethodFormatter

from pandas_chimerge.bins.names import edge_names
from pandas_chimerge.reports import palette
from pandas_chimerge.reports.canvas import legend, plain, two_panels

_LAST_MERGES = 15


def plot_merges(
    name: Hashable, merges: pd.DataFrame, threshold: float, n_kept: int, ax: Axes | None
) -> Axes:
    """`merges` runs on to one interval; the options in force keep `n_kept`."""
    upper, lower = two_panels(ax, 0.55, (7.5, 5.6))
    last = merges.tail(_LAST_MERGES)
    # A merge is drawn at the number of intervals that it starts from: the fewest with its cut.
    x, scores = last["n_intervals"].to_numpy() + 1, last["chi2"].to_numpy()
    colours = np.where(x <= n_kept, palette.MAIN, palette.APART)
    right = len(last) + 1.5

    upper.plot(x, scores, color=palette.APART, lw=1)
    upper.scatter(x, scores, c=colours, zorder=3, clip_on=False)
    upper.set_yscale("symlog", linthresh=1, linscale=0.3)
    upper.set_ylim(0, 1.5 * max(scores.max(initial=1), threshold))
    upper.yaxis.set_major_locator(LogLocator(subs=(1,) if scores.max(initial=1) > 2000 else (1, 3)))
    upper.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    upper.grid(axis="y", color=palette.APART, alpha=0.2)
    upper.set_ylabel("χ² of the weakest cut", size="small")
    upper.set_title(plain(name, 60), loc="left", size="medium", weight="bold")

    for panel in (lower, upper):
        stop = panel.axvspan(
            min(n_kept, right + 1) - 0.3,
            min(n_kept, right + 1) + 0.3,
            color=palette.MAIN,
            alpha=0.15,
            lw=0,
        )
    handles: list[Artist] = [stop]
    names = [f"these options stop at {n_kept:,}"]
    if threshold:
        handles.append(upper.axhline(threshold, color=palette.CONTRAST, lw=1.2, ls="--"))
        names.append(f"threshold {threshold:.2f}")
    legend(
        upper, handles, names, loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0
    )

    cuts = pd.Index(last["cut"])
    order = np.argsort(last.index.to_numpy())
    rows = np.arange(len(last))
    lower.hlines(rows, x[order], right, colors=colours[order].tolist(), lw=2)
    lower.scatter(x[order], rows, c=colours[order], s=18, zorder=3)
    lower.set_yticks(rows, [plain(cut, 32) for cut in edge_names(cuts[order])])
    lower.set_ylabel("cut", size="small")
    lower.set_xticks(np.arange(1, len(last) + 2))
    lower.set_xlim(0.5, right)
    lower.set_xlabel("number of intervals", size="small")
    return upper
