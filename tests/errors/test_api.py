import pickle
from datetime import date
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics

from fitdoctor import InputError, analyze_errors, load_errors

FIXTURES = Path(__file__).parents[1] / "fixtures"


def scored(count=600, seed=0):
    rng = np.random.default_rng(seed)
    proba = rng.beta(0.4, 0.9, count)
    return rng.random(count) < proba, proba


def three_classes(count=900):
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.5, 0.5, 0.5], count)
    return np.array(["cat", "cow", "dog"])[(rng.random((count, 1)) > proba.cumsum(axis=1)).sum(axis=1)], proba


@pytest.fixture
def reloaded(tmp_path):
    def through_json(analysis):
        analysis.save(tmp_path / "errors.json")
        return load_errors(tmp_path / "errors.json")

    return through_json


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.integers(2, 6), st.integers(1, 80), st.booleans(), st.integers(0, 2**31))
def test_class_metrics_equal_scikit_learns(classes, count, weighted, seed):
    rng = np.random.default_rng(seed)
    y, y_pred = rng.integers(classes, size=(2, count))
    weights, labels = rng.random(count) + 0.1 if weighted else None, range(classes)
    analysis = analyze_errors(y, y_pred, classes=labels, sample_weight=weights)
    options = {"sample_weight": weights, "zero_division": 0}
    overall = metrics.precision_recall_fscore_support(
        y, y_pred, average="macro" if classes > 2 else "binary", **options
    )
    each = metrics.precision_recall_fscore_support(y, y_pred, labels=labels, **options)
    assert [analysis.precision, analysis.recall, analysis.f1] == pytest.approx(overall[:3])
    assert analysis.accuracy == pytest.approx(metrics.accuracy_score(y, y_pred, sample_weight=weights))
    np.testing.assert_allclose(analysis.per_class[["precision", "recall", "f1"]].T, each[:3])
    np.testing.assert_allclose(
        analysis.confusion, metrics.confusion_matrix(y, y_pred, labels=labels, sample_weight=weights)
    )
    assert all(0 <= each.low <= each.value <= each.high <= 1 for each in analysis.metrics.values())


