"""The entry points: each counts its input into frequency tables and fits those."""

from collections.abc import Hashable, Iterable, Iterator, Sized
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

from pandas_chimerge._columns.selection import column_named, positions_of, select_columns
from pandas_chimerge._columns.values import Series, read_column
from pandas_chimerge._fitting.history import history_to_the_end, merge_history
from pandas_chimerge._fitting.job import start_job
from pandas_chimerge._fitting.lineup import Lineup
from pandas_chimerge._rules.apply import check_output
from pandas_chimerge._rules.fitted import FittedBins
from pandas_chimerge._support.arrays import Integers
from pandas_chimerge._support.errors import naming, needing_extra
from pandas_chimerge._support.options import FrameOptions, Output, RowValues
from pandas_chimerge._support.settings import resolve
from pandas_chimerge._support.signatures import taking
from pandas_chimerge._support.threads import Progress, map_columns
from pandas_chimerge._tables.crosstab import from_crosstab, to_crosstab
from pandas_chimerge._tables.frames import Tally, add_as_they_come, count_frame
from pandas_chimerge._tables.frequency import FrequencyTable, count_column
from pandas_chimerge._targets.labels import Census, read_target, warn_of_unlabelled
from pandas_chimerge.binning import ColumnBinning
from pandas_chimerge.result import ChiMergeResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class _Fit(FrameOptions):
    frame: pd.DataFrame
    label: RowValues


@dataclass(eq=False, repr=False, kw_only=True)
class _FitTransform(_Fit):
    output: Output = "interval"
    suffix: str | None = None


@dataclass(eq=False, repr=False)
class _Cut(FrameOptions):
    series: Series
    label: RowValues
    _: KW_ONLY
    output: Output = "interval"


@dataclass(eq=False, repr=False)
class _FitTable(FrameOptions):
    table: pd.DataFrame


@dataclass(eq=False, repr=False)
class _FitChunks(FrameOptions):
    chunks: Iterable[pd.DataFrame]
    label: Hashable


@dataclass(eq=False, repr=False)
class _History(FrameOptions):
    frame: pd.DataFrame
    column: Hashable
    label: RowValues


@dataclass(eq=False, repr=False, kw_only=True)
class _PlotHistory(_History):
    ax: "Axes | None" = None


@taking(_Fit)
def fit(call: _Fit) -> ChiMergeResult:
    """Bin columns by ChiMerge. ``frame.chimerge.fit(label)`` is the same call.

    With none of `max_intervals`, `confidence` and `threshold`, merging stops as with
    ``max_intervals=6, confidence=0.95``. All limits that are given hold together.

    Parameters
    ----------
    frame : DataFrame
        It is not changed.
    label : column name, Series or array
        The classes. A Series is aligned on the index, and an array is matched by position.
    {options}

    Returns
    -------
    ChiMergeResult

    Notes
    -----
    Each distinct value starts as an interval, and the pair of neighbours with the lowest
    ``sum((O - E)**2 / max(E, min_expected))`` merges, again and again [1]_.

    References
    ----------
    .. [1] R. Kerber, "ChiMerge: Discretization of Numeric Attributes", AAAI-92, pp. 123-128.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> result = cm.fit(cm.datasets.load_iris(), label="species", max_intervals=6)
    >>> result["sepal_length"].cuts
    [4.9, 5.0, 5.5, 5.8, 7.1]
    """
    return _fit(call.frame, call.label, call)


def _fit(frame: pd.DataFrame, label: RowValues, options: FrameOptions) -> ChiMergeResult:
    parsed = resolve(options)
    target = read_target(frame, label, options.weights)
    chosen, skipped = select_columns(frame, parsed.fit.columns, target.reserved)
    job = start_job(target.census, chosen, skipped, parsed)

    # Each table is dropped as soon as it is fitted, so memory follows the threads.
    def fit_column(name: Hashable) -> tuple[FittedBins, Integers]:
        column = read_column(chosen[name])
        bins = job.fit(name, count_column(column, target))
        if bins.kind != column.scale.kind:  # groups were given for a column with no values
            column = bins.rule.read(chosen[name])
        return bins, bins.rule.codes(column)

    done = map_columns(fit_column, chosen, len(frame), parsed.fit.n_jobs, parsed.progress)
    fitted, codes = zip(*done.values(), strict=True)
    job.review(fitted)
    names = frame.columns.take(positions_of(frame, chosen))
    return ChiMergeResult(fitted, skipped, (codes, frame.index.view(), names))


