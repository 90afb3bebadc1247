"""The rules of many number columns side by side, to bin a few rows in one go.

With one row, the cost is all in the calls to pandas and numpy, so this makes them once a frame
rather than once a column.
"""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from pandas_chimerge._rules.interval_rule import IntervalRule
from pandas_chimerge._rules.lookup import FEW_CUTS, FEW_SPECIALS, look_up
from pandas_chimerge._rules.rule import Rule
from pandas_chimerge._support.arrays import Integers

_MOST_ROWS = 1_000
_PLAIN_DTYPES = {np.dtype(kind) for kind in ("f8", "i8", "i4", "i2", "i1", "u4", "u2", "u1")}


class Batch:
    """The cuts and special values of a result's plain number columns, stacked in arrays."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        members = {
            at: rule
            for at, rule in enumerate(rules)
            if isinstance(rule, IntervalRule)
            and rule.scale.kind == "number"
            and rule.unseen_code <= FEW_CUTS
            and len(rule.specials_on(rule.scale)) <= FEW_SPECIALS
            and not rule.needs_exact_integers
        }
        self._members = list(members)
        # Shorter lists are padded with NaN, which no value reaches or equals.
        cuts = zip_longest(
            *(rule.cuts_on(rule.scale) for rule in members.values()), fillvalue=np.nan
        )
        self._cuts = [np.array(layer)[:, None] for layer in cuts]
        specials = (
            [(value, rule.destinations[code]) for value, code in rule.specials_on(rule.scale)]
            for rule in members.values()
        )
        self._specials = [
            (
                np.array([[value] for value, _ in layer]),
                np.array([[code] for _, code in layer], np.int8),
            )
            for layer in zip_longest(*specials, fillvalue=(np.nan, 0))
        ]
        self._missing = np.array(
            [[rule.destinations[rule.missing_code]] for rule in members.values()], np.int8
        )

    def codes(self, frame: pd.DataFrame, positions: list[int]) -> dict[int, Integers]:
        """Return the codes of the columns that can be binned together, by their rule's position."""
        if len(frame) > _MOST_ROWS or len(self._members) < 2:
            return {}
        used, dtypes = [positions[at] for at in self._members], frame.dtypes.tolist()
        if _PLAIN_DTYPES.issuperset(dtypes):
            values = frame.to_numpy(np.float64).T.take(used, axis=0)
        elif _PLAIN_DTYPES.issuperset(dtypes[at] for at in used):
            values = frame.take(used, axis=1).to_numpy(np.float64).T
        else:
            return {}
        codes = look_up(values, np.isnan(values), self._cuts, self._specials, self._missing)
        return dict(zip(self._members, codes, strict=True))
