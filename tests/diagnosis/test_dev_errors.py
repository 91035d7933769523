import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fitdoctor
from fitdoctor import InputError


def churn(count, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 3)), columns=["calls", "age", "bill"])
    return X, pd.Series(np.where(2 * X.calls + rng.logistic(size=count) > 1.5, "left", "stayed"), name="churn")


def test_the_errors_are_those_of_the_dev_figure(biased):
    assert biased.errors.rows == biased.run.dev_rows
    assert biased.errors.error.value == pytest.approx(biased.dev.value)


@pytest.mark.parametrize("form", ["frame", "series", "arrays"])
def test_the_worst_row_keeps_its_name_past_rows_that_are_left_out(friedman, form):
    X, y = (part.rename(index="row{}".format) for part in friedman(200))
    dev_X, dev_y = X[100:].copy(), y[100:].copy()
    dev_y.iloc[[3, 7]], dev_y.iloc[40] = np.nan, 1000
    dev = {
        "frame": (dev_X, dev_y.to_numpy()),
        "series": (dev_X.to_numpy(), dev_y),
        "arrays": (dev_X.to_numpy(), dev_y.to_numpy()),
    }[form]
    train = X[:100] if form == "frame" else X[:100].to_numpy()
    found = fitdoctor.diagnose(train, y[:100], DummyRegressor(), dev=dev, budget=0.01, n_jobs=1)
    assert list(found.errors.worst(1).index) == [40 if form == "arrays" else "row140"]


def test_new_features_are_sought_where_errors_gather():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=900), "age": rng.normal(size=900), "town": rng.choice(list("ABCD"), 900)})
    found = fitdoctor.diagnose(X, X["size"] + rng.normal(0, np.where(X.town == "C", 3, 0.5)), n_jobs=1)
    assert "town = 'C'" in next(remedy.detail for remedy in found.remedies if remedy.kind == "new_features")


@pytest.mark.parametrize("model", [FixedThresholdClassifier(LogisticRegression(), threshold=0.9), LinearSVC()])
def test_a_models_own_decisions_are_read(model):
    found = fitdoctor.diagnose(*churn(300), model, metric="error", budget=0.01, n_jobs=1)
    assert 1 - found.errors.accuracy == pytest.approx(found.dev.value)


@pytest.mark.parametrize("model", ["linear", DecisionTreeClassifier(min_samples_leaf=20)])
def test_a_tuned_threshold_holds_for_the_saved_model_on_new_rows(model, tmp_path):
    tuned = fitdoctor.tune(*churn(2000), model, min_recall=0.9, n_jobs=1)
    assert tuned.save(tmp_path / "model.skops") == []
    saved, (X, y) = fitdoctor.load_model(tmp_path / "model.skops"), churn(20_000, 1)
    assert 0.89 < recall_score(y, saved.predict(X), pos_label="left") < 0.99
    assert ((saved.predict_proba(X)[:, 0] > tuned.threshold.value) == (saved.predict(X) == "left")).all()
    assert tuned.trained_rows == 1600
    assert tuned.errors.chosen.value == tuned.threshold.value
    assert tuned.errors.recall >= 0.9
    assert "give tune" not in " ".join(tuned.errors.notes)
    assert "not refitted" in " ".join(tuned.notes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": LinearSVC(), "min_recall": 0.8}, "no predict_proba"),
        ({"min_recall": 80}, "at most 1"),
        ({"min_recall": 0.8, "positive": "lfet"}, "Did you mean 'left'"),
        ({"model": "linear", "min_recall": 0.99, "min_precision": 0.99}, "best reachable precision"),
    ],
)
def test_a_goal_that_cannot_be_met_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        fitdoctor.tune(*churn(400), **options, n_jobs=1)


def test_the_metric_and_the_errors_are_about_one_class():
    X, y = churn(300)
    found = fitdoctor.diagnose(X, y.map({"left": 1, "stayed": 2}), metric="f1", budget=0.01, n_jobs=1)
    assert (found.errors.positive, found.errors.f1) == (1, pytest.approx(1 - found.dev.value, abs=0.03))


def test_the_metric_follows_the_class_that_was_named(tmp_path):
    tuned = fitdoctor.tune(
        *churn(300), "linear", metric="recall", positive="stayed", min_recall=0.9, budget=0.01, n_jobs=1
    )
    assert 1 - tuned.test.value == pytest.approx(tuned.threshold.metrics["recall"].value)
    assert "test figure is at the threshold" in " ".join(tuned.notes)
    tuned.save(tmp_path / "tuned.json")
    assert fitdoctor.load_errors(tmp_path / "tuned.json").positive == "stayed"
    with pytest.raises(InputError, match="figures of a tuning"):
        fitdoctor.load(tmp_path / "tuned.json")
