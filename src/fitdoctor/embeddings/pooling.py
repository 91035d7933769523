"""From a text's tokens to one vector, in the way that a sentence-transformers model's files describe."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn


def _weighted_mean(tokens: Tensor, weights: Tensor) -> Tensor:
    return (tokens * weights).sum(1) / weights.sum(1).clamp(min=1)


def _last(tokens: Tensor, mask: Tensor) -> Tensor:
    return tokens[torch.arange(len(tokens)), mask.sum((1, 2)).long() - 1]


# By the name that newer files use, with the flag of older ones. The mask is texts × tokens × 1, padded on the right.
MODES: dict[str, tuple[str, Callable[[Tensor, Tensor], Tensor]]] = {
    "cls": ("cls_token", lambda tokens, mask: tokens[:, 0]),
    "max": ("max_tokens", lambda tokens, mask: tokens.masked_fill(mask == 0, -1e9).amax(1)),
    "mean": ("mean_tokens", _weighted_mean),
    "mean_sqrt_len_tokens": ("mean_sqrt_len_tokens", lambda x, mask: _weighted_mean(x, mask) * mask.sum(1).sqrt()),
    "weightedmean": ("weightedmean_tokens", lambda tokens, mask: _weighted_mean(tokens, mask * mask.cumsum(1))),
    "lasttoken": ("lasttoken", _last),
}
# A file names its activation by an import path, which is never followed.
ACTIVATIONS = {each.__name__: each for each in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.Sigmoid)}


def settings_in(file: Path) -> Any:
    """Empty where there is no such file."""
    return json.loads(file.read_bytes()) if file.is_file() else {}


class Pooling:
    """A model without modules.json takes the mean of its tokens."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._modes = ["mean"]
        self._layers: list[Callable[[Tensor], Tensor]] = []
        for module in settings_in(folder / "modules.json"):
            name, place = module["type"].rpartition(".")[2], folder / module["path"]
            settings = settings_in(place / "config.json")
            if name == "Pooling":
                flagged = [mode for mode, (flag, _) in MODES.items() if settings.get(f"pooling_mode_{flag}")]
                modes = settings.get("pooling_mode") or flagged
                self._modes = [modes] if isinstance(modes, str) else modes
            elif name == "Normalize":
                self._layers.append(nn.functional.normalize)
            elif name == "Dense" and not settings.get("use_residual"):
                linear = nn.Linear(settings["in_features"], settings["out_features"], settings.get("bias", True))
                nn.ModuleDict({"linear": linear}).load_state_dict(load_file(place / "model.safetensors"))
                self._layers += [linear.to(device), ACTIVATIONS[settings["activation_function"].rpartition(".")[2]]()]
            elif name != "Transformer":
                raise ValueError(f"its module {module['type']} is not supported")
        if not self._modes or not set(self._modes) <= set(MODES):
            raise ValueError("its way of pooling is missing or unknown")

    def __call__(self, tokens: Tensor, mask: Tensor) -> Tensor:
        vectors = torch.cat([MODES[mode][1](tokens, mask[..., None].to(tokens.dtype)) for mode in self._modes], 1)
        for layer in self._layers:
            vectors = layer(vectors)
        return vectors
