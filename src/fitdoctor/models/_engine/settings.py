"""A network's hyperparameters: their checks, and the choices that depend on the size of the table."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from fitdoctor import optim
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.limits import MOST_LAYERS, MOST_NETWORK_WEIGHTS, check_limit
from fitdoctor._core.ranges import BELOW_ONE, NOT_NEGATIVE, POSITIVE, SHARE, check_bool, check_choice, check_integer
from fitdoctor._core.types import Array
from fitdoctor.models._engine.architecture import Activation, Architecture, Loss

ACTIVATIONS = {activation.name.lower(): activation for activation in Activation}
OPTIMIZERS: dict[str, optim.Optimizer] = {
    "sgd": optim.SGD(),
    "momentum": optim.Momentum(),
    "rmsprop": optim.RMSprop(),
    "adam": optim.Adam(),
}
FULL_BATCH_BELOW = 2_000
SMALLEST_BATCH, LARGEST_BATCH = 64, 1_024
STEPS_PER_EPOCH = 64  # what "auto" aims for between those limits
PATIENCE_EPOCHS, PATIENCE_STEPS = 20, 100  # a full batch takes one step an epoch, so epochs alone would stop too soon
FEWEST_TO_HOLD_OUT = 50  # a smaller table cannot spare rows, and the loss on a handful would be noise


@dataclass(frozen=True)
class TrainingSettings:
    """The checked hyperparameters. None stands for "auto"."""

    hidden: tuple[int, ...]
    activation: Activation
    init: str | float
    l2: float
    dropout: tuple[float, ...]
    optimizer: optim.Optimizer
    learning_rate: float
    decay: optim.Decay | None
    batch_size: int | None
    epochs: int
    early_stopping: bool
    held_out: float
    patience: int | None
    normalize: bool
    dtype: str

    def architecture(self, columns: int, loss: Loss, outputs: int) -> Architecture:
        architecture = Architecture((columns, *self.hidden, outputs), self.activation, loss)
        cause, fix = f"On {columns:,} columns this network has", "Narrow its hidden layers, or use fewer columns."
        check_limit(architecture.size, MOST_NETWORK_WEIGHTS, cause, "weights", fix)
        return architecture

    def rate_after(self, finished_epochs: int) -> float:
        return self.learning_rate * (self.decay.factor(finished_epochs) if self.decay else 1.0)

    def batch_for(self, rows: int) -> int:
        if self.batch_size is not None:
            return min(self.batch_size, rows)
        if rows < FULL_BATCH_BELOW:
            return rows
        return min(max(2 ** int(math.log2(rows / STEPS_PER_EPOCH)), SMALLEST_BATCH), LARGEST_BATCH)

    def patience_for(self, rows: int) -> int:
        steps = math.ceil(rows / self.batch_for(rows))
        return self.patience or max(PATIENCE_EPOCHS, math.ceil(PATIENCE_STEPS / steps))

    def hold_out(self, strata: Array, rng: np.random.Generator) -> Array:
        """A mask of the rows for early stopping. The split is stratified, and every stratum keeps a training row."""
        mask = np.zeros(len(strata), bool)
        if not self.early_stopping or len(strata) < FEWEST_TO_HOLD_OUT:
            return mask
        order = np.lexsort((rng.random(len(strata)), strata))
        quota = np.ceil(np.arange(len(strata) + 1) * self.held_out)
        mask[order] = np.diff(quota) > 0
        mask[order[np.diff(strata[order], append=np.inf) != 0]] = False
        return mask


def checked_settings(params: Mapping[str, object]) -> TrainingSettings:
    widths = _as_list(params["hidden"])
    check_limit(len(widths), MOST_LAYERS, "hidden has", "layers", "Use fewer.")
    hidden = tuple(check_integer("Each width in hidden", width) for width in widths)
    return TrainingSettings(
        hidden=hidden,
        activation=ACTIVATIONS[check_choice("activation", params["activation"], ACTIVATIONS)],
        init=_init(params["init"]),
        l2=NOT_NEGATIVE.check("l2", params["l2"]),
        dropout=_dropout(params["dropout"], len(hidden)),
        optimizer=_optimizer(params["optimizer"]),
        learning_rate=POSITIVE.check("learning_rate", params["learning_rate"]),
        decay=_decay(params["decay"]),
        batch_size=_count_or_auto("batch_size", params["batch_size"]),
        epochs=check_integer("epochs", params["epochs"]),
        early_stopping=check_bool("early_stopping", params["early_stopping"]),
        held_out=SHARE.check("held_out", params["held_out"]),
        patience=_count_or_auto("patience", params["patience"]),
        normalize=check_bool("normalize", params["normalize"]),
        dtype=_dtype(params["dtype"]),
    )


def _is_sequence(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _as_list(value: object) -> list[object]:
    return list(value) if _is_sequence(value) else [value]


def _init(init: object) -> str | float:
    if isinstance(init, str) or init is None:
        return check_choice("init", init, ("he", "xavier"), otherwise=" or the weights' standard deviation")
    return POSITIVE.check("init, as the weights' standard deviation,", init)


def _dropout(dropout: object, layers: int) -> tuple[float, ...]:
    rates = tuple(BELOW_ONE.check("A dropout rate", rate) for rate in _as_list(dropout))
    if not _is_sequence(dropout):
        return rates * layers
    if len(rates) != layers:
        raise InputError(f"dropout must be one number, or one rate per hidden layer ({layers}), not {dropout!r}.")
    return rates


def _optimizer(optimizer: object) -> optim.Optimizer:
    if isinstance(optimizer, optim.Optimizer):
        return optimizer
    return OPTIMIZERS[check_choice("optimizer", optimizer, OPTIMIZERS, otherwise=" or an object such as optim.Adam()")]


def _decay(decay: object) -> optim.Decay | None:
    if decay is None or isinstance(decay, optim.Decay):
        return decay
    raise InputError(
        "decay must be None, or fitdoctor.optim's InverseTimeDecay(rate), ExponentialDecay(base), "
        f"InverseSqrtDecay(k) or StepDecay({{epoch: factor}}), not {decay!r}."
    )


def _count_or_auto(name: str, value: object) -> int | None:
    return None if isinstance(value, str) and value == "auto" else check_integer(name, value, otherwise=" or 'auto'")


def _dtype(dtype: object) -> str:
    if isinstance(dtype, np.dtype) or dtype is np.float32 or dtype is np.float64:
        dtype = np.dtype(dtype).name
    return check_choice("dtype", dtype, ("float32", "float64"))
