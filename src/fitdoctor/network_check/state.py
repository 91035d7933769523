"""Puts a module, and the global random state, back as they were.

The checks run on the user's own module. A deep copy fails for many modules, shares whatever their closures refer to,
and doubles the memory that they take on a GPU.
"""

import random
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy


@contextmanager
def preserved(*roots: object) -> Iterator[None]:
    """Restores the modules, containers, tensors and generators that can be reached from `roots`."""
    with ExitStack() as undo:
        pending, seen = list(roots), set()
        while pending:
            if id(item := pending.pop()) not in seen:
                seen.add(id(item))
                pending.extend(_remember(item, undo))
        yield


@contextmanager
def preserved_modes(module: nn.Module) -> Iterator[None]:
    with ExitStack() as undo:
        for layer in module.modules():
            undo.callback(setattr, layer, "training", layer.training)
        yield


@contextmanager
def preserved_random_state(devices: Iterable[torch.device]) -> Iterator[None]:
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        undo.callback(torch.set_rng_state, torch.get_rng_state())
        for device in devices:
            backend = torch.get_device_module(device)
            undo.callback(backend.set_rng_state, backend.get_rng_state(device), device)
        yield


def seed_globally(seed: int, devices: Iterable[torch.device]) -> None:
    """Unlike `torch.manual_seed`, this leaves alone the devices that the module is not on."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    torch.default_generator.manual_seed(seed)
    for device in devices:
        torch.get_device_module(device).set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)


def replace_lazy_tensors(module: nn.Module) -> None:
    """A lazy tensor cannot be made lazy again, so copies are initialised in place of the user's."""
    for layer in module.modules():
        for name, tensor in [*layer.named_parameters(recurse=False), *layer.named_buffers(recurse=False)]:
            if is_lazy(tensor):
                setattr(layer, name, type(tensor)(tensor.requires_grad, tensor.device, tensor.dtype))  # type: ignore[call-arg, arg-type]


def _remember(item: object, undo: ExitStack) -> Iterable[object]:
    """Arranges for one object to be restored, and returns those that it holds."""
    match item:
        case nn.Module():
            undo.callback(object.__setattr__, item, "__class__", type(item))  # a lazy module changes its class
            undo.callback(setattr, item, "training", item.training)  # a scripted one keeps these outside its dict
            return [vars(item), *item.children(), *item.parameters(recurse=False), *item.buffers(recurse=False)]
        case Tensor() if not is_lazy(item) and item.layout == torch.strided:
            undo.callback(_restore_tensor, item, item.data, item.detach().to("cpu", copy=True))
            if item.is_leaf:
                undo.callback(setattr, item, "requires_grad", item.requires_grad)
                undo.callback(setattr, item, "grad", item.grad)
                item.grad = None
        case torch.Generator():
            undo.callback(item.set_state, item.get_state())
        case dict():
            undo.callback(_restore_dict, item, dict(item))
            return list(item.values())
        case list() | deque():
            undo.callback(_restore_list, item, list(item))
            return item
        case tuple():
            return item
    return ()


def _restore_tensor(tensor: Tensor, data: Tensor, values: Tensor) -> None:
    if not torch.equal(data.cpu(), values):
        data.copy_(values)
    if not tensor.is_set_to(data):
        tensor.data = data


def _restore_dict(current: dict[object, object], saved: dict[object, object]) -> None:
    if _differ(current, saved) or _differ(current.values(), saved.values()):
        current.clear()
        current.update(saved)


def _restore_list(current: list[object] | deque[object], saved: list[object]) -> None:
    if _differ(current, saved):
        current.clear()
        current.extend(saved)


def _differ(first: Iterable[object], second: Iterable[object]) -> bool:
    """What did not change is not written to, since it may be read-only."""
    return list(map(id, first)) != list(map(id, second))
