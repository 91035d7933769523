"""The commands diagnose and demo."""

import sys
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

import fitdoctor
from fitdoctor._cli import options
from fitdoctor._core.exceptions import Interrupted
from fitdoctor._io.file_options import FileOptions
from fitdoctor.diagnosis.questions import Questions

if TYPE_CHECKING:
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor.diagnosis.result import Diagnosis


@options.grouped
def diagnose(
    context: Context,
    training: options.TrainingFlags,
    model: options.Model = "linear",
    *,
    questions: Questions,
    output: options.OutputFlags,
    fail_on: options.FailOn = None,
    reading: FileOptions,
) -> None:
    """Diagnose a model on a table or a folder, and test each remedy.

    \b
    Examples:
      fitdoctor diagnose houses.csv --target price --report report.html
      fitdoctor diagnose churn.csv --target left --model forest --set max_depth=4
      fitdoctor diagnose churn.csv --target left --model my_models:pipeline
      fitdoctor diagnose churn.csv --target left --function my_script:train
      fitdoctor diagnose churn.csv --target left --fail-on target_leak,high_variance
      fitdoctor diagnose web_photos --dev phone_photos
    """
    from fitdoctor._cli.inputs import TrainingFile, model_named
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._parallel.cluster import on_cluster

    outputs = Outputs(output.report, output.json, fail_on or ())
    outputs.check(*training.files)
    questions.figures()
    file = TrainingFile(training, reading)
    named = file.model(model_named(context, model), default=model)
    run = partial(fitdoctor.diagnose, model=named, **file.arguments())
    with on_cluster(training.scheduler):
        _run_and_write(lambda: questions.answered(run()), outputs, output.verbose)


@options.grouped
def demo(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Which demo; concrete by default.")] = None,
    list_all: Annotated[bool, Option("--list", help="List the demos, and the verdict that each shows.")] = False,
    jobs: options.Jobs = None,
    *,
    output: options.OutputFlags,
) -> None:
    """Diagnose a model on real data that ships with fitdoctor.

    \b
    Examples:
      fitdoctor demo --report demo.html
      fitdoctor demo --list
      fitdoctor demo aged
    """
    from fitdoctor.diagnosis.demos import DEMOS, demo_named

    if list_all:
        print("\n".join(f"{known:<10}{each.shows:<24}{each.story}" for known, each in DEMOS.items()))
        return

    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._learners import NamedModel

    chosen, outputs = demo_named(name or "concrete"), Outputs(output.report, output.json)
    outputs.check()
    print(f"{chosen.story}\nData: {chosen.credit}\n", file=sys.stderr)
    (X, y), dev = chosen.arguments()
    model = NamedModel(chosen.model, chosen.settings)
    run = partial(fitdoctor.diagnose, X, y, model, task=chosen.task, dev=dev, n_jobs=jobs)
    _run_and_write(run, outputs, output.verbose)
    hints = [f"Charts: fitdoctor demo {name + ' ' if name else ''}--report demo.html"] * (output.report is None)
    hints += ["More demos: fitdoctor demo --list"] * (name is None)
    if hints:  # on one line, so that the verdict stays on the screen
        print("    ".join(hints), file=sys.stderr)


def _run_and_write(run: Callable[[], "Diagnosis"], outputs: "Outputs", verbose: bool) -> None:
    """After Ctrl-C, the diagnosis so far goes where the whole one would have gone."""
    from msgspec.structs import replace

    from fitdoctor._cli.outputs import this_command

    def write(diagnosis: "Diagnosis") -> None:
        _write(replace(diagnosis, run=replace(diagnosis.run, call=this_command())), outputs, verbose)

    try:
        with outputs.while_running():
            diagnosis = run()
    except Interrupted as stop:
        if stop.partial is not None:
            write(stop.partial)
        raise
    write(diagnosis)
    outputs.exit_on([diagnosis.verdict, *(finding.code for finding in diagnosis.findings)])


def _write(diagnosis: "Diagnosis", outputs: "Outputs", verbose: bool) -> None:
    from fitdoctor.diagnosis.page import diagnosis_page
    from fitdoctor.diagnosis.summary import print_summary

    outputs.write(diagnosis, partial(print_summary, diagnosis, verbose), partial(diagnosis_page, diagnosis))
