"""All the frequency tables of a frame, or of many chunks of one."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pandas_chimerge._columns.selection import select_columns
from pandas_chimerge._columns.values import read_column
from pandas_chimerge._support.errors import listing, naming
from pandas_chimerge._support.threads import map_columns
from pandas_chimerge._tables.addition import add_tables
from pandas_chimerge._tables.frequency import FrequencyTable, count_column
from pandas_chimerge._targets.labels import Census, add_censuses, read_target


@dataclass(frozen=True)
class Tally:
    census: Census
    tables: dict[Hashable, FrequencyTable]
    skipped: dict[Hashable, str]

    @property
    def size(self) -> int:
        return sum(len(table.values) for table in self.tables.values())

    def changed(self, change: Callable[[Hashable, FrequencyTable], FrequencyTable]) -> Self:
        return replace(self, tables={name: change(name, t) for name, t in self.tables.items()})


def count_frame(
    frame: pd.DataFrame, label: Any, weights: Any, columns: Any, n_jobs: int | None
) -> Tally:
    target = read_target(frame, label, weights)
    chosen, skipped = select_columns(frame, columns, target.reserved)
    tables = map_columns(
        lambda name: count_column(read_column(chosen[name]), target), chosen, len(frame), n_jobs
    )
    return Tally(target.census, tables, skipped)


def add_tallies(tallies: list[Tally]) -> Tally:
    census = add_censuses([tally.census for tally in tallies])
    position = {value: at for at, value in enumerate(census.classes.tolist())}
    class_positions = [
        np.array([position[value] for value in tally.census.classes.tolist()], np.intp)
        for tally in tallies
    ]
    # A column that is text in any chunk would be text in the whole.
    skipped = {name: why for tally in tallies for name, why in tally.skipped.items()}
    names = dict.fromkeys(name for tally in tallies for name in tally.tables if name not in skipped)
    if absent := [name for name in names if any(name not in tally.tables for tally in tallies)]:
        raise KeyError(
            f"Column {listing(absent)} is in some chunks but not in others; give every chunk the "
            "same columns, or name those to bin in columns."
        )
    tables = {}
    for name in names:
        with naming(name):
            parts = [tally.tables[name] for tally in tallies]
            tables[name] = add_tables(parts, class_positions, len(position))
    return Tally(census, tables, skipped)


def add_as_they_come(tallies: Iterable[Tally]) -> Tally:
    """Hold about twice the total's memory, and stay O(n log n) even if every value is new."""
    held: list[Tally] = []
    waiting = 0
    for tally in tallies:
        waiting += tally.size if held else 0
        held.append(tally)
        if len(held) > 1 and waiting >= held[0].size:
            held, waiting = [add_tallies(held)], 0
    if not held:
        raise ValueError("There are no chunks to fit; a reader can be used only once.")
    return held[0] if len(held) == 1 else add_tallies(held)
