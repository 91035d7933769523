import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import fitdoctor
from fitdoctor import InputError, compare


@pytest.fixture(scope="module")
def classes():
    """True classes, and two models' probabilities of "yes". The second is the better."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=1500)
    y = np.where(rng.random(1500) < expit(3 * signal), "yes", "no")
    return y, expit(signal + rng.normal(size=1500)), expit(3 * signal)


def test_the_interval_covers_the_true_gain_and_groups_widen_it():
    rng, covered, ungrouped = np.random.default_rng(0), 0, 0
    groups = np.repeat(np.arange(40), 10)
    for _ in range(150):
        before, after = 1.1 * rng.normal(size=40)[groups], rng.normal(size=40)[groups]
        gains = [compare(np.zeros(400), before, after, groups=each).gain for each in (groups, None)]
        covered, ungrouped = np.add([covered, ungrouped], [gain.low < 0.21 < gain.high for gain in gains])
    assert 127 <= covered <= 146
    assert ungrouped < 90


@pytest.mark.parametrize(
    ("metric", "error"),
    [
        (None, lambda y, p, w: metrics.brier_score_loss(y, p, sample_weight=w)),
        ("log_loss", lambda y, p, w: metrics.log_loss(y, p, sample_weight=w)),
        ("error", lambda y, p, w: 1 - metrics.accuracy_score(y, p > 0.5, sample_weight=w)),
        ("f1", lambda y, p, w: 1 - metrics.f1_score(y, p > 0.5, sample_weight=w)),
        ("roc_auc", lambda y, p, w: 1 - metrics.roc_auc_score(y, p, sample_weight=w)),
    ],
)
def test_each_metric_agrees_with_scikit_learn_under_weights(classes, metric, error):
    y, before, after = classes
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    both_columns = pd.DataFrame({"p_yes": after, "p_no": 1 - after})
    found = compare(y, before, both_columns, metric=metric, sample_weight=weights)
    expected = [error(y == "yes", each, weights) for each in (before, after)]
    assert [found.before.value, found.after.value, found.gain.value] == pytest.approx(
        [*expected, -np.diff(expected)[0]]
    )
    assert found.verdict == "better"
    was, now = ((each > 0.5) == (y == "yes") for each in (before, after))
    assert (sorted(found.fixed), sorted(found.broken)) == (
        list(np.flatnonzero(now & ~was)),
        list(np.flatnonzero(was & ~now)),
    )


def test_scores_serve_for_ranking_and_classes_beside_probabilities(classes):
    y, before, after = classes
    by_logits = compare(y, np.log(before / (1 - before)), after, metric="roc_auc")
    assert by_logits.before.value == pytest.approx(1 - metrics.roc_auc_score(y, before))
    mixed = compare(y, np.where(before > 0.5, "yes", "no"), after)
    assert (mixed.metric, mixed.verdict) == ("error", "better")
    assert "Only one model" in mixed.notes[0]


def test_several_labels_and_a_class_that_only_one_model_predicts():
    rng = np.random.default_rng(0)
    y = pd.DataFrame(rng.random((300, 3)) < 0.4, columns=list("abc")).astype(int)
    found = compare(y, y ^ (rng.random(y.shape) < 0.2), y, metric="error")
    assert (found.verdict, found.after.value, found.broken) == ("better", 0, [])
    stray = compare(["a", "b"] * 5, ["a", "b"] * 5, ["a", "c"] * 5)
    assert (stray.after.value, stray.broken_examples[0].after) == (0.5, "c")


def test_same_means_ruled_out_and_the_rows_named_do_settle_it():
    rng = np.random.default_rng(0)
    y, noise, tremor = rng.normal(size=(3, 3000))
    assert compare(y, y + noise, y + noise + tremor / 20).verdict == "same"
    assert compare(y, y + noise, y + noise).verdict == "same"
    few = compare(np.zeros(60), noise[:60], 0.9 * rng.permutation(noise[:60]))
    assert few.verdict == "inconclusive"
    assert f"About {few.rows_needed:,} rows" in str(few)
    again = [
        compare(np.zeros(few.rows_needed), *(rng.normal(size=(few.rows_needed, 2)) * [1, 0.9]).T) for _ in range(30)
    ]
    assert sum(each.verdict == "better" for each in again) >= 18


@pytest.mark.parametrize(("fixed", "verdict"), [(3, "inconclusive"), (4, "inconclusive"), (6, "better")])
def test_a_few_fixed_rows_are_judged_as_a_sign_test_would(fixed, verdict):
    y = np.arange(200) % 2
    before, after = (np.where(np.arange(200) < wrong, 1 - y, y) for wrong in (20, 20 - fixed))
    assert compare(y, before, after).verdict == verdict


def test_a_slice_that_got_worse_is_confirmed_and_noise_gives_none():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.uniform(20, 80, 4000), "town": rng.choice(list("abcd"), 4000)})
    y = rng.integers(2, size=4000)
    before, after = (y ^ (rng.random(4000) < rate) for rate in (0.25, np.where(X.age > 70, 0.55, 0.1)))
    found = compare(y, before, after, X=X)
    (worse,) = found.worse
    assert (found.verdict, worse.columns) == ("better", ("age",))
    assert worse.gain.low < -0.3 < worse.gain.high
    assert str(found).startswith("Better on the whole, but worse in 1 slice.")
    # Errors that are large in a slice for both models are no change there.
    scale = np.where(X.town == "a", 5, 1)
    alike = [compare(np.zeros(4000), *rng.normal(size=(2, 4000)) * scale, X=X) for _ in range(15)]
    assert sum(bool(each.worse or each.better) for each in alike) <= 1


def test_a_row_that_either_model_lacks_is_left_out_for_both():
    found = compare([1.5, 2.5, 3.5, 4.5, 9.5], [np.nan, 2, 3, 4, 1], [1, np.nan, 3, 4, 9])
    assert (found.rows, found.fixed) == (3, [4])
    assert "Left out 2 rows" in found.notes[0]


def test_it_is_stored_whole_and_names_stay_text(classes, tmp_path):
    found = compare(*classes, X=pd.DataFrame({"<b>": ["<script>"] * 1500}))
    for name in ("c.json", "c.html"):
        found.save(tmp_path / name)
        assert fitdoctor.load_comparison(tmp_path / name) == found
    assert "&lt;b&gt; = &lt;script&gt;" in (tmp_path / "c.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([1, 2, 3], [1, 2, 3], [1, 2]), {}, "after has 2 rows, but y has 3"),
        (([0, 1, 1], [0, 1, 0], [0, 1, 1]), {"metric": "brier"}, "both models' probabilities"),
        (([1.5, 2, 3], [1, 2, 3], [1, 2, 4]), {"groups": [7, 7, 7]}, "One group"),
        (([1.5, 2, 3], [1, 2, 3], [-1, 2, 4]), {"metric": "poisson_deviance"}, "'after' cannot be scored"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        compare(*arguments, **options)


def test_two_diagnoses_show_the_rungs_that_moved_and_the_promise_kept(friedman, biased):
    later = fitdoctor.diagnose(*friedman(600), biased.remedies[0].estimator, max_fits=1, n_jobs=1)
    found = fitdoctor.compare_diagnoses(biased, later)
    assert found.verdict == "better"
    assert {rung.name: rung.moved for rung in found.rungs} | {"Reference": ""} == {
        "Reference": "",
        "Train": "down",
        "Dev": "down",
    }
    assert found.promise.came_true
    assert any("if you made another change" in note for note in found.notes)
    assert fitdoctor.compare_diagnoses(biased, biased).verdict == "same"
    with pytest.raises(InputError, match="one metric"):
        fitdoctor.compare_diagnoses(biased, fitdoctor.diagnose(*friedman(60), metric="mae", max_fits=1))
