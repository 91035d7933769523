"""Learning curves and validation curves, on their own and within a diagnosis."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.measurements import Failure
from fitdoctor._core.types import ColumnName, StrPath, TableLike, Task, TrainingFunction
from fitdoctor._data.dataset import Pair, UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.evaluation import Evaluation, Fidelity, shortfall
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.experiment import Experiment, Options, set_up
from fitdoctor._evaluation.first_fits import FirstFits, curve_sizes, drop_failed_folds, early_curve_sizes
from fitdoctor._evaluation.scorers import Scorer
from fitdoctor._evaluation.seeds import Seeds
from fitdoctor._learners import Learner, Model, warning_notes
from fitdoctor._search.remedy_search import Candidate, RemedySearch
from fitdoctor.checks import failed_fits, missing_target
from fitdoctor.diagnosis.result import Curve, Point
from fitdoctor.forecast import Forecast, forecast_from

CURVE_SHARE = 0.12  # of the time left, before the remedies
LEAST_POINTS = 3  # of a validation curve in a diagnosis
UNCONVERGED = "Some fits stopped at their limit of iterations before they converged."
FOR_CURVES = Options(searches=False, score_every_row=True)

Results = Sequence[Evaluation | Failure | None]


def learning_curve(
    X: TableLike,
    y: ArrayLike,
    model: Model | TrainingFunction,
    *,
    dev: Pair | None = None,
    sizes: Iterable[float] | None = None,
    shuffle: bool = True,
    metric: str | Scorer | None = None,
    task: Task | None = None,
    groups: ColumnName | ArrayLike | None = None,
    time: ColumnName | ArrayLike | None = None,
    sample_weight: ColumnName | ArrayLike | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: StrPath | None = None,
) -> Curve:
    """Train and dev error against the number of training rows.

    Parameters
    ----------
    sizes : list of int or float, optional
        Counts of rows, or fractions of the training set. By default six sizes, each twice the last.
    shuffle : bool
        If False, each subset is the first training rows as they stand.
    X, y, model, dev, metric, task, groups, time, sample_weight, n_jobs, seed, cache
        As in `diagnose`, whose split is used too.

    Returns
    -------
    Curve

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> fitdoctor.learning_curve(*load_diabetes(return_X_y=True), "linear", sizes=[25, 50, 200]).x
    array([ 25,  50, 200])
    """
    options = replace(FOR_CURVES, task=task, metric=metric, n_jobs=n_jobs, seed=seed, cache=cache, shuffle=shuffle)
    experiment = set_up(UserData(X, y, Roles(groups, time, sample_weight), dev), model, options)
    evaluator, full = experiment.evaluator, experiment.evaluator.full
    counts = curve_sizes(evaluator) if sizes is None else _row_counts(sizes, full.rows)
    with experiment.running() as runner:
        runner.progress.stage("Learning curve")
        evaluate = partial(evaluate_sizes, evaluator, experiment.learner, counts, reorder=shuffle)
        results = _on_sound_folds(experiment, experiment.learner, evaluate)
        return _curve(experiment, None, counts, _with_seeds(experiment, [experiment.learner] * len(counts), results))


def validation_curve(
    X: TableLike,
    y: ArrayLike,
    model: Model | TrainingFunction,
    param: str,
    values: Iterable[object],
    *,
    dev: Pair | None = None,
    metric: str | Scorer | None = None,
    task: Task | None = None,
    groups: ColumnName | ArrayLike | None = None,
    time: ColumnName | ArrayLike | None = None,
    sample_weight: ColumnName | ArrayLike | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: StrPath | None = None,
) -> Curve:
    """Train and dev error against one hyperparameter.

    Parameters
    ----------
    param : str
        The hyperparameter's name. One of a pipeline's last step needs no prefix.
    values : list
        The values to try.
    X, y, model, dev, metric, task, groups, time, sample_weight, n_jobs, seed, cache
        As in `diagnose`, whose split is used too.

    Returns
    -------
    Curve

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> curve = fitdoctor.validation_curve(*load_diabetes(return_X_y=True), "linear", "l2", [10, 1000, 100_000])
    >>> print(curve.x[curve.dev.argmin()])
    10
    """
    if isinstance(values, str) or not isinstance(values, Iterable) or not (values := list(values)):
        raise InputError(f"values must be a list of values to try for {param!r}.")
    # Every row is trained on, so their order matters only where the split is ours.
    options = replace(FOR_CURVES, task=task, metric=metric, n_jobs=n_jobs, seed=seed, cache=cache, shuffle=not dev)
    experiment = set_up(UserData(X, y, Roles(groups, time, sample_weight), dev), model, options)
    evaluator, learners = experiment.evaluator, experiment.learner.with_each(param, values)
    with experiment.running() as runner:
        runner.progress.stage("Validation curve")
        results = _on_sound_folds(
            experiment, learners[0], lambda: evaluator.evaluate([(learner, evaluator.full) for learner in learners])
        )
        return _curve(experiment, param, values, _with_seeds(experiment, learners, results))


def start_learning_curve(evaluator: Evaluator, first: FirstFits) -> None:
    """Only a few quick points come before the remedies, which are worth more if the run is cut."""
    runner, sizes = evaluator.runner, curve_sizes(evaluator)[:-1]
    if evaluator.few_fits or (first.learner.sharing.incremental and not runner.budget):
        evaluate_sizes(evaluator, first.learner, sizes)
        return
    if not runner.budget:
        evaluate_sizes(evaluator, first.learner, early_curve_sizes(evaluator))
        return
    seconds = sum(fit.seconds for fit in first.user_model.fits) / runner.workers
    must_be_left = (1 - CURVE_SHARE) * runner.seconds_left
    for size in early_curve_sizes(evaluator):
        if runner.seconds_left - seconds * math.sqrt(size / evaluator.full.rows) > must_be_left:
            evaluate_sizes(evaluator, first.learner, [size])


def finish_learning_curve(evaluator: Evaluator, first: FirstFits) -> tuple[list[Evaluation], list[tuple[str, Failure]]]:
    """A diagnosis's points short of the whole training set, and the fits that failed."""
    sizes = curve_sizes(evaluator)[:-1]
    results = evaluate_sizes(evaluator, first.learner, sizes)
    by_size = zip(sizes, results, strict=True)
    failures = [(f"your model on {counted(n, 'row')}", each) for n, each in by_size if isinstance(each, Failure)]
    return [result for result in results if isinstance(result, Evaluation)], failures


