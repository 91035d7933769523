"""Checks of each layer's inputs, activations and gradients. Each returns a message, or None if it finds nothing."""

import math
from itertools import accumulate, pairwise
from statistics import median_high

import torch
from torch import Tensor

from fitdoctor._core.formatting import figure
from fitdoctor._core.results import Code
from fitdoctor.network_check.loss_checks import TAKE_LOGITS, source_of
from fitdoctor.network_check.probe import Probe
from fitdoctor.network_check.result import NotChecked
from fitdoctor.network_check.tracing import size_of

LARGE_INPUT = 20  # initialisation assumes inputs of size 1; pixels up to 16 train well, and those up to 255 do not
SMALL_INPUT = 1e-3  # the biases then drown the inputs
SAME_SIZE = 3  # a layer's input within this factor of X's size has not been normalised on the way
MOSTLY_DEAD = 0.75  # about half of the units of a deep, healthy layer can be off on every row of a batch
CHANCE_DEAD = 3.5  # standard errors above that half, since a narrow layer can have more by chance
FEWEST_UNITS = 8
ENOUGH_ROWS = 30  # on fewer, the sparse layers of a pretrained network look mostly dead
ALL_DEAD = 0.995
MANY_ZEROS = 0.1  # of the logits
EXPLODED = 1e4  # a layer's gradient norm over the output's; deep networks with batch normalisation start near 1e3
FADED = 1e-4  # the first layer's gradient norm over the largest; ten ReLU layers with default weights stay above it


def unscaled_features(probe: Probe) -> str | None:
    columns = [each for each in probe.batch.columns.values() if each.is_floating_point() or each.dtype == torch.uint8]
    weighted = [call for call in probe.trace.calls if call.input_size is not None and call.layer is not None]
    for values in columns:
        size, overall = size_of(values), size_of(values.flatten())
        if SMALL_INPUT <= size <= LARGE_INPUT or size == 0:
            continue
        if not weighted:
            raise NotChecked(
                f"the values of X are of size {figure(size)}, but the layer that takes them cannot be seen"
            )
        for call in weighted:
            if overall / SAME_SIZE <= (call.input_size or 0) <= size * SAME_SIZE:
                what = "X has"
                if values.ndim == 2 and size > SAME_SIZE * overall:
                    what = f"Column {int(values.float().square().mean(0).argmax())} of X has"
                return (
                    f"{what} values of size {figure(size)}, which reach {probe.network.describe(call.layer)} "
                    "unscaled, where about 1 is healthy. Subtract the training rows' mean and divide by their "
                    "standard deviation, for each column or channel."
                )
    return None


def dead_units(probe: Probe) -> str | None:
    if isinstance(probe.network.module, torch.jit.ScriptModule):
        raise NotChecked("the activations of a scripted module cannot be seen")
    # A shared or recurrent activation runs many times, and its unit is dead only if it is so each time.
    units: dict[tuple[str | None, str, int], Tensor] = {}
    source = None
    for call in probe.trace.calls:
        if any(each.ndim > 1 for each in call.parameters):
            source = call.layer
        if call.dead is not None and call.layer is not None and len(call.dead) >= FEWEST_UNITS:
            key = (source, call.name, len(call.dead))
            units[key] = units.get(key, call.dead) & call.dead
    for (source, activation, count), dead in units.items():
        limit = max(MOSTLY_DEAD, 0.5 + CHANCE_DEAD * 0.5 / math.sqrt(count))
        if dead.sum() >= count * (min(limit, ALL_DEAD) if len(probe.batch) >= ENOUGH_ROWS else ALL_DEAD):
            return (
                f"{int(dead.sum()):,} of the {count:,} units after {probe.network.describe(source or '')} are dead: "
                f"`{activation}` is flat there on all {len(probe.batch)} rows, so they pass no gradient. Initialise "
                "that layer with zero biases and He or Xavier weights, normalise its inputs, or use leaky ReLU."
            )
    return _identical_units(probe) or _rectified_logits(probe)


def _rectified_logits(probe: Probe) -> str | None:
    """A ReLU that is followed by pooling, as in SqueezeNet, leaves hardly any logit at zero."""
    for call in probe.trace.calls:
        if call.operands and call.name in TAKE_LOGITS:
            step, node = source_of(logits := call.operands[0])
            if step == "Relu" and (share := float((logits == 0).float().mean())) >= MANY_ZEROS:
                layer = next((each.layer for each in probe.trace.calls if each.node is node), "")
                return (
                    f"The ReLU in {probe.network.describe(layer)} sets {share:.0%} of the logits to 0 before "
                    f"`{call.name}`. Those pass no gradient, so a class may never be learnt. Remove that ReLU."
                )
    return None


def _identical_units(probe: Probe) -> str | None:
    """Units with equal weights going in and going out get equal gradients, so they never come to differ."""
    calls = [call for call in probe.trace.calls if call.input_size is not None and call.parameters]
    for call, following in pairwise(calls):
        weights = call.parameters[0], following.parameters[0]
        if len(weights[0]) >= FEWEST_UNITS and all(w.requires_grad and w.min() == w.max() != 0 for w in weights):
            return (
                f"The {len(weights[0]):,} units of {probe.network.describe(call.layer)} start with the same weights "
                "and get the same gradient, so they do the work of one. Initialise the weights at random."
            )
    return None


def exploding_gradients(probe: Probe) -> str | None:
    norms = {layer.name: layer.gradient_norm for layer in probe.layers() if layer.gradient_norm}
    if not norms or not probe.output_gradient:
        raise NotChecked("no gradient reaches the layers")
    # Large targets and large inputs raise every gradient, and have their own findings.
    inputs = [size_of(each) for each in probe.batch.columns.values() if each.is_floating_point()]
    limit = EXPLODED * probe.output_gradient * (max([1, *inputs]) if Code.UNSCALED_FEATURES in probe.found else 1)
    name = max(norms, key=norms.__getitem__)
    if norms[name] < limit or median_high(norms.values()) < limit / 10:
        return None
    return (
        f"Gradients explode: their norm is {figure(probe.output_gradient)} at the output and {figure(norms[name])} in "
        f"{probe.network.describe(name)}. Use He or Xavier initialisation, and residual connections with "
        "normalisation in a deep stack. In a recurrent network, clip the gradients."
    )


def vanishing_gradients(probe: Probe) -> str | None:
    layers = probe.parameters_by_layer()
    # A bias or a scale before a normalisation has next to no gradient, however healthy the network.
    matrices = {name: owned for name, owned in layers.items() if any(each.ndim > 1 for each in owned)}
    norms = {name: math.hypot(*(probe.reached.get(each, 0) for each in owned)) for name, owned in matrices.items()}
    if not (norms := {name: norm for name, norm in norms.items() if norm}):
        raise NotChecked("no gradient reaches the layers")
    first, largest = next(iter(norms)), max(norms, key=norms.__getitem__)
    jumps = sorted(later / earlier for earlier, later in pairwise(accumulate(norms.values(), max)))
    if math.prod(jumps[:-1] if probe.gated else jumps) < 1 / FADED:
        return None
    return (
        f"Gradients vanish: their norm is {figure(norms[largest])} in {probe.network.describe(largest)} but "
        f"{figure(norms[first])} in {probe.network.describe(first)}, which barely learns. Use ReLU or GELU with He "
        "initialisation, add residual connections or normalisation, or use fewer layers."
    )
