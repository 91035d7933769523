from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import Ridge

import fitdoctor
from fitdoctor._data.table import Table
from fitdoctor._evaluation.metric_choice import choose_metric
from fitdoctor.tuning import all_families, search

rng = np.random.default_rng(0)
X = rng.normal(size=(100, 2))
AMOUNTS = np.exp(1.5 * X[:, 0] + X[:, 1] + rng.normal(0, 0.2, 100))
TARGETS = {"regression": AMOUNTS, "classification": (X[:, 0] > 1).astype(int)}


@pytest.mark.parametrize(
    ("task", "scorer"),
    [
        ("regression", metrics.make_scorer(metrics.mean_squared_error)),
        ("regression", metrics.make_scorer(metrics.r2_score, greater_is_better=False)),
        ("regression", lambda model, X, y: 1e-12 * np.abs(model.predict(X) - y).mean()),
        ("classification", metrics.make_scorer(metrics.log_loss, response_method="predict_proba")),
        ("classification", metrics.make_scorer(metrics.zero_one_loss)),
        ("classification", metrics.make_scorer(metrics.f1_score, greater_is_better=False)),
    ],
)
def test_a_scorer_that_runs_the_wrong_way_is_refused(task, scorer):
    with pytest.raises(fitdoctor.InputError, match="greater_is_better"):
        choose_metric(scorer, task, True, Table(X, TARGETS[task]))


@pytest.mark.parametrize("task", TARGETS)
def test_none_of_scikit_learns_scorers_is_taken_for_one(task):
    refusals = []
    for name in metrics.get_scorer_names():
        try:
            choose_metric(metrics.get_scorer(name), task, True, Table(X, TARGETS[task]))
        except fitdoctor.InputError as refusal:
            refusals.append(str(refusal))
    assert len(refusals) < len(metrics.get_scorer_names()) - 10
    assert [each for each in refusals if "greater_is_better" in each] == []


@pytest.mark.parametrize("metric", ["neg_root_mean_squared_log_error", "neg_mean_poisson_deviance"])
def test_predictions_that_a_metric_refuses_are_blamed_and_not_the_targets(metric):
    with pytest.raises(fitdoctor.InputError, match=r"Ridge cannot be scored: .* its predictions, which run from -"):
        fitdoctor.diagnose(X, AMOUNTS, Ridge(), metric=metric, n_jobs=1)


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(all_families, "UNBUDGETED_SECONDS", 0.5)
    monkeypatch.setattr(search, "Compilation", lambda budget: nullcontext(SimpleNamespace(done=False)))


@pytest.mark.parametrize(
    ("metric", "bound"),
    [("neg_root_mean_squared_log_error", 0.3), ("neg_mean_gamma_deviance", 0.15), ("neg_mean_poisson_deviance", 3)],
)
def test_tuning_keeps_predictions_where_the_metric_can_score_them(short_search, metric, bound):
    tuned = fitdoctor.tune(X, AMOUNTS, metric=metric, n_jobs=1)
    assert tuned.test.value < bound
    assert tuned.model.predict(np.array([[-9.0, -9.0]]))[0] > -1


def test_tuning_goes_on_where_its_first_model_cannot_be_scored(short_search):
    def log_ratio(y, y_pred):
        return np.abs(np.log(y_pred / y)).mean()

    tuned = fitdoctor.tune(X, AMOUNTS, metric=metrics.make_scorer(log_ratio, greater_is_better=False), n_jobs=1)
    assert tuned.steps[0].title != "Start with a linear model"
    assert tuned.dev.value < log_ratio(AMOUNTS, np.median(AMOUNTS))
