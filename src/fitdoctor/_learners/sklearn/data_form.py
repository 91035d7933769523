"""The form in which a model takes its rows, where that is not how a `Table` holds them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

from fitdoctor._core.types import Estimator
from fitdoctor._data.several_labels import has_several
from fitdoctor._data.table import Table
from fitdoctor._learners.sklearn import libraries
from fitdoctor._learners.sklearn.inspection import (
    OWN_AND_SKLEARN,
    is_pairwise,
    needs_several_targets,
    parts_of,
    takes_several_labels,
)
from fitdoctor.models.routing import takes_weights


@dataclass(frozen=True, kw_only=True)
class DataForm:
    column_target: bool = False  # of shape (rows, 1)
    target_dtype: str | None = None
    coded_classes: int = 0  # how many there are, where the labels are 0, 1, 2 and so on
    pairwise: bool = False  # X has a column for each row, as a precomputed kernel does
    labels_together: bool = False  # it learns several labels at once, and needs no copy for each

    @classmethod
    def of(cls, model: Estimator, y: ArrayLike, classification: bool) -> Self:
        """`y` is the user's own."""
        if has_several(y):
            return cls(target_dtype="int64", pairwise=is_pairwise(model), labels_together=takes_several_labels(model))
        parts, target = [part for _, part in parts_of(model) if hasattr(part, "fit")], np.asarray(y)
        foreign = not all(type(part).__module__.startswith(OWN_AND_SKLEARN) for part in parts)
        if not foreign and not needs_several_targets(model):  # they read any target alike, and then predict flat
            return cls(pairwise=is_pairwise(model))
        labels = set(pd.Series(target.reshape(-1)).dropna().unique()) if classification else set()
        return cls(
            column_target=target.ndim == 2,
            target_dtype=target.dtype.name if target.dtype.kind in "biuf" else None,
            coded_classes=len(labels) if labels == set(range(len(labels))) else 0,
            pairwise=is_pairwise(model),
        )

    def training_rows(self, train: Table, model: Estimator) -> Table:
        if len(absent := self._absent_classes(train)) and libraries.needs_every_class(model) and takes_weights(model):
            # A row of weight 0 names its class and teaches nothing.
            weights = np.ones(len(train)) if train.weights is None else train.weights
            y = np.concatenate([train.y, absent.astype(train.y.dtype)])
            padded = train.take(np.pad(np.arange(len(train)), (0, len(absent))))
            train = replace(padded, y=y, weights=np.pad(weights, (0, len(absent))))
        y = train.y
        if self.target_dtype and np.array_equal(converted := y.astype(self.target_dtype), y):
            y = converted
        return replace(train, y=y.reshape(-1, 1) if self.column_target else y)

    def model_to_fit(self, train: Table, model: Estimator) -> Estimator:
        """A copy."""
        model = libraries.on_one_thread(model)
        if len(self._absent_classes(train)):
            libraries.name_classes(model, self.coded_classes)
        return model

    def for_whole_rows(self, train: Table, model: Estimator) -> Estimator:
        """So that it takes rows as the user's X holds them."""
        if self.pairwise and train.positions is not None and train.positions.tolist() != list(range(train.width)):
            training_columns = [("training_rows", "passthrough", train.positions.tolist())]
            return make_pipeline(ColumnTransformer(training_columns, sparse_threshold=1.0), model)
        return model

    def _absent_classes(self, train: Table) -> np.ndarray:
        return np.setdiff1d(np.arange(self.coded_classes), train.y) if self.coded_classes else np.arange(0)
