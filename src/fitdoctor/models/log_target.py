"""Trains on the logarithm of a skewed target."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Estimator, FloatArray, TableLike
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.routing import fit_model

OFFSET = 0.1  # of the mean target; it is added first, so that values near 0 do not become the new tail


class LogTarget(FitWrapper):
    """Fit a regressor to the logarithm of a target that is never negative, and predict on the original scale.

    Parameters
    ----------
    estimator : estimator
    keep_mean : bool
        The way back from a mean logarithm falls short of the mean, so predictions are scaled up to match it on the
        training rows. Set it to False for a model of a median or another quantile, which needs no correction.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> model = fitdoctor.steps.LogTarget(DummyRegressor()).fit([[0], [0], [0]], [1, 2, 99])
    >>> print(model.predict([[0]]).round())
    [34.]
    """

    def __init__(self, estimator: Estimator, keep_mean: bool = True) -> None:
        self.estimator = estimator
        self.keep_mean = keep_mean

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        target, weights = np.asarray(y, dtype=float), None if sample_weight is None else np.asarray(sample_weight)
        if target.min() < 0:
            raise InputError(f"LogTarget needs targets from 0 upward, and one is {target.min():g}.")
        self.offset_ = OFFSET * float(target.mean()) or 1.0
        logs = np.log(target + self.offset_)
        self.bounds_, self.factor_ = (float(logs.min()), float(logs.max())), 1.0
        self.estimator_ = fit_model(unfitted_copy(self.estimator), X, logs, weights)
        if self.keep_mean:
            wanted, predicted = (np.average(each.ravel(), weights=weights) for each in (target, self.predict(X)))
            self.factor_ = float((wanted + self.offset_) / (predicted + self.offset_))
        return self

    def predict(self, X: TableLike) -> FloatArray:
        # Within the training range, since the way back would blow up a slight overshoot.
        logs = np.clip(self.estimator_.predict(X), *self.bounds_)
        return np.maximum(self.factor_ * np.exp(logs) - self.offset_, 0)
