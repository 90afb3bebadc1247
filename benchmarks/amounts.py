"""How well each tool's bins predict a continuous or count label on unseen rows, and how fast."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from optbinning import ContinuousOptimalBinning
from sklearn.metrics import mean_poisson_deviance, mean_squared_error
from sklearn.tree import DecisionTreeRegressor

import pandas_chimerge as cm
from benchmarks.amount_data import DESIGN, HELD_OUT, load
from benchmarks.common import header, row, shown, side_by_side

BINS, SEEDS, TRAINING_SHARE = 6, 5, 0.6


def refine(x, y, exposure, target_type):
    options = {"exposure": exposure} if target_type == "count" else {}
    return cm.fit(pd.DataFrame({"x": x}), y, target_type=target_type, **options)["x"].cuts


def optbinning(x, y, exposure, _):
    weights = None if (exposure == 1).all() else exposure
    return ContinuousOptimalBinning(max_n_bins=BINS).fit(x, y / exposure, weights).splits


def tree(x, y, exposure, target_type):
    criterion = "poisson" if target_type == "count" else "squared_error"
    model = DecisionTreeRegressor(criterion=criterion, max_leaf_nodes=BINS, random_state=0)
    nodes = model.fit(x[:, None], y / exposure, exposure).tree_
    return np.sort(nodes.threshold[nodes.feature == 0])


def qcut(x, *_):
    return pd.qcut(x, BINS, retbins=True, duplicates="drop")[1][1:-1]


METHODS = [refine, optbinning, tree, qcut]


def explained(method, x, y, exposure, target_type, is_training):
    """Return the share of the held-out variance, or Poisson deviance, that the bins explain."""
    training, held_out = (np.isfinite(x) & side for side in (is_training, ~is_training))
    if len(set(y[training])) < 2 or not held_out.any():
        return 0.0
    cuts = np.array(method(x[training], y[training], exposure[training], target_type), float)
    bins = np.searchsorted(cuts, x, "left" if method in (tree, qcut) else "right")
    totals, bases = (np.bincount(bins[training], v[training], len(cuts) + 1) for v in (y, exposure))
    overall = totals.sum() / bases.sum()
    # A rate of 0 would have infinite deviance, so each bin of counts gains one average row.
    prior = exposure[training].mean() * (1 if target_type == "count" else 1e-9)
    means = (totals + prior * overall) / (bases + prior)
    loss = mean_poisson_deviance if target_type == "count" else mean_squared_error
    y, exposure = y[held_out], exposure[held_out]
    return 1 - loss(y, means[bins[held_out]] * exposure) / loss(y, overall * exposure)


def score(source):
    columns, y, exposure = load(source)
    splits = [
        np.random.default_rng(seed).permutation(len(y)) < TRAINING_SHARE * len(y)
        for seed in range(SEEDS)
    ]
    cases = [(x, y, exposure, source.target_type, s) for x in columns.to_numpy().T for s in splits]
    shares = {m.__name__: np.mean([explained(m, *case) for case in cases]) for m in METHODS}
    return f"{len(y):,} x {columns.shape[1]}", shares


def quality(sources):
    header("set", "label", "rows x columns", *(method.__name__ for method in METHODS))
    results = Parallel(-1)(map(delayed(score), sources))
    for source, (size, shares) in zip(sources, results, strict=True):
        label = f"{source.label} ({source.target_type})".removesuffix(" (continuous)")
        best = max(shares.values())
        cells = (f"**{s:.4f}**" if s == best else f"{s:.4f}" for s in shares.values())
        row(source.name, label, size, *cells)
    scores = pd.DataFrame([shares for _, shares in results])
    ahead = scores.lt(scores["refine"], axis=0).sum()
    row("sets on which refine is ahead", "", f"of {len(scores)}", "", *ahead.iloc[1:])


def speed():
    random = np.random.default_rng(0)
    x = random.normal(size=1_000_000)
    y, frame = x + random.normal(size=len(x)), pd.DataFrame({"x": x})
    ours, theirs = side_by_side(
        lambda: cm.fit(frame, y), lambda: ContinuousOptimalBinning(max_n_bins=BINS).fit(x, y)
    )
    header("work", "default fit", "optbinning", "times faster")
    row("1M distinct values", shown(ours), shown(theirs), f"{theirs / ours:.0f}")


def main():
    for title, sources in [("Sets held out of the design", HELD_OUT), ("Design sets", DESIGN)]:
        print(f"{title}:\n")
        quality(sources)
        print()
    speed()
