import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from fitdoctor import InputError, analyze_errors, load_errors
from fitdoctor._data import descriptions

ROWS = 1200
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(0).integers(80, 256, (ROWS, 12, 12, 3), dtype=np.uint8)


def texts_of(vocabulary, space=" "):
    return [space.join(each) for each in np.random.default_rng(0).choice(vocabulary, (ROWS, 8))]


def analysed(weak, seed=1, **options):
    wrong = np.random.default_rng(seed).random(len(weak)) < np.where(weak, 0.6, 0.1)
    return analyze_errors(np.zeros(len(weak), bool), wrong, **options)


@pytest.mark.parametrize("form", [np.asarray, list, lambda X: X.transpose(0, 3, 1, 2) / 255])
def test_errors_gather_in_dark_images(images, form):
    dark = np.arange(ROWS) % 6 == 0
    analysis = analysed(dark, X=form(np.where(dark[:, None, None, None], images - 80, images)))
    assert analysis.slices[0].columns == ("brightness",)
    assert all(dark[int(row.name)] for row in analysis.gallery.slices[0])


def test_many_images_are_sampled_and_the_slice_is_sized_for_all(images, monkeypatch):
    monkeypatch.setattr(descriptions, "MOST_FILES", 600)
    monkeypatch.setattr(descriptions, "MOST_PIXELS", 0)
    dark = np.arange(ROWS) % 4 == 0
    analysis = analysed(dark, X=np.where(dark[:, None, None, None], images - 80, images))
    assert analysis.slices[0].rows == pytest.approx(300, rel=0.2)
    assert "estimated from those, for all 1,200" in analysis.slice_search
    assert all(dark[int(row.name)] for row in analysis.gallery.slices[0])


def test_a_column_of_paths_is_found_described_and_shown(images, tmp_path):
    blurred = np.arange(300) % 4 == 0
    for k, image in enumerate(images[:299]):
        Image.fromarray(gaussian_filter(image, (2, 2, 0)) if blurred[k] else image).save(tmp_path / f"{k}.png")
    X = pd.DataFrame({"age": np.arange(300) % 7, "photo": [f"{k}.png" for k in range(300)]})
    analysis = analysed(blurred, X=X, image_folder=tmp_path)
    assert analysis.slices[0].rows == pytest.approx(75, abs=5)
    assert analysis.worst_rows.images[0].startswith(str(tmp_path))
    assert len(analysis.gallery.worst) == 24


def test_errors_gather_around_a_word_and_not_its_letters():
    texts = texts_of(["Not", "Nothing", "Knot", *(f"w{k}" for k in range(50))])
    (found,) = analysed(["Not" in text.split() for text in texts], X=texts).slices
    assert (found.rule, found.columns) == ('text has the word "not"', ("text",))
    assert found.rows == sum("Not" in text.split() for text in texts)


def test_errors_gather_around_a_word_without_spaces():
    words = ["退款", "退出", "付款", "退回", "存款", *(chr(0x4E00 + k) * 2 for k in range(40))]
    texts = [f"{text} 1 2" for text in texts_of(words, "")]
    (found,) = analysed(["退款" in text for text in texts], X=pd.DataFrame({"note": texts})).slices
    assert found.rule == 'note has "退款"'


def test_a_cluster_is_shown_by_its_own_rows_though_others_were_left_out():
    rng = np.random.default_rng(0)
    topic = rng.integers(6, size=ROWS)
    embeddings = rng.normal(size=(6, 16))[topic] + rng.normal(0, 0.2, (ROWS, 16))
    options = {"embeddings": embeddings, "sample_weight": np.arange(ROWS) > 50}
    analysis = analysed(topic == 2, X=texts_of([f"w{k}" for k in range(50)]), **options)
    assert analysis.slices[0].rule.startswith("text is like 'w")
    assert [topic[int(row.name)] for row in analysis.gallery.slices[0]] == [2, 2, 2]
    assert topic[int(analysed(topic == 2, **options).slices[0].rule.removeprefix("row is like row "))] == 2
    with pytest.raises(InputError, match="a vector for each"):
        analysed(topic == 2, embeddings=embeddings[1:])


def test_noise_yields_no_slice_of_words_images_or_clusters(images):
    X = pd.DataFrame({"note": texts_of([f"w{k}" for k in range(200)]), "photo": list(images)})[:400]
    assert sum(bool(analysed(np.zeros(400, bool), seed, X=X, keep=0).slices) for seed in range(20)) <= 2


@pytest.mark.parametrize("kind", ["image", "text"])
def test_the_report_shows_confused_pairs_and_suspects_from_a_saved_file(images, kind, page, tmp_path):
    truth = np.arange(ROWS) % 3
    classes, y = np.array(["cat", MARKUP, "dog"]), np.where(np.arange(ROWS) < 30, (truth + 1) % 3, truth)
    X = images if kind == "image" else [f"{MARKUP} is text {k} " + "long " * 200 for k in range(ROWS)]
    analysis = analyze_errors(classes[y], proba=0.01 + 0.97 * np.eye(3)[truth], classes=classes, X=X)
    assert [pair.count for pair in analysis.gallery.confused] == [10, 10, 10]
    assert all(each.likelier == classes[int(each.row.name) % 3] for each in analysis.gallery.suspects)
    analysis.save(tmp_path / "errors.json")
    load_errors(tmp_path / "errors.json").save(report := tmp_path / "errors.html")
    assert report.stat().st_size < 400_000
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report.as_uri())
    assert page.locator(".suspects img").count() == (40 if kind == "image" else 0)
    assert page.locator(".suspects q").count() == (20 if kind == "text" else 0)
    assert page.locator("#tag-row img").count() == (kind == "image")
    assert MARKUP in page.locator(".suspects").inner_text()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
