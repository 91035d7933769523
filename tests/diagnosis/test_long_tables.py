"""What a diagnosis saves on a long table."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_info

import fitdoctor
from fitdoctor._core.remedies import SMALLER_STEPS
from fitdoctor._evaluation.evaluation import Fidelity
from fitdoctor._learners.sklearn.inspection import SAME_ON_ANY_THREADS, resources_of
from fitdoctor._parallel.resources import Resources
from fitdoctor._parallel.runner import Runner
from fitdoctor._search import further, remedy_search
from fitdoctor._search.remedy_search import Candidate, RemedySearch


def loans(rows, seed):
    X = pd.DataFrame(np.random.default_rng(seed).uniform(0.2, 2, (rows, 3)), columns=["debt", "income", "age"])
    return X, X.debt / X.income + np.random.default_rng(seed + 1).normal(0, 0.05, rows)


@pytest.fixture
def shorter(monkeypatch):
    monkeypatch.setattr(further, "LARGE_SUBSAMPLE", 3000)


def test_features_that_a_subsample_chose_are_confirmed_on_all_rows(shorter):
    X, y = loans(25_000, 0)
    found = fitdoctor.diagnose(X, y, Ridge(), n_jobs=1)
    remedy = next(each for each in found.remedies if each.kind == "new_features")
    assert remedy.status == "helps"
    assert "Tried on" not in remedy.caveat
    new, truth = loans(5000, 2)
    error = np.mean((remedy.estimator.fit(X, y).predict(new) - truth) ** 2)
    assert error == pytest.approx(found.dev.value - remedy.gain.value, abs=0.01 * found.dev.value)


def test_features_that_are_far_behind_another_remedy_say_that_they_stayed_on_the_subsample(shorter):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (25_000, 6))
    y = 2 * X[:, 0] * X[:, 1] + (X[:, 2:] ** 2).sum(axis=1) * 3 + rng.normal(0, 0.05, len(X))
    remedies = fitdoctor.diagnose(X, y, Ridge(), n_jobs=1).remedies
    remedy = next(each for each in remedies if each.kind == "new_features")
    assert remedy.status == "helps"
    assert "Tried on" in remedy.caveat
    assert remedies[0].gain.low > remedy.gain.high


def test_features_that_stayed_on_the_subsample_do_not_come_back_as_a_combination(shorter, monkeypatch):
    monkeypatch.setattr(remedy_search, "MOST_TERM_CELLS", 200_000)  # the terms, too, cannot have all rows
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (25_000, 6))
    y = 2 * X[:, 0] * X[:, 1] + (X[:, 2:] ** 2).sum(axis=1) * 3 + rng.normal(0, 0.05, len(X))
    helping = [each for each in fitdoctor.diagnose(X, y, "linear", n_jobs=1).remedies if each.status == "helps"]
    assert all("Tried on" in each.caveat for each in helping if each.kind in ("new_features", "polynomial_features"))
    assert "new_features" in [each.kind for each in helping]
    assert "combination" not in [each.kind for each in helping]


def test_a_model_that_fails_on_a_subsample_still_gets_its_features(shorter):
    X, y = loans(25_000, 0)
    X["branch"] = np.where(X.index < 400, X.index // 10, -1)
    encode = make_column_transformer((OneHotEncoder(), ["branch"]), remainder="passthrough", sparse_threshold=0)
    remedies = fitdoctor.diagnose(X, y, make_pipeline(encode, Ridge()), n_jobs=1).remedies
    assert next(each for each in remedies if each.kind == "new_features").status == "helps"


def test_a_neighbourhood_that_needs_every_row_is_not_lost_on_the_subsample(shorter):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(25_000, 3))
    y = 1.2 * np.sin(105 * X[:, 0]) * np.sin(105 * X[:, 1]) + X[:, 2] + rng.normal(0, 0.5, len(X))
    remedy = next(each for each in fitdoctor.diagnose(X, y, Ridge(), n_jobs=1).remedies if each.kind == "new_features")
    assert (remedy.status, remedy.caveat) == ("helps", "")


@pytest.mark.parametrize("cached", [False, True])
def test_a_lone_fit_is_offered_the_idle_cores(monkeypatch, tmp_path, cached):
    offered, applied = [], Resources.applied
    monkeypatch.setattr(Resources, "applied", lambda self, cores=1: offered.append(cores) or applied(self))
    monkeypatch.setattr(Runner, "cores_for_each", lambda self, jobs: 4 // jobs)
    cache = tmp_path if cached else None
    fitdoctor.learning_curve(*loans(45_000, 0), "linear", dev=loans(500, 2), sizes=[45_000], n_jobs=1, cache=cache)
    assert 4 in offered


def test_a_lone_fit_of_boosting_has_the_same_digits_on_any_number_of_cores():
    model, rows, dev = HistGradientBoostingRegressor(max_iter=15), loans(45_000, 0), loans(500, 2)
    one, two = (fitdoctor.learning_curve(*rows, model, dev=dev, sizes=[45_000], n_jobs=n) for n in (1, 2))
    assert (one.train[0], one.dev[0]) == (two.train[0], two.dev[0])


@pytest.mark.parametrize("model", [HistGradientBoostingRegressor(), Ridge()])
def test_only_a_model_that_threads_leave_unchanged_gets_idle_cores(model):
    with resources_of(model).applied(cores=2):
        threads = {(pool["user_api"], pool["num_threads"]) for pool in threadpool_info()}
    assert threads == {("blas", 1), ("openmp", 2 if isinstance(model, SAME_ON_ANY_THREADS) else 1)}


def test_a_ridge_path_has_the_same_digits_on_any_number_of_cores():
    X = np.random.default_rng(0).normal(5, 1, (45_000, 40))
    y, model = X[:, 0] + X[:, 1] ** 2, fitdoctor.LinearRegressor()
    one, two = (fitdoctor.validation_curve(X, y, model, "l2", [1, 1e4], dev=(X, y), n_jobs=n) for n in (1, 2))
    assert one.points == two.points
    assert one.train[0] == pytest.approx(np.mean((Ridge(1).fit(X, y).predict(X) - y) ** 2))


@pytest.fixture(scope="module")
def boosted():
    """A product gains about 5% and a slower rate 3%. On which side of a margin they fall depends on the version."""
    X, y = make_friedman1(200_000, 20, noise=1, random_state=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RemedySearch, "_hopeful", lambda self, candidate: candidate.kind.name == "learning_rate")
        patch.setattr(RemedySearch, "_is_slight", lambda self, candidate: True)
        patch.setattr(remedy_search, "MATTERS", 0.02)
        return fitdoctor.diagnose(X, y, HistGradientBoostingRegressor(random_state=0))


@pytest.mark.parametrize(
    ("errors", "slight"),
    [
        ({10_000: 0.97, 40_000: 0.965}, True),
        ({10_000: 0.90, 40_000: 0.97}, True),
        ({10_000: 0.99, 40_000: 0.965}, False),  # it is heading for 6%
        ({10_000: 0.90, 40_000: 0.94}, False),
        ({4000: 0.97, 16_000: 0.97}, False),  # too few rows to tell
    ],
)
def test_a_gain_is_slight_only_if_it_is_not_heading_for_one_that_matters(errors, slight):
    search = RemedySearch.__new__(RemedySearch)
    search._learner = SimpleNamespace(traits=SimpleNamespace(costly=True))
    search.user_model = {Fidelity(1, rows): SimpleNamespace(error=1.0) for rows in errors}
    evaluations = {Fidelity(1, rows): SimpleNamespace(error=error) for rows, error in errors.items()}
    assert search._is_slight(Candidate(SimpleNamespace(kind=SMALLER_STEPS), None, evaluations)) is slight


def test_a_slight_change_is_confirmed_only_together_with_features_that_gain_more(boosted):
    by_kind = {each.kind: each for each in reversed(boosted.remedies)}
    slower, features, both = by_kind["learning_rate"], by_kind["new_features"], by_kind["combination"]
    assert slower.status != "helps"
    assert "Tried on 45,000 of" in slower.caveat
    assert (both.status, both.caveat) == ("helps", "")
    assert slower.detail.split(",")[0] in both.detail
    assert both.gain.value > features.gain.value


def test_a_slow_family_that_is_far_behind_stops_on_few_rows_and_says_so(boosted):
    neighbours = next(each for each in boosted.remedies if "neighbours" in each.title)
    assert neighbours.status == "hurts"
    assert "Tried on 3,000 of" in neighbours.caveat
