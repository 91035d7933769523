from typing import Annotated

from typer import Option

from fitdoctor._cli import options
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.typed_figures import is_percentage, read_figure


def triage(
    train: Annotated[str, Option(metavar="E", help="The error on the training rows, as in 0.15 or 15%.")],
    dev: Annotated[str, Option(metavar="E", help="The error on the dev (validation) rows.")],
    reference: Annotated[str, Option(metavar="E", help="The best possible error, such as an expert's, or 0.")],
    train_dev: Annotated[
        str | None, Option(metavar="E", help="The error on rows held out from train, where dev has another source.")
    ] = None,
    json: options.Json = None,
    fail_on: options.FailOn = None,
) -> None:
    """Tell bias from variance by your own error figures.

    \b
    Examples:
      fitdoctor triage --train 1% --dev 11% --reference 0.5%
      fitdoctor triage --train 210 --train-dev 220 --dev 480 --reference 190
    """
    from msgspec.structs import replace

    from fitdoctor._cli.outputs import Outputs
    from fitdoctor._core.formatting import figure
    from fitdoctor._core.results import Verdict
    from fitdoctor._report import layout
    from fitdoctor.logs.summary import triage_summary
    from fitdoctor.logs.triage import triage_shown_as

    outputs = Outputs(None, json, fail_on or (), [*Verdict])
    outputs.check()
    given = {"train": train, "dev": dev, "reference": reference, "train_dev": train_dev}
    typed = {name: text for name, text in given.items() if text is not None}
    errors = {name: read_figure(text, _flag(name)) for name, text in typed.items()}
    in_percent = any(map(is_percentage, typed.values()))
    bare = {name: errors[name] for name, text in typed.items() if in_percent and not is_percentage(text)}
    notes = [_read_as_fraction(name, error) for name, error in bare.items() if error > 0]

    def show(error: float) -> str:
        return f"{float(f'{100 * error:.3g}'):g}%" if in_percent else figure(error)

    found = triage_shown_as(show, **errors)
    found = replace(found, notes=(*notes, *found.notes))
    outputs.write(found, lambda: layout.show(triage_summary(found, show)))
    outputs.exit_on([found.verdict])


def _read_as_fraction(name: str, error: float) -> str:
    if error >= 1:
        raise InputError(f"{_flag(name)} {error:g} has no % sign, but other figures do. Write all of them one way.")
    return f"{_flag(name)} {error:g} has no % sign, so it was read as {100 * error:g}%."


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
