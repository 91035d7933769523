"""What a worker does: fit models on one fold and score them, sharing whatever they have in common."""

import io
import time
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from fitdoctor.core.bootstrap import Floats, Losses
from fitdoctor.core.measurements import Failure, Fit, Inputs
from fitdoctor.core.metrics import Metric, RowMetric
from fitdoctor.core.rows import Rows
from fitdoctor.core.scorers import Replay
from fitdoctor.core.training import DivergedError
from fitdoctor.data.table import Table
from fitdoctor.measure.inspection import SIGNS_OF_DIVERGENCE, inputs_of, trace_of
from fitdoctor.measure.kept import Fitted, KeptFit, fit_whole, in_time_order, predictions_of
from fitdoctor.measure.ordering import bundles_of
from fitdoctor.measure.splits import Fold
from fitdoctor.models.anatomy import core_of, fit_model, front_and_last, on_one_thread
from fitdoctor.models.blend import answers_of
from fitdoctor.models.linear import (
    LinearModel,
    LinearRegressor,
    fit_path,
    fit_prefixes,
    from_scores,
    is_plain_linear,
    scores_of,
)
from fitdoctor.models.network_base import NeuralNetwork
from fitdoctor.models.network_code import load_network_code

Outcome = Fit | Failure | Fitted
LEAST_SCORED_ROWS = 2000  # train error needs no more rows than dev error, and predicting can cost more than fitting
SCORED_ROWS_BESIDE_ANSWERS = 200  # a search for a blend never reads train error
TRAIN_COARSENESS = 4  # train error is never paired, so a quarter of the bundles will do
LONGEST_MESSAGE = 300


@dataclass(frozen=True, eq=False)
class Entry:
    """A model to be fitted."""

    key: Hashable  # equal keys, equal models
    estimator: Any
    front: Hashable = None  # where it is equal and not None, so is every step but the last

    @property
    def path(self) -> Hashable:
        """Equal for models that differ only in λ and can be solved together."""
        last = front_and_last(self.estimator)[1]
        if self.front is not None and is_plain_linear(last):
            return self.front, type(last).__name__, repr(last.degree)
        return self.key

    @property
    def grows(self) -> bool:
        """Whether a fit on more rows can start from a fit on fewer."""
        return type(self.estimator) is LinearRegressor


@dataclass(frozen=True, eq=False)
class Scene:
    """One fold, and how it is scored."""

    table: Table
    dev_table: Table
    fold: Fold
    metric: Metric
    dev_bundles: int
    score_every_row: bool
    config: dict[str, Any]  # scikit-learn's, which workers do not inherit
    keeps_answers: bool = False
    classes: Any = None  # the columns of those answers
    watched: Hashable = None  # the key of a model whose dev predictions are kept in any case


@dataclass(frozen=True, eq=False)
class Job:
    """Entries that share their front, at rising sizes."""

    scene: Scene
    entries: tuple[Entry, ...]
    sizes: tuple[int, ...]
    expected_seconds: float = 0.0
    keeps_model: bool = False  # its one entry is fitted and handed back, and nothing is scored


def run_job(job: Job) -> list[Outcome]:
    """An outcome for each size and entry, in that order. Never raises."""
    # One thread each: the workers fill the cores, and sums come out the same on any machine size.
    with threadpool_limits(1), config_context(**job.scene.config), redirect_stdout(io.StringIO()):
        _attempt(partial(_load_code, job.entries[0]))
        if job.keeps_model:
            rows = job.scene.fold.train[: job.sizes[0]]
            kept = _attempt(partial(fit_whole, job.entries[0].estimator, job.scene.table, rows))
            return kept if isinstance(kept, list) else [kept]
        if len(job.sizes) > 1 and isinstance(grown := _attempt(partial(_grow, job)), list):
            return grown
        outcomes: list[Outcome] = []
        for size in job.sizes:
            done = _attempt(partial(_fit_entries, job.scene, job.entries, size))
            outcomes += done if isinstance(done, list) else [done] * len(job.entries)
        return outcomes


