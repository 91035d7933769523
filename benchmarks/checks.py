"""What the checks of the data report on real tables that have no leak, no duplicate rows and no ID column.

python benchmarks/checks.py DATA [--tables NAME ...]
"""

from sklearn.dummy import DummyClassifier, DummyRegressor
from tables import argument_parser, read_tables

import fitdoctor

SIZES = (1000, 20_000)
FALSE_ALARMS = {"target_leak", "group_leak", "time_leak", "duplicate_rows", "id_column"}
ABOUT_THE_MODEL = {"failed_fit", "small_dev_set"}  # these depend on the model, which here is only a constant
BUDGET = 0.1  # seconds; it cuts the search for remedies short, and the checks run whatever the budget


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    alarms = runs = 0
    for table in read_tables(arguments.data, arguments.tables):
        model = DummyRegressor() if table.task == "regression" else DummyClassifier()
        for size in SIZES:
            X, y = table.rows(0, size)
            diagnosis = fitdoctor.diagnose(X, y, model, budget=BUDGET, n_jobs=1)
            findings = [finding for finding in diagnosis.findings if finding.code not in ABOUT_THE_MODEL]
            named = "; ".join(f"{finding.code} {', '.join(finding.columns)}".strip() for finding in findings)
            print(f"{table.name}, {len(y):,} rows: {named or 'nothing'}", flush=True)
            alarms += any(finding.code in FALSE_ALARMS for finding in findings)
            runs += 1
    print(f"A false alarm of a leak, duplicates or an ID column: {alarms} of {runs} runs")


if __name__ == "__main__":
    main()
