"""Everything that a diagnosis measures, before any of it is judged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from fitdoctor.core.errors import InputError
from fitdoctor.core.figures import counted, figure, metric_label
from fitdoctor.core.measurements import Failure, Result, Topic, Trial
from fitdoctor.core.results import CurveRecord, Finding
from fitdoctor.doctor.setup import Setup
from fitdoctor.judge.findings import training_health
from fitdoctor.judge.shift import Shift, shifted_columns
from fitdoctor.judge.verdict import is_flawless, mismatch_is_real
from fitdoctor.measure.curves import default_sizes, measure_sizes
from fitdoctor.measure.first_fits import FirstFits, first_fits
from fitdoctor.measure.predictions import watch
from fitdoctor.measure.study import Study
from fitdoctor.remedies.families import family_of
from fitdoctor.remedies.mismatch import ADD_ROWS, toward_dev, with_dev_rows
from fitdoctor.remedies.search import Search
from fitdoctor.remedies.sweeps import validation_curves

CURVE_SHARE = 1 / 3  # of the time left; past it the curve gets half its points, since remedies matter more


@dataclass(frozen=True)
class Examination:
    first: FirstFits
    health: list[Finding]
    by_size: list[Result]
    trials: list[Trial]
    validation_curves: list[CurveRecord]
    train_dev_shifts: list[Shift]
    dev_test_shifts: list[Shift]
    failures: list[tuple[str, Failure]]
    untried: dict[Topic, str]  # and why
    unreached: list[Topic]  # one for each candidate that the budget or Ctrl-C left no time for

    @property
    def cut_short(self) -> bool:
        return bool(set(self.unreached) - {trial.topic for trial in self.trials})


def examine(setup: Setup, reference: float | None, time_column: Any) -> Examination:
    study, recipe = setup.study, setup.recipe
    progress = study.runner.progress
    progress.stage("Your model")
    iterative = family_of(recipe.origin.core.estimator).iterative
    watch(study, recipe.entry)
    first = first_fits(study, recipe.entry, recipe.origin.name, iterative)
    study.runner.winds_down = True  # from here on, Ctrl-C leaves enough for a diagnosis
    _check_scale(reference, first.baseline, study.metric.name)
    health = training_health(first.own, first.divergence, _constant_loss(setup.train_y, study))

    progress.stage("Learning curve")
    by_size, curve_failures = _learning_curve(study, first)

    progress.stage("Remedies")
    train_dev_shifts, dev_test_shifts = _shifts(setup, time_column)
    search = Search(study, first.entry, recipe, setup.problem(first.inputs, unconverged=bool(health)))
    shifted = study.scenes[0].fold.train_dev is not None and (train_dev_shifts or mismatch_is_real(first.own))
    added = [with_dev_rows(study, recipe)] if shifted and not first.divergence else []
    flawless = is_flawless(first.own, first.baseline)
    trials = [] if flawless else search.run(toward_dev(recipe, train_dev_shifts, study.split.table))

    failed = [*search.failures, *((ADD_ROWS, "", each) for each in added if isinstance(each, Failure))]
    unreached = [*search.unreached, *(ADD_ROWS for each in added if each is None)]
    return Examination(
        first,
        health,
        by_size,
        [*trials, *(each for each in added if isinstance(each, Trial))],
        list(validation_curves(search)),
        train_dev_shifts,
        dev_test_shifts,
        [*first.failures, *curve_failures, *((what if t.keeps_family else t.title, why) for t, what, why in failed)],
        _reasons(failed, unreached, study.runner.stopped_by),
        unreached,
    )


def _check_scale(reference: float | None, baseline: Result, metric: str) -> None:
    constant = baseline.dev.estimate
    if reference is not None and reference > constant.high:
        raise InputError(
            f"The reference {figure(reference)} is worse than a constant prediction, whose {metric_label(metric)} is "
            f"{figure(constant.value)}. Give it on that scale: an error and not a score, and 0.05 for 5%."
        )


def _constant_loss(y: Any, study: Study) -> float:
    """As networks count it: half the squared error, or cross-entropy."""
    if study.task == "regression":
        return float(np.var(y)) / 2
    return float(entr(pd.Series(y).value_counts(normalize=True)).sum())


def _learning_curve(study: Study, first: FirstFits) -> tuple[list[Result], list[tuple[str, Failure]]]:
    sizes, runner = default_sizes(study), study.runner
    if sum(fit.seconds for fit in first.own.fits) * len(sizes) > CURVE_SHARE * runner.seconds_left * runner.workers:
        sizes = sizes[::-2][::-1]
    results = dict(zip(sizes, measure_sizes(study, first.entry, sizes), strict=True))
    failures = [
        (f"your model on {counted(n, 'row')}", each) for n, each in results.items() if isinstance(each, Failure)
    ]
    return [each for each in results.values() if isinstance(each, Result)], failures


def _shifts(setup: Setup, time_column: Any) -> tuple[list[Shift], list[Shift]]:
    """Between train and dev, and between dev and test, where the user brought those sets."""
    split = setup.study.split
    ignore = [time_column] if isinstance(time_column, str | int) else []  # it is meant to differ
    own_dev = split.dev_table is not split.table
    train_dev = shifted_columns(split.table, split.dev_table, ignore) if own_dev else []
    if setup.test is None:
        return train_dev, []
    dev = split.dev_table.take(np.concatenate([fold.dev for fold in split.folds]))
    return train_dev, shifted_columns(dev, setup.test, ignore)


def _reasons(failed: Sequence[tuple[Topic, str, Failure]], unreached: Sequence[Topic], stop: str) -> dict[Topic, str]:
    reasons = {topic: "It diverged." if why.diverged else f"The fit failed: {why.message}." for topic, _, why in failed}
    return reasons | dict.fromkeys(unreached, f"{stop} first.")
