"""From the user's training function to a learner."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.types import Array, Task, TrainingFunction
from fitdoctor._data.dataset import UserData
from fitdoctor._learners.function.learner import FunctionLearner
from fitdoctor._learners.function.model import FunctionModel
from fitdoctor._learners.function.signature import Signature
from fitdoctor._learners.importing import NamedFunction, imported_object
from fitdoctor._learners.protocol import Learner


@dataclass(frozen=True)
class FunctionSpec:
    """The function before the task is known."""

    train: TrainingFunction
    named: NamedFunction | None = None

    def learner(self, task: Task, seed: int, data: UserData, y: Array) -> Learner:
        signature = Signature.of(self.train)
        return FunctionLearner(
            train=self.train,
            signature=signature,
            task=task,
            seed=seed if signature.seed is None else signature.seed,
            classes=tuple(np.unique(y).tolist()) if task == "classification" else (),
            hidden_columns=tuple(data.roles.hidden),
            imported_from=self.named.name if self.named else None,
            preset_settings=self.named.params if self.named else {},
        )


def function_spec(model: object) -> FunctionSpec | None:
    """None where the model is no training function."""
    if isinstance(model, NamedFunction):
        return FunctionSpec(_imported(model), model)
    if isinstance(model, FunctionModel):
        return FunctionSpec(model.train)
    if hasattr(model, "state_dict") and hasattr(model, "forward"):
        raise InputError(
            f"The model ({type(model).__name__}) is a PyTorch module, and each fit needs a fresh one. Pass a function "
            "that builds and trains it: def train(X, y, *, lr=1e-3, seed=0). check_network takes the module itself."
        )
    is_function = callable(model) and not isinstance(model, type) and not hasattr(model, "fit")
    return FunctionSpec(model) if is_function else None  # type: ignore[arg-type]


def _imported(named: NamedFunction) -> TrainingFunction:
    train = imported_object(named.name, example="my_script:train")
    if function_spec(train) is None:
        raise InputError(f"{named.name} is no function. Name an estimator with --model.")
    if not named.params:
        return train
    known = Signature.of(train, may_lack=True)
    for name in named.params:
        if name != known.seed_name:
            known.check_has(name)
    return partial(train, **named.params)
