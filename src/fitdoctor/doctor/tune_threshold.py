"""A decision threshold for the very model that `tune` returns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier

from fitdoctor.core.errors import InputError, listed
from fitdoctor.core.figures import counted
from fitdoctor.core.tuning import TunedThreshold
from fitdoctor.data.table import Table
from fitdoctor.doctor.dev_errors import dev_errors
from fitdoctor.doctor.error_results import ErrorAnalysis
from fitdoctor.doctor.errors import analyze_errors
from fitdoctor.doctor.setup import Setup
from fitdoctor.judge.costs import as_pair, checked_costs
from fitdoctor.judge.thresholds import Goal, choose_threshold
from fitdoctor.measure.final_fits import Ending
from fitdoctor.measure.predictions import Predictions
from fitdoctor.models.blend import answers_of

QUALITIES = ("precision", "recall", "f1")
OF_PROBABILITIES = ("brier", "log_loss", "roc_auc", "average_precision")  # metrics that no threshold moves


@dataclass(frozen=True)
class Met:
    model: Any  # with its threshold
    threshold: TunedThreshold
    errors: ErrorAnalysis  # of that very model, on the dev rows
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Demand:
    """Another fit's probabilities can lie otherwise, so the model is never refitted once it has its threshold."""

    setup: Setup
    goal: Goal
    positive: Any

    @classmethod
    def checked(cls, setup: Setup, shares: Goal, costs: Any, positive: Any) -> "Demand":
        if setup.study.task != "classification" or len(classes := np.unique(setup.train_y).tolist()) != 2:
            raise InputError("A required recall or precision, or costs, need a target with two classes.")
        if not hasattr(setup.recipe.origin.estimator, "predict_proba"):
            raise InputError("A threshold needs probabilities, and the model has no predict_proba. Use another.")
        pair = None if costs is None else as_pair(checked_costs(costs, classes), classes.index(positive))
        return cls(setup, replace(shares, costs=pair), positive)

    def ending(self, usual: Ending) -> Ending:
        fold = self.setup.study.scenes[0].fold
        note = (
            f"The model was trained on {counted(len(fold.train), 'row')}, and its threshold was chosen on "
            f"{len(fold.dev):,} others. It was not refitted, since that would move its probabilities."
        )
        return replace(usual, trainings=(np.sort(fold.train),), notes=(note, *usual.notes))

    def met_by(self, model: Any, test: Table | None) -> Met:
        study, rows, classes = self.setup.study, self.setup.study.scenes[0].fold.dev, model.classes_
        dev = study.split.dev_table.take(rows)
        proba = answers_of(model, dev.X, classes)
        scores = proba[:, list(classes).index(self.positive)]
        chosen = choose_threshold(
            dev.y == self.positive, scores, self.goal, weights=dev.weights, groups=dev.groups, seed=self.setup.seed
        )
        # scikit-learn's rule includes the threshold, and ours does not.
        above = float(np.nextafter(chosen.value, np.inf))
        model = FixedThresholdClassifier(
            model, threshold=above, pos_label=self.positive, response_method="predict_proba"
        )
        metrics, notes = chosen.metrics, chosen.notes
        if test is not None and (test.y == self.positive).any():
            said = model.predict(test.X)
            metrics = analyze_errors(
                test.y, said, positive=self.positive, task=study.task, sample_weight=test.weights, groups=test.groups
            ).metrics
        else:
            notes += (f"No test row is {listed([self.positive])}, so precision and recall are those of the dev rows.",)
        if not study.metric.name.endswith(OF_PROBABILITIES):
            notes += ("The steps' dev figures are by the likeliest class, and the test figure is at the threshold.",)
        threshold = TunedThreshold(self.positive, chosen.value, chosen.goal, {k: metrics[k] for k in QUALITIES})
        errors = dev_errors(self.setup, Predictions(rows, model.predict(dev.X), proba, classes), self.positive, chosen)
        return Met(model, threshold, errors, notes)


def positive_class(setup: Setup, named: Any) -> Any:
    """As the error analysis will settle it, but before the work, so that a slip does not waste it."""
    if setup.study.task == "regression":
        if named is not None:
            raise InputError("A positive class needs a target of classes. Leave it out, or set the task.")
        return None
    y = setup.train_y
    return analyze_errors(y, y, positive=setup.positive if named is None else named, task="classification").positive
