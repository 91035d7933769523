"""The boundary between the method and a model. Only a learner knows what a model is made of."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

from fitdoctor._core.exceptions import InputError
from fitdoctor._core.measurements import Failure, Inputs
from fitdoctor._core.objectives import SQUARED, Objective
from fitdoctor._core.predictions import Predictions
from fitdoctor._core.remedies import RemedyKind
from fitdoctor._core.results import Remedy
from fitdoctor._core.training import TrainingTrace
from fitdoctor._core.types import Array, ColumnName, Estimator, TableLike, Task
from fitdoctor._data.degradation import TrainingImages
from fitdoctor._data.table import Table
from fitdoctor._learners.failures import attempt, cannot_fit
from fitdoctor._parallel.resources import Resources
from fitdoctor.features import Addition

# Which candidates are wanted: cures for a mismatch with the dev set, other hyperparameters and terms, clipped
# outliers, the features that were found, or models of other families. Under a budget they are tried in this order.
Scope = Literal["mismatch", "family", "outliers", "additions", "other_families"]
DevMean = float | dict[str, float] | None  # a column's mean, or the shares of its levels


@dataclass(frozen=True, kw_only=True)
class Problem:
    """What decides which candidates make sense."""

    task: Task
    rows: int
    columns: int  # of the user's table
    inputs: Inputs
    text_columns: int = 0  # those of them that hold free text
    classes: int = 0
    labels: int = 0  # where a row may have several; each has two classes
    target_scale: float = 1.0  # the root mean square of a regression target
    mean_weight: float = 1.0  # of a training row
    skewed: bool = False  # the target is never negative, and has a long tail
    unconverged: bool = False
    seed: int = 0
    dense_table: bool = False  # the user's X has rows and columns, and is not sparse
    shifted_columns: tuple[tuple[ColumnName, DevMean], ...] = ()  # from train to dev, the most shifted first
    search: Mapping[str, Sequence[object]] = field(default_factory=dict)  # the user's own values, simplest first
    images: TrainingImages | None = None
    additions: Sequence[Addition] = ()  # new features that were found


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What the search needs to know of a model."""

    family: str = "unknown"
    objective: Objective = SQUARED  # no remedy changes it
    linear: bool = False  # it bends only where it is given terms, and those need a penalty of their own
    degree: int = 1  # of the polynomial terms that it makes from its inputs
    costly: bool = True  # its candidates are screened on part of the split first
    fast_solver: bool = False  # up to millions of cells, a fit ends sooner than its rows would reach a worker
    iterative: bool = False  # it may diverge, or stop before it converges
    probabilities: bool = False
    takes_weights: bool = False
    takes_features: bool = False  # new columns can be put before it
    rebalanced_by: str = ""  # its class weights or sampler, as in "class_weight='balanced'"
    unread_images: bool = False  # it takes the names of image files for categories
    pairwise: bool = False  # X has a column for each training row, so no other rows can join them
    max_rows: float = math.inf  # of a larger table it trains on a sample
    function: bool = False  # the user's own training function: each fit is dear, and only one shows what it returns


class Sharing(NamedTuple):
    """Which fits can share work."""

    preprocessing: Hashable  # learners with the same go to `fit_predict_together`
    solver: Hashable  # and of those, learners with the same are solved at once, so they are never parted
    incremental: bool = False  # `fit_predict_growing` is quicker than a fit for each size


class Cost(NamedTuple):
    seconds: float  # of one fit on one core of a typical machine, by a formula
    width: int  # of the widest matrix that it makes
    kind: Hashable  # the formula errs alike for fits of one kind


@dataclass(frozen=True, eq=False)
class Trained:
    """What a fit gives back."""

    predictions: Sequence[Predictions]  # for each table that was asked for
    inputs: Inputs
    training_seconds: float
    predicting_seconds: float = 0.0  # those spent so far
    hit_iteration_limit: bool = False
    trace: TrainingTrace | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Direction:
    """Ever larger changes of one kind, such as a penalty of 10, 100 and 1,000."""

    kind: RemedyKind
    start: "Learner"
    candidates: tuple["Learner", ...]
    patient: bool = False  # it is followed until error rises, and not just while error falls
    costly: bool = False
    hyperparameter: str | None = None  # where it changes just one
    start_value: float | None = None  # that hyperparameter's in `start`, as a number; None where it sets no limit
    is_penalty: bool = False
    max_rows: float = math.inf  # on more it would take too long
    shares_solver: bool = False  # many of its candidates cost little more than one


class Preparation(Hashable, Protocol):
    """Work that learns nothing from the rows, such as a frozen encoder's. Learners with equal ones share it."""

    def __call__(self, table: Table, train: Table | None = None) -> Table:
        """The table as their fits take it. `train` is the part that some fit will train on."""

    def seconds_for(self, X: TableLike) -> float:
        """On one core, for these training rows."""


