from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fitdoctor
from fitdoctor import checks
from fitdoctor._data import descriptions
from fitdoctor._data.dataset import Dataset, UserData
from fitdoctor._data.splits import split_rows
from fitdoctor._data.table import Roles, Table, checked_table
from fitdoctor._evaluation.evaluator import DevPredictions
from fitdoctor.diagnosis.differences import differences
from fitdoctor.errors import dev_errors

OF_COLUMNS = {"constant_column", "id_column", "sentinel_value", "extreme_value", "target_leak", "group_leak"}


def dataset(X, y, dev=None, test=None, task="classification"):
    split = split_rows(Table(X, y), task, dev=dev and Table(*dev), hold_out_test=not test, seed=0)
    rest = {"target": "y", "unlabelled": 0, "dev_index": pd.RangeIndex(len(split.dev_table)), "seed": 0}
    return Dataset(given=UserData(X, y, Roles()), task=task, split=split, test=test and Table(*test), **rest)


def checked(*arguments, **options):
    data = dataset(*arguments, **options)
    found = checks.check_data(data, "error", np.arange(1000), fitdoctor.Estimate(1.0, 0.9, 1.1))
    return found + checks.find_shifts(data).checked(data)


def findings(*arguments, **options):
    return {finding.code: finding for finding in checked(*arguments, **options).findings}


def pictures(count, seed=0):
    """Sharp-edged blots in a black frame."""
    blots = gaussian_filter(np.random.default_rng(seed).normal(size=(count, 28, 28)), (0, 2.5, 2.5)) > 0
    return np.pad(60 + 120 * blots, ((0, 0), (2, 2), (2, 2))).astype(np.uint8)


def sentences(count, seed=0, words=8):
    vocabulary = ["".join(each) for each in np.random.default_rng(0).choice(list("abcdeghiklmnoprstu"), (300, 5))]
    return pd.Series([" ".join(each) for each in np.random.default_rng(seed).choice(vocabulary, (count, words))])


def labels(count):
    return np.arange(count) % 2


def saved(images, folder, suffix="png", side=32):
    paths = [folder / f"{k}.{suffix}" for k in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).resize((side, side)).save(path)
    return np.array(paths, object)


def test_distinct_images_raise_no_alarm_and_pass_no_check_of_columns():
    digits = load_digits()
    for X, y in ((pictures(600), labels(600)), (digits.images, digits.target)):
        order = np.random.default_rng(0).permutation(len(y))
        train, dev, test = ((X[rows], y[rows]) for rows in np.array_split(order, 3))
        found = checked(*train, dev=dev, test=test)
        assert not found.findings
        assert {"duplicate_rows", "shifted_column", "dev_test_mismatch"} <= set(found.passed)
        assert not OF_COLUMNS & set(found.passed)


