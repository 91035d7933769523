import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from fitdoctor._data.images import eight_bit, is_image_array, is_image_column, open_image, pixel_range

PIXELS = np.random.default_rng(0).integers(256, size=(5, 12, 16, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "seen"),
    [
        ("L", 90, "png", (90, 90, 90)),
        ("1", 1, "bmp", (255, 255, 255)),
        ("P", (200, 30, 0), "gif", (200, 30, 0)),
        ("RGBA", (0, 0, 0, 0), "png", (255, 255, 255)),
        ("RGBA", (255, 0, 0, 128), "tiff", (255, 127, 127)),
        ("LA", (0, 128), "png", (127, 127, 127)),
        ("CMYK", (0, 255, 255, 0), "jpg", (255, 0, 0)),
        ("I;16", 257 * 90, "png", (90, 90, 90)),
        ("I;16B", 257 * 90, "tiff", (90, 90, 90)),
        ("I;16", 2048, "png", (128, 128, 128)),
        ("F", 0.2, "tiff", (51, 51, 51)),
    ],
)
def test_each_mode_keeps_its_colour(tmp_path, mode, colour, suffix, seen):
    Image.new(mode, (16, 12), colour).save(path := tmp_path / f"a.{suffix}")
    assert open_image(path, side=4).getpixel((0, 0)) == pytest.approx(seen, abs=2)


def test_a_transparent_palette_and_an_animation(tmp_path):
    Image.new("P", (9, 9), (0, 0, 0)).save(tmp_path / "a.png", transparency=0)
    first, second = (Image.new("RGB", (9, 9), colour) for colour in ("red", "blue"))
    first.save(tmp_path / "b.gif", save_all=True, append_images=[second])
    assert [open_image(tmp_path / name).getpixel((0, 0)) for name in ("a.png", "b.gif")] == [(255,) * 3, (255, 0, 0)]


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
def test_every_orientation_is_turned_as_pillow_turns_it(tmp_path, suffix):
    for orientation in range(10):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(PIXELS[0]).save(path := tmp_path / f"a.{suffix}", exif=exif)
        with Image.open(path) as image:
            assert np.array_equal(open_image(path), ImageOps.exif_transpose(image))


def test_damaged_exif_costs_no_image(tmp_path):
    Image.fromarray(PIXELS[0]).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert np.array_equal(open_image(tmp_path / "a.png"), PIXELS[0])


@pytest.mark.parametrize(
    "X",
    [
        PIXELS,
        PIXELS.astype(int),
        PIXELS.astype("float16"),
        PIXELS / 255,
        (PIXELS.astype("uint16") * 257).astype(">u2"),
        PIXELS / 127.5 - 1,
        (PIXELS - 33.0) / 78,
        (PIXELS.astype(int) - 128).astype("int8"),
        np.asfortranarray(PIXELS.transpose(0, 3, 1, 2) / 255),
    ],
)
def test_any_dtype_and_layout_gives_the_same_images(X):
    assert is_image_array(X)
    assert np.array_equal([open_image(image) for image in eight_bit(X)], PIXELS)


def test_grey_arrays():
    grey = PIXELS[0, ..., 0]
    for image in (grey, grey[None], grey[..., None], grey / 255):
        assert np.array_equal(np.asarray(open_image(image))[..., 1], grey)
    assert np.array_equal(np.asarray(open_image(grey > 99))[..., 1], 255 * (grey > 99))


def test_dark_images_stay_dark():
    X = np.stack([PIXELS[0], PIXELS[1] // 4, PIXELS[2] // 200, PIXELS[3]])
    standardised = (X - X.mean()) / X.std()
    assert np.array_equal(eight_bit(X.astype(float)), X)
    assert np.array_equal(eight_bit(standardised), X)
    assert np.array_equal(eight_bit(standardised[1:3], pixel_range(standardised)), X[1:3])


def test_overshoot_and_gaps_leave_the_scale_alone():
    X = np.array([[[-0.03, 0.2, 1.04, np.nan, np.inf]]])
    assert eight_bit(X).ravel().tolist() == [0, 51, 255, 0, 255]
    assert not eight_bit(np.full((1, 8, 8), np.nan)).any()


@pytest.mark.parametrize("shape", [(9, 64), (9, 30, 4), (9, 16, 16, 7), (9, 3, 4, 16), (9, 2, 16, 16, 3)])
def test_other_arrays_are_not_images(shape):
    assert not is_image_array(np.zeros(shape))


def test_which_columns_hold_images(tmp_path):
    (path := tmp_path / "a.JPG").touch()
    paths = pd.Series([None, str(path), "lost.png", "b.heic"])
    assert all(map(is_image_column, [paths, paths.astype("category"), pd.Series([path]), pd.Series(list(PIXELS))]))
    others = [["lost.png"], ["x" * 5000 + ".jpg"], ["a", "b", str(path)], [1.5], [None], []]
    assert not any(is_image_column(pd.Series(values)) for values in others)
