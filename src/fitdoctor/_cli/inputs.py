"""From files and flags to the library's arguments."""

import ast
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from msgspec.structs import replace
from typer import Context

from fitdoctor._cli import media
from fitdoctor._cli.options import TrainingFlags
from fitdoctor._cli.outputs import say
from fitdoctor._core.exceptions import InputError, listed
from fitdoctor._io.file_options import FileOptions
from fitdoctor._io.folder_listing import sets_in, subfolders
from fitdoctor._io.reading.table import FileTable, read_file, read_written
from fitdoctor._io.typed_figures import read_figure

if TYPE_CHECKING:
    from fitdoctor._learners import NamedModel

LITERALS = {"true": True, "false": False, "none": None}

Rows = tuple[pd.DataFrame, pd.Series | pd.DataFrame]  # X and y


def with_notes_said(table: FileTable) -> FileTable:
    say_of(table, table.notes)
    return table


def say_of(table: FileTable, notes: Iterable[str]) -> None:
    for note in notes:
        say(f"{table.name}: {note}")


class TrainingFile:
    """The rows to learn from, in a table or a folder, with each role's column named as the file spells it."""

    def __init__(self, flags: TrainingFlags, options: FileOptions) -> None:
        self._flags, self._options, drop = flags, options, flags.drop or []
        # Groups are only compared, so a word among their numbers does no harm.
        self._unneeded = [*drop, *filter(None, [flags.group, flags.series])]
        self._sets = _sets_of(flags)
        table = with_notes_said(self._read(path := self._sets["train"]))
        self.targets = matching_columns(flags.target or [media.LABEL], table)
        self._drop = [table.column(name) for name in drop]
        roles = {"groups": flags.group, "time": flags.time, "series": flags.series, "sample_weight": flags.weight}
        self._roles = {role: table.column(name) for role, name in roles.items() if name is not None}
        if both := [name for name in self.targets if name in (*self._roles.values(), *self._drop)]:
            raise InputError(f"Column {both[0]!r} is the target, so it can have no other role.")
        if both := [name for name in self._roles.values() if name in self._drop]:
            raise InputError(f"Column {both[0]!r} is both dropped and given a role. Choose one.")
        taken = (*self.targets, *self._drop, *self._roles.values())
        self.features = [name for name in table.frame if name not in taken]
        if not path.is_dir():
            images, notes = media.image_columns(table, path, self.features)
            if notes and len(self.features) == 1:
                raise InputError(f"{notes[0]} Correct the paths.")
            say_of(table, [f"{note} It is taken as text." for note in notes])
            table = _with_images(table, path, images)
        self.conventions = replace(table.conventions, target=self.targets[0], more_targets=tuple(self.targets[1:]))
        self._X, self._y = self._split(table)

    def model(self, name: str | None, default: str | None) -> "NamedModel | None":
        """`name` comes from --model. Without it or --function, images call for their own preset."""
        from fitdoctor._learners import NamedFunction, NamedModel  # they load scikit-learn, which reading does not need

        function, settings = self._flags.function, dict(map(_setting, self._flags.settings or ()))
        if function and name:
            raise InputError("--model and --function both name the model. Choose one.")
        if function or ":" in (name or ""):
            sys.path.append(str(Path.cwd()))  # a command, unlike `python`, does not look in the current folder
        if function:
            return NamedFunction(function, settings)
        if name is None:
            name = "image" if self.conventions.images else default
        if name is None and (settings or self._flags.search):
            flag = "--set" if settings else "--search"
            raise InputError(f"{flag} changes a model's settings, so name the model with --model.")
        return None if name is None else NamedModel(name, settings)

    def arguments(self) -> dict[str, Any]:
        """Those that `diagnose` and `tune` share."""
        flags = self._flags
        alike = {name: getattr(flags, name) for name in ("task", "metric", "reference", "budget", "seed", "cache")}
        alike |= {"max_fits": flags.max_fits, "search": dict(map(_values_to_try, flags.search or ())) or None}
        held_out = {"dev": self._read_alike(self._sets.get("dev")), "test": self._read_alike(self._sets.get("test"))}
        held_out["add"] = self._read_added(flags.add) if flags.add else None
        return {"X": self._X, "y": self._y, "n_jobs": flags.jobs, **held_out, **self._roles, **alike}

    def _read(self, path: Path) -> FileTable:
        target = self._flags.target
        if path.is_dir():
            if target and set(target) != {media.LABEL}:
                raise InputError(
                    f"'{path}' is a folder, whose subfolders name the classes. Leave out --target, or give a table."
                )
            return media.training_folder(path, self._options.encoding)
        table = read_file(path, self._options, unneeded=self._unneeded)
        if not target:
            raise InputError(f"Name the column to predict with --target. {table.name} has {listed(table.frame)}.")
        return table

    @property
    def columns(self) -> list[str]:
        """The features and the columns with a role, but not the weights, which further rows may lack."""
        return [name for name in self._X if name != self._roles.get("sample_weight")]

    def _read_alike(self, path: Path | None) -> Rows | None:
        return None if path is None else self._split(self._table_alike(path))

    def _read_added(self, paths: Sequence[Path]) -> Rows:
        """A sheet also holds the pool's other columns and the reasons, which are left out."""
        frames = []
        for path in paths:
            table = self._table_alike(path, needed=[*self._X, *self.targets])
            wanted = [name for name in self._X if name in self.columns or name in table.frame]
            frames.append(table.frame[[table.column(name) for name in (*wanted, *self.targets)]])
            if frames[-1][self.targets].isna().any(axis=1).all():
                raise InputError(
                    f"No row of {table.name} has its {listed(self.targets)} filled in. Fill some in first."
                )
        return self._split(FileTable(pd.concat(frames, ignore_index=True), "", [], self.conventions))

    def _table_alike(self, path: Path, needed: Sequence[str] | None = None) -> FileTable:
        if path.is_dir():
            return with_notes_said(media.held_out_folder(path, self._options.encoding, self.conventions, self.features))
        table = read_file(path, self._options, like=self.conventions, needed=needed, unneeded=self._unneeded)
        return _with_images(with_notes_said(table), path, [table.column(name) for name in self.conventions.images])

    def _split(self, table: FileTable) -> Rows:
        y = one_or_several(table.frame, [table.column(name) for name in self.targets])
        return table.frame.drop(columns=[*self.targets, *self._drop], errors="ignore"), y


