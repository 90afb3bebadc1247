"""Add the frequency tables of a column's chunks, which may differ in dtype and in target."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import FLOAT_WIDTHS, LAST_TICK, NANOSECONDS, Scale, sorts_of
from pandas_chimerge._columns.widths import stored
from pandas_chimerge._support.arrays import Array
from pandas_chimerge._tables.frequency import FrequencyTable, empty_table
from pandas_chimerge._targets.base import Target


def add_tables(
    tables: Sequence[FrequencyTable], sources: Sequence[Target], target: Target
) -> FrequencyTable:
    """Return the table of all chunks. `sources` are their targets, and `target` joins those."""
    chunks = list(zip(tables, sources, strict=True))
    missing = np.sum([target.converted(t.missing[None], source)[0] for t, source in chunks], axis=0)

    # A chunk with no values says nothing of the column's type: readers make it float.
    filled = [chunk for chunk in chunks if len(chunk[0].values)] or chunks[:1]
    scale = _common_scale([table.scale for table, _ in filled])
    parts = [_values_on(scale, table) for table, _ in filled]
    if scale.kind == "category":
        _refuse_mixed_reading(parts)
        rows_in_sum, values = pd.factorize(np.concatenate(parts))
    else:
        values, rows_in_sum = np.unique(np.concatenate(parts), return_inverse=True)
    positions = np.split(rows_in_sum, np.cumsum([len(part) for part in parts[:-1]], dtype=int))
    sums = empty_table(len(values), len(missing))
    rows = None if filled[0][0].rows is None else np.zeros(len(values))
    for (table, source), own in zip(filled, positions, strict=True):
        for column, added in zip(sums.T, target.converted(table.sums, source).T, strict=True):
            np.add.at(column, own, added)
        if rows is not None and table.rows is not None:
            np.add.at(rows, own, table.rows)
    return FrequencyTable(scale, values, sums, missing, rows)


def _common_scale(scales: list[Scale]) -> Scale:
    first = scales[0]
    for other in scales:
        if other.holds != first.holds:
            raise _mixed(first.holds, other.holds)
    units = {scale.unit for scale in scales}
    unit = min(units, key=NANOSECONDS.__getitem__ if first.is_time else FLOAT_WIDTHS.index)
    orders = frozenset().union(*(scale.orders for scale in scales))
    return Scale(first.kind, unit, first.zone, orders)


def _values_on(scale: Scale, table: FrequencyTable) -> Array:
    if scale.unit == table.scale.unit:
        return table.values
    if not scale.is_time:  # the rule will compare at the narrowest width
        return stored(table.values, scale.unit)
    factor = int(scale.ticks_of(1, table.scale.unit))
    if np.abs(table.values).max() > LAST_TICK // factor:
        raise ValueError(
            f"one chunk has times in {scale.unit} and another has times beyond that unit's range; "
            "give them one unit with .dt.as_unit."
        )
    return table.values * factor


def _refuse_mixed_reading(chunks: list[Array]) -> None:
    """A reader that meets one word in a chunk makes True into "True" throughout that chunk."""
    if all(len(values) == 0 or isinstance(values[0], str) for values in chunks):
        return
    sorts = [sorts_of(values.tolist()) for values in chunks]
    for own in sorts if any("text" in own for own in sorts) else ():
        if own <= {"booleans", "numbers"}:
            raise _mixed(" and ".join(sorted(own)), "text")


def _mixed(one: str, other: str) -> TypeError:
    return TypeError(
        f"it holds {one} in one chunk and {other} in another; give the reader one dtype for it."
    )
