import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from fitdoctor import InputError, preset
from fitdoctor.steps import AddTerms, ClipToRange, KeepBest, MuteColumns, Reweighted


@pytest.mark.parametrize(
    ("name", "least"), [("linear", 0.9), ("network", 0.8), ("forest", 0.7), ("boosting", 0.8), ("knn", 0.2)]
)
def test_presets_learn_from_raw_columns(raw_rows, name, least):
    assert preset(name, "regression").fit(*raw_rows(900)).score(*raw_rows(300, seed=1)) > least


@pytest.mark.parametrize("column", ["size", "town", "shop", "opened", "review", "member"])
def test_every_kind_of_column_is_used(raw_rows, column):
    (X, y), new = raw_rows(900), raw_rows(500, seed=1)
    whole, without = (preset("linear", "regression").fit(each, y) for each in (X, X.drop(columns=column)))
    assert whole.score(*new) > without.score(*new) + 0.02


def test_dates_as_text_and_polars_give_the_same_model(raw_rows):
    X, y = raw_rows(200)
    expected = preset("linear", "regression").fit(X, y).predict(X)
    as_text = X.assign(opened=X.opened.dt.strftime("%Y-%m-%d"))
    as_polars = pl.DataFrame({name: [None if pd.isna(v) else v for v in column] for name, column in as_text.items()})
    for other in (as_text, as_polars, as_text.to_numpy()):
        np.testing.assert_allclose(preset("linear", "regression").fit(other, y).predict(other), expected)


def test_prediction_takes_any_column_order_and_new_levels_and_names_a_missing_column(raw_rows):
    X, y = raw_rows(200)
    model = preset("linear", "regression").fit(X, y)
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))
    assert np.isfinite(model.predict(X.assign(town="Pune", shop="new"))).all()
    with pytest.raises(InputError, match="'town'"):
        model.predict(X.drop(columns="town"))


@pytest.mark.parametrize("trained", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("asked", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_matrix_predicts_alike_in_any_form_and_needs_its_width(trained, asked):
    X = np.random.default_rng(0).normal(0, 100, (50, 3))
    model = preset("knn", "regression").fit(trained(X), X[:, 0])
    np.testing.assert_allclose(model.predict(asked(X)), model.predict(trained(X)))
    with pytest.raises(InputError, match="trained on 3 columns, and X has 4"):
        model.predict(trained(np.column_stack([np.arange(50), X])))


def test_columns_named_by_numbers_are_found_by_name():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)))
    model = preset("linear", "regression").fit(X, X[0])
    np.testing.assert_array_equal(model.predict(X[[2, 1, 0]]), model.predict(X))


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_column_that_was_empty_in_training_may_hold_anything(raw_rows, gap):
    X, y = raw_rows(100)
    model = preset("linear", "regression").fit(X.assign(note=gap), y)
    expected = preset("linear", "regression").fit(X, y).predict(X)
    np.testing.assert_allclose(model.predict(X.assign(note="call back")), expected)


def test_dates_that_cannot_be_read_are_refused_and_missing_ones_are_not(raw_rows):
    X, y = raw_rows(100)
    model = preset("linear", "regression").fit(X, y)
    np.testing.assert_array_equal(model.predict(X.assign(opened="")), model.predict(X.assign(opened=pd.NaT)))
    with pytest.raises(InputError, match=r"'opened' held dates.*'03/04/2021'"):
        model.predict(X.assign(opened="03/04/2021"))


def test_an_id_column_does_not_leak_the_target():
    y = np.random.default_rng(0).normal(size=500)
    encoded = preset("linear", "regression")[0].fit_transform(pd.DataFrame({"id": [f"n{k}" for k in range(500)]}), y)
    assert not encoded.any()


def test_a_wide_sparse_matrix_is_never_made_dense():
    X = sparse.random(100, 50_000, density=1e-3, random_state=0, format="csr")
    y = np.arange(100) % 2
    assert sparse.issparse(preset("linear", "classification")[0].fit_transform(X, y))
    assert preset("boosting", "classification")[0].fit_transform(X, y).shape == (100, 300)


def test_keep_best_keeps_columns_that_act_only_together():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 8)), columns=list("abcdefgh"))
    assert list(KeepBest("regression", 0.25).fit_transform(X, X.c * X.f)) == ["c", "f"]


@pytest.mark.parametrize(
    ("step", "target"),
    [
        (AddTerms("regression", 2), lambda X: X[:, 0] * X[:, 1]),
        (AddTerms("regression", knots=5), lambda X: np.sin(3 * X[:, 0])),
    ],
)
def test_added_terms_let_a_line_bend_and_stay_level_far_away(step, target):
    X = np.random.default_rng(0).uniform(-1, 1, (500, 2))
    assert make_pipeline(step, LinearRegression()).fit(X, target(X)).score(X, target(X)) > 0.99
    np.testing.assert_allclose(step.transform([[1e3, 1e3]])[:, 2:], step.transform([[9.0, 9.0]])[:, 2:])


def test_muted_columns_keep_their_place_and_type(raw_rows):
    X, _ = raw_rows(50)
    muted = MuteColumns(["town", "size"]).fit_transform(X)
    assert muted.dtypes.equals(X.dtypes)
    assert [name for name in X if muted[name].nunique(dropna=False) == 1] == ["size", "town"]


def test_a_muted_value_holds_where_the_new_rows_types_lack_it():
    train = pd.DataFrame({"town": pd.Categorical(["Oslo"]), "size": [2.5]})
    muted = (
        MuteColumns(["town", "size"])
        .fit(train)
        .transform(pd.DataFrame({"town": pd.Categorical(["Lima"]), "size": [1]}))
    )
    pd.testing.assert_frame_equal(muted, train)


@pytest.mark.parametrize("step", [ClipToRange(), MuteColumns(["rooms", "town"])])
def test_steps_before_the_users_own_keep_a_polars_frame(step):
    train = pl.DataFrame({"rooms": [1, 2, 2, 3, None], "size": [0.5, 1, 2, 3, 4], "town": list("aabbb")})
    new = pl.DataFrame({"rooms": [9, None], "size": [-1.0, 2], "town": list("ac")})
    clips = isinstance(step, ClipToRange)
    changed = {"rooms": [3, None], "size": [0.5, 2]} if clips else {"rooms": [2, 2], "town": ["b", "b"]}
    assert step.fit(train).transform(new).to_dict(as_series=False) == new.to_dict(as_series=False) | changed


def test_reweighting_a_model_that_takes_no_weights_is_refused():
    with pytest.raises(InputError, match="takes no sample weights"):
        Reweighted(KNeighborsRegressor(), {0: 1.0}).fit(np.eye(5), np.arange(5))


def test_reweighting_fits_where_the_aim_lies():
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=4000)})
    slope = Reweighted(LinearRegression(), {"x": 1.0}).fit(X, X.x**2).estimator_.coef_[0]
    assert slope == pytest.approx(2, abs=0.3)  # the tangent of x² at 1; unweighted it is 0


def test_clipping_takes_nullable_whole_numbers_after_fractions():
    clip = ClipToRange().fit(pd.DataFrame({"a": [0.5, 1.5, 2.5]}))
    assert clip.transform(pd.DataFrame({"a": [0, 2, 9, None]}, dtype="Int64")).a.tolist() == [0.5, 2, 2.5, pd.NA]
