"""Split the rows of a frame into periods, by anything that `groupby` takes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pandas_chimerge._columns.per_row import aligned
from pandas_chimerge._columns.selection import positions_of
from pandas_chimerge._support.arrays import Integers


class Periods(NamedTuple):
    """The periods that have rows, and the position among them of each row's period."""

    keys: "pd.Index[Any]"
    codes: Integers  # len(keys) for a row in no period, as a Grouper leaves one with no time


def read_periods(frame: pd.DataFrame, by: Any) -> Periods:
    """Return the periods of a frame's rows. A missing key is a period of its own."""
    if isinstance(by, pd.Series):
        by = aligned(by, frame.index, "periods")
    elif isinstance(by, str | int) and by not in frame.index.names:
        positions_of(frame, [by])
    # Row numbers travel in a column, as ngroup() and indices are in another order under a Grouper.
    number: Any = object()
    numbers = pd.Series(np.arange(len(frame)), frame.index, name=number)
    grouped = pd.concat([frame, numbers], axis=1).groupby(by, observed=True, dropna=False)[number]
    rows = {period: own.to_numpy() for period, own in grouped if len(own)}
    codes = np.full(len(frame), len(rows))
    for code, own_rows in enumerate(rows.values()):
        codes[own_rows] = code
    return Periods(pd.Index(list(rows)).set_names(grouped.size().index.names), codes)
