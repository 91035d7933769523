"""What a training function's keywords are for."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._core.types import TrainingFunction

SEED_NAMES = ("seed", "random_state", "random_seed", "rng_seed", "manual_seed", "torch_seed", "seed_value", "SEED")
WEIGHTS_NAME = "sample_weight"
FORM = "as in def train(X, y, *, lr=1e-3, seed=0)"


@dataclass(frozen=True)
class Signature:
    name: str
    settings: Mapping[str, object]  # its keywords that have a value, without the seed and the weights
    seed_name: str | None
    seed: int | None  # its own
    takes_weights: bool
    takes_any: bool  # it has **kwargs

    @classmethod
    def of(cls, train: TrainingFunction, may_lack: bool = False) -> Self:
        """With `may_lack`, a setting needs no value yet."""
        name, bound = _name_of(train), train.keywords if isinstance(train, partial) else {}
        try:
            signature = inspect.signature(train)
            given = signature.bind_partial("X", "y").arguments
        except (TypeError, ValueError):
            raise InputError(f"{name} must take the rows and their target first, {FORM}.") from None
        rest = [each for each in signature.parameters.values() if each.name not in given]
        named = {each.name: each.default for each in rest if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
        named |= bound
        seed_name = next((each for each in SEED_NAMES if each in named), None)
        settings = {key: value for key, value in named.items() if key not in (seed_name, WEIGHTS_NAME)}
        lacking = [key for key, value in settings.items() if value is inspect.Parameter.empty]
        if lacking and not may_lack:
            raise InputError(f"{name} needs a value for {listed(lacking)}. Give each setting a default, {FORM}.")
        seed = named.get(seed_name or "")
        takes_any = any(each.kind == each.VAR_KEYWORD for each in rest)
        return cls(name, settings, seed_name, seed if isinstance(seed, int) else None, WEIGHTS_NAME in named, takes_any)

    def check_has(self, setting: str) -> None:
        if setting not in self.settings and not self.takes_any:
            hint = suggestion(setting, self.settings) if self.settings else f"Make it a keyword, {FORM}."
            raise InputError(f"{self.name} has no setting {setting!r}. {hint}")


def _name_of(train: object) -> str:
    while isinstance(train, partial):
        train = train.func
    name = getattr(train, "__name__", type(train).__name__)
    return "the training function" + f" {name}" * name.isidentifier()