@pytest.mark.parametrize(
    ("change", "name", "words"),
    [
        (lambda X: gaussian_filter(X, (0, 1.5, 1.5)), "sharpness", "Dev images are blurrier"),
        (lambda X: X // 3, "brightness", "are darker"),
        (lambda X: X + np.random.default_rng(0).integers(30, size=X.shape, dtype=np.uint8), "noise", "are noisier"),
    ],
)
def test_a_shift_of_images_is_named_and_feeds_no_remedy_for_columns(change, name, words):
    data = dataset(pictures(300), labels(300), dev=(change(pictures(150, 1)), labels(150)))
    shifts = checks.find_shifts(data)
    (finding,) = shifts.checked(data).findings
    assert name in finding.columns
    assert words in finding.message
    assert not shifts.train_dev
    shown = differences(data, shifts.described, None)[0]
    assert len({each.image for each in shown.train + shown.dev if each.image.startswith("data:image/")}) == 8


def test_a_shift_of_texts_names_length_and_words_beside_a_real_column():
    X = pd.DataFrame({"note": sentences(400), "age": np.arange(400) % 50})
    dev = pd.DataFrame({"note": sentences(200, 1, 12) + [" refund", ""] * 100, "age": np.arange(200) % 50 + 30})
    data = dataset(X, labels(400), dev=(dev, labels(200)))
    shifts = checks.find_shifts(data)
    assert [shift.column for shift in shifts.train_dev] == ["age"]
    longer, words = shifts.described
    assert (longer.in_words(), words.words) == ("Dev texts in 'note' are longer", ("refund",))
    (shown,) = differences(data, [words], None)
    assert ["refund" in each.text for each in shown.train + shown.dev] == [False] * 4 + [True] * 4
    assert set(shifts.checked(data).findings[0].columns) == {"age", "length", "words", "note"}


def test_resized_and_recompressed_files_are_copies(tmp_path):
    images = pictures(120)
    paths = np.r_[saved(images, tmp_path), saved(images[:60] + 20, tmp_path, "jpg", 50)]
    paths[7].write_bytes(b"cut")
    y = np.r_[labels(120), labels(60)]
    assert findings(paths, y)["duplicate_rows"].undermines
    assert not findings(paths[:120], y[:120])
    named = findings(paths[:120], y[:120], dev=(paths[120:], y[120:]))["duplicate_rows"].message
    assert f"{str(paths[120])!r} is like {str(paths[0])!r}" in named
    table = pd.DataFrame({"photo": paths.astype(str), "kilobytes": np.random.default_rng(0).random(180)})
    assert set(findings(table, y)) == {"duplicate_rows"}
    assert "test images" in findings(paths[:120], y[:120], test=(paths[120:], y[120:]))["duplicate_rows"].message
    assert findings(table[:120].assign(kilobytes=y[:120]), y[:120])["target_leak"].columns == ("kilobytes",)


def test_a_sample_of_train_still_gives_the_share_of_copies(monkeypatch):
    monkeypatch.setattr(descriptions, "MOST_FILES", 500)
    monkeypatch.setattr(descriptions, "MOST_PIXELS", 0)
    X = pictures(1500)
    dev = np.r_[X[:200] + 9, pictures(200, 1)]
    message = findings(X, labels(1500), dev=(dev, labels(400)))["duplicate_rows"].message
    assert 35 < int(message.removeprefix("About ")[:2]) < 65


@pytest.mark.parametrize("change", [str.upper, lambda text: text.replace(" ", "  "), lambda text: f"x{text[1:]}s"])
@pytest.mark.parametrize("words", [8, 100])
def test_texts_that_differ_a_little_are_copies(change, words):
    texts = sentences(300, words=words)
    dev = pd.concat([texts[:50].map(change), sentences(50, 1, words)])
    assert findings(texts, labels(300), dev=(dev, labels(100)))["duplicate_rows"].message.startswith("50% of dev")


def test_a_filled_in_form_and_a_repeated_description_are_no_copies():
    rng = np.random.default_rng(0)
    forms = pd.Series([f"Your order number {k} has left our warehouse today" for k in rng.permutation(5000)[:400]])
    assert not findings(forms, labels(400))
    assert not findings(
        pd.DataFrame({"product": np.tile(sentences(101), 4)[:400], "price": rng.random(400)}), labels(400)
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(
    ("make", "comparable"),
    [
        (lambda rows: pd.DataFrame(index=rows), False),
        (lambda rows: np.array([object() for _ in rows]), False),
        (lambda rows: np.array([{"wave": np.full(2000, k)} for k in rows]), False),
        (lambda rows: np.array([f"clips/take {k}.wav" for k in rows], object), False),
        (lambda rows: pd.Series([Path(f"{k}.npy") for k in rows]), False),
        (lambda rows: pd.DataFrame({"file": [f"gone/{k}.png" for k in rows]}), False),
        (lambda rows: np.fromiter((np.arange(k + 1) for k in rows), object), True),
        (lambda rows: np.random.default_rng(rows[0]).normal(size=(len(rows), 50, 3)), True),
    ],
)
def test_opaque_rows_raise_no_alarm_and_pass_nothing_unseen(make, comparable, task):
    y = labels(200) if task == "classification" else np.random.default_rng(0).normal(size=200)
    train, dev, test = ((make(range(start, start + 200)), y) for start in (0, 200, 400))
    found = checked(*train, dev=dev, test=test, task=task)
    assert not found.findings
    assert not {*OF_COLUMNS, "shifted_column", "dev_test_mismatch"} & set(found.passed)
    assert ("duplicate_rows" in found.passed) == comparable
    predictions = DevPredictions(np.arange(200), np.random.default_rng(0).permutation(y), None, None)
    errors = dev_errors(dataset(*train, dev=dev, task=task), predictions)
    assert not errors.slices
    assert errors.gallery is None
    assert len(errors.worst(3)) == 3
    assert "Where errors gather" in errors._repr_html_()


def test_a_diagnosis_of_an_array_names_the_blur_and_shows_the_images():
    model = make_pipeline(FunctionTransformer(lambda X: X.reshape(len(X), -1)), RidgeClassifier())
    dev = gaussian_filter(pictures(100, 1), (0, 1.5, 1.5)), labels(100)
    found = fitdoctor.diagnose(pictures(100), labels(100), model, dev=dev, n_jobs=1)
    assert "sharpness" in {name for each in found.findings if each.code == "shifted_column" for name in each.columns}
    assert "data:image/webp" in found._repr_html_()


def test_a_list_of_images_may_have_several_sizes():
    images = [Image.fromarray(each[: 20 + k % 5]) for k, each in enumerate(pictures(30))]
    table, _ = checked_table(images, labels(30), Roles())
    assert [medium.kind for medium in descriptions.Contents.of(table.X).media] == ["image"]
