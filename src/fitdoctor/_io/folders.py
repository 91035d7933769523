"""Read a folder of images or text files, whose subfolders name the classes."""

import os
import unicodedata
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fitdoctor._core.exceptions import InputError, listed, printable
from fitdoctor._core.image_files import file_fault, image_faults, is_image_name
from fitdoctor._io.file_options import ENCODING
from fitdoctor._io.folder_listing import as_unicode, by_reason, list_files, sets_in, subfolders

Content = Literal["image", "text"]

TEXT_SUFFIXES = (".txt", ".md")
MAX_TEXT_SIZE = 8 * 2**20  # bytes; more than a long book
TEXTS_TO_AN_IMAGE = 2  # images often come with a caption or a file of boxes each, so texts must outnumber them by more
NOUNS = {"image": "image", "text": ".txt or .md file"}


@dataclass(frozen=True)
class Item:
    path: str
    label: str | None  # None outside the subfolders
    value: str | None  # an image's path or a file's text; None where it cannot be read


@dataclass(frozen=True)
class Folder:
    content: Content
    items: list[Item]
    faults: dict[str, str]  # why each item without a value has none
    others: dict[str, str]  # why each remaining file is no item


def read_images(folder: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """List the images of a folder that has a subfolder for each class.

    Every file is checked, and no pixels are kept. Files that are damaged, empty, over 80 million pixels, in an
    unsupported format or outside the subfolders are left out, and a warning names them. Hidden files are ignored.

    Parameters
    ----------
    folder : str or path-like
        Its subfolders name the classes, and may have subfolders of their own.

    Returns
    -------
    paths : list of str
        The images, in natural order: 2.jpg comes before 10.jpg.
    labels : list of str
        The class of each image.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> for colour in ("red", "blue"):
    ...     Path("photos", colour).mkdir(parents=True)
    ...     Image.new("RGB", (32, 32), colour).save(f"photos/{colour}/1.png")
    >>> paths, labels = fitdoctor.read_images("photos")
    >>> labels
    ['blue', 'red']
    """
    path = Path(folder).expanduser()
    if sets := sets_in(path):
        raise InputError(
            f"'{path}' is divided into {listed(each.name for each in sets.values())}, which are not classes. "
            f"Read each of them, as in read_images({str(sets['train'])!r})."
        )
    found, notes = read_classes(path, "image")
    for note in filter(None, [*notes, one_class_message(path, found)]):
        warnings.warn(printable(note), stacklevel=2)
    return [item.path for item in found.items], [str(item.label) for item in found.items]


def read_classes(folder: Path, content: Content | None, encoding: str = ENCODING) -> tuple[Folder, list[str]]:
    """The items that have a class and can be read, and notes on the rest."""
    found = read_folder(folder, content, encoding, classes_only=True)
    items = [item for item in found.items if item.value is not None]
    notes = [f"Left out {phrase}." for phrase in by_reason(found.faults | found.others)]
    labels = {item.label for item in items}
    if empty := [name for name in subfolders(folder) if _label(name) not in labels]:
        notes.append(f"No class comes from {listed(empty)}, where no {NOUNS[found.content]} could be read.")
    return Folder(found.content, items, {}, {}), notes


def read_folder(folder: Path, content: Content | None, encoding: str, classes_only: bool = False) -> Folder:
    """Without `content`, the names of the files decide it. One image may stand for the folder."""
    files, others = ([Path()], {}) if folder.is_file() else list_files(folder)
    if not files:
        raise InputError(f"'{folder}' holds no files. Give a folder with images or text files, or a table.")
    if classes_only:
        loose = [file for file in files if len(file.parts) == 1]
        if len(loose) == len(files):
            raise InputError(
                f"No file of '{folder}' is in a subfolder, so none has a class. Move them into a subfolder for each "
                "class, or give a table with a column of paths and a column of labels."
            )
        others |= {str(folder / file): "outside the class folders" for file in loose}
    labels = {str(folder / file): _label(file.parts[0]) if len(file.parts) > 1 else None for file in files}
    paths = [path for path in labels if path not in others]
    images, texts = list(filter(is_image_name, paths)), [path for path in paths if path.lower().endswith(TEXT_SUFFIXES)]
    noun = NOUNS[content] if content else " or ".join(NOUNS.values())
    content = content or ("text" if len(texts) > TEXTS_TO_AN_IMAGE * len(images) else "image")
    chosen = images if content == "image" else texts
    values, faults = _images(chosen) if content == "image" else _texts(chosen, encoding)
    others |= {path: f"no {NOUNS[content]}" for path in paths if path not in values and path not in faults}
    if not values:
        causes = "; ".join(by_reason(faults)) or f"only {listed(Path(path).name for path in paths)}"
        raise InputError(f"'{folder}' has no {noun} that can be read. It holds {causes}.")
    return Folder(content, [Item(as_unicode(path), labels[path], values.get(path)) for path in chosen], faults, others)


def one_class_message(folder: Path, found: Folder) -> str | None:
    if len({item.label for item in found.items}) > 1:
        return None
    only, *below = Path(found.items[0].path).relative_to(folder).parts
    fix = (
        f"If the classes are inside it, give '{folder / only}'" if len(below) > 1 else "Add a subfolder for each class"
    )
    return f"'{folder}' has only one class, {only!r}, and a classifier needs two or more. {fix}."


def _label(name: str) -> str:
    return unicodedata.normalize("NFC", as_unicode(name))  # macOS stores an accent apart from its letter


def _images(paths: list[str]) -> tuple[dict[str, str], dict[str, str]]:
    faults = image_faults(paths) | {path: "its name is not UTF-8" for path in paths if as_unicode(path) != path}
    return {path: path for path in paths if path not in faults}, faults


def _texts(paths: list[str], encoding: str) -> tuple[dict[str, str], dict[str, str]]:
    texts, faults = {}, {}
    for path in paths:
        try:
            texts[path] = _text(Path(path), encoding)
        except InputError as error:
            faults[path] = str(error)
    return texts, faults


def _text(path: Path, encoding: str) -> str:
    if fault := file_fault(path):
        raise InputError(fault)
    if path.stat().st_size > MAX_TEXT_SIZE:
        raise InputError(f"over the limit of {MAX_TEXT_SIZE >> 20} MB")
    undecodable = InputError(f"not {encoding.removesuffix('-sig').upper()} text; --encoding names another encoding")
    try:
        text = path.read_text(encoding).strip()
    except UnicodeError:
        raise undecodable from None
    if "\0" in text:
        raise undecodable
    if not text:
        raise InputError("empty")
    return text
