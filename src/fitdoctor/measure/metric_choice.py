"""From the user's `metric` to a Metric that suits the task and the model."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fitdoctor.core.errors import InputError, listed, suggestion
from fitdoctor.core.metrics import METRICS, Metric, binary_brier
from fitdoctor.core.quick_scores import quick_scorer
from fitdoctor.core.results import Task
from fitdoctor.core.scorers import ScorerMetric
from fitdoctor.data.labels import Classes, default_positive
from fitdoctor.data.table import Table
from fitdoctor.measure.splits import Split

# Scorers that are one of our own metrics, which give exact per-row losses.
ALIASES = {
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
    "accuracy": "error",
    "neg_brier_score": "brier",
    "neg_log_loss": "log_loss",
}
# Scorers that take the label 1 for the positive class, and what they read from the model.
NEED_POSITIVE_CLASS = {
    "f1": (metrics.f1_score, "predict"),
    "precision": (metrics.precision_score, "predict"),
    "recall": (metrics.recall_score, "predict"),
    "jaccard": (metrics.jaccard_score, "predict"),
    "average_precision": (metrics.average_precision_score, ("decision_function", "predict_proba")),
}
LEAST_SHARE_FOR_ERROR_RATE = 0.1  # where a class is rarer, ignoring it scores well
TRIAL_ROWS = 200


def task_of_metric(metric: Any) -> Task | None:
    ours = METRICS.get(ALIASES.get(metric, metric)) if isinstance(metric, str) else None
    return ours.task if ours else None


def choose_metric(metric: Any, task: Task, model: Any, table: Table, named: Any = None) -> tuple[Metric, list[str]]:
    """The metric, and notes on what was decided for the user. `named` is the positive class, if they gave one."""
    shares = pd.Series(table.y).value_counts(normalize=True) if task == "classification" else pd.Series([], dtype=float)
    notes = []
    if metric is None:
        if task == "regression" or hasattr(model, "predict_proba"):
            metric = "mse" if task == "regression" else "brier"
        else:
            metric = "error" if shares.min() * len(shares) / 2 >= LEAST_SHARE_FOR_ERROR_RATE else "balanced_accuracy"
            notes.append(f"The model gives no probabilities, so the metric is {metric} and not the Brier score.")
    if callable(metric):
        return _from_scorer(_name_of(metric), metric, task, table), notes
    if not isinstance(metric, str):
        raise InputError(f"metric must be a name or a scikit-learn scorer, not {metric!r}.")
    if (name := ALIASES.get(metric, metric)) in METRICS:
        return _own_metric(name, task, model, len(shares)), notes
    if name not in metrics.get_scorer_names():
        raise InputError(f"Unknown metric {name!r}. {suggestion(name, [*METRICS, *metrics.get_scorer_names()])}")
    scorer, positive = metrics.get_scorer(name), shares.index.max() if len(shares) == 2 else None
    if name in NEED_POSITIVE_CLASS and len(shares) == 2:
        positive = _positive_class(table.y, named)
        score, response = NEED_POSITIVE_CLASS[name]
        scorer = metrics.make_scorer(score, response_method=response, pos_label=positive)
        notes.append(f"The positive class is {listed([positive])}.")
    about = positive if name in NEED_POSITIVE_CLASS else None
    return replace(_from_scorer(name, scorer, task, table), quick=quick_scorer(name, positive), positive=about), notes


def _positive_class(y: Any, named: Any) -> Any:
    """The label 1, as in scikit-learn. Without one, the class that the error analysis would take."""
    classes = Classes(pd.unique(y))
    if named is not None:
        return classes.labels[classes.place(named, "The positive class")]
    place = classes.labels.index(1) if 1 in classes.labels else default_positive(classes, classes.codes(y), None, False)
    return classes.labels[place]


def check_scorable(metric: Metric, split: Split) -> None:
    """A score such as ROC AUC needs every class on both sides, which a rare class may be in no fold."""
    if not isinstance(metric, ScorerMetric):
        return
    y, dev_y = split.table.y, split.dev_table.y
    classes = np.unique(np.concatenate([y[split.folds[0].train], dev_y[split.folds[0].dev]]))
    on_both_sides = [(np.intersect1d(y[fold.train], dev_y[fold.dev]), fold.dev) for fold in split.folds]
    shared, rows = max(on_both_sides, key=lambda pair: len(pair[0]))
    if not len(absent := np.setdiff1d(classes, shared)):
        return
    dev = split.dev_table.take(rows[np.isin(dev_y[rows], shared)])
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        if np.isfinite(metric.scorer(_KnowsClasses(dev.y, classes), dev.X, dev.y)):
            return
    raise InputError(
        f"{metric.name.removeprefix('1 − ')} needs every class in both train and dev, and {listed(absent)} cannot be. "
        "Collect more such rows, merge or drop them, or use a metric such as 'log_loss'."
    )


def _own_metric(name: str, task: Task, model: Any, classes: int) -> Metric:
    metric = METRICS[name]
    if metric.task != task:
        suitable = listed(other.name for other in METRICS.values() if other.task == task)
        raise InputError(f"The metric {name!r} is for {metric.task}, but the task is {task}. Use one of {suitable}.")
    if metric.needs_probabilities and not hasattr(model, "predict_proba"):
        raise InputError(f"The metric {name!r} needs probabilities, and the model has no predict_proba. Use 'error'.")
    return replace(metric, per_row=binary_brier) if name == "brier" and classes == 2 else metric


class _KnowsAmounts(RegressorMixin, BaseEstimator):
    def __init__(self, y: Any) -> None:
        self.y = y

    def predict(self, X: Any) -> Any:
        return self.y


class _KnowsClasses(ClassifierMixin, BaseEstimator):
    def __init__(self, y: Any, classes: Any) -> None:
        self.y = y
        self.classes = self.classes_ = classes

    def predict(self, X: Any) -> Any:
        return self.y

    def predict_proba(self, X: Any) -> Any:
        return (self.y[:, None] == self.classes_).astype(float)

    def decision_function(self, X: Any) -> Any:
        scores = 2 * self.predict_proba(X) - 1
        return scores[:, 1] if len(self.classes_) == 2 else scores


def _from_scorer(name: str, scorer: Any, task: Task, table: Table) -> ScorerMetric:
    """Scores a perfect model, which shows whether the scorer suits the task and where its scale ends."""
    one_of_each = np.flatnonzero(~pd.Series(table.y).duplicated()) if task == "classification" else np.arange(0)
    rows = table.take(np.union1d(one_of_each, np.arange(min(len(table), TRIAL_ROWS))))
    oracle = _KnowsAmounts(rows.y) if task == "regression" else _KnowsClasses(rows.y, np.unique(rows.y))
    weighted = {} if rows.weights is None else {"sample_weight": rows.weights}
    from_sklearn = type(scorer).__module__.startswith("sklearn")
    if getattr(scorer, "__module__", "").startswith("sklearn.metrics") and not from_sklearn:
        raise InputError(f"{name} is a metric function, not a scorer. Wrap it in sklearn.metrics.make_scorer.")
    try:
        with warnings.catch_warnings(action="ignore"):
            best = float(scorer(oracle, rows.X, rows.y, **weighted))
    except Exception as error:
        raise InputError(
            f"The metric {name!r} does not suit this {task} task ({str(error).strip().rstrip('.')}). Choose another."
        ) from error
    if abs(best) < 1e-6:
        return ScorerMetric(name.removeprefix("neg_"), scorer, 0.0, reads_columns=not from_sklearn)
    if abs(best - 1) < 1e-6:
        return ScorerMetric(f"1 − {name}", scorer, 1.0, reads_columns=not from_sklearn)
    raise InputError(
        f"The metric {name!r} gives a perfect model {best:.3g}, so it cannot be read as an error. "
        "Use a score whose best is 1, or a negated loss whose best is 0."
    )


def _name_of(scorer: Any) -> str:
    if hasattr(scorer, "__name__"):
        return str(scorer.__name__)
    text = repr(scorer)
    return text.removeprefix("make_scorer(").split(",")[0] if text.startswith("make_scorer(") else type(scorer).__name__
