import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict

from fitdoctor import steps
from fitdoctor._core.objectives import SQUARED
from fitdoctor._data.splits import split_rows
from fitdoctor._data.table import Table
from fitdoctor.features import Residuals, find_features
from fitdoctor.features.candidates import candidates
from fitdoctor.models.feature_columns import Coding


def found_for(X, y, outputs=None, **roles):
    """By default the model predicts a constant."""
    split = split_rows(Table(X, np.asarray(y), **roles), "regression", dev=None, hold_out_test=True, seed=0)
    dev = np.concatenate([fold.dev for fold in split.folds])
    outputs = (np.full(len(y), np.mean(y)) if outputs is None else outputs)[dev, None]
    residuals = Residuals(
        split=split, folds=split.folds, outputs=outputs, classes=None, objective=SQUARED, columns=list(X.columns)
    )
    return [feature for group in find_features(residuals, learn_metric=False) for feature in group]


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    columns = {name: rng.lognormal(size=1500) for name in ("debt", "income", "c", "d")}
    return pd.DataFrame(columns).assign(
        shop=rng.integers(60, size=1500).astype(str), kind=rng.choice([*"abcdef"], 1500)
    )


def test_a_ratio_that_boosting_only_approximates_is_found(X):
    X, y = X.iloc[:, :4], np.sin(3 * np.log(X.debt / X.income))
    outputs = cross_val_predict(HistGradientBoostingRegressor(max_iter=30), X, y, cv=3)
    assert steps.Ratio("debt", "income") in found_for(X, y, outputs)


def test_a_rank_within_a_category_and_a_pair_of_categories_are_found(X):
    X["c"] *= X.kind.map(dict(zip("abcdef", 10.0 ** np.arange(6), strict=True)))
    assert steps.GroupRank("c", "kind") in found_for(X, X.groupby("kind").c.rank(pct=True))
    effects = np.random.default_rng(1).normal(size=(60, 6))
    y = effects[X.shop.astype(int), X.kind.map("abcdef".index)]
    assert set(found_for(X, y)[0].inputs) == {"shop", "kind"}


def test_noise_seldom_yields_any(X):
    assert sum(bool(found_for(X, np.random.default_rng(seed).normal(size=1500))) for seed in range(12)) <= 3


def test_with_groups_no_feature_reads_the_target(X):
    y = np.sin(3 * X.c.rank(pct=True) * X.d.rank(pct=True) * 3)
    assert any(each.reads == "targets" for each in found_for(X, y))
    assert not any(each.reads == "targets" for each in found_for(X, y, groups=np.arange(1500) // 5))


def test_test_rows_decide_nothing(X):
    y = np.log(X.debt / X.income).to_numpy()
    split = split_rows(Table(X, y), "regression", dev=None, hold_out_test=True, seed=0)
    spoilt = X.copy()
    spoilt.iloc[split.test, :4] *= 1000
    assert found_for(X, y) == found_for(spoilt, y)


def test_a_wide_table_has_no_more_candidates_than_a_narrow_one():
    def count(columns):
        X = pd.DataFrame(np.random.default_rng(0).random((100, columns)))
        coding = Coding.of(X, X.columns)
        return len(list(candidates(coding.read(X), coding, list(X.columns), 100)))

    assert count(30) == count(300) < 2000
