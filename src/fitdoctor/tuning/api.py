"""`tune`: the method's loop, from a table to a fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from fitdoctor import checks
from fitdoctor._core.formatting import figure
from fitdoctor._core.measurements import Failure
from fitdoctor._core.provenance import as_python, versions
from fitdoctor._core.types import ColumnName, Label, StrPath, TableLike, Task, TrainingFunction
from fitdoctor._data.columns import kind_of
from fitdoctor._data.dataset import Pair, UserData
from fitdoctor._data.frames import as_frame, column_names
from fitdoctor._data.schema import schema_of
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, check_reference, set_up
from fitdoctor._evaluation.scorers import Scorer
from fitdoctor._learners import Model, holds_function, ignoring_columns, with_labels
from fitdoctor.errors import CONFIDENCE, ErrorAnalysis, Goal, dev_errors, made_by
from fitdoctor.tuning.final_fits import fit_final_models, plan_final_fits, score_test_rows
from fitdoctor.tuning.result import TunedThreshold, Tuning
from fitdoctor.tuning.search import search_all_families, search_one_family, search_with_few_fits
from fitdoctor.tuning.standings import standings, winner_of
from fitdoctor.tuning.threshold import (
    checked_goal,
    held_out_predictions,
    how_chosen,
    positive_class,
    set_label_thresholds,
    set_threshold,
    without_refit,
)


def tune(
    X: TableLike,
    y: ArrayLike,
    model: Model | TrainingFunction | None = None,
    *,
    task: Task | None = None,
    metric: str | Scorer | None = None,
    dev: Pair | None = None,
    test: Pair | None = None,
    add: Pair | None = None,
    groups: ColumnName | ArrayLike | None = None,
    time: ColumnName | ArrayLike | None = None,
    series: ColumnName | ArrayLike | None = None,
    sample_weight: ColumnName | ArrayLike | None = None,
    reference: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    costs: tuple[float, float] | None = None,
    confidence: float = CONFIDENCE,
    positive: Label | None = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: StrPath | None = None,
    max_fits: float | None = None,
    search: Mapping[str, Sequence[object]] | None = None,
) -> Tuning:
    """Search hyperparameters, structure first and penalty second, then score the test rows once.

    Parameters
    ----------
    model : str, estimator or function, optional
        As in `diagnose`. Its family is kept. By default any family may be used, and models blended.
    dev, test : (X, y), optional
        Your own validation and test sets, which are never trained on. Where `tune` splits off the test rows
        itself, it refits on all rows after scoring them.
    reference : float, optional
        The best possible error, where you know it. A note says if the model stays above it.
    min_recall, min_precision : float, optional
        A goal for the decision threshold, with two classes. The model then predicts by it, and is not refitted
        on the test rows. Each of several labels to a row gets its own.
    costs : (float, float), optional
        Likewise: the costs of a false positive and of a false negative.
    confidence : float
        How sure it must be that new rows reach the required recall or precision. 0.5 takes no margin.
    positive : label, optional
        The class that the threshold, precision and recall are about.
    budget : float, optional
        Wall-clock seconds, the final fits included. Without one, a seed gives the same result on any cores.
    max_fits : float, optional
        As in `diagnose`, the final fit included. With it, the model that was tested is returned without a refit.
    X, y, task, metric, add, groups, time, series, sample_weight, n_jobs, seed, cache, search
        As in `diagnose`.

    Returns
    -------
    Tuning

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, 5, random_state=0)
    >>> tuned = fitdoctor.tune(X, y, "knn")
    >>> tuned.dev.value < tuned.steps[0].dev.value
    True
    >>> tuned.model.predict(X[:3]).shape
    (3,)
    """
    check_reference(reference)
    call, required, roles = (
        as_python("tune", locals() | {"confidence": None if confidence == CONFIDENCE else confidence}),
        Goal(min_recall, min_precision, confidence=confidence),
        Roles(groups, time, sample_weight, series),
    )
    options = Options(task=task, metric=metric, positive=positive, budget=budget, n_jobs=n_jobs, seed=seed, cache=cache)
    options = replace(options, max_fits=max_fits, search=search)
    experiment = set_up(UserData(X, y, roles, dev, test, add), model, options)
    data, evaluator = experiment.data, experiment.evaluator
    plan, positive = plan_final_fits(data, evaluator), positive_class(experiment, positive)
    if goal := checked_goal(experiment, required, costs, positive):
        plan = without_refit(plan, evaluator)

    # 1. Search, and fit the winner.
    with experiment.running() as runner:
        final_rows = [len(rows) for rows in plan.trainings]
        if evaluator.few_fits:
            searched = search_with_few_fits(experiment, final_rows, any_family=model is None)
        elif model is None:
            searched = search_all_families(experiment, final_rows, every_fold=goal is not None)
        else:
            searched = search_one_family(experiment, final_rows)
        runner.progress.stage("Final fits")
        final = fit_final_models(searched.board, searched.choice, plan)
    tested, fitted = final.tested, ignoring_columns(final.returned, roles.hidden, X)
    steps, notes, labels = tuple(searched.board.steps), [*final.notes, *plan.notes], data.split.table.labels

    # 2. Choose its threshold, where there is a goal for one, and read its dev errors.
    errors: ErrorAnalysis | None
    thresholds: tuple[TunedThreshold, ...] = ()
    if goal:
        scored = held_out_predictions(evaluator, searched.choice, fitted)
        if positive is None:
            chosen = set_label_thresholds(experiment, fitted, scored, goal, plan.test)
        else:
            chosen = set_threshold(experiment, fitted, scored, goal, positive, plan.test)
        tested = fitted = chosen.model
        thresholds, errors, notes = (
            chosen.thresholds,
            chosen.errors,
            [*chosen.notes, how_chosen(evaluator, final.rows), *notes],
        )
    else:
        predictions = searched.choice.dev_predictions(evaluator)
        vectors = experiment.learner.embeddings(data.split.dev_table.X)
        errors = dev_errors(data, predictions, positive, embeddings=vectors) if predictions else None
        if labels and not holds_function(fitted):
            fitted = with_labels(fitted, labels)

    # 3. Score the test rows, once.
    score = None if plan.test is None else score_test_rows(tested, plan.test, experiment.metric)
    if isinstance(score, Failure):
        notes.append(f"The test rows could not be scored: {score.message}.")

    notes += [*experiment.notes, *searched.notes, *runner.notes]
    if reference is not None and steps[-1].dev.low > reference:
        notes.append(f"Dev error stays above your reference of {figure(reference)}. That needs new features or rows.")
    checked = checks.check_data(data, experiment.metric.name, evaluator.dev_rows, steps[-1].dev)
    names, winner = column_names(data.split.table.X), winner_of(searched.choice)
    columns = dict(as_frame(data.split.table.X).items()) if names else {}
    return Tuning(
        model=fitted,
        steps=steps,
        winner=winner,
        leaderboard=standings(searched.board, searched.choice),
        settings=searched.settings,
        test=None if isinstance(score, Failure) else score,
        threshold=thresholds[0] if thresholds and not labels else None,
        label_thresholds=thresholds if labels else (),
        findings=(checked + checks.check_failures(runner.findings, [])).in_order,
        errors=errors and made_by(errors, winner.description, {}),
        target=data.target,
        task=data.task,
        metric=experiment.metric.name,
        columns=tuple(map(str, names)) if all(isinstance(name, str) for name in names) else (),
        text_columns=tuple(str(name) for name, column in columns.items() if kind_of(column) in ("category", "text")),
        missing={str(name): share for name, column in columns.items() if (share := float(column.isna().mean()))},
        _schema=schema_of(data.split.table.X),
        test_rows=0 if plan.test is None else len(plan.test),
        trained_rows=final.rows,
        models_tried=len(searched.board.entries) + len(searched.board.failures),
        notes=tuple(notes),
        call=call,
        versions=versions(),
    )
