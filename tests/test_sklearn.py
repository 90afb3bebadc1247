import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks

from pandas_chimerge.sklearn import ChiMergeDiscretizer
from tests.samples import fit_all, noisy, step


@estimator_checks.parametrize_with_checks([ChiMergeDiscretizer()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
    ],
)
def test_checks_of_names_and_containers(check):
    getattr(estimator_checks, check)("ChiMergeDiscretizer", ChiMergeDiscretizer())


@pytest.mark.parametrize("output", ["code", "woe", "label", "interval"])
def test_equals_the_accessor(credit, output):
    expected = fit_all(credit, "Status", max_intervals=4).transform(credit, output).iloc[:, 1:]
    y = credit.pop("Status")
    estimator = ChiMergeDiscretizer(max_intervals=4, output=output).set_output(transform="pandas")
    pd.testing.assert_frame_equal(estimator.fit_transform(credit, y), expected)


def test_y_and_sample_weight_go_by_position():
    frame = step()
    shuffled_index = frame.set_axis(frame.index[::-1])
    weights = (shuffled_index["x"] != 10) * 2
    estimator = ChiMergeDiscretizer().fit(frame[["x"]], shuffled_index["y"], weights)
    assert estimator.result_["x"].cuts == [11]
    assert estimator.result_["x"].counts.to_numpy().tolist() == [[180, 20], [18, 162]]


def test_arrays_name_their_columns_by_position():
    X = np.column_stack([step()["x"]] * 3)
    estimator = ChiMergeDiscretizer(columns=[0, 2], per_column={2: {"cuts": [3, 5]}})
    assert estimator.fit_transform(X, step()["y"])[-1].tolist() == [1, 19, 2]


@pytest.mark.filterwarnings("ignore:.*unseen in the fit")
def test_in_a_search_over_a_pipeline_on_two_processes(credit):
    y = credit.pop("Status")
    one_hot = Pipeline(
        [("bins", ChiMergeDiscretizer()), ("hot", OneHotEncoder(handle_unknown="ignore"))]
    )
    features = ColumnTransformer(
        [
            ("hot", one_hot, ["Income", "Job"]),
            ("woe", ChiMergeDiscretizer(output="woe"), ["Seniority", "Records"]),
        ]
    )
    model = Pipeline([("features", features), ("model", LogisticRegression())])
    grid = {"features__woe__max_intervals": [1, 5]}
    search = GridSearchCV(model, grid, scoring="roc_auc", cv=3, n_jobs=2, error_score="raise")
    search.fit(credit, y)
    assert search.best_params_ == {"features__woe__max_intervals": 5}
    assert search.best_score_ > 0.75
    assert "woe__Records" in search.best_estimator_[0].get_feature_names_out()


def test_the_estimator_holds_no_rows():
    frame = noisy(20_000)
    estimator = ChiMergeDiscretizer().fit(frame[["x"]], frame["y"])
    assert len(pickle.dumps(estimator)) < 3_000
    with pytest.raises(ValueError, match="transform"):
        _ = estimator.result_.binned


def test_y_keeps_its_categorical_order_and_its_missing_values():
    X, y = step()[["x"]], pd.Categorical.from_codes(step()["y"], ["good", "bad"])
    for given in (y, pd.Series(y), pd.DataFrame({"y": y})):
        assert ChiMergeDiscretizer().fit(X, given).result_.summary()["event"].item() == "bad"
    with pytest.warns(UserWarning, match="1 row"):
        assert ChiMergeDiscretizer().fit(X, [np.nan, *y[1:]]).result_["x"].counts.shape == (2, 2)
