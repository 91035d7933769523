"""Any estimator works as it would in the user's own hands, or is refused with its true cause."""

import signal
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestRegressor,
    StackingClassifier,
    StackingRegressor,
)
from sklearn.feature_selection import RFECV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, MultiTaskLasso, Perceptron, Ridge, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, PredefinedSplit
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils import all_estimators

import fitdoctor
from fitdoctor._core.measurements import Inputs
from fitdoctor._learners import Problem, attempt, model_spec
from fitdoctor._learners.sklearn.inspection import column_changes

X, y = make_regression(60, 3, noise=5, random_state=0)
Xc, yc = make_classification(60, 4, random_state=0)
PROBLEM = Problem(task="regression", rows=60, columns=4, inputs=Inputs(4, max_std=100), unconverged=True)


def curve_of(model, X=X, y=y, **more):
    return fitdoctor.learning_curve(X, y, model, sizes=[1.0], n_jobs=1, **more)


def without_arguments(kind):
    try:
        with warnings.catch_warnings(action="ignore"):
            return kind() if hasattr(kind(), "predict") else None
    except TypeError:
        return None


@pytest.mark.parametrize(
    "model",
    [
        model
        for _, kind in all_estimators(["regressor", "classifier"])
        if (model := without_arguments(kind)) is not None
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_every_estimators_changes_are_ones_that_it_has(model):
    """The quick form of benchmarks/estimators.py, with no fits."""
    learner = model_spec(model).learner("regression" if is_regressor(model) else "classification", 0)
    for direction in learner.candidates(PROBLEM):
        changed = direction.candidates[0]
        assert repr(changed.estimator) != repr(learner.estimator)
        assert changed.cost(PROBLEM, 60).seconds > 0


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (Perceptron(), Xc, yc),
        (MultinomialNB(), np.abs(Xc), yc),
        (DummyRegressor(), X, y),
        (FrozenEstimator(Ridge().fit(X, y)), X, y),
    ],
)
def test_no_fit_fails_for_an_unusual_estimator(model, X, y, monkeypatch):
    monkeypatch.setattr("fitdoctor._learners.sklearn.candidates.OTHER_FAMILIES", ())
    diagnosis = fitdoctor.diagnose(X, y, model, dev=(X, y), n_jobs=1)
    assert "failed_fit" in diagnosis.passed


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (KMeans(), "finds clusters"),
        (GaussianMixture(), "estimates a density"),
        (IsolationForest(), "outlier detector"),
        (MultiTaskLasso(), "several targets"),
        (SVR(kernel="precomputed"), "a column for each row"),
        (StackingRegressor([("a", Ridge().fit(X, y))], cv="prefit"), "FrozenEstimator"),
        (RidgeCV(cv=PredefinedSplit(np.arange(60) % 2)), "names rows by their position"),
        (RidgeCV(cv=list(KFold().split(X))), "names rows by their position"),
        (GridSearchCV(Ridge(), {"alpha": [-1]}), "The 'alpha' parameter of Ridge must be"),
        (RidgeCV(cv=GroupKFold(2)), "pass groups="),
    ],
)
def test_a_refusal_gives_the_true_cause(model, cause):
    with pytest.raises(fitdoctor.InputError, match=cause):
        curve_of(model)


def test_a_stack_with_its_default_final_estimator_is_judged_by_its_probabilities():
    assert curve_of(StackingClassifier([("a", LogisticRegression())], cv=2), Xc, yc).metric == "brier"


def test_no_step_moves_the_columns_that_a_hyperparameter_names():
    def kinds(model):
        learner = model_spec(model).learner("regression", 0)
        return {each.kind.name for each in learner.candidates(PROBLEM)} & {"fewer_features", "polynomial_features"}

    assert kinds(RandomForestRegressor()) == {"fewer_features", "polynomial_features"}
    assert kinds(RandomForestRegressor(monotonic_cst=[1, 0, 0, 0])) == set()
    # Boosting gets its products from the search for new features.
    assert kinds(HistGradientBoostingRegressor()) == {"fewer_features"}
    assert kinds(HistGradientBoostingRegressor(categorical_features=[2])) == set()
    assert "add" in column_changes(HistGradientBoostingRegressor(categorical_features=[2]))


class Mean(RegressorMixin, BaseEstimator):
    def __init__(self, before_fit=None):
        self.before_fit = before_fit

    def fit(self, X, y):
        self.before_fit(y)
        self.mean_ = y.mean(axis=0)
        return self

    def predict(self, X):
        return np.full((len(X), *self.mean_.shape), self.mean_)


@pytest.mark.parametrize(
    "target", [y.astype("float32")[:, None], pd.DataFrame(y), pd.Series(y, dtype="float32"), y.astype("int32")]
)
@pytest.mark.parametrize("metric", ["mse", lambda model, X, y: -np.mean((model.predict(X) - y) ** 2)])
def test_a_model_gets_its_target_as_it_was_given(target, metric):
    given, seen = np.asarray(target), set()
    model = make_pipeline(StandardScaler(), Mean(lambda y: seen.add((y.shape[1:], y.dtype))))
    assert curve_of(model, X, target, dev=(X, target), metric=metric).dev[0] == pytest.approx(given.var(), rel=1e-4)
    fitdoctor.tune(X, target, model, metric=metric, n_jobs=1)
    assert seen == {(given.shape[1:], given.dtype)}


