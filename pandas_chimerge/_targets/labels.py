"""The label and the weights: which rows count towards which class, and for how much."""

from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable, is_list_like

from pandas_chimerge._columns.scales import is_number_type, sorted_positions
from pandas_chimerge._columns.selection import Reserved, column_named, require_frame
from pandas_chimerge._columns.values import Series, factorize, kind_of, looks_numeric, read_column
from pandas_chimerge._support.arrays import Array, Floats, Integers, is_whole
from pandas_chimerge._support.errors import listing, naming, warn

MOST_CLASSES = 1_000
_WEIGHT_RANGE = (1e-30, 1e30)  # keeps the sixth powers in a score within float64


@dataclass(frozen=True)
class Census:
    """What is known of the label apart from its rows. Those of chunks add up."""

    classes: "pd.Index[Any]"  # those that occur, in order, under the label's name
    weights_name: Hashable = None
    whole_counts: bool = True
    n_labelled: float = 0  # rows, or their weight if that is more
    n_unlabelled: int = 0


@dataclass(frozen=True)
class Target:
    census: Census
    rows: list[Integers]  # of each class
    weights: list[Floats] | None  # of those rows
    reserved: Reserved


def read_target(frame: pd.DataFrame, label: Any, weights: Any) -> Target:
    if label is None:
        raise TypeError("label is required: the name of a column, a Series or an array.")
    labels, reserved = _per_row(frame, label, "label")
    if weights is None:
        classes, rows = _group_by_class(labels)
        n_rows = sum(map(len, rows))
        return Target(
            Census(classes, None, True, n_rows, len(frame) - n_rows), rows, None, reserved
        )

    series, also_reserved = _per_row(frame, weights, "weights")
    values = read_weights(series, labels)
    n_weighted = int(np.count_nonzero(values != 0))
    if n_weighted == len(values):
        classes, rows = _group_by_class(labels)
    else:
        counted = np.flatnonzero(values)
        classes, rows = _group_by_class(labels.iloc[counted])
        rows = [counted[positions] for positions in rows]
    by_class = [values.take(positions) for positions in rows]
    n_rows = sum(map(len, rows))
    census = Census(
        classes,
        series.name,
        whole_counts=all(is_whole(part[:100]) and is_whole(part) for part in by_class),
        n_labelled=max(n_rows, sum(float(part.sum()) for part in by_class)),
        n_unlabelled=n_weighted - n_rows,
    )
    return Target(census, rows, by_class, also_reserved | reserved)


def read_weights(series: Series, labels: "Series | None" = None) -> Floats:
    """A row that lacks its label may lack its weight too."""
    with _naming(series.name, "weights"):
        if series.dtype.kind == "b":
            series = series.astype("Float64")
        if kind_of(series) != "number":
            raise TypeError("weights must be numbers; convert them with pd.to_numeric.")
        _, weights, missing, _ = read_column(series, exact=False)
        if missing.any() and (labels is None or (factorize(labels[missing])[0] >= 0).any()):
            raise ValueError(
                "some weights are missing (NaN); fill them, with 0 to leave a row out."
            )
        lightest, heaviest = _WEIGHT_RANGE
        if weights.min(initial=1) >= lightest and weights.max(initial=1) <= heaviest:
            return weights
        if len(unusual := weights[((weights < lightest) & (weights != 0)) | (weights > heaviest)]):
            raise ValueError(
                f"weights cannot be negative or infinite, and must be 0 or from {lightest} to "
                f"{heaviest}, but one is {unusual[0]}; correct or rescale them."
            )
    return weights


def add_censuses(censuses: list[Census]) -> Census:
    filled = [census.classes for census in censuses if len(census.classes)]
    classes = filled[0].append(filled[1:]).unique() if filled else censuses[0].classes
    with _naming(classes.name):
        _refuse_too_many(len(classes))
        _refuse_mixed_reading(filled)
    return Census(
        classes.take(_class_order(classes)),
        censuses[0].weights_name,
        all(census.whole_counts for census in censuses),
        sum(census.n_labelled for census in censuses),
        sum(census.n_unlabelled for census in censuses),
    )


def check_fit_for_binning(census: Census) -> None:
    """Refuse a label that cannot guide a fit, and say how many rows lack one."""
    classes = census.classes.tolist()
    if not classes and not census.n_unlabelled:
        raise ValueError("There are no rows to fit; the frame is empty, or every weight is zero.")
    with _naming(census.classes.name):
        if len(classes) < 2:
            found = f"only one class, {classes[0]!r}" if classes else "only missing values"
            raise ValueError(f"the label has {found}; fit on rows of at least two classes.")
        fractional = any(is_number_type(type(value)) and value % 1 for value in classes)
        if len(classes) > 10 and (fractional or len(classes) > census.n_labelled / 2):
            raise ValueError(
                f"the label looks continuous or like an id ({len(classes):,} classes: "
                f"{listing(classes, 3)}); give a label of classes, or make one with pd.qcut."
            )
    warn_of_unlabelled(census)


