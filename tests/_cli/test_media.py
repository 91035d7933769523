import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.main import get_command

import fitdoctor
from fitdoctor.__main__ import app
from fitdoctor._io.file_options import FileOptions
from fitdoctor._learners.sklearn import model_spec
from fitdoctor.tuning.prediction import SavedModel

ESTIMATOR = """
import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin

class Brightness(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        paths = X.iloc[:, 0] if hasattr(X, "iloc") else X
        light = np.array([np.mean(Image.open(path)) / 255 for path in paths])
        return np.c_[1 - light, light]

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
"""
OWN = "--model shades:Brightness --jobs 1"
TRUST = "--trust shades.Brightness --out out.csv"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    Path("shades.py").write_text(ESTIMATOR)


@pytest.fixture
def run(capsys):
    def run(line):
        get_command(app).main(line.split(), standalone_mode=False)
        return capsys.readouterr().err

    return run


@pytest.fixture
def passed(run, monkeypatch):
    """What a command gives the library, and its notes."""

    class Called(Exception): ...

    def stop(**arguments):
        raise Called(arguments)

    def passed(line):
        with monkeypatch.context() as patch, pytest.raises(Called) as call:  # noqa: PT012
            patch.setattr(fitdoctor, line.split()[0], stop)
            run(line)
        return call.value.args[0]

    return passed


def photos(folder, count=2):
    rows = []
    for label, shade in (("dark", 30), ("light", 180)):
        Path(folder, label).mkdir(parents=True)
        for k in range(count):
            Image.new("L", (8, 8), shade + k).save(path := f"{folder}/{label}/{k}.png")
            rows.append((path, k / 2, label))
    return pd.DataFrame(rows, columns=["photo", "price", "kind"])


def test_a_folder_is_diagnosed(run):
    photos("p", 15)
    Path("p/dark/cut.png").write_bytes(b"\x89PNG\r\n")
    assert "cut.png" in run(f"diagnose p {OWN} --metric error --json out.json")
    assert json.loads(Path("out.json").read_text())["dev"]["value"] == 0


def messages(folder, count):
    for label in ("card", "loan"):
        Path(folder, label).mkdir(parents=True)
        for k in range(count):
            Path(f"{folder}/{label}/{k}.txt").write_text(f"please help me with my {label} from day {k}")


def test_a_preset_that_opens_no_file_does_not_find_that_there_is_no_signal(monkeypatch):
    monkeypatch.setattr(model_spec, "offer_for", lambda data: None)
    rows = photos("p", 60)
    diagnosis = fitdoctor.diagnose(rows[["photo"]], rows.kind, "linear", n_jobs=1)
    assert diagnosis.verdict == "inconclusive"
    assert "cannot see the images" in diagnosis.reason
    tuned = fitdoctor.tune(rows[["photo", "price"]], rows.kind, "forest", max_fits=2, n_jobs=1)
    assert "opens no image file" in " ".join(tuned.notes)


def test_the_rows_of_a_text_folder_are_named_by_their_files(passed):
    messages("t", 2)
    given = passed("diagnose t")
    assert sorted(given["X"].index) == ["t/card/0.txt", "t/card/1.txt", "t/loan/0.txt", "t/loan/1.txt"]


def test_a_text_model_from_python_does_not_classify_the_names_of_images(run):
    messages("t", 12)
    files = sorted(Path("t").glob("*/*.txt"))
    texts, labels = [each.read_text() for each in files], [each.parent.name for each in files]
    fitdoctor.tune(texts, labels, "linear", max_fits=2, n_jobs=1).save("m.skops")
    run("predict m.skops t --out out.csv")
    assert (written := pd.read_csv("out.csv")).prediction.tolist() == written.label.tolist()
    photos("p")
    with pytest.raises(fitdoctor.InputError, match=r"has no \.txt"):
        SavedModel("m.skops").read("p", FileOptions())
    with pytest.raises(fitdoctor.InputError, match="Put a single row in a list"):
        fitdoctor.load_model("m.skops").predict("help me with my loan")


