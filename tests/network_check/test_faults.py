"""Small networks, healthy and with planted faults. Each case returns the arguments of `check_network`."""

from functools import cache, partial
from types import SimpleNamespace

import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris

import fitdoctor

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

CE, MSE, BCE = nn.CrossEntropyLoss(), nn.MSELoss(), nn.BCEWithLogitsLoss()


class Custom(nn.Module):
    """`forward(self, *inputs)` over named layers."""

    def __init__(self, forward, **layers):
        super().__init__()
        self.run = forward
        for name, layer in layers.items():
            setattr(self, name, layer)

    def forward(self, *inputs):
        return self.run(self, *inputs)


def apply(function):
    return Custom(lambda _, x: function(x))


@cache
def digits(*shape):
    X, y = load_digits(return_X_y=True)
    return torch.tensor((X - X.mean()) / X.std(), dtype=torch.float32).reshape(-1, *shape or [64]), torch.tensor(y)


def table(load, scaled=True):
    X, y = load(return_X_y=True)
    return (X - X.mean(0)) / X.std(0) if scaled else X, y


def amounts(scale=1.0, offset=0.0):
    X, y = table(load_diabetes)
    return X, (offset + scale * (y - y.mean()) / y.std())[:, None]


def binary(share=0.5):
    return digits()[0], (torch.rand(1797, 1) < share).float()


def tokens():
    ids = torch.randint(1, 500, (300, 12))
    return ids, ids[:, 0] % 3


def mlp(depth=2, act=nn.ReLU, last=(), inputs=64, outputs=10, width=64):
    hidden = [each for k in range(depth) for each in (nn.Linear(width if k else inputs, width), act())]
    return nn.Sequential(*hidden, nn.Linear(width, outputs), *last)


def initialised(net, weight=None, bias=None):
    for layer in net.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            for change, values in ((weight, layer.weight), (bias, layer.bias)):
                if change:
                    change(values)
    return net


def cnn(norm=nn.BatchNorm2d):
    blocks = [(nn.Conv2d(a, b, 3, padding=1), norm(b), nn.ReLU(inplace=True)) for a, b in ((1, 8), (8, 16), (16, 16))]
    return nn.Sequential(*sum(blocks, ()), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 10))


def residual(depth=8, scale=1.0):
    def block():
        gamma = nn.Parameter(torch.full((64,), scale))
        branch = nn.Sequential(nn.LayerNorm(64), *mlp(1, nn.GELU, outputs=64))
        return Custom(lambda m, x: x + m.gamma * m.branch(x), branch=branch, gamma=gamma)

    return nn.Sequential(nn.Linear(64, 64), *(block() for _ in range(depth)), nn.Linear(64, 10))


def recurrent(kind=nn.LSTM, arrange=lambda x: x, pick=lambda h: h[:, -1], **options):
    return Custom(lambda m, x: m.out(pick(m.rnn(arrange(x))[0])), rnn=kind(8, 32, **options), out=nn.Linear(32, 10))


def transformer(batch_first=True, outputs=3, pool=lambda h: h.mean(1), **options):
    layer = nn.TransformerEncoderLayer(32, 4, 64, batch_first=batch_first, **options)
    encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
    return nn.Sequential(nn.Embedding(500, 32, padding_idx=0), encoder, apply(pool), nn.Linear(32, outputs))


def changed(net, change):
    change(net)
    return net


def tied():
    net = transformer(outputs=500, pool=lambda h: h)
    nn.init.normal_(net[0].weight, std=0.02)
    net[-1].weight = net[0].weight
    ids = tokens()[0]
    return net, ids, ids.roll(-1, 1), lambda out, y: F.cross_entropy(out.flatten(0, 1), y.flatten())


def two_layers(forward, **more):
    return Custom(forward, a=nn.Linear(64, 64), b=nn.Linear(64, 10), **more)


def with_nan():
    X, y = digits()
    return mlp(), X.index_put((torch.tensor(900), torch.tensor(5)), torch.tensor(torch.nan)), y, CE


