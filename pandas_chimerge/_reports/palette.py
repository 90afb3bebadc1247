"""Colours that read on light and dark backgrounds, shared by HTML and plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pandas_chimerge._support.arrays import Floats

MAIN, CONTRAST, APART = "#3b82c4", "#e8861e", "#8d8d8d"
CLASSES = (
    *(MAIN, CONTRAST, "#3fa46a", "#d4504c", "#8e6cc0", "#9a6a4f"),
    *("#e285bd", "#b5b531", "#3fbfcf", "#27476e", "#f2c57c", APART),
)


def by_colour(by_class: Floats) -> Floats:
    """Along the last axis. Classes past the last colour share it."""
    return np.add.reduceat(by_class, np.arange(min(by_class.shape[-1], len(CLASSES))), axis=-1)


def colour_names(classes: Sequence[Any]) -> list[str]:
    names = [str(value) for value in classes]
    own = len(CLASSES) - 1
    return names if len(names) <= len(CLASSES) else [*names[:own], f"{len(names) - own} others"]
