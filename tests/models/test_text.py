import zlib

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import fitdoctor
from fitdoctor import InputError, LinearClassifier, LinearRegressor, preset
from fitdoctor.models import ngrams
from fitdoctor.models.encodings import Text
from fitdoctor.models.saving import TrainingColumns, save_model
from fitdoctor.steps import AddTerms

LATIN, CHINESE, THAI = "abcdefghijklmnopqrst", "".join(map(chr, range(0x4E00, 0x4E40))), "กขคงจฉชซญดตถทนบปผพฟม"


def topics(count, seed=0, letters=LATIN, length=5, space=" ", classes=4):
    """Each class has 100 words of its own, so that a few hundred columns would miss many."""
    spelling, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    words = np.array(["".join(spelling.choice(list(letters), length)) for _ in range(100 * classes + 20)])
    y = rng.integers(classes, size=count)
    chosen = np.hstack([100 * y[:, None] + rng.integers(100, size=(count, 2)), rng.integers(-20, 0, (count, 4))])
    return [space.join(words[rng.permutation(row)]) for row in chosen], y


@pytest.mark.parametrize("name", ["linear", "forest", "knn", "boosting"])
def test_presets_read_the_whole_vocabulary_from_a_bare_list(name):
    assert preset(name, "classification").fit(*topics(1000)).score(*topics(300, seed=1)) > 0.9


@pytest.mark.parametrize(("letters", "length"), [(CHINESE, 2), (THAI, 4)], ids=["Chinese", "Thai"])
def test_text_without_spaces_is_learnt(letters, length):
    train, new = (topics(count, seed, letters, length, space="") for count, seed in ((1500, 0), (300, 1)))
    assert preset("linear", "classification").fit(*train).score(*new) > 0.6  # a guess gets 0.25


def test_a_misspelt_word_is_known_by_its_pieces():
    texts, y = topics(300, seed=1)
    model = preset("linear", "classification").fit(*topics(1000))
    assert model.score([text.replace(" ", "z ").upper() + "Z" for text in texts], y) > 0.85


def test_words_and_pairs_are_weighted_as_scikit_learn_does(monkeypatch):
    monkeypatch.setattr(ngrams, "LONG_TEXT", 0)  # no character n-grams
    monkeypatch.setattr(ngrams, "BATCH_CHARACTERS", 500)
    texts = [*topics(100)[0], ""]
    ours = ngrams.tf_idf(texts, *ngrams.learn_vocabulary(texts, 10_000))
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit_transform(texts)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-6)


def test_the_keys_that_model_files_hold_stay_the_same():
    def crc(text):
        return zlib.crc32(text.encode())

    words, pieces = [crc("né"), crc("猫")], [" né", "né ", " né "]
    expected = [*words, 2**32 + words[0] * 1_000_003 + words[1], *(-1 - crc(each) for each in pieces)]
    assert ngrams.learn_vocabulary(["NE\u0301猫", "né 猫"], 100)[0].tolist() == sorted(expected)


def test_vowel_signs_stay_with_their_words():
    assert ngrams.WORD.findall("हिन्दी भाषा, กินน้ำ ok👍") == ["हिन्दी", "भाषा", ",", "กิ", "น", "น้ำ", "ok", "👍"]


@pytest.mark.parametrize("name", ["linear", "knn"])
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_texts_that_share_nothing_and_empty_ones_still_predict(name, task):
    texts, y = [f"{chr(0x4E00 + k)} " * 10 for k in range(40)], np.arange(40) % 2
    for train in (texts, topics(40)[0]):
        assert np.isfinite(preset(name, task).fit(train, y).predict(pd.Series(["", None, "?"], dtype=object))).all()


def test_dense_scores_do_not_leak_the_target():
    y = np.random.default_rng(5).normal(size=600)
    scores = preset("forest", "regression")[0].fit_transform(topics(600)[0], y)[:, 0]
    assert abs(np.corrcoef(scores, y)[0, 1]) < 0.15


