import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, Ridge, SGDRegressor
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

import fitdoctor
from fitdoctor._core.remedies import ADD_FEATURES
from fitdoctor._parallel.runner import Runner
from fitdoctor.models.composition import final_estimator_of
from fitdoctor.tuning import all_families
from fitdoctor.tuning.timing import Timings


class Recorder(RegressorMixin, BaseEstimator):
    """Predicts the mean, and remembers the first column of the rows that it was trained on."""

    def fit(self, X, y, sample_weight=None):
        self.seen_, self.mean_ = np.asarray(X)[:, 0], np.average(y, weights=sample_weight)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def cubic(count, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (count, 1))
    return x, x[:, 0] ** 3 - 2 * x[:, 0] + rng.normal(0, 0.5, count)


def numbered(first, last):
    return np.arange(first, last, dtype=float)[:, None], np.sin(np.arange(first, last))


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr(all_families, "UNBUDGETED_SECONDS", 1.5)


def test_structure_comes_first_and_reaches_the_noise():
    given, (X, y) = fitdoctor.LinearRegressor(), cubic(2000, 2)
    tuned = fitdoctor.tune(*cubic(60, 0), given, dev=cubic(100, 1), test=(X, y), n_jobs=1)
    assert [step.kind for step in tuned.steps[:2]] == ["start", "polynomial_features"]
    assert tuned.steps[1].gain.low > 0.5
    errors = [step.dev.value for step in tuned.steps]
    assert errors == sorted(errors, reverse=True)
    assert tuned.test.value == pytest.approx(np.mean((tuned.model.predict(X) - y) ** 2))
    assert tuned.test.value < 1.3 * 0.5**2
    assert isinstance(final_estimator_of(tuned.model).estimator, fitdoctor.LinearRegressor)
    assert given.get_params() == fitdoctor.LinearRegressor().get_params()


def test_a_step_that_dev_cannot_decide_says_so():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(40, 2)), rng.normal(size=40)
    tuned = fitdoctor.tune(X[:30], y[:30], fitdoctor.LinearRegressor(), dev=(X[30:], y[30:]), n_jobs=1)
    assert "may be luck" in tuned.steps[-1].reason
    assert tuned.test is None
    assert "too small to spare test rows" in " ".join(tuned.notes)


def test_the_test_labels_decide_nothing():
    X, y = make_classification(260, 4, random_state=0)
    tree, dev = DecisionTreeClassifier(), (X[100:180], y[100:180])
    one, two = (
        fitdoctor.tune(X[:100], y[:100], tree, dev=dev, test=(X[180:], labels), metric="error", n_jobs=1)
        for labels in (y[180:], 1 - y[180:])
    )
    assert one.steps == two.steps
    assert one.test.value + two.test.value == pytest.approx(1)


def test_its_own_test_rows_are_scored_unseen_and_then_trained_on():
    X, y = numbered(0, 50)
    tuned = fitdoctor.tune(X, y, Recorder(), time=X[:, 0], n_jobs=1)
    assert tuned.test.value == pytest.approx(np.mean((y[40:] - y[:40].mean()) ** 2))
    assert tuned.model.seen_.tolist() == list(range(50))
    assert "refitted on all 50 rows" in tuned.notes[0]


@pytest.mark.parametrize("part", ["dev", "test"])
def test_the_users_own_sets_are_never_trained_on(part):
    tuned = fitdoctor.tune(*numbered(0, 30), Recorder(), **{part: numbered(30, 80)}, n_jobs=1)
    assert sorted(tuned.model.seen_) == list(range(30))
    assert tuned.test_rows == (10 if part == "dev" else 50)


