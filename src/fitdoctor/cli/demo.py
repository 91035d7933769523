import sys
from typing import Annotated

from typer import Argument, Option

import fitdoctor
from fitdoctor.cli import options


def demo(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Which demo; concrete by default.")] = None,
    list_all: Annotated[bool, Option("--list", help="List the demos, one for each main verdict.")] = False,
    report: options.Report = None,
    json: options.Json = None,
    jobs: options.Jobs = None,
    verbose: options.Verbose = False,
) -> None:
    """Diagnose a model on real data that ships with fitdoctor.

    \b
    Examples:
      fitdoctor demo --report demo.html
      fitdoctor demo --list
      fitdoctor demo aged
    """
    from fitdoctor.data.demos import DEMOS, demo_named

    if list_all:
        print("\n".join(f"{known:<10}{each.shows:<24}{each.story}" for known, each in DEMOS.items()))
        return

    from fitdoctor.cli.outputs import Outputs
    from fitdoctor.remedies.origins import NamedModel

    chosen, outputs = demo_named(name or "concrete"), Outputs(report, json, verbose=verbose)
    outputs.check()
    print(f"{chosen.story}\nData: {chosen.credit}\n", file=sys.stderr)
    train, dev = chosen.arguments()
    model = NamedModel(chosen.model, chosen.settings)
    outputs.deliver(fitdoctor.diagnose(*train, model, task=chosen.task, dev=dev, n_jobs=jobs))
    if name is None:
        print(f"More: fitdoctor demo {'|'.join(list(DEMOS)[1:])}", file=sys.stderr)
