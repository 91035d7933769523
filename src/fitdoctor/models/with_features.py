"""A model with new features beside the columns that it already has."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.types import Array, ColumnName, Estimator, FloatArray, TableLike
from fitdoctor._data.frames import take_rows, with_columns
from fitdoctor.models.composition import split_pipeline, unfitted_copy
from fitdoctor.models.features import Feature
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.new_columns import FeatureValues
from fitdoctor.models.past import PastMean
from fitdoctor.models.routing import fit_model, fit_step

PREFIX = "new_feature_"


class WithFeatures(FeatureValues, FitWrapper):
    """Add features that are made from the raw columns, after a pipeline's preprocessing and before its last step.

    The new columns are standardised. One that reads the target is cross-fitted, so no row sees its own. The model
    keeps the training values that its features look up.

    Parameters
    ----------
    estimator : estimator
    features : list
        Of `Ratio`, `Difference`, `Product`, `Rotation`, `Count`, `GroupMean`, `GroupRank`, `TargetMean`,
        `NeighbourMean` and `PastMean`.
    time : str, optional
        The column of the rows' times. A training row then sees only the targets of earlier rows.
    horizon : int
        How many distinct times ahead the model will predict. A `PastMean` is as stale in training as it will be then.
    relative_to : PastMean, optional
        The estimator learns the target as a multiple of this level, or as a difference from it where the target
        can be negative. Predictions are on the original scale.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.linear_model import LinearRegression
    >>> X = pd.DataFrame({"debt": [1, 6, 3, 8, 2], "income": [2, 3, 1, 2, 4]})
    >>> model = fitdoctor.steps.WithFeatures(LinearRegression(), [fitdoctor.steps.Ratio("debt", "income")])
    >>> print(model.fit(X, X.debt / X.income).predict(pd.DataFrame({"debt": [5], "income": [2]})).round(1))
    [2.5]
    """

    def __init__(
        self,
        estimator: Estimator,
        features: Sequence[Feature],
        time: ColumnName | None = None,
        horizon: int = 1,
        relative_to: PastMean | None = None,
    ) -> None:
        self.estimator = estimator
        self.features = features
        self.time = time
        self.horizon = horizon
        self.relative_to = relative_to

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        y = np.asarray(y)
        places, columns, target = self._fit_columns(X, y, is_classifier(self))
        X = take_rows(X, places) if len(places) < len(y) else X
        self.steps_, last = split_pipeline(unfitted_copy(self.estimator))
        for step in self.steps_:
            X = fit_step(step, X, target, None)
        weights = None if sample_weight is None else np.asarray(sample_weight)[places]
        self.estimator_ = fit_model(last, with_columns(X, columns, PREFIX), target, weights)
        return self

    def predict(self, X: TableLike) -> Array:
        inputs = self._inputs(X)
        return self._on_original_scale(self.estimator_.predict(inputs), X)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: TableLike) -> FloatArray:
        return self.estimator_.predict_proba(self._inputs(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: TableLike) -> FloatArray:
        return self.estimator_.decision_function(self._inputs(X))

    def _inputs(self, X: Any) -> TableLike:
        check_is_fitted(self, "estimator_")
        columns = self._columns(X)
        for step in self.steps_:
            X = step.transform(X)
        return with_columns(X, columns, PREFIX)
