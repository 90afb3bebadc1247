"""Frequency tables to and from the shape that pd.crosstab gives."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import sorted_positions
from pandas_chimerge._columns.selection import require_frame
from pandas_chimerge._columns.values import Series, kind_of, read_column
from pandas_chimerge._support.arrays import Floats
from pandas_chimerge._support.errors import naming
from pandas_chimerge._tables.frequency import FrequencyTable, count_column, refuse_too_many_cells
from pandas_chimerge._targets.labels import Census, read_target


def to_crosstab(table: FrequencyTable, series: Series, census: Census) -> pd.DataFrame:
    """With the values back in the column's own type and order."""
    dtype, values = series.dtype, table.values
    if table.scale.kind == "category":
        if isinstance(dtype, pd.CategoricalDtype):
            table = table.take(np.argsort(dtype.categories.get_indexer(pd.Index(values))))
        else:
            table = table.take(np.array(sorted_positions(values.tolist()), np.intp))
        index = pd.Index(table.values)
    elif dtype.kind == "O":
        objects = series.dropna().drop_duplicates()
        read, first = np.unique(read_column(objects).values, return_index=True)
        index = pd.Index(objects.iloc[first[np.searchsorted(read, values)]].array, dtype=dtype)
    else:
        index = table.scale.decode(values + 0)  # adding 0 turns -0.0 into 0.0

    if dtype == np.dtype(object):
        index = index.infer_objects()
    elif dtype != np.dtype("float16"):  # which no index can hold
        index = index.astype(dtype.subtype if isinstance(dtype, pd.SparseDtype) else dtype)
    seen = np.flatnonzero(table.counts.any(axis=0))
    counts = table.counts[:, seen].astype(np.int64 if census.whole_counts else np.float64)
    return pd.DataFrame(counts, index.rename(series.name), census.classes[seen])


def from_crosstab(crosstab: pd.DataFrame) -> tuple[Hashable, FrequencyTable, Census]:
    require_frame(crosstab)
    name = crosstab.index.name
    with naming(name):
        refuse_too_many_cells(*crosstab.shape)
        counts = _read_counts(crosstab)
        _refuse_margins(crosstab, counts)

    # Each cell is a weighted row, so a table is read by the same rules as a frame.
    rows, labels = np.nonzero(counts)
    values = pd.Series(crosstab.index.to_flat_index().take(rows))
    classes = pd.Series(crosstab.columns.to_flat_index().take(labels))
    target = read_target(pd.DataFrame(index=values.index), classes, counts[rows, labels])
    with naming(name):
        return name, count_column(read_column(values), target), target.census


def _read_counts(crosstab: pd.DataFrame) -> Floats:
    counts = np.zeros(crosstab.shape)
    for at, (label, cells) in enumerate(crosstab.items()):
        if kind_of(cells) != "number":
            raise TypeError(
                f"the counts of class {label!r} are not numbers; keep the values in the index, "
                "and a column of counts for each class."
            )
        counts[:, at] = read_column(cells).values
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise ValueError(
            "the table has negative, missing or infinite counts; correct them, with .fillna(0) "
            "for empty cells."
        )
    return counts


def _refuse_margins(crosstab: pd.DataFrame, counts: Floats) -> None:
    """A margin is a row or column that sums the others and is named as a total or unlike them."""
    on_both_axes = set(crosstab.columns).intersection(_texts(crosstab.index))
    for axis, lines in ((crosstab.index, counts), (crosstab.columns, counts.T)):
        texts = _texts(axis)
        for name, at in texts.items():
            is_named_total = name.lower() in ("all", "sum") or "total" in name.lower()
            is_odd_one_out = len(texts) == 1 < len(axis)
            if (is_named_total and is_odd_one_out) or (
                (is_named_total or is_odd_one_out or name in on_both_axes)
                and np.allclose(2 * lines[at], lines.sum(axis=0), rtol=1e-9, atol=0)
            ):
                raise ValueError(
                    f"{name!r} in the table is a margin, which totals the others; drop it, or call "
                    "pd.crosstab without margins=True."
                )


def _texts(axis: "pd.Index[Any]") -> dict[str, int]:
    if axis.dtype.kind in "iufmM":
        return {}
    return {name: at for at, name in enumerate(axis.tolist()) if isinstance(name, str)}
