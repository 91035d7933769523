"""The method's loop, from a table to a fitted model."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.pipeline import make_pipeline

from fitdoctor.core.figures import counted, figure
from fitdoctor.core.measurements import Failure
from fitdoctor.core.results import Task
from fitdoctor.core.rows import as_frame, column_names
from fitdoctor.core.tuning import TuningRecord
from fitdoctor.data.columns import kind_of
from fitdoctor.data.table import Roles
from fitdoctor.doctor.checks import check_data
from fitdoctor.doctor.dev_errors import dev_errors
from fitdoctor.doctor.error_results import ErrorAnalysis
from fitdoctor.doctor.provenance import as_python, versions
from fitdoctor.doctor.setup import check_reference, set_up
from fitdoctor.doctor.tune_finish import finish
from fitdoctor.doctor.tune_search import search_all_families, search_own_family
from fitdoctor.doctor.tune_threshold import Demand, positive_class
from fitdoctor.judge.findings import in_order
from fitdoctor.judge.thresholds import Goal
from fitdoctor.measure.final_fits import plan_ending, score_once
from fitdoctor.models.steps import DropColumns
from fitdoctor.remedies.blends import predictions_by
from fitdoctor.remedies.contest import Contest
from fitdoctor.report import stored
from fitdoctor.report.html import framed
from fitdoctor.report.tuning import plain_tuning, tuning_page


class Tuning(TuningRecord, frozen=True, kw_only=True):
    """`model` is fitted and takes raw columns, `steps` led to it, and `test` is its error on the test rows."""

    errors: ErrorAnalysis | None

    def save(self, path: str | os.PathLike[str]) -> list[str]:
        """Write a `.html` report, the figures as `.json`, or under any other name the model, for `load_model` and
        `fitdoctor predict`. Returns the types that they will need to trust.
        """
        file = Path(path)
        if file.suffix.lower() in stored.SUFFIXES:
            stored.save(file, self, tuning_page)
            return []
        from fitdoctor.models.saving import save_model  # skops takes a second to import

        return save_model(file, self.model, self.columns, self.text_columns, self.missing)

    def __repr__(self) -> str:
        return plain_tuning(self)

    def _repr_html_(self) -> str:
        return framed(tuning_page(self), "Tuning")


def tune(
    X: Any,
    y: Any,
    model: Any = None,
    *,
    task: Task | None = None,
    metric: Any = None,
    dev: tuple[Any, Any] | None = None,
    test: tuple[Any, Any] | None = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    reference: float | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    costs: tuple[float, float] | None = None,
    positive: Any = None,
    budget: float | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
) -> Tuning:
    """Change the structure, then the penalty, with dev deciding each step. Then score the test rows, once.

    model: a preset or an estimator, whose family is kept. With None, any family may be used, and models blended.
    dev, test: your own (X, y) pairs, which are never trained on. Where tune splits off the test rows itself, it
        refits on all rows after scoring them.
    reference: the best possible error, where you know it. A note says if the model stays above it.
    min_recall, min_precision, costs: a goal for the threshold on the `positive` class, of two. Costs are those of a
        false positive and a false negative. The model then predicts by that threshold, and is not refitted.
    budget: wall-clock seconds, the final fits included. Without one, a seed gives the same result on any cores.

    The other arguments are those of `diagnose`.
    """
    check_reference(reference)
    call, shares = as_python("tune", locals()), Goal(min_recall, min_precision)
    roles, start = Roles(groups, time, sample_weight), "linear" if model is None else model
    setup = set_up(
        X,
        y,
        start,
        task,
        metric,
        roles,
        dev,
        test,
        budget=budget,
        n_jobs=n_jobs,
        seed=seed,
        cache=cache,
        positive=positive,
    )
    study, ending = setup.study, plan_ending(setup.study, setup.test, setup.seed)
    positive, demand = positive_class(setup, positive), None
    if shares.required or costs is not None:
        demand = Demand.checked(setup, shares, costs, positive)
        ending = demand.ending(ending)

    with study.runner as runner:
        search = search_all_families if model is None else search_own_family
        found = search(setup, [len(rows) for rows in ending.trainings])
        runner.progress.stage("Final fits")
        final = finish(found.contest, found.choice, ending)

    tested, fitted, threshold, notes = final.tested, final.model, None, [*final.notes, *ending.notes]
    if roles.hidden:
        fitted = make_pipeline(DropColumns(roles.hidden).fit(X), fitted)
    errors: ErrorAnalysis | None
    if demand:
        met = demand.met_by(fitted, ending.test)
        tested, fitted, threshold, errors, notes = met.model, met.model, met.threshold, met.errors, [*met.notes, *notes]
    else:
        said = predictions_by(study, found.choice)
        errors = dev_errors(setup, said, positive) if said else None
    score = None if ending.test is None else score_once(study, tested, ending.test)
    if isinstance(score, Failure):
        notes.append(f"The test rows could not be scored: {score.message}.")
    notes += [*setup.notes, *found.notes, *_omissions(found.contest), *runner.notes]
    reached = found.contest.steps[-1].dev
    if reference is not None and reached.low > reference:
        notes.append(f"Dev error stays above your reference of {figure(reference)}. That needs new features or rows.")
    features = study.split.table.X
    names = column_names(features)
    return Tuning(
        model=fitted,
        steps=tuple(found.contest.steps),
        test=None if isinstance(score, Failure) else score,
        threshold=threshold,
        findings=in_order(*check_data(setup, roles, X, dev, reached).findings, *runner.findings),
        errors=errors,
        target=setup.target,
        task=study.task,
        metric=study.metric.name,
        columns=tuple(names) if all(isinstance(name, str) for name in names) else (),
        text_columns=tuple(_text_columns(features)) if names else (),
        missing=_missing_shares(features) if names else {},
        test_rows=0 if ending.test is None else len(ending.test),
        trained_rows=final.rows,
        models_tried=len(found.contest.candidates) + len(found.contest.failures),
        notes=tuple(notes),
        call=call,
        versions=versions(),
    )


def _omissions(contest: Contest) -> Iterator[str]:
    if contest.unreached:
        limit = "The budget" if contest.study.runner.budget else "The limit on a search without a budget"
        yield f"{limit} left {counted(len(contest.unreached), 'candidate')} untried."
    if contest.too_wide:
        yield f"Left out, since their terms would not fit in memory: {counted(len(contest.too_wide), 'candidate')}."
    if contest.failures:
        recipe, failure = next(iter(contest.failures.values()))
        which = recipe.origin.name + (f" with {recipe.detail}" if recipe.detail else "")
        yield f"{counted(len(contest.failures), 'candidate')} failed, such as {which}: {failure.message.rstrip('.')}."


def _text_columns(X: Any) -> Iterator[str]:
    return (str(name) for name, column in as_frame(X).items() if kind_of(column) in ("category", "text"))


def _missing_shares(X: Any) -> dict[str, float]:
    return {str(name): float(share) for name, share in as_frame(X).isna().mean().items() if share}
