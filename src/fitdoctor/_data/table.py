"""The user's rows, checked."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, Literal, Self, TypeGuard, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from fitdoctor._core.exceptions import InputError, listed, suggestion
from fitdoctor._core.limits import MOST_DENSE_COLUMNS, MOST_SPARSE_COLUMNS, check_limit
from fitdoctor._core.memo import RowsMemo
from fitdoctor._core.types import Array, ColumnName, FloatArray, IntArray, Rows, TableLike
from fitdoctor._data.frames import column_names, is_polars, stack_rows, take_rows, without_columns
from fitdoctor._data.given_rows import GivenRows, plain_target, visible_part
from fitdoctor._data.images import names_images
from fitdoctor._data.several_labels import has_several, label_frame, order_of

Role = ColumnName | ArrayLike | None
MOST_COPIED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Table:
    X: TableLike
    y: Array
    weights: FloatArray | None = None
    groups: IntArray | None = None  # a code for each row's group
    time: IntArray | None = None  # the rank of each row's time; equal times share one
    positions: IntArray | None = None  # of each row in the user's X, which are its columns in a precomputed kernel
    given: GivenRows | None = None  # all that `positions` points into, where the model is a training function
    labels: tuple[ColumnName, ...] = ()  # the names of y's columns, where a row may have several
    timeline: pd.DataFrame | None = None  # each row's "time" as it was given, and in a panel its "series"
    memo: RowsMemo | None = None  # for the training rows of one fit; a part of them has none

    def __len__(self) -> int:
        return len(self.y)

    @property
    def width(self) -> int:
        return int(np.prod(self.X.shape[1:]))

    def take(self, rows: IntArray) -> Self:
        return self._at(rows, take_rows(self.X, rows))

    def view(self, rows: IntArray) -> Self:
        """Like `take`, without the copy where the rows are one run of an array. For models that only read."""
        if isinstance(self.X, np.ndarray) and (np.diff(rows) == 1).all():
            return self._at(rows, self.X[rows[0] : rows[-1] + 1])
        return self.take(rows)

    def as_given(self) -> tuple[Rows, Rows]:
        """X and y in the user's own containers."""
        if self.given is None or self.positions is None:
            return self.X, self.y
        given = self.given.take(self.positions)
        return self.X if given.X is None else given.X, given.y

    def followed_by(self, other: Self) -> Self:
        """X and y of both."""
        y = np.concatenate([self.y, other.y])
        if self.given is None or other.given is None or self.positions is None or other.positions is None:
            return type(self)(stack_rows(self.X, other.X), y)
        given = self.given.take(self.positions).followed_by(other.given.take(other.positions))
        X = stack_rows(self.X, other.X) if given.X is None else pd.DataFrame(index=pd.RangeIndex(len(y)))
        return type(self)(X, y, positions=np.arange(len(y)), given=given)

    def _at(self, rows: IntArray, X: TableLike) -> Self:
        def cut(column: Array | None) -> Array | None:
            return None if column is None else column[rows]

        roles = cut(self.weights), cut(self.groups), cut(self.time)
        timeline = None if self.timeline is None else self.timeline.take(rows)
        return type(self)(X, self.y[rows], *roles, cut(self.positions), self.given, self.labels, timeline)


@dataclass(frozen=True)
class Roles:
    """Each is an array, the name of a column of X, or None."""

    groups: Role = None
    time: Role = None
    weights: Role = None
    series: Role = None

    @property
    def hidden(self) -> list[ColumnName]:
        """The named columns that are not features."""
        return [role for role in (self.groups, self.weights) if _is_name(role)]

    def column(self, role: Literal["time", "series"]) -> ColumnName | None:
        """None where the role is not given, or is an array, which no model can read."""
        return name if _is_name(name := getattr(self, role)) else None

    def within(self, X: object) -> Self:
        """The roles that another table can fill from its own columns."""
        names = column_names(X)
        roles = (self.groups, self.time, self.weights, self.series)
        return type(self)(*(role if _is_name(role) and role in names else None for role in roles))


@dataclass(frozen=True)
class LeftOut:
    no_target: int
    no_weight: int
    index: pd.Index  # the user's own name for each usable row, or else its place


