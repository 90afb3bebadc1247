import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pandas_chimerge as cm

DATA = Path(__file__).parent / "data"
CASES = json.loads((DATA / "published_cases.json").read_text())


def load(name):
    if name == "wine":
        return pd.read_csv(DATA / "wine.csv")
    if name == "slides":
        values = [1, 3, 7, 8, 9, 11, 23, 37, 39, 45, 46, 59]
        return pd.DataFrame({"F": values, "K": [1, 2, 1, 1, 1, 2, 2, 1, 2, 1, 1, 1]})
    iris = cm.datasets.load_iris()
    if name == "iris_uci":
        iris.iloc[[34, 37], :4] = [4.9, 3.1, 1.5, 0.1]
    return iris


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_published_cuts_counts_and_scores(case):
    result = load(case["data"]).chimerge.fit(
        case["label"], columns=case["column"], **case["options"]
    )
    binning = result[case["column"]]
    assert binning.cuts == pytest.approx(case["cuts"], rel=1e-12)
    if "class_counts" in case:
        assert binning.counts.to_numpy().tolist() == case["class_counts"]
    if "chi2" in case:
        assert binning.chi2 == pytest.approx(case["chi2"], abs=case["chi2_tolerance"] + 1e-12)


def test_history_has_each_round_of_the_worked_example():
    (case,) = (case for case in CASES if "rounds" in case)
    frame = load("slides")
    history = frame.chimerge.history("F", label="K", **case["options"])
    cuts = {*history["cut"], *case["cuts"]}
    for (_, merges), published in zip(history.groupby("step"), case["rounds"], strict=True):
        cuts -= set(merges["cut"])
        assert sorted(cuts) == published["cuts"]
        assert merges["n_intervals"].iloc[-1] == len(cuts) + 1
        scores = frame.chimerge.fit("K", cuts=sorted(cuts))["F"].chi2
        assert scores == pytest.approx(published["chi2"], abs=0.01)
    lowest = [0] + [min(published["chi2"]) for published in case["rounds"][:-1]]
    assert np.allclose(history.groupby("step")["chi2"].first(), lowest, atol=0.01)
