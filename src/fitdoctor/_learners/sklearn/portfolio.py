"""The models that tuning starts from when any family will do. They differ widely, so that their errors do too."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler

from fitdoctor._core.metrics import Metric
from fitdoctor._core.types import Estimator
from fitdoctor._learners.protocol import Learner, Problem
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.candidates import FEW_COLUMNS, KNOTS, MOST_MIXED_COLUMNS
from fitdoctor._learners.sklearn.changes import Wrapper
from fitdoctor._learners.sklearn.learner import SklearnLearner
from fitdoctor._learners.sklearn.objectives import boosting_loss
from fitdoctor.models import kernel
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.network import NeuralClassifier, NeuralRegressor
from fitdoctor.models.presets import PRESETS
from fitdoctor.models.ranks import MOST_RAMPS, AddRanks
from fitdoctor.models.steps import AddTerms
from fitdoctor.optim import ExponentialDecay

BOOSTING, KERNEL, NETWORK = (PRESETS[name].description for name in ("boosting", "kernel", "network"))
ISOTROPIC = "an isotropic kernel machine"
LAST_RATE = 0.03  # of a network's first learning rate
ROWS_PER_LEAF_ROW = 10_000  # leaves grow with the table, which bounds the size of a forest
LEAST_PATTERN_COLUMNS = 12
KERNEL_TERMS, MOST_SUMMED_COLUMNS = 6, 100  # each term keeps its own coordinates for every row
MANY_ROWS = 20_000  # from here on, large trees and large batches pay
# For metrics that refuse predictions near or below 0: the target to fit, and a way back that stays in range.
LOG_1P = ("log target", np.log1p, np.expm1)  # least squares on it minimises the squared log error
LOG = ("log target", np.log, np.exp)
NOT_NEGATIVE = ("no negative predictions", np.positive, np.absolute)  # a count of 0 has no logarithm


def portfolio(
    problem: Problem, all_rows: int, metric: Metric, start: Learner | None = None
) -> dict[str, list[Learner]]:
    """Each family's models by its name, the most often useful first. They take the rows as `start` does."""
    like = start.base if isinstance(start, SklearnLearner) else None
    families = (
        _kernels(problem),
        _boosters(problem, boosting_loss(metric.objective)),
        _networks(problem),
        _forests(problem, all_rows),
        _curved(problem),
        _isotropic_kernels(problem),
    )
    return {
        learners[0].name: [suited_to(metric, _for_rows_of(like, each, problem.seed)) for each in learners]
        for learners in filter(None, map(list, families))
    }


def suited_to(metric: Metric, learner: Learner) -> Learner:
    """Changed so that the metric can score whatever it predicts. Boosting stays in range by its loss."""
    scale: tuple[str, np.ufunc, np.ufunc] | None = LOG_1P if "squared_log_error" in metric.name else None
    if metric.objective.kind == "deviance" and learner.traits.family != "boosting":
        scale = LOG if metric.objective.power >= 2 else NOT_NEGATIVE
    if scale is None or not isinstance(learner, SklearnLearner):
        return learner
    params = {"func": scale[1], "inverse_func": scale[2], "check_inverse": False}
    return learner.wrapped(Wrapper(TransformedTargetRegressor, scale[0], params=params))


def _for_rows_of(like: BaseModel | None, learner: SklearnLearner, seed: int) -> SklearnLearner:
    if like is None:
        return learner
    base = replace(learner.base.behind(like.encoding).seeded(seed), dependent_rows=like.dependent_rows)
    outer = base.final.prefix.removesuffix(learner.base.final.prefix)
    return replace(learner, base=base, changed_params={outer + name: v for name, v in learner.changed_params.items()})


def _kernels(problem: Problem) -> Iterator[SklearnLearner]:
    """With several ramps for a column, the metric can stretch one part of its range and ignore another."""
    plain, mixable = _preset("kernel", problem), problem.inputs.width <= MOST_MIXED_COLUMNS
    summable = problem.inputs.width <= MOST_SUMMED_COLUMNS
    for mixed in (True, False) if summable else ():
        yield plain.with_final_params(smooth=True, mixed=mixed, terms=KERNEL_TERMS)
    for smooth in (True,) if summable else (True, False):
        yield plain.with_final_params(smooth=smooth, mixed=mixable)
    if problem.columns <= MOST_RAMPS // 2:
        yield plain.with_final_params(smooth=True, mixed=mixable).with_params({"ranks__ramps": 6})


