"""What a diagnosis gains for default gradient boosting, on rows that it never saw.

python benchmarks/good_models.py DATA [--tables NAME ...]
"""

from statistics import geometric_mean

import pandas as pd
from tables import Table, argument_parser, boosting, read_tables

import fitdoctor

HARM = 1.03


def measure(table: Table) -> dict[str, object]:
    """The held-out error with a remedy, over the model's own. It is 1 where no such remedy helps."""
    model, rows = boosting(table.task), table.all_samples()
    diagnosis, own = fitdoctor.diagnose(*rows, model, metric=table.metric), table.error_after_fit(model, rows)
    helping = [remedy for remedy in diagnosis.remedies if remedy.status == "helps"]
    chosen = {"features": [remedy for remedy in helping if remedy.kind == "new_features"], "first": helping}
    errors = {
        name: table.error_after_fit(each[0].estimator, rows) / own if each else 1.0 for name, each in chosen.items()
    }
    return {"verdict": diagnosis.verdict.value, "first_kind": helping[0].kind if helping else "", **errors}


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    tables = read_tables(arguments.data, arguments.tables)
    results = pd.DataFrame(map(measure, tables), [table.name for table in tables])
    print(results.round(3).to_string())
    print(f"Geometric means:\n{results[['features', 'first']].apply(geometric_mean).round(3).to_string()}")
    print(f"Harmed: {(results[['features', 'first']].max(axis=1) > HARM).sum()} of {len(results)} tables")


if __name__ == "__main__":
    main()
