"""How long a fit takes on one core of a typical machine: a formula for each family."""

import math
from typing import TYPE_CHECKING

from fitdoctor._core.limits import term_count
from fitdoctor._learners.protocol import Cost, Problem
from fitdoctor._learners.sklearn.inspection import parts_of
from fitdoctor.models import kernel
from fitdoctor.models.encoder import MOST_DENSE_COLUMNS, Encoder
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.network import NeuralNetwork
from fitdoctor.models.ranks import MOST_RAMPS, AddRanks
from fitdoctor.models.steps import MOST_SPLINE_COLUMNS, AddTerms

if TYPE_CHECKING:
    from fitdoctor._learners.sklearn.learner import SklearnLearner

OVERHEAD = 0.02  # seconds of any fit
LOOKUP_SECONDS, METRIC_SECONDS = 2e-5, 0.3  # for each row of a new feature, and to learn a neighbourhood's metric
EPOCHS_WITH_EARLY_STOPPING = 60
GROWTH = {"kernel": 2.2, "knn": 1.5, "unknown": 1.5}  # of time, as a power of the rows
USUAL_GROWTH = 1.15


def cost_of(learner: "SklearnLearner", problem: Problem, rows: int) -> Cost:
    width = _width(learner, problem)
    # Added terms change a linear model's time more than the formula can tell.
    has_terms = learner.family.linear and any(isinstance(step, AddTerms) for step in learner.steps)
    kind = type(learner.base.final.estimator).__name__, has_terms, learner.addition is not None
    rows *= 1 + (learner.copies.count if learner.copies else 0)
    models = 1 if learner.base.form.labels_together else max(problem.labels, 1)
    features = learner.addition.features if learner.addition else ()
    lookups = sum(LOOKUP_SECONDS * rows + METRIC_SECONDS * getattr(each, "learnt", False) for each in features)
    return Cost(OVERHEAD + lookups + models * _seconds(learner, problem, rows, width), width, kind)


def _width(learner: "SklearnLearner", problem: Problem) -> int:
    raw = width = problem.inputs.width
    for _, part in parts_of(learner.model):
        if isinstance(part, Encoder) and part.dense and problem.inputs.sparse:
            raw = width = min(raw, MOST_DENSE_COLUMNS)
        elif isinstance(part, AddTerms):
            width += term_count(min(raw, part.columns), part.degree) * (part.degree > 1)
            width += min(raw, MOST_SPLINE_COLUMNS) * (part.knots + 1) * bool(part.knots)
        elif isinstance(part, AddRanks):
            amounts = min(raw, problem.columns)
            width += min(amounts * part.ramps, max(amounts, MOST_RAMPS))
        elif isinstance(part, LinearModel):
            width += term_count(raw, part.degree) - raw
    return width


def _seconds(learner: "SklearnLearner", problem: Problem, rows: int, width: int) -> float:
    final, family, classes = learner.base.final, learner.family.name, problem.classes
    params = learner.final_params
    outputs = classes if classes > 2 else 1
    if isinstance(final.estimator, kernel.KernelModel):
        thousands = min(rows, kernel.MOST_ROWS) / 1000
        terms = params["terms"]
        metric = 0.22 * min(1, rows / 350) ** 2 * (1 + width / 300) * (not params["isotropic"]) * (0.6 + 0.6 * terms)
        return metric + 0.003 * terms * thousands**2 + 0.003 * thousands**3
    if isinstance(final.estimator, NeuralNetwork):
        hidden = [params["hidden"]] if isinstance(params["hidden"], int) else list(params["hidden"])
        weights = sum(a * b for a, b in zip([width, *hidden], [*hidden, outputs], strict=True))
        epochs = min(params["epochs"], EPOCHS_WITH_EARLY_STOPPING if params["early_stopping"] else math.inf)
        return 1.6e-10 * rows * epochs * (weights + 2000)
    if family == "boosting":
        rounds = params.get("max_iter") or params.get("n_estimators") or params.get("iterations") or 100
        leaves = min(params.get("max_leaf_nodes") or params.get("num_leaves") or 31, max(2, rows / 20))
        return rounds * outputs * (leaves * (6e-5 + 1.5e-6 * width) + rows * (8e-8 + 5e-9 * width))
    if family == "forest":
        share = params["max_features"] if isinstance(params.get("max_features"), float) else 0.3
        return (params.get("n_estimators") or 100) * (1e-3 + 2e-7 * rows**1.1 * (1 + (share * min(width, 300)) ** 0.6))
    if family == "linear":
        width = min(width, 300) if problem.inputs.sparse else width
        return rows * (
            5e-7 * (width if learner.base.encoding else problem.columns)
            + (2e-7 * outputs * width if classes else 1e-10 * width**2)
        )
    return 0.1 * (rows / 1000) ** GROWTH.get(family, USUAL_GROWTH)
