import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from tests.samples import fit_all, mixed, noisy, step, with_rows


@pytest.fixture(autouse=True)
def _no_show(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("plots must not show themselves"))
    yield
    plt.close("all")


def texts(items):
    return [item.get_text() for item in items]


def ticks(ax):
    return [text.replace("\n", " ") for text in texts(ax.get_xticklabels())]


def test_rates_above_and_counts_below_with_missing_apart():
    upper = with_rows(step(), np.nan, [1, 0, 0, 0]).chimerge.fit("y")["x"].plot()
    _, lower = upper.figure.axes
    points, _, (limits,) = upper.containers[0]
    assert points.get_ydata().tolist() == [0.1, 0.9, 0.25]
    assert limits.get_segments()[0][:, 1] == pytest.approx([0.0552, 0.1744], abs=1e-4)
    assert "overall 49.5%" in texts(upper.get_legend().get_texts())
    assert [bar.get_height() for bar in lower.patches] == [100, 100, 4]
    assert ticks(lower) == ["[-inf, 10.0)", "[10.0, inf)", "Missing"]
    first, second, missing = lower.get_xticks()
    assert missing - second > second - first
    assert upper.get_shared_x_axes().joined(upper, lower)


def test_other_rows_are_laid_over_in_the_given_axes():
    _, (mine, untouched) = plt.subplots(1, 2)
    flipped = step().assign(y=lambda rows: 1 - rows["y"])
    assert step().chimerge.fit("y")["x"].plot(mine, data=flipped) is mine
    assert [bars[0].get_ydata().tolist() for bars in mine.containers] == [[0.1, 0.9], [0.9, 0.1]]
    assert not untouched.has_data()


def test_many_classes_are_stacked_and_named(iris):
    binning = iris.chimerge.fit("species", max_intervals=3)["petal_length"]
    upper = binning.plot()
    heights = [[bar.get_height() for bar in bars] for bars in upper.containers]
    assert np.allclose(heights, binning.counts.T / binning.counts.sum(axis=1))
    assert texts(upper.get_legend().get_texts()) == ["virginica", "versicolor", "setosa"]


def test_the_grid_is_strongest_first_and_says_what_it_leaves_out():
    frame = mixed().assign(weak=np.arange(600) % 3)
    result = fit_all(frame)
    figure = result.plot()
    titles = [title for ax in figure.axes if (title := ax.get_title("left"))]
    assert titles == result.summary()["iv"].nlargest(12).index.tolist()
    assert "12 strongest of 13" in figure.get_suptitle()
    assert result.plot(["weak"]).axes[0].get_title("left") == "weak"


def test_history_shows_scores_threshold_and_survival(iris):
    upper = iris.chimerge.plot_history("sepal_length", "species", confidence=0.9)
    _, lower = upper.figure.axes
    merges = iris.chimerge.history("sepal_length", "species", max_intervals=1).tail(15)
    assert upper.lines[0].get_ydata().tolist() == merges["chi2"].tolist()
    assert upper.lines[1].get_ydata()[0] == pytest.approx(4.605, abs=1e-3)
    cuts = [float(text) for text in texts(lower.get_yticklabels())]
    fewest = [line[0, 0] for line in lower.collections[0].get_segments()]
    for n_intervals in (2, 6):
        kept = [cut for cut, needs in zip(cuts, fewest, strict=True) if needs <= n_intervals]
        assert kept == iris.chimerge.fit("species", max_intervals=n_intervals)["sepal_length"].cuts


@pytest.mark.parametrize("n_classes", [2, 3])
def test_users_text_is_not_set_as_a_formula(n_classes):
    words = ["_hidden", r"$\broken{$", "a$b$"][:n_classes]
    frame = pd.DataFrame({"$x^$": words * 30, "$y^$": words * 30})
    result = frame.chimerge.fit("$y^$", columns="$x^$")
    history = frame.chimerge.plot_history("$x^$", "$y^$")
    for figure in (result.plot(), result["$x^$"].plot().figure, history.figure):
        figure.canvas.draw()
        shown = texts(figure.findobj(Text))
        assert r"\$x^\$" in shown
        assert all("$" not in text.replace(r"\$", "") for text in shown)


