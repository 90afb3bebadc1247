"""What a report says. The page and the workbook are two ways to write this down."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pandas_chimerge._reports import formats, glossary, text
from pandas_chimerge._reports.chart import Chart
from pandas_chimerge._reports.figures import column_figures, included_in, stability, stability_terms
from pandas_chimerge._reports.formats import SCORE, SHARE, WHOLE, NumberFormat
from pandas_chimerge._reports.rule_table import options_table, rule_table
from pandas_chimerge._reports.samples import Sample, shown_codes
from pandas_chimerge._reports.tables import (
    TINY_BINS,
    Field,
    Table,
    bin_fields,
    name_field,
    tiny_bins,
    title_of,
)
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._support.arrays import Integers, ratio
from pandas_chimerge._targets.base import Target

# Of the summary's figures, those that can differ from sample to sample, in a reader's order.
_SCORES = ("iv", "gini", "ks", "variance_explained", "deviance_explained", "cramers_v", "psi")
_BY_SAMPLE = dict.fromkeys(_SCORES, SCORE) | {
    "chi2": NumberFormat(1),
    "missing_share": SHARE,
    "smallest_share": SHARE,
}


class Section(NamedTuple):
    """All that a report says of one column. Each table stands under its heading."""

    name: str
    notes: list[str]
    figures: Table  # a row for each sample
    chart: Chart
    tables: dict[str, Table]


class Report(NamedTuple):
    """An overview of the columns, and a section for each."""

    title: str
    notes: list[str]
    columns: Table  # a row for each section
    tables: dict[str, Table]
    sections: list[Section]


def build_report(
    fitted: Sequence[FittedBins],
    skipped: Mapping[Hashable, str],
    samples: Sequence[Sequence[Sample]],
) -> Report:
    """Return the report, given each column's samples, of which the first is the fit."""
    target = fitted[0].target
    figures = list(map(_figures, fitted, samples))
    tables = {"Samples": _samples_table(samples[0], target)}
    if reasons := text.grouped(skipped):
        names = [tuple(map(str, group)) for group in reasons.values()]
        tables["Columns not binned"] = [Field("column", names), Field("reason", list(reasons))]
    tables[glossary.DEFINITIONS] = glossary.definitions(target.wording)
    return Report(
        f"Bins of {text.plural(len(fitted), 'column')} {text.against(target)}",
        [text.methods(fitted), glossary.FLAGS],
        _columns_table(fitted, [sample.name for sample in samples[0]], figures),
        tables,
        list(map(_section, fitted, samples, figures)),
    )


def _figures(bins: FittedBins, samples: Sequence[Sample]) -> list[dict[str, Any]]:
    """Return each sample's row of the summary. Without a label, it has only the PSI."""
    return [column_figures(bins)] + [
        {"psi": stability(bins, sample.sizes, sample.weights)}
        if sample.counted is None
        else column_figures(bins, sample.counted)
        for sample in samples[1:]
    ]


def _figure_field(title: str, figure: str, rows: Sequence[dict[str, Any]]) -> Field:
    values = [row.get(figure, np.nan) for row in rows]
    flagged = [at for at, value in enumerate(values) if glossary.is_flagged(figure, value)]
    return Field(title, values, _BY_SAMPLE[figure], flagged=flagged)


def _columns_table(
    fitted: Sequence[FittedBins], sample_names: list[str], figures: list[list[dict[str, Any]]]
) -> Table:
    wording, by_sample = fitted[0].target.wording, list(zip(*figures, strict=True))
    fit, tiny = by_sample[0], [at for at, bins in enumerate(fitted) if tiny_bins(bins)]
    table = [
        Field("column", [str(bins.name) for bins in fitted]),
        Field("kind", [row["kind"] for row in fit]),
        Field("bins", [row["bins"] for row in fit], WHOLE),
    ]
    for figure in (wording.strength, "gini", "psi"):
        table += [
            _figure_field(f"{title_of(figure)}: {name}", figure, rows)
            for name, rows in zip(sample_names, by_sample, strict=True)
            if figure in rows[0]
        ]
    table.append(_figure_field("missing share", "missing_share", fit))
    table.append(_figure_field("smallest share", "smallest_share", fit)._replace(flagged=tiny))
    return [*table, Field("method", [row["method"] for row in fit])]


def _samples_table(samples: Sequence[Sample], target: Target) -> Table:
    table = [
        Field("sample", [sample.name for sample in samples]),
        Field("rows", [sample.weights.n_rows for sample in samples], WHOLE),
    ]
    totals = [sample.sizes.sum() for sample in samples]
    if totals != table[1].values:
        table.append(Field("total weight", totals, formats.for_sizes(totals)))
    if target.wording.mean:
        means = [
            np.nan if own is None else float(own.target.means(own.sums.sum(axis=0)))
            for own in (sample.counted for sample in samples)
        ]
        table.append(Field(target.wording.mean, means, formats.for_means(means, target.wording)))
    remarks = [_remark(sample) for sample in samples]
    return [*table, Field("note", remarks)] if any(remarks) else table


def _remark(sample: Sample) -> str:
    remarks = []
    if sample.counted is None:
        remarks.append("No label: shares and PSI only.")
    if sample.n_left_out:
        remarks.append(f"Left out {text.plural(sample.n_left_out, 'row')} without a label.")
    if sample.weights.name is not None:
        kind = "sampling weights" if sample.weights.is_sampling else "counts of rows"
        remarks.append(f"Weighted by {sample.weights.name!r}, as {kind}.")
    return " ".join(remarks)


def _section(bins: FittedBins, samples: Sequence[Sample], figures: list[dict[str, Any]]) -> Section:
    notes, shown = text.notes(bins), shown_codes(bins, samples)
    if bins.shape:
        notes.insert(1, f"Shape: {bins.shape}.")
    if tiny_bins(bins):
        notes.append(f"A marked bin has {TINY_BINS}")
    by_sample = [Field("sample", [sample.name for sample in samples])] + [
        _figure_field(title_of(figure), figure, figures)
        for figure in _BY_SAMPLE
        if any(figure in row for row in figures)
    ]
    tables = {f"Bins: {own.name}": _bins_table(bins, own, shown, samples[0]) for own in samples}
    tables |= {"Options": options_table(bins), "Rule": rule_table(bins)}
    return Section(str(bins.name), notes, by_sample, Chart.of(bins, samples), tables)


def _bins_table(bins: FittedBins, sample: Sample, shown: Integers, fit: Sample) -> Table:
    if sample.counted is None:
        sizes = sample.sizes[shown]
        figures = [
            Field("count", sizes.tolist(), formats.for_sizes(sizes), sizes.sum()),
            Field("share", ratio(sizes, sizes.sum()).tolist(), SHARE, 1.0, has_bars=True),
        ]
    else:
        fields = bin_fields(bins, None if sample is fit else sample.counted, shown)
        figures = [field for field in fields if field.format]
    if sample is not fit:
        terms = stability_terms(bins, sample.sizes, sample.weights)
        figures.append(Field("PSI", terms[shown].tolist(), SCORE, terms.sum()))
    if bins.rule.placed:
        included = included_in(bins)
        figures.append(Field("includes", [included[code] for code in shown]))
    return [name_field(bins, shown), Field("code", shown.tolist(), WHOLE), *figures]
