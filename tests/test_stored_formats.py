"""Files that each release wrote. They are never written again: every later release must open them."""

import json
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io

import fitdoctor
from fitdoctor._io.json_results import any_from_json, to_json
from fitdoctor.models.trust import OURS
from fitdoctor.stored.kinds import KINDS

FIXTURES = Path(__file__).parent / "fixtures"
FIRST_RELEASE = FIXTURES / "0.1.0"
MODELS = sorted(FIXTURES.glob("*/*.skops"))
RESULTS = sorted(file for file in FIXTURES.glob("*/*.json") if file.stem != "interface")


def by_release(file):
    return f"{file.parent.name}-{file.stem}"


def holds(later, earlier):
    """A later release may add fields, but must keep every one that there was."""
    if isinstance(earlier, dict):
        return all(name in later and holds(later[name], value) for name, value in earlier.items())
    if isinstance(earlier, list):
        return len(later) == len(earlier) and all(map(holds, later, earlier))
    return later == earlier


@pytest.mark.parametrize(("name", "load"), [("diagnosis", fitdoctor.load), ("errors", fitdoctor.load_errors)])
def test_json_opens_whole(name, load, tmp_path):
    load(file := FIXTURES / f"{name}_v1.json").save(again := tmp_path / "again.json")
    assert holds(*(json.loads(each.read_bytes()) for each in (again, file)))


def test_a_diagnosis_still_forecasts_and_reports(command, tmp_path):
    found = fitdoctor.load(FIXTURES / "diagnosis_v1.json")
    assert (found.verdict, len(found.remedies)) == ("high_bias", 20)
    assert found.forecast(500).value == pytest.approx(0.2142884)
    assert found.errors.threshold(min_recall=0.5).recall > 0.5
    assert "Train longer: epochs=510" in command("report", FIXTURES / "diagnosis_v1.json", "--report=r.html").stdout
    assert "Gradient norms by layer" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_model_predicts_as_it_did(command, tmp_path):
    """A blend of a linear model, a network and a kernel machine with a threshold, from a file with decimal commas."""
    (tmp_path / "new.csv").write_text(
        "size;town;shop;opened;review\n1,25;OSLO;s3;2021-05-01;good and kind\n"
        "-1,500;Lima;s99;2022-02-03;slow\n;Lima;s7;2021-11-30;bad bad cheap\n"
    )
    command("predict", FIXTURES / "model_v1.skops", "new.csv", "--out=said.csv", "--proba")
    said = pd.read_csv(tmp_path / "said.csv")
    assert said.prediction.tolist() == ["left", "stayed", "left"]
    assert said.p_left.tolist() == pytest.approx([0.974762, 0.069796, 0.405090], abs=1e-5)


@pytest.mark.parametrize("path", OURS)
def test_a_trusted_class_is_defined_at_its_path(path):
    """A class that is only imported there would be saved under another path, which is not trusted."""
    cls = pkgutil.resolve_name(path)
    assert isinstance(cls, type)
    assert f"{cls.__module__}.{cls.__name__}" == path


def test_every_class_in_a_released_model_file_is_still_trusted():
    held = {name for file in MODELS for name in skops.io.get_untrusted_types(file=file)}
    ours = {name for name in held if name.startswith("fitdoctor.")}
    assert len(ours) >= 26
    assert ours <= set(OURS)


@pytest.mark.filterwarnings("ignore:The model was saved under scikit-learn")
@pytest.mark.parametrize("file", [file for file in MODELS if file.stem != "images"], ids=by_release)
def test_a_released_model_predicts_as_it_did(file, command, tmp_path):
    rows, expected = file.with_suffix(".rows.csv"), pd.read_csv(file.with_suffix(".predictions.csv"))
    model, X = fitdoctor.load_model(file), pd.read_csv(rows)
    said = pd.DataFrame(model.predict(X), columns=expected.filter(regex="^prediction").columns)
    if proba := len(expected.columns) > 1:
        said[[f"p_{label}" for label in getattr(model, "labels", model.classes_)]] = model.predict_proba(X)
    command("predict", file, rows, "--out=said.csv", *["--proba"] * proba)
    for each in (said, pd.read_csv(tmp_path / "said.csv").drop(columns=X.columns)):
        pd.testing.assert_frame_equal(each, expected, check_dtype=False, rtol=0, atol=1e-5)


@pytest.mark.filterwarnings("ignore:The model was saved under scikit-learn")
@pytest.mark.parametrize("file", [file for file in MODELS if file.stem == "images"], ids=by_release)
def test_a_released_image_model_asks_for_its_encoder_and_predicts_as_it_did(file, monkeypatch):
    stored, asked = np.load(file.with_suffix(".npz")), []
    monkeypatch.setattr("fitdoctor.models.embed.locate", lambda *name_and_revision: asked.append(name_and_revision))
    monkeypatch.setattr("fitdoctor.models.embed.embeddings_of", lambda *_: stored["vectors"])
    assert fitdoctor.load_model(file).predict(stored["images"]) == pytest.approx(stored["predictions"], abs=1e-4)
    ((name, revision),) = asked
    assert "/" in name
    assert revision


@pytest.mark.parametrize("file", RESULTS, ids=by_release)
def test_a_released_result_opens_whole_and_gives_its_page(file, command, tmp_path):
    assert holds(json.loads(to_json(any_from_json(file, list(KINDS)))), json.loads(file.read_bytes()))
    command("report", file, "--report=r.html")
    assert "<h1" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_regression_diagnosis_opens_whole(command, tmp_path):
    found = fitdoctor.load(file := FIRST_RELEASE / "diagnosis.json")
    found.save(again := tmp_path / "again.json")
    assert holds(*(json.loads(each.read_bytes()) for each in (again, file)))
    assert found.errors.residuals.sample
    assert fitdoctor.load_errors(file) == found.errors
    assert found.remedies[0].title in command("report", file, "--report=r.html").stdout
    assert "<svg" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_tuning_gives_its_error_analysis_whole(command, tmp_path):
    stored = json.loads((file := FIRST_RELEASE / "tuning.json").read_bytes())
    found = fitdoctor.load_errors(file)
    found.save(tmp_path / "saved.json")
    command("errors", file, "--json=written.json")
    for name in ("saved.json", "written.json"):
        assert holds(json.loads((tmp_path / name).read_bytes()), stored["errors"])
    assert (found.positive, found.chosen.value) == ("left", stored["threshold"]["value"])
