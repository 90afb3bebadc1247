"""How well each tool's bins predict rows that they were not fitted on."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from optbinning import MulticlassOptimalBinning, OptimalBinning
from sklearn.tree import DecisionTreeClassifier
from toad.transform import Combiner

import pandas_chimerge as cm
from benchmarks.common import header, row
from benchmarks.real_data import SETS, load

BINS, SEEDS, TRAINING_SHARE, PRIOR_ROWS = 6, 3, 0.6, 2


def chimerge(**options):
    return lambda x, y: cm.fit(pd.DataFrame({"x": x}), y, max_intervals=BINS, **options)["x"].cuts


def optbinning(x, y):
    tool = OptimalBinning if y.max() == 1 else MulticlassOptimalBinning
    return tool(max_n_bins=BINS).fit(x, y).splits


def toad(x, y):
    return Combiner().fit(pd.DataFrame({"x": x, "y": y}), y="y", method="chi", n_bins=BINS)["x"]


def tree(x, y):
    model = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=BINS, random_state=0)
    nodes = model.fit(x[:, None], y).tree_
    return np.sort(nodes.threshold[nodes.feature == 0])


def qcut(x, _):
    return pd.qcut(x, BINS, retbins=True, duplicates="drop")[1][1:-1]


METHODS = {
    "plain": chimerge(),
    "`min_frequency`": chimerge(min_frequency=0.05),
    "`refine`": chimerge(refine=True),
    "optbinning": optbinning,
    "toad": toad,
    "tree": tree,
    "qcut": qcut,
}


def gain(method, x, y, is_training):
    """The log-loss gained over the base rates, for each held-out row that has a value."""
    training, held_out = (np.isfinite(x) & side for side in (is_training, ~is_training))
    if len(set(y[training])) < 2 or not held_out.any():
        return 0.0
    cuts = np.array(method(x[training], y[training]), float)
    bins = np.searchsorted(cuts, x, "left" if method in (tree, qcut) else "right")
    counts = np.zeros((len(cuts) + 1, y.max() + 1))
    np.add.at(counts, (bins[training], y[training]), 1)
    base = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1])
    rates = (counts + PRIOR_ROWS * base) / (counts.sum(axis=1, keepdims=True) + PRIOR_ROWS)
    return np.log(rates / base)[bins[held_out], y[held_out]].mean()


def score(source):
    columns, y = load(*source)
    splits = [
        np.random.default_rng(seed).permutation(len(y)) < TRAINING_SHARE * len(y)
        for seed in range(SEEDS)
    ]
    gains = {
        name: sum(gain(method, x, y, split) for x in columns.to_numpy().T for split in splits)
        / SEEDS
        for name, method in METHODS.items()
    }
    return source[1], f"{len(y):,} x {columns.shape[1]}, {y.max() + 1}", gains


def iv_difference():
    """The largest gap between our IV and optbinning's, for the same cuts."""
    columns, y = load(*SETS[0])
    result, gaps = cm.fit(columns, y, min_frequency=0.05), []
    for name, iv in result.summary().query("bins > 1")["iv"].items():
        cuts = result[name].cuts
        peer = OptimalBinning(
            user_splits=cuts, user_splits_fixed=[True] * len(cuts), monotonic_trend=None
        )
        table = peer.fit(columns[name].to_numpy(), y).binning_table
        table.build()
        gaps.append(abs(table.iv - iv))
    return max(gaps)


def main():
    header("set", "rows x columns, classes", *METHODS)
    scores = {}
    for name, size, gains in Parallel(-1, return_as="generator")(map(delayed(score), SETS)):
        best, scores[name] = max(gains.values()), gains
        row(name, size, *(f"**{g:.4f}**" if g == best else f"{g:.4f}" for g in gains.values()))
    scores = pd.DataFrame(scores).T
    lead = scores.sub(scores["optbinning"], axis=0).div(scores["optbinning"].abs(), axis=0)
    row("sets ahead of optbinning", f"of {len(scores)}", *(lead > 0).sum())
    row("sets under 95% of it", "", *(lead < -0.05).sum())
    behind = lead["`refine`"][lead["`refine`"] <= 0].sort_values()
    print(
        "\n`refine` trails optbinning on",
        ", ".join(f"{name} ({gap:.1%})" for name, gap in behind.items()),
    )
    print(f"IV differs from optbinning's, for the same cuts, by at most {iv_difference():.0e}.")
