from pathlib import Path
from typing import Annotated

from typer import Argument

import fitdoctor
from fitdoctor.cli import options


def report(
    diagnosis: Annotated[Path, Argument(metavar="DIAGNOSIS.json", help="A file written by --json or by save().")],
    report: options.Report = None,
) -> None:
    """Show a saved diagnosis again, whole, without refitting.

    \b
    Example:
      fitdoctor report diagnosis.json --report report.html
    """
    from fitdoctor.cli.outputs import Outputs

    outputs = Outputs(report, verbose=True)
    outputs.check(diagnosis)
    outputs.deliver_saved(fitdoctor.load(diagnosis))
