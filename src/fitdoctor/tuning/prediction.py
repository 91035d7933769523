"""A saved model's predictions for a table or a folder."""

from collections.abc import Iterable, Iterator
from dataclasses import replace as changed
from pathlib import Path
from typing import cast

import pandas as pd
from msgspec.structs import replace

from fitdoctor._cli import media
from fitdoctor._core.exceptions import InputError, cause_of, listed, suggestion
from fitdoctor._core.image_files import is_image_name
from fitdoctor._core.spellings import TRUTH
from fitdoctor._core.types import Classifier, Estimator, StrPath, TableLike
from fitdoctor._data.columns import ISO_DATE
from fitdoctor._data.restoring import restored, restored_levels
from fitdoctor._data.schema import DATED, NUMERIC, UNTYPED, ColumnSchema
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.conventions import Conventions, Kind
from fitdoctor._io.reading.table import FileTable, read_file
from fitdoctor._learners import labels_of
from fitdoctor.models.saving import Header, category_levels, read_model, reads_texts
from fitdoctor.tuning import new_columns

PREDICTION = "prediction"


class SavedModel:
    """A file without a schema, as release 0.1 wrote them, gives its model the columns as the reader types them."""

    def __init__(self, path: StrPath, trust: Iterable[str] = ()) -> None:
        self._model, self._header = read_model(path, trust)
        self._schemas = self._header.schema.by_heading if self._header.schema else {}
        self._names = tuple(self._schemas) or self._header.columns
        self._conventions = _conventions_of(self._model, self._header)
        self.caveat = self._header.caveat

    def read(self, path: StrPath, options: FileOptions) -> FileTable:
        """`written` has every row, and `frame` lacks those whose image or text file cannot be read."""
        path, like = Path(path), self._conventions
        if path.is_dir() or (is_image_name(path) and path.is_file()):
            return media.folder_to_predict(path, options.encoding, like, self._names, reads_texts(self._model))
        table = read_file(path, options, like=like, needed=self._names or None, keep_written=True)
        if self._header.conventions:
            images, doubts = [name for name in like.images if name in table.frame], list[str]()
        else:
            used = [name for name in table.frame if name in self._names or not self._names]
            images, doubts = media.image_columns(table, path, used)
        table, notes = media.with_images_found(table, path, images, "No prediction for")
        return changed(table, notes=[*table.notes, *doubts, *notes])

    def predict(self, table: FileTable, proba: bool = False) -> tuple[pd.DataFrame, list[str]]:
        """The file's columns as they are written, the predictions, and if asked each class's probability.

        The notes say where the rows are so unlike the training rows that the test figure may not hold.
        """
        if proba and not hasattr(self._model, "predict_proba"):
            raise InputError("This model gives no probabilities. Leave out --proba.")
        classifier = cast(Classifier, self._model)
        labels = labels_of(self._model)
        predicted_columns = [f"{PREDICTION}_{label}" for label in labels] or [PREDICTION]
        probability_columns = [f"p_{label}" for label in labels or classifier.classes_] if proba else []
        written = table.with_decimal_points().set_axis(table.headings, axis=1)
        if taken := [name for name in (*predicted_columns, *probability_columns) if name in (*table.frame, *written)]:
            raise InputError(f"{table.name} already has a column {taken[0]!r}. Rename or remove it.")
        features, notes = self._features(table)
        try:
            added = dict(zip(probability_columns, classifier.predict_proba(features).T, strict=True)) if proba else {}
            y_pred = self._model.predict(features)
            outputs = dict(zip(predicted_columns, y_pred.T if labels else [y_pred], strict=True))
            predicted = pd.DataFrame(outputs | added, table.frame.index)
            if labels:  # so that a row without a prediction does not turn 1 into 1.0
                predicted = predicted.astype(dict.fromkeys(outputs, "Int64"))
            return pd.concat([written, predicted.reindex(written.index)], axis=1), notes
        except InputError:
            raise
        except Exception as error:
            fix = " ".join([*notes, self.caveat or "Give it columns like those that it was trained on."])
            raise InputError(f"The model cannot predict from {table.name}: {cause_of(error)}. {fix}") from error

    def _features(self, table: FileTable) -> tuple[TableLike, list[str]]:
        if not self._names:
            # A model that was tuned on a list of paths or texts takes a list.
            frame = table.frame[list(table.conventions.images or table.frame)]
            is_list = frame.shape[1] == 1 and frame.dtypes.iloc[0].kind == "O"
            return frame.iloc[:, 0].tolist() if is_list else table.frame.to_numpy(), []
        if absent := [name for name in self._names if name not in table.frame.columns]:
            hint = suggestion(absent[0], [name for name in table.frame.columns if name not in self._names])
            fix = hint if hint.startswith("Did you mean") else "Add what is missing; the order does not matter."
            raise InputError(f"The model needs {listed(absent)}, which {table.name} lacks. {fix}")
        columns: dict[object, pd.Series] = {}
        notes: list[str] = []
        for name in self._names:
            if schema := self._schemas.get(name):
                column, note = self._on_training_scale(table, name, schema)
                columns[schema.name] = column = restored(column, schema)
                notes += filter(None, [note])
            else:
                columns[name] = column = self._with_truth_values(table.frame[name])
            if name not in table.conventions.images:
                notes += self._surprises(name, table.frame[name], column)
        frame = pd.DataFrame(columns)
        if self._header.schema and (row_shape := self._header.schema.row_shape) is not None:
            return frame.to_numpy().reshape(len(frame), *row_shape), notes
        return frame, notes

    def _on_training_scale(self, table: FileTable, name: str, schema: ColumnSchema) -> tuple[pd.Series, str | None]:
        column, here, training = table.frame[name], table.conventions, self._conventions
        if schema.content == "unknown":
            return column, f"{name!r} held objects in training that a file cannot hold, so it is passed as it was read."
        if schema.content == "duration":
            return new_columns.with_duration_unit(column, schema.bounds)
        if schema.content in NUMERIC and schema.bounds:
            units = here.units.get(name, ""), training.units.get(name, "")
            return new_columns.in_training_unit(column, *units, schema.bounds)
        if schema.content not in DATED or column.dtype.kind != "M":
            return column, None
        has_offsets, zone = name in here.in_utc, "UTC" if name in training.in_utc else schema.zone
        note = new_columns.zone_note(name, has_offsets, zone) if column.count() else None
        column = column.dt.tz_localize("UTC") if has_offsets and schema.zone else column
        if schema.content == "date_text":  # the model parses these itself, so they keep their form where they can
            assert table.written is not None
            written = table.written[name].loc[column.index].astype("string")
            texts = written.where(written.str.fullmatch(ISO_DATE, na=False), column.astype("string"))
            return texts.astype(object).mask(column.isna()), note
        return column, note

    def _with_truth_values(self, column: pd.Series) -> pd.Series:
        """A model tuned in Python may have had booleans, which a CSV file holds as words."""
        if column.dtype.kind != "O" or column.name in self._header.text_columns:
            return column
        numbers = column.astype("string").str.lower().map(TRUTH).astype(float)
        return numbers if numbers.count() == column.count() else column

    def _surprises(self, name: str, as_read: pd.Series, column: pd.Series) -> Iterator[str]:
        schema = self._schemas.get(name)
        if not schema or schema.gap.strip():  # blank text is no gap
            usual = schema.missing if schema else self._header.missing.get(name, 0.0)
            yield from new_columns.more_gaps(name, as_read, usual)
        if schema and schema.levels and schema.content != "text":
            yield from new_columns.new_levels(name, column, restored_levels(schema))
        else:
            known = self._conventions.labels.get(name, [])
            yield from new_columns.new_levels(name, as_read, pd.Series(known))
            yield from new_columns.merged_levels(name, as_read, known)
        if schema:
            yield from new_columns.out_of_range(name, column, schema)


