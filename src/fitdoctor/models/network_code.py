"""Loading the networks' compiled code. After a fresh install, compiling it takes about ten seconds."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from fitdoctor.models.network import NeuralRegressor

LEAST_BUDGET = 15.0  # seconds; on a smaller budget the compiler would take a core from the search, and not finish


@cache
def load_network_code(dtype: str = "float32") -> None:
    """Compile it or read it from the cache now, so that the pause does not count as time spent fitting."""
    X = np.eye(4)
    NeuralRegressor(2, epochs=1, dtype=dtype, random_state=0).fit(X, X[0])


def network_code_is_cached() -> bool:
    from fitdoctor.models._engine.batches import run_chunk

    folder = getattr(getattr(run_chunk, "stats", None), "cache_path", None)
    return folder is not None and any(Path(folder).glob(f"*{run_chunk.__qualname__}*.nbi"))


class Compilation:
    """Fills the cache from another process, so that a search under a budget need not wait for it."""

    def __init__(self, budget: float | None) -> None:
        self._budget = budget
        # Without a budget the result must not depend on the cache, so the first network waits for its code.
        self._ready = budget is None or network_code_is_cached()
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        if not self._ready and self._budget and self._budget >= LEAST_BUDGET:
            silent = subprocess.DEVNULL
            # -P: a file in the current folder must not take the place of a library.
            self._process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdout=silent, stderr=silent)
        return self

    def __exit__(self, *exception: object) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    @property
    def done(self) -> bool:
        if not self._ready and self._process is not None and self._process.poll() == 0:
            self._ready = network_code_is_cached()
        return self._ready


if __name__ == "__main__":
    load_network_code()
