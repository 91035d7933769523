"""Which rows are the worst, and which of them likely have a wrong label."""

import numpy as np

from fitdoctor._core.types import FloatArray, IntArray
from fitdoctor.errors.inputs import Predictions
from fitdoctor.errors.residuals import bands_of

ODDS = 5  # by which another class must beat the label
UNUSUAL = 0.2  # times the label's mean probability in its class, so that a class that is merely hard is spared
CONVINCING = 0.6  # times the rival's mean probability in its own class, so that a row like no class is spared
FAR = 5  # times the residual that nine in ten similar predictions stay under: 8 standard deviations of normal noise
ROWS_PER_SCALE = 100


def worst_first(rows: Predictions) -> IntArray:
    """Wrong rows by the model's confidence, or else at random, so that the first are a fair sample of them.

    The order takes no seed: a tag file must meet the same rows again.
    """
    if rows.proba is not None:
        own, rival = _own_and_rival(rows.proba, rows.true)
        confidence = rival.max(axis=1) - own
    elif rows.scores is not None:
        confidence = np.where(rows.true == rows.positive, -1, 1) * (rows.scores - np.median(rows.scores))
    else:
        confidence = np.zeros(len(rows))
    shuffled = np.random.default_rng(0).permutation(len(rows))
    return shuffled[np.lexsort((-confidence[shuffled], -rows.losses[shuffled]))]


def suspects(rows: Predictions) -> IntArray | None:
    """Likeliest first. None for classes without probabilities."""
    if not rows.classes:
        doubt = _far_residuals(rows)
    elif rows.proba is not None:
        doubt = _confident_disagreement(rows.proba, rows.true)
    else:
        return None
    doubted = np.flatnonzero(doubt)
    return doubted[np.argsort(-doubt[doubted], kind="stable")]


def _own_and_rival(proba: FloatArray, true: IntArray) -> tuple[FloatArray, FloatArray]:
    rival, each = proba.copy(), np.arange(len(true))
    rival[each, true] = 0
    return proba[each, true], rival


def _confident_disagreement(proba: FloatArray, true: IntArray) -> FloatArray:
    """Each class is judged by its own usual confidence, as in confident learning (Northcutt, Jiang and Chuang)."""
    own, rivals = _own_and_rival(proba, true)
    usual = np.bincount(true, own, proba.shape[1]) / np.maximum(np.bincount(true, minlength=proba.shape[1]), 1)
    rival = rivals.max(axis=1)
    doubted = (rival > ODDS * own) & (own < UNUSUAL * usual[true]) & (rival > CONVINCING * usual[rivals.argmax(axis=1)])
    return np.where(doubted, rival - own, 0.0)


def _far_residuals(rows: Predictions) -> FloatArray:
    sizes, doubt = np.abs(rows.true - rows.predicted), np.zeros(len(rows))
    least = np.quantile(sizes, 0.9, method="lower")  # or a band that is nearly exact would doubt the smallest slip
    for band in bands_of(rows.predicted, ROWS_PER_SCALE, np.random.default_rng(0)):
        if scale := max(least, np.quantile(sizes[band], 0.9, method="lower")):
            doubt[band] = sizes[band] / scale
    return np.where(doubt > FAR, doubt, 0.0)