def model_named(context: Context, name: str) -> str | None:
    """None where --model was left at its default, which images and --function override."""
    source = context.get_parameter_source("model")
    return None if source and source.name == "DEFAULT" else name


def matching_columns(names: Iterable[str], table: FileTable) -> list[str]:
    """Each name is a column, a pattern such as p_*, or a list with commas."""

    def matching(name: str) -> list[str]:
        with suppress(InputError):
            return [table.column(name)]
        matched = [column for column in table.frame.columns if fnmatchcase(column, name)]
        return matched or [table.column(part.strip()) for part in name.split(",")]

    return list(dict.fromkeys(column for name in names for column in matching(name)))


def one_or_several(frame: pd.DataFrame, names: list[str]) -> pd.Series | pd.DataFrame:
    return frame[names if len(names) > 1 else names[0]]


def _sets_of(flags: TrainingFlags) -> dict[str, Path]:
    """Where train, dev and test are. A flag comes before a subfolder."""
    given = {role: path for role, path in (("dev", flags.dev), ("test", flags.test)) if path}
    if not (flags.data.is_dir() and (inside := sets_in(flags.data))):
        return {"train": flags.data, **given}
    # A competition's test set comes without classes.
    used = {role: path for role, path in inside.items() if role == "train" or (role not in given and subfolders(path))}
    say(f"{flags.data}: Took {', '.join(f'{path.name!r} as the {role} set' for role, path in used.items())}.")
    for name in subfolders(flags.data):
        if (path := flags.data / name) not in (*used.values(), *given.values()):
            unlabelled = path in inside.values() and not subfolders(path)
            say(f"{flags.data}: Left out {name!r}{', which has no class folders' * unlabelled}.")
    return used | given


def _with_images(table: FileTable, path: Path, columns: Sequence[str]) -> FileTable:
    found, notes = media.with_images_found(table, path, columns, "Left out")
    say_of(table, notes)
    return found


def threshold_goal(
    min_recall: str | None, min_precision: str | None, costs: str | None, confidence: str | None
) -> dict[str, Any]:
    """The keywords of `tune` and `ErrorAnalysis.threshold`, from the flags that were given."""
    if confidence is not None and min_recall is None and min_precision is None:
        raise InputError("--confidence is how sure a required recall or precision must be. Give one of those too.")
    shares = {"min_recall": min_recall, "min_precision": min_precision, "confidence": confidence}
    goal = {name: read_figure(text, f"--{name.replace('_', '-')}") for name, text in shares.items() if text is not None}
    return goal if costs is None else {**goal, "costs": _costs(costs)}


def _costs(text: str) -> list[str] | pd.DataFrame:
    """A pair, or a table whose first column names the true classes and whose header names the predicted ones."""
    if re.fullmatch(r"[-+\d.e\s]+(,[-+\d.e\s]+)*", text):
        return text.split(",")
    table = read_written(text, FileOptions(header=True)).frame
    return pd.DataFrame(table.iloc[:, 1:].to_numpy(), table.iloc[:, 0].tolist(), table.columns[1:])


def _setting(text: str) -> tuple[str, object]:
    name, value = _name_and_text(text, "NAME=VALUE, as in --set l2=3")
    return name, _value(value)


def _values_to_try(text: str) -> tuple[str, list[object]]:
    name, values = _name_and_text(text, "NAME=A,B,C, as in --search degree=1,2,3")
    whole = _value(values)  # a value may hold commas itself, as (64, 64) does
    return name, list(whole) if isinstance(whole, list | tuple) else [_value(v.strip()) for v in values.split(",")]


def _name_and_text(text: str, form: str) -> tuple[str, str]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not name or not equals:
        raise InputError(f"Cannot read the setting {text!r}. Write {form}.")
    return name, value


def _value(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return LITERALS.get(text.lower(), text)
