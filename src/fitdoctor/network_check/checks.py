"""Runs the checks in order, on a module that is put back afterwards."""

import warnings
from collections.abc import Callable
from itertools import chain
from numbers import Integral

import numpy as np
import torch
from torch import Tensor, nn

from fitdoctor._core.exceptions import InputError, cause_of
from fitdoctor._core.results import Code, Finding
from fitdoctor.network_check import layer_checks, loss_checks, mixing, overfit, reach, state
from fitdoctor.network_check.batch import sample_rows
from fitdoctor.network_check.network import ModuleFailed, Network
from fitdoctor.network_check.probe import Probe, first_pass
from fitdoctor.network_check.result import NetworkCheck, NetworkCode, NotChecked

_SHAPE, _NAN, _SOFTMAX = NetworkCode.SHAPE_MISMATCH, Code.DIVERGED, NetworkCode.DOUBLE_SOFTMAX
# Each check, and the findings after which it would mislead. Causes come before their effects.
CHECKS: dict[str, tuple[Callable[[Probe], str | None], set[str]]] = {
    NetworkCode.SHAPE_MISMATCH: (loss_checks.shape_mismatch, set()),
    Code.DIVERGED: (loss_checks.diverged, set()),
    NetworkCode.DOUBLE_SOFTMAX: (loss_checks.double_softmax, set()),
    Code.UNSCALED_FEATURES: (layer_checks.unscaled_features, set()),
    Code.EXPLODING_GRADIENTS: (layer_checks.exploding_gradients, {_NAN}),
    Code.DEAD_UNITS: (layer_checks.dead_units, {_NAN}),
    NetworkCode.NO_GRADIENT: (reach.no_gradient, {_NAN}),
    NetworkCode.ROWS_MIXED: (mixing.rows_mixed, {_NAN}),
    Code.VANISHING_GRADIENTS: (layer_checks.vanishing_gradients, {_NAN}),
    NetworkCode.INITIAL_LOSS: (loss_checks.initial_loss, {_SHAPE, _NAN, _SOFTMAX, Code.UNSCALED_FEATURES}),
    NetworkCode.CANNOT_OVERFIT: (overfit.cannot_overfit, {_SHAPE, _NAN, _SOFTMAX}),
}


def run_checks(module: nn.Module, X: object, y: object, loss: Callable[..., Tensor], seed: int) -> NetworkCheck:
    if not isinstance(module, nn.Module):
        raise InputError(f"module must be an instance of torch.nn.Module, but it is a {type(module).__name__}.")
    if isinstance(loss, type) or not callable(loss):
        raise InputError(f"loss must be a function or an instance, such as nn.CrossEntropyLoss(), but it is {loss!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number from 0 up, but it is {seed!r}.")
    devices = list(dict.fromkeys(each.device for each in chain(module.parameters(), module.buffers())))
    if any(device.type == "meta" for device in devices):
        raise InputError("The module is on the meta device, so it has no weights. Load or initialise them first.")
    network = Network(module, loss, int(seed), [device for device in devices if device.type != "cpu"])
    with (
        state.preserved_random_state(network.devices),
        warnings.catch_warnings(action="ignore"),  # each would come at every pass, and one about shapes is a finding
        torch.inference_mode(False),
        torch.enable_grad(),
        state.preserved(module, loss),
    ):
        state.replace_lazy_tensors(module)
        state.seed_globally(network.seed, network.devices)
        if not module.training:  # otherwise, layers in eval mode are so on purpose
            module.train()
        sample = sample_rows(X, y, network.arguments, np.random.default_rng(seed))
        # Compiling would take minutes, and again for each size of batch.
        with torch.compiler.set_stance("force_eager"):
            return _report(first_pass(network, sample))


def _report(probe: Probe) -> NetworkCheck:
    findings, passed = [], []
    skipped: dict[str, list[str]] = {}
    for code, (check, blockers) in CHECKS.items():
        try:
            if causes := probe.found & ({_SHAPE} if probe.loss is None else blockers):
                raise NotChecked(f"fix {min(causes)} first")
            message = check(probe)
        except (NotChecked, ModuleFailed) as reason:
            words = cause_of(reason)
            skipped.setdefault(words[0].lower() + words[1:], []).append(code)
            continue
        if message:
            findings.append(Finding(str(code), message))
            probe.found.add(code)
        else:
            passed.append(str(code))
    notes = [f"Not checked for {', '.join(codes)}: {reason}." for reason, codes in skipped.items()]
    return NetworkCheck(
        findings=tuple(findings),
        passed=tuple(passed),
        notes=(*notes, *probe.notes),
        rows=len(probe.batch),
        initial_loss=probe.loss,
        layers=probe.layers(),
    )
