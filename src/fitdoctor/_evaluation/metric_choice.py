"""From the user's `metric` to a Metric that suits the task and the model."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn import metrics

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._core.measurements import Failure
from fitdoctor._core.metrics import METRICS, WITH_PARAMETER, Metric, RowMetric, metric_for, row_metric
from fitdoctor._core.objectives import ABSOLUTE, GAMMA, POISSON, Objective, deviance, pinball
from fitdoctor._core.predictions import Predictions, classes_in
from fitdoctor._core.types import Array, Label, Task
from fitdoctor._data.labels import Classes, default_positive
from fitdoctor._data.splits import Split
from fitdoctor._data.table import Table
from fitdoctor._evaluation.quick_scores import OF_RANKS, quick_scorer, quick_scorer_of_labels
from fitdoctor._evaluation.scorers import Scorer, ScorerMetric, replay
from fitdoctor._learners import attempt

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


def task_of_metric(metric: object) -> Task | None:
    return known.task if (known := row_metric(metric)) else None


def own_metric(objective: Objective) -> tuple[str | None, list[str]]:
    """Where the user names no metric: that of the model's objective, if it is no usual one, and a note that says so."""
    if objective.kind == "other":
        return None, ["The model has an objective that fitdoctor cannot score. If MSE is not its aim, name a metric."]
    if objective.is_mean:
        return None, []
    metric = metric_for(objective)
    return metric.name, [f"The metric is the {metric.label}, since that is what the model is trained to lower."]


def choose_metric(
    metric: str | Scorer | None, task: Task, probabilities: bool, table: Table, positive: Label | None = None
) -> tuple[Metric, list[str]]:
    """The metric, and notes on what was decided for the user. `probabilities` is whether the model gives them."""
    shares = pd.Series(table.y.ravel() if task == "classification" else []).value_counts(normalize=True)
    notes = []
    if metric is None and (task == "regression" or probabilities):
        metric = "mse" if task == "regression" else "brier"
    elif metric is None:
        for_rare = "f1_macro" if table.labels else "balanced_accuracy"
        metric = "error" if shares.min() * len(shares) / 2 >= LEAST_SHARE_FOR_ERROR_RATE else for_rare
        notes.append(f"The model gives no probabilities, so the metric is {metric} and not the Brier score.")
    if callable(metric):
        return _from_scorer(_name_of(metric), metric, task, table), notes
    if not isinstance(metric, str):
        raise InputError(f"metric must be a name or a scikit-learn scorer, not {metric!r}.")
    # Of several labels, scikit-learn's accuracy counts only the rows that have them all right.
    if (known := row_metric(metric)) and not (table.labels and metric == "accuracy"):
        _check_suits(known, task, probabilities)
        if not known.objective.allows(table.y):
            least = "above 0" if known.objective.power >= 2 else "from 0 upward"
            raise InputError(
                f"The {known.label} needs targets {least}, and one is {table.y.min():g}. Use another metric."
            )
        notes += [f"The {known.label} is a mean over the {len(table.labels):,} labels."] * bool(table.labels)
        return replace(known, loss=known.binary_loss) if known.binary_loss and len(shares) == 2 else known, notes
    if metric not in metrics.get_scorer_names():
        names = [*METRICS, *WITH_PARAMETER, *metrics.get_scorer_names()]
        raise InputError(f"Unknown metric {metric!r}. {suggestion(metric, names)}")
    if table.labels:
        chosen = _from_scorer(metric, metrics.get_scorer(metric), task, table)
        return replace(chosen, quick=quick_scorer_of_labels(metric)), notes
    if metric in NEED_POSITIVE_CLASS and len(shares) == 2:
        positive, (score, response) = _positive_class(table.y, positive), NEED_POSITIVE_CLASS[metric]
        notes.append(f"The positive class is {listed([positive])}.")
        chosen = _from_scorer(
            metric, metrics.make_scorer(score, response_method=response, pos_label=positive), task, table
        )
        return replace(chosen, quick=quick_scorer(metric, positive), positive=positive), notes
    quick = quick_scorer(metric, shares.index.max() if len(shares) == 2 else None)
    return replace(_from_scorer(metric, metrics.get_scorer(metric), task, table), quick=quick), notes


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
        if np.isfinite(metric.scorer(replay(_perfect(dev.y, classes)), dev.X, dev.y)):
            return
    raise InputError(
        f"{metric.name.removeprefix('1 − ')} needs every class in both train and dev, and {listed(absent)} cannot be. "
        "Collect more such rows, merge or drop them, or use a metric such as 'log_loss'."
    )


def _check_suits(metric: RowMetric, task: Task, probabilities: bool) -> None:
    name = metric.name
    if metric.task != task:
        suitable = listed(other.name for other in METRICS.values() if other.task == task)
        raise InputError(f"The metric {name!r} is for {metric.task}, but the task is {task}. Use one of {suitable}.")
    if metric.needs_probabilities and not probabilities:
        raise InputError(f"The metric {name!r} needs probabilities, and the model has no predict_proba. Use 'error'.")


