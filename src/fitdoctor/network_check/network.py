"""Runs the user's module and loss on a batch, and takes gradients."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from fitdoctor._core.exceptions import InputError, cause_of
from fitdoctor.network_check.batch import Batch
from fitdoctor.network_check.state import seed_globally
from fitdoctor.network_check.tracing import Trace, graph_of, tensors_in

Gradients = dict[Tensor, Tensor]  # by parameter, without those that the backward pass does not reach


class ModuleFailed(InputError):
    """The user's module or loss raised."""


@dataclass
class Network:
    module: nn.Module
    loss: Callable[..., Tensor]
    seed: int
    devices: list[torch.device]  # other than the CPU
    whole_output: bool = True  # whether the loss takes what the module returns, or only its main tensor

    @property
    def trainable(self) -> list[nn.Parameter]:
        return [each for each in self.module.parameters() if each.requires_grad and not nn.parameter.is_lazy(each)]

    @property
    def arguments(self) -> Mapping[str, inspect.Parameter]:
        try:
            return inspect.signature(self.module.forward).parameters
        except ValueError:  # traced modules have no signature
            return {}

    def forward(self, batch: Batch, trace: Trace | None = None, draw: int = 0) -> object:
        """Passes with the same `draw` have the same dropout masks and noise, so that they can be compared."""
        inputs = batch[:].inputs
        named = {key: value for key, value in inputs.items() if isinstance(key, str)}
        args, kwargs = ((), named) if named else (tuple(inputs.values()), {})
        if self._takes_one_container(args, kwargs):
            args, kwargs = (kwargs or args,), {}
        seed_globally(self.seed + draw, self.devices)
        try:
            with trace.of(self.module) if trace else nullcontext():
                return self.module(*args, **kwargs)
        except Exception as error:
            where = f" in {self.describe(trace.running[-1])}" if trace and trace.running else ""
            given = ", ".join(f"{tuple(each.shape)} {each.dtype}" for each in tensors_in(inputs))
            raise ModuleFailed(f"The forward pass fails{where}, on inputs of {given}: {cause_of(error)}.") from error

    def loss_of(self, output: object, target: Tensor, prediction: Tensor | None = None) -> Tensor:
        """With `prediction` in place of the output's main tensor, if it is given."""
        if prediction is not None:
            output = _replaced(output, main_tensor(output), prediction)
        try:
            value = self.loss(output if self.whole_output else main_tensor(output), target.clone())
        except Exception as error:
            raise ModuleFailed(f"The loss fails: {cause_of(error)}.") from error
        if not isinstance(value, Tensor):
            raise ModuleFailed(f"The loss returns a {type(value).__name__}, where the backward pass needs a tensor.")
        return value.mean() if value.ndim else value

    def gradients(self, loss: Tensor) -> Gradients:
        parameters = self.trainable
        if not parameters or not loss.requires_grad:
            return {}
        found: Sequence[Tensor | None]
        try:
            if any(node.name() == "CheckpointFunctionBackward" for node in graph_of(loss)):
                self.module.zero_grad()
                loss.backward()  # reentrant checkpoints allow no other way
                found = [each.grad for each in parameters]
            else:  # this fires no hook that steps an optimiser, and writes no .grad outside the module
                found = torch.autograd.grad(loss, parameters, allow_unused=True)
        except RuntimeError as error:
            raise ModuleFailed(
                f"The backward pass fails: {cause_of(error).partition(' Hint:')[0].rstrip('.')}."
            ) from error
        return {each: grad.to_dense() for each, grad in zip(parameters, found, strict=True) if grad is not None}

    def describe(self, name: str | None) -> str:
        if name is None:
            return "the loss"
        if not name:
            return f"{type(self.module).__name__}.forward"
        layer = dict(self.module.named_modules()).get(name)
        return f"parameter {name!r}" if layer is None else f"layer {name!r} ({type(layer).__name__})"

    def _takes_one_container(self, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
        """As in `forward(self, batch)`, which unpacks the tuple or the dict itself."""
        only, *others = self.arguments.values() or [None]
        if only is None or others or only.kind in (only.VAR_POSITIONAL, only.VAR_KEYWORD):
            return False
        return len(args) > 1 or (bool(kwargs) and set(kwargs) != {only.name})


class Stepper:
    """An optimiser that works in single precision at least, where Adam's squared gradients do not underflow."""

    def __init__(self, network: Network, make: Callable[[list[Tensor]], torch.optim.Optimizer]) -> None:
        self._copies = {p: p.data.to(torch.promote_types(p.dtype, torch.float32)) for p in network.trainable}
        self._optimizer = make(list(self._copies.values()))

    def step(self, gradients: Gradients) -> None:
        for parameter, values in self._copies.items():
            values.grad = gradients[parameter].to(values.dtype).contiguous() if parameter in gradients else None
        self._optimizer.step()
        for parameter, values in self._copies.items():
            if values.dtype != parameter.dtype:  # otherwise they share their memory
                parameter.data.copy_(values)


def adam(values: list[Tensor], lr: float = 1e-3) -> torch.optim.Adam:
    """Fused where it can be: otherwise a step of a large module takes longer than its gradient."""
    fused = all(each.is_contiguous() and each.is_floating_point() and (each.is_cpu or each.is_cuda) for each in values)
    return torch.optim.Adam(values, lr, fused=fused)


def main_tensor(output: object) -> Tensor:
    """The logits of a Hugging Face output, or the first tensor of a tuple such as an LSTM's."""
    logits = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", None)
    found = list(tensors_in([logits, output, getattr(output, "__dict__", None)]))
    if not found:
        raise InputError(f"The module returns a {type(output).__name__} with no tensor in it. Return its predictions.")
    return next((each for each in found if each.ndim), found[0])


def _replaced(output: Any, old: Tensor, new: Tensor) -> object:
    if isinstance(output, Tensor):
        return new if output is old else output
    if isinstance(output, list | tuple):
        return getattr(output, "_make", type(output))([_replaced(each, old, new) for each in output])
    if isinstance(output, Mapping) or hasattr(output, "__dict__"):
        output = copy.copy(output)
        fields: Any = output if isinstance(output, Mapping) else vars(output)
        for key in [key for key, value in fields.items() if value is old]:
            fields[key] = new
    return output
