"""A model's own objective, and early stopping that needs rows of its own."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import fitdoctor
from fitdoctor._core.measurements import Inputs
from fitdoctor._core.metrics import metric_label, row_metric
from fitdoctor._core.objectives import ABSOLUTE, GAMMA, OTHER, POISSON, SQUARED, deviance, pinball
from fitdoctor._core.predictions import Predictions
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles, Table
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor._evaluation.metric_choice import choose_metric
from fitdoctor._learners import Problem, constant_learners, model_spec
from fitdoctor._learners.sklearn.objectives import _named, objective_of
from fitdoctor.steps import Folds, LogTarget, with_early_stopping

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
Y = np.exp(X[:, 0] + RNG.normal(0, 0.3, 400))


@pytest.mark.parametrize(
    ("model", "objective"),
    [
        (LGBMRegressor(), SQUARED),
        (LGBMRegressor(objective="quantile"), pinball(0.9)),
        (LGBMRegressor(objective="quantile", alpha=0.2), pinball(0.2)),
        (LGBMRegressor(objective="l1"), ABSOLUTE),
        (LGBMRegressor(objective="tweedie"), deviance(1.5)),
        (LGBMRegressor(objective=np.subtract), OTHER),
        (XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.7), pinball(0.7)),
        (XGBRegressor(objective="count:poisson"), POISSON),
        (XGBRegressor(objective="reg:tweedie", tweedie_variance_power=1.2), deviance(1.2)),
        (ensemble.HistGradientBoostingRegressor(loss="gamma"), GAMMA),
        (ensemble.GradientBoostingRegressor(loss="quantile", alpha=0.1), pinball(0.1)),
        (ensemble.GradientBoostingRegressor(loss="huber"), SQUARED),
        (ensemble.RandomForestRegressor(criterion="absolute_error"), ABSOLUTE),
        (make_pipeline(StandardScaler(), linear_model.QuantileRegressor(quantile=0.8, alpha=0.1)), pinball(0.8)),
        (linear_model.TweedieRegressor(), SQUARED),
        (linear_model.PoissonRegressor(), POISSON),
    ],
)
def test_the_objective_is_read(model, objective):
    assert objective_of(model) == objective


def test_catboost_writes_its_parameter_into_the_name():
    assert _named("quantile:alpha=0.25", {}, 0.5) == pinball(0.25)
    assert _named("tweedie:variance_power=1.9", {}, 0.5) == deviance(1.9)


@pytest.mark.parametrize(
    ("name", "function", "keywords"),
    [
        ("pinball_0.9", metrics.mean_pinball_loss, {"alpha": 0.9}),
        ("poisson_deviance", metrics.mean_poisson_deviance, {}),
        ("gamma_deviance", metrics.mean_gamma_deviance, {}),
        ("tweedie_deviance_1.5", metrics.mean_tweedie_deviance, {"power": 1.5}),
    ],
)
def test_each_loss_is_scikit_learns(name, function, keywords):
    y_pred, metric = Y[::-1], row_metric(name)
    losses = metric.losses(Y, Predictions({"predict": lambda: y_pred}), None, np.arange(400))
    assert losses.value == pytest.approx(function(Y, y_pred, **keywords))
    assert metric_label(name) == metric.label
    scorer = metrics.make_scorer(function, greater_is_better=False, **keywords)
    assert choose_metric(scorer, "regression", False, Table(X, Y))[0].objective == metric.objective


def test_a_deviance_refuses_a_negative_target():
    with pytest.raises(fitdoctor.InputError, match="from 0 upward"):
        fitdoctor.diagnose(X, X[:, 0], metric="poisson_deviance")


@pytest.mark.parametrize("metric", [None, "mse"])
def test_no_remedy_changes_what_a_quantile_model_estimates(metric):
    model = linear_model.QuantileRegressor(quantile=0.9, alpha=0)
    found = fitdoctor.diagnose(X[:150], Y[:150], model, metric=metric, n_jobs=1, max_fits=8)
    assert found.metric == (metric or "pinball_0.9")
    tested = [remedy for remedy in found.remedies if remedy.estimator is not None]
    assert tested
    assert {objective_of(remedy.estimator) for remedy in tested} == {pinball(0.9)}


def test_the_constant_is_the_same_quantile():
    (constant,) = constant_learners("regression", pinball(0.9), ())
    assert constant.fit(Table(X, Y)).predict(X[:1]) == pytest.approx(np.quantile(Y, 0.9))


def test_a_log_target_keeps_the_mean_or_the_quantile():
    mean = LogTarget(linear_model.LinearRegression()).fit(X, Y)
    assert mean.predict(X).mean() == pytest.approx(Y.mean())
    assert mean.score(X, Y) > linear_model.LinearRegression().fit(X, Y).score(X, Y) + 0.1
    upper = LogTarget(linear_model.QuantileRegressor(quantile=0.9, alpha=0), keep_mean=False).fit(X, Y)
    assert np.mean(upper.predict(X) >= Y) == pytest.approx(0.9, abs=0.02)


def changes_of(model, task="regression", rows=400):
    problem = Problem(task=task, rows=rows, columns=3, inputs=Inputs(3))
    directions = model_spec(model).learner(task, 0).candidates(problem)
    return {each.kind.title: each.candidates[0].settings for each in directions}


def test_boosting_is_offered_smaller_steps_and_subsampling_under_the_names_in_use():
    changes = changes_of(LGBMRegressor(num_iterations=50, bagging_freq=0))
    assert changes["Lower the learning rate, and use more rounds"] == {"learning_rate": 0.033, "num_iterations": 150}
    assert changes["Grow each tree on a sample of the rows"] == {"subsample": 0.6, "bagging_freq": 1}
    assert changes_of(XGBRegressor())["Lower the learning rate, and use more rounds"]["learning_rate"] == 0.1


def test_on_many_rows_only_a_high_rate_is_cut_to_a_third():
    low, high = (changes_of(each(), rows=50_000) for each in (LGBMRegressor, XGBRegressor))
    assert low["Lower the learning rate, and use more rounds"] == {"learning_rate": 0.05, "n_estimators": 200}
    assert high["Lower the learning rate, and use more rounds"] == {"learning_rate": 0.1, "n_estimators": 300}


@pytest.mark.parametrize(
    ("model", "neutral"),
    [
        (linear_model.LogisticRegression(class_weight="balanced"), {"class_weight": None}),
        (LGBMClassifier(scale_pos_weight=20), {"scale_pos_weight": 1}),
        (LGBMClassifier(is_unbalance=True), {"is_unbalance": False}),
        (LGBMClassifier(scale_pos_weight=1.0), None),
    ],
)
def test_rebalancing_is_found_under_each_name(model, neutral):
    assert changes_of(model, "classification").get("Stop rebalancing the classes") == neutral


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(n_estimators=500, early_stopping_round=3, verbose=-1),
        make_pipeline(StandardScaler(), XGBRegressor(n_estimators=500, early_stopping_rounds=3)),
    ],
)
def test_a_booster_that_stops_early_gets_rows_and_so_does_its_code(model, capsys):
    learner = model_spec(model).learner("regression", 0)
    exec(learner.code, names := {"model": model})
    fitted = learner.fit(Table(X, Y, weights=np.ones(400)))
    assert names["model"].fit(X, Y).predict(X) == pytest.approx(fitted.predict(X))
    final = (fitted[-1] if hasattr(fitted, "steps") else fitted).estimator_
    assert 0 < (getattr(final, "best_iteration_", None) or final.best_iteration) < 200
    assert not capsys.readouterr().out


class Watched(LGBMRegressor):
    def fit(self, X, y, sample_weight=None, eval_set=None):
        self.sides_ = X, eval_set[0][0]
        return self


def test_the_rows_to_stop_on_obey_groups_and_time():
    rows = pd.DataFrame({"patient": RNG.integers(40, size=400), "day": RNG.permutation(400)})

    def sides(**roles):
        experiment = set_up(UserData(rows, Y, Roles(**roles)), Watched(early_stopping_round=5), Options(n_jobs=1))
        table = experiment.data.split.table
        return experiment.learner.fit(table.take(np.argsort(rows.day.to_numpy()))).sides_

    train, held_out = sides(groups=rows.patient.to_numpy())
    assert not set(train.patient) & set(held_out.patient)
    train, held_out = sides(time="day")
    assert train.day.max() < held_out.day.min()


def test_our_network_stops_on_the_latest_rows():
    y = np.r_[X[:350, 0], 100 + X[350:, 0]]
    network = fitdoctor.NeuralRegressor(4, epochs=3, random_state=0)
    assert with_early_stopping(network, in_order=True).fit(X, y).target_mean_ == pytest.approx(y[:350].mean())
    assert "in_order=True" in set_up(UserData(X, y, Roles(time=np.arange(400))), network, Options()).learner.code


def test_folds_spread_a_rare_class():
    y = np.r_[np.zeros(95), np.ones(5)]
    assert [y[held_out].sum() for _, held_out in Folds(5).split(y, y)] == [1] * 5
