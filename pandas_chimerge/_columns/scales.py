"""What the plain numbers that stand for a column's values mean, and how to get the values back."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from pandas_chimerge._support.arrays import Array

Kind: TypeAlias = Literal["number", "datetime", "timedelta", "category"]

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
FLOAT_WIDTHS = ("float16", "float32", "float64")
LAST_TICK = 2**63 - 1


@dataclass(frozen=True)
class Scale:
    """The kind, unit and zone of a column, which say what its plain numbers stand for.

    Numbers are held as float64, and times as int64 ticks: since 1970 in UTC, for dates.
    """

    kind: Kind
    unit: str = "float64"  # the length of a tick; for numbers, the width that they came in
    zone: dt.tzinfo | None = None
    orders: frozenset[tuple[Any, ...]] = frozenset()  # of ordered categoricals
    from_arrow: bool = False  # of durations: pandas writes those to SQL in ns, whatever their unit

    @property
    def is_time(self) -> bool:
        """Whether the values are dates or durations."""
        return self.kind in ("datetime", "timedelta")

    @property
    def dtype(self) -> type:
        """The type of the plain numbers."""
        return np.int64 if self.is_time else np.float64

    @property
    def holds(self) -> str:
        """What the values are, in words. Scales that hold the same thing can be compared."""
        if self.kind == "datetime":
            return f"dates with{'' if self.zone else 'out'} a time zone"
        return {"number": "numbers", "timedelta": "durations", "category": "categories"}[self.kind]

    def decode(self, values: Array) -> "pd.Index[Any]":
        """Return plain numbers as the values that they stand for."""
        if self.is_time:
            values = values.astype(f"{self.kind}64[{self.unit}]")
        if self.zone is not None:
            return pd.DatetimeIndex(values, tz="UTC").tz_convert(self.zone)
        index: pd.Index[Any] = pd.Index(values)
        return index

    def ticks_of(self, ticks: int, unit: str) -> Fraction:
        """Return ticks of another unit, exactly, in ticks of this one."""
        return Fraction(ticks * NANOSECONDS[unit], NANOSECONDS[self.unit])


def is_number_type(kind: type) -> bool:
    """Return whether values of this type are binned as numbers. Booleans are not."""
    return issubclass(kind, Real | Decimal) and not issubclass(kind, bool | np.timedelta64)


def sorts_of(values: Iterable[Any]) -> set[str]:
    """Return which of text, bytes, numbers, booleans and other values are present."""

    def sort_of(kind: type) -> str:
        if issubclass(kind, bool | np.bool_):
            return "booleans"
        if issubclass(kind, bytes):
            return "bytes"
        return "text" if issubclass(kind, str) else "numbers" if is_number_type(kind) else "other"

    return set(map(sort_of, set(map(type, values))))


def sorted_positions(values: Sequence[Any]) -> list[int]:
    """Return the positions that would sort values of any mix of types. Numbers come first."""

    def across_types(at: int) -> tuple[str, Any]:
        value = values[at]
        return ("", value) if is_number_type(type(value)) else (type(value).__name__, str(value))

    try:
        return sorted(range(len(values)), key=values.__getitem__)
    except TypeError:
        return sorted(range(len(values)), key=across_types)


def object_array(values: Sequence[Any]) -> Array:
    """Return a 1-D array of objects. np.array would unpack any tuples among them."""
    return np.fromiter(values, object, len(values))
