"""Which columns of a frame are binned, and why the others are not."""

import difflib
from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any, TypeAlias

import pandas as pd
from pandas.api.types import is_hashable, is_list_like

from pandas_chimerge._columns.values import Series, kind_of, looks_numeric
from pandas_chimerge._support.errors import listing

# Columns that are the label, the weights or the exposure (None), or that one of those seems to
# come from (with the reason to skip them).
Reserved: TypeAlias = dict[Hashable, str | None]


def require_frame(frame: object) -> None:
    """Refuse anything but a pandas DataFrame."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")


def positions_of(frame: pd.DataFrame, names: Iterable[Hashable]) -> list[int]:
    """Return where each name is. Names that are not asked for may repeat."""
    require_frame(frame)
    columns = frame.columns.tolist()
    positions = {name: at for at, name in enumerate(columns)}
    repeated = {name for at, name in enumerate(columns) if positions[name] != at}
    found = []
    for name in names:
        if not is_hashable(name):
            raise TypeError(f"Expected the name of a column, not a {type(name).__name__}.")
        if name not in positions:
            raise KeyError(_no_such_column(name, columns))
        if name in repeated:
            raise ValueError(f"Column {name!r} appears more than once; rename or drop the copies.")
        found.append(positions[name])
    return found


def column_named(frame: pd.DataFrame, name: Hashable) -> Series:
    """Return the one column that has this name."""
    return frame.iloc[:, positions_of(frame, [name])[0]]


def as_names(columns: Any, available: Collection[Hashable]) -> list[Hashable]:
    """Return the `columns` option as a list. A tuple may itself be one name."""
    if not is_list_like(columns) or (isinstance(columns, tuple) and columns in list(available)):
        return [columns]
    if isinstance(columns, set | frozenset):
        return sorted(columns, key=repr)
    return list(dict.fromkeys(columns.tolist() if hasattr(columns, "tolist") else columns))


def names_columns(frame: pd.DataFrame, columns: Any) -> bool:
    """Return whether the `columns` option names columns, rather than leaves the choice to us."""
    require_frame(frame)
    is_all = isinstance(columns, str) and columns == "all" and "all" not in frame.columns.tolist()
    return columns is not None and not is_all


def select_columns(
    frame: pd.DataFrame, columns: Any, reserved: Reserved, *, is_chunk: bool = False
) -> tuple[dict[Hashable, Series], dict[Hashable, str]]:
    """Return the columns to bin, and why each other is skipped, the label and the like aside."""
    taken = {name for name, why in reserved.items() if why is None}
    others = [(name, series) for name, series in frame.items() if name not in taken]
    if names_columns(frame, columns):
        names = as_names(columns, frame.columns)
        wanted = set(names)
        skipped = {name: "not in columns" for name, _ in others if name not in wanted}
        if clash := wanted & taken:
            raise ValueError(
                f"Column {clash.pop()!r} is the label, the weights or the exposure, so it cannot "
                "be binned too; choose other columns, or columns='all'."
            )
    else:
        reasons = [(name, reserved.get(name)) for name, _ in others]
        if columns is None:
            reasons = [
                (name, reserved.get(name) or _why_not_by_default(series, is_chunk))
                for name, series in others
            ]
        skipped = {name: why for name, why in reasons if why}
        names = [name for name, why in reasons if not why]
    positions_of(frame, names)
    by_name = dict(others)
    return {name: by_name[name] for name in names}, skipped


def _why_not_by_default(series: Series, is_chunk: bool) -> str | None:
    if series.dtype.kind == "c":
        return "complex numbers have no order"
    kind = kind_of(series)
    if kind == "number":
        return None
    if is_chunk and series.iloc[:100].isna().all() and series.isna().all():
        return None  # it says nothing of the column's type, so the other chunks decide
    if kind != "category":
        return f"{kind}: name it in columns to bin it"
    if isinstance(series.dtype, pd.CategoricalDtype):
        return "categorical: name it in columns to group it"
    sample = series.iloc[:10_000].dropna().iloc[:100].tolist()
    if looks_numeric(sample):
        return 'numbers stored as text: convert it with pd.to_numeric(..., errors="coerce")'
    types = sorted({"text" if isinstance(v, str) else type(v).__name__ for v in sample})
    return f"{' and '.join(types) or 'text'}: name it in columns to group it"


def _no_such_column(name: Hashable, columns: Sequence[Hashable]) -> str:
    close = difflib.get_close_matches(str(name), [c for c in columns if isinstance(c, str)], n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(columns) or 'none'}."
    return f"Column {name!r} is not in the frame. {hint}"
