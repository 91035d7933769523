"""A classifier whose probabilities are corrected on rows that it was not trained on."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv

from fitdoctor._core.calibration import Correction, best_correction
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.types import Array, Estimator, FloatArray, IntArray, TableLike
from fitdoctor._data.given_rows import take
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.folds import Folds
from fitdoctor.models.routing import fit_model

THREE_FOLDS = Folds(3)


class Calibrated(FitWrapper):
    """Correct a classifier's probabilities, where they are too sure, too timid or shifted toward a class.

    The correction is learnt from out-of-fold predictions, and applied to one model that is trained on all rows. With
    two classes it keeps the order of the rows, so ROC AUC and average precision stay as they are.

    Parameters
    ----------
    estimator : estimator
        It must have `predict_proba`.
    cv : splitter

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> X, y = make_classification(1000, weights=[0.9], random_state=0)
    >>> model = fitdoctor.steps.Calibrated(LogisticRegression(class_weight="balanced")).fit(X, y)
    >>> print(model.predict_proba(X)[:, 1].mean().round(1))
    0.1
    """

    def __init__(self, estimator: Estimator, cv: object = THREE_FOLDS) -> None:
        self.estimator = estimator
        self.cv = cv

    def fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        y = np.asarray(y)
        weights, codes = (None if each is None else np.asarray(each) for each in (sample_weight, groups))

        def fitted_on(rows: IntArray) -> Estimator:
            own_weights, own_groups = (None if each is None else each[rows] for each in (weights, codes))
            return fit_model(unfitted_copy(self.estimator), take(X, rows), y[rows], own_weights, own_groups)

        self.estimator_ = fitted_on(np.arange(len(y)))
        classes, folds = np.asarray(self.classes_), list(check_cv(self.cv).split(X, y, groups))
        proba = np.vstack([Predictions.of_model(fitted_on(a), take(X, b)).outputs(classes) for a, b in folds])
        rows = np.concatenate([held_out for _, held_out in folds])
        truth = (y.reshape(-1, 1)[rows] == classes).astype(float)
        self.slope_, self.shifts_ = best_correction(proba, truth, None if weights is None else weights[rows])
        return self

    def predict_proba(self, X: TableLike) -> FloatArray:
        return Correction(self.slope_, self.shifts_)(np.asarray(self.estimator_.predict_proba(X), dtype=float))

    def predict(self, X: TableLike) -> Array:
        return np.asarray(self.classes_)[self.predict_proba(X).argmax(axis=1)]

    @property
    def decision_function(self) -> None:
        raise AttributeError("the scores of the estimator are not calibrated, so use predict_proba")
