"""Apply fitted bins to a frame, in any of the outputs."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from pandas_chimerge.arrays import Integers
from pandas_chimerge.bins.fitted import FittedBins
from pandas_chimerge.bins.rule import GroupRule, overwrite
from pandas_chimerge.columns.selection import positions_of
from pandas_chimerge.columns.values import Series
from pandas_chimerge.errors import naming, warn
from pandas_chimerge.options import Output, check_choice

# Before pandas 3, a shallow copy of a frame would pass edits back to the original.
COPY_DEEPLY = int(pd.__version__.split(".")[0]) < 3


def transform(
    frame: pd.DataFrame, fitted: Sequence[FittedBins], output: Output, suffix: str | None
) -> pd.DataFrame:
    check_output(output, suffix)
    positions = positions_of(frame, [bins.name for bins in fitted])
    codes = [codes_of(frame.iloc[:, at], bins) for at, bins in zip(positions, fitted, strict=True)]
    for column, bins in zip(codes, fitted, strict=True):
        _warn_of_unseen(column, bins)

    names = frame.columns.take(positions)
    if suffix is not None:
        names = _suffixed(names, suffix, frame.columns)
    binned = as_frame(codes, fitted, output, frame.index, names)
    if suffix is not None:
        binned = pd.concat([frame, binned], axis=1)
    elif positions != list(range(frame.shape[1])):
        binned = _joined(frame, binned, positions)
    binned.attrs = deepcopy(frame.attrs)
    return binned


def _joined(frame: pd.DataFrame, binned: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    others = np.delete(np.arange(frame.shape[1]), positions)
    joined = pd.concat([frame.take(others, axis=1), binned], axis=1)
    return joined.take(np.argsort(np.append(others, positions)), axis=1)


def check_output(output: Output, suffix: str | None = None) -> None:
    check_choice("output", output, Output)
    if not isinstance(suffix, str | None):
        raise TypeError(f"suffix must be text, such as '_bin', not {suffix!r}.")


def codes_of(series: Series, bins: FittedBins) -> Integers:
    with naming(bins.name):
        return bins.rule.codes(bins.rule.read(series))


def as_frame(
    codes: Sequence[Integers],
    fitted: Sequence[FittedBins],
    output: Output,
    index: "pd.Index[Any]",
    names: "pd.Index[Any]",
) -> pd.DataFrame:
    pairs = list(zip(codes, fitted, strict=True))
    if output in ("interval", "label"):
        arrays = {at: _categorical(*pair, output) for at, pair in enumerate(pairs)}
        frame = pd.DataFrame(arrays, index=index, copy=False)
        frame.columns = names
        return frame
    block = np.empty((len(pairs), len(index)), np.int64 if output == "code" else np.float64)
    for row, (column, bins) in zip(block, pairs, strict=True):
        if output == "code":
            row[:] = column
        else:
            bins.woe.take(column, out=row, mode="clip")
    return pd.DataFrame(block.T, index=index, columns=names, copy=False)


def _categorical(codes: Integers, bins: FittedBins, output: Output) -> "pd.Categorical[Any]":
    rule = bins.rule
    if output == "label":
        return pd.Categorical.from_codes(codes, dtype=rule.label_dtype, validate=False)
    overwrite(codes, codes >= rule.n_bins, -1)
    return pd.Categorical.from_codes(codes, dtype=rule.interval_dtype, validate=False)


def _warn_of_unseen(codes: Integers, bins: FittedBins) -> None:
    if isinstance(bins.rule, GroupRule) and (
        n_unseen := np.count_nonzero(codes == bins.rule.unseen_code)
    ):
        warn(f"Column {bins.name!r}: {n_unseen} row(s) hold a category unseen in the fit.")


def _suffixed(names: "pd.Index[Any]", suffix: str, taken: "pd.Index[Any]") -> "pd.Index[Any]":
    new: list[Hashable]
    if isinstance(names, pd.MultiIndex):
        new = [(*name[:-1], f"{name[-1]}{suffix}") for name in names]
    else:
        new = [f"{name}{suffix}" for name in names]
    used = set(taken)
    for name in new:
        if name in used:
            raise ValueError(f"Column {name!r} would appear twice; choose another suffix.")
        used.add(name)
    return pd.Index(new).set_names(names.names)
