"""Data augmentation: training on changed copies of the images as well as on the images."""

from contextlib import nullcontext
from dataclasses import fields
from functools import wraps
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError, suggestion
from fitdoctor._core.types import ColumnName, Estimator, Rows, TableLike, TrainingFunction
from fitdoctor._data.given_rows import take
from fitdoctor._data.image_changes import Amount, ImageChanges
from fitdoctor._data.image_copies import Copies
from fitdoctor.models.composition import unfitted_copy
from fitdoctor.models.embed import leading_embed
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.routing import fit_model

CHANGES = [each.name for each in fields(ImageChanges)]


class Augmented(FitWrapper):
    """Fit an estimator on the training images and on changed copies of them. It predicts from images as they are.

    X is an array of images, their paths, or a table with a column of those. An amount may be a pair (low, high), from
    which each image draws its own. The draw follows from the image's pixels, so a copy is the same in every fit.

    Parameters
    ----------
    estimator : estimator
        Where it starts with `Embed`, each copy is made as it is encoded, and only once. Any other gets an array that
        holds the copies too, or the paths of temporary files.
    flip : bool
        Mirror the copy. Of several, every other one is mirrored.
    shift : float or pair
        Move it by up to this share of its side.
    size : float or pair, optional
        Shrink its longer side to this many pixels.
    brightness, contrast, saturation : float or pair
        Factors, as in Pillow's `ImageEnhance`.
    blur, noise : float or pair
        The standard deviation of a Gaussian blur, in pixels, and of Gaussian noise, as a share of white. For an
        image of more than 224 pixels, both count at that size.
    quality : float or pair, optional
        Compress it as a JPEG of this quality, from 1 to 100.
    copies : int
        Of each image. A copy has its image's target and weight.
    column : str, optional
        The column to change. By default the first that holds images.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> model = fitdoctor.steps.Augmented(fitdoctor.preset("knn", "classification"), blur=(0.5, 1))
    >>> model.fit(digits.images[:100], digits.target[:100]).estimator_["model"].n_samples_fit_
    200
    """

    def __init__(
        self,
        estimator: Estimator,
        *,
        flip: bool = False,
        shift: Amount = 0,
        size: Amount | None = None,
        brightness: Amount = 1,
        contrast: Amount = 1,
        saturation: Amount = 1,
        blur: Amount = 0,
        noise: Amount = 0,
        quality: Amount | None = None,
        copies: int = 1,
        column: ColumnName | None = None,
    ) -> None:
        self.estimator = estimator
        self.flip = flip
        self.shift = shift
        self.size = size
        self.brightness = brightness
        self.contrast = contrast
        self.saturation = saturation
        self.blur = blur
        self.noise = noise
        self.quality = quality
        self.copies = copies
        self.column = column

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        copies, embed = copies_of(self), leading_embed(self.estimator)
        sources = copies.sources(len(X))
        weights = None if sample_weight is None else np.asarray(sample_weight)[sources]
        with nullcontext(copies.added_lazily(X)) if embed and embed.kind == "image" else copies.added(X) as both:
            self.estimator_ = fit_model(unfitted_copy(self.estimator), both, np.asarray(y)[sources], weights)
        return self


def copies_of(model: Augmented) -> Copies:
    return Copies(ImageChanges(**{name: getattr(model, name) for name in CHANGES}), model.copies, model.column)


def with_augmentation(
    train: TrainingFunction, *, copies: int = 1, column: ColumnName | None = None, **changes: Any
) -> TrainingFunction:
    """A training function that also gets changed copies of its images, after them and in the same container.

    Parameters
    ----------
    train : function
        `train(X, y, ...)`, where X is an array or a tensor of images, a list of images or paths, or a table with a
        column of those. The copies of files are temporary files, which last until it returns.
    copies, column, **changes
        As in `Augmented`.

    Returns
    -------
    function
        With the settings of `train`.

    Examples
    --------
    >>> import numpy as np
    >>> train = fitdoctor.steps.with_augmentation(lambda X, y: (X.shape, y), blur=1.5)
    >>> train(np.zeros((2, 28, 28)), ["cat", "dog"])
    ((4, 28, 28), ['cat', 'dog', 'cat', 'dog'])
    """
    if unknown := [name for name in changes if name not in CHANGES]:
        raise InputError(f"There is no change {unknown[0]!r}. {suggestion(unknown[0], CHANGES)}")
    planned = Copies(ImageChanges(**changes), copies, column)

    @wraps(train)
    def augmented(X: Any, y: Rows, **settings: Any) -> Any:
        sources = planned.sources(len(X))
        if settings.get("sample_weight") is not None:
            settings["sample_weight"] = take(settings["sample_weight"], sources)
        with planned.added(X) as both:
            return train(both, take(y, sources), **settings)

    return augmented
