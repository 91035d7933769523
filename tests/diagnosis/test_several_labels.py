"""Several labels to a row, from the target's forms to the diagnosis."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import fitdoctor
from fitdoctor import InputError
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor.steps import EachLabel

TRAIN, DEV = slice(0, 300), slice(300, None)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 3)), columns=["a", "b", "c"])
    noise = rng.normal(0, 0.5, (3, 500))
    labels = {"up": X.a + noise[0] > 0, "ring": X.b**2 + noise[1] > 1, "both": X.a * X.c + noise[2] > 0.5}
    return X, pd.DataFrame(labels).astype(int)


@pytest.fixture(scope="module")
def found(rows):
    return fitdoctor.diagnose(*rows, max_fits=12, n_jobs=1)


def dev_error(X, y, model, dev, metric=None, **roles):
    """Of one fit on all of X."""
    experiment = set_up(UserData(X, y, Roles(**roles), dev), model, Options(metric=metric, n_jobs=1))
    with experiment.running():
        (evaluation,) = experiment.evaluator.evaluate([(experiment.learner, experiment.evaluator.full)])
    return evaluation.error


def error_on_halves(X, y, model, metric=None, **roles):
    return dev_error(X[TRAIN], y[TRAIN], model, (X[DEV], y[DEV]), metric, **roles)


def test_one_verdict_and_a_remedy_that_comes_true(rows, found):
    X, y = rows
    assert found.verdict == "high_bias"
    assert list(found.errors.per_class.index) == list(y)
    remedy, made = found.remedies[0], {}
    exec(remedy.code, made)
    plain = EachLabel(fitdoctor.preset("linear", "classification"))
    before, after, coded = (
        np.mean((each.fit(X[TRAIN], y[TRAIN]).predict_proba(X[DEV]) - y[DEV].to_numpy()) ** 2)
        for each in (plain, remedy.estimator, made["model"])
    )
    assert after == pytest.approx(coded)
    assert after < 0.8 * before


def test_each_label_is_in_the_summary_the_page_and_the_json(found, tmp_path):
    threshold = found.errors.per_class.threshold["up"]
    assert f"{threshold:g}" in next(line for line in repr(found).splitlines() if line.startswith("up "))
    found.save(tmp_path / "found.json")
    pd.testing.assert_frame_equal(fitdoctor.load(tmp_path / "found.json").errors.per_class, found.errors.per_class)
    found.save(tmp_path / "found.html")
    assert f"<strong>{threshold}</strong>" in (tmp_path / "found.html").read_text(encoding="utf-8")
    assert "oversampled_rows" not in found.passed


@pytest.mark.parametrize(
    "form",
    [
        lambda y: y.astype(bool),
        lambda y: y.astype("boolean"),
        lambda y: y.map({0: "no", 1: "Yes"}.get),
        lambda y: y.to_numpy(float),
        lambda y: y.to_numpy().tolist(),
        lambda y: sparse.coo_matrix(y.to_numpy()),
        lambda y: pytest.importorskip("polars").DataFrame(y.to_dict("list")),
    ],
)
def test_any_form_of_the_labels_gives_one_error(rows, form):
    X, y = rows
    error = dev_error(X[TRAIN], form(y[TRAIN]), "linear", (X[DEV], form(y[DEV])))
    assert error == pytest.approx(np.mean([error_on_halves(X, y[label], "linear") for label in y]))


def test_dev_labels_are_matched_by_name(rows):
    X, y = rows
    reordered = dev_error(X[TRAIN], y[TRAIN], "linear", (X[DEV], y[DEV].iloc[:, ::-1]))
    assert reordered == error_on_halves(X, y, "linear")
    for other in (y[["up", "ring"]], y.up):
        with pytest.raises(InputError, match="where the training target has the labels 'up'"):
            dev_error(X[TRAIN], y[TRAIN], "linear", (X[DEV], other[DEV]))


@pytest.mark.parametrize("width", [2, 3])
@pytest.mark.parametrize(
    ("metric", "answer"),
    [
        ("brier", lambda y, p: np.mean((y - p) ** 2)),
        ("log_loss", lambda y, p: metrics.log_loss(y.ravel(), p.ravel())),
        ("error", lambda y, p: metrics.hamming_loss(y, p > 0.5)),
        ("accuracy", lambda y, p: 1 - metrics.accuracy_score(y, p > 0.5)),
        ("f1_macro", lambda y, p: 1 - metrics.f1_score(y, p > 0.5, average="macro")),
        ("f1_micro", lambda y, p: 1 - metrics.f1_score(y, p > 0.5, average="micro")),
        ("roc_auc", lambda y, p: 1 - metrics.roc_auc_score(y, p)),
        (metrics.get_scorer("average_precision"), lambda y, p: 1 - metrics.average_precision_score(y, p)),
        (lambda model, X, y: -np.abs(model.predict_proba(X) - y).mean(), lambda y, p: np.abs(y - p).mean()),
    ],
)
def test_metrics_agree_with_scikit_learn(rows, metric, answer, width):
    X, y = rows[0], rows[1].to_numpy()[:, :width]
    proba = OneVsRestClassifier(LogisticRegression()).fit(X[TRAIN], y[TRAIN]).predict_proba(X[DEV])
    assert error_on_halves(X, y, LogisticRegression(), metric) == pytest.approx(answer(y[DEV], proba), rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), OneVsRestClassifier(LinearSVC())),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression(), order=[2, 0, 1]),
    ],
)
def test_a_model_for_several_labels_is_judged_as_it_is(rows, model):
    X, y = rows
    expected = metrics.hamming_loss(y[DEV], model.fit(X[TRAIN], y[TRAIN]).predict(X[DEV]))
    assert error_on_halves(X, y, model, "error") == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    [
        "linear",
        LinearSVC(),
        RandomForestClassifier(5, random_state=0),
        MultiOutputClassifier(LogisticRegression()),
        make_pipeline(SelectKBest(k=1), LogisticRegression()),
    ],
)
def test_rare_and_constant_labels_spoil_no_subset(rows, model):
    X, y = rows
    y = y[["up"]].assign(rare=y.index == 7, never=0, always=1)
    curve = fitdoctor.learning_curve(X[TRAIN], y[TRAIN], model, dev=(X[DEV], y[DEV]), sizes=[3, 20, 300], n_jobs=1)
    assert len(curve.points) == 3
    assert np.isfinite(curve.dev).all()


def test_weights_and_groups_reach_each_copy(rows):
    X, y = rows
    weights, groups = 1 + 9 * (X.c[TRAIN] > 0).to_numpy(), np.arange(300) // 10
    search = GridSearchCV(LogisticRegression(), {"C": [0.1]}, cv=GroupKFold(2))
    each = [LogisticRegression(C=0.1).fit(X[TRAIN], y[label][TRAIN], weights).predict_proba(X[DEV]) for label in y]
    expected = np.mean((np.column_stack([proba[:, 1] for proba in each]) - y[DEV].to_numpy()) ** 2)
    assert error_on_halves(X, y, search, weights=weights, groups=groups) == pytest.approx(expected, rel=1e-3)


def test_findings_name_their_label(rows):
    X, y = rows
    y = y.assign(rare=y.index < 3, ring=y.ring.mask(y.index < 4))
    found = fitdoctor.diagnose(X.assign(copy=y.both), y, time=np.arange(500), max_fits=2, n_jobs=1)
    findings = {each.code: each for each in found.findings}
    assert findings["target_leak"].columns == ("copy",)
    assert "'both' label" in findings["target_leak"].message
    assert findings["rare_class"].columns == ("rare",)
    assert "4 rows" in findings["missing_target"].message


def test_a_training_function_gets_the_labels_as_they_were_given(rows):
    X, y = rows

    def train(X, y, *, max_depth=1, seed=0):
        assert list(y.columns) == ["up", "ring", "both", "never"]
        return RandomForestClassifier(10, max_depth=max_depth, max_features=None, random_state=seed).fit(X, y)

    found = fitdoctor.diagnose(X, y.assign(never=0), train)
    assert found.verdict == "high_bias"
    assert found.remedies[0].settings["max_depth"] > 1
    assert found.errors.per_class.rows["never"] == 0


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [(lambda X: np.full((len(X), 3), 4.0), "sigmoid"), (lambda X: np.zeros(len(X)), "there are 3 labels")],
)
def test_what_a_function_returns_is_checked(rows, outputs, cause):
    with pytest.raises(InputError, match=cause):
        fitdoctor.diagnose(*rows, lambda X, y: outputs)


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (lambda y: y.assign(ring=2), {}, "its column 'ring' holds '2'"),
        (lambda y: y * 0, {}, "constant"),
        (lambda y: y[["up", "up"]], {}, "more than one column named 'up'"),
        (lambda y: y[1:], {}, "499 rows"),
        (lambda y: y, {"model": Ridge()}, "regression takes one"),
        (lambda y: y, {"metric": "f1"}, "'f1_macro'"),
        (lambda y: y.up, {"model": MultiOutputClassifier(LogisticRegression())}, "several targets"),
    ],
)
def test_refusals(rows, change, arguments, cause):
    with pytest.raises(InputError, match=cause):
        fitdoctor.diagnose(rows[0], change(rows[1]), **arguments)


@pytest.mark.parametrize(
    ("y", "note"),
    [(np.eye(2)[np.arange(500) % 2], "exactly one label"), (pd.Series([["a"], ["a", "b"]] * 250), "holds lists")],
)
def test_a_target_that_may_be_meant_otherwise_gets_a_note(rows, y, note):
    assert any(note in each for each in set_up(UserData(rows[0], y, Roles()), "linear", Options()).notes)
