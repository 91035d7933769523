"""The hyperparameters of neural networks: ours, scikit-learn's MLP and skorch's."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fitdoctor._core.remedies import (
    ACTIVATION,
    DECAY,
    DEEPER_NETWORK,
    DROPOUT,
    EARLY_STOPPING,
    HIGHER_RATE,
    INITIALIZATION,
    LESS_PENALTY,
    LOWER_RATE,
    NORMALIZE,
    OPTIMIZER,
    SMALLER_NETWORK,
    TRAIN_LONGER,
    TRAINING_BUNDLE,
    WIDER_NETWORK,
    RemedyKind,
)
from fitdoctor._learners.sklearn.hyperparameters import (
    HIGHER,
    LOWER,
    Factors,
    Family,
    Hyperparameter,
    Option,
    Params,
    Values,
    iterations,
    penalty,
    switch,
)
from fitdoctor.optim import Adam, ExponentialDecay

WIDEST = 512
DEEPEST = 4  # on tables, more depth is harder to train and seldom better
AMPLE_EPOCHS = 1000  # early stopping ends the run long before


def _layers(value: int | Sequence[int]) -> tuple[int, ...]:
    return tuple(int(width) for width in np.atleast_1d(value))


def sizes(name: str) -> tuple[Option, ...]:
    def wider(params: Params) -> list[Params]:
        layers = _layers(params[name])
        grown = (tuple(max(factor * width, 8 * factor) for width in layers) for factor in (2, 4, 8))
        return [{name: each} for each in grown if each and max(each) <= WIDEST]

    def deeper(params: Params) -> list[Params]:
        layers = _layers(params[name])
        added = range(1, min(2, DEEPEST - len(layers)) + 1)
        return [_with_layers(params, name, layers + (layers[-1:] or (32,)) * count) for count in added]

    def smaller(params: Params) -> list[Params]:
        layers = _layers(params[name])
        return [
            {name: tuple(max(2, width // factor) for width in layers)}
            for factor in (2, 4, 8)
            if max(layers, default=0) >= 4 * factor
        ]

    def shallower(params: Params) -> list[Params]:
        layers = _layers(params[name])
        return [_with_layers(params, name, layers[:count]) for count in (2, 1) if count < len(layers)]

    return (
        Option(WIDER_NETWORK, wider),
        Option(DEEPER_NETWORK, deeper),
        Option(SMALLER_NETWORK, smaller),
        # Fewer layers regularise, but they also cure vanishing gradients, so this names no fault.
        Option(replace(SMALLER_NETWORK, title="Use fewer layers", cures=None), shallower),
    )


def _with_layers(params: Params, name: str, layers: tuple[int, ...]) -> Params:
    """A drop rate for each layer has to follow the number of layers."""
    rates = params.get("dropout", 0.0)
    return {name: layers} | ({"dropout": float(np.mean(rates))} if np.ndim(rates) else {})


def any_other(kind: RemedyKind, name: str, *values: str) -> Option:
    return Option(kind, lambda params: [{name: value} for value in values], unordered=True)


def learning_rate(name: str) -> Hyperparameter:
    return Hyperparameter(name, HIGHER, Factors(4, 1e-6, 0.5, steps=6), LOWER_RATE, HIGHER_RATE, patient=False)


def together(choices: Callable[[Params], list[Params]], *watched: str) -> Option:
    """A stuck network often has several faults, and curing any one alone shows nothing."""

    def with_several_changes(params: Params) -> list[Params]:
        return [each for each in choices(params) if any(each[name] != params[name] for name in watched)]

    return Option(TRAINING_BUNDLE, with_several_changes, unordered=True)


def _optimizers(params: Params) -> list[Params]:
    # Each optimiser needs a rate of its own.
    if params["optimizer"] == "adam" or isinstance(params["optimizer"], Adam):
        return [{"optimizer": "momentum", "learning_rate": 0.1}]
    return [{"optimizer": "adam", "learning_rate": 0.01}]


def _sound_training(params: Params) -> list[Params]:
    sound = {"activation": "relu", "init": "he", "optimizer": "adam", "learning_rate": 0.01, "normalize": True}
    longer = {"epochs": max(params["epochs"], AMPLE_EPOCHS), "early_stopping": True, "decay": None}
    return [sound, sound | longer]


def _sound_mlp_training(params: Params) -> list[Params]:
    sound = {"activation": "relu", "solver": "adam", "learning_rate_init": 0.003}
    return [sound | {"max_iter": max(params["max_iter"], 200)}]


NETWORK = Family(
    "network",
    (
        penalty("l2", low=0.1, high=1000, patient=False),
        Hyperparameter(
            "dropout",
            LOWER,
            Values(0.0, 0.1, 0.25, 0.5),
            DROPOUT.titled("Use more dropout"),
            LESS_PENALTY.titled("Use less dropout"),
            patient=False,
            read=lambda rates, shape: float(np.mean(rates)),
        ),
        learning_rate("learning_rate"),
        iterations("epochs"),
    ),
    (
        *sizes("hidden"),
        any_other(ACTIVATION, "activation", "relu", "tanh"),
        Option(OPTIMIZER, _optimizers),
        switch(INITIALIZATION, init="he"),
        Option(DECAY, lambda s: [{"decay": ExponentialDecay(round(0.05 ** (1 / s["epochs"]), 4))}] * (not s["decay"])),
        switch(DECAY.titled("Drop the decay"), decay=None),
        switch(EARLY_STOPPING, early_stopping=True),
        switch(TRAIN_LONGER, early_stopping=False),
        switch(NORMALIZE, normalize=True),
        together(_sound_training, "activation", "init", "optimizer", "normalize"),
    ),
    costly=True,
)

MLP = Family(
    "mlp",
    (
        penalty("alpha", low=0.01, high=100, patient=False),
        learning_rate("learning_rate_init"),
        iterations("max_iter", steps=1),
    ),
    (
        *sizes("hidden_layer_sizes"),
        any_other(ACTIVATION, "activation", "relu", "tanh"),
        switch(OPTIMIZER, solver="adam"),
        switch(DECAY, lambda params: params["solver"] == "sgd", learning_rate="adaptive"),
        switch(EARLY_STOPPING, lambda params: params["solver"] != "lbfgs", early_stopping=True),
        together(_sound_mlp_training, "activation", "solver"),
    ),
    costly=True,
    needs_scaling=True,
    needs_scaled_target=True,
    iterative=True,
)

SKORCH = Family(
    "skorch",
    # Its losses are on a scale that we do not know, so more epochs are tried whether or not it seems to have converged.
    (learning_rate("lr"), replace(iterations("max_epochs", steps=2), to_richer=TRAIN_LONGER.titled("Use more epochs"))),
    costly=True,
    iterative=True,
    fixed_columns=True,
    open_ended=True,
)
