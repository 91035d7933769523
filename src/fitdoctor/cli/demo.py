import sys
from typing import Annotated

from typer import Argument

import fitdoctor
from fitdoctor.cli import options


def demo(
    name: Annotated[str, Argument(metavar="[NAME]", help="concrete or digits.")] = "concrete",
    report: options.Report = None,
    json: options.Json = None,
    jobs: options.Jobs = None,
) -> None:
    """Diagnose a model on real data that ships with fitdoctor."""
    from fitdoctor.cli.outputs import Outputs
    from fitdoctor.data.demos import demo_named
    from fitdoctor.remedies.origins import NamedModel

    chosen, outputs = demo_named(name), Outputs(report, json)
    outputs.check()
    print(f"{chosen.story}\nData: {chosen.credit}\n", file=sys.stderr)
    X = chosen.read()
    y = X.pop(chosen.target)
    outputs.deliver(fitdoctor.diagnose(X, y, NamedModel(chosen.model, chosen.settings), task=chosen.task, n_jobs=jobs))
