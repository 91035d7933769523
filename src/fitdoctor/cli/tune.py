import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

import fitdoctor
from fitdoctor.cli import options
from fitdoctor.core.errors import InputError, harmless
from fitdoctor.data.file_options import FileOptions


@options.reads_files
def tune(
    data: options.Data,
    target: options.Target,
    out: Annotated[Path, Option(metavar="MODEL.skops", help="Where to save the model.")],
    model: Annotated[
        str | None,
        Option(metavar="PRESET|module:name", help="Keep to this model's family; by default any family, and blends."),
    ] = None,
    settings: options.Settings = None,
    metric: options.Metric = None,
    task: options.Task = None,
    dev: options.Dev = None,
    test: options.Test = None,
    group: options.Group = None,
    time: options.Time = None,
    weight: options.Weight = None,
    drop: options.Drop = None,
    reference: options.Reference = None,
    positive: options.Positive = None,
    min_recall: options.MinRecall = None,
    min_precision: options.MinPrecision = None,
    costs: Annotated[
        str | None,
        Option(metavar="FP,FN", help="Choose the threshold for these costs of a false positive and negative."),
    ] = None,
    budget: options.Budget = None,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    cache: options.Cache = None,
    scheduler: options.Scheduler = None,
    report: options.Report = None,
    json: options.Json = None,
    fail_on: Annotated[
        list[str] | None, Option(metavar="CODE", help="Exit with 3 on this finding; repeatable.")
    ] = None,
    verbose: options.Verbose = False,
    *,
    reading: FileOptions,
) -> None:
    """Tune a model step by step, test it once, and save it.

    \b
    Examples:
      fitdoctor tune houses.csv --target price --budget 60 --out model.skops
      fitdoctor tune churn.csv --target left --model linear --out model.skops
      fitdoctor tune churn.csv --target left --min-recall 0.8 --out model.skops
    """
    from fitdoctor.cli.destination import check_destination
    from fitdoctor.cli.error_inputs import required_share, stated_costs
    from fitdoctor.cli.inputs import TrainingFile, named_model
    from fitdoctor.cli.outputs import Outputs
    from fitdoctor.core.results import Code
    from fitdoctor.data.target import checked_task
    from fitdoctor.measure.cluster import on_cluster
    from fitdoctor.models.saving import save_model

    outputs = Outputs(report, json, fail_on or (), [*Code], verbose)
    check_destination(out, data, dev, test)
    outputs.check(out, data, dev, test)
    if settings and model is None:
        raise InputError("--set changes a model's settings, so name the model with --model.")
    training = TrainingFile(data, reading, target, group=group, time=time, weight=weight, drop=drop or ())
    with on_cluster(scheduler):
        tuned = fitdoctor.tune(
            training.X,
            training.y,
            None if model is None else named_model(model, settings or ()),
            task=checked_task(task),
            metric=metric,
            dev=training.other(dev),
            test=training.other(test),
            groups=training.group,
            time=training.time,
            sample_weight=training.weight,
            reference=reference,
            min_recall=required_share(min_recall, "--min-recall"),
            min_precision=required_share(min_precision, "--min-precision"),
            costs=stated_costs(costs),
            positive=positive,
            budget=budget,
            n_jobs=jobs,
            seed=seed,
            cache=cache,
        )
    try:  # a closed pipe must not cost the model, nor a model that cannot be saved its figures
        outputs.deliver_tuning(tuned)
    finally:
        foreign = save_model(out, tuned.model, tuned.columns, tuned.text_columns, tuned.missing, training.conventions)
        trust = [word for name in foreign for word in ("--trust", name)]
        command = shlex.join(["fitdoctor", "predict", str(out), "NEW.csv", "--out", "predictions.csv", *trust])
        print(harmless(f"Wrote {out}. Use it with: {command}"), file=sys.stderr)
