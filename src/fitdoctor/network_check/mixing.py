"""Whether one row's output depends on the other rows of its batch."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from fitdoctor.network_check.network import main_tensor
from fitdoctor.network_check.probe import Probe
from fitdoctor.network_check.result import NotChecked
from fitdoctor.network_check.state import preserved_modes
from fitdoctor.network_check.tracing import Trace

ROUNDING = 16  # times the precision: a sum in another order differs by less
LEAK = 1e-3  # of the change in the rows that were replaced; rounding through many layers stays below it


class FixedBatchStatistics(TorchFunctionMode):
    """Batch normalisation mixes rows on purpose, so every pass is given the statistics of the first.

    Its running statistics would not do: they are still 0 and 1 in a new network, and some layers keep none.
    """

    def __init__(self, statistics: list[tuple[Tensor, Tensor]]) -> None:
        super().__init__()
        self._statistics, self._count = statistics, 0

    def __torch_function__(
        self, func: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is not functional.batch_norm:
            return func(*args, **(kwargs or {}))
        if self._count == len(self._statistics):
            self._statistics.append(torch.var_mean(args[0].transpose(0, 1).flatten(1), 1, correction=0))
        variance, mean = self._statistics[self._count]
        self._count += 1
        return func(args[0], mean, variance, **{**(kwargs or {}), "training": False})


def rows_mixed(probe: Probe) -> str | None:
    """Replaces the odd rows and then the even ones, and looks for a change in the others."""
    network, positions = probe.network, torch.arange(len(probe.batch))
    statistics: list[tuple[Tensor, Tensor]] = []

    def run(rows: Tensor) -> tuple[Tensor, Trace]:
        with torch.no_grad(), FixedBatchStatistics(statistics):
            return main_tensor(network.forward(probe.batch[rows], trace := Trace())), trace

    neighbours = torch.where(positions > 0, positions - 1, 1)
    halves = [positions % 2 == 0, positions % 2 == 1]
    with preserved_modes(network.module):
        network.module.eval()  # in training, mixup and the like mix rows on purpose
        output, trace = run(positions)
        _note_dropout(probe, trace)
        others = [run(torch.where(kept, positions, neighbours)) for kept in halves]
        if not output.ndim or any(other.shape != output.shape for other, _ in others):
            raise NotChecked("the output does not have one fixed shape for each row")
        changes = [(other.double().cpu() - output.double().cpu()).abs().nan_to_num(0) for other, _ in others]
        noise = max(_rounding(output), LEAK * max(float(change.max()) for change in changes))
        if not any(change.any() for change in changes):
            raise NotChecked("the output is the same for every row")
        for axis, size in enumerate(output.shape):  # the rows may come second, or be merged with time
            if size % len(positions) == 0:
                steps = size // len(positions)
                for layout in (torch.Tensor.repeat_interleave, torch.Tensor.repeat):
                    moved = (c.movedim(axis, 0)[layout(kept, steps)] for c, kept in zip(changes, halves, strict=True))
                    if all(each.max() <= noise for each in moved):
                        return None
        if (run(positions)[0] - output).abs().max() > noise:
            raise NotChecked("the module keeps a state, so the same batch gives different outputs")
    if isinstance(network.module, torch.jit.ScriptModule) and any(True for _ in network.module.buffers()):
        raise NotChecked("rows affect each other, but in a scripted module that may be batch normalisation")
    where = _first_mixing(probe, trace, *(each for _, each in others))
    return f"A row's output changes when only the other rows of its batch do. {where}"


def _note_dropout(probe: Probe, in_eval_mode: Trace) -> None:
    """No finding, since Monte Carlo dropout does this on purpose."""
    if call := next((call for call in in_eval_mode.calls if call.drops), None):
        probe.notes.append(
            f"`{call.name}` in {probe.network.describe(call.layer)} still drops values in eval mode, so predictions "
            "are random. Unless that is meant, pass training=self.training, or use nn.Dropout."
        )


def _first_mixing(probe: Probe, *traces: Trace) -> str:
    """A value that changes with the odd rows and also with the even ones depends on both, whatever its layout."""
    for call, *others in zip(*(trace.calls for trace in traces), strict=False):
        if call.values is None or any((each.name, each.shape) != (call.name, call.shape) for each in others):
            continue
        odd, even = ((each.values - call.values).abs() > _rounding(call.values) for each in others)
        if not (odd & even).any():
            continue
        start = f"They first meet in `{call.name}`, in {probe.network.describe(call.layer)}."
        layer = probe.network.module.get_submodule(call.layer or "")
        if isinstance(layer, nn.RNNBase | nn.MultiheadAttention) and not layer.batch_first:
            return f"{start} It takes axis 0 as time: pass batch_first=True, or transpose (not reshape) its input."
        return f"{start} Check its dim, and use transpose or permute in place of any view or reshape that swaps axes."
    return f"Look in {probe.network.describe('')} for a view or reshape that should be a transpose, or a wrong dim."


def _rounding(values: Tensor) -> float:
    if not values.is_floating_point() or not values.numel():
        return 0
    return min(ROUNDING * torch.finfo(values.dtype).eps, LEAK) * float(values.nan_to_num(0, 0, 0).abs().max())
