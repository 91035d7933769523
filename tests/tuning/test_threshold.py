import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve, precision_score, recall_score

import fitdoctor

X, y = make_classification(22_000, 4, weights=[0.92], class_sep=0.8, n_clusters_per_class=1, random_state=2)
OLD, NEW = slice(2000), slice(2000, None)


def tuned(**goal):
    return fitdoctor.tune(X[OLD], y[OLD], LogisticRegression(), n_jobs=1, **goal)


def test_all_open_rows_choose_and_less_confidence_buys_recall():
    sure, bold = (tuned(min_precision=0.6, **each) for each in ({}, {"confidence": 0.5}))
    assert "out-of-fold predictions of 1,600 rows" in " ".join(sure.notes)
    assert sure.trained_rows == 1600
    assert "50% confidence" in bold.threshold.goal
    precisions, recalls, _ = precision_recall_curve(y[NEW], bold.model.predict_proba(X[NEW])[:, 1])
    assert precision_score(y[NEW], sure.model.predict(X[NEW])) >= 0.6
    recall = [recall_score(y[NEW], each.model.predict(X[NEW])) for each in (sure, bold)]
    assert 0.75 * recalls[precisions >= 0.6].max() < recall[0] < recall[1]


def test_the_cost_is_measured_and_printed():
    result = tuned(costs=(1, 8))
    flagged, cost = result.model.predict(X[NEW]), result.threshold.metrics["cost"]
    assert cost.low < np.mean((flagged > y[NEW]) + 8 * (flagged < y[NEW])) < cost.high
    assert f"The cost is {cost}" in " ".join(str(result).split())


@pytest.mark.parametrize("confidence", [0.3, 1, 95, "high"])
def test_a_confidence_out_of_range_is_refused(confidence):
    with pytest.raises(fitdoctor.InputError, match="confidence"):
        tuned(min_recall=0.9, confidence=confidence)
