"""Which gains are evidence of a fault."""

import pytest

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
