import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.samples import codes, fit_all, mixed, noisy, recounted, rows_of, step, tables, with_rows

OUTPUTS = ["interval", "label", "code", "woe"]


@given(tables(), st.randoms(), st.sampled_from(["value", "midpoint"]))
def test_binned_equals_pd_cut_whatever_the_row_order_class_names_or_scale(table, random, cut_at):
    frame = rows_of(table)
    result = frame.chimerge.fit("y", max_intervals=4, cut_at=cut_at)
    pd.testing.assert_series_equal(result.binned["x"], pd.cut(frame["x"], result.bins["x"]))

    names = dict(enumerate(random.sample("abcd", 4)))
    other = pd.DataFrame({"x": np.exp(frame["x"]) - 99, "y": frame["y"].map(names)})
    shuffled = other.sample(frac=1, random_state=0).chimerge.fit(
        "y", max_intervals=4, cut_at=cut_at
    )
    assert shuffled.binned["x"].cat.codes.sort_index().equals(result.binned["x"].cat.codes)


@pytest.mark.parametrize("n_cuts", [0, 5, 125, 126, 127, 300])
@pytest.mark.parametrize("n_rows", [3, 5_000])
def test_transform_equals_pd_cut_for_any_number_of_cuts(n_cuts, n_rows):
    frame = noisy(5_000).round(2)
    frame.loc[::7, "x"] = np.nan
    result = frame.chimerge.fit("y", cuts=np.linspace(-1.5, 1.5, n_cuts).round(2))
    new = frame[:n_rows]
    expected = pd.cut(new["x"], result.bins["x"])
    pd.testing.assert_series_equal(result.transform(new)["x"], expected)
    assert codes(result, new) == expected.cat.codes.astype(int).replace(-1, n_cuts + 1).tolist()


def test_each_output_for_ordinary_special_and_missing_values():
    frame = with_rows(step(), [-9] * 4 + [np.nan] * 4, [1, 1, 1, 0, 0, 0, 0, 0])
    result = frame.chimerge.fit("y", special_values=[-7, -9])
    new = pd.DataFrame({"x": [9.9, 10, -7, -9, np.nan]})
    out = {output: new.chimerge.transform(result, output)["x"] for output in OUTPUTS}
    assert out["interval"].cat.codes.tolist() == [0, 1, -1, -1, -1]
    assert out["label"].tolist() == ["[-inf, 10.0)", "[10.0, inf)", "-7", "-9", "Missing"]
    assert out["label"].cat.ordered
    assert out["code"].tolist() == [0, 1, 2, 3, 4]
    odds = np.array([10 / 90, 90 / 10, 103 / 105, 3 / 1, 0.5 / (4 + 0.5 * 105 / 103)])
    assert out["woe"].tolist() == pytest.approx(np.log(odds / (103 / 105)))


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_row_is_binned_alike_alone_and_among_many(output):
    frame = pd.concat([mixed()] * 5, ignore_index=True)
    for names in (list(frame), ["float", "tiny", "y"], ["y", "huge", "single"]):
        result = fit_all(frame[names], special_values=[-999])
        whole = result.transform(frame[names], output)
        for row in range(25):
            one = result.transform(frame[names][row : row + 1], output)
            pd.testing.assert_frame_equal(one, whole[row : row + 1])


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_rows_give_the_right_dtypes(output):
    frame = mixed()
    result = fit_all(frame)
    for empty in (frame[:0], pd.DataFrame(columns=frame.columns).astype({"y": "int64"})):
        assert result.transform(empty, output).dtypes.equals(result.transform(frame, output).dtypes)


def test_missing_merges_into_the_bin_that_it_differs_least_from():
    frame = with_rows(step(), np.nan, [1] * 8 + [0] * 2)
    result = frame.chimerge.fit("y", missing="merge")
    assert result["x"].table()["count"].tolist() == [100, 110]
    assert result.binned["x"].cat.codes.iloc[-1] == codes(result, frame)[-1] == 1
    assert result.summary().loc["x", "missing_share"] == 10 / 210


