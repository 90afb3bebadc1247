"""Add the frequency tables of a column's chunks, which may differ in dtype and classes."""

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import FLOAT_WIDTHS, LAST_TICK, NANOSECONDS, Scale
from pandas_chimerge._support.arrays import Array, Integers
from pandas_chimerge._tables.frequency import FrequencyTable, empty_table


def add_tables(
    tables: list[FrequencyTable], class_positions: list[Integers], n_classes: int
) -> FrequencyTable:
    """`class_positions` says where each table's classes are among all `n_classes`."""
    missing = np.zeros(n_classes)
    for table, labels in zip(tables, class_positions, strict=True):
        missing[labels] += table.missing

    # A chunk with no values says nothing of the column's type: readers make it float.
    filled = [at for at, table in enumerate(tables) if len(table.values)] or [0]
    scale = _common_scale([tables[at].scale for at in filled])
    parts = [_values_on(scale, tables[at]) for at in filled]
    if scale.kind == "category":
        rows_in_sum, values = pd.factorize(np.concatenate(parts))
    else:
        values, rows_in_sum = np.unique(np.concatenate(parts), return_inverse=True)
    positions = np.split(rows_in_sum, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
    counts = empty_table(len(values), n_classes)
    for at, rows in zip(filled, positions, strict=True):
        for label, class_counts in zip(class_positions[at], tables[at].counts.T, strict=True):
            np.add.at(counts[:, label], rows, class_counts)
    return FrequencyTable(scale, values, counts, missing)


def _common_scale(scales: list[Scale]) -> Scale:
    first = scales[0]
    for other in scales:
        if other.holds != first.holds:
            raise TypeError(
                f"it holds {first.holds} in one chunk and {other.holds} in another; "
                "give the reader one dtype for it."
            )
    units = {scale.unit for scale in scales}
    unit = min(units, key=NANOSECONDS.__getitem__ if first.is_time else FLOAT_WIDTHS.index)
    orders = frozenset().union(*(scale.orders for scale in scales))
    return Scale(first.kind, unit, first.zone, orders)


def _values_on(scale: Scale, table: FrequencyTable) -> Array:
    if not scale.is_time or scale.unit == table.scale.unit:
        return table.values
    factor = int(scale.ticks_of(1, table.scale.unit))
    if np.abs(table.values).max() > LAST_TICK // factor:
        raise ValueError(
            f"one chunk has times in {scale.unit} and another has times beyond that unit's range; "
            "give them one unit with .dt.as_unit."
        )
    return table.values * factor
