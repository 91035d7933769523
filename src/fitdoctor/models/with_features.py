"""A model with new features beside the columns that it already has."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, ColumnName, Estimator, FloatArray, IntArray, TableLike
from fitdoctor._data.frames import take_rows, with_columns
from fitdoctor.models.composition import split_pipeline, unfitted_copy
from fitdoctor.models.feature_columns import Coding, Columns, target_columns, telling_classes
from fitdoctor.models.features import Feature
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.past import PastMean
from fitdoctor.models.routing import fit_model, fit_step

CROSS_FITS = 10
MOST_KNOWN_ROWS = 300_000  # bounds the model's size, and the time of a prediction
CLIPPED_SHARE = 0.002  # of the rows at each end: a ratio's tail would outweigh every other row in a linear model
LEAST_HISTORY, MOST_HISTORY = 0.1, 0.5  # of the times: the first rows have no past, and serve only as one
LEAST_LEVEL = 0.01  # of the mean target; dividing by less would make outliers


class WithFeatures(FitWrapper):
    """Add features that are made from the raw columns, after a pipeline's preprocessing and before its last step.

    The new columns are standardised. One that reads the target is cross-fitted, so no row sees its own. The model
    keeps the training values that its features look up.

    Parameters
    ----------
    estimator : estimator
    features : list
        Of `Ratio`, `Difference`, `Product`, `Rotation`, `Count`, `GroupMean`, `GroupRank`, `TargetMean`,
        `NeighbourMean` and `PastMean`.
    time : str, optional
        The column of the rows' times. A training row then sees only the targets of earlier rows.
    horizon : int
        How many distinct times ahead the model will predict. A `PastMean` is as stale in training as it will be then.
    relative_to : PastMean, optional
        The estimator learns the target as a multiple of this level, or as a difference from it where the target
        can be negative. Predictions are on the original scale.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"debt": [1, 6, 3, 8, 2], "income": [2, 3, 1, 2, 4]})
    >>> model = fitdoctor.steps.WithFeatures(LinearRegression(), [fitdoctor.steps.Ratio("debt", "income")])
    >>> print(model.fit(X, X.debt / X.income).predict(pd.DataFrame({"debt": [5], "income": [2]})).round(1))
    [2.5]
    """

    def __init__(
        self,
        estimator: Estimator,
        features: Sequence[Feature],
        time: ColumnName | None = None,
        horizon: int = 1,
        relative_to: PastMean | None = None,
    ) -> None:
        self.estimator = estimator
        self.features = features
        self.time = time
        self.horizon = horizon
        self.relative_to = relative_to

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        y, weights = np.asarray(y), None if sample_weight is None else np.asarray(sample_weight)
        if len(y) < 2:
            raise InputError("New features need at least two training rows.")
        self.coding_ = Coding.of(X, (name for each in self._all_features for name in each.inputs), self.time)
        rows = self.coding_.read(X, target_columns(y, telling_classes(y) if is_classifier(self) else None))
        self.features_ = [each.fitted(rows) for each in self.features]
        self.known_, self.mean_ = self._to_keep(rows), float(rows.targets.mean())
        self.multiplies_ = bool(rows.targets.min() >= 0 and self.mean_ > 0)
        if rows.time is not None and any(isinstance(each, PastMean) for each in self._all_features):
            rows = replace(rows, as_of=self._origins(rows.time))
            if len(later := np.flatnonzero(rows.time >= np.asarray(rows.as_of))) < len(rows):
                X, y, rows = take_rows(X, later), y[later], rows.take(later)
                weights = None if weights is None else weights[later]

        level = self._level(rows)
        added = pd.DataFrame(self._added(rows, level, cross_fitted=True))
        self.centre_ = added.median().fillna(0).to_numpy()
        self.low_, self.high_ = (
            added.quantile(q, interpolation="nearest").to_numpy() for q in (CLIPPED_SHARE, 1 - CLIPPED_SHARE)
        )
        self.scale_ = added.clip(self.low_, self.high_, axis=1).std().replace(0, 1).fillna(1).to_numpy()
        target = y if level is None else self._relative(y.reshape(len(y), -1), level).reshape(y.shape)
        self.steps_, last = split_pipeline(unfitted_copy(self.estimator))
        for step in self.steps_:
            X = fit_step(step, X, target, None)
        self.estimator_ = fit_model(last, self._beside(X, added.to_numpy()), target, weights)
        return self

    def predict(self, X: TableLike) -> Array:
        inputs, level = self._inputs(X)
        predicted = self.estimator_.predict(inputs)
        if level is None:
            return predicted
        return np.ravel(predicted) * level.ravel() if self.multiplies_ else np.ravel(predicted) + level.ravel()

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: TableLike) -> FloatArray:
        return self.estimator_.predict_proba(self._inputs(X)[0])

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: TableLike) -> FloatArray:
        return self.estimator_.decision_function(self._inputs(X)[0])

    @property
    def _all_features(self) -> list[Feature]:
        return [*self.features, *filter(None, [self.relative_to])]

    def _inputs(self, X: Any) -> tuple[TableLike, FloatArray | None]:
        check_is_fitted(self, "estimator_")
        rows = self.coding_.read(X)
        level = self._level(rows)
        for step in self.steps_:
            X = step.transform(X)
        return self._beside(X, self._added(rows, level, cross_fitted=False)), level

    def _beside(self, X: TableLike, added: FloatArray) -> TableLike:
        # A series may well rise past all that training saw, so only ratios and the like are clipped.
        past = any(isinstance(each, PastMean) for each in self.features)
        clipped = added if past else np.clip(added, self.low_, self.high_)
        return with_columns(X, np.nan_to_num((clipped - self.centre_) / self.scale_), "new_feature_")

    def _added(self, rows: Columns, level: FloatArray | None, cross_fitted: bool) -> FloatArray:
        values: FloatArray
        columns: list[FloatArray] = [np.empty((len(rows), 0))]
        for feature in self.features_:
            if cross_fitted and feature.reads == "targets":
                values = np.full(rows.targets.shape, np.nan)
                for known, held_out in _cross_fits(rows):
                    values[held_out] = feature.values(rows.take(held_out), rows.take(known[-MOST_KNOWN_ROWS:]))
            else:
                values = feature.values(rows, self.known_).reshape(len(rows), -1)
            relative = level is not None and feature.reads in ("targets", "past")
            columns.append(self._relative(values, np.asarray(level)) if relative else values)
        return np.hstack(columns)

    def _level(self, rows: Columns) -> FloatArray | None:
        """A series without a past has the overall mean."""
        if self.relative_to is None:
            return None
        level = np.nan_to_num(self.relative_to.values(rows, self.known_), nan=self.mean_)
        return np.maximum(level, LEAST_LEVEL * self.mean_) if self.multiplies_ else level

    def _relative(self, values: FloatArray, level: FloatArray) -> FloatArray:
        return values / level if self.multiplies_ else values - level

    def _origins(self, time: FloatArray) -> FloatArray:
        """The time from which each training row is predicted: every `horizon` times, counted back from the end."""
        times, places = np.unique(time, return_inverse=True)
        period = max(each.period for each in self._all_features if isinstance(each, PastMean))
        history = np.clip(times.searchsorted(times[0] + period), LEAST_HISTORY * len(times), MOST_HISTORY * len(times))
        origins = len(times) - self.horizon * np.ceil((len(times) - places) / self.horizon)
        return times[np.maximum(origins, np.ceil(history)).astype(int).clip(max=len(times) - 1)]

    def _to_keep(self, rows: Columns) -> Columns:
        if all(each.reads == "nothing" for each in self._all_features):
            return rows.take(np.arange(0))
        return rows.take(np.sort(_order(rows)[-MOST_KNOWN_ROWS:]))


def _order(rows: Columns) -> IntArray:
    return (
        np.random.default_rng(0).permutation(len(rows)) if rows.time is None else np.argsort(rows.time, kind="stable")
    )


def _cross_fits(rows: Columns) -> Iterator[tuple[IntArray, IntArray]]:
    """The rows whose targets are known, and those that look them up. With time, only earlier ones are known."""
    order = _order(rows)
    for held_out in filter(len, np.array_split(order, CROSS_FITS)):
        known = ~np.isin(order, held_out) if rows.time is None else rows.time[order] < rows.time[held_out[0]]
        if known.any():
            yield order[known], held_out
