"""Pipeline steps that remedies add. Each gives back a frame for a frame, and a matrix for a matrix."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

from fitdoctor._core.limits import MOST_TERMS, check_limit
from fitdoctor._core.types import BoolArray, ColumnName, FloatArray, IntArray, SparseMatrix, TableLike, Task
from fitdoctor._data.columns import as_numbers, kind_of
from fitdoctor._data.frames import as_frame, column_names, is_polars, with_columns, without_columns
from fitdoctor.models.encoder import MOST_DENSE_COLUMNS
from fitdoctor.models.inputs import check_cells, check_terms
from fitdoctor.models.relevance import most_relevant

SAMPLE = 20_000  # rows enough to place knots and find scales
MOST_COLUMNS_WITH_FLAGS = 12  # in a wider table, products of 0/1 columns add more variance than they are worth
MOST_SPLINE_COLUMNS = 60
CLIPPED_SHARE = 0.002  # of the rows at each end: an outlier's square would outweigh every other row


class DropColumns(TransformerMixin, BaseEstimator):
    """Leave out the named columns, where they are present.

    Parameters
    ----------
    names : list
        The columns to drop.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"id": [1, 2], "age": [30, 40]})
    >>> list(fitdoctor.steps.DropColumns(["id"]).fit_transform(X))
    ['age']
    """

    def __init__(self, names: list[ColumnName]) -> None:
        self.names = names

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        self.fitted_ = True
        return self

    def transform(self, X: TableLike) -> TableLike:
        return without_columns(X, self.names)


class ClipToRange(TransformerMixin, BaseEstimator):
    """Clip numeric columns to the range of the training rows, so that the model does not extrapolate to outliers.

    Examples
    --------
    >>> import pandas as pd
    >>> clip = fitdoctor.steps.ClipToRange().fit(pd.DataFrame({"age": [20, 30, 40]}))
    >>> clip.transform(pd.DataFrame({"age": [25, 999]}))["age"].tolist()
    [25, 40]
    """

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        self.bounds_ = {}
        for name, column in as_frame(X).items():
            if column.dtype.kind in "iuf" and len(pd.unique(values := np.asarray(column.array.dropna()))) > 2:
                low, high = np.quantile(values, [CLIPPED_SHARE, 1 - CLIPPED_SHARE], method="nearest")
                self.bounds_[name] = (low, high) if low < high else (values.min(), values.max())
        return self

    def transform(self, X: Any) -> TableLike:
        if is_polars(X) and column_names(X):  # the user's steps come next, and may accept only polars frames
            return X.with_columns(X[name].clip(*bounds) for name, bounds in self.bounds_.items())
        frame = as_frame(X).copy(deep=False)
        for name, (low, high) in self.bounds_.items():
            column = frame[name]
            if column.dtype == np.result_type(low, high):  # as in training, and then numpy is several times quicker
                frame[name] = column.to_numpy().clip(low, high)
            else:
                nullable = isinstance(column.dtype, pd.api.extensions.ExtensionDtype) and (low % 1 or high % 1)
                frame[name] = (column.astype("Float64") if nullable else column).clip(low, high)
        return frame if column_names(X) else frame.to_numpy(copy=True)


class KeepBest(TransformerMixin, BaseEstimator):
    """Keep the columns that best predict the target.

    Parameters
    ----------
    task : {"regression", "classification"}
    share : float
        The share of the columns to keep. At least one is kept.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"noise": [0, 1] * 20, "size": range(40)})
    >>> list(fitdoctor.steps.KeepBest("regression").fit_transform(X, 2 * X["size"]))
    ['size']
    """

    def __init__(self, task: Task, share: float = 0.5) -> None:
        self.task = task
        self.share = share

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        values = X if sparse.issparse(X) else _as_codes(as_frame(X))
        self.kept_ = most_relevant(values, y, self.task, max(1, math.floor(self.share * X.shape[1])))
        return self

    def transform(self, X: TableLike) -> TableLike:
        return X.iloc[:, self.kept_] if isinstance(X, pd.DataFrame) else X[:, self.kept_.tolist()]

    def _summary(self) -> str:
        return f"the best {self.share:.0%} of the columns"


class AddTerms(TransformerMixin, BaseEstimator):
    """Append polynomial terms, interactions included, and cubic splines of the numeric columns.

    The added terms are constant beyond the training range.

    Parameters
    ----------
    task : {"regression", "classification"}
    degree : int
        The degree of the polynomial. 1 adds no terms.
    knots : int
        The number of knots in each column's spline. 0 adds no splines.
    columns : int
        How many of the most relevant columns enter the polynomial.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.0]})
    >>> list(fitdoctor.steps.AddTerms("regression", degree=2).fit_transform(X, X["x"] ** 2))
    ['x', 'added_term_0']
    """

    def __init__(self, task: Task, degree: int = 1, knots: int = 0, columns: int = 30) -> None:
        self.task = task
        self.degree = degree
        self.knots = knots
        self.columns = columns

    def fit(self, X: TableLike, y: ArrayLike) -> Self:
        rows = np.sort(np.random.default_rng(0).permutation(X.shape[0])[:SAMPLE])
        if sparse.issparse(X):
            among = _beside_ngrams(sparse.csr_array(X)[rows])
            self.numeric_ = among if len(among) else most_relevant(X, y, self.task, self.columns)
        else:
            self.numeric_ = np.flatnonzero([kind_of(column) == "number" for _, column in as_frame(X).items()])
        values, y = self._numbers(X)[rows], np.asarray(y)[rows]
        frame = pd.DataFrame(values)
        levels = frame.nunique().to_numpy()
        self.centre_ = frame.median().fillna(0).to_numpy()
        self.low_, self.high_ = (frame.quantile(q).fillna(0).to_numpy() for q in (CLIPPED_SHARE, 1 - CLIPPED_SHARE))
        self.scale_ = self._clipped(values).std(axis=0)

        def best(usable: BoolArray, count: int) -> IntArray:
            positions = np.flatnonzero(usable & (self.high_ > self.low_) & (self.scale_ > 0))
            return positions[most_relevant(values[:, positions], y, self.task, count)]

        few = len(levels) <= MOST_COLUMNS_WITH_FLAGS or not (levels > 2).any()
        self.multiplied_ = best(levels > (1 if few else 2), self.columns) if self.degree > 1 else np.arange(0)
        self.bent_ = best(levels > 2, MOST_SPLINE_COLUMNS) if self.knots else np.arange(0)
        check_terms(X.shape[0], len(self.multiplied_), self.degree)
        splines, cause = len(self.bent_) * (self.knots + 1), f"knots={self.knots} on {len(self.bent_)} columns makes"
        check_limit(splines, MOST_TERMS, cause, "terms", "Use fewer knots.")
        check_cells(X.shape[0], splines)
        if len(self.bent_):
            inputs = self._standardised(values, self.bent_)
            # Knots at quantiles follow the data; the even share keeps them apart where many values tie.
            even = np.linspace(inputs.min(axis=0), inputs.max(axis=0), self.knots)
            self.knots_ = 0.9 * np.quantile(inputs, np.linspace(0, 1, self.knots), axis=0) + 0.1 * even
        return self

    def transform(self, X: TableLike) -> TableLike:
        return with_columns(X, self._terms(self._numbers(X)), "added_term_")

    def _terms(self, values: FloatArray) -> FloatArray:
        terms = [np.empty((len(values), 0))]
        if len(self.multiplied_):
            products = PolynomialFeatures((2, self.degree), include_bias=False).set_output(transform="default")
            terms.append(products.fit_transform(self._standardised(values, self.multiplied_)) / self.degree)
        if len(self.bent_):
            # Made anew from the knots, since a saved spline does not open under another version of scipy.
            splines = SplineTransformer(knots=self.knots_, include_bias=False).set_output(transform="default")
            basis = splines.fit(self.knots_).transform(self._standardised(values, self.bent_))
            terms.append(2 * basis)  # on the products' scale
        return np.hstack(terms)

    def _summary(self) -> str:
        return " and ".join([f"degree {self.degree}"] * (self.degree > 1) + ["splines"] * bool(self.knots))

    def _numbers(self, X: TableLike) -> FloatArray:
        if sparse.issparse(X):
            return sparse.csr_array(X)[:, self.numeric_].toarray().astype(float)
        return as_frame(X).iloc[:, self.numeric_].to_numpy(dtype=float, na_value=np.nan)

    def _clipped(self, values: FloatArray, positions: IntArray | slice = slice(None)) -> FloatArray:
        centre = self.centre_[positions]
        filled = np.where(np.isnan(values[:, positions]), centre, values[:, positions])
        return np.clip(filled, self.low_[positions], self.high_[positions]) - centre

    def _standardised(self, values: FloatArray, positions: IntArray) -> FloatArray:
        return self._clipped(values, positions) / self.scale_[positions]


def _beside_ngrams(X: SparseMatrix) -> IntArray:
    """The amounts and flags of a matrix that has a few centred columns, and otherwise frequencies."""
    signed = np.unique(X.indices[X.data < 0])
    if not 0 < len(signed) < X.shape[1] / 2:
        return np.arange(0)
    others = np.union1d(signed, np.setdiff1d(X.indices, X.indices[X.data != 1]))
    return others if len(others) <= MOST_DENSE_COLUMNS else np.arange(0)


def _as_codes(frame: pd.DataFrame) -> FloatArray:
    if all(dtype == np.float64 for dtype in frame.dtypes):
        return frame.to_numpy()
    columns = [as_numbers(c) if kind_of(c) == "number" else pd.factorize(c, sort=True)[0] for _, c in frame.items()]
    return np.column_stack(columns).astype(float)
