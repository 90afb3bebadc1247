"""The rules of many number columns side by side, to bin a few rows in one go.

With one row, the cost is all in the calls to pandas and numpy, so this makes them once a frame
rather than once a column.
"""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from pandas_chimerge._rules.rule import FEW_CUTS, IntervalRule, Rule, interval_codes
from pandas_chimerge._support.arrays import Integers

_MOST_ROWS = 1_000
_PLAIN_DTYPES = {np.dtype(kind) for kind in ("f8", "i8", "i4", "i2", "i1", "u4", "u2", "u1")}


class Batch:
    def __init__(self, rules: Sequence[Rule]) -> None:
        members = {
            at: rule
            for at, rule in enumerate(rules)
            if isinstance(rule, IntervalRule)
            and rule.scale.kind == "number"
            and rule.unseen_code <= FEW_CUTS
            and not rule.needs_exact_integers
        }
        self._members = list(members)
        # Shorter lists are padded with NaN, which no value reaches or equals.
        cuts = zip_longest(*(rule.cuts for rule in members.values()), fillvalue=np.nan)
        self._cuts = [np.array(layer)[:, None] for layer in cuts]
        specials = (rule.specials_on(rule.scale) for rule in members.values())
        self._specials = [
            (
                np.array([[value] for value, _ in layer]),
                np.array([[code] for _, code in layer], np.int8),
            )
            for layer in zip_longest(*specials, fillvalue=(np.nan, 0))
        ]
        self._missing = np.array([[rule.code_of_missing] for rule in members.values()], np.int8)

    def codes(self, frame: pd.DataFrame, positions: list[int]) -> dict[int, Integers]:
        """The codes under those of the rules that suit this frame, by the rule's position."""
        if len(frame) > _MOST_ROWS or len(self._members) < 2:
            return {}
        used, dtypes = [positions[at] for at in self._members], frame.dtypes.tolist()
        if _PLAIN_DTYPES.issuperset(dtypes):
            values = frame.to_numpy(np.float64).T.take(used, axis=0)
        elif _PLAIN_DTYPES.issuperset(dtypes[at] for at in used):
            values = frame.take(used, axis=1).to_numpy(np.float64).T
        else:
            return {}
        codes = interval_codes(
            values, np.isnan(values), self._cuts, self._specials, self._missing, np.dtype(np.int8)
        )
        return dict(zip(self._members, codes, strict=True))
