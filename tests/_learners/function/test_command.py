import json

import pandas as pd
import pytest

SCRIPT = """
from sklearn.linear_model import Ridge


def train(X, y, *, grip=5, weight_decay=1.0):
    print("epoch 1")
    return Ridge(weight_decay * 10.0**grip).fit(X, y)


def broken(X, y):
    return {}["missing"]
"""


@pytest.fixture
def run(command, line, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    pd.DataFrame(line[0], columns=list("abcd")).assign(y=line[1]).to_csv(tmp_path / "rows.csv", index=False)
    return lambda verb, *flags, **options: command(verb, "rows.csv", "--target", "y", *flags, **options)


def test_a_diagnosis_takes_settings_and_keeps_prints_out_of_its_json(run, tmp_path, monkeypatch, line):
    flags = ["--set", "weight_decay=2", "--search", "grip=6,5,0", "--max-fits", 6, "--json", "-"]
    done = run("diagnose", "--function", "script:train", *flags)
    found = json.loads(done.stdout)
    assert (found["verdict"], found["remedies"][0]["settings"]["grip"]) == ("high_bias", 0)
    assert "epoch 1" in done.stderr
    monkeypatch.syspath_prepend(tmp_path)
    exec(found["remedies"][0]["code"], names := {})
    assert names["model"](*line).score(*line) > 0.9


def test_tuning_gives_settings_and_saves_no_model(run):
    done = run("tune", "--function", "script:train", "--set", "grip=4", "--json", "-")
    assert json.loads(done.stdout)["settings"]["weight_decay"] < 1


def test_a_first_fit_that_raises_shows_the_users_own_frames(run):
    done = run("diagnose", "--function", "script:broken", status=2)
    assert 'script.py", line 11, in broken' in done.stderr
    assert "KeyError: 'missing'" in done.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["diagnose", "--function", "script:train", "--model", "knn"], "Choose one"),
        (["diagnose", "--function", "script:train", "--set", "grop=1"], "Did you mean 'grip'"),
        (["tune", "--function", "script:train", "--out", "m.skops"], "Leave out --out"),
        (["tune"], "--out model.skops"),
    ],
)
def test_flags_that_do_not_go_together(run, flags, words):
    assert words in run(*flags, status=2).stderr
