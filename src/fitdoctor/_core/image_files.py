"""Which image files can be read, and why the others cannot."""

import io
import re
import struct
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from fitdoctor._core.types import StrPath

# Pillow knows more, but it opens some of those by running another program.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM")
SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".ppm", ".pgm", ".pbm")
OTHER_SUFFIXES = (".heic", ".heif", ".avif", ".jxl", ".jp2", ".svg", ".psd", ".dcm", ".dng", ".cr2", ".nef", ".arw")
MAX_PIXELS = 80_000_000  # 320 MB once decoded, and just below where Pillow warns
READ_ERRORS = (OSError, ValueError, SyntaxError, EOFError, struct.error, Image.DecompressionBombError)
THREADS = 4  # Pillow decodes outside the GIL, and each thread holds one image at most

UNSUPPORTED = "not JPEG, PNG, WebP, GIF, BMP, TIFF or PPM"
OVERSIZED = f"over the limit of {MAX_PIXELS // 10**6} million pixels"
DAMAGED = "damaged or cut short"
JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # but for those that may stand among compressed pixels
JPEG_END = b"\xff\xd9"


def is_image_name(path: StrPath) -> bool:
    """Also in a format that cannot be read."""
    return str(path).lower().endswith(SUFFIXES + OTHER_SUFFIXES)


@contextmanager
def opened(file: StrPath | IO[bytes]) -> Iterator[Image.Image]:
    """With only its header read."""
    with Image.open(file, formats=FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError(f"The image is {OVERSIZED}. Make it smaller.")
        yield image


def image_faults(paths: Sequence[str]) -> dict[str, str]:
    """The files that cannot be read, each with the reason."""
    distinct = list(dict.fromkeys(paths))
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(THREADS) as pool:
        return {path: fault for path, fault in zip(distinct, pool.map(_fault, distinct), strict=True) if fault}


def file_fault(path: Path) -> str | None:
    """What can be told without reading it. A pipe counts as no file, since reading one might never end."""
    try:
        if not path.is_file():
            return "not found"
        path.open("rb").close()
        return None if path.stat().st_size else "empty"
    except OSError as error:
        return str(error.strerror).lower()


def _fault(name: str) -> str | None:
    if fault := file_fault(path := Path(name)):
        return fault
    try:
        _check(path)
    except Image.DecompressionBombError:
        return OVERSIZED
    except UnidentifiedImageError:
        return UNSUPPORTED if name.lower().endswith(OTHER_SUFFIXES) else f"damaged, or {UNSUPPORTED}"
    except Exception:  # Pillow's parsers meet bad bytes with errors of many types
        return DAMAGED
    return None


def _check(path: Path) -> None:
    """Raise what decoding would. Most of the pixels of a sound JPEG or PNG need not be decoded for that."""
    with path.open("rb") as file:
        source: IO[bytes] = file
        with opened(file) as image:
            if image.format == "PNG":
                with suppress(*READ_ERRORS):  # a file that lacks only its last chunk fails here, and still decodes
                    image.verify()
                    return
            elif image.format in ("JPEG", "MPO"):
                # The decoder takes any bytes between the header and the end marker, so only the header can fail.
                header_size = file.tell()
                if (marker := JPEG_MARKER.search(file.read())) and marker[0] == JPEG_END:
                    file.seek(0)
                    source = io.BytesIO(file.read(header_size) + JPEG_END)
        with opened(source) as image:
            image.draft(None, (1, 1))
            image.load()
