"""The order in which categories line up for merging, and the groups that a user gives."""

from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

import numpy as np

from pandas_chimerge._columns.scales import sorted_positions, sorts_of
from pandas_chimerge._statistics.ordering import order_by_profile
from pandas_chimerge._support.errors import listing
from pandas_chimerge._tables.frequency import FrequencyTable

Groups = tuple[tuple[Any, ...], ...]


def in_merging_order(table: FrequencyTable) -> FrequencyTable:
    categories = table.values.tolist()
    if not categories:
        return table
    if table.scale.orders:
        rank = {category: at for at, category in enumerate(_one_order(table.scale.orders))}
        if not rank.keys() >= set(categories):
            raise ValueError("it is ordered in only some chunks; give all one CategoricalDtype.")
        return table.take(np.argsort([rank[category] for category in categories]))
    # By name first, so that the order of the rows settles no tie.
    table = table.take(np.array(sorted_positions(categories)))
    return table.take(order_by_profile(table.counts))


def _one_order(orders: frozenset[tuple[Any, ...]]) -> Sequence[Any]:
    """The order that the chunks' own orders imply."""
    if len(orders) == 1:
        return next(iter(orders))
    steps = {step for order in orders for step in pairwise(order)}
    sorter = TopologicalSorter[Any]({category: () for order in orders for category in order})
    for earlier, later in steps:
        sorter.add(later, earlier)
    try:
        joined = list(sorter.static_order())
    except CycleError:
        joined = []
    if not joined or not steps.issuperset(pairwise(joined)):
        raise ValueError("its chunks imply no one order; give all one CategoricalDtype.")
    return joined


def by_name(group: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(group[at] for at in sorted_positions(group))


def applicable_specials(specials: Sequence[Any], categories: Sequence[Any]) -> tuple[Any, ...]:
    """-999 is no special value of a text column, nor 0 of a boolean one."""
    present = sorts_of(categories) if specials else set()
    return tuple(special for special in specials if not present or sorts_of([special]) <= present)


def check_given_groups(groups: Groups, specials: Sequence[Any], seen: Sequence[Any]) -> None:
    times = Counter(category for group in (*groups, specials) for category in group)
    if repeated := [category for category, count in times.items() if count > 1]:
        raise ValueError(
            f"groups and special_values name {listing(repeated)} more than once; keep one of each."
        )
    if left_out := [category for category in seen if category not in times]:
        raise ValueError(f"groups leaves out {listing(left_out)}; put every category in a group.")