def test_scikit_learns_own_models_predict_a_flat_array_for_a_column_target():
    assert fitdoctor.tune(X, y[:, None], LinearRegression(), dev=(X, y), n_jobs=1).model.predict(X).shape == (60,)


def test_a_warning_is_shown_once(recwarn, monkeypatch):
    monkeypatch.setattr("fitdoctor._learners.sklearn.candidates.OTHER_FAMILIES", ())
    model = Mean(lambda y: warnings.warn(f"A target of size {len(y)} will broadcast.", stacklevel=1))
    for notes in (fitdoctor.diagnose(X, y, model, n_jobs=1).notes, [curve_of(model).caveat]):
        assert " ".join(notes).count("will broadcast") == 1
    assert not recwarn


def test_a_curve_says_that_its_fits_did_not_converge():
    assert "limit of iterations" in curve_of(LogisticRegression(max_iter=1), Xc, yc).caveat


def test_sys_exit_is_a_failed_fit():
    model = Mean(lambda y: len(y) < 20 and sys.exit(3))
    curve = fitdoctor.learning_curve(X, y, model, sizes=[10, 30], n_jobs=1)
    assert curve.x.tolist() == [30]
    assert "sys.exit(3)" in curve.findings[0].message


def test_sys_exit_in_a_signal_handler_still_ends_the_program():
    before = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        with pytest.raises(SystemExit):
            attempt(lambda: signal.raise_signal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, before)


def test_a_model_without_a_seed_of_its_own_repeats_and_leaves_the_global_one_alone():
    model = RidgeCV(np.geomspace(0.01, 10, 12), cv=KFold(2, shuffle=True))
    state = np.random.get_state()[1:3]  # noqa: NPY002
    assert curve_of(model).dev == curve_of(model).dev
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


FITTED = PCA().fit(Xc)


@pytest.mark.parametrize(
    ("model", "part"),
    [
        (FrozenEstimator(LogisticRegression().fit(Xc, yc)), "LogisticRegression"),
        (CalibratedClassifierCV(FrozenEstimator(SVC().fit(Xc, yc))), "SVC"),
        (make_pipeline(FrozenEstimator(FITTED), LogisticRegression()), "PCA"),
        (make_pipeline(FunctionTransformer(FITTED.transform), LogisticRegression()), "PCA"),
        (make_pipeline(FunctionTransformer(lambda X: FITTED.transform(X)), LogisticRegression()), "PCA"),
    ],
)
def test_a_part_that_was_fitted_beforehand_is_named(model, part):
    assert f"{part} was fitted beforehand" in curve_of(model, Xc, yc).caveat


def test_a_fit_that_copying_undoes_is_no_matter():
    assert not curve_of(make_pipeline(FunctionTransformer(), PCA(), LogisticRegression()).fit(Xc, yc), Xc, yc).caveat


def test_groups_reach_a_step_that_cross_validates_by_them():
    groups, model = np.arange(60) % 6, make_pipeline(RFECV(Ridge(), cv=GroupKFold(2)), Ridge())
    curve = curve_of(model, dev=(X, y), groups=groups)
    assert curve.dev[0] == pytest.approx(np.mean((Ridge().fit(X, y).predict(X) - y) ** 2))


@pytest.mark.parametrize(
    "wrap", [lambda model: model, lambda model: CalibratedClassifierCV(model, cv=2, ensemble=False)]
)
def test_a_precomputed_kernel_gives_the_errors_of_the_kernel_itself(wrap):
    target = np.where(np.arange(60) == 7, np.nan, yc)  # a row that is left out keeps its column
    precomputed = curve_of(wrap(SVC(kernel="precomputed")), rbf_kernel(Xc, gamma=0.3), target)
    np.testing.assert_allclose(precomputed.dev, curve_of(wrap(SVC(gamma=0.3)), Xc, target).dev, rtol=1e-4)


def test_a_model_tuned_on_a_precomputed_kernel_takes_the_kernel_against_all_rows():
    kernel, time, scaled = rbf_kernel(X, gamma=0.1), -np.arange(60), y / y.std()
    tuned = fitdoctor.tune(kernel, scaled, SVR(kernel="precomputed"), time=time, n_jobs=1)
    expected = SVR(gamma=0.1, C=tuned.model[-1].C).fit(X, scaled).predict(X[:5])
    np.testing.assert_allclose(tuned.model.predict(kernel[:5]), expected, atol=0.01)


class OwnScaler(StandardScaler):
    pass


@pytest.mark.parametrize("name", ["linear", "knn"])
@pytest.mark.parametrize(("task", "target"), [("regression", y.astype("float32")), ("classification", yc)])
def test_our_own_parts_take_a_column_target_beside_a_users(name, task, target):
    table = pd.DataFrame(Xc).assign(shop=[f"shop-{k % 45}" for k in range(60)]).rename(columns=str)
    encoder, final = fitdoctor.preset(name, task)
    model = make_pipeline(encoder, OwnScaler(), final)
    np.testing.assert_allclose(curve_of(model, table, target[:, None]).dev, curve_of(model, table, target).dev)


def test_a_model_that_allows_no_change_is_not_called_a_good_fit():
    X = np.random.default_rng(0).normal(size=(240, 2))
    search = GridSearchCV(SVR(kernel="precomputed"), {"C": [0.1]}, cv=2)
    found = fitdoctor.diagnose(X @ X.T, X[:, 0] + X[:, 1] ** 2 / 2, search, n_jobs=1)
    assert (found.verdict, found.reason.startswith("No richer or simpler")) == ("inconclusive", True)
