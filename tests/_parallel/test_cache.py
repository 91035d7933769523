import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer

import fitdoctor
from fitdoctor._evaluation import evaluator
from fitdoctor._io.json_results import to_json
from fitdoctor._parallel import cache

X, y = make_regression(100, 3, noise=5, random_state=0)
OWN_CODE = """
from sklearn.linear_model import Ridge
from functools import cache
SHIFT = 0
@cache
def shift():
    return SHIFT
def shifted(values):
    return values + shift()
class Own(Ridge):
    factor = 1
    def predict(self, X):
        return self.factor * shifted(super().predict(X)) + 0.5
"""


def curve(folder, model=None, X=X, y=y, **options):
    return fitdoctor.learning_curve(X, y, model or Ridge(), sizes=[20, 40], cache=folder, **{"n_jobs": 1} | options)


def reused(*notes):
    found = re.search(r"([\d,]+) fits? came from the cache", " ".join(notes))
    return int(found[1].replace(",", "")) if found else 0


def own(code=OWN_CODE):
    """As in a notebook, where a class has no source file."""
    exec(code, names := {"__name__": "__main__"})
    return names["Own"]()


def test_a_half_filled_cache_gives_the_same_diagnosis_under_any_packing(friedman, tmp_path, monkeypatch):
    X, y = friedman(150)
    labels = np.where(y > 14, "high", "low")
    first = fitdoctor.diagnose(X, labels, cache=tmp_path, n_jobs=1)
    for file in sorted(tmp_path.iterdir())[::2]:
        file.unlink()
    monkeypatch.setattr(evaluator, "JOB_SECONDS", 0)
    second, third = (fitdoctor.diagnose(X, labels, cache=tmp_path, n_jobs=cores) for cores in (2, 1))
    assert reused(*first.notes) == 0 < reused(*second.notes) < reused(*third.notes) == first.run.fits
    assert len({to_json(replace(found, notes=())) for found in (first, second, third)}) == 1


def test_tuning_resumes_its_search_and_refits_its_model(tmp_path):
    first, second = (fitdoctor.tune(X, y, Ridge(100), cache=tmp_path, n_jobs=1) for _ in range(2))
    assert reused(*second.notes) > 0
    assert (first.steps, first.test) == (second.steps, second.test)


@pytest.mark.parametrize(
    "change",
    [
        {"X": X + (np.arange(300).reshape(100, 3) == 151) * 1e-9},
        {"y": y[::-1]},
        {"sample_weight": np.arange(1, 101)},
        {"model": Ridge(2)},
        {"seed": 1},
        {"metric": "mae"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_change_of_data_model_split_or_metric_misses(tmp_path, change):
    curve(tmp_path)
    assert reused(curve(tmp_path, **change).caveat) == 0
    assert reused(curve(tmp_path, X=X.copy()).caveat) == 10


def test_another_version_misses(tmp_path, monkeypatch):
    curve(tmp_path)
    monkeypatch.setattr(cache, "version", lambda name: "99")
    assert reused(curve(tmp_path).caveat) == 0


@pytest.mark.parametrize(
    ("old", "new"), [("0.5", "0.6"), ("SHIFT = 0", "SHIFT = 1"), ("values +", "values -"), ("factor = 1", "factor = 2")]
)
def test_an_edit_to_the_users_code_misses_and_a_comment_does_not(tmp_path, old, new):
    curve(tmp_path, own())
    assert reused(curve(tmp_path, own(OWN_CODE.replace(old, new))).caveat) == 0
    assert reused(curve(tmp_path, own(f"# a comment\n{OWN_CODE}")).caveat) == 10


def test_the_code_of_a_scorer_counts(tmp_path):
    def scorer(power):
        return make_scorer(lambda true, said: np.mean(abs(true - said) ** power), greater_is_better=False)

    assert [reused(curve(tmp_path, metric=scorer(power)).caveat) for power in (1, 2, 1)] == [0, 0, 10]


def test_damaged_entries_are_made_again(tmp_path):
    first = curve(tmp_path)
    empty, cut, flipped, misplaced, sound, *_ = tmp_path.iterdir()
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-9])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    shutil.copy(sound, misplaced)
    second = curve(tmp_path)
    assert second.points == first.points
    assert "4 damaged files" in second.caveat
    assert reused(curve(tmp_path).caveat) == 10


def test_a_failure_is_tried_again(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Ridge, "fit", lambda *_, **__: np.ones(2**50))
        with pytest.raises(fitdoctor.InputError, match="allocate"):
            curve(tmp_path)
    assert len(curve(tmp_path).points) == 2


def test_a_folder_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    for place in (tmp_path / "file", tmp_path / "file" / "below", True):
        with pytest.raises(fitdoctor.InputError, match="folder"):
            curve(place)


def test_a_full_disk_costs_a_note(tmp_path, monkeypatch):
    def full(self, content):
        self.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    found = curve(tmp_path)
    assert found.points == curve(None).points
    assert "could not keep every fit: No space" in found.caveat
    assert not list(tmp_path.iterdir())


def test_a_model_that_cannot_be_hashed_costs_a_note(tmp_path):
    model = own()
    type(model).lock = threading.Lock()
    assert "cannot be hashed" in curve(tmp_path, model).caveat
