from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

import fitdoctor
from fitdoctor import InputError
from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.formatting import figure
from fitdoctor._core.metrics import METRICS, RowMetric, residuals
from fitdoctor._core.predictions import Predictions
from fitdoctor._data.table import Table
from fitdoctor._evaluation.metric_choice import choose_metric
from fitdoctor._learners import with_threshold


def measured(name, task, model, X, y, weights=None, blocks=20):
    metric, _ = choose_metric(name, task, hasattr(model, "predict_proba"), Table(X, y, weights))
    return metric.losses(y, Predictions.of_model(model, X), weights, np.arange(len(y)) % blocks)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mse", metrics.mean_squared_error),
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("neg_median_absolute_error", metrics.median_absolute_error),
        ("r2", lambda *args, **weights: 1 - metrics.r2_score(*args, **weights)),
        (metrics.make_scorer(metrics.mean_pinball_loss, greater_is_better=False), metrics.mean_pinball_loss),
    ],
)
def test_regression_errors_equal_scikit_learns(name, expected):
    X, y = make_regression(200, 3, noise=20, random_state=0)
    model, weights = Ridge().fit(X, y), np.random.default_rng(0).random(200)
    found = measured(name, "regression", model, X, y, weights).value
    assert found == pytest.approx(expected(y, model.predict(X), sample_weight=weights))


@pytest.mark.parametrize("classes", [2, 3])
def test_classification_errors_equal_scikit_learns(classes):
    X, y = make_classification(200, 6, n_informative=4, n_classes=classes, random_state=0)
    model = LogisticRegression().fit(X, y)
    said, proba = model.predict(X), model.predict_proba(X)
    expected = {
        "error": 1 - metrics.accuracy_score(y, said),
        "log_loss": metrics.log_loss(y, proba),
        "brier": ((proba - np.eye(classes)[y]) ** 2).sum(axis=1).mean() / (2 if classes == 2 else 1),
        "f1_macro": 1 - metrics.f1_score(y, said, average="macro"),
        "roc_auc_ovr": 1 - metrics.roc_auc_score(y, proba[:, 1] if classes == 2 else proba, multi_class="ovr"),
    }
    assert {name: measured(name, "classification", model, X, y).value for name in expected} == pytest.approx(expected)


BINARY = ["f1", "precision", "recall", "roc_auc", "average_precision"]
AVERAGED = ["balanced_accuracy", "f1_macro", "precision_macro", "recall_macro", "f1_weighted", "precision_weighted"]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=120)
@given(st.sampled_from(BINARY + AVERAGED), st.integers(0, 10**6), st.booleans(), st.booleans())
def test_a_quick_score_equals_scikit_learns_with_any_bundle_left_out(name, seed, weighted, tied):
    rng = np.random.default_rng(seed)
    labels = [np.array(each) for each in ([0, 1, 2], [2, 0, 5], [True, False])] + [np.array([*"ynm"], object)]
    labels = labels[rng.integers(4)][: 2 if name in BINARY else 3]
    y = np.r_[labels, rng.choice(labels, 20, p=rng.dirichlet(np.ones(len(labels))))]
    X, weights = rng.normal(size=(len(y), 2)), rng.random(len(y)) if weighted else None
    model = (DecisionTreeClassifier(max_depth=2, random_state=0) if tied else LogisticRegression()).fit(X, y)
    metric, _ = choose_metric(name, "classification", True, Table(X, y, weights))
    quick, slow = (
        each.losses(y, Predictions.of_model(model, X), weights, np.arange(len(y)) % 4)
        for each in (metric, replace(metric, quick=None))
    )
    assert metric.quick
    assert quick.sums == pytest.approx(slow.sums, abs=1e-9)


def test_f1_on_words_takes_the_rarer_class_and_says_so():
    X, y = make_classification(200, 4, weights=[0.2], random_state=0)
    y = np.array(["left", "stayed"], dtype=object)[y]
    model = LogisticRegression().fit(X, y)
    assert choose_metric("f1", "classification", True, Table(X, y))[1] == ["The positive class is 'left'."]
    expected = 1 - metrics.f1_score(y, model.predict(X), pos_label="left")
    assert measured("f1", "classification", model, X, y).value == pytest.approx(expected)


def test_a_scorer_gets_the_interval_of_the_same_loss_by_rows():
    X, y = make_regression(400, 3, noise=20, random_state=0)
    model = Ridge().fit(X, y)

    def scorer(fitted, X, y):
        return -np.abs(fitted.predict(X) - y).mean()

    by_rows, by_scorer = (measured(name, "regression", model, X, y).estimate for name in ("mae", scorer))
    assert (by_scorer.low, by_scorer.high) == pytest.approx((by_rows.low, by_rows.high))


@pytest.mark.parametrize(
    ("name", "words"),
    [("brier", "is for classification"), ("f1", "does not suit"), ("msee", "'mse'"), (metrics.r2_score, "make_scorer")],
)
def test_a_metric_that_does_not_suit_is_refused(name, words):
    with pytest.raises(InputError, match=words):
        choose_metric(name, "regression", False, Table(*make_regression(50, 2, random_state=0)))


@pytest.mark.parametrize("blocks", [8, 200])
def test_intervals_cover_nine_times_in_ten(blocks):
    rng = np.random.default_rng(0)
    estimates = [Losses(rng.normal(10, 1, blocks), np.ones(blocks)).estimate for _ in range(500)]
    assert np.mean([each.low <= 10 <= each.high for each in estimates]) == pytest.approx(0.9, abs=0.04)


@given(st.floats(-1e30, 1e30).filter(lambda value: abs(value) > 1e-30))
def test_figures_keep_three_digits(value):
    assert float(figure(value).replace(",", "")) == pytest.approx(value, rel=0.0051)


def test_a_new_metric_is_one_row(friedman, monkeypatch):
    row = RowMetric(name="quartic", label="quartic loss", task="regression", loss=lambda *pair: residuals(*pair) ** 4)
    monkeypatch.setitem(METRICS, row.name, row)
    (X, y), dev = friedman(50), friedman(40, seed=1)
    diagnosis = fitdoctor.diagnose(X, y, Ridge(), metric="quartic", dev=dev, n_jobs=1)
    assert diagnosis.dev.value == pytest.approx(np.mean((Ridge().fit(X, y).predict(dev[0]) - dev[1]) ** 4))
    assert "quartic loss" in str(diagnosis)


def test_a_scorer_named_as_a_negated_metric_gets_its_best_constant():
    def neg_mae(model, X, y):
        return -np.abs(model.predict(X) - y).mean()

    metric, _ = choose_metric(neg_mae, "regression", False, Table(*make_regression(50, 2, random_state=0)))
    assert (metric.name, metric.objective.quantile, metric.objective.estimates_quantile) == ("mae", 0.5, True)


def test_classes_may_be_a_list_or_refuse_to_be_read():
    class Listed(LogisticRegression):
        def fit(self, X, y):
            super().fit(X, y)
            self.classes_ = self.classes_.tolist()
            return self

    class Classless(Ridge):
        @property
        def classes_(self):
            raise NotImplementedError

    X, y = make_classification(50, random_state=0)
    assert Predictions.of_model(Listed().fit(X, y), X).classes.tolist() == [0, 1]
    assert set(with_threshold(Listed().fit(X, y), 0.5, 1).predict(X)) == {0, 1}
    assert Predictions.of_model(Classless().fit(X, y), X).classes is None
