"""The options, defined and checked once for every entry point. docs/options.md explains them."""

import difflib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from math import isfinite
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import pandas as pd
from pandas.api.types import is_bool, is_hashable, is_list_like, is_scalar

from pandas_chimerge._support.arrays import Array, plain_value
from pandas_chimerge._support.errors import naming

Output: TypeAlias = Literal["interval", "label", "code", "woe"]
Monotonic: TypeAlias = Literal["increasing", "decreasing", "peak", "valley", "auto"]
Ties: TypeAlias = Literal["first", "all"]
CutAt: TypeAlias = Literal["value", "midpoint"]
Missing: TypeAlias = Literal["separate", "merge"]
RowValues: TypeAlias = "Hashable | pd.Series[Any] | Array | list[Any]"

MOST_SEARCHED_INTERVALS = 100


class ColumnKeywords(TypedDict, total=False):
    """The options that can differ by column. None means the default."""

    max_intervals: int | None
    min_intervals: int | None
    confidence: float | None
    threshold: float | None
    min_expected: float | None
    ties: Ties | None
    cut_at: CutAt | None
    special_values: Iterable[Any] | None
    missing: Missing | None
    min_frequency: float | None
    monotonic: Monotonic | None
    cuts: Iterable[Any] | None
    groups: Iterable[Iterable[Any]] | None
    prebins: int | None
    refine: bool | None


class Keywords(ColumnKeywords, total=False):
    """Every option but `label`."""

    columns: Hashable | Iterable[Hashable] | None
    weights: RowValues
    pos_label: Hashable
    per_column: Mapping[Any, ColumnKeywords] | None
    n_jobs: int | None
    progress: bool | Literal["auto"] | None


@dataclass(frozen=True)
class ColumnOptions:
    """Checked options for one column."""

    max_intervals: int | None = None
    min_intervals: int = 1
    confidence: float | None = None
    threshold: float | None = None
    min_expected: float = 0.0
    ties: Ties = "first"
    cut_at: CutAt = "value"
    special_values: tuple[Any, ...] = ()
    missing: Missing = "separate"
    min_frequency: float | None = None
    monotonic: Monotonic | None = None
    cuts: tuple[Any, ...] | None = None
    groups: tuple[tuple[Any, ...], ...] | None = None
    prebins: int | None = None
    refine: bool = False

    @property
    def has_own_bins(self) -> bool:
        return self.cuts is not None or self.groups is not None


@dataclass(frozen=True)
class Options:
    """Checked options for a frame."""

    shared: ColumnOptions
    per_column: Mapping[Hashable, ColumnOptions]
    columns: Any
    pos_label: Hashable
    n_jobs: int | None
    progress: bool | None  # None: once the work is slow, if someone is watching

    def of(self, column: Hashable) -> ColumnOptions:
        return self.per_column.get(column, self.shared)


_COLUMN_OPTIONS = frozenset(field.name for field in fields(ColumnOptions))
_KEPT_WITH_OWN_BINS = frozenset({"special_values", "missing", "min_expected"})
_CHOICES = {"ties": Ties, "cut_at": CutAt, "missing": Missing, "monotonic": Monotonic}
_EXCLUSIVE = [("confidence", "threshold"), ("cuts", "groups")] + [
    (own, chosen)
    for own in ("cuts", "groups")
    for chosen in ("confidence", "threshold", "prebins", "refine")
]


def parse_options(keywords: Mapping[str, Any]) -> Options:
    _check_names(keywords, Keywords.__optional_keys__)
    shared = {name: value for name, value in keywords.items() if name in _COLUMN_OPTIONS}

    overrides = keywords.get("per_column")
    if not isinstance(overrides, Mapping | None):
        raise TypeError("per_column must be a dict such as {'age': {'max_intervals': 4}}.")
    per_column = {}
    for column, own in (overrides or {}).items():
        with naming(column):
            per_column[column] = _parse_column(_override(shared, own))

    n_jobs, progress = keywords.get("n_jobs"), keywords.get("progress")
    if not (progress is None or progress == "auto" or is_bool(progress)):
        raise ValueError(f"progress must be True, False or 'auto', not {progress!r}.")
    if not is_hashable(keywords.get("pos_label")):
        raise TypeError("pos_label must be one class of the label.")
    return Options(
        shared=_parse_column(shared),
        per_column=per_column,
        columns=keywords.get("columns"),
        pos_label=keywords.get("pos_label"),
        n_jobs=None if n_jobs in (None, -1) else _whole_number("n_jobs", n_jobs, 1),
        progress=bool(progress) if is_bool(progress) else None,
    )


def check_choice(name: str, value: object, choices: Any) -> None:
    if not (isinstance(value, str) and value in get_args(choices)):
        allowed = ", ".join(map(repr, get_args(choices)))
        raise ValueError(f"{name} must be one of {allowed}, not {value!r}.")