@given(st.integers(1, 80), st.integers(0, 2**31))
def test_regression_metrics_equal_scikit_learns(count, seed):
    y, y_pred, weights = np.random.default_rng(seed).lognormal(size=(3, count))
    analysis = analyze_errors(y, y_pred, sample_weight=weights)
    measures = {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for name, measure in measures.items():
        assert analysis.metrics[name].value == pytest.approx(measure(y, y_pred, sample_weight=weights))
    assert sum(analysis.worst_rows.ceilings) == pytest.approx(analysis.error.value)


@pytest.mark.parametrize(
    "labels", [(False, True), (0, 2), (-1, 1), (0.0, 1.0), ("no", "yes"), ("no", "Yes"), ("ham", "spam")]
)
@pytest.mark.parametrize("holder", [list, np.array, pd.Categorical, pl.Series, lambda v: pd.Series(v).convert_dtypes()])
def test_any_spelling_of_two_classes_gives_the_same_analysis(labels, holder):
    y, proba = scored()
    plain, analysis = (
        analyze_errors(y, proba=proba),
        analyze_errors(holder([labels[k] for k in y.tolist()]), proba=proba),
    )
    assert analysis.positive == labels[1]
    assert (analysis.metrics, analysis.chosen, analysis.suspects) == (plain.metrics, plain.chosen, plain.suspects)
    assert f"positive class {str(analysis.positive)!r}" in repr(analysis)


def test_true_and_predicted_classes_may_be_spelt_differently():
    y, proba = scored()
    expected = analyze_errors(y, proba > 0.5).metrics
    for y_pred in ((proba > 0.5) * 1.0, np.where(proba > 0.5, "1", "0"), np.where(proba > 0.5, "TRUE", "FALSE")):
        assert analyze_errors(y, y_pred).metrics == analyze_errors(y * 1, y_pred, positive="1").metrics == expected


def test_the_positive_class_is_the_rare_word_or_the_one_that_the_scores_name():
    y, proba = scored()
    words = np.where(y & (proba > 0.5), "fraud", "legit")
    assert analyze_errors(words, words[::-1]).positive == "fraud"
    assert analyze_errors(words, proba=pd.Series(proba, name="p_fraud")).positive == "fraud"
    assert "lower scores than the rest" in analyze_errors(words, proba=proba).notes[0]


def test_rows_with_gaps_are_left_out_aloud():
    analysis = analyze_errors(["a", None, "b", "b", "a"], ["a", "a", np.nan, "a", "a"], sample_weight=[1, 1, 1, 1, 0])
    assert analysis.notes[0] == "Left out 1 row with no true value, 1 row with no prediction, 1 row with a weight of 0."
    assert list(analysis.worst().index) == [3, 0]


def test_columns_of_probabilities_are_matched_by_name_or_by_classes():
    y, proba = three_classes()
    named = pd.DataFrame(proba[:, ::-1], columns=["p(dog)", "p(cow)", "p(cat)"])
    expected = analyze_errors(y, proba=proba).confusion
    assert analyze_errors(y, proba=named).confusion.equals(expected)
    assert analyze_errors(y, proba=proba[:, ::-1], classes=["dog", "cow", "cat"]).confusion.equals(expected)


def test_a_class_may_be_absent_from_the_rows_or_from_the_probabilities():
    y, proba = three_classes()
    unseen = analyze_errors(y[y != "cow"], proba=proba[y != "cow"], classes=["cat", "cow", "dog"])
    assert unseen.per_class.loc["cow", "rows"] == 0
    untrained = analyze_errors(y, proba=proba[:, :2], classes=["cat", "cow"])
    assert "no probability for 'dog'" in untrained.notes[0]
    assert "dog" not in y[untrained.suspects]


@pytest.mark.parametrize(
    ("y", "y_pred", "task"),
    [
        ([1, 2, 3, 4, 5], [1.2, 2.5, 3.0, 3.9, 4.4], "regression"),
        (np.arange(200), np.arange(200) + 7, "regression"),
        (np.arange(300) % 40, np.arange(300) % 41 % 40, "regression"),
        (np.arange(300) % 40, np.r_[np.arange(250) % 40, [0] * 50], "classification"),
        ([0, 1, 2, 2], [0, 1, 1, 2], "classification"),
    ],
)
def test_the_values_tell_the_task(y, y_pred, task):
    assert analyze_errors(y, y_pred).task == task


@pytest.mark.parametrize(
    ("y", "given"),
    [
        ([1], {"predicted": [1]}),
        ([0, 0], {"proba": [0.2, 0.9]}),
        (["a", "a"], {"proba": [[1.0], [1.0]], "classes": ["a"]}),
        ([0, 1, 1], {"predicted": [0, 1, 0], "proba": [-3.0, 2.5, -1.0], "groups": [7, 7, 7]}),
        ([2.5], {"predicted": [1.0], "X": [["text"]]}),
        ([2.5] * 200, {"predicted": [2.5] * 200, "X": np.ones((200, 2))}),
    ],
)
def test_very_few_rows_can_be_stored_and_shown(y, given, reloaded):
    analysis = analyze_errors(y, **given)
    assert reloaded(analysis) == analysis
    assert f"{len(y)} row" in repr(analysis)
    assert "Where errors gather" in analysis._repr_html_()


@pytest.mark.parametrize(
    ("y", "given", "message"),
    [
        ([0, 1], {}, "Give predictions"),
        ([0, 1], {"predicted": [0]}, "has 1 values, but y has 2"),
        ([0, 1], {"predicted": [0.2, 0.7]}, "Give them as probabilities"),
        (["no", "yes"], {"predicted": [0, 1]}, "Spell them alike"),
        (["no", "yes"], {"predicted": ["no", "no"], "positive": "Yes"}, "Did you mean 'yes'"),
        ([0, 1], {"proba": [-2, 3]}, "from 0 to 1"),
        ([0, 1], {"proba": ["low", "high"]}, "must be numbers"),
        ([0, 1, 2], {"proba": [0.1, 0.2, 0.3]}, "a column for each class"),
        (["a", "b"], {"proba": np.eye(3)[:2]}, "pass classes"),
        ([0.5, 1.5], {"predicted": [1, np.inf]}, "'inf' in the predictions"),
        (np.arange(1200).astype(str), {"predicted": ["1"] * 1200}, "most have a single row"),
        ([None, None], {"predicted": [0, 1]}, "No row can be used"),
        ([0, 1], {"predicted": [0, 1], "X": np.ones((3, 2))}, "X has 3 rows"),
        ([0, 1], {"predicted": [0, 1], "X": pd.DataFrame({"site": [1, 2]}), "groups": "sight"}, "Did you mean 'site'"),
        ([0, 1], {"predicted": [0, 1], "sample_weight": [1, -1]}, "Weights must be"),
    ],
)
def test_bad_input_is_refused_with_its_fix(y, given, message):
    with pytest.raises(InputError, match=message):
        analyze_errors(y, **given)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"row {k}" for k in range(60)], name="name"),
        pd.Index(np.arange(60) * 2**53 + 1),
        pd.Index(np.arange(60) / 7),
        pd.date_range("2024-03-30", periods=60, freq="7h", tz="Europe/Oslo"),
        pd.date_range("2024-03-30", periods=60, freq="13ms"),
        pd.Index([date(2024, 1 + k // 20, 1 + k % 20) for k in range(60)]),
        pd.period_range("2020-01", periods=60, freq="M"),
        pd.to_timedelta(np.arange(60), "h"),
        pd.MultiIndex.from_product([["a", "b"], pd.date_range("2024-01-01", periods=30)]),
        pd.CategoricalIndex(list("abc") * 20),
        pd.Index([UUID(int=k) for k in range(60)]),
    ],
    ids=lambda index: index.inferred_type,
)
def test_index_labels_survive_json(index, reloaded):
    y_pred = np.arange(60) + 0.5
    y_pred[[7, 42]] += [50, -80]
    analysis = reloaded(analyze_errors(pd.Series(np.arange(60.0), index), y_pred))
    assert list(analysis.worst(2).index) == analysis.suspects == [index[42], index[7]]


def test_a_saved_analysis_answers_as_the_first_did(raw_rows, reloaded):
    y, proba = scored()
    X = raw_rows(600)[0].assign(true=np.inf)
    analysis = analyze_errors(y, proba=proba, X=X)
    again = reloaded(analysis)
    assert again == analysis == analyze_errors(y, proba=proba, X=X) == pickle.loads(pickle.dumps(analysis))
    assert again.threshold(min_recall=0.8) == analysis.threshold(min_recall=0.8)
    pd.testing.assert_frame_equal(again.worst(100), analysis.worst(100), check_dtype=False)
    assert len(analysis.worst(5000)) == 600
    with pytest.raises(InputError, match="only its worst 100 rows"):
        again.worst(101)


def test_the_first_stored_format_still_opens(tmp_path):
    analysis = load_errors(FIXTURES / "errors_v1.json")
    assert analysis.confusion.to_numpy().tolist() == [[4, 2], [3, 3]]
    assert analysis.threshold(costs=(1, 4)).recall > 0.5
    (tmp_path / "later.json").write_text('{"format_version": 1, "errors": {"format_version": 2}}')
    with pytest.raises(InputError, match="format version 2"):
        load_errors(tmp_path / "later.json")


def test_a_cost_matrix_gives_the_cheapest_class(reloaded):
    y, proba = three_classes(4000)
    costs = pd.DataFrame([[0, 1, 1], [9, 0, 9], [1, 1, 0]], ["cat", "cow", "dog"], ["cat", "cow", "dog"])
    analysis = analyze_errors(y, proba=proba)
    decision = analysis.threshold(costs=costs.iloc[[1, 2, 0], ::-1])
    paid = (metrics.confusion_matrix(y, decision.predict(proba)) * costs.to_numpy()).sum() / len(y)
    assert decision.cost.value == pytest.approx(paid)
    assert decision.saving.low > 0
    assert list(decision.predict([[0.7, 0.2, 0.1], [0.95, 0.03, 0.02]])) == ["cow", "cat"]
    sampled = reloaded(analysis).threshold(costs=costs)
    assert sampled.cost.low < paid < sampled.cost.high
    assert "3,333 of 4,000" in sampled.notes[0]
    assert analysis.threshold(costs=[[0, 1, 1], [0, 0, 0], [0, 0, 0]]).one_class


def test_a_threshold_among_several_classes_needs_a_positive_one():
    y, proba = three_classes()
    with pytest.raises(InputError, match="Name the positive class"):
        analyze_errors(y, proba=proba).threshold(min_recall=0.9)
    chosen = analyze_errors(y, proba=proba, positive="cow").threshold(min_recall=0.9)
    assert 0.9 < np.mean(proba[y == "cow", 1] > chosen.value) < 0.97


def test_a_sparse_table_is_never_made_dense(monkeypatch):
    rng = np.random.default_rng(0)
    marked = rng.random(2000) < 0.1
    rows = np.r_[np.arange(2000).repeat(20), np.flatnonzero(marked)]
    columns = np.r_[rng.integers(150_000, size=40_000), np.full(marked.sum(), 199_999)]
    X = sparse.coo_matrix((np.ones(len(rows)), (rows, columns)), shape=(2000, 200_000))
    for kind in (sparse.csr_array, sparse.csc_array, sparse.coo_matrix):
        monkeypatch.setattr(kind, "toarray", None)
    analysis = analyze_errors(rng.random(2000) < np.where(marked, 0.6, 0.1), np.zeros(2000, bool), X=X)
    assert [each.rule for each in analysis.slices] == ["x199999 = 1"]
    assert analysis.worst(3).shape == (3, 3)


def test_flipped_labels_are_suspected_and_a_hard_rare_class_is_not():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=1000)
    proba = rng.dirichlet([0.3] * 4, 1000) / 8 + 0.875 * np.eye(4)[y]
    y[:30] = (y[:30] + 1) % 4
    assert set(analyze_errors(y, proba=proba).suspects) == set(range(30))
    rare = rng.uniform(0.01, 0.05, 3000)
    assert analyze_errors(rng.random(3000) < rare, proba=rare).suspects == []


