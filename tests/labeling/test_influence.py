import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

from fitdoctor import label_next
from fitdoctor.labeling.influence import Influence


def beliefs(X, boundary):
    """The second class lies where the first column is past the boundary."""
    return softmax(np.column_stack([0 * X[:, 0], 3 * (X[:, 0] - boundary)]), axis=1)


def test_picks_move_a_real_refit_toward_the_opinion():
    rng = np.random.default_rng(0)
    labelled, pool = rng.normal(size=(60, 4)), rng.normal(size=(2000, 4))

    def truth(X):
        return (X[:, 0] + 0.7 * np.abs(X[:, 1]) ** 2 + 0.5 * X[:, 2] > 0.7).astype(int)

    def error(bought):
        X = np.r_[labelled, pool[bought]]
        return 1 - LogisticRegression().fit(X, truth(X)).score(pool, truth(pool))

    model = LogisticRegression().fit(labelled, truth(labelled))
    proba = model.predict_proba(pool)
    among = np.argsort(np.abs(proba[:, 1] - 0.5))[:400]
    influence = Influence(labelled, model.predict_proba(labelled), train_error=0.1)
    picks = influence.pick(pool, proba, np.eye(2)[truth(pool)], np.ones(len(pool)), among, 20)
    assert error(picks) < np.quantile([error(rng.choice(among, 20, replace=False)) for _ in range(30)], 0.2)


def test_only_wanted_rows_decide_which_way_the_boundary_should_move():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    upper = X[:, 1] > 0
    proba, opinion = beliefs(X, 0), beliefs(X, np.where(upper, 0.5, -0.5))
    for wanted in (upper, ~upper):
        picks = Influence(X[:200], proba[:200], 0.1).pick(X, proba, opinion, 1.0 * wanted, np.arange(1000), 10)
        assert wanted[picks].all()


@pytest.mark.parametrize(("pool_rows", "count"), [(1, 1), (5, 3), (40, 40), (40, 17)])
def test_a_small_pool_gives_distinct_rows(pool_rows, count):
    X = np.random.default_rng(0).normal(size=(120 + pool_rows, 3))
    y = np.where(X[:120, 2] > 1.7, 2, X[:120, 0] > 0)
    batch = label_next(X[:120], y, "linear", pool=X[120:], count=count, n_jobs=1)
    assert len(set(batch.rows)) == len(batch.rows) == count


def test_a_wide_table_with_many_classes_is_not_affordable():
    assert Influence.is_affordable(20_000, 100, 10)
    assert not Influence.is_affordable(300, 2000, 10)


def test_rows_of_rare_classes_do_not_wait_for_the_end_of_the_batch():
    centres = [[-1, 0], [1, 0], [0, -2], [0, 5], [6, 0]]
    X, y = make_blobs([100, 100, 100, 5, 5], centers=centres, random_state=0)
    pool = make_blobs([1000, 1000, 1000, 60, 60], centers=centres, random_state=1)[0]
    rare = ["the rare" in reason for reason in label_next(X, y, "linear", pool=pool, count=100, n_jobs=1).reasons]
    assert sum(rare[:50]) >= sum(rare) / 3 > 0
