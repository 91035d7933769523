import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from typer.testing import CliRunner

import fitdoctor
from fitdoctor.__main__ import app
from fitdoctor.models.blend import blend_of
from fitdoctor.steps import EachLabel, KeepBest


def drawn(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
    return X, (X + rng.normal(0, 0.5, X.shape) > [0, 1]).astype(int).add_prefix("tag_")


def run(*words):
    done = CliRunner().invoke(app, list(map(str, words)))
    assert done.exit_code == 0, (done.output, done.exception)


def test_each_label_gets_a_threshold_that_survives_saving(tmp_path):
    (X, y), (new_X, new_y) = drawn(1500, 0), drawn(5000, 1)
    tuned = fitdoctor.tune(X, y.assign(never=0), "linear", min_recall=0.9, max_fits=3, n_jobs=1)
    assert [each.positive for each in tuned.label_thresholds] == ["tag_a", "tag_b"]
    assert any("above 0.5: 'never'" in note for note in tuned.notes)
    assert tuned.save(tmp_path / "model.skops") == []
    model = fitdoctor.load_model(tmp_path / "model.skops")
    assert model.labels == ["tag_a", "tag_b", "never"]
    np.testing.assert_array_equal(model.predict(new_X), tuned.model.predict(new_X))
    assert (recall_score(new_y, model.predict(new_X)[:, :2], average=None) > 0.88).all()
    assert "The lowest recall is" in repr(tuned)


def test_a_model_for_all_labels_is_saved_and_can_be_refitted(tmp_path):
    X, y = drawn(300, 0)
    X = X.assign(shop=X.index // 10)
    tuned = fitdoctor.tune(X, y, DecisionTreeClassifier(), groups="shop", max_fits=4, n_jobs=1)
    assert tuned.save(tmp_path / "model.skops") == []
    assert fitdoctor.load_model(tmp_path / "model.skops").predict_proba(X).shape == (300, 2)
    assert (clone(tuned.model).fit(X, y).predict(X) == y).mean(axis=None) > 0.8


def test_a_blend_averages_each_label():
    X, y = drawn(200, 0)
    members = [EachLabel(each).fit(X, y) for each in (fitdoctor.LinearClassifier(), DecisionTreeClassifier())]
    expected = 0.7 * members[0].predict_proba(X) + 0.3 * members[1].predict_proba(X)
    blend = blend_of(members, [0.7, 0.3], 1.0)
    np.testing.assert_allclose(blend.predict_proba(X), expected)
    np.testing.assert_array_equal(blend.predict(X), expected > 0.5)


def test_only_steps_that_need_no_target_are_shared():
    X, y = drawn(200, 0)
    pipeline = make_pipeline(StandardScaler(), KeepBest("classification"), fitdoctor.LinearClassifier())
    model = EachLabel(pipeline).fit(X, y)
    assert [type(step) for step in model.steps_] == [StandardScaler]
    assert [each[0].kept_.tolist() for each in model.estimators_] == [[0], [1]]


def test_from_a_file_to_predictions_and_their_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat(drawn(300, 0), axis=1).to_csv("train.csv", index=False)
    pd.concat(drawn(200, 1), axis=1).to_csv("new.csv", index=False)
    run(
        *[
            "tune",
            "train.csv",
            "--target",
            "tag_a",
            "--target",
            "tag_b",
            "--model",
            "linear",
            "--max-fits",
            "3",
            "--jobs",
            "1",
            "--out",
            "m.skops",
        ]
    )
    run("predict", "m.skops", "new.csv", "--out", "out.csv", "--proba")
    out = pd.read_csv("out.csv")
    assert list(out)[4:] == ["prediction_tag_a", "prediction_tag_b", "p_tag_a", "p_tag_b"]
    assert out.prediction_tag_b.equals((out.p_tag_b > 0.5).astype("int64"))
    run("errors", "out.csv", "--target", "tag_*", "--prediction", "prediction_*", "--proba", "p_*", "--json", "e.json")
    wrong = np.mean([out[label] != out[f"prediction_{label}"] for label in ("tag_a", "tag_b")])
    assert json.loads((tmp_path / "e.json").read_bytes())["error"]["value"] == pytest.approx(wrong)
    assert wrong < 0.2
