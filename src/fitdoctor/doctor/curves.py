"""Learning curves and validation curves on their own."""

import os
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

from sklearn.base import clone

from fitdoctor.core.errors import InputError
from fitdoctor.core.figures import counted
from fitdoctor.core.measurements import Failure, Result
from fitdoctor.core.results import Task
from fitdoctor.data.table import Roles
from fitdoctor.doctor.results import Curve
from fitdoctor.doctor.setup import Setup, set_up
from fitdoctor.judge.findings import failed_fits, missing_target
from fitdoctor.measure.curves import default_sizes, measure_sizes, point
from fitdoctor.measure.first_fits import cannot_fit
from fitdoctor.measure.fitting import Entry
from fitdoctor.models.anatomy import full_name


def learning_curve(
    X: Any,
    y: Any,
    model: Any,
    *,
    dev: tuple[Any, Any] | None = None,
    sizes: Iterable[float] | None = None,
    shuffle: bool = True,
    metric: Any = None,
    task: Task | None = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
) -> Curve:
    """Train and dev error against the number of training rows.

    `sizes` are counts of rows, or fractions of the training set. With `shuffle=False` each subset is the first
    training rows as they stand. The other arguments, and the split, are those of `diagnose`.
    """
    roles = Roles(groups, time, sample_weight)
    setup = set_up(
        X,
        y,
        model,
        task,
        metric,
        roles,
        dev,
        n_jobs=n_jobs,
        seed=seed,
        cache=cache,
        shuffle=shuffle,
        score_every_row=True,
    )
    study = setup.study
    counts = default_sizes(study) if sizes is None else _row_counts(sizes, study.full.rows)
    with study.runner as runner:
        runner.progress.stage("Learning curve")
        results = measure_sizes(study, setup.recipe.entry, counts)
    return _curve(setup, None, counts, [counted(count, "row") for count in counts], results)


def validation_curve(
    X: Any,
    y: Any,
    model: Any,
    param: str,
    values: Iterable[Any],
    *,
    dev: tuple[Any, Any] | None = None,
    metric: Any = None,
    task: Task | None = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
) -> Curve:
    """Train and dev error against one setting. A setting of a pipeline's last step needs no prefix.

    The other arguments, and the split, are those of `diagnose`.
    """
    if isinstance(values, str) or not isinstance(values, Iterable) or not (values := list(values)):
        raise InputError(f"values must be a list of values to try for {param!r}.")
    roles = Roles(groups, time, sample_weight)
    # Every row is trained on, so their order matters only where the split is ours.
    setup = set_up(
        X,
        y,
        model,
        task,
        metric,
        roles,
        dev,
        n_jobs=n_jobs,
        seed=seed,
        cache=cache,
        shuffle=not dev,
        score_every_row=True,
    )
    study, recipe = setup.study, setup.recipe
    name = full_name(recipe.origin.estimator, param)
    front = "shared" if name.startswith(recipe.origin.core.prefix) else None
    entries = [
        Entry(k, clone(recipe.entry.estimator).set_params(**{name: value}), front) for k, value in enumerate(values)
    ]
    with study.runner as runner:
        runner.progress.stage("Validation curve")
        results = study.measure([(entry, study.full) for entry in entries])
    return _curve(setup, param, values, [f"{param}={value!r}" for value in values], results)


def _row_counts(sizes: Iterable[float], available: int) -> list[int]:
    if not isinstance(sizes, Iterable) or not (sizes := list(sizes)):
        raise InputError("sizes must be a list of row counts, or of fractions of the training rows.")
    fractions = all(isinstance(size, Real) and size <= 1 for size in sizes) and not all(
        isinstance(size, Integral) for size in sizes
    )
    for size in sizes:
        if not isinstance(size, Real) or not 0 < size <= available or not (fractions or size == int(size)):
            raise InputError(
                f"Cannot train on {size} rows. Give whole numbers from 1 to {available:,}, or only fractions."
            )
    return sorted({max(1, round(size * available)) if fractions else int(size) for size in sizes})


def _curve(
    setup: Setup,
    setting: str | None,
    xs: Sequence[Any],
    names: Sequence[str],
    results: Sequence[Result | Failure | None],
) -> Curve:
    points = [point(x, result) for x, result in zip(xs, results, strict=True) if isinstance(result, Result)]
    failures = [(name, result) for name, result in zip(names, results, strict=True) if isinstance(result, Failure)]
    if not points:
        raise InputError(cannot_fit(setup.recipe.origin.name, failures[-1][1]))
    findings = (*missing_target(setup.unlabelled), *failed_fits(failures), *setup.study.runner.findings)
    caveat = " ".join([*setup.notes, *setup.study.runner.notes])
    return Curve(
        metric=setup.study.metric.name, points=tuple(points), setting=setting, caveat=caveat, findings=findings
    )
