"""A model's predictions for the dev rows, pooled over the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.core.bootstrap import Floats
from fitdoctor.core.measurements import Result
from fitdoctor.core.rows import Rows
from fitdoctor.measure.fitting import Entry, Scene
from fitdoctor.measure.kept import KeptFit
from fitdoctor.measure.study import Study


@dataclass(frozen=True, eq=False)
class Predictions:
    rows: Rows  # of the dev table
    predicted: Any
    proba: Floats | None = None
    classes: Any = None  # the columns of `proba`


def watch(study: Study, entry: Entry) -> None:
    """From now on, the fits of this model hold their dev predictions. Call it before the first fit."""
    classes = np.unique(study.split.table.y) if study.task == "classification" else None
    study.keep([replace(scene, watched=entry.key, classes=classes) for scene in study.scenes])


def pooled(scenes: Sequence[Scene], result: Result) -> Predictions | None:
    """None where the fits kept none."""
    fits = [fit for fit in result.fits if isinstance(fit, KeptFit)]
    answers = [fit.answers for fit in fits if fit.answers is not None]
    labels = [fit.labels for fit in fits if fit.labels is not None]
    if len(scenes) not in (len(answers), len(labels)):
        return None
    return from_answers(scenes, np.vstack(answers) if answers else None, np.concatenate(labels) if labels else None)


def from_answers(scenes: Sequence[Scene], answers: Any, labels: Rows | None = None) -> Predictions:
    rows, classes = np.concatenate([scene.fold.dev for scene in scenes]), scenes[0].classes
    if classes is None:
        return Predictions(rows, answers[:, 0])
    return Predictions(rows, classes[answers.argmax(axis=1) if labels is None else labels], answers, classes)
