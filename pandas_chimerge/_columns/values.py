"""A column of any dtype, as plain values on a scale."""

import datetime as dt
import re
import sys
from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pandas_chimerge._columns.scales import FLOAT_WIDTHS, Kind, Scale, is_number_type, object_array
from pandas_chimerge._support.arrays import Array, Mask

Series: TypeAlias = "pd.Series[Any]"

_KINDS: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "M": "datetime",
    "m": "timedelta",
}
_NUMBER_AS_TEXT = re.compile(r"\s*[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")


class Column(NamedTuple):
    """A column as plain arrays, whatever dtype it came in."""

    scale: Scale
    values: Array  # arbitrary where missing; for categories, positions in `categories`
    missing: Mask
    categories: Sequence[Any] = ()


def kind_of(series: Series) -> Kind:
    """Return how a column is binned: as numbers, dates, durations or categories."""
    dtype = series.dtype
    if isinstance(dtype, pd.ArrowDtype) and dtype.kind == "O":
        return "number" if is_number_type(dtype.type) or series.isna().all() else "category"
    if dtype.kind == "c":
        raise TypeError("complex numbers have no order; bin their size or their real part.")
    if dtype != np.dtype(object):
        return _KINDS.get(dtype.kind, "category")
    if infer_dtype(series, skipna=True) == "string" and series.iloc[:100].notna().any():
        return "category"
    types = set(map(type, series.dropna().to_numpy()))
    if all(map(is_number_type, types)):
        return "number"
    if all(issubclass(kind, dt.date | np.datetime64) for kind in types):
        return "datetime"
    if all(issubclass(kind, dt.timedelta | np.timedelta64) for kind in types):
        return "timedelta"
    return "category"


def read_column(series: Series, *, exact: bool = True) -> Column:
    """Return a column as plain arrays. With `exact`, refuse integers that float64 would round."""
    kind = kind_of(series)
    if kind == "category":
        return read_categories(series)
    return _read_numbers(series, exact) if kind == "number" else _read_times(series, kind)


def read_categories(series: Series) -> Column:
    """Return a column of any dtype as categories."""
    series = _from_arrow(series) if "dictionary" in str(series.dtype) else series
    if isinstance(series.dtype, pd.CategoricalDtype):
        categories = series.dtype.categories.tolist()
        orders = frozenset([tuple(categories)] if series.dtype.ordered else [])
        codes = series.cat.codes.to_numpy()
        return Column(Scale("category", orders=orders), codes, codes < 0, categories)

    if isinstance(series.dtype, pd.StringDtype):  # whose Index would take longer than the hashing
        codes, texts = series.array.factorize()
        return Column(Scale("category"), codes, codes < 0, np.asarray(texts, object).tolist())
    codes, uniques = factorize(series)
    return Column(Scale("category"), codes, codes < 0, uniques.tolist())


def categories_of(series: Series) -> "pd.Index[Any] | None":
    """Return the categories of a categorical column, or None for any other."""
    return series.dtype.categories if isinstance(series.dtype, pd.CategoricalDtype) else None


def uncategorized(series: Series, categories: "pd.Index[Any]") -> Series:
    """Return a categorical's values. Floats keep their width, and integers stay exact."""
    return series.astype(categories.dtype if categories.dtype.kind == "f" else object)


def factorize(series: Series) -> "tuple[Array, pd.Index[Any]]":
    """Return codes, with -1 for every sort of missing value, and the distinct values."""
    if series.dtype.kind == "f" and series.dtype != np.dtype(float):
        series = pd.Series(_read_numbers(series, exact=False).values)  # float16; NaN beside null
    try:
        codes, uniques = series.factorize()
    except (TypeError, NotImplementedError) as error:
        raise TypeError(
            f"to be counted, the argument must be made of strings, numbers or other hashables "
            f"({error}); convert it, as with .astype(str)."
        ) from None
    return codes, cast("pd.Index[Any]", uniques)


