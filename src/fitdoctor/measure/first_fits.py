"""The user's own model and the constant prediction: what every remedy is compared with."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from fitdoctor.core.errors import InputError
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure, Fit, Inputs, Result
from fitdoctor.core.metrics import METRICS
from fitdoctor.measure.curves import default_sizes
from fitdoctor.measure.fitting import Entry
from fitdoctor.measure.oversize import oversize
from fitdoctor.measure.study import Rung, Study

OWN_SHARE = 0.15  # of the budget for the user's model on all folds, which leaves time for some remedies
LONGEST_FIT_SHARE = 0.25  # of the budget for one fit; past it, the diagnosis trains on fewer rows
BLOWN_UP = 1e6  # times the constant's train error: no fit that merely stopped too soon is this bad


@dataclass(frozen=True)
class FirstFits:
    entry: Entry  # what remedies are compared with: the constant prediction where the user's model diverged
    own: Result
    baseline: Result
    divergence: Failure | None
    failures: list[tuple[str, Failure]]
    notes: list[str]

    @property
    def inputs(self) -> Inputs:
        return (self.divergence and self.divergence.inputs) or self.own.fits[0].inputs


def first_fits(study: Study, entry: Entry, name: str, iterative: bool) -> FirstFits:
    # Before the fits on fewer rows, which could take minutes. A budget may cut the rows by itself.
    if not study.runner.budget and (refusal := oversize(entry.estimator, study.split.table, study.full.rows)):
        raise InputError(cannot_fit(name, refusal))
    notes = _fit_to_budget(study, entry)
    study.measure([(entry, Rung(1, study.full.rows) if study.runner.budget else study.full)], required=True)
    study.measure([(entry, study.full)])
    if not any(isinstance(outcome, Fit) for outcome in study.outcomes(entry, study.full)):
        study.measure([(entry, study.full)], required=True)
    outcomes = study.outcomes(entry, study.full)
    failures = [outcome for outcome in outcomes if isinstance(outcome, Failure)]
    divergence = next((failure for failure in failures if failure.diverged), None)
    fitted = [scene for scene, outcome in zip(study.scenes, outcomes, strict=True) if isinstance(outcome, Fit)]
    if not fitted and not divergence:
        raise InputError(cannot_fit(name, failures[0]))
    lost = []
    if len(fitted) < len(outcomes) and not divergence:
        notes.append(f"The model was fitted on {len(fitted)} of {len(outcomes)} folds, so only those count.")
        lost = [(f"your model on {len(failures)} of {len(outcomes)} folds", failures[0])] if failures else []
        study.keep(fitted)
    constant, baseline = _best_constant(study)
    (own,) = study.measure([(entry, study.full)])
    if iterative and isinstance(own, Result) and own.train.value > BLOWN_UP * baseline.train.value > 0:
        message = "Training diverged: its error is over a million times a constant's."
        divergence = Failure(message, True, own.fits[0].trace, own.fits[0].inputs)
    if divergence or not isinstance(own, Result):
        notes.append("The model diverged, so the constant prediction stands in for it in every figure and comparison.")
        return FirstFits(constant, baseline, baseline, divergence, lost, notes)
    return FirstFits(entry, own, baseline, None, lost, notes)


def cannot_fit(name: str, failure: Failure) -> str:
    cause = f"{name} cannot be fitted on these rows: {failure.message}."
    if "the limit is" in failure.message:  # it names its own fix
        return cause
    if any(sign in failure.message for sign in ("could not convert", "contains NaN", "dtype", "DType", "Timestamp")):
        return f"{cause} Put it in a pipeline that encodes and imputes the columns, or use a preset such as 'linear'."
    return f"{cause} Correct that, or try another model."


def _best_constant(study: Study) -> tuple[Entry, Result]:
    if study.task == "regression":
        constants = [DummyRegressor(strategy="median" if study.metric.name == "mae" else "mean")]
    else:
        classes = pd.unique(study.split.table.y[study.scenes[0].fold.train])
        # For a score such as F1, always naming the rare class beats always naming the common one.
        always = classes if len(classes) == 2 and study.metric.name not in METRICS else ()
        constants = [DummyClassifier(), *(DummyClassifier(strategy="constant", constant=[c]) for c in always)]
    entries = [Entry(("constant", k), constant) for k, constant in enumerate(constants)]
    results = study.measure([(entry, study.full) for entry in entries], required=True)
    measured = [(entry, result) for entry, result in zip(entries, results, strict=True) if isinstance(result, Result)]
    if not measured:
        assert isinstance(results[0], Failure)
        raise InputError(f"A constant prediction cannot be scored: {results[0].message}. Choose another metric.")
    return min(measured, key=lambda pair: pair[1].dev.value)


def _fit_to_budget(study: Study, entry: Entry) -> list[str]:
    """Time small fits, then drop the folds and rows that the budget cannot pay for."""
    budget, sizes, full = study.runner.budget, default_sizes(study), study.full
    timed: list[tuple[int, float]] = []
    for size in sizes[:-1] if budget else sizes[:1]:
        (probe,) = study.measure([(entry, Rung(1, size))], required=True)
        if isinstance(probe, Result):
            timed.append((size, probe.fits[0].seconds))
        if budget and sum(seconds for _, seconds in timed) > OWN_SHARE * budget / 2:
            break
    if not budget or not timed:
        return []
    (fewer, before), (size, seconds) = timed[max(0, len(timed) - 2)], timed[-1]
    growth = float(np.clip(np.log(seconds / before) / np.log(size / fewer), 0, 2)) if size > fewer else 0.5

    def cost(rows: int) -> float:
        return float(seconds * (rows / size) ** growth)

    longest = max(LONGEST_FIT_SHARE * budget, 1.5 * seconds)
    rows = max(rows for rows in sizes if rows <= size or cost(rows) <= longest)
    folds = int(np.clip(OWN_SHARE * budget / cost(rows) * study.runner.workers, 1, full.folds))
    study.keep(study.scenes[:folds], rows)
    cuts = [f"{folds} of {full.folds} folds"] * (folds < full.folds)
    cuts += [f"{rows:,} of {counted(full.rows, 'training row')}"] * (rows < full.rows)
    return [f"To keep the budget, the diagnosis uses {' and '.join(cuts)}."] if cuts else []
