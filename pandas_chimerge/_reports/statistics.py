"""The figures in every report, as frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import object_array, sorts_of
from pandas_chimerge._columns.selection import column_named, positions_of, require_frame
from pandas_chimerge._rules.apply import codes_of
from pandas_chimerge._rules.fitted import FittedBins, Label, as_counted, compare_shares
from pandas_chimerge._rules.names import distinct
from pandas_chimerge._statistics.scores import table_chi_square
from pandas_chimerge._support.arrays import Array, Floats, Integers
from pandas_chimerge._support.errors import listing
from pandas_chimerge._tables.frequency import count_codes
from pandas_chimerge._targets.labels import aligned, read_target, read_weights, warn_of_unlabelled

_FIGURES = ("count", "share", "event_rate", "woe", "iv")


def bin_table(bins: FittedBins, counts: Floats) -> pd.DataFrame:
    """The report on `counts`, which are by code: the fit's own, or those of other rows."""
    label, sizes = bins.label, counts.sum(axis=1)
    whole = as_counted(counts)
    columns: dict[Any, Array] = {"count": whole.sum(axis=1), "share": ratio(sizes, sizes.sum())}
    headers = _class_headers(label)
    columns |= dict(zip(headers, whole.T, strict=True))
    if label.event is not None:
        events, others = counts[:, label.event], counts[:, 1 - label.event]
        woe, iv = compare_shares(events, others)
        columns |= {"event_rate": ratio(events, sizes), "woe": woe, "iv": iv}

    shown = codes_to_show(bins, counts)
    table = pd.DataFrame(
        {at: column[shown] for at, column in enumerate(columns.values())},
        index=pd.Index([bins.rule.labels[code] for code in shown], name=bins.name),
    )
    title = None if label.event is None else f"event: {label.classes[label.event]}"
    return table.set_axis(pd.Index(object_array(list(columns)), name=title), axis=1)


def codes_to_show(bins: FittedBins, counts: Floats) -> Integers:
    """Every bin, but for Missing and Unseen where no row is in them."""
    is_used = counts.any(axis=1) | bins.counts.any(axis=1)
    return np.flatnonzero(is_used | (np.arange(len(counts)) < bins.rule.missing_code))


def count_other_rows(bins: FittedBins, data: pd.DataFrame, label: Any) -> Floats:
    """Counts by code and class, as in the fit."""
    if label is None and bins.label.name is None:
        raise ValueError(
            "The label of the fit was not a column; pass that of these rows as label=."
        )
    target = read_target(data, bins.label.name if label is None else label, _weights_in(data, bins))
    warn_of_unlabelled(target.census)
    position = {value: at for at, value in enumerate(bins.label.classes)}
    present = target.census.classes.tolist()
    # True equals 1, but a label of booleans may well have been made as `column == 0`.
    is_recoded = label is None and not sorts_of(present) <= sorts_of(position)
    if unknown := [value for value in present if is_recoded or value not in position]:
        raise ValueError(
            f"The label {bins.label.name!r} has classes that the fit lacked: {listing(unknown)}. "
            f"Leave out those rows, or map them to {listing(bins.label.classes)}."
        )
    counts = np.zeros(bins.counts.shape)
    codes = codes_of(column_named(data, bins.name), bins)
    counts[:, [position[value] for value in present]] = count_codes(codes, len(counts), target)
    return counts


def summary(fitted: Sequence[FittedBins]) -> pd.DataFrame:
    return pd.DataFrame(map(figures_of, fitted), index=names_of(fitted))