def checkpointed(reentrant):
    run = partial(pytest.importorskip("torch.utils.checkpoint").checkpoint, use_reentrant=reentrant)
    return two_layers(lambda m, x: m.b(run(m.c, m.a(x))), c=mlp(1, outputs=64))


def experts():
    def forward(m, x):
        weight, chosen = m.gate(x).softmax(1).max(1)
        out = torch.zeros(len(x), 10)
        for k in chosen.unique():
            out[chosen == k] = m.parts[k](x[chosen == k]) * weight[chosen == k, None]
        return out

    return Custom(forward, gate=nn.Linear(64, 20), parts=nn.ModuleList(mlp(1) for _ in range(20)))


def focal(out, y):
    each = F.cross_entropy(out, y, reduction="none")
    return ((1 - torch.exp(-each)) ** 2 * each).mean()


def pinball(out, y):
    quantiles = torch.tensor([0.1, 0.5, 0.9])
    return torch.maximum(quantiles * (y - out), (quantiles - 1) * (y - out)).mean()


def on_digits(make, loss=CE, shape=()):
    return lambda: (make(), *digits(*shape), loss)


IMAGES, SEQUENCES = (1, 8, 8), (8, 8)
regressor = partial(mlp, inputs=10, outputs=1)

HEALTHY = {
    "mlp": on_digits(mlp),
    "eight layers": on_digits(partial(mlp, 8)),
    "narrow": on_digits(partial(mlp, 3, width=8)),
    "he": on_digits(lambda: initialised(mlp(12), nn.init.kaiming_normal_, nn.init.zeros_)),
    "tanh": on_digits(partial(mlp, 4, nn.Tanh)),
    "sigmoid": on_digits(partial(mlp, 2, nn.Sigmoid)),
    "dropout": on_digits(partial(mlp, 3, lambda: nn.Sequential(nn.ReLU(), nn.Dropout(0.5)))),
    "batch statistics": on_digits(partial(mlp, 2, partial(nn.BatchNorm1d, 64, track_running_stats=False))),
    "cnn": on_digits(cnn, shape=IMAGES),
    "cnn without norm": on_digits(partial(cnn, nn.Identity), shape=IMAGES),
    "frozen backbone": on_digits(lambda: changed(cnn(nn.Identity), lambda n: n[:-1].requires_grad_(False)), CE, IMAGES),
    "residual": on_digits(residual),
    "zero residual scale": on_digits(partial(residual, scale=0.0)),
    "layer scale, frozen stem": on_digits(lambda: changed(residual(4, 1e-6), lambda n: n[0].requires_grad_(False))),
    "zero last layer": on_digits(lambda: changed(residual(2, 0.0), lambda n: nn.init.zeros_(n[-1].weight))),
    "lstm": on_digits(partial(recurrent, batch_first=True, num_layers=2, dropout=0.2), shape=SEQUENCES),
    "gru, time first": on_digits(
        partial(recurrent, nn.GRU, lambda x: x.transpose(0, 1), lambda h: h[-1]), CE, SEQUENCES
    ),
    "tuple output": lambda: (nn.LSTM(8, 8, batch_first=True), digits(8, 8)[0], digits(8, 8)[0].tanh() / 2, MSE),
    "transformer": lambda: (transformer(), *tokens(), F.cross_entropy),
    "pre-norm transformer": lambda: (transformer(norm_first=True, activation="gelu"), *tokens(), CE),
    "tied language model": tied,
    "sparse embedding": lambda: (
        nn.Sequential(nn.EmbeddingBag(9999, 16, sparse=True), nn.Linear(16, 3)),
        *tokens(),
        CE,
    ),
    "log_softmax, nll": on_digits(partial(mlp, last=[nn.LogSoftmax(1)]), nn.NLLLoss()),
    "log_softmax, cross-entropy": on_digits(partial(mlp, last=[nn.LogSoftmax(1)])),
    "softmax, log, nll": on_digits(partial(mlp, last=[nn.Softmax(1)]), lambda p, y: F.nll_loss((p + 1e-9).log(), y)),
    "label smoothing": on_digits(mlp, nn.CrossEntropyLoss(label_smoothing=0.3)),
    "summed": on_digits(mlp, nn.CrossEntropyLoss(reduction="sum")),
    "unreduced": on_digits(mlp, nn.CrossEntropyLoss(reduction="none")),
    "focal": on_digits(mlp, focal),
    "hinge": on_digits(mlp, nn.MultiMarginLoss()),
    "sigmoid, bce": lambda: (mlp(outputs=1, last=[nn.Sigmoid()]), *binary(), nn.BCELoss()),
    "imbalanced": lambda: (mlp(outputs=1), *binary(0.01), BCE),
    "sorted classes, linear": lambda: (nn.Linear(4, 3), *table(load_iris, scaled=False), CE),
    "linear regression": lambda: (nn.Linear(10, 1), *amounts(), MSE),
    "targets in the hundreds": lambda: (regressor(), *amounts(77, 152), nn.L1Loss()),
    "quantiles": lambda: (regressor(outputs=3), *amounts(), pinball),
    "autoencoder": lambda: (mlp(1, width=4, act=nn.Tanh, outputs=64), digits()[0], digits()[0], MSE),
    "scales its input": lambda: (nn.Sequential(apply(lambda x: x / 255), mlp()), 255 * digits()[0], digits()[1], CE),
    "fills in NaN": lambda: (nn.Sequential(apply(torch.nan_to_num), mlp()), *with_nan()[1:]),
    "spare head": on_digits(lambda: two_layers(lambda m, x: m.b(m.a(x)), aux_head=nn.Linear(64, 2))),
    "object with logits": on_digits(lambda: two_layers(lambda m, x: SimpleNamespace(logits=m.b(m.a(x))))),
    "experts": on_digits(experts),
    "shared layer": on_digits(lambda: two_layers(lambda m, x: m.b(m.a(m.a(x).relu()).relu()))),
    "checkpoint": on_digits(partial(checkpointed, False)),
    "reentrant checkpoint": on_digits(partial(checkpointed, True)),
    "spectral norm": on_digits(lambda: changed(mlp(), lambda n: nn.utils.parametrizations.spectral_norm(n[0]))),
    "lazy": on_digits(lambda: nn.Sequential(nn.LazyLinear(32), nn.LazyBatchNorm1d(), nn.ReLU(), nn.LazyLinear(10))),
    "segmentation": lambda: (
        nn.Sequential(*cnn()[:-3], nn.Conv2d(16, 2, 1)),
        digits(*IMAGES)[0],
        (digits(8, 8)[0] > 0).long(),
        CE,
    ),
    "deep batch norm": on_digits(partial(mlp, 20, lambda: nn.Sequential(nn.BatchNorm1d(64), nn.ReLU()))),
    "one input": lambda: (mlp(inputs=1, outputs=1), amounts()[0][:, 2:3], amounts()[1], MSE),
    "gaussian": lambda: (
        regressor(outputs=2),
        *amounts(),
        lambda out, y: F.gaussian_nll_loss(out[:, :1], y, out[:, 1:].exp()),
    ),
    "cosine": lambda: (mlp(outputs=64), digits()[0], digits()[0], lambda out, y: -F.cosine_similarity(out, y)),
    "distillation": lambda: (
        mlp(last=[nn.LogSoftmax(1)]),
        digits()[0],
        torch.randn(1797, 10).softmax(1),
        nn.KLDivLoss(reduction="batchmean"),
    ),
    "counts": lambda: (regressor(), amounts()[0], torch.poisson(torch.full((442, 1), 5.0)), nn.PoissonNLLLoss()),
    "multi-label": lambda: (mlp(), digits()[0], torch.rand(1797, 10) < 0.2, BCE),
    "dice": lambda: (
        mlp(outputs=64),
        digits()[0],
        digits()[0] > 0,
        lambda o, y: 1 - 2 * (o.sigmoid() * y).sum() / (o.sigmoid() + y).sum(),
    ),
    "pooled relu as logits": on_digits(
        lambda: nn.Sequential(*cnn()[:6], nn.Conv2d(16, 10, 1), nn.ReLU(), *cnn()[-3:-1]), shape=IMAGES
    ),
    "bfloat16": on_digits(lambda: mlp().bfloat16()),
    "float16": on_digits(lambda: mlp().half()),
    "float64": on_digits(lambda: mlp().double()),
}

