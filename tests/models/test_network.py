import pickle

import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, load_wine, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fitdoctor import DivergedError, InputError, NeuralClassifier, NeuralRegressor, optim
from fitdoctor._core.training import TrainingTrace
from fitdoctor.models._engine import scaling
from fitdoctor.models._engine.network import Network

X, y = make_friedman1(400, 6, noise=1, random_state=0)
STANDARD = (X - X.mean(0)) / X.std(0, ddof=1)
EXACT = {"early_stopping": False, "dtype": "float64", "random_state": 0}


@pytest.mark.parametrize("kind", [NeuralRegressor, NeuralClassifier])
def test_scikit_learns_contract(kind):
    results = check_estimator(kind((8,), epochs=60, dtype="float64"), on_fail=None, on_skip=None)
    assert {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"} == {}


def test_without_hidden_layers_it_is_ridge_or_logistic_regression():
    settings = EXACT | {"hidden": (), "l2": 20, "optimizer": "sgd", "learning_rate": 0.8, "epochs": 500}
    ridge, logistic = Ridge(20).fit(STANDARD, y), LogisticRegression(C=1 / 20, tol=1e-10).fit(STANDARD, y > 14)
    np.testing.assert_allclose(NeuralRegressor(**settings).fit(X, y).predict(X), ridge.predict(STANDARD), atol=1e-8)
    ours = NeuralClassifier(**settings).fit(X, y > 14).predict_proba(X)
    np.testing.assert_allclose(ours, logistic.predict_proba(STANDARD), atol=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e5, 3e5), (1e-9, 0), (1, 1e9)])
def test_the_defaults_fit_data_of_any_scale(scale, offset):
    A, b = X * scale + offset, y * scale + offset
    assert NeuralRegressor(random_state=0).fit(A[:300], b[:300]).score(A[300:], b[300:]) > 0.85  # a line gets 0.7


def test_the_defaults_classify_raw_columns():
    assert cross_val_score(NeuralClassifier(random_state=0), *load_wine(return_X_y=True), cv=3).mean() > 0.94


@pytest.mark.parametrize(("init", "variance"), [("he", 2 / 300), ("xavier", 2 / 400), (0.5, 0.25)])
def test_initialisation(init, variance):
    model = NeuralRegressor((300, 100), init=init, learning_rate=1e-300, epochs=1, **EXACT).fit(X, y)
    assert model.coefs_[1].var() == pytest.approx(variance, rel=0.03)
    np.testing.assert_allclose(model.intercepts_[1], 0, atol=1e-200)


def test_batches_are_reshuffled_every_epoch():
    # At rate 1 the intercept jumps to each row's target, so an epoch's loss depends on the order of its rows alone.
    settings = {"optimizer": "sgd", "learning_rate": 1, "batch_size": 1, "epochs": 8, "normalize": False}
    losses = NeuralRegressor((), **settings, **EXACT).fit(np.zeros((400, 1)), np.sort(y)).history_["train_loss"]
    assert losses.round(6).nunique() == 8
    np.testing.assert_allclose(losses, y.var(), rtol=0.2)  # half the mean square of a gap between random rows


def test_early_stopping_restores_the_best_weights():
    noisy = y + np.random.default_rng(0).normal(0, 6, len(y))
    model = NeuralRegressor(l2=0, patience=30, random_state=0).fit(X, noisy)
    best = model.history_["held_out_loss"].idxmin()
    assert model.trace_.stopped_early
    assert best < model.n_iter_ <= best + 30
    ended_there = NeuralRegressor(l2=0, patience=30, epochs=best, random_state=0).fit(X, noisy)
    np.testing.assert_array_equal(model.predict(X), ended_there.predict(X))


def test_early_stopping_leaves_every_class_a_training_row():
    labels = np.minimum(np.arange(400), 30)
    model = NeuralClassifier(l2=0, epochs=1, held_out=0.5, random_state=0).fit(np.eye(31)[labels], labels)
    assert (model.mean_ > 0).all()


def test_the_train_loss_is_half_the_mse_without_dropout_or_penalty():
    model = NeuralRegressor(dropout=0.5, epochs=7, **EXACT).fit(X, y)
    assert list(model.history_.index) == list(range(1, 8))
    assert model.history_["train_loss"].iloc[-1] == pytest.approx(np.mean((model.predict(X) - y) ** 2) / 2)
    assert model.trace_.constant_loss == pytest.approx(y.var() / 2)


def test_a_weight_counts_as_copies_of_its_row():
    counts = np.random.default_rng(0).integers(4, size=len(y))
    weighted = NeuralRegressor(epochs=20, **EXACT).fit(X, y, sample_weight=counts)
    repeated = NeuralRegressor(epochs=20, **EXACT).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), rtol=1e-8)


def test_sparse_rows_give_the_dense_result_and_stay_sparse(monkeypatch):
    thin = sparse.random_array((3000, 200), density=0.05, random_state=0, format="csr")
    target, made_dense = thin.sum(axis=1), []
    model = NeuralRegressor((4,), epochs=3, dtype="float64", random_state=0)
    expected = model.fit(thin.toarray(), target).predict(thin.toarray())
    monkeypatch.setattr(scaling, "dense", lambda part: made_dense.append(part) or sparse.csr_array(part).toarray())
    np.testing.assert_allclose(model.fit(thin, target).predict(thin), expected, rtol=1e-8)
    assert max(part.shape[0] for part in made_dense if sparse.issparse(part)) < 1500


