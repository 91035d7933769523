"""`label_next`: which unlabelled rows are worth their labels."""

from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.provenance import as_python, versions
from fitdoctor._core.types import ColumnName, TableLike, Task, TrainingFunction
from fitdoctor._data.dataset import Pair, UserData
from fitdoctor._data.table import Roles
from fitdoctor._evaluation.experiment import Options, set_up
from fitdoctor._evaluation.scorers import Scorer
from fitdoctor._learners import DEFAULT_MODEL, Model
from fitdoctor.diagnosis import Diagnosis
from fitdoctor.labeling import outlook
from fitdoctor.labeling.batch import Situation, choose
from fitdoctor.labeling.pool import checked_pool, given_probabilities
from fitdoctor.labeling.result import LabelBatch


def label_next(
    X: TableLike,
    y: ArrayLike,
    model: Model | TrainingFunction = DEFAULT_MODEL,
    *,
    pool: TableLike,
    count: int,
    metric: str | Scorer | None = None,
    task: Task | None = None,
    proba: ArrayLike | None = None,
    diagnosis: Diagnosis | None = None,
    dev: Pair | None = None,
    add: Pair | None = None,
    groups: ColumnName | ArrayLike | None = None,
    time: ColumnName | ArrayLike | None = None,
    series: ColumnName | ArrayLike | None = None,
    sample_weight: ColumnName | ArrayLike | None = None,
    seal_test: bool = False,
    n_jobs: int | None = None,
    seed: int = 0,
) -> LabelBatch:
    """Choose the unlabelled rows whose labels will lower dev error most (active learning).

    They are no fair sample. Pass them to `diagnose` and `tune` as `add`, which keeps them out of dev and test.

    Parameters
    ----------
    X, y : as in `diagnose`
        The labelled rows, all of which are learnt from.
    pool : like X
        The unlabelled rows. Columns that X lacks are ignored.
    count : int
        How many to choose.
    proba : array-like, optional
        Your own model's probabilities for the pool, from any framework. No model is then fitted.
    diagnosis : Diagnosis, optional
        Of the same model and rows. Its forecast and verdict then serve, in place of a short learning curve.
    dev : (X, y), optional
        Your own validation set. Where it differs from the pool, rows like it are preferred.
    seal_test : bool
        Do not learn from the rows that `diagnose` and `tune` split off for testing with this seed.
    model, metric, task, add, groups, time, series, sample_weight, n_jobs, seed
        As in `diagnose`.

    Returns
    -------
    LabelBatch

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> batch = fitdoctor.label_next(X[:200], y[:200], pool=X[200:], count=20)
    >>> X[200:][batch.rows].shape
    (20, 64)
    """
    unusual = {"model": None if model is DEFAULT_MODEL else model, "seal_test": seal_test or None}
    call = as_python("label_next", {name: each for name, each in (locals() | unusual).items() if name != "unusual"})
    if not isinstance(count, Integral) or isinstance(count, bool) or count < 1:
        raise InputError(f"count must be a whole number of rows, 1 or more, not {count!r}.")
    if not isinstance(diagnosis, Diagnosis | None):
        raise InputError("diagnosis must be what diagnose or load returns.")
    if proba is not None:
        if model is not DEFAULT_MODEL or task == "regression":
            raise InputError("proba stands for a classifier's predictions. Give it, or a model, but not both.")
        model, task = _never_trained, "classification"
    options = Options(task=task, metric=metric, n_jobs=n_jobs, seed=seed, searches=False)
    experiment = set_up(UserData(X, y, Roles(groups, time, sample_weight, series), dev, add=add), model, options)
    task, split = experiment.data.task, experiment.data.split
    unlabelled = checked_pool(pool, split.table)
    if count > len(unlabelled):
        raise InputError(f"Cannot choose {count:,} of the pool's {counted(len(unlabelled), 'row')}. Ask for fewer.")
    if experiment.learner.traits.pairwise:
        raise InputError("A precomputed kernel has no columns for new rows. Give features, or pass proba.")
    sealed = split.test if seal_test else split.test[:0]
    rows = np.delete(np.arange(len(split.table)), sealed)
    situation = Situation(
        task=task,
        labelled=split.table.take(rows),
        sealed=split.table.take(sealed) if len(sealed) else None,
        pool=unlabelled,
        dev=split.dev_table if split.has_user_dev else None,
        learner=experiment.learner if proba is None else None,
        given=None if proba is None else given_probabilities(proba, split.table, len(unlabelled)),
        seed=int(seed),
    )
    expected = outlook.Outlook() if diagnosis is None else outlook.from_diagnosis(diagnosis, len(rows), int(count))
    if diagnosis is None and proba is None:
        with experiment.running():
            expected = outlook.from_short_curve(experiment, len(rows), int(count))
    picks = choose(situation, int(count))
    notes = [*experiment.notes, *expected.notes, *picks.notes]
    if unused := experiment.data.unlabelled:
        notes.append(f"Left out, having no target: {counted(unused, 'row')} of those given as labelled.")
    return LabelBatch(
        rows=picks.rows,
        reasons=picks.reasons,
        metric=expected.metric,
        dev=expected.dev,
        gain=expected.gain,
        warning=expected.warning,
        labelled_rows=len(rows),
        pool_rows=len(unlabelled),
        notes=tuple(notes),
        call=call,
        versions=versions(),
    )


def _never_trained(X: object, y: object, sample_weight: object = None, seed: int = 0) -> None:
    """Stands for the model behind the user's probabilities, since a training function takes rows of any kind."""
