"""Which types a model file may hold, and the checks that make the compiled ones safe to run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import BallTree, KDTree

from fitdoctor._core.types import Array, BoolArray, Estimator

# Classes alone, and only those that hold settings and arrays. No function of ours is trusted.
# Model files name them by these paths, so a path is never changed or removed, and its class stays there.
OURS = (
    "fitdoctor.models.augmentation.Augmented",
    "fitdoctor.models.blend.BlendClassifier",
    "fitdoctor.models.blend.BlendRegressor",
    "fitdoctor.models.calibration.Calibrated",
    "fitdoctor.models.early_stopping.EarlyStopped",
    "fitdoctor.models.embed.Embed",
    "fitdoctor.models.encoder.Encoder",
    "fitdoctor.models.encodings.Category",
    "fitdoctor.models.encodings.Date",
    "fitdoctor.models.encodings.Number",
    "fitdoctor.models.encodings.Text",
    "fitdoctor.models.feature_columns.Coding",
    "fitdoctor.models.feature_columns.Columns",
    "fitdoctor.models.features.Count",
    "fitdoctor.models.features.Difference",
    "fitdoctor.models.features.GroupMean",
    "fitdoctor.models.features.GroupRank",
    "fitdoctor.models.features.Product",
    "fitdoctor.models.features.Ratio",
    "fitdoctor.models.features.Rotation",
    "fitdoctor.models.features.TargetMean",
    "fitdoctor.models.folds.Folds",
    "fitdoctor.models.kernel.KernelClassifier",
    "fitdoctor.models.kernel.KernelRegressor",
    "fitdoctor.models.linear.LinearClassifier",
    "fitdoctor.models.linear.LinearRegressor",
    "fitdoctor.models.log_target.LogTarget",
    "fitdoctor.models.neighbourhoods.NeighbourMean",
    "fitdoctor.models.network.NeuralClassifier",
    "fitdoctor.models.network.NeuralRegressor",
    "fitdoctor.models.past.PastMean",
    "fitdoctor.models.ranks.AddRanks",
    "fitdoctor.models.several_labels.AllLabels",
    "fitdoctor.models.several_labels.EachLabel",
    "fitdoctor.models.steps.AddTerms",
    "fitdoctor.models.steps.ClipToRange",
    "fitdoctor.models.steps.DropColumns",
    "fitdoctor.models.steps.KeepBest",
    "fitdoctor.models.with_features.WithFeatures",
    "fitdoctor.optim.Adam",
    "fitdoctor.optim.ExponentialDecay",
    "fitdoctor.optim.InverseSqrtDecay",
    "fitdoctor.optim.InverseTimeDecay",
    "fitdoctor.optim.Momentum",
    "fitdoctor.optim.RMSprop",
    "fitdoctor.optim.SGD",
    "fitdoctor.optim.StepDecay",
)
# What scikit-learn's trees, neighbours and splines are made of, and skops does not trust by itself.
BORROWED = (KDTree, BallTree, type(DistanceMetric.get_metric("euclidean")), BSpline, np.dtype)
TREE = "sklearn.tree._tree.Tree"
BOOSTED_TREE = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
BORROWED_BY_NAME = (TREE, BOOSTED_TREE, "scipy._lib.array_api_compat.numpy._aliases.asarray")  # no public path


def name_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


TRUSTED = frozenset({*OURS, *map(name_of, BORROWED), *BORROWED_BY_NAME})


def objects_in(model: Estimator) -> Iterator[tuple[Any, int]]:
    """Everything that the model holds, each with the width of the input to the estimator that holds it."""
    waiting: list[tuple[Any, int]] = [(model, 0)]
    seen = set()
    while waiting:
        part, width = waiting.pop()
        if id(part) in seen or isinstance(part, type | str | int | float):
            continue
        seen.add(id(part))
        yield part, width
        if isinstance(part, list | tuple):
            waiting += [(each, width) for each in part]
        elif isinstance(part, np.ndarray):
            waiting += [(each, width) for each in part.flat] if part.dtype == object else []
        else:
            fields = part if isinstance(part, dict) else getattr(part, "__dict__", {})
            waiting += [(each, fields.get("n_features_in_", width)) for each in fields.values()]


def check_trees(model: Estimator) -> None:
    """Compiled code follows a tree's indices without looking, so a wrong one would crash the process."""
    for part, width in objects_in(model):
        sound = True
        if name_of(type(part)) == TREE:
            sound = 0 < part.node_count <= part.capacity and _leads_to_leaves(
                part.children_left != -1, part.children_left, part.children_right, part.feature, width
            )
        elif name_of(type(part)) == BOOSTED_TREE:
            nodes = part.nodes
            splits = nodes["is_leaf"] == 0
            bitsets = nodes["bitset_idx"][splits & (nodes["is_categorical"] != 0)]
            sound = (bitsets < len(part.raw_left_cat_bitsets)).all() and _leads_to_leaves(
                splits, nodes["left"], nodes["right"], nodes["feature_idx"], width
            )
        elif isinstance(part, KDTree | BallTree):
            points, order, nodes, _ = part.get_arrays()
            sound = _within(order, len(points)) and all(
                _within(nodes[end], len(order) + 1) for end in ("idx_start", "idx_end")
            )
        if not sound:
            raise ValueError("one of its trees points outside itself")


def _leads_to_leaves(splits: BoolArray, left: Array, right: Array, columns: Array, width: int) -> bool:
    places = np.flatnonzero(splits)
    onward = all(((side[places] > places) & (side[places] < len(splits))).all() for side in (left, right))
    return len(splits) > 0 and onward and _within(columns[places], width)


def _within(indices: Array, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())
