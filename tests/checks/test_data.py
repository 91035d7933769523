import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import datasets

import fitdoctor
from fitdoctor._core.results import Code
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor.checks import data as data_checks
from fitdoctor.checks.data import DataCheck, check_data
from fitdoctor.diagnosis import wording

TIGHT = fitdoctor.Estimate(1.0, 0.9, 1.1)


def checked(X, y, *, dev=None, test=None, metric=None, groups=None, time=None, error=TIGHT):
    """Each finding by its code, without a fit."""
    experiment = set_up(UserData(X, y, Roles(groups, time), dev, test), "linear", Options(metric=metric, n_jobs=1))
    findings = check_data(experiment.data, experiment.metric.name, experiment.evaluator.dev_rows, error).findings
    return {finding.code: finding for finding in findings}


def named(X, y, **options):
    return {code: set(finding.columns) for code, finding in checked(X, y, **options).items()}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(friedman):
    return friedman(1000)


@pytest.fixture
def visits(rng):
    """Thirty visits for each of 40 people, whose voice tells them apart and whose score is their own."""
    person = rng.permutation(40).repeat(30)
    voice = rng.normal(size=(40, 3))[person] + rng.normal(0, 0.3, (1200, 3))
    X = pd.DataFrame(voice, columns=["pitch", "jitter", "shimmer"]).assign(who=person)
    return X, rng.normal(size=40)[person] + rng.normal(0, 0.3, 1200)


@pytest.fixture
def days(rows):
    X, y = rows
    return X.assign(day=pd.date_range("2022-01-01", periods=len(y))), y + np.linspace(0, 15, len(y))


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_real_clean_tables_raise_no_alarm(name):
    assert not checked(*getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True))


@settings(max_examples=15)
@given(st.integers(0, 2**31), st.integers(150, 1500), st.booleans())
def test_columns_of_every_kind_raise_no_alarm(seed, count, classify):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "amount": rng.lognormal(size=count),
            "age": rng.integers(18, 90, count),
            "visits": rng.poisson(0.7, count),
            "change": rng.integers(-1, 30, count),
            "town": rng.choice([f"town {k}" for k in range(25)], count),
            "born": pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(15_000, size=count), "D"),
            "flag": np.where(rng.random(count) < 0.2, 1, np.nan),
        }
    )
    y = np.log(X.amount) + X.age / 20 + (X.town < "town 2") + rng.normal(size=count)
    assert not checked(X, y > y.median() if classify else y)


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, rng: np.exp(y / 4),
        lambda y, rng: -y + rng.normal(0, 0.6, len(y)),
        lambda y, rng: pd.qcut(y, 30).astype(str),
        lambda y, rng: (y * 100).round().astype(int),
    ],
    ids=["curved", "noisy", "banded", "in cents"],
)
def test_a_column_made_from_an_amount_is_a_leak(rows, rng, leak):
    X, y = rows
    assert named(X.assign(billed=leak(y, rng)), y) == {"target_leak": {"billed"}}


@pytest.mark.parametrize(
    "leak",
    [
        lambda left, rng: np.where(left, "closed", "open"),
        lambda left, rng: left ^ (rng.random(len(left)) < 0.01),
        lambda left, rng: np.where(left, rng.normal(size=len(left)), np.nan),
        lambda left, rng: left * rng.lognormal(size=len(left)),
    ],
    ids=["renamed", "with slips", "known only afterwards", "zero otherwise"],
)
def test_a_column_made_from_a_label_is_a_leak(rows, rng, leak):
    X, y = rows
    left = (y + rng.normal(0, 3, len(y)) > 18).to_numpy()
    assert named(X.assign(refund=leak(left, rng)), left) == {"target_leak": {"refund"}}


def test_the_parts_of_a_sum_are_a_leak(rows, rng):
    casual, members = rng.poisson(50, (2, 1000))
    found = named(rows[0].assign(casual=casual, members=members), casual + members)
    assert found == {"target_leak": {"casual", "members"}}


def test_a_leak_in_a_sparse_matrix_is_named_by_its_place(rng):
    y = rng.integers(2, size=600)
    X = sparse.hstack([sparse.random_array((600, 5000), density=0.004, random_state=0), y[:, None]], "csr")
    assert named(X, y) == {"target_leak": {"5000"}}


def test_identifiers_and_constants_are_named(rows, rng):
    X, y = rows
    X = X.assign(
        order=[f"A-{k:05}" for k in range(1000)],
        line=rng.permutation(1000),
        customerID=rng.choice(10**9, 1000, replace=False),
        cents=rng.choice(10**9, 1000, replace=False),
        site="north",
        empty=np.nan,
    )
    assert named(X, y) == {"id_column": {"order", "line", "customerID"}, "constant_column": {"site", "empty"}}