def checked_table(
    X: TableLike, y: ArrayLike, roles: Roles, part: str = "X", *, keep_given: bool = False
) -> tuple[Table, LeftOut]:
    """The rows that can be used, and how many cannot. With `keep_given`, they may be in any container."""
    given = GivenRows.of(X, cast(Rows, y)) if keep_given else None
    if keep_given:
        X, y = visible_part(X, y, part), plain_target(y)
    else:
        _check_width(X, part)
    X = _features(X, part)
    count = X.shape[0]
    index = next((each.index for each in (X, y) if isinstance(each, pd.DataFrame | pd.Series)), pd.RangeIndex(count))
    name = f"The target of {part}" if part != "X" else "y"
    target = _labels(y, name, count, part) if has_several(y) else _column(y, name, count, part)
    table = Table(
        without_columns(X, roles.hidden),
        target.to_numpy(),
        weights=checked_weights(_role(roles.weights, "sample_weight", X)),
        groups=_groups(_role(roles.groups, "groups", X)),
        time=time_ranks(time := _role(roles.time, "time", X)),
        timeline=_timeline(time, _role(roles.series, "series", X)),
        positions=np.arange(count),
        given=given,
        labels=tuple(column_names(target)),
    )
    if count and not table.width and (given is None or given.X is None):
        raise InputError(f"{part} has no feature columns. Give at least one besides the target, groups and weights.")
    _check_names(column_names(table.X), part)
    if count and table.weights is not None and not table.weights.any():
        raise InputError(f"Every sample weight of {part} is 0, so no row counts. Give weights above 0, or none.")
    unlabelled = pd.DataFrame(target).isna().any(axis=1).to_numpy()
    weightless = np.zeros(count, bool) if table.weights is None else (table.weights == 0) & ~unlabelled
    if (unusable := unlabelled | weightless).any():
        table = table.take(np.flatnonzero(~unusable))
        target, index = target[~unusable], index[~unusable]
    values = target.to_numpy(dtype=np.int8) if table.labels else _plain(target)
    return replace(table, y=values), LeftOut(int(unlabelled.sum()), int(weightless.sum()), index)


