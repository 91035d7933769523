import numpy as np
import pandas as pd
import pytest

import fitdoctor
from fitdoctor import InputError
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up


def rows(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": rng.normal(size=count), "shop": rng.integers(40, size=count), "day": rng.integers(90, size=count)}
    )
    return X.assign(shop="s" + X.shop.astype(str)), X.x + rng.normal(size=count)


def split_of(roles, **more):
    return set_up(UserData(*rows(300, 0), roles, **more), "linear", Options(train_dev=True)).data.split


@pytest.mark.parametrize("roles", [Roles(), Roles(groups="shop"), Roles(time="day"), Roles(weights="day")])
@pytest.mark.parametrize("dev", [None, rows(50, 2)])
def test_they_are_only_trained_on_and_leak_no_group_or_time(roles, dev):
    plain, more = split_of(roles, dev=dev), split_of(roles, dev=dev, add=rows(100, 1))
    assert np.array_equal(plain.test, more.test)
    X = pd.concat([rows(300, 0)[0], rows(100, 1)[0]], ignore_index=True)
    for before, after in zip(plain.folds, more.folds, strict=True):
        assert np.array_equal(before.dev, after.dev)
        assert set(before.train) < set(after.train)
        train, held_out = X.iloc[after.train], X.iloc[after.train_dev if dev else np.r_[after.dev, more.test]]
        assert roles.groups is None or not set(train.shop) & set(held_out.shop)
        assert roles.time is None or train.day.max() < held_out.day.min()
        assert roles.groups or roles.time or len(after.train) == len(before.train) + more.added


def test_tune_trains_on_them_and_tests_without_them():
    X, y = rows(100, 1)
    tuned = fitdoctor.tune(*rows(200, 0), "knn", add=(X, y.mask(y.index >= 70)), n_jobs=1)
    assert (tuned.test_rows, tuned.trained_rows) == (40, 270)


def test_a_training_function_gets_them_in_its_own_container():
    seen = []

    def train(X, y):
        seen.extend(X)
        return lambda X: np.zeros(len(X))

    fitdoctor.diagnose([{"old": k} for k in range(50)], np.arange(50) / 7, train, add=([{"new": 1}], [0.5]), max_fits=2)
    assert {"new": 1} in seen


def test_a_misspelt_class_or_a_missing_role_is_refused():
    X, y = rows(100, 0)
    with pytest.raises(InputError, match="the classes 'yess'"):
        fitdoctor.diagnose(X, np.where(y > 0, "yes", "no"), add=(X[:2], ["no", "yess"]))
    with pytest.raises(InputError, match="added rows have no groups"):
        fitdoctor.diagnose(X, y, groups=X.shop.to_numpy(), add=(X[:2], y[:2]))
