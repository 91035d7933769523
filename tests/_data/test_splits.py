import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fitdoctor import InputError
from fitdoctor._data.ordering import blocks_of
from fitdoctor._data.splits import split_rows, with_train_dev
from fitdoctor._data.table import Table


def table_of(y, **roles):
    return Table(np.zeros((len(y), 1)), np.asarray(y), **roles)


def split(table, task="regression", seed=0):
    return split_rows(table, task, dev=None, hold_out_test=True, seed=seed)


@given(
    st.integers(30, 400),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["regression", "classification"]),
    st.integers(0, 99),
)
def test_parts_are_disjoint_and_keep_groups_and_time_apart(rows, grouped, timed, task, seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(12, size=rows) if grouped else None
    time = rng.integers(rows // 2, size=rows) if timed else None
    try:
        made = split(table_of(rng.integers(3, size=rows), groups=groups, time=time), task, seed)
    except InputError:
        assume(not (grouped and timed))
        raise
    for fold in made.folds:
        parts = [part for part in (fold.train, fold.dev, made.test) if len(part)]
        used = np.concatenate(parts)
        assert len(set(used)) == len(used)
        assert len(used) == rows or (grouped and timed)
        if grouped:
            assert sum(len(set(groups[part])) for part in parts) == len(set(groups[used]))
        if timed:
            assert all(time[parts[k]].max() < time[parts[k + 1]].min() for k in range(len(parts) - 1))


@pytest.mark.parametrize(("rows", "sizes"), [(20_000, (12_000, 4000, 4000)), (1_000_000, (980_000, 10_000, 10_000))])
def test_six_two_two_until_dev_is_large_enough(rows, sizes):
    made = split(table_of(np.arange(float(rows))))
    (fold,) = made.folds
    assert (len(fold.train), len(fold.dev), len(made.test)) == sizes


def test_on_a_small_table_dev_rotates_through_the_open_rows():
    made = split(table_of(np.arange(500.0)))
    dev = np.concatenate([fold.dev for fold in made.folds])
    assert len(made.test) == 100
    assert sorted([*dev, *made.test]) == list(range(500))


def test_rows_sorted_by_class_give_fair_subsets_that_hold_every_class():
    y = np.repeat([0, 1, 2], [790, 200, 10])
    made = split(table_of(y), "classification")
    assert np.bincount(y[made.test]).tolist() == [158, 40, 2]
    for fold in made.folds:
        assert set(y[fold.train[:3]]) == {0, 1, 2}
        assert np.mean(y[fold.train[:100]] == 1) == pytest.approx(0.2, abs=0.02)


def test_a_curve_over_time_adds_the_latest_rows_first():
    time = np.random.default_rng(0).permutation(100)
    (fold,) = split(table_of(np.arange(100.0), time=time)).folds
    assert time[fold.train].tolist() == list(range(59, -1, -1))


def test_rows_of_one_group_are_resampled_together():
    groups = np.random.default_rng(0).integers(30, size=500)
    bundles = blocks_of(table_of(np.arange(500.0), groups=groups), np.arange(500), 10)
    assert len(set(zip(groups, bundles, strict=True))) == 30


@pytest.mark.parametrize(("rows", "held"), [(99, 0), (500, 100)])
def test_train_dev_is_held_out_of_train_unless_rows_are_few(rows, held):
    table = table_of(np.arange(float(rows)))
    made = with_train_dev(
        split_rows(table, "regression", dev=table_of([1.0, 2.0]), hold_out_test=True, seed=0), "regression", 0
    )
    (fold,) = made.folds
    assert sorted([*fold.train, *(fold.train_dev if held else ())]) == list(range(rows))
    assert (len(fold.train), bool(made.notes)) == (rows - held, not held)


@pytest.mark.parametrize(("rare", "folds", "test_rows"), [(5000, 1, 10_000), (1000, 1, 20_000), (300, 5, 20_000)])
def test_dev_grows_and_then_rotates_to_hold_enough_of_a_rare_class(rare, folds, test_rows):
    y = np.arange(100_000) < rare
    made = split(table_of(y), "classification")
    assert (len(made.folds), len(made.test)) == (folds, test_rows)
    assert sum(y[fold.dev].sum() for fold in made.folds) >= 200
