"""ChiMerge as a scikit-learn transformer. Needs the ``sklearn`` extra."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pandas_chimerge._entry_points import fit
from pandas_chimerge._rules.apply import check_output
from pandas_chimerge._support.errors import needing_extra
from pandas_chimerge._support.options import FitOptions, Output

with needing_extra("sklearn"):
    from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

__all__ = ["ChiMergeDiscretizer"]


@dataclass(kw_only=True, eq=False, repr=False)
class ChiMergeDiscretizer(FitOptions, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Bin features by ChiMerge against the classes in ``y``.

    The options are those of `pandas_chimerge.fit`, with ``y`` for `label` and ``sample_weight``
    for `weights`; both are matched by position. The columns of an array are named 0, 1, ...

    Parameters
    ----------
    output : {"code", "woe", "label", "interval"}
        The first two are numbers with no NaN, which a model takes as they are.
    columns : list, optional
        By default every column is binned, text and dates too. The others pass through.

    Attributes
    ----------
    result_ : ChiMergeResult
        The bins, with all their reports and exports. It holds no rows.

    Examples
    --------
    >>> import pandas_chimerge as cm
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> X = cm.datasets.load_credit()
    >>> y = X.pop("Status")
    >>> bins = ChiMergeDiscretizer(refine=True, output="woe")
    >>> round(make_pipeline(bins, LogisticRegression()).fit(X, y).score(X, y), 1)
    0.8
    """

    output: Output = "code"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> Self:
        """Find the bins of a frame or an array."""
        if y is None:
            raise ValueError(
                "ChiMergeDiscretizer requires y to be passed, but the target y is None."
            )
        options = self.get_params()
        check_output(options.pop("output"))
        frame = _as_frame(X)
        if self.columns is None:
            options["columns"] = list(frame.columns)
        weights = None if sample_weight is None else _by_position(sample_weight, frame)
        exposure = None if exposure is None else _by_position(exposure, frame)
        result = fit(frame, _by_position(y, frame), weights=weights, exposure=exposure, **options)
        result.transform(
            frame.iloc[:0], self.output
        )  # refuse an output now, not when it is applied
        validate_data(self, frame, skip_check_array=True)
        self._names = frame.columns
        self.result_ = result._without_rows()
        return self

    def transform(self, X: Any) -> Any:
        """Gives an array; or a frame, if `set_output` asks or an array would lose its dtypes."""
        check_is_fitted(self)
        frame = _as_frame(X)
        validate_data(self, frame, skip_check_array=True, reset=False)
        # scikit-learn has checked names that are text; other frames match by name if they can.
        if set(frame.columns) == set(self._names) and not frame.columns.equals(self._names):
            frame = frame[self._names]
        binned = self.result_.transform(frame.set_axis(self._names, axis=1), self.output)
        dtypes = set(binned.dtypes)
        is_uniform = len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)
        return binned.to_numpy() if is_uniform or not isinstance(X, pd.DataFrame) else binned

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _as_frame(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    array = check_array(X, dtype=None, ensure_all_finite=False)
    return pd.DataFrame(array, columns=getattr(X, "columns", None), copy=False)


def _by_position(values: Any, frame: pd.DataFrame) -> Any:
    """Not aligned; but a name, a categorical order and missing values are kept."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        return values.set_axis(frame.index) if len(values) == len(frame) else values.array
    if isinstance(values, pd.api.extensions.ExtensionArray):
        return values
    array = np.asarray(values, object if isinstance(values, list) else None)
    if array.ndim == 0:
        return np.full(len(frame), values)
    return pd.Series(column_or_1d(array, warn=True)).infer_objects().array