def curve_and_forecast(measured: Sequence[Evaluation], baseline: Evaluation, metric: str) -> tuple[Curve, Forecast]:
    """The last of `measured` is on the whole training set."""
    forecast = forecast_from(
        [each.rows for each in measured],
        [[fit.train.value for fit in each.fits] for each in measured],
        [each.dev_by_fold for each in measured],
        dev_standard_error=measured[-1].dev.estimate.standard_error,
        baseline=baseline.error,
        metric=metric,
    )
    return Curve(metric=metric, points=tuple(_point(each.rows, each) for each in measured)), forecast


def validation_curves(search: RemedySearch, evaluator: Evaluator, with_user_model: bool) -> Iterator[Curve]:
    """Read off the fits that the search has made."""
    by_name: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in search.candidates:
        if name := candidate.direction.hyperparameter:
            by_name[name].append(candidate)
    for name, candidates in by_name.items():
        direction = candidates[0].direction
        fidelity = max(set.intersection(*(set(each.evaluations) for each in candidates)))
        values = [each.learner.params[name] for each in candidates]
        points = [_point(value, each.evaluations[fidelity]) for value, each in zip(values, candidates, strict=True)]
        if with_user_model:
            points.append(_point(direction.start.params[name], search.user_model[fidelity]))
            values.append(direction.start_value)
        order = np.argsort([float(value) if isinstance(value, Real) else math.inf for value in values], kind="stable")
        if len(points) >= LEAST_POINTS:
            yield Curve(
                metric=evaluator.metric.name,
                points=tuple(points[k] for k in order),
                setting=name.rpartition("__")[2],
                current=int(order.argmax()) if with_user_model else None,
                caveat=tried_on(fidelity, evaluator.full),
            )


def tried_on(used: Fidelity, full: Fidelity) -> str:
    return f"Tried on {part}." if (part := shortfall(used, full)) else ""


