"""The remedy of training on changed copies of the images too: copies like the dev images, or else plain variations."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fitdoctor._core import remedies
from fitdoctor._data.image_changes import ImageChanges
from fitdoctor._data.image_copies import Copies
from fitdoctor._learners.protocol import Direction, Problem
from fitdoctor._learners.sklearn.changes import Wrapper
from fitdoctor._learners.sklearn.pretrained import CopyEncoding, too_long
from fitdoctor.models.augmentation import Augmented
from fitdoctor.models.composition import split_pipeline
from fitdoctor.models.encoder import Encoder

if TYPE_CHECKING:
    from fitdoctor._learners.sklearn.learner import SklearnLearner

# A flip ruins digits and letters, so it is tried apart where a copy costs nothing.
OF_PIXELS = (ImageChanges(shift=0.04), ImageChanges(flip=True))
FOR_ENCODERS = (ImageChanges(flip=True, shift=0.04, brightness=(0.8, 1.2)),)


def augmentations(learner: SklearnLearner, problem: Problem) -> Iterator[tuple[Direction, str]]:
    """Each with the reason why it is not tried, where there is one."""
    if (images := problem.images) is None or learner.copies:
        return
    encoding = each if (each := learner.base.encoding) and each.kind == "image" else None
    is_array = not problem.dense_table and all(hasattr(image, "shape") for image in images.items.iloc[:1])
    if not (encoding or is_array) and any(type(step) is Encoder for step in split_pipeline(learner.model)[0][:1]):
        return  # it takes paths for categories, and opens no file
    kind = remedies.IMAGES_LIKE_DEV if images.like_dev else remedies.AUGMENTATION
    for changes in [images.like_dev] if images.like_dev else FOR_ENCODERS if encoding or not is_array else OF_PIXELS:
        obstacle = ""
        if not images.like_dev and not is_array and not encoding:
            obstacle = "Each fit would write a copy of every file."
        elif not images.like_dev and encoding:  # a cure for a mismatch is worth a second pass of the encoder
            obstacle = too_long(CopyEncoding(encoding, Copies(changes)).seconds_for(images.items), "the copies")
        wrapper = Wrapper(Augmented, changes.summary, params=images.arguments(changes))
        yield Direction(kind, learner, (learner.wrapped(wrapper),), costly=True), obstacle
