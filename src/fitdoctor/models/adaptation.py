"""Domain adaptation: training on rows that are distributed differently from those the model will predict."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special
from sklearn.base import BaseEstimator, TransformerMixin

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, ColumnName, Estimator, FloatArray, TableLike
from fitdoctor._data.columns import as_numbers, as_words, kind_of
from fitdoctor._data.frames import as_frame, commonest_values, with_constant_columns
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.routing import fit_model, takes_weights

SLACK = 0.05  # lets the weighted means miss their targets, which may lie outside the training rows' range
MAX_WEIGHT = 20  # times the mean weight, so that a few rows cannot become the whole training set


class MuteColumns(TransformerMixin, BaseEstimator):
    """Make the named columns constant. The model cannot use them, but a step that selects them by name still runs.

    Parameters
    ----------
    names : list
        The columns to replace with their most common training value.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"town": ["Ayr", "Ayr", "Ely"], "age": [20, 30, 40]})
    >>> fitdoctor.steps.MuteColumns(["town"]).fit_transform(X)["town"].tolist()
    ['Ayr', 'Ayr', 'Ayr']
    """

    def __init__(self, names: list[ColumnName]) -> None:
        self.names = names

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        self.values_ = commonest_values(X, self.names)
        return self

    def transform(self, X: TableLike) -> TableLike:
        return with_constant_columns(X, self.values_)


class Reweighted(FitWrapper):
    """Fit an estimator with row weights that move the training rows toward the given column means.

    Parameters
    ----------
    estimator : estimator
        It must accept sample weights.
    means : dict
        The target mean of each numeric column. For a category, a dict with the share of each level.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.dummy import DummyRegressor
    >>> X = pd.DataFrame({"age": [20, 30, 40, 50, 60]})
    >>> model = fitdoctor.steps.Reweighted(DummyRegressor(), {"age": 50}).fit(X, X["age"])
    >>> print(model.predict(X)[0].round())  # the weighted mean; unweighted, it is 40
    49.0
    """

    def __init__(self, estimator: Estimator, means: Mapping[ColumnName, float | Mapping[str, float]]) -> None:
        self.estimator = estimator
        self.means = means

    def fit(self, X: TableLike, y: Array | pd.Series, sample_weight: ArrayLike | None = None) -> Self:
        if not takes_weights(self.estimator):
            raise InputError(f"{type(self.estimator).__name__} takes no sample weights. Reweight a model that does.")
        weights = _entropy_balancing_weights(self._distances(as_frame(X)))
        weights = weights if sample_weight is None else weights * np.asarray(sample_weight)
        self.estimator_ = fit_model(unfitted_copy(self.estimator), X, y, weights)
        return self

    def _distances(self, frame: pd.DataFrame) -> FloatArray:
        """The distance of each row from each target mean, in standard deviations."""
        columns = []
        for name, mean in self.means.items():
            if isinstance(mean, Mapping):
                levels = as_words(frame[name])
                columns += [(levels == level).to_numpy(dtype=float) - share for level, share in mean.items()]
            elif kind_of(frame[name]) == "number":
                columns.append(np.nan_to_num(as_numbers(frame[name]) - mean))
        distances = np.column_stack(columns)
        spread = distances.std(axis=0)
        return distances / np.where(spread > 0, spread, np.inf)


def _entropy_balancing_weights(distances: FloatArray) -> FloatArray:
    """The most even weights that give the target means are exp(θ·distance), where θ minimises their log-sum."""

    def objective(theta: FloatArray) -> tuple[float, FloatArray]:
        scores = distances @ theta
        gradient = special.softmax(scores) @ distances + SLACK * theta
        return special.logsumexp(scores) + SLACK * theta @ theta / 2, gradient

    theta = optimize.minimize(objective, np.zeros(distances.shape[1]), jac=True, method="L-BFGS-B").x
    weights = np.minimum(len(distances) * special.softmax(distances @ theta), MAX_WEIGHT)
    return weights / weights.mean()
