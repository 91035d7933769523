"""A saved model's predictions for a table from a file."""

import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from fitdoctor.core.errors import InputError, listed, suggestion
from fitdoctor.data.writing import as_written
from fitdoctor.models.saving import Header, read_model

PREDICTION = "prediction"
BOOLEANS = {"True": 1, "true": 1, "TRUE": 1, "False": 0, "false": 0, "FALSE": 0}


class SavedModel:
    def __init__(self, path: str | os.PathLike[str], trust: Iterable[str] = ()) -> None:
        self._model, self._header = read_model(path, trust)
        self.caveat = self._header.caveat

    def with_predictions(self, frame: pd.DataFrame, source: str) -> pd.DataFrame:
        """The table's columns, then the predictions."""
        if PREDICTION in frame.columns:
            raise InputError(f"{source} already has a column {PREDICTION!r}. Rename or remove it.")
        features = _features(frame, self._header, source)
        try:
            return frame.assign(**{PREDICTION: self._model.predict(features)})
        except InputError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            fix = self.caveat or "Give it columns like those that it was trained on."
            raise InputError(f"The model cannot predict from {source}: {cause}. {fix}") from error


def _features(frame: pd.DataFrame, header: Header, source: str) -> Any:
    if not header.columns:
        return frame.to_numpy()
    if absent := [name for name in header.columns if name not in frame.columns]:
        hint = suggestion(absent[0], [name for name in frame.columns if name not in header.columns])
        fix = hint if hint.startswith("Did you mean") else "Add what is missing; the order does not matter."
        raise InputError(f"The model needs {listed(absent)}, which {source} lacks. {fix}")
    features = frame[list(header.columns)].copy()
    for name in header.text_columns:
        # A column of codes such as 1, 2 and X is read as numbers from a file that happens to hold no X.
        if (column := features[name]).dtype.kind in "iuf":
            features[name] = as_written(column).astype(str).astype(object).where(column.notna())
    for name, column in features.items():
        # A model tuned in Python may have had booleans, which a CSV file holds as words.
        if column.dtype.kind == "O" and name not in header.text_columns and column.dropna().isin(BOOLEANS).all():
            features[name] = column.map(BOOLEANS).astype(float)
    return features
