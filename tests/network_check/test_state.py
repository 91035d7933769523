"""The module, the data and the global random state are left as they were."""

import random
import threading
from contextlib import nullcontext

import numpy as np
import pytest

import fitdoctor

torch = pytest.importorskip("torch")
nn = torch.nn


class Awkward(nn.Module):
    """Cannot be deep-copied, and changes itself, its input and the random state as it runs."""

    def __init__(self, error=None, after=0):
        super().__init__()
        self.frozen = nn.Embedding(4, 8, max_norm=0.1).requires_grad_(False).eval()
        self.net = nn.Sequential(nn.Linear(8, 16), nn.BatchNorm1d(16), nn.ReLU(), nn.Dropout(), nn.Linear(16, 3))
        self.register_buffer("calls", torch.zeros(()))
        self.lock, self.seen, self.error, self.after = threading.Lock(), {"sizes": []}, error, after

    def forward(self, x):
        self.calls = self.calls + 1
        self.seen["sizes"].append(len(x))
        self.noise = random.random() + np.random.rand()  # noqa: NPY002
        if self.error and self.calls > self.after:
            raise self.error
        return self.net(x.add_(self.frozen(torch.tensor(0))))


def snapshot(net, X):
    tensors = [X, *net.parameters(), *net.buffers()]
    return (
        [(id(t), t.data_ptr(), t.tolist(), t.requires_grad, t.grad is None or t.grad.tolist()) for t in tensors],
        [(m.training, list(vars(m)), list(m._forward_hooks), list(m._forward_pre_hooks)) for m in net.modules()],
        repr(net.seen),
        (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),  # noqa: NPY002
    )


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("error", "after", "raised"),
    [(None, 0, None), (ValueError, 0, fitdoctor.InputError), (KeyboardInterrupt, 9, KeyboardInterrupt)],
)
def test_everything_is_put_back(training, error, after, raised):
    net, X, y = Awkward(error, after).train(training), torch.randn(80, 8), torch.arange(80) % 3
    net.net[0].weight.grad = torch.ones(16, 8)
    net.net[0].register_forward_hook(lambda *_: None)
    before = snapshot(net, X)
    with pytest.raises(raised) if raised else nullcontext():
        assert "cannot_overfit" in fitdoctor.check_network(net, X, y, nn.CrossEntropyLoss()).passed
    assert snapshot(net, X) == before


def test_a_lazy_module_stays_lazy():
    net = nn.Sequential(nn.LazyLinear(16), nn.LazyBatchNorm1d(), nn.Linear(16, 3))
    weight = net[0].weight
    assert not fitdoctor.check_network(net, torch.randn(80, 8), torch.arange(80) % 3, nn.CrossEntropyLoss()).findings
    assert type(net[0]) is nn.LazyLinear
    assert net[0].weight is weight
    assert net[1].has_uninitialized_params()
    assert net(torch.randn(4, 5)).shape == (4, 3)


def test_a_graph_that_waits_for_its_backward_pass_still_works():
    net, X, y = nn.Sequential(nn.Linear(8, 8), nn.Linear(8, 3)), torch.randn(80, 8), torch.arange(80) % 3
    waiting = net(X).sum()
    (expected,) = torch.autograd.grad(net(X).sum(), net[0].weight)
    fitdoctor.check_network(net, X, y, nn.CrossEntropyLoss())
    waiting.backward()
    assert torch.equal(net[0].weight.grad, expected)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_result_depends_on_the_seed_and_not_on_the_callers_mode(mode):
    arguments = Awkward(), torch.randn(80, 8), torch.arange(80) % 3, nn.CrossEntropyLoss()
    first = fitdoctor.check_network(*arguments)
    with mode():
        torch.rand(1)
        assert fitdoctor.check_network(*arguments) == first
    assert fitdoctor.check_network(*arguments, seed=1) != first