def test_a_rare_flag_is_not_constant(rng):
    X = pd.DataFrame({"a": rng.normal(size=60_000), "flag": np.arange(60_000) == 31_234})
    assert not checked(X, rng.normal(size=60_000))


@pytest.mark.parametrize(("column", "code"), [("a", -999), ("a", 9999), ("a", -1), ("grade", 99), ("year", 0)])
def test_a_code_for_missing_is_named(rows, rng, column, code):
    X, y = rows
    X = X.assign(grade=rng.integers(1, 6, 1000), year=rng.integers(1990, 2020, 1000))
    found = checked(X.assign(**{column: X[column].mask(X.index % 20 == 0, code)}), y)
    assert [(each.code, each.columns) for each in found.values()] == [("sentinel_value", (column,))]
    assert f"is {code} in" in found["sentinel_value"].message


def test_a_code_in_the_target_undermines_the_verdict(rows):
    X, y = rows
    assert checked(X, y.mask(y.index % 10 == 0, -200))["sentinel_value"].undermines


@pytest.mark.parametrize("form", [lambda X: X, np.asarray, sparse.csr_array, lambda X: X.assign(id=range(len(X)))])
def test_copies_across_the_split_are_found(rows, form):
    X, y = (pd.concat([part[:400]] * 2, ignore_index=True) for part in rows)
    found = checked(form(X), y)
    assert found["duplicate_rows"].undermines
    assert "target_leak" not in found


def test_copies_in_the_users_test_set_are_found(rows):
    X, y = rows
    found = checked(X[:800], y[:800], test=(X[750:], y[750:]))
    assert "20% of test rows" in found["duplicate_rows"].message


def test_a_few_coarse_columns_repeat_by_themselves(rng):
    X = rng.integers(3, size=(2000, 4))
    assert not checked(X, X[:, 0] * X[:, 1] + 0.5 * X[:, 2] ** 2)


@pytest.mark.parametrize("spell", [lambda who: who, lambda who: "p" + who.astype(str)])
def test_people_on_both_sides_are_found_under_any_name(visits, spell):
    X, y = visits
    assert named(X.assign(who=spell(X.who)), y) == {"group_leak": {"who"}}


def test_groups_that_are_kept_apart_raise_no_alarm(visits):
    X, y = visits
    later = (X.who >= 20).to_numpy()
    assert not checked(X, y, groups="who")
    assert not checked(X[~later], y[~later], dev=(X[later], y[later]), groups="who")
    assert "group_leak" not in checked(X[~later], y[~later], dev=(X[later], y[later]))


def test_a_dev_set_that_shares_named_groups_is_found(visits):
    X, y = visits
    assert named(X[::2], y[::2], dev=(X[1::2], y[1::2]), groups="who") == {"group_leak": {"who"}}


@pytest.mark.parametrize(
    "spell",
    [
        lambda X: X,
        lambda X: X.assign(day=X.day.astype(str)),
        lambda X: X.assign(day=X.day.dt.strftime("%Y%m%d").astype(int)).rename(columns={"day": "saleDate"}),
    ],
)
def test_training_on_the_future_is_found(days, spell):
    X, y = days
    assert set(checked(spell(X), y)) == {"time_leak"}


def test_a_split_by_time_raises_no_alarm(days):
    X, y = days
    assert not checked(X, y, time="day")
    assert not checked(X[:700], y[:700], dev=(X[700:], y[700:]))
    assert named(X[300:], y[300:], dev=(X[:300], y[:300]), time="day") == {"time_leak": {"day"}}


def test_imbalance_undermines_only_the_error_rate(rows):
    X, y = rows
    rare = y > y.quantile(0.96)
    assert not checked(X, rare)["imbalance"].undermines
    assert checked(X, rare, metric="accuracy")["imbalance"].undermines


def test_a_small_dev_set_states_its_noise(rows):
    X, y = rows
    assert "0.700 to 1.30" in checked(X, y, error=fitdoctor.Estimate(1, 0.7, 1.3))["small_dev_set"].message
    assert "40 rows" in checked(X[:50], y[:50])["small_dev_set"].message


def test_no_finding_depends_on_a_test_label(rows):
    X, y = rows
    assert checked(X[:800], y[:800], test=(X[800:], y[800:])) == checked(X[:800], y[:800], test=(X[800:], X.a[800:]))


