"""From a network's settings, as the user gave them, to checked values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fitdoctor import optim
from fitdoctor._core.exceptions import InputError
from fitdoctor._core.limits import MOST_LAYERS, MOST_NETWORK_WEIGHTS, check_limit
from fitdoctor._core.ranges import BELOW_ONE, NOT_NEGATIVE, POSITIVE, SHARE, choice, switch, whole
from fitdoctor.models._engine.architecture import Activation, Architecture, Loss
from fitdoctor.models._engine.plan import Plan

ACTIVATIONS = {activation.name.lower(): activation for activation in Activation}
OPTIMIZERS: dict[str, optim.Optimizer] = {
    "sgd": optim.SGD(),
    "momentum": optim.Momentum(),
    "rmsprop": optim.RMSprop(),
    "adam": optim.Adam(),
}


def checked_plan(settings: Mapping[str, Any]) -> Plan:
    widths = _each(settings["hidden"])
    check_limit(len(widths), MOST_LAYERS, "hidden has", "layers", "Use fewer.")
    hidden = tuple(whole("Each width in hidden", width) for width in widths)
    return Plan(
        hidden=hidden,
        activation=ACTIVATIONS[choice("activation", settings["activation"], ACTIVATIONS)],
        init=_init(settings["init"]),
        l2=NOT_NEGATIVE.check("l2", settings["l2"]),
        dropout=_dropout(settings["dropout"], len(hidden)),
        optimizer=_optimizer(settings["optimizer"]),
        learning_rate=POSITIVE.check("learning_rate", settings["learning_rate"]),
        decay=_decay(settings["decay"]),
        batch_size=_count_or_auto("batch_size", settings["batch_size"]),
        epochs=whole("epochs", settings["epochs"]),
        early_stopping=switch("early_stopping", settings["early_stopping"]),
        held_out=SHARE.check("held_out", settings["held_out"]),
        patience=_count_or_auto("patience", settings["patience"]),
        normalize=switch("normalize", settings["normalize"]),
        dtype=_dtype(settings["dtype"]),
    )


def checked_shape(plan: Plan, columns: int, loss: Loss, outputs: int) -> Architecture:
    shape = Architecture((columns, *plan.hidden, outputs), plan.activation, loss)
    cause, fix = f"On {columns:,} columns this network has", "Narrow its hidden layers, or use fewer columns."
    check_limit(shape.size, MOST_NETWORK_WEIGHTS, cause, "weights", fix)
    return shape


def _is_sequence(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _each(value: Any) -> list[object]:
    return list(value) if _is_sequence(value) else [value]


def _init(init: object) -> str | float:
    if isinstance(init, str) or init is None:
        return choice("init", init, ("he", "xavier"), otherwise=" or the weights' standard deviation")
    return POSITIVE.check("init, as the weights' standard deviation,", init)


def _dropout(dropout: object, layers: int) -> tuple[float, ...]:
    rates = tuple(BELOW_ONE.check("A dropout rate", rate) for rate in _each(dropout))
    if not _is_sequence(dropout):
        return rates * layers
    if len(rates) != layers:
        raise InputError(f"dropout must be one number, or one rate per hidden layer ({layers}), not {dropout!r}.")
    return rates


def _optimizer(optimizer: object) -> optim.Optimizer:
    if isinstance(optimizer, optim.Optimizer):
        return optimizer
    return OPTIMIZERS[choice("optimizer", optimizer, OPTIMIZERS, otherwise=" or an object such as optim.Adam()")]


def _decay(decay: object) -> optim.Decay | None:
    if decay is None or isinstance(decay, optim.Decay):
        return decay
    raise InputError(
        "decay must be None, or fitdoctor.optim's InverseTimeDecay(rate), ExponentialDecay(base), "
        f"InverseSqrtDecay(k) or StepDecay({{epoch: factor}}), not {decay!r}."
    )


def _count_or_auto(name: str, value: object) -> int | None:
    return None if isinstance(value, str) and value == "auto" else whole(name, value, otherwise=" or 'auto'")


def _dtype(dtype: Any) -> str:
    is_numpy = isinstance(dtype, np.dtype) or dtype is np.float32 or dtype is np.float64
    return choice("dtype", np.dtype(dtype).name if is_numpy else dtype, ("float32", "float64"))
