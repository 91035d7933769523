"""Fits estimators and predicts with them, sharing their preprocessing and our linear models' solvers."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import NamedTuple, cast

import numpy as np
from sklearn.base import TransformerMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning

from fitdoctor._core.measurements import Failure, Inputs
from fitdoctor._core.predictions import Predictions, Response
from fitdoctor._core.types import Array, Estimator, FloatArray, TableLike
from fitdoctor._data.given_rows import count_rows
from fitdoctor._data.several_labels import has_several
from fitdoctor._data.table import Table
from fitdoctor._learners.failures import attempt
from fitdoctor._learners.model_warnings import recorded_warnings, warning_texts
from fitdoctor._learners.protocol import Trained
from fitdoctor._learners.sklearn.base_model import BaseModel
from fitdoctor._learners.sklearn.inspection import inputs_of, trace_of
from fitdoctor._learners.sklearn.libraries import global_generators_seeded, prediction_options
from fitdoctor._learners.sklearn.preprocessing import Preprocessed, preprocess
from fitdoctor.models import linear, several_labels
from fitdoctor.models.composition import final_estimator_of, split_pipeline
from fitdoctor.models.network import NeuralNetwork
from fitdoctor.models.network_code import load_network_code
from fitdoctor.models.new_columns import NewColumns
from fitdoctor.models.routing import fit_model
from fitdoctor.models.with_features import PREFIX, WithFeatures


class _Clones(NamedTuple):
    steps: Sequence[TransformerMixin]  # which they share
    finals: Sequence[Estimator]
    solvers: Sequence[Hashable]
    new_columns: Sequence[TransformerMixin] = ()  # each makes a feature from what `steps` give
    later_steps: Sequence[TransformerMixin] = ()  # which the features skip


class _Fitting(NamedTuple):
    """The rows as the final estimators take them."""

    train: Table
    rows: Preprocessed
    inputs: Inputs


def load_compiled_code(model: Estimator) -> None:
    """Any failure here comes again in the fit, which reports it."""
    if isinstance(network := final_estimator_of(model).estimator, NeuralNetwork):
        attempt(lambda: load_network_code(np.dtype(network.dtype).name))


def fit_whole(base: BaseModel, model: Estimator, train: Table) -> Estimator:
    copy = base.form.for_whole_rows(train, base.form.model_to_fit(train, model))
    train = base.form.training_rows(train, model)
    with global_generators_seeded(base.global_seed):
        return fit_model(_for_target(base, copy, train), train.X, train.y, train.weights, train.groups)


def fit_predict(
    base: BaseModel,
    models: Sequence[tuple[Hashable, Estimator]],
    train: Table,
    predict: Sequence[Table],
    whole_model: bool,
) -> Iterator[Trained | Failure]:
    """The models differ only in their final estimator, and each comes with its `Sharing.solver`."""
    whole = [base.form.for_whole_rows(train, model) for _, model in models]
    copy = partial(base.form.model_to_fit, train)
    solvers, train = [solver for solver, _ in models], base.form.training_rows(train, models[0][1])
    if has_several(train.y) and not (whole_model or base.form.labels_together):
        yield from _fit_each_label(base, solvers, list(map(copy, whole)), train, predict)
    else:
        clones = _Clones([], whole, solvers) if whole_model else _taken_apart(whole, solvers)
        yield from _fit_clones(
            base, clones._replace(finals=list(map(copy, clones.finals))), train, predict, whole_model
        )


def _taken_apart(models: Sequence[Estimator], solvers: Sequence[Hashable]) -> _Clones:
    """New features too are steps of their own, so that each is worked out once however many models have it."""
    steps, finals = split_pipeline(models[0])[0], [split_pipeline(each)[1] for each in models]
    first = finals[0]
    if type(first) is not WithFeatures or first.relative_to or any(each.reads == "past" for each in first.features):
        return _Clones(steps, finals, solvers)
    inner = [split_pipeline(cast(WithFeatures, each).estimator) for each in finals]
    each_feature = [NewColumns([each], first.time, is_classifier(first)) for each in first.features]
    return _Clones(steps, [final for _, final in inner], solvers, each_feature, inner[0][0])


def _for_target(base: BaseModel, model: Estimator, train: Table) -> Estimator:
    if not has_several(train.y):
        return model
    return several_labels.AllLabels(model) if base.form.labels_together else several_labels.EachLabel(model)


def _fit_each_label(
    base: BaseModel, solvers: Sequence[Hashable], clones: Sequence[Estimator], train: Table, predict: Sequence[Table]
) -> Iterator[Trained | Failure]:
    """What `EachLabel` would predict, with all the shortcuts that serve one target."""
    started, counts = time.perf_counter(), [count_rows(table.X) for table in predict]
    with global_generators_seeded(base.global_seed), recorded_warnings() as caught:
        steps, X = several_labels.fit_shared_steps(clones[0], train.X)
        predict = [replace(table, X=several_labels.transformed(steps, table.X)) for table in predict]
    seconds, constants = time.perf_counter() - started, several_labels.constants_of(train.y)
    by_label = {}
    for k in np.flatnonzero(constants == several_labels.VARIES).tolist():
        copies = [several_labels.after_steps(each, len(steps)) for each in clones]
        rows = replace(train, X=X, y=train.y[:, k], labels=(), memo=None)
        parts = _Clones(split_pipeline(copies[0])[0], [split_pipeline(each)[1] for each in copies], solvers)
        by_label[k] = list(_fit_clones(base, parts, rows, predict, whole_model=False))
    for place in range(len(clones)):
        outcomes = {k: each[place] for k, each in by_label.items()}
        if failure := next((each for each in outcomes.values() if isinstance(each, Failure)), None):
            yield failure
            continue
        fits = {k: each for k, each in outcomes.items() if isinstance(each, Trained)}
        first = next(iter(fits.values()), None)
        yield Trained(
            [
                several_labels.side_by_side({k: fit.predictions[part] for k, fit in fits.items()}, constants, count)
                for part, count in enumerate(counts)
            ],
            first.inputs if first else inputs_of(X),
            seconds + sum(fit.training_seconds for fit in fits.values()),
            sum(fit.predicting_seconds for fit in fits.values()),
            any(fit.hit_iteration_limit for fit in fits.values()),
            first.trace if first else None,
            tuple(dict.fromkeys(chain(warning_texts(caught), *(fit.warnings for fit in fits.values())))),
        )


def _fit_clones(
    base: BaseModel, clones: _Clones, train: Table, predict: Sequence[Table], whole_model: bool
) -> Iterator[Trained | Failure]:
    finals, solvers = [_for_target(base, each, train) for each in clones.finals], clones.solvers
    run = partial(preprocess, train=train, predict=predict, seed=base.global_seed)
    rows = run(clones.steps)
    added = [run([each], after=rows) for each in clones.new_columns]  # before a later step can write to the rows
    rows = run(clones.later_steps, after=rows) if clones.later_steps else rows
    rows = rows.beside(added, PREFIX) if added else rows
    train, inputs = replace(train, X=rows.train), inputs_of(rows.train)

    def fit(group: Sequence[Estimator]) -> list[Trained | Failure]:
        with global_generators_seeded(base.global_seed):
            trained = attempt(
                partial(_fit_finals, group, _Fitting(train, rows, inputs), not whole_model, len(finals) > 1)
            )
        if not isinstance(trained, Failure):
            return [*trained]
        if len(group) == 1:
            return [replace(trained, inputs=inputs)]
        return [outcome for final in group for outcome in fit([final])]

    for _, positions in groupby(range(len(solvers)), lambda k: solvers[k]):
        yield from fit([finals[k] for k in positions])


def fit_predict_growing(
    model: linear.LinearRegressor, train: Table, sizes: Sequence[int], predict: Callable[[int], Sequence[Table]]
) -> Iterator[Trained]:
    """A whole learning curve of ridge regression from one running Gram matrix, and one pass over each table."""
    started, inputs = time.perf_counter(), inputs_of(train.X)
    fits = [fit for (fit,) in linear.fit_prefixes([model], train.X, train.y, train.weights, sizes)]
    held_out = _predict_linear(fits, [table.X for table in predict(sizes[-1])[1:]])
    # Where only a sample of the training rows is scored, each size has its own.
    on_train = linear.scores_of(fits, train.X) if len(predict(sizes[-1])[0]) == len(train) else None
    seconds_a_row = (time.perf_counter() - started) / sizes[-1]
    for k, size in enumerate(sizes):
        scores = linear.scores_of([fits[k]], predict(size)[0].X)[0] if on_train is None else on_train[k][:size]
        yield Trained([Predictions.of_outputs(np.c_[scores], None), *held_out[k]], inputs, seconds_a_row * size)


def _fit_finals(finals: Sequence[Estimator], given: _Fitting, shortcuts: bool, shared: bool) -> list[Trained]:
    """One estimator, or a path of our linear models. With `shared`, other estimators will read the same rows."""
    started, (train, rows, inputs) = time.perf_counter(), given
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
    return [Trained(each, inputs, training, predicting, unconverged, trace, texts) for each in predictions]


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
