"""What a batch of labels should gain, and whether labels are the remedy at all."""

from dataclasses import dataclass, field

from fitdoctor._core.estimate import Estimate
from fitdoctor._core.formatting import percent
from fitdoctor._core.margins import MIN_GAIN, SECOND_FAULT
from fitdoctor._core.results import Verdict
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.experiment import Experiment
from fitdoctor._evaluation.first_fits import curve_sizes, first_fits
from fitdoctor.diagnosis import Diagnosis, curve_and_forecast, evaluate_sizes
from fitdoctor.forecast import Forecast, gain_between

FOLDS, SIZES = 3, 4  # of a short learning curve; a quick model gets all its folds
WARNINGS = {
    Verdict.HIGH_BIAS: "The diagnosis is high bias, so more labels will not help. Make the model richer first.",
    Verdict.NO_SIGNAL: "The diagnosis found no signal, so more labels will not help. Find better features first.",
}


@dataclass(frozen=True, kw_only=True)
class Outlook:
    metric: str | None = None
    dev: Estimate | None = None
    gain: Estimate | None = None
    warning: str = ""
    notes: list[str] = field(default_factory=list)


def from_diagnosis(diagnosis: Diagnosis, rows: int, count: int) -> Outlook:
    warning = WARNINGS.get(diagnosis.verdict) or _flat(diagnosis.outlook, rows)
    return _outlook(diagnosis.outlook, diagnosis.metric, rows, count, warning, [])


def from_short_curve(experiment: Experiment, rows: int, count: int) -> Outlook:
    evaluator = experiment.evaluator
    if experiment.learner.traits.costly:
        evaluator.restrict(evaluator.contexts[:FOLDS])
    experiment.runner.progress.stage("Learning curve")
    first = first_fits(evaluator, experiment.learner, "the forecast uses")
    if first.divergence:
        raise experiment.learner.refusal_after(first.divergence)
    model, metric = first.user_model, experiment.metric.name
    smaller = evaluate_sizes(evaluator, first.learner, curve_sizes(evaluator)[-SIZES:-1])
    measured = [*(each for each in smaller if isinstance(each, Evaluation)), model]
    forecast = curve_and_forecast(measured, first.baseline, metric)[1]
    warning = _flat(forecast, rows)
    # With endless rows, dev error would fall no further than to today's train error.
    if model.error and model.train.value > (1 - SECOND_FAULT) * model.error and not experiment.data.split.has_user_dev:
        warning = (
            "More labels will not help this model, whose train error is already about as high as its dev error. "
            "What remains is bias or noise, and a diagnosis tells which."
        )
    return _outlook(forecast, metric, rows, count, warning, first.notes)


def _flat(forecast: Forecast, rows: int) -> str:
    dev = forecast.at(rows).value
    if dev and gain_between(forecast, rows, 2 * rows).value >= MIN_GAIN * dev:
        return ""
    return f"More labels will hardly help: even twice the rows should gain under {percent(MIN_GAIN, 1)}."


def _outlook(forecast: Forecast, metric: str, rows: int, count: int, warning: str, notes: list[str]) -> Outlook:
    gain, caveat = gain_between(forecast, rows, rows + count), forecast.caveat_at(rows + count)
    return Outlook(
        metric=metric, dev=forecast.at(rows), gain=gain, warning=warning, notes=notes + [caveat] * bool(caveat)
    )
