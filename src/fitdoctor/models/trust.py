"""Which types a model file may hold, and the checks that make the compiled ones safe to run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.interpolate import BSpline
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import BallTree, KDTree

# Classes alone, and only those that hold settings and arrays. No function of ours is trusted.
# Model files name them by these paths, so a path is never changed or removed, and its class stays there.
OURS = (
    "fitdoctor.models.blend.BlendClassifier",
    "fitdoctor.models.blend.BlendRegressor",
    "fitdoctor.models.encoder.Encoder",
    "fitdoctor.models.encodings.Category",
    "fitdoctor.models.encodings.Date",
    "fitdoctor.models.encodings.Number",
    "fitdoctor.models.encodings.Text",
    "fitdoctor.models.kernel.KernelClassifier",
    "fitdoctor.models.kernel.KernelRegressor",
    "fitdoctor.models.linear.LinearClassifier",
    "fitdoctor.models.linear.LinearRegressor",
    "fitdoctor.models.network.NeuralClassifier",
    "fitdoctor.models.network.NeuralRegressor",
    "fitdoctor.models.ranks.AddRanks",
    "fitdoctor.models.steps.AddTerms",
    "fitdoctor.models.steps.ClipToRange",
    "fitdoctor.models.steps.DropColumns",
    "fitdoctor.models.steps.KeepBest",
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


def objects_in(model: Any) -> Iterator[tuple[Any, int]]:
    """Everything that the model holds, each with the width of the input to the estimator that holds it."""
    waiting, seen = [(model, 0)], set()
    while waiting:
        held, width = waiting.pop()
        if id(held) in seen or isinstance(held, type | str | int | float):
            continue
        seen.add(id(held))
        yield held, width
        if isinstance(held, list | tuple):
            waiting += [(each, width) for each in held]
        elif isinstance(held, np.ndarray):
            waiting += [(each, width) for each in held.flat] if held.dtype == object else []
        else:
            fields = held if isinstance(held, dict) else getattr(held, "__dict__", {})
            waiting += [(each, fields.get("n_features_in_", width)) for each in fields.values()]


def check_trees(model: Any) -> None:
    """Compiled code follows a tree's indices without looking, so a wrong one would crash the process."""
    for held, width in objects_in(model):
        sound = True
        if name_of(type(held)) == TREE:
            sound = 0 < held.node_count <= held.capacity and _leads_to_leaves(
                held.children_left != -1, held.children_left, held.children_right, held.feature, width
            )
        elif name_of(type(held)) == BOOSTED_TREE:
            nodes = held.nodes
            splits = nodes["is_leaf"] == 0
            bitsets = nodes["bitset_idx"][splits & (nodes["is_categorical"] != 0)]
            sound = (bitsets < len(held.raw_left_cat_bitsets)).all() and _leads_to_leaves(
                splits, nodes["left"], nodes["right"], nodes["feature_idx"], width
            )
        elif isinstance(held, KDTree | BallTree):
            points, order, nodes, _ = held.get_arrays()
            sound = _within(order, len(points)) and all(
                _within(nodes[end], len(order) + 1) for end in ("idx_start", "idx_end")
            )
        if not sound:
            raise ValueError("one of its trees points outside itself")


def _leads_to_leaves(splits: Any, left: Any, right: Any, columns: Any, width: int) -> bool:
    places = np.flatnonzero(splits)
    onward = all(((side[places] > places) & (side[places] < len(splits))).all() for side in (left, right))
    return len(splits) > 0 and onward and _within(columns[places], width)


def _within(indices: Any, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())
