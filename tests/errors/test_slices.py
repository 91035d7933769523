import numpy as np
import pandas as pd
import polars as pl
import pytest

from fitdoctor import analyze_errors

ROWS = 3000


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, ROWS),
            "city": rng.choice([*"ABCDE", None], ROWS),
            "income": np.where(rng.random(ROWS) < 0.1, np.nan, rng.lognormal(size=ROWS)),
            "code": rng.integers(6, size=ROWS),
            "member": rng.random(ROWS) < 0.2,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(20, size=ROWS), "D"),
            "note": [f"note number {k} " + "more " * (40 if k % 7 == 0 else 0) for k in range(ROWS)],
            "id": [f"u{k}" for k in range(ROWS)],
        }
    )


def slices_of(errors, X, **options):
    """`errors` mark the wrong rows, or are residuals."""
    return analyze_errors(errors, np.zeros_like(errors), X=X, **options).slices


def wrong_where(weak):
    return np.random.default_rng(1).random(len(weak)) < np.where(weak, 0.8, 0.04)


@pytest.mark.parametrize(
    ("planted", "rule"),
    [
        ("age > 60 and city == 'C'", "age > 60 and city = 'C'"),
        ("30 < age <= 40", "30 < age <= 40"),
        ("income.isna()", "income is missing"),
        ("city.isna()", "city is missing"),
        ("code == 3", "code = 3"),
        ("member", "member = True"),
        ("day > '2024-01-16'", "day > 2024-01-16"),
        ("age <= 45 and city != 'A' and city.notna()", "age <= 45 and city != 'A'"),
    ],
)
def test_a_planted_rule_is_found_with_its_ceiling(X, planted, rule):
    weak = X.eval(planted, engine="python").to_numpy()
    (analysis,) = slices_of(wrong := wrong_where(weak), X)
    assert (analysis.rule, analysis.rows) == (rule, weak.sum())
    assert analysis.ceiling == pytest.approx(np.mean(weak & wrong))


def test_text_is_sliced_by_its_length(X):
    (analysis,) = slices_of(wrong_where(X.note.str.len() > 100), X)
    assert analysis.rule.startswith("len(note) > ")


def test_separate_causes_get_a_rule_each(X):
    analysis = slices_of(wrong_where((X.city == "B") | X.income.isna()), X)
    assert [each.rule for each in analysis] == ["city = 'B'", "income is missing"]


def test_large_residuals_are_sliced_and_weights_count_in_the_ceiling(X):
    rng, weak = np.random.default_rng(0), X.member.to_numpy()
    residuals, weights = rng.standard_t(3, ROWS) * np.where(weak, 3, 1), rng.random(ROWS)
    (analysis,) = slices_of(residuals, X, sample_weight=weights)
    assert analysis.ceiling == pytest.approx(np.average(weak * residuals**2, weights=weights))


@pytest.mark.parametrize("binary", [True, False])
def test_noise_yields_none(X, binary):
    draws = np.random.default_rng(0).standard_cauchy((25, 1000))
    assert sum(bool(slices_of(each > 3 if binary else each, X[:1000])) for each in draws) <= 2


def test_a_few_bad_groups_do_not_pass_for_a_rule(X):
    rng, groups = np.random.default_rng(0), np.arange(1500) // 30
    draws = [rng.random(1500) < rng.beta(0.3, 1.7, 50)[groups] for _ in range(10)]
    assert sum(bool(slices_of(wrong, X.iloc[groups])) for wrong in draws) >= 8
    assert sum(bool(slices_of(wrong, X.iloc[groups], groups=groups)) for wrong in draws) <= 1
    assert slices_of(wrong_where(X.member), X, groups=np.arange(ROWS) // 30)[0].columns == ("member",)


def test_any_kind_of_table_gives_the_same_rule(X):
    wrong, plain = wrong_where(X.age > 70), X[["income", "age"]]
    assert slices_of(wrong, pl.DataFrame({name: plain[name].to_numpy() for name in plain}))[0].rule == "age > 70"
    assert slices_of(wrong, plain.convert_dtypes())[0].rule == "age > 70"
    assert slices_of(wrong, plain.to_numpy())[0].rule == "x1 > 70"


def test_a_wide_table_is_screened(X):
    wide = pd.concat([pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 300))), X], axis=1)
    assert slices_of(wrong_where(X.city == "D"), wide)[0].rule == "city = 'D'"


def test_odd_columns_do_no_harm():
    wrong = wrong_where(weak := np.arange(400) % 5 == 0)
    odd = {
        "empty": np.nan,
        "none": None,
        "never": pd.NaT,
        "same": 1,
        "raw": b"\xff" * 200,
        "lists": [[k] for k in range(400)],
        "mixed": [1, "a", None, 2.5] * 100,
        "huge": [1e308, -1e308, np.inf, 5e-324] * 100,
        "wait": pd.to_timedelta(np.arange(400), "h"),
        "month": pd.period_range("2000-01", periods=400, freq="M"),
        "zoned": pd.date_range("2024-01-01", periods=400, freq="min", tz="Asia/Tokyo"),
        "band": pd.cut(np.arange(400), 4),
    }
    assert [each.rule for each in slices_of(wrong, pd.DataFrame(odd | {"tiny": weak * 3e-20}))] == ["tiny = 3e-20"]
