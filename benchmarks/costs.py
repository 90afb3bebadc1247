"""What dtypes, options and size cost, each against a baseline from the same run."""

import tracemalloc

import numpy as np
import pandas as pd

from benchmarks.common import fit, generated, header, row, seconds, shown, verdict, warm_up


def cost(work, duration, baseline, base_duration, most):
    ratio = duration / base_duration
    row(work, shown(duration), baseline, f"{ratio:.2f}x", verdict(f"{most}x", ratio <= most))


def variants(frame, name):
    random, x = np.random.default_rng(1), frame["x0"]
    dates = pd.Timestamp("2020") + pd.to_timedelta((x * 1e15).astype("int64"), "ns")
    plain = seconds(lambda: fit(frame))
    cases = {
        "nullable": (frame.astype({"x0": "Float64", "y": "Int64"}), {}),
        "pyarrow": (frame.astype({"x0": "double[pyarrow]", "y": "int64[pyarrow]"}), {}),
        "datetime": (frame.assign(x0=dates), {"columns": ["x0"]}),
        "weights": (frame.assign(w=random.uniform(0.5, 2, len(x))), {"weights": "w"}),
    }
    if name == "1M distinct":
        cases |= {
            '`ties="all"`': (frame, {"ties": "all"}),
            "`min_frequency`": (frame, {"min_frequency": 0.05}),
            "`min_frequency`, `monotonic`": (frame, {"min_frequency": 0.05, "monotonic": "auto"}),
            "`refine`": (frame, {"refine": True}),
            "all three": (frame, {"refine": True, "min_frequency": 0.05, "monotonic": "peak"}),
        }
    for case, (data, options) in cases.items():
        duration = seconds(lambda data=data, options=options: fit(data, **options))
        cost(f"{name}, {case}", duration, "plain float64", plain, 2)


def text(frame):
    shops = pd.qcut(frame["x0"], 10_000, labels=False).map("shop {}".format)
    for dtype in ("string[pyarrow]", "object"):
        data = frame.assign(x0=shops.astype(dtype))
        factorize, result = seconds(data["x0"].factorize), fit(data, columns="x0")
        for step, work in (
            ("fit", lambda data=data: fit(data, columns="x0")),
            ("transform", lambda data=data, result=result: result.transform(data)),
        ):
            cost(f"10,000 categories, {dtype}, {step}", seconds(work), "`factorize`", factorize, 3)


def memory(name, frame):
    tracemalloc.start()
    fit(frame)
    ratio = (tracemalloc.get_traced_memory()[1] - len(frame)) / (8 * len(frame))
    tracemalloc.stop()
    row(f"peak memory, {name}", "", "the column", f"{ratio:.1f}x", verdict("12x", ratio <= 12))


def main():
    warm_up()
    header("work", "time", "against", "ratio", "at most")
    million = generated(10**6)
    variants(million, "1M distinct")
    variants(million.assign(x0=(million["x0"] * 7).round()), "1M rows of 90 values")
    text(million)

    large = generated(10**7)
    cost("10M distinct", seconds(lambda: fit(large), 4), "1M", seconds(lambda: fit(million)), 16)
    wide = generated(2 * 10**6, 56)
    sort = seconds(lambda: [np.sort(wide[name].to_numpy())[0] for name in wide.columns[:-1]])
    cost("2M x 56 columns", seconds(lambda: fit(wide), 10), "`np.sort` of each", sort, 8)
    memory("1M distinct", million)
    memory("alternating labels", million.assign(x0=np.arange(1e6), y=np.arange(10**6) % 2))
