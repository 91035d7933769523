"""Small forests on the rows' vectors: a second opinion beside the user's model, and which rows are like dev."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from fitdoctor._core.estimate import Z
from fitdoctor._core.types import Array, FloatArray

TREES = 30
MOST_TREES, ROWS_IN_ALL_TREES = 100, 150_000  # the votes of few trees rank rows coarsely, and small ones are quick
MOST_ROWS, MOST_CELLS = 5000, 500_000  # to train on; each node holds a figure for each class
WIDE = 100  # columns; of more, a split tries only some
LEAST_AUC = 0.6  # under it, dev rows and the pool are too alike for the difference to matter
FOLDS = 3
DEV_LEAF = 5  # rows; smaller leaves would know single rows, and not regions


class SecondOpinion:
    """Extremely randomised trees, which are smooth, and differ from each other where labelled rows are few."""

    def __init__(self, vectors: FloatArray, y: Array, classes: Array | None, seed: int, alone: bool) -> None:
        """The rows are in a random order. An opinion that will count `alone` must be right, and not only differ."""
        rows = min(MOST_ROWS, MOST_CELLS // (1 if classes is None else len(classes)))
        targets = y[:rows] if classes is None or y.ndim == 2 else y[:rows, None] == classes
        share = "sqrt" if vectors.shape[1] > WIDE else 1.0 if classes is None else 0.5 if alone else "sqrt"
        trees = TREES if classes is None else int(np.clip(ROWS_IN_ALL_TREES // len(targets), TREES, MOST_TREES))
        self._forest = ExtraTreesRegressor(trees, max_features=share, random_state=seed)
        self._forest.fit(vectors[:rows], targets.astype(float))

    @property
    def relevance(self) -> FloatArray:
        """A factor for each dimension, so that distances follow the target and not idle columns."""
        importances = self._forest.feature_importances_
        return np.sqrt(importances * len(importances)) if importances.any() else np.ones(len(importances))

    def probabilities(self, vectors: FloatArray) -> FloatArray:
        return self._forest.predict(vectors)

    def disagreement(self, vectors: FloatArray) -> FloatArray:
        """The standard deviation of the trees' amounts."""
        return np.std([tree.predict(vectors) for tree in self._forest.estimators_], axis=0)


def likeness_to_dev(pool: FloatArray, dev: FloatArray, seed: int) -> FloatArray | None:
    """For each pool row, from 0 to 1. None where the two cannot be told apart. The rows are in a random order."""
    is_dev = np.arange(len(pool) + len(dev)) >= len(pool)
    if min(len(pool), len(dev)) < FOLDS * DEV_LEAF:
        return None
    share = "sqrt" if pool.shape[1] > WIDE else 1.0  # few columns may differ, and a split must find them
    forest = ExtraTreesClassifier(
        TREES, min_samples_leaf=DEV_LEAF, max_features=share, class_weight="balanced", random_state=seed
    )
    scores = cross_val_predict(forest, np.vstack([pool, dev]), is_dev, cv=FOLDS, method="predict_proba")[:, 1]
    noise = np.sqrt((1 / len(pool) + 1 / len(dev)) / 12)  # the standard error of an AUC near a half
    if roc_auc_score(is_dev, scores) - Z * noise < LEAST_AUC:
        return None
    usual = max(float(np.median(scores[is_dev])), np.finfo(float).eps)
    return np.minimum(scores[~is_dev] / usual, 1) ** 2
