"""Orders that come from the counts alone, so that the classes' names change no result."""

import numpy as np

from pandas_chimerge.arrays import Floats, Integers
from pandas_chimerge.merging.intervals import row_totals


def without_class_names(counts: Floats) -> Floats:
    """The classes that occur, in an order that depends only on their counts."""
    columns = [column for column in counts.T if column.any()]
    return np.column_stack(sorted(columns, key=lambda column: column.astype(">f8").tobytes()))


def order_by_profile(counts: Floats) -> Integers:
    """Order categories so that those with like class shares are neighbours.

    The order is that of the first axis of correspondence analysis: for two classes, of the rate.
    """
    counts = without_class_names(counts)
    sizes = row_totals(counts)
    shares = counts / sizes[:, None]
    if counts.shape[1] <= 2:
        return np.argsort(shares[:, 0], kind="stable")

    base = counts.sum(axis=0) / sizes.sum()
    deviations = (shares - base) / np.sqrt(base)
    axis = np.linalg.eigh(deviations.T @ (deviations * sizes[:, None])).eigenvectors[:, -1]
    positions = np.round(deviations @ axis, 10)
    positions *= np.sign(positions[np.argmax(np.abs(positions))])  # an axis has no sign of its own
    return np.lexsort((*shares.T, positions))
