import inspect
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fitdoctor
from fitdoctor import InputError
from fitdoctor._data.degradation import fitted_changes
from fitdoctor.diagnosis.demos import DEMOS
from fitdoctor.models.routing import takes_weights
from fitdoctor.steps import Augmented, with_augmentation


def blots(count, seed=0):
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=(count, 32, 32)), (0, 2.5, 2.5))
    return (60 + 120 * (smooth > 0) + 100 * smooth).astype(np.uint8)


def blurred(image, radius=1.5):
    return np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(float(radius))))


def compressed(image):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=10)
    return np.asarray(Image.open(file))


def noisy(image):
    return (image + np.random.default_rng(int(image.sum())).normal(0, 12.75, image.shape)).clip(0, 255).astype(np.uint8)


def rows_given(X, **changes):
    return with_augmentation(lambda X, y: X, **changes)(X, np.arange(len(X)))


def cells(images):
    return pd.Series(np.fromiter(images, object))


@pytest.fixture(scope="module")
def scans():
    return DEMOS["blurry"].arguments()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (blurred, {"blur": 1.5}),
        (lambda image: image // 2, {"brightness": 0.5}),
        (noisy, {"noise": 0.05}),
        (compressed, {"quality": 10}),
        (lambda image: noisy(blurred(image) // 2), {"brightness": 0.5, "blur": 1.5, "noise": 0.05}),
    ],
)
def test_the_planted_change_is_found_again(change, expected):
    found = fitted_changes(cells(blots(40)), cells(map(change, blots(100, 1)))).stated
    assert {name: np.mean(found[name]) for name in expected} == pytest.approx(expected, rel=0.35)
    assert len(found) <= len(expected) + 1


def test_images_of_one_source_need_no_change_and_mixed_ones_a_range():
    assert not any(fitted_changes(cells(blots(60, k)), cells(blots(40, k + 9))) for k in range(5))
    low, high = fitted_changes(cells(blots(60)), cells(map(blurred, blots(90, 1), np.linspace(0, 3, 90)))).blur
    assert low < 1 < 2 < high


@pytest.mark.parametrize(
    "form",
    [lambda X: X, lambda X: X / 255, lambda X: np.stack([X] * 3, 3), lambda X: np.float32(np.stack([X] * 3, 1) / 255)],
)
def test_copies_are_as_pillow_makes_them_and_keep_the_layout_and_scale(form):
    X = form(blots(5))
    both = rows_given(X, blur=1.5)
    assert both.dtype == X.dtype
    assert both == pytest.approx(np.concatenate([X, form(np.array(list(map(blurred, blots(5)))))]), abs=1e-6)


def test_a_copy_follows_from_its_image_alone():
    X, changes = blots(6), {"noise": (0.02, 0.1), "shift": 0.1, "copies": 2}
    both = rows_given(X, **changes)
    assert (rows_given(X[3:4], **changes) == both[3::6]).all()
    assert (both[9] != both[15]).any()


def test_a_function_keeps_its_settings_and_gets_tensors():
    torch = pytest.importorskip("torch")

    def train(X, y, *, lr=0.1, sample_weight=None):
        return X, y, lr, sample_weight

    flipping, X = with_augmentation(train, flip=True), torch.tensor(blots(2)[:, None] / 255)
    assert inspect.signature(flipping) == inspect.signature(train)
    both, y, lr, weights = flipping(X, torch.tensor([7, 8]), lr=3, sample_weight=np.array([1, 2]))
    assert torch.allclose(both[2:], X.flip(3))
    assert (y.tolist(), lr, weights.tolist()) == ([7, 8, 7, 8], 3, [1, 2, 1, 2])


def test_a_model_that_opens_files_gets_files_that_then_go(tmp_path):
    class Reader(BaseEstimator):
        def fit(self, X, y, sample_weight=None):
            self.X_, self.weights_ = X, sample_weight
            self.pixels_ = np.array([Image.open(path) for path in X.photo])
            return self

    X = pd.DataFrame({"age": [1, 2, 3], "photo": [str(tmp_path / f"{k}.png") for k in range(3)]}, index=[5, 5, 9])
    for image, path in zip(blots(3), X.photo, strict=True):
        Image.fromarray(image).save(path)
    reader = clone(Augmented(Reader(), flip=True)).fit(X, [0, 1, 0], [4, 5, 6]).estimator_
    assert (reader.pixels_[3:] == blots(3)[..., ::-1]).all()
    assert (reader.X_.age.tolist(), reader.weights_.tolist()) == ([1, 2, 3] * 2, [4, 5, 6] * 2)
    assert [Path(path).exists() for path in reader.X_.photo] == [True] * 3 + [False] * 3
    assert not takes_weights(Augmented(KNeighborsClassifier()))


def test_the_copies_of_files_are_not_held_in_memory(tmp_path):
    Image.fromarray(blots(1)[0]).resize((400, 400)).save(path := tmp_path / "a.bmp")
    tracemalloc.start()
    assert len(rows_given([path] * 40, flip=True)) == 80
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * 400**2 / 2


@pytest.mark.parametrize(
    ("X", "changes", "message"),
    [
        (blots(2), {"blur": -1}, "blur must be a number from 0"),
        (blots(2), {"quality": (1, 2, 3)}, "quality must be"),
        (blots(2), {"copies": 0}, "copies must be"),
        (blots(2), {"blurr": 1}, "Did you mean 'blur'"),
        (np.ones((2, 5)), {}, "X holds no images"),
    ],
)
def test_bad_input_is_named(X, changes, message):
    with pytest.raises(InputError, match=message):
        rows_given(X, **changes)


def test_the_remedy_for_blurry_dev_images_comes_true_and_is_shown(scans, tmp_path):
    (X, y), (dev_X, dev_y) = scans
    found = fitdoctor.diagnose(X, y, "linear", dev=(dev_X[:120], dev_y[:120]), metric="error", max_fits=5, n_jobs=1)
    remedy = next(each for each in found.remedies if each.kind == "augmentation")
    assert (found.verdict, remedy.status, remedy.cures) == ("data_mismatch", "helps", "mismatch")
    exec(remedy.code, names := {})
    predicted = names["model"].fit(X, y).predict(dev_X[120:])
    assert (predicted == remedy.estimator.fit(X, y).predict(dev_X[120:])).all()
    assert np.mean(predicted != dev_y[120:]) < found.dev.value / 2
    found.save(tmp_path / "found.json")
    fitdoctor.load(tmp_path / "found.json").save(tmp_path / "page.html")
    page, shown = (tmp_path / "page.html").read_text(encoding="utf-8"), found.differences[0]
    assert "Dev images are blurrier" in page
    assert all(examples[0].image in page for examples in (shown.train, shown.dev, shown.copies))


def test_tuning_augments_and_its_model_can_be_saved(scans, tmp_path):
    (X, y), dev = scans
    tuned = fitdoctor.tune(X[:150], y[:150], "knn", dev=dev, max_fits=6, n_jobs=1)
    assert isinstance(tuned.model, Augmented)
    assert tuned.save(tmp_path / "m.skops") == []
    assert (fitdoctor.load_model(tmp_path / "m.skops").predict_proba(dev[0]) == tuned.model.predict_proba(dev[0])).all()


def test_a_training_function_is_augmented_too(scans):
    def train(X, y):
        def edges(images):
            return np.abs(np.diff(images / 255)).reshape(len(images), -1)

        fitted = KNeighborsClassifier(1).fit(edges(X), y)
        return lambda images: fitted.predict(edges(images))

    (X, y), dev = scans
    remedy = next(each for each in fitdoctor.diagnose(X, y, train, dev=dev).remedies if each.kind == "augmentation")
    assert (remedy.status, remedy.settings) == ("helps", None)
    exec(remedy.code, names := {"model": train})
    assert (names["model"](X, y)(dev[0]) == remedy.estimator.fit(X, y).predict(dev[0])).all()


def test_without_a_mismatch_flips_help_where_classes_ignore_them():
    y = np.arange(100) % 25
    shapes = np.random.default_rng(0).integers(0, 200, (25, 8, 8))
    X = np.uint8(shapes[y] + np.random.default_rng(1).integers(0, 20, (100, 8, 8)))
    flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
    model, dev = make_pipeline(flatten, KNeighborsClassifier(1)), (X[50:, :, ::-1], y[50:])
    found = fitdoctor.diagnose(X[:50], y[:50], model, dev=dev, n_jobs=1)
    shifts, flips = sorted((r for r in found.remedies if r.kind == "augmentation"), key=lambda r: "flip" in r.code)
    assert (flips.status, flips.cures) == ("helps", "variance")
    assert shifts.gain.value < flips.gain.value / 2
