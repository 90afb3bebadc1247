"""Generated data, timing and table printing."""

import time

import numpy as np
import pandas as pd

import pandas_chimerge as cm


def generated(n_rows, n_columns=1, n_classes=2, seed=0):
    """Normal columns x0, x1, ..., each of which says something about the label y."""
    random = np.random.default_rng(seed)
    cause = random.normal(size=n_rows)
    noisy = cause + random.logistic(size=n_rows)
    y = (noisy > 1).astype(int) if n_classes == 2 else pd.qcut(noisy, n_classes, labels=False)
    columns = {f"x{at}": cause + random.normal(size=n_rows) for at in range(n_columns)}
    return pd.DataFrame(columns | {"y": y})


def fit(frame, **options):
    return frame.chimerge.fit(label="y", **{"max_intervals": 6, "progress": False} | options)


def warm_up():
    frame = generated(20_000)
    fit(frame, monotonic="auto", refine=True, min_intervals=2)
    cm.fit(frame, "y")


def seconds(work, budget=1.5):
    """The best of at least three runs, or one run if that alone passes the budget."""
    runs = []
    while sum(runs) < budget if len(runs) != 2 else True:
        start = time.perf_counter()
        work()
        runs.append(time.perf_counter() - start)
        if len(runs) == 200:
            break
    return min(runs)


def shown(duration):
    return f"{duration:.2f} s" if duration >= 0.9995 else f"{duration * 1e3:.3g} ms"


def header(*names):
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(target, is_met):
    return target if is_met else f"{target}: **missed**"
