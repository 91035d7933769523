"""Class weights and resampling. They move the decision toward a rare class, and the probabilities with it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from fitdoctor._core.remedies import NO_CLASS_WEIGHTS
from fitdoctor._learners.protocol import Direction
from fitdoctor._learners.sklearn.inspection import parts_of

if TYPE_CHECKING:
    from fitdoctor._learners.sklearn.learner import SklearnLearner

# Each library's hyperparameters, with the value that treats all classes alike.
NEUTRAL = {
    "class_weight": None,
    "scale_pos_weight": 1,
    "is_unbalance": False,
    "class_weights": None,
    "auto_class_weights": None,
}


def rebalancing(learner: SklearnLearner) -> dict[str, object]:
    """What rebalances the classes, by its full name, with the value that ends that."""
    found: dict[str, object] = {}
    params = learner.params
    for prefix, part in parts_of(learner.base.estimator):
        if prefix and hasattr(part, "fit_resample") and not hasattr(part, "predict"):
            if not prefix.startswith(tuple(f"{name}__" for name in found)):  # a sampler may hold another
                found[prefix.removesuffix("__")] = "passthrough"
        elif hasattr(part, "predict"):
            found |= {prefix + name: neutral for name, neutral in NEUTRAL.items()}
    return {name: value for name, value in found.items() if repr(params.get(name)) not in ("None", "1.0", repr(value))}


def unweighted(learner: SklearnLearner) -> Iterator[Direction]:
    if neutral := rebalancing(learner):
        yield Direction(NO_CLASS_WEIGHTS, learner, (learner.with_params(neutral),))