def evaluate_sizes(evaluator: Evaluator, learner: Learner, sizes: Sequence[int], reorder: bool = True) -> Results:
    """A strict encoder fails on a level that it has not seen. So a size that fails is tried again with every level.

    That is not done from the start, since such a subset is no fair sample.
    """
    results = dict(
        zip(sizes, evaluator.evaluate([(learner, Fidelity(evaluator.full.folds, n)) for n in sizes]), strict=True)
    )
    for whole_numbers in (False, True) if reorder and not evaluator.few_fits else ():
        failed = [n for n, each in results.items() if isinstance(each, Failure) and n < evaluator.full.rows]
        if not failed:
            break
        reordered = evaluator.with_every_level_first(whole_numbers)
        if not all(np.array_equal(a.train, b.train) for a, b in zip(evaluator.folds, reordered.folds, strict=True)):
            again = reordered.evaluate([(learner, Fidelity(evaluator.full.folds, n)) for n in failed])
            results |= {n: each for n, each in zip(failed, again, strict=True) if isinstance(each, Evaluation)}
    return list(results.values())


def _on_sound_folds(experiment: Experiment, learner: Learner, evaluate: Callable[[], Results]) -> Results:
    """One fold on which no fit succeeds, as where only its dev rows have some level, must not cost every point."""
    results, evaluator = evaluate(), experiment.evaluator
    if evaluator.few_fits or any(isinstance(each, Evaluation) for each in results):
        return results
    (whole,) = evaluator.evaluate([(learner, evaluator.full)])
    if isinstance(whole, Failure) and (note := drop_failed_folds(evaluator, learner)):
        experiment.set_up_notes.append(f"{note} On the rest: {whole.message}.")
        return evaluate()
    return results


def _with_seeds(experiment: Experiment, learners: Sequence[Learner], results: Results) -> Results:
    """On one dev set, the best point is fitted twice more. That spread between seeds widens every interval."""
    measured = [
        (each, result) for each, result in zip(learners, results, strict=True) if isinstance(result, Evaluation)
    ]
    if not (experiment.evaluator.few_fits and measured):
        return results
    seeds, (learner, best) = Seeds(experiment.evaluator), min(measured, key=lambda pair: pair[1].error)
    if seeds.repeat(learner, best):
        seeds.repeat(learner, best)
    experiment.set_up_notes.extend(filter(None, [seeds.note(learner)]))
    return [seeds.mean([each]) if isinstance(each, Evaluation) else each for each in results]


def _point(x: object, evaluation: Evaluation) -> Point:
    x = x.item() if isinstance(x, np.generic) else x
    if x is None or isinstance(x, str) or (isinstance(x, int | float) and math.isfinite(x)):
        return Point(x, evaluation.train, evaluation.dev.estimate)
    return _point(repr(x), evaluation)  # JSON holds nothing else


def _row_counts(sizes: Iterable[float], available: int) -> list[int]:
    if not isinstance(sizes, Iterable) or not (sizes := list(sizes)):
        raise InputError("sizes must be a list of row counts, or of fractions of the training rows.")
    whole = all(isinstance(size, Integral) for size in sizes)
    fractions = not whole and all(isinstance(size, Real) and size <= 1 for size in sizes)
    for size in sizes:
        if not isinstance(size, Real) or not 0 < size <= available or not (fractions or size == int(size)):
            raise InputError(
                f"Cannot train on {size} rows. Give whole numbers from 1 to {available:,}, or only fractions."
            )
    return sorted({max(1, round(size * available)) if fractions else int(size) for size in sizes})


def _curve(experiment: Experiment, param: str | None, xs: Sequence[object], results: Results) -> Curve:
    def name(x: object) -> str:
        return counted(x, "row") if param is None and isinstance(x, int) else f"{param}={x!r}"

    points = [_point(x, result) for x, result in zip(xs, results, strict=True) if isinstance(result, Evaluation)]
    failures = [(name(x), result) for x, result in zip(xs, results, strict=True) if isinstance(result, Failure)]
    if not points:
        raise experiment.learner.refusal_after(failures[-1][1])
    findings = (*missing_target(experiment.data.unlabelled), *failed_fits(failures), *experiment.runner.findings)
    fits = [fit for result in results if isinstance(result, Evaluation) for fit in result.fits]
    unconverged = [UNCONVERGED] * any(fit.hit_iteration_limit for fit in fits)
    caveat = " ".join([*experiment.notes, *warning_notes(fits), *unconverged, *experiment.runner.notes])
    return Curve(metric=experiment.metric.name, points=tuple(points), setting=param, caveat=caveat, findings=findings)