def _load_code(entry: Entry) -> list[Any]:
    if isinstance(network := core_of(entry.estimator).estimator, NeuralNetwork):
        load_network_code(np.dtype(network.dtype).name)
    return []


@dataclass(frozen=True)
class _Scored:
    """Rows to score, as the last step takes them."""

    table: Table
    bundles: Rows


def _fit_entries(scene: Scene, entries: Sequence[Entry], size: int) -> list[Outcome]:
    started = time.perf_counter()
    models = [on_one_thread(entry.estimator) for entry in entries]
    front = [] if scene.metric.reads_columns else front_and_last(models[0])[0]
    lasts = models if scene.metric.reads_columns else [front_and_last(model)[1] for model in models]
    read_only = not front and all(map(is_plain_linear, lasts))
    rows = in_time_order(scene.table, scene.fold.train[:size])
    train = scene.table.view(rows) if read_only else scene.table.take(rows)
    for step in front:
        train = replace(train, X=_fit_transform(step, train))
    fronted = time.perf_counter()
    scored = _rows_to_score(scene, rows, front, read_only)
    inputs, shared, scoring = inputs_of(train.X), time.perf_counter() - started, time.perf_counter() - fronted

    watched = any(entry.key == scene.watched for entry in entries)

    def fit(group: Sequence[Any]) -> list[Outcome]:
        done = _attempt(partial(_fit_lasts, scene, group, train, scored, inputs, len(lasts) > 1, watched))
        if isinstance(done, list):
            return [replace(f, seconds=f.seconds + shared, scoring_seconds=f.scoring_seconds + scoring) for f in done]
        if len(group) == 1:
            return [replace(done, inputs=inputs)]
        return [outcome for last in group for outcome in fit([last])]

    def path(pair: tuple[Entry, Any]) -> Hashable:
        return pair[0].key if scene.metric.reads_columns else pair[0].path

    paths = groupby(zip(entries, lasts, strict=True), path)
    return [outcome for _, pairs in paths for outcome in fit([last for _, last in pairs])]


def _fit_transform(step: Any, train: Table) -> Any:
    if hasattr(step, "fit_transform"):
        return step.fit_transform(train.X, train.y)
    return step.fit(train.X, train.y).transform(train.X)


def _fit_lasts(
    scene: Scene,
    lasts: Sequence[Any],
    train: Table,
    scored: Sequence[_Scored],
    inputs: Inputs,
    shared: bool,
    watched: bool,
) -> list[KeptFit]:
    started, metric, fitted = time.perf_counter(), scene.metric, lasts
    dev = scored[1].table.X
    with _convergence_warnings() as warned:
        if is_plain_linear(lasts[0]) and not metric.reads_columns:
            fitted = fit_path(lasts, train.X, train.y, train.weights)
            trained = time.perf_counter()
            losses = _linear_losses(metric, fitted, scored)
        else:
            (last,) = lasts
            X = train.X.copy() if shared and hasattr(train.X, "copy") else train.X  # a model may write to it
            fit_model(last, X, train.y, train.weights, train.groups)
            trained = time.perf_counter()
            asked = [(last, part.table.X) for part in scored]
            if (watched or scene.keeps_answers) and not metric.reads_columns:  # so that dev is predicted once
                fitted, dev = [Replay(last, dev)], np.arange(len(scored[1].table))
                asked[1] = fitted[0], dev
            losses = [[_losses(metric, *pair, part) for pair, part in zip(asked, scored, strict=True)]]
    kept = [_kept(scene, each, dev, watched) for each in fitted]
    seconds, scoring = ((time.perf_counter() - since) / len(lasts) for since in (started, trained))
    return [
        KeptFit(
            **vars(_as_fit(each, seconds, inputs, warned(), lasts[0])),
            scoring_seconds=scoring,
            answers=answers,
            labels=labels,
        )
        for each, (answers, labels) in zip(losses, kept, strict=True)
    ]


