import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fitdoctor
from fitdoctor import InputError, preset
from fitdoctor._core.measurements import Inputs
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles, Table
from fitdoctor._learners import DEFAULT_MODEL, NamedModel, Problem, model_spec
from fitdoctor._learners.sklearn import pretrained
from fitdoctor.embeddings import DEFAULTS, sources
from fitdoctor.errors import api as errors_api
from fitdoctor.steps import Augmented, Embed


@pytest.fixture
def tiny_defaults(text_encoder, image_encoder, monkeypatch):
    monkeypatch.setitem(DEFAULTS, "text", str(text_encoder))
    monkeypatch.setitem(DEFAULTS, "image", str(image_encoder))


def learner_for(model, X, y):
    return model_spec(model).learner("classification", 0, UserData(X, y, Roles()))


def problem_of(y, **more):
    inputs = Inputs(16)
    return Problem(task="classification", rows=len(y), columns=2, inputs=inputs, classes=2, **more)


def from_code(code):
    names = {}
    exec(code, names)
    return names["model"]


def saved(X, folder):
    paths = [str(folder / f"{k}.png") for k in range(len(X))]
    for pixels, path in zip(X, paths, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


def test_a_preset_is_the_linear_model_on_embeddings(text_encoder, reviews):
    X, y = reviews
    vectors = fitdoctor.embed(X, encoder=text_encoder)
    expected = fitdoctor.LinearClassifier(l2=3).fit(vectors, y).predict_proba(vectors)
    for form in (X, X.tolist(), X.to_numpy(str), X.to_frame()):
        model = preset("text", "classification", encoder=text_encoder, l2=3).fit(form, y)
        assert model.predict_proba(X.tolist()) == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InputError, match="X holds no texts"):
        model.fit(vectors, y)


def test_a_mixed_table_keeps_its_other_columns(image_encoder, photos, tmp_path):
    size = np.random.default_rng(0).normal(size=100)
    X = pd.DataFrame({"photo": [None, *saved(photos[0][1:], tmp_path)], "size": size, "town": ["Ayr", "Ely"] * 50})
    y = size + (X.town == "Ayr")
    model = preset("image", "regression", encoder=image_encoder, l2=0.1).fit(X, y)
    assert model.score(X[["town", "size", "photo"]], y) > 0.99
    assert model.predict(X[:1]) == pytest.approx(model.predict(X)[:1])
    with pytest.raises(InputError, match="should be in 'photo'"):
        model.predict(X[["size", "town"]])


def test_every_candidate_predicts_alike_from_prepared_rows_and_from_its_code(text_encoder, reviews, encoded):
    X, y = pd.DataFrame({"review": reviews[0], "age": np.arange(120) % 7}), reviews[1]
    learner = learner_for(NamedModel("text", {"encoder": str(text_encoder)}), X, y)
    problem = problem_of(y, dense_table=True, shifted_columns=(("review", None), ("age", 4.0)))
    scopes = ("family", "mismatch", "outliers", "other_families")
    directions = {each.kind: each for scope in scopes for each in learner.candidates(problem, scope)}
    assert {"other_family", "reweight", "drop_shifted_columns", "fewer_features"} < {kind.name for kind in directions}
    prepared = learner.preparation(Table(X, y))
    assert prepared.width == 17
    for candidate in (each.candidates[0] for each in directions.values()):
        assert candidate.preparation == learner.preparation
        expected = from_code(candidate.code).fit(X, y).predict_proba(X)
        assert candidate.fit_predict(prepared, [prepared]).predictions[0].proba == pytest.approx(expected, abs=1e-6)
    assert (learner.embeddings(X[:5]) == fitdoctor.embed(X.review[:5], encoder=text_encoder)).all()
    assert sorted(encoded) == sorted(set(X.review))


def test_a_diagnosis_encodes_each_image_once(image_encoder, photos, encoded):
    X, y = photos
    found = fitdoctor.diagnose(
        X, y, make_pipeline(Embed("image", image_encoder), LogisticRegression()), n_jobs=1, budget=3
    )
    originals = [each for each in encoded if isinstance(each, np.ndarray)]
    assert len(originals) == len(X)
    assert len({each.source.tobytes() for each in encoded[len(X) :]}) == len(encoded) - len(X)
    assert found.dev.value < found.baseline.value


def test_copies_of_files_are_encoded_once_for_all_fits_and_runs(image_encoder, photos, tmp_path, encoded):
    X, y = pd.DataFrame({"age": 1, "photo": saved(photos[0], tmp_path)}), photos[1]
    plain = preset("image", "classification", encoder=image_encoder)
    model = Augmented(plain, flip=True).fit(X, y)
    Augmented(plain, flip=True, brightness=1.0).fit(X[::-2], y[::-2])
    assert len(encoded) == 2 * len(X)
    both = np.concatenate([photos[0], photos[0][:, :, ::-1]])
    assert model.predict_proba(X) == pytest.approx(plain.fit(both, np.tile(y, 2)).predict_proba(photos[0]), abs=1e-4)


