"""Images and text files as tables: a folder becomes one, and a table's paths are followed to their files."""

import os
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import pandas as pd

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted
from fitdoctor._core.image_files import image_faults
from fitdoctor._data.images import is_image_column, names_images, sample_of
from fitdoctor._io.folder_listing import by_reason, sets_in
from fitdoctor._io.folders import Content, Folder, one_class_message, read_classes, read_folder
from fitdoctor._io.reading.conventions import Conventions
from fitdoctor._io.reading.labels import known_labels
from fitdoctor._io.reading.table import FileTable

LABEL = "label"


def training_folder(folder: Path, encoding: str) -> FileTable:
    found, notes = read_classes(folder, None, encoding)
    if message := one_class_message(folder, found):
        raise InputError(" ".join([message, *notes]))
    frame = _labelled(found, found.content, LABEL)
    conventions = Conventions(
        kinds={found.content: "text", LABEL: "text"},
        labels={LABEL: frame[LABEL].unique().tolist()},
        images=("image",) if found.content == "image" else (),
    )
    return FileTable(frame, str(folder), notes, conventions)


def held_out_folder(folder: Path, encoding: str, like: Conventions, features: Collection[str]) -> FileTable:
    """With the names and labels of the training rows, which may have come from a table."""
    name, target = _only_column(folder, features, like), str(like.target)
    if sets_in(folder):
        raise InputError(f"'{folder}' is itself divided into sets. Give the one of its subfolders that you mean.")
    found, notes = read_classes(folder, "image" if like.images else "text", encoding)
    frame = _labelled(found, name, target)
    if like.kinds[target] == "number":
        frame[target] = pd.to_numeric(frame[target], errors="coerce")
    else:
        frame[target] = frame[target].replace(known_labels(set(frame[target]), like.labels.get(target, [])))
    return FileTable(frame, str(folder), notes, like)


def folder_to_predict(
    folder: Path, encoding: str, like: Conventions, features: Collection[str], reads_texts: bool = False
) -> FileTable:
    """`written` has a row for each file, and `frame` for each that can be read."""
    name = _only_column(folder, features, like) if features else None
    # A model that was tuned in Python has no record of which it takes.
    content: Content | None = "image" if like.images else "text" if like.target or reads_texts else None
    found = read_folder(folder, content, encoding)
    written = pd.DataFrame([(item.path, item.label) for item in found.items], columns=["path", LABEL])
    if written[LABEL].isna().all() or sets_in(folder):
        del written[LABEL]
    frame = pd.DataFrame({name or found.content: [item.value for item in found.items]}).dropna()
    notes = [f"No prediction for {phrase}." for phrase in by_reason(found.faults)]
    notes += [f"Left out {phrase}." for phrase in by_reason(found.others)]
    conventions = Conventions(images=tuple(frame) if found.content == "image" else ())
    return FileTable(frame, str(folder), notes, conventions, written, tuple(written))


def image_columns(table: FileTable, path: Path, among: Iterable[str]) -> tuple[list[str], list[str]]:
    """Those that lead to image files, and a note for each that only seems to."""
    found, notes = [], []
    for name in among:
        if names_images(sample := sample_of(table.frame[name])):
            if is_image_column(sample.map(partial(_located, folder=path.parent))):
                found.append(name)
            else:
                notes.append(
                    f"Column {name!r} names images, such as {sample.iloc[0]!r}, but they are not found from "
                    f"{_places(path)}."
                )
    return found, notes


def with_images_found(
    table: FileTable, path: Path, columns: Collection[str], outcome: str
) -> tuple[FileTable, list[str]]:
    """With paths that lead to the files. `frame` loses the rows without a readable image, which the notes name."""
    frame, notes = table.frame, []
    for name in columns:
        paths = frame[name].dropna().astype(object).map(partial(_located, folder=path.parent))
        faults = image_faults(paths.tolist())
        if (unreadable := paths.isin(faults)).all():
            raise InputError(
                f"No image in column {name!r} of {table.name} can be read: "
                f"{'; '.join(by_reason(faults)) or 'it is empty'}. Paths are looked up from {_places(path)}."
            )
        notes += [f"{outcome} the rows of {phrase}." for phrase in by_reason(faults)]
        if len(blank := frame.index.difference(paths.index)):
            notes.append(f"{outcome} {counted(len(blank), 'row')} with no path in {name!r}, from row {blank[0] + 1}.")
        frame = frame.assign(**{name: paths}).loc[paths.index[~unreadable]]
    conventions = msgspec.structs.replace(table.conventions, images=tuple(columns))
    return replace(table, frame=frame, conventions=conventions), notes


def _labelled(found: Folder, name: str, target: str) -> pd.DataFrame:
    """A text's row is named by its file. An image's cell already is."""
    index = [item.path for item in found.items] if found.content == "text" else None
    return pd.DataFrame([(item.value, item.label) for item in found.items], index, [name, target])


def _located(written: str, folder: Path) -> str:
    """From the table's folder, or else from the current one. A file that is in neither is named as in the first."""
    slashed = written.replace("\\", "/")
    spellings = dict.fromkeys([slashed, written, *(unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))])
    paths = [os.path.join(start, os.path.expanduser(each)) for start in (folder, "") for each in spellings]  # noqa: PTH111, PTH118
    return str(Path(next(filter(os.path.isfile, paths), paths[0])))


def _places(table: Path) -> str:
    return "the current folder" if table.parent == Path() else f"'{table.parent}' or the current folder"


def _only_column(folder: Path, features: Collection[str], like: Conventions) -> str:
    if len(features) != 1 or like.kinds.get(name := next(iter(features))) in ("number", "date"):
        raise InputError(
            f"'{folder}' can give only images or texts, and the model takes {listed(features)}. "
            "Give a table with those columns."
        )
    return name
