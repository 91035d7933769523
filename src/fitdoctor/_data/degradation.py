"""The changes that make training images measure like the dev images. No target is read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from fitdoctor._core.types import ColumnName, FloatArray, IntArray
from fitdoctor._data.dataset import Dataset
from fitdoctor._data.descriptions import as_rows, some_rows
from fitdoctor._data.image_changes import SIDE, Amount, ImageChanges
from fitdoctor._data.image_measures import LEAST_CHANGE, Measured, measure_images
from fitdoctor._data.images import READ_ERRORS, ImageSource, eight_bit, open_reduced, pixel_range

MOST_MEASURED = 1000  # of each set
TRIED_PIXELS, LEAST_TRIED, MOST_TRIED = 1_000_000, 24, 200  # the training images on which each amount is tried
LEAST_IMAGES = 10
STANDARD_ERRORS = 4  # of a mean; about 3 of the mean of a third
SMALLER = 0.8  # of the training images' side; a smaller dev image has lost detail
WIDEST_BLUR = 1 / 8  # of the side; more leaves nothing to measure, or to learn from
NOISY = 0.05  # of the contrast; more noise than this hides the finest detail
LEAST_CLOSED = 1 / 3  # of a gap; a change that closes less is not its cause


class Cause(NamedTuple):
    measure: str
    amounts: tuple[float, ...]  # in the order in which the measure rises
    floor: float = 0  # this near its lowest, the measure no longer tells amounts apart, and the mildest is taken


CAUSES = {
    "brightness": Cause("brightness", (0.05, 0.5, 1, 1.3, 1.7, 2.5, 4)),
    "blur": Cause("sharpness", (8, 5, 3.5, 2.5, 1.8, 1.3, 0.9, 0.6, 0.3, 0), floor=0.01),
    "noise": Cause("noise", (0, 0.015, 0.03, 0.06, 0.12, 0.3)),
    "quality": Cause("blockiness", (100, 70, 45, 30, 20, 12, 7, 3)),
    "contrast": Cause("contrast", (0.1, 0.5, 1, 1.4, 2, 3)),
    "saturation": Cause("saturation", (0, 0.5, 1, 1.5, 2.5)),
}
# Each moves the others' measures too, so those that move most come first, and are fitted again beside the rest.
ORDER = ("brightness", "blur", "quality", "noise", "blur", "noise", "contrast", "saturation", "brightness")


@dataclass(frozen=True, eq=False)
class TrainingImages:
    items: pd.Series  # paths, pictures, or views of the user's array
    column: ColumnName | None  # where X has images in several
    like_dev: ImageChanges | None = None  # where the dev images differ in a way that copies can imitate

    def arguments(self, changes: ImageChanges) -> dict[str, object]:
        """Those of `Augmented` and `with_augmentation`."""
        return changes.stated | ({} if self.column is None else {"column": self.column})


def training_images(data: Dataset, train: IntArray, dev: IntArray) -> TrainingImages | None:
    """Of the first column whose dev images can be imitated, or else of the first. None where X holds no images."""
    places, found = [medium.place for medium in data.contents.media if medium.kind == "image"], []
    for place in places:
        column = as_rows(data.split.table.X).iloc[:, place]
        images = TrainingImages(column.iloc[np.sort(train)], column.name if len(places) > 1 else None)
        if data.split.has_user_dev:
            dev_images = as_rows(data.split.dev_table.X).iloc[np.sort(dev), place]
            images = replace(images, like_dev=fitted_changes(images.items, dev_images))
        found.append(images)
    return min(found, key=lambda images: images.like_dev is None, default=None)


def fitted_changes(train: pd.Series, dev: pd.Series) -> ImageChanges | None:
    """None where the images differ by no more than chance, or in no way that a copy can imitate."""
    samples = [each.dropna().iloc[some_rows(each.count(), MOST_MEASURED)].tolist() for each in (train, dev)]
    limits = _pixel_range(samples[0])
    before, after = (measure_images(_on_scale(each, limits) for each in some) for some in samples)
    if min(len(each.table.dropna()) for each in (before, after)) < LEAST_IMAGES:
        return None
    fit = _Fit(before, after, _pictures(samples[0], limits))
    changes = reduce(fit.refitted, ORDER, ImageChanges(size=_smaller_size(before.table, after.table)))
    return changes if changes.stated else None


class _Fit:
    """A change is judged by how it moves the same few pictures, so that the luck of their choice cancels."""

    def __init__(self, before: Measured, after: Measured, pictures: Sequence[Image.Image]) -> None:
        self._pictures, self._known = pictures, dict[ImageChanges, pd.DataFrame]()
        widest = WIDEST_BLUR * np.median([min(each.size) for each in pictures])
        blurs = tuple(sorted({min(amount, widest) for amount in CAUSES["blur"].amounts}, reverse=True))
        self._causes = CAUSES | {"blur": CAUSES["blur"]._replace(amounts=blurs)}
        self._noisy = after.table.noise.median() > NOISY * after.table.contrast.median()
        train, dev = self._table(before), self._table(after)
        self._unchanged, self._dev = self._of_copies(ImageChanges()), _thirds(dev)
        self._luck = self._unchanged - _thirds(train)
        self._chance = STANDARD_ERRORS * np.sqrt(train.var() / len(train) + dev.var() / len(dev))

    def refitted(self, changes: ImageChanges, name: str) -> ImageChanges:
        """One amount that matches the mean, or a range where that leaves the lowest or the highest third far off."""
        cause = self._causes[name]
        measure, amounts, _ = cause
        visible = max(LEAST_CHANGE[measure], self._chance[measure])

        def gaps(amount: Amount | None) -> FloatArray:
            copies, spread = self._of_copies(_with(changes, name, amount))[measure], np.ptp(self._unchanged[measure])
            kept = min(1, np.ptp(copies) / spread) if spread else 1  # a strong change makes all pictures alike
            return (copies - kept * self._luck[measure] - self._dev[measure]).to_numpy()

        def miss(amount: Amount | None) -> float:
            return float(np.abs(gaps(amount)).sum())

        none = getattr(ImageChanges, name)
        if np.abs(gaps(none)).max() < visible:
            return _with(changes, name, none)
        by_third = np.array([gaps(amount) for amount in amounts]).T
        fitted: list[Amount] = [_root(by_third.mean(axis=0), cause)]
        # A third that hardly moves, as the grey images under more colour, says nothing of the amount.
        ends = [_root(each, cause) for each in by_third if np.ptp(each) > LEAST_CHANGE[measure]]
        if ends and np.ptp(gaps(fitted[0])) > visible / 2:
            fitted.append((ends[0], ends[-1]))
        best = min(fitted, key=miss)
        return _with(changes, name, best if miss(best) < (1 - LEAST_CLOSED) * miss(none) else none)

    def _of_copies(self, changes: ImageChanges) -> pd.DataFrame:
        if changes not in self._known:
            copies = (np.asarray(changes.applied(picture)) for picture in self._pictures)
            self._known[changes] = _thirds(self._table(measure_images(copies, 255)))
        return self._known[changes]

    def _table(self, measured: Measured) -> pd.DataFrame:
        table = measured.table.assign(sharpness=measured.coarse_sharpness) if self._noisy else measured.table
        return table.dropna(how="all").fillna(0)


def _root(gaps: FloatArray, cause: Cause) -> float:
    aim = max(0, gaps.min() + cause.floor)
    return float(f"{np.interp(aim, np.maximum.accumulate(gaps), cause.amounts):.2g}")


def _with(changes: ImageChanges, name: str, amount: Amount | None) -> ImageChanges:
    return replace(changes, **{name: amount})  # type: ignore[arg-type]


def _thirds(measures: pd.DataFrame) -> pd.DataFrame:
    """The mean of each measure's lowest third, of its middle one, and of its highest."""
    thirds = np.array_split(np.sort(measures.to_numpy(), axis=0), 3)
    return pd.DataFrame([each.mean(axis=0) for each in thirds], columns=measures.columns)