def test_the_vocabulary_can_be_limited():
    encoder = preset("linear", "classification")[0]
    assert encoder.set_params(vocabulary=50).fit_transform(*topics(200)).shape == (200, 50)
    with pytest.raises(InputError, match="vocabulary must be"):
        encoder.set_params(vocabulary=0).fit(*topics(200))


def test_numbers_beside_text_work_in_any_unit_and_get_the_added_terms():
    def rows(count, seed):
        (texts, topic), x = topics(count, seed), np.random.default_rng(seed).uniform(0, 1, count)
        return pd.DataFrame({"text": texts, "tiny": 1e-6 * x}), 20 * (x - 0.5) ** 2 + (topic == 0)

    encoder, model = preset("linear", "regression")
    assert make_pipeline(encoder, AddTerms("regression", 2), model).fit(*rows(1000, 0)).score(*rows(300, 1)) > 0.93


@pytest.mark.parametrize("classes", [2, 6])
def test_unscaled_sparse_columns_give_scikit_learns_answer(classes):
    (texts, y), rng = topics(400, classes=classes), np.random.default_rng(0)
    X = sparse.hstack([4 * TfidfVectorizer().fit_transform(texts), (y + rng.normal(0, 3, 400))[:, None]], "csr")
    weights = rng.integers(0, 4, 400)
    ours = LinearClassifier(2.0, scale_sparse=False).fit(X, y, weights).predict_proba(X)
    theirs = LogisticRegression(C=0.5, tol=1e-8, max_iter=2000).fit(X, y, weights).predict_proba(X)
    assert np.abs(ours - theirs).mean() < 0.005
    ours = LinearRegressor(2.0, scale_sparse=False).fit(X, y, weights).predict(X)
    np.testing.assert_allclose(ours, Ridge(2.0).fit(X.toarray(), y, weights).predict(X), atol=1e-3)


def test_separable_texts_need_no_penalty():
    assert preset("linear", "classification", l2=0).fit(*topics(300)).score(*topics(300)) == 1


def test_the_linear_preset_still_normalises_a_users_sparse_matrix():
    X = sparse.csr_array(np.random.default_rng(0).poisson(0.5, (60, 4)) * [1e-4, 1, 10, 1e4])
    y = X @ [1e4, 1, 0.1, 1e-4]
    expected = LinearRegressor(1.0).fit(X, y).predict(X)
    np.testing.assert_allclose(preset("linear", "regression").fit(X, y).predict(X), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["linear", "knn"])
def test_a_saved_model_predicts_the_same(name, tmp_path):
    model, new = preset(name, "classification").fit(*topics(300)), topics(50, seed=1)[0]
    assert save_model(tmp_path / "m.skops", model, TrainingColumns()) == []
    loaded = fitdoctor.load_model(tmp_path / "m.skops")
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))


def test_an_encoding_of_single_words_from_a_model_file_still_works():
    texts, stored = pd.Series(["a b", "b c"]), Text.__new__(Text)
    vars(stored).update(vectorizer=None)
    assert stored.transform(texts).shape == (2, 0)
    vars(stored).update(vectorizer=TfidfVectorizer(token_pattern=r"\w+", use_idf=False).fit(texts), kept=np.array([2]))
    np.testing.assert_allclose(stored.transform(texts), [[0], [0.5**0.5]])


def test_a_diagnosis_finds_a_vocabulary_that_is_too_small():
    texts, y = topics(500)
    model = preset("linear", "classification").set_params(encode__vocabulary=100)
    found = fitdoctor.diagnose(texts, y, model, n_jobs=1)
    remedy = next(each for each in found.remedies if each.title == "Use a larger vocabulary")
    assert remedy.status == "helps"
    assert "encode__vocabulary" in remedy.code
    assert not [each for each in found.remedies if "failed" in each.detail]
