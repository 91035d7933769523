"""Records the torch functions that a module and its loss call, so that `F.relu` is seen as well as `nn.ReLU`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import Node
from torch.overrides import TorchFunctionMode

KEPT_VALUES = 4096  # of each result: enough for its spread, and to see whether it changed
WEIGHTED = ("linear", "conv", "lstm", "gru", "rnn", "matmul", "addmm", "mm", "einsum", "multi_head_attention")
CHANNELS_FIRST = ("conv", "batch_norm", "group_norm", "instance_norm")
# Outside these ranges of its input, an activation's slope is under about a thousandth of its largest.
LIVE_RANGES = {
    "relu": (0, math.inf),
    "relu6": (0, 6),
    "gelu": (-4, math.inf),
    "silu": (-9, math.inf),
    "mish": (-9, math.inf),
    "hardswish": (-3, math.inf),
    "elu": (-7, math.inf),
    "tanh": (-4, 4),
    "sigmoid": (-8, 8),
}
LOSSES = ("_loss", "cross_entropy", "cross_entropy_with_logits", "kl_div")


@dataclass
class Call:
    name: str
    layer: str | None  # None in the loss
    parameters: list[nn.Parameter]
    operands: list[Tensor]  # kept only for the loss and log-softmax, since they take memory
    input_size: float | None  # of a layer with weights
    dead: Tensor | None  # for each unit of an activation
    drops: bool = False  # a dropout that is on
    shape: tuple[int, ...] = ()
    values: Tensor | None = None
    node: Node | None = None

    @property
    def is_loss(self) -> bool:
        return self.name.endswith(LOSSES)


class Trace(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.running: list[str] = []  # the layers that have been entered and not left; after an error, where it was
        self._unit_axis = -1

    @contextmanager
    def of(self, module: nn.Module) -> Iterator[None]:
        def leave(*_: object) -> None:
            self.running.pop()

        with ExitStack() as hooks, self:
            for name, layer in module.named_modules():
                if name and not isinstance(layer, torch.jit.ScriptModule):
                    hooks.enter_context(layer.register_forward_pre_hook(lambda *_, n=name: self.running.append(n)))
                    hooks.enter_context(layer.register_forward_hook(leave))
            self.running = [""]
            yield
            self.running = []

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        name = getattr(func, "__name__", "").strip("_")
        operands = list(tensors_in([args, kwargs]))
        if name == "get" or not operands or not all(map(_is_plain, operands)):
            return func(*args, **(kwargs or {}))
        layer, first = self.running[-1] if self.running else None, operands[0]
        parameters = [each for each in operands if isinstance(each, nn.Parameter)]
        # These are measured first, since the function may work in place.
        input_size = size_of(first) if name.startswith(WEIGHTED) else None
        dead = self._dead_units(first, *LIVE_RANGES[name]) if name in LIVE_RANGES and first.ndim > 1 else None
        call = Call(name, layer, parameters, [], input_size, dead)
        call.drops = "dropout" in name and bool(kwargs and kwargs.get("training") and kwargs.get("p"))
        if layer is None or call.is_loss or name == "log_softmax":
            call.operands = operands
        if name.startswith(CHANNELS_FIRST + WEIGHTED):
            self._unit_axis = 1 if name.startswith(CHANNELS_FIRST) else -1
        self.calls.append(call)
        result = func(*args, **(kwargs or {}))
        output = next(tensors_in(result), None)
        if output is not None and _is_plain(output) and output.is_floating_point() and "empty" not in name:
            call.shape, call.node = tuple(output.shape), output.grad_fn
            call.values = output.detach().flatten()[:: (output.numel() // KEPT_VALUES) | 1].to("cpu", copy=True)
        return result

    def _dead_units(self, before: Tensor, low: float, high: float) -> Tensor | None:
        if not before.requires_grad or not before.numel():  # a frozen layer has nothing to learn
            return None
        return ((before <= low) | (before >= high)).movedim(self._unit_axis, 0).flatten(1).all(1)


def tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from tensors_in(each)


def size_of(values: Tensor) -> float:
    """The root mean square: of the largest column in a table, and else of all values."""
    squares = values.detach().float().square().nan_to_num(0, 0)
    return math.sqrt(squares.mean(0).max() if values.ndim == 2 and values.numel() else squares.mean())


def graph_of(tensor: Tensor) -> set[Node]:
    nodes, pending = set(), [tensor.grad_fn]
    while pending:
        if (node := pending.pop()) is not None and node not in nodes:
            nodes.add(node)
            pending.extend(parent for parent, _ in node.next_functions)
    return nodes


def _is_plain(tensor: Tensor) -> bool:
    return not nn.parameter.is_lazy(tensor) and tensor.layout == torch.strided and not tensor.is_nested
