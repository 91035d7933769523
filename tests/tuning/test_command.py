import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import fitdoctor
from fitdoctor import InputError
from fitdoctor.__main__ import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("tuned"), np.random.default_rng(0)
    rows = pd.DataFrame({"size": rng.normal(size=100), "code": rng.choice(["1", "2", "X"], 100)})
    rows.assign(price=3 * rows["size"] + 10 * (rows.code == "2")).to_csv(folder / "known.csv", index=False)
    known, model = folder / "known.csv", folder / "model.skops"
    done = run("tune", known, "--target", "price", "--model", "linear", "--jobs", 1, "--out", model)
    return model, done.stdout


def test_the_summary_leads_with_the_test_error(tuned):
    assert tuned[1].startswith("Test MSE: ")
    assert "Step 1" in tuned[1]


def test_predict_takes_any_order_and_keeps_the_inputs_columns(tuned, command, tmp_path):
    (tmp_path / "new.csv").write_text("remark,code,size\n=1+1,2,0.5\nplain,1,0.5\nunseen,7,0.5\ngap,,0.5\n")
    command("predict", tuned[0], "new.csv", "--out", "said.csv")
    said = pd.read_csv(tmp_path / "said.csv")
    assert list(said) == ["remark", "code", "size", "prediction"]
    assert said.remark[0] == "'=1+1"
    assert said.prediction[:2].tolist() == pytest.approx([11.5, 1.5], abs=0.1)
    assert said.prediction[2:].between(0, 12).all()


def test_a_model_from_python_predicts_the_same_from_a_file(raw_rows, tmp_path):
    (X, y), new = raw_rows(120), raw_rows(20, seed=1)[0]
    tuning = fitdoctor.tune(X, y, budget=1e-3, n_jobs=1)
    tuning.save(tmp_path / "model.skops")
    new.to_csv(tmp_path / "new.csv", index=False)
    run("predict", tmp_path / "model.skops", tmp_path / "new.csv", "--out", tmp_path / "said.csv")
    assert pd.read_csv(tmp_path / "said.csv").prediction.to_numpy() == pytest.approx(tuning.model.predict(new))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sizes,code\n1,X\n", "needs 'size'.*Did you mean 'sizes'"),
        ("size,code\nlarge,X\n", "'size'.*'large' on line 2, but held numbers"),
        ("size,code,prediction\n1,X,2\n", "already has a column 'prediction'"),
    ],
)
def test_a_failed_prediction_names_its_cause_and_spares_the_output(tuned, tmp_path, text, cause):
    (new := tmp_path / "new.csv").write_text(text)
    (out := tmp_path / "said.csv").write_text("earlier")
    with pytest.raises(InputError, match=cause):
        run("predict", tuned[0], new, "--out", out)
    assert out.read_text() == "earlier"


@pytest.mark.parametrize(("out", "cause"), [("nowhere/model.skops", "no folder"), ("absent.csv", "also an input")])
def test_the_output_is_checked_before_the_data_is_read(tmp_path, out, cause):
    with pytest.raises(InputError, match=cause):
        run("tune", tmp_path / "absent.csv", "--target", "y", "--out", tmp_path / out)


def test_a_required_recall_holds_for_the_saved_model_on_new_rows(command, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"use": rng.normal(size=6000), "shop": rng.integers(500, size=6000), "site": "A"})
    left = np.where(rows.use + rng.logistic(size=6000) > 1.5, "left", "stayed")
    rows.assign(fate=left)[:3000].to_csv(tmp_path / "known.csv", index=False)
    rows[3000:].to_csv(tmp_path / "new.csv", index=False)
    flags = "--model linear --group shop --min-recall 80% --jobs 1 --report tuned.html --json tuned.json"
    done = command(
        "tune", "known.csv", "--target=fate", "--out=model.skops", *flags.split(), "--fail-on=constant_column", status=3
    )
    assert "It predicts 'left' above" in done.stdout
    assert "recall of at least 0.8" in (tmp_path / "tuned.html").read_text(encoding="utf-8")
    command("predict", "model.skops", "new.csv", "--out", "said.csv", "--proba")
    said, threshold = pd.read_csv(tmp_path / "said.csv"), json.loads((tmp_path / "tuned.json").read_text())["threshold"]
    assert (said.prediction == "left").equals(said.p_left > threshold["value"])
    said.assign(fate=left[3000:]).to_csv(tmp_path / "said.csv", index=False)
    for flag in ("--proba=p_left", "--prediction=prediction"):
        read = run("errors", tmp_path / "said.csv", "--target=fate", flag, "--json=-")
        assert [each["name"] for each in json.loads(read.stdout)["worst_rows"]["features"]] == ["use", "shop", "site"]
        assert ("add --prediction" in read.stderr) == ("proba" in flag)
    assert 0.8 <= (said.prediction[left[3000:] == "left"] == "left").mean() < 0.92


def test_predict_says_where_new_rows_are_unlike_the_training_rows(tuned, tmp_path):
    def notes(text):
        (tmp_path / "new.csv").write_text("size,code\n" + text)
        return run("predict", tuned[0], tmp_path / "new.csv", "--out", tmp_path / "said.csv").stderr.splitlines()[:-1]

    assert notes("0.5,X\n" * 20 + ",1\n") == []
    assert notes("0.5,X\n" * 10 + ",Y\n" * 10) == [
        "new.csv: 'size' is missing in 50% of the rows, against 0% in training.",
        "new.csv: 'code' is new to the model in 10 rows: 'Y'.",
    ]


UNSAVABLE = """
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

class Later(Ridge):
    def fit(self, X, y):
        self.link_ = lambda x: x
        return super().fit(X, y)

at_once = make_pipeline(FunctionTransformer(lambda x: x), Ridge())
"""


@pytest.mark.parametrize("name", ["at_once", "Later"])
def test_a_model_that_cannot_be_saved_is_refused_before_the_search(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(fitdoctor, "tune", lambda **_: pytest.fail("the search began"))
    (tmp_path / f"unsavable_{name}.py").write_text(UNSAVABLE)
    pd.DataFrame({"x": range(50), "y": np.arange(50) / 3}).to_csv("known.csv", index=False)
    with pytest.raises(InputError, match="cannot save this model"):
        run("tune", "known.csv", "--target=y", f"--model=unsavable_{name}:{name}", "--jobs=1", "--out=model.skops")
