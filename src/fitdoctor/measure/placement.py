"""Which fits may run in the calling process, where a crash would end the run and Ctrl-C must wait for compiled code."""

import math

from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fitdoctor.measure.fingerprint import is_library, modules_in
from fitdoctor.measure.fitting import Entry, Job
from fitdoctor.models.anatomy import front_and_last
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.terms import term_count

# On a small table these stay small, and come back to Python often. libsvm may not return for hours on 100 rows.
TAME_MODULES = (
    "fitdoctor.",
    "builtins",
    "copyreg",
    "numpy",
    "sklearn.compose.",
    "sklearn.dummy",
    "sklearn.ensemble.",
    "sklearn.impute.",
    "sklearn.linear_model.",
    "sklearn.metrics.",
    "sklearn.neighbors.",
    "sklearn.pipeline",
    "sklearn.tree.",
    StandardScaler.__module__,  # the scalers and the encoders, but not polynomials and splines beside them
    OneHotEncoder.__module__,
)
SMALL_CELLS = 200_000
QUICK_SECONDS = 2.0
# Our linear models are solved sooner than a table is handed over, up to this many rows and terms.
MOST_LINEAR_CELLS, MOST_LINEAR_TERMS = 30_000_000, 1000


class Placement:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._modules = modules_in([job.scene.metric, *(entry.estimator for entry in job.entries)])

    @property
    def has_own_code(self) -> bool:
        return not all(map(is_library, self._modules))

    @property
    def tame(self) -> bool:
        return all(module.startswith(TAME_MODULES) for module in self._modules)

    @property
    def small(self) -> bool:
        return self._job.sizes[-1] * self._job.scene.table.width <= SMALL_CELLS

    @property
    def safe(self) -> bool:
        job = self._job
        terms = [_terms(entry, job.scene.table.width) for entry in job.entries]
        most = max(each or math.inf for each in terms)
        light = most <= MOST_LINEAR_TERMS and most * job.sizes[-1] <= MOST_LINEAR_CELLS
        small = self.small and all(each <= MOST_LINEAR_TERMS for each in terms)
        return self.tame and job.expected_seconds < QUICK_SECONDS and (small or light)


def _terms(entry: Entry, width: int) -> int:
    """0 for any model but our linear ones."""
    last = front_and_last(entry.estimator)[1]
    if isinstance(last, LinearModel) and isinstance(last.degree, int) and last.degree >= 1:
        return term_count(width, last.degree)
    return 0
