"""Features, blends, class weights, panels and leaks, from the user's side."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, brier_score_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor

import fitdoctor
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor._search.probabilities import trade_off
from fitdoctor._search.trials import Trial
from fitdoctor.steps import Calibrated


def helping(found, kind=None):
    return [each for each in found.remedies if each.status == "helps" and kind in (None, each.kind)]


def message(found, code):
    return next((each.message for each in found.findings if each.code == code), None)


def built(remedy, model):
    exec(remedy.code, names := {"model": clone(model)})
    return names["model"]


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(2600, 3)), columns=["debt", "income", "age"])
    y = np.sin(3 * np.log(X.debt / X.income)) + rng.normal(0, 0.1, 2600)
    model = LGBMRegressor(n_estimators=25, learning_rate=0.25, num_leaves=12, verbose=-1, n_jobs=1)
    return X, y, model, fitdoctor.diagnose(X[:500], y[:500], model, n_jobs=1)


def test_a_ratio_is_named_and_its_code_keeps_the_promise(loans):
    X, y, model, found = loans
    (remedy,) = helping(found, "new_features")
    assert "debt / income" in remedy.detail
    before, after, as_given = (
        np.mean((each.fit(X[:500], y[:500]).predict(X[500:]) - y[500:]) ** 2)
        for each in (model, built(remedy, model), remedy.estimator)
    )
    assert after == pytest.approx(as_given)
    assert 1 - after / before == pytest.approx(remedy.gain.value / found.dev.value, abs=0.1)


def test_a_blend_beats_its_members_and_its_code_builds_it(friedman):
    X, y = friedman(1300)
    y = y + 4 * (X.f > 0.5) * (X.g > 0.5)  # a step for the trees, beside a curve for the kernel
    model = ExtraTreesRegressor(15, random_state=0)
    found = fitdoctor.diagnose(X[:300], y[:300], model, n_jobs=1)
    (blend,) = helping(found, "ensemble")
    assert not blend.keeps_family
    assert blend.gain.value >= max(each.gain.value for each in helping(found)) - 0.02 * found.dev.value
    fitted = blend.estimator.fit(X[:300], y[:300])
    assert built(blend, model).fit(X[:300], y[:300]).predict(X[300:]) == pytest.approx(fitted.predict(X[300:]))
    assert fitted.score(X[300:], y[300:]) > model.fit(X[:300], y[:300]).score(X[300:], y[300:])


def test_a_skipped_search_is_said(friedman):
    found = fitdoctor.diagnose(*friedman(100), n_jobs=1)
    assert "not searched" in next(each.caveat for each in found.remedies if each.kind == "new_features")


@pytest.fixture(scope="module")
def rare():
    return make_classification(6000, 5, n_informative=3, weights=[0.93], n_clusters_per_class=1, random_state=1)


def test_class_weights_are_named_and_removed_before_all_else(rare):
    X, y = rare
    model = LogisticRegression(class_weight="balanced")
    found = fitdoctor.diagnose(X[:1000], y[:1000], model, n_jobs=1)
    assert "class_weight='balanced'" in message(found, "miscalibrated")
    assert "class_weight='balanced'" in found.reason
    own = brier_score_loss(y[1000:], model.fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1])
    for remedy in (each for each in helping(found) if each.keeps_family):
        assert "class_weight=None" in remedy.code
        proba = remedy.estimator.fit(X[:1000], y[:1000]).predict_proba(X[1000:])[:, 1]
        assert brier_score_loss(y[1000:], proba) < 0.7 * own
    assert helping(found, "calibration")


def test_calibration_mends_probabilities_and_keeps_the_ranking(rare):
    X, y = np.tile(rare[0], 3), rare[1]  # copies of a column make naive Bayes too sure
    before, after = (
        m.fit(X[:2000], y[:2000]).predict_proba(X[2000:])[:, 1] for m in (GaussianNB(), Calibrated(GaussianNB()))
    )
    assert brier_score_loss(y[2000:], after) < 0.95 * brier_score_loss(y[2000:], before)
    inside = (before > 1e-6) & (before < 1 - 1e-6)
    precisions = [average_precision_score(y[2000:][inside], each[inside]) for each in (before, after)]
    assert precisions[0] == pytest.approx(precisions[1])


def test_a_gain_in_calibration_that_costs_ranking_is_said(rare):
    experiment = set_up(UserData(*rare, Roles()), LogisticRegression(class_weight="balanced"), Options(n_jobs=1))
    evaluator = experiment.evaluator
    evaluator.keep_all_outputs()
    (own,) = evaluator.evaluate([(experiment.learner, evaluator.full)])
    rare_share = 0.07 + 0.01 * (own.outputs[:, 1] > 0.5)
    timid = evaluator.scored(np.column_stack([1 - rare_share, rare_share]), own)
    trial = Trial(fitdoctor._core.remedies.SIMPLER_MODEL, experiment.learner, "", "", timid, own)
    worse, words = trade_off(evaluator, trial)
    assert (worse, "average precision falls" in words) == ("ranking", True)


def test_the_metric_in_use_is_not_suggested(rare):
    found = fitdoctor.diagnose(rare[0][:600], rare[1][:600], metric="average_precision", n_jobs=1, max_fits=2)
    assert "average_precision." not in message(found, "imbalance")


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    months = pd.date_range("2019-01", periods=60, freq="MS")
    X = pd.MultiIndex.from_product([range(22), months], names=["shop", "month"]).to_frame(index=False)
    level, peak = rng.uniform(50, 500, 22)[X.shop], rng.uniform(0, 12, 22)[X.shop]
    y = level * (1 + 0.3 * np.cos((X.month.dt.month - peak) * np.pi / 6)) + rng.normal(0, 5, len(X))
    return X.assign(shop="shop " + X.shop.astype(str), staff=level.round()), y


def test_a_panel_has_a_seasonal_baseline_and_its_past_as_features(panel):
    X, y = panel
    found = fitdoctor.diagnose(X, y, time="month", series="shop", metric="mae", n_jobs=1)
    dev = X.month.between("2022-01", "2022-12")
    assert found.baseline.value == pytest.approx((y - y.groupby(X.shop).shift(12))[dev].abs().mean())
    assert "same month" in found.baseline_rule
    assert "same month" in message(found, "beaten_by_naive")
    assert not {"group_leak", "target_leak"} & {each.code for each in found.findings}
    past = X.month < "2023-07"
    assert np.abs(helping(found)[0].estimator.fit(X[past], y[past]).predict(X[~past]) - y[~past]).mean() < 10


def test_series_is_suggested_in_place_of_a_leak(panel):
    X, y = panel
    found = fitdoctor.diagnose(X, y, time="month", n_jobs=1, max_fits=1)
    assert "--series" in message(found, "undeclared_series")
    assert not any(each.undermines for each in found.findings)
    assert "--series" in " ".join(fitdoctor.diagnose(X, y, time="month", groups="shop", n_jobs=1, max_fits=1).notes)


def test_arrays_for_time_and_series_give_the_same_baseline(panel):
    X, y = panel
    named, given = (
        fitdoctor.diagnose(X, y, time=time, series=series, n_jobs=1, max_fits=1).baseline
        for time, series in (("month", "shop"), (X.month.to_numpy(), X.shop.to_numpy()))
    )
    assert named == given


@pytest.mark.parametrize(
    ("roles", "words"), [({}, "needs their times"), ({"time": "month", "groups": "shop"}, "Choose")]
)
def test_a_series_without_time_or_as_a_group_is_refused(panel, roles, words):
    with pytest.raises(fitdoctor.InputError, match=words):
        fitdoctor.diagnose(*panel, series="shop", **roles)


def test_tune_takes_a_series_and_its_model_file_predicts(panel, command, tmp_path):
    X, y = panel
    past = X.month < "2023-07"
    X.assign(sales=y)[past].to_csv(tmp_path / "past.csv", index=False)
    X[~past].to_csv(tmp_path / "next.csv", index=False)
    roles = ["--target", "sales", "--time", "month", "--series", "shop", "--model", "linear", "--jobs", 1]
    assert "--trust" not in command("tune", "past.csv", *roles, "--out", "m.skops").stderr
    command("predict", "m.skops", "next.csv", "--out", "out.csv")
    assert np.abs(pd.read_csv(tmp_path / "out.csv").prediction.to_numpy() - y[~past]).mean() < 10


def test_a_target_leak_comes_with_the_error_without_it(friedman):
    X, y = friedman(300)
    honest = fitdoctor.diagnose(X, y, Ridge(), n_jobs=1, max_fits=2).dev
    leaky = fitdoctor.diagnose(X.assign(bill=2 * y), y, Ridge(), n_jobs=1, max_fits=100)
    assert f"without it, dev MSE is {honest.value:.3g} (" in message(leaky, "target_leak")


def test_a_group_leak_comes_with_the_error_on_new_groups():
    rng = np.random.default_rng(0)
    patient = np.arange(400) // 10
    X = pd.DataFrame({"patient": patient, "voice": rng.normal(size=40)[patient]})
    y = rng.normal(size=40)[patient] + rng.normal(0, 0.3, 400)
    found = fitdoctor.diagnose(X, y, KNeighborsRegressor(), n_jobs=1, max_fits=100)
    honest = float(message(found, "group_leak").split("dev MSE is ")[1].split()[0])
    assert honest > 0.5 * y.var() > 2 * found.dev.value
