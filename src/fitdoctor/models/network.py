"""Fully connected networks as scikit-learn estimators. The compiled engine is imported only when it is needed."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike
from scipy.special import entr, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor import optim
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.ranges import POSITIVE
from fitdoctor._core.training import TrainingTrace
from fitdoctor._core.types import Array, Matrix, TableLike
from fitdoctor.models._engine.architecture import Architecture, Loss
from fitdoctor.models._engine.gradient_check import GradientCheck, check_network_gradient
from fitdoctor.models._engine.history import divergence_error, history_of, trace_of
from fitdoctor.models._engine.prediction import outputs_of
from fitdoctor.models._engine.rows import TrainingRows
from fitdoctor.models._engine.scaling import Scale
from fitdoctor.models._engine.settings import ACTIVATIONS, TrainingSettings, checked_settings
from fitdoctor.models.inputs import as_input_error, checked_weights

ACCEPTED = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
Subset = tuple[Matrix, Array, Array]  # X, labels and weights


class NeuralNetwork(BaseEstimator, ABC):
    """What the regressor and the classifier share."""

    def __init__(
        self,
        hidden: int | Sequence[int] = (64, 64),
        *,
        activation: str = "relu",
        init: str | float = "he",
        l2: float = 3.0,
        dropout: float | Sequence[float] = 0.0,
        optimizer: str | optim.Optimizer = "adam",
        learning_rate: float = 0.01,
        decay: optim.Decay | None = None,
        batch_size: int | str = "auto",
        epochs: int = 1000,
        early_stopping: bool = True,
        held_out: float = 0.1,
        patience: int | str = "auto",
        normalize: bool = True,
        dtype: DTypeLike = "float32",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.init = init
        self.l2 = l2
        self.dropout = dropout
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.decay = decay
        self.batch_size = batch_size
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.held_out = held_out
        self.patience = patience
        self.normalize = normalize
        self.dtype = dtype
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        held_out_rows: ArrayLike | None = None,
    ) -> Self:
        """Train from fresh weights. Raises `DivergedError` where the loss grows out of bounds.

        `held_out_rows` are the positions of the rows that early stopping uses, in place of a random share.
        """
        if hasattr(self, "coefs_"):
            del self.coefs_  # a fit that fails must not leave the old weights beside a new scale
        settings = checked_settings(self.get_params(deep=False))
        with as_input_error():
            rng = np.random.default_rng(check_random_state(self.random_state).randint(2**32, size=4, dtype=np.uint32))
            X, labels = validate_data(self, X, y, **ACCEPTED)
            strata = self._check_target(labels)
        weights = checked_weights(sample_weight, len(labels))
        used = weights > 0
        held_out = np.zeros(len(labels), bool)
        held_out[used] = settings.hold_out(strata[used], rng)
        if held_out_rows is not None and held_out.any():
            held_out = used & np.isin(np.arange(len(labels)), held_out_rows)
        training = _subset(used & ~held_out, X, labels, weights)
        with np.errstate(over="ignore", invalid="ignore"):  # overflow is reported as an error, below
            self._train(settings, training, _subset(held_out, X, labels, weights), rng)
        return self

    def check_gradient(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, eps: float = 1e-7
    ) -> GradientCheck:
        """Check backpropagation at the fitted weights: in float64, with the penalty, and without dropout."""
        from fitdoctor.models._engine.network import Network

        check_is_fitted(self)
        with as_input_error():
            X, labels = validate_data(self, X, y, reset=False, **ACCEPTED)
        weights = checked_weights(sample_weight, len(labels))
        rows = self._rows(*_subset(weights > 0, X, labels, weights), np.float64)
        return check_network_gradient(Network(*self._fitted(), self._penalty), rows, POSITIVE.check("eps", eps))

    @property
    def history_(self) -> pd.DataFrame:
        """One row per epoch: losses without the penalty, the learning rate, and each layer's gradient norm."""
        check_is_fitted(self)
        return history_of(self._record)

    @property
    def trace_(self) -> TrainingTrace:
        """The summary that the training health checks read."""
        check_is_fitted(self)
        return trace_of(self._record)

    def _train(self, settings: TrainingSettings, training: Subset, held_out: Subset, rng: np.random.Generator) -> None:
        from fitdoctor.models._engine.epochs import train
        from fitdoctor.models._engine.network import Network

        X, labels, weights = training
        architecture = settings.architecture(X.shape[1], *self._output_layer())
        self.mean_, self.scale_ = _learned_scale(X, weights, "X") if settings.normalize else Scale.identity(X.shape[1])
        loss_unit = self._learn_target_scale(labels, weights, settings.normalize)
        self._activation, self._penalty = settings.activation.name.lower(), settings.l2 / float(weights.sum())
        rows = self._rows(*training, settings.dtype)
        held_out_rows = self._rows(*held_out, settings.dtype) if len(held_out[1]) else None
        constant_loss = self._constant_loss(self._encode(labels), weights)

        theta = architecture.initial(settings.init, rng).astype(settings.dtype)
        seed = int(rng.integers(2**63))
        network = Network(architecture, theta, self._penalty, settings.optimizer, settings.dropout, seed)
        history = train(network, rows, held_out_rows, settings, constant_loss, rng)

        self._record = history.as_record(loss_unit)
        if history.diverged:
            raise divergence_error(self._record, settings)
        self.n_iter_ = len(history.train_loss)
        self.coefs_, self.intercepts_ = ([part.copy() for part in parts] for parts in architecture.unpack(theta))

    def _rows(self, X: Matrix, labels: Array, weights: Array, dtype: DTypeLike) -> TrainingRows:
        return TrainingRows.of(X, self._encode(labels), weights, Scale(self.mean_, self.scale_), dtype)

    def _fitted(self) -> tuple[Architecture, Array]:
        """The parameters are in float64. In float32 a row's result would depend on its position in a block."""
        widths = (self.n_features_in_, *(len(intercepts) for intercepts in self.intercepts_))
        architecture = Architecture(widths, ACTIVATIONS[self._activation], self._output_layer()[0])
        theta = architecture.pack(self.coefs_, self.intercepts_)
        if theta.size != architecture.size:  # the compiled code checks no bounds
            raise InputError("coefs_ and intercepts_ no longer have the shapes of one network. Fit it again.")
        return architecture, theta

    def _outputs(self, X: TableLike) -> Array:
        check_is_fitted(self)
        with as_input_error():
            X = validate_data(self, X, reset=False, **ACCEPTED)
        with np.errstate(over="ignore", invalid="ignore"):
            outputs = outputs_of(*self._fitted(), X, Scale(self.mean_, self.scale_))
        if not np.isfinite(outputs).all():
            row = int(np.argmin(np.isfinite(outputs).all(axis=1)))
            raise InputError(f"Row {row} of X overflows the network: its values are far beyond the training rows'.")
        return outputs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _check_target(self, y: Array) -> Array:
        """Check the target, and return each row's stratum for early stopping's split."""

    def _learn_target_scale(self, y: Array, weights: Array, normalize: bool) -> float:
        """Return the factor that converts a loss to the target's units."""
        return 1.0

    @abstractmethod
    def _encode(self, y: Array) -> Array:
        """The target in the form that the loss takes."""

    @abstractmethod
    def _output_layer(self) -> tuple[Loss, int]:
        """The loss, and the number of outputs."""

    @abstractmethod
    def _constant_loss(self, encoded: Array, weights: Array) -> float:
        """The loss of the best constant prediction."""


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
        mean, deviation = _learned_scale(self._numbers(y)[:, None], weights, "y")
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


def _learned_scale(values: Matrix, weights: Array, name: str) -> Scale:
    scale = Scale.of(values, weights)
    if not np.isfinite(scale).all():
        raise InputError(f"{name} has values so large that their squares overflow. Rescale them, or take logarithms.")
    return scale


def _subset(mask: Array, X: Matrix, labels: Array, weights: Array) -> Subset:
    return (X, labels, weights) if mask.all() else (X[np.flatnonzero(mask)], labels[mask], weights[mask])
