"""Fits that idle workers make before they are asked for."""

import os
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitdoctor
from fitdoctor._data.dataset import UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity
from fitdoctor._evaluation.experiment import Options, set_up

X, y = make_friedman1(200, 5, random_state=0)
SLOW, DEADLY = 77, 33  # training rows


@pytest.fixture
def logged(tmp_path):
    """A model that writes down each fit's rows. Defined here, so that it reaches the workers by value."""

    class Logged(RegressorMixin, BaseEstimator):
        def __init__(self, log="", awaited=0):
            self.log = log
            self.awaited = awaited

        def fit(self, X, y):
            log = Path(self.log)
            with log.open("a") as file:
                file.write(f"{len(y)}\n")
            if len(y) == 33 and log.read_text().split().count("33") == 1:
                os._exit(1)
            for _ in range(600 * (len(y) == 77)):  # it holds its worker until the other has done its part
                if str(self.awaited) in log.read_text().split():
                    break
                time.sleep(0.05)
            self.mean_ = y.mean()
            return self

        def predict(self, X):
            return np.full(len(X), self.mean_)

    def experiment_with(awaited=0, **options):
        model = Logged(str(tmp_path / "log"), awaited)
        return set_up(UserData(X, y, Roles()), model, Options(**{"n_jobs": 2, **options}))

    return experiment_with, lambda: sorted(map(int, (tmp_path / "log").read_text().split()))


def in_turn(learner, *sizes):
    return lambda evaluator: [evaluator.evaluate([(learner, Fidelity(1, rows))])[0] for rows in sizes]


def test_an_idle_worker_follows_a_chain_of_fits_and_none_is_made_twice(logged):
    experiment_with, fitted = logged
    experiment = experiment_with(awaited=40)
    evaluator, chain = experiment.evaluator, in_turn(experiment.learner, 20, 30, 40)
    with experiment.running() as runner:
        with evaluator.working_ahead(chain):
            in_turn(experiment.learner, SLOW)(evaluator)
        assert (fitted(), runner.fits) == ([20, 30, 40, SLOW], 1)
        assert [each.rows for each in chain(evaluator)] == [20, 30, 40]
        assert (fitted(), runner.fits) == ([20, 30, 40, SLOW], 4)


def test_a_fit_that_is_under_way_is_waited_for(logged):
    experiment_with, fitted = logged
    experiment = experiment_with(awaited=21)
    evaluator, learner = experiment.evaluator, experiment.learner
    with experiment.running(), evaluator.working_ahead(in_turn(learner, SLOW)):
        for rows in range(10, 21):
            in_turn(learner, rows)(evaluator)
        results = evaluator.evaluate([(learner, Fidelity(1, rows)) for rows in (SLOW, 21)])
    assert [each.rows for each in results] == [SLOW, 21]
    assert fitted() == [*range(10, 22), SLOW]


def test_a_fit_that_killed_its_worker_is_made_again_when_asked_for_and_reported(logged):
    experiment_with, fitted = logged
    experiment = experiment_with(awaited=DEADLY)
    evaluator, deadly = experiment.evaluator, in_turn(experiment.learner, DEADLY)
    with experiment.running() as runner:
        with evaluator.working_ahead(deadly):
            in_turn(experiment.learner, SLOW)(evaluator)
        assert isinstance(deadly(evaluator)[0], Evaluation)
        assert "1 worker died" in runner.findings[0].message
    assert fitted() == [DEADLY, DEADLY, SLOW]


@pytest.mark.parametrize("options", [{"n_jobs": 1}, {"budget": 600}, {"cache": "cache"}], ids=str)
def test_nothing_is_made_ahead_on_one_core_or_with_a_budget_or_a_cache(logged, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    experiment_with, fitted = logged
    experiment = experiment_with(**options)
    with experiment.running(), experiment.evaluator.working_ahead(in_turn(experiment.learner, 20)):
        in_turn(experiment.learner, 50, 51, 52)(experiment.evaluator)
    assert fitted() == [50, 51, 52]


def test_a_diagnosis_with_new_features_is_the_same_with_and_without_idle_workers():
    X, y = make_friedman1(900, 6, random_state=0)
    one, two = (fitdoctor.diagnose(X, y, make_pipeline(StandardScaler(), Ridge()), n_jobs=n) for n in (1, 2))
    assert any(each.kind == "new_features" and each.status == "helps" for each in one.remedies)
    assert [(each.code, each.gain) for each in one.remedies] == [(each.code, each.gain) for each in two.remedies]
    assert (one.curve, one.run.fits) == (two.curve, two.run.fits)
