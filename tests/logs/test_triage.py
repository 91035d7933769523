import math

import numpy as np
import pytest

import fitdoctor
from fitdoctor import InputError, triage

# reference, train, train-dev, dev
LADDERS = [
    ((0.02, 0.02, None, 0.13), "high_variance"),
    ((0.05, 0.0, None, 0.13), "high_variance"),
    ((0.02, 0.20, None, 0.21), "high_bias"),
    ((0.02, 0.23, None, 0.21), "high_bias"),
    ((0.01, 0.12, None, 0.25), "high_bias_and_variance"),
    ((0.20, 0.20, None, 0.205), "good_fit"),
    ((0.20, 0.01, None, 0.205), "good_fit"),
    ((0.0, 0.0, None, 0.0), "good_fit"),
    ((0.0, 0.02, 0.03, 0.14), "data_mismatch"),
    ((0.0, 0.09, 0.18, 0.30), "data_mismatch"),
    ((0.0, 0.02, 0.13, 0.14), "high_variance"),
    ((0.06, 0.03, None, 0.04), "inconclusive"),
]


@pytest.mark.parametrize("scale", [1e-6, 1, 100, 1e9])
@pytest.mark.parametrize(("rungs", "verdict"), LADDERS)
def test_the_verdict_is_the_same_on_any_scale(rungs, verdict, scale):
    names = ("reference", "train", "train_dev", "dev")
    errors = {name: scale * error for name, error in zip(names, rungs, strict=True) if error is not None}
    assert triage(**errors).verdict == verdict


@pytest.mark.parametrize(
    ("errors", "advised", "skipped"),
    [
        ({"train": 0.2, "dev": 0.21}, {"richer_model", "less_regularization", "new_features"}, "more_data"),
        ({"train": 0.01, "dev": 0.2}, {"more_data", "more_regularization", "fewer_features"}, "new_features"),
        ({"train": 0.01, "train_dev": 0.02, "dev": 0.2}, {"dev_like_rows", "reweight"}, "more_data"),
    ],
)
def test_remedies_follow_the_fault(errors, advised, skipped):
    found = triage(**errors, reference=0)
    kinds = {remedy.kind for remedy in found.remedies}
    assert advised <= kinds
    assert skipped in {remedy.kind for remedy in found.not_worth_it} - kinds
    assert all(isinstance(r, fitdoctor.Remedy) and r.status == "untested" for r in found.remedies)


def test_both_faults_get_no_opposed_remedies():
    kinds = {remedy.kind for remedy in triage(train=0.1, dev=0.2, reference=0).remedies}
    assert {"richer_model", "more_regularization"} <= kinds
    assert not {"simpler_model", "less_regularization"} & kinds


def test_it_shows_itself_with_its_figures():
    shown = repr(triage(train=np.float32(210), dev=np.array(480.0), reference=190))
    assert shown.startswith("High variance")
    assert "variance is 270, or 56%" in shown


@pytest.mark.parametrize(
    ("train", "dev", "reference", "cause"),
    [
        (-0.1, 0.2, 0, "train error is negative"),
        (0.1, math.nan, 0, "dev error is nan"),
        (0.1, 0.2, math.inf, "reference error is inf"),
        (0.1, [0.2, 0.3], 0, "one number"),
        (0.1, 0.2, None, "one number"),
        (0.1, 0.2, 5, "another scale"),
        (0.1, 0.2, 0.98, "another scale"),
        (0.98, 0.91, 0.99, "accuracies"),
        (85, 84, 99, "accuracies"),
        (0.98, 0.91, 0, "accuracies"),
        (12, 0.2, 0, "one scale"),
    ],
)
def test_bad_figures_are_named(train, dev, reference, cause):
    with pytest.raises(InputError, match=cause):
        triage(train=train, dev=dev, reference=reference)


def test_doubts_are_said_aloud():
    assert "give 5" in triage(train=12, dev=13, reference=0.05).notes[0]
    assert "no fault" in triage(train=0.25, dev=0.2, reference=0).notes[0]
