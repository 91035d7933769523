"""Series from TensorBoard's event files, and which of their folders make up one run."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from fitdoctor._core.exceptions import InputError
from fitdoctor.logs import columns
from fitdoctor.logs.scalars import Scalar, Scalars, points_of

if TYPE_CHECKING:
    from tensorboard.compat.proto.event_pb2 import Event

RECORD_FRAME = 16  # bytes around each record: its length, and two checksums
HPARAMS_FOLDER = re.compile(r"\d{10}\.\d+")  # add_hparams names its subfolder by the time
SEPARATOR = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class EventFolder:
    files: Sequence[Path]
    label: str = ""  # what the folder's name adds to its tags, such as "validation"

    def series_name(self, tag: str) -> str:
        if not self.label or columns.side_of(tag) in ("train", "dev", "test"):
            return tag
        if columns.side_of(tag):  # a chart's title, such as "Training vs. Validation Loss"
            tag = " ".join(word for word in columns.metric_of(tag).split() if word not in ("vs", "and"))
        return f"{self.label}/{tag}"


def is_event_file(path: Path) -> bool:
    return ".tfevents." in path.name and not path.name.startswith(".") and path.is_file()


def event_runs(folders: dict[Path, list[Path]]) -> dict[Path, list[EventFolder]]:
    """Keras and add_scalars spread one run over subfolders, whose names say what the tags do not."""
    runs: dict[Path, list[EventFolder]] = {}
    damage: list[str] = []
    for folder, files in folders.items():
        first = next((scalar for file in files for event in _events(file, damage) for scalar in _scalars(event)), None)
        if first and not (HPARAMS_FOLDER.fullmatch(folder.name) and folder.parent in folders):
            run, label = _run_and_label(folder, first[0], list(folders))
            runs.setdefault(run, []).append(EventFolder(files, label))
    if damage and not runs:
        raise InputError(f"{damage[0]} No scalars are left. Copy it again.")
    return runs


def event_scalars(folders: Sequence[EventFolder], name: str) -> Scalars:
    notes: list[str] = []
    scalars: list[Scalar] = []
    for folder in folders:
        for file in sorted(folder.files, key=lambda file: next((each.wall_time for each in _events(file, [])), 0)):
            logged = [scalar for event in _events(file, notes) for scalar in _scalars(event)]
            names = {tag: folder.series_name(tag) for tag in {tag for tag, _, _ in logged}}
            scalars += [(names[tag], step, value) for tag, step, value in logged]
    if notes and not scalars:
        raise InputError(f"{name} is damaged, or no TensorBoard event file. Copy it again.")
    return Scalars(points_of(scalars), name, tuple(file for folder in folders for file in folder.files), tuple(notes))


def _run_and_label(folder: Path, tag: str, others: Sequence[Path]) -> tuple[Path, str]:
    if folder.name.startswith(chart := f"{tag.replace('/', '_')}_") and folder.parent in others:  # PyTorch
        return folder.parent, folder.name.removeprefix(chart)
    for run in set(folder.parent.parents) & set(others):  # tensorboardX, which also respells the tag
        if columns.words_of(folder.parent.relative_to(run).as_posix()) == columns.words_of(tag):
            return run, folder.name
    run, side = _without_side(folder)
    twins = (_without_side(other) for other in others if other.parent == folder.parent)
    if side and (run == folder.parent or any(its_run == run and its != side for its_run, its in twins)):
        return run, side
    return folder, ""


def _without_side(folder: Path) -> tuple[Path, str]:
    """logs/lstm_val gives logs/lstm and 'val'."""
    words = SEPARATOR.split(folder.name)
    sides = [word for word in words if word.lower() in columns.SIDES]
    return folder.parent / "_".join(word for word in words if word not in sides), " ".join(sides)


def _events(file: Path, notes: list[str]) -> Iterator["Event"]:
    try:
        from tensorboard.backend.event_processing.event_file_loader import RawEventFileLoader
        from tensorboard.compat.proto.event_pb2 import Event
    except ImportError:
        raise InputError("TensorBoard logs need its reader. Run: pip install 'fitdoctor[tensorboard]'") from None
    if not os.access(file, os.R_OK):
        raise InputError(f"Cannot read '{file}': permission denied.")
    unread = file.stat().st_size
    for record in RawEventFileLoader(str(file)).Load():  # which stops in silence at a broken record
        unread -= len(record) + RECORD_FRAME
        yield Event.FromString(record)
    if unread > 0:
        notes.append(f"{file.name} is cut short or damaged, so its last {unread:,} bytes were left out.")


def _scalars(event: "Event") -> Iterator[Scalar]:
    """PyTorch writes plain numbers, and TensorFlow 2 tensors without dimensions."""
    for value in event.summary.value:
        if value.HasField("simple_value"):
            yield value.tag, event.step, repr(value.simple_value)
        elif value.HasField("tensor") and not value.tensor.tensor_shape.dim and not value.tensor.string_val:
            from tensorboard.util.tensor_util import make_ndarray

            yield value.tag, event.step, repr(float(make_ndarray(value.tensor)))
