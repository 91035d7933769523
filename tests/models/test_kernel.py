import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.datasets import load_digits

from fitdoctor import InputError
from fitdoctor.models.kernel import KernelClassifier, KernelRegressor
from fitdoctor.models.ranks import AddRanks


def test_probabilities_come_near_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1600, 3))
    true = expit(3 * X[:, 0] - 1)
    y = np.where(rng.random(1600) < true, "yes", "no")
    y_pred = KernelClassifier(smooth=True, random_state=0).fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
    assert np.abs(y_pred - true[600:]).mean() < 0.05


def test_a_few_errors_do_not_tilt_the_classes():
    X, y = load_digits(return_X_y=True)
    model = KernelClassifier(smooth=True, isotropic=True, random_state=0).fit(X[:600], y[:600])
    assert np.abs(model.calibration_[2:]).max() < 0.3


def test_heavy_rows_decide_where_copies_disagree():
    X = np.tile(np.linspace(0, 1, 40)[:, None], (2, 1))
    y, weights = np.repeat([0.0, 1.0], 40), np.repeat([1.0, 9.0], 40)
    assert KernelRegressor(random_state=0).fit(X, y, weights).predict(X) == pytest.approx(0.9, abs=0.02)


def test_ranks_are_appended_for_amounts_and_not_for_flags():
    skewed = np.random.default_rng(0).lognormal(size=500)
    X = np.column_stack([skewed, skewed > 1])
    made = AddRanks().fit_transform(X)
    assert made.shape == (500, 3)
    assert (made[:, 1] == X[:, 1]).all()
    assert made[:, 2] / np.sqrt(12) + 0.5 == pytest.approx(rankdata(skewed) / 500, abs=0.015)


def test_a_sum_of_kernels_follows_a_trend_and_fine_detail_at_once():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (900, 4))
    y = np.sin(25 * X[:, 0]) + 3 * X[:, 1] * X[:, 2] + 2 * X[:, 3] + rng.normal(0, 0.1, 900)
    one, several = (
        np.mean((KernelRegressor(True, terms=terms, random_state=0).fit(X[:300], y[:300]).predict(X) - y)[300:] ** 2)
        for terms in (1, 6)
    )
    assert several < 0.5 * one


@pytest.mark.parametrize("terms", [0, 1.5, "two"])
def test_a_bad_number_of_terms_is_named(terms):
    with pytest.raises(InputError, match="terms must be a whole number"):
        KernelRegressor(terms=terms).fit([[0], [1]], [0, 1])


def test_one_very_heavy_row_does_not_spoil_the_metric():
    X = np.random.default_rng(0).normal(size=(1200, 4))
    y, weights = X[:, 0] + X[:, 1] > 0, np.r_[10_000, np.ones(199)]
    assert KernelClassifier(True, random_state=0).fit(X[:200], y[:200], weights).score(X[200:], y[200:]) > 0.9


def test_rows_of_next_to_no_weight_do_no_harm():
    X = np.random.default_rng(0).normal(size=(300, 3))
    y, weights = np.sin(X[:, 0]), np.where(np.arange(300) < 5, 1e-45, 1.0)
    assert KernelRegressor(random_state=0).fit(X, y + np.sin(1e4 * X[:, 1]) / 5, weights).score(X[5:], y[5:]) > 0.9
