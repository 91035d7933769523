"""The first pass, which most checks read: one batch through the module, the loss and back."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import torch
from torch import Tensor

from fitdoctor._core.exceptions import InputError, cause_of
from fitdoctor.network_check.batch import Batch
from fitdoctor.network_check.network import Gradients, ModuleFailed, Network, main_tensor
from fitdoctor.network_check.result import Layer
from fitdoctor.network_check.tracing import WEIGHTED, Trace, graph_of

# Primes, so that the axis of rows is not mistaken for a layer's width, and a wrong reshape does not fit by chance.
BATCH_SIZES = (61, 31, 13, 7, 3)
PASS_WORK = 5e9  # multiplications in a forward pass: a fraction of a second on one core
VALUE_WORK = 50  # writing a value to memory takes about as long as this many multiplications
SHAPE_WORDS = ("size", "shape", "dimension", "out of bounds", "target tensor expected", "multi-target")


@dataclass
class Probe:
    network: Network
    sample: Batch
    batch: Batch
    trace: Trace
    output: object
    notes: list[str]
    loss: float | None = None
    loss_error: str = ""  # where the shapes do not fit
    backward_error: str = ""
    output_gradient: float = 0
    norms: dict[Tensor, float] = field(default_factory=dict)  # of each parameter's gradient
    reached: dict[Tensor, float] = field(default_factory=dict)  # the same, with those that came on later batches
    gated: bool = False  # whether some weights start near zero on purpose
    leaves: list[Tensor] = field(default_factory=list)  # the tensors that the loss has a gradient for
    found: set[str] = field(default_factory=set)  # the codes of the findings so far

    @property
    def prediction(self) -> Tensor:
        return main_tensor(self.output)

    @property
    def last_layer(self) -> str:
        names = [call.layer for call in self.trace.calls if call.layer is not None and call.parameters]
        return self.network.describe(names[-1] if names else "")

    @cached_property
    def loss_reads_prediction(self) -> bool:
        """If not, as when the module computes the loss itself, the loss of other outputs is not known."""
        stand_in = self.prediction.detach().float().requires_grad_()
        loss = self.network.loss_of(self.output, self.batch.target, stand_in.to(self.prediction.dtype))
        return any(getattr(node, "variable", None) is stand_in for node in graph_of(loss))

    def parameters_by_layer(self) -> dict[str, list[Tensor]]:
        """The trainable ones, in the order in which they are first used."""
        used = [each for call in self.trace.calls if call.values is not None for each in call.parameters]
        names = {each: name for name, each in self.network.module.named_parameters()}
        trainable = dict.fromkeys(self.network.trainable)
        layers: dict[str, list[Tensor]] = {}
        for each in dict.fromkeys([*used, *trainable]):
            if each in trainable:
                layers.setdefault(names[each].rpartition(".")[0] or names[each], []).append(each)
        return layers

    def layers(self) -> tuple[Layer, ...]:
        outputs = {call.layer: call.values for call in self.trace.calls if call.values is not None}
        return tuple(
            Layer(
                name,
                float(outputs[name].double().std()) if name in outputs else None,
                math.hypot(*norms) if (norms := [self.norms[each] for each in owned if each in self.norms]) else None,
            )
            for name, owned in self.parameters_by_layer().items()
        )


def first_pass(network: Network, sample: Batch) -> Probe:
    notes: list[str] = []
    sample, work = _usable_inputs(network, sample, notes)
    size = next((size for size in BATCH_SIZES if size * work <= PASS_WORK), BATCH_SIZES[-1])
    sample = sample[_awkward_rows_first(sample)]
    batch, trace = on_device(network, sample[:size]), Trace()
    probe = Probe(network, sample, batch, trace, network.forward(batch, trace), notes)
    if (loss := _first_loss(probe)) is None:
        return probe
    probe.loss = loss.item()
    probe.leaves = [node.variable for node in graph_of(loss) if hasattr(node, "variable")]
    if probe.prediction.requires_grad:
        probe.prediction.register_hook(lambda gradient: setattr(probe, "output_gradient", norm_of(gradient)))
    try:
        probe.norms = norms_of(network.gradients(loss))
    except ModuleFailed as error:
        probe.backward_error = str(error)
    return probe


def on_device(network: Network, batch: Batch) -> Batch:
    device = network.devices[0] if network.devices else None
    return replace(batch.with_inputs(lambda each: each.to(device)), target=batch.target.to(device))


def norm_of(values: Tensor) -> float:
    """Scaled first, since the squares of vanishing or exploding gradients do not fit in single precision."""
    peak = float(torch.linalg.vector_norm(values, math.inf)) if values.numel() else 0
    return peak * float((values / peak).norm(dtype=torch.promote_types(values.dtype, torch.float32))) if peak else 0.0


def norms_of(gradients: Gradients) -> dict[Tensor, float]:
    return {parameter: norm_of(gradient) for parameter, gradient in gradients.items()}


def _awkward_rows_first(sample: Batch) -> Tensor:
    """The batch gets a row with NaN, and those with the highest label and id, to see whether the module copes."""
    first = []
    for values in (*sample.columns.values(), sample.target):
        cells = values.reshape(len(sample), -1)
        if values.is_floating_point():
            first += cells.isfinite().all(1).logical_not().nonzero()[:1, 0].tolist()
        elif cells.numel():
            first.append(int(cells.amax(1).long().argmax()))
    return torch.tensor(list(dict.fromkeys([*first, *range(len(sample))])))


def _usable_inputs(network: Network, sample: Batch, notes: list[str]) -> tuple[Batch, float]:
    """The inputs in the module's precision, and the work that a row takes. Whole numbers may be ids or amounts."""
    dtypes = [each.dtype for each in network.module.parameters() if each.is_floating_point()]
    dtype = dtypes[0] if dtypes else torch.get_default_dtype()
    errors = []
    for whole in (None, dtype, torch.long):
        cast = sample.with_inputs(lambda each: each.to(dtype if each.is_floating_point() else whole))  # noqa: B023
        batch, trace = on_device(network, cast[: BATCH_SIZES[-1]]), Trace()
        try:
            with torch.no_grad():
                network.forward(batch, trace)
        except ModuleFailed as error:
            errors.append(error)
            continue
        for old, new in {(sample.columns[key].dtype, each.dtype) for key, each in cast.columns.items()}:
            if old != new:
                notes.append(f"X was converted from {old} to {new}, as it must be in training too.")
        work = 0
        for call in trace.calls:
            weights = [each for each in call.parameters if each.ndim > 1 and call.name.startswith(WEIGHTED)]
            work += math.prod(call.shape) * (VALUE_WORK + sum(each[0].numel() for each in weights))
        return cast, work / len(batch)
    raise InputError(
        f"{errors[0]} Give X the shape and type that the module expects, and let it take any number of rows."
    ) from errors[0].__cause__


