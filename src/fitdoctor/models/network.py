"""Fully connected networks as scikit-learn estimators."""

import numpy as np
from scipy.special import entr, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.types import Array, TableLike
from fitdoctor.models._engine.architecture import Loss
from fitdoctor.models.network_base import NeuralNetwork, learned_scale


class NeuralRegressor(RegressorMixin, NeuralNetwork):
    """A network that minimises half the mean squared error plus l2/(2m)·ΣW², over m training rows.

    Parameters
    ----------
    hidden : int or sequence of int
        The width of each hidden layer.
    activation : {"relu", "leaky_relu", "tanh", "sigmoid"}
    init : {"he", "xavier"} or float
        How the weights are initialised. A number is their standard deviation.
    l2 : float
        The penalty λ. Intercepts are not penalised.
    dropout : float or sequence of float
        The share of units to drop: one rate, or one per hidden layer.
    optimizer : {"sgd", "momentum", "rmsprop", "adam"} or an optimiser from `fitdoctor.optim`
    learning_rate : float
        The initial learning rate.
    decay : a schedule from `fitdoctor.optim`, optional
    batch_size : int or "auto"
        "auto" is the full batch under 2,000 rows, and otherwise 64 to 1,024 rows.
    epochs : int
        The number of epochs; with early stopping, the maximum.
    early_stopping : bool
        Stop when the held-out loss stops falling, and restore the best weights. It needs at least 50 rows.
    held_out : float
        The share of rows held out for early stopping.
    patience : int or "auto"
        How many epochs may pass without progress. "auto" is 20 epochs or 100 steps, whichever is longer.
    normalize : bool
        Standardise the columns, and a regressor's target, using the training rows.
    dtype : {"float32", "float64"}
        The precision of training. Predictions are always in float64.
    random_state : int or RandomState, optional
        Seeds the weights, the held-out rows, the batches and dropout.

    Attributes
    ----------
    coefs_, intercepts_ : list of arrays
        One for each layer. They act on (X − mean_) / scale_, and give (y − target_mean_) / target_scale_.
    history_, trace_, n_iter_
        A table with a row for each epoch, a summary of training, and the number of epochs run.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, 5, random_state=0)
    >>> model = fitdoctor.NeuralRegressor((32, 32), random_state=0).fit(X[:300], y[:300])
    >>> print(model.score(X[300:], y[300:]) > 0.8)
    True
    """

    def predict(self, X: TableLike) -> Array:
        return self._outputs(X)[:, 0] * self.target_scale_ + self.target_mean_

    def _check_target(self, y: Array) -> Array:
        if not np.isfinite(self._numbers(y)).all():
            raise InputError("y holds NaN or infinity. Drop those rows.")
        return np.zeros(len(y))

    def _learn_target_scale(self, y: Array, weights: Array, normalize: bool) -> float:
        mean, deviation = learned_scale(self._numbers(y)[:, None], weights, "y")
        self.target_mean_, self.target_scale_ = (float(mean[0]), float(deviation[0])) if normalize else (0.0, 1.0)
        return self.target_scale_**2

    def _encode(self, y: Array) -> Array:
        return (self._numbers(y) - self.target_mean_) / self.target_scale_

    def _output_layer(self) -> tuple[Loss, int]:
        return Loss.SQUARED, 1

    def _constant_loss(self, encoded: Array, weights: Array) -> float:
        return float(np.average(np.square(encoded - np.average(encoded, weights=weights)), weights=weights)) / 2

    @staticmethod
    def _numbers(y: Array) -> Array:
        try:
            return np.asarray(y, dtype=np.float64)
        except ValueError as error:
            raise InputError(f"y must be numbers ({error}). For class labels, use NeuralClassifier.") from error


class NeuralClassifier(ClassifierMixin, NeuralNetwork):
    """A network that minimises mean cross-entropy plus l2/(2m)·ΣW², over m training rows.

    Two classes share one logit. The parameters and attributes are those of `NeuralRegressor`, with `classes_`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = fitdoctor.NeuralClassifier(16, epochs=50, random_state=0).fit(X, y)
    >>> model.predict(X[[0, 100, 170]]).tolist()
    [0, 1, 2]
    """

    def predict_proba(self, X: TableLike) -> Array:
        return softmax(self._logits(X), axis=1)

    def predict(self, X: TableLike) -> Array:
        most_likely = self._logits(X).argmax(axis=1)
        return self.classes_[most_likely]

    def _logits(self, X: TableLike) -> Array:
        outputs = self._outputs(X)
        return np.hstack([np.zeros_like(outputs), outputs]) if len(self.classes_) == 2 else outputs

    def _check_target(self, y: Array) -> Array:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {listed(self.classes_)}. A classifier needs at least two.")
        return codes

    def _encode(self, y: Array) -> Array:
        if (unknown := ~np.isin(y, self.classes_)).any():
            raise InputError(f"y has classes that the fit did not see: {listed(np.unique(y[unknown]))}.")
        return np.searchsorted(self.classes_, y)

    def _output_layer(self) -> tuple[Loss, int]:
        return (Loss.LOGISTIC, 1) if len(self.classes_) == 2 else (Loss.SOFTMAX, len(self.classes_))

    def _constant_loss(self, encoded: Array, weights: Array) -> float:
        return float(entr(np.bincount(encoded, weights) / weights.sum()).sum())
