import importlib
import os
import threading
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_info

import fitdoctor
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor._evaluation.jobs import FitJob

X, y = make_regression(100, 3, random_state=0)


@pytest.fixture
def moody():
    """Defined here, so that it reaches the workers by value."""

    class Moody(RegressorMixin, BaseEstimator):
        def __init__(self, mood="fine", n_jobs=-1):
            self.mood = mood
            self.n_jobs = n_jobs

        def fit(self, X, y):
            if self.mood == "raises":
                raise RuntimeError("out of ideas")
            if self.mood == "dies":
                os._exit(1)
            if self.mood == "greedy":
                np.ones(2**50)
            if isinstance(self.mood, Path) and not self.mood.exists():
                self.mood.touch()
                os._exit(1)
            if self.mood == "hangs":
                threading.Event().wait()
            if self.n_jobs != 1 or any(pool["num_threads"] > 1 for pool in threadpool_info()):
                raise RuntimeError("oversubscribed")
            return self

        def predict(self, X):
            return np.full(len(X), np.nan if self.mood == "nan" else 0.0)

    return Moody


@pytest.mark.parametrize(
    ("mood", "cause"),
    [("raises", "out of ideas"), ("nan", "not finite"), ("dies", "process died"), ("greedy", "allocate")],
)
def test_a_failed_fit_is_a_finding_and_costs_no_other(moody, mood, cause):
    curve = fitdoctor.validation_curve(X, y, moody(), "mood", ["fine", mood], dev=(X, y), n_jobs=2)
    assert curve.x.tolist() == ["fine"]
    (finding,) = curve.findings
    assert finding.code == "failed_fit"
    assert cause in finding.message


def test_a_lone_small_fit_that_dies_by_chance_is_made_again_and_reported(moody, tmp_path):
    curve = fitdoctor.learning_curve(X, y, moody(tmp_path / "died"), dev=(X, y), sizes=[10], n_jobs=2)
    assert curve.x.tolist() == [10]
    (finding,) = curve.findings
    assert finding.code == "failed_fit"
    assert "1 worker died" in finding.message


@pytest.mark.parametrize(
    ("model", "rows", "safe"),
    [
        ("forest", 100, True),
        ("forest", 100_000, False),
        ("linear", 100_000, True),
        (SVR(), 100, False),
        (make_pipeline(StandardScaler(), Ridge()), 100, True),
        (make_pipeline(FunctionTransformer(lambda X: X), Ridge()), 100, False),
    ],
)
def test_only_small_fits_of_known_models_may_run_in_this_process(model, rows, safe):
    experiment = set_up(UserData(*make_regression(rows, 5), Roles()), model, Options(n_jobs=2))
    job = FitJob(experiment.evaluator.contexts[0], (experiment.learner,), (experiment.evaluator.full.rows,))
    assert (job.resources.interruptible and job.light) is safe


def test_workers_follow_a_module_that_was_edited_between_runs(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    errors = []
    for said in (0, 1000):
        code = "from sklearn.linear_model import Ridge\nclass Edited(Ridge):\n    def predict(self, X):\n"
        (tmp_path / "edited.py").write_text(f"{code}        return 0 * X[:, 0] + {said}\n")
        model = importlib.reload(importlib.import_module("edited")).Edited()
        errors.append(fitdoctor.learning_curve(X, y, model, dev=(X, y), sizes=[10, 20], n_jobs=2).dev)
    np.testing.assert_allclose(errors, [[np.mean((y - said) ** 2)] * 2 for said in (0, 1000)])


def test_the_threading_backend_is_declined_aloud():
    with joblib.parallel_config(backend="threading"):
        curve = fitdoctor.learning_curve(X, y, SVR(), sizes=[10, 20], n_jobs=2)
    assert curve.points == fitdoctor.learning_curve(X, y, SVR(), sizes=[10, 20], n_jobs=2).points
    assert "Threading backend was not used" in curve.caveat


def test_the_budget_stops_a_fit_that_never_ends(moody):
    experiment = set_up(UserData(X, y, Roles()), moody("hangs"), Options(budget=1, n_jobs=2))
    assert experiment.evaluator.evaluate([(experiment.learner, experiment.evaluator.full)]) == [None]


def test_a_budget_that_is_gone_at_once_still_measures_the_model_and_says_so(friedman):
    found = fitdoctor.diagnose(*friedman(300), budget=1e-6, n_jobs=1)
    assert found.verdict == "inconclusive"
    assert found.dev.value > 0
    assert {remedy.status for remedy in found.remedies} == {"forecast", "untested"}
    assert any("budget" in note for note in found.notes)


def test_a_model_that_cannot_cross_processes_runs_here_and_says_so(moody):
    moody.lock = threading.Lock()
    curve = fitdoctor.learning_curve(X, y, moody(), sizes=[10, 20], n_jobs=2)
    assert curve.x.tolist() == [10, 20]
    assert "one core" in curve.caveat


def test_progress_shows_on_a_terminal_only(capsys, monkeypatch):
    fitdoctor.learning_curve(X, y, fitdoctor.LinearRegressor(), n_jobs=1)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    fitdoctor.learning_curve(X, y, fitdoctor.LinearRegressor(), n_jobs=1)
    assert "30/30 fits" in capsys.readouterr().err


@pytest.mark.parametrize(("n_jobs", "budget", "early"), [(2, None, True), (1, None, False), (2, 600, False)])
def test_other_work_is_done_once_and_early_only_beside_workers_without_a_budget(n_jobs, budget, early):
    experiment, done = set_up(UserData(X, y, Roles()), SVR(), Options(n_jobs=n_jobs, budget=budget)), []
    with experiment.running() as runner:
        result = runner.meanwhile(lambda: done.append(1) or "found")
        experiment.evaluator.evaluate([(experiment.learner, experiment.evaluator.full)])
        assert len(done) == early
        assert (result(), result(), len(done)) == ("found", "found", 1)


def test_a_step_that_writes_to_its_input_gets_a_fresh_dev_frame_for_every_fit():
    frame = pd.DataFrame(10 + 5 * X, columns=["a", "b", "c"])
    in_place, copying = (
        fitdoctor.learning_curve(frame, y, make_pipeline(StandardScaler(copy=copy), Ridge()), dev=(frame, y), n_jobs=1)
        for copy in (False, True)
    )
    np.testing.assert_allclose(in_place.dev, copying.dev)
