import inspect
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import pandas_chimerge as cm
from pandas_chimerge._support.options import FitOptions, FrameOptions
from pandas_chimerge.sklearn import ChiMergeDiscretizer
from tests.samples import noisy, step


def test_every_entry_point_shows_every_option_with_its_default(credit):
    defaults = {field.name: field.default for field in fields(FrameOptions)}
    accessor = credit.chimerge
    calls = [cm.fit, cm.fit_table, cm.fit_chunks, credit["Age"].chimerge.cut]
    calls += [accessor.fit, accessor.fit_transform, accessor.history, accessor.plot_history]
    for call in calls:
        parameters = inspect.signature(call).parameters
        assert {name: parameters[name].default for name in defaults} == defaults
    assert all(f"\n{name} : " in cm.fit.__doc__ for name in defaults)
    by_row = {field.name for field in fields(FrameOptions)[len(fields(FitOptions)) :]}
    assert ChiMergeDiscretizer().get_params().keys() ^ defaults.keys() == {"output", *by_row}


def test_without_a_stopping_rule_the_default_is_refine_and_the_old_one_is_refine_false(credit):
    def saved(**options):
        return credit.chimerge.fit("Status", **options).to_json()

    assert saved() == saved(refine=True) == saved(refine=True, max_intervals=6)
    assert saved(refine=False) == saved(max_intervals=6, confidence=0.95)
    assert saved(max_intervals=6) == saved(max_intervals=6, refine=False) != saved()
    assert len(credit.chimerge.fit("Status", min_intervals=8).bins["Age"]) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_interval": 3}, "Did you mean 'max_intervals'"),
        ({"max_intervals": 0}, "at least 1"),
        ({"max_intervals": 2.5}, "whole number"),
        ({"max_intervals": True}, "whole number"),
        ({"confidence": 0.05}, "use confidence=0.95"),
        ({"confidence": 95}, "such as 0.95"),
        ({"threshold": np.nan}, "threshold must be finite"),
        ({"min_expected": -1}, "min_expected"),
        ({"confidence": 0.9, "threshold": 2}, "confidence and threshold"),
        ({"min_intervals": 4, "max_intervals": 3}, "min_intervals=4 is above max_intervals=3"),
        ({"min_intervals": 4, "min_frequency": 0.3}, "min_intervals=4.*min_frequency=0.3"),
        ({"min_intervals": 101, "refine": True}, "at most 100"),
        ({"min_frequency": 5.0}, "give an int"),
        ({"min_frequency": 201}, "'x'.*min_frequency=201"),
        ({"ties": "last"}, "'first', 'all'"),
        ({"monotonic": True}, "monotonic must be"),
        ({"refine": "yes"}, "True or False"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"progress": "on"}, "progress"),
        ({"pos_label": "1"}, "choose from 0, 1"),
        ({"special_values": [np.nan]}, "missing has its own bin"),
        ({"special_values": ["-999"]}, "'-999'.*'x'"),
        ({"cuts": [2, 1]}, "'x'.*sorted"),
        ({"cuts": [1, np.inf]}, "finite"),
        ({"cuts": [2**53 + 1]}, "exactly"),
        ({"cuts": {"x": [1]}}, "per_column"),
        ({"cuts": [1], "refine": True}, "cuts and refine"),
        ({"cuts": [1, 2], "max_intervals": 2}, "cuts break max_intervals=2"),
        ({"cuts": [1], "min_frequency": 0.1}, "cuts break min_frequency"),
        ({"cuts": [10], "monotonic": "decreasing"}, "cuts break monotonic"),
        ({"groups": [[1], [2]]}, "'x'.*for categories"),
        ({"groups": ["a", "b"]}, "lists of categories"),
        ({"per_column": {"z": {"max_intervals": 2}}}, "'z'.*not being binned"),
        ({"per_column": {"x": {"max_interval": 2}}}, "'x'.*Did you mean"),
        ({"per_column": {"x": {"pos_label": 1}}}, "whole fit"),
        ({"per_column": {"x": 3}}, "dict of options"),
    ],
)
def test_bad_options_name_the_cause(options, message):
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        step().chimerge.fit("y", **options)


def test_monotonic_needs_two_classes_and_a_known_event(iris, credit):
    with pytest.raises(ValueError, match="two classes"):
        iris.chimerge.fit("species", monotonic="auto")
    with pytest.raises(ValueError, match="pos_label"):
        credit.chimerge.fit("Status", monotonic="increasing")
    assert step().astype({"y": bool}).chimerge.fit("y", monotonic="increasing")["x"].cuts == [10]


def test_per_column_overrides_the_shared_options(credit):
    own = {
        "Age": {"cuts": [18, 18.5, 30, 200]},
        "Price": {"threshold": 3, "max_intervals": 2},
        "Records": {"groups": [["yes", "maybe"], ["no"]]},
    }
    shared = {"confidence": 0.9, "min_frequency": 0.05, "refine": True}
    result = credit.chimerge.fit("Status", columns=[*own, "Debt"], per_column=own, **shared)
    assert result["Age"].cuts == [18, 18.5, 30, 200]
    expected = pd.cut(credit["Age"], result.bins["Age"]).value_counts(sort=False)
    assert result["Age"].table()["count"].tolist() == expected.tolist()
    assert result.groups["Records"] == own["Records"]["groups"]
    assert len(result["Price"].cuts) == 1
    assert result["Debt"].cuts == credit.chimerge.fit("Status", **shared)["Debt"].cuts


def test_own_groups_must_hold_each_category_once(credit):
    for groups, message in (
        ([["yes"]], "leaves out 'no'"),
        ([["yes"], ["no", "yes"]], "more than once"),
    ):
        with pytest.raises(ValueError, match=f"'Records'.*{message}"):
            credit.chimerge.fit("Status", columns="Records", groups=groups)


def test_threads_change_nothing():
    frame = noisy(30_000).assign(**{name: noisy(30_000, seed=1)["x"] for name in "abc"})
    assert (
        frame.chimerge.fit("y", n_jobs=1).to_json() == frame.chimerge.fit("y", n_jobs=3).to_json()
    )
