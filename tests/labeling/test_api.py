import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import fitdoctor
from fitdoctor import InputError, label_next


@pytest.fixture(scope="module")
def blobs():
    """Labelled rows, and a pool. The classes meet where the first column is 0."""
    X, y = make_blobs(1700, centers=[[-1, 0], [1, 0]], random_state=0)
    return X[:200], y[:200], X[200:]


def only_labels(X, y, seed=0):
    return LogisticRegression().fit(X, y).predict


def with_probabilities(X, y, seed=0):
    return LogisticRegression().fit(np.array(X), y)


@pytest.mark.parametrize("model", ["linear", "knn", LinearSVC(), with_probabilities, only_labels])
def test_any_model_picks_rows_near_its_boundary(blobs, model):
    X, y, pool = blobs
    batch = label_next(X, y, model, pool=pool, count=30, n_jobs=1)
    assert len(set(batch.rows)) == len(batch.reasons) == 30
    assert np.abs(pool[batch.rows, 0]).mean() < 0.6 * np.abs(pool[:, 0]).mean()
    assert any("forest's doubt" in note for note in batch.notes) == (model is only_labels)


def test_chosen_digits_teach_more_than_random_ones():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(1).permutation(len(y))
    known, pool, dev = np.split(order, [100, 1100])
    batch = label_next(X[known], y[known], pool=X[pool], count=100, metric="error", n_jobs=1)

    def error(bought):
        rows = np.r_[known, bought]
        return 1 - fitdoctor.preset("linear", "classification").fit(X[rows], y[rows]).score(X[dev], y[dev])

    assert error(pool[batch.rows]) < 0.8 * np.mean([error(each) for each in np.split(pool, 10)])
    assert batch.gain.low < error(pool[:0]) - error(pool[:100]) < batch.gain.high
    assert not batch.warning


def test_amounts_are_bought_where_the_target_is_rough_and_outliers_are_left():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1700, 2))
    y = np.where(X[:, 0] > 0.5, np.sin(12 * X[:, 1]), 0)
    pool = np.r_[X[200:], rng.normal(0, 60, (20, 2))]
    batch = label_next(X[:200], y[:200], ExtraTreesRegressor(20), pool=pool, count=40, n_jobs=1)
    assert max(batch.rows) < 1500
    assert (pool[batch.rows, 0] > 0.4).mean() > 0.8


@pytest.mark.parametrize("jitter", [0, 0.002])
def test_a_flood_of_near_copies_is_bought_once(blobs, jitter):
    X, y, pool = blobs
    tie = LogisticRegression().fit(X, y)
    copies = np.random.default_rng(0).normal([-tie.intercept_[0] / tie.coef_[0, 0], 0], jitter, (7000, 2))
    rows = np.array(label_next(X, y, pool=np.r_[pool, copies], count=40, n_jobs=1).rows)
    assert (rows >= len(pool)).sum() <= 1


def test_rows_that_are_labelled_already_come_last_and_say_so(blobs):
    X, y, _ = blobs
    batch = label_next(X, y, pool=np.r_[X[:50], [[0, 3.5], [0.5, -3.5]]], count=5, n_jobs=1)
    assert set(batch.rows[:2]) == {50, 51}
    assert batch.reasons[2].startswith("A near copy")
    assert "The last 3 are near copies" in batch.notes[-1]


def test_a_batch_may_be_larger_than_a_shortlist():
    X, y = make_blobs(5000, 6, centers=3, cluster_std=5, random_state=0)
    assert len(set(label_next(X[:150], y[:150], pool=X[150:], count=2300, n_jobs=1).rows)) == 2300


def test_a_rare_class_gets_its_share():
    centres = [[-1, 0], [1, 0], [0, 6]]
    (X, y), (pool, truth) = (
        make_blobs(sizes, centers=centres, random_state=k) for k, sizes in enumerate([[100, 100, 3], [1500, 1500, 40]])
    )
    batch = label_next(X, y, pool=pool, count=40, n_jobs=1)
    assert (truth[batch.rows] == 2).sum() >= 3
    assert any("the rare '2'" in reason for reason in batch.reasons)