def test_subfolders_and_flags_give_the_sets(passed, capsys):
    for count, name in enumerate(["p/train", "p/Valid", "p/test", "phone", "q/train", "q/test"], 1):
        photos(name, count)

    def sizes(line):
        given = passed(line)
        assert (list(given["X"]), given["y"].name, given["model"].name) == (["image"], "label", "image")
        return [part and len(part[1]) // 2 for part in ((0, given["y"]), given["dev"], given["test"])]

    assert sizes("diagnose p") == sizes("tune p --out m.skops") == [1, 2, 3]
    assert sizes("diagnose p --dev phone") == [1, 4, 3]
    assert sizes("diagnose q") == [5, None, 6]
    Path("q/test").rename("unused")
    Path("unused/dark").rename("q/test")
    assert sizes("diagnose q") == [5, None, None]
    assert "'test', which has no class folders" in capsys.readouterr().err


def test_only_images_change_the_default_model(passed):
    rows = photos("p")
    rows.to_csv("t.csv", index=False)
    rows.assign(photo="gone/" + rows.photo).to_csv("names.csv", index=False)
    assert passed("diagnose t.csv --target kind")["model"].name == "image"
    for rest in ("t.csv --model linear", "t.csv --drop photo", "t.csv --group photo", "names.csv"):
        assert passed(f"diagnose {rest} --target kind")["model"].name == "linear"
    assert passed("tune names.csv --target kind --out m.skops")["model"] is None


def test_paths_are_found_and_labels_stay_with_their_rows(passed, capsys):
    rows, dev = photos("a/p", 3), photos("b/p")
    written = ["p/dark/0.png", "p\\dark\\1.png", "lost.png", None, "a/p/light/1.png", Path(rows.photo[5]).resolve()]
    rows.assign(photo=written).to_csv("a/t.csv", index=False)
    dev.assign(photo=dev.photo.str[2:]).to_csv("b/t.csv", index=False)
    given = passed("diagnose a/t.csv --target kind --dev b/t.csv --drop price --test b/p")
    assert [Path(path).resolve() for path in given["X"].photo] == [Path(rows.photo[k]).resolve() for k in (0, 1, 4, 5)]
    assert given["y"].equals(rows.kind[[0, 1, 4, 5]])
    assert given["dev"][0].photo.tolist() == given["test"][0].photo.tolist() == dev.photo.tolist()
    notes = capsys.readouterr().err
    assert "lost.png" in notes
    assert "1 row with no path" in notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("t.csv", "--target. t.csv has 'photo', 'price', 'kind'"),
        ("p --target kind", "Leave out --target"),
        ("one", "only one class"),
        ("t.csv --target kind --dev p", "only images or texts"),
        ("gone.csv --target kind --drop price", "not found from the current folder"),
        ("t.csv --target kind --dev gone.csv", "No image in column 'photo' of gone.csv"),
    ],
)
def test_mistakes_are_explained(run, line, message):
    rows = photos("p")
    photos("one/p")
    rows.to_csv("t.csv", index=False)
    rows.assign(photo="gone/" + rows.photo).to_csv("gone.csv", index=False)
    with pytest.raises(fitdoctor.InputError, match=message):
        run(f"diagnose {line}")


@pytest.mark.parametrize("source", ["folder", "table", "frame", "array"])
def test_predict_keeps_a_row_for_each_file(run, source):
    rows, new = photos("p", 15), photos("new/p")
    rows.to_csv("t.csv", index=False)
    if source in ("folder", "table"):
        run(f"tune {'p' if source == 'folder' else 't.csv --target kind --drop price'} {OWN} --out m.skops")
    else:
        X = rows[["photo"]] if source == "frame" else rows.photo.to_numpy()
        fitdoctor.tune(X, rows.kind, import_module("shades").Brightness(), n_jobs=1).save("m.skops")
    Path(new.photo[1]).write_bytes(b"cut")
    expected = ["dark", "", "light", "light"]

    assert new.photo[1] in run(f"predict m.skops new/p {TRUST} --proba")
    out = pd.read_csv("out.csv")
    assert (out.path.tolist(), out.label.tolist()) == (new.photo.tolist(), new.kind.tolist())
    assert out.prediction.fillna("").tolist() == expected
    assert out.p_light.tolist() == pytest.approx(np.array([30, np.nan, 180, 181]) / 255, nan_ok=True)
    for data, count in (("new/p/light", 2), ("new/p/light/0.png", 1)):
        run(f"predict m.skops {data} {TRUST}")
        assert pd.read_csv("out.csv").to_dict("list") == {
            "path": [*new.photo[2:][:count]],
            "prediction": ["light"] * count,
        }

    name, written = {"folder": "image", "array": "0"}.get(source, "photo"), new.photo.str[4:].str.replace("/", "\\")
    written.to_frame(name).to_csv("new/t.csv", index=False)
    assert "1 row without one" in run(f"predict m.skops new/t.csv {TRUST} --header")
    out = pd.read_csv("out.csv")
    assert (out[name].tolist(), out.prediction.fillna("").tolist()) == (written.tolist(), expected)


def test_a_folder_of_texts_from_tuning_to_prediction(run):
    for label in ("génial", "awful"):
        Path("t", label).mkdir(parents=True)
        for k in range(40):
            Path("t", label, f"{k}.txt").write_text(f"visit {k} was {label} indeed", encoding="cp1252")
    run("tune t --model linear --jobs 1 --budget 3 --encoding cp1252 --out m.skops")
    run("predict m.skops t --encoding cp1252 --out out.csv")
    out = pd.read_csv("out.csv")
    assert out.prediction.tolist() == out.label.tolist() == ["awful"] * 40 + ["génial"] * 40
