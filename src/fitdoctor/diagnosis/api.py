"""`diagnose`: the method's steps, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs
from numpy.typing import ArrayLike

from fitdoctor import checks
from fitdoctor._core.estimate import Estimate
from fitdoctor._core.exceptions import InputError, Interrupted
from fitdoctor._core.formatting import counted, figure
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.provenance import as_python, versions
from fitdoctor._core.results import Verdict
from fitdoctor._core.types import ColumnName, StrPath, TableLike, Task, TrainingFunction
from fitdoctor._data.dataset import Pair, UserData
from fitdoctor._data.splits import outside_commonest
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.experiment import Experiment, Options, check_reference, set_up
from fitdoctor._evaluation.first_fits import curve_sizes, curve_when_idle, first_fits
from fitdoctor._evaluation.scorers import Scorer
from fitdoctor._learners import DEFAULT_MODEL, Model
from fitdoctor._parallel.runner import Runner
from fitdoctor._report.wording import action
from fitdoctor.diagnosis.baselines import Baselines
from fitdoctor.diagnosis.calibration import check_calibration
from fitdoctor.diagnosis.curves import curve_and_forecast, finish_learning_curve, start_learning_curve
from fitdoctor.diagnosis.differences import differences
from fitdoctor.diagnosis.leaks import with_honest_errors
from fitdoctor.diagnosis.provisional import provisional_summary
from fitdoctor.diagnosis.remedies import new_features, try_remedies
from fitdoctor.diagnosis.result import Diagnosis, Run
from fitdoctor.diagnosis.surface import decision_surface
from fitdoctor.diagnosis.verdict import Evidence, decide, lowest_error, needs_new_features
from fitdoctor.diagnosis.wording import next_steps
from fitdoctor.errors import ErrorAnalysis, dev_errors, made_by
from fitdoctor.forecast import more_data

MOST_KEPT_CELLS = 300_000  # for each of a hundred models
NO_PREDICTIONS = "The model gave no usable predictions, so there are no errors to read."


def diagnose(
    X: TableLike,
    y: ArrayLike,
    model: Model | TrainingFunction = DEFAULT_MODEL,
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
    budget: float | None = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: StrPath | None = None,
    max_fits: float | None = None,
    search: Mapping[str, Sequence[object]] | None = None,
) -> Diagnosis:
    """Find what limits a model, and test each remedy by refitting. Neither the model nor the data is changed.

    Parameters
    ----------
    X : pandas or polars data frame, array or sparse matrix
        For a training function also a tensor, a list of anything, or a PyTorch or Hugging Face dataset.
    y : array-like
        The target. Rows where it is missing are left out. For several labels to a row, a frame, array or sparse
        matrix with a column of 0 and 1 for each.
    model : str, estimator or function
        A preset ("linear", "network", "forest", "boosting", "knn", "kernel", "text", "image"), an estimator that is
        compatible with scikit-learn, or a function `train(X, y, *, lr=1e-3, ..., seed=0)` that returns something that
        predicts. By default "linear", or "image" where X holds images.
    task : {"regression", "classification"}, optional
        By default the estimator decides, or else the target.
    metric : str or scorer, optional
        A name such as "mae" or "log_loss", or a scikit-learn scorer or its name. By default MSE or the Brier score,
        or the loss that the model is trained for, such as "pinball_0.9" or "poisson_deviance".
    dev, test : (X, y), optional
        Your own validation and test sets. By default they are split off. Test rows are never scored.
    add : (X, y), optional
        Further training rows that never go into dev or test, such as those that `label_next` chose.
    groups, time, sample_weight : array-like or the name of a column of X, optional
        A group stays on one side of every split. With time, dev comes after train and test after dev.
    series : array-like or the name of a column of X, optional
        With `time`, each row's series in a panel, such as its shop. Every series may be on both sides of a split.
        Name both as columns to have each series' own past tested as features.
    reference : float, optional
        The best possible error, such as human-level error, where you know it.
    budget : float, optional
        Wall-clock seconds. Without one, a seed gives the same result on any number of cores.
    n_jobs : int, optional
        The cores to use; all by default.
    seed : int
        Seeds the split, and every part of the model that has no seed.
    cache : path, optional
        A folder that keeps finished fits, so that a stopped run resumes.
    max_fits : float, optional
        A hard cap on the training, in fits on all of X: one on half of the rows counts a half. It is 12 for a
        training function, and unlimited otherwise. With it, one dev set serves in place of folds.
    search : dict, optional
        Values to try for settings whose names fitdoctor does not know, the simplest model's first.

    Returns
    -------
    Diagnosis

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `partial` is the diagnosis so far.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(200, random_state=0)
    >>> diagnosis = fitdoctor.diagnose(X, y, "linear")
    >>> print(diagnosis.verdict, diagnosis.remedies[0].status)
    high_bias helps
    """
    check_reference(reference)
    call = as_python("diagnose", locals() | {"model": None if model is DEFAULT_MODEL else model})
    options = Options(task=task, metric=metric, budget=budget, n_jobs=n_jobs, seed=seed, cache=cache, train_dev=True)
    options = replace(options, max_fits=max_fits, search=search)
    experiment = set_up(UserData(X, y, Roles(groups, time, sample_weight, series), dev, test, add), model, options)
    with experiment.running():
        return _apply_method(experiment, reference, call)


def _apply_method(experiment: Experiment, reference: float | None, call: str) -> Diagnosis:
    data, learner, evaluator, runner = experiment.data, experiment.learner, experiment.evaluator, experiment.runner

    # 1. Cross-validate the user's model beside a constant prediction, and check that it trained soundly.
    runner.progress.stage("Your model")
    _keep_predictions(experiment)
    first = first_fits(evaluator, learner, "the diagnosis uses", partial(experiment.problem, unconverged=False))
    runner.defer_ctrl_c()  # from here on, there is enough for a diagnosis
    metric, baseline = experiment.metric.name, first.baseline
    _check_scale(reference, baseline.dev.estimate, metric)
    health = checks.training_health(first, evaluator.train_y, data.task)
    runner.progress.show(provisional_summary(first, metric, reference))

    # 2. Check the data and read the errors.
    runner.progress.stage("Checks")
    shifts = checks.find_shifts(data)
    checks_and_errors = runner.meanwhile(partial(_check_data_and_read_errors, experiment, first.user_model))
    if runner.budget:  # they cannot be cut short, so they come before the fits that can
        checks_and_errors()

    # 3. Measure the learning curve, test each remedy by refitting, and forecast what more rows would buy.
    with curve_when_idle(evaluator, first.learner, curve_sizes(evaluator)[:-1]):
        runner.progress.stage("Checks and learning curve")
        start_learning_curve(evaluator, first)
        runner.progress.stage("Remedies")
        problem = experiment.problem(first.inputs, unconverged=bool(health))
        problem = replace(problem, shifted_columns=tuple((shift.column, shift.aim) for shift in shifts.train_dev))
        tried = try_remedies(experiment, first, problem)
    checked, errors = checks_and_errors()
    checked += shifts.checked(data)
    user_model, dev = tried.user_model, tried.user_model.dev.estimate
    on_fewer_rows, curve_failures = finish_learning_curve(evaluator, first)
    curve, forecast = curve_and_forecast([*on_fewer_rows, user_model], baseline, metric)

    # 4. Tell bias from variance from mismatch.
    run = _describe_run(experiment, call)
    baselines, judged = Baselines.of(experiment, baseline), tried.judged
    lowest, reached_by = lowest_error(user_model, baselines.by_name, tried.best)
    spoilt_by = learner.traits.rebalanced_by * (judged.user_model is not user_model)
    evidence = Evidence(
        metric=metric,
        user_model=judged.user_model,
        baseline=baseline,
        lowest=lowest,
        reference=lowest if reference is None else Estimate(*[float(reference)] * 3),
        reference_stated=reference is not None,
        trials=judged.trials,
        best_trials=judged.best,
        beaten_by_naive=baselines.beats(user_model),
        rebalanced_by=spoilt_by,
        unread_images=learner.traits.unread_images,
        dev_rows=run.dev_rows,
        rows=run.rows,
        outside_commonest=outside_commonest(evaluator.dev_y, data.task),
        cut_short=tried.cut_short,
        sides_untried=tried.sides_untried,
        few_fits=evaluator.few_fits,
        seed_spread=tried.seed_spread,
        rows_gain=1 - forecast.at(4 * user_model.rows).value / dev.value if dev.value > 0 else 0.0,
    )
    verdict, reason = decide(evidence)
    if lacks_features := needs_new_features(evidence):
        reason += f" The best model tried reaches only {figure(lowest.value)}, so new features are needed."

    # 5. Look for what would make that verdict wrong.
    if not first.divergence:
        checked = with_honest_errors(checked, experiment, user_model)
        checked += check_calibration(evaluator, first.user_model, learner.traits.rebalanced_by, harms=bool(spoilt_by))
        checked += baselines.checked(user_model, lowest.value, metric)
    checked += checks.check_training(health, first, tried.tested, verdict, learner.traits)
    checked += checks.check_failures(runner.findings, [*first.failures, *curve_failures, *tried.failures])

    cut = [f"{runner.stopped_by} with {counted(tried.unreached, 'candidate')} untried or unconfirmed."]
    cut *= bool(tried.unreached)
    if lacking := len(curve_sizes(evaluator)) - len(curve.points) - len(curve_failures):
        cut.append(f"{runner.stopped_by} with {counted(lacking, 'size')} of the learning curve not fitted.")
    notes = [*experiment.notes, *first.notes, *tried.notes, *runner.notes, *cut]
    if reference is not None and lowest.high < reference:
        notes.append(f"A model reached {figure(lowest.value)}, so your reference is not the best possible error.")
    more_rows = more_data(forecast, dev, evaluator.all_rows, verdict, label=metric_label(metric))
    untestable = [
        more_rows,
        *learner.untested_remedies(problem),
        new_features(lacks_features, errors, judged.additions),
    ]
    diagnosis = Diagnosis(
        verdict=verdict,
        reason=reason,
        task=data.task,
        metric=metric,
        train=user_model.train,
        train_dev=user_model.train_dev.estimate if user_model.train_dev else None,
        dev=dev,
        baseline=baselines.best[1].dev.estimate,
        baseline_rule=None if baselines.best[1] is baseline else baselines.best[0],
        reference=evidence.reference,
        reference_model=reached_by if reference is None else None,
        remedies=tried.ranked_with(untestable),
        findings=checked.in_order,
        passed=checked.passed,
        curve=curve,
        validation_curves=tried.validation_curves,
        outlook=forecast,
        training=first.divergence.trace if first.divergence else user_model.fits[0].trace,
        errors=errors and made_by(errors, learner.name, learner.params),
        differences=differences(data, shifts.described, problem.images),
        notes=(*notes, *[NO_PREDICTIONS] * (errors is None)),
        cut=(*first.cut, *cut),
        run=run,
    )

    # 6. Where there are only one or two columns, draw the model before and after the remedy.
    if not (first.divergence or evaluator.few_fits):
        learners = {"Your model.": learner}
        if remedy := next((step for step in next_steps(diagnosis) if step.code), None):
            learners[f"After the remedy. {action(remedy)}"] = tried.learner_of(remedy)
        diagnosis = structs.replace(diagnosis, picture=decision_surface(evaluator, learners))
    if runner.interrupted:
        raise _interruption(runner, diagnosis, tried.cut_short)
    return diagnosis


def _check_data_and_read_errors(
    experiment: Experiment, user_model: Evaluation
) -> tuple[checks.Checked, ErrorAnalysis | None]:
    data, evaluator, metric = experiment.data, experiment.evaluator, experiment.metric
    checked = checks.check_data(data, metric.name, evaluator.dev_rows, user_model.dev.estimate)
    predictions = evaluator.dev_predictions(user_model)
    vectors = experiment.learner.embeddings(data.split.dev_table.X)
    return checked, dev_errors(data, predictions, metric.positive, embeddings=vectors) if predictions else None


def _keep_predictions(experiment: Experiment) -> None:
    """Those of the user's model are for reading its errors. All others' are for blending, where they are small."""
    evaluator, traits = experiment.evaluator, experiment.learner.traits
    evaluator.keep_predictions_of(experiment.learner)
    outputs = 1 if evaluator.classes is None else len(evaluator.classes)
    if (
        not traits.function
        and not evaluator.metric.needs_model
        and len(evaluator.dev_rows) * outputs <= MOST_KEPT_CELLS
    ):
        evaluator.keep_all_outputs(reads_train_error=True)


def _check_scale(reference: float | None, constant: Estimate, metric: str) -> None:
    if reference is not None and reference > constant.high:
        raise InputError(
            f"The reference {figure(reference)} is worse than a constant prediction, whose {metric_label(metric)} is "
            f"{figure(constant.value)}. Give it on that scale: an error and not a score, and 0.05 for 5%."
        )


def _describe_run(experiment: Experiment, call: str) -> Run:
    data, evaluator, split = experiment.data, experiment.evaluator, experiment.data.split
    train_dev, folds, media = split.folds[0].train_dev, evaluator.full.folds, data.contents.media
    return Run(
        model=experiment.learner.name,
        target=data.target,
        rows=split.rows + len(data.test or ()),
        columns=split.table.width,
        items=media[0].kind if len(media) == 1 and not data.contents.plain else "",
        train_rows=evaluator.full.rows,
        unused_rows=evaluator.all_rows - evaluator.full.rows,
        train_dev_rows=0 if train_dev is None else len(train_dev),
        dev_rows=len(evaluator.dev_rows),
        test_rows=len(split.test if data.test is None else data.test),
        folds=folds,
        split=f"{folds} of " * (folds < len(split.folds)) + split.description,
        seed=data.seed,
        fits=experiment.runner.fits,
        versions=versions(),
        call=call,
    )


def _interruption(runner: Runner, diagnosis: Diagnosis, cut_short: bool) -> Interrupted:
    """Ctrl-C must stop the caller's program too, so the diagnosis travels in the exception."""
    reason = f"{diagnosis.reason} The run was interrupted, so this rests on the {counted(runner.fits, 'fit')} so far."
    if cut_short and diagnosis.verdict == Verdict.INCONCLUSIVE:
        reason = "The run was interrupted before every remedy was tried."
    return Interrupted(runner.interruption_message, structs.replace(diagnosis, reason=reason))
