"""The arguments of each entry point: its own, and every option. They make its signature."""

from collections.abc import Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pandas_chimerge._support.options import FrameOptions, Output, RowValues

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class FitCall(FrameOptions):
    """The arguments of `fit`."""

    frame: pd.DataFrame
    label: RowValues


@dataclass(eq=False, repr=False, kw_only=True)
class FitTransformCall(FitCall):
    """The arguments of `fit_transform`."""

    output: Output = "interval"
    suffix: str | None = None


@dataclass(eq=False, repr=False)
class CutCall(FrameOptions):
    """The arguments of `cut`."""

    series: "pd.Series[Any]"
    label: RowValues
    _: KW_ONLY
    output: Output = "interval"


@dataclass(eq=False, repr=False)
class FitTableCall(FrameOptions):
    """The arguments of `fit_table`."""

    table: pd.DataFrame


@dataclass(eq=False, repr=False)
class FitChunksCall(FrameOptions):
    """The arguments of `fit_chunks`."""

    chunks: Iterable[pd.DataFrame]
    label: Hashable


@dataclass(eq=False, repr=False)
class HistoryCall(FrameOptions):
    """The arguments of `history`."""

    frame: pd.DataFrame
    column: Hashable
    label: RowValues


@dataclass(eq=False, repr=False, kw_only=True)
class PlotHistoryCall(HistoryCall):
    """The arguments of `plot_history`."""

    ax: "Axes | None" = None
