"""The text by which bins are known. Within a column, no two are alike."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from pandas_chimerge._support.checks import MISSING, UNSEEN

_LONGEST_LISTING = 50  # characters


def edge_names(edges: "pd.Index[Any]") -> list[str]:
    """Return each edge in full: the one that is printed is the one that is applied."""
    if isinstance(edges, pd.DatetimeIndex) and edges.tz is None and edges.is_normalized:
        return [str(edge).removesuffix(" 00:00:00") for edge in edges]
    return [str(edge) for edge in edges.tolist()]


def interval_names(cuts: "pd.Index[Any]") -> list[str]:
    """Return the text of each interval between these cuts."""
    names = edge_names(cuts)
    return [f"[{low}, {high})" for low, high in zip(["-inf", *names], [*names, "inf"], strict=True)]


def group_name(group: Sequence[Any], has_pool: bool) -> str:
    """Return a group's categories as text, shortened if they are many."""
    names = [category_name(category) for category in group[:_LONGEST_LISTING]]
    if len(group) > 3 and len(", ".join(names)) > _LONGEST_LISTING:
        names[2:] = ["…", f"{category_name(group[-1])} ({len(group):,})"]
    return ", ".join(names + ["(rare values)"] * has_pool) or "(none)"


def category_name(category: Any) -> str:
    """Return a category as text, quoted where it could be taken for something else."""
    name = str(category)
    if name in (MISSING, UNSEEN, "") or "," in name or name != name.strip():
        return json.dumps(name, ensure_ascii=False)
    return name


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a number added to any that repeats, as those of 1 and "1" do."""
    used, unique = set(taken), []
    for name in names:
        candidate, copies = name, 1
        while candidate in used:
            copies += 1
            candidate = f"{name} ({copies})"
        used.add(candidate)
        unique.append(candidate)
    return unique