def test_columns_for_groups_and_weights_are_no_features():
    X, y = numbered(0, 60)
    frame = pd.DataFrame({"x": X[:, 0], "shop": np.arange(60) // 3, "weight": np.arange(1, 61)})
    tuned = fitdoctor.tune(frame, y, Recorder(), groups="shop", sample_weight="weight", n_jobs=1)
    assert tuned.columns == ("x",)
    for given in (frame, frame[["x"]]):
        assert tuned.model.predict(given) == pytest.approx(np.average(y, weights=frame.weight))


def test_a_model_that_diverges_is_rescued():
    X = np.random.default_rng(0).normal(size=(150, 1)) * 1e4
    y = X[:, 0] / 1e4
    tuned = fitdoctor.tune(X[:100], y[:100], SGDRegressor(max_iter=20), dev=(X[100:], y[100:]), n_jobs=1)
    assert tuned.test.value < 0.01


@pytest.mark.usefixtures("short_search")
def test_any_family_gives_the_same_model_on_any_cores(friedman, tmp_path):
    (X, y), (new, truth) = friedman(200), friedman(500, seed=1)
    one, two = (fitdoctor.tune(X, y, n_jobs=cores) for cores in (1, 2))
    assert one.steps == two.steps
    assert (one.model.predict(new) == two.model.predict(new)).all()
    line = LinearRegression().fit(X, y)
    assert np.mean((one.model.predict(new) - truth) ** 2) < 0.5 * np.mean((line.predict(new) - truth) ** 2)
    assert one.save(tmp_path / "model.skops") == []


def test_other_settings_of_a_kernel_machine_are_not_called_polynomial_terms(monkeypatch):
    offered = all_families.portfolio

    def kernels_alone(*arguments):
        plainest_first = offered(*arguments)[all_families.KERNEL][::-1]
        return {all_families.KERNEL: plainest_first, all_families.NETWORK: []}

    def take_the_lead(search, data):
        search._board.offer(ADD_FEATURES, search._board.best, [])

    monkeypatch.setattr(all_families, "portfolio", kernels_alone)
    monkeypatch.setattr(all_families.AllFamiliesSearch, "_add_features", take_the_lead)
    X = np.random.default_rng(0).uniform(size=(250, 2))
    tuned = fitdoctor.tune(X, np.sin(20 * X[:, 0]) + 3 * X[:, 1] ** 2, n_jobs=1)
    assert [step.kind for step in tuned.steps[:3]] == ["start", "other_family", "other_value"]
    assert "terms=" in tuned.steps[2].detail


@pytest.mark.usefixtures("short_search")
def test_any_family_takes_raw_columns_and_a_scorer(raw_rows):
    X, y = raw_rows(300)
    X, y = X.drop(columns="review"), (y > y.median()).map({True: "high", False: "low"})
    tuned = fitdoctor.tune(X[:200], y[:200], test=(X[200:], y[200:]), metric="f1_macro", n_jobs=1)
    assert tuned.test.value == pytest.approx(1 - f1_score(y[200:], tuned.model.predict(X[200:]), average="macro"))
    assert tuned.test.value < 0.4


@pytest.mark.parametrize(("seconds_left", "is_cut"), [(2.4, False), (0.1, False), (-5.0, True)])
def test_final_fits_keep_their_rows_where_little_time_would_be_saved(friedman, monkeypatch, seconds_left, is_cut):
    """As after a batch that overran, whose workers were stopped."""
    monkeypatch.setattr(Runner, "seconds_left", seconds_left)
    monkeypatch.setattr(Runner, "startup_seconds", 2.5)
    monkeypatch.setattr(Timings, "training_seconds", lambda self, learner, rows: rows / 3000)
    tuned = fitdoctor.tune(*friedman(3000), Ridge(), budget=20, n_jobs=2)
    assert ("To keep the budget" in " ".join(tuned.notes)) == is_cut


@pytest.mark.parametrize("model", [None, Ridge()])
def test_a_budget_that_is_spent_still_gives_a_model(friedman, monkeypatch, model):
    monkeypatch.setattr(Runner, "seconds_left", -1.0)
    X, y = friedman(200)
    tuned = fitdoctor.tune(X, y, model, budget=100, n_jobs=1)
    assert len(tuned.steps) == 1
    assert tuned.test.value < 0.6 * y.var()
    assert "untried" in " ".join(tuned.notes)
