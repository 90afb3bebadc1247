"""The `.chimerge` accessor for Dask frames, registered on import. Needs the ``dask`` extra."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from pandas_chimerge._columns.selection import Reserved, positions_of, select_columns
from pandas_chimerge._entry_points import require_names
from pandas_chimerge._fitting.coarse import sketched, slots_of, snapped
from pandas_chimerge._fitting.job import Job, start_job
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._rules.rule import IntervalRule
from pandas_chimerge._support.errors import naming, needing_extra
from pandas_chimerge._support.options import FrameOptions, Output
from pandas_chimerge._support.settings import Settings, resolve
from pandas_chimerge._support.signatures import taking
from pandas_chimerge._tables.frames import Tally, add_tallies, count_frame
from pandas_chimerge._tables.frequency import FrequencyTable
from pandas_chimerge._targets.labels import Census
from pandas_chimerge.accessors import _method, require_result
from pandas_chimerge.result import ChiMergeResult

with needing_extra("dask"):
    from dask.base import compute
    from dask.dataframe.extensions import register_dataframe_accessor
    from dask.delayed import delayed

__all__: list[str] = []

_FAN_IN = 4  # tallies added in one task
Shrink = Callable[[Hashable, FrequencyTable], FrequencyTable]


@dataclass(eq=False, repr=False)
class _Fit(FrameOptions):
    frame: Any
    label: Hashable


@taking(_Fit)
def _fit_frame(call: _Fit) -> ChiMergeResult:
    """Count on the workers and merge the columns in parallel; see `pandas_chimerge.fit`.

    `label` and `weights` are names of columns. The scheduler, not `n_jobs`, sets the threads.
    """
    return _fit(call.frame, call.label, call.weights, resolve(call))


@register_dataframe_accessor("chimerge")
class DaskAccessor:
    """ChiMerge for a Dask DataFrame.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> import dask.dataframe as dd
    >>> ddf = dd.from_pandas(cm.datasets.load_iris(), npartitions=3)
    >>> result = ddf.chimerge.fit(label="species", max_intervals=3)
    >>> ddf.chimerge.transform(result, output="code")["petal_width"].sum().compute().item()
    146
    """

    def __init__(self, frame: Any) -> None:
        self._data = frame

    fit = _method(_fit_frame)

    def transform(
        self, result: ChiMergeResult, output: Output = "interval", suffix: str | None = None
    ) -> Any:
        """Apply fitted bins lazily; see `ChiMergeResult.transform`."""
        transform = partial(
            require_result(result)._without_rows().transform, output=output, suffix=suffix
        )
        return self._data.map_partitions(transform, meta=transform(self._data._meta))


def _fit(frame: Any, label: Hashable, weights: Any, options: Settings) -> ChiMergeResult:
    require_names(label, weights)
    reserved: Reserved = dict.fromkeys([label] if weights is None else [label, weights])
    positions_of(frame._meta, reserved)
    chosen, skipped = select_columns(frame._meta, options.fit.columns, reserved)
    # Selecting first lets a columnar reader skip the rest.
    needed = [name for name in frame.columns if name in chosen or name in reserved]
    partitions = frame[needed].to_delayed()
    columns = None if options.fit.columns is None else list(chosen)
    count = partial(count_frame, label=label, weights=weights, columns=columns, n_jobs=1)

    shrink: Shrink | None = None
    if any(options.of(name).prebins for name in chosen):
        sketch = _total(partitions, count, partial(_sketch, options))
        shrink = partial(_snap, delayed(partial(_slots, options))(sketch).compute())
    total = _total(partitions, count, shrink).persist()

    census, names, also_skipped = delayed(_outline)(total).compute()
    skipped |= also_skipped
    job = start_job(census, names, skipped, options)
    merges = [
        delayed(partial(_fit_column, job, name))(delayed(_table_at)(total, position))
        for position, name in enumerate(names)
    ]
    fitted = compute(*merges)
    job.review(fitted)
    return ChiMergeResult(fitted, skipped)


def _total(
    partitions: list[Any], count: Callable[[pd.DataFrame], Tally], shrink: Shrink | None
) -> Any:
    """Count each partition, and add the tallies in a tree."""
    leaf = delayed(partial(_step, count, shrink))
    node = delayed(partial(_step, add_tallies, shrink))
    level = [leaf(partition) for partition in partitions]
    while len(level) > 1:
        level = [node(level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    return level[0]


def _step(make: Callable[[Any], Tally], shrink: Shrink | None, source: Any) -> Tally:
    tally = make(source)
    return tally if shrink is None else tally.changed(shrink)


def _sketch(options: Settings, name: Hashable, table: FrequencyTable) -> FrequencyTable:
    return sketched(table, options.of(name))


def _slots(options: Settings, sketch: Tally) -> dict[Hashable, IntervalRule | None]:
    return {name: slots_of(table, options.of(name)) for name, table in sketch.tables.items()}


def _snap(
    slots: dict[Hashable, IntervalRule | None], name: Hashable, table: FrequencyTable
) -> FrequencyTable:
    return snapped(table, slots.get(name))


def _outline(total: Tally) -> tuple[Census, list[Hashable], dict[Hashable, str]]:
    return total.census, list(total.tables), total.skipped


def _table_at(total: Tally, position: int) -> FrequencyTable:
    return list(total.tables.values())[position]


def _fit_column(job: Job, name: Hashable, table: FrequencyTable) -> FittedBins:
    with naming(name):
        return job.fit(name, table)
