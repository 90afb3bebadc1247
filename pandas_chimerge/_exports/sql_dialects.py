"""Constants that each SQL engine reads back exactly, and columns made fit to compare with them."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from math import isinf
from typing import Any, TypeAlias

import numpy as np
from sqlglot import exp, parse_one

from pandas_chimerge._columns.scales import LAST_TICK, NANOSECONDS, Scale
from pandas_chimerge._support.arrays import plain_value

Sql: TypeAlias = exp.Expr


class Dialect:
    """Standard SQL, as PostgreSQL reads it."""

    naive_timestamp = "TIMESTAMP"

    def constant(self, value: Any) -> Sql:
        match value := plain_value(value):
            case bool():
                return exp.Boolean(this=value)
            case int() | Decimal():
                return exp.Literal.number(str(value))
            case float():
                return self.double(value)
            case str():
                return self.text(value)
            case dt.datetime():
                return self.typed(
                    str(value), "TIMESTAMPTZ" if value.tzinfo else self.naive_timestamp
                )
            case dt.date():
                return self.typed(str(value), "DATE")
        raise TypeError(
            f"SQL has no constant for the category {value!r} ({type(value).__name__}); "
            "convert the column with .astype(str) before the fit."
        )

    def text(self, value: str) -> Sql:
        return exp.Literal.string(value)

    def typed(self, text: str, type_name: str) -> Sql:
        return exp.cast(exp.Literal.string(text), exp.DataType(this=exp.DType[type_name]))

    def double(self, value: float) -> Sql:
        # A bare 0.1 is a decimal, and engines round decimals to doubles in different ways.
        return self.typed(repr(value).replace("inf", "Infinity"), "DOUBLE")

    def as_double(self, column: Sql) -> Sql:
        return exp.cast(column, "DOUBLE")

    def is_null_or_nan(self, column: Sql) -> Sql:
        # These engines hold NaN to be equal to itself, and greater than every number.
        return exp.or_(
            column.is_(exp.null()), self.as_double(column).eq(self.typed("NaN", "DOUBLE"))
        )

    def is_missing_time(self, column: Sql, scale: Scale) -> Sql:
        return column.is_(exp.null())

    def time_scale(self, scale: Scale, edges: Sequence[int]) -> Scale:
        """The scale of this engine's times."""
        return replace(scale, unit="us") if scale.unit == "ns" else scale

    def time_column(self, column: Sql, scale: Scale) -> Sql:
        return column

    def time(self, ticks: int, scale: Scale) -> Sql:
        if scale.kind == "timedelta":
            return self.duration(ticks * NANOSECONDS[scale.unit] // 1000)
        text = str(np.datetime64(ticks, scale.unit)).replace("T", " ")  # type: ignore[call-overload]
        if scale.zone is not None:
            return self.typed(text + "+00:00", "TIMESTAMPTZ")
        return self.typed(text, "TIMESTAMP_NS" if scale.unit == "ns" else self.naive_timestamp)

    def duration(self, microseconds: int) -> Sql:
        return self.typed(f"{microseconds} microseconds", "INTERVAL")


class DuckDB(Dialect):
    def time_scale(self, scale: Scale, edges: Sequence[int]) -> Scale:
        has_nanoseconds = scale.kind == "datetime" and scale.zone is None
        if has_nanoseconds and any(edge % 1000 for edge in edges):
            return scale
        return super().time_scale(scale, edges)


class Spark(Dialect):
    naive_timestamp = "TIMESTAMPNTZ"

    def text(self, value: str) -> Sql:
        # Spark puts its own variables in place of ${name}, even within quotes.
        first, found, rest = value.partition("${")
        if not found:
            return super().text(value)
        return exp.Concat(expressions=[super().text(first + "$"), self.text("{" + rest)])

    def duration(self, microseconds: int) -> Sql:
        return exp.Interval(this=exp.Literal.string(microseconds), unit=exp.var("MICROSECONDS"))


class SQLite(Dialect):
    """It has no NaN, and keeps dates as ISO text and durations as ticks, as pandas writes them."""

    # Whole seconds in UTC, and nanoseconds. SQLite's own date functions round to milliseconds.
    _INSTANT = """(
        CAST(STRFTIME('%s', SUBSTR(:x, 1, 19) || LTRIM(SUBSTR(:x, 20), '.0123456789')) AS INTEGER),
        ROUND(CAST('0' || SUBSTR(:x, 20) AS REAL) * 1e9)
    )"""

    def typed(self, text: str, type_name: str) -> Sql:
        return self.text(text)

    def double(self, value: float) -> Sql:
        """An integer times a power of two: SQLite misreads the last bit of some decimals."""
        if isinf(value):
            return exp.Literal.number("9e999" if value > 0 else "-9e999")
        digits, divisor = value.as_integer_ratio()
        shift = max(digits.bit_length() - 53, 0) if divisor == 1 else 1 - divisor.bit_length()
        number: Sql = self.as_double(exp.Literal.number(digits >> max(shift, 0)))
        for done in range(0, abs(shift), 62):
            factor = exp.Literal.number(1 << min(abs(shift) - done, 62))
            number = (exp.Mul if shift > 0 else exp.Div)(this=number, expression=factor, typed=True)
        if shift:
            number.add_comments([repr(value)])
        return number

    def is_null_or_nan(self, column: Sql) -> Sql:
        return column.is_(exp.null())

    def is_missing_time(self, column: Sql, scale: Scale) -> Sql:
        if scale.kind == "timedelta":  # pandas writes NaT as the lowest integer
            return exp.or_(column.is_(exp.null()), column < -LAST_TICK)
        return column.is_(exp.null())

    def time_scale(self, scale: Scale, edges: Sequence[int]) -> Scale:
        return scale

    def time_column(self, column: Sql, scale: Scale) -> Sql:
        if scale.kind == "timedelta":
            return column
        return exp.replace_placeholders(parse_one(self._INSTANT, dialect="sqlite"), x=column)

    def time(self, ticks: int, scale: Scale) -> Sql:
        if scale.kind == "timedelta":
            return exp.Literal.number(ticks)
        parts = divmod(ticks * NANOSECONDS[scale.unit], 10**9)
        return exp.Tuple(expressions=[exp.Literal.number(part) for part in parts])


DIALECTS = {"postgres": Dialect(), "duckdb": DuckDB(), "spark": Spark(), "sqlite": SQLite()}
