import re

import numpy as np
import pytest
from sklearn import metrics

from fitdoctor import InputError
from fitdoctor.errors.thresholds import Goal, choose_threshold


def scored(count, seed=0):
    rng = np.random.default_rng(seed)
    proba = rng.beta(0.4, 1.6, count)
    return rng.random(count) < proba, proba


@pytest.mark.parametrize("weighted", [False, True])
def test_the_best_f1_is_the_best_of_scikit_learns_curve(weighted):
    y, proba = scored(600)
    weights = np.random.default_rng(1).random(600) if weighted else None
    precision, recall, _ = metrics.precision_recall_curve(y, proba, sample_weight=weights)
    y_pred = proba > choose_threshold(y, proba, Goal(), weights=weights).value
    best = np.max(2 * precision * recall / (precision + recall + 1e-15))
    assert metrics.f1_score(y, y_pred, sample_weight=weights) == pytest.approx(best)


def test_the_quality_is_not_flattered_by_the_choice():
    new_y, new_proba = scored(100_000, 999)
    reported, in_sample = [], []
    for seed in range(60):
        y, proba = scored(120, seed)
        chosen = choose_threshold(y, proba, Goal())
        new = 2 * np.sum(new_y & (new_proba > chosen.value)) / (new_y.sum() + np.sum(new_proba > chosen.value))
        reported.append(chosen.f1 - new)
        in_sample.append(metrics.f1_score(y, proba > chosen.value) - new)
    assert abs(np.mean(reported)) < 0.025 < np.mean(in_sample)


@pytest.mark.parametrize(("name", "least"), [("recall", 0.9), ("precision", 0.6)])
def test_a_requirement_holds_on_new_rows(name, least):
    y, proba = scored(100_000, 999)
    cuts = [choose_threshold(*scored(1000, seed), Goal(**{f"min_{name}": least})).value for seed in range(40)]
    reached = np.array([np.mean(proba[y] > cut) if name == "recall" else np.mean(y[proba > cut]) for cut in cuts])
    assert np.mean(reached >= least) >= 0.9
    assert reached.mean() < least + 0.1


def test_costs_give_the_bayes_threshold_and_its_cost():
    y, proba = scored(30_000)
    chosen = choose_threshold(y, proba, Goal(costs=(1, 4)))
    assert chosen.value == pytest.approx(1 / 5, abs=0.05)
    assert chosen.metrics["cost"].value == pytest.approx(np.minimum(1 - proba, 4 * proba).mean(), abs=0.02)


@pytest.mark.parametrize("min_recall", [None, 0.9])
def test_a_refusal_names_a_precision_that_is_then_accepted(min_recall):
    y, proba = scored(3000)
    with pytest.raises(InputError, match="best reachable precision") as refusal:
        choose_threshold(y, proba.round(1).clip(max=0.5), Goal(min_recall, 0.95))
    offered = float(re.search(r"count on (0\.\d+)", str(refusal.value))[1])
    assert not choose_threshold(y, proba.round(1).clip(max=0.5), Goal(min_recall, offered)).notes


def test_a_few_lucky_rows_do_not_reach_a_precision():
    y = np.r_[np.random.default_rng(0).random(997) < 0.1, [True] * 3]
    with pytest.raises(InputError, match="precision"):
        choose_threshold(y, np.arange(1000), Goal(min_precision=0.9))


@pytest.mark.parametrize("goal", [Goal(min_recall=0.95), Goal(min_precision=0.95)])
def test_too_few_rows_to_promise_is_said(goal):
    chosen = choose_threshold(np.arange(20) >= 12, np.arange(20) - 5.0, goal)
    assert chosen.value == 6.5
    assert "too few to promise" in chosen.notes[0]


@pytest.mark.parametrize(("costs", "side"), [((1, 1000), "positive"), ((1000, 1), "negative")])
def test_a_threshold_that_predicts_one_class_is_said(costs, side):
    rng = np.random.default_rng(0)
    scores = rng.integers(4, size=500) / 4
    chosen = choose_threshold(rng.random(500) < 0.3, scores, Goal(costs=costs))
    assert chosen.one_class
    assert f"every row is {side}" in chosen.notes[0]
    assert set(scores > chosen.value) == {side == "positive"}


@pytest.mark.parametrize("goal", [{"min_recall": 90}, {"min_precision": 0}, {"costs": (0, 0)}, {"costs": (1, -1)}])
def test_a_goal_is_checked(goal):
    with pytest.raises(InputError):
        Goal(**goal)
