"""Fitted bins to and from the saved format, which docs/format.md describes.

Every version that was ever released must stay readable: see tests/exports/fixtures.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from math import inf, isfinite
from typing import Any

import numpy as np
import pandas as pd

from pandas_chimerge._columns.scales import FLOAT_WIDTHS, LAST_TICK, NANOSECONDS, Scale
from pandas_chimerge._exports.values import decode, encode, zone_name
from pandas_chimerge._rules.fitted import FittedBins, Label, as_counted
from pandas_chimerge._rules.rule import GroupRule, IntervalRule, Rule
from pandas_chimerge._search.plan import Stop
from pandas_chimerge._support.arrays import Floats

FORMAT, VERSION = "pandas_chimerge", 1
_ISO_TIME = re.compile(r"-?\d+-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?")


def to_document(fitted: Sequence[FittedBins], skipped: Mapping[Hashable, str]) -> dict[str, Any]:
    label = fitted[0].label
    return {
        "format": FORMAT,
        "version": VERSION,
        "label": {
            "name": encode(label.name),
            "classes": [encode(value) for value in label.classes],
            "event": None if label.event is None else encode(label.classes[label.event]),
            "weights": encode(label.weights_name),
        },
        "columns": [_write_column(bins) for bins in fitted],
        "skipped": [{"name": encode(name), "reason": why} for name, why in skipped.items()],
    }


def from_document(document: Any) -> tuple[list[FittedBins], dict[Hashable, str]]:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f'This JSON is not in the {FORMAT} format: it lacks "format": "{FORMAT}". '
            "Give a file that to_json wrote."
        )
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"These bins have format version {version}, newer than the {VERSION} that this "
            "release reads; upgrade pandas_chimerge."
        )
    place = "the header"
    try:
        _require(type(version) is int and version == VERSION, f"{version!r} is no format version")
        label = _read_label(document["label"])
        skipped = {decode(entry["name"]): entry["reason"] for entry in _list(document, "skipped")}
        _require(all(isinstance(why, str) for why in skipped.values()), "a reason is not text")
        fitted = []
        for entry in _list(document, "columns"):
            place = f"column {entry['name']!r}"
            fitted.append(_read_column(entry, label))
            totals = [bins.counts.sum(axis=0) for bins in (fitted[0], fitted[-1])]
            _require(
                np.allclose(totals[0], totals[1], rtol=1e-9, atol=0),
                "its counts add up to other totals than the first's",
            )
        place = "columns"
        _require(len(fitted) > 0, "there are none")
        _require_distinct([*skipped, *(bins.name for bins in fitted)], "the names")
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if type(error) is KeyError else error
        raise ValueError(
            f"The saved bins are inconsistent in {place}: {cause}. Restore the file, or fit again."
        ) from None
    return fitted, skipped


def _write_column(bins: FittedBins) -> dict[str, Any]:
    rule = bins.rule
    entry: dict[str, Any] = {"name": encode(bins.name), "kind": bins.kind}
    if isinstance(rule, GroupRule):
        entry["groups"] = [[encode(category) for category in group] for group in rule.groups]
        entry["special_values"] = [encode(special) for special in rule.specials]
    elif isinstance(rule, IntervalRule):
        entry["unit"] = rule.scale.unit
        if bins.kind == "datetime":
            entry["zone"] = zone_name(rule.scale.zone)
        entry["cuts"] = _write_edges(rule.cuts, rule.scale)
        if rule.scale.is_time:
            entry["ends"] = _write_edges(rule.ends, rule.scale)
        entry["special_values"] = _write_edges(rule.specials, rule.scale)
    merged = {"bin": rule.missing_bin, "count": bins.n_missing}
    return entry | {
        "counts": as_counted(bins.counts[: rule.missing_code + 1]).tolist(),
        "merged_missing": None if rule.missing_bin is None else merged,
        "min_expected": bins.min_expected,
        "stopped": bins.stop.name.lower(),
    }


def _write_edges(edges: Sequence[Any], scale: Scale) -> list[Any]:
    if scale.kind == "datetime":
        return [str(edge) for edge in np.array(edges, np.int64).astype(f"datetime64[{scale.unit}]")]
    return [encode(edge) for edge in edges]


def _read_label(entry: dict[str, Any]) -> Label:
    classes = tuple(map(decode, _list(entry, "classes")))
    _require(len(classes) >= 2, "there are fewer than two classes")
    _require_values(classes, "the classes")
    event = decode(entry["event"])
    _require(event in classes if len(classes) == 2 else event is None, "the event is not a class")
    position = None if event is None else classes.index(event)
    return Label(decode(entry["name"]), classes, position, decode(entry["weights"]))


def _read_column(entry: dict[str, Any], label: Label) -> FittedBins:
    merged = entry["merged_missing"]
    rule = _read_rule(entry, None if merged is None else merged["bin"])
    rows = _list(entry, "counts")
    _require(
        len(rows) == rule.missing_code + 1 and all(len(row) == len(label.classes) for row in rows),
        "counts needs a row for each bin, special value and missing, with a number for each class",
    )
    counts: Floats = np.zeros((rule.n_codes, len(label.classes)))
    counts[: len(rows)] = [[_amount(count, "a count") for count in row] for row in rows]
    counts.flags.writeable = False
    _require(counts.any(axis=0).all(), "a class has no counts")

    n_missing = float(counts[rule.missing_code].sum())
    if merged is not None:
        at = merged["bin"]
        _require(type(at) is int and 0 <= at < rule.n_bins, "merged_missing names no bin")
        _require(n_missing == 0, "missing values are both merged and separate")
        n_missing = _amount(merged["count"], "the count of merged_missing")
    stops = {stop.name.lower(): stop for stop in Stop}
    _require(entry["stopped"] in stops, f"{entry['stopped']!r} is no reason to stop")
    min_expected = _amount(entry["min_expected"], "min_expected")
    return FittedBins(
        decode(entry["name"]), rule, counts, n_missing, label, stops[entry["stopped"]], min_expected
    )


def _read_rule(entry: dict[str, Any], missing_bin: int | None) -> Rule:
    kind = entry["kind"]
    if kind == "category":
        _require(
            all(isinstance(group, list) for group in _list(entry, "groups")), "a group is no list"
        )
        groups = tuple(tuple(map(decode, group)) for group in entry["groups"])
        specials = tuple(map(decode, _list(entry, "special_values")))
        _require(groups == ((),) or (groups and all(groups)), "a group is empty")
        _require_values(
            [value for group in (*groups, specials) for value in group], "the categories"
        )
        return GroupRule(groups=groups, specials=specials, missing_bin=missing_bin)

    _require(kind in ("number", "datetime", "timedelta"), f"{kind!r} is no kind of column")
    unit, zone = entry["unit"], entry["zone"] if kind == "datetime" else None
    _require(unit in (FLOAT_WIDTHS if kind == "number" else NANOSECONDS), f"{unit!r} is no unit")
    _require(isinstance(zone, str | None), "the zone is not text")
    scale = Scale(kind, unit, None if zone is None else pd.DatetimeTZDtype(tz=zone).tz)
    cuts, specials = _read_edges(entry, "cuts", scale), _read_edges(entry, "special_values", scale)
    first, last = _read_edges(entry, "ends", scale) if scale.is_time else (-inf, inf)
    _require(all(map(isfinite, cuts)), "the cuts are not all finite")
    _require(
        all(low < high for low, high in pairwise(cuts)), "the cuts are not sorted and distinct"
    )
    _require(
        all(low <= high for low, high in pairwise((first, *cuts, last))), "a cut is past an end"
    )
    _require_values(specials, "the special values")
    return IntervalRule(
        scale=scale, cuts=cuts, ends=(first, last), specials=specials, missing_bin=missing_bin
    )


def _read_edges(entry: dict[str, Any], key: str, scale: Scale) -> tuple[Any, ...]:
    written = _list(entry, key)
    if scale.kind == "datetime":
        _require(all(_ISO_TIME.fullmatch(str(edge)) for edge in written), f"{key} are not times")
        edges = np.array(written, f"datetime64[{scale.unit}]").view(np.int64).tolist()
        _require(_write_edges(edges, scale) == written, f"{key} do not match the unit")
    else:
        edges = [decode(edge) for edge in written]
    allowed = (int,) if scale.is_time else (int, float)
    _require(all(type(edge) in allowed for edge in edges), f"{key} are not all {scale.holds}")
    _require(not scale.is_time or all(abs(edge) <= LAST_TICK for edge in edges), f"{key} overflow")
    return tuple(edges if scale.is_time else map(float, edges))


def _list(entry: dict[str, Any], key: str) -> list[Any]:
    _require(isinstance(entry[key], list), f"{key} is not a list")
    return list(entry[key])


def _amount(value: Any, what: str) -> float:
    _require(type(value) in (int, float) and 0 <= value < 1e50, f"{what} is negative or no number")
    return float(value)


def _require_values(values: Sequence[Any], what: str) -> None:
    _require(not any(map(pd.isna, values)), f"one of {what} is null")
    _require_distinct(values, what)


def _require_distinct(values: Sequence[Any], what: str) -> None:
    _require(len(set(values)) == len(values), f"one of {what} is repeated")


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
