"""The pipeline step that runs a frozen pretrained encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.utils.validation import check_is_fitted

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import ColumnName, Estimator, StrPath, TableLike
from fitdoctor._data.columns import as_words, kind_of
from fitdoctor._data.frames import column_names
from fitdoctor._data.images import is_image_column
from fitdoctor.embeddings import DEFAULTS, EncoderFiles, ItemKind, columns_holding, embeddings_of, item_frame, locate
from fitdoctor.models.adaptation import MuteColumns
from fitdoctor.models.composition import split_pipeline
from fitdoctor.models.fit_wrapper import FitWrapper
from fitdoctor.models.steps import DropColumns

NEEDED = {"text": "a list or a column of texts", "image": "an array of images, or a column of their files' paths"}


class Embed(TransformerMixin, BaseEstimator):
    """Replace texts or images by their vectors from `fitdoctor.embed`, and keep any other columns.

    It learns nothing from the rows, and gives a data frame. A frame that it gave passes through unchanged.

    Parameters
    ----------
    kind : {"text", "image"}
    encoder : str or path, optional
        As in `fitdoctor.embed`.
    columns : list, optional
        By default those that hold sentences, or images or their paths.

    Attributes
    ----------
    encoder_, revision_ : str
        What it was fitted with, and goes on using. A saved model holds these, and no weights.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> make_pipeline(fitdoctor.steps.Embed("image"), SVC())[0]
    Embed(kind='image')
    """

    def __init__(
        self, kind: ItemKind, encoder: StrPath | None = None, columns: Sequence[ColumnName] | None = None
    ) -> None:
        self.kind = kind
        self.encoder = encoder
        self.columns = columns

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        if self.kind not in DEFAULTS:
            raise InputError(f"kind must be 'text' or 'image', not {self.kind!r}.")
        self.columns_: list[ColumnName] = []
        if not self.vector_columns(X):
            frame = item_frame(X)
            self.columns_, self.width_ = list(self.columns or self._found_in(frame)), frame.shape[1]
            files = locate(DEFAULTS[self.kind] if self.encoder is None else self.encoder)
            self.encoder_, self.revision_ = files.name, files.revision
        return self

    def transform(self, X: TableLike) -> pd.DataFrame:
        check_is_fitted(self, "columns_")
        frame = item_frame(X)
        if not self.columns_ or self.vector_columns(X):
            return frame
        if self.width_ == frame.shape[1] == 1:  # a list will do for a column, and paths for an array
            frame = frame.set_axis(self.columns_, axis=1)
        elif not column_names(X) and frame.shape[1] != self.width_:
            raise InputError(
                f"The model was trained on {counted(self.width_, 'column')}, and X has {frame.shape[1]:,}. "
                f"Give it {NEEDED[self.kind] if self.width_ == 1 else 'the same ones'}."
            )
        if absent := [name for name in self.columns_ if name not in frame.columns]:
            raise InputError(f"The {self.kind}s should be in {listed(absent)}, but X has no such column.")
        files, blocks = self._files(), [frame.drop(columns=self.columns_).rename(columns=str)]
        for name in self.columns_:
            vectors = pd.DataFrame(embeddings_of(self.kind, frame[name], files), frame.index)
            blocks.append(vectors.add_prefix(f"{name}{self._mark}"))
        return pd.concat(blocks, axis=1)

    def vector_columns(self, X: TableLike) -> list[ColumnName]:
        """Those of X that a step of this kind has made."""
        return [name for name in column_names(X) if self._mark in str(name)]

    @property
    def _mark(self) -> str:
        return f"[{self.kind} vector]"

    def _files(self) -> EncoderFiles:
        """A model may have moved together with its encoder's folder, which the revision then vouches for."""
        moved = self.encoder and Path(self.encoder_).is_absolute() and not Path(self.encoder_).is_dir()
        return locate(Path(self.encoder) if self.encoder and moved else self.encoder_, self.revision_)

    def _found_in(self, frame: pd.DataFrame) -> list[ColumnName]:
        if found := columns_holding(self.kind, frame):
            return found
        if self.kind == "image":  # encoding will say which files are not there
            found = [name for name, column in frame.items() if is_image_column(column)]
        else:  # few texts, or short ones, look like categories
            words = {name: column for name, column in frame.items() if kind_of(column) == "category"}
            lengths = {name: as_words(c).str.len().mean() for name, c in words.items() if not is_image_column(c)}
            found = [max(lengths, key=lengths.__getitem__)] if lengths else []
        if not found:
            raise InputError(f"X holds no {self.kind}s. Give {NEEDED[self.kind]}, or use a preset such as 'linear'.")
        return found


def leading_embed(model: Estimator) -> Embed | None:
    """The first step, where it is an `Embed` and whatever comes before it leaves the items as they are."""
    preprocessors, last = split_pipeline(model)
    if steps := [step for step in preprocessors if type(step) not in (DropColumns, MuteColumns)]:
        return steps[0] if type(steps[0]) is Embed else None
    if isinstance(last, FitWrapper):
        return leading_embed(last.estimator)
    return leading_embed(last.regressor) if isinstance(last, TransformedTargetRegressor) else None
