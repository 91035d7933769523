"""A model's frozen encoder, which is run once for all fits, and the offer of one to a model that has none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor

from fitdoctor._core.measurements import Failure
from fitdoctor._core.types import ColumnName, Estimator, TableLike
from fitdoctor._data.dataset import UserData
from fitdoctor._data.frames import without_columns
from fitdoctor._data.table import Table
from fitdoctor._learners.failures import attempt
from fitdoctor._learners.model_warnings import recorded_warnings, warning_texts
from fitdoctor.embeddings import (
    DEFAULTS,
    ItemKind,
    UnavailableError,
    columns_holding,
    item_frame,
    locate,
    seconds_to_encode,
)
from fitdoctor.models.adaptation import MuteColumns, Reweighted
from fitdoctor.models.composition import split_pipeline
from fitdoctor.models.embed import Embed
from fitdoctor.models.steps import DropColumns

KINDS: tuple[ItemKind, ...] = ("image", "text")  # a table with both gains more from its images
BEARABLE_SECONDS = 90  # of encoding on one core, for a remedy that the user did not ask for


@dataclass(frozen=True)
class Encoding:
    """A `Preparation`. It holds the settings of an `Embed`, so that learners with equal ones share its work."""

    kind: ItemKind
    encoder: str | None = None
    columns: tuple[ColumnName, ...] | None = None  # None where X holds nothing else
    seconds: float = 0.0  # that the items not yet in the cache will take

    @property
    def step(self) -> Embed:
        return Embed(self.kind, self.encoder, None if self.columns is None else list(self.columns))

    def __call__(self, table: Table) -> Table:
        """Where this fails, so will the fits, which report it."""
        X = attempt(lambda: self.step.fit_transform(table.X))
        return table if isinstance(X, Failure) else replace(table, X=X)


@dataclass(frozen=True)
class Offer:
    """The default encoder for the texts or images of a model that has none."""

    encoding: Encoding
    obstacle: str = ""  # why it is not tried


def leading_embed(model: Estimator) -> Embed | None:
    """The first step, where it is an `Embed` and whatever comes before it leaves the items as they are."""
    preprocessors, last = split_pipeline(model)
    if steps := [step for step in preprocessors if type(step) not in (DropColumns, MuteColumns)]:
        return steps[0] if type(steps[0]) is Embed else None
    holder = {Reweighted: "estimator", TransformedTargetRegressor: "regressor"}.get(type(last))
    return leading_embed(getattr(last, holder)) if holder else None


def encode_ahead(step: Embed, data: UserData) -> tuple[Encoding, list[str]]:
    """Fill the cache here, on all cores, and fail before any fit if that cannot be done. The notes name bad files."""
    tables = list(_features(data))
    fitted = clone(step).fit(tables[0])
    with recorded_warnings() as caught:
        for X in tables:
            fitted.transform(X)
    encoder = None if step.encoder is None else str(step.encoder)
    columns = tuple(fitted.columns_) if getattr(fitted, "width_", 1) > 1 else None
    return Encoding(step.kind, encoder, columns), [f"{text}." for text in warning_texts(caught)]


def items_held(data: UserData) -> tuple[ItemKind, list[ColumnName]] | None:
    X = next(_features(data))
    if sparse.issparse(X) or (getattr(X, "ndim", 0) == 2 and getattr(X, "dtype", None) not in (None, object)):
        return None
    frame = item_frame(X)
    return next(((kind, columns) for kind in KINDS if (columns := columns_holding(kind, frame))), None)


def offer_for(data: UserData) -> Offer | None:
    if not (held := items_held(data)):
        return None
    kind, columns = held
    encoding = Encoding(kind, None, tuple(columns))
    try:
        files = locate(DEFAULTS[kind], download=False)
    except UnavailableError as error:
        return Offer(encoding, str(error))
    frames = [item_frame(X) for X in _features(data, with_test=False)]
    cells = pd.concat([frame[name] for frame in frames for name in columns if name in frame])
    if (seconds := seconds_to_encode(kind, cells, files)) > BEARABLE_SECONDS:
        return Offer(
            encoding, f"Encoding {len(cells):,} {kind}s would take about {seconds / 60:,.0f} minutes on a core."
        )
    return Offer(replace(encoding, seconds=seconds))


def _features(data: UserData, with_test: bool = True) -> Iterator[TableLike]:
    others = filter(None, [data.dev, data.test if with_test else None])
    return (without_columns(X, data.roles.hidden) for X in (data.X, *(pair[0] for pair in others)))
