import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fitdoctor.cli import options
from fitdoctor.core.errors import harmless
from fitdoctor.data.file_options import FileOptions


@options.reads_files
def predict(
    model: Annotated[Path, Argument(metavar="MODEL.skops", help="A file written by fitdoctor tune.")],
    data: options.Data,
    out: Annotated[Path, Option(metavar="PREDICTIONS.csv", help="Gets the columns of DATA, then `prediction`.")],
    proba: Annotated[bool, Option("--proba", help="Add each class's probability, as p_CLASS.")] = False,
    trust: Annotated[
        list[str] | None, Option(metavar="TYPE", help="A further type that the model file may hold; repeatable.")
    ] = None,
    *,
    reading: FileOptions,
) -> None:
    """Predict new rows with a saved model.

    \b
    Examples:
      fitdoctor predict model.skops next_month.csv --out predictions.csv
      fitdoctor predict model.skops next_month.csv --out predictions.csv --proba
    """
    from fitdoctor.cli.destination import check_destination
    from fitdoctor.cli.inputs import read_aloud, say_of
    from fitdoctor.core.figures import counted
    from fitdoctor.core.files import write_whole
    from fitdoctor.data.writing import csv_of
    from fitdoctor.doctor.prediction import SavedModel

    check_destination(out, model, data)
    if trust:
        sys.path.append(str(Path.cwd()))  # where tune found the user's own classes
    saved = SavedModel(model, trust or ())
    table = read_aloud(data, reading, like=saved.conventions, needed=saved.columns or None, keep_written=True)
    predicted = saved.with_predictions(table, proba)
    say_of(table, saved.surprises(table))
    if saved.caveat:
        print(f"fitdoctor: {harmless(saved.caveat)}", file=sys.stderr)
    write_whole(out, csv_of(predicted))
    print(f"Wrote {counted(len(predicted), 'prediction')} to {harmless(str(out))}", file=sys.stderr)
