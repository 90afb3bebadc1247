"""The frequency table of one column: its distinct values, counted by class."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pandas_chimerge.arrays import Array, Floats, Integers
from pandas_chimerge.columns.scales import Scale, object_array
from pandas_chimerge.columns.target import Target
from pandas_chimerge.columns.values import Column
from pandas_chimerge.merging.intervals import row_totals

MOST_CELLS = 500_000_000


@dataclass(frozen=True)
class FrequencyTable:
    scale: Scale
    values: Array  # rising; categories are objects, in no order
    counts: Floats  # values x classes
    missing: Floats  # by class

    def as_column(self) -> Column:
        """The distinct values, in the form that a rule bins."""
        nowhere = np.zeros(len(self.values), np.bool_)
        if self.scale.kind == "category":
            return Column(self.scale, np.arange(len(self.values)), nowhere, self.values.tolist())
        return Column(self.scale, self.values, nowhere)

    def take(self, rows: Array) -> "FrequencyTable":
        counts = self.counts.take(rows, axis=0)
        return FrequencyTable(self.scale, self.values.take(rows), counts, self.missing)


def count_column(column: Column, target: Target) -> FrequencyTable:
    if column.scale.kind == "category":
        # Code -1 counts in the first row.
        counts = count_codes(column.values.astype(np.intp) + 1, len(column.categories) + 1, target)
        seen = np.flatnonzero(row_totals(counts[1:]))
        values = object_array(column.categories)[seen]
        return FrequencyTable(column.scale, values, counts[1:][seen], counts[0].copy())

    missing = np.zeros(len(target.rows))
    any_missing = column.missing.any()
    runs, run_counts = [], []
    for label, rows in enumerate(target.rows):
        weights = target.weights[label] if target.weights else None
        if any_missing:
            absent = column.missing.take(rows)
            missing[label] = np.count_nonzero(absent) if weights is None else weights[absent].sum()
            present = np.flatnonzero(~absent)
            rows, weights = rows.take(present), None if weights is None else weights.take(present)
        run, run_count = _count_distinct(column.values[rows], weights)
        runs.append(run)
        run_counts.append(run_count)

    values, positions = union(runs)
    counts = empty_table(len(values), len(target.rows))
    for label, (at, run_count) in enumerate(zip(positions, run_counts, strict=True)):
        counts[:, label][at] = run_count
    return FrequencyTable(column.scale, values, counts, missing)


def count_codes(codes: Array, n_codes: int, target: Target) -> Floats:
    counts = empty_table(n_codes, len(target.rows))
    for label, rows in enumerate(target.rows):
        weights = target.weights[label] if target.weights else None
        counts[:, label] = np.bincount(codes.take(rows), weights, n_codes)
    return counts


def empty_table(n_values: int, n_classes: int) -> Floats:
    refuse_too_many_cells(n_values, n_classes)
    return np.zeros((n_values, n_classes))


def refuse_too_many_cells(n_values: int, n_classes: int) -> None:
    if n_values * n_classes > MOST_CELLS:
        raise ValueError(
            f"{n_values:,} distinct values by {n_classes:,} classes is past the limit of "
            f"{MOST_CELLS:,} cells; round the values, or use fewer classes."
        )


def union(runs: list[Array]) -> tuple[Array, list[Integers]]:
    """The distinct values of rising runs (or of categories), and where each run's are in them."""
    joined = np.concatenate(runs) if runs else np.empty(0)
    if joined.dtype == object:
        positions, values = pd.factorize(joined)
    else:
        order = np.argsort(joined, kind="stable")  # which merges runs, in O(n log runs)
        joined = joined.take(order)
        is_new = _differs_from_previous(joined)
        values = joined if is_new.all() else joined[is_new]
        positions = np.empty(len(order), np.intp)
        positions[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return values, np.split(positions, np.cumsum([len(run) for run in runs])[:-1])[: len(runs)]


def _count_distinct(values: Array, weights: Floats | None) -> tuple[Array, Array | float]:
    """Sorts `values` in place."""
    if weights is None:
        values.sort()
    else:
        order = np.argsort(values)
        values, weights = values.take(order), weights.take(order)
    is_new = _differs_from_previous(values)
    if is_new.all():
        return values, 1.0 if weights is None else weights
    heads = np.flatnonzero(is_new)
    if weights is None:
        return values.take(heads), np.diff(heads, append=len(values))
    return values.take(heads), np.add.reduceat(weights, heads)


def _differs_from_previous(values: Array) -> Array:
    differs = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs
