"""The model file: a skops archive of the model, with a header of ours beside it. Nothing is ever unpickled."""

import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import msgspec
import skops.io
from msgspec.structs import asdict, replace
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer

from fitdoctor._core.exceptions import InputError, cause_of
from fitdoctor._core.types import Estimator, StrPath
from fitdoctor._data.schema import Schema
from fitdoctor._io.files import check_writable, write_whole
from fitdoctor._io.reading import existing_file
from fitdoctor._io.reading.conventions import Conventions
from fitdoctor.models.embed import Embed
from fitdoctor.models.encoder import Encoder
from fitdoctor.models.encodings import Category, Date, Encoding, Text
from fitdoctor.models.stand_ins import restore_originals, with_stand_ins
from fitdoctor.models.trust import TRUSTED, check_trees, objects_in

FORMAT_VERSION = 1
HEADER = "fitdoctor.json"
PICKLE_MARK = b"\x80"
SAVE_AGAIN = "Give a file written by fitdoctor tune or by Tuning.save."


class _Version(msgspec.Struct):
    format_version: int


class TrainingColumns(msgspec.Struct, frozen=True, kw_only=True):
    """What the model was trained on."""

    columns: tuple[str, ...] = ()  # empty unless their names were text
    text_columns: tuple[str, ...] = ()
    missing: dict[str, float] = {}  # the share of each column that had gaps in training
    conventions: Conventions | None = None  # of the training file, where there was one
    schema: Schema | None = None


class Header(TrainingColumns, frozen=True, kw_only=True):
    format_version: int
    fitdoctor: str
    scikit_learn: str

    @property
    def caveat(self) -> str:
        if (here := version("scikit-learn")) == self.scikit_learn:
            return ""
        return (
            f"The model was saved under scikit-learn {self.scikit_learn}, and this is {here}, so its predictions "
            "may differ. Install that version, or tune again."
        )


def save_model(path: Path, model: Estimator, inputs: TrainingColumns) -> list[str]:
    """Returns the types in the file that loading does not trust unless it is told to."""
    check_writable(path)
    if conventions := inputs.conventions:  # the values of a dropped column, perhaps a private one, stay out of the file
        kept = {name: labels for name, labels in conventions.labels.items() if name in inputs.columns}
        inputs = replace(inputs, conventions=replace(conventions, labels=kept))
    header = Header(
        format_version=FORMAT_VERSION,
        fitdoctor=version("fitdoctor"),
        scikit_learn=version("scikit-learn"),
        **asdict(inputs),
    )
    content, foreign = _serialized(model)
    buffer = io.BytesIO(content)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(HEADER, msgspec.json.encode(header))
    write_whole(path, buffer.getvalue())
    return foreign


def check_savable(model: Estimator) -> list[str]:
    """Raise what `save_model` would, for a model that need not be fitted. Returns the types to be trusted."""
    return _serialized(model)[1]


