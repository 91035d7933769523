"""The forms that rows, modules and losses come in, and what is refused."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import fitdoctor

torch = pytest.importorskip("torch")
nn, data = torch.nn, torch.utils.data

X = np.random.default_rng(0).normal(size=(50, 8))
y = np.arange(50) // 17
X32, Y = torch.tensor(X).float(), torch.tensor(y)
PAIRS = data.TensorDataset(X32, Y)
CE = nn.CrossEntropyLoss()


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 3))


class Stream(data.IterableDataset):
    def __iter__(self):
        return zip(X32, Y, strict=True)


class Halves(nn.Module):
    def __init__(self):
        super().__init__()
        self.net = network()

    def forward(self, left, right, scale=1):
        return {"hidden": left, "logits": self.net(scale * torch.cat([left, right], 1))}


class Packed(Halves):
    def forward(self, batch):
        return super().forward(**batch) if isinstance(batch, dict) else super().forward(*batch)


HALVES = {"left": X[:, :4], "right": X32[:, 4:]}
FORMS = {
    "arrays": (network, X, y),
    "lists": (network, X.tolist(), y.tolist()),
    "list of tensors": (network, list(X32), list(Y)),
    "pandas": (network, pd.DataFrame(X, index=range(50, 0, -1)), pd.Series(list("abc"), dtype="category").iloc[y]),
    "polars": (network, pl.DataFrame(X), pl.Series(y)),
    "sparse": (network, sparse.coo_matrix(X), y.astype(np.int32)),
    "fractional labels": (network, X32, y.astype(float)),
    "dataset": (network, PAIRS, None),
    "dataset and its targets": (network, PAIRS, y),
    "dataset without targets": (network, data.TensorDataset(X32), y),
    "list of pairs": (network, list(zip(X, y, strict=True)), None),
    "batch of a loader": (network, [X32, Y], None),
    "loader": (network, data.DataLoader(PAIRS, 4, shuffle=True), None),
    "stream": (network, data.DataLoader(Stream(), 4), None),
    "tuple": (Halves, (*HALVES.values(), 1.0), y),
    "dict": (Halves, HALVES, y),
    "dict with labels": (Halves, HALVES | {"labels": y}, None),
    "dataset of dicts": (Halves, data.StackDataset(left=X[:, :4].tolist(), right=X32[:, 4:], label=y), None),
    "one tuple": (Packed, tuple(HALVES.values()), y),
    "one dict": (Packed, HALVES, y),
    "compiled": (lambda: torch.compile(network()), X, y),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_loss_of_the_plain_tensors(form):
    make, inputs, targets = FORMS[form]
    check = fitdoctor.check_network(make(), inputs, targets, CE)
    assert check.initial_loss == pytest.approx(CE(network()(X32), Y).item(), rel=1e-5)
    assert (check.findings, len(check.passed)) == ((), 11)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_scripted_module_is_checked_as_far_as_it_can_be_seen():
    net = torch.jit.script(nn.Sequential(*network(), nn.Softmax(1))).eval()
    check = fitdoctor.check_network(net, X, y, CE)
    assert [finding.code for finding in check.findings] == ["double_softmax"]
    assert "dead_units" not in check.passed
    assert not net.training


def test_a_module_may_compute_its_own_loss():
    class Own(Halves):
        def forward(self, x, labels):
            return {"loss": CE(logits := self.net(x), labels), "logits": logits}

    check = fitdoctor.check_network(Own(), {"x": X, "labels": y}, None, lambda output, _: output["loss"])
    assert not check.findings
    assert "cannot_overfit" in check.passed


def test_a_conversion_is_said():
    assert "from torch.float64 to torch.float32" in fitdoctor.check_network(network(), X, y, CE).notes[0]


def test_only_a_sample_of_a_huge_array_is_read():
    huge = np.broadcast_to(np.ones(8, np.float32), (10**10, 8))
    check = fitdoctor.check_network(network(), huge, np.broadcast_to(1, 10**10), CE)
    assert check.rows == 61


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((network, X, y, CE), "torch.nn.Module"),
        ((network(), X, y, nn.CrossEntropyLoss), "an instance"),
        ((network(), X, y[1:], CE), "same rows"),
        ((network(), X[:1], y[:1], CE), "at least 2 rows"),
        ((network(), X, None, CE), "holds no targets"),
        ((network(), ["text"] * 50, y, CE), "tokenize"),
        ((network(), X[:, :5], y, CE), r"fails in layer '0' \(Linear\)"),
        ((network(), X, y, lambda output, target: 0.5), "returns a float"),
        ((network(), X, np.eye(3)[y], nn.BCELoss()), "BCEWithLogitsLoss"),
        ((network().to("meta"), X, y, CE), "meta device"),
    ],
)
def test_bad_input_names_the_cause(arguments, words):
    with pytest.raises(fitdoctor.InputError, match=words):
        fitdoctor.check_network(*arguments)


def test_without_torch_the_message_says_what_to_install():
    program = "import sys, fitdoctor; sys.modules['torch'] = None; fitdoctor.check_network(1, 2, 3, 4)"
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert errors.endswith("InputError: check_network needs PyTorch. Install it with: pip install torch\n")
