"""The command report. It imports what it needs when it runs, so that `fitdoctor --help` is instant."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument

from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor.diagnosis.questions import Questions


@options.grouped
def report(
    diagnosis: Annotated[Path, Argument(metavar="RESULT", help="A file written by --json, --report or save().")],
    report: options.Report = None,
    json: options.Json = None,
    *,
    questions: Questions,
) -> None:
    """Show any saved result again, whole, without refitting.

    \b
    Examples:
      fitdoctor report diagnosis.json --report report.html
      fitdoctor report diagnosis.json --target-error 0.08 --label-price 0.5
      fitdoctor report tuning.json
      fitdoctor report errors.html --json errors.json
    """
    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._io.json_results import any_from_json
    from fitdoctor.diagnosis import Diagnosis
    from fitdoctor.stored.kinds import KINDS

    outputs = Outputs(report, json)
    outputs.check(diagnosis)
    saved = any_from_json(diagnosis, list(KINDS))
    if isinstance(saved, Diagnosis):
        saved = questions.answered(saved)
    elif questions:
        raise InputError(f"Only a diagnosis forecasts what more rows would gain, and '{diagnosis}' holds none.")
    kind = KINDS[type(saved)]
    outputs.write(saved, partial(kind.print_summary, saved), partial(kind.page, saved))