def on_scale(value: Any, scale: Scale) -> Any:
    """Return a user's value as a float or a Fraction of ticks; None if it is of another kind."""
    if scale.kind == "number":
        is_number = is_number_type(type(value)) and not sys.float_info.max < abs(value) < inf
        return float(value) + 0.0 if is_number else None
    column = read_column(pd.Series(object_array([value]), dtype=object), exact=False)
    if column.scale.holds != scale.holds:
        return None
    return scale.ticks_of(int(column.values[0]), column.scale.unit)


def looks_numeric(categories: Sequence[Any]) -> bool:
    """Return whether these are mostly numbers, with some stored as text."""
    sample = categories[:100]
    as_text = sum(isinstance(v, str) and bool(_NUMBER_AS_TEXT.fullmatch(v)) for v in sample)
    as_numbers = sum(is_number_type(type(value)) for value in sample)
    return as_text > 0 and as_text + as_numbers > len(sample) / 2


def _read_numbers(series: Series, exact: bool) -> Column:
    dtype = series.dtype
    if isinstance(dtype, pd.SparseDtype):
        return _read_numbers(pd.Series(np.asarray(series)), exact)
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        values = series.to_numpy().astype(np.float64, copy=False)
    elif dtype.kind == "O":
        # Through Python's float(): pyarrow's own cast of a decimal can be off in the last bit.
        values = _objects_to_floats(series.astype(object))
    else:
        values = series.to_numpy(np.float64, na_value=np.nan)
    if exact and dtype.kind != "f":
        _refuse_rounded_integers(series, values)
    width = f"float{8 * getattr(dtype, 'itemsize', 8)}" if dtype.kind == "f" else "float64"
    scale = Scale("number", width if width in FLOAT_WIDTHS else "float64")
    return Column(scale, values, np.isnan(values))


def _objects_to_floats(series: Series) -> Array:
    try:
        return np.where(series.isna(), np.nan, series.to_numpy()).astype(np.float64)
    except OverflowError:
        raise ValueError("it holds integers beyond the range of float64; rescale them.") from None


def _refuse_rounded_integers(series: Series, values: Array) -> None:
    large = (np.abs(values) >= 2.0**53).nonzero()[0]
    if len(large) == 0:
        return
    for value in series.iloc[large].drop_duplicates().astype(object):
        if isinstance(value, int | np.integer) and int(value) != float(value):
            raise ValueError(
                f"the integer {value} is beyond 2**53, where interval edges (float64) cannot tell "
                "neighbours apart. Subtract an offset, use pd.to_datetime for epoch times, accept "
                "rounding with .astype(float), or leave the column out."
            )


def _read_times(series: Series, kind: Kind) -> Column:
    if is_arrow := isinstance(series.dtype, pd.ArrowDtype):
        series = _from_arrow(series)
    elif isinstance(series.dtype, pd.SparseDtype):
        series = pd.Series(np.asarray(series))
    elif series.dtype == np.dtype(object):
        series = _objects_to_times(series, kind)
    times: Any = series.array
    scale = Scale(
        kind, times.unit, getattr(times, "tz", None), from_arrow=is_arrow and kind == "timedelta"
    )
    return Column(scale, times.view("i8"), times.isna())


def _objects_to_times(series: Series, kind: Kind) -> Series:
    box = pd.Timestamp if kind == "datetime" else pd.Timedelta
    present = [box(value) for value in series.dropna().drop_duplicates()]
    zones = {str(zone): zone for zone in (getattr(value, "tzinfo", None) for value in present)}
    if "None" in zones and len(zones) > 1:
        raise ValueError("it mixes dates with and without a time zone; use tz_localize on those.")
    # Microseconds reach the year 9999, a usual stand-in for "never".
    needs_nanoseconds = any(value.unit == "ns" and value.value % 1_000 for value in present)
    unit: Any = "ns" if needs_nanoseconds else "us"
    series = series.where(series.notna(), None)
    if "None" in zones:
        return series.astype(np.dtype(f"{kind}64[{unit}]"))
    zone = zones.popitem()[1] if len(zones) == 1 else dt.UTC
    return series.astype(pd.DatetimeTZDtype(unit, zone))


def _from_arrow(series: Series) -> Series:
    import pyarrow

    converted: Series = pyarrow.array(series).to_pandas(date_as_object=False)
    return converted
