"""What an object is made of: a digest that is the same in every process, and the modules that its code is from."""

import dis
import hashlib
import importlib.util
import inspect
import pickle
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import pandas as pd
from scipy import sparse

from fitdoctor._data.given_rows import as_array, is_tensor
from fitdoctor._data.splits import Fold
from fitdoctor._data.table import Table

LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


@cache
def is_library(module: str) -> bool:
    """Whether a version number vouches for its code. Anything else is the user's own."""
    package = module.partition(".")[0]
    if package in ("fitdoctor", *sys.builtin_module_names):
        return True
    file = getattr(sys.modules.get(module), "__file__", None)
    return package != "__main__" and bool(file) and str(file).startswith(LIBRARY_FOLDERS)


def modules_in(value: object) -> set[str]:
    """The modules of the classes and functions that it holds."""
    modules: set[str] = set()

    def note(part: object) -> str | None:
        if not isinstance(part, type | FunctionType):
            return None
        modules.add(str(part.__module__))
        return "code"

    try:
        _walk(value, note, id)
    except Exception:  # it holds something that pickle cannot follow, which no library model does
        modules.add("__main__")
    return modules


class Fingerprints:
    """Tables, folds and code are read once each, however many fits they are part of."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}  # holding the object keeps its id from being reused

    def of(self, value: object) -> str:
        digest = hashlib.sha256()
        _walk(value, self._stand_in, digest.update)
        return digest.hexdigest()

    def _stand_in(self, part: object) -> str | None:
        if isinstance(part, set | frozenset):  # their order differs from one process to the next
            return self.of(sorted(map(self.of, part)))
        if is_tensor(part):  # pickle would write its address, and on a GPU its device
            return self.of((str(part.dtype), as_array(part)))  # type: ignore[attr-defined]
        if not isinstance(part, DESCRIBED):
            return None
        if id(part) not in self._known:
            self._known[id(part)] = part, "itself"  # code may refer to itself
            try:
                self._known[id(part)] = part, self.of(_description(part))
            except BaseException:
                del self._known[id(part)]
                raise
        return self._known[id(part)][1]


MEMOISED = type(is_library)  # pickle knows such a function only by its name
WRAPPED_CODE = (staticmethod, classmethod, property, cached_property, MEMOISED)
DESCRIBED = (Table, Fold, type, FunctionType, CodeType, ModuleType, MappingProxyType, *WRAPPED_CODE)


def _description(part: Any) -> object:
    if type(part) is MEMOISED:
        return part.__wrapped__
    match part:
        case Table() if sparse.issparse(part.X):
            csr = sparse.csr_array(part.X)
            return vars(part) | {"X": (type(part.X), csr.shape, csr.data, csr.indices, csr.indptr)}
        case Table(X=pd.DataFrame() as X):  # whatever its blocks and its `attrs`
            columns = [Fingerprints().of(column.array.copy()) for _, column in X.items()]
            return vars(part) | {"X": (X.index, X.columns, columns)}
        case Table() | Fold():
            return vars(part)
        case ModuleType():
            return _library(part.__name__) if is_library(part.__name__) else source_of(part)
        case CodeType():
            return part.co_code, part.co_consts, part.co_names, part.co_varnames
        case MappingProxyType():
            return dict(part)
        case staticmethod() | classmethod():
            return part.__func__
        case property():
            return part.fget
        case cached_property():
            return part.func
        case type():
            if is_library(part.__module__):
                return _library(part.__module__), part.__qualname__
            return part.__qualname__, part.__bases__, {k: v for k, v in vars(part).items() if _shapes_behaviour(k, v)}
    # A decorator's wrapper or a closure may be a library's code around the user's.
    enclosed = [cell.cell_contents for cell in part.__closure__ or ()]
    if is_library(module := str(part.__globals__.get("__name__"))):
        return _library(module), part.__qualname__, part.__code__.co_firstlineno, list(filter(_is_plain, enclosed))
    used = {name: part.__globals__[name] for name in _names(part.__code__) if name in part.__globals__}
    return part.__code__, part.__defaults__, part.__kwdefaults__, enclosed, used, list(_imported_inside(part.__code__))


def _imported_inside(code: CodeType) -> Iterator[bytes]:
    """The source of the user's own modules that a function imports only once it runs."""
    for instruction in dis.get_instructions(code):
        package = instruction.argval.partition(".")[0] if instruction.opname == "IMPORT_NAME" else ""
        spec = importlib.util.find_spec(package) if package not in ("", "fitdoctor", "__main__") else None
        places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        for place in map(Path, (each for each in places if each and not each.startswith(LIBRARY_FOLDERS))):
            yield from (file.read_bytes() for file in sorted(place.rglob("*.py")) or [place] if file.is_file())
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _imported_inside(inner)


def _is_plain(value: object) -> bool:
    return isinstance(value, FunctionType | str | int | float)


def _shapes_behaviour(name: str, value: object) -> bool:
    """Python adds its own bookkeeping to a class, and some of it only on first use."""
    return isinstance(value, (FunctionType, *WRAPPED_CODE)) or not (
        name.startswith(("__", "_abc_")) or inspect.ismemberdescriptor(value)
    )


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _library(module: str) -> tuple[str, str]:
    return module, str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", ""))


def source_of(module: ModuleType) -> list[bytes]:
    if not (file := getattr(module, "__file__", None)):
        return [module.__name__.encode()]
    files = sorted(Path(file).parent.rglob("*.py")) if hasattr(module, "__path__") else [Path(file)]
    return [each.read_bytes() for each in files]


def _walk(value: object, stand_in: Callable[[object], str | None], write: Callable[[bytes], object]) -> None:
    """Pickle knows how to take any object apart. What it writes here is never loaded."""

    class Walker(pickle.Pickler):
        persistent_id = staticmethod(stand_in)

    walker = Walker(SimpleNamespace(write=write), protocol=5)
    walker.fast = True  # no memo, so equal objects give equal bytes whether or not they are one object
    walker.dump(value)
