import gc

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quick_collections():
    """Each fit starts with a collection, which would otherwise walk all that the other tests have imported."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def ridge():
    def train(X, y, *, weight_decay=1e4):
        X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float).ravel()
        mean, level = X.mean(0), y.mean()
        gram = (X - mean).T @ (X - mean) + weight_decay * np.eye(X.shape[1])
        weights = np.linalg.solve(gram, (X - mean).T @ (y - level))
        return lambda X: (np.asarray(X, dtype=float) - mean) @ weights + level

    return train


@pytest.fixture(scope="session")
def line():
    """600 rows whose target is linear, with noise of variance 1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4))
    return X, X @ [3.0, -2.0, 1.0, 0.0] + rng.normal(size=600)
