"""The one rule from value to bin. Every output and every export reads it.

Codes run: the ordinary bins, the special values, missing, and last an unseen category.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf, isfinite
from typing import Any

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import LAST_TICK, Scale, sorts_of
from pandas_chimerge._columns.values import (
    Column,
    Series,
    categories_of,
    read_categories,
    read_column,
    uncategorized,
)
from pandas_chimerge._rules import names
from pandas_chimerge._support.arrays import Array, Integers, Mask

FEW_CUTS = 50
_ROWS_IN_CACHE = 65_536
_ALREADY_BINNED = "it is already binned; transform the original values."


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    specials: tuple[Any, ...] = ()
    missing_bin: int | None = None  # the ordinary bin that missing values were merged into

    @property
    @abstractmethod
    def n_bins(self) -> int:
        """The number of ordinary bins."""

    @property
    @abstractmethod
    def labels(self) -> list[str]:
        """The text for each code that the rule has."""

    @property
    @abstractmethod
    def index(self) -> "pd.Index[Any]":
        """The ordinary bins, as intervals or as the names of groups."""

    @abstractmethod
    def read(self, series: Series) -> Column:
        """Read new values, refusing those of a kind that the rule was not made for."""

    @abstractmethod
    def codes(self, column: Column) -> Integers: ...

    @property
    def missing_code(self) -> int:
        return self.n_bins + len(self.specials)

    @property
    def unseen_code(self) -> int:
        return self.missing_code + 1

    @property
    def n_codes(self) -> int:
        return self.missing_code + 1

    @property
    def code_of_missing(self) -> int:
        """Where missing values go: `missing_code` stays reserved even if they were merged."""
        return self.missing_code if self.missing_bin is None else self.missing_bin

    @cached_property
    def code_type(self) -> "np.dtype[Any]":
        return np.min_scalar_type(-self.unseen_code - 2)

    @cached_property
    def interval_dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.index, ordered=True)

    @cached_property
    def label_dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(self.labels, ordered=True)


@dataclass(frozen=True, kw_only=True)
class IntervalRule(Rule):
    """Bin i holds cuts[i - 1] <= value < cuts[i]. Cuts and special values are on the scale."""

    scale: Scale
    cuts: tuple[Any, ...] = ()
    ends: tuple[Any, Any] = (-inf, inf)  # for `index` alone: pandas has no infinite times

    @property
    def n_bins(self) -> int:
        return len(self.cuts) + 1

    @cached_property
    def labels(self) -> list[str]:
        specials = [
            name.removesuffix(".0") for name in names.edge_names(self.decode(self.specials))
        ]
        return [*names.interval_names(self.decode(self.cuts)), *specials, names.MISSING]

    @cached_property
    def index(self) -> "pd.IntervalIndex[Any]":
        edges = self.decode((self.ends[0], *self.cuts, self.ends[1]))
        return pd.IntervalIndex.from_breaks(edges, closed="left")

    def decode(self, values: tuple[Any, ...]) -> "pd.Index[Any]":
        return self.scale.decode(np.array(values, self.scale.dtype))

    @cached_property
    def needs_exact_integers(self) -> bool:
        """Whether rounding a huge integer to float64 could carry it over an edge."""
        return any(2.0**53 <= abs(edge) < inf for edge in self.cuts + self.specials)

    def read(self, series: Series) -> Column:
        if (categories := categories_of(series)) is not None:
            if isinstance(categories, pd.IntervalIndex) or categories.tolist() == self.labels:
                raise TypeError(_ALREADY_BINNED)
            series = uncategorized(series, categories)
        column = read_column(series, exact=self.needs_exact_integers)
        if column.scale.holds == self.scale.holds:
            return column
        if column.missing.all():
            return Column(self.scale, np.zeros(len(series), self.scale.dtype), column.missing)
        remedy = f"pd.to_{'numeric' if self.scale.kind == 'number' else self.scale.kind}"
        if column.scale.kind == self.scale.kind:
            remedy = ".dt.tz_localize"
        found = "text or categories" if column.scale.kind == "category" else column.scale.holds
        raise TypeError(
            f"the bins are for {self.scale.holds}, but it holds {found} ({series.dtype}); "
            f"convert it with {remedy}."
        )

    def codes(self, column: Column) -> Integers:
        cuts = np.array(self.cuts_on(column.scale), column.values.dtype)
        specials = self.specials_on(column.scale)
        codes = np.empty(len(column.values), self.code_type)
        for start in range(0, len(codes), _ROWS_IN_CACHE):
            rows = slice(start, start + _ROWS_IN_CACHE)
            codes[rows] = interval_codes(
                column.values[rows],
                column.missing[rows],
                cuts,
                specials,
                self.code_of_missing,
                self.code_type,
            )
        return codes

    def cuts_on(self, scale: Scale) -> tuple[Any, ...]:
        """The cuts for values of another unit. Moving the cuts loses and overflows nothing."""
        if not scale.is_time or scale.unit == self.scale.unit:
            return self.cuts
        ticks = (ceil(scale.ticks_of(cut, self.scale.unit)) for cut in self.cuts)
        return tuple(max(tick, -LAST_TICK) for tick in ticks if tick <= LAST_TICK)

    def specials_on(self, scale: Scale) -> list[tuple[Any, int]]:
        """Each value that is special on this scale, with its code."""
        found: dict[Any, int] = {}
        for code, special in enumerate(self.specials, self.n_bins):
            if scale.is_time:
                ticks = scale.ticks_of(special, self.scale.unit)
                if ticks.denominator == 1 and abs(ticks) <= LAST_TICK:
                    found[int(ticks)] = code
                continue
            found[special] = code
            # float32 stores -999.9 as -999.900024..., which means nothing else in any column.
            widths = {scale.unit, self.scale.unit, "float64" if special.is_integer() else "float32"}
            for width in sorted(widths - {"float64"}):
                with np.errstate(over="ignore"):
                    if isfinite(stored := float(np.dtype(width).type(special))):
                        found.setdefault(stored, code)
        return list(found.items())


@dataclass(frozen=True, kw_only=True)
class GroupRule(Rule):
    """Bin i holds the categories in groups[i]."""

    groups: tuple[tuple[Any, ...], ...]

    @property
    def n_bins(self) -> int:
        return len(self.groups)

    @property
    def n_codes(self) -> int:
        return self.unseen_code + 1

    @cached_property
    def labels(self) -> list[str]:
        own = [*map(names.group_name, self.groups), *map(names.category_name, self.specials)]
        return [*names.distinct(own), names.MISSING, names.UNSEEN]

    @cached_property
    def index(self) -> "pd.Index[Any]":
        return pd.Index(self.labels[: self.n_bins])

    def reversed(self) -> "GroupRule":
        missing_bin = None if self.missing_bin is None else self.n_bins - 1 - self.missing_bin
        return GroupRule(groups=self.groups[::-1], specials=self.specials, missing_bin=missing_bin)

    @cached_property
    def members(self) -> list[tuple[Any, ...]]:
        """The categories under each code."""
        return [*self.groups, *((special,) for special in self.specials)]

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        return {category: code for code, group in enumerate(self.members) for category in group}

    @cached_property
    def _sorts(self) -> set[str]:
        return sorts_of(self._code_of)

    def read(self, series: Series) -> Column:
        column = read_categories(series)
        present = column.categories
        if all(category in self._code_of for category in present) or column.missing.all():
            return column
        if present in (self.labels, self.labels[: self.n_bins]) and column.scale.orders:
            raise TypeError(_ALREADY_BINNED)
        found = sorts_of(present)
        if self._sorts and found.isdisjoint(self._sorts) and "text" in found | self._sorts:
            raise TypeError(
                f"the groups are of {' and '.join(sorted(self._sorts))}, but it holds "
                f"{' and '.join(sorted(found))}; give it the type that it had in the fit, and "
                "check that it is not already binned."
            )
        return column

    def codes(self, column: Column) -> Integers:
        code_of, unseen = self._code_of.get, self.unseen_code
        lookup = [code_of(category, unseen) for category in column.categories]
        # A missing value is at position -1.
        return np.array([*lookup, self.code_of_missing], self.code_type).take(column.values)


def interval_codes(
    values: Array,
    missing: Mask,
    cuts: Array | list[Array],
    specials: Sequence[tuple[Any, Any]],
    code_of_missing: Any,
    code_type: "np.dtype[Any]",
) -> Integers:
    """A value's bin is the number of cuts that it reaches. A `Batch` passes arrays for scalars."""
    if len(cuts) > FEW_CUTS:
        codes = np.searchsorted(cuts, values, "right").astype(code_type)
    else:
        # A pass for each cut beats a binary search, whose branches cannot be predicted.
        codes = np.zeros(values.shape, code_type)
        for cut in cuts:
            codes += (values >= cut).view(np.int8)
    for where, code in [
        *((values == special, code) for special, code in specials),
        (missing, code_of_missing),
    ]:
        codes += where.view(np.int8) * (code - codes)  # codes[where] = code, without branches
    return codes
