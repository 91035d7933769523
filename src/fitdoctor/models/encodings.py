"""How each kind of raw column becomes numbers. Each encoding learns from training rows only."""

from typing import Protocol

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.spellings import same_numbers
from fitdoctor._core.types import Array, FloatArray, IntArray, Task
from fitdoctor._data.columns import DAY, ColumnKind, as_dates, as_numbers, as_words, kind_of, time_zone_of
from fitdoctor.models.relevance import most_relevant

MOST_FLAGS = 30  # the commonest levels get a 0/1 column each; rarer ones are known by their mean target
MOST_CLASS_MEANS = 10  # means are kept for the commonest classes
PRIOR_ROWS = 10  # a level's mean is pulled toward the overall mean, as if by this many rows
CROSS_FITS = 5
MOST_WORDS = 200


class Encoding(Protocol):
    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> FloatArray: ...
    def transform(self, column: pd.Series) -> FloatArray: ...


class Number:
    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> FloatArray:
        return self.transform(column)

    def transform(self, column: pd.Series) -> FloatArray:
        try:
            values = as_numbers(column)
        except (TypeError, ValueError):
            stray = listed(column[pd.to_numeric(column, errors="coerce").isna()].dropna().unique())
            raise InputError(
                f"Column {column.name!r} held numbers in training, but here it holds {stray}. "
                "Convert it, or read the file with fitdoctor.read_table."
            ) from None
        if np.isinf(values).any():
            raise InputError(f"Column {column.name!r} holds an infinite value. Replace it, or leave it empty.")
        return values[:, None]


class Date:
    """The trend, the calendar, and the yearly and daily cycles, on the clock of the training rows."""

    zone: str | None = None  # a model file may lack it

    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> FloatArray:
        self.zone = time_zone_of(column)
        return self.transform(column)

    def transform(self, column: pd.Series) -> FloatArray:
        dates = as_dates(column, self.zone)
        if dates.isna().all() and (stray := listed(word for word in as_words(column).unique() if word.strip())):
            raise InputError(
                f"Column {column.name!r} held dates in training, but here it holds {stray}. Write them as 2024-03-31."
            )
        hour = dates.dt.hour + dates.dt.minute / 60
        turns = [2 * np.pi * dates.dt.day_of_year / 365.25, 2 * np.pi * hour / 24]
        calendar = [(dates - pd.Timestamp("2000-01-01")) / DAY, dates.dt.day_of_week, dates.dt.day_of_week // 5, hour]
        return np.column_stack([as_numbers(part) for part in (*calendar, *map(np.sin, turns), *map(np.cos, turns))])


class Category:
    """A missing value is a level of its own, and a level never seen has no flag and the overall mean."""

    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> FloatArray:
        words = as_words(column)
        counts = words.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        self.levels = pd.Index(counts.index, dtype=object)
        self.flags = min(MOST_FLAGS, int((counts > 1).sum()))
        self.means: FloatArray | None = None
        codes = self.levels.get_indexer(words)
        if len(self.levels) <= MOST_FLAGS:
            return self._flags(codes)
        targets = _centred_targets(y, task)
        self.means = self._level_means(codes, targets)
        # A row's own target must not reach its mean, or the model would trust rare levels blindly.
        fold = np.random.default_rng(0).permutation(len(codes)) % CROSS_FITS
        crossed = np.empty_like(targets)
        for in_fold in fold == np.arange(CROSS_FITS)[:, None]:
            crossed[in_fold] = self._level_means(codes[~in_fold], targets[~in_fold])[codes[in_fold]]
        return np.hstack([self._flags(codes), crossed])

    def transform(self, column: pd.Series) -> FloatArray:
        words = as_words(column)
        codes = self.levels.get_indexer(words)
        if (unseen := codes < 0).any() and (spellings := same_numbers(words[unseen].unique(), self.levels)):
            codes[unseen] = self.levels.get_indexer(words[unseen].map(spellings).fillna(words[unseen]))
        return self._flags(codes) if self.means is None else np.hstack([self._flags(codes), self.means[codes]])

    def _flags(self, codes: IntArray) -> FloatArray:
        return (codes[:, None] == np.arange(self.flags)).astype(float)

    def _level_means(self, codes: IntArray, targets: FloatArray) -> FloatArray:
        slots = len(self.levels) + 1  # the last is for code -1, a level never seen
        sums = np.column_stack([np.bincount(codes, target, slots) for target in targets.T])
        return sums / (np.bincount(codes, minlength=slots)[:, None] + PRIOR_ROWS)


class Text:
    """TF-IDF of the most telling words."""

    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> FloatArray:
        self.vectorizer: TfidfVectorizer | None = TfidfVectorizer(min_df=2, sublinear_tf=True, token_pattern=r"\w+")
        try:
            weights = self.vectorizer.fit_transform(as_words(column))
        except ValueError:  # no word comes twice
            self.vectorizer = None
            return self.transform(column)
        self.kept = most_relevant(weights, y, task, MOST_WORDS)
        return weights[:, self.kept].toarray()

    def transform(self, column: pd.Series) -> FloatArray:
        if self.vectorizer is None:
            return np.empty((len(column), 0))
        return self.vectorizer.transform(as_words(column))[:, self.kept].toarray()


ENCODINGS: dict[ColumnKind, type[Encoding]] = {"number": Number, "date": Date, "category": Category, "text": Text}


def encoding_for(column: pd.Series) -> Encoding:
    """An empty column may hold anything in other rows, and only a category takes any value."""
    return ENCODINGS[kind_of(column) if column.count() else "category"]()


def _centred_targets(y: Array, task: Task) -> FloatArray:
    if task == "regression":
        targets = np.asarray(y, dtype=float)[:, None]
    else:
        codes = pd.factorize(np.asarray(y), sort=True)[0]
        commonest = np.argsort(-np.bincount(codes), kind="stable")
        targets = (codes[:, None] == commonest[: 1 if len(commonest) == 2 else MOST_CLASS_MEANS]).astype(float)
    return targets - targets.mean(axis=0)
