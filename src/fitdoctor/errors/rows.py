"""All rows of an error analysis, and the few of them that its record stores."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor._core.types import IntArray
from fitdoctor.errors.features import Features
from fitdoctor.errors.inputs import Predictions
from fitdoctor.errors.records import Suspects, WorstRows
from fitdoctor.errors.sampling import Sampling
from fitdoctor.errors.stored_columns import StoredColumn, stored_index

STORED_SUSPECTS = 1000
SHOWN_SUSPECTS = 20
Columns = list[tuple[str, pd.Series]]


@dataclass(frozen=True, eq=False, kw_only=True)
class ErrorRows:
    rows: Predictions
    features: Features | None
    sampling: Sampling
    order: IntArray  # worst first
    suspects: IntArray | None
    shown: list[int]  # the places of the columns that are stored
    images: int | None  # the place of the column of image paths
    image_folder: Path

    def frame(self, chosen: IntArray) -> pd.DataFrame:
        every = list(range(self.features.width)) if self.features else []
        return side_by_side(self._outcome(chosen), self.columns(chosen, every), self.rows.index[chosen])

    def worst(self, chosen: IntArray) -> WorstRows:
        weights = self.sampling.weights
        paths = [] if self.images is None else self.columns(chosen, [self.images])[0][1]
        return WorstRows(
            positions=tuple(self.rows.positions[chosen].tolist()),
            ceilings=tuple((self.rows.losses[chosen] * weights[chosen] / weights.sum()).tolist()),
            index=stored_index(self.rows.index[chosen]),
            outcome=_stored(self._outcome(chosen)),
            features=_stored(self.columns(chosen, self.shown)),
            images=tuple("" if pd.isna(path) is True else str(self.image_folder / str(path)) for path in paths),
        )

    def suspect_rows(self) -> Suspects | None:
        if self.suspects is None:
            return None
        return Suspects(
            count=len(self.suspects),
            index=stored_index(self.rows.index[self.suspects[:STORED_SUSPECTS]]),
            outcome=_stored(self._outcome(self.suspects[:SHOWN_SUSPECTS])),
        )

    def columns(self, chosen: IntArray, places: list[int]) -> Columns:
        return self.features.take(chosen).columns(places) if self.features else []

    def _outcome(self, chosen: IntArray) -> Columns:
        rows = self.rows
        true, said = rows.true[chosen], rows.predicted[chosen]
        columns: dict[str, Any]
        if not rows.classes:
            columns = {"true": true, "predicted": said, "residual": true - said}
        else:
            labels = pd.Series(rows.classes).to_numpy()
            columns = {"true": labels[true], "predicted": labels[said]}
            if rows.proba is not None:
                columns |= {"p_true": rows.proba[chosen, true], "p_predicted": rows.proba[chosen, said]}
            elif rows.scores is not None:
                columns["score"] = rows.scores[chosen]
        return [(name, pd.Series(values)) for name, values in columns.items()]


def side_by_side(outcome: Columns, features: Columns, index: pd.Index) -> pd.DataFrame:
    """A column of X gives way to one of the outcome with the same name."""
    taken = [name for name, _ in outcome]
    names = taken + [f"{name} (X)" if name in taken else name for name, _ in features]
    frame = pd.DataFrame({k: column.array for k, (_, column) in enumerate([*outcome, *features])})
    return frame.set_axis(names, axis=1).set_axis(index)


def columns_to_show(features: Features | None, first: list[str], images: int | None, most: int) -> list[int]:
    """In their own order. Of a wide table, the images and the slices' columns, then the leftmost."""
    if features is None or features.is_sparse:
        return []
    later = [place != images and features.name(place) not in first for place in range(features.width)]
    return sorted(np.argsort(later, kind="stable")[:most].tolist())


def _stored(columns: Columns) -> tuple[StoredColumn, ...]:
    return tuple(StoredColumn.of(name, column) for name, column in columns)