def _check_names(keywords: Iterable[str], known: frozenset[str]) -> None:
    for name in keywords:
        if name in known:
            continue
        if name in Keywords.__optional_keys__ or name == "label":
            raise TypeError(f"{name} applies to the whole fit; move it out of per_column.")
        close = difflib.get_close_matches(str(name), known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Use {', '.join(sorted(known))}."
        raise TypeError(f"Unknown option {name!r}. {hint}")


def _override(shared: dict[str, Any], own: object) -> dict[str, Any]:
    if not isinstance(own, Mapping):
        raise TypeError("per_column must give a dict of options, such as {'max_intervals': 4}.")
    _check_names(own, _COLUMN_OPTIONS)
    if own.get("cuts") is not None or own.get("groups") is not None:
        shared = {name: shared[name] for name in shared.keys() & _KEPT_WITH_OWN_BINS}
    if "confidence" in own or "threshold" in own:
        shared = shared | {"confidence": None, "threshold": None}
    return shared | dict(own)


def _parse_column(keywords: Mapping[str, Any]) -> ColumnOptions:
    given = {name: _checked(name, value) for name, value in keywords.items() if value is not None}
    if not given.get("refine"):
        given.pop("refine", None)
    _check_together(given)
    if not given.keys() & {"max_intervals", "confidence", "threshold", "cuts", "groups"}:
        given["max_intervals"] = max(6, given.get("min_intervals", 1))
        if "refine" not in given:  # it judges for itself which cuts are noise
            given["confidence"] = 0.95
    return ColumnOptions(**given)


def _check_together(given: Mapping[str, Any]) -> None:
    for one, other in _EXCLUSIVE:
        if one in given and other in given:
            raise ValueError(f"{one} and {other} contradict each other; give only one of them.")
    fewest = given.get("min_intervals", 1)
    for name in ("max_intervals", "prebins"):
        if given.get(name, fewest) < fewest:
            raise ValueError(
                f"min_intervals={fewest} is above {name}={given[name]}; change one of them."
            )
    share = given.get("min_frequency")
    if isinstance(share, float) and share * fewest > 1 + 1e-12:
        raise ValueError(
            f"min_intervals={fewest} bins cannot each hold min_frequency={share} of the rows; "
            "lower one of them."
        )
    if fewest > MOST_SEARCHED_INTERVALS and given.keys() & {"refine", "monotonic", "min_frequency"}:
        raise ValueError(
            f"With refine, monotonic or min_frequency, min_intervals is at most "
            f"{MOST_SEARCHED_INTERVALS}; lower it."
        )


def _checked(name: str, value: Any) -> Any:
    match name:
        case "max_intervals" | "min_intervals":
            return _whole_number(name, value, 1)
        case "prebins":
            return _whole_number(name, value, 2)
        case "threshold" | "min_expected":
            return _non_negative(name, value)
        case "confidence":
            return _confidence(_non_negative(name, value))
        case "min_frequency":
            return _min_frequency(value)
        case "special_values":
            return tuple(dict.fromkeys(_values(name, [value] if is_scalar(value) else value)))
        case "cuts":
            return _values(name, value)
        case "groups":
            return _groups(value)
        case "refine":
            if not is_bool(value):
                raise TypeError(f"refine must be True or False, not {value!r}.")
            return bool(value)
        case _:
            check_choice(name, value, _CHOICES[name])
            return value


def _whole_number(name: str, value: Any, lowest: int) -> int:
    if is_bool(value) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {value}.")
    return int(value)


def _non_negative(name: str, value: Any) -> float:
    if is_bool(value) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (isfinite(value) and float(value) >= 0):
        raise ValueError(f"{name} must be finite and not negative, not {value}.")
    return float(value)


def _confidence(value: float) -> float:
    if 0 < value < 0.5:
        raise ValueError(
            f"confidence={value} looks like a significance level; use confidence={1 - value:.12g}."
        )
    if not 0.5 <= value < 1:
        raise ValueError(f"confidence must be from 0.5 to below 1, such as 0.95, not {value:g}.")
    return value


def _min_frequency(value: Any) -> float:
    number = _non_negative("min_frequency", value)
    if isinstance(value, Integral):
        return int(value)
    if number > 1:
        raise ValueError(
            f"min_frequency={value} is a float, so a share, and is above 1; give an int for rows."
        )
    return number


def _values(name: str, values: Any) -> tuple[Any, ...]:
    if not is_list_like(values) or isinstance(values, Mapping):
        raise TypeError(
            f"{name} must be a list, not {values!r}. To set it for one column, use per_column."
        )
    # A set has no order of its own, and the order of special values gives their codes.
    listed = sorted(values, key=repr) if isinstance(values, set | frozenset) else list(values)
    for value in listed:
        if not is_hashable(value):
            raise TypeError(f"{name} must hold single values, not {value!r}.")
        if pd.isna(value):
            raise ValueError(f"{name} holds {value!r}; leave it out, as missing has its own bin.")
    return tuple(map(plain_value, listed))


def _groups(value: Any) -> tuple[tuple[Any, ...], ...]:
    listed = list(value) if is_list_like(value) and not isinstance(value, Mapping) else []
    if not listed or not all(map(is_list_like, listed)):
        raise TypeError(
            "groups must be lists of categories, such as [['a', 'b'], ['c']]. "
            "To set it for one column, use per_column."
        )
    groups = tuple(_values("groups", group) for group in listed)
    if not all(groups):
        raise ValueError("groups holds an empty group; remove it.")
    return groups
