"""The threads of BLAS, whose number would change a network's results."""

from contextlib import AbstractContextManager
from functools import cache

import scipy.linalg  # noqa: F401  (loads the BLAS that numba calls, so that the controller finds it)
from threadpoolctl import ThreadpoolController


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def allowed_threads() -> int:
    """As many as BLAS may use now, so that OMP_NUM_THREADS and joblib's limits hold here too."""
    return min((pool["num_threads"] for pool in _blas().info()), default=1)


def one_blas_thread() -> AbstractContextManager[object]:
    return _blas().limit(limits=1)
