"""The error and coverage of forecasts on datasets that the forecasting model was not fitted on.

    python benchmarks/forecast.py DATA [--tasks 1300] [--datasets N]

It measures learning curves on DATA/tables, adds those of DATA/curves/lcdb.csv.gz, and cross-validates the forecasting
model by dataset. The scripts that build the model do the work, in a temporary folder, so the package is not changed.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"


def run(script: str, *arguments: object) -> None:
    if status := subprocess.run([sys.executable, SCRIPTS / script, *map(str, arguments)], check=False).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds tables/ and curves/")
    parser.add_argument("--tasks", type=int, default=1300, help="how many curves to measure on the tables")
    parser.add_argument("--datasets", type=int, help="use only this many of LCDB's datasets")
    arguments = parser.parse_args()
    curves = arguments.data / "curves"
    if not (curves / "lcdb.csv.gz").is_file():
        sys.exit(f"{curves / 'lcdb.csv.gz'} does not exist. docs/accuracy.md describes the data's folder.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if arguments.datasets:
            lcdb, curves = pd.read_csv(curves / "lcdb.csv.gz"), scratch
            chosen = lcdb.dataset.isin(lcdb.dataset.unique()[: arguments.datasets])
            lcdb[chosen].to_csv(scratch / "lcdb.csv.gz", index=False)
        measured = scratch / "measured.jsonl"
        run("measure_forecast_curves.py", arguments.data / "tables", measured, "--tasks", arguments.tasks)
        run("fit_forecast_prior.py", curves, measured, "--out", scratch / "prior.npz")


if __name__ == "__main__":
    main()
