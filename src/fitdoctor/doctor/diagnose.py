"""From a table and a first model to a verdict and tested remedies."""

import os
from typing import Any

import numpy as np
from msgspec.structs import asdict, replace

from fitdoctor.core.estimate import Estimate
from fitdoctor.core.figures import counted, figure
from fitdoctor.core.forecast import Forecast
from fitdoctor.core.results import Code, Finding, Picture, Run, Task, Verdict
from fitdoctor.data.table import Roles
from fitdoctor.doctor.checks import Checked, check_data
from fitdoctor.doctor.dev_errors import dev_errors
from fitdoctor.doctor.error_results import ErrorAnalysis
from fitdoctor.doctor.examination import Examination, examine
from fitdoctor.doctor.interruption import unless_interrupted
from fitdoctor.doctor.provenance import as_python, versions
from fitdoctor.doctor.results import Curve, Diagnosis
from fitdoctor.doctor.setup import Setup, check_reference, set_up
from fitdoctor.judge import findings
from fitdoctor.judge.forecast import forecast_from
from fitdoctor.judge.gains import Comparison, compare
from fitdoctor.judge.remedies import list_remedies, more_data, new_features
from fitdoctor.judge.shift import dev_test_findings, shift_findings
from fitdoctor.judge.verdict import Evidence, decide, lowest_error, out_of_reach
from fitdoctor.measure.curves import point
from fitdoctor.measure.fitting import Entry
from fitdoctor.measure.picture import picture_of
from fitdoctor.measure.predictions import pooled
from fitdoctor.measure.splits import outside_commonest
from fitdoctor.remedies.families import family_of
from fitdoctor.report.words import action, next_steps

