"""`check_network`. Only the modules that it imports when it is called need torch."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fitdoctor._core.exceptions import InputError
from fitdoctor.network_check.result import NetworkCheck

if TYPE_CHECKING:
    from torch import Tensor, nn


def check_network(
    module: "nn.Module", X: object, y: object, loss: Callable[..., "Tensor"], *, seed: int = 0
) -> NetworkCheck:
    """Look for the bugs that waste a long run of a PyTorch module, in seconds and on one small batch.

    It checks the shapes, the loss and what it is given, the scale of the inputs, each layer's activations and
    gradients, whether rows affect each other, and whether a few rows can be overfitted. The module and the global
    random state are left as they were.

    Parameters
    ----------
    module : torch.nn.Module
        The network, on any device. It is run in training mode.
    X : array, tensor, frame, tuple, dict, Dataset or DataLoader
        The inputs, with rows along the first axis. A tuple or a dict holds several arguments of `forward`.
    y : array, tensor or None
        The targets. Pass None where `X` holds them: last in each item of a dataset, or under the key "labels".
    loss : callable
        Called as `loss(output, target)`. If it does not accept the module's whole output, it is given the output's
        `logits`, or else its first tensor.
    seed : int
        Chooses the batch, and seeds dropout.

    Returns
    -------
    NetworkCheck

    Examples
    --------
    >>> import torch
    >>> from torch import nn
    >>> net = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 3), nn.Softmax(dim=1))
    >>> X, y = torch.randn(200, 8), torch.randint(3, (200,))
    >>> [finding.code for finding in fitdoctor.check_network(net, X, y, nn.CrossEntropyLoss()).findings]
    ['double_softmax']
    """
    if find_spec("torch") is None:
        raise InputError("check_network needs PyTorch. Install it with: pip install torch")
    from fitdoctor.network_check.checks import run_checks

    return run_checks(module, X, y, loss, seed)
