import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

import fitdoctor
from fitdoctor import InputError

NAMES = ["sport", "<b>news</b>", "art"]


def drawn(count, seed):
    """Labels, and their true probabilities."""
    rng = np.random.default_rng(seed)
    proba = expit(3 * rng.normal(size=(count, 3)) - [0, 2, 5])
    return pd.DataFrame(rng.random((count, 3)) < proba, columns=NAMES), proba


def test_figures_agree_with_scikit_learn():
    y, proba = drawn(500, 0)
    weights = 1 + np.arange(500) % 3
    analysis = fitdoctor.analyze_errors(y, proba=proba, sample_weight=weights)
    scored, table = {"y_true": y, "y_pred": proba > 0.5, "sample_weight": weights}, analysis.per_class
    expected = metrics.precision_recall_fscore_support(**scored)[:3]
    np.testing.assert_allclose(table[["precision", "recall", "f1"]].T, expected)
    assert table.rows.to_dict() == y.sum().to_dict()
    assert analysis.error.value == pytest.approx(metrics.hamming_loss(**scored))
    assert analysis.accuracy == pytest.approx(metrics.accuracy_score(**scored))
    assert analysis.f1 == pytest.approx(metrics.f1_score(**scored, average="macro"))


def test_thresholds_keep_their_promise_on_new_rows(tmp_path):
    (y, proba), (new_y, new_proba) = drawn(3000, 0), drawn(50_000, 1)
    fitdoctor.analyze_errors(y, proba=proba).save(tmp_path / "errors.json")
    analysis = fitdoctor.load_errors(tmp_path / "errors.json")
    chosen = analysis.threshold(min_recall=0.9)
    recalls = metrics.recall_score(new_y, new_proba > [chosen[name].value for name in NAMES], average=None)
    assert ((recalls > 0.89) & (recalls < 0.96)).all()
    assert analysis.with_threshold(min_recall=0.9).per_class.threshold["art"] == chosen["art"].value


def test_a_label_too_rare_for_a_threshold_is_named():
    y, proba = drawn(200, 0)
    analysis = fitdoctor.analyze_errors(y.assign(art=y.index == 0), proba=proba)
    assert analysis.per_class.threshold.isna().tolist() == [False, False, True]
    assert "'art': A threshold needs" in repr(analysis)


def test_columns_are_matched_by_name_and_gaps_left_out():
    y, proba = drawn(200, 0)
    named = pd.DataFrame(proba, columns=NAMES).add_prefix("p_").iloc[:, ::-1]
    analysis = fitdoctor.analyze_errors(
        y.astype(float).mask(y.index.to_series() == 0, axis=0), named > 0.5, proba=named
    )
    by_place = fitdoctor.analyze_errors(y.to_numpy()[1:], proba=proba[1:], classes=NAMES)
    pd.testing.assert_frame_equal(analysis.per_class, by_place.per_class)


def test_slices_suspects_and_worst_rows_find_what_was_planted(tmp_path):
    y, proba = drawn(1000, 0)
    X = pd.DataFrame({"source": np.where(y.index % 5, "desk", "wire")})
    flipped = y.copy()
    flipped.loc[X.source == "wire", "sport"] ^= True
    analysis = fitdoctor.analyze_errors(flipped, proba=proba, X=X)
    assert analysis.slices[0].columns == ("source",)
    assert (X.source[analysis.suspects[:20]] == "wire").mean() > 0.8
    wrong = (flipped != (proba > 0.5)).sum(axis=1)
    assert wrong[analysis.worst(1).index[0]] == wrong.max()
    analysis.save(tmp_path / "errors.html")
    assert NAMES[1] not in (tmp_path / "errors.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"proba": np.zeros((50, 2))}, "y has 3 labels"),
        ({"predicted": np.zeros(50)}, "y has 3 labels"),
        ({"proba": np.full((50, 3), -2.0)}, "sigmoid"),
        ({"predicted": np.full((50, 3), 0.3)}, "proba="),
        ({"predicted": np.zeros((49, 3))}, "49"),
        ({"proba": np.zeros((50, 3)), "positive": "art"}, "positive class"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(InputError, match=cause):
        fitdoctor.analyze_errors(drawn(50, 0)[0], **arguments)