def _first_loss(probe: Probe) -> Tensor | None:
    """Finds the form of output and the type of target that the loss takes. None if their shapes do not fit."""
    network, target, prediction = probe.network, probe.batch.target, probe.prediction
    floating = prediction.dtype if prediction.is_floating_point() else torch.get_default_dtype()
    dtypes = [floating, torch.long] if target.is_floating_point() else [torch.long, floating]
    if not torch.equal(target, target.long().to(target.dtype)):
        dtypes = [floating]
    errors = []
    for network.whole_output, dtype in product((True, False), dtypes):
        calls = len(probe.trace.calls)
        try:
            with probe.trace:
                loss = network.loss_of(probe.output, target.to(prediction.device, dtype))
        except ModuleFailed as error:
            errors.append(error)
            del probe.trace.calls[calls:]
            continue
        if dtype.is_floating_point != target.is_floating_point():
            probe.notes.append(f"y was converted from {target.dtype} to {dtype}, as it must be in training too.")
        probe.batch = replace(probe.batch, target=target.to(prediction.device, dtype))
        probe.sample = replace(probe.sample, target=probe.sample.target.to(dtype))
        return loss
    failure = min(errors[-len(dtypes) :], key=lambda each: "type" in str(each))  # the type was ours to choose
    if failure.__cause__ and any(word in str(failure).lower() for word in SHAPE_WORDS):
        probe.loss_error = cause_of(failure.__cause__)
        return None
    fix = (
        "For logits, use BCEWithLogitsLoss."
        if "between 0 and 1" in str(failure)
        else "It is called as loss(output, y)."
    )
    raise InputError(f"{failure} {fix}") from failure.__cause__