def _serialized(model: Estimator) -> tuple[bytes, list[str]]:
    try:
        content = skops.io.dumps(with_stand_ins(model), compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        types = skops.io.get_untrusted_types(data=content)
        if foreign := sorted(set(types) - TRUSTED):
            skops.io.loads(content, trusted=types)  # a lambda is saved without complaint, and never loads
    except Exception as error:
        raise InputError(
            f"skops cannot save this model: {cause_of(error)}. Build it from importable classes and functions."
        ) from error
    return content, foreign


def load_model(path: StrPath, *, trust: Iterable[str] = ()) -> Estimator:
    """Open a model that `tune` saved. Nothing is unpickled, and only trusted types are built.

    Parameters
    ----------
    path : str or path
        A file written by `Tuning.save` or by `fitdoctor tune`.
    trust : list of str, optional
        Further types that the file may hold, such as your own classes. `Tuning.save` returns their names.

    Returns
    -------
    estimator
        Fitted, and takes the same raw columns as it was tuned on.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> trust = fitdoctor.tune(X, y, "knn").save("model.skops")
    >>> fitdoctor.load_model("model.skops", trust=trust).predict(X[:2])
    array([0, 0])
    """
    model, header = read_model(path, trust)
    if header.caveat:
        warnings.warn(header.caveat, stacklevel=2)
    return model


def read_model(path: StrPath, trust: Iterable[str]) -> tuple[Estimator, Header]:
    file, trusted = existing_file(path), TRUSTED | set([trust] if isinstance(trust, str) else trust)
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read '{file}': {error.strerror}.") from None
    header = _header_of(file, content)
    try:
        types = skops.io.get_untrusted_types(data=content)
        if not (foreign := sorted(set(types) - trusted)):
            with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):  # the caveat says it
                model = skops.io.loads(content, trusted=types)
            return _restored(model, header), header
    except Exception as error:
        raise _loading_error(file, header, error) from None
    raise InputError(
        f"'{file}' holds untrusted types, which could run any code: {', '.join(foreign)}. "
        "If you trust its source, name each with --trust (trust= in Python)."
    )


def category_levels(model: Estimator) -> Iterator[tuple[str, list[str]]]:
    """Of each column that a preset within the model encodes as a category."""
    for name, encoding in _encodings(model):
        if isinstance(encoding, Category):
            yield name, list(encoding.levels)


def reads_texts(model: Estimator) -> bool:
    """Whether some part of it is known to."""
    return any(
        isinstance(part, Text | CountVectorizer | HashingVectorizer)
        or (isinstance(part, Embed) and part.kind == "text")
        for part, _ in objects_in(model)
    )


def _encodings(model: Estimator) -> Iterator[tuple[str, Encoding]]:
    for part, _ in objects_in(model):
        if isinstance(part, Encoder) and hasattr(part, "encodings_"):
            yield from zip(map(str, part.columns_), part.encodings_, strict=True)


def _loading_error(file: Path, header: Header, error: Exception) -> InputError:
    # skops imports a type's module, and then takes the type from it by name.
    if isinstance(error, ImportError) or (isinstance(error, AttributeError) and isinstance(error.obj, ModuleType)):
        fix = header.caveat or "Install it, or define it in a module that can be imported here and tune again."
        return InputError(f"The model in '{file}' needs code that is missing here: {cause_of(error)}. {fix}")
    fix = "Upgrade skops." if "protocol" in str(error) else header.caveat or "The file is damaged."
    return InputError(f"Cannot load '{file}': {cause_of(error)}. {fix}")


def _header_of(file: Path, content: bytes) -> Header:
    if content.startswith(PICKLE_MARK):
        raise InputError(f"'{file}' is a pickle, which could run any code, so it is not opened. {SAVE_AGAIN}")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            text = archive.read(HEADER)
        if (format_version := msgspec.json.decode(text, type=_Version).format_version) <= FORMAT_VERSION:
            return msgspec.json.decode(text, type=Header)
    except KeyError:
        raise InputError(f"'{file}' is not a fitdoctor model: it has no {HEADER}. {SAVE_AGAIN}") from None
    except Exception as error:
        raise InputError(f"'{file}' is damaged, or not a model file ({cause_of(error)}). {SAVE_AGAIN}") from None
    raise InputError(
        f"'{file}' has format version {format_version}, and this fitdoctor reads up to {FORMAT_VERSION}. Upgrade it."
    )


def _restored(model: Estimator, header: Header) -> Estimator:
    if not hasattr(model, "predict"):
        raise ValueError("what it holds cannot predict")
    restore_originals(model)
    check_trees(model)
    in_utc = header.conventions.in_utc if header.conventions else ()
    for name, encoding in _encodings(model):
        if isinstance(encoding, Date) and name in in_utc:  # the reader gave it those times without their zone
            encoding.zone = "UTC"
    return model
