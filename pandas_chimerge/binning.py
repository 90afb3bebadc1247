"""ColumnBinning: the public face of one column's bins."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from pandas_chimerge._columns.scales import object_array
from pandas_chimerge._exports.document import from_document, to_document
from pandas_chimerge._reports import html, statistics, text
from pandas_chimerge._rules.fitted import FittedBins, as_counted
from pandas_chimerge._rules.rule import GroupRule, IntervalRule
from pandas_chimerge._statistics.scores import SHARES, Scoring, neighbour_scores
from pandas_chimerge._support.errors import needing_extra
from pandas_chimerge._support.options import RowValues

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pandas_chimerge._support.arrays import Floats


class ColumnBinning:
    """The bins of one column, with the counts that they were fitted on.

    Get one from ``result[name]`` or from `fit_table`.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> iris = cm.datasets.load_iris()
    >>> binning = iris.chimerge.fit(label="species", max_intervals=3)["petal_length"]
    >>> binning.cuts
    [3.0, 4.8]
    >>> binning.counts
    species       setosa  versicolor  virginica
    petal_length
    [-inf, 3.0)       50           0          0
    [3.0, 4.8)         0          44          1
    [4.8, inf)         0           6         49
    """

    __slots__ = ("_fitted",)

    def __init__(self, fitted: FittedBins) -> None:
        self._fitted = fitted

    @property
    def name(self) -> Hashable:
        """The name of the column."""
        return self._fitted.name

    @property
    def bins(self) -> "pd.IntervalIndex[Any]":
        """The intervals, closed on the left, as `pandas.cut` takes them."""
        return self._intervals.index.copy()

    @property
    def cuts(self) -> list[Any]:
        """The inner edges: floats, Timestamps or Timedeltas."""
        return self._intervals.decode(self._intervals.cuts).tolist()

    @property
    def groups(self) -> list[list[Any]]:
        """The categories in each bin of a category column."""
        if not isinstance(self._fitted.rule, GroupRule):
            raise AttributeError(f"Column {self.name!r} has intervals; use .bins or .cuts.")
        return [list(group) for group in self._fitted.rule.groups]

    @property
    def counts(self) -> pd.DataFrame:
        """The rows (or their weight) in each ordinary bin, by class."""
        fitted = self._fitted
        classes = pd.Index(object_array(fitted.label.classes), name=fitted.label.name)
        return pd.DataFrame(
            as_counted(fitted.ordinary),
            index=fitted.rule.index.set_names([self.name]),
            columns=classes.infer_objects(),
        )

    @property
    def chi2(self) -> "Floats":
        """The chi-square between each ordinary bin and the next."""
        scoring = Scoring.of(SHARES, min_expected=self._fitted.min_expected).unrounded()
        return neighbour_scores(self._fitted.ordinary, scoring)

    def table(self, data: pd.DataFrame | None = None, *, label: RowValues = None) -> pd.DataFrame:
        """Report on every bin, with special values and, where there are any, missing values.

        Parameters
        ----------
        data : DataFrame, optional
            Count these rows, rather than those of the fit, in the same bins. They are weighted
            if they have the fit's column of weights.
        label : column name, Series or array, optional
            The label of `data`, if it is not under the name that it had in the fit.

        Returns
        -------
        DataFrame
            ``count``, ``share`` and a count for each class; for two classes also
            ``event_rate``, ``woe`` and ``iv``.

        Examples
        --------
        >>> import pandas_chimerge as cm
        >>> credit = cm.datasets.load_credit()
        >>> result = credit.chimerge.fit(label="Status", pos_label="bad", max_intervals=2)
        >>> result["Income"].table().round(2)
        event: bad     count  share  bad  good  event_rate   woe    iv
        Income
        [-inf, 100.0)   1218   0.27  480   738        0.39  0.51  0.08
        [100.0, inf)    2855   0.64  557  2298        0.20 -0.48  0.13
        Missing          381   0.09  217   164        0.57  1.22  0.15
        """
        fitted = self._fitted
        counts = fitted.counts if data is None else statistics.count_other_rows(fitted, data, label)
        return statistics.bin_table(fitted, counts)

    def plot(
        self, ax: "Axes | None" = None, data: pd.DataFrame | None = None, *, label: RowValues = None
    ) -> "Axes":
        """Draw the class rates above and the counts below. Needs the ``plot`` extra.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The space to draw in. By default, a new figure.
        data, label : optional
            Other rows to lay over those of the fit, as in `table`.

        Returns
        -------
        matplotlib Axes
            The upper panel.
        """
        with needing_extra("plot"):
            from pandas_chimerge._reports.plots import plot_bins

        other = None if data is None else statistics.count_other_rows(self._fitted, data, label)
        return plot_bins(self._fitted, ax, other)

    @property
    def _intervals(self) -> IntervalRule:
        if not isinstance(self._fitted.rule, IntervalRule):
            raise AttributeError(f"Column {self.name!r} has groups of categories; use .groups.")
        return self._fitted.rule

    def __repr__(self) -> str:
        return text.binning_text(self._fitted)

    def _repr_html_(self) -> str:
        return html.binning_html(self._fitted)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the versioned document, so it outlives changes to the classes.
        return type(self)._restore, (to_document([self._fitted], {}),)

    @classmethod
    def _restore(cls, document: dict[str, Any]) -> Self:
        return cls(from_document(document)[0][0])
