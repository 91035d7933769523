from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fitdoctor
from fitdoctor._data.table import Roles, checked_other, checked_table

AMOUNTS = [Decimal("2.5"), Decimal("10.25"), Decimal("-3")]


def curve(X, y, **options):
    return fitdoctor.learning_curve(X, y, "linear", sizes=[20], n_jobs=1, **options)


@pytest.mark.parametrize(
    "y",
    [
        AMOUNTS,
        pd.Series(AMOUNTS, dtype="category"),
        pl.Series(AMOUNTS, dtype=pl.Decimal(10, 2)),
        [Fraction(5, 2), 10.25, -3],
    ],
    ids=["list", "category", "polars", "mixed"],
)
def test_exact_numbers_are_amounts(y):
    table, _ = checked_table(np.eye(3), y, Roles(time=AMOUNTS, weights=[abs(each) for each in AMOUNTS]))
    assert (table.y.dtype, table.y.tolist()) == (float, [2.5, 10.25, -3])
    assert (table.time.tolist(), table.weights.tolist()) == ([1, 2, 0], [2.5, 10.25, 3])


def test_a_decimal_target_with_gaps_is_regression(friedman):
    X, y = friedman(60)
    exact = [None, *(Decimal(f"{value:.1f}") for value in y[1:])]
    assert curve(X, exact).points == curve(X[1:], y[1:].round(1)).points


@pytest.mark.parametrize(("factor", "cause"), [(1e-300, "round to 0"), (1e300, "the limit is")])
def test_a_target_whose_errors_cannot_be_measured_is_refused(friedman, factor, cause):
    X, y = friedman(60)
    with pytest.raises(fitdoctor.InputError, match=cause):
        curve(X, factor * y)


@pytest.mark.parametrize("factor", [1e-70, 1e70])
def test_within_those_limits_the_unit_does_not_matter(friedman, factor):
    X, y = friedman(60)
    np.testing.assert_allclose(curve(X, factor * y).dev / factor**2, curve(X, y).dev)


def test_indexes_in_different_orders_get_a_note(friedman):
    X, y = friedman(60)
    backward = y[::-1]
    assert "X and y have the same index labels" in curve(X, backward).caveat
    assert "X and sample_weight have" in curve(X, y, sample_weight=backward).caveat
    assert "dev set's X and its y have" in curve(X, y, dev=(X, backward)).caveat
    assert not curve(X[::-1], backward).caveat
    assert not curve(X[10:], y[10:].reset_index(drop=True)).caveat


def test_weights_that_are_all_zero_are_named(friedman):
    with pytest.raises(fitdoctor.InputError, match="Every sample weight of X is 0"):
        curve(*friedman(60), sample_weight=np.zeros(60))


def test_mixed_column_names_are_named(friedman):
    X, y = friedman(60)
    with pytest.raises(fitdoctor.InputError, match="some are not, such as 7"):
        curve(X.rename(columns={"c": 7}), y)
    assert curve(X.set_axis(range(7), axis=1).assign(clinic=np.arange(60) // 2), y, groups="clinic").points


def test_error_analysis_reads_these_inputs_alike(friedman):
    X, y = friedman(60)
    exact = [Decimal(f"{value:.1f}") for value in y]
    assert fitdoctor.analyze_errors(exact, [value + 2 for value in exact]).error.value == pytest.approx(4)
    assert "same index labels" in " ".join(fitdoctor.analyze_errors(y, y + 1, X=X[::-1]).notes)
    with pytest.raises(fitdoctor.InputError, match="round to 0"):
        fitdoctor.analyze_errors(1e-300 * y, 2e-300 * y)


def test_a_dev_set_of_booleans_has_the_classes_of_zeros_and_ones():
    X = np.arange(12.0)[:, None]
    table = checked_table(X, np.arange(12) % 2, Roles())[0]
    dev = checked_other((X[:2], [False, True]), "dev", table, Roles())[0]
    assert pd.Index([0, 1]).get_indexer(dev.y).tolist() == [0, 1]
