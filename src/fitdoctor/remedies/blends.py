"""The best blend of a contest's candidates, and a dev error for it that the choice does not flatter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from threadpoolctl import threadpool_limits

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.measurements import Result
from fitdoctor.core.metrics import LEAST_PROBABILITY
from fitdoctor.core.rows import Rows
from fitdoctor.judge.blending import Mix, best_mix
from fitdoctor.measure.kept import KeptFit
from fitdoctor.measure.ordering import bundles_of
from fitdoctor.measure.predictions import Predictions, from_answers, pooled
from fitdoctor.measure.study import Study
from fitdoctor.models.blend import sharpened
from fitdoctor.remedies.contest import Candidate, Contest

MOST_RIVALS_OF_A_FAMILY = 6  # more of one family add noise to the weights, and no diversity
PARTS = 5
POWERS = (1.0, 1.15, 1.3, 1.5, 2.0)
LEAST_POWER_GAIN = 0.003  # of the error; less is noise


@dataclass(frozen=True)
class Choice:
    members: list[Candidate]
    weights: list[float]
    power: float = 1.0


class Blender:
    def __init__(self, contest: Contest, seconds: float) -> None:
        """`seconds` is the time that the members' final fits should keep to."""
        self._contest, self._seconds, self._scenes = contest, seconds, contest.study.scenes
        self._pool = list(_best_of_each_family(contest))
        self._answers = np.stack([_answers_of(candidate) for candidate in self._pool])
        dev = self._scenes[0].dev_table
        self._rows = np.concatenate([scene.fold.dev for scene in self._scenes])
        y, self._classes = dev.y[self._rows], self._scenes[0].classes
        self._truth = y[:, None] if self._classes is None else (y[:, None] == self._classes).astype(float)
        self._weights = np.ones(len(y)) if dev.weights is None else dev.weights[self._rows]

    def choice(self) -> Choice:
        mix, power = self._chosen_on(np.arange(len(self._rows)))
        order = np.argsort(-mix.weights, kind="stable")
        return Choice([self._pool[k] for k in mix.members[order]], mix.weights[order].tolist(), power)

    def cross_fitted(self) -> tuple[Result, Result]:
        """The errors of choosing a blend and of choosing one model, each on dev rows that had no say in the choice."""
        parts = bundles_of(self._scenes[0].dev_table, self._rows, PARTS)
        if not parts.any():
            raise ValueError("there are too few dev rows")
        blended, single = np.empty_like(self._answers[0]), np.empty_like(self._answers[0])
        for held in parts == np.unique(parts)[:, None]:
            others = np.flatnonzero(~held)
            mix, power = self._chosen_on(others)
            blended[held] = sharpened(self._averaged(mix)[held], power)
            single[held] = min(self._answers, key=lambda answers: self._error(answers, others))[held]
        return self._scored(blended), self._scored(single)

    def _chosen_on(self, rows: Rows) -> tuple[Mix, float]:
        def overtime(members: Rows) -> float:
            return self._contest.final_seconds([self._pool[k].recipe for k in members]) - self._seconds

        residuals = self._answers[:, rows] - self._truth[rows]
        with threadpool_limits(1):  # so that sums come out the same on any number of cores
            mix = best_mix(residuals, self._weights[rows], self._contest.study.metric.name == "mae", overtime)
        if self._classes is None or len(mix.members) == 1:
            return mix, 1.0
        averaged = self._averaged(mix)
        errors = [self._error(sharpened(averaged, power), rows) for power in POWERS]
        return mix, POWERS[int(np.argmin(errors))] if min(errors) < (1 - LEAST_POWER_GAIN) * errors[0] else 1.0

    def _averaged(self, mix: Mix) -> Floats:
        return np.einsum("m,mrc->rc", mix.weights, self._answers[mix.members])

    def _error(self, answers: Floats, rows: Rows) -> float:
        """The metric where it is smooth, and squared error in place of the others."""
        metric, said, truth = self._contest.study.metric.name, answers[rows], self._truth[rows]
        if metric == "log_loss":
            losses = -np.log(np.maximum((said * truth).sum(axis=1), LEAST_PROBABILITY))
        else:
            losses = (np.abs(said - truth) if metric == "mae" else np.square(said - truth)).sum(axis=1)
        return float(np.average(losses, weights=self._weights[rows]))

    def _scored(self, answers: Floats) -> Result:
        """By the study's own metric, on the same bundles as every candidate, so that differences are paired."""
        model = _GivenAmounts() if self._classes is None else _GivenProbabilities(self._classes)
        ends = np.cumsum([len(scene.fold.dev) for scene in self._scenes])
        like, fits = self._pool[0].result, []
        for scene, fit, said in zip(self._scenes, like.fits, np.split(answers, ends[:-1]), strict=True):
            dev, rows = scene.dev_table, scene.fold.dev
            weights = None if dev.weights is None else dev.weights[rows]
            bundles = bundles_of(dev, rows, scene.dev_bundles)
            fits.append(replace(fit, dev=scene.metric.losses(model, said, dev.y[rows], weights, bundles)))
        return Result(tuple(fits), like.rows)


def predictions_by(study: Study, choice: Choice) -> Predictions | None:
    """For the dev rows, where the members' fits kept theirs."""
    if len(choice.members) == 1:
        return pooled(study.scenes, choice.members[0].result)
    answers = np.average([_answers_of(member) for member in choice.members], axis=0, weights=choice.weights)
    return from_answers(study.scenes, sharpened(answers, choice.power))


def _best_of_each_family(contest: Contest) -> Iterator[Candidate]:
    taken: list[type] = []
    for candidate in sorted(contest.candidates.values(), key=lambda each: (each.error, each.recipe.code)):
        if taken.count(family := type(candidate.recipe.origin.core.estimator)) < MOST_RIVALS_OF_A_FAMILY:
            taken.append(family)
            yield candidate


def _answers_of(candidate: Candidate) -> Floats:
    return np.vstack(
        [fit.answers for fit in candidate.result.fits if isinstance(fit, KeptFit) and fit.answers is not None]
    )


class _GivenAmounts(RegressorMixin, BaseEstimator):
    """Stands in for a model, and takes its answers in place of X."""

    def predict(self, answers: Floats) -> Floats:
        return answers[:, 0]


class _GivenProbabilities(ClassifierMixin, BaseEstimator):
    def __init__(self, classes_: Any) -> None:
        self.classes_ = classes_

    def predict_proba(self, answers: Floats) -> Floats:
        return answers

    def predict(self, answers: Floats) -> Any:
        return self.classes_[answers.argmax(axis=1)]
