"""Kernel machines that learn their column scales and penalty, on training rows alone."""

from collections.abc import Sequence
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, FloatArray, TableLike
from fitdoctor.models._engine.kernel import Kernel, solve
from fitdoctor.models._engine.kernel_learning import learn_kernel
from fitdoctor.models.inputs import checked_weights

MOST_ROWS = 8000  # the kernel matrix of more takes too long to factor, so a larger table is sampled
PREDICTED_ROWS = 1000  # at a time, which bounds the memory
ISOTROPIC_NOISE = 0.003  # as a share of the kernel's variance
LEAST_SCORE = 0.02  # a score approximates a probability, but may fall under 0
SLOPE_PENALTY = 0.05  # of the calibration; it keeps the slopes finite where every row is classified right
OFFSET_PENALTY = 20.0  # where errors are few, each class's offset would be fitted to one or two of them


class KernelModel(BaseEstimator):
    """`smooth` uses the Matérn 3/2 kernel, not the Laplace kernel. `mixed` learns a full metric, not a diagonal one.

    `isotropic` learns no metric and expects little noise. That suits many columns of one kind, such as pixels.

    `terms` kernels are added up, each with a metric of its own, and with `smooth` the first half of them are smooth.
    One can then follow a broad trend while another follows fine detail in a few columns.
    """

    centre_: FloatArray
    mean_: FloatArray
    metric_: FloatArray
    points_: FloatArray
    coefficients_: FloatArray
    # A model file may lack these.
    isotropic, terms = False, 1
    shares_: Sequence[float] = (1.0,)

    def __init__(
        self,
        smooth: bool = False,
        mixed: bool = False,
        random_state: int | None = None,
        isotropic: bool = False,
        terms: int = 1,
    ) -> None:
        self.smooth = smooth
        self.mixed = mixed
        self.random_state = random_state
        self.isotropic = isotropic
        self.terms = terms

    def _fit(
        self, X: FloatArray, targets: FloatArray, sample_weight: ArrayLike | None
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Returns out-of-sample scores of some rows, with their targets and weights."""
        if not isinstance(self.terms, Integral) or self.terms < 1:
            raise InputError(f"terms must be a whole number from 1 upward, not {self.terms!r}.")
        rng = np.random.default_rng(self.random_state)
        weights = checked_weights(sample_weight, len(X))
        rows = rng.permutation(np.flatnonzero(weights > 0))[:MOST_ROWS]
        X, targets, weights = X[rows], targets[rows], weights[rows] / weights[rows].mean()
        self.centre_, self.mean_ = X.mean(axis=0), np.average(targets, axis=0, weights=weights)
        spread = np.sqrt(np.mean((targets - self.mean_) ** 2)) or 1.0
        X, standard = X - self.centre_, (targets - self.mean_) / spread
        if self.isotropic:
            self.shares_ = [1.0]
            self.metric_, self.noise_ = np.eye(X.shape[1]) / (np.sqrt(X.var(axis=0).sum()) or 1.0), ISOTROPIC_NOISE
        else:
            learnt = learn_kernel(X, standard, weights, smooth=self._smooth(self.terms), mixed=self.mixed, rng=rng)
            self.shares_, self.metric_, self.noise_ = learnt.kernel.shares, learnt.metric, learnt.noise
        self.points_ = X @ self.metric_
        coefficients, predicted = solve(self._kernel(), self.points_, standard, self.noise_ / weights)
        self.coefficients_ = spread * coefficients
        late = slice(len(X) // 3, None)  # the first rows were predicted from too few others
        return self.mean_ + spread * predicted[late], targets[late], weights[late]

    def _scores(self, X: TableLike) -> FloatArray:
        check_is_fitted(self)
        points = (validate_data(self, X, reset=False, dtype=float) - self.centre_) @ self.metric_
        blocks = (points[start : start + PREDICTED_ROWS] for start in range(0, len(points), PREDICTED_ROWS))
        return self.mean_ + np.vstack([self._kernel().matrix(b, self.points_) @ self.coefficients_ for b in blocks])

    def _kernel(self) -> Kernel:
        return Kernel(self._smooth(len(self.shares_)), self.shares_)

    def _smooth(self, terms: int) -> list[bool]:
        return [bool(self.smooth) and k < terms / 2 for k in range(terms)]


class KernelRegressor(RegressorMixin, KernelModel):
    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, targets = validate_data(self, X, y, dtype=float, y_numeric=True)
        self._fit(X, targets[:, None].astype(float), sample_weight)
        return self

    def predict(self, X: TableLike) -> FloatArray:
        return self._scores(X)[:, 0]


class KernelClassifier(ClassifierMixin, KernelModel):
    """Regression on a 0/1 column for each class, calibrated into probabilities."""

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        self.classes_, codes = np.unique(y, return_inverse=True)
        scores, one_hot, weights = self._fit(X, np.eye(len(self.classes_))[codes], sample_weight)
        terms, identity = _calibration_terms(scores), np.concatenate([[0.0, 1.0], np.zeros(len(self.classes_))])
        penalties = np.repeat([SLOPE_PENALTY, OFFSET_PENALTY], [2, len(self.classes_)])

        def loss(theta: FloatArray) -> tuple[float, FloatArray]:
            logs = log_softmax(terms @ theta[:2] + theta[2:], axis=1)
            errors, moved = weights[:, None] * (np.exp(logs) - one_hot), theta - identity
            gradient = np.concatenate([np.tensordot(errors, terms), errors.sum(axis=0)])
            value = penalties @ moved**2 / 2 - weights @ (logs * one_hot).sum(axis=1)
            return value / len(one_hot), (gradient + penalties * moved) / len(one_hot)

        self.calibration_ = minimize(loss, identity, jac=True, method="L-BFGS-B", options={"maxiter": 30}).x
        return self

    def predict_proba(self, X: TableLike) -> FloatArray:
        return softmax(_calibration_terms(self._scores(X)) @ self.calibration_[:2] + self.calibration_[2:], axis=1)

    def predict(self, X: TableLike) -> Array:
        most_likely = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_likely]


def _calibration_terms(scores: FloatArray) -> FloatArray:
    return np.stack([scores, np.log(np.maximum(scores, LEAST_SCORE))], axis=2)