def test_rows_like_the_dev_set_come_first(blobs):
    X, y, pool = blobs
    dev = pool[pool[:, 1] > 1][:150]
    batch = label_next(X, y, pool=pool, count=20, dev=(dev, dev[:, 0] > 0), task="classification", n_jobs=1)
    assert (pool[batch.rows, 1] > 0.8).mean() >= 0.9
    alike = label_next(X, y, pool=pool[300:], count=20, dev=(pool[:300], pool[:300, 0] > 0), n_jobs=1)
    assert not any("dev rows differ" in note for note in alike.notes)


def test_a_biased_model_is_told_that_labels_will_not_help(friedman, biased):
    X, y = friedman(1000)
    assert "will not help" in label_next(X[:600], y[:600], pool=X[600:], count=10, n_jobs=1).warning
    told = label_next(X[:600], y[:600], pool=X[600:], count=10, diagnosis=biased)
    assert "high bias" in told.warning
    assert str(told).startswith("Read first")
    assert not label_next(X[:150], y[:150], KNeighborsRegressor(), pool=X[600:], count=10, n_jobs=1).warning


def test_plain_probabilities_need_no_model_and_no_readable_rows():
    proba = np.linspace(0, 1, 101)
    batch = label_next([object()] * 20, ["no", "yes"] * 10, pool=[object()] * 101, count=3, proba=proba)
    assert sorted(batch.rows) == [49, 50, 51]
    assert batch.gain is None
    assert "not forecast" in str(batch)
    assert "were not looked for" in batch.notes[-1]


def test_raw_columns_texts_sparse_rows_and_images(raw_rows):
    X, y = raw_rows(400)
    pool = X[150:].assign(ticket=range(250))[["ticket", *X.columns[::-1]]]
    assert len(label_next(X[:150], y[:150], pool=pool, count=10, n_jobs=1).rows) == 10
    pixels, digits = load_digits(return_X_y=True)
    wide = sparse.hstack([sparse.csr_array(pixels), sparse.csr_array((len(digits), 1000))], "csr")
    for rows in (wide, pixels.reshape(-1, 8, 8)):
        pool = rows[np.r_[100:400, [100] * 50]]
        batch = label_next(rows[:100], digits[:100], "linear", pool=pool, count=100, n_jobs=1)
        assert sum(row == 0 or row >= 300 for row in batch.rows) <= 1


def test_several_labels_to_a_row(blobs):
    X, _, pool = blobs
    batch = label_next(X, pd.DataFrame(X > 0, columns=["right", "up"]), pool=pool, count=30, n_jobs=1)
    assert np.abs(pool[batch.rows]).min(axis=1).mean() < 0.15
    assert {reason.split("'")[1] for reason in batch.reasons} == {"right", "up"}


def test_the_pool_is_predicted_about_once():
    predicted = []

    class Counting(LogisticRegression):
        def predict_proba(self, X):
            predicted.append(len(X))
            return super().predict_proba(X)

    X, y = make_blobs(250_200, 4, centers=2, cluster_std=6, random_state=0)
    label_next(X[:200], y[:200], Counting(), pool=X[200:], count=20, n_jobs=1)
    assert 250_000 < sum(predicted) < 270_000


def test_sealed_test_rows_decide_nothing(friedman):
    X, y = friedman(500)
    labelled, rows = X[:200].assign(day=range(200)), X[200:].assign(day=100)
    changed = y[:200].mask(np.arange(200) >= 160, 99.0)
    first, second = (
        label_next(labelled, each, "knn", pool=rows, count=15, time="day", seal_test=True, n_jobs=1)
        for each in (y[:200], changed)
    )
    assert (first.rows, first.gain, first.labelled_rows) == (second.rows, second.gain, 160)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": 0}, "whole number"),
        ({"count": 1501}, "Cannot choose 1,501 of the pool's 1,500"),
        ({"pool": np.zeros((0, 2))}, "no rows"),
        ({"pool": np.zeros((9, 3))}, "3 columns"),
        ({"proba": np.zeros(7)}, "the pool has 1,500 rows"),
        ({"proba": np.full((1500, 2), 3.0)}, "softmax"),
        ({"proba": np.zeros(1500), "model": "knn"}, "not both"),
        ({"diagnosis": "d.json"}, "diagnose or load"),
    ],
)
def test_bad_input_is_named(blobs, change, message):
    with pytest.raises(InputError, match=message):
        label_next(blobs[0], blobs[1], **{"pool": blobs[2], "count": 5} | change)