def test_a_leak_comes_before_the_verdict_and_other_checks_are_listed_as_passed(rows):
    X, y = rows
    found = fitdoctor.diagnose(X[["a", "b", "d"]][:300].assign(billed=np.exp(y / 9)), y[:300], n_jobs=1)
    assert repr(found).split()[:4] == ["Fix", "first", "target_leak:", "'billed'"]
    assert {"group_leak", "constant_column"} <= set(found.passed)
    assert {"imbalance", "dead_units"} <= set(wording.inapplicable(found))
    assert "target_leak" not in (*found.passed, *wording.inapplicable(found))


@pytest.mark.parametrize(
    ("for_leavers", "for_others", "told"),
    [(["price", "moved"], None, "is filled"), ([None], "May", "is empty"), ([9.5, 20.0], 0.0, "usual value")],
)
def test_a_column_that_only_one_class_has_is_a_leak(rows, rng, for_leavers, for_others, told):
    X, left = rows[0], rng.random(1000) < 0.25
    marked = left & (rng.random(1000) < 0.7)
    column = pd.Series(rng.choice(np.array(for_leavers, object), 1000)).where(marked, for_others).infer_objects()
    finding = checked(X.assign(after=column), np.where(left, "left", "stayed"))["target_leak"]
    assert finding.columns == ("after",)
    assert told in finding.message
    assert "class 'left'" in finding.message
    blurred = column.where(rng.random(1000) < 0.9, column.sample(frac=1, random_state=0).to_numpy())
    assert "target_leak" not in checked(X.assign(after=blurred), left)


def test_a_row_of_the_table_is_a_check_that_runs_where_it_applies(rows, monkeypatch):
    def first_column(context):
        yield fitdoctor.Finding(Code.FAILED_FIT, "Seen.", (context.sample.columns[0].name,))

    check = DataCheck(Code.FAILED_FIT, first_column, data_checks.has_classes)
    monkeypatch.setattr(data_checks, "DATA_CHECKS", (check,))
    X, y = rows
    X = pd.DataFrame(X).rename(columns=str)
    assert named(X, y > np.median(y)) == {"failed_fit": {X.columns[0]}}
    assert named(X, y) == {}


def interpolated(X, y, label, count, rng):
    """SMOTE: each new row lies between a row of the class and one of its five nearest."""
    rows = X[y == label]
    starts = rng.integers(len(rows), size=count)
    ends = np.linalg.norm(rows[starts, None] - rows, axis=2).argsort()[np.arange(count), rng.integers(1, 6, count)]
    made = rows[starts] + rng.random((count, 1)) * (rows[ends] - rows[starts])
    return np.vstack([X, made]), np.r_[y, [label] * count]


@pytest.mark.parametrize(("columns", "digits", "added"), [(2, 15, 800), (3, 15, 800), (10, 2, 800), (40, 15, 150)])
def test_rows_oversampled_before_the_split(rng, columns, digits, added):
    X, y = rng.normal(size=(1000, columns)), np.where(rng.random(1000) < 0.08, "ill", "well")
    assert "oversampled_rows" not in checked(X.round(digits), y)
    X, y = interpolated(X, y, "ill", added, rng)
    finding = checked(X.round(digits), y)["oversampled_rows"]
    assert finding.undermines
    assert "rows of 'ill' lie" in finding.message


def test_columns_that_depend_on_each_other_are_no_oversampling(rng):
    celsius = rng.normal(size=600)
    X = pd.DataFrame({"celsius": celsius, "fahrenheit": 1.8 * celsius + 32})
    assert "oversampled_rows" not in checked(X, rng.random(600) < 0.3)


@pytest.mark.parametrize("value", [1e300, -3.4e38, 1e12])
@pytest.mark.parametrize("row", [0, 333, 999])
def test_one_extreme_cell_is_named_wherever_it_lies(rows, row, value):
    X, y = rows
    X.loc[row, "d"] = value
    assert named(X, y)["extreme_value"] == {"d"}


def test_an_extreme_cell_stands_apart_from_the_rest_whatever_its_type(rows, rng):
    X, y = rows
    X = X.assign(p_value=10 ** -rng.uniform(0, 200, 1000), d=X.d.mask(X.index == 3, 1e200).astype(object))
    assert named(X, y)["extreme_value"] == {"d"}


def test_extreme_targets_and_whole_columns_are_named_but_heavy_tails_are_not(rows, rng):
    X, y = rows
    assert named(X.assign(tiny=1e-200 * X.a), y)["extreme_value"] == {"tiny"}
    assert named(X, y, dev=(X[:50], y[:50].mask(y.index[:50] == 3, 1e20)))["extreme_value"] == {"yield"}
    assert "extreme_value" not in named(X.assign(wealth=rng.lognormal(0, 4, 1000), rare=rng.random(1000) < 0.002), y)
