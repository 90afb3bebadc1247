"""Run a job for each column on threads, with a progress bar and a prompt Ctrl-C."""

import os
import sys
import time
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Self, TypeVar

from pandas_chimerge._support.errors import naming

Done = TypeVar("Done")

_SLOW_AFTER = 2.0  # seconds
_ROWS_WORTH_A_THREAD = 20_000  # below this, threads mostly wait for the interpreter's lock


class Progress:
    """A bar that costs nothing, not even an import, until it is shown."""

    def __init__(self, wanted: bool | None, unit: str, total: int | None = None) -> None:
        self._unit, self._total, self._done = unit, total, 0
        self._bar: Any = None
        self._show_at: float | None = None
        if wanted or (wanted is None and _someone_is_watching()):
            self._show_at = time.monotonic() + (0 if wanted else _SLOW_AFTER)

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif self._show_at is not None and time.monotonic() >= self._show_at:
            from tqdm import tqdm  # the text bar needs no widgets in a notebook

            self._bar = tqdm(
                desc="ChiMerge", total=self._total, initial=self._done, unit=self._unit
            )

    def __enter__(self) -> Self:
        self.advance(0)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def map_columns(
    job: Callable[[Hashable], Done],
    names: Collection[Hashable],
    n_rows: int,
    n_jobs: int | None,
    progress: bool | None = False,
) -> dict[Hashable, Done]:
    def run(name: Hashable) -> Done:
        with naming(name):
            return job(name)

    done = {}
    with Progress(progress, " columns", len(names)) as bar:
        # One long column runs on a thread too, so that this one is free to draw the bar.
        if n_rows < _ROWS_WORTH_A_THREAD * (1 if len(names) > 1 else 1_000):
            for name in names:
                done[name] = run(name)
                bar.advance()
            return done

        pool = ThreadPoolExecutor(n_jobs or _available_cores(), "chimerge")
        try:
            for name, future in [(name, pool.submit(run, name)) for name in names]:
                while not wait([future], timeout=0.1).done:
                    bar.advance(0)
                done[name] = future.result()
                bar.advance()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return done


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _someone_is_watching() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())
