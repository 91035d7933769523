"""From the files and folders that the user names to one table of one run."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fitdoctor._cli.inputs import with_notes_said
from fitdoctor._core.exceptions import InputError
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.reading.table import read_written
from fitdoctor.logs.cells import cells_of
from fitdoctor.logs.events import EventFolder, event_runs, event_scalars, is_event_file
from fitdoctor.logs.exports import column_scalars, exported_scalars, one_run
from fitdoctor.logs.hints import LogHints
from fitdoctor.logs.scalars import LogTable, Scalars, as_table, choose_run, joined

TRAINER_STATE = "trainer_state.json"
LOG_TABLES = ("results.csv", "metrics.csv")  # of Ultralytics and Lightning
LONGEST_HEADER = 1_000_000  # bytes
CHECKPOINT = re.compile(r"checkpoint-(\d+)")
MOST_FOLDERS = 20_000  # a larger tree is no log folder, and would take long to search


def open_logs(paths: Sequence[Path], options: FileOptions, hints: LogHints) -> LogTable:
    logs = [_open(path, options, hints) for path in paths]
    if len(logs) == 1:
        return logs[0] if isinstance(logs[0], LogTable) else as_table(logs[0])
    return as_table(joined([column_scalars(log) if isinstance(log, LogTable) else log for log in logs]))


def _open(path: Path, options: FileOptions, hints: LogHints) -> LogTable | Scalars:
    if path.is_dir():
        return _open_folder(path, options, hints)
    if is_event_file(path):
        return event_scalars([EventFolder([path.absolute()])], path.name)
    written = with_notes_said(read_written(path, options))
    table = LogTable(cells_of(written), written.name, (path,))
    # Flags that name the file's own columns say how to read it.
    if not {hints.train, hints.dev, hints.size} & set(table.cells) and (scalars := exported_scalars(table, hints.run)):
        return scalars
    if hints.run is not None and table is (table := one_run(table, hints.run)):
        raise InputError(f"{table.name} has no column that names runs. Leave --run out.")
    return table


def _open_folder(path: Path, options: FileOptions, hints: LogHints) -> LogTable | Scalars:
    root = path.resolve()
    runs = {(run.relative_to(root) if root in run.parents else Path()).as_posix(): log for run, log in _runs(root)}
    if not runs:
        raise InputError(
            f"Found no log in '{path}': no TensorBoard scalars, {TRAINER_STATE}, {' or '.join(LOG_TABLES)}. "
            "Name the log's file."
        )
    run = choose_run(sorted(runs), hints.run and Path(hints.run).as_posix(), f"'{path}'")
    if isinstance(found := runs[run], Path):
        log, read = _open(found, options, replace(hints, run=None)), f"Read {found.relative_to(root).as_posix()}."
    else:
        log, read = event_scalars(found, str(path / run)), f"Read the run {run!r}." * (run != ".")
    return replace(log, name=str(path / run), notes=tuple(filter(None, (read, *log.notes))))


def _runs(root: Path) -> list[tuple[Path, Path | list[EventFolder]]]:
    """A run's own log file comes before its event files, since it needs no extra package."""
    files: dict[Path, Path] = {}
    events: dict[Path, list[Path]] = {}
    for count, (place, subfolders, names) in enumerate(os.walk(root)):
        if count > MOST_FOLDERS:
            raise InputError(f"'{root}' has over {MOST_FOLDERS:,} folders. Name the one that holds the log.")
        folder = Path(place)
        saved = sorted((int(match[1]), name) for name in subfolders if (match := CHECKPOINT.fullmatch(name)))
        states = (folder / name / TRAINER_STATE for name in ("", *(name for _, name in reversed(saved))))
        state = next(filter(os.path.isfile, states), None)
        if file := state or next(filter(_is_log, (folder / name for name in LOG_TABLES)), None):
            files[folder] = file
        elif found := [folder / name for name in sorted(names) if is_event_file(folder / name)]:
            events[folder] = found
        # What lies under a Trainer's folder repeats its state.
        subfolders[:] = [] if state else sorted(name for name in subfolders if not name.startswith("."))
    return list((event_runs(events) | files).items())


def _is_log(table: Path) -> bool:
    """People also give these names to tables of final scores."""
    if not (os.access(table, os.R_OK) and table.is_file()):
        return False
    with table.open("rb") as stream:
        return bool(re.search(rb"(?i)epoch|step", stream.readline(LONGEST_HEADER)))
