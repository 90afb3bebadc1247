"""Hold the tables of chunks without their zeros, if the label has many classes.

Most cells of such a table are 0. Held in full, the chunks could use up the memory long before
their total is known to be past the limit of cells.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from pandas_chimerge._support.arrays import Array, Floats
from pandas_chimerge._support.threads import import_whole
from pandas_chimerge._tables.cells import refuse_too_many_cells
from pandas_chimerge._tables.frequency import MOST_NARROW_COLUMNS, FrequencyTable


def packed(table: FrequencyTable) -> FrequencyTable:
    """Return the table with sparse sums, if it is wide. It can then only be added or unpacked."""
    if table.sums.shape[1] <= MOST_NARROW_COLUMNS:
        return table
    return replace(table, sums=_csr_array(table.sums))


def unpacked(table: FrequencyTable) -> FrequencyTable:
    """Return the table with its sums as a plain array."""
    sums: Any = table.sums
    return table if isinstance(sums, np.ndarray) else replace(table, sums=sums.toarray())


def add_packed(pieces: list[tuple[Any, Array, Floats]], n_values: int, width: int) -> Any:
    """Return the sparse total of some tables' sums.

    With the sums of each come the places of its rows in the total, and the matrix that takes its
    columns to those of the total.
    """
    refuse_too_many_cells(n_values, width)
    rows, columns, amounts = [], [], []
    for sums, places, conversion in pieces:
        cells = (_csr_array(sums) @ _csr_array(conversion)).tocoo()
        rows.append(places[cells.row])
        columns.append(cells.col)
        amounts.append(cells.data)
    where = np.concatenate(rows), np.concatenate(columns)
    return _csr_array((np.concatenate(amounts), where), shape=(n_values, width))


def _csr_array(cells: Any, **options: Any) -> Any:
    return import_whole("scipy.sparse").csr_array(cells, **options)
