"""Inputs that break other tools."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import fitdoctor


def codes(found):
    return {finding.code for finding in found.findings}


@pytest.mark.parametrize("classify", [False, True])
def test_sorted_rows_give_the_curve_of_shuffled_ones(friedman, classify):
    X, y = friedman(2000)
    y = pd.cut(y, [-99, 11, 17, 99], labels=False) if classify else y
    order = np.argsort(y, kind="stable")
    mixed, ordered = (fitdoctor.learning_curve(X.iloc[k], y.iloc[k], "linear", n_jobs=1) for k in (y.index, order))
    np.testing.assert_allclose(ordered.dev, mixed.dev, rtol=0.15)


@pytest.mark.parametrize("metric", [None, "roc_auc", "average_precision"])
def test_one_percent_positives_show_their_signal(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 3))
    found = fitdoctor.diagnose(X, 2 * X[:, 0] + rng.logistic(size=10_000) > 6.3, metric=metric, budget=1, n_jobs=1)
    assert np.isfinite(found.curve.dev).all()
    assert "imbalance" in codes(found)
    assert found.dev.high < found.baseline.high
    assert found.verdict != "no_signal"


@pytest.mark.parametrize("metric", ["log_loss", "f1_macro", "roc_auc_ovr"])
def test_a_class_with_one_row_is_named(metric):
    X, y = load_iris(return_X_y=True)
    y[0] = 3
    if metric == "roc_auc_ovr":
        with pytest.raises(fitdoctor.InputError, match=r"and .?3.? cannot be"):
            fitdoctor.diagnose(X, y, metric=metric, n_jobs=1)
        return
    found = fitdoctor.diagnose(X, y, metric=metric, budget=1, n_jobs=1)
    assert "rare_class" in codes(found)
    assert np.isfinite(found.curve.dev).all()


class RefusesThePast(RegressorMixin, BaseEstimator):
    """Its error is 1 for each unseen row that is no later than its training rows."""

    def fit(self, X, y):
        self.seen_ = set(X.day)
        return self

    def predict(self, X):
        return X.truth + ((X.day <= max(self.seen_)) & ~X.day.isin(self.seen_))


def test_a_curve_in_time_reaches_all_rows_and_never_trains_on_the_future():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": rng.permutation(500), "truth": rng.normal(size=500)})
    curve = fitdoctor.learning_curve(X, X.truth, RefusesThePast(), time="day", n_jobs=1)
    assert curve.x[-1] == 300
    assert not curve.dev.any()


@settings(max_examples=2)
@given(st.permutations(list("abcde")), st.lists(st.text(max_size=6), min_size=5, max_size=5, unique=True))
def test_renaming_and_reordering_columns_keeps_the_verdict(friedman, order, names):
    X, y = friedman(300)
    found = fitdoctor.diagnose(X[order].set_axis(names, axis=1), y, n_jobs=1)
    plain = fitdoctor.learning_curve(X[list("abcde")], y, "linear", n_jobs=1)
    assert (found.verdict, found.findings) == ("high_bias", ())
    assert found.dev.value == pytest.approx(plain.dev[-1])


def test_a_wide_sparse_matrix_is_never_made_dense():
    X = sparse.random_array((1000, 200_000), density=1e-4, random_state=0, format="csr")
    tracemalloc.start()
    found = fitdoctor.diagnose(X, np.arange(1000) % 2, LogisticRegression(), budget=3, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.errors.worst(3).shape[0] == 3
    assert peak < 300e6  # dense, it is 1.6 GB


@pytest.mark.parametrize("run", [fitdoctor.diagnose, fitdoctor.tune])
def test_a_fit_that_overflows_names_the_cell(friedman, run):
    X, y = friedman(100)
    dev = X.copy(), y
    X.loc[7, "d"] = 1e300
    with pytest.raises(fitdoctor.InputError, match=r"Column 'd' holds 1e\+300"):
        run(X[:90], y[:90], "linear", dev=dev, n_jobs=1)
