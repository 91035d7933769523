import io
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fitdoctor import InputError, read_images, read_table
from fitdoctor._core.image_files import image_faults
from fitdoctor._data.images import open_image
from fitdoctor._io.folders import read_classes


def encoded(form="PNG", **options):
    pixels = np.random.default_rng(0).integers(256, size=(40, 48, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), form, **options)
    return file.getvalue()


PNG, JPEG = encoded(), encoded("JPEG")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names, content=PNG):
    for name in names:
        Path("p", name).parent.mkdir(parents=True, exist_ok=True)
        Path("p", name).write_bytes(content)


@pytest.mark.filterwarnings("error")
def test_order_nesting_and_hidden_files():
    names = ["car/2.PNG", "car/10.jpg", "car/old/1.png", "train/a.png", "train/B.png"]
    write(*names[::-1], ".DS_Store", "car/._2.PNG", "car/Thumbs.db", "__MACOSX/car/1.png", ".ipynb_checkpoints/1.png")
    assert read_images("p") == ([str(Path("p", name)) for name in names], ["car"] * 3 + ["train"] * 2)


def claiming_size(side):
    header = b"IHDR" + struct.pack(">II", side, side) + PNG[24:29]
    return PNG[:12] + header + struct.pack(">I", zlib.crc32(header)) + PNG[33:]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a/x.png", PNG[:900], "cut short"),
        ("a/x.jpg", JPEG[:900], "cut short"),
        ("a/x.jpg", b"", "empty"),
        ("a/x.jpg", b"<html>Not found</html>", "damaged, or not JPEG"),
        ("a/x.HEIC", b"\0\0\0\x18ftypheic", "not JPEG"),
        ("a/x.png", claiming_size(10_000), "80 million pixels"),
        ("a/x.png", claiming_size(90_000), "80 million pixels"),
        ("a/x.txt", b"a caption", "no image"),
        ("x.png", PNG, "outside the class folders"),
    ],
    ids=range(9),
)
def test_what_is_left_out_is_named(name, content, reason):
    write("a/1.png", "b/1.png")
    write(name, content=content)
    with pytest.warns(UserWarning, match=f"{reason}.*{Path(name).name}") as caught:
        assert read_images("p")[1] == ["a", "b"]
    assert len(caught) == 1


@pytest.mark.parametrize("form", ["JPEG", "progressive", "PNG", "WEBP", "GIF", "BMP", "TIFF"])
def test_the_check_agrees_with_decoding_on_damaged_files(form):
    whole = encoded("JPEG", progressive=True) if form == "progressive" else encoded(form)
    rng, contents = np.random.default_rng(0), [whole, whole + b"\xff\xe1 trailer", whole[:-12]]
    for at in rng.integers(len(whole), size=60):
        contents += [whole[:at], whole[:at] + rng.bytes(40) + whole[at + 40 :]]
    for content in contents:
        write("x.jpg", content=content)
        try:
            with warnings.catch_warnings(action="ignore"):
                decodes = open_image("p/x.jpg").mode == "RGB"
        except Exception:
            decodes = False
        assert decodes == (not image_faults(["p/x.jpg"]))


def test_links_are_followed_once():
    write("a/1.png", "b/1.png", "../elsewhere/1.png")
    links = {"c": "../elsewhere", "a/up": "../..", "a/to_b": "../b", "a/2.png": "1.png", "a/3.png": "3.png"}
    for name, target in links.items():
        Path("p", name).symlink_to(target)
    with pytest.warns(UserWarning, match="not found.*3.png|second way.*to_b.*up"):
        assert read_images("p")[1] == ["a", "a", "b", "c"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "Cannot read the folder"),
        ([".DS_Store"], "holds no files"),
        (["1.png"], "none has a class"),
        (["a/1.pdf"], "no image that can be read. It holds only '1.pdf'"),
        (["train/a/1.png", "Val/a/1.png"], "divided into 'train', 'Val'"),
        (["train/a/1.png", "val/a/1.png", "dev/a/1.png"], "could each be the dev set"),
    ],
)
def test_a_folder_without_classes_is_refused(names, message):
    write(*names)
    with pytest.raises(InputError, match=message):
        read_images("p")


def test_one_class_is_a_warning_since_a_dev_set_may_have_one():
    write("unzipped/a/1.png", "unzipped/b/1.png")
    with pytest.warns(UserWarning, match="only one class.*give 'p.unzipped'"):
        assert len(read_images("p")[0]) == 2


def test_text_files():
    write("a/1.txt", "b/1.MD", content=b"plain\r\ntext\r\n")
    write("a/2.txt", content="café".encode("cp1252"))
    write("b/2.txt", content=b" \n")
    found, notes = read_classes(Path("p"), None)
    assert [item.value for item in found.items] == ["plain\ntext"] * 2
    assert "--encoding" in notes[0]
    assert "(empty)" in notes[1]
    assert read_classes(Path("p"), None, "cp1252")[0].items[1].value == "café"


def test_the_table_reader_respells_no_path():
    paths = ["a.jpg", "a.jpg", "A.JPG", "cafe\u0301\xa01.png"]
    Path("t.csv").write_text("photo,n\n" + "".join(f"{path},1\n" for path in paths), encoding="utf-8")
    assert read_table("t.csv").photo.tolist() == paths