@taking(_FitTransform)
def fit_transform(call: _FitTransform) -> pd.DataFrame:
    """Fit, and transform the same frame. Takes the options of `fit` and of `transform`.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> iris = cm.datasets.load_iris()
    >>> iris.chimerge.fit_transform(label="species", max_intervals=3, output="code").tail(1)
         sepal_length  sepal_width  petal_length  petal_width    species
    149             2            1             2            2  virginica
    """
    check_output(call.output, call.suffix)
    return _fit(call.frame, call.label, call).transform(call.frame, call.output, call.suffix)


@taking(_Cut)
def cut(call: _Cut) -> Series:
    """Fit and bin one Series against a label (a Series or an array). Takes the options of `fit`.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> iris = cm.datasets.load_iris()
    >>> iris["petal_width"].chimerge.cut(iris["species"], max_intervals=3).value_counts(sort=False)
    petal_width
    [-inf, 1.0)    50
    [1.0, 1.8)     54
    [1.8, inf)     46
    Name: count, dtype: int64
    """
    series, label, output = call.series, call.label, call.output
    check_output(output)
    _refuse(call, ["columns"], "a Series is one column")
    for option, given in (("label", label), ("weights", call.weights)):
        if isinstance(given, str):
            raise TypeError(
                f"A Series has no column {given!r}; give {option} as a Series or array."
            )
    frame = series.to_frame(series.name)
    result = _fit(frame, label, replace(call, columns=list(frame.columns)))
    binned = result.binned if output == "interval" else result.transform(frame, output)
    column = binned.iloc[:, 0]
    column.name = series.name
    return column


@taking(_FitTable)
def fit_table(call: _FitTable) -> ColumnBinning:
    """Bin a frequency table, as if its rows were at hand.

    Parameters
    ----------
    table : DataFrame
        Values in the index and a column of counts for each class, as from `pandas.crosstab`.
    **options
        As in `fit`, but for `columns` and `weights`.

    Returns
    -------
    ColumnBinning

    Examples
    --------
    >>> import pandas as pd
    >>> import pandas_chimerge as cm
    >>> counts = pd.DataFrame({"paid": [9, 8, 2, 1], "late": [1, 2, 8, 9]}, index=[20, 30, 40, 50])
    >>> cm.fit_table(counts).cuts
    [40.0]
    """
    parsed = resolve(call)
    _refuse(call, ["columns", "weights"], "a table is one column, and is counted already")
    name, frequencies, census = from_crosstab(call.table)
    job = start_job(census, [name], {}, parsed)
    with naming(name):
        bins = job.fit(name, frequencies)
    job.review([bins])
    return ColumnBinning(bins)