def warn_of_unlabelled(census: Census) -> None:
    if census.n_unlabelled:
        name = "" if census.classes.name is None else f" {census.classes.name!r}"
        warn(f"Left out {census.n_unlabelled} row(s) in which the label{name} is missing.")


def _per_row(frame: pd.DataFrame, given: Any, option: str) -> tuple[Series, Reserved]:
    """A value for each row of the frame, and the column that they come from, if any."""
    require_frame(frame)
    if isinstance(given, pd.Series):
        series = aligned(given, frame.index, option)
        if given.name is None or given.name not in frame.columns.tolist():
            return series, {}
        if series.equals(frame[given.name]):
            return series, {given.name: None}
        # Such as frame["delay"] > 15. That name must not stand for it in other frames.
        why = f"the {option} Series has its name, so may derive from it: name it in columns"
        return series.rename(None), {given.name: why}
    if is_hashable(given) and (isinstance(given, tuple) or not is_list_like(given)):
        return column_named(frame, given), {given: None}
    if isinstance(given, dict | set) or getattr(given, "ndim", 1) != 1:
        raise TypeError(f"{option} must be the name of a column, a Series or a 1-D array.")
    series = pd.Series(given)
    if len(series) != len(frame):
        raise ValueError(
            f"{option} has {len(series)} values for {len(frame)} rows; give one for each row, "
            "or the name of a column."
        )
    return series, {}


def aligned(series: Series, index: "pd.Index[Any]", option: str) -> Series:
    if series.index.equals(index):
        return series
    name = option if series.name is None else f"{option} {series.name!r}"
    remedy = "Give it the frame's index, or pass .to_numpy() to match by position."
    if not series.index.is_unique:
        raise ValueError(f"The {name} cannot be aligned, as its index has duplicates. {remedy}")
    positions = series.index.get_indexer(index)
    if (positions < 0).any():
        absent = listing(index[positions < 0].tolist())
        raise ValueError(f"The index of the {name} is missing the rows {absent}. {remedy}")
    return series.iloc[positions].set_axis(index)


def _group_by_class(labels: Series) -> "tuple[pd.Index[Any], list[Integers]]":
    with _naming(labels.name):
        codes, classes = _zeros_and_ones(labels) or _hashed(labels)
    by_code: Any = pd.Categorical.from_codes(codes, pd.RangeIndex(len(classes)), validate=False)
    groups: Any = pd.Series(codes, copy=False).groupby(by_code, observed=False).indices
    order = _class_order(classes)
    return classes.take(order).infer_objects().rename(labels.name), [groups[at] for at in order]


def _zeros_and_ones(labels: Series) -> "tuple[Array, pd.Index[Any]] | None":
    """The commonest label is its own codes, so it needs no hashing."""
    if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "biu" and len(labels):
        values = labels.to_numpy()
        if values.min() == 0 and values.max() == 1:
            return values.astype(np.int8), pd.Index(np.array([0, 1], values.dtype))
    return None


def _hashed(labels: Series) -> "tuple[Array, pd.Index[Any]]":
    if len(labels) > 100_000:  # spare an id column the full count
        _refuse_too_many(len(factorize(labels.iloc[:5_000])[1]))
    codes, classes = factorize(labels)
    _refuse_too_many(len(classes))
    return codes, classes


def _class_order(classes: "pd.Index[Any]") -> Array:
    if isinstance(classes, pd.CategoricalIndex):
        return np.argsort(classes.codes)
    return np.array(sorted_positions(classes.tolist()), np.intp)


def _refuse_mixed_reading(chunks: "list[pd.Index[Any]]") -> None:
    """A reader that meets one word in a chunk makes 0 into "0" throughout that chunk."""
    texts = [[value for value in classes if isinstance(value, str)] for classes in chunks]
    for text in () if all(texts) else chain(*texts):
        if looks_numeric([text]) or text.lower() in ("true", "false"):
            raise TypeError(
                f"the label is text such as {text!r} in one chunk, but not in another; "
                "give the reader one dtype for it."
            )


def _refuse_too_many(n_classes: int) -> None:
    if n_classes > MOST_CLASSES:
        raise ValueError(
            f"the label has more than {MOST_CLASSES:,} classes, so it looks continuous or like an "
            "id; give a label of fewer classes, or make one with pd.qcut."
        )


def _naming(name: Hashable, option: str = "label") -> AbstractContextManager[None]:
    return naming(option if name is None else name)
