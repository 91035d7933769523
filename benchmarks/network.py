"""How many times faster the network trains than scikit-learn's MLP and PyTorch on the CPU.

    python benchmarks/speed.py small_network wide_network

All train the same architecture with Adam in float32, for the same steps. The contenders take turns, so that a
busy machine slows them alike, and each one's best time counts. PyTorch takes part where it is installed.
On a busy machine set OMP_NUM_THREADS=1, or the contenders' threads spend their time waiting for each other.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import fitdoctor

ROUNDS = 5
TRAIN_ROWS, DEV_ROWS, COLUMNS, CLASSES = 40_000, 10_000, 32, 4
RATE = 1e-3

Predictor = Callable[[np.ndarray], np.ndarray]


class Case(NamedTuple):
    hidden: tuple[int, ...]
    batch: int
    epochs: int


CASES = {"small": Case((64, 64), batch=64, epochs=10), "wide": Case((512, 512), batch=512, epochs=2)}


def fit_ours(case: Case, X: np.ndarray, y: np.ndarray) -> Predictor:
    model = fitdoctor.NeuralClassifier(
        case.hidden,
        init="xavier",  # as scikit-learn starts
        l2=0,
        learning_rate=RATE,
        batch_size=case.batch,
        epochs=case.epochs,
        early_stopping=False,
        random_state=0,
    )
    return model.fit(X, y).predict_proba


def fit_scikit_learn(case: Case, X: np.ndarray, y: np.ndarray) -> Predictor:
    model = MLPClassifier(
        case.hidden, alpha=0, learning_rate_init=RATE, batch_size=case.batch, max_iter=case.epochs, random_state=0
    )
    return model.fit(X, y).predict_proba


def fit_pytorch(case: Case, X: np.ndarray, y: np.ndarray) -> Predictor:
    import torch

    torch.manual_seed(0)
    layers = []
    for fan_in, fan_out in pairwise((COLUMNS, *case.hidden, CLASSES)):
        layers += [torch.nn.Linear(fan_in, fan_out), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(model.parameters(), lr=RATE, fused=True)
    inputs, labels = torch.as_tensor(X), torch.as_tensor(y)
    for _ in range(case.epochs):
        for rows in torch.split(torch.randperm(len(labels)), case.batch):
            loss = torch.nn.functional.cross_entropy(model(inputs[rows]), labels[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return lambda new: model(torch.as_tensor(new)).double().softmax(dim=1).detach().numpy()


def race(name: str) -> Iterator[str]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    X, y = make_classification(TRAIN_ROWS + DEV_ROWS, COLUMNS, n_informative=20, n_classes=CLASSES, random_state=0)
    X = StandardScaler().fit_transform(X).astype(np.float32)
    contenders = {"fitdoctor": fit_ours, "scikit-learn": fit_scikit_learn}
    if find_spec("torch"):
        contenders["PyTorch"] = fit_pytorch
    best, losses = dict.fromkeys(contenders, np.inf), {}
    for _ in range(ROUNDS):
        for contender, fit in contenders.items():
            started = time.perf_counter()
            predict = fit(CASES[name], X[:TRAIN_ROWS], y[:TRAIN_ROWS])
            best[contender] = min(best[contender], time.perf_counter() - started)
            losses[contender] = log_loss(y[TRAIN_ROWS:], predict(X[TRAIN_ROWS:]))
    for peer in list(contenders)[1:]:
        speed, loss = best[peer] / best["fitdoctor"], losses["fitdoctor"] / losses[peer]
        yield f"{speed:.2f} times as fast as {peer}, at {loss:.2f} times its dev loss"
