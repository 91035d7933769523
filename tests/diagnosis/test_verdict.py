"""Which gains are evidence of a fault."""

import pytest
from sklearn.datasets import make_blobs

import fitdoctor
from fitdoctor._core.estimate import Estimate
from fitdoctor._core.remedies import ENSEMBLE, FEWER_FEATURES
from fitdoctor.diagnosis.verdict import shows_a_fault


@pytest.mark.parametrize(
    ("kind", "gain", "expected"),
    [
        (FEWER_FEATURES, Estimate(0.052, 0.03, 0.08), True),
        (FEWER_FEATURES, Estimate(0.045, 0.03, 0.06), False),
        (ENSEMBLE, Estimate(0.052, 0.03, 0.08), False),
        (ENSEMBLE, Estimate(0.07, 0.055, 0.085), True),
        (ENSEMBLE, Estimate(0.12, 0.02, 0.22), True),
    ],
)
def test_a_blend_must_gain_surely_or_much_to_show_a_fault(kind, gain, expected):
    assert shows_a_fault(kind, gain) == expected


def test_a_lower_penalty_is_never_called_more_regularised():
    X, y = make_blobs(100, n_features=200, centers=3, cluster_std=18, random_state=0)
    diagnosis = fitdoctor.diagnose(X, y, fitdoctor.LinearClassifier(l2=1.0), max_fits=6, n_jobs=1)
    assert diagnosis.remedies[0].title.startswith("Lower the penalty")
    assert diagnosis.remedies[0].cures == "variance"
    assert "more regularised" not in diagnosis.reason
