"""A model that scikit-learn knows nothing of goes through the whole method by the `Learner` protocol alone."""

import os
from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import fitdoctor
from fitdoctor._core.measurements import Inputs
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.remedies import RICHER_MODEL
from fitdoctor._evaluation import experiment
from fitdoctor._learners import Direction, Learner, Trained
from fitdoctor._learners.protocol import Traits
from fitdoctor._parallel.resources import Resources

IN_THIS_PROCESS = Resources(portable=False, one_thread=False, quiet=False)


@dataclass(frozen=True, eq=False)
class Polynomial(Learner):
    degree: int = 1
    resources: Resources = IN_THIS_PROCESS
    seen: list = field(default_factory=list)
    name, traits, estimator = "a polynomial", Traits(), None
    key = detail = code = property(lambda self: f"degree={self.degree}")
    params = property(lambda self: {"degree": self.degree})

    def fit(self, train):
        print("training")
        self.seen.append((os.getpid(), max(pool["num_threads"] for pool in threadpool_info())))
        weights = np.polyfit(train.X[:, 0], train.y, self.degree)
        return SimpleNamespace(predict=lambda X: np.polyval(weights, X[:, 0]))

    def fit_predict(self, train, predict, *, whole_model=False):
        model = self.fit(train)
        return Trained([Predictions.of_model(model, table.X) for table in predict], Inputs(1), 0.001)

    def candidates(self, problem, scope="family"):
        richer = tuple(self.with_params({"degree": self.degree + step}) for step in (1, 2))
        direction = Direction(RICHER_MODEL, self, richer, hyperparameter="degree", start_value=self.degree)
        return [direction] if scope == "family" else []

    def with_params(self, params):
        return replace(self, **params)

    def with_each(self, hyperparameter, values):
        return [self.with_params({hyperparameter: value}) for value in values]

    def reseeded(self):
        return self


@pytest.fixture(autouse=True)
def learners_as_models(monkeypatch):
    monkeypatch.setattr(experiment, "model_spec", lambda model: SimpleNamespace(task=None, learner=lambda *_: model))


@pytest.fixture
def parabola():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (400, 1))
    return X, X[:, 0] ** 2 + rng.normal(0, 0.1, 400)


def test_it_is_diagnosed_and_tuned(parabola):
    diagnosis = fitdoctor.diagnose(*parabola, Polynomial(), n_jobs=1)
    assert (diagnosis.verdict, diagnosis.remedies[0].kind) == ("high_bias", "richer_model")
    assert diagnosis.dev.value - diagnosis.remedies[0].gain.value == pytest.approx(0.1**2, rel=0.3)
    assert diagnosis.validation_curves[0].x.tolist() == [1, 2, 3]
    assert fitdoctor.tune(*parabola, Polynomial(), n_jobs=1).test.value == pytest.approx(0.1**2, rel=0.4)


def test_its_resources_decide_its_process_threads_and_output(parabola, capsys):
    left_alone, managed = Polynomial(), Polynomial(resources=Resources(user_code=True))
    with threadpool_limits(2):
        fitdoctor.learning_curve(*parabola, left_alone, sizes=[50], n_jobs=2)
        assert set(left_alone.seen) == {(os.getpid(), 2)}
        assert capsys.readouterr().out == "training\n" * 5
        fitdoctor.learning_curve(*parabola, managed, sizes=[50], n_jobs=1)
        assert set(managed.seen) == {(os.getpid(), 1)}
        assert not capsys.readouterr().out
