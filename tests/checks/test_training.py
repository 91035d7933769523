"""Faults planted in real fits are named, and healthy fits draw no comment."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, make_friedman1
from sklearn.neural_network import MLPRegressor

from fitdoctor import DivergedError, NeuralClassifier, NeuralRegressor
from fitdoctor._core.training import TrainingTrace
from fitdoctor.checks.training import training_faults

X, y = make_friedman1(500, 8, noise=1, random_state=0)
PLAIN = {"hidden": (16,) * 4, "optimizer": "sgd", "epochs": 100, "early_stopping": False, "random_state": 0}
CURE = {"init": "he", "activation": "relu", "optimizer": "adam", "learning_rate": 0.01, "normalize": True}


def faults(model, X=X, y=y):
    try:
        return training_faults(model.fit(X, y).trace_)
    except DivergedError as error:
        return training_faults(error.trace)


def bare(losses):
    return TrainingTrace(tuple(range(1, len(losses) + 1)), tuple(map(float, losses)))


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"activation": "sigmoid"}, "vanishing_gradients"),
        ({"activation": "sigmoid", "hidden": (16,) * 7, "optimizer": "adam"}, "vanishing_gradients"),
        ({"init": 0.01}, "vanishing_gradients"),
        ({"init": 3.0}, "exploding_gradients"),
        ({"init": 3.0, "optimizer": "adam"}, "exploding_gradients"),
        ({"learning_rate": 50}, "diverged"),
        ({"learning_rate": 1e-3}, "not_converged"),
        ({"learning_rate": 1e-5}, "not_converged"),
        ({"epochs": 1}, "not_converged"),
        ({"optimizer": "adam", "learning_rate": 0.5, "batch_size": 16}, "dead_units"),
    ],
)
def test_a_planted_fault_is_named_and_the_advice_cures_it(settings, code):
    assert code in faults(NeuralRegressor(**PLAIN | settings))
    cured = NeuralRegressor(**PLAIN | settings | CURE | {"epochs": 1000, "early_stopping": True})
    assert faults(cured) == {}
    assert cured.score(X, y) > 0.7


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        (NeuralRegressor, load_diabetes(return_X_y=True)),
        (NeuralRegressor, (X, np.random.default_rng(0).normal(size=len(X)))),
        (NeuralRegressor, (X, np.full(len(X), 3.0))),
        (NeuralRegressor, (X[:30], y[:30])),
        (NeuralClassifier, load_iris(return_X_y=True)),
        (NeuralClassifier, load_breast_cancer(return_X_y=True)),
    ],
)
def test_the_default_network_is_healthy(kind, data):
    assert faults(kind(random_state=0), *data) == {}


@pytest.mark.parametrize(
    ("losses", "codes"),
    [
        ([], set()),
        (np.zeros(20), set()),
        (np.linspace(2, 1, 20), {"not_converged"}),
        (1 + np.exp(-np.arange(40)), set()),
        (np.exp(-np.arange(40) / 4), set()),
        (1 + np.random.default_rng(0).normal(0, 0.05, 40), set()),
        (2.0 ** np.arange(20), {"diverged"}),
    ],
)
def test_losses_alone_suffice(losses, codes):
    assert set(training_faults(bare(losses))) == codes


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learns_loss_curve_is_read():
    curve = MLPRegressor(hidden_layer_sizes=(16,), max_iter=20, random_state=0).fit(X, y).loss_curve_
    assert "after 20 epochs" in training_faults(bare(curve))["not_converged"]
