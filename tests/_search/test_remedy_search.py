import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitdoctor
from fitdoctor._search import remedy_search
from fitdoctor.models.composition import final_estimator_of


def best_kin(found):
    return next(remedy for remedy in found.remedies if remedy.status == "helps" and remedy.keeps_family)


def test_terms_are_paired_with_a_penalty_of_their_own(friedman):
    found = fitdoctor.diagnose(*friedman(400), make_pipeline(StandardScaler(), Ridge(1e5)), n_jobs=1)
    remedy = best_kin(found)
    assert remedy.kind == "polynomial_features"
    assert final_estimator_of(remedy.estimator).estimator.alpha <= 10
    assert found.dev.value - remedy.gain.value < 2  # the noise alone is 1


def test_changes_that_each_help_are_combined():
    X, y = make_friedman1(400, 16, noise=2, random_state=0)
    found = fitdoctor.diagnose(X, y, KNeighborsRegressor(1), n_jobs=1)
    assert "n_neighbors" in best_kin(found).detail
    assert "of the columns" in best_kin(found).detail


def test_a_large_table_is_screened_on_subsamples_and_survivors_are_confirmed(friedman, monkeypatch):
    monkeypatch.setattr(remedy_search, "LEAST_SUBSAMPLE", 300)
    X, y = friedman(10_000)
    found = fitdoctor.diagnose(X, y, n_jobs=1)
    remedy = best_kin(found)
    assert (remedy.kind, remedy.caveat) == ("polynomial_features", "")
    assert "375 of 6,000 training rows" in next(r for r in found.remedies if r.kind == "fewer_features").caveat
    new_X, new_y = friedman(5000, seed=1)
    error = np.mean((remedy.estimator.fit(X, y).predict(new_X) - new_y) ** 2)
    assert abs(error - (found.dev.value - remedy.gain.value)) < 0.15


def test_boosting_gains_as_much_where_the_weights_are_small(friedman):
    def gain_of_boosting(weight):
        found = fitdoctor.diagnose(*friedman(300), LinearRegression(), sample_weight=np.full(300, weight), n_jobs=1)
        return next(remedy.gain.value for remedy in found.remedies if "boosting" in remedy.title)

    assert gain_of_boosting(1 / 300) == pytest.approx(gain_of_boosting(1), abs=0.3)


def test_a_budget_has_room_for_boosting_on_a_wide_sparse_table():
    X = sparse.random_array((200, 100_000), density=1e-4, random_state=0, format="csr")
    found = fitdoctor.diagnose(X, np.random.default_rng(0).normal(size=200), Ridge(), budget=120, n_jobs=1)
    assert not found.cut
    assert next(remedy.status for remedy in found.remedies if "boosting" in remedy.title) != "untested"
