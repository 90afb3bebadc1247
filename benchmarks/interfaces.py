"""Each interface with its default options, from a tiny frame to a long one and a wide one."""

import io

import dask.dataframe as dd
import matplotlib.pyplot as plt

import pandas_chimerge as cm
import pandas_chimerge.dask
from benchmarks.common import default_fit, generated, header, row, seconds, shown, warm_up
from pandas_chimerge.sklearn import ChiMergeDiscretizer

SIZES = {
    "150 x 4": (150, 4),
    "150 x 4, 10 classes": (150, 4, 10),
    "10,000 x 20": (10_000, 20),
    "1M x 1": (10**6, 1),
    "1M x 1, 10 classes": (10**6, 1, 10),
    "10M x 1": (10**7, 1),
    "10M x 1, 10 classes": (10**7, 1, 10),
    "500 x 2,000": (500, 2_000),
}


def draw(result):
    figure = result.plot()
    figure.savefig(io.BytesIO())
    plt.close(figure)


def calls(frame):
    X, y, result = frame.drop(columns="y"), frame["y"], default_fit(frame)
    table, size = frame.chimerge.frequency_table("x0", "y"), -(-len(frame) // 10)
    chunks = [frame[start : start + size] for start in range(0, len(frame), size)]
    spread, options = dd.from_pandas(frame, 10), {"progress": False}
    outputs = ["interval", "label", "code"] + ["woe"] * (y.nunique() == 2)
    return {
        "`fit`": lambda: default_fit(frame),
        "`Series.cut`, one column": lambda: frame["x0"].chimerge.cut(y, **options),
        "estimator": lambda: ChiMergeDiscretizer(**options).fit(X, y),
        "`fit_table`, one column": lambda: cm.fit_table(table, **options),
        "`fit_chunks`, 10 chunks": lambda: cm.fit_chunks(chunks, "y", **options),
        "Dask, 10 partitions": lambda: default_fit(spread),
        "`history`, one column": lambda: frame.chimerge.history("x0", "y", **options),
        **{
            f"transform, `{name}`": lambda name=name: result.transform(frame, name)
            for name in outputs
        },
        "`psi`": lambda: result.psi(frame),
        "HTML display": result._repr_html_,
        "`plot`, saved": lambda: draw(result),
    }


def main():
    warm_up()
    columns = [
        {name: shown(seconds(call, 0.5)) for name, call in calls(generated(*size)).items()}
        for size in SIZES.values()
    ]
    header("rows x columns", *SIZES)
    for name in columns[0]:
        row(name, *(column.get(name, "") for column in columns))
