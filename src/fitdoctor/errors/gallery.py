"""The images or texts that a report shows: of the worst rows, the most confused classes, slices and suspects."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from msgspec import Struct

from fitdoctor._core.types import Array, IntArray
from fitdoctor._data.descriptions import Example
from fitdoctor.errors.inputs import EncodedPredictions, InputRows
from fitdoctor.errors.stored_columns import Cell, StoredColumn

# At about 4 KB an image, these keep the gallery under 1 MB.
WORST, PAIRS, SUSPECTS = 24, 6, 20
IN_A_ROW = {"image": 6, "text": 3}


class ShownRow(Struct, frozen=True, kw_only=True):
    name: str  # its label in the index
    true: Cell
    predicted: Cell
    example: Example


class ConfusedPair(Struct, frozen=True, kw_only=True):
    count: int  # of all rows with that true and that predicted class
    rows: tuple[ShownRow, ...]


class ShownSuspect(Struct, frozen=True, kw_only=True):
    row: ShownRow
    likelier: Cell = None  # the class; None in regression
    probability: float | None = None  # of that class
    typical: Example | None = None  # an image of that class


class Gallery(Struct, frozen=True, kw_only=True):
    worst: tuple[ShownRow, ...]  # only of images
    confused: tuple[ConfusedPair, ...]
    slices: tuple[tuple[ShownRow, ...], ...]  # for each slice
    suspects: tuple[ShownSuspect, ...]


def gallery_of(
    rows: InputRows,
    predictions: EncodedPredictions,
    order: IntArray,
    suspects: IntArray | None,
    slices: Sequence[IntArray],
) -> Gallery | None:
    """`order` has the rows worst first, and each of `slices` has a slice's rows in the order to show them."""
    if (features := rows.features) is None or (medium := features.shown) is None:
        return None
    examples: dict[int, Example] = {}
    labels = pd.Series(predictions.classes, dtype=object).to_numpy()

    def example(row: int) -> Example:
        if row not in examples:
            examples[row] = medium.examples(features.values, np.array([row]))[0]
        return examples[row]

    def shown(some: IntArray) -> tuple[ShownRow, ...]:
        values = (labels[y[some]] if len(labels) else y[some] for y in (predictions.y_true, predictions.y_pred))
        true, predicted, names = map(_cells, (*values, rows.index[some].tolist()))
        return tuple(
            ShownRow(name=str(names[k]), true=true[k], predicted=predicted[k], example=example(row))
            for k, row in enumerate(some)
        )

    wrong, count = order[predictions.losses[order] > 0], IN_A_ROW[medium.kind]
    pairs = pd.Series(wrong).groupby([predictions.y_true[wrong], predictions.y_pred[wrong]]) if len(labels) else ()
    largest = sorted((each.to_numpy() for _, each in pairs), key=len, reverse=True)[:PAIRS]
    doubted = wrong[:0] if suspects is None else suspects[:SUSPECTS]
    typical = example if medium.kind == "image" else None
    gallery = Gallery(
        worst=shown(wrong[:WORST]) if medium.kind == "image" else (),
        confused=tuple(ConfusedPair(count=len(each), rows=shown(each[:count])) for each in largest),
        slices=tuple(shown(each[:count]) for each in slices),
        suspects=tuple(_suspect(*each, predictions, typical) for each in zip(shown(doubted), doubted, strict=True)),
    )
    return gallery if any(each.image or each.text for each in examples.values()) else None


def _suspect(
    shown: ShownRow, row: int, predictions: EncodedPredictions, example: Callable[[int], Example] | None
) -> ShownSuspect:
    if (proba := predictions.proba) is None:
        return ShownSuspect(row=shown)
    likelier = int(proba[row].argmax())
    members = np.flatnonzero(predictions.y_true == likelier)
    typical = example(members[proba[members, likelier].argmax()]) if example and len(members) else None
    label = predictions.classes[likelier]
    return ShownSuspect(row=shown, likelier=label, probability=float(proba[row, likelier]), typical=typical)


def _cells(values: Array | list[object]) -> tuple[Cell, ...]:
    return StoredColumn.of(None, pd.Series(values)).values
