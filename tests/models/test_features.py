"""Each feature against pandas or a loop, and what `WithFeatures` promises."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from fitdoctor import InputError, learning_curve, load_model, preset, steps
from fitdoctor.models.feature_columns import Coding, target_columns
from fitdoctor.models.saving import TrainingColumns, save_model
from fitdoctor.steps import NeighbourMean, PastMean, TargetMean, WithFeatures

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"town": RNG.choice(list("abcde"), 200), "u": RNG.random(200), "v": RNG.random(200)})
Y = ROWS.u * 3 + RNG.normal(size=200)
PANEL = pd.MultiIndex.from_product([["a", "b"], pd.date_range("2020", periods=36, freq="MS")], names=["shop", "month"])
PANEL = PANEL.to_frame(index=False)
SALES = pd.Series(np.arange(72.0) ** 1.5)


class Spy(RegressorMixin, BaseEstimator):
    """Keeps what it was trained on, and predicts its last column."""

    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        return np.asarray(X)[:, -1].astype(float)


def values(feature, X=ROWS, y=Y, new=None, time=None):
    coding = Coding.of(X, feature.inputs, time)
    known = coding.read(X, target_columns(y.to_numpy(), None))
    return feature.fitted(known).values(coding.read(X if new is None else new), known).ravel()


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        (steps.Ratio("u", "v"), ROWS.u / ROWS.v),
        (steps.Difference("u", "v"), ROWS.u - ROWS.v),
        (steps.Product("u", "v"), ROWS.u * ROWS.v),
        (steps.Rotation("u", "v", -2), ROWS.u - 2 * ROWS.v),
        (steps.Count("town"), ROWS.groupby("town").u.transform("size")),
        (steps.GroupMean("u", "town"), ROWS.groupby("town").u.transform("mean")),
        (steps.GroupRank("u", "town"), ROWS.groupby("town").u.transform(lambda u: (u.rank() - 0.5) / len(u))),
        (TargetMean(("town",)), Y.groupby(ROWS.town).transform(lambda y: (y.sum() + 10 * Y.mean()) / (len(y) + 10))),
    ],
    ids=str,
)
def test_a_feature_is_what_its_name_says(feature, expected):
    assert values(feature) == pytest.approx(expected.to_numpy())
    assert eval(repr(feature), vars(steps)) == feature


def test_a_new_level_or_a_zero_divisor_gives_no_wild_value():
    new = pd.DataFrame({"town": ["z", None], "u": [1.0, np.nan], "v": [0.0, 1.0]})
    features = [steps.Ratio("u", "v"), steps.GroupRank("u", "town"), TargetMean(("town",)), NeighbourMean(("u", "v"))]
    model = WithFeatures(preset("linear", "regression"), features).fit(ROWS, Y)
    assert np.all(np.abs(model.predict(new) - Y.mean()) < 4 * Y.std())


def test_days_lie_between_two_dates():
    X = pd.DataFrame({"sold": ["2024-03-01", "2024-01-02"], "listed": pd.to_datetime(["2024-02-01", "2024-01-01"])})
    assert values(steps.Difference("sold", "listed"), X, Y[:2]).tolist() == [29, 1]


@pytest.mark.parametrize("feature", [TargetMean(("id",)), NeighbourMean(("u", "v")), NeighbourMean(("u", "v"), True)])
def test_no_row_sees_its_own_target(feature):
    X, noise = ROWS.assign(id=np.arange(200) // 2), RNG.normal(size=200)
    seen = WithFeatures(Spy(), [feature]).fit(X, noise).estimator_.X_.new_feature_0
    assert abs(np.corrcoef(seen, noise)[0, 1]) < 0.25


def test_a_learnt_metric_ignores_the_columns_that_do_not_matter():
    X = pd.DataFrame(RNG.normal(size=(500, 6)))
    y = np.sin(2 * (X[0] + X[1]))
    plain, learnt = (values(NeighbourMean(tuple(X), each), X[:300], y[:300], X[300:]) for each in (False, True))
    assert np.mean((learnt - y[300:]) ** 2) < 0.2 * np.mean((plain - y[300:]) ** 2)


@pytest.mark.parametrize(
    ("feature", "expected"),
    [
        (PastMean("shop"), SALES.groupby(PANEL.shop).shift()),
        (PastMean("shop", season="month"), SALES.groupby(PANEL.shop).shift(12)),
        (PastMean("shop", 3), SALES.groupby(PANEL.shop).transform(lambda y: y.rolling(3, 1).mean().shift())),
    ],
    ids=str,
)
def test_the_past_is_a_lag(feature, expected):
    assert values(feature, PANEL, SALES, time="month") == pytest.approx(expected.to_numpy(), nan_ok=True)


def shifted_in_place(X):
    X["b"] = X["b"] + 1
    return X


@pytest.mark.parametrize("inner", ["passthrough", FunctionTransformer(shifted_in_place)])
@pytest.mark.parametrize("outer", ["passthrough", steps.ClipToRange(), FunctionTransformer(shifted_in_place)])
def test_a_search_that_works_out_each_feature_apart_measures_the_model_that_it_offers(inner, outer):
    X, y = PANEL[["shop"]].assign(a=np.sin(SALES), b=np.cos(SALES) + 2), SALES
    encode = make_column_transformer((OneHotEncoder(), ["shop"]), remainder=StandardScaler())
    features = [TargetMean(("shop",)), steps.Ratio("a", "b"), NeighbourMean(("a", "b"))]
    model = make_pipeline(outer, WithFeatures(make_pipeline(inner, encode, Ridge()), features))
    dev = X[::3].assign(a=X.a * 2), y[::3]
    curve = learning_curve(X, y, model, dev=dev, sizes=[len(y)], shuffle=False, n_jobs=1)
    assert curve.dev[0] == pytest.approx(np.mean((model.fit(X, y).predict(dev[0]) - dev[1]) ** 2), rel=1e-9)


def test_numbered_times_have_a_period():
    X = pd.DataFrame({"t": np.arange(30)})
    assert values(PastMean(season=7), X, X.t * 1.0, time="t")[7:] == pytest.approx(np.arange(23))


@pytest.mark.parametrize("feature", [PastMean("shop", 2), TargetMean(("shop",))], ids=str)
def test_a_later_target_changes_no_earlier_rows_features(feature):
    def seen(y):
        model = WithFeatures(Spy(), [feature], time="month", horizon=6).fit(PANEL.sample(frac=1, random_state=0), y)
        return model.estimator_.X_.assign(raw=model.estimator_.X_.new_feature_0 * model.scale_ + model.centre_)

    y = SALES.sample(frac=1, random_state=0)
    before, after = seen(y), seen(y.mask(PANEL.month.loc[y.index] >= "2022-01", -1e3))
    earlier = before.month.between("2020-07", "2022-01")
    assert before.raw[earlier].to_numpy() == pytest.approx(after.raw[earlier].to_numpy())
    assert not np.allclose(before.raw, after.raw)


def test_a_lag_is_as_stale_in_training_as_at_the_horizon():
    X = pd.DataFrame({"t": np.arange(40.0)})
    model = WithFeatures(Spy(), [PastMean()], time="t", horizon=10).fit(X, X.t)
    seen = model.estimator_.X_
    assert set((seen.t - (seen.new_feature_0 * model.scale_ + model.centre_)).round()) == set(range(1, 11))


@pytest.mark.parametrize("offset", [0, -500])
def test_a_relative_target_follows_a_level_that_training_never_saw(offset):
    X = pd.DataFrame({"t": np.arange(120.0)})
    y = 100 + 2 * X.t + offset
    plain = preset("forest", "regression", n_estimators=10, random_state=0)
    relative = WithFeatures(make_pipeline(steps.MuteColumns(["t"]), plain), [], "t", relative_to=PastMean())
    assert relative.fit(X[:100], y[:100]).predict(X[100:101]) == pytest.approx(y[100], abs=2)


def test_features_join_a_sparse_matrix_behind_a_step_that_picks_columns_by_name():
    encode = make_column_transformer((OneHotEncoder(), ["town"]), sparse_threshold=1)
    model = WithFeatures(make_pipeline(encode, LinearRegression()), [steps.Product("u", "v")])
    assert model.fit(ROWS, ROWS.u * ROWS.v).score(ROWS, ROWS.u * ROWS.v) > 0.999
    assert sparse.issparse(clone(model).set_params(estimator__linearregression=Spy()).fit(ROWS, Y).estimator_.X_)


def test_classes_get_a_mean_each():
    labels = pd.cut(ROWS.u, 3, labels=["low", "mid", "top"]).astype(str)
    only_noise = make_column_transformer(("passthrough", ["v"]))
    model = WithFeatures(make_pipeline(only_noise, LogisticRegression()), [NeighbourMean(("u", "v"))]).fit(ROWS, labels)
    assert model.score(ROWS, labels) > 0.9
    assert model.predict_proba(ROWS).shape == (200, 3)


def test_a_missing_column_is_named():
    with pytest.raises(InputError, match="'w'"):
        WithFeatures(LinearRegression(), [steps.Ratio("u", "w")]).fit(ROWS, Y)


def test_features_save_and_load_without_trust(tmp_path):
    X = PANEL.assign(u=RNG.random(72), v=RNG.random(72))
    features = [steps.Rotation("u", "v", 2), steps.GroupRank("u", "shop"), NeighbourMean(("u", "v"), True)]
    model = WithFeatures(preset("linear", "regression"), [*features, PastMean("shop")], "month", 3, PastMean("shop", 4))
    assert save_model(tmp_path / "m.skops", model.fit(X, SALES), TrainingColumns()) == []
    assert load_model(tmp_path / "m.skops").predict(X) == pytest.approx(model.predict(X))


def test_a_feature_whose_spread_rounds_to_zero_is_still_finite():
    X = ROWS[["u", "v"]] * 1e-90
    model = WithFeatures(Spy(), [steps.Product("u", "v")]).fit(X, Y)
    assert np.abs(model.predict(X)).max() < 1
