"""Whether the module can learn a few rows by heart, as any working network can."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import torch
from torch import Tensor, nn
from torch.optim import Optimizer, Rprop

from fitdoctor._core.formatting import counted, figure
from fitdoctor.network_check.batch import Batch
from fitdoctor.network_check.loss_checks import link_of, source_of
from fitdoctor.network_check.network import ModuleFailed, Stepper, adam, main_tensor
from fitdoctor.network_check.probe import Probe, on_device
from fitdoctor.network_check.result import NotChecked

MOST_ROWS = 7
SEARCHED_ROWS = 1000  # for rows whose targets differ, where a class is rare
STEPS = 150  # for each optimiser
SECONDS = 10.0
LARGE_MODULE = 5_000_000  # parameters; such modules are often pretrained, and need a lower learning rate
LARGE_OUTPUT = 200_000  # values; finding their lowest loss would take seconds
# Shares of the way from the lowest loss up to that of an output that is the same for all rows.
FITTED = 0.1
STUCK = 0.25
STUCK_ON_MANY = 0.9  # with many targets in a row, as in an autoencoder, a healthy network may fit only a part
STILL_FALLING = 0.9  # of the share that was left halfway through
# Rprop's steps grow for as long as a gradient keeps its sign, so it copes with any scale.
SCALE_FREE = partial(Rprop, lr=1e-3, step_sizes=(1e-9, 1e9))


def cannot_overfit(probe: Probe) -> str | None:
    if not probe.norms:
        raise NotChecked("no gradient reaches the layers")
    network, deadline = probe.network, time.monotonic() + SECONDS
    batch = on_device(network, _distinct_rows(probe))
    for layer in network.module.modules():
        if isinstance(layer, nn.modules.dropout._DropoutNd):  # its masks would tell the rows apart
            layer.eval()
    lowest = _lowest_loss(probe, batch)
    initial = [each.detach().to("cpu", copy=True) for each in network.trainable]
    rate = 1e-4 if sum(each.numel() for each in initial) > LARGE_MODULE else 3e-3
    optimizers: list[Callable[[list[Tensor]], Optimizer]] = [partial(adam, lr=rate * each) for each in (1, 0.1, 10)]
    optimizers.insert(1, SCALE_FREE)
    runs: list[list[tuple[float, float]]] = []
    for optimizer in optimizers:
        for parameter, values in zip(network.trainable, initial, strict=True):
            parameter.data.copy_(values)
        runs.append(run := [])
        for left, loss in _train(probe, batch, optimizer, lowest):
            if left <= FITTED:
                return None
            run.append((left, loss))
            if time.monotonic() > deadline:
                raise NotChecked(
                    f"in {SECONDS:g} seconds there was time for {counted(sum(map(len, runs)) - 1, 'step')}, which took "
                    f"the loss on {len(batch)} rows from {figure(runs[0][0][1])} to {figure(min(runs[0])[1])}"
                )
    if not all(runs):
        raise NotChecked("the loss on a few rows is not finite")
    best = min(runs, key=min)
    left, reached = min(best)[0], min(loss for run in runs for _, loss in run)
    progress = f"the loss on {len(batch)} rows goes from {figure(best[0][1])} to {figure(reached)}"
    simple = batch.target[0].numel() == 1 and lowest >= 0
    if left < (STUCK if simple else STUCK_ON_MANY) or left < STILL_FALLING * min(best[: len(best) // 2 + 1])[0]:
        raise NotChecked(f"{progress}, which is neither a full fit nor stuck")
    return (
        f"The network cannot learn a few rows by heart: in {STEPS} steps with each of {len(runs)} optimiser settings, "
        f"{progress}, where {lowest:.2f} is possible. {_likely_cause(probe, batch)}"
    )


def _train(
    probe: Probe, batch: Batch, optimizer: Callable[[list[Tensor]], Optimizer], lowest: float
) -> Iterator[tuple[float, float]]:
    """The share of the loss that is left, and the loss, before each step. Learning only the mean leaves all of it."""
    network, stepper, gap = probe.network, Stepper(probe.network, optimizer), math.inf
    for _ in range(STEPS):
        output = network.forward(batch)
        prediction = main_tensor(output).detach()
        if not prediction.nan_to_num(math.inf, math.inf, 0).lt(math.inf).all():
            return
        loss = network.loss_of(output, batch.target)
        if not math.isfinite(value := loss.item()):
            return
        constant = prediction.mean(0, keepdim=True).expand_as(prediction).clone()
        if probe.loss_reads_prediction or gap == math.inf:
            gap = min(gap, network.loss_of(output, batch.target, constant).item() - lowest)
        yield ((value - lowest) / gap if gap > 0 else 1.0), value
        stepper.step(network.gradients(loss))


def _distinct_rows(probe: Probe) -> Batch:
    """Rows with different inputs, and with as many different targets as there are."""
    sample = probe.sample[:SEARCHED_ROWS] if len(probe.sample) > SEARCHED_ROWS else probe.sample
    columns = list(sample.columns.values())
    # A linear model, or a head on frozen layers, fits only as many rows as it has independent inputs.
    frozen = any(not each.requires_grad for each in probe.network.module.parameters())
    count = min(len(probe.batch), 3 if frozen else MOST_ROWS, max(2, sum(each[0].numel() for each in columns) // 2))
    chosen: list[int] = []
    for new_target in (True, False):
        for row in range(len(sample)):
            if len(chosen) == count:
                break
            if new_target and any(torch.equal(sample.target[row], sample.target[other]) for other in chosen):
                continue
            if not any(all(torch.equal(each[row], each[other]) for each in columns) for other in chosen):
                chosen.append(row)
    batch = sample[torch.tensor(chosen)]
    if (batch.target == batch.target[0]).all():
        raise NotChecked("no two rows were found that differ in both their inputs and their targets")
    return batch


def _lowest_loss(probe: Probe, batch: Batch) -> float:
    """What any outputs at all can reach. With label smoothing or soft targets, that is not 0."""
    with torch.no_grad():
        output = probe.network.forward(batch)
    prediction, link, losses = main_tensor(output), link_of(probe), []
    if prediction.numel() <= LARGE_OUTPUT and probe.loss_reads_prediction:
        scores = torch.zeros_like(prediction, dtype=torch.float32).normal_(std=0.1).requires_grad_()
        optimizer = SCALE_FREE([scores], lr=1.0)
        with suppress(ModuleFailed):  # the loss may refuse such outputs
            for _ in range(STEPS):
                loss = probe.network.loss_of(output, batch.target, link(scores).to(prediction.dtype))
                (scores.grad,) = torch.autograd.grad(loss, scores)
                losses.append(loss.item())
                optimizer.step()
    return min(filter(math.isfinite, losses), default=0.0)


def _likely_cause(probe: Probe, batch: Batch) -> str:
    if probe.found:
        return "The findings above may be why."
    step, node = source_of(probe.prediction)
    if step in ("Sigmoid", "Tanh", "Relu", "Softmax", "Hardtanh"):
        layer = next((call.layer for call in probe.trace.calls if call.node is node), "")
        return f"The {step.lower()} in {probe.network.describe(layer)} limits the outputs' range. Remove it."
    return (
        f"Check that the inputs reach {probe.last_layer}, that no layer before it is too narrow or frozen by mistake, "
        "and that nothing clamps or normalises its output."
    )