NO_PREDICTIONS = "The model gave no usable predictions, so there are no errors to read."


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
    cache: str | os.PathLike[str] | None = None,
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
    cache: a folder that keeps finished fits, so that a stopped run resumes.

    Ctrl-C raises `Interrupted`, a KeyboardInterrupt whose `partial` is the diagnosis so far.
    """
    check_reference(reference)
    call = as_python("diagnose", locals())
    roles = Roles(groups, time, sample_weight)
    setup = set_up(
        X,
        y,
        model,
        task,
        metric,
        roles,
        dev,
        test,
        budget=budget,
        n_jobs=n_jobs,
        seed=seed,
        cache=cache,
        train_dev=True,
    )
    with setup.study.runner as runner:
        seen = examine(setup, reference, time)
        checked = check_data(setup, roles, X, dev, seen.first.own.dev.estimate)
        said = pooled(setup.study.scenes, seen.first.own)
        errors = dev_errors(setup, said, setup.positive) if said else None
        found = _judge(setup, seen, checked, errors, reference, call)
        return unless_interrupted(runner, replace(found, picture=_picture(setup, seen, found)), seen.cut_short)


def _judge(
    setup: Setup, seen: Examination, checked: Checked, errors: ErrorAnalysis | None, stated: float | None, call: str
) -> Diagnosis:
    own, baseline, metric = seen.first.own, seen.first.baseline, setup.study.metric.name
    run, comparisons = _run(setup, call), compare(seen.trials, own)
    lowest, reached_by = lowest_error(own, baseline, seen.trials)
    outlook = _forecast(seen, metric)
    evidence = Evidence(
        metric=metric,
        own=own,
        baseline=baseline,
        reference=lowest if stated is None else Estimate(*[float(stated)] * 3),
        stated=stated is not None,
        trials=seen.trials,
        comparisons=comparisons,
        dev_rows=run.dev_rows,
        rows=run.rows,
        outside_commonest=_outside_commonest(setup),
        cut_short=seen.cut_short,
        rows_gain=1 - outlook.at(4 * own.rows).value / own.dev.value if own.dev.value > 0 else 0.0,
    )
    verdict, reason = decide(evidence)
    if lacks_features := out_of_reach(evidence):
        reason += f" The best model tried reaches only {figure(lowest.value)}, so new features are needed."
    proposed = [more_data(outlook, own.dev.estimate, own.rows, metric, verdict), new_features(lacks_features, errors)]
    found = _findings(setup, seen, checked, comparisons, verdict)
    return Diagnosis(
        verdict=verdict,
        reason=reason,
        task=setup.study.task,
        metric=metric,
        train=own.train,
        train_dev=own.train_dev.estimate if own.train_dev else None,
        dev=own.dev.estimate,
        baseline=baseline.dev.estimate,
        reference=evidence.reference,
        reference_model=reached_by if stated is None else None,
        remedies=list_remedies(comparisons, seen.untried, proposed, own),
        findings=found,
        passed=findings.passed(checked.applied | _checked_by_fits(setup, seen), found),
        curve=Curve(metric=metric, points=tuple(point(result.rows, result) for result in seen.by_size)),
        validation_curves=tuple(Curve(**asdict(curve)) for curve in seen.validation_curves),
        outlook=outlook,
        training=seen.first.divergence.trace if seen.first.divergence else own.fits[0].trace,
        errors=errors,
        notes=(*_notes(setup, seen, lowest, stated), *[NO_PREDICTIONS] * (errors is None)),
        run=run,
    )


def _outside_commonest(setup: Setup) -> float:
    y = setup.study.split.dev_table.y[np.concatenate([scene.fold.dev for scene in setup.study.scenes])]
    return outside_commonest(y, setup.study.task)


def _picture(setup: Setup, seen: Examination, found: Diagnosis) -> Picture | None:
    entries = {"Your model.": setup.recipe.entry}
    if remedy := next((step for step in next_steps(found) if step.estimator is not None), None):
        entries[f"After the remedy. {action(remedy)}"] = Entry(remedy.code, remedy.estimator)
    return None if seen.first.divergence else picture_of(setup.study, entries)


def _findings(
    setup: Setup, seen: Examination, checked: Checked, comparisons: list[Comparison], verdict: Verdict
) -> tuple[Finding, ...]:
    return findings.in_order(
        *findings.weighed(seen.health, comparisons, verdict),
        *findings.unscaled_features(seen.first.inputs, comparisons, bool(seen.health)),
        *shift_findings(seen.train_dev_shifts),
        *dev_test_findings(seen.dev_test_shifts),
        *checked.findings,
        *setup.study.runner.findings,
        *findings.failed_fits(seen.failures),
    )


def _checked_by_fits(setup: Setup, seen: Examination) -> set[Code]:
    split, trace = setup.study.split, seen.first.own.fits[0].trace
    iterative = family_of(setup.recipe.origin.core.estimator).iterative
    gradients = bool(trace and trace.first_gradient_norms)
    applies = {
        Code.FAILED_FIT: True,
        Code.UNSCALED_FEATURES: True,
        Code.SHIFTED_COLUMN: split.dev_table is not split.table,
        Code.DEV_TEST_MISMATCH: setup.test is not None,
        **dict.fromkeys((Code.DIVERGED, Code.NOT_CONVERGED), iterative or trace is not None),
        **dict.fromkeys((Code.EXPLODING_GRADIENTS, Code.VANISHING_GRADIENTS, Code.DEAD_UNITS), gradients),
    }
    return {code for code, applied in applies.items() if applied}


def _notes(setup: Setup, seen: Examination, lowest: Estimate, stated: float | None) -> tuple[str, ...]:
    notes = [*setup.notes, *seen.first.notes, *setup.study.runner.notes]
    if seen.unreached:
        left = counted(len(seen.unreached), "candidate")
        notes.append(f"{setup.study.runner.stopped_by} with {left} untried or unconfirmed.")
    if stated is not None and lowest.high < stated:
        notes.append(f"A model reached {figure(lowest.value)}, so your reference is not the best possible error.")
    return tuple(notes)


def _forecast(seen: Examination, metric: str) -> Forecast:
    return forecast_from(
        [result.rows for result in seen.by_size],
        [[fit.train.value for fit in result.fits] for result in seen.by_size],
        [result.dev_by_fold for result in seen.by_size],
        dev_standard_error=seen.first.own.dev.estimate.standard_error,
        baseline=seen.first.baseline.dev.value,
        metric=metric,
    )


def _run(setup: Setup, call: str) -> Run:
    study, split = setup.study, setup.study.split
    given = [table for table in (split.dev_table, setup.test) if table is not None and table is not split.table]
    train_dev = split.folds[0].train_dev
    return Run(
        model=setup.recipe.origin.name,
        target=setup.target,
        rows=len(split.table) + sum(map(len, given)),
        columns=split.table.width,
        train_rows=study.full.rows,
        train_dev_rows=0 if train_dev is None else len(train_dev),
        dev_rows=study.dev_rows,
        test_rows=len(split.test if setup.test is None else setup.test),
        folds=len(study.scenes),
        split=f"{len(study.scenes)} of " * (len(study.scenes) < len(split.folds)) + split.description,
        seed=setup.seed,
        fits=study.runner.fits,
        versions=versions(),
        call=call,
    )
