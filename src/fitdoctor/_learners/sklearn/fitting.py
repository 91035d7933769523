"""Fits estimators and predicts with them, sharing their preprocessing and our linear models' solvers."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from fitdoctor._core.measurements import Failure, Inputs
from fitdoctor._core.predictions import Predictions, Response
from fitdoctor._core.types import Array, Estimator, FloatArray, TableLike
from fitdoctor._data.table import Table
from fitdoctor._learners.failures import attempt
from fitdoctor._learners.model_warnings import recorded_warnings, warning_texts
from fitdoctor._learners.protocol import Trained
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.inspection import inputs_of, trace_of
from fitdoctor._learners.sklearn.libraries import global_generators_seeded, prediction_options
from fitdoctor.models import linear
from fitdoctor.models.composition import final_estimator_of, split_pipeline
from fitdoctor.models.network import NeuralNetwork
from fitdoctor.models.network_code import load_network_code
from fitdoctor.models.routing import fit_model, fit_step


@dataclass(frozen=True, eq=False)
class _Preprocessed:
    """The rows as the final estimators take them."""

    train: Table
    predict: Sequence[TableLike]
    inputs: Inputs
    training_seconds: float
    predicting_seconds: float
    warnings: tuple[str, ...]


def load_compiled_code(model: Estimator) -> None:
    """Any failure here comes again in the fit, which reports it."""
    if isinstance(network := final_estimator_of(model).estimator, NeuralNetwork):
        attempt(lambda: load_network_code(np.dtype(network.dtype).name))


def fit_whole(base: BaseModel, model: Estimator, train: Table) -> Estimator:
    copy, train = base.form.model_to_fit(train, model), base.form.training_rows(train, model)
    with global_generators_seeded(base.global_seed):
        return fit_model(copy, train.X, train.y, train.weights, train.groups)


def fit_predict(
    base: BaseModel,
    models: Sequence[tuple[Hashable, Estimator]],
    train: Table,
    predict: Sequence[Table],
    whole_model: bool,
) -> Iterator[Trained | Failure]:
    """The models differ only in their final estimator, and each comes with its `Sharing.solver`."""
    clones = [base.form.model_to_fit(train, model) for _, model in models]
    preprocessors = [] if whole_model else split_pipeline(clones[0])[0]
    finals = clones if whole_model else [split_pipeline(each)[1] for each in clones]
    with global_generators_seeded(base.global_seed):
        rows = _preprocess(preprocessors, base.form.training_rows(train, models[0][1]), predict)

    def fit(group: Sequence[Estimator]) -> list[Trained | Failure]:
        with global_generators_seeded(base.global_seed):
            trained = attempt(partial(_fit_finals, group, rows, not whole_model, len(finals) > 1))
        if not isinstance(trained, Failure):
            return [*trained]
        if len(group) == 1:
            return [replace(trained, inputs=rows.inputs)]
        return [outcome for final in group for outcome in fit([final])]

    for _, positions in groupby(range(len(models)), lambda k: models[k][0]):
        yield from fit([finals[k] for k in positions])


def fit_predict_growing(
    model: linear.LinearRegressor, train: Table, sizes: Sequence[int], predict: Callable[[int], Sequence[Table]]
) -> Iterator[Trained]:
    """A whole learning curve of ridge regression from one running Gram matrix."""
    fits = linear.fit_prefixes([model], train.X, train.y, train.weights, sizes)
    for size in sizes:
        started = time.perf_counter()
        (predictions,) = _predict_linear(next(fits), [table.X for table in predict(size)])
        yield Trained(predictions, inputs_of(train.X[:size]), time.perf_counter() - started)


def _preprocess(steps: Sequence[TransformerMixin], train: Table, predict: Sequence[Table]) -> _Preprocessed:
    started, X, others = time.perf_counter(), train.X, [table.X for table in predict]
    with recorded_warnings() as caught:
        for step in steps:
            X = fit_step(step, X, train.y, train.groups)
        fitted = time.perf_counter()
        for step in steps:
            others = [step.transform(each) for each in others]
    inputs, texts = inputs_of(X), warning_texts(caught)
    return _Preprocessed(replace(train, X=X), others, inputs, fitted - started, time.perf_counter() - fitted, texts)


def _fit_finals(finals: Sequence[Estimator], rows: _Preprocessed, shortcuts: bool, shared: bool) -> list[Trained]:
    """One estimator, or a path of our linear models. With `shared`, other estimators will read the same rows."""
    started, train = time.perf_counter(), rows.train
    path = [final for final in finals if linear.is_plain_linear(final)] if shortcuts else []
    with recorded_warnings() as caught:
        if path:
            solved = linear.fit_path(path, train.X, train.y, train.weights)
        else:
            X = train.X.copy() if shared and hasattr(train.X, "copy") else train.X  # a model may write to it
            fit_model(finals[0], X, train.y, train.weights, train.groups)
    fitted = time.perf_counter()
    if path:
        predictions = _predict_linear(solved, rows.predict)
    else:
        predictions = [[Predictions.of_model(finals[0], X, **prediction_options(finals[0])) for X in rows.predict]]
    training = rows.training_seconds + (fitted - started) / len(finals)
    predicting = rows.predicting_seconds + (time.perf_counter() - fitted) / len(finals)
    unconverged = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    # A failure to converge becomes a finding.
    texts = rows.warnings + warning_texts(each for each in caught if not issubclass(each.category, ConvergenceWarning))
    trace = None if path else trace_of(finals[0])
    return [Trained(each, rows.inputs, training, predicting, unconverged, trace, texts) for each in predictions]


def _predict_linear(models: Sequence[linear.LinearModel], tables: Sequence[TableLike]) -> list[list[Predictions]]:
    """By model and then by table, from one pass over each table."""
    classes = getattr(models[0], "classes_", None)

    def from_scores(scores: FloatArray) -> Predictions:
        responses: dict[Response, Callable[[], Array]] = {"predict": lambda: scores}
        if classes is not None:
            responses = {
                "predict": partial(linear.labels_from, scores, classes),
                "predict_proba": partial(linear.probabilities_from, scores),
                "decision_function": lambda: scores,
            }
        return Predictions(responses, classes)

    by_table = [linear.scores_of(models, X) for X in tables]
    return [[from_scores(scores) for scores in by_model] for by_model in zip(*by_table, strict=True)]
