"""How many folds a slow model is diagnosed on."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import fitdoctor
from fitdoctor._evaluation import first_fits


@pytest.mark.parametrize(("slow_seconds", "rare_share", "folds"), [(0, 0.5, 3), (0, 0.05, 5), (3, 0.5, 5)])
def test_a_slow_model_gets_only_the_folds_that_it_needs(monkeypatch, slow_seconds, rare_share, folds):
    monkeypatch.setattr(first_fits, "SLOW_SECONDS", slow_seconds)
    X = np.random.default_rng(0).random((2500, 1))
    found = fitdoctor.diagnose(X, X[:, 0] < rare_share, RandomForestClassifier(2, random_state=0), n_jobs=1)
    assert (found.run.folds, found.run.dev_rows) == (folds, 400 * folds)
    assert ("Its fits are slow, so the diagnosis uses 3 of 5 folds." in found.notes) == (folds == 3)
    assert not found.cut
