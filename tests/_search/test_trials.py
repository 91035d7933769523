import numpy as np
import pytest

from fitdoctor._core.bootstrap import Losses
from fitdoctor._core.measurements import Fit, Inputs
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._evaluation.evaluation import Evaluation
from fitdoctor._search.trials import Trial, best_trials


def result(losses, rows=100):
    both = Losses(np.asarray(losses, dtype=float), np.ones(len(losses)))
    return Evaluation((Fit(both, both, None, 0.0, Inputs(1)),), rows)


def best_of(own, *changed):
    own = result(own)
    trials = [Trial(RemedyKind("kind", "Title"), None, "", "", result(each), own) for each in changed]
    return best_trials(trials, own)[0]


def test_the_best_of_many_useless_changes_is_not_promised():
    rng, raw, corrected, helps = np.random.default_rng(0), [], [], 0
    for _ in range(20):
        own = rng.exponential(size=300)
        best = best_of(own, *(own * rng.uniform(0.3, 1.7, (30, 300))))
        raw.append(1 - best.trial.ratio)
        corrected.append(best.share.value)
        helps += best.status == "helps"
    assert np.mean(raw) > 0.06
    assert np.mean(corrected) < np.mean(raw) / 2
    assert helps <= 2


def test_a_large_gain_is_found_where_one_row_holds_most_of_the_loss():
    own = np.append(np.full(20, 10.0), 2000)
    assert best_of(own, np.full(21, 7.0)).status == "helps"


def test_a_wild_rival_does_not_shrink_a_clear_gain():
    own = np.random.default_rng(0).exponential(size=50)
    assert best_of(own, own / 2, np.append(own[:-1], 1e9)).share.value == pytest.approx(0.5)


@pytest.mark.parametrize(("factor", "status"), [(0.8, "helps"), (0.99, "no_effect"), (1.2, "hurts")])
def test_a_sure_gain_must_also_be_large_enough(factor, status):
    own = np.random.default_rng(0).exponential(size=500)
    assert best_of(own, factor * own).status == status


def test_a_gain_on_a_subsample_alone_is_not_promised():
    losses = np.random.default_rng(0).exponential(size=200)
    trial = Trial(RemedyKind("kind", "Title"), None, "", "", result(1.5 * losses, rows=10), result(2 * losses, rows=10))
    assert best_trials([trial], result(losses))[0].status == "untested"
