"""How the network's kernels are compiled, cached and announced."""

import hashlib
import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])

# No fastmath: under it, freshly compiled and cached code round differently, and a seed gives two results.
OPTIONS: dict[str, Any] = {"error_model": "numpy"}
KERNEL_SOURCES = ("architecture", "batches", "compiling", "layers", "losses", "optimizers", "products")


def _fingerprint() -> str:
    sources = [files("fitdoctor.models._engine") / f"{module}.py" for module in KERNEL_SOURCES]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources if source.is_file())).hexdigest()[:12]


def inlined(function: Function) -> Function:
    """A function compiled into the kernels that call it. It has no Python entry point, so it compiles faster."""
    return register_jitable(**OPTIONS)(function)


def kernel(function: Function) -> Function:
    """A function that Python calls. It is compiled on first use for each dtype, and cached on disk."""
    # numba names its cache after the function, and notices edits to that function's own file alone.
    function.__qualname__ += f"_{_fingerprint()}"
    _NOTICE.kernels.add(function)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        _NOTICE.advice = "No cache folder is writable, so every run will; set NUMBA_CACHE_DIR to one that is."
        return cast(Function, numba.njit(nogil=True, **OPTIONS)(function))


class _CompileNotice(event.Listener):
    """Tells the user, once per process, that numba is compiling. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.advice = "Later runs load it from a cache."
        self.announced = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.announced and compiling.data["dispatcher"].py_func in self.kernels:
            self.announced = True
            print(f"fitdoctor: compiling the network code, which takes some seconds. {self.advice}", file=sys.stderr)

    def on_end(self, compiling: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
