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

_MOST_ROWS_WITH_TERMS = 2**19  # in a run; argsort slows down once they outgrow the cache


class Run(NamedTuple):
    """A piece of a frequency table, such as one class."""

    values: Array  # distinct and rising
    sums: Floats  # a row for each value
    rows: Floats  # the number of rows that hold each value, as a table of one column
    first_column: int  # of the table, at which these sums belong


def sorted_runs(values: Array, parts: list[Part]) -> list[Run]:
    """Return one or more runs for each part, given a value for each row of the frame."""
    n_rows = sum(len(part.rows) for part in parts)
    pieces = sorted(_pieces(parts, n_rows), key=lambda piece: -len(piece[0].rows))
    sort = partial(_sorted_run, values)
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


def _sorted_run(column: Array, piece: tuple[Part, int]) -> Run:
    (rows, terms), first_column = piece
    values = column.take(rows)
    if terms is None:
        values.sort()
        values, _, counts = _distinct(values)
        return Run(values, counts, counts, first_column)

    if _has_few_distinct(values):
        codes, values = pd.factorize(values, size_hint=4_096)
        order = np.argsort(values)
        sums = np.array([np.bincount(codes, row) for row in (None, *terms)], np.float64).T[order]
        return Run(values.take(order), sums[:, 1:].copy(), sums[:, :1].copy(), first_column)

    order = np.argsort(values)
    values, heads, counts = _distinct(values.take(order))
    sums = np.empty((len(values), len(terms)))
    for total, row in zip(sums.T, terms, strict=True):
        total[:] = row.take(order) if heads is None else np.add.reduceat(row.take(order), heads)
    return Run(values, sums, counts, first_column)


def _distinct(values: Array) -> tuple[Array, Array | None, Floats]:
    """Return each sorted value once, its first position (None if none repeats), and its count."""
    is_new = np.ones(len(values) + 1, np.bool_)
    np.not_equal(values[1:], values[:-1], out=is_new[1:-1])
    if is_new.all():
        return values, None, np.ones((len(values), 1))
    edges = is_new.nonzero()[0]
    counts = np.subtract(edges[1:], edges[:-1], dtype=np.float64)
    return values.take(edges[:-1]), edges[:-1], counts.reshape(-1, 1)


def _has_few_distinct(values: Array) -> bool:
    """Guess, for speed alone: hashing beats sorting while its table stays in the cache."""
    times_seen = np.bincount(pd.factorize(values[:: len(values) // 2_000 + 1])[0])
    once, twice = (np.count_nonzero(times_seen == times) for times in (1, 2))
    return bool(len(times_seen) + once**2 / (2 * twice + 2) < 50_000)  # Chao's estimator
