"""Generated data, timing and table printing."""

import time

import numpy as np
import pandas as pd

import pandas_chimerge  # noqa: F401


def generated(n_rows, n_columns=1, n_classes=2, seed=0):
    """Normal columns x0, x1, ..., each of which says something about the label y."""
    random = np.random.default_rng(seed)
    cause = random.normal(size=n_rows)
    noisy = cause + random.logistic(size=n_rows)
    y = (noisy > 1).astype(int) if n_classes == 2 else pd.qcut(noisy, n_classes, labels=False)
    columns = {f"x{at}": cause + random.normal(size=n_rows) for at in range(n_columns)}
    return pd.DataFrame(columns | {"y": y})


def fit(frame, **options):
    """The textbook fit."""
    return default_fit(frame, **{"max_intervals": 6} | options)


def default_fit(frame, **options):
    return frame.chimerge.fit(label="y", progress=False, **options)


def with_amounts(frame, seed=0):
    """The frame with a skewed continuous label that depends on x0."""
    noise = np.random.default_rng(seed + 1).normal(size=len(frame))
    return frame.assign(y=np.exp(0.3 * frame["x0"] + 0.7 * noise))


def with_counts(frame, seed=0):
    """The frame with a count that depends on x0, over an exposure called years."""
    random = np.random.default_rng(seed + 1)
    years = random.uniform(0.1, 1, len(frame))
    return frame.assign(y=random.poisson(0.3 * years * np.exp(0.3 * frame["x0"])), years=years)


def warm_up():
    frame = generated(20_000)
    fit(frame, monotonic="auto", refine=True, min_intervals=2)


def once(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works, budget=2.0):
    """The best time of each, over three or more rounds. Turns spread the machine's moods evenly."""
    rounds, spent = [], 0.0
    while len(rounds) < 3 or (spent < budget and len(rounds) < 200):
        rounds.append([once(work) for work in works])
        spent += sum(rounds[-1])
    return np.min(rounds, axis=0)


def seconds(work, budget=2.0):
    return side_by_side(work, budget=budget)[0]


def shown(duration):
    return f"{duration:.2f} s" if duration >= 0.9995 else f"{duration * 1e3:.3g} ms"


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