# The code that must be found, words that its message must hold, and the case.
FAULTY = {
    "deep sigmoids": ("vanishing_gradients", "'0'", on_digits(partial(mlp, 8, nn.Sigmoid))),
    "tiny weights": (
        "vanishing_gradients",
        "'0'",
        on_digits(lambda: initialised(mlp(6), partial(nn.init.normal_, std=0.01))),
    ),
    "large weights": ("exploding_gradients", "Linear", on_digits(lambda: initialised(mlp(6), nn.init.normal_))),
    "negative biases": (
        "dead_units",
        "'0'",
        on_digits(lambda: initialised(mlp(), bias=lambda b: nn.init.constant_(b, -10))),
    ),
    "dead channels": (
        "dead_units",
        "'3'",
        on_digits(lambda: changed(cnn(), lambda n: nn.init.constant_(n[4].bias, -20)), CE, IMAGES),
    ),
    "functional relu": ("dead_units", "'a'", on_digits(lambda: two_layers(lambda m, x: m.b(F.relu(m.a(x) - 9))))),
    "zero weights": ("dead_units", "'0'", on_digits(lambda: initialised(mlp(), nn.init.zeros_, nn.init.zeros_))),
    "softmax": ("double_softmax", "'5' (Softmax)", on_digits(partial(mlp, last=[nn.Softmax(1)]))),
    "functional softmax": (
        "double_softmax",
        "Custom.forward",
        on_digits(lambda: two_layers(lambda m, x: m.b(m.a(x)).softmax(-1)), lambda out, y: F.cross_entropy(out, y)),
    ),
    "softmax, nll": ("double_softmax", "log_softmax", on_digits(partial(mlp, last=[nn.Softmax(1)]), F.nll_loss)),
    "sigmoid, bce with logits": (
        "double_softmax",
        "sigmoid",
        lambda: (mlp(outputs=1, last=[nn.Sigmoid()]), *binary(), BCE),
    ),
    "logits, nll": ("initial_loss", "log_softmax", on_digits(mlp, nn.NLLLoss())),
    "overconfident": (
        "initial_loss",
        "'4'",
        on_digits(lambda: changed(mlp(), lambda n: nn.init.normal_(n[4].weight, std=10))),
    ),
    "huge targets": ("initial_loss", "Standardise y", lambda: (regressor(), *amounts(1e5, 3e5), MSE)),
    "detach": ("no_gradient", "'a'", on_digits(lambda: two_layers(lambda m, x: m.b(m.a(x).detach())))),
    "round": ("no_gradient", "'a'", on_digits(lambda: two_layers(lambda m, x: m.b(m.a(x).round())))),
    "forgotten layer": ("no_gradient", "'a'", on_digits(lambda: two_layers(lambda m, x: m.b(x)))),
    "plain list": (
        "no_gradient",
        "ModuleList",
        on_digits(lambda: two_layers(lambda m, x: m.b(m.c[0](m.a(x))), c=[nn.Linear(64, 64)])),
    ),
    "all frozen": ("no_gradient", "requires_grad_", on_digits(lambda: mlp().requires_grad_(False))),
    "detached loss": ("no_gradient", "the loss", on_digits(mlp, lambda out, y: CE(out.detach(), y))),
    "in place": ("no_gradient", "in-place", on_digits(lambda: two_layers(lambda m, x: m.b(m.a(x).sigmoid().mul_(2))))),
    "softmax over rows": ("rows_mixed", "'1' (Softmax)", on_digits(partial(mlp, act=partial(nn.Softmax, 0)))),
    "lstm over rows": ("rows_mixed", "batch_first=True", on_digits(recurrent, shape=SEQUENCES)),
    "attention over rows": ("rows_mixed", "batch_first=True", lambda: (transformer(batch_first=False), *tokens(), CE)),
    "view for transpose": (
        "rows_mixed",
        "reshape",
        on_digits(partial(recurrent, nn.GRU, lambda x: x.view(8, -1, 8), lambda h: h[-1]), CE, SEQUENCES),
    ),
    "mean over rows": ("rows_mixed", "`mean`", on_digits(lambda: nn.Sequential(apply(lambda x: x - x.mean(0)), mlp()))),
    "reshape with batch norm": (
        "rows_mixed",
        "reshape",
        on_digits(lambda: nn.Sequential(apply(lambda x: x.transpose(0, 2).reshape(x.shape)), cnn()), CE, IMAGES),
    ),
    "broadcast": ("shape_mismatch", "(61, 61)", lambda: (regressor(), amounts()[0], amounts()[1][:, 0], MSE)),
    "broadcast by hand": (
        "shape_mismatch",
        "(61, 61)",
        lambda: (regressor(), amounts()[0], amounts()[1][:, 0], lambda out, y: ((out - y) ** 2).mean()),
    ),
    "refused shape": ("shape_mismatch", "reshape", lambda: (mlp(outputs=1), digits()[0], digits()[1] % 2.0, BCE)),
    "too few outputs": ("shape_mismatch", "0 to 9", on_digits(partial(mlp, outputs=9))),
    "raw pixels": (
        "unscaled_features",
        "'0' (Conv2d)",
        lambda: (cnn(), torch.randint(256, (99, 1, 8, 8), dtype=torch.uint8), digits()[1][:99], CE),
    ),
    "raw columns": (
        "unscaled_features",
        "Column 23",
        lambda: (mlp(inputs=30, outputs=2), *table(load_breast_cancer, scaled=False), CE),
    ),
    "nan input": ("diverged", "column 5", with_nan),
    "log of negatives": ("diverged", "`log` in layer '1'", on_digits(partial(mlp, act=lambda: apply(torch.log)))),
    "root of zero": (
        "diverged",
        "gradient",
        on_digits(partial(mlp, act=lambda: apply(lambda x: (x * (x > 0)).sqrt()))),
    ),
    "bounded output": ("cannot_overfit", "sigmoid", lambda: (regressor(last=[nn.Sigmoid()]), *amounts(3, 5), MSE)),
    "ignores its input": ("cannot_overfit", "", on_digits(lambda: nn.Sequential(apply(torch.ones_like), mlp()))),
    "equal weights": (
        "dead_units",
        "same weights",
        on_digits(lambda: initialised(mlp(act=nn.Tanh), partial(nn.init.constant_, val=0.01), nn.init.zeros_)),
    ),
    "relu on the output": ("cannot_overfit", "relu", lambda: (regressor(last=[nn.ReLU()]), *amounts(1, -1), MSE)),
    "only a bias learns": (
        "cannot_overfit",
        "",
        on_digits(lambda: changed(mlp().requires_grad_(False), lambda n: n[4].bias.requires_grad_())),
    ),
    "relu on the logits": ("dead_units", "'5' (ReLU)", on_digits(partial(mlp, last=[nn.ReLU()]))),
    "targets of -1 and 1": ("initial_loss", "-1 to 1", lambda: (mlp(outputs=1), digits()[0], 2 * binary()[1] - 1, BCE)),
    "mask of 255": ("initial_loss", "0 to 255", lambda: (mlp(outputs=1), digits()[0], 255 * binary()[1], BCE)),
    "target first": ("initial_loss", "output first", lambda: (mlp(outputs=1), *binary(), lambda out, y: BCE(y, out))),
    "wrong sign": ("initial_loss", "sign", on_digits(mlp, lambda out, y: out.log_softmax(1)[range(len(y)), y].mean())),
    "softmax of one": (
        "shape_mismatch",
        "'5' (Softmax)",
        lambda: (mlp(outputs=1, last=[nn.Softmax(1)]), *binary(), nn.BCELoss()),
    ),
    "plain tensor": (
        "no_gradient",
        "'scale'",
        on_digits(lambda: two_layers(lambda m, x: m.b(m.a(x * m.scale)), scale=torch.ones(64, requires_grad=True))),
    ),
    "forgotten classifier": (
        "no_gradient",
        "'classifier'",
        on_digits(lambda: Custom(lambda m, x: m.a(x), a=nn.Linear(64, 32), classifier=nn.Linear(32, 10))),
    ),
    "clamped logits": ("cannot_overfit", "'5'", on_digits(partial(mlp, last=[nn.Tanh()]))),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_network_raises_no_alarm(name):
    torch.manual_seed(0)
    check = fitdoctor.check_network(*HEALTHY[name]())
    assert not check.findings
    assert {"no_gradient", "rows_mixed", "dead_units", "vanishing_gradients"} <= set(check.passed)


@pytest.mark.parametrize("name", FAULTY)
def test_a_planted_fault_is_found_and_located(name, monkeypatch):
    torch.manual_seed(0)
    code, words, case = FAULTY[name]
    if code != "cannot_overfit":  # a broken network would take all of its steps
        monkeypatch.setattr("fitdoctor.network_check.overfit.STEPS", 5)
    check = fitdoctor.check_network(*case())
    assert words in {finding.code: finding.message for finding in check.findings}[code]
    assert code not in check.passed


@pytest.mark.parametrize("forgotten", [True, False])
def test_dropout_that_stays_on_in_eval_mode_is_noted(forgotten):
    net = two_layers(lambda m, x: m.b(F.dropout(m.a(x).relu(), 0.2, forgotten or m.training)))
    check = fitdoctor.check_network(net, *digits(), CE)
    assert not check.findings
    assert any("training=self.training" in note for note in check.notes) == forgotten


def test_the_figures_are_those_of_a_plain_backward_pass():
    net, (X, y) = mlp(), (each[:61] for each in digits())
    check, loss = fitdoctor.check_network(net, X, y, CE), CE(net(X), y)
    loss.backward()
    assert check.initial_loss == pytest.approx(loss.item(), rel=1e-5)
    assert [layer.name for layer in check.layers] == ["0", "2", "4"]
    norm = torch.cat([each.grad.flatten() for each in net[0].parameters()]).norm()
    assert check.layers[0].gradient_norm == pytest.approx(norm.item(), rel=1e-4)
    assert check.layers[0].activation_std == pytest.approx(net[0](X).std().item(), rel=1e-4)


def test_a_check_that_was_not_made_is_noted_and_does_not_pass(monkeypatch):
    monkeypatch.setattr("fitdoctor.network_check.overfit.SECONDS", -1)
    check = fitdoctor.check_network(mlp(), *digits(), CE)
    assert not check.findings
    assert "cannot_overfit" not in check.passed
    assert "Not checked for cannot_overfit" in str(check)


def test_a_partial_fit_does_not_pass():
    torch.manual_seed(0)
    check = fitdoctor.check_network(mlp(1, nn.Tanh, width=1), *digits(), CE)
    assert "cannot_overfit" not in check.passed
    assert "neither a full fit nor stuck" in check.notes[0]


def test_a_pooler_that_the_loss_does_not_use_is_only_noted():
    transformers = pytest.importorskip("transformers")
    config = transformers.BertConfig(vocab_size=500, hidden_size=24, intermediate_size=24, num_hidden_layers=1)
    layers = {"bert": transformers.BertModel(config), "out": nn.Linear(24, 3)}
    net = Custom(lambda m, ids: m.out(m.bert(ids).last_hidden_state[:, 0]), **layers)
    check = fitdoctor.check_network(net, *tokens(), CE)
    assert not check.findings
    assert any("bert.pooler.dense" in note for note in check.notes)