class Learner(Protocol):
    """A model with its hyperparameters, not yet trained. Methods with a body are defaults that it may inherit."""

    @property
    def name(self) -> str:
        """For sentences, as in "a linear model" or "Ridge"."""

    @property
    def key(self) -> Hashable:
        """Equal keys, equal models. No key is fitted twice on the same rows."""

    @property
    def params(self) -> Mapping[str, object]:
        """The hyperparameters as they stand."""

    @property
    def detail(self) -> str:
        """How it differs from the user's model, in a few words."""

    @property
    def code(self) -> str:
        """Python that makes `estimator`."""

    @property
    def estimator(self) -> Estimator:
        """What the user gets with a remedy: unfitted, and for their X as they gave it."""

    @property
    def resources(self) -> Resources: ...

    @property
    def traits(self) -> Traits: ...

    def fit_predict(self, train: Table, predict: Sequence[Table], *, whole_model: bool = False) -> Trained | Failure:
        """It may also raise. With `whole_model`, each `Predictions.source` holds the whole model and the raw X."""

    def fit(self, train: Table) -> Estimator:
        """The model to hand to the user."""

    def candidates(self, problem: Problem, scope: Scope = "family") -> Sequence[Direction]:
        """The changes to try, those that are most often worth it first."""

    def with_params(self, params: Mapping[str, object]) -> Self: ...

    def with_each(self, hyperparameter: str, values: Sequence[object]) -> Sequence[Self]:
        """For a name and values that come from the user."""

    def reseeded(self) -> Self: ...

    @property
    def notes(self) -> Sequence[str]:
        """What the user should know of the model before trusting its errors."""
        return ()

    @property
    def settings(self) -> dict[str, object] | None:
        """The hyperparameters that were changed, where nothing else was."""
        return None

    def with_addition(self, addition: Addition) -> Self:
        """Unchanged unless its traits say that it takes features."""
        return self

    def calibrated(self) -> Self | None:
        """With its probabilities corrected on rows that it holds out. None where that cannot be done."""
        return None

    def blended(self, members: Sequence[Self], weights: Sequence[float], power: float) -> Self | None:
        """A weighted mean of changes of this learner, for the same rows. None where they cannot be blended."""
        return None

    def full_name(self, setting: str) -> str:
        """Its key in `params`, for a name that comes from the user."""
        return setting

    def unvaried(self, varied: set[str]) -> Sequence[str]:
        """The settings that are not among these, where nothing says that they matter less."""
        return ()

    def untested_remedies(self, problem: Problem) -> Sequence[Remedy]:
        """Those that it knows of and leaves out of its candidates. Each says why."""
        return ()

    def embeddings(self, X: TableLike) -> Array | None:
        """A vector for each row, where it has a frozen encoder."""
        return None

    @property
    def preparation(self) -> Preparation | None:
        """Done once before its fits, in the caller's process and on all cores."""
        return None

    def refusal_after(self, failure: Failure) -> Exception:
        """What to raise where the user's own model cannot be fitted."""
        return InputError(cannot_fit(self.name, failure))

    @property
    def sharing(self) -> Sharing:
        return Sharing(self.key, self.key)

    @property
    def identity(self) -> object:
        """All that decides its predictions. The cache hashes it, code included."""
        return self.key, self.estimator

    def environment(self) -> AbstractContextManager[object]:
        """Entered around its fits and their predictions, in the process that runs them, and not timed."""
        return nullcontext()

    def fit_predict_together(
        self, learners: Sequence[Self], train: Table, predict: Sequence[Table], *, whole_model: bool
    ) -> Iterator[Trained | Failure]:
        """`learners` share this one's preprocessing. Each is scored and let go before the next is asked for."""
        return (attempt(partial(each.fit_predict, train, predict, whole_model=whole_model)) for each in learners)

    def fit_predict_growing(
        self, train: Table, sizes: Sequence[int], predict: Callable[[int], Sequence[Table]]
    ) -> Iterator[Trained]:
        """A fit on the first rows for each of the rising sizes, where `sharing` is incremental.

        `predict` gives the tables for a size: those rows or a sample of them, then the same held-out rows.
        """
        for size in sizes:
            trained = self.fit_predict(train.take(np.arange(size)), predict(size))
            if isinstance(trained, Failure):
                raise ValueError(trained.message)
            yield trained

    def cost(self, problem: Problem, rows: int) -> Cost:
        return Cost(rows / 1000, problem.inputs.width, self.name)

    def refusal(self, table: Table, rows: int) -> Failure | None:
        """Where a fit on that many of the rows would pass a stated limit."""
        return None
