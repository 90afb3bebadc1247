"""The types of target, and the choice among them. A new type is listed here."""

from collections.abc import Sequence

import pandas as pd

from pandas_chimerge._columns.values import Series, factorize, kind_of
from pandas_chimerge._support.options import TargetType
from pandas_chimerge._targets.base import Target
from pandas_chimerge._targets.class_labels import plain_integers
from pandas_chimerge._targets.classes import Classes
from pandas_chimerge._targets.continuous import Continuous
from pandas_chimerge._targets.counts import Counts

TARGET_TYPES: dict[str, type[Target]] = {
    kind.target_type: kind for kind in (Classes, Continuous, Counts)
}

_MOST_FRACTIONAL_CLASSES, _MOST_WHOLE_CLASSES = 10, 20


def choose_type(target_type: TargetType, labels: Series, has_exposure: bool) -> type[Target]:
    """Return the type to read a label as. Ambiguity is refused later, once all is seen."""
    if has_exposure and target_type not in ("auto", "count"):
        raise ValueError(
            f"exposure is for a count, but target_type is {target_type!r}; leave one of them out."
        )
    if target_type != "auto":
        return TARGET_TYPES[target_type]
    if has_exposure:
        return Counts
    return Continuous if _are_many_numbers(labels) else Classes


def join_targets(chunks: Sequence[Target], target_type: TargetType) -> Target:
    """Return the target of all chunks together, as it would have been read from one frame."""
    kinds = {type(chunk) for chunk in chunks}
    if len(kinds) > 1:  # only "auto" reads chunks in two ways: as a few numbers, and as many
        return Continuous.joined(chunks)
    target = kinds.pop().joined(chunks)
    if target_type == "auto" and isinstance(target, Classes):
        return Continuous.joined(chunks) if _are_many_numbers(pd.Series(target.classes)) else target
    return target


def refuse_if_ambiguous(target: Target, target_type: TargetType) -> None:
    """Refuse to guess what many whole numbers are."""
    if target_type == "auto" and isinstance(target, Continuous) and target.is_whole:
        raise ValueError(
            f"the label has more than {_MOST_WHOLE_CLASSES} distinct whole numbers, so its type "
            "is ambiguous; set target_type to 'continuous' for amounts, 'count' for numbers of "
            "events, or 'classes' for codes."
        )


def _are_many_numbers(labels: Series) -> bool:
    """Return whether these are too many distinct numbers to be classes."""
    if labels.dtype.kind == "c" or kind_of(labels) != "number":
        return False
    values = plain_integers(labels)
    if values is not None and int(values.max()) - int(values.min()) < _MOST_WHOLE_CLASSES:
        return False  # the usual case, settled without hashing
    for some in (labels.iloc[:1_000], labels):
        distinct = factorize(some)[1]
        if len(distinct) > _MOST_WHOLE_CLASSES:
            return True
    return len(distinct) > _MOST_FRACTIONAL_CLASSES and any(value % 1 for value in distinct)