def test_the_seed_decides_the_result():
    same, again, other = (
        NeuralRegressor(dropout=0.2, batch_size=32, epochs=5, random_state=seed).fit(X, y) for seed in (1, 1, 2)
    )
    assert (same.coefs_[0].dtype, same.predict(X).dtype) == (np.float32, np.float64)
    np.testing.assert_array_equal(same.predict(X), again.predict(X))
    assert not np.allclose(same.predict(X), other.predict(X))


def test_a_grid_search_in_worker_processes_matches_one_in_this_process():
    pipeline = make_pipeline(NeuralRegressor((8,), epochs=20, random_state=0))
    grid = {"neuralregressor__optimizer": ["sgd", optim.Adam(0.8)], "neuralregressor__decay": [optim.StepDecay({9: 2})]}
    here, there = (GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs).fit(X, y).cv_results_ for jobs in (1, 2))
    np.testing.assert_array_equal(here["mean_test_score"], there["mean_test_score"])


def test_it_saves_with_skops():
    skops = pytest.importorskip("skops.io")
    table, labels = pd.DataFrame(X).add_prefix("x"), np.where(y > 14, "high", "low")
    model = NeuralClassifier(optimizer=optim.Adam(0.8), decay=optim.StepDecay({2: 0.5}), epochs=5).fit(table, labels)
    saved = skops.dumps(model)
    foreign = skops.get_untrusted_types(data=saved)
    assert all(name.startswith("fitdoctor.") for name in foreign)
    loaded = skops.loads(saved, trusted=foreign)
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))
    assert (loaded.trace_, loaded.get_params()) == (model.trace_, model.get_params())


def test_the_trace_is_thinned_and_survives_json():
    trace = NeuralRegressor((2,), epochs=450, **EXACT).fit(X, y).trace_
    assert (len(trace.epochs), trace.epochs[0], trace.epochs[-1]) == (200, 1, 450)
    assert msgspec.json.decode(msgspec.json.encode(trace), type=TrainingTrace) == trace


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{"learning_rate": 5}, {"init": 1e20}, {"learning_rate": 1e9, "epochs": 1}])
def test_divergence_stops_training_and_leaves_nothing_to_predict_with(settings):
    model = NeuralRegressor(optimizer="sgd", epochs=50, random_state=0).fit(X, y).set_params(**settings)
    with pytest.raises(DivergedError, match="learning_rate") as caught:
        model.fit(X, y)
    trace = pickle.loads(pickle.dumps(caught.value)).trace
    assert trace.diverged
    assert msgspec.json.decode(msgspec.json.encode(trace), type=TrainingTrace) == caught.value.trace
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_row_that_overflows_is_refused():
    with pytest.raises(InputError, match="Row 1"):
        NeuralRegressor(epochs=1, random_state=0).fit(X, y).predict([X[0], np.full(6, 1e308)])


@pytest.mark.parametrize("activation", ["relu", "leaky_relu", "tanh", "sigmoid"])
def test_its_own_gradient_passes_early_and_at_the_minimum(activation):
    A, b = load_iris(return_X_y=True)
    model = NeuralClassifier((6, 5), activation=activation, dropout=0.1, epochs=3, random_state=0)
    assert model.fit(A, b).check_gradient(A, b).difference < 1e-7
    assert model.set_params(dropout=0, epochs=1000, early_stopping=False).fit(A, b).check_gradient(A, b).passed


def test_its_gradient_check_names_a_planted_fault(monkeypatch):
    model = NeuralRegressor((3, 2), activation="tanh", epochs=2, random_state=0).fit(X, y)
    right, slip = Network.gradient, np.zeros(32)
    slip[[23, 31]] = 1e-3, 1e-4
    monkeypatch.setattr(Network, "gradient", lambda *args: right(*args) + slip)
    assert model.check_gradient(X, y).names == ("coefs_[1][1, 0]", "intercepts_[2][0]")


def test_its_gradient_check_counts_kinks():
    model = NeuralRegressor((3,), epochs=2, random_state=0).fit(X, y)
    model.coefs_[0][:, 0] = model.intercepts_[0][0] = 0  # this unit's six weights and intercept sit on the kink
    check = model.check_gradient(X, y)
    assert (check.passed, check.kinks, check.checked) == (True, 7, 18)


@pytest.mark.parametrize(
    ("settings", "allowed"),
    [
        ({"dropout": 1}, "below 1"),
        ({"dropout": (0.1,)}, r"one rate per hidden layer \(2\)"),
        ({"l2": -1}, "l2 must be a number of at least 0"),
        ({"optimizer": "lbfgs"}, "'sgd', 'momentum', 'rmsprop', 'adam'"),
        ({"activation": "gelu"}, "'relu', 'leaky_relu', 'tanh', 'sigmoid'"),
        ({"hidden": (8, 0)}, "at least 1"),
        ({"init": "glorot"}, "'he', 'xavier'"),
        ({"learning_rate": np.nan}, "above 0"),
        ({"decay": 0.9}, "ExponentialDecay"),
        ({"batch_size": 0.5}, "'auto'"),
        ({"epochs": 0}, "at least 1"),
        ({"early_stopping": "no"}, "True or False"),
        ({"held_out": 1}, "below 1"),
        ({"dtype": "float16"}, "'float32', 'float64'"),
    ],
)
def test_a_bad_setting_is_named_with_its_allowed_values(settings, allowed):
    with pytest.raises(InputError, match=allowed):
        NeuralRegressor(**settings).fit(X, y)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((X * np.nan, y), "NaN"),
        ((X * 1e200, y), "overflow"),
        ((X, ["low"] * 400), "NeuralClassifier"),
        ((X, y, -np.ones(400)), "at least 0"),
    ],
)
def test_bad_data_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        NeuralRegressor().fit(*arguments)
