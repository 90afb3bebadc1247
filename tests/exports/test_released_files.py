"""Bins that a release saved must open, and score as they did in that release."""

import json
import pickle
from pathlib import Path

import pytest

import pandas_chimerge as cm
from tests.exports.fixtures.make_version_1 import rows, scores

pytestmark = pytest.mark.filterwarnings("ignore:.*unseen in the fit", "ignore:Trying to unpickle")

FIXTURES = Path(__file__).parent / "fixtures"
THEN = json.loads((FIXTURES / "release_1_scores.json").read_text())
NEW_ROWS = rows(1)[:60]


def unpickled(name):
    return pickle.loads((FIXTURES / f"release_1_{name}.pickle").read_bytes())


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("source", ["json", "pickle"])
def test_a_result_gives_the_codes_labels_and_woe_that_it_gave(source, saved_again):
    result = cm.read_json(FIXTURES / "release_1.json") if source == "json" else unpickled("result")
    if saved_again:
        result = cm.read_json(result.to_json())
    now = scores(lambda output: result.transform(NEW_ROWS, output)[list(result)])
    assert (now["code"], now["label"]) == (THEN["code"], THEN["label"])
    assert now["woe"] == [pytest.approx(row, rel=1e-14) for row in THEN["woe"]]
    assert result.summary()["iv"].tolist() == pytest.approx(THEN["iv"], rel=1e-12)


def test_a_column_keeps_its_woe():
    assert unpickled("column").table()["woe"].tolist() == pytest.approx(THEN["column"], rel=1e-14)


def test_a_pipeline_keeps_its_woe():
    found = unpickled("pipeline").transform(NEW_ROWS.drop(columns=["y", "w"]))
    assert found.tolist() == [pytest.approx(row, rel=1e-14) for row in THEN["pipeline"]]
