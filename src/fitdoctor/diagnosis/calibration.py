"""Probabilities that lean toward a class, as class weights and resampling leave them."""

import numpy as np

from fitdoctor._core.exceptions import listed
from fitdoctor._core.formatting import figure
from fitdoctor._core.margins import SECOND_FAULT
from fitdoctor._core.metrics import metric_label
from fitdoctor._core.results import Code, Finding
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._evaluation.evaluator import Evaluator
from fitdoctor._evaluation.gains import relative_gain
from fitdoctor._search.probabilities import recalibrated, scores_probabilities
from fitdoctor.checks import Checked

LEAST_EXCESS = 1.2  # times a class's true share, for its mean probability


def check_calibration(evaluator: Evaluator, user_model: Evaluation, rebalanced_by: str, harms: bool) -> Checked:
    """With `harms`, a refit has shown that the rebalancing costs much."""
    shifted = recalibrated(evaluator, user_model, slope=False) if scores_probabilities(evaluator.metric) else None
    if shifted is None or evaluator.classes is None:
        return Checked([], set())
    dev, gain = evaluator.split.dev_table.take(evaluator.rows_of(user_model)), relative_gain(shifted, user_model)
    said = np.average(np.asarray(user_model.outputs), axis=0, weights=dev.weights)
    seen = np.average(dev.y[:, None] == evaluator.classes, axis=0, weights=dev.weights)
    worst = int(np.argmax(said - seen))
    leans = gain.value >= SECOND_FAULT and gain.low > 0 and said[worst] > LEAST_EXCESS * seen[worst]
    if not (leans or harms):
        return Checked([], {Code.MISCALIBRATED})
    corrected, label = recalibrated(evaluator, user_model) or shifted, metric_label(evaluator.metric.name)
    fix = "Calibrate them, or train on rows with the dev set's shares of the classes."
    if evaluator.split.has_user_dev:  # the remedy calibrates on training rows, which may not lean that way
        fix = "Calibrate them on rows like the dev set's, or train on more such rows."
    if rebalanced_by:
        fix = f"That comes of {rebalanced_by}. Remove it, and choose a threshold for decisions instead."
    message = (
        f"The model gives {listed(evaluator.classes[[worst]])} a mean probability of {said[worst]:.1%}, but it is "
        f"{seen[worst]:.1%} of the dev rows. With the same ranking and calibrated probabilities, its "
        f"{label} would be {figure(corrected.error)}, not {figure(user_model.error)}. {fix}"
    )
    return Checked([Finding(Code.MISCALIBRATED.value, message, undermines=bool(rebalanced_by))], {Code.MISCALIBRATED})