@pytest.mark.parametrize(
    "index",
    [
        np.random.default_rng(0).permutation(200),
        [7] * 200,
        pd.MultiIndex.from_product([range(20), list("abcdefghij")]),
    ],
)
@pytest.mark.parametrize("names", [[0, 1], [("a", "x"), ("a", "y")], ["x", (1, 2)]])
def test_any_index_and_any_names_are_kept(index, names):
    frame = step().set_axis(index).set_axis(pd.Index(names), axis=1)
    x, y = names
    result = frame.chimerge.fit(y)
    assert result[x].cuts == [10]
    assert result.binned.index.equals(frame.index)
    assert (
        list(result.binned) == list(result.summary().index) == list(result.psi(frame).index) == [x]
    )
    out = result.transform(frame, "code")
    assert out.index.equals(frame.index)
    assert out.columns.equals(frame.columns)
    assert result.transform(frame, "code", "_bin").iloc[:, 2].tolist() == [0] * 100 + [1] * 100
    assert recounted(result[x], frame).equals(result[x].table())


def test_other_columns_their_order_and_attrs_pass_through(credit):
    credit = pd.concat([credit, credit[["Home"]]], axis=1).rename_axis(columns="field")
    credit.attrs["source"] = "bank"
    out = credit.chimerge.fit_transform("Status", columns=["Price", "Age"])
    pd.testing.assert_index_equal(out.columns, credit.columns)
    assert out.drop(columns=["Price", "Age"]).equals(credit.drop(columns=["Price", "Age"]))
    assert out["Age"].equals(credit["Age"].chimerge.cut(credit["Status"]))
    assert out.attrs == {"source": "bank"}


def test_inputs_and_results_never_change():
    frame = mixed()
    result = fit_all(frame, special_values=[-999])
    saved, binned = result.to_json(), result.binned.copy()
    for edited in (result.transform(frame), result.transform(frame, suffix="_"), result.binned):
        for at in range(edited.shape[1]):
            edited.iloc[0, at] = edited.iloc[1, at]
    counts = result["float"].counts
    counts.iloc[0, 0] = 99
    result.groups["text"][0].clear()
    with pytest.raises(TypeError):
        result.bins["float"] = None
    with pytest.raises(AttributeError):
        result["float"].cuts = []
    assert frame.equals(mixed())
    frame.iloc[0, 0] = 1e9
    assert (result.to_json(), result.binned.equals(binned)) == (saved, True)


@pytest.mark.parametrize("output", ["interval", "label"])
@pytest.mark.parametrize("column", ["float", "naive", "text"])
def test_binning_twice_is_an_error(column, output):
    frame = mixed()
    result = frame.chimerge.fit("y", columns=column, max_intervals=2)
    with pytest.raises(TypeError, match=f"'{column}'.*already binned"):
        result.transform(result.transform(frame, output))


def test_bad_requests(iris):
    result = iris.chimerge.fit("species")
    with pytest.raises(KeyError, match="'sepal_width' is not in the frame"):
        result.transform(iris.drop(columns="sepal_width"))
    with pytest.raises(ValueError, match="two classes"):
        result.transform(iris, "woe")
    with pytest.raises(ValueError, match="output must be"):
        result.transform(iris, "codes")
    with pytest.raises(ValueError, match="another suffix"):
        result.transform(result.transform(iris, suffix="_bin"), suffix="_bin")


def test_labels_survive_parquet(tmp_path):
    labels = fit_all(mixed(), special_values=[-999]).transform(mixed(), "label")
    labels.to_parquet(tmp_path / "labels.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "labels.parquet"), labels)


@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
def test_the_dtype_backend_changes_nothing(credit, backend):
    converted = credit.convert_dtypes(dtype_backend=backend)
    plain, other = fit_all(credit, "Status"), fit_all(converted, "Status")
    assert plain.to_json() == other.to_json()
    assert plain.transform(converted).iloc[:, 1:].equals(plain.binned)


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_wide_frame_keeps_its_other_columns_in_place(output):
    narrow = step()
    wide = pd.DataFrame({at: narrow["x"] + at for at in range(250)}).assign(y=narrow["y"])
    fitted = list(range(248, -1, -2))
    out = wide.chimerge.fit_transform("y", columns=fitted, output=output)
    assert out.columns.equals(wide.columns)
    assert out.drop(columns=fitted).equals(wide.drop(columns=fitted))
    for at in (0, 100, 248):
        assert out[at].equals(wide[at].chimerge.cut(wide["y"], output=output))
    out["more"] = 1  # pandas would warn here of a frame left in too many pieces


def test_columns_fitted_out_of_the_frames_order_survive_a_copy(credit):
    columns = ["Seniority", "Income", "Job", "Records", "Amount", "Age"]
    result = credit.chimerge.fit("Status", columns=columns)
    copied, added = result.transform(credit, "woe").copy(), result.transform(credit, "woe", "_woe")
    assert all(copied[name].equals(added[f"{name}_woe"]) for name in columns)
