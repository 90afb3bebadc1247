"""All the frequency tables of a frame, or of many chunks of one."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from pandas_chimerge._columns.selection import select_columns
from pandas_chimerge._columns.values import read_column
from pandas_chimerge._support.errors import listing, naming
from pandas_chimerge._support.options import FrameOptions, TargetType
from pandas_chimerge._support.threads import map_columns
from pandas_chimerge._tables.addition import add_tables
from pandas_chimerge._tables.frequency import FrequencyTable, count_column
from pandas_chimerge._targets.base import Target
from pandas_chimerge._targets.labels import naming_label, read_labels
from pandas_chimerge._targets.target_types import join_targets


@dataclass(frozen=True)
class FrameTables:
    """All that a fit needs of some rows. Those of chunks add up."""

    target: Target
    n_unlabelled: int
    tables: dict[Hashable, FrequencyTable]
    skipped: dict[Hashable, str]

    @property
    def size(self) -> int:
        """The number of rows in all the tables."""
        return sum(len(table.values) for table in self.tables.values())

    def changed(self, change: Callable[[Hashable, FrequencyTable, Target], FrequencyTable]) -> Self:
        """Return the same, with a change made to each table."""
        tables = {name: change(name, table, self.target) for name, table in self.tables.items()}
        return replace(self, tables=tables)


def count_chunk(chunk: pd.DataFrame, label: Hashable, options: FrameOptions) -> FrameTables:
    """Return the tables of a frame that is one of several."""
    rows, reserved = read_labels(chunk, label, options, is_chunk=True)
    chosen, skipped = select_columns(chunk, options.columns, reserved)
    tables = map_columns(
        lambda name: count_column(read_column(chosen[name]), rows),
        chosen,
        len(chunk),
        options.n_jobs,
    )
    return FrameTables(rows.target, rows.n_unlabelled, tables, skipped)


def add_chunks(chunks: list[FrameTables], target_type: TargetType) -> FrameTables:
    """Return the tables of all these chunks together."""
    sources = [chunk.target for chunk in chunks]
    with naming_label(sources[0].name):
        target = join_targets(sources, target_type)
    # A column that is text in any chunk would be text in the whole.
    skipped = {name: why for chunk in chunks for name, why in chunk.skipped.items()}
    names = dict.fromkeys(name for chunk in chunks for name in chunk.tables if name not in skipped)
    if absent := [name for name in names if any(name not in chunk.tables for chunk in chunks)]:
        raise KeyError(
            f"Column {listing(absent)} is in some chunks but not in others; give every chunk the "
            "same columns, or name those to bin in columns."
        )
    tables = {}
    for name in names:
        with naming(name):
            tables[name] = add_tables([chunk.tables[name] for chunk in chunks], sources, target)
    return FrameTables(target, sum(chunk.n_unlabelled for chunk in chunks), tables, skipped)


def add_as_they_come(chunks: Iterable[FrameTables], target_type: TargetType) -> FrameTables:
    """Add chunks in about twice the total's memory, in O(n log n) even if every value is new."""
    held: list[FrameTables] = []
    waiting = 0
    for chunk in chunks:
        waiting += chunk.size if held else 0
        held.append(chunk)
        if len(held) > 1 and waiting >= held[0].size:
            held, waiting = [add_chunks(held, target_type)], 0
    if not held:
        raise ValueError("There are no chunks to fit; a reader can be used only once.")
    return held[0] if len(held) == 1 else add_chunks(held, target_type)
