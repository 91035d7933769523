import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import fitdoctor
from fitdoctor import InputError, LinearClassifier, LinearRegressor, learning_curve, validation_curve

X, y = make_regression(150, 4, noise=20, random_state=0)
TRAIN, DEV, CV = (X[:100], y[:100]), (X[100:], y[100:]), [(np.arange(100), np.arange(100, 150))]


@pytest.mark.parametrize("model", [LinearRegressor(), LinearRegressor(3, 2), make_pipeline(StandardScaler(), Ridge())])
def test_learning_curve_equals_scikit_learns(model):
    sizes = [2, 3, 10, 40, 100]
    curve = learning_curve(*TRAIN, model, dev=DEV, sizes=sizes, shuffle=False, n_jobs=1)
    _, train, dev = model_selection.learning_curve(
        model, X, y, train_sizes=sizes, cv=CV, scoring="neg_mean_squared_error"
    )
    assert curve.x.tolist() == sizes
    np.testing.assert_allclose([curve.train, curve.dev], [-train[:, 0], -dev[:, 0]], rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "name", "values", "scoring"),
    [
        (LinearRegressor(degree=3), "l2", [0, 0.1, 30, 3], "neg_mean_squared_error"),
        (LinearRegressor(), "degree", [1, 2, 3], "neg_mean_absolute_error"),
        (LinearClassifier(), "l2", [0.01, 1, 100], "neg_log_loss"),
        (make_pipeline(StandardScaler(), Ridge()), "standardscaler__with_std", [True, False], "neg_mean_squared_error"),
        (DecisionTreeRegressor(random_state=0), "max_depth", [1, 3, None], "neg_root_mean_squared_error"),
    ],
)
def test_validation_curve_equals_scikit_learns(model, name, values, scoring):
    A, b = make_classification(150, 5, flip_y=0.2, random_state=0) if scoring == "neg_log_loss" else (X, y)
    curve = validation_curve(A[:100], b[:100], model, name, values, dev=(A[100:], b[100:]), metric=scoring, n_jobs=1)
    train, dev = model_selection.validation_curve(
        model, A, b, param_name=name, param_range=values, cv=CV, scoring=scoring
    )
    assert curve.x.tolist() == values
    np.testing.assert_allclose([curve.train, curve.dev], [-train[:, 0], -dev[:, 0]], rtol=1e-5)


def test_sizes_may_be_fractions_and_a_size_that_fails_is_a_finding():
    curve = learning_curve(*TRAIN, KNeighborsRegressor(20), dev=DEV, sizes=[0.1, 0.5, 1.0], n_jobs=1)
    assert curve.x.tolist() == [50, 100]
    assert "10 rows" in curve.findings[0].message


def test_a_curve_plots_its_figures():
    curve = learning_curve(X, y, "linear", n_jobs=1)
    train, dev = curve.plot(Figure().add_subplot()).get_lines()
    np.testing.assert_array_equal([train.get_ydata(), dev.get_ydata()], [curve.train, curve.dev])


def test_bad_sizes_and_settings_are_named():
    with pytest.raises(InputError, match="from 1 to 100"):
        learning_curve(*TRAIN, Ridge(), dev=DEV, sizes=[50, 500])
    with pytest.raises(InputError, match="Did you mean 'alpha'"):
        validation_curve(X, y, make_pipeline(StandardScaler(), Ridge()), "alpah", [1])


def shops(rare_rows, as_text):
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.r_[rng.integers(3, size=400), np.repeat([3, 4, 5], rare_rows)])
    X = pd.DataFrame({"shop": shop.astype(str) if as_text else shop, "x": rng.normal(size=len(shop))})
    strict = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    return X, shop + X.x, make_pipeline(strict, Ridge(1e-6))


@pytest.mark.parametrize("as_text", [True, False])
def test_small_subsets_hold_the_rare_levels_that_a_strict_encoder_needs(as_text):
    curve = fitdoctor.learning_curve(*shops(8, as_text), n_jobs=1)
    assert (len(curve.points), curve.findings) == (6, ())
    assert curve.dev.max() < 1e-6


def test_a_diagnosis_keeps_its_whole_curve_too():
    assert len(fitdoctor.diagnose(*shops(8, as_text=True), n_jobs=1).curve.points) == 6


def test_a_level_with_one_row_costs_only_its_fold():
    X, y, model = shops(1, as_text=True)
    by_size = fitdoctor.learning_curve(X, y, model, n_jobs=1)
    by_penalty = fitdoctor.validation_curve(X, y, model, "alpha", [0.1, 1], n_jobs=1)
    assert (len(by_size.points), len(by_penalty.points)) == (6, 2)
    assert "of 5 folds, so only those count" in by_size.caveat
    assert "unknown categories" in by_size.caveat
