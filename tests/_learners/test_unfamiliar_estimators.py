"""Estimators whose hyperparameters are known only by name, and estimators under a cap on fits."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import fitdoctor

X, y = make_regression(300, 4, noise=10, random_state=0)


class Wrapped(RegressorMixin, BaseEstimator):
    def __init__(self, weight_decay=0.0, grip=0, verbose=0):
        self.weight_decay, self.grip, self.verbose = weight_decay, grip, verbose

    def fit(self, X, y):
        self.model_ = Ridge(self.weight_decay + 10.0**self.grip).fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def within_family(found):
    return next(each for each in found.remedies if each.status == "helps" and each.settings)


@pytest.mark.parametrize("max_fits", [None, 12])
def test_a_crippling_setting_is_found_by_its_name(max_fits):
    model = make_pipeline(StandardScaler(), Wrapped(weight_decay=1e6))
    found = fitdoctor.diagnose(X, y, model, max_fits=max_fits, n_jobs=1)
    assert found.verdict == "high_bias"
    assert clone(model).set_params(**within_family(found).settings).fit(X, y).score(X, y) > 0.95
    assert any(note.startswith("Not varied: grip.") for note in found.notes)


def test_declared_values_are_tried_by_their_short_name():
    found = fitdoctor.diagnose(X, y, make_pipeline(Wrapped(grip=6)), search={"grip": [7, 6, 3, 0]}, n_jobs=1)
    assert within_family(found).settings["wrapped__grip"] == 0
    assert not any(note.startswith("Not varied") for note in found.notes)


def test_declared_values_replace_those_of_a_known_family():
    found = fitdoctor.diagnose(X, y, Ridge(1e5), search={"alpha": [1e6, 1e5, 7]}, n_jobs=1)
    assert within_family(found).settings == {"alpha": 7}


def test_a_declared_class_or_function_gives_code_that_runs():
    model = TransformedTargetRegressor(Ridge(), func=np.positive, inverse_func=np.negative, check_inverse=False)
    remedy = within_family(fitdoctor.diagnose(X, y, model, search={"inverse_func": [np.copy]}, n_jobs=1))
    exec(remedy.code, names := {"model": model})
    assert names["model"].fit(X, y).score(X, y) > 0.95


def test_another_family_has_no_settings():
    found = fitdoctor.diagnose(X, y, DecisionTreeRegressor(), n_jobs=1)
    assert {each.settings for each in found.remedies if not each.keeps_family} == {None}


@pytest.mark.parametrize("run", [fitdoctor.diagnose, fitdoctor.tune])
@pytest.mark.parametrize("max_fits", [2, 9])
def test_max_fits_caps_an_estimator(run, max_fits, monkeypatch):
    sizes, fit = [], Wrapped.fit
    monkeypatch.setattr(Wrapped, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y))
    run(X, y, Wrapped(1e4), max_fits=max_fits, n_jobs=1)
    assert 0 < sum(sizes) <= max_fits * len(y)
