"""From a table and a first model to a verdict and tested remedies."""

import math
from importlib.metadata import version
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import asdict

from fitdoctor.core.errors import InputError
from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import counted
from fitdoctor.core.forecast import Forecast
from fitdoctor.core.measurements import Failure, Result, Topic
from fitdoctor.core.results import Finding, Run, Task
from fitdoctor.data.table import Roles
from fitdoctor.doctor.results import Curve, Diagnosis
from fitdoctor.doctor.setup import Setup, set_up
from fitdoctor.judge import findings as checks
from fitdoctor.judge.forecast import forecast_from
from fitdoctor.judge.gains import compare
from fitdoctor.judge.remedies import list_remedies, more_data
from fitdoctor.judge.verdict import Evidence, decide, lowest_error
from fitdoctor.measure.curves import default_sizes, measure_sizes, point
from fitdoctor.measure.first_fits import FirstFits, first_fits
from fitdoctor.measure.study import Study
from fitdoctor.remedies.directions import Problem
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.search import Search
from fitdoctor.remedies.sweeps import validation_curves

LIBRARIES = ("fitdoctor", "scikit-learn", "numpy", "pandas")


def diagnose(
    X: Any,
    y: Any,
    model: Any = "linear",
    *,
    task: Task | None = None,
    metric: Any = None,
    dev: tuple[Any, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    reference: float | None = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
) -> Diagnosis:
    """Find what limits a model, and test each remedy by refitting. Neither the model nor the data is changed.

    X: pandas, polars, numpy or scipy.sparse.
    model: a preset ("linear", "network", "forest", "boosting", "knn"), or a scikit-learn-compatible estimator.
    task: "regression" or "classification". By default the estimator decides, or else the target.
    metric: "mse", "rmse", "mae", "error", "brier", "log_loss", or a scikit-learn scorer or its name.
    dev, test: your own (X, y) pairs. Test rows are never scored.
    groups, time, sample_weight: an array, or the name of a column of X.
    reference: the best possible error, where you know it.
    budget: wall-clock seconds. Without one, a seed gives the same result on any number of cores.
    n_jobs: the cores to use; all by default.
    """
    _check_reference(reference)
    roles = Roles(groups, time, sample_weight)
    setup = set_up(X, y, model, task, metric, roles, dev, test, budget=budget, n_jobs=n_jobs, seed=seed)
    study, origin = setup.study, setup.recipe.origin

    with study.runner.progress as progress:
        progress.stage("Your model")
        first = first_fits(study, setup.recipe.entry, origin.name, family_of(origin.core.estimator).iterative)
        health = checks.training_health(first.own, first.divergence)
        progress.stage("Learning curve")
        by_size, curve_failures = _learning_curve(study, first)
        progress.stage("Remedies")
        search = Search(study, first.entry, setup.recipe, _problem(setup, first, health))
        trials = search.run()

    own, comparisons = first.own, compare(trials, first.own)
    lowest, reached_by = lowest_error(own, first.baseline, trials)
    best = lowest if reference is None else Estimate(*[float(reference)] * 3)
    untried = _untried(search)
    cut_short = bool(set(search.unreached) - {trial.topic for trial in trials})
    run = _run(setup)
    verdict, reason = decide(
        Evidence(
            study.metric.name,
            own,
            first.baseline,
            best,
            reference is not None,
            trials,
            comparisons,
            study.dev_rows,
            run.rows,
            cut_short,
        )
    )
    outlook = _forecast(study, first, by_size)
    more_rows = more_data(outlook, own.dev.estimate, own.rows, study.metric.name)
    failed_trials = [(detail if topic.keeps_family else topic.title, why) for topic, detail, why in search.failures]
    findings = [
        *health,
        *checks.unscaled_features(search.problem.inputs, comparisons, bool(health)),
        *checks.missing_target(setup.unlabelled),
        *checks.failed_fits([*first.failures, *curve_failures, *failed_trials]),
    ]
    notes = [*setup.notes, *first.notes, *study.runner.notes]
    if search.unreached:
        notes.append(
            f"The budget ran out, which left {counted(len(search.unreached), 'candidate')} untried or unconfirmed."
        )
    return Diagnosis(
        verdict=verdict,
        reason=reason,
        task=study.task,
        metric=study.metric.name,
        train=own.train,
        dev=own.dev.estimate,
        baseline=first.baseline.dev.estimate,
        reference=best,
        reference_model=reached_by if reference is None else None,
        remedies=list_remedies(comparisons, untried, more_rows, own, verdict),
        findings=checks.in_order(findings),
        curve=Curve(metric=study.metric.name, points=tuple(point(result.rows, result) for result in by_size)),
        validation_curves=tuple(Curve(**asdict(curve)) for curve in validation_curves(search)),
        outlook=outlook,
        training=first.divergence.trace if first.divergence else own.fits[0].trace,
        notes=tuple(notes),
        run=run,
    )


def _check_reference(reference: Any) -> None:
    if reference is not None and not (isinstance(reference, Real) and 0 <= float(reference) < math.inf):
        raise InputError(f"The reference must be an error from 0 upward, on the metric's scale, not {reference!r}.")


def _learning_curve(study: Study, first: FirstFits) -> tuple[list[Result], list[tuple[str, Failure]]]:
    sizes = default_sizes(study)
    # A curve costs several full fits, and under a tight budget remedies matter more than its detail.
    if sum(fit.seconds for fit in first.own.fits) * len(sizes) > study.runner.seconds_left * study.runner.workers / 3:
        sizes = sizes[::-2][::-1]
    results = measure_sizes(study, first.entry, sizes)
    failures = [
        (f"your model on {counted(n, 'row')}", r) for n, r in zip(sizes, results, strict=True) if isinstance(r, Failure)
    ]
    return [result for result in results if isinstance(result, Result)], failures


def _problem(setup: Setup, first: FirstFits, health: list[Finding]) -> Problem:
    study = setup.study
    table = study.split.table
    y = table.y[study.scenes[0].fold.train]
    regression = study.task == "regression"
    return Problem(
        task=study.task,
        rows=study.full.rows,
        columns=table.width,
        inputs=first.inputs,
        classes=0 if regression else len(pd.unique(y)),
        target_scale=float(np.sqrt(np.mean(y**2))) if regression else 1.0,
        unconverged=bool(health),
        seed=setup.seed,
    )


def _untried(search: Search) -> dict[Topic, str]:
    failed = {
        topic: "It diverged." if why.diverged else f"The fit failed: {why.message}."
        for topic, _, why in search.failures
    }
    return failed | dict.fromkeys(search.unreached, "The budget ran out first.")


def _forecast(study: Study, first: FirstFits, by_size: list[Result]) -> Forecast:
    return forecast_from(
        [result.rows for result in by_size],
        [[fit.train.value for fit in result.fits] for result in by_size],
        [result.dev_by_fold for result in by_size],
        dev_standard_error=first.own.dev.estimate.standard_error,
        baseline=first.baseline.dev.value,
        metric=study.metric.name,
    )


def _run(setup: Setup) -> Run:
    study, split = setup.study, setup.study.split
    given = [table for table in (split.dev_table, setup.test) if table is not None and table is not split.table]
    return Run(
        model=setup.recipe.origin.name,
        target=setup.target,
        rows=len(split.table) + sum(map(len, given)),
        columns=split.table.width,
        train_rows=study.full.rows,
        dev_rows=study.dev_rows,
        test_rows=len(split.test if setup.test is None else setup.test),
        split=split.description,
        seed=setup.seed,
        fits=study.runner.fits,
        versions={name: version(name) for name in LIBRARIES},
    )
