"""The settings of neural networks: ours, and scikit-learn's MLP."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fitdoctor.core.measurements import Topic
from fitdoctor.optim import Adam, ExponentialDecay
from fitdoctor.remedies.knobs import (
    EARLY_STOPPING,
    HIGHER,
    LOWER,
    NORMALIZE,
    TRAIN_LONGER,
    Factors,
    Family,
    Knob,
    Option,
    Steps,
    iterations,
    penalty,
    richer,
    simpler,
    switch,
)

Settings = dict[str, Any]

WIDEST = 512
MOST_LAYERS = 4  # on tables, more depth is harder to train and seldom better
AMPLE_EPOCHS = 1000  # early stopping ends the run long before

ACTIVATION = richer("Use another activation", "activation")
OPTIMIZER = richer("Use another optimiser", "optimizer")
DECAY = richer("Decay the learning rate", "decay")
BUNDLE = richer("Change the training settings together", "training_bundle")


def _layers(value: Any) -> tuple[int, ...]:
    return tuple(int(width) for width in np.atleast_1d(value))


def sizes(name: str) -> tuple[Option, ...]:
    def wider(settings: Settings) -> list[Settings]:
        layers = _layers(settings[name])
        grown = (tuple(max(factor * width, 8 * factor) for width in layers) for factor in (2, 4, 8))
        return [{name: each} for each in grown if each and max(each) <= WIDEST]

    def deeper(settings: Settings) -> list[Settings]:
        layers = _layers(settings[name])
        added = range(1, min(2, MOST_LAYERS - len(layers)) + 1)
        return [_with_layers(settings, name, layers + (layers[-1:] or (32,)) * count) for count in added]

    def smaller(settings: Settings) -> list[Settings]:
        layers = _layers(settings[name])
        return [
            {name: tuple(max(2, width // factor) for width in layers)}
            for factor in (2, 4, 8)
            if max(layers, default=0) >= 4 * factor
        ]

    def shallower(settings: Settings) -> list[Settings]:
        layers = _layers(settings[name])
        return [_with_layers(settings, name, layers[:count]) for count in (2, 1) if count < len(layers)]

    return (
        Option(richer("Use a wider network", "wider_network"), wider),
        Option(richer("Use a deeper network", "deeper_network"), deeper),
        Option(simpler("Use a smaller network", "smaller_network"), smaller),
        # Fewer layers regularise, but they also cure vanishing gradients, so this names no fault.
        Option(Topic("smaller_network", "Use fewer layers"), shallower),
    )


def _with_layers(settings: Settings, name: str, layers: tuple[int, ...]) -> Settings:
    """A drop rate for each layer has to follow the number of layers."""
    rates = settings.get("dropout", 0.0)
    return {name: layers} | ({"dropout": float(np.mean(rates))} if np.ndim(rates) else {})


def any_other(topic: Topic, name: str, *values: Any) -> Option:
    return Option(topic, lambda settings: [{name: value} for value in values], unordered=True)


def learning_rate(name: str) -> Knob:
    lower, higher = (
        richer("Lower the learning rate", "learning_rate"),
        richer("Raise the learning rate", "learning_rate"),
    )
    return Knob(name, HIGHER, Factors(4, 1e-6, 0.5, most=6), lower, higher, patient=False)


def bundles(choices: Callable[[Settings], list[Settings]], *watched: str) -> Option:
    """A stuck network often has several faults, and curing any one alone shows nothing."""

    def with_several_changes(settings: Settings) -> list[Settings]:
        return [each for each in choices(settings) if any(each[name] != settings[name] for name in watched)]

    return Option(BUNDLE, with_several_changes, unordered=True)


def _optimizers(settings: Settings) -> list[Settings]:
    # Each optimiser needs a rate of its own.
    if settings["optimizer"] == "adam" or isinstance(settings["optimizer"], Adam):
        return [{"optimizer": "momentum", "learning_rate": 0.1}]
    return [{"optimizer": "adam", "learning_rate": 0.01}]


def _sound_training(settings: Settings) -> list[Settings]:
    sound = {"activation": "relu", "init": "he", "optimizer": "adam", "learning_rate": 0.01, "normalize": True}
    longer = {"epochs": max(settings["epochs"], AMPLE_EPOCHS), "early_stopping": True, "decay": None}
    return [sound, sound | longer]


def _sound_mlp_training(settings: Settings) -> list[Settings]:
    sound = {"activation": "relu", "solver": "adam", "learning_rate_init": 0.003}
    return [sound | {"max_iter": max(settings["max_iter"], 200)}]


NETWORK = Family(
    "network",
    (
        penalty("l2", low=0.1, high=1000, patient=False),
        Knob(
            "dropout",
            LOWER,
            Steps((0.0, 0.1, 0.25, 0.5)),
            simpler("Use more dropout", "dropout"),
            richer("Use less dropout", "less_regularization"),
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
        switch(richer("Use He initialisation", "initialization"), init="he"),
        Option(DECAY, lambda s: [{"decay": ExponentialDecay(round(0.05 ** (1 / s["epochs"]), 4))}] * (not s["decay"])),
        switch(richer("Drop the decay", "decay"), decay=None),
        switch(EARLY_STOPPING, early_stopping=True),
        switch(TRAIN_LONGER, early_stopping=False),
        switch(NORMALIZE, normalize=True),
        bundles(_sound_training, "activation", "init", "optimizer", "normalize"),
    ),
    costly=True,
)

MLP = Family(
    "mlp",
    (
        penalty("alpha", low=0.01, high=100, patient=False),
        learning_rate("learning_rate_init"),
        iterations("max_iter", most=1),
    ),
    (
        *sizes("hidden_layer_sizes"),
        any_other(ACTIVATION, "activation", "relu", "tanh"),
        switch(OPTIMIZER, solver="adam"),
        switch(DECAY, lambda settings: settings["solver"] == "sgd", learning_rate="adaptive"),
        switch(EARLY_STOPPING, lambda settings: settings["solver"] != "lbfgs", early_stopping=True),
        bundles(_sound_mlp_training, "activation", "solver"),
    ),
    costly=True,
    needs_scaling=True,
    needs_scaled_target=True,
    iterative=True,
)
