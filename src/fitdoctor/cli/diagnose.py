import fitdoctor
from fitdoctor.cli import options
from fitdoctor.data.file_options import FileOptions


@options.reads_files
def diagnose(
    data: options.Data,
    target: options.Target,
    model: options.Model = "linear",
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
    budget: options.Budget = None,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    cache: options.Cache = None,
    scheduler: options.Scheduler = None,
    report: options.Report = None,
    json: options.Json = None,
    fail_on: options.FailOn = None,
    verbose: options.Verbose = False,
    *,
    reading: FileOptions,
) -> None:
    """Diagnose a model on a table, and test each remedy.

    \b
    Examples:
      fitdoctor diagnose houses.csv --target price --report report.html
      fitdoctor diagnose churn.csv --target left --model forest --set max_depth=4
      fitdoctor diagnose churn.csv --target left --model my_models:pipeline
      fitdoctor diagnose churn.csv --target left --fail-on target_leak,high_variance
    """
    from fitdoctor.cli.inputs import TrainingFile, named_model
    from fitdoctor.cli.outputs import Outputs
    from fitdoctor.data.target import checked_task
    from fitdoctor.measure.cluster import on_cluster

    outputs = Outputs(report, json, fail_on or (), verbose=verbose)
    outputs.check(data, dev, test)
    training = TrainingFile(data, reading, target, group=group, time=time, weight=weight, drop=drop or ())
    with on_cluster(scheduler):
        found = fitdoctor.diagnose(
            training.X,
            training.y,
            named_model(model, settings or ()),
            task=checked_task(task),
            metric=metric,
            dev=training.other(dev),
            test=training.other(test),
            groups=training.group,
            time=training.time,
            sample_weight=training.weight,
            reference=reference,
            budget=budget,
            n_jobs=jobs,
            seed=seed,
            cache=cache,
        )
    outputs.deliver(found)
