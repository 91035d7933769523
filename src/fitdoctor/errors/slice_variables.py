"""What a slice's rule may speak of: columns, descriptions of images and texts, words, and clusters of embeddings."""

import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.formatting import counted
from fitdoctor._core.types import Array, FloatArray, IntArray
from fitdoctor._data.descriptions import Medium, shortened, some_rows
from fitdoctor._data.text_measures import UNSPACED_RUN, word_marks, words_of
from fitdoctor.errors.features import FeatureTable
from fitdoctor.errors.slice_conditions import Binning, binning_of
from fitdoctor.errors.slice_search import LEAST_ROWS, association, screen_columns

MOST_WORDS = 30  # of each text column; a quick screen picks them
CLUSTER_COUNTS = (6, 20, 60)  # a weak spot may be broad or narrow
LEAST_CLUSTER_ROWS = 20  # of the searched rows, on average
MOST_CLUSTERED = 5000
QUOTED_LENGTH = 50  # characters


@dataclass(frozen=True, eq=False)
class Variable:
    binning: Binning
    searched: pd.Series  # its values on the searched rows
    values: Callable[[], pd.Series]  # on all rows, which is costly and so left until a rule needs it
    typical: FloatArray | None = None  # how well each row stands for its cluster


@dataclass(frozen=True, eq=False)
class Variables:
    found: list[Variable]
    scope: list[str]  # in words
    screened: int = 0  # words from which some of them were picked

    def __add__(self, other: "Variables") -> "Variables":
        return Variables(self.found + other.found, self.scope + other.scope, self.screened + other.screened)


def of_table(features: FeatureTable, searched: IntArray, severity: FloatArray, hidden: Collection[int]) -> Variables:
    """No rule uses a `hidden` column."""
    readable = range(features.width) if features.is_sparse else features.contents.columns
    places, sample = [place for place in readable if place not in hidden], features.take(searched)
    kept = screen_columns(sample, severity, places)
    scope = f"the most promising {len(kept)} of " * (len(kept) < len(places)) + counted(len(places), "column")
    columns = [_variable(features.name(k), sample.column(k), partial(features.column, k)) for k in kept]
    variables = Variables(columns, [scope] if features.is_sparse or set(places) & {*features.contents.plain} else [])
    for medium in features.contents.media:
        variables += _described(medium, features.values, searched)
        if medium.kind == "text":
            variables += _words(medium, features.values, searched, severity)
    return variables


def _variable(name: str, searched: pd.Series, values: Callable[[], pd.Series]) -> Variable:
    return Variable(binning_of(name, searched, LEAST_ROWS), searched, values)


def _described(medium: Medium, frame: pd.DataFrame, searched: IntArray) -> Variables:
    whole = cache(partial(medium.describe, frame, np.arange(len(frame))))
    if (table := medium.describe(frame, searched)).isna().all(axis=None):
        return Variables([], [])

    def variable(measure: str) -> Variable:
        name, subject = (medium.name, f"{measure}({{}})") if medium.kind == "text" else (medium.label(measure), "{}")
        missing = None if medium.kind == "text" else (f"{medium.name} cannot be read", f"{medium.name} can be read")
        binning = binning_of(name, table[measure], LEAST_ROWS, subject=subject, missing=missing)
        return Variable(binning, table[measure], lambda: whole()[measure])

    # A text column is itself binned by its length. Of equally good rules the first wins, so the plainest come first.
    measures = sorted(table.columns.drop("length", errors="ignore"), key=lambda name: name != "brightness")
    scope = f"descriptions of the {medium.kind}s"
    return Variables([variable(measure) for measure in measures], [scope])


def _words(medium: Medium, frame: pd.DataFrame, searched: IntArray, severity: FloatArray) -> Variables:
    words, marks = word_marks(medium.items(frame, searched), LEAST_ROWS)
    kept = np.argsort(-association(marks, severity - severity.mean()), kind="stable")[:MOST_WORDS]

    def has(word: str) -> pd.Series:
        """Splitting a text is slow, so only those that hold the letters are split."""
        stem, texts = word.partition("'")[0], medium.items(frame, np.arange(len(frame)))
        return pd.Series([isinstance(text, str) and stem in text.lower() and word in words_of(text) for text in texts])

    def variable(k: int) -> Variable:
        quoted = f'"{words[k]}"' if UNSPACED_RUN.match(words[k]) else f'the word "{words[k]}"'
        phrases = (f"{medium.name} has {quoted}", f"{medium.name} lacks {quoted}")
        binning = Binning.of_phrases(medium.name, [True, False], lambda present: phrases[not present])
        return Variable(binning, pd.Series(marks[:, [k]].toarray()[:, 0] > 0), partial(has, words[k]))

    return Variables([variable(k) for k in kept], ["words"] if words else [], len(words))


def of_clusters(
    embeddings: Array, features: FeatureTable | None, names: pd.Index, searched: IntArray, rng: np.random.Generator
) -> Variables:
    """Clusters are made without the errors, and each is named by its most typical row."""
    from scipy.cluster.vq import kmeans2  # slow to import, and only this needs it

    points = embeddings - embeddings[searched].mean(axis=0)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.finfo(np.float32).tiny)
    sample = points[searched[some_rows(len(searched), MOST_CLUSTERED)]]
    medium = features.shown if features else None

    def like(row: int) -> str:
        if features and medium and medium.kind == "text":
            text = " ".join(shortened(medium.items(features.values, np.array([row]))[0], 10 * QUOTED_LENGTH).split())
            return f"{medium.name} is like {shortened(text, QUOTED_LENGTH)!r}"
        return f"{medium.name} is like that of row {names[row]}" if medium else f"row is like row {names[row]}"

    def variables() -> Iterator[Variable]:
        for count in [count for count in CLUSTER_COUNTS if count * LEAST_CLUSTER_ROWS <= len(sample)]:
            with warnings.catch_warnings(action="ignore"):  # of empty clusters, which do no harm
                centres = kmeans2(sample, count, minit="++", seed=rng)[0]
            nearness = points @ centres.T - np.square(centres).sum(axis=1) / 2
            cluster, typical = nearness.argmax(axis=1), nearness.max(axis=1)
            centre = pd.Series(typical).groupby(cluster).transform("idxmax")
            binning = Binning.of_phrases(medium.name if medium else "embeddings", centre.unique(), like)
            yield Variable(binning, centre.iloc[searched], centre.copy, typical)

    found = list(variables()) if sample.any() else []
    return Variables(found, ["clusters of similar rows"] if found else [])


def checked_embeddings(embeddings: ArrayLike, count: int) -> Array:
    try:
        values = np.asarray(embeddings, dtype=np.float32)
    except (TypeError, ValueError):
        raise InputError("embeddings must be a dense array of numbers, with a vector for each row.") from None
    if values.ndim != 2 or len(values) != count or not values.size:
        raise InputError(f"embeddings has shape {values.shape}, but y has {count:,} values. Give a vector for each.")
    return np.where(np.isfinite(values), values, np.float32(0))  # an unreadable item has none
