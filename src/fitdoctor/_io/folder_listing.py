"""The files of a folder in a stable order, and its train, dev and test subfolders."""

import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from pathlib import Path

from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._core.formatting import counted

SYSTEM_NAMES = {
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "icon\r",
    "__macosx",
    "__pycache__",
    "@eadir",
    "$recycle.bin",
}
SETS = {"train": ("train", "training"), "dev": ("val", "valid", "validation", "dev"), "test": ("test", "testing")}
MOST_NAMED = 30  # for each reason; with more, the fault is the whole folder's


def list_files(folder: Path) -> tuple[list[Path], dict[str, str]]:
    """The files at any depth, relative to the folder, and the subfolders that were left out, each with the reason."""
    files, left_out = [], {}
    seen = {real := folder.resolve(), *real.parents}
    # Breadth first, so that a folder is read in its own place and not through a deeper link to it.
    waiting = deque([(Path(), _entries(folder))])
    while waiting:
        parent, entries = waiting.popleft()
        for entry in sorted(entries, key=lambda entry: (entry.is_symlink(), entry.name)):
            if not _is_folder(entry):
                files.append(parent / entry.name)
            elif (real := Path(entry).resolve()) in seen:
                left_out[entry.path] = "a second way into a folder"
            else:
                seen.add(real)
                try:
                    waiting.append((parent / entry.name, _entries(Path(entry))))
                except InputError:
                    left_out[entry.path] = "a folder that cannot be opened"
    return sorted(files, key=lambda file: [_natural(part) for part in file.parts]), left_out


def subfolders(folder: Path) -> list[str]:
    return sorted((entry.name for entry in _entries(folder) if _is_folder(entry)), key=_natural)


def sets_in(folder: Path) -> dict[str, Path]:
    """The subfolders for train, dev and test, if it is divided so. Beside `car` and `bus`, `train` is a class."""
    names = subfolders(folder)
    found = {role: [name for name in names if name.casefold() in spellings] for role, spellings in SETS.items()}
    if not found["train"] or not (found["dev"] or found["test"] or names == found["train"]):
        return {}
    for role, alike in found.items():
        if len(alike) > 1:
            raise InputError(
                f"In '{folder}', {listed(alike)} could each be the {role} set. "
                "Give the training folder itself, and name the others with --dev and --test."
            )
    return {role: folder / alike[0] for role, alike in found.items() if alike}


def by_reason(faults: Mapping[str, str]) -> Iterator[str]:
    """Phrases such as "2 files (empty): 'a.jpg', 'b.jpg'"."""
    for reason in dict.fromkeys(faults.values()):
        names = [f"'{as_unicode(name)}'" for name, fault in faults.items() if fault == reason]
        rest = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
        yield f"{counted(len(names), 'file')} ({reason}): {', '.join(names[:MOST_NAMED])}{rest}"


def as_unicode(name: str) -> str:
    """A file's name may hold bytes that are no text, and that could be neither printed nor stored."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [each for each in entries if each.name[0] != "." and each.name.casefold() not in SYSTEM_NAMES]
    except OSError as error:
        raise InputError(f"Cannot read the folder '{folder}': {error.strerror}. Check its path.") from None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _natural(name: str) -> tuple[list[str | int], str]:
    """Puts 2.jpg before 10.jpg."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name.casefold()))], name
