"""Checks of what the loss is given, and of its first value. Each returns a message, or None if it finds nothing."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.autograd.graph import Node

from fitdoctor._core.formatting import figure
from fitdoctor.network_check.probe import Probe
from fitdoctor.network_check.result import NotChecked
from fitdoctor.network_check.tracing import size_of

ELEMENTWISE_LOSSES = {"mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "poisson_nll_loss", "kl_div"}
ARITHMETIC = {"sub", "rsub", "mul", "add", "div", "truediv"}
TAKE_LOGITS = {"cross_entropy", "binary_cross_entropy_with_logits", "log_softmax", "softmax", "sigmoid", "log_sigmoid"}
TAKE_LOG_PROBABILITIES = {"nll_loss", "kl_div"}
# The steps of a backward graph through which probabilities stay probabilities.
RESHAPING = (
    *("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Transpose", "Permute", "TBackward", "Select"),
    *("Slice", "Index", "Clone", "ToCopy", "Alias", "Clamp", "Mean"),
)
LINKS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "Softmax": torch.softmax,
    "LogSoftmax": torch.log_softmax,
    "Sigmoid": lambda scores, _: scores.sigmoid(),
}
OVERCONFIDENT = 2  # times the loss of an even guess, which He initialisation can reach
BAD_LUCK = 4  # over the root of the number of rows: how much higher a batch's loss may be by chance
OVERSHOOT = 30  # times the size of the targets; an ordinary start is of size 0.1 to 3
LARGE_TARGET = 30  # from here on, the last layer spends many steps just to grow
HUGE_TARGET = 1000  # Adam moves a weight by about 0.001 a step, so a usual run never gets there
FAR_TARGET = 10  # standard deviations between the outputs and the targets
SUM_TOLERANCE = 0.02  # half precision adds up probabilities no better


def shape_mismatch(probe: Probe) -> str | None:
    output, target, rows = probe.prediction, probe.batch.target, len(probe.batch)
    shapes = f"The output of {probe.last_layer} has shape {tuple(output.shape)} and the target {tuple(target.shape)}"
    if "out of bounds" in probe.loss_error and output.ndim > 1:
        labels = probe.sample.target
        return (
            f"{shapes}, with labels from {labels.min():g} to {labels.max():g}: {probe.loss_error}. Number the classes "
            "from 0, and give the last layer one output for each, along axis 1."
        )
    fix = "Give the last layer one output for each target or class, with rows on axis 0 and classes on axis 1."
    if output.squeeze().shape == target.squeeze().shape:
        fix = "Give them one shape, as in loss(output.reshape(y.shape), y)."
    elif target.shape[1:] == (1,):
        fix += " Class labels need y.squeeze(1)."
    if probe.loss_error:
        return f"{shapes}, which the loss refuses: {probe.loss_error}. {fix}"
    for call in probe.trace.calls:
        if len(call.operands) < 2:
            continue
        first, second = call.operands[:2]
        if call.name in ELEMENTWISE_LOSSES:
            broadcast = math.prod(torch.broadcast_shapes(first.shape, second.shape)) > min(
                first.numel(), second.numel()
            )
        else:  # a loss written by hand may broadcast on purpose, but not each row's output against every target
            pairs = call.shape.count(rows) > max(first.shape.count(rows), second.shape.count(rows))
            broadcast = call.name in ARITHMETIC and first.requires_grad != second.requires_grad and pairs
        if broadcast:
            return (
                f"{shapes}. The loss broadcasts them to {tuple(torch.broadcast_shapes(first.shape, second.shape))}, "
                f"so it compares outputs with targets that are not theirs, and the network learns their mean. {fix}"
            )
    if output.ndim == 2 and output.shape[1] == 1 and any(call.name == "cross_entropy" for call in probe.trace.calls):
        return f"{shapes}. Cross-entropy over one class is always 0. Use BCEWithLogitsLoss, or two outputs."
    for call in probe.trace.calls:
        if call.name in ("softmax", "log_softmax") and call.shape[1:] == (1,) and _is_constant(call.values):
            return (
                f"The softmax in {probe.network.describe(call.layer)} is over one value, so its probability is always "
                "1. Use a sigmoid, or two outputs."
            )
    return None


def diverged(probe: Probe) -> str | None:
    assert probe.loss is not None
    if math.isfinite(probe.loss) and all(map(math.isfinite, probe.norms.values())):
        return None
    start = "The first gradient is not finite" if math.isfinite(probe.loss) else f"The first loss is {probe.loss}"
    named = {"X" if key == 0 else f"X[{key!r}]": each for key, each in probe.batch.columns.items()}
    for name, values in (named | {"y": probe.batch.target}).items():
        if not (finite := values.isfinite()).all():
            where = f", first in column {int(finite.all(0).logical_not().nonzero()[0])}" if values.ndim == 2 else ""
            return f"{start}, because {name} holds NaN or infinite values{where}. Fill them in, or drop those rows."
    for name, parameter in probe.network.module.named_parameters():
        if parameter.isnan().any():
            return f"{start}, because parameter {name!r} holds NaN. Initialise it, or load an earlier checkpoint."
    fix = "Look there for a log, root or division at zero or below, a row that is wholly masked, or an overflow."
    if math.isfinite(probe.loss):
        layers = [each.name for each in probe.layers() if not math.isfinite(each.gradient_norm or 0)]
        return f"{start}. The backward pass goes wrong in or after {probe.network.describe(layers[-1])}. {fix}"
    # A mask holds -inf on purpose, but is no function of the weights.
    broken = (c for c in probe.trace.calls if c.values is not None and c.node and not (c.values < math.inf).all())
    first = next(broken, None)
    where = f"`{first.name}` in {probe.network.describe(first.layer)}" if first else "the loss"
    return f"{start}. The first values that are not finite come from {where}. {fix}"


def double_softmax(probe: Probe) -> str | None:
    takers = [call for call in probe.trace.calls if call.operands and call.name in TAKE_LOGITS | TAKE_LOG_PROBABILITIES]
    for call in takers:
        given = call.operands[0]
        link, node = source_of(given)
        if link not in ("Softmax", "Sigmoid") and not (given.requires_grad and _class_axis(given) is not None):
            continue
        made_in = next((each.layer for each in probe.trace.calls if node and each.node is node), "")
        kind = "sigmoid" if link == "Sigmoid" else "softmax"
        start = f"The {kind} in {probe.network.describe(made_in)} gives probabilities to `{call.name}`"
        if call.name in TAKE_LOG_PROBABILITIES:
            return f"{start}, which expects their logarithms. Use log_softmax in its place."
        return (
            f"{start}, which expects logits and squashes them again. The loss cannot fall far, and confident mistakes "
            f"get almost no gradient. Remove that {kind}, and apply it only to predict."
        )
    return None


def initial_loss(probe: Probe) -> str | None:
    assert probe.loss is not None
    start, prediction = f"The first loss is {figure(probe.loss)}", probe.prediction.detach()
    names = {call.name for call in probe.trace.calls if call.operands}
    for call in probe.trace.calls:
        if call.name == "nll_loss" and source_of(scores := call.operands[0])[0] != "LogSoftmax" and scores.max() > 1e-3:
            return (
                f"{start}, and can fall without limit: `nll_loss` expects log-probabilities, but {probe.last_layer} "
                "gives raw scores. Use CrossEntropyLoss, or end with log_softmax."
            )
        if call.name.startswith("binary_cross_entropy") and len(call.operands) > 1:
            given, target = call.operands[:2]
            if target.requires_grad and not given.requires_grad:
                return f"{start}, but `{call.name}` gets its arguments the wrong way round. Pass the output first."
            if target.min() < 0 or target.max() > 1:
                return (
                    f"{start}, and can fall without limit: `{call.name}` expects targets from 0 to 1, but they run "
                    f"from {target.min():g} to {target.max():g}. Code them as 0 and 1."
                )
    if not names & (TAKE_LOGITS | {"nll_loss", "binary_cross_entropy"}):
        return _target_scale(probe, start)
    even = probe.network.loss_of(probe.output, probe.batch.target, link_of(probe)(torch.zeros_like(prediction))).item()
    labels = not probe.batch.target.is_floating_point() and names & {"cross_entropy", "nll_loss", "log_softmax"}
    if labels and max(even, probe.loss) < 0:
        return f"{start}, but a cross-entropy is never negative. Check its sign: this one rewards wrong answers."
    if not (0 < even < math.inf and probe.loss_reads_prediction):
        raise NotChecked("it is not known what this loss should be for an even guess")
    if probe.loss <= OVERCONFIDENT * even * (1 + BAD_LUCK / math.sqrt(len(probe.batch))):
        return None
    return (
        f"{start}, where an even guess has {figure(even)}: {probe.last_layer} starts confidently wrong, with outputs "
        f"up to {figure(float(prediction.abs().max()))} in size. Initialise it with smaller weights. If it is trained "
        "already, check that y numbers the classes as it does."
    )


def source_of(tensor: Tensor) -> tuple[str, Node | None]:
    """The step that made these values, such as "Softmax", whatever reshaped them since."""
    node = tensor.grad_fn
    while node is not None and node.name().startswith(RESHAPING):
        node = node.next_functions[0][0]
    return (node.name().partition("Backward")[0] if node else ""), node


def link_of(probe: Probe) -> Callable[[Tensor], Tensor]:
    """Turns any scores into outputs of the kind that the loss expects, such as probabilities."""
    prediction, target = probe.prediction, probe.batch.target
    name = source_of(prediction)[0]
    amounts = target.numel() == prediction.numel() and bool(((target < 0) | (target > 1)).any())
    if name not in LINKS or amounts:
        return lambda scores: scores
    axis = _class_axis(prediction.exp() if name == "LogSoftmax" else prediction)
    return lambda scores: LINKS["Sigmoid" if axis is None else name](scores, axis or 0)


def _is_constant(values: Tensor | None) -> bool:
    return values is not None and bool(values.min() == values.max())


def _class_axis(values: Tensor) -> int | None:
    """The axis along which these are probabilities that add up to 1."""
    values = values.detach().float()
    if values.min() < 0:
        return None
    axes = (axis for axis in range(1, values.ndim) if values.shape[axis] > 1)
    return next((axis for axis in axes if (values.sum(axis) - 1).abs().max() < SUM_TOLERANCE), None)


def _target_scale(probe: Probe, start: str) -> str | None:
    prediction, target = probe.prediction.detach().float(), probe.batch.target.float()
    classes = not probe.batch.target.is_floating_point() and prediction.numel() != target.numel()
    if classes or len(prediction) != len(target):
        raise NotChecked("it is not known what this loss should be at the start")
    outputs, targets = size_of(prediction.flatten()), size_of(probe.sample.target.flatten())
    spread = float(probe.sample.target[probe.sample.target.isfinite()].double().std())
    sizes = f"{probe.last_layer} gives outputs of size {figure(outputs)}, and the targets are of size {figure(targets)}"
    fix = "Standardise y, and undo that on the predictions."
    if outputs > OVERSHOOT * targets > 0:
        return f"{start}: {sizes}. {'Initialise the layers with smaller weights.' if outputs > OVERSHOOT / 3 else fix}"
    if targets > LARGE_TARGET and targets > OVERSHOOT * outputs:
        if targets > HUGE_TARGET or targets > FAR_TARGET * spread:
            return f"{start}: {sizes}, so training is spent on reaching their scale. {fix}"
        probe.notes.append(f"The targets are of size {figure(targets)}. Standardising them may speed up training.")
    return None
