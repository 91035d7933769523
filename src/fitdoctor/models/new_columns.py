"""The values of new features, as a model gets them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, ColumnName, FloatArray, IntArray, TableLike
from fitdoctor.models.feature_columns import Coding, Columns, target_columns, telling_classes
from fitdoctor.models.features import Feature
from fitdoctor.models.past import PastMean

CROSS_FITS = 10
MOST_KNOWN_ROWS = 300_000  # bounds the model's size, and the time of a prediction
CLIPPED_SHARE = 0.002  # of the rows at each end: a ratio's tail would outweigh every other row in a linear model
LEAST_HISTORY, MOST_HISTORY = 0.1, 0.5  # of the times: the first rows have no past, and serve only as one
LEAST_LEVEL = 0.01  # of the mean target; dividing by less would make outliers


class TrainingRows(NamedTuple):
    places: IntArray  # of those that are trained on
    columns: FloatArray
    target: Array


class FeatureValues:
    """What `WithFeatures` and `NewColumns` have in common. The attributes are the arguments of `WithFeatures`."""

    features: Sequence[Feature]
    time: ColumnName | None
    horizon: int = 1
    relative_to: PastMean | None = None

    def _fit_columns(self, X: TableLike, y: Array, has_classes: bool) -> TrainingRows:
        if len(y) < 2:
            raise InputError("New features need at least two training rows.")
        self.coding_ = Coding.of(X, (name for each in self._all_features for name in each.inputs), self.time)
        rows = self.coding_.read(X, target_columns(y, telling_classes(y) if has_classes else None))
        self.features_ = [each.fitted(rows) for each in self.features]
        self.known_, self.mean_ = self._to_keep(rows), float(rows.targets.mean())
        self.multiplies_ = bool(rows.targets.min() >= 0 and self.mean_ > 0)
        places = np.arange(len(y))
        if rows.time is not None and any(isinstance(each, PastMean) for each in self._all_features):
            places = np.flatnonzero(rows.time >= (as_of := self._origins(rows.time)))
            rows, y = replace(rows, as_of=as_of).take(places), y[places]

        level = self._level(rows)
        added = self._added(rows, level, cross_fitted=True)
        self.centre_, self.low_, self.high_, self.scale_ = np.reshape([_spread(each) for each in added.T], (-1, 4)).T
        target = y if level is None else self._relative(y.reshape(len(y), -1), level).reshape(y.shape)
        return TrainingRows(places, self._standardised(added), target)

    def _columns(self, X: TableLike) -> FloatArray:
        rows = self.coding_.read(X)
        return self._standardised(self._added(rows, self._level(rows), cross_fitted=False))

    def _on_original_scale(self, predicted: Array, X: TableLike) -> Array:
        if self.relative_to is None:
            return predicted
        level = np.ravel(np.asarray(self._level(self.coding_.read(X))))
        return np.ravel(predicted) * level if self.multiplies_ else np.ravel(predicted) + level

    @property
    def _all_features(self) -> list[Feature]:
        return [*self.features, *filter(None, [self.relative_to])]

    def _standardised(self, added: FloatArray) -> FloatArray:
        # A series may well rise past all that training saw, so only ratios and the like are clipped.
        past = any(isinstance(each, PastMean) for each in self.features)
        clipped = added if past else np.clip(added, self.low_, self.high_)
        return np.nan_to_num((clipped - self.centre_) / self.scale_)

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


class NewColumns(FeatureValues, BaseEstimator):
    """The columns that `WithFeatures` would add, for features that read no past and so leave out no row."""

    def __init__(self, features: Sequence[Feature], time: ColumnName | None, has_classes: bool) -> None:
        self.features = features
        self.time = time
        self.has_classes = has_classes

    def fit_transform(self, X: TableLike, y: ArrayLike) -> FloatArray:
        return self._fit_columns(X, np.asarray(y), self.has_classes).columns

    def transform(self, X: TableLike) -> FloatArray:
        return self._columns(X)


def _spread(column: FloatArray) -> tuple[float, float, float, float]:
    """Its median, the range that it is clipped to, and its standard deviation within that."""
    if not len(known := column[~np.isnan(column)]):
        return 0.0, np.nan, np.nan, 1.0
    low, high = np.quantile(known, [CLIPPED_SHARE, 1 - CLIPPED_SHARE], method="nearest")
    deviation = np.clip(known, low, high).std(ddof=1) if high > low else 1.0
    return float(np.median(known)), low, high, float(deviation) if 0 < deviation < np.inf else 1.0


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