@pytest.mark.parametrize("n_classes", [2, 10])
def test_thousands_of_bins_are_pooled_under_real_edges(n_classes):
    binning = noisy(9_000, n_classes).chimerge.fit("y", max_intervals=3_000)["x"]
    lower = binning.plot().figure.axes[1]
    assert lower.get_xlabel() == "3,000 bins, pooled into 40"
    assert ticks(lower)[0] == f"[-inf, {binning.cuts[74]})"
    assert lower.patches[0].get_height() == binning.counts[:75].sum().sum()
    assert 5 < len(ticks(lower)) <= 16


@pytest.mark.parametrize("value", [1, np.nan])
def test_a_column_with_one_bin_is_drawn(value):
    frame = step().assign(x=value)
    lower = frame.chimerge.fit("y")["x"].plot().figure.axes[1]
    assert sum(bar.get_height() for bar in lower.patches) == 200
    history = frame.chimerge.plot_history("x", "y")
    history.figure.canvas.draw()
    assert len(history.lines[0].get_ydata()) == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_history_follows_the_direction_that_auto_chose(sign):
    frame = noisy(2_000).round(1).eval(f"x = x * {sign}")
    lower = frame.chimerge.plot_history("x", "y", monotonic="auto").figure.axes[1]
    cuts = frame.chimerge.fit("y", monotonic="auto", refine=False)["x"].cuts
    assert set(map(float, texts(lower.get_yticklabels()))) > set(cuts) != set()


@pytest.mark.parametrize(
    ("options", "axis", "means"),
    [
        ({}, "rate of 1", [0.1, 0.9]),
        ({"target_type": "continuous"}, "mean of 'y'", [0.1, 0.9]),
        ({"exposure": "years"}, "count per 'years'", [0.05, 0.45]),
    ],
)
def test_every_mean_is_drawn_within_its_interval_under_the_method(options, axis, means):
    result = step().assign(years=2).chimerge.fit("y", columns="x", max_intervals=2, **options)
    for upper in (result["x"].plot(), result.plot().axes[0]):
        points, _, (limits,) = upper.containers[0]
        assert points.get_ydata().tolist() == pytest.approx(means)
        lows, highs = np.array(limits.get_segments())[:, :, 1].T
        assert (lows < means).all()
        assert (highs > means).all()
        assert upper.get_ylabel() == axis
        assert "textbook ChiMerge" in upper.get_title("right")


def test_other_rows_bring_their_own_label_weights_and_exposure():
    binning = step().assign(years=1).chimerge.fit("y", exposure="years", cuts=[10])["x"]
    other = step().rename(columns={"y": "n"}).assign(days=4, w=lambda rows: 1 + rows["n"])
    given = {"label": "n", "weights": "w", "exposure": "days"}
    points = binning.plot(data=other, **given).containers[1][0]
    assert points.get_ydata().tolist() == pytest.approx([20 / 440, 180 / 760])


def test_a_plot_by_period_has_a_line_for_each_bin():
    flipped = with_rows(step().assign(y=lambda rows: 1 - rows["y"]), np.nan, [1, 0])
    rows = pd.concat([step().assign(day="2026-01-15"), flipped.assign(day="2026-02-03")])
    rows["day"] = pd.to_datetime(rows["day"])
    upper = step().chimerge.fit("y")["x"].plot(data=rows, by=pd.Grouper(key="day", freq="MS"))
    lower = upper.figure.axes[1]
    lines = [line.get_ydata() for line in upper.lines]
    np.testing.assert_allclose(lines, [[0.1, 0.9], [0.9, 0.1], [np.nan, 0.5]])
    assert texts(upper.get_legend().get_texts()) == ["[-inf, 10.0)", "[10.0, inf)", "Missing"]
    assert ticks(lower) == ["2026-01-01", "2026-02-01"]
    assert [bar.get_height() for bar in lower.containers[0]] == pytest.approx([0.5, 100 / 202])
    assert "refine" in upper.get_title("right")


def test_a_plot_that_cannot_be_drawn_names_the_remedy(iris):
    frame = noisy(1_000)
    binning = frame.chimerge.fit("y")["x"]
    with pytest.raises(TypeError, match="need data="):
        binning.plot(by="x")
    with pytest.raises(TypeError, match="pass the rows as data="):
        binning.plot(frame)
    with pytest.raises(ValueError, match=r"1,000 periods.*Grouper"):
        binning.plot(data=frame, by="x")
    with pytest.raises(ValueError, match=r"3 classes; use table\(data, by"):
        iris.chimerge.fit("species")["petal_width"].plot(data=iris, by="species")
    assert not plt.get_fignums()
