"""Finds the parameters that no gradient reaches, and tells a fault from a layer that is unused on purpose."""

import re
import site
import sys

import torch
from torch import Tensor, nn

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.results import Code
from fitdoctor.network_check.network import Stepper, adam, main_tensor
from fitdoctor.network_check.probe import Probe, norms_of, on_device
from fitdoctor.network_check.result import NotChecked
from fitdoctor.network_check.tracing import graph_of, tensors_in

GATE = 1e-2  # a weight that starts as a constant below this closes a branch on purpose, as in LayerScale and LoRA
RETRIES = 4  # batches in which a gradient may yet arrive: behind weights that start at zero, or in a skipped layer
ROUTING = {"topk", "argmax", "max", "multinomial", "nonzero"}  # with these, the rows may choose the layers that run
SPARE_HEAD = re.compile(r"head|pooler|aux|classifier", re.IGNORECASE)


def no_gradient(probe: Probe) -> str | None:
    """This takes steps, so the checks after it see weights that no longer start at zero."""
    network, layers = probe.network, probe.parameters_by_layer()
    if not layers:
        return "No parameter is trainable. Call requires_grad_(True) on the layers that should learn."
    if probe.backward_error:
        return f"{probe.backward_error} Replace in-place operations, such as += and inplace=True, on that tensor."
    owned = {*network.module.parameters(), *(network.loss.parameters() if isinstance(network.loss, nn.Module) else ())}
    for call in probe.trace.calls:
        if call.layer is not None and (set(call.parameters) - owned) & set(probe.leaves):
            return (
                f"`{call.name}` in {network.describe(call.layer)} uses weights that are not among module.parameters(), "
                "so no optimiser will update them. Create layers in __init__, and keep lists of them in nn.ModuleList."
            )
    strays = set(probe.leaves) - owned
    for layer, part in network.module.named_modules():
        for name in (name for name, value in vars(part).items() if isinstance(value, Tensor) and value in strays):
            return (
                f"The tensor {f'{layer}.{name}'.lstrip('.')!r} gets a gradient but is not among module.parameters(), "
                "so no optimiser will update it. Wrap it in nn.Parameter."
            )
    if not probe.norms:
        where = "the loss" if probe.prediction.requires_grad else f"or after {probe.last_layer}"
        return f"No parameter gets a gradient. Remove any detach(), no_grad(), argmax or torch.tensor(...) in {where}."
    _retry_gradients(probe, layers)
    silent = [name for name, owned in layers.items() if not any(probe.reached.get(each) for each in owned)]
    cut = [name for name in silent if not any(each in probe.reached for each in layers[name])]
    if cut and _affect_output(probe, [each for name in cut for each in layers[name]]):
        used = {each for call in probe.trace.calls for each in call.parameters}
        last = next((name for name in reversed(cut) if used.intersection(layers[name])), cut[-1])
        return (
            f"No gradient reaches {_layers(cut)}, which the output depends on. Remove the detach(), no_grad() or "
            f"torch.tensor(...) after {network.describe(last)}. To freeze a layer, use requires_grad_(False)."
        )
    if spare := [name for name in cut if _is_spare(probe, name, layers[name])]:
        probe.notes.append(f"The loss does not use {_layers(spare)}, which will not be trained.")
    if forgotten := [name for name in cut if name not in spare]:
        return (
            f"No gradient reaches {_layers(forgotten)}, which the output does not depend on. Use each in forward, or "
            "else delete it or freeze it with requires_grad_(False)."
        )
    if zero := [name for name in silent if name not in cut]:
        if Code.DEAD_UNITS in probe.found:
            raise NotChecked("dead units stop the gradient")
        return (
            f"The gradient is zero in {_layers(zero)}, on {RETRIES + 1} batches. Look in and after "
            f"{network.describe(zero[-1])} for round, sign, a product with zero, a dropout of 1, dead units, a "
            "normalisation over one value, or weights that all start at zero."
        )
    return None


def _retry_gradients(probe: Probe, layers: dict[str, list[Tensor]]) -> None:
    network, rows = probe.network, len(probe.batch)
    weights = [each.detach() for name, each in network.module.named_parameters() if "bias" not in name]
    probe.gated = any(each.numel() and each.min() == each.max() and each.max().abs() < GATE for each in weights)
    probe.reached = dict(probe.norms)
    for draw in range(1, RETRIES + 1):
        silent = {name: owned for name, owned in layers.items() if not any(map(probe.reached.get, owned))}
        if all(SPARE_HEAD.search(name) and probe.reached.keys().isdisjoint(owned) for name, owned in silent.items()):
            return
        batch = on_device(network, probe.sample[(torch.arange(rows) + draw * rows) % len(probe.sample)])
        gradients = network.gradients(network.loss_of(network.forward(batch, draw=draw), batch.target))
        probe.reached |= {each: norm for each, norm in norms_of(gradients).items() if not probe.reached.get(each)}
        zeros = {each: gradient for each, gradient in gradients.items() if not each.any()}
        Stepper(network, adam).step(zeros)


@torch.no_grad()
def _affect_output(probe: Probe, parameters: list[Tensor]) -> bool:
    before, saved = main_tensor(probe.network.forward(probe.batch)), [each.clone() for each in parameters]
    for each in parameters:
        each.data.add_(torch.randn_like(each))
    after = main_tensor(probe.network.forward(probe.batch))
    for each, values in zip(parameters, saved, strict=True):
        each.data.copy_(values)
    return not torch.allclose(before, after)


def _is_spare(probe: Probe, name: str, parameters: list[Tensor]) -> bool:
    """Whether a layer may well go unused: a head, an expert, a part of another output or of a library's model."""
    target, weight = probe.batch.target, parameters[0]
    takes_output = weight.ndim == 2 and weight.shape[1:] == probe.prediction.shape[1:] and target.ndim == 1
    if takes_output and not target.is_floating_point() and int(target.max()) + 1 == len(weight) < weight.shape[1]:
        return False  # it would turn the output into one logit for each class
    modules = dict(probe.network.module.named_modules())
    parents = [modules[".".join(name.split(".")[:depth])] for depth in range(name.count(".") + 1)]
    packages = [type(each).__module__ for each in parents if not type(each).__module__.startswith("torch.")]
    path = getattr(sys.modules.get(packages[-1]), "__file__", None) if packages else None
    installed = (path or "").startswith((*site.getsitepackages(), site.getusersitepackages()))
    others = [each for each in tensors_in(probe.output) if each is not probe.prediction]
    returned = {getattr(node, "variable", None) for each in others for node in graph_of(each)}
    chooses = any(call.name in ROUTING for call in probe.trace.calls if call.layer is not None)
    routed = any(isinstance(each, nn.ModuleDict) or (chooses and isinstance(each, nn.ModuleList)) for each in parents)
    return installed or routed or bool(SPARE_HEAD.search(name) or returned.intersection(parameters))


def _layers(names: list[str]) -> str:
    return f"layer {names[0]!r}" if len(names) == 1 else f"{counted(len(names), 'layer')} ({listed(names)})"
