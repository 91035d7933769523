"""A saved model's predictions for a table from a file."""

from collections.abc import Iterable, Iterator
from typing import cast

import pandas as pd

from fitdoctor._core.exceptions import InputError, cause_of, listed, suggestion
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import Classifier, Estimator, StrPath, TableLike
from fitdoctor._io.reading.conventions import Conventions, Kind
from fitdoctor._io.reading.table import FileTable
from fitdoctor.models.saving import Header, category_levels, read_model

PREDICTION = "prediction"
NOTABLE, LEAST_ODD_ROWS = 0.1, 5  # a share of the rows, and a count
BOOLEANS = {"True": 1, "true": 1, "TRUE": 1, "False": 0, "false": 0, "FALSE": 0}


class SavedModel:
    def __init__(self, path: StrPath, trust: Iterable[str] = ()) -> None:
        self._model, self._header = read_model(path, trust)
        self.caveat, self.columns = self._header.caveat, self._header.columns
        self.conventions = self._header.conventions or _conventions_of(self._model, self._header)

    def surprises(self, table: FileTable) -> Iterator[str]:
        """Where the columns are so unlike the training rows' that the test figure may not hold."""
        for name in filter(table.frame.columns.__contains__, self.columns):
            column, usual = table.frame[name], self._header.missing.get(name, 0.0)
            if (gaps := column.isna().mean()) >= usual + NOTABLE and column.isna().sum() >= LEAST_ODD_ROWS:
                yield f"{name!r} is missing in {gaps:.0%} of the rows, against {usual:.0%} in training."
            if known := self.conventions.labels.get(name):
                unseen = column[column.notna() & ~column.isin(known)]
                if len(unseen):
                    yield f"{name!r} is new to the model in {counted(len(unseen), 'row')}: {listed(unseen.unique())}."

    def with_predictions(self, table: FileTable, proba: bool = False) -> pd.DataFrame:
        """The file's columns as they are written, then the predictions, then if asked each class's probability."""
        assert table.written is not None
        if proba and not hasattr(self._model, "predict_proba"):
            raise InputError("This model gives no probabilities. Leave out --proba.")
        classifier = cast(Classifier, self._model)
        probability_columns = [f"p_{label}" for label in classifier.classes_] if proba else []
        if taken := [name for name in (PREDICTION, *probability_columns) if name in table.frame.columns]:
            raise InputError(f"{table.name} already has a column {taken[0]!r}. Rename or remove it.")
        features = _features(table.frame, self._header, table.name)
        try:
            added = dict(zip(probability_columns, classifier.predict_proba(features).T, strict=True)) if proba else {}
            return table.written.assign(**{PREDICTION: self._model.predict(features)} | added)
        except InputError:
            raise
        except Exception as error:
            fix = self.caveat or "Give it columns like those that it was trained on."
            raise InputError(f"The model cannot predict from {table.name}: {cause_of(error)}. {fix}") from error


def _conventions_of(model: Estimator, header: Header) -> Conventions:
    """For a model that was tuned in Python, on no file."""
    kinds: dict[str, Kind | None] = {name: "text" if name in header.text_columns else None for name in header.columns}
    labels = dict(category_levels(model))
    # Where the model's own spellings are unknown, merging could only move a value away from them.
    unknown = tuple(name for name in header.text_columns if name not in labels)
    return Conventions(kinds=kinds, labels=labels | {name: [] for name in unknown})


def _features(frame: pd.DataFrame, header: Header, source: str) -> TableLike:
    if not header.columns:
        return frame.to_numpy()
    if absent := [name for name in header.columns if name not in frame.columns]:
        hint = suggestion(absent[0], [name for name in frame.columns if name not in header.columns])
        fix = hint if hint.startswith("Did you mean") else "Add what is missing; the order does not matter."
        raise InputError(f"The model needs {listed(absent)}, which {source} lacks. {fix}")
    features = frame[list(header.columns)].copy()
    for name, column in features.items():
        # A model tuned in Python may have had booleans, which a CSV file holds as words.
        if column.dtype.kind == "O" and name not in header.text_columns and column.dropna().isin(BOOLEANS).all():
            features[name] = column.map(BOOLEANS).astype(float)
    return features
