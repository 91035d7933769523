"""How the network's kernels are compiled, cached and announced."""

import hashlib
import sys
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: under it, freshly compiled and cached code round differently, and a seed gives two results.
OPTIONS: dict[str, Any] = {"error_model": "numpy"}
KERNEL_SOURCES = ("architecture", "compiling", "layers", "losses", "products", "sweep", "updates")


def _fingerprint() -> str:
    sources = [files("fitdoctor.models._engine") / f"{module}.py" for module in KERNEL_SOURCES]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources if source.is_file())).hexdigest()[:12]


def piece(function: Function) -> Function:
    """Code that only kernels call. It gets no Python entry point, which shortens the compile."""
    return register_jitable(**OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Code that Python calls. It is compiled on first use for each dtype, and cached on disk."""
    # numba names its cache after the function, and notices edits to that function's own file alone.
    function.__qualname__ += f"_{_fingerprint()}"
    _ANNOUNCER.kernels.add(function)
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache folder can be written
        _ANNOUNCER.outlook = "No cache folder is writable, so every run will; set NUMBA_CACHE_DIR to one that is."
        return cast(Function, numba.njit(nogil=True, **OPTIONS)(function))


class _Announcer(event.Listener):
    """Explains the pause, once in a process. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self.kernels: set[object] = set()
        self.outlook = "Later runs load it from a cache."
        self.announced = False

    def on_start(self, compiling: Any) -> None:
        if not self.announced and compiling.data["dispatcher"].py_func in self.kernels:
            self.announced = True
            print(f"fitdoctor: compiling the network code, which takes some seconds. {self.outlook}", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


_ANNOUNCER = _Announcer()
event.register("numba:compile", _ANNOUNCER)
