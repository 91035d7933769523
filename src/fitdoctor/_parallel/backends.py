"""Where fits should go, from `n_jobs` and the active joblib backend."""

import multiprocessing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from joblib import cpu_count
from joblib.parallel import get_active_backend

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Backend:
    cores: int
    client: "Client | None" = None  # of a Dask cluster
    can_start_workers: bool = True
    note: str | None = None


def active_backend(n_jobs: int | None) -> Backend:
    backend, _ = get_active_backend()
    name = type(backend).__name__.removesuffix("Backend")
    if n_jobs is None and (backend.nesting_level or name == "Sequential"):  # the caller already fills the cores
        n_jobs = 1
    cores = n_jobs if n_jobs and n_jobs > 0 else max(cpu_count() + 1 + (n_jobs or -1), 1)
    client = backend.client if name == "DaskDistributed" else None
    if multiprocessing.current_process().daemon and not client:
        return Backend(1, None, False, "A daemon process cannot start workers, so it did all the fits, on one core.")
    if name in ("Loky", "Sequential", "DaskDistributed") or backend.nesting_level:
        return Backend(cores, client)
    return Backend(cores, note=f"joblib's {name} backend was not used, since each fit needs a process to itself.")