def _kept(scene: Scene, model: Any, X: Any, watched: bool) -> tuple[Floats | None, Rows | None]:
    if watched:
        with suppress(Exception):  # its errors were measured, and a note says that they cannot be read
            return predictions_of(model, X, scene.classes)
    return answers_of(model, X, scene.classes) if scene.keeps_answers else None, None


def _grow(job: Job) -> list[Outcome]:
    """A whole learning curve of ridge regression from one running Gram matrix."""
    scene, (entry,) = job.scene, job.entries
    train = scene.table.view(scene.fold.train[: job.sizes[-1]])
    fitted = fit_prefixes([entry.estimator], train.X, train.y, train.weights, job.sizes)
    outcomes: list[Outcome] = []
    for size in job.sizes:
        started = time.perf_counter()
        (losses,) = _linear_losses(scene.metric, next(fitted), _rows_to_score(scene, scene.fold.train[:size], [], True))
        outcomes.append(_as_fit(losses, time.perf_counter() - started, inputs_of(train.X[:size])))
    return outcomes


def _rows_to_score(scene: Scene, train: Rows, front: Sequence[Any], read_only: bool) -> list[_Scored]:
    """Train, dev, and train-dev where there is one."""
    fold, most = scene.fold, scene.metric.most_bundles
    enough = max(LEAST_SCORED_ROWS, len(fold.dev))
    if scene.keeps_answers and isinstance(scene.metric, RowMetric):  # a scorer may be undefined on so few rows
        enough = SCORED_ROWS_BESIDE_ANSWERS
    if not scene.score_every_row and len(train) > enough:
        train = np.random.default_rng(0).choice(train, enough, replace=False)
    parts = [(scene.table, train, most // TRAIN_COARSENESS), (scene.dev_table, fold.dev, scene.dev_bundles)]
    if fold.train_dev is not None:
        parts.append((scene.table, fold.train_dev, most))
    scored = []
    for source, rows, bundles in parts:
        table = source.view(rows) if read_only else source.take(rows)
        for step in front:
            table = replace(table, X=step.transform(table.X))
        scored.append(_Scored(table, bundles_of(source, rows, bundles)))
    return scored


def _linear_losses(metric: Metric, models: Sequence[LinearModel], scored: Sequence[_Scored]) -> list[list[Losses]]:
    stand_in = from_scores(models[0])
    by_part = [
        [_losses(metric, stand_in, scores, part) for scores in scores_of(models, part.table.X)] for part in scored
    ]
    return [list(each) for each in zip(*by_part, strict=True)]


def _losses(metric: Metric, model: Any, X: Any, part: _Scored) -> Losses:
    losses = metric.losses(model, X, part.table.y, part.table.weights, part.bundles)
    if not np.isfinite(losses.sums.sum() ** 2):
        raise FloatingPointError("its predictions are not finite numbers")
    return losses


def _as_fit(
    losses: Sequence[Losses], seconds: float, inputs: Inputs, unconverged: bool = False, last: Any = None
) -> Fit:
    train, dev, *train_dev = losses
    return Fit(train, dev, train_dev[0] if train_dev else None, seconds, inputs, unconverged, trace_of(last))


@contextmanager
def _convergence_warnings() -> Iterator[Callable[[], bool]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield lambda: any(issubclass(each.category, ConvergenceWarning) for each in caught)


def _attempt(work: Callable[[], list[Any]]) -> list[Any] | Failure:
    try:
        # Dozens of fits would repeat each warning dozens of times. Those that matter become findings.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return work()
    except DivergedError as error:
        return Failure(str(error), diverged=True, trace=error.trace)
    except Exception as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        message = " ".join(lines[:2] if lines and lines[0].endswith(":") else lines[:1]) or type(error).__name__
        if isinstance(error, KeyError):  # its message is only the key
            message = f"KeyError: {message}"
        diverged = any(sign in message for sign in SIGNS_OF_DIVERGENCE)
        return Failure(message[:LONGEST_MESSAGE].rstrip("."), diverged)