def _positive_class(y: Array, named: Label | None) -> Label:
    """The label 1, as in scikit-learn. Without one, the class that the error analysis would take."""
    classes = Classes(pd.unique(y))
    if named is not None:
        return classes.labels[classes.place(named, "The positive class")]
    place = classes.labels.index(1) if 1 in classes.labels else default_positive(classes, classes.codes(y), None, False)
    return classes.labels[place]


def _perfect(y: Array, classes: Array | None) -> Predictions:
    if classes is None:
        return Predictions({"predict": lambda: y})
    proba = (y if y.ndim == 2 else y[:, None] == classes).astype(float)
    scores = 2 * (proba[:, 1] if classes.shape == (2,) else proba) - 1
    return Predictions(
        {"predict": lambda: y, "predict_proba": lambda: proba, "decision_function": lambda: scores}, classes
    )


def _wrong_predictions(y: Array, classes: Array | None) -> list[Array]:
    """Only values that the target has, so that any metric is defined for them."""
    values = np.unique(y if classes is None else classes)
    return [
        np.roll(values, len(values) // 2)[values.searchsorted(y)],
        *(np.full_like(y, each) for each in values[[0, -1]]),
    ]


def _trial_rows(table: Table, task: Task) -> Table:
    """With every class, and with both values of every label."""
    if table.labels:
        rows = table.take(np.arange(min(len(table), TRIAL_ROWS)))
        return replace(rows, y=np.add.outer(np.arange(len(rows)), np.arange(len(table.labels))) % 2)
    one_of_each = np.flatnonzero(~pd.Series(table.y).duplicated()) if task == "classification" else np.arange(0)
    return table.take(np.union1d(one_of_each, np.arange(min(len(table), TRIAL_ROWS))))


def _from_scorer(name: str, scorer: Scorer, task: Task, table: Table) -> ScorerMetric:
    """Scores perfect and wrong predictions, to see whether it suits the task, which way it runs and where it ends."""
    rows = _trial_rows(table, task)
    classes = None if task == "regression" else classes_in(rows.y)
    weighted = {} if rows.weights is None else {"sample_weight": rows.weights}
    from_sklearn = type(scorer).__module__.startswith("sklearn")
    if getattr(scorer, "__module__", "").startswith("sklearn.metrics") and not from_sklearn:
        raise InputError(f"{name} is a metric function, not a scorer. Wrap it in sklearn.metrics.make_scorer.")

    def score(y_pred: Array) -> float | Failure:
        return attempt(lambda: float(scorer(replay(_perfect(y_pred, classes)), rows.X, rows.y, **weighted)))

    if isinstance(best := score(rows.y), Failure):
        fix = "Choose one for several labels, such as 'f1_macro' or 'roc_auc'." if table.labels else "Choose another."
        if "positional argument" in best.message:
            fix = "Wrap a function of (y_true, y_pred) in sklearn.metrics.make_scorer."
        raise InputError(f"The metric {name!r} does not suit this {task} task ({best.message}). {fix}")
    wrong = [each for each in map(score, _wrong_predictions(rows.y, classes)) if not isinstance(each, Failure)]
    if higher := [each for each in wrong if each > best + 1e-6 * abs(best)]:
        raise InputError(
            f"The metric {name!r} scores wrong predictions ({max(higher):.3g}) above perfect ones ({best:.3g}), but a "
            "scorer's higher values must be the better ones. Give make_scorer greater_is_better=False for a loss and "
            "True for a score, or change the sign in your own scorer."
        )
    if not (abs(best) < 1e-6 or abs(best - 1) < 1e-6):
        raise InputError(
            f"The metric {name!r} gives a perfect model {best:.3g}, so it cannot be read as an error. "
            "Use a score whose best is 1, or a negated loss whose best is 0."
        )
    # A scorer that is named as one of our metrics, such as make_scorer(log_loss), is taken to be of that kind.
    namesake = METRICS.get(name.removeprefix("neg_"), Metric(name=name, needs_probabilities=name in OF_RANKS))
    return ScorerMetric(
        name=f"1 − {name}" if round(best) else name.removeprefix("neg_"),
        scorer=scorer,
        perfect=float(round(best)),
        needs_model=not from_sklearn,
        needs_probabilities=namesake.needs_probabilities,
        objective=_objective_of(name, scorer) or namesake.objective,
    )


def _objective_of(name: str, scorer: Scorer) -> Objective | None:
    """Of scikit-learn's own regression losses. A scorer shows its keywords only in its repr."""
    keywords = {key: float(value) for key, value in re.findall(r"(alpha|power)=[^,\d]*(?:64\()?([\d.]+)", repr(scorer))}
    by_word = {
        "pinball": pinball(keywords.get("alpha", 0.5)),
        "tweedie": deviance(keywords.get("power", 0)),
        "poisson_deviance": POISSON,
        "gamma_deviance": GAMMA,
        "mean_absolute_error": ABSOLUTE,
        "d2_absolute_error": ABSOLUTE,
    }
    return next((objective for word, objective in by_word.items() if word in name), None)


def _name_of(scorer: Scorer) -> str:
    if hasattr(scorer, "__name__"):
        return str(scorer.__name__)
    text = repr(scorer)
    return text.removeprefix("make_scorer(").split(",")[0] if text.startswith("make_scorer(") else type(scorer).__name__
