"""Inputs with a value for each row of a frame, such as the label and the weights."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable, is_list_like

from pandas_chimerge._columns.selection import Reserved, column_named, require_frame
from pandas_chimerge._columns.values import Series, factorize
from pandas_chimerge._support.errors import listing

_ROWS_COMPARED_FIRST = 500
_ROWS_OF_A_RENAMED_VALUE = 20  # on average; with fewer, two columns can pair off by chance


def per_row(frame: pd.DataFrame, given: Any, option: str) -> tuple[Series, Reserved]:
    """Return the values of a name, Series or array, and the columns that they come from."""
    require_frame(frame)
    if isinstance(given, pd.Series):
        series = aligned(given, frame.index, option)
        if given.name is None or given.name not in frame.columns.tolist():
            return series, {}
        if series.equals(frame[given.name]):
            return series, {given.name: None}
        # Such as frame["delay"] > 15. That name must not stand for it in other frames.
        why = f"the {option} Series has its name, so may derive from it: name it in columns"
        return series.rename(None), {given.name: why}
    if is_hashable(given) and (isinstance(given, tuple) or not is_list_like(given)):
        return column_named(frame, given), {given: None}
    if isinstance(given, dict | set) or getattr(given, "ndim", 1) != 1:
        raise TypeError(f"{option} must be the name of a column, a Series or a 1-D array.")
    series = pd.Series(given)
    if len(series) != len(frame):
        raise ValueError(
            f"{option} has {len(series)} values for {len(frame)} rows; give one for each row, "
            "or the name of a column."
        )
    return series, {}


def aligned(series: Series, index: "pd.Index[Any]", option: str) -> Series:
    """Return the Series in the order of the index, which it must cover."""
    if series.index.equals(index):
        return series
    name = option if series.name is None else f"{option} {series.name!r}"
    remedy = "Give it the frame's index, or pass .to_numpy() to match by position."
    if not series.index.is_unique:
        raise ValueError(f"The {name} cannot be aligned, as its index has duplicates. {remedy}")
    positions = series.index.get_indexer(index)
    if (positions < 0).any():
        absent = listing(index[positions < 0].tolist())
        raise ValueError(f"The index of the {name} is missing the rows {absent}. {remedy}")
    return series.iloc[positions].set_axis(index)


def copies_of(series: Series, frame: pd.DataFrame, option: str) -> Reserved:
    """Return the columns that hold the same as a Series, as when it was made by `.to_numpy()`."""
    why = f"it holds the same as the {option}: name it in columns to bin it all the same"
    head = series.iloc[:_ROWS_COMPARED_FIRST]
    return {
        name: why
        for at, (name, column) in enumerate(frame.iloc[:_ROWS_COMPARED_FIRST].items())
        if _are_alike(head, column) and _are_alike(series, frame.iloc[:, at])
    }


def _are_alike(series: Series, column: Series) -> bool:
    """Return whether they have equal values, or a few values that only go by other names."""
    try:
        (codes, values), (own_codes, own_values) = factorize(series), factorize(column)
    except (TypeError, ValueError):  # such as lists, which can be neither a label nor binned
        return False
    if len(values) != len(own_values) or not np.array_equal(codes, own_codes):
        return False
    return (
        len(values) * _ROWS_OF_A_RENAMED_VALUE <= len(series)
        or values.tolist() == own_values.tolist()
    )