def figures_of(bins: FittedBins) -> dict[str, Any]:
    counts, label, sizes = bins.counts, bins.label, bins.sizes
    chi2, total = table_chi_square(counts), counts.sum()
    freedom = min(np.count_nonzero(counts.any(axis=axis)) for axis in (0, 1)) - 1
    figures = {
        "kind": bins.kind,
        "bins": bins.rule.n_bins,
        "smallest_share": float(ratio(sizes.min(), sizes.sum())),
        "missing_share": bins.n_missing / total,
        "chi2": chi2,
        "cramers_v": float(np.sqrt(chi2 / (total * max(freedom, 1)))),
    }
    if label.event is not None:
        figures["iv"] = compare_shares(counts[:, 0], counts[:, 1])[1].sum()
        figures["event"] = label.classes[label.event]
    return figures | {"stopped": str(bins.stop)}


def strongest_first(fitted: Sequence[FittedBins]) -> list[tuple[FittedBins, dict[str, Any]]]:
    measured = [(bins, figures_of(bins)) for bins in fitted]
    return sorted(measured, key=lambda pair: -pair[1].get("iv", pair[1]["cramers_v"]))


def psi(fitted: Sequence[FittedBins], new: pd.DataFrame, by: Any) -> pd.DataFrame:
    """Periods x columns. Without `by`, all rows are one period."""
    positions = positions_of(new, [bins.name for bins in fitted])
    if len(new) == 0:
        raise ValueError(
            "There are no rows to compare with the fit; check the filters before this."
        )
    weights_name = _weights_in(new, fitted[0])
    weights = None if weights_name is None else read_weights(new[weights_name])
    rows_of_periods, periods = _periods(new, by)

    stability = np.empty((len(periods), len(fitted)))
    for column, (bins, at) in enumerate(zip(fitted, positions, strict=True)):
        codes, before = codes_of(new.iloc[:, at], bins), bins.counts.sum(axis=1)
        for period, rows in enumerate(rows_of_periods):
            part = None if weights is None else weights[rows]
            now: Array = np.bincount(codes[rows], part, len(before))
            stability[period, column] = compare_shares(now, before)[1].sum()
    return pd.DataFrame(stability, index=periods, columns=names_of(fitted))


def wilson_interval(events: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The 95% confidence limits of each rate."""
    z = 1.959964
    centre = (events + z**2 / 2) / (sizes + z**2)
    reach = z * np.sqrt(ratio(events * (sizes - events), sizes) + z**2 / 4) / (sizes + z**2)
    return centre - reach, centre + reach


def ratio(part: Any, whole: Any) -> Floats:
    """NaN where the whole is 0."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def names_of(fitted: Sequence[FittedBins]) -> "pd.Index[Any]":
    return pd.Index(object_array([bins.name for bins in fitted])).infer_objects()


def _class_headers(label: Label) -> list[Any]:
    """The classes themselves, unless one is named like a figure."""
    taken = [*_FIGURES, *(value for value in label.classes if isinstance(value, str))]
    return [
        distinct([f"{value} (class)"], taken)[0] if value in _FIGURES else value
        for value in label.classes
    ]


def _weights_in(data: pd.DataFrame, bins: FittedBins) -> Any:
    """Other rows are weighted if they have the column that weighted the fit."""
    require_frame(data)
    name = bins.label.weights_name
    return name if name is not None and name in data.columns.tolist() else None


def _periods(new: pd.DataFrame, by: Any) -> "tuple[list[Array | slice], pd.Index[Any]]":
    """The rows of each period, and the periods."""
    if by is None:
        return [slice(None)], pd.RangeIndex(1)
    if isinstance(by, pd.Series):
        by = aligned(by, new.index, "periods")
    elif isinstance(by, str | int) and by not in new.index.names:
        positions_of(new, [by])
    # Row numbers travel in a column, as ngroup() and indices are in another order under a Grouper.
    number: Any = object()
    numbered = pd.concat([new, pd.Series(np.arange(len(new)), new.index, name=number)], axis=1)
    grouped = numbered.groupby(by, observed=True, dropna=False)[number]
    rows = {period: numbers.to_numpy() for period, numbers in grouped if len(numbers)}
    return list(rows.values()), pd.Index(list(rows)).set_names(grouped.size().index.names)
