"""The frequency table of one column: its distinct values, each with its sums."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import Scale, object_array
from pandas_chimerge._columns.values import Column
from pandas_chimerge._support.arrays import Array, Floats
from pandas_chimerge._tables.interleave import Run, interleave
from pandas_chimerge._targets.labels import LabelledRows
from pandas_chimerge._targets.parts import Part, sum_by_code

MOST_CELLS = 500_000_000


@dataclass(frozen=True)
class FrequencyTable:
    """The distinct values of a column, each with the sums that its target asks for."""

    scale: Scale
    values: Array  # rising; categories are objects, in no order
    sums: Floats  # a row for each value
    missing: Floats  # the same sums, of the rows without a value
    rows: Floats | None = None  # the real rows of each value, if there may be sampling weights

    def as_column(self) -> Column:
        """Return the distinct values, in the form that a rule bins."""
        nowhere = np.zeros(len(self.values), np.bool_)
        if self.scale.kind == "category":
            return Column(self.scale, np.arange(len(self.values)), nowhere, self.values.tolist())
        return Column(self.scale, self.values, nowhere)

    def take(self, positions: Array) -> Self:
        """Return the table of the values at these positions."""
        values, sums = self.values.take(positions), self.sums.take(positions, axis=0)
        rows = None if self.rows is None else self.rows.take(positions)
        return replace(self, values=values, sums=sums, rows=rows)

    def pooled(self, heads: Array) -> Self:
        """Return the table with each run of values summed under its first, which `heads` gives."""
        values, sums = self.values.take(heads), np.add.reduceat(self.sums, heads)
        rows = None if self.rows is None else np.add.reduceat(self.rows, heads)
        return replace(self, values=values, sums=sums, rows=rows)


def count_column(column: Column, labelled: LabelledRows) -> FrequencyTable:
    """Return the frequency table of a column."""
    parts = labelled.parts
    if labelled.counts_rows:  # as one more column of sums, which is then set apart
        parts = [*parts, Part(np.concatenate([np.empty(0, int), *(p.rows for p in parts)]), None)]
    count = _count_categories if column.scale.kind == "category" else _count_ordered
    values, sums, missing = count(column, parts)
    if labelled.counts_rows:
        return FrequencyTable(
            column.scale, values, sums[:, :-1].copy(), missing[:-1], sums[:, -1].copy()
        )
    return FrequencyTable(column.scale, values, sums, missing)


def _count_categories(column: Column, parts: list[Part]) -> tuple[Array, Floats, Floats]:
    n_codes = len(column.categories) + 1
    refuse_too_many_cells(n_codes, sum(part.width for part in parts))
    sums = sum_by_code(np.add(column.values, 1, dtype=np.intp), n_codes, parts)  # missing is -1
    seen = np.flatnonzero(sums[1:].any(axis=1))
    return object_array(column.categories)[seen], sums[1:][seen], sums[0].copy()


def _count_ordered(column: Column, parts: list[Part]) -> tuple[Array, Floats, Floats]:
    values, any_missing = np.ascontiguousarray(column.values), column.missing.any()
    runs, missing = [], [np.empty(0)]
    for part in parts:
        absent = column.missing.take(part.rows) if any_missing else None
        missing.append(np.zeros(part.width) if absent is None else part.where(absent).totals())
        rows, terms = part if absent is None else part.where(~absent)
        runs.append(_count_distinct(values.take(rows), terms))
    return *_join_runs(runs), np.concatenate(missing)


def empty_table(n_values: int, width: int) -> Floats:
    """Return a table of zeros, unless it would be too large."""
    refuse_too_many_cells(n_values, width)
    return np.zeros((n_values, width))


def refuse_too_many_cells(n_values: int, width: int) -> None:
    """Refuse a table past the stated limit, before its memory is taken."""
    if n_values * width > MOST_CELLS:
        raise ValueError(
            f"{n_values:,} distinct values by {width:,} classes or sums is past the limit of "
            f"{MOST_CELLS:,} cells; round the values, or use fewer classes."
        )


def _count_distinct(values: Array, terms: Floats | None) -> Run:
    """Return the distinct values in rising order, and their sums. May sort `values` in place."""
    if terms is None:
        values.sort()
    else:
        if _has_few_distinct(values):
            codes, values = pd.factorize(values, size_hint=4_096)
            terms = np.array([np.bincount(codes, row) for row in terms], np.float64)
        order = np.argsort(values)
        values, terms = values.take(order), terms.T.take(order, axis=0)
    is_new = _differs_from_previous(values)
    if is_new.all():
        return values, np.ones((len(values), 1)) if terms is None else terms
    heads = np.flatnonzero(is_new)
    if terms is None:
        return values.take(heads), np.diff(heads, append=len(values)).astype(np.float64)[:, None]
    return values.take(heads), np.add.reduceat(terms, heads)


def _has_few_distinct(values: Array) -> bool:
    """A guess, which affects only speed: hashing beats sorting while its table stays in cache."""
    times_seen = np.bincount(pd.factorize(values[:: len(values) // 2_000 + 1])[0])
    once, twice = (np.count_nonzero(times_seen == times) for times in (1, 2))
    return bool(len(times_seen) + once**2 / (2 * twice + 2) < 50_000)  # Chao's estimator


def _differs_from_previous(values: Array) -> Array:
    differs = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def _join_runs(runs: list[Run]) -> Run:
    if not runs:
        return np.empty(0), np.empty((0, 0))
    n_values = sum(len(values) for values, _ in runs)  # at most
    width = sum(sums.shape[1] for _, sums in runs)
    if n_values * width > MOST_CELLS:
        joined = np.sort(np.concatenate([values for values, _ in runs]))
        n_values = int(np.count_nonzero(_differs_from_previous(joined)))
        refuse_too_many_cells(n_values, width)
    return interleave(runs, n_values)