def test_groups_widen_the_intervals():
    y, proba = (each.repeat(25) for each in scored(40))
    alone, grouped = (analyze_errors(y, proba=proba, groups=groups) for groups in (None, np.arange(1000) // 25))
    assert grouped.error.standard_error > 4 * alone.error.standard_error
    assert grouped.chosen.metrics["recall"].standard_error > 3 * alone.chosen.metrics["recall"].standard_error


def test_the_record_stays_small_on_a_wide_table_with_long_texts(tmp_path):
    y, proba = scored(20_000)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 120)))
    analyze_errors(y, proba=proba, X=X).save(tmp_path / "wide.json")
    assert (tmp_path / "wide.json").stat().st_size < 150_000
    analysis = analyze_errors(y[:300], proba=proba[:300], X=pd.Series(["word " * 4000] * 300, name="essay"))
    assert analysis.worst_rows.features[0].values == ("word " * 4000,) * 25
    assert "only the worst 25 rows" in analysis.notes[0]


@pytest.mark.parametrize("form", ["p_{}", "{}_score", "P({})"])
@pytest.mark.parametrize(
    "labels",
    [["low risk", "medium risk", "high risk"], [">50K", "<=50K"], [1, 0, -1], ["class_2", "class_1", "class_10"]],
)
def test_probability_columns_are_matched_to_labels_that_share_words_or_signs(labels, form):
    y = np.array(labels * 20)
    proba = pd.DataFrame({form.format(label): (y == label).astype(float) for label in labels})
    assert analyze_errors(y, proba=proba).accuracy == 1