def _isotropic_kernels(problem: Problem) -> Iterator[SklearnLearner]:
    """Where classes are patterns over many columns, a learnt metric overfits."""
    if problem.classes and problem.inputs.width >= LEAST_PATTERN_COLUMNS and problem.rows <= kernel.MOST_ROWS:
        model = kernel.KernelClassifier(smooth=True, isotropic=True)
        yield _encoded(ISOTROPIC, problem, model, MinMaxScaler())


def _boosters(problem: Problem, loss: dict[str, object]) -> Iterator[SklearnLearner]:
    plain = _preset("boosting", problem, early_stopping=False, **loss)
    speedup = min(3.0, math.sqrt(max(problem.classes, 2) / 2))  # each round grows a tree for every class
    usual, gentle = (20, 10, 0.06, 200, 0.4), (6, 20, 0.06, 220, 0.5)
    rich, additive = (48, 5, 0.04, 350, 0.3), (3, 10, 0.12, 350, 0.6)
    large = [(63, 20, 0.1, 200, 0.6), usual, (127, 20, 0.06, 500, 0.5), gentle]
    for leaves, leaf_rows, rate, rounds, share in (
        large if problem.rows >= MANY_ROWS else [usual, gentle, rich, additive]
    ):
        yield plain.with_final_params(
            max_leaf_nodes=leaves,
            min_samples_leaf=min(leaf_rows, max(2, problem.rows // 20)),
            learning_rate=round(rate * speedup, 2),
            max_iter=round(rounds / speedup),
            max_features=share,
            l2_regularization=1.0,
        )


def _networks(problem: Problem) -> Iterator[SklearnLearner]:
    model = NeuralClassifier() if problem.classes else NeuralRegressor()

    def scheduled(ramps: int, hidden: tuple[int, ...], epochs: int, **more: float) -> SklearnLearner:
        # A rate that decays to a fixed end beats early stopping, and needs no held-out rows.
        return _encoded(NETWORK, problem, model, AddRanks(ramps)).with_final_params(
            hidden=hidden,
            epochs=epochs,
            early_stopping=False,
            batch_size=256 if problem.rows >= MANY_ROWS else 64,
            decay=ExponentialDecay(round(LAST_RATE ** (1 / epochs), 3)),
            learning_rate=0.005,
            **more,
        )

    yield scheduled(8, (128, 64), 25, l2=5.0, dropout=0.2)
    yield scheduled(0, (192, 128, 64), 70, l2=0.1, dropout=0.05)
    yield scheduled(1, (128, 128), 40, l2=1.5, dropout=0.1)
    yield scheduled(4, (64, 32), 12, l2=20.0, dropout=0.3)
    yield _encoded(NETWORK, problem, model, AddRanks())


def _forests(problem: Problem, all_rows: int) -> Iterator[SklearnLearner]:
    model = ExtraTreesClassifier() if problem.classes else ExtraTreesRegressor()
    extra, leaf = _encoded("extra trees", problem, model), max(1, all_rows // ROWS_PER_LEAF_ROW)
    yield extra.with_final_params(max_features=0.5, min_samples_leaf=leaf)
    yield extra.with_final_params(max_features=0.9, min_samples_leaf=4 * leaf)


def _curved(problem: Problem) -> Iterator[SklearnLearner]:
    for terms in (AddTerms(problem.task, knots=KNOTS), AddTerms(problem.task, 2, KNOTS, 2 * FEW_COLUMNS)):
        yield _preset("linear", problem).with_step(terms).with_final_params(l2=20.0)


def _preset(name: str, problem: Problem, **params: object) -> SklearnLearner:
    return SklearnLearner(BaseModel.of_preset(name, problem.task, **params).seeded(problem.seed))


def _encoded(name: str, problem: Problem, model: Estimator, *scaling: TransformerMixin) -> SklearnLearner:
    steps = [
        ("encode", Encoder(problem.task, dense=True)),
        *(("ranks" if isinstance(each, AddRanks) else "scale", each) for each in scaling),
        ("model", model),
    ]
    # Tuning shows no code, so the expression only has to tell pipelines apart.
    return SklearnLearner(BaseModel(name, Pipeline(steps), repr(steps)).seeded(problem.seed))