def _smaller_size(before: pd.DataFrame, after: pd.DataFrame) -> Amount | None:
    usual, sides = (each[["width", "height"]].max(axis=1) for each in (before, after))
    low, high = sides.quantile([1 / 6, 5 / 6]).round()
    return (low, high) if low < SMALLER * min(usual.quantile(1 / 6), SIDE) else None


def _pixel_range(images: Sequence[ImageSource]) -> tuple[float, float]:
    values = [each.flat[:: 1 + each.size // 1000] for each in images if isinstance(each, np.ndarray)]
    return pixel_range(np.concatenate(values)) if values else (0, 255)


def _on_scale(image: ImageSource, limits: tuple[float, float]) -> ImageSource:
    return eight_bit(image[None], limits)[0] if isinstance(image, np.ndarray) else image


def _pictures(images: Sequence[ImageSource], limits: tuple[float, float]) -> list[Image.Image]:
    pictures: list[Image.Image] = []
    for row in np.random.default_rng(0).permutation(len(images))[:MOST_TRIED]:
        if len(pictures) < LEAST_TRIED or sum(each.width * each.height for each in pictures) < TRIED_PIXELS:
            with suppress(*READ_ERRORS):
                pictures.append(open_reduced(_on_scale(images[row], limits), SIDE))
    return pictures
