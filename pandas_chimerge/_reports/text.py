"""Plain-text displays, and the phrases that all displays share."""

from collections.abc import Hashable, Mapping, Sequence

from pandas_chimerge._reports.statistics import bin_table
from pandas_chimerge._rules.fitted import FittedBins, Label
from pandas_chimerge._rules.names import edge_names
from pandas_chimerge._rules.rule import IntervalRule
from pandas_chimerge._support.errors import listing

_MOST_LINES = 30


def result_text(fitted: Sequence[FittedBins], skipped: Mapping[Hashable, str]) -> str:
    shown = fitted[:_MOST_LINES]
    names = [shorten(str(bins.name), 30) for bins in shown]
    lines = [f"ChiMergeResult: {plural(len(fitted), 'column')} {against(fitted[0].label)}"]
    for name, bins in zip(names, shown, strict=True):
        n_bins = plural(bins.rule.n_bins, "group" if bins.kind == "category" else "bin")
        n_bins += ", cut at" if bins.kind != "category" and bins.rule.n_bins > 1 else ":"
        lines.append(f"  {name:{max(map(len, names))}}  {n_bins} {outline(bins)}")
    if len(fitted) > len(shown):
        lines.append(f"  and {len(fitted) - len(shown):,} more; see summary()")
    lines += [f"Skipped {listing(group)} ({why})" for why, group in by_reason(skipped).items()]
    return "\n".join(lines)


def binning_text(bins: FittedBins) -> str:
    table = bin_table(bins, bins.counts).rename_axis(index=None, columns=None)
    heading = f"ColumnBinning: {bins.name!r} {against(bins.label)}"
    body = table.to_string(max_rows=2 * _MOST_LINES, float_format="{:.3f}".format)
    return "\n".join([heading, body, *notes(bins)])


def against(label: Label) -> str:
    name = "the label" if label.name is None else repr(label.name)
    if label.event is None:
        return f"against {name} ({len(label.classes):,} classes)"
    return f"against {name} (event: {label.classes[label.event]!r})"


def notes(bins: FittedBins) -> list[str]:
    lines = [f"Merging stopped: {bins.stop}."]
    if bins.rule.missing_bin is not None:
        lines.append(f"Missing values are merged into {bins.rule.labels[bins.rule.missing_bin]}.")
    return lines


def outline(bins: FittedBins) -> str:
    """The first cuts or groups, as far as they fit on a line."""
    rule = bins.rule
    if rule.n_bins == 1:
        return str(bins.stop)
    if isinstance(rule, IntervalRule):
        parts, total, between = edge_names(rule.decode(rule.cuts[:30])), len(rule.cuts), ", "
    else:
        parts, total = [shorten(name, 60) for name in rule.labels[: rule.n_bins][:30]], rule.n_bins
        between = " | "
    while len(parts) > 1 and len(between.join(parts)) > 64:
        parts.pop()
    return between.join(parts) + (f" and {total - len(parts):,} more" if len(parts) < total else "")


def by_reason(skipped: Mapping[Hashable, str]) -> dict[str, list[Hashable]]:
    groups: dict[str, list[Hashable]] = {}
    for name, why in skipped.items():
        groups.setdefault(why, []).append(name)
    return groups


def shorten(text: str, most: int) -> str:
    """Drop the middle, as long names tend to differ at their ends."""
    if len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 1]}…{text[-tail:]}"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
