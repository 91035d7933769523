import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from sklearn.datasets import load_sample_image

from fitdoctor._data import image_measures
from fitdoctor._data.descriptions import Contents, as_rows
from fitdoctor._data.image_measures import measure_images
from fitdoctor._data.text_measures import measure_texts, words_of


@pytest.fixture(scope="module")
def photo():
    return Image.fromarray(load_sample_image("flower.jpg")[3:, 3:])  # off the grid of its own compression


def measured(image):
    return measure_images([image]).table.iloc[0]


def test_light_and_colour_have_their_closed_forms():
    halves = np.zeros((20, 30, 3), np.uint8)
    halves[:10] = 255
    assert measured(halves)[["brightness", "contrast", "saturation"]].tolist() == pytest.approx([0.5, 0.5, 0], abs=1e-5)
    red = measured(Image.new("RGB", (300, 500), "red"))
    assert red[["brightness", "saturation", "width", "height"]].tolist() == pytest.approx(
        [0.299, 1, 300, 500], abs=0.01
    )


def test_sharpness_follows_blur_and_not_contrast_size_or_noise(photo):
    sharp, blurred = measured(photo).sharpness, photo.filter(ImageFilter.GaussianBlur(3))
    noisy = np.asarray(blurred) + np.random.default_rng(0).normal(0, 15, (photo.height, photo.width, 1))
    for same in (np.asarray(photo) // 4 + 90, photo.reduce(2), photo.resize((1500, 1000), Image.Resampling.LANCZOS)):
        assert measured(same).sharpness == pytest.approx(sharp, abs=0.03)
    assert max(measured(blurred).sharpness, measured(noisy).sharpness) < sharp - 0.1


def test_noise_is_its_standard_deviation():
    images = np.linspace(0.2, 0.8, 64) + np.random.default_rng(0).normal(0, 0.05, (20, 64, 64))
    assert measure_images(images).table.noise.mean() == pytest.approx(0.05, rel=0.05)


def test_blockiness_rises_with_compression(photo):
    def compressed(quality):
        photo.save(output := io.BytesIO(), "JPEG", quality=quality)
        return measured(Image.open(output)).blockiness

    assert measured(photo).blockiness == pytest.approx(1, abs=0.08)
    assert 1.1 < compressed(40) < compressed(8)


@pytest.mark.parametrize("side", [40, 400])
def test_every_form_of_an_image_measures_alike(photo, side, tmp_path):
    small = photo.resize((side, side * 3 // 4))
    small.save(file := tmp_path / "a.png")
    pixels = np.asarray(small)
    expected = measured(small).tolist()
    for form in (file, str(file), pixels, pixels / 255, pixels.transpose(2, 0, 1), np.asarray(small.convert("RGBA"))):
        assert measured(form).tolist() == pytest.approx(expected, abs=0.02)


def test_a_turned_and_large_jpeg_keeps_its_true_size(photo, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photo.resize((1600, 1200)).save(tmp_path / "a.jpg", exif=exif)
    assert measured(tmp_path / "a.jpg")[["width", "height"]].tolist() == [1200, 1600]


def test_unreadable_images_are_missing_and_a_file_is_decoded_once(tmp_path, monkeypatch):
    decoded, original = [], image_measures.open_image
    monkeypatch.setattr(image_measures, "open_image", lambda *given: decoded.append(given) or original(*given))
    Image.new("L", (1, 1), 255).save(good := tmp_path / "dot.png")
    (tmp_path / "cut.png").write_bytes(b"\x89PNG\r\n")
    table = measure_images([good, tmp_path / "cut.png", "gone.png", None, tmp_path, "\0.png", good]).table
    assert table.brightness.isna().tolist() == [False, *[True] * 5, False]
    assert len(decoded) == 1
    Image.new("L", (9, 9), 0).save(good)
    assert measured(good).width == 9


def test_texts_are_measured_and_split_in_any_script():
    table = measure_texts(["AB 1é!", None, ""])
    assert table.iloc[0].tolist() == pytest.approx([6, 2 / 6, 1 / 6, 1 / 6, 1 / 6])
    assert table.length.isna().tolist() == [False, True, False]
    assert words_of("It ISN’T, नहीं 🙂") == {"it", "isn't", "नहीं", "🙂"}
    assert words_of("很不好ok") == {"很", "不", "好", "很不", "不好", "很不好", "ok"}


def test_each_column_is_told_for_what_it_holds():
    rows = range(60)
    X = pd.DataFrame(
        {
            "width": rows,
            "photo": [Path(f"my new photos/{k}.JPG") for k in rows],
            "note": [f"this is note {k}" for k in rows],
            "badge": ["gold.png", "silver.png"] * 30,
            "series": [np.arange(k) for k in rows],
        }
    )
    contents = Contents.of(X)
    assert (contents.plain, contents.opaque) == ([0, 3], (4,))
    assert [medium.label("width") for medium in contents.media] == ["width(photo)", "width"]
    assert Contents.of(np.array([f"clips/{k}.wav" for k in rows], object)).opaque == (0,)
    assert Contents.of(np.zeros((60, 100, 3))).opaque == (0,)
    images = np.zeros((60, 9, 9))
    assert Contents.of(images).media[0].name == "image"
    assert np.shares_memory(as_rows(images).iloc[5, 0], images)
