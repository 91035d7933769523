from pathlib import Path
from typing import Annotated

from typer import Argument

import fitdoctor
from fitdoctor.cli import options


def diagnose(
    data: Annotated[Path, Argument(metavar="DATA", help="A CSV, gzipped CSV or Parquet file.")],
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
    missing: options.Missing = None,
    reference: options.Reference = None,
    budget: options.Budget = None,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    cache: options.Cache = None,
    scheduler: options.Scheduler = None,
    report: options.Report = None,
    json: options.Json = None,
    fail_on: options.FailOn = None,
) -> None:
    """Diagnose a model on a table, and test each remedy.

    \b
    Examples:
      fitdoctor diagnose houses.csv --target price --report report.html
      fitdoctor diagnose churn.csv --target left --model forest --set max_depth=4
      fitdoctor diagnose churn.csv --target left --model my_models:pipeline
    """
    from fitdoctor.cli.inputs import Layout, named_model
    from fitdoctor.cli.outputs import Outputs
    from fitdoctor.data.target import checked_task
    from fitdoctor.measure.cluster import on_cluster

    outputs = Outputs(report, json, fail_on or ())
    outputs.check(data, dev, test)
    layout = Layout(target, (group, time, weight), drop or (), missing or ())
    with on_cluster(scheduler):
        found = fitdoctor.diagnose(
            *layout.training(data),
            named_model(model, settings or ()),
            task=checked_task(task),
            metric=metric,
            dev=layout.other(dev),
            test=layout.other(test),
            groups=group,
            time=time,
            sample_weight=weight,
            reference=reference,
            budget=budget,
            n_jobs=jobs,
            seed=seed,
            cache=cache,
        )
    outputs.deliver(found)
