"""One fit, once its label is known: the steps that every entry point shares."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pandas_chimerge._columns.values import looks_numeric
from pandas_chimerge._fitting.build import fit_bins
from pandas_chimerge._fitting.lineup import Lineup
from pandas_chimerge._rules.edges import given_specials
from pandas_chimerge._rules.fitted import FittedBins, Label
from pandas_chimerge._rules.rule import GroupRule, IntervalRule, Rule
from pandas_chimerge._support.errors import listing, warn
from pandas_chimerge._support.options import ColumnOptions
from pandas_chimerge._support.settings import Settings
from pandas_chimerge._tables.frequency import FrequencyTable
from pandas_chimerge._targets.labels import Census, check_fit_for_binning


@dataclass(frozen=True)
class Job:
    label: Label
    options: Settings
    whole_counts: bool

    def line_up(self, name: Hashable, table: FrequencyTable) -> Lineup:
        return Lineup.of(table, self.label, self.options.of(name), self.whole_counts)

    def fit(self, name: Hashable, table: FrequencyTable) -> FittedBins:
        return fit_bins(name, self.line_up(name, table), self.label)

    def review(self, fitted: Sequence[FittedBins]) -> None:
        """Speak up about what only shows once every column is fitted."""
        shared = self.options.shared.special_values
        sharing = [bins for bins in fitted if self.options.of(bins.name).special_values == shared]
        _check_specials(shared or (), sharing)
        for bins in fitted:
            if (own := self.options.of(bins.name).special_values) != shared:
                _check_specials(own or (), [bins])
        for bins in fitted:
            if isinstance(bins.rule, GroupRule) and looks_numeric(
                [category for group in bins.rule.groups for category in group]
            ):
                warn(
                    f"Column {bins.name!r} looks numeric but holds text, so it was grouped as "
                    "categories; for intervals, convert it with pd.to_numeric."
                )


def start_job(
    census: Census, names: Collection[Hashable], skipped: Mapping[Hashable, str], options: Settings
) -> Job:
    """Check the label, the columns and the options against each other."""
    check_fit_for_binning(census)
    if not names:
        reasons = [f"{name!r} ({why})" for name, why in list(skipped.items())[:5]]
        raise ValueError(
            "There is no column to bin. "
            + (f"Skipped: {'; '.join(reasons)}." if reasons else "Add one beside the label.")
        )
    if strays := [name for name in options.per_column if name not in names]:
        raise KeyError(
            f"per_column names {listing(strays)}, which is not being binned; check the spelling, "
            "or add it to columns."
        )
    classes = tuple(census.classes.tolist())
    event = _event(classes, census.classes.name, options.fit.pos_label)
    label = Label(census.classes.name, classes, event, census.weights_name)
    for column_options in map(options.of, names):
        _check_monotonic(column_options, label, options.fit.pos_label)
    return Job(label, options, census.whole_counts)


def _event(classes: tuple[Any, ...], name: Hashable, pos_label: Hashable) -> int | None:
    if pos_label is None:
        return 1 if len(classes) == 2 else None
    if pos_label is pd.NA or pos_label not in classes:
        raise ValueError(
            f"pos_label={pos_label!r} is not a class of the label {name!r}; "
            f"choose from {listing(classes)}."
        )
    if len(classes) > 2:
        raise ValueError(
            f"pos_label needs two classes, but the label {name!r} has {len(classes)}; leave it "
            f"out, or fit one class against the rest: label=(labels == {pos_label!r})."
        )
    return classes.index(pos_label)


def _check_monotonic(options: ColumnOptions, label: Label, pos_label: Hashable) -> None:
    if options.monotonic is None:
        return
    if label.event is None:
        raise ValueError(
            f"monotonic needs two classes, but the label {label.name!r} has "
            f"{len(label.classes)}; leave it out, or fit one class against the rest."
        )
    if options.monotonic != "auto" and pos_label is None and label.classes != (0, 1):
        raise ValueError(
            f"monotonic={options.monotonic!r} needs to know which class of the label "
            f"{label.name!r} is the event; set pos_label to one of {listing(label.classes)}."
        )


def _check_specials(specials: Sequence[Any], fitted: Sequence[FittedBins]) -> None:
    """Each must be of a type that some column has. One with no values has no type."""
    typed = [bins for bins in fitted if specials and bins.counts[: bins.rule.missing_code].any()]
    never = [value for value in specials if not any(_holds(bins.rule, value) for bins in typed)]
    if typed and never:
        raise TypeError(
            f"special_values has {listing(never)}, which no column of "
            f"{listing([bins.name for bins in typed])} can hold; give it as a value of the "
            "column's own type, such as a number or a pd.Timestamp."
        )


def _holds(rule: Rule, special: Any) -> bool:
    if isinstance(rule, IntervalRule):
        return bool(given_specials([special], rule.scale))
    return special in rule.specials
