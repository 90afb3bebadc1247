import numpy as np
import pytest

from pandas_chimerge._search.merge import blocks
from tests.samples import noisy


@pytest.mark.parametrize(
    "options",
    [
        {"max_intervals": 6},
        {"max_intervals": 20, "ties": "all", "min_expected": 0.5},
        {"confidence": 0.7},
        {"threshold": 9, "min_intervals": 3_000},
        {"max_intervals": 5_000, "threshold": 2.5},
        {"max_intervals": 30, "min_frequency": 40},
    ],
)
def test_merging_in_blocks_changes_no_cut(options, monkeypatch):
    frames = [noisy(20_000, 2 + seed % 3, seed).round(3 + seed % 4) for seed in range(12)]
    whole = [frame.chimerge.fit("y", **options)["x"].cuts for frame in frames]

    verdicts, border_held = [], blocks._border_held

    def recording(*arguments):
        verdicts.append(border_held(*arguments))
        return verdicts[-1]

    monkeypatch.setattr(blocks, "_border_held", recording)
    monkeypatch.setattr(blocks, "_BLOCK", 512)
    monkeypatch.setattr(blocks, "_WORTH_BLOCKS", 1_500)
    assert [frame.chimerge.fit("y", **options)["x"].cuts for frame in frames] == whole
    assert 0.5 < np.mean(verdicts) < 1, "both held and broken borders must be exercised"
