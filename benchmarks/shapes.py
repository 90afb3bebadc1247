"""Awkward shapes under each option. Ten times the rows should take about ten times as long."""

import numpy as np

from benchmarks.common import fit, generated, header, row, seconds, shown, warm_up

OPTIONS = {
    "plain": {},
    "all ties": {"ties": "all"},
    "threshold only": {"max_intervals": None, "confidence": 0.95},
    "limits": {"min_frequency": 0.05, "monotonic": "peak"},
    "refine": {"refine": True},
    "prebins": {"prebins": 256},
}


def shapes(n_rows):
    frame, rows = generated(n_rows, seed=3), np.arange(n_rows)
    x = frame["x0"]
    yield "random", frame
    yield "10 classes", generated(n_rows, n_classes=10)
    yield "sorted", frame.sort_values("x0")
    yield "alternating labels", frame.assign(x0=rows, y=rows % 2)
    yield "all tied", frame.assign(x0=1.0)
    yield "99% zeros", frame.assign(x0=x.where(rows % 100 == 0, 0))
    yield "90% missing", frame.assign(x0=x.where(rows % 10 == 0))


def main():
    warm_up()
    header("10M rows (times 1M)", *OPTIONS)
    for (name, small), (_, large) in zip(shapes(10**6), shapes(10**7), strict=True):
        cells = []
        for options in OPTIONS.values():
            if name == "10 classes":
                options = options | {"monotonic": None}
            short, long = (seconds(lambda f=f, o=options: fit(f, **o), 0.4) for f in (small, large))
            cells.append(f"{shown(long)} ({long / short:.0f}x)")
        row(name, *cells)
