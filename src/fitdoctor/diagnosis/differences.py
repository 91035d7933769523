"""How the dev images or texts differ from the training ones, shown by examples of both."""

from collections.abc import Sequence

from msgspec import Struct

from fitdoctor._data.dataset import Dataset
from fitdoctor._data.degradation import TrainingImages
from fitdoctor._data.descriptions import EXAMPLE_SIDE, Example, as_rows
from fitdoctor._data.image_changes import SIDE
from fitdoctor._data.images import ChangedImage, open_image
from fitdoctor._data.thumbnails import thumbnail
from fitdoctor.checks import Shift, typical_rows

MOST_SHOWN, EXAMPLES = 3, 4  # differences, and rows of each set


class Difference(Struct, frozen=True):
    title: str  # such as "Dev images are blurrier"
    figures: str
    train: tuple[Example, ...]
    dev: tuple[Example, ...]
    copies: tuple[Example, ...] = ()  # of `train`, as the remedy makes them


def differences(data: Dataset, shifts: Sequence[Shift], images: TrainingImages | None) -> tuple[Difference, ...]:
    return tuple(_difference(data, shift, images) for shift in shifts[:MOST_SHOWN])


def _difference(data: Dataset, shift: Shift, images: TrainingImages | None) -> Difference:
    medium, copies = shift.medium, []
    assert medium is not None
    frames, rows = [as_rows(t.X) for t in (data.split.table, data.split.dev_table)], typical_rows(data, shift, EXAMPLES)
    train, dev = map(tuple, map(medium.examples, frames, rows))
    if images and images.like_dev and frames[0].columns[medium.place] == images.items.name:
        changed = (ChangedImage(each, images.like_dev) for each in frames[0].iloc[rows[0], medium.place])
        copies = [Example(image=thumbnail(open_image(each, SIDE), EXAMPLE_SIDE, enlarge=True)) for each in changed]
    return Difference(shift.in_words(), shift.figures(), train, dev, tuple(copies))
