"""Runs a pipeline's preprocessing. On small tables that costs more than most fits, so it is done once for each fold."""

import math
import pickle
import time
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import TransformerMixin

from fitdoctor._core.types import TableLike
from fitdoctor._data.frames import with_columns
from fitdoctor._data.table import Table
from fitdoctor._learners.model_warnings import recorded_warnings, warning_texts
from fitdoctor._learners.sklearn.libraries import global_generators_seeded, on_one_thread
from fitdoctor.models.routing import fit_step


@dataclass(frozen=True, eq=False)
class Preprocessed:
    """The rows after some steps. The seconds are those that the steps took, whenever they were run."""

    train: TableLike
    predict: Sequence[TableLike]
    training_seconds: float = 0.0
    predicting_seconds: float = 0.0
    warnings: tuple[str, ...] = ()
    steps: Sequence[TransformerMixin] = ()  # unfitted

    def copy(self) -> "Preprocessed":
        """A later step, or the model, may write to its input."""
        return replace(self, train=deepcopy(self.train), predict=list(map(deepcopy, self.predict)))

    def beside(self, added: Sequence["Preprocessed"], prefix: str) -> "Preprocessed":
        parts = [self, *added]
        tables = zip(*([part.train, *part.predict] for part in parts), strict=True)
        train, *predict = (with_columns(own, np.hstack(others), prefix) for own, *others in tables)
        seconds = sum(part.training_seconds for part in parts), sum(part.predicting_seconds for part in parts)
        warnings = dict.fromkeys(text for part in parts for text in part.warnings)
        return Preprocessed(train, predict, *seconds, tuple(warnings))


def preprocess(
    steps: Sequence[TransformerMixin],
    train: Table,
    predict: Sequence[Table],
    seed: int | None,
    after: Preprocessed | None = None,
) -> Preprocessed:
    """Goes on from the longest run of these steps that `train.memo` knows. Only copies of the others are fitted.

    `after` holds the rows after some earlier steps, which a step may then write to.
    """
    rows, memo = after or Preprocessed(train.X, [table.X for table in predict]), train.memo
    done, steps = len(rows.steps), [*rows.steps, *steps]
    keys = _keys(steps, train, seed) if memo else []
    for count in range(len(keys), done, -1):
        if memo and (known := memo.results.get((memo.rows, keys[count - 1]))):
            rows, done = known.copy(), count
            break
    for place in range(done, len(steps)):
        rows = _after(steps[place], rows, train, seed)
        size = sum(map(_bytes_of, (rows.train, *rows.predict)))
        if memo and place < len(keys) and memo.results.has_room_for(size):
            memo.results.keep((memo.rows, keys[place]), rows.copy(), int(size))
    return replace(rows, steps=steps)


def _after(step: TransformerMixin, rows: Preprocessed, train: Table, seed: int | None) -> Preprocessed:
    step, started = on_one_thread(step), time.perf_counter()
    # Seeded anew for each step, so that no result depends on which steps were known.
    with global_generators_seeded(seed), recorded_warnings() as caught:
        X = fit_step(step, rows.train, train.y, train.groups)
        fitted = time.perf_counter()
        others = [step.transform(each) for each in rows.predict]
    seconds = rows.training_seconds + fitted - started, rows.predicting_seconds + time.perf_counter() - fitted
    return Preprocessed(X, others, *seconds, tuple(dict.fromkeys(rows.warnings + warning_texts(caught))))


def _keys(steps: Sequence[TransformerMixin], train: Table, seed: int | None) -> list[Hashable]:
    """One for each run of first steps that can be pickled. Unfitted steps with the same pickle do the same."""
    keys: list[Hashable] = [(train.y.shape, train.y.dtype, seed)]
    for step in steps:
        try:
            keys.append((keys[-1], sha256(pickle.dumps(step)).digest()))
        except Exception:
            break
    return keys[1:]


def _bytes_of(X: TableLike) -> float:
    """Infinite for what cannot be copied whole."""
    if sparse.issparse(X):
        return 12 * X.size
    dtypes = list(X.dtypes) if isinstance(X, pd.DataFrame) else [X.dtype] if isinstance(X, np.ndarray) else []
    return 8 * X.size if dtypes and all(each.kind != "O" for each in dtypes) else math.inf
