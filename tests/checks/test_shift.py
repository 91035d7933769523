import numpy as np
import pandas as pd
from scipy import sparse

from fitdoctor._data.table import Table
from fitdoctor.checks.shift import shifted_columns


def shifted(first, second, **roles):
    tables = (Table(X, np.zeros(X.shape[0]), **roles) for X in (first, second))
    return [shift.column for shift in shifted_columns(*tables)]


def test_one_distribution_raises_no_alarm(raw_rows):
    alarms = 0
    for seed in range(40):
        X, _ = raw_rows(400, seed)
        X["id"] = [f"n{k}" for k in range(400)]
        alarms += bool(shifted(X[: 200 + 4 * seed], X[200 + 4 * seed :]))
    assert alarms <= 1


def test_shifts_of_every_kind_are_named_largest_first(raw_rows):
    (first, _), (second, _) = raw_rows(800), raw_rows(800, seed=1)
    second["opened"] += pd.Timedelta(days=900)
    second["town"] = "Lima"
    second["size"] += 0.6
    assert shifted(first, second) == ["opened", "town", "size"]


def test_a_change_in_spread_or_in_gaps_is_a_shift():
    first, second = np.random.default_rng(0).normal(size=(2, 1000, 3))
    second[:, 0] *= 3
    second[:400, 2] = np.nan
    assert shifted(first, second) == [2, 0]
    assert shifted(sparse.csr_array(first[:, :2]), sparse.csr_array(second[:, :2])) == [0]


def test_other_groups_of_the_same_kind_are_no_shift():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 100)
    first, second = (rng.normal(size=(10, 4))[groups] for _ in range(2))
    assert shifted(first, second)
    assert not shifted(first, second, groups=groups)