def test_copies_that_would_take_long_are_offered_as_code(tiny_defaults, photos, monkeypatch):
    monkeypatch.setattr(pretrained, "BEARABLE_SECONDS", 1)
    found = fitdoctor.diagnose(*photos, max_fits=1, n_jobs=1)
    remedy = next(each for each in found.remedies if each.kind == "augmentation")
    assert (found.run.model, remedy.status) == ("a linear model on an image encoder", "untested")
    assert from_code(remedy.code).flip


def test_dev_images_may_be_smaller_and_the_copies_then_are_too(image_encoder, photos):
    X, y = photos[0].repeat(2, 1).repeat(2, 2), photos[1]
    model = preset("image", "classification", encoder=image_encoder)
    found = fitdoctor.diagnose(X[:60], y[:60], model, dev=(photos[0][60:], y[60:]), max_fits=5, n_jobs=1)
    remedy = next(each for each in found.remedies if each.kind == "augmentation")
    assert remedy.gain
    assert remedy.estimator.size == 12


def test_the_embeddings_reach_the_error_analysis(text_encoder, reviews, monkeypatch):
    seen, find = [], errors_api.find_slices
    monkeypatch.setattr(errors_api, "find_slices", lambda *given: seen.append(given[2]) or find(*given))
    X, y = reviews
    model = preset("text", "classification", encoder=text_encoder)
    fitdoctor.diagnose(X[:80], y[:80], model, dev=(X[80:], y[80:]), max_fits=1, n_jobs=1)
    assert seen[0] == pytest.approx(fitdoctor.embed(X[80:], encoder=text_encoder))


@pytest.mark.parametrize("name", ["linear", "knn"])
def test_no_candidate_of_an_ordinary_preset_fails_on_an_image_array(name, photos):
    table = Table(photos[0][:40, :8, :8, 0], photos[1][:40])
    learner = learner_for(name, table.X, table.y)
    for direction in learner.candidates(problem_of(table.y)):
        assert len(direction.candidates[0].fit_predict(table, [table]).predictions[0].y_pred) == 40


def test_images_get_the_image_preset_unless_a_model_is_named(tiny_defaults, photos, tmp_path, monkeypatch):
    (X, y), paths = photos, saved(photos[0], tmp_path)
    for images in (X, paths, pd.DataFrame({"photo": paths, "age": 1})):
        assert "'image'" in learner_for(DEFAULT_MODEL, images, y).code
        assert "'linear'" in learner_for("linear", images, y).code
    ids = pd.DataFrame({"file": [f"absent{k}.jpg" for k in range(100)], "age": 1})
    assert "'linear'" in learner_for(None, ids, y).code
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    assert "fitdoctor[encoders]" in learner_for(None, X, y).notes[0]
    with pytest.raises(InputError, match=r"fitdoctor\[encoders\]"):
        learner_for(None, paths, y)


def test_an_encoder_is_tried_as_a_remedy_only_where_that_is_cheap(tiny_defaults, reviews, monkeypatch):
    (X, y), problem = reviews, problem_of(reviews[1])

    def offers():
        learner = learner_for("linear", X, y)
        tried = [each for each in learner.candidates(problem, "other_families") if each.kind.name == "pretrained"]
        return [each.candidates[0].code for each in tried], learner.untested_remedies(problem)

    (code,), untested = offers()
    assert not untested
    monkeypatch.setattr(pretrained, "BEARABLE_SECONDS", 1)
    tried, (remedy,) = offers()
    assert (tried, remedy.status, remedy.code) == ([], "untested", code)
    assert from_code(code).fit(X, y).score(X, y) > 0.9
    assert offers() == ([code], [])  # its vectors are now in the cache
    monkeypatch.setitem(DEFAULTS, "text", "someone/absent")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "has not been downloaded. To try it, run again with --model text" in offers()[1][0].detail


def test_a_plain_table_imports_nothing_for_encoders():
    script = "import sys, fitdoctor; fitdoctor.learning_curve([[k] for k in range(40)], range(40), 'linear', n_jobs=1)"
    script += "; print({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_saved_model_names_its_encoder_and_holds_no_weights(image_encoder, photos, tmp_path, command):
    (X, y), folder = photos, shutil.copytree(image_encoder, tmp_path / "encoder")
    tuned = fitdoctor.tune(X, y, preset("image", "classification", encoder=folder), n_jobs=1, budget=3)
    assert tuned.save(tmp_path / "m.skops") == []
    model, paths = fitdoctor.load_model(tmp_path / "m.skops"), saved(X[:5], tmp_path)
    assert all(isinstance(value, str | int | list | None) for value in vars(model["embed"]).values())
    assert model["embed"].encoder_ == str(folder)
    assert model.predict_proba(paths) == pytest.approx(tuned.model.predict_proba(X[:5]), abs=1e-4)
    pd.DataFrame({"photo": paths}).to_csv(tmp_path / "new.csv", index=False)
    command("predict", "m.skops", "new.csv", "--out", "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").prediction.tolist() == model.predict(X[:5]).tolist()
    (folder / "preprocessor_config.json").write_text("{}")
    with pytest.raises(InputError, match="has changed since the model was fitted"):
        model.predict(X[:5])
