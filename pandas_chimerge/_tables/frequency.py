"""The frequency table of one column: its distinct values, counted by class."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import Scale, object_array
from pandas_chimerge._columns.values import Column
from pandas_chimerge._support.arrays import Array, Floats, row_totals
from pandas_chimerge._tables.interleave import Run, interleave
from pandas_chimerge._targets.labels import Target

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
        counts = count_codes(
            np.add(column.values, 1, dtype=np.intp), len(column.categories) + 1, target
        )
        seen = np.flatnonzero(row_totals(counts[1:]))
        values = object_array(column.categories)[seen]
        return FrequencyTable(column.scale, values, counts[1:][seen], counts[0].copy())

    missing = np.zeros(len(target.rows))
    values, any_missing = np.ascontiguousarray(column.values), column.missing.any()
    runs = []
    for label, rows in enumerate(target.rows):
        weights = target.weights[label] if target.weights else None
        if any_missing:
            absent = column.missing.take(rows)
            missing[label] = np.count_nonzero(absent) if weights is None else weights[absent].sum()
            present = np.flatnonzero(~absent)
            rows, weights = rows.take(present), None if weights is None else weights.take(present)
        run, run_count = _count_distinct(values.take(rows), weights)
        runs.append((run, run_count.reshape(-1, 1)))

    values, counts = _join_runs(runs)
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


def _count_distinct(values: Array, weights: Floats | None) -> tuple[Array, Floats]:
    """The distinct values in rising order, and their counts. May sort `values` in place."""
    if weights is None:
        values.sort()
    else:
        if _has_few_distinct(values):
            codes, values = pd.factorize(values, size_hint=4_096)
            weights = cast(Floats, np.bincount(codes, weights))
        order = np.argsort(values)
        values, weights = values.take(order), weights.take(order)
    is_new = _differs_from_previous(values)
    if is_new.all():
        return values, np.ones(len(values)) if weights is None else weights
    heads = np.flatnonzero(is_new)
    if weights is None:
        return values.take(heads), np.diff(heads, append=len(values)).astype(np.float64)
    return values.take(heads), np.add.reduceat(weights, heads)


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
    if n_values * len(runs) > MOST_CELLS:
        joined = np.sort(np.concatenate([values for values, _ in runs]))
        n_values = int(np.count_nonzero(_differs_from_previous(joined)))
        refuse_too_many_cells(n_values, len(runs))
    return interleave(runs, n_values)