def checked_other(pair: object, part: str, like: Table, roles: Roles) -> tuple[Table, LeftOut]:
    """A dev or test set, with the training table's columns in their order."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise InputError(f"{part} must be a pair, as in {part}=(X_{part}, y_{part}).")
    (X, y), keep_given = pair, like.given is not None
    roles = roles.within(visible_part(X, y, f"the {part} set") if keep_given else X)
    table, left_out = checked_table(X, y, roles, f"the {part} set", keep_given=keep_given)
    if not len(table):
        raise InputError(f"The {part} set has no rows with a target. Give it some, or leave it out.")
    if {table.y.dtype.kind, like.y.dtype.kind} <= set("biuf") and "b" in table.y.dtype.kind + like.y.dtype.kind:
        table = replace(table, y=table.y.astype(like.y.dtype)) if np.isin(table.y, (0, 1)).all() else table  # True is 1
    if table.labels or like.labels:
        order = order_of(table.labels, like.labels, f"The {part} set's target")
        table = replace(table, y=table.y[:, order], labels=like.labels)
    wanted, given = column_names(like.X), column_names(table.X)
    if wanted and given:
        if absent := [name for name in wanted if name not in given]:
            raise InputError(f"The {part} set lacks the training columns {listed(absent)}. Give both the same columns.")
        if extra := [name for name in given if name not in wanted]:
            raise InputError(f"Only the {part} set has the columns {listed(extra)}. Give both the same columns.")
        return replace(table, X=cast(pd.DataFrame, table.X)[wanted]), left_out
    if table.width != like.width and (
        min(len(like.X.shape), len(table.X.shape)) > 2 or (keep_given and not like.width)
    ):
        return table, left_out  # as with images of another size; the model knows what it can take
    if table.width != like.width:
        raise InputError(
            f"The {part} set has {table.width} columns and the training set {like.width}. Give both the same columns."
        )
    if isinstance(like.X, pd.DataFrame) and isinstance(table.X, np.ndarray):
        table = replace(table, X=pd.DataFrame(table.X, columns=like.X.columns).infer_objects())
    if isinstance(like.X, np.ndarray) and given:
        table = replace(table, X=cast(pd.DataFrame, table.X).to_numpy())
    return table, left_out


def _check_width(X: object, part: str) -> None:
    columns, limit = math.prod(getattr(X, "shape", ())[1:]), MOST_DENSE_COLUMNS
    fix = "Check that rows and columns are not swapped, and select columns first or pass a sparse matrix."
    if sparse.issparse(X):
        limit, fix = MOST_SPARSE_COLUMNS, "Drop its empty columns, or hash into fewer."
    check_limit(columns, limit, f"{part} has", "columns", fix)


def _check_names(names: list[ColumnName], part: str) -> None:
    """scikit-learn refuses such a mix, even for the constant prediction."""
    if (others := [name for name in names if type(name) is not str]) and len(others) < len(names):
        raise InputError(
            f"Some columns of {part} are named by text and some are not, such as {others[0]!r}. "
            "Name them all by text: X.columns = [str(name) for name in X.columns]."
        )


def _features(X: Any, part: str) -> TableLike:
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, pd.DataFrame) and X.columns.has_duplicates:
        twice = listed(X.columns[X.columns.duplicated()].unique())
        raise InputError(f"{part} has more than one column named {twice}. Rename or drop the copies.")
    if isinstance(X, pd.DataFrame) and X.size <= MOST_COPIED_CELLS:
        return X.copy()  # which joins the columns of one type, so that every fit takes its rows several times quicker
    if isinstance(X, pd.DataFrame | pd.Series) or (is_polars(X) and hasattr(X, "shape")):
        return X
    try:
        values = np.asarray(X)
    except ValueError:
        if names_images(pd.Series(items := np.fromiter(X, object, len(X)))):  # of several sizes
            return items
        raise InputError(f"The rows of {part} differ in length. Give each the same columns.") from None
    if values.ndim == 0:
        raise InputError(f"{part} must be a data frame, an array or a sparse matrix, not {type(X).__name__}.")
    if not values.flags.forc:  # workers get a compact copy, and sums over another layout differ in their last digits
        values = np.ascontiguousarray(values)
    # numpy turns a list's numbers into text where any text stands beside them.
    return np.asarray(X, dtype=object) if values.dtype.kind == "U" else values


def _is_name(role: Role) -> TypeGuard[ColumnName]:
    return isinstance(role, str | int)


def _role(role: Role, name: str, X: pd.DataFrame) -> pd.Series | None:
    if role is None:
        return None
    if _is_name(role):
        if not (names := column_names(X)):
            raise InputError(f"{name}={role!r} names a column, but X has no column names. Pass an array instead.")
        if role not in names:
            raise InputError(f"Column {role!r}, given as {name}, is not in the table. {suggestion(role, names)}")
        role = X[role]
    column = _column(role, name, X.shape[0], "X")
    if missing := int(column.isna().sum()):
        raise InputError(f"{name} is missing in {missing:,} of the rows. Fill those in, or drop them.")
    return column


def _column(values: pd.Series | ArrayLike, name: str, count: int, part: str) -> pd.Series:
    column: pd.Series = values
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if array.ndim == 0:
            raise InputError(f"{name} must hold one value for each row, not {values!r}. Pass the column itself.")
        if array.size != len(array):
            raise InputError(f"{name} has shape {array.shape}. Give one column, with a value for each row.")
        column = pd.Series(array.reshape(-1))
    if len(column) != count:
        raise InputError(f"{name} has {len(column):,} values, but {part} has {count:,} rows. Give one for each row.")
    return column.infer_objects()


def _labels(values: ArrayLike, name: str, count: int, part: str) -> pd.DataFrame:
    if len(frame := label_frame(values, name)) != count:
        raise InputError(f"{name} has {len(frame):,} rows, but {part} has {count:,}. Give one for each row.")
    return frame


def _plain(target: pd.Series) -> Array:
    """As numbers, booleans or text, whatever held them."""
    if isinstance(target.dtype, np.dtype) and target.dtype.kind in "biuf":
        return target.to_numpy()
    if target.dtype.kind in "mM":
        raise InputError("The target holds dates or durations. Convert it to a number, such as a count of days.")
    values = exact_numbers_as_floats(target.astype(object)).infer_objects()
    return values.to_numpy() if values.dtype.kind in "biuf" else values.astype(str).to_numpy(dtype=object)


def exact_numbers_as_floats(column: pd.Series) -> pd.Series:
    """Databases give amounts as Decimal, which pandas leaves as objects."""
    kinds = set(map(type, column.dropna())) if column.dtype.kind == "O" else set()
    exact = kinds & {Decimal, Fraction} and all(issubclass(kind, Real | Decimal) for kind in kinds)
    return column.astype(float) if exact else column


def checked_weights(column: pd.Series | None) -> FloatArray | None:
    if column is None:
        return None
    weights = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(f"Weights must be numbers from 0 upward, but one is {listed(column[bad][:1])}.")
    return weights


def _groups(column: pd.Series | None) -> IntArray | None:
    return None if column is None else pd.factorize(column)[0]


def time_ranks(column: pd.Series | None) -> IntArray | None:
    if column is None:
        return None
    column = exact_numbers_as_floats(column)
    if column.dtype.kind not in "iufmM" and not isinstance(column.dtype, pd.PeriodDtype):
        dates = pd.to_datetime(column.astype(str), format="ISO8601", errors="coerce", utc=True)
        if dates.isna().any():
            unread = listed(column[dates.isna().to_numpy()][:1])
            raise InputError(f"Cannot put the time {unread} in order. Give numbers, or dates such as 2024-03-31.")
        column = dates
    return pd.factorize(column, sort=True)[0]


def _timeline(time: pd.Series | None, series: pd.Series | None) -> pd.DataFrame | None:
    if time is None:
        return None
    columns = {"time": exact_numbers_as_floats(time)} | ({} if series is None else {"series": series})
    return pd.DataFrame({name: column.reset_index(drop=True) for name, column in columns.items()})


def check_roles(roles: Roles) -> None:
    if roles.series is not None and roles.time is None:
        raise InputError("series names each row's series in a panel, so it needs their times too. Give time.")
    if _is_name(roles.series) and roles.series in (*roles.hidden, roles.column("time")):
        raise InputError(
            f"Column {roles.series!r} is the series and has another role too. A series is on both sides of a split in "
            "time, and a group is on one side. Choose one."
        )
