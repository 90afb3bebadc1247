"""Sort the rows of a column into runs: distinct values in rising order, each with its sums."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from pandas_chimerge._support.arrays import Array, Floats
from pandas_chimerge._support.threads import map_parts, n_spans_for
from pandas_chimerge._targets.parts import Part

_MOST_ROWS_WITH_TERMS = 2**19  # in a run; more would outgrow the cache, and leave a core idle


class Run(NamedTuple):
    """A piece of a frequency table, such as one class."""

    values: Array  # distinct and rising
    sums: Floats  # a row for each value
    rows: Floats | None  # if asked for: how many hold each value, as a table of one column
    first_column: int  # of the table, at which these sums belong


def sorted_runs(values: Array, parts: list[Part], counts_rows: bool) -> list[Run]:
    """Return one or more runs for each part, given a value for each row of the frame."""
    n_rows = sum(len(part.rows) for part in parts)
    pieces = sorted(_pieces(parts, n_rows), key=lambda piece: -len(piece[0].rows))
    sort = partial(_sorted_run, values, counts_rows)
    return map_parts(sort, pieces) if n_spans_for(n_rows) > 1 else list(map(sort, pieces))


def _pieces(parts: list[Part], n_rows: int) -> Iterator[tuple[Part, int]]:
    """Cut long parts up, so that each core has work. Yield each piece with its first column."""
    first_column = 0
    for part in parts:
        rows, terms = part
        if terms is None:
            n_pieces = round(n_spans_for(n_rows) * len(rows) / max(n_rows, 1))
        else:  # the order of float sums must not depend on the number of cores
            n_pieces = ceil(len(rows) / _MOST_ROWS_WITH_TERMS)
        n_pieces = max(n_pieces, 1)
        for start, end in pairwise(len(rows) * at // n_pieces for at in range(n_pieces + 1)):
            yield (
                Part(rows[start:end], None if terms is None else terms[:, start:end]),
                first_column,
            )
        first_column += part.width


def _sorted_run(column: Array, counts_rows: bool, piece: tuple[Part, int]) -> Run:
    (rows, terms), first_column = piece
    values = column.take(rows)
    if terms is None:
        values.sort()
        distinct, heads = _distinct(values)
        counts = _run_lengths(heads, len(values))
        return Run(distinct, counts, counts if counts_rows else None, first_column)

    if has_few_distinct(values):
        codes, values = pd.factorize(values, size_hint=4_096)
        order = np.argsort(values)
        hashed = np.column_stack([np.bincount(codes, row).take(order) for row in terms])
        held = np.bincount(codes).take(order)[:, None].astype(np.float64) if counts_rows else None
        return Run(values.take(order), hashed.astype(np.float64, copy=False), held, first_column)

    order = _rising_order(values)
    values, heads = _distinct(values.take(order))
    sums = np.empty((len(values), len(terms)))
    for total, row in zip(sums.T, terms, strict=True):
        total[:] = row.take(order) if heads is None else np.add.reduceat(row.take(order), heads)
    return Run(values, sums, _run_lengths(heads, len(order)) if counts_rows else None, first_column)


def _rising_order(values: Array) -> Array:
    """Return ``np.argsort(values, kind="stable")``, in half the time of any kind of argsort.

    Plain sorting is far quicker, so each value's position rides along in its lowest bits.
    """
    low_bits = (1 << len(values).bit_length()) - 1
    keys = np.add(values, 0.0, dtype=np.float64).view(np.int64)  # adding 0 turns -0.0 into 0.0
    keys ^= (keys >> 63) & (2**63 - 1)  # negative floats, as integers, would sort backwards
    keys &= ~low_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= low_bits
    # Values that differ only in those bits may be out of order. A stable sort mends a few quickly.
    nearly = values.take(keys)
    return keys if (nearly[:-1] <= nearly[1:]).all() else keys.take(nearly.argsort(kind="stable"))


def _distinct(values: Array) -> tuple[Array, Array | None]:
    """Return each of the sorted values once, and where it first stands; None if none repeats."""
    is_new = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_new[1:])
    if is_new.all():
        return values, None
    heads = is_new.nonzero()[0]
    return values.take(heads), heads


def _run_lengths(heads: Array | None, n_rows: int) -> Floats:
    if heads is None:
        return np.ones((n_rows, 1))
    lengths = np.empty((len(heads), 1))
    lengths[:-1, 0], lengths[-1] = heads[1:] - heads[:-1], n_rows - heads[-1]
    return lengths


def has_few_distinct(values: Array) -> bool:
    """Guess, for speed alone, whether a table of the distinct values would stay in the cache."""
    times_seen = np.unique(values[:: len(values) // 2_000 + 1], return_counts=True)[1]
    once, twice = (np.count_nonzero(times_seen == times) for times in (1, 2))
    return bool(len(times_seen) + once**2 / (2 * twice + 2) < 50_000)  # Chao's estimator