def _conventions_of(model: Estimator, header: Header) -> Conventions:
    """Those of the training file. A model that was tuned in Python has none, so its columns stand in for them."""
    schemas = header.schema.by_heading if header.schema else {}
    if stored := header.conventions:
        durations = [name for name, schema in schemas.items() if schema.content == "duration"]
        return replace(stored, kinds=stored.kinds | dict.fromkeys(durations, "text"))
    kinds: dict[str, Kind | None] = {name: "text" if name in header.text_columns else None for name in header.columns}
    kinds |= {name: _kind_in_a_file(schema) for name, schema in schemas.items()}
    levels = dict(category_levels(model))
    levels |= {name: list(schema.levels) for name, schema in schemas.items() if schema.levels}
    # Where the model's own spellings are unknown, an empty list keeps the reader from merging any.
    labels = {
        name: [level for level in levels.get(name, []) if level.strip()]
        for name, kind in kinds.items()
        if kind == "text"
    }
    by_position = header.schema is not None and header.schema.row_shape is not None
    return Conventions(kinds=kinds, labels=labels, by_position=by_position)


def _kind_in_a_file(schema: ColumnSchema) -> Kind | None:
    if schema.content in UNTYPED:
        return None
    return "number" if schema.content in NUMERIC else "date" if schema.content in DATED else "text"
