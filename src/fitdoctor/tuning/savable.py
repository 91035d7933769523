"""Find out before the search whether the user's model can be saved after it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fitdoctor._core.measurements import Failure, Fit
from fitdoctor._data.dataset import UserData
from fitdoctor._data.ordering import curve_order
from fitdoctor._data.splits import Fold
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor._evaluation.jobs import FinalFitJob
from fitdoctor._learners import Model
from fitdoctor.models.saving import check_savable

TRIAL_ROWS = 200


def check_can_be_saved(model: Model, arguments: Mapping[str, Any], positive: str | None) -> str | None:
    """Raise what saving would. Returns a note where that cannot be told yet. `arguments` are those of `tune`.

    What scikit-learn's and our estimators gain in fitting can be saved, so only other code is tried on a few rows.
    """
    roles = Roles(*map(arguments.get, ("groups", "time", "sample_weight", "series")))
    options = Options(positive=positive, **{name: arguments[name] for name in ("task", "metric", "n_jobs", "seed")})
    given = UserData(arguments["X"], arguments["y"], roles, arguments["dev"], arguments["test"])
    experiment = set_up(given, model, options)
    learner, data, context = experiment.learner, experiment.data, experiment.evaluator.contexts[0]
    if all(name.startswith("sklearn.") for name in check_savable(learner.estimator)):
        return None
    rows = curve_order(context.table, context.fold.train, data.task, np.random.default_rng(data.seed))[:TRIAL_ROWS]
    job = FinalFitJob(replace(context, fold=Fold(rows, rows[:0])), (learner,), (len(rows),))
    with experiment.runner as runner:
        runner.progress.stage("Trial fit")
        (fitted,) = runner.run([job], required=True).values()
    if isinstance(fitted, Failure):
        return f"Cannot tell yet if the model can be saved. A fit on {len(rows)} rows failed: {fitted.message}."
    assert not isinstance(fitted, Fit)
    check_savable(fitted)
    return None
