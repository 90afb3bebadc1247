"""One fit, once its label is known: the steps that every entry point shares."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pandas_chimerge.bins.build import fit_bins, merge_history
from pandas_chimerge.bins.edges import given_specials
from pandas_chimerge.bins.fitted import FittedBins, Label
from pandas_chimerge.bins.rule import GroupRule, IntervalRule
from pandas_chimerge.columns.target import Census, check_fit_for_binning
from pandas_chimerge.columns.values import looks_numeric
from pandas_chimerge.errors import listing, warn
from pandas_chimerge.options import ColumnOptions, Options
from pandas_chimerge.tables.frequency import FrequencyTable


@dataclass(frozen=True)
class Job:
    label: Label
    options: Options
    whole_counts: bool

    def fit(self, name: Hashable, table: FrequencyTable) -> FittedBins:
        return fit_bins(name, table, self.label, self.options.of(name), self.whole_counts)

    def history(
        self, name: Hashable, table: FrequencyTable, *, to_the_end: bool = False
    ) -> tuple[pd.DataFrame, float]:
        options = self.options.of(name)
        if to_the_end:
            options = replace(options, min_intervals=1, max_intervals=1)
        return merge_history(table, self.label, options, self.whole_counts)

    def review(self, fitted: Sequence[FittedBins]) -> None:
        """Speak up about what only shows once every column is fitted."""
        unused: dict[Any, bool] = {}
        for bins in fitted:
            for special in self.options.of(bins.name).special_values:
                unused[special] = unused.get(special, True) and not _has_special(bins, special)
        if never := [special for special, is_unused in unused.items() if is_unused]:
            raise TypeError(
                f"special_values has {listing(never)}, which no column of "
                f"{listing([bins.name for bins in fitted])} can hold; give it as a value of the "
                "column's own type, such as a number or a pd.Timestamp."
            )
        for bins in fitted:
            if isinstance(bins.rule, GroupRule) and looks_numeric(
                [category for group in bins.rule.groups for category in group]
            ):
                warn(
                    f"Column {bins.name!r} looks numeric but holds text, so it was grouped as "
                    "categories; for intervals, convert it with pd.to_numeric."
                )


def start_job(
    census: Census, names: Collection[Hashable], skipped: Mapping[Hashable, str], options: Options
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
    event = _event(classes, census.classes.name, options.pos_label)
    label = Label(census.classes.name, classes, event, census.weights_name)
    for column_options in {id(own): own for own in map(options.of, names)}.values():
        _check_monotonic(column_options, label, options.pos_label)
    return Job(label, options, census.whole_counts)


def _event(classes: tuple[Any, ...], name: Hashable, pos_label: Hashable) -> int | None:
    if pos_label is None:
        return 1 if len(classes) == 2 else None
    if pos_label not in classes:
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


def _has_special(bins: FittedBins, special: Any) -> bool:
    if isinstance(bins.rule, IntervalRule):
        return bool(given_specials([special], bins.rule.scale)) or not bins.ordinary.any()
    return special in bins.rule.specials
