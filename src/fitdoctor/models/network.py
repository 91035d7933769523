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
    hidden : the width of each hidden layer.
    activation : "relu", "leaky_relu", "tanh" or "sigmoid".
    init : "he", "xavier", or the weights' standard deviation.
    l2 : the penalty λ. Intercepts are not penalised.
    dropout : the share of units to drop; one rate, or one per hidden layer.
    optimizer : "sgd", "momentum", "rmsprop", "adam", or an object from `fitdoctor.optim`.
    learning_rate, decay : the first rate, and None or a schedule from `fitdoctor.optim`.
    batch_size : a number of rows. "auto" is the full batch under 2,000 rows, else 64 to 1,024.
    epochs : passes over the rows; with early stopping, the most.
    early_stopping, held_out, patience : hold out this share of the rows, stop after `patience` epochs without
        progress on them, and restore the best weights. Tables under 50 rows hold out none.
    normalize : standardise the columns, and a regressor's target, by the training rows.
    dtype : "float32" or "float64", for training. Predictions are always in float64.
    random_state : seeds the weights, the held-out rows, the batches and dropout.

    Attributes
    ----------
    coefs_, intercepts_ : per layer; they act on (X − mean_) / scale_, and give (y − target_mean_) / target_scale_.
    history_, trace_, n_iter_ : the course of training, and the number of epochs run.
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
