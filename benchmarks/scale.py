"""100M rows x 4 columns, never in memory at once. Each run has a process of its own."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import pandas_chimerge as cm
from benchmarks.common import fit, header, row, seconds, warm_up

CHUNK_ROWS, N_CHUNKS = 10**6, 100


def chunk(seed, n_rows=CHUNK_ROWS, rounded=True):
    random = np.random.default_rng(seed)
    values = random.random((4, n_rows))
    y = (random.random(n_rows) < values.mean(axis=0) ** 2).astype(np.int8)
    if rounded:
        values = np.floor(values * 100_000)
    return pd.DataFrame(dict(zip("abcd", values, strict=True)) | {"y": y})


def peak_megabytes():
    with open("/proc/self/status") as status:  # ru_maxrss would count the parent's memory too
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def in_memory():
    warm_up()
    frame = chunk(0, 10**7)
    return seconds(lambda: fit(frame)) / len(frame), peak_megabytes(), None


def chunked():
    warm_up()
    generating = 0

    def chunks():
        nonlocal generating
        for seed in range(N_CHUNKS):
            before = time.perf_counter()
            frame = chunk(seed)
            generating += time.perf_counter() - before
            yield frame

    start = time.perf_counter()
    result = cm.fit_chunks(chunks(), "y", max_intervals=6, progress=False)
    duration = time.perf_counter() - start - generating
    return duration / (CHUNK_ROWS * N_CHUNKS), peak_megabytes(), result.to_json()


def on_dask(rounded=True, **options):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    import pandas_chimerge.dask  # noqa: F401

    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        client.run(warm_up)
        frame = dd.from_map(chunk, range(N_CHUNKS), rounded=rounded, meta=chunk(0, 0))
        start = time.perf_counter()
        result = fit(frame, **options)
        duration = time.perf_counter() - start
        peak = max(peak_megabytes(), *client.run(peak_megabytes).values())
    return duration / (CHUNK_ROWS * N_CHUNKS), peak, result.to_json() if rounded else None


def main():
    header("work", "time a row", "against memory", "peak of a process", "same bins as chunks")
    runs = {
        "10M rows in memory": (in_memory, {}),
        "100M rows, `fit_chunks`": (chunked, {}),
        "100M rows, Dask (with generating)": (on_dask, {}),
        "100M distinct values, Dask, `prebins=256`": (on_dask, {"rounded": False, "prebins": 256}),
    }
    baseline = bins = None
    for work, (run, options) in runs.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            duration, peak, saved = process.submit(run, **options).result()
        same = "" if not (saved and bins) else "yes" if saved == bins else "**no**"
        baseline, bins = baseline or duration, bins or saved
        row(work, f"{duration * 1e9:.0f} ns", f"{duration / baseline:.1f}x", f"{peak:.0f} MB", same)
