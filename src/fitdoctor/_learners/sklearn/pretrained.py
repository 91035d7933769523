"""A model's frozen encoder, which is run once for all fits, and the offer of one to a model that has none."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from scipy import sparse
from sklearn.base import clone

from fitdoctor._core.measurements import Failure
from fitdoctor._core.types import ColumnName, Estimator, TableLike
from fitdoctor._data.dataset import UserData
from fitdoctor._data.frames import without_columns
from fitdoctor._data.image_copies import Copies
from fitdoctor._data.table import Table
from fitdoctor._learners.failures import attempt
from fitdoctor._learners.model_warnings import recorded_warnings, warning_texts
from fitdoctor.embeddings import (
    DEFAULTS,
    ItemKind,
    UnavailableError,
    columns_holding,
    item_frame,
    locate,
    seconds_to_encode,
)
from fitdoctor.models.composition import split_pipeline
from fitdoctor.models.embed import Embed
from fitdoctor.models.encoder import Encoder

KINDS: tuple[ItemKind, ...] = ("image", "text")  # a table with both gains more from its images
BEARABLE_SECONDS = 90  # of encoding on one core, for a remedy that the user did not ask for
UNREAD_IMAGES = (
    "The model opens no image file, and takes each name for a category. The preset 'image' reads the pixels."
)


@dataclass(frozen=True)
class Encoding:
    """A `Preparation`. It holds the settings of an `Embed`, so that learners with equal ones share its work."""

    kind: ItemKind
    encoder: str | None = None
    columns: tuple[ColumnName, ...] | None = None  # None where X holds nothing else

    @property
    def step(self) -> Embed:
        return Embed(self.kind, self.encoder, None if self.columns is None else list(self.columns))

    def __call__(self, table: Table, train: Table | None = None) -> Table:
        """Where this fails, so will the fits, which report it."""
        X = attempt(lambda: self.vectors_in_place(table.X))
        return table if isinstance(X, Failure) else replace(table, X=X)

    def vectors_in_place(self, X: TableLike) -> pd.DataFrame:
        with warnings.catch_warnings(action="ignore"):  # the notes have them
            return self.step.fit_transform(X)

    def seconds_for(self, X: TableLike) -> float:
        frame = item_frame(X)
        names = [name for name in self.columns or () if name in frame] or frame.columns[:1]
        files = locate(self.encoder or DEFAULTS[self.kind])
        return seconds_to_encode(self.kind, pd.concat([frame[name] for name in names]), files)


@dataclass(frozen=True)
class CopyEncoding:
    """A `Preparation` that fills the cache for `Augmented`, whose fits need the images to find their copies."""

    encoding: Encoding
    copies: Copies

    def __call__(self, table: Table, train: Table | None = None) -> Table:
        if train is not None:
            attempt(lambda: replace(self.encoding, columns=None).vectors_in_place(self._copies_in(train.X)))
        return table

    def seconds_for(self, X: TableLike) -> float:
        return self.encoding.seconds_for(self._copies_in(X))

    def _copies_in(self, X: TableLike) -> pd.Series:
        frame, name = self.copies.images_in(X)
        return self.copies.of(frame[name])


@dataclass(frozen=True)
class Offer:
    """The default encoder for the texts or images of a model that has none."""

    encoding: Encoding
    obstacle: str = ""  # why it is not tried


def encode_ahead(step: Embed, data: UserData) -> tuple[Encoding, list[str]]:
    """Fill the cache here, on all cores, and fail before any fit if that cannot be done. The notes name bad files."""
    tables = list(_features(data))
    fitted = clone(step).fit(tables[0])
    with recorded_warnings() as caught:
        for X in tables:
            fitted.transform(X)
    encoder = None if step.encoder is None else str(step.encoder)
    columns = tuple(fitted.columns_) if getattr(fitted, "width_", 1) > 1 else None
    return Encoding(step.kind, encoder, columns), [f"{text}." for text in warning_texts(caught)]


def items_held(data: UserData) -> tuple[ItemKind, list[ColumnName]] | None:
    X = next(_features(data))
    if sparse.issparse(X) or (getattr(X, "ndim", 0) == 2 and getattr(X, "dtype", None) not in (None, object)):
        return None
    frame = item_frame(X)
    return next(((kind, columns) for kind in KINDS if (columns := columns_holding(kind, frame))), None)


def offer_for(data: UserData) -> Offer | None:
    if not (held := items_held(data)):
        return None
    kind, columns = held
    encoding = Encoding(kind, None, tuple(columns))
    try:
        locate(DEFAULTS[kind], download=False)
    except UnavailableError as error:
        return Offer(encoding, str(error))
    return Offer(encoding, too_long(sum(map(encoding.seconds_for, _features(data))), f"the {kind}s"))


def is_ordinary_preset(estimator: Estimator) -> bool:
    """One without a pretrained encoder."""
    return any(type(step) is Encoder for step in split_pipeline(estimator)[0][:1])


def unread_images(estimator: Estimator, data: UserData) -> bool:
    """Whether it is an ordinary preset, and a column leads to image files."""
    if not is_ordinary_preset(estimator) or not (held := items_held(data)) or held[0] != "image":
        return False
    return isinstance(item_frame(next(_features(data)))[held[1][0]].dropna().iloc[0], str | os.PathLike)


def too_long(seconds: float, items: str) -> str:
    """Empty where a remedy may take that long."""
    return f"Encoding {items} would take about {seconds / 60:,.0f} minutes on a core." * (seconds > BEARABLE_SECONDS)


def _features(data: UserData) -> Iterator[TableLike]:
    others = filter(None, [data.dev, data.test, data.add])
    return (without_columns(X, data.roles.hidden) for X in (data.X, *(pair[0] for pair in others)))