@taking(_FitChunks)
def fit_chunks(call: _FitChunks) -> ChiMergeResult:
    """Fit in one pass over frames, with the result that `fit` gives on all of them together.

    Memory follows the number of distinct values, not of rows.

    Parameters
    ----------
    chunks : iterable of DataFrame
        Such as ``pd.read_csv(path, chunksize=10**6)``.
    label : column name
    **options
        As in `fit`; `weights` is a column name.

    Returns
    -------
    ChiMergeResult
        Without `binned`.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> iris = cm.datasets.load_iris()
    >>> chunks = (iris[start : start + 50] for start in range(0, 150, 50))
    >>> cm.fit_chunks(chunks, label="species", max_intervals=6)["sepal_length"].cuts
    [4.9, 5.0, 5.5, 5.8, 7.1]
    """
    parsed, chunks, label, weights = resolve(call), call.chunks, call.label, call.weights
    require_names(label, weights)
    if isinstance(chunks, pd.DataFrame):
        raise TypeError("fit_chunks takes an iterable of frames; for one frame, use fit.")

    def tallies() -> Iterator[Tally]:
        total = len(chunks) if isinstance(chunks, Sized) else None
        with Progress(parsed.progress, " chunks", total) as bar:
            for chunk in chunks:
                yield count_frame(chunk, label, weights, parsed.fit.columns, parsed.fit.n_jobs)
                bar.advance()

    total = add_as_they_come(tallies())
    job = start_job(total.census, total.tables, total.skipped, parsed)
    fitted = map_columns(
        lambda name: job.fit(name, total.tables[name]),
        total.tables,
        total.size // len(total.tables),
        parsed.fit.n_jobs,
        parsed.progress,
    )
    job.review(list(fitted.values()))
    return ChiMergeResult(list(fitted.values()), total.skipped)


def frequency_table(
    frame: pd.DataFrame, column: Hashable, label: RowValues, *, weights: RowValues = None
) -> pd.DataFrame:
    """Count each distinct value of a column by class, as `pandas.crosstab` does.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> cm.datasets.load_iris().chimerge.frequency_table("petal_width", label="species").head(2)
    species      setosa  versicolor  virginica
    petal_width
    0.1               5           0          0
    0.2              29           0          0
    """
    table, census = _count_one(frame, column, label, weights)
    warn_of_unlabelled(census)
    return to_crosstab(table, column_named(frame, column), census)


@taking(_History)
def history(call: _History) -> pd.DataFrame:
    """List the merges that `fit` makes in one column with these options.

    Returns
    -------
    DataFrame
        A row for each merge: its ``step`` (shared under ``ties="all"``), the ``cut`` that it
        removed, that cut's ``chi2``, and the ``n_intervals`` left.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> iris = cm.datasets.load_iris()
    >>> iris.chimerge.history("petal_width", label="species", max_intervals=1).tail(2).round(1)
        step  cut   chi2  n_intervals
    19    20  1.8   77.9            2
    20    21  1.0  150.0            1
    """
    lineup = _line_up_one(call)
    with naming(call.column):
        return merge_history(lineup).reset_index(drop=True)


@taking(_PlotHistory)
def plot_history(call: _PlotHistory) -> "Axes":
    """Draw the last merges of a column, to choose `max_intervals` by. Needs the ``plot`` extra.

    Merging runs on to one interval, and the place where these options stop it is marked.

    Returns
    -------
    matplotlib Axes
        The upper panel: the chi-square of each merge. Below it is how long each cut survives.
    """
    with needing_extra("plot"):
        from pandas_chimerge._reports.history_plot import plot_merges

    lineup = _line_up_one(call)
    with naming(call.column):
        merges, n_kept = history_to_the_end(lineup)
    return plot_merges(call.column, merges, lineup.limits.rules.threshold, n_kept, call.ax)


def require_names(label: object, weights: object) -> None:
    if not (isinstance(label, Hashable) and isinstance(weights, Hashable)):
        raise TypeError("For data in chunks, label and weights must be names of columns.")


def _line_up_one(call: _History) -> Lineup:
    """Options for other columns are let be, so that those of a whole fit can be reused."""
    parsed, frame, column, label = resolve(call), call.frame, call.column, call.label
    positions_of(frame, parsed.per_column)
    parsed = replace(parsed, shared=parsed.of(column), per_column={})
    table, census = _count_one(frame, column, label, call.weights)
    job = start_job(census, [column], {}, parsed)
    with naming(column):
        return job.line_up(column, table)


def _count_one(
    frame: pd.DataFrame, column: Hashable, label: RowValues, weights: RowValues
) -> tuple[FrequencyTable, Census]:
    target, series = read_target(frame, label, weights), column_named(frame, column)
    with naming(column):
        return count_column(read_column(series), target), target.census


def _refuse(options: FrameOptions, names: list[str], reason: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise TypeError(f"{name} does not apply, as {reason}; leave it out.")
