"""The remedy of training on changed copies of the images too: copies like the dev images, or else plain variations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from fitdoctor._core.remedies import AUGMENTATION, IMAGES_LIKE_DEV
from fitdoctor._data.image_changes import ImageChanges
from fitdoctor._data.image_copies import Copies
from fitdoctor._learners.protocol import Direction, Problem
from fitdoctor._learners.sklearn.changes import Wrapper
from fitdoctor._learners.sklearn.pretrained import CopyEncoding, is_ordinary_preset, too_long
from fitdoctor.models.augmentation import Augmented

if TYPE_CHECKING:
    from fitdoctor._learners.sklearn.learner import SklearnLearner

# A flip ruins digits and letters, so it is tried apart where a copy costs nothing.
OF_PIXELS = {
    AUGMENTATION.titled("Augment the training images with shifts"): ImageChanges(shift=0.04),
    AUGMENTATION.titled("Augment the training images with flips"): ImageChanges(flip=True),
}
ALL_AT_ONCE = {AUGMENTATION: ImageChanges(flip=True, shift=0.04, brightness=(0.8, 1.2))}


def augmentations(learner: SklearnLearner, problem: Problem) -> Iterator[tuple[Direction, str]]:
    """Each with the reason why it is not tried, where there is one."""
    if (images := problem.images) is None or learner.copies:
        return
    encoding, is_array = learner.base.encoding, isinstance(images.items.iloc[0], np.ndarray) and not problem.dense_table
    if encoding and encoding.kind == "image":
        planned = ALL_AT_ONCE
        obstacle = too_long(CopyEncoding(encoding, Copies(planned[AUGMENTATION])).seconds_for(images.items), "copies")
    elif is_array:
        planned, obstacle = OF_PIXELS, ""
    elif encoding or is_ordinary_preset(learner.model):
        return  # it takes paths for categories, and opens no file
    else:
        planned, obstacle = ALL_AT_ONCE, "Each fit would have to copy every image."
    if images.like_dev:  # the cure for a mismatch is worth that cost
        planned, obstacle = {IMAGES_LIKE_DEV: images.like_dev}, ""
    for kind, changes in planned.items():
        wrapper = Wrapper(Augmented, changes.summary, params=images.arguments(changes))
        yield Direction(kind, learner, (learner.wrapped(wrapper),), costly=True), obstacle
