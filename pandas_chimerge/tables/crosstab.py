"""Frequency tables to and from the shape that pd.crosstab gives."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from pandas_chimerge.arrays import Floats
from pandas_chimerge.columns.scales import sorted_positions
from pandas_chimerge.columns.selection import require_frame
from pandas_chimerge.columns.target import Census, read_target
from pandas_chimerge.columns.values import Series, kind_of, read_column
from pandas_chimerge.errors import naming
from pandas_chimerge.tables.frequency import FrequencyTable, count_column, refuse_too_many_cells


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
    """A margin is a last row or column that sums the others, and is named unlike them."""
    if counts.size == 0:
        return
    last_names = crosstab.index[-1], crosstab.columns[-1]
    for names, lines in ((crosstab.index, counts), (crosstab.columns, counts.T)):
        last = names[-1]
        is_named_as_total = isinstance(last, str) and (
            last.lower() in ("all", "total", "sum")
            or last_names[0] == last_names[1]
            or not isinstance(names[0], str)
        )
        if is_named_as_total and np.allclose(lines[-1], lines[:-1].sum(axis=0), rtol=1e-9, atol=0):
            raise ValueError(
                f"{last!r} in the table is a margin: it sums the others. Drop it, or call "
                "pd.crosstab without margins=True."
            )
