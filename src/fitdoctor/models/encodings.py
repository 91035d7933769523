"""How each kind of raw column becomes numbers. Each encoding learns from training rows only."""

from typing import Protocol

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.spellings import same_numbers
from fitdoctor._core.types import Array, BoolArray, FloatArray, IntArray, Matrix, SparseMatrix, Task
from fitdoctor._data.columns import DAY, ColumnKind, as_dates, as_numbers, as_words, kind_of, time_zone_of
from fitdoctor.models._engine.ridge import by_lsqr
from fitdoctor.models._engine.sparse_logistic import sparse_logistic_path
from fitdoctor.models.ngrams import learn_vocabulary, tf_idf
from fitdoctor.models.relevance import most_relevant

MOST_FLAGS = 30  # the commonest levels get a 0/1 column each; rarer ones are known by their mean target
MOST_CLASS_MEANS = 10  # means are kept for the commonest classes
PRIOR_ROWS = 10  # a level's mean is pulled toward the overall mean, as if by this many rows
CROSS_FITS = 5
TEXT_CROSS_FITS = 4  # each is a whole linear model
MOST_NGRAMS = 100_000  # rarer ones are too rare to pay for their weights
MOST_WEIGHTS = 10_000_000  # n-grams × classes: 40 MB of a model file
MOST_SCORES = 200  # rarer classes share the last
LIKELY_CLASSES = 5  # a row scores 0 for the others: their order is noise, which trees would take long to sift
MOST_DENSE_WORDS = 30  # these let a tree combine a word with another column
# The length of a row of n-grams, beside standardised numbers, at which a penalty of 1 is near the best.
# More classes need a longer one, since each has fewer rows to raise its logit above more rivals.
ROW_LENGTHS: dict[Task, float] = {"regression": 0.8, "classification": 4.0}
LENGTH_PER_CLASS, LONGEST_ROW = 1 / 3, 30.0


class Encoding(Protocol):
    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> Matrix: ...
    def transform(self, column: pd.Series) -> Matrix: ...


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
    """TF-IDF of its n-grams, as a sparse matrix.

    With `dense`, a linear model reads them instead, and its scores stand beside the most telling n-grams.
    """

    vectorizer: TfidfVectorizer | None = None  # of single words; a model file may hold only this and `kept`
    kept: IntArray  # the n-grams that get a dense column
    keys: IntArray | None = None
    weights: FloatArray | None = None  # n-grams × scores

    def __init__(self, vocabulary: int | None, dense: bool) -> None:
        self.vocabulary = vocabulary
        self.dense = dense

    def fit_transform(self, column: pd.Series, y: Array, task: Task) -> Matrix:
        classes = 1 if task == "regression" else len(pd.unique(y))
        size = self.vocabulary or min(MOST_NGRAMS, MOST_WEIGHTS // classes)
        self.keys, self.idf = learn_vocabulary(as_words(column).tolist(), size)
        # Dense scores need no calibration, and a firmer penalty is quicker to solve.
        self.length = max(ROW_LENGTHS[task], 0 if self.dense else min(LENGTH_PER_CLASS * classes, LONGEST_ROW))
        ngrams = self._ngrams(column, self.keys)
        if not self.dense or not len(self.keys):
            return ngrams.toarray() if self.dense else ngrams
        words = np.flatnonzero(self.keys >= 0)
        self.kept = words[most_relevant(ngrams[:, words], y, task, MOST_DENSE_WORDS)]
        crossed, self.weights = _cross_fitted_scores(ngrams, y, task)
        return self._summary(crossed, ngrams)

    def transform(self, column: pd.Series) -> Matrix:
        if self.vectorizer is not None:
            return self.vectorizer.transform(as_words(column))[:, self.kept].toarray()
        if self.keys is None:
            return np.empty((len(column), 0))
        ngrams = self._ngrams(column, self.keys)
        if self.weights is None:
            return ngrams.toarray() if self.dense else ngrams
        return self._summary(ngrams @ self.weights, ngrams)

    def _summary(self, scores: FloatArray, ngrams: SparseMatrix) -> FloatArray:
        if scores.shape[1] > LIKELY_CLASSES:
            floor = np.partition(scores, -LIKELY_CLASSES - 1)[:, [-LIKELY_CLASSES - 1]]
            scores = np.maximum(scores - floor, 0)
        return np.hstack([scores, ngrams[:, self.kept].toarray() > 0], dtype=float)

    def _ngrams(self, column: pd.Series, keys: IntArray) -> SparseMatrix:
        ngrams = tf_idf(as_words(column).tolist(), keys, self.idf)
        ngrams.data *= self.length
        return ngrams


ENCODINGS: dict[ColumnKind, type[Encoding]] = {"number": Number, "date": Date, "category": Category}


def encoding_for(column: pd.Series, vocabulary: int | None, dense: bool) -> Encoding:
    """An empty column may hold anything in other rows, and only a category takes any value."""
    kind = kind_of(column) if column.count() else "category"
    return Text(vocabulary, dense) if kind == "text" else ENCODINGS[kind]()


def _cross_fitted_scores(X: SparseMatrix, y: Array, task: Task) -> tuple[FloatArray, FloatArray]:
    """Each row's scores from a linear model that did not see it, and the mean weights of those models."""
    if task == "classification":
        codes = pd.factorize(y, sort=True)[0]
        y = np.minimum(np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes], MOST_SCORES - 1)
    shuffled = np.random.default_rng(0).permutation(len(y))
    fold = np.argsort(shuffled[np.argsort(y[shuffled], kind="stable")]) % TEXT_CROSS_FITS  # stratified

    def weights_from(rows: BoolArray) -> FloatArray:
        ones = np.ones(rows.sum())
        if task == "regression":
            return by_lsqr(X[rows], y[rows].astype(float), ones, np.ones(1), scale=False)[0].T
        return sparse_logistic_path(X[rows], y[rows], max(2, y.max() + 1), ones, [1.0])[0][0][0].T

    weights = [weights_from(fold != k) for k in range(TEXT_CROSS_FITS)]
    crossed = np.empty((len(y), weights[0].shape[1]))
    for k, each in enumerate(weights):
        crossed[fold == k] = X[fold == k] @ each
    return crossed, np.mean(weights, axis=0)


def _centred_targets(y: Array, task: Task) -> FloatArray:
    if task == "regression":
        targets = np.asarray(y, dtype=float)[:, None]
    else:
        codes = pd.factorize(np.asarray(y), sort=True)[0]
        commonest = np.argsort(-np.bincount(codes), kind="stable")
        targets = (codes[:, None] == commonest[: 1 if len(commonest) == 2 else MOST_CLASS_MEANS]).astype(float)
    return targets - targets.mean(axis=0)
