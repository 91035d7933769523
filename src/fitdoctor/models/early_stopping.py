"""Gives a model that stops early the rows to stop on."""

import inspect
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline

from fitdoctor._core.types import Estimator, IntArray, TableLike
from fitdoctor._data.frames import take_rows
from fitdoctor.models.composition import final_estimator_of, unfitted_copy
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.folds import Folds
from fitdoctor.models.network import NeuralNetwork

FOLDS = 8  # one is held out: few enough rows to spare, and enough to stop on


class EarlyStopped(FitWrapper):
    """Holds out the last fold of `cv`, and hands it to the estimator in the form that its library takes."""

    def __init__(self, estimator: Estimator, cv: object) -> None:
        self.estimator = estimator
        self.cv = cv

    def fit(
        self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        model: Any = unfitted_copy(self.estimator)
        X, y = np.asarray(X) if isinstance(X, list) else X, np.asarray(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        *_, (train, held_out) = check_cv(self.cv).split(X, y, groups)
        if is_classifier(model):  # a class that only the held-out rows have could not be scored
            held_out = held_out[np.isin(y[held_out], y[train]).ravel()]
            train = np.setdiff1d(np.arange(len(y)), held_out)
        if isinstance(model, NeuralNetwork):
            self.estimator_ = model.fit(X, y, weights, held_out_rows=held_out)
            return self

        def rows(part: IntArray) -> tuple[TableLike, ArrayLike, ArrayLike | None]:
            return take_rows(X, part), y[part], None if weights is None else weights[part]

        X_train, y_train, train_weights = rows(train)
        self.estimator_ = model.fit(X_train, y_train, sample_weight=train_weights, **_stopping(model, *rows(held_out)))
        return self

    def __getattr__(self, name: str) -> Any:
        """What the estimator has learnt, such as `best_iteration_`."""
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(name)


def with_early_stopping(model: Estimator, in_order: bool = False) -> Estimator:
    """A copy of a model that stops early, which holds out an eighth of its training rows for that.

    It serves LightGBM, XGBoost, CatBoost, scikit-learn's histogram boosting and fitdoctor's networks. To keep each
    group on one side, pass `groups` to the final estimator's `fit`.

    Parameters
    ----------
    model : estimator
        It may be a pipeline.
    in_order : bool
        The training rows are in the order of time, and the latest are held out.

    Returns
    -------
    estimator

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> model = fitdoctor.steps.with_early_stopping(fitdoctor.NeuralRegressor(8, random_state=0), in_order=True)
    >>> model.fit(*make_friedman1(200, random_state=0)).n_iter_ > 1
    True
    """
    model = unfitted_copy(model)
    final = final_estimator_of(model)
    stopped = EarlyStopped(final.estimator, Folds(FOLDS, in_order))
    if final.parent is None:
        return stopped
    if isinstance(final.parent, Pipeline):
        final.parent.steps = [*final.parent.steps[:-1], (final.path[-1], stopped)]
    else:
        setattr(final.parent, final.path[-1], stopped)
    return model


def _stopping(model: Any, X: TableLike, y: ArrayLike, weights: ArrayLike | None) -> dict[str, object]:
    """The keywords of `fit` that carry the held-out rows."""
    known = inspect.signature(model.fit).parameters
    if "X_val" in known:
        return {"X_val": X, "y_val": y, "sample_weight_val": weights}
    keywords: dict[str, object] = {"eval_X": X, "eval_y": y} if "eval_X" in known else {"eval_set": [(X, y)]}
    for name in {"eval_sample_weight", "sample_weight_eval_set"} & set(known) if weights is not None else ():
        keywords[name] = [weights]
    return keywords | ({"verbose": False} if "sample_weight_eval_set" in known else {})  # XGBoost prints each round
